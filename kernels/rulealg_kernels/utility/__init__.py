"""High-utility itemset search. Start with `search`; `workspace` defines its arguments."""

lazy from . import projection, search, workspace

__all__ = ["projection", "search", "workspace"]
