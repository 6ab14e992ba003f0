"""What a search must find: the limits that its arguments set, and the parts of `where` that are pushed down into it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isfinite
from typing import Self

import numpy as np

from rulealg.algebra.filtering import mark_named_items
from rulealg.algebra.sizes import UNBOUNDED_SIZE
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.view import BaseView
from rulealg.data.vocabulary import Vocabulary
from rulealg.expressions.nodes import Constant, Node, Operation, split_operands
from rulealg.expressions.predicates import ItemTest
from rulealg.expressions.sets import SetAggregate, SideSet
from rulealg.measures.base import BUILT_IN_MEASURES, Formula
from rulealg.mining.set_constraints import derive_set_constraint, find_constrained_side
from rulealg.mining.sum_bounds import SumBound
from rulealg.mining.thresholds import convert_support_to_count, get_integer_bounds
from rulealg_kernels.arrays import I32, Bools
lazy from rulealg_kernels.sum_bounds import RankedSumBounds

ITEMSET_SIDE = None
"""The key in `Constraints.sides` of the limits on all items of a pattern, as in `ItemTest.side`."""

_SIDE_BY_SIZE_MEASURE = {"size": ITEMSET_SIDE, "body_size": "body", "head_size": "head"}


@dataclass
class ItemLimits:
    """Limits on the items of a pattern, or of one side of a rule.

    Attributes
    ----------
    is_allowed, is_required : ndarray of bool
        By item code, the items that it may contain, and those that it must.
    min_size, max_size : int
        Inclusive limits on the number of items.
    sum_bounds : tuple of SumBound
        Bounds that a search may use to prune. It need not enforce them, because their predicates stay in the residual.
    """

    is_allowed: Bools
    is_required: Bools
    min_size: int = 1
    max_size: int = UNBOUNDED_SIZE
    sum_bounds: tuple[SumBound, ...] = ()

    @classmethod
    def from_allowed_items(cls, is_allowed: Bools, size_limits: tuple[int, int]) -> Self:
        """Return limits that require no item."""
        return cls(is_allowed, np.zeros(len(is_allowed), np.bool_), *size_limits)

    @classmethod
    def from_sizes(cls, vocabulary: Vocabulary, size_limits: tuple[int, int] = (1, UNBOUNDED_SIZE)) -> Self:
        """Return limits that allow every item of `vocabulary` and require none."""
        return cls.from_allowed_items(np.ones(len(vocabulary), np.bool_), size_limits)

    @property
    def allowed_count(self) -> int:
        """The number of allowed items."""
        return int(np.count_nonzero(self.is_allowed))

    @property
    def required_count(self) -> int:
        """The number of required items."""
        return int(np.count_nonzero(self.is_required))

    @property
    def is_satisfiable(self) -> bool:
        """False if the limits contradict one another."""
        if max(self.min_size, self.required_count) > self.max_size:
            return False
        return not np.any(self.is_required & ~self.is_allowed)

    @property
    def is_downward_closed(self) -> bool:
        """Whether every non-empty subset of an itemset that meets the limits meets them too."""
        is_anti_monotone = all(bound.is_anti_monotone for bound in self.sum_bounds)
        return self.min_size == 1 and not self.is_required.any() and is_anti_monotone

    def restrict_size(self, min_size: int = 1, max_size: int = UNBOUNDED_SIZE) -> None:
        """Intersect the size limits with [`min_size`, `max_size`]."""
        self.min_size = max(self.min_size, min_size)
        self.max_size = min(self.max_size, max_size)

    def add_sum_bound(self, bound: SumBound) -> None:
        """Restrict the items and the size by `bound`, and keep it unless every set that remains meets it."""
        self.is_allowed &= bound.restrict_items(self.is_allowed).mark_feasible_items()
        bound = bound.restrict_items(self.is_allowed)
        self.restrict_size(max_size=bound.compute_max_size(self.is_allowed))
        if bound.compute_max_sum(self.is_allowed) > bound.limit:
            self.sum_bounds += (bound,)

    def rank_sum_bounds(self, codes: I32, prefix: I32) -> RankedSumBounds:
        """Return `sum_bounds` over ranks with the item `codes`, for the itemsets that extend the items `prefix`."""
        weights = np.array([bound.weights for bound in self.sum_bounds]).reshape(
            len(self.sum_bounds), len(self.is_allowed)
        )
        limits = np.array([bound.limit for bound in self.sum_bounds], np.float64) - weights[:, prefix].sum(axis=1)
        weights[:, prefix] = 0
        ranked_weights = np.ascontiguousarray((weights * self.is_allowed)[:, codes])
        minimum_sums = np.cumulative_sum(np.minimum(ranked_weights, 0), axis=1, include_initial=True)
        return RankedSumBounds(ranked_weights, minimum_sums, limits)


@dataclass
class Constraints:
    """The patterns to find. They refer to no data, so they can be sent to a worker.

    Attributes
    ----------
    vocabulary : Vocabulary
        The items to mine.
    min_count : int
        The count from which an itemset is frequent. It defines which itemsets are maximal.
    sides : dict
        The limits on all items of a pattern, under `ITEMSET_SIDE`, and for rules those on the "body" and the "head".
    min_output_count : int
        A further minimum on the count of a result, which does not change what is maximal.
    min_confidence : float
    residual : Node or None
        The part of `where` that the search cannot enforce. It filters the results, batch by batch.
    has_set_constraints : bool
        Whether a set expression has restricted the items of some side.
    """

    vocabulary: Vocabulary
    min_count: int
    sides: dict[str | None, ItemLimits]
    min_output_count: int = 1
    min_confidence: float = 0
    residual: Node | None = None
    has_set_constraints: bool = False

    @property
    def itemset_limits(self) -> ItemLimits:
        """The limits on all items of a pattern."""
        return self.sides[ITEMSET_SIDE]

    @property
    def effective_min_count(self) -> int:
        """The count that a result must reach."""
        return max(self.min_count, self.min_output_count)

    def with_itemset_limits(self, limits: ItemLimits) -> Constraints:
        """Return constraints on itemsets with these counts, the item limits `limits` and no residual."""
        return replace(self, sides={ITEMSET_SIDE: limits}, residual=None)

    def push_down(self, predicate: Node | None, data: DatabaseProtocol, *, prunes_by_count: bool = True) -> None:
        """Tighten the constraints by each conjunct of `predicate` that a search can use; the rest is `residual`.

        Parameters
        ----------
        predicate : Node or None
            The tree of `where`.
        data : Database
            The data, in which labels and attributes are resolved and support is converted to a count.
        prunes_by_count : bool, default True
            Whether the search enforces `min_output_count`. The search by utility does not.
        """
        if predicate is None:
            return
        residual_conjuncts = []
        for conjunct in split_conjuncts(predicate):
            is_enforced = self._apply_conjunct(conjunct, data, prunes_by_count)
            if not is_enforced:
                residual_conjuncts.append(conjunct)
        if residual_conjuncts:
            self.residual = Operation("&", tuple(residual_conjuncts))

    def _apply_conjunct(self, conjunct: Node, data: DatabaseProtocol, prunes_by_count: bool) -> bool:
        """Tighten the constraints by `conjunct` if possible, and return whether they now enforce it exactly."""
        view = data.backend.view
        match conjunct:
            case ItemTest(side=side) if side in self.sides:
                self._apply_item_test(conjunct, view)
                return True
            case Operation("~", (ItemTest("contains", side, items) as test,)) if side in self.sides and len(items) == 1:
                is_named, _ = mark_named_items(test, self.vocabulary, view)
                self.sides[side].is_allowed &= ~is_named
                return True
            case Operation(symbol, (Formula(name) as formula, Constant(value))) if isfinite(value):
                is_built_in = name in BUILT_IN_MEASURES and BUILT_IN_MEASURES[name].node is formula
                if not is_built_in:  # a user's measure may have the name of a built-in one
                    return False
                if name in _SIDE_BY_SIZE_MEASURE:
                    return self._apply_size_comparison(_SIDE_BY_SIZE_MEASURE[name], symbol, float(value))
                if name in ("count", "support") and not prunes_by_count:
                    return False
                return self._apply_lower_bound(name, symbol, float(value), view)
            case Operation(symbol, (SetAggregate(SideSet(side), "size"), Constant(value))) if isfinite(value):
                return self._apply_size_comparison(_get_side_key(side), symbol, float(value))
        return self._apply_set_predicate(conjunct, data)

    def _apply_set_predicate(self, predicate: Node, data: DatabaseProtocol) -> bool:
        """Restrict a side by a predicate over only its set expressions, and return whether that is exact."""
        side = find_constrained_side(predicate)
        if side is None or _get_side_key(side) not in self.sides:
            return False
        constraint = derive_set_constraint(predicate, self.vocabulary, data)
        if constraint is None:
            return False
        limits = self.sides[_get_side_key(side)]
        if constraint.is_allowed is not None:
            limits.is_allowed &= constraint.is_allowed
        for bound in constraint.sum_bounds:
            limits.add_sum_bound(bound)
        self.has_set_constraints = True
        return constraint.is_exact

    def _apply_item_test(self, test: ItemTest, view: BaseView) -> None:
        """Allow only the items of a "within" test on its side, or require those of a "contains" test."""
        limits = self.sides[test.side]
        is_named, are_all_known = mark_named_items(test, self.vocabulary, view)
        if test.relation == "within":
            limits.is_allowed &= is_named
            return
        limits.is_required |= is_named
        if not are_all_known:  # no pattern contains an item that is not mined
            limits.restrict_size(max_size=0)

    def _apply_size_comparison(self, side: str | None, symbol: str, value: float) -> bool:
        """Restrict the size of `side` by the comparison `size <symbol> value`, and return whether that is possible."""
        if side not in self.sides or symbol == "!=":
            return False
        min_size, max_size = get_integer_bounds(symbol, value)
        self.sides[side].restrict_size(
            1 if min_size is None else min_size, UNBOUNDED_SIZE if max_size is None else max_size
        )
        return True

    def _apply_lower_bound(self, measure_name: str, symbol: str, value: float, view: BaseView) -> bool:
        """Raise a threshold by a comparison of count, support or confidence, and return whether that is exact."""
        min_integer, _ = get_integer_bounds(symbol, value)
        if min_integer is None:
            return False
        if measure_name in ("count", "support"):
            min_count = min_integer if measure_name == "count" else convert_support_to_count(value, view.n)
            self.min_output_count = max(self.min_output_count, min(min_count, view.n + 1))
        elif measure_name == "confidence" and "body" in self.sides:
            self.min_confidence = max(self.min_confidence, value)
        else:
            return False
        return symbol == ">="  # thresholds are inclusive, so ">" and "==" prune, but must also be tested

    def propagate_rule_limits(self) -> None:
        """Tighten the limits on the body, the head and their union by what they imply for one another."""
        union = self.itemset_limits
        body, head = self.sides["body"], self.sides["head"]
        for side in (body, head):
            if side.allowed_count == side.min_size:  # the side needs every item that it may have
                side.is_required |= side.is_allowed
            side.restrict_size(min_size=side.required_count)
            if side.required_count == side.max_size:  # the required items fill the side
                side.is_allowed &= side.is_required

        # The sides are disjoint.
        body.is_allowed &= union.is_allowed & ~head.is_required
        head.is_allowed &= union.is_allowed & ~body.is_required
        for side in (body, head):
            side.restrict_size(max_size=side.allowed_count)

        union.is_allowed &= body.is_allowed | head.is_allowed
        union.is_required |= body.is_required | head.is_required
        max_size = body.max_size + head.max_size if body.is_satisfiable and head.is_satisfiable else 0
        union.restrict_size(body.min_size + head.min_size, max_size)
        if self.has_set_constraints:
            for bound in (*_iter_implied_bounds(body, head), *_iter_implied_bounds(head, body)):
                union.add_sum_bound(bound)


def _get_side_key(side: str) -> str | None:
    """Return the key in `Constraints.sides` for the side of a set expression."""
    return ITEMSET_SIDE if side == "items" else side


def _iter_implied_bounds(side: ItemLimits, other_side: ItemLimits) -> Iterator[SumBound]:
    """Yield the bounds on all items of a rule that follow from the limits on its `side`."""
    is_exclusive = side.is_allowed & ~other_side.is_allowed
    if np.any(other_side.is_allowed & ~side.is_allowed):
        yield SumBound.from_min_count(side.is_allowed, side.min_size)
    if is_exclusive.any():
        yield SumBound(is_exclusive.astype(np.float64), side.max_size)
    for bound in side.sum_bounds:
        weights = bound.restrict_items(side.is_allowed).weights
        # An item that may be on the other side adds its weight only where that lowers the sum.
        yield SumBound(np.where(is_exclusive, weights, np.minimum(weights, 0)), bound.limit)
        if other_side.max_size < other_side.allowed_count and weights.max(initial=0) > 0:
            # Or it always adds its weight, and the limit allows for the heaviest possible other side.
            heaviest_weights = np.sort(np.maximum(weights[other_side.is_allowed], 0))[::-1][: other_side.max_size]
            limit = bound.limit + float(heaviest_weights.sum())
            yield SumBound.from_inexact_sum(weights, limit, magnitude=abs(limit))


def split_conjuncts(predicate: Node) -> list[Node]:
    """Return the operands of a conjunction, with each `~(a | b)` split into `~a` and `~b`."""
    conjuncts: list[Node] = []
    for operand in split_operands(predicate, "&"):
        if isinstance(operand, Operation) and operand.symbol == "~":
            conjuncts.extend(Operation("~", (disjunct,)) for disjunct in split_operands(operand.operands[0], "|"))
        else:
            conjuncts.append(operand)
    return conjuncts
