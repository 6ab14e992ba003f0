"""What a distributed search looks for, and how it continues below a branch.

A specification is sent to the workers, which build from it the in-memory miner of each group. The client uses it to
expand a child that is too large for one group, by running the kernels' own extension step on the summed statistics.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.table import DatabaseFingerprint
from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import RaggedArray
from rulealg.data.index import Index
from rulealg.distributed.index import DistributedIndex
from rulealg.distributed.item_statistics import ItemStatistics, Projection
from rulealg.distributed.planning import ItemGroup, ProjectionFormat, SearchBranch, SearchNodes
from rulealg.mining.constraints import Constraints
from rulealg.mining.itemsets.extension import extend_prefix
from rulealg.mining.itemsets.frequent import FrequentItemsetMiner
from rulealg.mining.itemsets.problem import FrequentProblem, ItemsetProblem, Kind
from rulealg.mining.utility.efim import EfimSearch
from rulealg.mining.utility.miner import UtilityMiner, build_utility_parameters
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I32, Bools
lazy from rulealg_kernels.itemsets.workspace import THRESHOLD_COUNT, SearchParameters
lazy from rulealg_kernels.utility.projection import KEEP
lazy from rulealg_kernels.utility.search import classify_items

_NO_ITEMS = np.empty(0, np.int32)


@dataclass
class SearchSpec[Miner](ABC):
    """A picklable description of a search. It implements `BranchExpander`.

    Attributes
    ----------
    fingerprint : DatabaseFingerprint
        What the workers' tables are bound to, in place of the database.
    constraints : Constraints
        The itemsets to find. It has no residual if the workers cannot evaluate that.
    bytes_per_cell : int
        The memory that a worker needs for each cell of a group's projections.
    """

    fingerprint: DatabaseFingerprint
    constraints: Constraints

    bytes_per_cell: ClassVar[int]

    @property
    @abstractmethod
    def projection_format(self) -> ProjectionFormat:
        """What the search needs of each transaction."""

    @abstractmethod
    def expand_child(
        self, branch: SearchBranch, rank: int, projection: Projection, statistics: ItemStatistics
    ) -> SearchNodes:
        """Return the itemsets and the branch of the child at `rank`, given its projection and that one's statistics."""

    @abstractmethod
    def create_miner(self, group: ItemGroup, index: Index, context: ExecutionContext) -> Miner:
        """Return the miner of the subtrees of `group`, whose projections are `index`."""

    def _list_itemsets(self, prefix: I32, optional_items: I32, count: int) -> ItemsetTable:
        """Return `prefix` with each subset of `optional_items`, within the size limits, in the order of the kernel."""
        limits = self.constraints.itemset_limits
        itemsets = [prefix.tolist()] if limits.min_size <= len(prefix) <= limits.max_size else []
        for item in optional_items.tolist():
            itemsets += [[*itemset, item] for itemset in itemsets if len(itemset) < limits.max_size]
        sets = RaggedArray.from_lists([sorted(itemset) for itemset in itemsets])
        return ItemsetTable(self.constraints.vocabulary, sets, np.full(len(itemsets), count, np.int64))


class _GroupMiner(FrequentItemsetMiner):
    """The in-memory miner, restricted to the itemsets whose rarest item has one of `ranks`."""

    def __init__(
        self, spec: FrequentSearchSpec, problem: FrequentProblem, ranks: range, context: ExecutionContext
    ) -> None:
        # `problem` decides what the kernel searches for. The kind given here only selects the filter on its output,
        # and the filter for generators needs the whole data, so the client applies it.
        filter_kind: Kind = "closed" if spec.kind == "generators" else spec.kind
        super().__init__(spec.fingerprint, spec.constraints, filter_kind, context, problem)
        self._ranks = ranks

    def get_tasks(self) -> list[slice]:
        """Return the group's ranks as a single task."""
        return [slice(self._ranks.start, self._ranks.stop)]


@dataclass
class FrequentSearchSpec(SearchSpec[FrequentItemsetMiner]):
    """A search for frequent itemsets.

    Attributes
    ----------
    kind : str
        The kind of itemsets.
    parameters : SearchParameters
        The kernel's parameters for the whole search. Their sizes exclude the required items.
    """

    kind: Kind
    parameters: SearchParameters

    bytes_per_cell: ClassVar[int] = 64

    @property
    def projection_format(self) -> ProjectionFormat:
        """Closed and maximal itemsets need full transactions. The count of a single item is already known."""
        needs_full_transactions = self.kind in ("closed", "maximal")
        return ProjectionFormat(with_utilities=False, needs_full_transactions=needs_full_transactions, min_size=2)

    def create_roots(self, problem: ItemsetProblem[DistributedIndex, SearchParameters]) -> SearchNodes:
        """Return the required items, if they are a result, and the branch of all frequent items."""
        item_order = problem.index.codes[: problem.frequent_item_count]
        root = self._create_branch(
            Projection(problem.required_items, item_order),
            problem.index.statistics.take(item_order),
            candidate_count=len(item_order),
            is_banned=self.parameters.is_banned[: len(item_order)],
            optional_items=_NO_ITEMS,
        )
        if not problem.includes_required_itemset:
            return [root]
        return [self._list_itemsets(problem.required_items, _NO_ITEMS, problem.required_count), root]

    def expand_child(
        self, branch: SearchBranch, rank: int, projection: Projection, statistics: ItemStatistics
    ) -> SearchNodes:
        """Return the itemsets and the branch of the child at `rank`, given its projection and that one's statistics."""
        item_order = projection.item_order
        is_banned = branch.is_banned[: len(item_order)]
        extension = extend_prefix(
            self.parameters,
            statistics.counts,
            rank,
            prefix_count=statistics.prefix_count,
            is_banned=is_banned,
            prefix_size=len(projection.prefix) - self.constraints.itemset_limits.required_count,
            optional_count=len(branch.optional_items),
        )
        if extension is None:
            return []
        prefix = np.append(projection.prefix, item_order[extension.absorbed])
        optional_items = np.append(branch.optional_items, item_order[extension.optional])
        child = self._create_branch(
            Projection(prefix, item_order[extension.extensions]),
            statistics.take(extension.extensions),
            candidate_count=extension.candidate_count,
            is_banned=is_banned[extension.extensions],
            optional_items=optional_items,
        )
        if not extension.is_result:
            return [child]
        return [self._list_itemsets(prefix, optional_items, statistics.prefix_count), child]

    def _create_branch(
        self,
        projection: Projection,
        statistics: ItemStatistics,
        *,
        candidate_count: int,
        is_banned: Bools,
        optional_items: I32,
    ) -> SearchBranch:
        """Return the branch whose children are those of the first `candidate_count` ranks that can give a result."""
        is_candidate = ~is_banned & (statistics.counts >= self.parameters.threshold[THRESHOLD_COUNT])
        can_grow = len(projection.prefix) < self.constraints.itemset_limits.max_size
        is_candidate[candidate_count if can_grow else 0 :] = False
        return SearchBranch(projection, statistics, is_candidate, is_banned, optional_items)

    def create_miner(self, group: ItemGroup, index: Index, context: ExecutionContext) -> FrequentItemsetMiner:
        """Return the miner of the subtrees of `group`, for which the branch's prefix is the required items."""
        branch = group.branch
        limits = self.constraints.itemset_limits
        prefix = branch.projection.prefix
        rank_count = len(branch.is_candidate)
        max_size = min(limits.max_size - len(prefix), index.max_transaction_size + len(branch.optional_items))
        # Arrays are copied because those that Dask deserializes may be read-only, which a kernel does not accept.
        parameters = self.parameters._replace(
            min_size=max(limits.min_size - len(prefix), 1),
            max_size=max_size,
            threshold=np.array([self.parameters.threshold[THRESHOLD_COUNT], max_size], np.int64),
            is_banned=branch.is_banned.copy(),
            related_items=RaggedArray.from_lists([]).ragged,
        )
        problem = ItemsetProblem(
            index=index,
            parameters=parameters,
            frequent_item_count=rank_count,
            required_items=prefix.copy(),
            includes_required_itemset=False,
            required_count=branch.statistics.prefix_count,
            optional_ranks=range(rank_count, len(index.codes)),
        )
        return _GroupMiner(self, problem, group.ranks, context)


@dataclass
class UtilitySearchSpec(SearchSpec[UtilityMiner]):
    """A search for high-utility itemsets.

    The items of a branch's prefix stay in its projections, at the first ranks, because their utilities are needed.

    Attributes
    ----------
    is_closed : bool
        Whether only closed itemsets are results.
    min_utility : int
        The threshold, in fixed-point units.
    decimal_places : int
        The scale of those units.
    k : int or None
        The number of itemsets that a top-k search keeps of each group.
    """

    is_closed: bool
    min_utility: int
    decimal_places: int
    k: int | None

    bytes_per_cell: ClassVar[int] = 256

    @property
    def projection_format(self) -> ProjectionFormat:
        """Closed itemsets need full transactions. Even a projection of one item adds to a utility."""
        return ProjectionFormat(with_utilities=True, needs_full_transactions=self.is_closed, min_size=1)

    def create_roots(self, index: DistributedIndex) -> SearchNodes:
        """Return the required items, if they are a result, and the branch of all promising items."""
        limits = self.constraints.itemset_limits
        if not limits.is_satisfiable:
            return []
        item_order = index.codes
        required_items = np.flatnonzero(limits.is_required).astype(np.int32)
        if len(required_items):
            index = index.project_on_items(required_items, np.zeros(len(item_order), np.bool_))
        statistics = index.statistics.take(item_order)
        is_required = limits.is_required[item_order]
        has_equal_superset = np.any((statistics.counts == statistics.prefix_count) & ~is_required)
        return self._create_nodes(
            item_order,
            statistics,
            is_in_prefix=is_required,
            is_banned=~limits.is_allowed[item_order],
            has_requested_kind=not (self.is_closed and has_equal_superset),
            rank_step=1,
        )

    def expand_child(
        self, branch: SearchBranch, rank: int, projection: Projection, statistics: ItemStatistics
    ) -> SearchNodes:
        """Return the itemsets and the branch of the child at `rank`, given its projection and that one's statistics."""
        item_order = projection.item_order
        if self.is_closed:
            is_in_prefix = statistics.counts == statistics.prefix_count  # the closure
        else:
            is_in_prefix = np.isin(item_order, projection.prefix)
        is_in_later_branch = np.arange(len(item_order)) > rank
        return self._create_nodes(
            item_order,
            statistics,
            is_in_prefix=is_in_prefix,
            is_banned=branch.is_banned[: len(item_order)] | is_in_later_branch,
            has_requested_kind=True,
            rank_step=-1,  # as in the kernel below its root
        )

    def _create_nodes(
        self,
        item_order: I32,
        statistics: ItemStatistics,
        *,
        is_in_prefix: Bools,
        is_banned: Bools,
        has_requested_kind: bool,
        rank_step: int,
    ) -> SearchNodes:
        """Return the prefix, if it is a result, and its branch; or nothing, if the prefix has a banned item.

        `statistics` and the masks are indexed like `item_order`.
        """
        is_viable, is_promising = self._classify_items(statistics, is_in_prefix, is_banned)
        if not is_viable:
            return []
        is_retained = is_promising
        if self.is_closed:  # a banned item cannot extend an itemset, but can prove that it is not closed
            _, is_retained = self._classify_items(statistics, is_in_prefix, np.zeros_like(is_banned))
        ranks = np.append(np.flatnonzero(is_in_prefix), np.flatnonzero(is_retained))
        prefix = item_order[is_in_prefix]
        is_candidate = is_promising[ranks] & (len(prefix) < self.constraints.itemset_limits.max_size)
        projection = Projection(prefix, item_order[ranks])
        branch = SearchBranch(projection, statistics.take(ranks), is_candidate, is_banned[ranks], _NO_ITEMS, rank_step)

        utility = int(statistics.utilities[is_in_prefix].sum())
        if not has_requested_kind or not statistics.prefix_count or utility < self.min_utility:
            return [branch]
        itemsets = self._list_itemsets(prefix, _NO_ITEMS, statistics.prefix_count)
        utilities = FixedPointArray(np.full(len(itemsets), utility, np.int64), self.decimal_places)
        return [replace(itemsets, utilities=utilities), branch]

    def _classify_items(self, statistics: ItemStatistics, is_in_prefix: Bools, is_banned: Bools) -> tuple[bool, Bools]:
        """Return whether the kernel would search the branch, and a mask of the occurring items that it would keep."""
        roles = np.zeros(len(is_banned), np.int64)
        is_viable = classify_items(statistics.twu.copy(), is_in_prefix, is_banned, self.min_utility, roles)
        return is_viable, (roles == KEEP) & (statistics.counts > 0)

    def create_miner(self, group: ItemGroup, index: Index, context: ExecutionContext) -> UtilityMiner:
        """Return the miner of the subtrees of `group`, for which the branch's prefix is the required items."""
        branch = group.branch
        prefix = branch.projection.prefix
        # Arrays are copied because those that Dask deserializes may be read-only, which a kernel does not accept.
        parameters = build_utility_parameters(
            index,
            self.constraints.itemset_limits,
            is_closed=self.is_closed,
            min_utility=self.min_utility,
            is_required=np.arange(len(index.codes)) < len(prefix),
            is_banned=branch.is_banned.copy(),
            related_items=RaggedArray.from_lists([]),
        )
        bounds = self.constraints.itemset_limits.rank_sum_bounds(index.codes, prefix)
        search = EfimSearch(index, np.arange(index.size), parameters, bounds, context)
        search.restrict_root_items(group.ranks)
        problem = ItemsetProblem(
            index=index,
            parameters=parameters,
            frequent_item_count=len(search.root_extensions),
            required_items=prefix.copy(),
            includes_required_itemset=False,
            required_count=branch.statistics.prefix_count,
        )
        return UtilityMiner(
            self.fingerprint, self.constraints, problem, search, context, decimal_places=self.decimal_places, k=self.k
        )
