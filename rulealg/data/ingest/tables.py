"""Sources from tables: wide ones with a transaction in each row, and long ones grouped by a key."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import compute_new_indices, compute_offsets, indices_to_mask
from rulealg.data.ingest.input_tables import PlaceholderGetter, TableAdapter, create_table_adapter
from rulealg.data.ingest.list_columns import (
    ItemSeparator,
    ListColumn,
    check_item_separator,
    get_expanded_sizes,
    split_column,
)
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.data.source import (
    ColumnNames,
    LazyColumn,
    Source,
    as_column_names,
    as_placeholders,
    as_weights,
    make_unique_name,
)
from rulealg.data.utilities import RowDescriber, evaluate_utility, get_utility_columns
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue, format_names
from rulealg.expressions.conditions import ColumnExpression
from rulealg.messages import Keyword, Parameter
from rulealg.model.items import Label, get_label_sort_key
from rulealg_kernels.arrays import I32, I64, Bools


class TableOptions(TypedDict, total=False):
    """The keywords of `Database.from_table`, besides `group_by` and `items`, that readers pass on."""

    utility: str | ColumnExpression | None
    weights: str | None
    missing: Label
    missing_as_item: bool | ColumnNames
    ordered: Mapping[str, Sequence[Label]] | None
    drop_unkeyed: bool
    item_sep: ItemSeparator


def _describe_data_row(row: int) -> str:
    return f"data row {row + 1:,}"


def create_table_source(
    table: object,
    group_by: ColumnNames,
    items: ColumnNames,
    notes: tuple[str, ...] = (),
    describe_row: RowDescriber = _describe_data_row,
    *,
    utility: str | ColumnExpression | None = None,
    weights: str | None = None,
    missing: Label = None,
    missing_as_item: bool | ColumnNames = False,
    ordered: Mapping[str, Sequence[Label]] | None = None,
    drop_unkeyed: bool = False,
    item_sep: ItemSeparator = None,
    is_expanded: bool = False,
) -> Source:
    """Build the source of a table.

    Parameters
    ----------
    table : data frame or mapping
        A frame, or a mapping from names to lists, arrays, `EncodedColumn`s or `ListColumn`s.
    group_by, items, utility, weights, missing, missing_as_item, ordered, drop_unkeyed
        As for `Database.from_table`.
    notes : tuple of str
        What a reader skipped or changed.
    describe_row : callable
        Formats the index of a row of `table` for an error message.
    item_sep : str or False, optional
        An item column of lists, of list text, or of text joined by `item_sep` expands to one row for each element. That
        applies to the columns in `items` or, without it, to the only column that can hold items. With False, no text is
        split.
    is_expanded : bool, default False
        Whether the caller has expanded the lists. A row without an item is then an empty list, and has no utility.
    """
    check_item_separator(item_sep)
    keys = as_column_names(group_by)
    non_item_names = {*keys, weights, *get_utility_columns(utility)}
    input_table = create_table_adapter(table, _create_placeholder_getter(missing, non_item_names), ordered or ())
    builder = _SourceBuilder(input_table, keys, items, non_item_names, notes, describe_row)
    builder.check_keys(drop_unkeyed)
    item_lists = builder.encode_item_lists(item_sep)
    utility_lists = (
        _encode_lists(builder.table, get_utility_columns(utility), item_sep, as_numbers=True) if item_lists else {}
    )

    source = builder.create_source(labels_only=bool(item_lists))
    if weights is not None:
        source = replace(source, weights=_get_transaction_weights(source, weights))
    if item_lists:
        if utility is not None:
            _check_utility_lists(item_lists, utility_lists, builder.describe_row)
        source = builder.expand_lists(source, item_lists, utility_lists)
    source = builder.record_dropped_columns(source)

    ordered_columns = {
        source.resolve_name(name): _apply_order(source, name, order) for name, order in (ordered or {}).items()
    }
    source = replace(source, item_columns=builder.resolve_item_columns(source))
    if utility is not None:
        source = builder.add_utilities(source, utility, has_lists=bool(item_lists) or is_expanded)
    missing_item_columns = (
        builder.candidate_names if missing_as_item is True else source.resolve_names(missing_as_item or ())
    )
    return replace(
        source, columns={**source.columns, **ordered_columns}, missing_item_columns=frozenset(missing_item_columns)
    )


def _create_placeholder_getter(missing: Label, non_item_names: Collection[str | None]) -> PlaceholderGetter:
    """Return the function that gives a column's placeholders. In a key, a weight or a utility, they are only text."""
    placeholders = as_placeholders(missing)
    text_placeholders = frozenset(label for label in placeholders if isinstance(label, str))
    return lambda name: text_placeholders if name in non_item_names else placeholders


class _SourceBuilder:
    """The steps of `create_table_source` that change the rows or the columns, and the state that they share.

    Attributes
    ----------
    table : TableAdapter
        The user's table, without the rows that were dropped.
    candidate_names : tuple of str
        The columns that can hold items.
    describe_row : callable
        Formats the index of a current row as its position in the user's table.
    """

    def __init__(
        self,
        table: TableAdapter,
        keys: tuple[str, ...],
        items: ColumnNames,
        non_item_names: Collection[str | None],
        notes: tuple[str, ...],
        describe_row: RowDescriber,
    ) -> None:
        self.table = table
        self.candidate_names = tuple(name for name in table.names if name not in non_item_names)
        self.describe_row = describe_row
        self._keys = keys
        self._items = items
        self._notes = list(notes)

    def check_keys(self, drop_unkeyed: bool) -> None:
        """Raise InvalidValue if a row has a missing key or, with `drop_unkeyed`, drop such rows."""
        for key in self._keys:
            column = self.table.encode_column(key)
            if not column.has_missing:
                continue
            unkeyed_rows = np.flatnonzero(column.codes < 0)
            if not drop_unkeyed:
                raise InvalidValue(
                    f"{len(unkeyed_rows):,} of the rows have no {key!r}, the first being "
                    f"{self.describe_row(int(unkeyed_rows[0]))}, so they are in no transaction.",
                    hint=t"Fill them in, or leave them out with {Keyword('drop_unkeyed', True)}.",
                )
            keyed_rows = np.flatnonzero(column.codes >= 0)
            self._notes.append(f"Left out {len(unkeyed_rows):,} rows with no {key!r}.")
            self.table = self.table.take(keyed_rows)
            self.describe_row = partial(_describe_selected_row, self.describe_row, keyed_rows)

    def encode_item_lists(self, item_sep: ItemSeparator) -> dict[str, ListColumn]:
        """Return the columns of lists among those in `items` or, without it, the only candidate column if it is one."""
        if self._items is not None:
            names = as_column_names(self._items)
        elif len(self.candidate_names) == 1:
            names = self.candidate_names
        elif item_sep:
            raise InvalidValue(
                t"{Parameter('item_sep')} needs {Keyword('items')} to name the column to split, one of: "
                t"{format_names(self.candidate_names)}.",
                parameter="item_sep",
            )
        else:
            names = ()
        return _encode_lists(self.table, [name for name in names if name not in self._keys], item_sep)

    def create_source(self, *, labels_only: bool) -> Source:
        """Return the source of the table's rows, grouped by the keys. `labels_only` is as for `TableAdapter.detach`."""
        if self._keys:
            transactions, transaction_count = group_rows([self.table.encode_column(key) for key in self._keys])
        else:
            transaction_count = self.table.row_count
            transactions = np.arange(transaction_count, dtype=np.int32)
        columns, frame = self.table.detach(labels_only=labels_only)
        return Source(columns, transactions, transaction_count, self._keys, frame=frame, notes=tuple(self._notes))

    def expand_lists(
        self, source: Source, item_lists: dict[str, ListColumn], utility_lists: dict[str, ListColumn]
    ) -> Source:
        """Return a long table in which each row of `source` becomes one row for each element of its longest list.

        The other columns repeat their values, or are dropped if they hold lists or records. A table without keys gets
        one that holds each row's position.
        """
        sizes = get_expanded_sizes(item_lists.values())
        self.describe_row = partial(_describe_expanded_row, self.describe_row, sizes)
        lists = item_lists | utility_lists
        transactions = np.repeat(source.transaction_indices, sizes)
        columns: dict[ColumnName, LazyColumn] = {}
        keys = source.keys
        if not keys:
            position_key = get_position_key(self.table.names)
            columns[position_key] = EncodedColumn(Labels(np.arange(source.transaction_count)), transactions)
            keys = (position_key,)
        for name in self.table.names:
            if name in lists:
                columns[name] = lists[name].pad_elements(sizes)
            elif name in source.columns:
                columns[name] = partial(_repeat_column, source.columns[name], sizes)
        return replace(source, columns=columns, transaction_indices=transactions, keys=keys, frame=None)

    def record_dropped_columns(self, source: Source) -> Source:
        """Return `source` with a note for each nested column that it lacks. Without `items`, one is an error."""
        dropped_names = [name for name in self.table.names if name not in source.columns]
        if not dropped_names:
            return source
        if self._items is None:
            raise InvalidValue(
                f"Column {dropped_names[0]!r} holds lists.",
                hint=t"Pass {Keyword('items', dropped_names[0])} to mine their elements, or name other columns with "
                t"{Keyword('items')}.",
            )
        self.candidate_names = tuple(name for name in self.candidate_names if name in source.columns)
        return replace(source, notes=(*source.notes, *map(describe_nested_column, dropped_names)))

    def resolve_item_columns(self, source: Source) -> tuple[ColumnName, ...] | None:
        """Return the columns to mine by default, or None for a long table with several candidates and no `items`."""
        if self._items is not None:
            return source.resolve_names(self._items)
        return None if self._keys and len(self.candidate_names) > 1 else self.candidate_names

    def add_utilities(self, source: Source, utility: str | ColumnExpression, *, has_lists: bool) -> Source:
        """Return `source` with the utility of each row. If it `has_lists`, a row without an item has none."""
        if source.item_columns is None or len(source.item_columns) != 1:
            raise InvalidValue(
                "A row's utility belongs to one item.",
                parameter="items",
                hint=t"Name its column with {Keyword('items')}: {format_names(self.candidate_names)}.",
            )
        has_element = source.get_column(source.item_columns[0]).codes >= 0 if has_lists else None
        return replace(source, utilities=compute_utilities(source, utility, has_element, self.describe_row))


def _describe_selected_row(describe_row: RowDescriber, selected_rows: NDArray[np.intp], row: int) -> str:
    """Describe row number `row` of a selection by its index before the selection."""
    return describe_row(int(selected_rows[row]))


def _describe_expanded_row(describe_row: RowDescriber, sizes: I64, row: int) -> str:
    """Describe row number `row` of an expanded table by the row of the list that it came from."""
    return describe_row(int(np.searchsorted(compute_offsets(sizes), row, "right")) - 1)


def _encode_lists(
    table: TableAdapter, names: Collection[str], item_sep: ItemSeparator, *, as_numbers: bool = False
) -> dict[str, ListColumn]:
    """Encode those of the columns `names` that hold lists, list text or joined text."""
    lists = {}
    for name in names:
        column: EncodedColumn | ListColumn | None = table.encode_lists(name)
        if column is None and item_sep is not False and table.may_hold_text(name):
            column = split_column(table.encode_column(name), name, item_sep, as_numbers=as_numbers)
        if isinstance(column, ListColumn):
            lists[name] = column.replace_placeholders(table.get_placeholders(name))
    return lists


def _check_utility_lists(
    item_lists: Mapping[str, ListColumn], utility_lists: Mapping[str, ListColumn], describe_row: RowDescriber
) -> None:
    """Raise InvalidValue unless `utility_lists` has a number for each element of the item column."""
    item_name, item_column = next(iter(item_lists.items()))
    if not utility_lists:
        raise create_scalar_utility_error(item_name)
    for name, column in utility_lists.items():
        mismatched_rows = np.flatnonzero(column.sizes != item_column.sizes)
        if len(mismatched_rows):
            location = describe_row(mismatched_rows[0])
            raise InvalidValue(f"The lists of {name!r} and {item_name!r} differ in length in {location}.")


def create_scalar_utility_error(item_name: str) -> InvalidValue:
    """Return the error for a single utility beside a list of items, which would count in full for each item."""
    return InvalidValue(
        f"Column {item_name!r} holds lists, so utility must name a column of lists, with a number for each item.",
        parameter="utility",
    )


def describe_nested_column(name: str) -> str:
    """Return the note that column `name` was dropped."""
    return f"Left out column {name!r}, which holds lists or records."


def get_position_key(names: Collection[ColumnName]) -> str:
    """Return the name, which is not in `names`, of the key that numbers the rows of a table with lists."""
    return make_unique_name("transaction", names)


def _repeat_column(column: LazyColumn, sizes: I64) -> EncodedColumn:
    """Return `column` with row i repeated `sizes[i]` times."""
    encoded = column if isinstance(column, EncodedColumn) else column()
    return replace(encoded, codes=np.repeat(encoded.codes, sizes))


def compute_utilities(
    source: Source, utility: str | ColumnExpression, has_element: Bools | None, describe_row: RowDescriber
) -> FixedPointArray:
    """Compute each row's utility. It is 0 where `has_element` is false, which is the row of an empty list."""

    def get_column(name: str) -> EncodedColumn:
        return source.get_column(source.resolve_name(name))

    if has_element is None or has_element.all():
        return evaluate_utility(utility, get_column, describe_row)
    element_rows = np.flatnonzero(has_element)
    describe_element_row = partial(_describe_selected_row, describe_row, element_rows)
    utilities = evaluate_utility(utility, lambda name: get_column(name).take(element_rows), describe_element_row)
    element_indices = np.where(has_element, compute_new_indices(has_element), -1)
    return replace(utilities, units=lookup_codes(utilities.units, element_indices, 0))


def _apply_order(source: Source, name: str, order: Sequence[Label]) -> EncodedColumn:
    """Return column `name` as ordered categories, after checking that `order` lists each of its labels once."""
    column = source.get_column(source.resolve_name(name))
    if not isinstance(order, list | tuple) or len(set(order)) < len(order):
        raise InvalidType(
            t"{Keyword('ordered')} takes a list of different labels for {name!r}, lowest first; got {order!r:.80}.",
            parameter="ordered",
        )
    unordered_labels = sorted(column.labels.codes.keys() - set(order), key=get_label_sort_key)
    if unordered_labels:
        raise InvalidValue(
            t"{Keyword('ordered')} lacks {format_names(unordered_labels)} of column {name!r}.", parameter="ordered"
        )
    return replace(column, order=tuple(order))


def group_rows(keys: list[EncodedColumn]) -> tuple[I32, int]:
    """Return each row's index among the sorted distinct combinations of `keys`, and the number of those."""
    first_key = keys[0]
    if len(keys) == 1 and indices_to_mask(first_key.codes, len(first_key.labels)).all():
        return first_key.codes, len(first_key.labels)
    groups = EncodedColumn.from_values(first_key.codes)
    for key in keys[1:]:
        groups = EncodedColumn.from_values(groups.codes.astype(np.int64) * len(key.labels) + key.codes)
    return groups.codes, len(groups.labels)


def _get_transaction_weights(source: Source, name: str) -> I64:
    """Return the weight of each transaction from column `name`, which must be constant within a transaction."""
    column = source.get_column(source.resolve_name(name))
    rows = source.find_representative_rows()
    conflicting_rows = np.flatnonzero(column.codes != column.codes[rows][source.transaction_indices])
    if len(conflicting_rows):
        (key,) = source.get_transaction_ids(source.transaction_indices[conflicting_rows[:1]])
        raise InvalidValue(f"A transaction has one weight, but {name!r} varies within {key!r}.", parameter="weights")
    values = column.decode_rows(rows)
    if values.dtype == object and column.labels.kinds == {"number"} and not column.has_missing:  # decimals
        values = values.astype(np.float64)
    return as_weights(values, source.transaction_count)
