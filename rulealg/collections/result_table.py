"""The read-only table that a query returns if its rows are not patterns."""

from collections.abc import Mapping, Sequence
from itertools import compress
from numbers import Integral
from typing import TYPE_CHECKING, Self, overload

import numpy as np

from rulealg.arrays.ragged import compute_new_indices, indices_to_mask
from rulealg.arrays.types import Array, Indices, Numbers
from rulealg.collections import display
from rulealg.data.labels import EncodedColumn
from rulealg.errors import InvalidType, InvalidValue, UnknownColumn, suggest_names
from rulealg.io.export import tables
from rulealg.io.export.cells import Cells, SetColumn, count_cells, count_rows, slice_cells
from rulealg.io.export.frames import convert_to_frame, decode_cells
from rulealg.io.export.parquet import convert_to_arrow
from rulealg.messages import Call
from rulealg.model.items import Label
from rulealg.runtime.files import FilePath

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class ResultTable:
    """A read-only table whose columns hold numbers, labels or sets of labels.

    ``table["name"]`` is a column as an array, in which a set is a tuple. A slice, a boolean mask or a list of
    positions selects rows. Polars, PyArrow and DuckDB take the table directly, as an Arrow stream.

    Parameters
    ----------
    columns : mapping
        The values of each column by name, as arrays or lists of equal length. An array of numbers is not copied.

    Examples
    --------
    >>> table = ra.ResultTable({"shop": ["north", "south"], "share": [0.25, 0.75]})
    >>> table
    2 rows
    shop   share
    north  0.250
    south  0.750
    >>> table[table["share"] > 0.5]["shop"]
    array(['south'], dtype=object)
    """

    def __init__(self, columns: Mapping[str, Cells | Array | Sequence[Label]]) -> None:
        if not isinstance(columns, Mapping) or not columns or not all(isinstance(name, str) for name in columns):
            message = f"columns must map at least one name, as text, to its values; got {columns!r:.80}."
            raise InvalidType(message, parameter="columns")
        self._columns = {name: _convert_to_cells(name, values) for name, values in columns.items()}
        lengths = {name: count_cells(cells) for name, cells in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise InvalidValue(f"The columns must have equal lengths; got {lengths}.", parameter="columns")

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self._columns)

    @property
    def flat_table(self) -> Mapping[str, Cells]:
        """The encoded columns by name. It is internal, and may change between releases."""
        return self._columns

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, Cells]]]:
        """Pickle only the labels that some row has. The others may come from rows that a selection excluded."""
        return type(self), ({name: _drop_unused_labels(cells) for name, cells in self._columns.items()},)

    def __len__(self) -> int:
        return count_rows(self._columns)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    @overload
    def __getitem__(self, selector: str) -> Array: ...
    @overload
    def __getitem__(self, selector: slice | Sequence[int] | Array) -> Self: ...
    def __getitem__(self, selector: str | slice | Sequence[int] | Array) -> Array | Self:
        """Return a column by its name, or a table of the rows that a slice, a mask or a list of positions selects."""
        if isinstance(selector, str):
            cells = self._get_cells(selector)
            values = cells.view() if isinstance(cells, np.ndarray) else decode_cells(cells)
            values.flags.writeable = False
            return values
        rows = selector if isinstance(selector, slice) else _resolve_rows(selector, len(self))
        return type(self)({name: slice_cells(cells, rows) for name, cells in self._columns.items()})

    def _get_cells(self, name: str) -> Cells:
        if name not in self._columns:
            raise UnknownColumn(f"This table has no column {name!r}.", hint=suggest_names(name, self._columns))
        return self._columns[name]

    def __repr__(self) -> str:
        return display.preview_flat_table(self._columns).format_text()

    def _repr_html_(self) -> str:
        return display.preview_flat_table(self._columns).format_html()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Return the rows as a capsule of the Arrow PyCapsule interface, with the column types of `to_parquet`."""
        return convert_to_arrow(self._columns).__arrow_c_stream__(requested_schema)

    def sort(self, by: str, *, descending: bool = False) -> Self:
        """Sort the rows by a column. Missing values come last, and equal rows keep their order.

        Parameters
        ----------
        by : str
            The name of the column. Sets are ordered by their size, and then by their members.
        descending : bool, default False
            Whether the highest value comes first.

        Returns
        -------
        ResultTable
            The same rows, sorted.

        Examples
        --------
        >>> ra.ResultTable({"n": [2, 3, 1]}).sort("n", descending=True)["n"]
        array([3, 2, 1])
        """
        keys = _compute_sort_keys(self._get_cells(by))
        return self[np.argsort(-keys if descending else keys, kind="stable")]

    def to_dicts(self) -> list[dict[str, Label]]:
        """Convert to a list with a dict for each row.

        Returns
        -------
        list of dict
            The values of each row by column name, as Python objects. A set is a tuple.

        Examples
        --------
        >>> ra.ResultTable({"shop": ["north"], "n": [2]}).to_dicts()
        [{'shop': 'north', 'n': 2}]
        """
        return [dict(zip(self._columns, row)) for row in zip(*(self[name].tolist() for name in self._columns))]

    def to_pandas(self) -> pd.DataFrame:
        """Convert to a pandas frame.

        Returns
        -------
        pandas.DataFrame
            The same columns. A set is a tuple of labels.

        Raises
        ------
        ResultTooLarge
            If the frame would exceed the memory limit.

        Examples
        --------
        >>> ra.ResultTable({"shop": ["north"], "n": [2]}).to_pandas()
            shop  n
        0  north  2
        """
        frame: pd.DataFrame = convert_to_frame(self._columns, "pandas")
        return frame

    def to_polars(self) -> pl.DataFrame:
        """Convert to a Polars frame.

        Returns
        -------
        polars.DataFrame
            The same columns. A set is a list of labels.

        Raises
        ------
        ResultTooLarge
            If the frame would exceed the memory limit.

        Examples
        --------
        >>> ra.ResultTable({"shop": ["north"], "n": [2]}).to_polars().rows()
        [('north', 2)]
        """
        frame: pl.DataFrame = convert_to_frame(self._columns, "polars")
        return frame

    def to_csv(self, path: FilePath) -> None:
        """Write a CSV file with a header. A set is ``{a, b}``, and text is escaped so that it is never a formula.

        Parameters
        ----------
        path : str or path-like
            The file to write.

        Examples
        --------
        >>> ra.ResultTable({"shop": ["north"], "n": [2]}).to_csv("shops.csv")
        """
        tables.write_table(path, self._columns, ".csv")

    def to_excel(self, path: FilePath) -> None:
        """Write the rows of `to_csv` as an .xlsx workbook.

        Parameters
        ----------
        path : str or path-like
            The file to write.

        Examples
        --------
        >>> ra.ResultTable({"shop": ["north"], "n": [2]}).to_excel("shops.xlsx")
        """
        tables.write_table(path, self._columns, ".xlsx")

    def to_json(self, path: FilePath, *, lines: bool = False) -> None:
        """Write a JSON array with an object for each row.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        lines : bool, default False
            Whether to write JSON Lines, with one object on each line, in place of an array.

        Examples
        --------
        >>> ra.ResultTable({"shop": ["north"], "n": [2]}).to_json("shops.jsonl", lines=True)
        """
        tables.write_table(path, self._columns, ".jsonl" if lines else ".json")

    def to_parquet(self, path: FilePath) -> None:
        """Write a Parquet file. A set is a list of labels.

        Parameters
        ----------
        path : str or path-like
            The file to write.

        Examples
        --------
        >>> ra.ResultTable({"shop": ["north"], "n": [2]}).to_parquet("shops.parquet")
        """
        tables.write_table(path, self._columns, ".parquet")


def _convert_to_cells(name: str, values: Cells | Array | Sequence[Label]) -> Cells:
    """Return the column `name` in a form that the writers take: numbers as an array, and other values encoded."""
    if isinstance(values, EncodedColumn | SetColumn):
        return values
    is_vector = values.ndim == 1 if isinstance(values, np.ndarray) else isinstance(values, list | tuple | range)
    if not is_vector:
        message = f"Column {name!r} must be a list or a one-dimensional array; got {values!r:.80}."
        raise InvalidType(message, parameter="columns")
    if isinstance(values, np.ndarray) and values.dtype.kind in "if":
        return values
    return EncodedColumn.from_values(values)


def _resolve_rows(selector: object, row_count: int) -> Indices:
    """Return the indices that a boolean mask or a list of positions selects."""
    array = np.asarray(selector)
    if array.ndim != 1 or (len(array) and array.dtype.kind not in "biu"):
        raise InvalidType(
            f"Index a ResultTable by a column name, a slice, a mask or a list of positions; got {selector!r:.80}.",
            hint=t"For single rows, use {Call('.to_dicts', '')}." if isinstance(selector, Integral) else None,
        )
    indices: Indices = np.arange(row_count)[array if len(array) else slice(0)]
    return indices


def _compute_sort_keys(cells: Cells) -> Numbers:
    """Return numbers that sort as `cells` do, with NaN for a missing value."""
    if isinstance(cells, SetColumn):
        return cells.rows.ranks[cells.set_indices]
    if isinstance(cells, EncodedColumn):
        return np.where(cells.codes < 0, np.nan, cells.codes)
    return cells


def _drop_unused_labels(cells: Cells) -> Cells:
    """Return the same cells without the labels and sets that none of them refers to."""
    if not isinstance(cells, SetColumn):
        return cells.drop_unused_labels() if isinstance(cells, EncodedColumn) else cells
    used_set_indices, set_indices = np.unique(cells.set_indices, return_inverse=True)
    sets = cells.rows.take(used_set_indices)
    is_used = indices_to_mask(sets.values, len(cells.labels))
    labels = list(compress(cells.labels, is_used))
    return SetColumn(labels, sets.recode_values(compute_new_indices(is_used)), set_indices)
