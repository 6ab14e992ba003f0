"""Kernels that find example transactions for each pattern."""

from . import matches

__all__ = ["matches"]
