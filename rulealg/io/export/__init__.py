"""Export of patterns and databases to data frames and flat files."""
