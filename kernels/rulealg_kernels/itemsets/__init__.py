"""Frequent itemset search. Start with `search`; `workspace` defines its arguments."""

lazy from . import decoding, equal_counts, extension, projection, search, workspace

__all__ = ["decoding", "equal_counts", "extension", "projection", "search", "workspace"]
