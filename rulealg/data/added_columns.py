"""Views with additional columns, which are computed from the rows or looked up in another table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rulealg import agg
from rulealg.arrays.ragged import indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.ingest.tables import describe_nested_column, group_rows
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.data.source import BASKET_COLUMN, TRANSACTION_COLUMN, LazyColumn, Source, derive_identity
from rulealg.data.transaction_values import compute_row_values
from rulealg.data.view import DerivedColumns, View
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue, UnknownColumn, format_names, suggest_names
from rulealg.expressions.nodes import Node
from rulealg.messages import Keyword
from rulealg_kernels.arrays import I32


def with_computed_columns(view: View, expressions: Mapping[str, Node]) -> View:
    """Return `view` with a column for each of `expressions`, all of which are evaluated on its present columns."""
    if not expressions:
        return view
    table = convert_to_table(view)
    columns = {}
    for name, node in expressions.items():
        if name in table.source.keys:
            raise InvalidValue(
                f"Column {name!r} identifies the transactions, so it cannot be replaced.",
                parameter=name,
                hint="Choose another name.",
            )
        node = _skip_placeholder_rows(node) if view.source.is_baskets else node
        values = compute_row_values(table, node)
        codes = np.full(len(table.source.transaction_indices), -1, np.int32)
        codes[table.rows] = values.codes
        columns[name] = replace(values, codes=codes).drop_unused_labels()
    return _add_columns(table, columns)


def _skip_placeholder_rows(node: Node) -> Node:
    """Return a tree on baskets in which `agg.count()` counts items, so that it is 0 for an empty basket."""
    replacements = {agg.count().node: agg.count(BASKET_COLUMN).node}
    return node.replace(lambda descendant: replacements.get(descendant, descendant))


def join_table(view: View, table: View, keys: Mapping[str, str], suffix: str) -> View:
    """Return `view` with the other columns of `table`, from the row in which all `keys` are equal.

    Parameters
    ----------
    view, table : View
        The two sides. A row of `view` without a match gets missing values.
    keys : mapping
        For each key column of `view`, that of `table`.
    suffix : str
        Is appended to a name that `view` has already.
    """
    view = convert_to_table(view)
    table = convert_to_table(table)
    view_keys = {name: _get_key_column(view.source, name, "database") for name in keys}
    table_keys = {name: _get_key_column(table.source, name, "table").take(table.rows) for name in keys.values()}
    table_columns = {
        str(name): table.source.get_column(name).take(table.rows)
        for name in table.source.label_columns
        if name not in table_keys
    }
    for name, table_name in keys.items():
        check_same_kinds(name, [view_keys[name].labels, table_keys[table_name].labels])
    _check_many_to_one(table_keys, table_columns)
    table_rows = _match_rows(list(view_keys.values()), [table_keys[name] for name in keys.values()])
    is_matched = indices_to_mask(table_rows, len(table.transaction_indices) + 1)[:-1]  # the last entry takes -1

    columns: dict[str, LazyColumn] = {}
    for name, column in table_columns.items():
        new_name = name + suffix if name in view.source.columns else name
        if new_name in view.source.columns or new_name in columns:
            raise InvalidValue(
                f"The result would have two columns named {new_name!r}.",
                parameter="suffix",
                hint=t"Pass another {Keyword('suffix')}.",
            )
        matched_values = replace(column, codes=np.where(is_matched, column.codes, np.int32(-1)))
        columns[new_name] = partial(_look_up_rows, matched_values.drop_unused_labels(), table_rows)
    nested_names = [str(name) for name in table.source.columns if name not in table.source.label_columns]
    return _add_columns(view, columns, tuple(map(describe_nested_column, nested_names)))


def _get_key_column(source: Source, name: str, side: str) -> EncodedColumn:
    """Return the key column `name` of one `side` of a join."""
    if name not in source.columns:
        raise UnknownColumn(
            f"The {side} has no column {name!r}.",
            parameter="on",
            hint=f"{suggest_names(name, source.columns)} If the names differ, pass on={{database_name: table_name}}.",
        )
    return source.get_column(name)


def check_same_kinds(name: str, labels_by_side: Sequence[Labels]) -> None:
    """Raise InvalidType if two sides hold different kinds of labels in column `name`, such as 7 and "7"."""
    present_labels = [labels for labels in labels_by_side if labels.kinds]
    for labels in present_labels[1:]:
        if not labels.kinds & present_labels[0].kinds:
            raise InvalidType(
                f"Column {name!r} holds values such as {present_labels[0].values[0]!r} on one side and "
                f"{labels.values[0]!r} on another, which are never equal.",
                hint="Convert them to one type first.",
            )


def _check_many_to_one(keys: Mapping[str, EncodedColumn], columns: Mapping[str, EncodedColumn]) -> None:
    """Raise InvalidValue if two rows with the same `keys`, none of them missing, differ in one of `columns`."""
    keyed_rows = np.flatnonzero(np.all([key.codes >= 0 for key in keys.values()], axis=0))
    groups, group_count = group_rows([key.take(keyed_rows) for key in keys.values()])
    if group_count == len(keyed_rows):
        return
    representative_rows = np.empty(group_count, np.intp)
    representative_rows[groups] = keyed_rows
    other_rows = representative_rows[groups]
    for name, column in columns.items():
        is_different = column.codes[keyed_rows] != column.codes[other_rows]
        if is_different.any():
            index = is_different.argmax()
            rows = np.array([keyed_rows[index], other_rows[index]])
            key_text = ", ".join(
                f"{key_name}={key.labels.values[key.codes[rows[0]]]!r}" for key_name, key in keys.items()
            )
            values = [None if code < 0 else column.labels.values[code] for code in column.codes[rows]]
            raise InvalidValue(
                f"The table has several rows with {key_text}, which differ in {name!r}: {format_names(values)}.",
                parameter="table",
                hint="A join is many to one. Keep one row for each key, or leave out that column.",
            )


def _match_rows(keys: Sequence[EncodedColumn], table_keys: Sequence[EncodedColumn]) -> I32:
    """Return, for each row of `keys`, a row of `table_keys` with the same values, or -1."""
    row_count = len(keys[0].codes)
    table_codes = [
        lookup_codes(key.labels.find_codes(table_key.labels.values), table_key.codes)
        for key, table_key in zip(keys, table_keys)
    ]
    candidate_rows = np.flatnonzero(np.min(table_codes, axis=0) >= 0)
    if len(keys) == 1:
        groups, table_groups, group_count = keys[0].codes, table_codes[0][candidate_rows], len(keys[0].labels)
    else:
        # The codes are shifted, so that a missing value is a label that no candidate row has.
        stacked_keys = [
            EncodedColumn(Labels(np.arange(len(key.labels) + 1)), np.append(key.codes, codes[candidate_rows]) + 1)
            for key, codes in zip(keys, table_codes)
        ]
        all_groups, group_count = group_rows(stacked_keys)
        groups, table_groups = all_groups[:row_count], all_groups[row_count:]
    rows_by_group = np.full(group_count, -1, np.int32)
    rows_by_group[table_groups] = candidate_rows
    return lookup_codes(rows_by_group, groups)


def _look_up_rows(column: EncodedColumn, rows: Indices) -> EncodedColumn:
    """Return the values of `column` in `rows`, where the row -1 gives a missing value."""
    return replace(column, codes=lookup_codes(column.codes, rows))


def convert_to_table(view: View) -> View:
    """Return baskets as the long table that `to_frame` exports, and a table unchanged.

    An empty basket has one row, in which the item is missing.
    """
    source = view.source
    if not source.is_baskets:
        return view
    ids = source.basket_ids or EncodedColumn.from_values(np.arange(source.transaction_count))
    columns: dict[ColumnName, LazyColumn] = {
        TRANSACTION_COLUMN: ids.take(source.transaction_indices),
        BASKET_COLUMN: source.get_column(None),
    }
    if source.utilities is not None:
        columns["utility"] = partial(EncodedColumn.from_values, source.utilities.values)
    table = replace(
        source,
        columns=columns,
        keys=(TRANSACTION_COLUMN,),
        item_columns=(BASKET_COLUMN,),
        identity=derive_identity(source.identity),
    )
    derived: DerivedColumns = {BASKET_COLUMN: view.derived[None]} if view.derived else {}
    return View(table, view.mask, derived, view.attributes.rename_columns({None: BASKET_COLUMN}))


def _add_columns(view: View, columns: Mapping[str, LazyColumn], notes: tuple[str, ...] = ()) -> View:
    """Return `view` with additional or replaced `columns`, each of which has a value for every row of the source."""
    source = view.source
    item_columns = source.item_columns
    if _mines_all_columns(source):
        item_columns = tuple(dict.fromkeys([*source.candidate_columns, *columns]))
    new_source = replace(
        source.with_columns(dict(columns.items())),
        item_columns=item_columns,
        added_columns=tuple(dict.fromkeys([*source.added_columns, *columns])),
        notes=source.notes + notes,
        identity=derive_identity(source.identity),
    )
    derived = {name: items for name, items in view.derived.items() if name not in columns}
    attributes = view.attributes.rename_columns({name: name for name in source.columns if name not in columns})
    return View(new_source, view.mask, derived, attributes)


def _mines_all_columns(source: Source) -> bool:
    """Return whether `source` has a transaction in each row, and every column but the weights is an item column."""
    if source.keys or source.utilities is not None:
        return False
    return len(set(source.label_columns) - set(source.candidate_columns)) <= (source.weights is not None)
