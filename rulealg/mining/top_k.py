"""The two ways to find the best k patterns: raise a threshold during one search, or lower it over several."""

import threading
from collections.abc import Callable, Iterable, Iterator

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.sorting import select_top
from rulealg.algebra.table import PatternTable
from rulealg.measures.base import Measure
from rulealg.runtime.context import ExecutionContext

# The peak memory of buffered patterns, while they are concatenated and sorted.
_BYTES_PER_PATTERN = 160
_BYTES_PER_ITEM = 16

_MERGE_GROWTH_FACTOR = 1.5  # batches are merged once they have grown the best patterns by this factor


class TopKCollector:
    """Keeps the best k of the patterns that arrive in batches, from any number of threads.

    Parameters
    ----------
    empty_table : PatternTable
        The result if no pattern arrives.
    k : int
    by : Measure or str
        The measure to rank by. Ties are broken as in `sort_table`.
    on_kth_pattern : callable
        Called with a table of only the k-th best pattern, after each merge that leaves k patterns. It can raise the
        threshold of the running search.
    context : ExecutionContext
        The memory budget for the buffered patterns.
    """

    def __init__(
        self,
        empty_table: PatternTable,
        k: int,
        by: Measure | str,
        on_kth_pattern: Callable[[PatternTable], None],
        context: ExecutionContext,
    ) -> None:
        self._k = k
        self._by = by
        self._on_kth_pattern = on_kth_pattern
        self._best = empty_table
        self._pending_batches: list[PatternTable] = []
        self._pattern_count = 0  # in `_best` and `_pending_batches`
        self._reservation = context.reserve()
        self._lock = threading.Lock()

    def add_batch(self, batch: PatternTable) -> None:
        """Add patterns that are in no other batch. Thread-safe."""
        if len(batch) > self._k:
            batch = select_top(batch, self._k, self._by)
        with self._lock:
            self._reservation.grow(_estimate_bytes(batch))
            if len(batch):
                self._pending_batches.append(batch)
            self._pattern_count += len(batch)
            if self._pattern_count >= max(self._k, _MERGE_GROWTH_FACTOR * len(self._best)):
                self.merge_batches()

    def merge_batches(self) -> PatternTable:
        """Return the best k patterns so far, best first. Not thread-safe: no `add_batch` may run meanwhile."""
        self._best = select_top(_concat_tables([self._best, *self._pending_batches]), self._k, self._by)
        self._pending_batches = []
        self._pattern_count = len(self._best)
        self._reservation.resize(_estimate_bytes(self._best))
        if self._k > 0 and len(self._best) == self._k:
            self._on_kth_pattern(self._best.take(slice(-1, None)))
        return self._best


def _estimate_bytes(table: PatternTable) -> int:
    return _BYTES_PER_PATTERN * len(table) + _BYTES_PER_ITEM * int(table.get_integers("size").sum())


def _concat_tables(tables: list[PatternTable]) -> PatternTable:
    """Concatenate tables that have no pattern in common."""
    first_table = tables[0]
    if len(tables) == 1:
        return first_table
    if len(first_table.sides) == 1:  # distinct patterns are distinct itemsets, so none needs to be looked up
        itemsets = ItemsetTable.concat([table.to_itemset_table() for table in tables])
        return PatternTable.from_itemsets(itemsets, first_table.data)
    middle = len(tables) // 2
    return _concat_tables(tables[:middle]).concat(_concat_tables(tables[middle:]))


def iter_decreasing_thresholds(start: int, minimum: int, factors: Iterable[float]) -> Iterator[int]:
    """Yield `start` times each cumulative product of `factors`, rounded down, and end with `minimum`.

    `factors` is an endless sequence of numbers below 1. At least one threshold is yielded.

    Examples
    --------
    >>> from itertools import repeat
    >>> list(iter_decreasing_thresholds(100, 5, repeat(0.25)))
    [25, 6, 5]
    """
    threshold = start
    for factor in factors:
        threshold = max(int(threshold * factor), minimum)
        yield threshold
        if threshold == minimum:
            return


def mine_top_by_count(mine: Callable[[int], PatternTable], k: int, thresholds: Iterable[int]) -> PatternTable:
    """Return the k most frequent patterns, by mining at ever lower thresholds until k patterns reach one.

    Parameters
    ----------
    mine : callable
        Takes a minimum count, and returns the patterns that reach it, or at least the best k of them.
    k : int
    thresholds : iterable of int
        At least one count, in descending order. The last is the minimum count of a result.
    """
    for threshold in thresholds:
        best = select_top(mine(threshold), k, "count")
        if len(best) == k:
            break
    return best
