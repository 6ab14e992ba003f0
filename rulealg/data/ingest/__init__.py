"""Conversion of Python lists, data frames and Arrow arrays to sources."""
