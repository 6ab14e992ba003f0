"""The hints that show the right form of an expression that was passed where another kind is expected."""

from collections.abc import Container

from rulealg.errors import InvalidType
from rulealg.expressions.conditions import ColumnExpression, ColumnReference, Condition, HasItems, HasRow
from rulealg.expressions.nodes import Node, Quantity
from rulealg.expressions.pattern_aggregates import PatternAggregate
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.provisos import Aggregate, SidedColumn, collect_sides, iterate_leaves
from rulealg.messages import Call, Keyword, MessageLike
from rulealg.model.patterns import format_item_arguments
from rulealg.model.protocols import BaseSetExpression


def suggest_predicate(argument: object) -> MessageLike:
    """Return the hint for an `argument` that is not a predicate on patterns."""
    match argument:
        case Condition(HasItems(items)):
            predicate = f"contains({format_item_arguments(items)})"
            return t"To test a pattern, write {predicate}. A condition on data belongs in {Call('db.where', '...')}."
        case Condition(node) if _has_leaf(node, SidedColumn):
            item_test = _format_reduction("any", node)
            alternative = "" if item_test is None else f" To test the attributes of items, write {item_test}."
            return t"body_col and head_col belong in {Keyword('condition')} while mining.{alternative}"
        case Condition(node) if _has_leaf(node, PatternAggregate):
            return (
                f"An aggregate of patterns belongs in .group_by(...).agg({node}). To compare each pattern with one, "
                "use a subquery, as in lift > ra.subquery(rules).mean(other.lift)."
            )
        case Condition(node) if _has_leaf(node, Aggregate):
            return (
                t"To aggregate over a pattern's transactions, use cover, as in cover.n_unique('household') > 20. A "
                t"test on each single transaction belongs in {Keyword('having')} while mining."
            )
        case Condition(node) if item_test := _format_reduction("any", node):
            return (
                t"To test the attributes of items, write {item_test}; there are also body, head and all. A measure "
                t"needs no col, as in lift > 2. A condition on data belongs in {Call('db.where', '...')}."
            )
        case ColumnExpression() if aggregate := _format_reduction("max", argument.node):
            return f"Aggregate it over the items and compare the result, as in {aggregate} > 5."
        case BaseSetExpression():
            return f"Compare the set or test its items, as in {argument} >= {{'milk'}} or {_format_size(argument)} > 1."
        case Quantity() if not isinstance(argument, ColumnExpression):
            return f"Compare the measure, as in {argument > 1}."
    if not isinstance(argument, Condition):
        return "Build it from rulealg's own expressions, such as ra.lift, ra.body and ra.other.head == ra.head."
    return t"A condition on data belongs in {Call('db.where', '...')}."


def suggest_measure(argument: object) -> MessageLike | None:
    """Return the hint for an `argument` that is an expression but not a measure, or None for any other."""
    match argument:
        case BaseSetExpression():
            return f"Reduce the set to a number, as in {_format_size(argument)}."
        case ColumnExpression() if _has_leaf(argument.node, PatternAggregate):
            return "For an aggregate over other patterns, use a subquery, as in ra.subquery(rules).mean(other.lift)."
        case ColumnExpression():
            total = _format_reduction("sum", argument.node) or "items.sum('price')"
            return f"Aggregate a column over a pattern's items, as in {total}, or over its transactions with cover."
        case Condition(node) if aggregate := _format_reduction("count", node):
            return f"To count the items that satisfy it, write {aggregate}."
        case Predicate():
            return t"A predicate selects patterns, and belongs in {Call('.where', '...')}."
    return None


def suggest_condition(argument: object) -> MessageLike:
    """Return the hint for an `argument` that is not a condition on data."""
    if isinstance(argument, ColumnExpression):
        return f"Compare the column, as in {argument > 1}."
    return (
        'A predicate on patterns belongs in rules.where(...). Data has no body or head: test a row with col("price") '
        '> 100, or a transaction with has("milk").'
    )


def reject_sided_columns(node: Node, column_names: Container[object]) -> None:
    """Raise `InvalidType` if a condition reads a `body_col` or a `head_col` that is not among `column_names`."""
    for leaf in node.walk(descend=lambda parent: not isinstance(parent, Aggregate)):
        if isinstance(leaf, SidedColumn) and leaf.name not in column_names:
            raise InvalidType(
                t"{leaf} refers to one side of a rule, so it belongs in {Keyword('condition')} or "
                t"{Keyword('cluster_having')} while mining.",
                hint=f"To test the rows of the data, write {_remove_sides(node)}.",
            )


def _has_leaf(node: Node, node_type: type[Node]) -> bool:
    return any(isinstance(leaf, node_type) for leaf in iterate_leaves(node))


def _remove_sides(node: Node) -> Node:
    return node.replace(lambda leaf: ColumnReference(leaf.column) if isinstance(leaf, SidedColumn) else leaf)


def _format_reduction(function: str, node: Node) -> str | None:
    """Return the call of the set method `function` on `node`, or None if `node` reads more than one side's columns."""
    sides = collect_sides(node)
    if len(sides) != 1 or any(_has_leaf(node, node_type) for node_type in (Aggregate, HasItems, HasRow)):
        return None
    return f"{sides.pop() or 'items'}.{function}({_remove_sides(node)})"


def _format_size(expression: BaseSetExpression) -> str:
    text = repr(expression)
    return f"({text}).size" if " " in text else f"{text}.size"
