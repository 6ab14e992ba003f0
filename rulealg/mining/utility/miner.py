"""The miner of high-utility itemsets in memory. Utilities and thresholds are in fixed-point units."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.data.index import Index
from rulealg.data.taxonomy import get_related_items
from rulealg.errors import InvalidValue
from rulealg.messages import Call, Keyword
from rulealg.mining.constraints import Constraints, ItemLimits
from rulealg.mining.itemsets.base import BaseItemsetMiner
from rulealg.mining.itemsets.encoding import EncodedItemsets
from rulealg.mining.itemsets.problem import ItemsetProblem, UtilityProblem, rank_related_items
from rulealg.mining.itemsets.search import LOG_CAPACITY
from rulealg.mining.requests import Strategy
from rulealg.mining.sum_bounds import mark_feasible_transactions
from rulealg.mining.utility.efim import EfimSearch
from rulealg.mining.utility.top_k import (
    UtilityTopKCollector,
    filter_by_utility,
    raise_to_kth_utility,
    select_top_by_utility,
)
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I64, Bools
lazy from rulealg_kernels.utility.workspace import THRESHOLD_UTILITY, UtilityParameters

_MIN_ITEMSETS_PER_TOP_K_BATCH = 32
_BISECTION_SLACK_FACTOR = 4  # a pass may find this many times k itemsets before its threshold counts as too low


class UtilityMiner(BaseItemsetMiner[UtilityProblem]):
    """One search for high-utility itemsets. `create_utility_miner` builds one for a database.

    Parameters
    ----------
    data, constraints, problem, context
        See `BaseItemsetMiner`.
    search : EfimSearch
        The projection of the problem's transactions.
    decimal_places : int
        The scale of the utilities.
    k : int or None
        The number of itemsets that `mine_top` returns.
    required_utility : int, default 0
        The utility of the required items, if they are a result by themselves.
    """

    def __init__(
        self,
        data: DatabaseProtocol | DatabaseFingerprint,
        constraints: Constraints,
        problem: UtilityProblem,
        search: EfimSearch,
        context: ExecutionContext,
        *,
        decimal_places: int,
        k: int | None,
        required_utility: int = 0,
    ) -> None:
        super().__init__(data, constraints, problem, context)
        self._search = search
        self._decimal_places = decimal_places
        self._k = k or 0
        self._required_utility = required_utility

    def get_tasks(self) -> list[slice]:
        """Return ranges of the root's extensions."""
        return self._search.split_into_tasks()

    def _search_task(self, task: slice, *, is_top_k: bool) -> Iterator[EncodedItemsets]:
        parameters = self.problem.parameters
        if is_top_k:
            max_itemsets = min(max(self._k // 4, _MIN_ITEMSETS_PER_TOP_K_BATCH), LOG_CAPACITY)
            parameters = parameters._replace(max_itemsets=max_itemsets)
        return self._search.search_task(task, parameters)

    def _decode_batches(self, batches: Sequence[EncodedItemsets], context: ExecutionContext) -> ItemsetTable:
        utilities = np.concatenate([np.empty(0, np.int64), *(batch.utilities for batch in batches)])
        itemsets = super()._decode_batches(batches, context)
        return replace(itemsets, utilities=FixedPointArray(utilities, self._decimal_places))

    def _create_required_itemset(self) -> ItemsetTable:
        utilities = np.array([self._required_utility], np.int64)
        return replace(super()._create_required_itemset(), utilities=FixedPointArray(utilities, self._decimal_places))

    def _select_results(self, candidates: ItemsetTable, context: ExecutionContext) -> ItemsetTable:
        """Return the `candidates` that pass the residual predicate, without a copy if there is none."""
        if self.constraints.residual is None:
            return candidates
        return self.filter_candidates(candidates, context).to_itemset_table()

    def mine_top(self, strategy: Strategy, include_ties: bool) -> PatternTable:
        """Return the best k results, best first, and with `include_ties` all that have the k-th utility."""
        batches = [self._create_empty_result().itemsets]
        if self._k:
            search = self._search_with_rising_threshold if strategy == "heap" else self._search_by_bisection
            batches.extend(search(include_ties))
        return select_top_by_utility(ItemsetTable.concat(batches), self.data, self._k, include_ties)

    def _search_with_rising_threshold(self, include_ties: bool) -> list[ItemsetTable]:
        """Return a superset of the best k from one search, whose threshold follows the k-th best so far."""
        collector = UtilityTopKCollector(self.problem, self._k, include_ties, self.context)

        def collect_batch(candidates: ItemsetTable, context: ExecutionContext) -> Iterator[None]:
            collector.add_batch(self._select_results(candidates, context))
            yield

        self.stream_candidates(collect_batch, is_top_k=True)
        return collector.batches

    def _search_by_bisection(self, include_ties: bool) -> list[ItemsetTable]:
        """Return a superset of the best k, by bisecting for a threshold that k or slightly more results reach."""
        threshold = self.problem.parameters.threshold
        extensions = self._search.root_extensions
        lowest_possible_utility = -int(np.abs(self.problem.index.utilities).sum())
        low = max(int(threshold[THRESHOLD_UTILITY]), lowest_possible_utility)
        high = 1 + int(np.maximum(extensions["subtree_bound"], extensions["utility"]).max(initial=low))
        while high - low > 1:  # the k-th utility, if there are k results, is in [low, high)
            middle = 0 if low < 0 < high - 1 else (low + high) // 2
            batches = self._search_at_threshold(middle, max_result_count=_BISECTION_SLACK_FACTOR * self._k)
            if batches is None:
                low = middle
            elif sum(map(len, batches)) < self._k:
                high = middle
            else:
                return batches
        threshold[THRESHOLD_UTILITY] = low  # it remains to choose among ties, of which there may be very many
        return self._search_with_rising_threshold(include_ties)

    def _search_at_threshold(self, min_utility: int, max_result_count: int) -> list[ItemsetTable] | None:
        """Return the results that reach `min_utility`, or None as soon as there are more than `max_result_count`."""
        threshold = self.problem.parameters.threshold
        threshold[THRESHOLD_UTILITY] = min_utility
        batch_lengths: list[int] = []  # a list, because several threads add to it

        with self.context.reserve() as reservation:

            def collect_batch(candidates: ItemsetTable, context: ExecutionContext) -> Iterator[ItemsetTable]:
                itemsets = self._select_results(filter_by_utility(candidates, min_utility), context)
                batch_lengths.append(len(itemsets))
                reservation.grow(2 * itemsets.nbytes)  # concatenation copies them
                if sum(batch_lengths) > max_result_count:
                    threshold[THRESHOLD_UTILITY] = np.iinfo(np.int64).max  # prunes the rest of the search
                yield itemsets

            batches = self.stream_candidates(collect_batch, is_top_k=True)
        return batches if sum(batch_lengths) <= max_result_count else None


def create_utility_miner(
    data: DatabaseProtocol,
    constraints: Constraints,
    context: ExecutionContext,
    *,
    is_closed: bool,
    min_utility: int,
    k: int | None,
) -> UtilityMiner:
    """Return a miner of the itemsets that meet `constraints` and reach `min_utility`, in a database in memory.

    Raises
    ------
    InvalidValue
        If `is_closed` and the items have a taxonomy.
    """
    view = get_memory_view(data, "UtilityMiner")
    index = view.get_index(constraints.vocabulary, with_utilities=True, context=context)
    related_items = get_related_items(constraints.vocabulary)
    if is_closed and len(related_items.values):
        raise InvalidValue(
            t"{Keyword('kind', 'closed')} is not defined for utilities over a taxonomy.",
            hint=t"Use {Call('roll_up')} first.",
        )
    limits = constraints.itemset_limits
    required_items = np.flatnonzero(limits.is_required).astype(np.int32)
    is_banned = ~limits.is_allowed | indices_to_mask(related_items.take(required_items).values, len(limits.is_allowed))
    if limits.is_satisfiable and not is_banned[required_items].any():
        transactions = index.intersect_tid_lists(required_items).astype(np.int64)
    else:
        transactions = np.empty(0, np.int64)

    if k and are_single_items_results(constraints, is_closed):
        is_result = (~is_banned & (index.counts > 0))[index.codes]
        min_utility = raise_to_kth_utility(min_utility, _sum_item_utilities(index)[is_result], k)
    parameters = build_utility_parameters(
        index,
        limits,
        is_closed=is_closed,
        min_utility=min_utility,
        is_required=limits.is_required[index.codes],
        is_banned=is_banned[index.codes],
        related_items=related_items,
    )

    required_count = len(transactions) if index.weights is None else int(index.weights[transactions].sum())
    required_utility = 0
    includes_required_itemset = required_count > 0 and len(required_items) >= limits.min_size
    if includes_required_itemset:
        required_utility = int(index.compute_utilities(RaggedArray.from_lists([required_items.tolist()]))[0])
        includes_required_itemset = required_utility >= min_utility
    if includes_required_itemset and is_closed:
        extension_counts = index.project_transactions(transactions, limits.is_required).counts
        includes_required_itemset = not np.any(extension_counts == required_count)

    if limits.sum_bounds:
        transactions = transactions[mark_feasible_transactions(index, limits.sum_bounds)[transactions]]
    search = EfimSearch(index, transactions, parameters, limits.rank_sum_bounds(index.codes, required_items), context)
    problem = ItemsetProblem(
        index=index,
        parameters=parameters,
        frequent_item_count=len(search.root_extensions),
        required_items=required_items,
        includes_required_itemset=includes_required_itemset,
        required_count=required_count,
    )
    decimal_places = view.utilities.decimal_places
    return UtilityMiner(
        data,
        constraints,
        problem,
        search,
        context,
        decimal_places=decimal_places,
        k=k,
        required_utility=required_utility,
    )


def _sum_item_utilities(index: Index) -> I64:
    """Return the utility of each item by itself, indexed by rank."""
    item_count = len(index.codes)
    totals = np.zeros(item_count + 1, np.int64)  # the last element receives the header cells
    np.add.at(totals, np.minimum(index.layout.cells, item_count), index.utilities)
    return totals[:-1]


def are_single_items_results(constraints: Constraints, is_closed: bool) -> bool:
    """Return whether every allowed item that reaches the threshold is a result by itself."""
    return not is_closed and constraints.residual is None and constraints.itemset_limits.is_downward_closed


def build_utility_parameters(
    index: Index,
    limits: ItemLimits,
    *,
    is_closed: bool,
    min_utility: int,
    is_required: Bools,
    is_banned: Bools,
    related_items: RaggedArray,
) -> UtilityParameters:
    """Return the kernel's parameters for the sizes of `limits`.

    `is_required` and `is_banned` are indexed by the ranks of `index`, and `related_items` by item code.
    """
    required_item_count = int(np.count_nonzero(is_required))
    return UtilityParameters(
        is_closed=is_closed,
        min_size=max(limits.min_size - required_item_count, 1),
        max_size=min(limits.max_size - required_item_count, index.max_transaction_size),
        max_itemsets=LOG_CAPACITY,
        threshold=np.array([min_utility, 0, 0], np.int64),
        is_required=is_required,
        is_banned=is_banned,
        related_items=rank_related_items(related_items, index),
    )
