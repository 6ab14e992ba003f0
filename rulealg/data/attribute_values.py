"""Evaluate attributes, and expressions and conditions over them, for each item of a vocabulary.

Each function takes the `view` that the items are counted on, or None for patterns that are not bound to a database.
"""

from collections.abc import Collection, Hashable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from rulealg.data.attributes import Attribute, Conflict, ItemAttributes, concat_columns, create_attribute
from rulealg.data.evaluation import evaluate_on_rows
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.data.selection import create_column_view
from rulealg.data.source import BASKET_COLUMN
from rulealg.data.taxonomy import get_level_attributes
from rulealg.data.view import BaseView, View
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidType, InvalidValue, NoData, UnknownColumn, suggest_names
from rulealg.expressions.conditions import ColumnExpression, ColumnReference, Condition, HasItems, HasRow, IsIn
from rulealg.expressions.nodes import Constant, Node, Operation
from rulealg.expressions.provisos import Aggregate, SidedColumn
from rulealg.messages import Call
from rulealg.model.items import Interval, Label, Term
from rulealg_kernels.arrays import F64, Bools

type AttributeLike = str | ColumnExpression | Node
"""The name of an attribute, or an expression over `col`, or its tree."""

type _ColumnAttributes = dict[tuple[ColumnName, str], Attribute | Conflict]

_NO_ITEMS = Labels.from_values([])

# The name of an attribute without values. An item column has it if its values in the other item columns were not read.
_UNREAD_MARKER = ""

_MAX_CACHED_EXPRESSIONS = 16

# A search evaluates the same expressions for each batch of its candidates.
_expression_cache: WeakKeyDictionary[BaseView, dict[Hashable, EncodedColumn]] = WeakKeyDictionary()
_constant_column_cache: WeakKeyDictionary[BaseView, _ColumnAttributes] = WeakKeyDictionary()


class _UnboundAttributeError(UnknownColumn, NoData):
    """Patterns without a database lack an attribute, which may be a column of their data."""


def compute_attribute_column(attribute: AttributeLike, vocabulary: Vocabulary, view: BaseView | None) -> EncodedColumn:
    """Return the value of `attribute` for each item code. The labels may include values that no item has.

    Raises
    ------
    UnknownColumn
        If there is no such attribute.
    InvalidValue
        If it is a column of the data in which a label has two values.
    """
    node = _as_node(attribute)
    cache = {} if view is None else _expression_cache.setdefault(view, {})
    key = (repr(node), node, vocabulary, vocabulary.attributes)  # the text distinguishes 1 from 1.0 and True
    column = cache.get(key)
    if column is None:
        column = evaluate_on_rows(node, _create_item_view(node, vocabulary, view))
        if len(cache) >= _MAX_CACHED_EXPRESSIONS:
            cache.clear()
        cache[key] = column
    return column


def compute_attribute_numbers(attribute: AttributeLike, vocabulary: Vocabulary, view: BaseView | None) -> F64:
    """Return the value of a numeric `attribute` for each item code, with NaN where it is missing.

    Raises
    ------
    InvalidType
        If a value is not a number.
    """
    column = compute_attribute_column(attribute, vocabulary, view)
    if column.labels.kinds - {"number"}:
        raise InvalidType(
            f"{_as_node(attribute)!r} is not a number: it has values such as {column.labels.values[-1]!r}.",
            hint="Use values, n_unique, or count with a condition.",
        )
    numbers: F64 = lookup_codes(column.labels.array.astype(np.float64), column.codes, np.nan)
    return numbers


def mark_matching_items(condition: Condition | Node, vocabulary: Vocabulary, view: BaseView | None) -> Bools:
    """Return a mask of the item codes whose attributes meet `condition`. A missing value fails every comparison."""
    node = condition.node if isinstance(condition, Condition) else condition
    mask: Bools = compute_attribute_column(node, vocabulary, view).codes == 1  # the labels are False and True
    return mask


def attach_item_columns(vocabulary: Vocabulary, view: BaseView) -> Vocabulary:
    """Return `vocabulary` with each of its columns attached to the items of those others that determine it.

    Without the data, these values would be taken as missing, since a column is always an attribute of its own items.
    For a scan that would take passes over the cluster, so the columns are marked as unread instead.
    """
    columns = [column for column, _ in vocabulary.columns if column in view.source.columns]
    if not view.source.keys or len(columns) < 2:
        return vocabulary
    if not isinstance(view, View):
        no_values = Attribute(_NO_ITEMS, EncodedColumn.from_values([]))
        return vocabulary.with_attributes(ItemAttributes({(column, _UNREAD_MARKER): no_values for column in columns}))
    attributes = {
        (column, name): attribute
        for name in map(str, columns)
        for column, attribute in _find_attributes(name, vocabulary, view).items()
        if column != name
    }
    return vocabulary.with_attributes(ItemAttributes(attributes))


def _as_node(attribute: AttributeLike) -> Node:
    if isinstance(attribute, str):
        return ColumnReference(attribute)
    return attribute.node if isinstance(attribute, ColumnExpression) else attribute


def _create_item_view(tree: Node, vocabulary: Vocabulary, view: BaseView | None) -> View:
    """Return a table with a row for each item, and a column for each attribute that `tree` reads."""
    columns: dict[str, EncodedColumn] = {}
    for node in tree.walk():
        if isinstance(node, HasItems | HasRow | Aggregate | SidedColumn):
            raise InvalidType(
                f"{node!r} reads the rows of a transaction, but an item has only attributes.",
                hint='Refer to an attribute with col, as in body.any(col("department") == "PRODUCE").',
            )
        if isinstance(node, ColumnReference) and node.name not in columns:
            columns[node.name] = _compute_named_column(node.name, tree, vocabulary, view)
    return create_column_view(columns, len(vocabulary))


def _compute_named_column(name: str, tree: Node, vocabulary: Vocabulary, view: BaseView | None) -> EncodedColumn:
    """Return the attribute `name` of each item. It is missing in the item columns that do not have it."""
    attributes = _find_attributes(name, vocabulary, view)
    no_rows = EncodedColumn.from_values([])
    parts = [no_rows, *(attribute.values.take(slice(0)) for attribute in attributes.values())]  # for their labels
    for column, items in vocabulary.columns:
        if column in attributes:
            parts.append(attributes[column].lookup_values(items))
        else:
            parts.append(replace(no_rows, codes=np.full(len(items), -1, np.int32)))
    values = concat_columns(parts)
    can_be_text = "text" in values.labels.kinds or not len(values.labels)
    if can_be_text and any(attribute.is_partial for attribute in attributes.values()):
        # A label of the dropped rows matches no item, and must not be reported as misspelled.
        compared_labels = EncodedColumn.from_values(_list_compared_text(name, tree) if values.order is None else [])
        values = concat_columns([values, compared_labels.take(slice(0))])
    return values


def _list_compared_text(name: str, tree: Node) -> list[Label]:
    """Return the text labels that `tree` tests for equality with the attribute `name`."""
    labels: list[Label] = []
    for node in tree.walk():
        match node:
            case IsIn(ColumnReference(column), members) if column == name:
                labels += members
            case Operation("==" | "!=", (ColumnReference(column), Constant(label))) if column == name:
                labels.append(label)
    return [label for label in labels if isinstance(label, str)]


def _find_attributes(name: str, vocabulary: Vocabulary, view: BaseView | None) -> dict[ColumnName, Attribute]:
    """Return the attribute `name` of each item column that has it.

    The precedence is: attached attributes, the item column itself, a taxonomy's levels, and the data's other columns.
    """
    attached = vocabulary.attributes.get_attributes(name)
    if view is not None:
        attached = view.attributes.get_attributes(name) | attached
    columns = dict(vocabulary.columns)
    if view is not None and not vocabulary.is_mined:  # the patterns may happen to have no item of a column
        columns = dict.fromkeys(view.source.candidate_columns, _NO_ITEMS) | columns
    own = {
        column: _create_label_attribute(column, items, view)
        for column, items in columns.items()
        if name == (column or BASKET_COLUMN) and column not in attached
    }
    if view is None and own and not attached and vocabulary.attributes.get_attributes(_UNREAD_MARKER):
        raise _UnboundAttributeError(
            f"These patterns were stored from a scan, without the values of {name!r} for the items of other columns.",
            hint=t"Count them on the data first with {Call('.on', 'db')}.",
        )
    if attached or view is None:
        attributes = own | attached
    elif levels := _find_levels(name, view):
        attributes = own | levels
    elif name in view.source.label_columns:
        return _find_constant_columns(name, columns, view) | own
    else:
        attributes = own
    if not attributes:
        raise _create_unknown_attribute_error(name, vocabulary, view)
    return attributes


def _create_label_attribute(column: ColumnName, items: Labels, view: BaseView | None) -> Attribute:
    """Return the item column as an attribute: a label is its own value, and a group or an interval has its name."""
    has_column = view is not None and column in view.source.columns
    source_column = view.source.get_column(column) if view is not None and has_column else None
    if source_column is not None and items is source_column.labels:
        return Attribute(items, replace(source_column, codes=np.arange(len(items), dtype=np.int32)))
    tests = items.values[items.plain_count :]
    values = EncodedColumn.from_values([*items.values[: items.plain_count], *map(_get_test_name, tests)])
    if source_column is None or any(isinstance(test, Interval) for test in tests):
        return Attribute(items, values, is_partial=True)
    values = replace(values, order=source_column.order, is_category=source_column.is_category)
    return Attribute(items, concat_columns([values, source_column.take(slice(0))]), is_partial=bool(tests))


def _get_test_name(test: Label) -> Label:
    """Return the name of a group or the text of an interval, and None for a negation or `Missing()`."""
    if isinstance(test, Term):
        return test.name
    return repr(test) if isinstance(test, Interval) else None


def _find_levels(name: str, view: BaseView) -> dict[ColumnName, Attribute]:
    """Return the level `name` of each item column whose taxonomy has it."""
    attributes = {}
    for column, items in view.derived.items():
        level = get_level_attributes(items).get(name)
        if isinstance(level, Conflict):
            raise InvalidValue(f"The level {name!r} of the taxonomy is not an attribute of the items: {level}.")
        if level is not None:
            attributes[column] = level
    return attributes


def _find_constant_columns(name: str, columns: Collection[ColumnName], view: BaseView) -> dict[ColumnName, Attribute]:
    """Return the data's column `name` as an attribute of those item `columns` for whose labels it is constant.

    Raises
    ------
    InvalidValue
        If it is constant for none of them, and is not an item column itself.
    """
    source = view.source
    is_item_column = name in columns or name in source.candidate_columns
    if is_item_column and not source.keys:  # the columns of a wide table are not attributes of one another
        return {name: _create_label_attribute(name, _NO_ITEMS, view)}
    results = {
        column: _read_constant_column(column, name, view)
        for column in columns
        if column != name and column in source.columns
    }
    attributes = {column: result for column, result in results.items() if isinstance(result, Attribute)}
    if results and not attributes and not is_item_column:
        column, conflict = next(iter(results.items()))
        raise InvalidValue(
            f"Column {name!r} is not an attribute of the items, because it is not constant for each label of "
            f"{column!r}: {conflict}.",
            hint=t"Attach one value for each label with {Call('db.with_attributes', 'table, on=...')}.",
        )
    return attributes


def _read_constant_column(column: ColumnName, name: str, view: BaseView) -> Attribute | Conflict:
    """Return the value in column `name` of each label of `column`, in all rows or else in the selected ones."""
    cache = _constant_column_cache.setdefault(view, {})
    if (column, name) not in cache:
        attribute = create_attribute(*view.read_label_pairs(column, name, is_selected_only=False))
        if isinstance(attribute, Conflict) and view.identity != view.source.identity:
            attribute = create_attribute(*view.read_label_pairs(column, name, is_selected_only=True))
        cache[column, name] = attribute
    return cache[column, name]


def _create_unknown_attribute_error(name: str, vocabulary: Vocabulary, view: BaseView | None) -> UnknownColumn:
    names = [column or BASKET_COLUMN for column, _ in vocabulary.columns]
    names += [attribute_name for _, attribute_name in vocabulary.attributes.attributes if attribute_name]
    if view is None:
        advice = t"For the columns of the data, count the patterns on it first with {Call('.on', 'db')}."
    else:
        advice = t"Attach attributes with {Call('db.with_attributes', 'table, on=...')}."
        names += [column for column in view.source.label_columns if column is not None]
        names += [level for items in view.derived.values() for level in get_level_attributes(items)]
    suggestion = suggest_names(name, dict.fromkeys(names))
    error_type = _UnboundAttributeError if view is None else UnknownColumn
    return error_type(f"The items have no attribute {name!r}. {suggestion}", hint=advice)
