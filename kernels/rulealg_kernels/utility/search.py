"""Depth-first search for high-utility itemsets: EFIM (Zida and others, 2015), and EFIM-Closed.

It differs from the published algorithm in using occurrence lists in place of binary searches, and a hash table in place
of a sort to merge transactions. An itemset is extended only by items of higher transaction-weighted utility. Each node
of the search tree takes these steps:

1. For closed itemsets, add the closure to the prefix, or prune the branch.
2. Bound each candidate by its local utility, and drop those below the threshold.
3. Project the rows on the remaining candidates, and merge equal rows.
4. Sum each candidate's utility and sub-tree utility, and give rows to those whose branch can reach the threshold.

`workspace` defines the terms, and `rulealg_kernels.search_common` describes the log and the statuses.
"""

from rulealg_kernels.arrays import I32, I64, Bools, Record, Records, signed
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.search_common import BUFFER_FULL, DONE, PAUSED, is_related, log_path, sort_keys
from rulealg_kernels.sum_bounds import RankedSumBounds, is_feasible_with_ranks
from rulealg_kernels.utility.projection import (
    ABSORB,
    DROP,
    KEEP,
    accumulate_totals,
    compute_local_bounds,
    distribute_rows,
    mark_common_items,
    project_and_merge,
)
from rulealg_kernels.utility.workspace import (
    NO_BOUND,
    THRESHOLD_TIE_COUNT,
    THRESHOLD_TIE_SIZE,
    THRESHOLD_UTILITY,
    UtilityParameters,
    UtilityScratch,
    UtilityStack,
)

# The item of an extension that stands for the empty itemset. The search projects it into `frames[1]` and returns DONE.
ROOT_ITEM = -1
MAX_OPERATIONS_PER_CALL = 1 << 22  # in cells: a few hundredths of a second

_OPERATIONS_PER_NODE = 8
_NO_STAMP = -1


@helper
def _apply_closure(
    cells: Records, rows: Records, parameters: UtilityParameters, state: Record, stamps: I64, path: I32, child: Record
) -> int:
    """Append the candidates that are in all `rows` to the prefix of `child`, and return the stamp that marks them.

    Return _NO_STAMP if a witness or a banned item is in all rows, since the branch then has no closed result.
    """
    mark_common_items(cells, rows, stamps, state.stamp)
    closure_stamp = state.stamp + len(rows)
    state.stamp = closure_stamp + 1
    first_row = rows[0]
    for index in range(first_row.start, first_row.witness_stop):
        item = cells[index].item
        if stamps[item] == closure_stamp and index != first_row.candidate_stop:  # that item is in the prefix already
            if index > first_row.candidate_stop or parameters.is_banned[item]:
                return _NO_STAMP
            path[child.path_length] = item
            child.path_length += 1
    return int(closure_stamp)


@helper
def _choose_role(local_bound: int, min_utility: int, is_banned: bool, is_in_prefix: bool) -> int:
    """Return the role of an item in the child frame: ABSORB, KEEP or DROP."""
    if is_in_prefix:
        return ABSORB
    return KEEP if local_bound >= min_utility and not is_banned else DROP


@kernel
def classify_items(local_bounds: I64, is_common: Bools, is_banned: Bools, min_utility: int, out_roles: I64) -> bool:
    """Run steps 1 and 2 on totals that were computed elsewhere, such as sums over a cluster.

    Parameters
    ----------
    local_bounds : ndarray of shape (item_count,)
        An upper bound on the utility of any superset of the prefix with each item.
    is_common : ndarray of shape (item_count,)
        The items of the prefix, and for closed itemsets those of its closure.
    is_banned : ndarray of shape (item_count,)
        The items that no itemset of this branch may contain, including those that belong to other branches.
    min_utility : int
    out_roles : ndarray of shape (item_count,)
        Receives ABSORB, KEEP or DROP.

    Returns
    -------
    bool
        False if the branch is pruned, because a common item is banned.
    """
    for item in range(len(out_roles)):
        if is_common[item] and is_banned[item]:
            return False
        out_roles[item] = _choose_role(local_bounds[item], min_utility, is_banned[item], is_common[item])
    return True


@helper
def _assign_roles(
    last_item: int,
    touched_count: int,
    closure_stamp: int,
    min_utility: int,
    parameters: UtilityParameters,
    scratch: UtilityScratch,
) -> int:
    """Set `scratch.roles` for the touched items, and reset their local bounds.

    `last_item` is the item last added to the prefix. The items that remain candidates are listed in
    `scratch.candidates`, and their `scratch.totals` are reset. Return their number.
    """
    related_items = parameters.related_items
    checks_taxonomy = last_item != ROOT_ITEM and len(related_items.values) > 0
    candidate_count = 0
    for item in scratch.touched[:touched_count]:
        is_in_prefix = parameters.is_required[item] or scratch.stamps[item] == closure_stamp
        role = _choose_role(scratch.local_bounds[item], min_utility, parameters.is_banned[item], is_in_prefix)
        if checks_taxonomy and role == KEEP and is_related(related_items, last_item, signed(item)):
            role = DROP
        scratch.roles[item] = role
        scratch.local_bounds[item] = NO_BOUND
        scratch.candidates[candidate_count] = item
        candidate_count += role == KEEP
    sort_keys(scratch.candidates[:candidate_count])
    for candidate in scratch.candidates[:candidate_count]:
        total = scratch.totals[candidate]
        total.item = candidate
        total.count = total.utility = total.row_count = 0
        total.subtree_bound = NO_BOUND
    return candidate_count


@helper
def _admit_extensions(
    candidates: I64, totals: Records, min_utility: int, needs_rows: bool, extensions: Records, child: Record
) -> None:
    """Append to the extensions of `child` each candidate that reaches `min_utility`, or whose branch may.

    With `needs_rows`, space for the rows of the latter is allocated from `child.rows_end`. Below the root the
    candidates are taken in descending order: the last has the longest itemsets, which tend to raise a top-k threshold
    soonest.
    """
    for item in candidates[:: -1 if child.path_length else 1]:
        total = totals[item]
        total.row_count = total.row_count if needs_rows and total.subtree_bound >= min_utility else 0
        total.row_offset = -1
        if total.row_count:
            total.row_offset = child.rows_end
            child.rows_end += total.row_count
        if total.row_count or total.utility >= min_utility:
            extensions[child.stop] = total
            child.stop = child.extensions_end = child.stop + 1


@helper
def _should_search_branch(extension: Record, frame: Record, min_utility: int, parameters: UtilityParameters) -> bool:
    """Return whether the branch of `extension` can have an itemset that ranks at or above the threshold."""
    is_promising: bool = extension.row_count > 0 and extension.subtree_bound >= min_utility
    if extension.subtree_bound == min_utility:  # at best a tie, which needs a higher count or no more items
        threshold = parameters.threshold
        # The branch starts below the extension, one item further. A closed search also needs it for the extension's
        # own closure.
        smallest_size = frame.path_length + (1 if parameters.is_closed else 2)
        is_promising &= extension.count > threshold[THRESHOLD_TIE_COUNT] or (
            extension.count == threshold[THRESHOLD_TIE_COUNT] and smallest_size <= threshold[THRESHOLD_TIE_SIZE]
        )
    return is_promising


@kernel
def search_high_utility(
    root_cells: Records,
    root_rows: Records,
    parameters: UtilityParameters,
    bounds: RankedSumBounds,
    stack: UtilityStack,
    scratch: UtilityScratch,
    log: Records,
    out_utilities: I64,
) -> int:
    """Resume the search from `stack`, and write the itemsets that it finds to `log`.

    Parameters
    ----------
    root_cells : ndarray of CELL
    root_rows : ndarray of ROW
        With `root_cells`, the data of `stack.frames[0]`. They are only read, so threads can share them.
    parameters : UtilityParameters
    bounds : RankedSumBounds
        No result exceeds them. The required items have no weight.
    stack : UtilityStack
        Before the first call, `frames[0]` selects some of `extensions`, and `state.depth` is 0. After each call,
        `state` describes the log.
    scratch : UtilityScratch
    log : ndarray of LOG_ENTRY, longer than `2 * len(stack.path)`
        Overwritten. It starts with the current path, and has no optional items.
    out_utilities : ndarray of shape (len(log),)
        Receives the utility of each itemset of the log.

    Returns
    -------
    int
        DONE, PAUSED or BUFFER_FULL. After BUFFER_FULL, the next call repeats the step that did not fit.
    """
    state, frames, path, extensions = stack.state[0], stack.frames, stack.path, stack.extensions
    is_closed = parameters.is_closed
    remaining_operations = MAX_OPERATIONS_PER_CALL
    depth = state.depth
    state.log_length = log_path(log, signed(0), path, signed(0), frames[depth].path_length)
    state.itemset_count = state.item_count = 0

    while depth >= 0:
        frame, child = frames[depth], frames[depth + 1]
        if frame.next == frame.stop:
            depth -= 1
            continue
        state.depth = depth
        if (
            remaining_operations < 0
            or state.log_length + len(path) > len(log)
            or state.itemset_count == parameters.max_itemsets
        ):
            return PAUSED

        # The child starts as the prefix with the next extension's item.
        extension = extensions[frame.next]
        min_utility = parameters.threshold[THRESHOLD_UTILITY]
        utility = extension.utility
        searches_branch = _should_search_branch(extension, frame, min_utility, parameters)
        child.next = child.stop = child.extensions_end = frame.extensions_end
        child.cells_end, child.rows_end = frame.cells_end, frame.rows_end
        path[frame.path_length] = extension.item
        child.path_length = frame.path_length + (extension.item != ROOT_ITEM)
        cells, rows = (stack.cells, stack.rows) if depth else (root_cells, root_rows)
        rows = rows[extension.row_offset : extension.row_offset + extension.row_count]
        remaining_operations -= _OPERATIONS_PER_NODE
        is_bounded = len(bounds.limits) > 0 and extension.item != ROOT_ITEM
        if is_bounded and not is_feasible_with_ranks(bounds, path[: child.path_length], extension.item):
            frame.next += 1
            continue

        # Step 1.
        closure_stamp = _NO_STAMP
        if is_closed and extension.item != ROOT_ITEM:
            if searches_branch:
                closure_stamp = _apply_closure(cells, rows, parameters, state, scratch.stamps, path, child)
            remaining_operations -= len(rows)
            if closure_stamp == _NO_STAMP or child.path_length > parameters.max_size:
                frame.next += 1
                continue

        if searches_branch:
            # Step 2. At the root, the required items are still in the rows, so the size limit does not apply.
            free_slots = parameters.max_size - frame.path_length - 1 if extension.item != ROOT_ITEM else len(path)
            touched_count, cell_count = compute_local_bounds(cells, rows, free_slots, scratch)
            candidate_count = _assign_roles(
                extension.item, touched_count, closure_stamp, min_utility, parameters, scratch
            )
            remaining_operations -= cell_count
            state.required_extensions = child.stop + candidate_count
            state.required_cells = child.cells_end + cell_count + 1
            state.required_rows = child.rows_end + cell_count
            if (
                state.required_extensions > len(extensions)
                or state.required_cells > len(stack.cells)
                or state.required_rows > len(stack.rows)
            ):
                return BUFFER_FULL

            # Step 3, which also sums the utility of the items that the closure added.
            if candidate_count or child.path_length > frame.path_length + 1:
                merged_count, child.cells_end, absorbed_utility = project_and_merge(
                    cells, rows, stack.cells, frame.cells_end, is_closed, state.stamp, scratch
                )
                utility += absorbed_utility
                state.stamp += len(rows)

                # Step 4.
                merged_rows = scratch.merged_rows[:merged_count]
                free_slots = parameters.max_size - child.path_length - 1
                if free_slots >= 0 and child.path_length + candidate_count >= parameters.min_size:
                    accumulate_totals(stack.cells, merged_rows, free_slots, is_closed, scratch)
                    candidates = scratch.candidates[:candidate_count]
                    needs_rows = is_closed or free_slots > 0
                    _admit_extensions(candidates, scratch.totals, min_utility, needs_rows, extensions, child)
                if child.rows_end > frame.rows_end:
                    distribute_rows(stack.cells, merged_rows, stack.rows, is_closed, scratch.totals)
        if extension.item == ROOT_ITEM:
            return DONE

        # Log the child if it is a result or has a branch, and descend into the branch.
        frame.next += 1
        is_result = utility >= min_utility and child.path_length >= parameters.min_size
        if is_bounded and is_result:
            is_result = is_feasible_with_ranks(bounds, path[: child.path_length], signed(0))
        if is_result or child.stop > child.next:
            state.log_length = log_path(log, state.log_length, path, frame.path_length, child.path_length)
            depth += child.stop > child.next
        if is_result:
            log[state.log_length - 1].count = extension.count
            out_utilities[state.itemset_count] = utility
            state.itemset_count += 1
            state.item_count += child.path_length
    return DONE
