"""The default miner of frequent itemsets: all of them, the most frequent k, or only their number."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from math import comb

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.sizes import UNBOUNDED_SIZE
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.data.index import Index
from rulealg.mining.constraints import Constraints
from rulealg.mining.itemsets.base import BaseItemsetMiner
from rulealg.mining.itemsets.encoding import EncodedItemsets
from rulealg.mining.itemsets.generators import filter_generators
from rulealg.mining.itemsets.problem import FrequentProblem, Kind, build_problem
from rulealg.mining.itemsets.search import MAX_ITEMSETS_PER_BATCH, MAX_OPTIONAL_ITEMS, ItemsetSearch, split_into_tasks
from rulealg.mining.sum_bounds import SumBound, mark_feasible_transactions
from rulealg.mining.top_k import TopKCollector
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.memory import Reservation
from rulealg_kernels.arrays import I64, Records
lazy from rulealg_kernels.itemsets.workspace import THRESHOLD_COUNT, THRESHOLD_TIE_SIZE

_MAX_ITEMSETS_PER_TOP_K_BATCH = 1 << 10
_BYTES_PER_BUFFERED_COUNT = 32  # while the k-th is selected
_MAX_PROJECTED_FRACTION = 0.6  # of the transactions; to drop fewer saves less than a new index costs

# A top-k search for closed itemsets among more than `_MAX_ITEMS_WITHOUT_GUESSES` first tries the counts of some ranks.
_MAX_ITEMS_WITHOUT_GUESSES = 256
_FIRST_GUESS_RANK = 64
_GUESS_RANK_FACTOR = 4


class FrequentItemsetMiner(BaseItemsetMiner[FrequentProblem]):
    """One search for frequent itemsets of `kind`, with the default algorithm.

    `problem` defaults to that of `constraints` on the rows of `data`. See `BaseItemsetMiner` for the other parameters.
    """

    def __init__(
        self,
        data: DatabaseProtocol | DatabaseFingerprint,
        constraints: Constraints,
        kind: Kind,
        context: ExecutionContext,
        problem: FrequentProblem | None = None,
    ) -> None:
        if problem is None:
            index = get_memory_view(data, "FrequentItemsetMiner").get_index(constraints.vocabulary)
            if kind != "generators":  # their search compares the counts of subsets, which need not meet the bounds
                index = _drop_infeasible_transactions(index, constraints.itemset_limits.sum_bounds)
            problem = build_problem(index, constraints, kind)
        super().__init__(data, constraints, problem, context)
        self._kind = kind
        bounds = constraints.itemset_limits.rank_sum_bounds(problem.index.codes, problem.required_items)
        self._search = ItemsetSearch(problem, bounds, context)

    def get_tasks(self) -> list[slice]:
        """Return ranges of item ranks. A task finds the itemsets whose rarest item is in its range."""
        return split_into_tasks(self.problem, self.context.threads)

    def _search_task(self, task: slice, *, is_top_k: bool) -> Iterator[EncodedItemsets]:
        # A top-k search enumerates perfect extensions one by one, so that the threshold can prune them by size.
        parameters = self.problem.parameters._replace(
            max_optional_items=0 if is_top_k else MAX_OPTIONAL_ITEMS,
            max_itemsets=_MAX_ITEMSETS_PER_TOP_K_BATCH if is_top_k else MAX_ITEMSETS_PER_BATCH,
        )
        return self._search.search_task(task, parameters)

    def filter_candidates(
        self, candidates: ItemsetTable, context: ExecutionContext, *, is_complete: bool = False
    ) -> PatternTable:
        """Return the results among `candidates`. A search for generators also finds some itemsets that are not."""
        table = super().filter_candidates(candidates, context)
        if self._kind != "generators":
            return table
        is_downward_closed = is_complete and self.constraints.itemset_limits.is_downward_closed
        return filter_generators(table, context, is_downward_closed=is_downward_closed)

    def raise_threshold(self, count: int, size: int) -> None:
        """From now on, skip the itemsets with a count below `count`, or with that count and more than `size` items."""
        threshold = self.problem.parameters.threshold
        if count >= threshold[THRESHOLD_COUNT]:
            # Other threads read the threshold meanwhile. This order of writes keeps it from ever being too strict.
            threshold[THRESHOLD_TIE_SIZE] = UNBOUNDED_SIZE
            threshold[THRESHOLD_COUNT] = count
            threshold[THRESHOLD_TIE_SIZE] = size - len(self.problem.required_items)

    def mine_top(self, k: int) -> PatternTable:
        """Return the `k` most frequent results, best first."""

        def raise_to_kth_itemset(kth_itemset: PatternTable) -> None:
            self.raise_threshold(int(kth_itemset.counts[0]), int(kth_itemset.get_integers("size")[0]))

        collector = TopKCollector(self._create_empty_result(), k, "count", raise_to_kth_itemset, self.context)

        def collect_batch(candidates: ItemsetTable, context: ExecutionContext) -> Iterator[None]:
            collector.add_batch(self.filter_candidates(candidates, context))
            yield

        if k:
            self._raise_initial_threshold(k)
            self.stream_candidates(collect_batch, is_top_k=True)
        return collector.merge_batches()

    def _raise_initial_threshold(self, k: int) -> None:
        """Raise the threshold to the k-th count by searches that decode no itemset, where that saves time."""
        if self.constraints.residual is not None or self._kind == "generators":  # not every candidate is a result
            return
        if self._kind == "closed" and self.problem.frequent_item_count > _MAX_ITEMS_WITHOUT_GUESSES:
            # From a low threshold, the search would spend its time on closed itemsets of rare items.
            for guess in self._iter_threshold_guesses():
                if self._try_raise_to_kth_count(k, guess):
                    return
        elif k > _MAX_ITEMSETS_PER_TOP_K_BATCH:  # most itemsets that the search meets are displaced later
            self._try_raise_to_kth_count(k, guess=0)

    def _iter_threshold_guesses(self) -> Iterator[int]:
        """Yield descending counts, each of which `_GUESS_RANK_FACTOR` times as many items reach."""
        index = self.problem.index
        rank = _FIRST_GUESS_RANK
        while rank < self.problem.frequent_item_count:
            yield int(index.counts[index.codes[rank]])
            rank *= _GUESS_RANK_FACTOR

    def _try_raise_to_kth_count(self, k: int, guess: int) -> bool:
        """Raise the threshold to the k-th highest count if that is at least `guess`, and return whether it is."""
        max_itemsets = min(max(k, _MAX_ITEMSETS_PER_TOP_K_BATCH) // 4, MAX_ITEMSETS_PER_BATCH)
        parameters = self.problem.parameters._replace(max_itemsets=max_itemsets)
        threshold = parameters.threshold
        initial_count = int(threshold[THRESHOLD_COUNT])
        threshold[THRESHOLD_COUNT] = max(initial_count, guess)

        with self.context.reserve() as reservation:
            selector = _KthCountSelector(k, threshold, reservation)

            def collect_counts(task: slice) -> Iterator[None]:
                for batch in self._search.search_task(task, parameters):
                    counts = batch.log["count"]
                    selector.add_counts(counts[counts > 0])
                    yield

            self.context.map_tasks(collect_counts, self.get_tasks())
        threshold[THRESHOLD_COUNT] = max(initial_count, selector.kth_count)
        return selector.kth_count > 0

    def count_all(self) -> int:
        """Return the number of results, exactly. Without a filter, they are counted from the log and never decoded."""
        if self.constraints.residual is not None or self._kind == "generators":
            return self._count_filtered_candidates()
        parameters = self.problem.parameters
        min_size = parameters.min_size
        if self._kind == "all":  # families of any size; those with too few fixed items have members that qualify
            parameters = parameters._replace(max_optional_items=UNBOUNDED_SIZE, min_size=1)

        def count_families(task: slice) -> Iterator[Counter[tuple[int, int]] | None]:
            task_histogram: Counter[tuple[int, int]] = Counter()
            for batch in self._search.search_task(task, parameters):
                task_histogram.update(_build_family_histogram(batch.log))
                yield None
            yield task_histogram

        histogram: Counter[tuple[int, int]] = Counter()
        for task_histogram in self.context.map_tasks(count_families, self.get_tasks()):
            histogram.update(task_histogram)
        total = int(self.problem.includes_required_itemset)
        for (fixed_count, optional_count), family_count in histogram.items():
            family_size = _count_subsets(optional_count, min_size - fixed_count, parameters.max_size - fixed_count)
            total += family_count * family_size
        return total

    def _count_filtered_candidates(self) -> int:
        """Return the number of results, by decoding and filtering one batch of candidates at a time."""

        def count_batch(candidates: ItemsetTable, context: ExecutionContext) -> Iterator[int]:
            yield len(self.filter_candidates(candidates, context))

        empty_count = len(self._create_empty_result())  # 0, but it validates `where` even if there is no batch
        return sum(self.stream_candidates(count_batch), start=empty_count)


class _KthCountSelector:
    """Finds the k-th highest of the counts that a running search reports, and keeps its threshold above that.

    Attributes
    ----------
    kth_count : int
        A count that at least k of the counts reach, or 0 until k have arrived. It is the k-th highest once the search
        has ended.
    """

    def __init__(self, k: int, threshold: I64, reservation: Reservation) -> None:
        self.kth_count = 0
        self._k = k
        self._threshold = threshold
        self._reservation = reservation
        self._buffers: list[I64] = []
        self._buffered_length = 0
        self._lock = threading.Lock()

    def add_counts(self, counts: I64) -> None:
        """Buffer `counts`. Once k are buffered, update `kth_count` and keep only the higher ones. Thread-safe."""
        with self._lock:
            self._buffers.append(counts)
            self._buffered_length += len(counts)
            self._reservation.resize(_BYTES_PER_BUFFERED_COUNT * self._buffered_length)
            if self._buffered_length < self._k:
                return
            buffered_counts = np.concatenate(self._buffers)
            self.kth_count = max(self.kth_count, int(np.partition(buffered_counts, -self._k)[-self._k]))
            self._threshold[THRESHOLD_COUNT] = self.kth_count + 1  # a tie cannot change the k-th count
            higher_counts = buffered_counts[buffered_counts > self.kth_count]
            self._buffers = [higher_counts]
            self._buffered_length = len(higher_counts)
            self._reservation.resize(_BYTES_PER_BUFFERED_COUNT * self._buffered_length)


def _drop_infeasible_transactions(index: Index, bounds: Sequence[SumBound]) -> Index:
    """Return `index` without the transactions that contain no itemset within `bounds`, if that repays a new index."""
    if all(bound.is_anti_monotone for bound in bounds):
        return index
    transactions = np.flatnonzero(mark_feasible_transactions(index, bounds))
    if len(transactions) > _MAX_PROJECTED_FRACTION * index.size:
        return index
    return index.project_transactions(transactions, np.zeros(len(index.codes), np.bool_))


def _build_family_histogram(log: Records) -> dict[tuple[int, int], int]:
    """Return how many families of `log` have each pair of a number of fixed items and a number of optional items."""
    families = log[log["count"] > 0]
    optional_counts = families["optional_count"]
    fixed_counts = families["position"].astype(np.int64) + 1 - optional_counts
    keys, frequencies = np.unique((fixed_counts << 32) | optional_counts, return_counts=True)
    return {divmod(key, 1 << 32): frequency for key, frequency in zip(keys.tolist(), frequencies.tolist())}


def _count_subsets(item_count: int, min_size: int, max_size: int) -> int:
    """Return the number of subsets of `item_count` items whose size is in [`min_size`, `max_size`]."""
    if min_size <= 0 and max_size >= item_count:
        return 1 << item_count
    return sum(comb(item_count, size) for size in range(max(min_size, 0), min(max_size, item_count) + 1))
