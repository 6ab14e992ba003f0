"""Kernels that learn, prune and apply classification rules."""

from . import cuts, growth, matching, pruning, weights

__all__ = ["cuts", "growth", "matching", "pruning", "weights"]
