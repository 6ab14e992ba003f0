"""Tokenization and type inference for delimited text and spreadsheets."""
