"""Reading and writing of files and SQL tables."""
