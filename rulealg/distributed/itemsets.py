"""Distributed searches for itemsets. The workers run the in-memory miners on item groups, and the client joins results.

The functions that take a `miner` run on a worker.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulealg.algebra.filtering import filter_table
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.ragged import RaggedArray
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.view import BaseView
from rulealg.data.vocabulary import Vocabulary
from rulealg.distributed.cluster import broadcast, create_task_context, delay_call, return_value, shuffle_blocks
from rulealg.distributed.index import DistributedIndex
from rulealg.distributed.planning import ItemGroup, PlanStep, SearchNodes, plan_search
from rulealg.distributed.projections import GroupIndex, create_projection_blocks
from rulealg.distributed.search_specs import FrequentSearchSpec, SearchSpec, UtilitySearchSpec
from rulealg.distributed.view import get_distributed_view
from rulealg.distributed.writing import BufferedPartWriter, OutputPart, PatternOutput, can_filter_on_workers
from rulealg.mining.constraints import Constraints
from rulealg.mining.itemsets.frequent import FrequentItemsetMiner
from rulealg.mining.itemsets.generators import filter_generators
from rulealg.mining.itemsets.job import ItemsetJob
from rulealg.mining.itemsets.problem import Kind, build_problem
from rulealg.mining.requests import Strategy
from rulealg.mining.top_k import iter_decreasing_thresholds, mine_top_by_count
from rulealg.mining.utility.job import UtilityJob
from rulealg.mining.utility.miner import UtilityMiner, are_single_items_results
from rulealg.mining.utility.top_k import raise_to_kth_utility, select_top_by_utility
from rulealg.runtime.context import ExecutionContext

MAX_GROUP_CELLS = 1 << 28  # however much memory a worker has
MAX_GROUPS_SENT_PER_PARTITION = 3  # in one shuffle, a partition may send as many cells as this many full groups have

_THRESHOLD_DIVISOR = 4  # between the searches for the k most frequent itemsets

type _InMemoryMiner = FrequentItemsetMiner | UtilityMiner


def create_worker_fingerprint(view: BaseView) -> DatabaseFingerprint:
    """Return what the workers know of the whole database: enough for the measures that need only counts."""
    return DatabaseFingerprint(view.n, view.identity, view.excluded_count)


class _PreparedSearch[Miner](NamedTuple):
    spec: SearchSpec[Miner]
    distributed_index: DistributedIndex
    roots: SearchNodes


class _ShuffleRound[Miner](NamedTuple):
    """What the search tasks of one shuffle share."""

    spec: SearchSpec[Miner]
    groups: list[ItemGroup]
    mine_group: Callable[[Miner], object]
    memory_limit: int


class BaseDistributedMiner[Miner: _InMemoryMiner](ABC):
    """One search on a cluster. The workers filter their candidates if they can, and otherwise the client does.

    Parameters
    ----------
    data : ScannedDatabase
        The rows, to which the result is bound.
    constraints : Constraints
        The itemsets to find.
    empty_itemsets : ItemsetTable
        An empty table with the columns of a result.
    context : ExecutionContext
        The client's memory budget and progress reporter.
    """

    def __init__(
        self, data: DatabaseProtocol, constraints: Constraints, empty_itemsets: ItemsetTable, context: ExecutionContext
    ) -> None:
        self._data = data
        self._view = get_distributed_view(data)
        self._constraints = constraints
        self._empty_itemsets = empty_itemsets
        self._context = context
        self._fingerprint = create_worker_fingerprint(self._view)
        self._empty_table = self.filter_candidates(empty_itemsets)  # raises any error in `where` before the search
        self._workers_apply_residual = can_filter_on_workers(self._empty_table, self._fingerprint, constraints.residual)

    @property
    def _worker_constraints(self) -> Constraints:
        return self._constraints if self._workers_apply_residual else replace(self._constraints, residual=None)

    @property
    def _are_worker_results_final(self) -> bool:
        """Whether the client would drop none of the itemsets that the workers return."""
        return self._workers_apply_residual

    @abstractmethod
    def _prepare_search(self) -> _PreparedSearch[Miner]:
        """Count the items, and return the top of the search tree."""

    def filter_candidates(self, candidates: ItemsetTable) -> PatternTable:
        """Return the results among `candidates`, on the client."""
        return filter_table(PatternTable.from_itemsets(candidates, self._data), self._constraints.residual)

    def map_groups[Value, Result](
        self,
        mine_group: Callable[[Miner], Value],
        convert_value: Callable[[Value], Result],
        convert_itemsets: Callable[[ItemsetTable], Result],
    ) -> list[Result]:
        """Plan and run the search, and return one result for each step of the plan, in the order of the search.

        Parameters
        ----------
        mine_group : callable
            Runs on a worker, with the miner of one group.
        convert_value : callable
            Runs on the client with each value of `mine_group`, as it arrives.
        convert_itemsets : callable
            Runs on the client with the candidates that the planner itself found.
        """
        spec, index, roots = self._prepare_search()
        cluster = self._view.scan.cluster
        thread_count, task_memory_bytes = cluster.get_capacity()
        max_group_cells = min(task_memory_bytes // spec.bytes_per_cell, MAX_GROUP_CELLS)
        steps = plan_search(roots, spec, index, thread_count, max_group_cells)
        max_round_cells = MAX_GROUPS_SENT_PER_PARTITION * max_group_cells * len(index.load_partitions())
        memory_limit = min(task_memory_bytes // 2, self._context.memory_limit)

        group_results: list[Result] = []
        for groups in _split_into_rounds(steps, max_round_cells):
            senders = index.map_partitions(
                partial(create_projection_blocks, index.vocabulary, spec.projection_format, groups)
            )
            shuffle_round = broadcast(_ShuffleRound(spec, groups, mine_group, memory_limit))
            tasks = [
                delay_call(partial(_search_group, group_index), shuffle_round, blocks)
                for group_index, blocks in enumerate(shuffle_blocks(senders, len(groups)))
            ]
            group_results += cluster.gather_results(tasks, self._context, convert_value)
        remaining_results = iter(group_results)
        return [convert_itemsets(step) if isinstance(step, ItemsetTable) else next(remaining_results) for step in steps]

    def _collect_itemsets(self, mine_group: Callable[[Miner], ItemsetTable]) -> ItemsetTable:
        """Return the itemsets that `mine_group` returns for all groups, and those of the planner, in one table."""
        reservation = self._context.reserve()

        def reserve_memory(itemsets: ItemsetTable) -> ItemsetTable:
            reservation.grow(2 * itemsets.nbytes)  # concatenation copies them
            return itemsets

        batches = self.map_groups(partial(_mine_without_vocabulary, mine_group), reserve_memory, reserve_memory)
        reservation.shrink(sum(batch.nbytes for batch in batches))
        return ItemsetTable.concat([self._empty_itemsets, *batches])

    def find_candidates(self) -> ItemsetTable:
        """Return all candidates that the workers do not filter out."""
        return self._collect_itemsets(_find_group_candidates)

    def mine_all(self) -> PatternTable:
        """Return all results."""
        return self.filter_candidates(self.find_candidates())

    def write_all(self, output: PatternOutput) -> list[OutputPart]:
        """Write all results, on the workers if they can filter and measure them. Return at least one file."""
        if not (self._are_worker_results_final and output.can_measure_on_workers(self._empty_table, self._fingerprint)):
            return [output.write_part(self.mine_all())]

        def write_on_client(candidates: ItemsetTable) -> list[OutputPart]:
            return [output.write_part(self.filter_candidates(candidates))]

        parts_by_step = self.map_groups(partial(_write_group, output), return_value, write_on_client)
        return [part for parts in parts_by_step for part in parts] or [output.write_part(self._empty_table)]


class DistributedFrequentMiner(BaseDistributedMiner[FrequentItemsetMiner]):
    """The distributed counterpart of `FrequentItemsetMiner`. It implements `ItemsetMiner` and `CandidateSource`."""

    def __init__(self, data: DatabaseProtocol, constraints: Constraints, kind: Kind, context: ExecutionContext) -> None:
        self._kind = kind
        empty_itemsets = ItemsetTable(constraints.vocabulary, RaggedArray.from_lists([]), np.empty(0, np.int64))
        super().__init__(data, constraints, empty_itemsets, context)

    @property
    def _are_worker_results_final(self) -> bool:
        """Never for generators: their test counts subsets, which are in other groups."""
        return self._workers_apply_residual and self._kind != "generators"

    def _prepare_search(self) -> _PreparedSearch[FrequentItemsetMiner]:
        problem = build_problem(self._view.get_index(self._constraints.vocabulary), self._constraints, self._kind)
        spec = FrequentSearchSpec(self._fingerprint, self._worker_constraints, self._kind, problem.parameters)
        return _PreparedSearch(spec, problem.index, spec.create_roots(problem))

    def filter_candidates(self, candidates: ItemsetTable) -> PatternTable:
        """Return the results among `candidates`. A search for generators also finds some itemsets that are not."""
        table = super().filter_candidates(candidates)
        if self._kind != "generators" or not len(table):
            return table
        is_downward_closed = self._constraints.residual is None and self._constraints.itemset_limits.is_downward_closed
        return filter_generators(table, self._context, is_downward_closed=is_downward_closed)

    def count_all(self) -> int:
        """Return the number of results. If the workers filter them, only numbers come to the client."""
        if not self._are_worker_results_final:
            return len(self.mine_all())
        counts = self.map_groups(
            FrequentItemsetMiner.count_all, int, lambda candidates: len(self.filter_candidates(candidates))
        )
        return sum(counts)

    def mine_top(self, k: int) -> PatternTable:
        """Return the `k` most frequent results, from searches at decreasing thresholds, which shuffle few items."""
        if not k:
            return self._empty_table
        mine_group = partial(_mine_group_top_by_count, k) if self._are_worker_results_final else _find_group_candidates

        def mine_at_threshold(min_count: int) -> PatternTable:
            constraints = replace(self._constraints, min_output_count=min_count)
            context = self._context.with_memory_limit(self._context.memory_limit)  # for this attempt's reservations
            miner = DistributedFrequentMiner(self._data, constraints, self._kind, context)
            return self.filter_candidates(miner._collect_itemsets(mine_group))

        start = self._get_kth_item_count(k) * _THRESHOLD_DIVISOR
        factors = repeat(1 / _THRESHOLD_DIVISOR)
        thresholds = iter_decreasing_thresholds(start, self._constraints.effective_min_count, factors)
        return mine_top_by_count(mine_at_threshold, k, thresholds)

    def _get_kth_item_count(self, k: int) -> int:
        """Return the count of the `k`-th most frequent item, or of the rarest that occurs, or 0 if none does."""
        index = build_problem(self._view.get_index(self._constraints.vocabulary), self._constraints, self._kind).index
        top_counts = np.sort(index.counts[index.counts > 0])[::-1][:k]
        return int(top_counts[-1]) if len(top_counts) else 0

    def raise_threshold(self, count: int, size: int) -> None:
        """Skip the itemsets with a lower `count` in a search that starts later. Running tasks are unaffected."""
        min_output_count = max(self._constraints.min_output_count, count)
        self._constraints = replace(self._constraints, min_output_count=min_output_count)

    def stream_candidates(
        self, consume: Callable[[ItemsetTable, ExecutionContext], Iterator[None]], *, is_top_k: bool = False
    ) -> None:
        """Pass the candidates to `consume` on the client, one group at a time."""

        def consume_batch(candidates: ItemsetTable) -> None:
            candidates = replace(candidates, vocabulary=self._constraints.vocabulary)
            for _ in consume(candidates, self._context.with_memory_limit(self._context.memory_limit)):
                pass

        self.map_groups(partial(_mine_without_vocabulary, _find_group_candidates), consume_batch, consume_batch)


class DistributedUtilityMiner(BaseDistributedMiner[UtilityMiner]):
    """The distributed counterpart of `UtilityMiner`. It implements `HighUtilityMiner`.

    `UtilitySearchSpec` describes `is_closed`, `min_utility` and `k`.
    """

    def __init__(
        self,
        data: DatabaseProtocol,
        constraints: Constraints,
        context: ExecutionContext,
        *,
        is_closed: bool,
        min_utility: int,
        k: int | None,
    ) -> None:
        self._is_closed = is_closed
        self._min_utility = min_utility
        self._k = k
        empty_utilities = data.backend.view.utilities
        empty_itemsets = ItemsetTable(
            constraints.vocabulary, RaggedArray.from_lists([]), np.empty(0, np.int64), empty_utilities
        )
        super().__init__(data, constraints, empty_itemsets, context)

    def _prepare_search(self) -> _PreparedSearch[UtilityMiner]:
        index = self._view.get_index(self._constraints.vocabulary, with_utilities=True)
        min_utility = self._min_utility
        if self._k and are_single_items_results(self._constraints, self._is_closed):
            is_result = self._constraints.itemset_limits.is_allowed & (index.counts > 0)
            min_utility = raise_to_kth_utility(min_utility, index.statistics.utilities[is_result], self._k)
        spec = UtilitySearchSpec(
            self._fingerprint,
            self._worker_constraints,
            is_closed=self._is_closed,
            min_utility=min_utility,
            decimal_places=self._view.utilities.decimal_places,
            k=self._k,
        )
        return _PreparedSearch(spec, index, spec.create_roots(index))

    def mine_top(self, strategy: Strategy, include_ties: bool) -> PatternTable:
        """Return the best k results, selected from the best k of each group."""
        if not self._k:
            return self._empty_table
        if self._are_worker_results_final:
            candidates = self._collect_itemsets(partial(_mine_group_top_by_utility, strategy, include_ties))
        else:
            candidates = self.find_candidates()
        itemsets = self.filter_candidates(candidates).to_itemset_table()
        return select_top_by_utility(itemsets, self._data, self._k, include_ties)


class DistributedItemsetJob(ItemsetJob):
    """A request for frequent itemsets on a cluster. Every algorithm gives the same itemsets, so it runs the default."""

    def create_miner(self) -> DistributedFrequentMiner:
        """Return the miner for `constraints`."""
        return DistributedFrequentMiner(self.data, self.constraints, self.request.kind, self.context)


class DistributedUtilityJob(UtilityJob):
    """A request for high-utility itemsets on a cluster."""

    def create_miner(self, *, is_closed: bool, min_utility: int) -> DistributedUtilityMiner:
        """Return a miner for `constraints` and the request's `top`. `min_utility` is in fixed-point units."""
        return DistributedUtilityMiner(
            self.data, self.constraints, self.context, is_closed=is_closed, min_utility=min_utility, k=self.request.top
        )


def _split_into_rounds(steps: Sequence[PlanStep], max_cells: int) -> Iterator[list[ItemGroup]]:
    """Yield the groups of `steps` in order, in lists that one shuffle of at most `max_cells` cells can serve."""
    groups: list[ItemGroup] = []
    cell_count = 0
    for step in steps:
        if not isinstance(step, ItemGroup):
            continue
        if groups and cell_count + step.max_cells > max_cells:
            yield groups
            groups = []
            cell_count = 0
        groups.append(step)
        cell_count += step.max_cells
    if groups:
        yield groups


def _search_group[Miner](group_index: int, shuffle_round: _ShuffleRound[Miner], blocks: pd.DataFrame) -> object:
    """Index the `blocks` that a group has received, and return the round's `mine_group` of its miner."""
    spec = shuffle_round.spec
    group = shuffle_round.groups[group_index]
    index = GroupIndex(group, spec.projection_format.with_utilities, blocks)
    miner = spec.create_miner(group, index, create_task_context(shuffle_round.memory_limit))
    return shuffle_round.mine_group(miner)


def _mine_without_vocabulary[Miner](mine_group: Callable[[Miner], ItemsetTable], miner: Miner) -> ItemsetTable:
    """Return `mine_group(miner)` without its vocabulary, which the client has and which is costly to send."""
    return replace(mine_group(miner), vocabulary=Vocabulary(()))


def _find_group_candidates(miner: _InMemoryMiner) -> ItemsetTable:
    """Return the candidates of a group that pass the residual, if the workers have it."""
    return miner.find_candidates() if miner.constraints.residual is None else miner.mine_all().to_itemset_table()


def _mine_group_top_by_count(k: int, miner: FrequentItemsetMiner) -> ItemsetTable:
    return miner.mine_top(k).to_itemset_table()


def _mine_group_top_by_utility(strategy: Strategy, include_ties: bool, miner: UtilityMiner) -> ItemsetTable:
    return miner.mine_top(strategy, include_ties).to_itemset_table()


def _write_group(output: PatternOutput, miner: _InMemoryMiner) -> list[OutputPart]:
    """Stream the results of a group to files, and return those."""

    def create_table(batches: list[ItemsetTable]) -> PatternTable:
        return PatternTable.from_itemsets(ItemsetTable.concat(batches), miner.data)

    writer = BufferedPartWriter(output, create_table)

    def write_batch(candidates: ItemsetTable, context: ExecutionContext) -> Iterator[None]:
        itemsets = miner.filter_candidates(candidates, context).to_itemset_table()
        writer.add_batch(itemsets, len(itemsets))
        yield

    miner.stream_candidates(write_batch)
    return writer.close()
