"""The storage of item attributes: values that belong to a label, and not to a row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from rulealg.arrays.ragged import compute_new_indices, indices_to_mask
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.model.items import Label, Not, Term, strip_negation
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32

type ColumnName = str | None
"""The name of a column, or None for the only column of baskets."""


@dataclass(frozen=True, eq=False)
class Attribute:
    """One attribute of the items of one column.

    Attributes
    ----------
    keys : Labels
        The item values that have a row.
    values : EncodedColumn
        The attribute's value for each of `keys`.
    is_partial : bool
        Whether rows were dropped, so that a value that `values` lacks need not be misspelled.
    """

    keys: Labels
    values: EncodedColumn
    is_partial: bool = False

    def __reduce__(self) -> tuple[object, ...]:
        return Attribute, (self.keys, self.values, self.is_partial)  # without the cache

    @cached
    def _columns_by_items(self) -> WeakKeyDictionary[Labels, EncodedColumn]:
        return WeakKeyDictionary()

    def lookup_values(self, items: Labels) -> EncodedColumn:
        """Return the value for each of the item values `items`.

        A group without a row has the value on which its members agree, if they do. Any other item without a row, such
        as a negation or an interval, has a missing value.
        """
        if items is self.keys:
            return self.values
        column = self._columns_by_items.get(items)
        if column is None:
            rows = self.keys.find_codes(items.values)
            codes = lookup_codes(self.values.codes, rows)
            for index, test in enumerate(items.values[items.plain_count :], items.plain_count):
                if isinstance(test, Term) and rows[index] < 0:
                    codes[index] = self._find_group_code(test)
            column = self._columns_by_items[items] = replace(self.values, codes=codes)
        return column

    def _find_group_code(self, group: Term) -> int:
        """Return the code of the value in the row with the name of `group`, or of its members' only value, or -1."""
        if group.level is None and group.name in self.keys.codes:
            return int(self.values.codes[self.keys.codes[group.name]])
        codes = lookup_codes(self.values.codes, self.keys.find_codes(group.members))
        distinct_codes = np.unique(codes[codes >= 0])
        return int(distinct_codes[0]) if len(distinct_codes) == 1 else -1

    def select_items(self, items: Labels) -> Attribute:
        """Return the attribute of only `items`, which holds no value of any other item."""
        column = self.lookup_values(items)
        is_used = indices_to_mask(column.codes, len(column.labels) + 1)[:-1]  # the extra entry absorbs the code -1
        codes = lookup_codes(compute_new_indices(is_used), column.codes)
        return Attribute(items, replace(column, labels=Labels(column.labels.array[is_used]), codes=codes), True)

    def merge_rows(self, other: Attribute) -> Attribute:
        """Return these rows, and those of `other` whose keys they lack."""
        if other is self:
            return self
        new_rows = np.flatnonzero(self.keys.find_codes(other.keys.values) < 0)
        if not len(new_rows):
            return self
        key_values = [*self.keys.values, *map(other.keys.values.__getitem__, new_rows.tolist())]
        keys = Labels.from_values(key_values)
        values = concat_columns([self.values, other.values.take(new_rows)])
        return Attribute(
            keys, values.take(np.argsort(keys.find_codes(key_values))), self.is_partial or other.is_partial
        )


@dataclass(frozen=True, eq=False)
class ItemAttributes:
    """The attributes that are attached to the items of a view or of a vocabulary. It is false if there are none.

    Attributes
    ----------
    attributes : mapping
        Each attribute, by its item column and its name.
    display_names : mapping
        For an item column, the text that is printed and exported in place of each label.
    """

    attributes: Mapping[tuple[ColumnName, str], Attribute] = field(default_factory=dict)
    display_names: Mapping[ColumnName, Attribute] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.attributes or self.display_names)

    @property
    def item_columns(self) -> set[ColumnName]:
        """The item columns that have an attribute or display names."""
        return {column for column, _ in self.attributes} | self.display_names.keys()

    def get_attributes(self, name: str) -> dict[ColumnName, Attribute]:
        """Return the attribute called `name` of each item column that has one."""
        return {column: attribute for (column, key), attribute in self.attributes.items() if key == name}

    def get_display_name(self, column: ColumnName, value: Label) -> str | None:
        """Return the display name of an item value, or of the label that it negates, or None if it has none."""
        names = self.display_names.get(column)
        row = None if names is None else names.keys.codes.get(strip_negation(value))
        if names is None or row is None or names.values.codes[row] < 0:
            return None
        name: str = names.values.labels.values[names.values.codes[row]]
        return name

    def select_items(self, columns: Iterable[tuple[ColumnName, Labels]]) -> ItemAttributes:
        """Return the same attributes, with rows for only the given item values of each column."""
        if not self:
            return self
        items = dict.fromkeys(self.item_columns, Labels.from_values([]))
        items.update((column, Labels(labels.array)) for column, labels in columns)  # without a taxonomy's links
        return ItemAttributes(
            {key: attribute.select_items(items[key[0]]) for key, attribute in self.attributes.items()},
            {column: _select_display_names(names, items[column]) for column, names in self.display_names.items()},
        )

    def rename_columns(self, new_names: Mapping[ColumnName, ColumnName]) -> ItemAttributes:
        """Return the attributes of the item columns that are keys of `new_names`, under their new names."""
        return ItemAttributes(
            {(new_names[old], name): values for (old, name), values in self.attributes.items() if old in new_names},
            {new_names[old]: names for old, names in self.display_names.items() if old in new_names},
        )

    def replace_attributes(self, other: ItemAttributes) -> ItemAttributes:
        """Return the attributes of both. One that `other` has too is replaced entirely."""
        return ItemAttributes({**self.attributes, **other.attributes}, {**self.display_names, **other.display_names})

    def __or__(self, other: ItemAttributes) -> ItemAttributes:
        """Return the attributes and the rows of both. Where both have a row for a label, the left one is kept."""
        if other is self or not other:
            return self
        if not self:
            return other
        return ItemAttributes(
            _merge_mappings(self.attributes, other.attributes), _merge_mappings(self.display_names, other.display_names)
        )


NO_ATTRIBUTES = ItemAttributes()


def _merge_mappings[Key](first: Mapping[Key, Attribute], second: Mapping[Key, Attribute]) -> dict[Key, Attribute]:
    merged = dict(first)
    for key, attribute in second.items():
        merged[key] = merged.get(key, attribute).merge_rows(attribute)
    return merged


def _select_display_names(names: Attribute, items: Labels) -> Attribute:
    """Return the display names of the plain labels among `items`, and of the labels that they negate."""
    negated_labels = [test.value for test in items.values[items.plain_count :] if isinstance(test, Not)]
    labels = [*items.values[: items.plain_count], *negated_labels]
    return names.select_items(Labels.from_values(label for label in labels if label in names.keys.codes))


def concat_columns(columns: list[EncodedColumn]) -> EncodedColumn:
    """Return the rows of one or more `columns` in order, over the union of their labels."""
    labelled_columns = [column for column in columns if len(column.labels)] or columns
    first = labelled_columns[0]
    if all(column.labels is first.labels for column in labelled_columns):
        return replace(first, codes=np.concatenate([column.codes for column in columns]))
    labels = Labels.from_values(label for column in columns for label in column.labels.values)
    codes: list[I32] = [lookup_codes(labels.find_codes(column.labels.values), column.codes) for column in columns]
    order = first.order if all(column.order == first.order for column in labelled_columns) else None
    return EncodedColumn(labels, np.concatenate(codes), order, first.is_category)


def find_distinct_pairs(keys: EncodedColumn, values: EncodedColumn) -> tuple[EncodedColumn, EncodedColumn]:
    """Return one or two rows for each key that has a value: two, with different values, if it has several."""
    is_present = (keys.codes >= 0) & (values.codes >= 0)
    key_codes = keys.codes[is_present]
    value_codes = values.codes[is_present]
    lowest_codes = np.full(len(keys.labels), np.iinfo(np.int32).max, np.int32)
    highest_codes = np.full(len(keys.labels), -1, np.int32)
    np.minimum.at(lowest_codes, key_codes, value_codes)
    np.maximum.at(highest_codes, key_codes, value_codes)
    present_keys = np.flatnonzero(highest_codes >= 0)
    conflicting_keys = np.flatnonzero(highest_codes > lowest_codes)
    return (
        replace(keys, codes=np.concatenate([present_keys, conflicting_keys], dtype=np.int32)),
        replace(values, codes=np.concatenate([lowest_codes[present_keys], highest_codes[conflicting_keys]])),
    )


@dataclass(frozen=True)
class Conflict:
    """A label that has two values in a column, which is therefore not an attribute."""

    label: Label
    first_value: Label
    second_value: Label

    def __str__(self) -> str:
        return f"{self.label!r} has both {self.first_value!r} and {self.second_value!r}"


def create_attribute(keys: EncodedColumn, values: EncodedColumn) -> Attribute | Conflict:
    """Return the attribute with each key's value in these rows, or a key with two. Missing values are skipped."""
    keys, values = find_distinct_pairs(keys, values)
    codes = np.full(len(keys.labels), -1, np.int32)
    codes[keys.codes] = values.codes
    if len(keys.codes) == np.count_nonzero(codes >= 0):
        return Attribute(keys.labels, replace(values, codes=codes))
    key_code = int(np.argmax(np.bincount(keys.codes)))
    first_code, second_code = values.codes[keys.codes == key_code].tolist()
    return Conflict(keys.labels.values[key_code], values.labels.values[first_code], values.labels.values[second_code])
