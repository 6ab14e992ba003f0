"""Transactions as arrays: sources, views, indexes, bins, taxonomies and ontologies."""
