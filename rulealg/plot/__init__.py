"""Figures of patterns and of data.

Each function returns a Matplotlib figure, and draws on `ax` if it is given. They need the `plot` extra.
"""

from rulealg.plot.frequencies import item_frequencies, itemset_counts
from rulealg.plot.hull import roc
from rulealg.plot.matrix import grouped_matrix
from rulealg.plot.network import graph
from rulealg.plot.points import scatter

__all__ = ["graph", "grouped_matrix", "item_frequencies", "itemset_counts", "roc", "scatter"]
