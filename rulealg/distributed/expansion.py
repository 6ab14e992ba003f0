"""The expansion of list columns on the workers, into the rows that `create_table_source` would give."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rulealg.arrays.ragged import compute_offsets, mark_run_starts
from rulealg.data.ingest import list_text
from rulealg.data.ingest.arrow_columns import decode_array, get_list_sizes
from rulealg.errors import InvalidValue
from rulealg.model.items import Label
from rulealg_kernels.arrays import I64

FIRST_ROW_COLUMN = "\0first"  # true in the first row of each transaction


@dataclass(frozen=True)
class ListTextFormat:
    """The syntax of the lists in a text column.

    Attributes
    ----------
    separator : str or None
        The text between elements, or None for lists in brackets.
    placeholders : collection of labels
        The texts that stand for an empty list.
    element_type : pyarrow.DataType
        The type of the elements.
    """

    separator: str | None
    placeholders: Collection[Label]
    element_type: pa.DataType

    def split_column(self, table: pa.Table, name: str) -> pa.LargeListArray:
        """Return the lists of tokens of column `name`."""
        texts = table[name].cast(pa.large_string()).combine_chunks()
        return list_text.split_texts(texts, name, self.separator, self.placeholders)

    def parse_column(self, table: pa.Table, name: str) -> pa.LargeListArray:
        """Return the lists of elements of column `name`."""
        return list_text.parse_lists(self.split_column(table, name), name, self.separator is None, self.element_type)


@dataclass(frozen=True)
class ListExpansion:
    """The list columns of a table.

    Attributes
    ----------
    item_formats, utility_formats : mapping
        For each list column of items, and each that the utility reads: its `ListTextFormat`, or None for real lists.
    row_factor : float
        The mean number of rows that a source row expands to.
    """

    item_formats: Mapping[str, ListTextFormat | None]
    utility_formats: Mapping[str, ListTextFormat | None]
    row_factor: float = 1

    @property
    def formats(self) -> dict[str, ListTextFormat | None]:
        """The format of every list column."""
        return {**self.item_formats, **self.utility_formats}

    def expand_table(self, table: pa.Table) -> pa.Table:
        """Return `table` with one row for each element, and FIRST_ROW_COLUMN true in each source row's first.

        `table` must have every column of `item_formats`.
        """
        lists = {
            name: table[name].combine_chunks() if text_format is None else text_format.parse_column(table, name)
            for name, text_format in self.formats.items()
            if name in table.column_names
        }
        item_sizes = np.maximum.reduce([get_list_sizes(lists[name]) for name in self.item_formats])
        for name in self.utility_formats.keys() & lists.keys():
            if not np.array_equal(get_list_sizes(lists[name]), item_sizes):
                item_name = next(iter(self.item_formats))
                raise InvalidValue(f"The lists of {name!r} and {item_name!r} differ in length in one of the rows.")
        sizes = np.maximum(item_sizes, 1)
        rows = np.repeat(np.arange(len(table)), sizes)
        columns = {
            name: _pad_lists(lists[name], sizes) if name in lists else table[name].take(rows)
            for name in table.column_names
        }
        return pa.table(columns | {FIRST_ROW_COLUMN: mark_run_starts(rows)})

    def measure_table(self, table: pa.Table) -> tuple[int, set[str]]:
        """Return a bound on the rows that `table` expands to, and the text columns with a non-integer element."""
        sizes = np.ones(len(table), np.int64)
        non_integer_names = set()
        for name, text_format in self.formats.items():
            lists = table[name] if text_format is None else text_format.split_column(table, name)
            sizes = np.maximum(sizes, get_list_sizes(lists))
            if text_format and not list_text.are_integers(lists.values.dictionary, text_format.separator is None):
                non_integer_names.add(name)
        return int(sizes.sum()), non_integer_names


def _pad_lists(lists: pa.Array, sizes: I64) -> pa.Array:
    """Return the elements, with nulls after each list up to its length in `sizes`."""
    list_sizes = get_list_sizes(lists)
    elements = lists.flatten()
    padding_positions = np.repeat(compute_offsets(list_sizes)[1:], sizes - list_sizes)
    indices = np.insert(np.arange(len(elements)), padding_positions, -1)
    return decode_array(elements).take(pa.array(indices, mask=indices < 0))
