"""Fill the bitset of each item for a block of rows."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf, nextafter
from typing import NamedTuple

import numpy as np

import rulealg_kernels as kernels
from rulealg.algebra.encoding import encode_items
from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.types import Array, Indices
from rulealg.data.labels import Labels
from rulealg.data.matching import resolve_pattern_items
from rulealg.data.vocabulary import ColumnName
from rulealg.learn.inputs import InputTable
from rulealg.model.items import Interval, Item, Label, Missing, Not, Term, matches_missing, strip_negation

_MISSING_CODE = -1


class BasketMarker:
    """Marks any items in any transactions, from the index of the database.

    Attributes
    ----------
    bitset_count : int
        The number of item bitsets in a block.
    bitset_indices : ndarray of int32
        The bitset of each of the `items` that were passed.
    """

    def __init__(self, items: Sequence[Item], table: InputTable) -> None:
        vocabulary, self.bitset_indices = encode_items(
            resolve_pattern_items(list(items), table.view), slice(None), len(items)
        )
        self.bitset_count = len(vocabulary)
        self._baskets = table.view.get_index(vocabulary).get_baskets()

    def mark_items(self, rows: slice, block: kernels.learn.matching.BitsetBlock) -> None:
        """Set the item bits of `block`, which stands for the transactions `rows`."""
        block_baskets = RaggedArray(self._baskets.offsets[rows.start : rows.stop + 1], self._baskets.values)
        kernels.learn.matching.mark_baskets(block_baskets.ragged, block)


class _ItemRange(NamedTuple):
    """A closed range of raw numbers or of label codes in which an item holds."""

    item_index: int
    low: float
    high: float
    includes_nan: bool


class ColumnMarker:
    """Marks items in a flat table, by comparing the values of its columns. It has the attributes of `BasketMarker`.

    An item is a range of raw numbers, ranges of label codes, a set of label codes, or the negation of one of those.
    An index would list every pair of a row and an item, and a row passes about half of a tree's thresholds.
    """

    def __init__(self, items: Sequence[Item], table: InputTable) -> None:
        self.bitset_count = len(items)
        self.bitset_indices = np.arange(len(items), dtype=np.int32)
        range_columns = {item.column for item in items if _is_range_test(item)}
        raw_numbers = {name: values for name in range_columns if (values := table.get_raw_numbers(name)) is not None}
        is_raw = [item.column in raw_numbers and _is_range_test(item) for item in items]
        resolved_items = iter(
            resolve_pattern_items([item for item, item_is_raw in zip(items, is_raw) if not item_is_raw], table.view)
        )

        self._is_negated = np.zeros(len(items), np.bool_)
        number_ranges: dict[ColumnName, list[_ItemRange]] = defaultdict(list)
        code_ranges: dict[ColumnName, list[_ItemRange]] = defaultdict(list)
        code_sets: dict[ColumnName, dict[int, Indices]] = defaultdict(dict)
        for index in range(len(items)):
            item = items[index] if is_raw[index] else next(resolved_items)
            test = strip_negation(item.value)
            self._is_negated[index] = isinstance(item.value, Not)
            if is_raw[index]:
                low, high = _compute_float_bounds(test, raw_numbers[item.column].dtype)
                number_ranges[item.column].append(_ItemRange(index, low, high, matches_missing(test)))
                continue
            labels = table.view.source.get_column(item.column).labels
            if isinstance(test, Term):
                member_codes = labels.find_matching_codes(test)
                if matches_missing(test):
                    member_codes = np.append(member_codes, _MISSING_CODE)
                code_sets[item.column][index] = member_codes
            else:
                code_ranges[item.column] += _list_code_ranges(index, test, labels)

        def get_codes(name: ColumnName) -> Array:
            return table.view.source.get_column(name).codes[table.view.rows]

        self._range_tests = [(raw_numbers[name], _to_kernel_ranges(ranges)) for name, ranges in number_ranges.items()]
        for name, ranges in code_ranges.items():
            if ranges:
                self._range_tests.append((get_codes(name), _to_kernel_ranges(ranges)))
        self._set_tests = [(get_codes(name), codes_by_item) for name, codes_by_item in code_sets.items()]

    def mark_items(self, rows: slice, block: kernels.learn.matching.BitsetBlock) -> None:
        """Set the item bits of `block`, which stands for `rows`."""
        padded_values = np.zeros(64 * block.word_count)
        for values, ranges in self._range_tests:
            padded_values[: rows.stop - rows.start] = values[rows]
            kernels.learn.matching.mark_ranges(padded_values, ranges, block)
        bitsets = block.words[: block.active_offset].reshape(-1, block.word_count)
        for codes, codes_by_item in self._set_tests:
            distinct_codes, code_indices = np.unique(codes[rows], return_inverse=True)
            for item_index, member_codes in codes_by_item.items():
                packed = np.packbits(np.isin(distinct_codes, member_codes).take(code_indices), bitorder="little")
                bitsets[item_index].view(np.uint8)[: len(packed)] = packed
        bitsets[self._is_negated] = ~bitsets[self._is_negated]


def _is_range_test(item: Item) -> bool:
    """Return whether an item can be evaluated on raw numbers."""
    return isinstance(strip_negation(item.value), Interval | Missing)


def _to_kernel_ranges(ranges: list[_ItemRange]) -> kernels.learn.matching.ItemRanges:
    item_indices, lows, highs, includes_nan = zip(*ranges)
    return kernels.learn.matching.ItemRanges(
        item_codes=np.array(item_indices, np.int64),
        lows=np.array(lows, np.float64),
        highs=np.array(highs, np.float64),
        includes_nan=np.array(includes_nan, np.bool_),
    )


def _list_code_ranges(item_index: int, test: Label, labels: Labels) -> list[_ItemRange]:
    """Return the ranges of the codes that pass a label, an interval or `Missing`. Sorted labels make them adjacent."""
    codes = labels.find_matching_codes(test)
    ranges = []
    if len(codes):
        ranges.append(_ItemRange(item_index, codes[0], codes[-1], includes_nan=False))
    if matches_missing(test):
        ranges.append(_ItemRange(item_index, _MISSING_CODE, _MISSING_CODE, includes_nan=False))
    return ranges


def _compute_float_bounds(test: Interval | Missing, dtype: np.dtype) -> tuple[float, float]:
    """Return the lowest and the highest float that pass `test` in a column of `dtype`. No float passes `Missing`."""
    if isinstance(test, Missing):
        return inf, -inf
    low = _find_lowest_passing_float(test.low, test.closed_low, dtype)
    high = -_find_lowest_passing_float(-test.high, test.closed_high, dtype)
    return low, high


def _find_lowest_passing_float(bound: float, is_closed: bool, dtype: np.dtype) -> float:
    """Return the lowest float that is above `bound`, or equal to it if `is_closed`."""

    def is_passing(value: float) -> bool:
        return value > bound or (is_closed and value == bound)

    if dtype.kind == "f" and dtype.itemsize < 8:  # a database reads a float16 or float32 as its shortest decimal
        with np.errstate(over="ignore"):
            rounded = dtype.type(bound)
            neighbours = np.nextafter(rounded, dtype.type(-inf)), rounded, np.nextafter(rounded, dtype.type(inf))
        return next((float(value) for value in neighbours if is_passing(float(str(value)))), inf)
    rounded_bound = float(bound)
    return rounded_bound if is_passing(rounded_bound) else nextafter(rounded_bound, inf)
