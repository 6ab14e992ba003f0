"""Reduce predicates over set expressions to limits on items that a search can enforce.

The value of an expression for one item comes from evaluating it on the itemset of only that item. So a limit always
has the meaning that the expression has as a filter.
"""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from rulealg.algebra.filtering import evaluate_predicate
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.set_evaluation import evaluate_set_leaf
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.ragged import RaggedArray
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.vocabulary import Vocabulary
from rulealg.expressions.nodes import OPERATORS, REFLECTED_COMPARISONS, Constant, Node, Operation
from rulealg.expressions.sets import (
    AttributeSet,
    BinarySetNode,
    ColumnSet,
    LiteralSet,
    SetAggregate,
    SetComparison,
    SetOperation,
    SideSet,
    UnarySetNode,
)
from rulealg.mining.sum_bounds import SumBound
from rulealg.mining.thresholds import get_integer_bounds
from rulealg.model.patterns import Quantifier
from rulealg_kernels.arrays import F64, Bools

_DUAL_QUANTIFIERS: dict[Quantifier | None, Quantifier] = {"all": "any", "any": "all"}


@dataclass(frozen=True)
class SetConstraint:
    """Necessary conditions for a predicate, on one side of a pattern or on all its items.

    Attributes
    ----------
    is_allowed : ndarray of bool or None
        By item code, the items that the set may contain. None allows all.
    sum_bounds : tuple of SumBound
    is_exact : bool
        Whether `is_allowed` alone is equivalent to the predicate.
    """

    is_allowed: Bools | None = None
    sum_bounds: tuple[SumBound, ...] = ()
    is_exact: bool = False


def find_constrained_side(predicate: Node) -> str | None:
    """Return "body", "head" or "items" if `predicate` depends on nothing but the items of that side."""
    sides = set()
    for node in predicate.walk():
        if isinstance(node, SideSet):
            sides.add(node.side)
        elif not isinstance(node, UnarySetNode | BinarySetNode | LiteralSet | Operation | Constant):
            return None
    return sides.pop() if len(sides) == 1 else None


def mark_matching_itemsets(
    predicate: Node, itemsets: ItemsetTable, data: DatabaseProtocol | DatabaseFingerprint
) -> Bools:
    """Return a mask of the `itemsets` that satisfy `predicate` as the single side that it reads."""
    return evaluate_predicate(PatternTable.from_itemsets(itemsets, data), predicate.replace(_normalize_node))


def derive_set_constraint(predicate: Node, vocabulary: Vocabulary, data: DatabaseProtocol) -> SetConstraint | None:
    """Return what `predicate`, which reads a single side, implies for the items there, or None if that is nothing."""
    predicate = predicate.replace(_normalize_node)
    singletons = _create_singleton_table(vocabulary, data)
    if quantifier := _find_quantifier(predicate):
        is_matching = evaluate_predicate(singletons, predicate)
        if quantifier == "all":
            return SetConstraint(is_matching, is_exact=True)
        return SetConstraint(sum_bounds=(SumBound.from_min_count(is_matching),))

    match predicate:
        case Operation(symbol, (SetAggregate() as aggregate, Constant(value))) if symbol != "!=" and isfinite(value):
            return _derive_from_aggregate(aggregate, symbol, float(value), singletons)
        case SetComparison("<" | "==" | ">=" | ">" as symbol, operand, LiteralSet() as literal) if _is_image(operand):
            return _derive_from_comparison(operand, symbol, literal, singletons)
    return None


def _normalize_node(node: Node) -> Node:
    """Return `node` with `items` in place of a side, and with a literal set as the right operand."""
    match node:
        case SideSet():
            return SideSet("items")
        case SetComparison(symbol, LiteralSet() as literal, operand):
            return SetComparison(REFLECTED_COMPARISONS.get(symbol, symbol), operand, literal)
    return node


def _create_singleton_table(vocabulary: Vocabulary, data: DatabaseProtocol) -> PatternTable:
    """Return the itemset of each item by itself, in the order of the codes. The counts are placeholders."""
    ones = np.ones(len(vocabulary), np.int64)
    sets = RaggedArray.from_sizes(ones, np.arange(len(vocabulary), dtype=np.int32))
    return PatternTable.from_itemsets(ItemsetTable(vocabulary, sets, ones), data)


def _is_subset_of_side(node: Node) -> bool:
    """Return whether the set expression `node` keeps each item of a side, or not, whatever the other items are."""
    match node:
        case SetOperation("&" | "-", operand, LiteralSet()) | SetOperation("&", LiteralSet(), operand):
            return _is_subset_of_side(operand)
    return isinstance(node, SideSet)


def _is_image(node: Node) -> bool:
    """Return whether the set expression `node` is the union of its values for the single items of a side."""
    return _is_subset_of_side(node.operand if isinstance(node, AttributeSet | ColumnSet) else node)


def _find_quantifier(predicate: Node) -> Quantifier | None:
    """Return "all" or "any" if `predicate` holds for a set exactly if it holds for all, or any, of its single items."""
    match predicate:
        case SetAggregate(operand, "all" | "any" as quantifier) if _is_subset_of_side(operand):
            return quantifier
        case SetComparison("<=" | "isdisjoint", operand, LiteralSet()) if _is_image(operand):
            return "all"
        case Operation("~", (operand,)):
            return _DUAL_QUANTIFIERS.get(_find_quantifier(operand))
        case Operation("&", operands) if all(_find_quantifier(operand) == "all" for operand in operands):
            return "all"
        case Operation("|", operands) if all(_find_quantifier(operand) == "any" for operand in operands):
            return "any"
    return None


def _derive_from_comparison(operand: Node, symbol: str, literal: LiteralSet, singletons: PatternTable) -> SetConstraint:
    """Return the constraint that `operand` is within `literal`, or has each of its members, or both."""
    is_allowed = None
    if symbol in ("<", "=="):
        is_allowed = evaluate_set_leaf(SetComparison("<=", operand, literal), singletons)
    member_tests = [SetComparison(">=", operand, LiteralSet(frozenset([member]))) for member in sorted(literal.members)]
    masks = [evaluate_set_leaf(test, singletons) for test in member_tests if symbol != "<"]
    return SetConstraint(is_allowed, tuple(map(SumBound.from_min_count, masks)))


def _derive_from_aggregate(
    aggregate: SetAggregate, symbol: str, value: float, singletons: PatternTable
) -> SetConstraint | None:
    """Return the constraint for the comparison `aggregate <symbol> value`."""
    if aggregate.function == "n_unique" or not _is_subset_of_side(aggregate.operand):
        return None
    item_values = evaluate_set_leaf(aggregate, singletons).astype(np.float64)
    if aggregate.function in ("min", "max"):
        return _derive_from_extreme(aggregate.function, item_values, symbol, value)
    if aggregate.function in ("size", "count"):
        minimum, maximum = get_integer_bounds(symbol, value)
        signed_limits = [(sign, limit) for sign, limit in ((-1, minimum), (1, maximum)) if limit is not None]
        return SetConstraint(
            sum_bounds=tuple(SumBound(sign * item_values, sign * limit) for sign, limit in signed_limits)
        )

    is_present = ~np.isnan(item_values)
    bounds = []
    if aggregate.function == "mean":  # compare the sum of the deviations from `value` with 0
        bounds.append(SumBound.from_min_count(is_present))
        item_values = np.where(is_present, item_values - value, 0)
    if not np.isfinite(np.abs(item_values).sum()):
        return None
    limit = value if aggregate.function == "sum" else 0
    for sign in {"==": (1, -1), "<": (1,), "<=": (1,)}.get(symbol, (-1,)):
        bounds.append(SumBound.from_inexact_sum(sign * item_values, sign * limit, magnitude=abs(value)))
    return SetConstraint(sum_bounds=tuple(bounds))


def _derive_from_extreme(function: str, item_values: F64, symbol: str, value: float) -> SetConstraint:
    """Return the constraint for `function <symbol> value`, where `function` is "min" or "max" and skips NaN."""
    is_matching: Bools = OPERATORS[symbol](item_values, value)
    bounds = (SumBound.from_min_count(is_matching),)  # the extreme is the value of some item
    limiting_symbol = "<" if function == "max" else ">"
    if symbol == "==":
        symbol = f"{limiting_symbol}="
    if not symbol.startswith(limiting_symbol):
        return SetConstraint(sum_bounds=bounds)
    return SetConstraint(OPERATORS[symbol](item_values, value) | np.isnan(item_values), bounds)
