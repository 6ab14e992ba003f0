"""Rows of codes that store only their differences from a default row, so that a one-hot file is never dense."""

import numpy as np

from rulealg.arrays.ragged import RaggedArray, compute_offsets
from rulealg.arrays.types import Indices
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64

_MIN_SPARSE_CELLS = 1 << 18
_MIN_SPARSE_COLUMNS = 16
_SAMPLE_ROWS = 32
_MAX_DENSITY = 0.25  # a stored cell takes twice the bytes of a dense one


class SparseRows(RaggedArray):
    """Rows that equal `default_row`, apart from the stored cells. Reading `values` expands them all.

    Parameters
    ----------
    offsets : numpy.ndarray
        The offsets that the dense rows would have.
    default_row : numpy.ndarray
        The default code of each column. Its last code also applies to any further columns.
    columns : RaggedArray
        The column indices of the stored cells of each row.
    codes : numpy.ndarray
        The code of each stored cell.
    """

    default_row: I32
    columns: RaggedArray
    codes: I32

    def __init__(self, offsets: I64, default_row: I32, columns: RaggedArray, codes: I32) -> None:
        vars(self).update(offsets=offsets, default_row=default_row, columns=columns, codes=codes)

    @cached
    def values(self) -> I32:
        """The codes of all cells."""
        values = _repeat_row(self.default_row, self.sizes)
        values[np.repeat(self.offsets[:-1], self.columns.sizes) + self.columns.values] = self.codes
        return values

    def __getitem__(self, row: int) -> I32:
        return self.select_rows(np.array([row])).values

    def select_rows(self, rows: Indices) -> SparseRows:
        """Return the rows with the indices `rows`."""
        offsets, positions = locate_row_values(self.columns.offsets, rows)
        columns = RaggedArray(offsets, self.columns.values[positions])
        return SparseRows(compute_offsets(self.sizes[rows]), self.default_row, columns, self.codes[positions])

    def get_column(self, index: int) -> I32:
        """Return the code of cell `index` of each row, or 0 where the row is shorter."""
        codes: I32 = np.where(self.sizes > index, self.default_row.take(index, mode="clip"), np.int32(0))
        positions = np.flatnonzero(self.columns.values == index)
        codes[np.searchsorted(self.columns.offsets, positions, "right") - 1] = self.codes[positions]
        return codes


class RowsBuilder:
    """Collects blocks of rows. It stores them as `SparseRows` once most cells have the usual code of their column."""

    def __init__(self) -> None:
        # These grow in place, where concatenating the blocks would copy them.
        self._sizes = bytearray()
        self._codes = bytearray()
        self._stored_counts = bytearray()
        self._columns = bytearray()
        self._default_row: I32 | None = None
        self._next_check = _MIN_SPARSE_CELLS

    def append_rows(self, sizes: I32, codes: I32) -> None:
        """Add rows of the lengths `sizes`, whose cells have `codes`."""
        self._sizes += sizes.data
        if self._default_row is not None:
            self._append_sparse(sizes, codes, self._default_row)
            return
        self._codes += codes.data
        if len(self._codes) < codes.itemsize * self._next_check:
            return
        self._next_check *= 2
        self._default_row = _find_default_row(_as_array(self._sizes), _as_array(self._codes))
        if self._default_row is not None:
            dense_codes = _as_array(self._codes)
            self._codes = bytearray()
            self._append_sparse(_as_array(self._sizes), dense_codes, self._default_row)

    def _append_sparse(self, sizes: I32, codes: I32, default_row: I32) -> None:
        """Store the cells of some dense rows that differ from `default_row`."""
        offsets = compute_offsets(sizes)
        positions = np.flatnonzero(codes != _repeat_row(default_row, sizes))
        counts = np.diff(np.searchsorted(positions, offsets))
        self._stored_counts += counts.astype(np.int32).data
        self._columns += (positions - np.repeat(offsets[:-1], counts)).astype(np.int32).data
        self._codes += codes[positions].data

    def build_rows(self) -> RaggedArray:
        """Return all rows."""
        offsets = compute_offsets(_as_array(self._sizes))
        if self._default_row is None:
            return RaggedArray(offsets, _as_array(self._codes))
        columns = RaggedArray.from_sizes(_as_array(self._stored_counts), _as_array(self._columns))
        return SparseRows(offsets, self._default_row, columns, _as_array(self._codes))


def _as_array(buffer: bytearray) -> I32:
    return np.frombuffer(buffer, np.int32)


def _find_default_row(sizes: I32, codes: I32) -> I32 | None:
    """Return the median code of each column of the last rows, if those are wide and few cells differ from it."""
    last_sizes = sizes[-_SAMPLE_ROWS:]
    width = int(np.sort(last_sizes)[len(last_sizes) // 2])
    if len(last_sizes) < _SAMPLE_ROWS or width < _MIN_SPARSE_COLUMNS:
        return None
    last_codes = codes[-int(last_sizes.sum()) :]
    matrix = last_codes[np.repeat(last_sizes == width, last_sizes)].reshape(-1, width)
    default_row: I32 = np.sort(matrix, axis=0)[len(matrix) // 2]
    stored_count = np.count_nonzero(last_codes != _repeat_row(default_row, last_sizes))
    return default_row if stored_count <= _MAX_DENSITY * len(last_codes) else None


def _repeat_row(row: I32, sizes: Indices) -> I32:
    """Return a copy of `row` for each of `sizes`, truncated to that size or padded with its last code."""
    if np.all(sizes == len(row)):
        return np.tile(row, len(sizes))
    offsets = compute_offsets(sizes)
    codes: I32 = row.take(np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes), mode="clip")
    return codes


def locate_row_values(offsets: I64, rows: Indices) -> tuple[I64, I64]:
    """Return the offsets of the selection `rows` of a ragged array, and the indices of its values in that array."""
    starts = offsets[rows]
    sizes = offsets[rows + 1] - starts
    new_offsets = compute_offsets(sizes)
    positions = np.repeat(starts - new_offsets[:-1], sizes)
    positions += np.arange(len(positions))
    return new_offsets, positions
