"""Projected databases for a distributed search, as in parallel FP-growth (PFP; Li and others, 2008)."""

from . import receiving, sending

__all__ = ["receiving", "sending"]
