"""The interface of a classic algorithm, and the input and buffers that all of them use."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from rulealg.mining.itemsets.encoding import EncodedItemsets
from rulealg.mining.itemsets.problem import FrequentProblem
from rulealg.mining.itemsets.search import split_into_tasks
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.memory import Reservation
from rulealg_kernels.arrays import Records
lazy from rulealg_kernels.classic.paths import ItemCounter, WeightedPaths
lazy from rulealg_kernels.itemsets.workspace import THRESHOLD_COUNT
lazy from rulealg_kernels.search_common import LOG_ENTRY

_LOG_CAPACITY = 1 << 14


class ClassicWorkspace:
    """The input of one search for all frequent itemsets of `problem`.

    Attributes
    ----------
    layout : IndexLayout
        The transactions. Items are ranks.
    parameters : SearchParameters
    min_count : int
    item_count : int
        The number of frequent items.
    item_counts : ndarray of int64
        The count of each of them.
    max_size : int
        An upper bound on the frequent items in a transaction.
    tasks : list of slice
        Ranges of ranks. A task finds the itemsets whose rarest item is in its range.
    context : ExecutionContext
    """

    def __init__(self, problem: FrequentProblem, context: ExecutionContext) -> None:
        index = problem.index
        self.layout = index.layout
        self.parameters = problem.parameters
        self.min_count = int(problem.parameters.threshold[THRESHOLD_COUNT])
        self.item_count = problem.frequent_item_count
        self.item_counts = index.counts[index.codes[: self.item_count]]
        self.max_size = min(index.max_transaction_size, self.item_count)
        self.tasks = split_into_tasks(problem, context.threads)
        self.context = context

    @property
    def occurrence_count(self) -> int:
        """The total number of occurrences of the frequent items."""
        return int(self.layout.occurrence_offsets[self.item_count])

    def allocate_paths(self, path_count: int, reservation: Reservation) -> WeightedPaths:
        """Return a buffer for the frequent items of any `path_count` transactions."""
        return WeightedPaths(
            offsets=reservation.allocate_zeros(path_count + 1, np.int64),
            items=reservation.allocate_zeros(min(path_count * self.max_size, self.occurrence_count), np.uint32),
            counts=reservation.allocate_zeros(path_count, np.int64),
        )

    def allocate_projection(self, task: slice, reservation: Reservation) -> tuple[WeightedPaths, ItemCounter]:
        """Return a buffer for the transactions of any one item of `task`, and a counter for their items."""
        max_path_count = int(np.diff(self.layout.occurrence_offsets[task.start : task.stop + 1]).max())
        counter = ItemCounter(
            counts=reservation.allocate_zeros(task.stop, np.int64),
            items=reservation.allocate_zeros(task.stop, np.int64),
        )
        return self.allocate_paths(max_path_count, reservation), counter

    def allocate_log(self, reservation: Reservation) -> Records:
        """Return a buffer for a kernel's log, and also reserve the memory of one copy of it."""
        log = reservation.allocate_zeros(_LOG_CAPACITY + self.max_size, LOG_ENTRY)
        reservation.grow(log.nbytes)
        return log


class ClassicAlgorithm(Protocol):
    """An algorithm that finds all frequent itemsets."""

    def search_itemsets[Result](
        self, workspace: ClassicWorkspace, consume: Callable[[EncodedItemsets], Result]
    ) -> Iterable[Result]:
        """Pass the itemsets to `consume` in batches, and return its results in an order that threads do not change."""
