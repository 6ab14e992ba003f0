"""The nodes of expressions over two patterns, and the analysis of which pattern a tree reads."""

from dataclasses import dataclass
from enum import Flag
from functools import reduce
from operator import or_
from typing import Literal

from rulealg.algebra.table import PatternTable
from rulealg.errors import InvalidType, pluralize
from rulealg.expressions.nodes import Constant, Node, Operation
from rulealg.expressions.sets import BinarySetNode, LiteralSet, SideSet, UnarySetNode
from rulealg.measures.base import get_named_tree, is_built_in
from rulealg.messages import Call

type SubqueryFunction = Literal["count", "sum", "mean", "min", "max"]


@dataclass(frozen=True, repr=False)
class Other(UnarySetNode):
    """The set, measure or predicate `operand`, evaluated on the second pattern of a pair."""

    def __repr__(self) -> str:
        is_attribute = isinstance(self.operand, SideSet) or is_built_in(self.operand)
        return f"other.{self.operand}" if is_attribute else f"other[{self.operand}]"


@dataclass(frozen=True, repr=False)
class SubqueryNode(Node):
    """The base class of the leaves that search `table` for the rows that match a pattern.

    `predicate` is not a child, because `other` in it is a row of `table`. If it is None, every row matches. Tables
    compare by identity, since those with equal patterns can have different counts.
    """

    table: PatternTable
    predicate: Node | None

    def __post_init__(self) -> None:
        if self.predicate is not None:
            self._record_depth(self.predicate)

    def _format_arguments(self) -> str:
        return format_subquery_arguments(self.table, self.predicate)


@dataclass(frozen=True, repr=False)
class Exists(SubqueryNode):
    """A test of whether any row matches."""

    def __repr__(self) -> str:
        return f"exists({self._format_arguments()})"


@dataclass(frozen=True, repr=False)
class SubqueryAggregate(SubqueryNode):
    """A `function` of the measure `argument` over the matching rows. "count" has no argument."""

    function: SubqueryFunction
    argument: Node | None = None

    def __post_init__(self) -> None:
        if nested_nodes := [node for node in (self.predicate, self.argument) if node is not None]:
            self._record_depth(*nested_nodes)

    def __repr__(self) -> str:
        return f"subquery({self._format_arguments()}).{self.function}({self.argument or ''})"


class Sides(Flag):
    """The patterns of a pair that an expression reads."""

    NONE = 0
    LEFT = 1
    RIGHT = 2
    BOTH = 3


def find_sides(node: Node) -> Sides:
    """Return the patterns that `node` reads. A nested subquery reads the left one, unless it is in `Other`."""
    if isinstance(node, Other):
        return Sides.RIGHT
    if isinstance(node, Constant | LiteralSet):
        return Sides.NONE
    if isinstance(node, Operation | UnarySetNode | BinarySetNode):
        return reduce(or_, map(find_sides, node.children))
    named_tree = get_named_tree(node)
    return Sides.LEFT if named_tree is None else find_sides(named_tree)


def strip_other(node: Node) -> Node:
    """Return a tree that reads only the right pattern as one over a single pattern."""
    if isinstance(node, Other):
        return node.operand
    if (named_tree := get_named_tree(node)) is not None:
        return strip_other(named_tree)
    return node.with_children(tuple(map(strip_other, node.children)))


def format_subquery_arguments(table: PatternTable, predicate: Node | None) -> str:
    """Return the text between the parentheses of a subquery, in which a collection prints as its size."""
    table_text = f"<{pluralize(len(table), table.noun)}>"
    return table_text if predicate is None else f"{table_text}, {predicate}"


def create_unbound_other_error(node: Other) -> InvalidType:
    """Return the error for a `node` that is evaluated on single patterns."""
    return InvalidType(
        f"{node!r} refers to the second pattern of a pair, but there is only one pattern here.",
        hint=t"Use it inside {Call('exists', 'rules, other.lift > lift')}, {Call('ra.subquery')} or {Call('.join')}.",
    )
