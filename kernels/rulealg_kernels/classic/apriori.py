"""The levels of Apriori (Agrawal and Srikant, 1994): the frequent pairs, and candidate generation (apriori-gen)."""

from typing import NamedTuple

from rulealg_kernels.arrays import I32, I64, Records, signed, unsigned
from rulealg_kernels.classic.paths import (
    MAX_OPERATIONS_PER_CALL,
    ItemCounter,
    WeightedPaths,
    can_add_item,
    count_frequent_items,
    log_itemset,
    project_occurrences,
)
from rulealg_kernels.index import IndexLayout
from rulealg_kernels.itemsets.workspace import SearchParameters
from rulealg_kernels.jit import helper, kernel


class AprioriLevel(NamedTuple):
    """Itemsets of one size, in lexicographic order.

    Attributes
    ----------
    sets : ndarray of shape (itemset_count, size)
        The items of each itemset, the rarest first.
    subsets : ndarray of shape (itemset_count, size)
        `subsets[i, j]` is the row in the previous level of itemset i without its item j. For pairs, it is an item.
    counts : ndarray of shape (itemset_count,)
    """

    sets: I32
    subsets: I32
    counts: I64


@kernel
def find_frequent_pairs(
    layout: IndexLayout,
    parameters: SearchParameters,
    min_count: int,
    paths: WeightedPaths,
    counter: ItemCounter,
    item: int,
    item_stop: int,
    out: AprioriLevel,
) -> tuple[int, int]:
    """Write to `out` the frequent pairs whose rarer item is from `item` to `item_stop`.

    Every pair is a candidate, so pairs are counted in a triangular array, of which `counter` is the current row.
    `paths` must have space for the transactions of any one of the items. The call may return early, when `out` is
    full or it has used its operations.

    Returns
    -------
    item : int
        The item to resume from.
    pair_count : int
        The number of pairs written.
    """
    pair_count = 0
    remaining_operations = MAX_OPERATIONS_PER_CALL
    while item < item_stop and remaining_operations > 0 and pair_count + item <= len(out.counts):
        path_count = project_occurrences(
            layout, item, layout.occurrence_offsets[item], layout.occurrence_offsets[item + 1], paths
        )
        frequent_count = count_frequent_items(paths, path_count, min_count, counter)
        for other in counter.items[:frequent_count]:
            if not parameters.is_banned[item] and can_add_item(parameters, item, other):
                out.sets[pair_count, 0] = out.subsets[pair_count, 1] = item
                out.sets[pair_count, 1] = out.subsets[pair_count, 0] = other
                out.counts[pair_count] = counter.counts[other]
                pair_count += 1
            counter.counts[other] = 0
        item += 1
        remaining_operations -= path_count + paths.offsets[path_count]
    return item, pair_count


@helper
def _advance_cursor(last_items: I32, cursors: I64, position: int, row_stop: int, item: int) -> int:
    """Advance `cursors[position]` towards `row_stop`, to the row that ends in `item`. Return that row, or -1."""
    row = cursors[position]
    while row < row_stop and last_items[unsigned(row)] < item:
        row += 1
    cursors[position] = row
    return int(row) if row < row_stop and last_items[unsigned(row)] == item else -1


@kernel
def generate_candidates(
    level: AprioriLevel, last_items: I32, child_offsets: I64, cursors: I64, row: int, row_stop: int, out: AprioriLevel
) -> tuple[int, int]:
    """Join itemsets that differ only in their last item, and prune each union that has an infrequent subset.

    The call may return early, when `out` is full or it has used its operations.

    Parameters
    ----------
    level : AprioriLevel
        The frequent itemsets of some size.
    last_items : ndarray of shape (itemset_count,)
        A contiguous copy of `level.sets[:, -1]`.
    child_offsets : ndarray of shape (previous_itemset_count + 1,)
        The rows of `level` that extend row i of the previous level are from `child_offsets[i]` to
        `child_offsets[i + 1]`, in ascending order of their last item.
    cursors : ndarray of shape (size,)
        Scratch space.
    row, row_stop : int
        Each row in this range is joined with its earlier siblings, the rows with the same prefix.
    out : AprioriLevel
        Receives the candidates, with counts of 0.

    Returns
    -------
    row : int
        The row to resume from.
    candidate_count : int
        The number of candidates written.
    """
    size = level.sets.shape[1]
    candidate_count = 0
    remaining_operations = MAX_OPERATIONS_PER_CALL
    while row < row_stop and remaining_operations > 0:
        subsets = level.subsets[row]
        first_sibling = child_offsets[subsets[size - 1]]
        if candidate_count + row - first_sibling > len(out.counts):
            break
        # Without its item at `position`, a candidate is a child of `subsets[position]`. The siblings' last items
        # ascend, so one cursor for each position finds all those subsets in a single pass.
        for position in range(size - 1):
            cursors[position] = child_offsets[subsets[position]]
        for sibling in range(first_sibling, row):
            item = signed(last_items[sibling])
            for position in range(size - 1):
                children_stop = child_offsets[subsets[position] + 1]
                out.subsets[candidate_count, position] = _advance_cursor(
                    last_items, cursors, position, children_stop, item
                )
                if out.subsets[candidate_count, position] < 0:
                    break
            else:  # all subsets are frequent
                for position in range(size):
                    out.sets[candidate_count, position] = level.sets[row, position]
                out.sets[candidate_count, size] = item
                out.counts[candidate_count] = 0
                out.subsets[candidate_count, size - 1] = sibling
                out.subsets[candidate_count, size] = row
                candidate_count += 1
        remaining_operations -= size * (row - first_sibling + 1)
        row += 1
    return row, candidate_count


@kernel
def log_level(sets: I32, counts: I64, row: int, log: Records) -> tuple[int, int]:
    """Write the itemsets of a level to `log`, from `row` until the log is full.

    `sets` has shape (itemset_count, size) and distinct rows, and `counts` has shape (itemset_count,).

    Returns
    -------
    row : int
        The row to resume from.
    log_length : int
    """
    log_length = 0
    while row < len(sets) and log_length + sets.shape[1] <= len(log):
        shared_length = 0
        while log_length and sets[row, shared_length] == sets[row - 1, shared_length]:
            shared_length += 1
        log_length = log_itemset(log, log_length, sets[row], shared_length, counts[row])
        row += 1
    return row, log_length
