"""Match given patterns against transactions.

Patterns are grouped by their anchor, which is their rarest item. The anchor's transactions are converted, a block at a
time, to a small bit matrix over the group's items, so the cost follows the data that the patterns touch.

The matrix has one bitset for each *slot*. Slots from 1 belong to the group's items, and slot 0 takes all other items.
"""

from typing import NamedTuple

from rulealg_kernels.arrays import I32, I64, U32, U64, Bools, Ragged, signed, unsigned
from rulealg_kernels.bits import (
    clear_words,
    get_bitset_width,
    has_bit,
    intersect_bitsets,
    set_bit,
    set_weight,
    sum_weights,
)
from rulealg_kernels.index import HEADER_FLAG, IndexLayout
from rulealg_kernels.intrinsics import popcount
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row

# The modes of `match_patterns`. Those from SATISFY on write a mask, and the others write totals.
COUNT = 0  # count the transactions that contain the body and the head
SUM_UTILITY = 1  # sum the utilities of the pattern's items in those transactions
SATISFY = 2  # mark those transactions
VIOLATE = 3  # mark the transactions that contain the body but not the head
EXPLAIN = 4  # mark the cells of the body's items in the transactions that contain the body and the head

MAX_BITSET_WORDS = 64  # words in a bitset of the matrix
UTILITY_BLOCK_ROWS = 512  # transactions in a block in mode SUM_UTILITY, which stores one utility for each bit


class AnchoredPatterns(NamedTuple):
    """Patterns sorted by anchor. A pattern is a body and a head; the head of an itemset is an empty set."""

    sets: Ragged  # of item ranks
    bodies: I32  # (pattern_count,) the index in `sets` of each body
    heads: I32  # (pattern_count,) the index in `sets` of each head
    anchors: I32  # (pattern_count,) the rank of an item that every matching transaction contains


@helper
def _assign_slots(items: I32, slots: U32, slot_items: I32, slot_count: int) -> int:
    """Give the next slots to those of `items` that have none, and return the new `slot_count`."""
    for item in items:
        if not slots[item]:
            slot_items[slot_count] = item
            slot_count += 1
            slots[item] = slot_count
    return slot_count


@helper
def assign_group_slots(
    patterns: AnchoredPatterns, start: int, stop: int, slots: U32, slot_items: I32
) -> tuple[int, int, int]:
    """Give slots to the items of the patterns from `start`, and before `stop`, that have the anchor of the first.

    Return the end of those patterns, the number of slots, and a bound above the ranks of their items.
    """
    group_stop = start
    slot_count = signed(0)
    while group_stop < stop and patterns.anchors[group_stop] == patterns.anchors[start]:
        slot_count = _assign_slots(get_row(patterns.sets, patterns.bodies[group_stop]), slots, slot_items, slot_count)
        slot_count = _assign_slots(get_row(patterns.sets, patterns.heads[group_stop]), slots, slot_items, slot_count)
        group_stop += 1
    rank_limit = signed(0)
    for item in slot_items[:slot_count]:
        rank_limit = max(rank_limit, item + 1)
    return group_stop, slot_count, rank_limit


@helper
def fill_matrix(
    layout: IndexLayout, rows: U32, slots: U32, rank_limit: int, mode: int,
    words: U64, width: int, planes: int, cell_utilities: I64, slot_utilities: I64,
) -> None:  # fmt: skip
    """Write the items below `rank_limit`, the weights and, in mode SUM_UTILITY, the utilities of a block of rows."""
    cells = layout.cells
    for row in range(len(rows)):
        cell = unsigned(rows[row]) + unsigned(1)
        while cells[cell] < rank_limit:  # the next header exceeds every rank
            set_bit(words, slots[cells[cell]] * width, row)
            if mode == SUM_UTILITY:
                slot_utilities[slots[cells[cell]] * UTILITY_BLOCK_ROWS + row] = cell_utilities[cell]
            cell += unsigned(1)
        if layout.weight_bit_count:
            set_weight(words, planes, width, row, layout.weights[cells[rows[row]] - HEADER_FLAG])


@helper
def intersect_items(words: U64, out: int, cover: int, items: I32, slots: U32, width: int) -> int:
    """Write to `out` the transactions of the bitset `cover` that contain all `items`, and return their number."""
    count = intersect_bitsets(words, out, cover, cover, width)
    for item in items:
        count = intersect_bitsets(words, out, out, slots[item] * width, width)
    return count


@helper
def _sum_utilities(words: U64, cover: int, width: int, items: I32, slots: U32, slot_utilities: I64) -> int:
    """Return the total utility of `items` in the transactions of the bitset `cover`."""
    total = 0
    for item in items:
        for word in range(width):
            bits = words[cover + word]
            start = slots[item] * UTILITY_BLOCK_ROWS + 64 * word
            while bits:
                decremented = bits - unsigned(1)
                lowest_bit = popcount(decremented & ~bits)
                total += slot_utilities[unsigned(start + lowest_bit)]
                bits &= decremented
    return total


@helper
def _write_mask(
    cells: U32, rows: U32, slots: U32, rank_limit: int, mode: int,
    words: U64, width: int, marked_rows: int, explained_rows: int, mask: Bools,
) -> None:  # fmt: skip
    """Copy the bitset `marked_rows` and, in mode EXPLAIN, the bit matrix `explained_rows` of a block to `mask`."""
    for row in range(len(rows)):
        if has_bit(words, marked_rows, row):
            mask[rows[row]] = True
        cell = rows[row] + 1
        while mode == EXPLAIN and cells[cell] < rank_limit:
            if has_bit(words, explained_rows + slots[cells[cell]] * width, row):
                mask[cell] = True
            cell += 1


@kernel
def match_patterns(
    layout: IndexLayout, patterns: AnchoredPatterns, mode: int, start: int, stop: int,
    block: U32, slots: U32, slot_items: I32, words: U64, totals: I64, mask: Bools,
    cell_utilities: I64, slot_utilities: I64,
) -> None:  # fmt: skip
    """Match the patterns from `start` to `stop` by intersecting vertical bitsets.

    Parameters
    ----------
    layout : IndexLayout
        The transactions.
    patterns : AnchoredPatterns
        The patterns.
    mode : int
        COUNT, SUM_UTILITY, SATISFY, VIOLATE or EXPLAIN.
    start, stop : int
        The range of patterns.
    block : (64 * MAX_BITSET_WORDS,) array
        Scratch space for the header cells of a block of transactions.
    slots : (item_count,) array
        Scratch space for each rank's slot. It is zero before and after the call.
    slot_items : (max_slot_count,) array
        Scratch space for the rank in each slot from 1.
    words : ((2 * max_slot_count + 8 + layout.weight_bit_count) * MAX_BITSET_WORDS,) array
        Scratch space for the bitsets.
    totals : (pattern_count,) array
        In modes COUNT and SUM_UTILITY, each pattern's result is added to it.
    mask : (cell_count,) array
        The output of the other modes. A transaction is marked at its header cell.
    cell_utilities : (cell_count,) array
        The utility of each cell, in mode SUM_UTILITY.
    slot_utilities : ((max_slot_count + 1) * UTILITY_BLOCK_ROWS,) array
        Scratch space in mode SUM_UTILITY.
    """
    sets = patterns.sets
    plane_count = layout.weight_bit_count
    block = block[: UTILITY_BLOCK_ROWS if mode == SUM_UTILITY else len(block)]
    marks_transactions = SATISFY <= mode <= VIOLATE
    while start < stop:
        anchor = patterns.anchors[start]
        group_stop, slot_count, rank_limit = assign_group_slots(patterns, start, stop, slots, slot_items)

        occurrences = layout.occurrences[layout.occurrence_offsets[anchor] : layout.occurrence_offsets[anchor + 1]]
        cursor = 0
        while cursor < len(occurrences):
            row_count = 0
            while cursor < len(occurrences) and row_count < len(block):
                block[row_count] = occurrences[cursor]
                row_count += not (marks_transactions and mask[occurrences[cursor]])  # skips a marked transaction
                cursor += 1
            rows = block[:row_count]

            # The bitsets that follow those of the slots.
            width = get_bitset_width(len(rows))
            matrix_size = (slot_count + 1) * width
            body_cover = matrix_size
            pattern_cover = body_cover + width
            marked_rows = pattern_cover + width
            planes = marked_rows + width
            explained_rows = planes + (plane_count + 1) * width  # a second matrix
            clear_words(words, signed(0), explained_rows + (matrix_size if mode == EXPLAIN else 0))
            fill_matrix(layout, rows, slots, rank_limit, mode, words, width, planes, cell_utilities, slot_utilities)

            for pattern in range(start, group_stop):
                body = get_row(sets, patterns.bodies[pattern])
                head = get_row(sets, patterns.heads[pattern])
                if not intersect_items(words, body_cover, slots[anchor] * width, body, slots, width):
                    continue
                count = intersect_items(words, pattern_cover, body_cover, head, slots, width)
                if mode == COUNT:
                    totals[pattern] += (
                        sum_weights(words, pattern_cover, planes, plane_count, width) if plane_count else count
                    )
                elif mode == SUM_UTILITY:
                    totals[pattern] += _sum_utilities(words, pattern_cover, width, body, slots, slot_utilities)
                    totals[pattern] += _sum_utilities(words, pattern_cover, width, head, slots, slot_utilities)
                elif mode == EXPLAIN:
                    for item in body:
                        for word in range(width):
                            words[explained_rows + slots[item] * width + word] |= words[pattern_cover + word]
                else:
                    for word in range(width):  # the violations are the body's cover without the pattern's
                        flipped_bits = words[body_cover + word] * unsigned(mode == VIOLATE)
                        words[marked_rows + word] |= words[pattern_cover + word] ^ flipped_bits
                    if intersect_bitsets(words, marked_rows, marked_rows, marked_rows, width) == row_count:
                        break

            if mode >= SATISFY:
                _write_mask(
                    layout.cells, rows, slots, rank_limit, mode, words, width, marked_rows, explained_rows, mask
                )

        for item in slot_items[:slot_count]:
            slots[item] = 0
        start = group_stop
