"""Number groups of patterns, and select the best patterns of each."""

from typing import NamedTuple

from rulealg_kernels.arrays import F64, I32, I64, Ragged, signed, unsigned
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row


class RowOrder(NamedTuple):
    """The columns that decide the order of patterns, as `rulealg.algebra.sorting` defines it.

    Attributes
    ----------
    keys : (row_count,) array
        Lowest for the best row. NaN is last.
    counts : (row_count,) array
        The count of each row.
    sets : Ragged
        The distinct itemsets.
    first_sides, last_sides : (row_count,) arrays
        Indices into `sets`. They are the same array if the patterns have one side.
    heads : (row_count,) array
        Orders the rows whose sides are equal: subgroups of different targets.
    """

    keys: F64
    counts: I64
    sets: Ragged
    first_sides: I32
    last_sides: I32
    heads: I32


@kernel
def number_groups(codes: I32, numbers_by_code: I32, groups: I32, first_rows: I32, sizes: I32) -> int:
    """Number the distinct `codes` in the order of their first occurrence, and return how many there are.

    Parameters
    ----------
    codes : (row_count,) array
        A nonnegative code for each row.
    numbers_by_code : (code_count,) array
        Scratch space, zero on entry.
    groups : (row_count,) array
        Receives the group of each row.
    first_rows, sizes : (min(row_count, code_count),) arrays
        Receive the first row of each group, and its number of rows. `sizes` is zero on entry.
    """
    group_count = 0
    for row in range(len(codes)):
        code = unsigned(codes[row])
        if numbers_by_code[code] == 0:
            first_rows[group_count] = row
            group_count += 1
            numbers_by_code[code] = group_count
        group = numbers_by_code[code] - 1
        groups[row] = group
        sizes[unsigned(group)] += 1
    return group_count


@helper
def _sum_side_sizes(order: RowOrder, row: int) -> int:
    """Return the number of items of `row`, or twice that if it has one side."""
    offsets = order.sets.offsets
    first = signed(order.first_sides[row])
    last = signed(order.last_sides[row])
    return signed(offsets[first + 1] - offsets[first] + offsets[last + 1] - offsets[last])


@helper
def _compare_sets(sets: Ragged, left: int, right: int) -> int:
    """Return a negative number if set `left` is smaller than set `right` or has the earlier items, and 0 if equal."""
    left_items = get_row(sets, left)
    right_items = get_row(sets, right)
    if len(left_items) != len(right_items):
        return len(left_items) - len(right_items)
    for position in range(len(left_items)):
        if left_items[position] != right_items[position]:
            return signed(left_items[position] - right_items[position])
    return 0


@helper
def _wins_tie(order: RowOrder, left: int, right: int) -> bool:
    """Return whether row `left` comes before row `right`, which has the same key."""
    if order.counts[left] != order.counts[right]:
        return bool(order.counts[left] > order.counts[right])
    difference = _sum_side_sizes(order, left) - _sum_side_sizes(order, right)
    if difference == 0:
        difference = _compare_sets(order.sets, order.first_sides[left], order.first_sides[right])
    if difference == 0:
        difference = _compare_sets(order.sets, order.last_sides[left], order.last_sides[right])
    return difference < 0 if difference else bool(order.heads[left] < order.heads[right])


@helper
def _precedes(order: RowOrder, left: int, right: int) -> bool:
    """Return whether row `left` comes before row `right`."""
    left_key = order.keys[left]
    right_key = order.keys[right]
    if left_key == right_key or (left_key != left_key and right_key != right_key):
        return _wins_tie(order, left, right)
    return bool(left_key < right_key or right_key != right_key)


@helper
def _sift_down(order: RowOrder, heap: I32, position: int, row: int) -> None:
    """Store `row` at or below `position` of a binary heap that has its worst row at the root."""
    child = 2 * position + 1
    while child < len(heap):
        if child + 1 < len(heap) and _precedes(order, signed(heap[child]), signed(heap[child + 1])):
            child += 1
        if _precedes(order, signed(heap[child]), row):
            break
        heap[position] = heap[child]
        position = child
        child = 2 * position + 1
    heap[position] = row


@kernel
def select_best_rows(order: RowOrder, groups: I32, offsets: I64, filled_counts: I32, cutoffs: F64, out: I32) -> None:
    """Select the best rows of each group, with a bounded heap for each.

    Parameters
    ----------
    order : RowOrder
        The rows.
    groups : (row_count,) array
        The group of each row.
    offsets : (group_count + 1,) array
        The part of `out` for each group. Its length is from 1 to the group's number of rows.
    filled_counts : (group_count,) array
        Scratch space, zero on entry.
    cutoffs : (group_count,) array
        Scratch space for the key of the worst row of each full heap, infinite on entry.
    out : (offsets[-1],) array
        Receives the indices of each group's best rows, best first.
    """
    for row in range(len(groups)):
        group = signed(groups[row])
        if order.keys[row] > cutoffs[unsigned(group)]:
            continue
        heap = out[offsets[group] : offsets[group + 1]]
        if filled_counts[group] < len(heap):
            filled_counts[group] += 1  # the heap is built from its last position to its root
            _sift_down(order, heap, len(heap) - filled_counts[group], row)
        elif _precedes(order, row, signed(heap[0])):
            _sift_down(order, heap, signed(0), row)
        if filled_counts[group] == len(heap):
            cutoffs[group] = order.keys[heap[0]]

    for group in range(len(cutoffs)):
        heap = out[offsets[group] : offsets[group + 1]]
        for last in range(len(heap) - 1, 0, -1):
            row = signed(heap[last])
            heap[last] = heap[0]
            _sift_down(order, heap[:last], signed(0), row)
