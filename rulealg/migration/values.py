"""Convert the records of items, expressions, measures and other values that hold no arrays."""

from collections.abc import Callable
from copy import deepcopy

from rulealg.data.summary import ColumnSummary, Summary
from rulealg.expressions.conditions import ColumnExpression, ColumnReference, Condition, HasItems, HasRow, IsIn, IsNull
from rulealg.expressions.nodes import Constant, Node, Operation
from rulealg.expressions.predicates import ItemTest, Predicate
from rulealg.expressions.provisos import Aggregate, Proviso, SidedColumn
from rulealg.measures.base import Measure, as_measure, measure
from rulealg.migration.records import Converter, Record
from rulealg.mining.classic.apriori import Apriori
from rulealg.model.items import Concept, Interval, Item, Missing, Not, Related, Term


def create_converter(constructor: Callable[..., object], *attribute_names: str) -> Converter:
    """Return a converter that passes the named attributes of a record to `constructor`, in this order."""
    return lambda record: constructor(*map(record.convert_attribute, attribute_names))


def _create_slots_converter(constructor: Callable[..., object]) -> Converter:
    """Return a converter for a dataclass with slots, whose state is the list of its fields."""
    return lambda record: constructor(*deepcopy(record.state))


def _convert_expression_node(record: Record) -> Node:
    """Return the tree of a measure or a column expression, whose state is a pair of None and its slots."""
    _, slots = record.state
    node: Node = slots["_node"].converted
    return node


def _convert_formula(record: Record) -> Node:
    """Rebuild the node of a measure that `measure`, `Measure.named` or `Measure.using` made."""
    function = record.state["function"]
    name = record.state["name"]
    descending = record.state["descending"]
    if not isinstance(function, Record):
        return measure(function, name, descending=descending).node
    if function.class_name == "logic.measure._Tree":
        return Measure(function.convert_attribute("node")).named(name, descending=descending).node
    settings = {
        parameter: Measure(value) if isinstance(value, Node) else value
        for parameter, value in function.convert_attribute("settings")
    }
    return Measure(function.convert_attribute("formula")).using(**settings).node


CONVERTERS: dict[str, Converter] = {
    "logic.items.Concept": _create_slots_converter(Concept),
    "logic.items.Interval": _create_slots_converter(Interval),
    "logic.items.Item": _create_slots_converter(Item),
    "logic.items.Missing": lambda record: Missing(),
    "logic.items.Not": _create_slots_converter(Not),
    "logic.items.Related": _create_slots_converter(Related),
    "logic.items.Term": _create_slots_converter(Term),
    "logic.expressions.Constant": create_converter(Constant, "value"),
    "logic.expressions.Operation": create_converter(Operation, "symbol", "operands"),
    "logic.conditions.Col": lambda record: ColumnExpression(_convert_expression_node(record)),
    "logic.conditions.Column": create_converter(ColumnReference, "name"),
    "logic.conditions.Condition": create_converter(Condition, "node"),
    "logic.conditions.HasItems": create_converter(HasItems, "items"),
    "logic.conditions.HasRow": create_converter(HasRow, "node"),
    "logic.conditions.IsIn": create_converter(IsIn, "column", "labels"),
    "logic.conditions.IsNull": create_converter(IsNull, "column"),
    "logic.predicates.ItemTest": create_converter(ItemTest, "relation", "side", "items"),
    "logic.predicates.Predicate": create_converter(Predicate, "node"),
    "logic.provisos.Aggregate": create_converter(Aggregate, "name", "function", "argument"),
    "logic.provisos.Proviso": create_converter(Proviso, "having", "condition", "cluster_by", "cluster_having"),
    "logic.provisos.Sided": create_converter(SidedColumn, "name", "side", "column"),
    "logic.measure.Formula": _convert_formula,
    "logic.measure.Measure": lambda record: Measure(_convert_expression_node(record)),
    "logic.measure._built_in_formula": lambda record: as_measure(record.arguments[0]).node,
    "mining.classic.apriori.Apriori": create_converter(Apriori, "leaf_size", "fan_out"),
    "store.summary.ColumnSummary": lambda record: ColumnSummary(**record.state),
    "store.summary.Summary": lambda record: Summary(**deepcopy(record.state)),
}
