"""List the transactions of given patterns, a buffer at a time.

As in `covers.py`, patterns are grouped by their anchor, whose transactions are converted to a bit matrix with a *slot*
for each item of the group. Here the matrix spans all of those transactions, so that each list is complete at once.
"""

from typing import NamedTuple

from rulealg_kernels.arrays import I32, I64, U32, U64, Ragged, signed, unsigned
from rulealg_kernels.bits import clear_words, count_trailing_zeros, get_bitset_width, intersect_bitsets, set_bit
from rulealg_kernels.covers import AnchoredPatterns
from rulealg_kernels.index import HEADER_FLAG, IndexLayout
from rulealg_kernels.intrinsics import BLOCK_WORDS
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row

EXTRA_BITSETS = 3  # slot 0, which takes the items outside the group, and the covers of a body and of a pattern
MAX_PADDING_WORDS = BLOCK_WORDS  # by which the width of a bitset exceeds its number of whole words
_GROUP_STOP = 0  # the index in `CoverMatrix.state` of the end of the range of patterns that the matrix serves
_SLOT_COUNT = 1  # the index in `CoverMatrix.state` of the number of slots in use


class CoverMatrix(NamedTuple):
    """The bit matrix of the current group of patterns, which persists between calls."""

    state: I64  # (2,) initially zero
    slots: U32  # (item_count,) the slot of each rank; initially zero
    slot_items: I32  # (item_count,) the rank in each slot from 1
    transactions: I32  # (max_row_count,) the transaction index of each bit
    words: U64  # the bitsets; it has room for `EXTRA_BITSETS` and the items of any one pattern


@helper
def _add_slots(items: I32, matrix: CoverMatrix) -> None:
    """Give the next slots to those of `items` that have none."""
    for item in items:
        if not matrix.slots[item]:
            matrix.slot_items[matrix.state[_SLOT_COUNT]] = item
            matrix.state[_SLOT_COUNT] += 1
            matrix.slots[item] = matrix.state[_SLOT_COUNT]


@helper
def _build_matrix(
    cells: U32, rows: U32, patterns: AnchoredPatterns, start: int, stop: int, width: int, matrix: CoverMatrix
) -> None:
    """Fill `matrix` from the header cells `rows`, for as many patterns from `start` as share an anchor and fit."""
    state = matrix.state
    slots = matrix.slots
    words = matrix.words
    for item in matrix.slot_items[: state[_SLOT_COUNT]]:
        slots[item] = 0
    state[_SLOT_COUNT] = 0
    group_stop = start
    while group_stop < stop and patterns.anchors[group_stop] == patterns.anchors[start]:
        body = get_row(patterns.sets, patterns.bodies[group_stop])
        head = get_row(patterns.sets, patterns.heads[group_stop])
        if (state[_SLOT_COUNT] + len(body) + len(head) + EXTRA_BITSETS) * width > len(words):
            break
        _add_slots(body, matrix)
        _add_slots(head, matrix)
        group_stop += 1
    state[_GROUP_STOP] = group_stop

    rank_limit = signed(0)
    for item in matrix.slot_items[: state[_SLOT_COUNT]]:
        rank_limit = max(rank_limit, item + 1)
    clear_words(words, signed(0), (state[_SLOT_COUNT] + 1) * width)
    for row in range(len(rows)):
        matrix.transactions[row] = cells[rows[row]] - HEADER_FLAG
        cell = unsigned(rows[row]) + unsigned(1)
        while cells[cell] < rank_limit:  # the next header exceeds every rank
            set_bit(words, slots[cells[cell]] * width, row)
            cell += unsigned(1)


@kernel
def list_covers(
    layout: IndexLayout, patterns: AnchoredPatterns, violate: bool, start: int, stop: int,
    matrix: CoverMatrix, covers: Ragged,
) -> int:  # fmt: skip
    """Write the transactions of as many patterns from `start` as fit in `covers`, and return the number of patterns.

    Parameters
    ----------
    layout : IndexLayout
        The transactions.
    patterns : AnchoredPatterns
        The patterns.
    violate : bool
        Whether to list the transactions that contain the body but not the head, in place of those that contain both.
    start, stop : int
        The range of patterns. Each call with one `matrix` starts where the previous one ended.
    matrix : CoverMatrix
        Scratch space.
    covers : Ragged
        Receives a row of ascending transaction indices for each pattern. It has room for the occurrences of any anchor.
    """
    words = matrix.words
    slots = matrix.slots
    transactions = matrix.transactions
    out = covers.values
    covers.offsets[0] = 0
    stop_index = min(stop, start + len(covers.offsets) - 1)
    total = signed(0)
    for pattern in range(start, stop_index):
        anchor = patterns.anchors[pattern]
        rows = layout.occurrences[layout.occurrence_offsets[anchor] : layout.occurrence_offsets[anchor + 1]]
        width = get_bitset_width(len(rows))
        if pattern >= matrix.state[_GROUP_STOP]:
            _build_matrix(layout.cells, rows, patterns, pattern, stop, width, matrix)

        body_cover = (matrix.state[_SLOT_COUNT] + 1) * width
        cover = signed(slots[anchor]) * width
        count = len(rows)
        for item in get_row(patterns.sets, patterns.bodies[pattern]):
            count = intersect_bitsets(words, body_cover, cover, slots[item] * width, width)
            cover = body_cover
        body_count = count
        for item in get_row(patterns.sets, patterns.heads[pattern]):
            count = intersect_bitsets(words, body_cover + width, cover, slots[item] * width, width)
            cover = body_cover + width
        if total + (body_count - count if violate else count) > len(out):
            return pattern - start

        for word in range((len(rows) + 63) >> 6):
            bits = words[unsigned(cover + word)]
            if violate:
                bits ^= words[unsigned(body_cover + word)]
            while bits:
                out[unsigned(total)] = transactions[unsigned(64 * word + count_trailing_zeros(bits))]
                total += 1
                bits &= bits - unsigned(1)
        covers.offsets[pattern - start + 1] = total
    return stop_index - start
