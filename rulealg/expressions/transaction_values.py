"""Validate the arguments that give one value for each transaction: the `x` of a cover aggregate, or a grouping key."""

from collections.abc import Sequence

from rulealg.errors import InvalidType, InvalidValue
from rulealg.expressions.conditions import ColumnExpression, ColumnReference, Condition
from rulealg.expressions.nodes import Node
from rulealg.expressions.provisos import SidedColumn

type TransactionValue = str | ColumnExpression | Condition
"""The name of a column, an expression or a condition that is constant within a transaction, or an `agg` of its rows."""

type TransactionKeys = TransactionValue | Sequence[TransactionValue]
"""One or several values to group transactions by."""


def as_value_node(value: object, parameter: str) -> Node:
    """Return the tree of the `TransactionValue` that was passed as `parameter`.

    Raises
    ------
    InvalidType
        If `value` is of another type, or reads a side of a rule.
    """
    if isinstance(value, str):
        return ColumnReference(value)
    if not isinstance(value, ColumnExpression | Condition):
        raise InvalidType(
            f"{parameter} takes the name of a column or an expression on data; got {value!r:.100}.",
            parameter=parameter,
            hint='Examples are "store", col("price") * col("quantity") and agg.sum("price").',
        )
    for node in value.node.walk():
        if isinstance(node, SidedColumn):
            raise InvalidType(
                f"{parameter} reads a whole transaction, which has no body or head; got {node}.",
                parameter=parameter,
                hint=f"Write col({node.column!r}).",
            )
    return value.node


def as_key_nodes(keys: object, parameter: str) -> dict[str, Node]:
    """Return the tree of each of the `TransactionKeys` that were passed as `parameter`, by its output name.

    That is the name of a plain column, and the text of any other expression.
    """
    nodes = [as_value_node(key, parameter) for key in (keys if isinstance(keys, list | tuple) else [keys])]
    if not nodes:
        raise InvalidValue(f"{parameter} needs at least one key; got {keys!r}.", parameter=parameter)
    return {node.name if type(node) is ColumnReference else repr(node): node for node in nodes}
