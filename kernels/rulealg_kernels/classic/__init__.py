"""The textbook algorithms: Apriori, AprioriTid and FP-growth.

An item is a rank of the index, with 0 for the most frequent item. An itemset is written with its rarest item first,
and is counted only in the transactions that contain that item.
"""

from . import apriori, blocks, fpgrowth, hash_tree, paths, tid_lists

__all__ = ["apriori", "blocks", "fpgrowth", "hash_tree", "paths", "tid_lists"]
