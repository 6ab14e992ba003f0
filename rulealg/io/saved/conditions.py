"""Conditions in a manifest. A node is ``{"node": kind, "parts": [...]}``, where each part is a node or a label.

The kind of an operation is its operator, and its parts are its operands. `_get_kind_and_parts` and `_BUILDERS` list
every other kind.
"""

from collections.abc import Callable, Sequence

from rulealg.expressions.conditions import (
    ColumnReference,
    Condition,
    DatePart,
    HasItems,
    HasRow,
    IsIn,
    IsNull,
    TextTest,
)
from rulealg.expressions.nodes import OPERATORS, Constant, Operation
from rulealg.expressions.provisos import EMPTY_PROVISO, Aggregate, Proviso, SidedColumn
from rulealg.io.saved.archive import check_integrity
from rulealg.io.saved.labels import pack_label, unpack_label
from rulealg.model.items import Item, Label
from rulealg.model.patterns import Itemset, itemset

# Each takes the parts of a node in the order of the format.
_BUILDERS: dict[str, Callable[..., object]] = {
    "Aggregate": lambda name, function, argument: Aggregate(name=name, function=function, argument=argument),
    "Column": lambda name: ColumnReference(name=name),
    "Condition": lambda node: Condition(node=node),
    "Constant": lambda value: Constant(value=value),
    "DatePart": lambda column, part: DatePart(column=column, part=part),
    "HasItems": lambda items: HasItems(items=items),
    "HasRow": lambda node: HasRow(node=node),
    "IsIn": lambda column, labels: IsIn(column=column, labels=labels),
    "IsNull": lambda column: IsNull(column=column),
    "Item": lambda column, value: Item(column=column, value=value),
    "Itemset": itemset,
    "Proviso": lambda having, condition, cluster_by, cluster_having: Proviso(
        having=having, condition=condition, cluster_by=cluster_by, cluster_having=cluster_having
    ),
    "Sided": lambda name, side, column: SidedColumn(name=name, side=side, column=column),
    "TextTest": lambda column, method, pattern: TextTest(column=column, method=method, pattern=pattern),
}


def _get_kind_and_parts(node: object) -> tuple[str, Sequence[object]] | None:
    """Return the kind of a node and its parts in the order of the format, or None for a label."""
    match node:
        case Operation():
            return node.symbol, node.operands
        case Aggregate():
            return "Aggregate", [node.name, node.function, node.argument]
        case SidedColumn():
            return "Sided", [node.name, node.side, node.column]
        case ColumnReference() if type(node) is ColumnReference:  # another subclass would lose its fields
            return "Column", [node.name]
        case Condition():
            return "Condition", [node.node]
        case Constant():
            return "Constant", [node.value]
        case DatePart():
            return "DatePart", [node.column, node.part]
        case HasItems():
            return "HasItems", [node.items]
        case HasRow():
            return "HasRow", [node.node]
        case IsIn():
            return "IsIn", [node.column, node.labels]
        case IsNull():
            return "IsNull", [node.column]
        case Item():
            return "Item", [node.column, node.value]
        case Itemset():
            return "Itemset", list(node)
        case Proviso():
            return "Proviso", [node.having, node.condition, node.cluster_by, node.cluster_having]
        case TextTest():
            return "TextTest", [node.column, node.method, node.pattern]
    return None


def pack_node(node: object) -> object:
    """Return a proviso, a condition, a node of one, or a label as a JSON value."""
    kind_and_parts = _get_kind_and_parts(node)
    if kind_and_parts is None:
        return pack_label(node)
    kind, parts = kind_and_parts
    return {"node": kind, "parts": list(map(pack_node, parts))}


def unpack_node(packed: object) -> Label:
    """Return the object that `pack_node` wrote."""
    if not isinstance(packed, dict) or "node" not in packed:
        return unpack_label(packed)
    kind = packed["node"]
    parts = tuple(map(unpack_node, packed["parts"]))
    return Operation(symbol=kind, operands=parts) if kind in OPERATORS else _BUILDERS[kind](*parts)


def pack_proviso(proviso: Proviso) -> object:
    """Return the conditions of rules as a JSON value."""
    return pack_node(proviso)


def unpack_proviso(packed: object) -> Proviso:
    """Return the proviso that `pack_proviso` wrote, or the one without conditions if `packed` is None."""
    proviso: Proviso = EMPTY_PROVISO if packed is None else unpack_node(packed)
    check_integrity(isinstance(proviso, Proviso), "the conditions")
    return proviso
