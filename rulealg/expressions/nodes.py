"""The nodes of expression trees, and the wrappers whose operators build them."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, NoReturn, Self, cast

import numpy as np

from rulealg.errors import InvalidType, InvalidValue
from rulealg.model.items import Label, as_label
from rulealg.model.protocols import BaseExpression

MAX_DEPTH = 100  # keeps the recursive traversals within Python's recursion limit

OPERATORS: dict[str, Callable[..., Any]] = {
    "&": operator.and_,
    "|": operator.or_,
    "~": operator.invert,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "in": np.isin,  # only MINE RULE builds it, for the pairs that a SQL engine matched
}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
REFLECTED_COMPARISONS = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
"""The symbol of an equality or an order whose operands are swapped."""

_PRECEDENCE_HINT = (
    "Put each comparison in parentheses, because & and | have higher precedence: p & (lift > 1), not p & lift > 1."
)
_MIXED_KINDS_HINT = (
    "Conditions test data and predicates test patterns. To test the items of a pattern, write items.any(condition)."
)


class Node:
    """The base class of the nodes of an expression tree.

    A subclass is a frozen dataclass, so nodes are hashable and compare by structure. One that contains other nodes
    overrides `children` and `with_children`. Saved files store the fields of a node in order.
    """

    _depth = 0  # not a field, so that it is neither compared nor saved

    @property
    def children(self) -> tuple[Node, ...]:
        """The nodes that this node directly contains."""
        return ()

    @property
    def depth(self) -> int:
        """The number of nested operations in this tree, which is 0 for a leaf."""
        return self._depth

    @property
    def is_infix(self) -> bool:
        """Whether this node prints as an operator between operands, and so needs parentheses as an operand."""
        return False

    def with_children(self, children: tuple[Node, ...]) -> Node:
        """Return a copy of this node with `children` in place of its own, in the same order."""
        return self

    def walk(self, descend: Callable[[Node], bool] | None = None) -> Iterator[Node]:
        """Yield this node and its descendants in pre-order, from left to right.

        Parameters
        ----------
        descend : callable, optional
            If it returns False for a node, that node is yielded but its descendants are not.
        """
        stack: list[Node] = [self]
        while stack:
            node = stack.pop()
            yield node
            if descend is None or descend(node):
                stack.extend(reversed(node.children))

    def replace(self, transform: Callable[[Node], Node]) -> Node:
        """Return a tree in which each node is replaced with `transform(node)`, from the leaves up.

        `transform` receives a node whose children have been replaced already, and returns its argument to keep it.
        """
        children = tuple(child.replace(transform) for child in self.children)
        return transform(self.with_children(children) if children else self)

    def _record_depth(self, *nested_nodes: Node) -> None:
        """Set `depth` to one more than that of `nested_nodes`, or raise `InvalidValue` if it exceeds `MAX_DEPTH`."""
        depth = 1 + max(node.depth for node in nested_nodes)
        if depth > MAX_DEPTH:
            raise InvalidValue(
                f"An expression may nest at most {MAX_DEPTH} deep.", hint="A chain of only & or only | has no limit."
            )
        object.__setattr__(self, "_depth", depth)


@dataclass(frozen=True, repr=False)
class Constant(Node):
    """A literal operand."""

    value: Label

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, repr=False)
class Operation(Node):
    """An operator of `OPERATORS` applied to operands. "~" has one, "&" and "|" have any number, and the rest two."""

    symbol: str
    operands: tuple[Node, ...]

    def __post_init__(self) -> None:
        self._record_depth(*self.operands)

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands

    @property
    def is_infix(self) -> bool:
        return self.symbol != "~"

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return Operation(self.symbol, children)

    def __repr__(self) -> str:
        texts = [f"({operand})" if self._needs_parentheses(operand) else repr(operand) for operand in self.operands]
        return f"~{texts[0]}" if self.symbol == "~" else f" {self.symbol} ".join(texts)

    def _needs_parentheses(self, operand: Node) -> bool:
        return operand.is_infix and self.symbol not in COMPARISONS


def split_operands(node: Node, symbol: str) -> tuple[Node, ...]:
    """Return the operands of `node` if it is an operation with `symbol`, and otherwise `node` as the only operand."""
    return node.operands if isinstance(node, Operation) and node.symbol == symbol else (node,)


def evaluate_tree(node: Node, evaluate_node: Callable[[Node], object]) -> Any:
    """Evaluate a tree elementwise over arrays.

    Arithmetic is in float64 without warnings, and NaN fails every comparison, "!=" included.

    Parameters
    ----------
    node : Node
        The root of the tree.
    evaluate_node : callable
        Is called first for each node. It returns the node's value, or `NotImplemented` to have a `Constant` or an
        `Operation` evaluated here.

    Returns
    -------
    ndarray or scalar
        The value of the root.
    """
    value = evaluate_node(node)
    if value is not NotImplemented:
        return value
    if isinstance(node, Constant):
        return node.value
    if not isinstance(node, Operation):
        raise InvalidType(f"{node!r} cannot be evaluated in this kind of expression.")

    apply_operator = OPERATORS[node.symbol]
    operand_values = (evaluate_tree(operand, evaluate_node) for operand in node.operands)  # lazily, to bound the memory
    if node.symbol == "~":
        return apply_operator(*operand_values)
    if node.symbol == "!=":
        left, right = operand_values
        return (left != right) & (left == left) & (right == right)
    if node.symbol in ("&", "|", *COMPARISONS):
        return reduce(apply_operator, operand_values)
    with np.errstate(all="ignore"):
        return apply_operator(*(np.asarray(values, dtype=np.float64) for values in operand_values))


@dataclass(frozen=True, repr=False)
class Logical(BaseExpression):
    """The base class of boolean expressions, which combine with `&`, `|` and `~`."""

    node: Node

    def _combine(self, symbol: str, other: object) -> Self:
        """Return `self & other` or `self | other`. A chain of one operator becomes a single node."""
        if not isinstance(other, type(self)):
            is_other_kind = isinstance(other, Logical)
            hint = _MIXED_KINDS_HINT if is_other_kind else _PRECEDENCE_HINT
            raise InvalidType(f"Cannot combine {self!r} and {other!r} with {symbol}.", hint=hint)
        return type(self)(Operation(symbol, split_operands(self.node, symbol) + split_operands(other.node, symbol)))

    def __and__(self, other: Self) -> Self:
        return self._combine("&", other)

    def __or__(self, other: Self) -> Self:
        return self._combine("|", other)

    __rand__ = __and__
    __ror__ = __or__

    def __invert__(self) -> Self:
        match self.node:
            case Operation("~", (negated_node,)):
                return type(self)(negated_node)
        return type(self)(Operation("~", (self.node,)))

    def __bool__(self) -> NoReturn:
        raise InvalidType(
            f"{self!r} has no single truth value.",
            hint="Write &, | and ~ for and, or and not, with each comparison in parentheses: (1 < x) & (x < 5), "
            "not 1 < x < 5.",
        )

    def __repr__(self) -> str:
        return repr(self.node)


class Quantity[Comparison: Logical](BaseExpression):
    """The base class of expressions with a value, which support arithmetic and comparisons."""

    __slots__ = ("_node",)
    __array_ufunc__ = None  # so that a NumPy number on the left defers to the reflected operators
    _comparison_type: ClassVar[type[Logical]]  # the class of the type parameter

    def __init__(self, node: Node) -> None:
        self._node = node

    @property
    def node(self) -> Node:
        """The root of the expression tree."""
        return self._node

    def between(self, low: object, high: object) -> Comparison:
        """Test whether the value is in a closed interval.

        Parameters
        ----------
        low, high : object
            The inclusive bounds: constants, or expressions of the same kind.

        Returns
        -------
        Condition or Predicate
            `(self >= low) & (self <= high)`.
        """
        return (self >= low) & (self <= high)

    def _validate_constant(self, constant: object) -> None:
        """Raise an error if `constant` cannot be an operand."""
        raise NotImplementedError

    def _convert_operand(self, operand: object) -> Node:
        if isinstance(operand, type(self)):
            return operand.node
        self._validate_constant(operand)
        return Constant(as_label(operand))

    def _build_comparison(self, symbol: str, other: object) -> Comparison:
        node = Operation(symbol, (self.node, self._convert_operand(other)))
        return cast(Comparison, self._comparison_type(node))

    def _build_arithmetic(self, symbol: str, left: object, right: object) -> Self:
        return type(self)(Operation(symbol, (self._convert_operand(left), self._convert_operand(right))))

    def __eq__(self, other: object) -> Comparison:  # type: ignore[override]
        return self._build_comparison("==", other)

    def __ne__(self, other: object) -> Comparison:  # type: ignore[override]
        return self._build_comparison("!=", other)

    def __lt__(self, other: object) -> Comparison:
        return self._build_comparison("<", other)

    def __le__(self, other: object) -> Comparison:
        return self._build_comparison("<=", other)

    def __gt__(self, other: object) -> Comparison:
        return self._build_comparison(">", other)

    def __ge__(self, other: object) -> Comparison:
        return self._build_comparison(">=", other)

    def __add__(self, other: Self | float) -> Self:
        return self._build_arithmetic("+", self, other)

    def __radd__(self, other: float) -> Self:
        return self._build_arithmetic("+", other, self)

    def __sub__(self, other: Self | float) -> Self:
        return self._build_arithmetic("-", self, other)

    def __rsub__(self, other: float) -> Self:
        return self._build_arithmetic("-", other, self)

    def __mul__(self, other: Self | float) -> Self:
        return self._build_arithmetic("*", self, other)

    def __rmul__(self, other: float) -> Self:
        return self._build_arithmetic("*", other, self)

    def __truediv__(self, other: Self | float) -> Self:
        return self._build_arithmetic("/", self, other)

    def __rtruediv__(self, other: float) -> Self:
        return self._build_arithmetic("/", other, self)

    def __pow__(self, other: Self | float) -> Self:
        return self._build_arithmetic("**", self, other)

    def __neg__(self) -> Self:
        return self._build_arithmetic("*", -1, self)

    def _reject_boolean_use(self, *other: object) -> NoReturn:
        raise InvalidType(f"{self!r} is not true or false until it is compared with something.", hint=_PRECEDENCE_HINT)

    __and__ = __rand__ = __or__ = __ror__ = __invert__ = __bool__ = _reject_boolean_use

    def __hash__(self) -> int:
        return hash(self.node)

    def __repr__(self) -> str:
        return repr(self.node)
