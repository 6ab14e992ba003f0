"""The table of a file whose format names and types its columns: Parquet, JSON or ARFF."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy import pyarrow as pa

from rulealg.arrays.ragged import compute_new_indices, compute_offsets, compute_stable_order
from rulealg.arrays.types import Indices
from rulealg.data.ingest.list_columns import ListColumn
from rulealg.data.labels import EncodedColumn, lookup_codes
from rulealg.errors import InvalidValue
from rulealg.io.file_tables import EncodedColumns, FileTable, MatrixEntries
from rulealg.io.names import apply_requested_spelling
from rulealg.io.options import ReadOptions, get_requested_names, get_text_names
from rulealg.io.text.columns import ColumnParser, Role
from rulealg.io.text.grid import get_sample_size
from rulealg.io.text.spellings import UNSET_TEXTS
from rulealg.io.typed_tables import encode_table
from rulealg.messages import Keywords
from rulealg.model.items import Label
from rulealg.runtime.lazy import cached


class _SparseColumn(NamedTuple):
    """Some cells of one column. The cell in `rows[i]` holds `labels[codes[i]]`."""

    rows: Indices
    codes: Indices
    labels: list[Label]


class StoredTable(FileTable):
    """A table whose columns are encoded already, as those of an ARFF file are.

    Parameters
    ----------
    path : Path
        The file.
    options : ReadOptions
        The options that the user gave.
    columns : mapping
        The encoded columns. If a subclass overrides `_get_columns`, only their first rows are needed.
    row_count : int
        The number of rows.
    """

    def __init__(self, path: Path, options: ReadOptions, columns: EncodedColumns, row_count: int) -> None:
        self.path = path
        self.row_count = row_count
        self.parser = ColumnParser.from_options(options)
        self.names = apply_requested_spelling(list(columns), get_requested_names(options))
        self.header = self.names
        self._columns = dict(zip(self.names, columns.values()))
        self.list_names = [name for name, column in self._columns.items() if isinstance(column, ListColumn)]

    def _get_columns(self, names: list[str]) -> dict[str, EncodedColumn | ListColumn]:
        return {name: self._columns[name] for name in names}

    def _encode_labels(self, name: str) -> EncodedColumn:
        column = self._get_columns([name])[name]
        if not isinstance(column, EncodedColumn):
            options = Keywords({"layout": "lists", "items": name})
            raise InvalidValue(f"Column {name!r} holds lists.", hint=t"Pass {options}.")
        return column

    @cached
    def sample(self) -> list[list[str]]:
        """The texts of the first rows. A list is `[]`."""
        row_count = min(self.row_count, get_sample_size(len(self.names)))
        return list(map(list, zip(*(_format_cells(column, row_count) for column in self._columns.values()))))

    def has_unique_values(self, name: str) -> bool:
        """Return whether every row has a distinct value in column `name`."""
        return name not in self.list_names and len(self._encode_labels(name).labels) == self.row_count

    def validate_columns(self) -> list[str]:
        """Return the names of all columns, since the format guarantees a table."""
        return self.names

    def encode_columns(self, roles: Mapping[str, Role]) -> EncodedColumns:
        """Encode the columns in `roles`."""
        columns = self._get_columns(list(roles))
        for name, column in columns.items():
            if isinstance(column, ListColumn):
                columns[name] = replace(column, elements=self.parser.normalize_labels(column.elements, name))
            elif roles[name] != "lists":
                columns[name] = self.parser.normalize_labels(column, name)
        return columns

    def stack_columns(self, names: list[str], role: Role) -> ListColumn:
        """Return each row's values in the columns `names` as a list."""
        entries = _concatenate_columns([self._select_cells(name, self.parser.placeholders) for name in names])
        elements = EncodedColumn.from_codes(entries.values, entries.codes)
        if role != "lists":
            elements = self.parser.normalize_labels(elements, None)
        return ListColumn(elements, np.bincount(entries.rows, minlength=self.row_count))

    def find_entries(self, names: list[str]) -> MatrixEntries:
        """Return the cells of the columns `names`, except for most that are missing, zero or false."""
        return _concatenate_columns(list(map(self._select_set_cells, names)))

    def _select_set_cells(self, name: str) -> _SparseColumn:
        return self._select_cells(name, UNSET_TEXTS | {0})

    def _select_cells(self, name: str, excluded_labels: Collection[Label]) -> _SparseColumn:
        """Return the cells of column `name` that are neither missing nor in `excluded_labels`."""
        column = self._encode_labels(name)
        is_included = np.array([label not in excluded_labels for label in column.labels.values], np.bool_)
        rows = np.flatnonzero(lookup_codes(is_included, column.codes, False))
        labels = list(compress(column.labels.values, is_included))
        return _SparseColumn(rows, compute_new_indices(is_included)[column.codes[rows]], labels)


class ArrowTable(StoredTable):
    """The Arrow table of a Parquet or JSON file. A column is encoded when it is needed."""

    def __init__(self, path: Path, options: ReadOptions, table: pa.Table) -> None:
        self._table = table.rename_columns(apply_requested_spelling(table.column_names, get_requested_names(options)))
        self._text_names = get_text_names(options, self._table.column_names)
        self._ordered_names = tuple(options.get("ordered") or ())
        notes: list[str] = []
        first_rows = _copy_first_rows(self._table)
        super().__init__(path, options, encode_table(first_rows, notes, ordered=first_rows.column_names), len(table))
        self.parser.notes += notes

    def _get_columns(self, names: list[str]) -> dict[str, EncodedColumn | ListColumn]:
        return encode_table(self._table.select(names), [], text=self._text_names, ordered=self._ordered_names)

    def _select_set_cells(self, name: str) -> _SparseColumn:
        """Return the nonzero cells of a column. Booleans and integers are selected without encoding the column."""
        array = self._table[name]
        if not (pa.types.is_boolean(array.type) or pa.types.is_integer(array.type)):
            return super()._select_set_cells(name)
        numbers = (array.fill_null(pa.scalar(0).cast(array.type)) if array.null_count else array).to_numpy()
        rows = np.flatnonzero(numbers != 0)
        set_numbers = numbers[rows]
        if (set_numbers == 1).all():  # flags need no sort
            return _SparseColumn(rows, np.zeros(len(rows), np.intp), set_numbers[:1].tolist())
        values, codes = np.unique(set_numbers, return_inverse=True)
        return _SparseColumn(rows, codes, values.tolist())


def _copy_first_rows(table: pa.Table) -> pa.Table:
    """Return the rows to sample. Their dictionaries are decoded, since those hold the labels of all rows."""
    first_rows = table.slice(0, get_sample_size(table.num_columns))
    return pa.table(list(map(_decode_dictionary, first_rows.columns)), first_rows.column_names)


def _decode_dictionary(array: pa.ChunkedArray) -> pa.ChunkedArray:
    return array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array


def _concatenate_columns(columns: list[_SparseColumn]) -> MatrixEntries:
    """Merge the cells of several columns, ordered by row, with one list of all their labels."""
    rows, codes, labels = zip(*columns)
    sizes = list(map(len, rows))
    all_rows = np.concatenate(rows)
    label_offsets = compute_offsets(np.fromiter(map(len, labels), np.int64))
    all_codes = np.concatenate(codes) + np.repeat(label_offsets[:-1], sizes)
    order = compute_stable_order(all_rows)
    column_indices = np.repeat(np.arange(len(columns)), sizes)
    return MatrixEntries(all_rows[order], column_indices[order], all_codes[order], list(chain.from_iterable(labels)))


def _format_cells(column: EncodedColumn | ListColumn, row_count: int) -> list[str]:
    """Return the text of the first `row_count` cells of `column`."""
    if isinstance(column, ListColumn):
        return ["[]"] * row_count
    labels = column.labels.values
    return ["" if code < 0 else str(labels[code]) for code in column.codes[:row_count].tolist()]
