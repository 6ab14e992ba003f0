"""The itemsets that a search for rules starts from."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.data.view import BaseView
from rulealg.mining.constraints import Constraints
from rulealg.runtime.context import ExecutionContext

# Rules that must have more items than this have far more subsets than sides.
_MAX_MIN_SIZE_WITH_SUBSETS = 8
# Likewise the rules under a bound that at most this fraction of the transactions can meet.
_MAX_SUPPORT_WITHOUT_SUBSETS = 0.45


class CandidateSource(Protocol):
    """One search for frequent itemsets, in memory or on a cluster. `FrequentItemsetMiner` documents the methods."""

    def find_candidates(self) -> ItemsetTable:
        """Return all the itemsets."""

    def stream_candidates(
        self, consume: Callable[[ItemsetTable, ExecutionContext], Iterator[None]], *, is_top_k: bool = False
    ) -> object:
        """Pass the itemsets to `consume` in batches."""

    def raise_threshold(self, count: int, size: int) -> None:
        """Allow the search to skip the itemsets with a lower count, or with that count and more items."""


def get_itemset_constraints(rule_constraints: Constraints, view: BaseView) -> Constraints:
    """Return the constraints on the itemsets to search for, given those on rules.

    Itemsets that are too small to be a rule are included unless rules must be long. They are the sides of rules, and
    finding them with the others is cheaper than counting them afterwards. For the same reason, a minimum on a sum
    applies only after the search, unless few of the transactions of `view` can meet it.
    """
    limits = rule_constraints.itemset_limits
    if limits.min_size <= _MAX_MIN_SIZE_WITH_SUBSETS:
        limits = replace(limits, min_size=1)
    if not limits.is_downward_closed and replace(limits, sum_bounds=()).is_downward_closed:
        index = view.get_index(rule_constraints.vocabulary)
        if min(bound.estimate_support(index) for bound in limits.sum_bounds) > _MAX_SUPPORT_WITHOUT_SUBSETS:
            limits = replace(limits, sum_bounds=tuple(bound for bound in limits.sum_bounds if bound.is_anti_monotone))
    return rule_constraints.with_itemset_limits(limits)
