"""The numbering of items."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Self

import numpy as np

from rulealg.data.attributes import NO_ATTRIBUTES, ColumnName as ColumnName, ItemAttributes
from rulealg.data.labels import Labels
from rulealg.errors import InvalidValue, format_names
from rulealg.messages import Call
from rulealg.model.items import Item, Label
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, Bools


@dataclass(frozen=True)
class Vocabulary:
    """A sequence of items, sorted by column and then by value. An item's index is its *code*.

    An `Item` object is created only on access.

    Attributes
    ----------
    columns : tuple of (name, Labels)
        The values of each column's items, sorted by name.
    is_mined : bool
        Whether the columns are all those of a search, and not only those that some patterns use.
    attributes : ItemAttributes
        The attached attributes and display names of the items. They do not affect equality.
    """

    columns: tuple[tuple[ColumnName, Labels], ...]
    is_mined: bool = field(default=False, compare=False)
    attributes: ItemAttributes = field(default=NO_ATTRIBUTES, compare=False)

    @classmethod
    def from_columns(cls, columns: Mapping[ColumnName, Labels], *, is_mined: bool = False) -> Self:
        """Return the vocabulary with the values `columns[name]` in each column."""
        names = sorted(columns, key=lambda name: name or "")
        return cls(tuple((name, columns[name]) for name in names), is_mined)

    @classmethod
    def from_items(cls, items: Iterable[Item]) -> Self:
        """Return the vocabulary of the distinct `items`."""
        values_by_column: dict[ColumnName, list[Label]] = defaultdict(list)
        for item in items:
            values_by_column[item.column].append(item.value)
        return cls.from_columns({name: Labels.from_values(values) for name, values in values_by_column.items()})

    def __getstate__(self) -> dict[str, object]:
        return {"columns": self.columns, "is_mined": self.is_mined, "attributes": self.attributes}  # without caches

    def with_attributes(self, attributes: ItemAttributes) -> Vocabulary:
        """Return the same items with `attributes`, and with their present ones for what those lack."""
        merged = attributes | self.attributes
        return self if merged is self.attributes or not merged else Vocabulary(self.columns, self.is_mined, merged)

    @cached
    def column_offsets(self) -> list[int]:
        """The first code of each column, followed by the number of items."""
        return list(accumulate((len(labels) for _, labels in self.columns), initial=0))

    @cached
    def _items_by_code(self) -> dict[int, Item]:
        return {}

    def __len__(self) -> int:
        return self.column_offsets[-1]

    def __getitem__(self, code: int) -> Item:
        if code not in self._items_by_code:
            column_index = bisect_right(self.column_offsets, code) - 1
            name, labels = self.columns[column_index]
            self._items_by_code[code] = self._create_item(name, labels.values[code - self.column_offsets[column_index]])
        return self._items_by_code[code]

    def __iter__(self) -> Iterator[Item]:
        create_item = self._create_item if self.attributes.display_names else Item
        return (create_item(name, value) for name, labels in self.columns for value in labels.values)

    def _create_item(self, name: ColumnName, value: Label) -> Item:
        return Item(name, value, self.attributes.get_display_name(name, value))

    def iter_columns(self) -> Iterator[tuple[ColumnName, Labels, int]]:
        """Yield each column's name, its values and its first code."""
        return ((name, labels, offset) for (name, labels), offset in zip(self.columns, self.column_offsets))

    @cached
    def _labels_and_offsets(self) -> dict[ColumnName, tuple[Labels, int]]:
        return {name: (labels, offset) for name, labels, offset in self.iter_columns()}

    def has_column(self, name: ColumnName) -> bool:
        """Return whether the vocabulary has a column `name`, even one without items."""
        return name in self._labels_and_offsets

    def select_items(self, mask: Bools) -> Vocabulary:
        """Return the same columns with only the items that `mask` marks."""
        columns = tuple(
            (name, Labels(labels.array[mask[offset : offset + len(labels)]]))
            for name, labels, offset in self.iter_columns()
        )
        return Vocabulary(columns, self.is_mined, self.attributes.select_items(columns))

    def mark_column_items(self, names: Iterable[ColumnName]) -> Bools:
        """Return a mask of the items whose column is in `names`."""
        name_set = set(names)
        is_selected_column = np.array([name in name_set for name, _ in self.columns], np.bool_)
        return is_selected_column.repeat([len(labels) for _, labels in self.columns])

    def find_code(self, item: Item) -> int:
        """Return the code of `item`, or -1 if the vocabulary lacks it.

        An item without a column is looked up in every column. A label also finds the test of that name, and text that
        is no label finds the item that prints as it, such as "plan=basic" or a display name.

        Raises
        ------
        InvalidValue
            If several items match.
        """
        if item.column is None:
            searched_columns = list(self._labels_and_offsets.values())
        elif self.has_column(item.column):
            searched_columns = [self._labels_and_offsets[item.column]]
        else:
            return -1
        codes = [offset + code for labels, offset in searched_columns for code in labels.find_by_name(item.value)]
        if not codes and item.column is None and isinstance(item.value, str):
            codes = self._find_printed(item.value)
        if not codes and self.attributes.display_names:
            named_codes = self._codes_by_display_name.get(item.value, [])
            codes = [code for code in named_codes if item.column in (None, self[code].column)]
        if len(codes) > 1:
            raise InvalidValue(
                f"{item.value!r} could be any of {format_names(self[code] for code in codes)}.",
                hint=t"Choose one with {Call('ra.item', 'column, label')}.",
            )
        return codes[0] if codes else -1

    @cached
    def _codes_by_display_name(self) -> dict[Label, list[int]]:
        """The codes of the items with a display name, by that name and by their printed form."""
        codes_by_name = defaultdict(list)
        for code, item in enumerate(self):
            if item.display_name is not None:
                for spelling in {repr(item), repr(Item(None, item.value, item.display_name))}:
                    codes_by_name[spelling].append(code)
        return dict(codes_by_name)

    def _find_printed(self, text: str) -> list[int]:
        """Return the codes of the items that print as `text`."""
        return [
            offset + code
            for name, labels, offset in self.iter_columns()
            for code in labels.find_printed(text, name if name is not None and name in text else None)
        ]

    def translate_codes(self, other: Vocabulary) -> I32:
        """Return, for each item of `other`, the code of the equal item in this vocabulary, or -1."""
        codes = np.full(len(other), -1, np.int32)
        for name, other_labels, other_offset in other.iter_columns():
            if not self.has_column(name):
                continue
            labels, offset = self._labels_and_offsets[name]
            label_codes = np.arange(len(labels)) if labels is other_labels else labels.find_codes(other_labels.values)
            codes[other_offset : other_offset + len(other_labels)] = np.where(label_codes < 0, -1, label_codes + offset)
        return codes

    def __or__(self, other: Vocabulary) -> Vocabulary:
        """Return the union of two vocabularies."""
        if other is self:
            return self
        columns = dict(self.columns)
        for name, other_labels in other.columns:
            labels = columns.setdefault(name, other_labels)
            if labels is not other_labels:
                columns[name] = Labels.from_values([*labels.values, *other_labels.values])
        union = Vocabulary.from_columns(columns, is_mined=self.is_mined and other.is_mined)
        return union.with_attributes(self.attributes | other.attributes)
