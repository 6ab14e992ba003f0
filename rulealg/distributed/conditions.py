"""Conditions on partitioned data, in which a label may occur in only some of the partitions.

The client resolves each label against the labels of the whole table, and reports those that are unknown. A worker then
rewrites the tests for the labels that its partition lacks, which it would otherwise report as unknown too.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import numpy as np

from rulealg.data.backend import BoundExpression, PartitionFunction
from rulealg.data.having import apply_having, remove_having
from rulealg.data.matching import resolve_item
from rulealg.data.selection import evaluate_condition
from rulealg.data.view import View
from rulealg.distributed.view import DistributedView
from rulealg.errors import UnknownLabel
from rulealg.expressions.conditions import ColumnReference, Condition, HasItems, HasRow, IsIn, IsNull
from rulealg.expressions.nodes import Constant, Node, Operation
from rulealg.expressions.provisos import Proviso, collect_column_names
from rulealg.model.items import Label, Not
from rulealg.model.patterns import Itemset


def resolve_condition(condition: Condition, view: DistributedView, *, strict: bool = False) -> Condition:
    """Return `condition` with each item bound to its column, according to the labels of all partitions.

    Parameters
    ----------
    condition : Condition
        The user's condition.
    view : DistributedView
        The data.
    strict : bool, default False
        Whether a label that the data never had raises UnknownLabel. Otherwise it matches nothing.
    """

    def resolve_node(node: Node) -> Node:
        if isinstance(node, HasItems):
            view.load_labels(node.items.items)
            try:
                return HasItems(Itemset(frozenset(resolve_item(item, view) for item in node.items.items)))
            except UnknownLabel:
                if strict:
                    raise
                return _create_false_node(str(view.source.candidate_columns[0]))
        if strict:
            _check_text_labels(node, view)
        return node

    return Condition(condition.node.replace(resolve_node))


def _check_text_labels(node: Node, view: DistributedView) -> None:
    """Raise UnknownLabel if `node` tests a column for text that the data never had."""
    if (text_test := _match_text_test(node)) is None:
        return
    column, labels = text_test
    source = view.source
    view.scan.load_labels(str(source.resolve_name(column.name)), labels)
    # Each of the client's columns has all the labels and one row, so the in-memory evaluation reports the same errors.
    columns = {name: partial(source.get_column, name) for name in source.columns}
    single_row_source = replace(source, columns=columns, transaction_indices=np.zeros(1, np.int32), transaction_count=1)
    evaluate_condition(Condition(node), View(single_row_source, None, view.derived))


def resolve_proviso(proviso: Proviso, view: DistributedView) -> tuple[Proviso, set[str]]:
    """Return `proviso` with `resolve_condition` applied to its conditions, and the columns that it reads."""
    proviso = _map_conditions(proviso, partial(resolve_condition, view=view))
    column_names = set(proviso.cluster_by)
    for condition in (proviso.having, proviso.condition, proviso.cluster_having):
        if condition is not None:
            column_names |= collect_column_names(condition.node)
    return proviso, column_names


def bind_expression(node: Node, view: DistributedView) -> BoundExpression:
    """Resolve a condition or a column expression. A label that the data never had raises UnknownLabel."""
    condition = resolve_condition(Condition(node), view, strict=True)
    return BoundExpression(collect_column_names(condition.node), partial(_adapt_tree_to_partition, condition))


def _adapt_tree_to_partition(condition: Condition, view: View) -> Node:
    return _adapt_to_partition(condition, remove_having(view)).node


def filter_partition(condition: Condition, view: View) -> View:
    """Return the rows of the partition `view` that meet a resolved `condition`."""
    return view.filter_rows(evaluate_condition(_adapt_to_partition(condition, view), view))


def apply_having_to_partition(having: Condition, view: View) -> View:
    """Return the partition `view` with no items in the transactions that fail a resolved `having`."""
    return apply_having(view, _adapt_to_partition(having, view))


def call_with_proviso[Result](function: PartitionFunction[Result], proviso: Proviso, view: View) -> Result:
    """Call `function` with the partition `view`, and a resolved `proviso` adapted to it."""
    return function(view, _map_conditions(proviso, partial(_adapt_to_partition, view=view)))


def _map_conditions(proviso: Proviso, transform: Callable[[Condition], Condition]) -> Proviso:
    """Return `proviso` with `transform` applied to each of its conditions."""

    def transform_optional(condition: Condition | None) -> Condition | None:
        return None if condition is None else transform(condition)

    return Proviso(
        having=transform_optional(proviso.having),
        condition=transform_optional(proviso.condition),
        cluster_by=proviso.cluster_by,
        cluster_having=transform_optional(proviso.cluster_having),
    )


def _adapt_to_partition(condition: Condition, view: View) -> Condition:
    """Return a condition that is equivalent on the partition `view`, but names no label that the partition lacks."""
    empty_view = replace(view, mask=np.zeros(len(view.source.transaction_indices), np.bool_))

    def has_known_labels(node: Node) -> bool:
        try:
            evaluate_condition(Condition(node), empty_view)
        except UnknownLabel:
            return False
        return True

    def adapt_node(node: Node) -> Node:
        if isinstance(node, HasItems):
            items = node.items.items
            absent_items = {item for item in items if not has_known_labels(HasItems(Itemset(frozenset([item]))))}
            for item in absent_items:
                if not isinstance(item.value, Not):
                    return _create_false_node(str(item.column))
            return HasItems(Itemset(items - absent_items))  # the negation of an absent label is always true
        if (text_test := _match_text_test(node)) is None or has_known_labels(node):
            return node
        column, _ = text_test
        if isinstance(node, Operation) and node.symbol == "!=":
            return Operation("~", (IsNull(column),))
        return IsIn(column, frozenset())

    return Condition(condition.node.replace(adapt_node))


def _match_text_test(node: Node) -> tuple[ColumnReference, Collection[Label]] | None:
    """Return the source column and the labels if `node` looks up text, which is where an unknown label is an error."""
    match node:
        case IsIn(column, labels) if type(column) is ColumnReference and all(
            isinstance(label, str) for label in labels
        ):
            return column, labels
        case Operation("==" | "!=", (column, Constant(str() as label))) if type(column) is ColumnReference:
            return column, [label]
    return None


def _create_false_node(column_name: str) -> Node:
    """Return a test that no transaction passes, and that reads only the column `column_name`."""
    return HasRow(IsIn(ColumnReference(column_name), frozenset()))
