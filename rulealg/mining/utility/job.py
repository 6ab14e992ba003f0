"""Execute a request for high-utility itemsets on a database."""

from math import inf
from typing import Protocol

import numpy as np

from rulealg.algebra.itemset_table import deduplicate_sets
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.taxonomy import get_related_items
from rulealg.mining.constraints import ITEMSET_SIDE, Constraints, ItemLimits
from rulealg.mining.requests import Strategy, UtilityRequest
from rulealg.mining.utility.miner import create_utility_miner
from rulealg.mining.utility.top_k import raise_to_kth_utility
from rulealg.model.items import as_label
from rulealg.runtime.context import ExecutionContext

# A top-k search first estimates its threshold if a transaction has this many items. It measures at most so many items.
_MIN_TRANSACTION_SIZE_FOR_ESTIMATE = 100
_MAX_ITEMS_IN_ESTIMATE = 10_000_000


class HighUtilityMiner(Protocol):
    """One search for the itemsets that meet some constraints and a threshold. Only one of its methods may be called."""

    def mine_all(self) -> PatternTable:
        """Return all the itemsets."""

    def mine_top(self, strategy: Strategy, include_ties: bool) -> PatternTable:
        """Return the request's `top` itemsets, best first, and with `include_ties` all that have the last utility."""


class UtilityJob:
    """A request for high-utility itemsets, bound to a database.

    A backend whose rows are elsewhere overrides `create_miner`.

    Parameters
    ----------
    data : Database
    request : UtilityRequest
    context : ExecutionContext
        The threads, the memory budget and the progress reporter.

    Attributes
    ----------
    min_utility : int
        The request's threshold in fixed-point units.
    constraints : Constraints
        The rest of the request in terms of the database's items.

    Raises
    ------
    InvalidValue
        If the database has no utilities.
    """

    def __init__(self, data: DatabaseProtocol, request: UtilityRequest, context: ExecutionContext) -> None:
        self.data = data
        self.request = request
        self.context = context
        view = data.backend.view
        threshold = -inf if request.min_utility is None else as_label(request.min_utility)
        self.min_utility = view.utilities.compute_min_units(threshold)
        vocabulary = view.get_mining_vocabulary(view.source.resolve_names(None))
        limits = ItemLimits.from_sizes(vocabulary, request.size_limits)
        self.constraints = Constraints(vocabulary, min_count=1, sides={ITEMSET_SIDE: limits})
        self.constraints.push_down(request.where_node, data, prunes_by_count=False)

    def create_miner(self, *, is_closed: bool, min_utility: int) -> HighUtilityMiner:
        """Return a miner for `constraints` and the request's `top`. `min_utility` is in fixed-point units."""
        return create_utility_miner(
            self.data, self.constraints, self.context, is_closed=is_closed, min_utility=min_utility, k=self.request.top
        )

    def mine_itemsets(self) -> PatternTable:
        """Return the requested itemsets."""
        request = self.request
        miner = self.create_miner(is_closed=request.kind == "closed", min_utility=self._estimate_initial_threshold())
        return miner.mine_all() if request.top is None else miner.mine_top(request.strategy, request.ties)

    def _estimate_initial_threshold(self) -> int:
        """Return `min_utility`, or for an unconstrained top-k search of long transactions a higher bound that k reach.

        The best itemsets of long transactions are closed itemsets less an item or two, which a search would meet only
        at its end. So the best closed itemsets and their immediate subsets are measured first.
        """
        request = self.request
        if not request.top or request.kind != "all" or request.size is not None or request.where is not None:
            return self.min_utility
        vocabulary = self.constraints.vocabulary
        index = self.data.backend.view.get_index(vocabulary, with_utilities=True, context=self.context)
        if index.max_transaction_size < _MIN_TRANSACTION_SIZE_FOR_ESTIMATE or len(get_related_items(vocabulary).values):
            return self.min_utility
        closed_miner = self.create_miner(is_closed=True, min_utility=self.min_utility)
        closed_sets = closed_miner.mine_top("heap", include_ties=False).merge_sides()
        is_within_budget = np.cumsum(closed_sets.sizes**2) < _MAX_ITEMS_IN_ESTIMATE
        parents = closed_sets.take(np.flatnonzero((closed_sets.sizes > 1) & is_within_budget))
        itemsets, _ = deduplicate_sets(RaggedArray.concat([closed_sets, _list_immediate_subsets(parents)]))
        return raise_to_kth_utility(self.min_utility, index.compute_utilities(itemsets), request.top)


def _list_immediate_subsets(sets: RaggedArray) -> RaggedArray:
    """Return for each item of each of `sets` that set without the item."""
    copies = sets.take(sets.row_indices)
    positions_in_set = np.arange(len(copies)) - sets.offsets[sets.row_indices]
    removed_indices = copies.offsets[:-1] + positions_in_set
    return RaggedArray.from_sizes(copies.sizes - 1, np.delete(copies.values, removed_indices))
