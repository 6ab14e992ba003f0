"""The client's index of partitioned rows: the sum of the counts in the partitions."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rulealg.arrays.ragged import RaggedArray
from rulealg.data.index import invert_ranking, rank_by_score
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.distributed.cluster import Task, add_elementwise
from rulealg.distributed.item_statistics import ItemStatistics, Projection, compute_item_statistics
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64, Bools

if TYPE_CHECKING:
    from rulealg.distributed.view import DistributedView


class DistributedIndex:
    """A `BaseIndex` whose counts the workers compute on first use.

    Attributes
    ----------
    view : DistributedView
        The rows.
    vocabulary : Vocabulary
        The items.
    with_utilities : bool
        Whether the statistics include utilities, and items are ranked by transaction-weighted utility.
    projection : Projection
        The transactions and items that the item statistics cover. Patterns are counted in the whole view.
    """

    def __init__(
        self, view: DistributedView, vocabulary: Vocabulary, with_utilities: bool, projection: Projection
    ) -> None:
        self.view = view
        self.vocabulary = vocabulary
        self.with_utilities = with_utilities
        self.projection = projection
        self._column_names = view.get_item_columns(vocabulary)
        self._last_conditional_index: tuple[bytes, DistributedIndex] | None = None

    def load_partitions(self) -> list[Task]:
        """Return the persisted partitions, with the columns of the vocabulary."""
        return self.view.load_partitions(self._column_names, with_utilities=self.with_utilities)

    def map_partitions(self, function: Callable[[View], object]) -> list[Task]:
        """Return a task for `function` of the view of each partition, which has the columns of the vocabulary."""
        return self.view.map_partitions(function, self._column_names, with_utilities=self.with_utilities)

    def _reduce_partitions[Value](
        self, function: Callable[[View], Value], combine: Callable[[Value, Value], Value] = operator.add
    ) -> Value:
        return self.view.reduce_partitions(
            function, self._column_names, with_utilities=self.with_utilities, combine=combine
        )

    def compute_statistics(self, projections: Sequence[Projection]) -> list[ItemStatistics]:
        """Return the item statistics of each of `projections`, in one pass over the data."""
        compute = partial(compute_item_statistics, self.vocabulary, projections, self.with_utilities)
        return self._reduce_partitions(compute, add_elementwise)

    @cached
    def statistics(self) -> ItemStatistics:
        """The item statistics of `projection`, indexed by code. They are 0 for an item that it drops."""
        (statistics,) = self.compute_statistics([self.projection])
        rank_by_code = np.full(len(self.vocabulary), -1)
        rank_by_code[self.projection.item_order] = np.arange(len(self.projection.item_order))
        padded_totals = np.pad(statistics.totals, ((0, 1), (0, 0)))  # a row of zeros for the rank -1
        return replace(statistics, totals=padded_totals[rank_by_code])

    @cached
    def counts(self) -> I64:
        """The weighted count of each item, indexed by code."""
        return np.array(self.statistics.counts)

    @cached
    def codes(self) -> I32:
        """The code of each rank."""
        return rank_by_score(self.statistics.twu if self.with_utilities else self.counts)

    @cached
    def ranks(self) -> I32:
        """The rank of each code."""
        return invert_ranking(self.codes)

    @property
    def n(self) -> int:
        """The weighted number of transactions."""
        return self.statistics.prefix_count

    @property
    def max_transaction_size(self) -> int:
        """The number of items in the largest transaction."""
        return len(self.size_histogram) - 1

    @property
    def size_histogram(self) -> I64:
        """The unweighted number of transactions of each size, from 0."""
        return self.statistics.size_histogram

    def project_on_items(self, codes: I32, is_dropped: Bools) -> DistributedIndex:
        """Return the index of the transactions that contain all of `codes`, without the items in mask `is_dropped`.

        The last result is cached, since a top-k search asks for the same one at each threshold.
        """
        key = codes.tobytes() + is_dropped.tobytes()
        if self._last_conditional_index is not None:
            cached_key, cached_index = self._last_conditional_index
            if cached_key == key:
                return cached_index
        projection = Projection(codes, np.flatnonzero(~is_dropped).astype(np.int32))
        index = DistributedIndex(self.view, self.vocabulary, self.with_utilities, projection)
        self._last_conditional_index = key, index
        return index

    def count_patterns(
        self,
        sets: RaggedArray,
        bodies: I32 | None = None,
        heads: I32 | None = None,
        *,
        context: ExecutionContext | None = None,
    ) -> I64:
        """Return the weighted number of transactions that contain each pattern; see `BaseIndex.count_patterns`."""
        vocabulary = self.vocabulary
        with_utilities = self.with_utilities

        def count_in_partition(view: View) -> I64:
            return view.get_index(vocabulary, with_utilities=with_utilities).count_patterns(sets, bodies, heads)

        return self._sum_pattern_totals(count_in_partition, len(sets if bodies is None else bodies))

    def compute_utilities(self, sets: RaggedArray, bodies: I32 | None = None, heads: I32 | None = None) -> I64:
        """Return the utility of each pattern, in fixed-point units. The parameters are those of `count_patterns`."""
        vocabulary = self.vocabulary

        def compute_partition_utilities(view: View) -> I64:
            return view.get_index(vocabulary, with_utilities=True).compute_utilities(sets, bodies, heads)

        return self._sum_pattern_totals(compute_partition_utilities, len(sets if bodies is None else bodies))

    def _sum_pattern_totals(self, compute: Callable[[View], I64], pattern_count: int) -> I64:
        """Return the sum of `compute` over the partitions. It is pickled, so it must not reference this index."""
        if not pattern_count:
            return np.empty(0, np.int64)
        return np.array(self._reduce_partitions(compute))  # a writable copy: Dask may return a read-only array
