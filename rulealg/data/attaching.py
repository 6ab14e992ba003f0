"""Attach a table of attributes to the items of a view."""

from collections import Counter

import numpy as np

from rulealg.data.attributes import Attribute, Conflict, ItemAttributes, create_attribute
from rulealg.data.ingest.tables import create_table_source
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.source import BASKET_COLUMN, Source
from rulealg.data.view import BaseView, View
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue, UnknownColumn, format_names, pluralize, suggest_names
from rulealg.messages import Keyword, Parameter
from rulealg.model.items import Term


def attach_attributes(view: BaseView, table: object, on: str, column: str | None, label: str | None) -> BaseView:
    """Return `view` with the columns of `table` as attributes of the items of one column.

    The arguments are those of `BaseDatabase.with_attributes`, with a view in place of a database as `table`.
    """
    if isinstance(table, BaseView):
        table_view = table.require_rows("A table of attributes")
    else:
        table_view = View(create_table_source(table, None, None, item_sep=False))
    source = table_view.source
    _check_table_column(on, "on", source)
    if label is not None:
        _check_table_column(label, "label", source)
    item_column = _resolve_item_column(view, on, column)
    keys = source.get_column(on).take(table_view.rows)
    view.load_all_labels([item_column])
    labels = view.source.get_column(item_column).labels
    _check_shared_labels(keys.labels, on, view, item_column)

    attributes = {}
    for name in map(str, source.label_columns):
        attribute = create_attribute(keys, source.get_column(name).take(table_view.rows))
        if isinstance(attribute, Conflict):
            raise InvalidValue(
                f"The key {on!r} repeats with differing values in column {name!r}: {attribute}.",
                parameter="table",
                hint="Keep one row for each label, or drop the column.",
            )
        attributes[name] = attribute
    display_names = {} if label is None else {item_column: _create_display_names(attributes[label], labels)}
    if on == (item_column or BASKET_COLUMN):  # the item column is an attribute already, also of labels without a row
        del attributes[on]
    attached = ItemAttributes({(item_column, name): attribute for name, attribute in attributes.items()}, display_names)
    return view.replace_attributes(view.attributes.replace_attributes(attached))


def _check_is_name(name: object, parameter: str) -> None:
    if not isinstance(name, str):
        raise InvalidType(t"{Parameter(parameter)} must be the name of a column; got {name!r}.", parameter=parameter)


def _check_table_column(name: object, parameter: str, source: Source) -> None:
    """Raise an error unless the argument `parameter` is the `name` of a column of the attribute table `source`."""
    _check_is_name(name, parameter)
    if name not in source.label_columns:
        raise UnknownColumn(
            f"The table of attributes has no column {name!r}.",
            parameter=parameter,
            hint=suggest_names(name, source.label_columns),
        )


def _resolve_item_column(view: BaseView, on: str, column: str | None) -> ColumnName:
    """Return the key of `column` or, if that is None, of the item column called `on`, or of the only one."""
    source = view.source
    if column is not None:
        _check_is_name(column, "column")
        return source.resolve_name(column)
    names = source.candidate_columns
    if on in names:
        return on
    if on in source.columns and on not in source.keys:
        names = (*names, on)
    if len(names) != 1:
        raise InvalidValue(
            t"Specify the column whose labels have these attributes with {Keyword('column')}: {format_names(names)}.",
            parameter="column",
        )
    return names[0]


def _check_shared_labels(keys: Labels, on: str, view: BaseView, item_column: ColumnName) -> None:
    """Raise InvalidValue if the table has `keys`, but none is a label or a group of the data's `item_column`."""
    labels = view.source.get_column(item_column).labels
    derived_items = view.derived[item_column].values if item_column in view.derived else []
    group_names = [item.name for item in derived_items if isinstance(item, Term)]
    if not len(keys) or not len(labels) or keys.find_codes([*labels.values, *group_names]).max() >= 0:
        return
    raise InvalidValue(
        f"The key {on!r} has none of the data's labels ({format_names(labels.values, 3)}). "
        f"It has {format_names(keys.values, 3)}.",
        parameter="on",
        hint="Name another key." if keys.kinds & labels.kinds else "The labels differ in type: convert one side.",
    )


def _create_display_names(attribute: Attribute, labels: Labels) -> Attribute:
    """Return `attribute` as text. A name that several of the data's `labels` would share is followed by the label."""
    values = attribute.values
    names = [None if code < 0 else str(values.labels.values[code]) for code in values.codes.tolist()]
    name_by_label = dict(zip(attribute.keys.values, names))
    name_counts = Counter(name_by_label.get(label) or str(label) for label in labels.values)
    distinct_names = [
        f"{name} ({label})" if name and name_counts[name] > 1 else name or None for label, name in name_by_label.items()
    ]
    return Attribute(attribute.keys, EncodedColumn.from_values(distinct_names))


def describe_attributes(view: View) -> list[str]:
    """Return a note for each attached table: its attributes, and how many of the view's labels have none of them."""
    names_by_table: dict[tuple[ColumnName, Labels], list[str]] = {}
    for (column, name), attribute in view.attributes.attributes.items():
        names_by_table.setdefault((column, attribute.keys), []).append(name)
    notes = []
    for (column, _), names in names_by_table.items():
        source_column = view.source.get_column(column)
        labels = source_column.labels
        is_present = source_column.count_labels(view.rows) > 0
        is_missing = is_present.copy()
        for name in names:
            is_missing &= view.attributes.attributes[column, name].lookup_values(labels).codes < 0
        note = f"The labels of {column or BASKET_COLUMN!r} have the attributes {format_names(names)}."
        if is_missing.any():
            note += (
                f" They are missing for {np.count_nonzero(is_missing):,} of "
                f"{pluralize(int(np.count_nonzero(is_present)), 'label')}: "
                f"{format_names(labels.array[is_missing].tolist(), 3)}."
            )
        notes.append(note)
    return notes
