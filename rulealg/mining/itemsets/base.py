"""What the miners of frequent and of high-utility itemsets do with a search's output: collect it, or stream it.

A *candidate* is an itemset that the search finds. It is a result if it passes `filter_candidates`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence

from rulealg.algebra.filtering import filter_table
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.data.backend import DatabaseProtocol
from rulealg.mining.constraints import Constraints
from rulealg.mining.itemsets.encoding import (
    BYTES_PER_ITEMSET,
    EncodedItemsets,
    create_required_itemset,
    decode_itemsets,
)
from rulealg.mining.itemsets.problem import FrequentProblem, UtilityProblem
from rulealg.runtime.context import ExecutionContext


class BaseItemsetMiner[Problem: FrequentProblem | UtilityProblem](ABC):
    """One search for itemsets, over rows in this process.

    Parameters
    ----------
    data : Database or DatabaseFingerprint
        What the resulting tables are bound to. A worker of a cluster has only the fingerprint.
    constraints : Constraints
        The vocabulary and the residual predicate. `problem` has the rest.
    problem : ItemsetProblem
    context : ExecutionContext
        The threads and the memory budget.
    """

    def __init__(
        self,
        data: DatabaseProtocol | DatabaseFingerprint,
        constraints: Constraints,
        problem: Problem,
        context: ExecutionContext,
    ) -> None:
        self.data = data
        self.constraints = constraints
        self.problem = problem
        self.context = context

    @abstractmethod
    def get_tasks(self) -> list[slice]:
        """Return ranges of the root's extensions, which threads can search independently, in output order."""

    @abstractmethod
    def _search_task(self, task: slice, *, is_top_k: bool) -> Iterator[EncodedItemsets]:
        """Yield the candidates of `task`. A top-k search has small batches, so that its threshold can rise early."""

    def _decode_batches(self, batches: Sequence[EncodedItemsets], context: ExecutionContext) -> ItemsetTable:
        return decode_itemsets(batches, self.problem, self.constraints.vocabulary, context)

    def _create_required_itemset(self) -> ItemsetTable:
        return create_required_itemset(self.problem, self.constraints.vocabulary)

    def find_candidates(self) -> ItemsetTable:
        """Return all candidates. Their memory is reserved before they are decoded, and stays reserved."""
        reservation = self.context.reserve()

        def collect_batches(task: slice) -> Iterator[EncodedItemsets | None]:
            for batch in self._search_task(task, is_top_k=False):
                reservation.grow(batch.estimate_bytes(len(self.problem.required_items)))
                yield batch if batch.itemset_count else None

        batches = self.context.map_tasks(collect_batches, self.get_tasks())
        candidates = self._decode_batches(batches, self.context)
        reservation.shrink(sum(batch.log.nbytes for batch in batches))
        if not self.problem.includes_required_itemset:
            return candidates
        reservation.grow(candidates.nbytes)  # concatenation copies them
        return ItemsetTable.concat([self._create_required_itemset(), candidates])

    def stream_candidates[Result](
        self, consume: Callable[[ItemsetTable, ExecutionContext], Iterable[Result | None]], *, is_top_k: bool = False
    ) -> list[Result]:
        """Pass the candidates to `consume` in batches, from several threads.

        Parameters
        ----------
        consume : callable
            Takes a batch, and a serial context with the remaining memory budget.
        is_top_k : bool, default False
            Whether `consume` raises the search's threshold, which calls for small batches.

        Returns
        -------
        list
            What `consume` yields, except None, in the order of the search.
        """

        def run_task(task: slice | None) -> Iterator[Result | None]:
            if task is None:
                yield from consume(self._create_required_itemset(), self.context.create_serial_context())
                return
            for batch in self._search_task(task, is_top_k=is_top_k):
                yield None  # the task can be cancelled here, even if it finds nothing
                if batch.itemset_count:
                    serial_context = self.context.create_serial_context()
                    yield from consume(self._decode_batches([batch], serial_context), serial_context)

        tasks: Sequence[slice | None] = self.get_tasks()
        if self.problem.includes_required_itemset:
            tasks = [None, *tasks]
        return self.context.map_tasks(run_task, tasks)

    def filter_candidates(
        self, candidates: ItemsetTable, context: ExecutionContext, *, is_complete: bool = False
    ) -> PatternTable:
        """Return the results among `candidates`, which are a batch or, if `is_complete`, all that the search found."""
        return filter_table(PatternTable.from_itemsets(candidates, self.data), self.constraints.residual)

    def _create_empty_result(self) -> PatternTable:
        """Return a table with no rows. Filtering it raises any error in `where`, even if the search finds nothing."""
        return self.filter_candidates(self._decode_batches([], self.context), self.context)

    def mine_all(self) -> PatternTable:
        """Return all results. Candidates that fail the residual predicate are dropped batch by batch."""
        if self.constraints.residual is None:
            return self.filter_candidates(self.find_candidates(), self.context, is_complete=True)
        empty_itemsets = self._create_empty_result().itemsets
        reservation = self.context.reserve()

        def filter_batch(candidates: ItemsetTable, context: ExecutionContext) -> Iterator[ItemsetTable]:
            itemsets = self.filter_candidates(candidates, context).to_itemset_table()
            byte_count = itemsets.sets.values.nbytes + BYTES_PER_ITEMSET * len(itemsets)
            reservation.grow(2 * byte_count)  # concatenation copies them
            yield itemsets

        batches = self.stream_candidates(filter_batch)
        return PatternTable.from_itemsets(ItemsetTable.concat([empty_itemsets, *batches]), self.data)
