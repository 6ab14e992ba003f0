"""Count given patterns in each group of a partition of the transactions.

This is the matching of `covers.py`, with an anchor's transactions sorted by group. Each group is then one *segment* of
consecutive bits of a block, so its count is a difference of two prefix population counts.
"""

from typing import NamedTuple

from rulealg_kernels.arrays import I32, I64, U32, U64, signed, unsigned
from rulealg_kernels.bits import clear_words, count_trailing_zeros, get_bitset_width, intersect_bitsets
from rulealg_kernels.covers import COUNT, AnchoredPatterns, assign_group_slots, fill_matrix, intersect_items
from rulealg_kernels.index import HEADER_FLAG, IndexLayout
from rulealg_kernels.intrinsics import popcount
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row


class GroupBuffers(NamedTuple):
    """Scratch space for the transactions of one anchor. A block has at most `len(row_groups)` of them."""

    rows: U32  # (max_occurrence_count,) their header cells, sorted by group
    cursors: I64  # (group_count + 1,) for the counting sort
    row_groups: U32  # (block_size,) the group of each transaction of a block
    row_weights: I64  # (block_size,) the weight of each
    segment_stops: U32  # (block_size,) the end of each run of equal `row_groups`


@helper
def _sort_by_group(cells: U32, occurrences: U32, groups: I32, buffers: GroupBuffers) -> None:
    """Write the header cells `occurrences` to `buffers.rows`, by a stable counting sort on their `groups`."""
    cursors = buffers.cursors
    for group in range(len(cursors)):
        cursors[group] = 0
    for header in occurrences:
        cursors[unsigned(groups[unsigned(cells[header] - HEADER_FLAG)] + 1)] += 1
    for group in range(1, len(cursors)):
        cursors[group] += cursors[group - 1]
    for header in occurrences:
        row_group = unsigned(groups[unsigned(cells[header] - HEADER_FLAG)])
        buffers.rows[unsigned(cursors[row_group])] = header
        cursors[row_group] += 1


@helper
def _find_segments(layout: IndexLayout, rows: U32, groups: I32, buffers: GroupBuffers) -> int:
    """Write the groups, weights and segments of the block `rows` to `buffers`, and return the number of segments."""
    segment_count = signed(0)
    for row in range(len(rows)):
        transaction = unsigned(layout.cells[rows[row]] - HEADER_FLAG)
        buffers.row_groups[row] = groups[transaction]
        buffers.row_weights[row] = layout.weights[transaction] if layout.weight_bit_count else 1
        segment_count += row == 0 or buffers.row_groups[row] != buffers.row_groups[row - 1]
        buffers.segment_stops[segment_count - 1] = row + 1
    return segment_count


@helper
def _add_members(words: U64, cover: int, word_count: int, buffers: GroupBuffers, totals: I64) -> None:
    """Add the weight of each member of the bitset `cover` to the total of its group."""
    for word in range(word_count):
        bits = words[unsigned(cover + word)]
        while bits:
            row = unsigned(64 * word + count_trailing_zeros(bits))
            totals[buffers.row_groups[row]] += buffers.row_weights[row]
            bits &= bits - unsigned(1)


@helper
def _add_segments(words: U64, cover: int, segment_stops: U32, row_groups: U32, shift: int, totals: I64) -> None:
    """Add the population count of each segment of the bitset `cover`, times `2**shift`, to the total of its group."""
    word = 0
    whole_word_count = 0  # the members in the words before `word`
    previous_count = 0
    for segment_stop in segment_stops:
        last_row = signed(segment_stop) - 1
        while word < last_row >> 6:
            whole_word_count += popcount(words[unsigned(cover + word)])
            word += 1
        prefix_count = whole_word_count + popcount(words[unsigned(cover + word)] << unsigned(63 - (last_row & 63)))
        totals[row_groups[unsigned(last_row)]] += (prefix_count - previous_count) << shift
        previous_count = prefix_count


@kernel
def count_by_group(
    layout: IndexLayout, patterns: AnchoredPatterns, start: int, stop: int, groups: I32, slots: U32, slot_items: I32,
    words: U64, buffers: GroupBuffers, output_rows: I64, totals: I64,
) -> None:  # fmt: skip
    """Count the patterns from `start` to `stop` in each group.

    Parameters
    ----------
    layout : IndexLayout
        The transactions.
    patterns : AnchoredPatterns
        The patterns.
    start, stop : int
        The range of patterns.
    groups : (transaction_count,) array
        The group of each transaction.
    slots, slot_items, words : arrays
        Scratch space, as for `covers.match_patterns`.
    buffers : GroupBuffers
        Further scratch space.
    output_rows : (pattern_count,) array
        The row of `totals` of each pattern.
    totals : (pattern_count, group_count) array
        The weighted counts are added to it.
    """
    plane_count = layout.weight_bit_count
    pass_count = max(plane_count, 1)
    block_size = len(buffers.row_groups)
    no_utilities = buffers.cursors[:0]
    while start < stop:
        anchor = patterns.anchors[start]
        anchor_stop, slot_count, rank_limit = assign_group_slots(patterns, start, stop, slots, slot_items)
        occurrences = layout.occurrences[layout.occurrence_offsets[anchor] : layout.occurrence_offsets[anchor + 1]]
        _sort_by_group(layout.cells, occurrences, groups, buffers)

        for block_start in range(0, len(occurrences), block_size):
            rows = buffers.rows[block_start : min(block_start + block_size, len(occurrences))]
            segment_stops = buffers.segment_stops[: _find_segments(layout, rows, groups, buffers)]
            word_count = (len(rows) + 63) >> 6

            # The bitsets that follow those of the slots.
            width = get_bitset_width(len(rows))
            cover = (slot_count + 1) * width
            plane_cover = cover + width
            planes = plane_cover + width
            clear_words(words, signed(0), planes + plane_count * width)
            fill_matrix(
                layout, rows, slots, rank_limit, signed(COUNT), words, width, planes, no_utilities, no_utilities
            )

            for pattern in range(start, anchor_stop):
                body = get_row(patterns.sets, patterns.bodies[pattern])
                head = get_row(patterns.sets, patterns.heads[pattern])
                count = intersect_items(words, cover, slots[anchor] * width, body, slots, width)
                if count and len(head):
                    count = intersect_items(words, cover, cover, head, slots, width)
                if not count:
                    continue
                pattern_totals = totals[output_rows[pattern]]
                if 2 * count < len(segment_stops) * pass_count:
                    _add_members(words, cover, word_count, buffers, pattern_totals)
                elif not plane_count:
                    _add_segments(words, cover, segment_stops, buffers.row_groups, signed(0), pattern_totals)
                else:
                    for plane in range(plane_count):
                        intersect_bitsets(words, plane_cover, cover, planes + plane * width, width)
                        _add_segments(words, plane_cover, segment_stops, buffers.row_groups, plane, pattern_totals)

        for item in slot_items[:slot_count]:
            slots[item] = 0
        start = anchor_stop
