"""The nodes of set expressions, and those of the measures and predicates over sets.

The children of these nodes are their sets. A condition or an attribute is evaluated on items, so it is not a child.
"""

from dataclasses import dataclass, replace
from typing import Literal

from rulealg.expressions.conditions import ColumnReference
from rulealg.expressions.nodes import Node
from rulealg.model.items import Item
from rulealg.model.patterns import Itemset, format_item_arguments

type SetReduction = Literal["any", "all", "size", "count", "sum", "mean", "min", "max", "n_unique"]


@dataclass(frozen=True, repr=False)
class SideSet(Node):
    """The items of one side of a pattern, or all its items."""

    side: Literal["body", "head", "items"]

    def __repr__(self) -> str:
        return self.side


@dataclass(frozen=True, repr=False)
class LiteralSet(Node):
    """A constant set. A member without a column is a bare label, or a value if the other operand holds values."""

    members: frozenset[Item]

    def __repr__(self) -> str:
        return f"{{{format_item_arguments(Itemset(self.members))}}}" if self.members else "set()"


@dataclass(frozen=True, repr=False)
class UnarySetNode(Node):
    """The base class of the nodes that read one set."""

    operand: Node

    def __post_init__(self) -> None:
        self._record_depth(self.operand)

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return replace(self, operand=children[0])


@dataclass(frozen=True, repr=False)
class AttributeSet(UnarySetNode):
    """The distinct values that the column expression `attribute` has for the items of a set, except missing ones."""

    attribute: Node

    def __repr__(self) -> str:
        return f"{_format_operand(self.operand)}.values({_format_argument(self.attribute)})"


@dataclass(frozen=True, repr=False)
class ColumnSet(UnarySetNode):
    """The names of the columns of the items of a set."""

    def __repr__(self) -> str:
        return f"{_format_operand(self.operand)}.columns"


@dataclass(frozen=True, repr=False)
class SetAggregate(UnarySetNode):
    """A `function` that reduces a set to a truth value ("any" and "all") or to a number.

    `argument` is None for "size", a condition for "any", "all" and "count", and otherwise a column expression.
    """

    function: SetReduction
    argument: Node | None = None

    def __repr__(self) -> str:
        call = "" if self.argument is None else f"({_format_argument(self.argument)})"
        return f"{_format_operand(self.operand)}.{self.function}{call}"


@dataclass(frozen=True, repr=False)
class BinarySetNode(Node):
    """The base class of the nodes that read two sets, of which at most one is a `LiteralSet`."""

    symbol: str
    left: Node
    right: Node

    def __post_init__(self) -> None:
        self._record_depth(self.left, self.right)

    @property
    def children(self) -> tuple[Node, ...]:
        return self.left, self.right

    @property
    def is_infix(self) -> bool:
        return self.symbol != "isdisjoint"

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return type(self)(self.symbol, *children)

    def __repr__(self) -> str:
        if not self.is_infix:
            return f"{_format_operand(self.left)}.{self.symbol}({self.right})"
        return f"{_format_operand(self.left)} {self.symbol} {_format_operand(self.right)}"


@dataclass(frozen=True, repr=False)
class SetOperation(BinarySetNode):
    """The union "|", intersection "&", difference "-" or symmetric difference "^" of two sets."""


@dataclass(frozen=True, repr=False)
class SetComparison(BinarySetNode):
    """A test of two sets. `symbol` is one of `COMPARISONS`, with its meaning for Python sets, or "isdisjoint"."""


def holds_values(node: Node) -> bool:
    """Return whether the set expression `node` holds attribute values or column names, and not items."""
    return any(isinstance(descendant, AttributeSet | ColumnSet) for descendant in node.walk())


def _format_operand(node: Node) -> str:
    return f"({node})" if node.is_infix else repr(node)


def _format_argument(node: Node) -> str:
    return repr(node.name) if type(node) is ColumnReference else repr(node)
