"""Write a collection as one HTML file, to search and sort in a browser."""

from rulealg.explorer.page import explore

__all__ = ["explore"]
