"""The passes over a projected database that one step of EFIM makes.

Bounds add only positive utilities, so they hold when some utilities are negative. Under a size limit they add only as
many of a row's largest utilities as the itemset has `free_slots` for.

Several loops are branchless: they always write an element, and advance the cursor only if it is to be kept.
"""

from rulealg_kernels.arrays import I64, Record, Records, signed, unsigned
from rulealg_kernels.intrinsics import prefetch
from rulealg_kernels.jit import helper
from rulealg_kernels.utility.workspace import NO_BOUND, UtilityScratch

# The roles of an item in the child frame.
KEEP = 0  # it remains a candidate
DROP = 1  # it is no longer a candidate
ABSORB = 2  # it joins the prefix

_PREFETCH_ROWS = 6
_EMPTY_SLOT = -1


@helper
def _add_row_bound(bound: int, row_bound: int) -> int:
    """Return the maximum sum over a non-empty subset of the rows, given `bound`, that maximum without the new row.

    That is the sum of the positive row bounds, or the largest row bound if none is positive.
    """
    return max(bound + row_bound, bound, row_bound)


@helper
def _insert_top_utility(top_utilities: I64, length: int, utility: int) -> int:
    """Replace the smallest of the ascending `top_utilities[:length]` if `utility` exceeds it.

    Return the increase of their sum.
    """
    if length == 0 or utility <= top_utilities[0]:
        return 0
    increase = utility - top_utilities[0]
    index = 0
    while index + 1 < length and top_utilities[index + 1] < utility:
        top_utilities[index] = top_utilities[index + 1]
        index += 1
    top_utilities[index] = utility
    return int(increase)


@helper
def _clear_top_utilities(top_utilities: I64, length: int) -> None:
    for index in range(length):
        top_utilities[index] = 0


@helper
def mark_common_items(cells: Records, rows: Records, stamps: I64, stamp: int) -> None:
    """Set `stamps[item]` to `stamp + len(rows)` for each item that is in all `rows`, as a candidate or a witness.

    No element of `stamps` may exceed `stamp` beforehand. The item last added to the prefix is in all rows, and may be
    left unmarked if it is the only one.
    """
    for cell in cells[rows[0].start : rows[0].witness_stop]:
        stamps[cell.item] = stamp + 1
    for row_index in range(1, len(rows)):
        common_count = 0
        for cell in cells[rows[row_index].start : rows[row_index].witness_stop]:
            is_in_earlier_rows = stamps[cell.item] == stamp + row_index
            common_count += is_in_earlier_rows
            stamps[cell.item] += is_in_earlier_rows
        if common_count <= 1:
            return


@helper
def compute_local_bounds(cells: Records, rows: Records, free_slots: int, scratch: UtilityScratch) -> tuple[int, int]:
    """Write EFIM's local utility of each candidate in `rows` to `scratch.local_bounds`.

    Returns
    -------
    touched_count : int
        The number of candidates, which are listed in `scratch.touched`.
    cell_count : int
        The number of cells in `rows`, including witnesses.
    """
    local_bounds, touched, top_utilities = scratch.local_bounds, scratch.touched, scratch.top_utilities
    touched_count = unsigned(0)
    cell_count = 0
    for row_index, row in enumerate(rows):
        prefetch(cells, signed(rows[min(row_index + _PREFETCH_ROWS, len(rows) - 1)].start))
        candidate_cells = cells[row.start : row.candidate_stop]
        cell_count += row.witness_stop - row.start
        row_bound = row.utility
        smallest_included = 0
        if len(candidate_cells) <= free_slots:
            for cell in candidate_cells:
                row_bound += max(cell.utility, 0)
        else:
            _clear_top_utilities(top_utilities, free_slots)
            for cell in candidate_cells:
                row_bound += _insert_top_utility(top_utilities, free_slots, cell.utility)
            smallest_included = top_utilities[0]
        for cell in candidate_cells:
            previous_bound = local_bounds[cell.item]
            touched[touched_count] = cell.item
            touched_count += unsigned(previous_bound == NO_BOUND)
            # A candidate that `row_bound` does not include would displace the smallest utility that it does.
            candidate_bound = row_bound + min(cell.utility - smallest_included, 0)
            local_bounds[cell.item] = _add_row_bound(previous_bound, candidate_bound)
    return signed(touched_count), cell_count


@helper
def _has_equal_items(cells: Records, left: int, right: int, length: int) -> bool:
    """Return whether the runs of `length` cells from `left` and from `right` have the same items."""
    offset = 0
    while offset < length and cells[unsigned(left + offset)].item == cells[unsigned(right + offset)].item:
        offset += 1
    return offset == length


@helper
def _intersect_witnesses(
    merged_row: Record, out: Records, row: Record, cells: Records, stamps: I64, stamp: int
) -> None:
    """Drop the witnesses of `merged_row`, in `out`, that `row`, in `cells`, lacks. They cannot be in a closure.

    `stamp` must exceed every element of `stamps`.
    """
    for cell in cells[row.start : row.witness_stop]:
        stamps[cell.item] = stamp
    witness_stop = signed(merged_row.candidate_stop)
    for cell in out[merged_row.candidate_stop : merged_row.witness_stop]:
        out[witness_stop].item = cell.item
        witness_stop += stamps[out[witness_stop].item] == stamp
    merged_row.witness_stop = witness_stop


@helper
def project_and_merge(
    cells: Records, rows: Records, out: Records, out_end: int, is_closed: bool, stamp: int, scratch: UtilityScratch
) -> tuple[int, int, int]:
    """Copy the cells of `rows` whose role is KEEP to `out` from `out_end`, and merge rows that are then equal.

    These are EFIM's database projection and transaction merging. With `is_closed`, the items that are not kept follow
    each row as its witnesses, and up to `len(rows)` stamps above `stamp` are used.

    Returns
    -------
    merged_count : int
        The number of rows written to `scratch.merged_rows`.
    out_end : int
        The end of their cells in `out`.
    absorbed_utility : int
        The total utility of the items whose role is ABSORB.
    """
    roles, merged_rows = scratch.roles, scratch.merged_rows
    hash_shift = 62  # a slot is the top `64 - hash_shift` bits of a hash; the table is at most half full
    while 1 << (64 - hash_shift) < 2 * len(rows):
        hash_shift -= 1
    hash_table = scratch.hash_table[: 1 << (64 - hash_shift)]
    for slot in range(len(hash_table)):
        hash_table[slot] = _EMPTY_SLOT

    merged_count = 0
    absorbed_utility = 0
    for row in rows:
        # Copy the row after the last merged row. The next row overwrites the copy unless `out_end` advances.
        copy_stop = unsigned(out_end)
        row_hash = unsigned(0)
        prefix_utility = row.utility
        for cell in cells[row.start : row.candidate_stop]:
            is_retained = unsigned(roles[cell.item] == KEEP)
            out[copy_stop].item, out[copy_stop].utility = cell.item, cell.utility
            copy_stop += is_retained
            row_hash += is_retained * unsigned(cell.item + 1) * unsigned(cell.item + 0x1F3D5B79)
            prefix_utility += cell.utility if roles[cell.item] == ABSORB else 0
        absorbed_utility += prefix_utility - row.utility
        length = signed(copy_stop) - out_end
        if not length:
            continue

        slot = signed((row_hash * unsigned(0x9E3779B97F4A7C15)) >> unsigned(hash_shift))
        while hash_table[slot] >= 0:
            other = merged_rows[hash_table[slot]]
            if other.candidate_stop - other.start == length and _has_equal_items(
                out, signed(other.start), out_end, length
            ):
                break
            slot = (slot + 1) & (len(hash_table) - 1)

        if hash_table[slot] < 0:  # no equal row: the copy becomes a new merged row
            new_row = merged_rows[merged_count]
            hash_table[slot] = merged_count
            new_row.start, new_row.candidate_stop = out_end, copy_stop
            new_row.count, new_row.utility = row.count, prefix_utility
            merged_count += 1
            out_end = signed(copy_stop)
            # The cell at `row.candidate_stop` is the item last added to the prefix, and is no witness.
            for index in range(row.start, row.witness_stop if is_closed else 0):
                out[out_end].item = cells[index].item
                out_end += index > row.candidate_stop or (
                    index < row.candidate_stop and roles[cells[index].item] == DROP
                )
            new_row.witness_stop = out_end
            continue

        equal_row = merged_rows[hash_table[slot]]
        equal_row.count += row.count
        equal_row.utility += prefix_utility
        for offset in range(length):
            out[unsigned(equal_row.start + offset)].utility += out[unsigned(out_end + offset)].utility
        if equal_row.witness_stop > equal_row.candidate_stop:
            stamp += 1
            _intersect_witnesses(equal_row, out, row, cells, scratch.stamps, stamp)
    return merged_count, out_end, absorbed_utility


@helper
def accumulate_totals(cells: Records, rows: Records, free_slots: int, is_closed: bool, scratch: UtilityScratch) -> None:
    """Add each candidate's count, utility, subtree bound and row count over `rows` to `scratch.totals`.

    The bound is EFIM's sub-tree utility, for at most `free_slots` more items after the candidate.
    """
    for row in rows:
        candidate_cells = cells[row.start : row.candidate_stop]
        remaining_utility = 0  # the most that the cells before the current one can add
        is_size_limited = len(candidate_cells) > free_slots + 1
        _clear_top_utilities(scratch.top_utilities, free_slots if is_size_limited else 0)
        for position, cell in enumerate(candidate_cells):
            total = scratch.totals[cell.item]
            total.count += row.count
            total.utility += row.utility + cell.utility
            if position or is_closed:  # nothing in the row extends its first item, but the closure test needs the row
                row_bound = row.utility + cell.utility + remaining_utility
                total.subtree_bound = _add_row_bound(total.subtree_bound, row_bound)
                total.row_count += 1
            if is_size_limited:
                remaining_utility += _insert_top_utility(scratch.top_utilities, free_slots, cell.utility)
            else:
                remaining_utility += max(cell.utility, 0)


@helper
def distribute_rows(cells: Records, rows: Records, out: Records, is_closed: bool, totals: Records) -> None:
    """Write the rows of each candidate to `out`, truncated to the items before it. This is LCM's occurrence deliver.

    `totals[item].row_offset` is where the item's next row goes, or -1 if it needs no rows.
    """
    for row in rows:
        for index in range(row.start + (not is_closed), row.candidate_stop):
            total = totals[cells[unsigned(index)].item]
            if total.row_offset >= 0:
                new_row = out[unsigned(total.row_offset)]
                witness_stop = row.witness_stop if is_closed else index
                new_row.start, new_row.candidate_stop, new_row.witness_stop = row.start, index, witness_stop
                new_row.count, new_row.utility = row.count, row.utility + cells[unsigned(index)].utility
                total.row_offset += 1
