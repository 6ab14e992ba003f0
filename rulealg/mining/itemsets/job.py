"""Execute a request for frequent itemsets on a database."""

from typing import Protocol

from rulealg.algebra.table import PatternTable
from rulealg.data.backend import DatabaseProtocol
from rulealg.mining.constraints import ITEMSET_SIDE, Constraints, ItemLimits
from rulealg.mining.itemsets.frequent import FrequentItemsetMiner
from rulealg.mining.requests import ItemsetRequest
from rulealg.mining.thresholds import resolve_min_count
from rulealg.runtime.context import ExecutionContext
lazy from rulealg.mining.classic.miner import ClassicMiner


class ItemsetMiner(Protocol):
    """One search for the frequent itemsets that meet some constraints. Only one of its methods may be called."""

    def mine_all(self) -> PatternTable:
        """Return all the itemsets."""

    def mine_top(self, k: int) -> PatternTable:
        """Return the `k` most frequent of them, best first."""

    def count_all(self) -> int:
        """Return their number."""


class ItemsetJob:
    """A request for itemsets, bound to a database. A backend whose rows are elsewhere overrides `create_miner`.

    Parameters
    ----------
    data : Database
    request : ItemsetRequest
    context : ExecutionContext
        The threads, the memory budget and the progress reporter.

    Attributes
    ----------
    constraints : Constraints
        The request in terms of the database's items.
    """

    def __init__(self, data: DatabaseProtocol, request: ItemsetRequest, context: ExecutionContext) -> None:
        self.data = data
        self.request = request
        self.context = context
        view = data.backend.view
        min_count = resolve_min_count(request.min_support, request.min_count, view.n)
        vocabulary = view.get_mining_vocabulary(view.source.resolve_names(request.items))
        limits = ItemLimits.from_sizes(vocabulary, request.size_limits)
        self.constraints = Constraints(vocabulary, min_count, {ITEMSET_SIDE: limits})
        self.constraints.push_down(request.where_node, data)

    def create_miner(self) -> ItemsetMiner:
        """Return the miner of the requested algorithm."""
        # The view caches the index, so building it here puts it under this call's memory limit.
        self.data.backend.view.get_index(self.constraints.vocabulary, context=self.context)
        algorithm = self.request.classic_algorithm
        if algorithm is None:
            return FrequentItemsetMiner(self.data, self.constraints, self.request.kind, self.context)
        return ClassicMiner(self.data, self.constraints, self.request.kind, self.context, algorithm)

    def mine_itemsets(self) -> PatternTable:
        """Return the requested itemsets."""
        miner = self.create_miner()
        return miner.mine_all() if self.request.top is None else miner.mine_top(self.request.top)

    def count_itemsets(self) -> int:
        """Return `len(self.mine_itemsets())`, without holding the itemsets unless the request has `top`."""
        if self.request.top is None:
            return self.create_miner().count_all()
        return len(self.mine_itemsets())
