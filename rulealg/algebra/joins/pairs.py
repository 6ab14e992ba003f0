"""Evaluate measures and predicates on pairs of rows of two tables."""

from dataclasses import dataclass, field
from functools import partial, reduce
from operator import or_

import numpy as np

from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.joins.nodes import Other, Sides, find_sides, strip_other
from rulealg.algebra.set_columns import PatternSets
from rulealg.algebra.set_evaluation import SetEvaluator, evaluate_sets
from rulealg.algebra.table import PatternTable
from rulealg.arrays.joins import RowPairs
from rulealg.arrays.types import Array
from rulealg.errors import InvalidValue
from rulealg.expressions.nodes import Node, Operation, evaluate_tree
from rulealg.expressions.sets import AttributeSet, SetAggregate, SetComparison, SetOperation, holds_values
from rulealg.measures.base import Measure, get_named_tree
from rulealg.messages import Call
from rulealg_kernels.arrays import I32


@dataclass(frozen=True, eq=False)
class JoinInputs:
    """The two tables of a join. An expression that reads one of them is evaluated once, for all its rows."""

    left: PatternTable
    right: PatternTable
    _values: dict[tuple[PatternTable, Node], Array] = field(default_factory=dict, init=False)
    _sets: dict[tuple[PatternTable, Node], PatternSets] = field(default_factory=dict, init=False)

    def resolve_operand(self, node: Node) -> tuple[PatternTable, Node]:
        """Return the one table that `node` reads, and `node` as an expression over its rows."""
        return (self.right, strip_other(node)) if find_sides(node) == Sides.RIGHT else (self.left, node)

    def get_values(self, node: Node) -> Array:
        """Return the value of a measure or a predicate for each row of the one table that it reads."""
        table, operand = key = self.resolve_operand(node)
        if key not in self._values:
            self._values[key] = evaluate_measure(table, Measure(operand))
        return self._values[key]

    def get_sets(self, node: Node) -> PatternSets:
        """Return the value of a set expression for each row of the one table that it reads."""
        key = self.resolve_operand(node)
        if key not in self._sets:
            self._sets[key] = evaluate_sets(*key)
        return self._sets[key]


class PairExpression:
    """A measure or a predicate that is ready to be evaluated on batches of pairs, from several threads.

    The constructor evaluates each part of the tree `node` that reads only one of `inputs`, and so validates it.
    """

    def __init__(self, inputs: JoinInputs, node: Node) -> None:
        self._inputs = inputs
        self._node = node
        self._values: dict[Node, tuple[Sides, Array]] = {}
        self._sets: dict[Node, tuple[Sides, PatternSets]] = {}
        self._attribute_tables: dict[Node, PatternTable] = {}
        self._prepare_values(node)
        self._align_sets()
        no_rows = np.empty(0, np.int32)
        self.dtype = self.evaluate(RowPairs(no_rows, no_rows)).dtype

    def evaluate(self, pairs: RowPairs) -> Array:
        """Return the value for each of `pairs`. The array may be read-only."""
        rows_by_side = {Sides.LEFT: pairs.left, Sides.RIGHT: pairs.right}
        values = np.asarray(evaluate_tree(self._node, partial(self._evaluate_node, rows_by_side)))
        return values if values.ndim else np.full(len(pairs.left), values)

    def _evaluate_node(self, rows_by_side: dict[Sides, I32], node: Node) -> object:
        """Return the values of `node`. A recursive closure in its place would keep each batch in a reference cycle."""
        if node in self._values:
            side, values = self._values[node]
            return values.take(rows_by_side[side])
        if isinstance(node, SetAggregate | SetComparison):
            evaluator = SetEvaluator(self._attribute_tables[node], partial(self._resolve_sets, rows_by_side))
            return evaluator.evaluate_leaf(node)
        if (named_tree := get_named_tree(node)) is not None:
            return evaluate_tree(named_tree, partial(self._evaluate_node, rows_by_side))
        return NotImplemented

    def _resolve_sets(self, rows_by_side: dict[Sides, I32], node: Node) -> PatternSets | None:
        if node not in self._sets:
            return None
        side, column = self._sets[node]
        return column.take(rows_by_side[side])

    def _prepare_values(self, node: Node) -> None:
        sides = find_sides(node)
        if sides in (Sides.LEFT, Sides.RIGHT):
            self._values[node] = sides, self._inputs.get_values(node)
        elif isinstance(node, Operation):
            for operand in node.operands:
                self._prepare_values(operand)
        elif isinstance(node, SetAggregate | SetComparison):
            self._attribute_tables[node] = _select_attribute_table(self._inputs, node)
            for operand in node.walk(lambda descendant: find_sides(descendant) == Sides.BOTH):
                if (side := find_sides(operand)) in (Sides.LEFT, Sides.RIGHT):
                    self._sets[operand] = side, self._inputs.get_sets(operand)
        elif (named_tree := get_named_tree(node)) is not None:
            self._prepare_values(named_tree)

    def _align_sets(self) -> None:
        """Give all sets of items one domain, and all sets of values another, so that no batch has to recode them."""
        for has_values in (False, True):
            entries = {node: entry for node, entry in self._sets.items() if holds_values(node) == has_values}
            if entries:
                domain = reduce(or_, (column.domain for _, column in entries.values()))
                for node, (side, column) in entries.items():
                    self._sets[node] = side, column if column.domain is domain else column.with_domain(domain)


def _select_attribute_table(inputs: JoinInputs, leaf: SetAggregate | SetComparison) -> PatternTable:
    """Return the table in which to look up the labels and the attributes of a `leaf` that reads both patterns."""
    origins = Sides.NONE
    for node in leaf.walk(lambda descendant: not isinstance(descendant, Other)):
        reads_attribute = isinstance(node, AttributeSet) or (isinstance(node, SetAggregate) and node.argument)
        if reads_attribute and find_sides(node) == Sides.BOTH:
            origins |= _find_member_origins(node.children[0])
    left, right = inputs.left, inputs.right
    if origins == Sides.RIGHT or (origins == Sides.NONE and not left.is_bound):
        return right
    if origins != Sides.BOTH or _knows_items_of(left, right):
        return left
    if _knows_items_of(right, left):
        return right
    raise InvalidValue(
        f"{leaf!r} needs the attributes of the items of both collections, but they are from different data.",
        hint=t"Count both on one database first with {Call('.on', 'db')}.",
    )


def _find_member_origins(node: Node) -> Sides:
    """Return the patterns that, between them, have every item of the set `node`."""
    if not isinstance(node, SetOperation):
        return find_sides(node)
    left_origins = _find_member_origins(node.left)
    if node.symbol in ("-", "&") and left_origins:
        return left_origins
    return left_origins | _find_member_origins(node.right)


def _knows_items_of(table: PatternTable, other: PatternTable) -> bool:
    """Return whether `table` can give the attributes of every item of `other`."""
    if table.is_bound and other.is_bound and table.view.source.identity == other.view.source.identity:
        return True
    return bool((table.itemsets.vocabulary.translate_codes(other.itemsets.vocabulary) >= 0).all())
