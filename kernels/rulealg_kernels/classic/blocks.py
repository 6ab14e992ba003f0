"""Apriori and AprioriTid read transactions in blocks of 64, so that one word is a bitmask over a block."""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import U64, Record, signed, unsigned
from rulealg_kernels.bits import clear_words, set_weight
from rulealg_kernels.classic.paths import WeightedPaths, project_occurrences
from rulealg_kernels.index import IndexLayout
from rulealg_kernels.intrinsics import popcount
from rulealg_kernels.jit import helper

TRANSACTIONS_PER_BLOCK = 64

# Transactions that contain `item`, as a range of the index's occurrences. They count the itemsets that start with it.
TRANSACTION_BLOCK = np.dtype([("item", np.int64), ("start", np.int64), ("stop", np.int64)])


class BlockBuffer(NamedTuple):
    """The block that was loaded last. All arrays start as zeros.

    Attributes
    ----------
    paths : WeightedPaths
        Its transactions, with a capacity of TRANSACTIONS_PER_BLOCK. The last offset is the end of their items.
    item_masks : ndarray of shape (item_count,)
        By item, the bitmask of the transactions that contain it.
    weight_planes : ndarray of shape (weight_bit_count,)
        For each bit of the weights, the bitmask of the transactions whose weight has it. Empty without weights.
    """

    paths: WeightedPaths
    item_masks: U64
    weight_planes: U64


@helper
def load_block(layout: IndexLayout, block: Record, buffer: BlockBuffer) -> int:
    """Replace the contents of `buffer` with `block`, and return the number of items in its paths."""
    paths, item_masks = buffer.paths, buffer.item_masks
    for item in paths.items[: paths.offsets[TRANSACTIONS_PER_BLOCK]]:
        item_masks[item] = 0
    clear_words(buffer.weight_planes, signed(0), len(buffer.weight_planes))
    path_count = project_occurrences(layout, block.item, block.start, block.stop, paths)
    for path in range(path_count):
        for item in paths.items[paths.offsets[path] : paths.offsets[path + 1]]:
            item_masks[item] |= unsigned(1) << unsigned(path)
        if len(buffer.weight_planes):
            set_weight(buffer.weight_planes, signed(0), signed(1), path, paths.counts[path])
    paths.offsets[TRANSACTIONS_PER_BLOCK] = paths.offsets[path_count]
    return int(paths.offsets[TRANSACTIONS_PER_BLOCK])


@helper
def count_mask(transaction_mask: int, weight_planes: U64) -> int:
    """Return the total weight of the transactions in `transaction_mask`."""
    total: int = 0 if len(weight_planes) else popcount(transaction_mask)
    for bit in range(len(weight_planes)):
        total += popcount(transaction_mask & weight_planes[bit]) << bit
    return total
