"""Select the itemsets of highest utility. Utilities and thresholds are in fixed-point units."""

import threading

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.sorting import select_top
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.data.backend import DatabaseProtocol
from rulealg.mining.itemsets.problem import UtilityProblem
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I64
lazy from rulealg_kernels.utility.workspace import THRESHOLD_TIE_COUNT, THRESHOLD_TIE_SIZE, THRESHOLD_UTILITY


class UtilityTopKCollector:
    """Buffers the results of a running search, and keeps its threshold at the k-th best of them.

    It ranks only their utilities, counts and sizes, so that the itemsets need not be copied for each batch.

    Parameters
    ----------
    problem : UtilityProblem
        Its threshold is raised.
    k : int
        At least 1.
    include_ties : bool
        Whether the search must go on to find every itemset with the k-th utility.
    context : ExecutionContext
        The memory budget for the buffered itemsets.

    Attributes
    ----------
    batches : list of ItemsetTable
        A superset of the best k itemsets so far, and of their ties.
    """

    def __init__(self, problem: UtilityProblem, k: int, include_ties: bool, context: ExecutionContext) -> None:
        self.batches: list[ItemsetTable] = []
        self._threshold = problem.parameters.threshold
        self._required_item_count = len(problem.required_items)
        self._k = k
        self._include_ties = include_ties
        self._best_scores: I64 = np.empty((3, 0), np.int64)  # a column of utility, count and size for each itemset
        self._buffered_count = 0
        self._max_buffered_count = 2 * k
        self._reservation = context.reserve()
        self._lock = threading.Lock()

    def add_batch(self, itemsets: ItemsetTable) -> None:
        """Add results that are in no other batch. Thread-safe."""
        self._reservation.grow(2 * itemsets.nbytes)  # concatenation copies them
        with self._lock:
            self.batches.append(itemsets)
            self._buffered_count += len(itemsets)
            scores = [get_utility_units(itemsets), itemsets.counts, itemsets.sets.sizes]
            self._best_scores = np.hstack([self._best_scores, scores])
            if self._best_scores.shape[1] >= self._k:
                self._best_scores = _select_best_scores(self._best_scores, self._k)
                self._raise_threshold(*self._best_scores[:, -1].tolist())
            if self._buffered_count > self._max_buffered_count:
                self._drop_itemsets_below_threshold()

    def _raise_threshold(self, utility: int, count: int, size: int) -> None:
        # Other threads read the threshold meanwhile. A tie count of 0 lets every tie pass, so it is never too strict.
        self._threshold[THRESHOLD_TIE_COUNT] = 0
        self._threshold[THRESHOLD_UTILITY] = utility
        self._threshold[THRESHOLD_TIE_SIZE] = size - self._required_item_count
        if not self._include_ties:
            self._threshold[THRESHOLD_TIE_COUNT] = count

    def _drop_itemsets_below_threshold(self) -> None:
        """Merge `batches` into one, without the itemsets below the threshold, and release their memory."""
        old_bytes = sum(batch.nbytes for batch in self.batches)
        min_utility = int(self._threshold[THRESHOLD_UTILITY])
        self.batches = [filter_by_utility(batch, min_utility) for batch in self.batches]
        itemsets = ItemsetTable.concat(self.batches)
        self.batches = [itemsets]
        self._reservation.shrink(2 * (old_bytes - itemsets.nbytes))
        self._buffered_count = len(itemsets)
        self._max_buffered_count = 2 * len(itemsets)


def _select_best_scores(scores: I64, k: int) -> I64:
    """Return the best `k` columns of utility, count and size, in the sense of `sort_table`, with the k-th last."""
    utilities = scores[0]
    kth_utility = _find_kth_largest(utilities, k)
    better = scores[:, utilities > kth_utility]
    tied = scores[:, utilities == kth_utility]
    _, tied_counts, tied_sizes = tied
    tie_order = np.lexsort((tied_sizes, -tied_counts))
    return np.hstack([better, tied[:, tie_order[: k - better.shape[1]]]])


def _find_kth_largest(values: I64, k: int) -> int:
    return int(np.partition(values, -k)[-k])


def get_utility_units(itemsets: ItemsetTable) -> I64:
    """Return the utility of each of `itemsets`, which were mined by utility."""
    assert itemsets.utilities is not None
    return itemsets.utilities.units


def filter_by_utility(itemsets: ItemsetTable, min_utility: int) -> ItemsetTable:
    """Return the `itemsets` that reach `min_utility`."""
    return itemsets.take(np.flatnonzero(get_utility_units(itemsets) >= min_utility))


def raise_to_kth_utility(threshold: int, utilities: I64, k: int) -> int:
    """Return `threshold`, raised to the k-th largest of the `utilities` of some results if there are that many."""
    return max(threshold, _find_kth_largest(utilities, k)) if len(utilities) >= k else threshold


def select_top_by_utility(
    itemsets: ItemsetTable, data: DatabaseProtocol | DatabaseFingerprint, k: int, include_ties: bool
) -> PatternTable:
    """Return the best `k` of `itemsets`, best first, and with `include_ties` all that have the k-th utility."""
    if include_ties and len(itemsets) > k:
        utilities = get_utility_units(itemsets)
        k = int(np.count_nonzero(utilities >= _find_kth_largest(utilities, k)))
    return select_top(PatternTable.from_itemsets(itemsets, data), k, "utility")
