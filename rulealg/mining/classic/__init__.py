"""The textbook algorithms, for comparison with the default and with each other."""
