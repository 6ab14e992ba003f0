"""Aggregates of transaction values over the covers of patterns."""
