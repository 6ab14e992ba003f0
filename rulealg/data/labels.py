"""Dictionary-encoded columns: each row holds a code into the column's sorted distinct labels."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from datetime import date, datetime, time, timezone, tzinfo
from decimal import Decimal
from itertools import compress, count, repeat
from math import isfinite
from operator import is_not
from types import NoneType
from typing import Self

import numpy as np

from rulealg.arrays.ragged import compute_new_indices, indices_to_mask, mark_run_starts
from rulealg.arrays.types import Array, Indices
from rulealg.errors import InvalidType, InvalidValue
from rulealg.model.items import (
    Interval,
    Item,
    ItemKind,
    Label,
    Missing,
    Term,
    as_label,
    fix_ambiguous_offset,
    get_label_aliases,
    get_label_sort_key,
    get_label_type,
    is_missing,
    list_spellings,
)
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64, Bools

type RowSelector = Indices | Bools | slice

_MAX_TABLE_ENTRIES_PER_ROW = 4  # integers below this many times the row count are encoded by a table, without sorting


@dataclass(frozen=True, eq=False)
class Labels:
    """Distinct values in ascending order. A value's index is its *code*.

    Plain labels come first. Tests on labels (intervals, terms, `Missing` and negations) follow them.

    Attributes
    ----------
    array : ndarray
        The values, with a numeric dtype if that represents them exactly, and otherwise as objects.
    """

    array: Array

    @classmethod
    def from_values(cls, values: Iterable[Label]) -> Self:
        """Return the distinct `values`, sorted. This is fast if they are nearly in order."""
        return cls(as_label_array(sorted(dict.fromkeys(values), key=get_label_sort_key)))

    def __len__(self) -> int:
        return len(self.array)

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # without the cached properties

    @cached
    def values(self) -> list[Label]:
        """The values as Python objects in canonical form, in which 2.0 is 2."""
        values: list[Label] = self.array.tolist()
        return list(map(as_label, values)) if self.array.dtype.kind == "f" else values

    @cached
    def codes(self) -> dict[Label, int]:
        """The code of each value."""
        return dict(zip(self.values, count()))

    @cached
    def plain_count(self) -> int:
        """The number of plain labels, which is also the code of the first test."""
        plain_label_count = len(self)
        while plain_label_count and isinstance(self.array[plain_label_count - 1], ItemKind):
            plain_label_count -= 1
        return plain_label_count

    @cached
    def kinds(self) -> frozenset[str]:
        """The kinds of the plain labels, such as "text" and "number"."""
        if self.array.dtype != object:
            return frozenset(["number"] if len(self) else [])
        examples_by_type = {type(label): label for label in self.values[: self.plain_count]}
        return frozenset(map(get_label_type, examples_by_type.values()))

    @cached
    def has_fractions(self) -> bool:
        """Whether any label is a finite number that is not an integer."""
        if self.array.dtype == object and "number" in self.kinds:
            return any(isinstance(label, float | Decimal) and isfinite(label) and label % 1 for label in self.values)
        return self.array.dtype.kind == "f" and bool(np.any(self.array != np.floor(self.array)))

    @cached
    def time_zone(self) -> tzinfo | None:
        """The zone in which a naive time is interpreted: the labels' first named zone, or else the first label's."""
        first_zone = getattr(self.array[0], "tzinfo", None) if len(self) else None
        if not isinstance(first_zone, timezone):
            return first_zone
        zones = (getattr(label, "tzinfo", None) for label in self.array)
        return next((zone for zone in zones if not isinstance(zone, timezone | None)), first_zone)

    @cached
    def with_missing(self) -> Self:
        """These values and `Missing()`."""
        return self if Missing() in self.codes else self.with_values([Missing()])

    def with_values(self, values: Iterable[Label]) -> Self:
        """Return a copy with additional `values`. The other fields of a subclass are copied unchanged."""
        return replace(self, array=Labels.from_values([*self.values, *values]).array)

    @cached
    def _test_codes_by_name(self) -> dict[Label, list[int]]:
        codes_by_name = defaultdict(list)
        for code in range(self.plain_count, len(self)):
            for name in set(get_label_aliases(self.array[code])):
                codes_by_name[name].append(code)
        return dict(codes_by_name)

    def find_by_name(self, label: Label) -> list[int]:
        """Return the code of the value equal to `label` or, if there is none, the codes of the tests of that name."""
        return [self.codes[label]] if label in self.codes else self._test_codes_by_name.get(label, [])

    def find_printed(self, text: str, column: str | None) -> list[int]:
        """Return the codes of the values that print as `text`, as items of `column` or alone.

        A number alone is not matched, because 7 and "7" are different labels.
        """
        if column not in self._codes_by_text:
            codes_by_text = defaultdict(list)
            if column or self.kinds - {"text", "number"}:  # otherwise printing adds no way to name a label
                for code, value in enumerate(self.values):
                    for spelling in list_spellings(Item(column, value)):
                        codes_by_text[spelling].append(code)
            self._codes_by_text[column] = dict(codes_by_text)
        return self._codes_by_text[column].get(text, [])

    @cached
    def _codes_by_text(self) -> dict[str | None, dict[str, list[int]]]:
        """The cache of `find_printed`, by its `column` argument."""
        return {}

    def find_codes(self, values: Iterable[Label]) -> I32:
        """Return the code of each of `values`, or -1 for one that is absent."""
        return np.fromiter(map(self.codes.get, values, repeat(-1)), np.int32)

    def coerce_value(self, value: Label) -> Label:
        """Convert `value` to the labels' type: a float to a Decimal, and ISO text or a date to a date or a time.

        A value that has no such conversion is returned unchanged.
        """
        first_label = self.array[0] if len(self) else None
        if isinstance(first_label, Decimal) and isinstance(value, float):
            return Decimal(repr(value))
        if isinstance(first_label, date | time) and isinstance(value, str):
            with suppress(ValueError):
                value = type(first_label).fromisoformat(value)
        if isinstance(first_label, datetime) and isinstance(value, date):
            timestamp = value if isinstance(value, datetime) else datetime.combine(value, time())
            return fix_ambiguous_offset(timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=self.time_zone))
        return value

    def find_matching_codes(self, value: Label) -> Indices:
        """Return the codes of the labels that match an item's `value`. All labels must be plain.

        This is the vectorized form of `matches_label`: a binary search for an interval, and otherwise hash look-ups.
        """
        if isinstance(value, Interval):
            start = np.searchsorted(self.array, self.coerce_value(value.low), "left" if value.closed_low else "right")
            stop = np.searchsorted(self.array, self.coerce_value(value.high), "right" if value.closed_high else "left")
            return np.arange(start, stop)
        codes = self.find_codes(value.members if isinstance(value, Term) else [value])
        return codes[codes >= 0]


@dataclass(frozen=True, eq=False)
class EncodedColumn:
    """A dictionary-encoded column.

    Attributes
    ----------
    labels : Labels
        The distinct values, all of them plain labels.
    codes : ndarray of int32
        The code of each row's label, or -1 where the value is missing.
    order : tuple or None
        The categories of an ordered categorical column, lowest first.
    is_category : bool
        Whether the column is declared as unordered categories, so that its numbers are only names.
    """

    labels: Labels
    codes: I32
    order: tuple[Label, ...] | None = None
    is_category: bool = False

    @property
    def is_numeric(self) -> bool:
        """Whether the labels are quantities: numbers that are neither booleans nor categories."""
        return self.labels.kinds == {"number"} and self.labels.array.dtype != np.bool_ and not self.is_category

    @cached
    def has_missing(self) -> bool:
        """Whether any row has a missing value."""
        return bool(self.codes.min(initial=0) < 0)

    @classmethod
    def from_values(cls, values: Collection[Label]) -> EncodedColumn:
        """Encode a list or an array with one value for each row. None, NaN and NaT are missing.

        Raises
        ------
        InvalidType
            If a value is not hashable.
        """
        if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
            return _encode_times(values)
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            return _encode_numbers(values)
        codes_by_value: dict[Label, int] = defaultdict(count().__next__)
        try:
            codes = np.fromiter(map(codes_by_value.__getitem__, values), np.int32, len(values))
        except TypeError as error:
            raise InvalidType(f"A label must be hashable, like text or a number: {error}.") from None
        distinct_values = list(codes_by_value)
        if may_contain_timestamps(distinct_values) and any(map(_has_ambiguous_time, distinct_values)):
            # The dict has merged the two instants of a repeated local time. Canonical labels keep them apart.
            return cls.from_values([None if is_missing(value) else as_label(value) for value in values])
        return cls.from_codes(distinct_values, codes)

    @classmethod
    def from_codes(cls, values: list[Label], codes: Indices, ascending: Indices | None = None) -> EncodedColumn:
        """Encode the column whose row i has the value `values[codes[i]]`.

        Parameters
        ----------
        values : list
            The dictionary. It may be unsorted, and may contain duplicates and missing values.
        codes : ndarray
            An index into `values` for each row, or -1 for a missing value.
        ascending : ndarray, optional
            The argsort of `values`, if the caller has a faster sort than Python's.
        """
        value_types = set(map(type, values))
        if NoneType in value_types:
            is_present = np.fromiter(map(is_not, values, repeat(None)), np.bool_)
            new_indices = np.where(is_present, compute_new_indices(is_present), -1)
            return cls.from_codes(list(compress(values, is_present)), lookup_codes(new_indices, codes))
        dictionary = _encode_dictionary(values, value_types, ascending)
        return cls(dictionary.labels, lookup_codes(dictionary.codes, codes))

    def take(self, rows: RowSelector) -> EncodedColumn:
        """Return the column of the selected `rows`, with the same labels."""
        return EncodedColumn(self.labels, self.codes[rows], self.order, self.is_category)

    def drop_unused_labels(self) -> EncodedColumn:
        """Return the column with only the labels that some row has, and those of its category order."""
        used_codes = np.append(self.codes, self.labels.find_codes(self.order)) if self.order else self.codes
        is_used = indices_to_mask(used_codes, len(self.labels) + 1)[:-1]  # the extra entry absorbs the code -1
        if is_used.all():
            return self
        codes = lookup_codes(compute_new_indices(is_used), self.codes)
        return replace(self, labels=Labels(self.labels.array[is_used]), codes=codes)

    def replace_placeholders(self, placeholders: Collection[Label]) -> EncodedColumn:
        """Return the column in which the labels in `placeholders` are missing values."""
        if not any(placeholder in self.labels.codes for placeholder in placeholders):
            return self
        values = [None if label in placeholders else label for label in self.labels.values]
        return replace(EncodedColumn.from_codes(values, self.codes), order=self.order, is_category=self.is_category)

    def decode_rows(self, rows: RowSelector) -> Array:
        """Return the values of the selected `rows`. A missing value is NaN among floats, and otherwise None."""
        codes = self.codes[rows]
        labels = self.labels.array
        if codes.min(initial=0) < 0:
            labels = np.append(labels, np.nan) if labels.dtype.kind == "f" else np.append(labels.astype(object), [None])
        values: Array = labels[codes]
        return values

    def count_labels(self, rows: RowSelector, weights: I64 | None = None) -> Array:
        """Return, for each label, the number of the selected `rows` that have it, or the sum of their `weights`."""
        return np.bincount(self.codes[rows] + 1, weights, len(self.labels) + 1)[1:]


def _encode_numbers(numbers: Array) -> EncodedColumn:
    """Encode an array of booleans, integers or floats. NaN is missing."""
    is_integer = numbers.dtype.kind in "iu" and len(numbers) > 0
    if is_integer and numbers.min() >= 0 and numbers.max() < _MAX_TABLE_ENTRIES_PER_ROW * len(numbers):
        numbers = numbers.astype(np.intp, copy=False)
        is_present = indices_to_mask(numbers, int(numbers.max()) + 1)
        return EncodedColumn(Labels(np.flatnonzero(is_present)), compute_new_indices(is_present).take(numbers))
    labels, codes = np.unique(numbers, return_inverse=True)
    if labels.dtype.kind == "f":
        labels = labels[~np.isnan(labels)]  # NaN sorts last
        codes[codes >= len(labels)] = -1
        if labels.dtype != np.float64:  # widen through text, so that a float32 0.1 equals the 0.1 that the user types
            labels = labels.astype(str).astype(np.float64)
    return EncodedColumn(Labels(labels), codes.astype(np.int32))


def _encode_times(times: Array) -> EncodedColumn:
    """Encode a datetime64 or timedelta64 array, unless Python's resolution of a microsecond merges distinct values."""
    distinct_times, codes = np.unique(times, return_inverse=True)
    column = EncodedColumn.from_codes(list(distinct_times), codes)
    if len(column.labels) < np.count_nonzero(~np.isnat(distinct_times)):
        raise InvalidValue(
            "Some times differ by less than a microsecond.", hint="Round them, or pass them as integers."
        )
    return column


def _encode_dictionary(values: list[Label], value_types: set[type], ascending: Indices | None) -> EncodedColumn:
    """Return the column with one row for each of `values`, none of which is None, by the fastest applicable sort."""
    if value_types == {int}:
        numbers = as_label_array(values)
        if numbers.dtype.kind == "i":
            return _encode_numbers(numbers)

    if _has_native_order(values, value_types):
        if ascending is None:
            ascending = np.array(sorted(range(len(values)), key=values.__getitem__), np.intp)
        sorted_values = np.fromiter(values, object, len(values))[ascending]
        is_new_label = mark_run_starts(sorted_values)
        codes = np.empty(len(values), np.int32)
        codes[ascending] = compute_new_indices(is_new_label)
        return EncodedColumn(Labels(sorted_values[is_new_label]), codes)

    canonical_values = [None if is_missing(value) else as_label(value) for value in values]
    labels = Labels.from_values(value for value in canonical_values if value is not None)
    if labels.plain_count < len(labels):
        raise InvalidType(f"{labels.array[-1]!r} is a test on labels, so it cannot be a label in the data.")
    return EncodedColumn(labels, labels.find_codes(canonical_values))


def _has_native_order(values: list[Label], value_types: set[type]) -> bool:
    """Return whether `values` have a single type, whose `<` agrees with the order of labels."""
    if value_types in ({datetime}, {time}):
        return not any(value.tzinfo for value in values)
    return value_types in (set(), {str}, {date})


def may_contain_timestamps(values: Iterable[Label]) -> bool:
    """Return whether any of `values` is a datetime, or a tuple, which may contain one."""
    return any(issubclass(value_type, datetime | tuple) for value_type in set(map(type, values)))


def _has_ambiguous_time(value: Label) -> bool:
    """Return whether `value` is or contains a local time that its zone repeats or skips."""
    if type(value) is tuple:
        return any(map(_has_ambiguous_time, value))
    return isinstance(value, datetime) and fix_ambiguous_offset(value) is not value


def lookup_codes(table: Array, codes: Indices, missing: object = -1) -> Array:
    """Return `table[codes]`, with `missing` where a code is -1."""
    values: Array = np.append(table, np.array([missing], table.dtype))[codes]
    return values


def as_label_array(values: list[Label]) -> Array:
    """Return `values` as a numeric array if that preserves every value, and otherwise as an array of objects."""
    value_types = set(map(type, values))
    if values and (value_types <= {int, float} or value_types == {bool}):
        numbers = np.array(values)
        are_integers_preserved = numbers.dtype.kind != "f" or float in value_types
        if are_integers_preserved and numbers.tolist() == values:
            return numbers
    return np.fromiter(values, object, len(values))
