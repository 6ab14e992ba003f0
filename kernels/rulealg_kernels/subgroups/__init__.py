"""Kernels for subgroup discovery. `structures` defines the terms that the others use."""

from . import covers, scores, search, structures

__all__ = ["covers", "scores", "search", "structures"]
