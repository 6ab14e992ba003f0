"""AprioriTid (Agrawal and Srikant, 1994) replaces each transaction with the list of the candidates that it contains.

A transaction contains a candidate if it contains the two itemsets that were joined to make it, so each level's lists
are computed from the previous level's. The transactions of a block share one list, whose entries have a bitmask.
"""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import I32, I64, U32, U64, Records, unsigned
from rulealg_kernels.classic.blocks import BlockBuffer, count_mask, load_block
from rulealg_kernels.classic.paths import MAX_OPERATIONS_PER_CALL
from rulealg_kernels.index import IndexLayout
from rulealg_kernels.jit import kernel

# A candidate, and the bitmask of the block's transactions that contain it.
LIST_ENTRY = np.dtype([("itemset", np.uint32), ("transaction_mask", np.uint64)])


class TidLists(NamedTuple):
    """A list of candidates for each block.

    Attributes
    ----------
    offsets : ndarray of shape (block_count + 1,)
        The list of block i is `entries[offsets[i]:offsets[i + 1]]`.
    entries : ndarray of LIST_ENTRY
    """

    offsets: I64
    entries: Records


class CandidateJoins(NamedTuple):
    """How the frequent itemsets of a level were joined into the candidates of the next.

    Attributes
    ----------
    frequent_indices : ndarray of shape (previous_candidate_count,)
        For each itemset in the lists, its index among the frequent ones, or -1.
    candidate_offsets : ndarray of shape (frequent_count + 1,)
        The candidates that extend frequent itemset i are from `candidate_offsets[i]` to `candidate_offsets[i + 1]`.
    siblings : ndarray of shape (candidate_count,)
        For each candidate, the other frequent itemset of its join.
    counts : ndarray of shape (candidate_count,)
        The count of each candidate so far.
    """

    frequent_indices: I32
    candidate_offsets: I64
    siblings: U32
    counts: I64


@kernel
def build_pair_lists(
    layout: IndexLayout, buffer: BlockBuffer, first_items: I32, second_items: I32, blocks: Records, out: TidLists
) -> int:
    """Write to `out` the list of the frequent pairs in each of `blocks`, and return the number of blocks that are done.

    `first_items`, which ascends, and `second_items` have shape (pair_count,). The call may return early, when `out` is
    full or it has used its operations.
    """
    done_count = 0
    entry_count = 0
    remaining_operations = MAX_OPERATIONS_PER_CALL
    while done_count < len(blocks) and remaining_operations > 0 and entry_count + len(first_items) <= len(out.entries):
        block = blocks[done_count]
        pair_start = np.searchsorted(first_items, block.item)
        pair_stop = np.searchsorted(first_items, block.item + 1)
        block_item_count = load_block(layout, block, buffer)
        remaining_operations -= block_item_count + pair_stop - pair_start
        for pair in range(pair_start, pair_stop):
            entry = out.entries[entry_count]  # overwritten by the next pair, unless a transaction contains this one
            entry.itemset, entry.transaction_mask = pair, buffer.item_masks[second_items[pair]]
            entry_count += entry.transaction_mask != 0
        done_count += 1
        out.offsets[done_count] = entry_count
    return done_count


@kernel
def build_next_lists(
    layout: IndexLayout,
    buffer: BlockBuffer,
    joins: CandidateJoins,
    itemset_masks: U64,
    lists: TidLists,
    blocks: Records,
    out: TidLists,
) -> int:
    """Compute the next level's list of each block from its current one, and add to `joins.counts`.

    The call may return early, when `out` is full or it has used its operations.

    Parameters
    ----------
    layout : IndexLayout
    buffer : BlockBuffer
        With `layout`, used only to read the weights.
    joins : CandidateJoins
    itemset_masks : ndarray of shape (frequent_count + 1,)
        Zero between calls. Scratch space for each frequent itemset's bitmask. The infrequent ones, with index -1, are
        written to the last element, which is never read.
    lists : TidLists
        The current list of each of `blocks`.
    blocks : ndarray of TRANSACTION_BLOCK
    out : TidLists
        Receives the new lists.

    Returns
    -------
    int
        The number of blocks that are done.
    """
    frequent_indices, candidate_offsets = joins.frequent_indices, joins.candidate_offsets
    done_count = 0
    entry_count = 0
    remaining_operations = MAX_OPERATIONS_PER_CALL
    while done_count < len(blocks) and remaining_operations > 0 and entry_count + len(joins.counts) <= len(out.entries):
        entries = lists.entries[lists.offsets[done_count] : lists.offsets[done_count + 1]]
        if layout.weight_bit_count:
            remaining_operations -= load_block(layout, blocks[done_count], buffer)
        for entry in entries:
            itemset_masks[frequent_indices[entry.itemset]] = entry.transaction_mask
        for entry in entries:
            itemset = frequent_indices[entry.itemset]
            if itemset < 0:
                continue
            candidate_start, candidate_stop = candidate_offsets[itemset], candidate_offsets[itemset + 1]
            itemset_mask = entry.transaction_mask
            for candidate in range(unsigned(candidate_start), unsigned(candidate_stop)):
                candidate_mask = itemset_mask & itemset_masks[joins.siblings[candidate]]
                joins.counts[candidate] += count_mask(candidate_mask, buffer.weight_planes)
                new_entry = out.entries[unsigned(entry_count)]  # overwritten by the next one if the mask is empty
                new_entry.itemset, new_entry.transaction_mask = candidate, candidate_mask
                entry_count += candidate_mask != 0
            remaining_operations -= candidate_stop - candidate_start
        for entry in entries:
            itemset_masks[frequent_indices[entry.itemset]] = 0
        done_count += 1
        remaining_operations -= len(entries)
        out.offsets[done_count] = entry_count
    return done_count
