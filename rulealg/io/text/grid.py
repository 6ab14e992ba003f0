"""Rows of text cells: what delimited files and spreadsheets have in common."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.arrays.types import Array, Indices
from rulealg.errors import UnreadableFile, format_names
from rulealg.io.text.sparse_rows import RowsBuilder, SparseRows, locate_row_values
from rulealg.messages import Keyword, Message, MessageLike, Parameter
from rulealg.runtime.files import create_file_error
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64, U8, Bools
lazy from rulealg_kernels.text.fields import split_records
lazy from rulealg_kernels.text.quotes import unquote_fields

type Texts = Array
"""An object array of `str`."""

_IS_SPACE = np.strings.isspace(np.arange(0x3001, dtype=np.uint32).view("U1"))  # by code point, up to the last space
_QUOTE_HINT = t"Close it, or pass {Keyword('quotes', False)} if quotes are plain characters in this file."
_MIN_SAMPLE_ROWS = 30
_MAX_SAMPLE_ROWS = 500
_MAX_SAMPLE_CELLS = 8_000
_BLOCK_CELLS = 1 << 18
_INITIAL_TABLE_CAPACITY = 1 << 17  # distinct fields in the kernel's intern table
_SPARE_POOL_BYTES_PER_FIELD = 32


class NumberText(str):
    """The text of a fraction that a workbook stores as a number. Its decimal mark is always a point."""

    __slots__ = ()


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows of a file, as dictionary-encoded text cells. Rows may differ in length.

    Attributes
    ----------
    path : Path
        The file.
    texts : ndarray of str
        The distinct texts, without spaces or quotes around them. The first is empty, so an empty cell has the code 0.
    cells : RaggedArray
        Each row's codes into `texts`. `cells.values` expands sparse rows; `iter_blocks` avoids that.
    lines : ndarray of int32
        For each row, the line of the file on which it starts, from 1.
    """

    path: Path
    texts: Texts
    cells: RaggedArray
    lines: I32

    def __len__(self) -> int:
        return len(self.lines)

    def get_row(self, row: int) -> list[str]:
        """Return the texts of the row with the index `row`."""
        return list(self.texts[self.cells[row]])

    def get_rows(self, start: int, stop: int) -> list[list[str]]:
        """Return the texts of the rows in `range(start, stop)` that exist."""
        cells = self.take_rows(slice(min(start, stop), stop)).cells
        texts = self.texts[cells.values].tolist()
        return [texts[first:last] for first, last in pairwise(cells.offsets.tolist())]

    def take_rows(self, rows: slice | Indices) -> Grid:
        """Return the grid of the rows that an index array, or a slice without a step, selects."""
        cells = self.cells
        if isinstance(cells, SparseRows):
            cells = cells.select_rows(np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows)
        elif isinstance(rows, slice):  # needs no copy of the cells
            start, stop, _ = rows.indices(len(self))
            offsets = cells.offsets[start : stop + 1]
            cells = RaggedArray(offsets - offsets[0], cells.values[offsets[0] : offsets[-1]])
        else:
            offsets, positions = locate_row_values(cells.offsets, rows)
            cells = RaggedArray(offsets, cells.values[positions])
        return replace(self, cells=cells, lines=self.lines[rows])

    def iter_blocks(self) -> Iterator[tuple[slice, Grid]]:
        """Yield consecutive ranges of rows, at least one, each with a grid that is small enough to expand."""
        offsets = self.cells.offsets
        if offsets[-1] <= _BLOCK_CELLS:
            yield slice(0, len(self)), self
            return
        starts = np.searchsorted(offsets, np.arange(0, offsets[-1], _BLOCK_CELLS)).tolist()
        for start, stop in pairwise(dict.fromkeys([*starts, len(self)])):
            yield slice(start, stop), self.take_rows(slice(start, stop))

    def count_cells(self, codes: I32) -> int:
        """Return how many cells hold one of `codes`."""
        is_counted = indices_to_mask(codes, len(self.texts))
        return sum(int(np.count_nonzero(is_counted.take(block.cells.values))) for _, block in self.iter_blocks())

    def has_empty_cells(self) -> bool:
        """Return whether any cell is empty."""
        return not all(block.cells.values.all() for _, block in self.iter_blocks())

    def to_dense(self) -> Grid:
        """Return the grid with dense rows, from which many columns are faster to read."""
        return replace(self, cells=RaggedArray(self.cells.offsets, self.cells.values))

    def get_sample(self) -> list[list[str]]:
        """Return the texts of the first rows, from which the header and the layout are detected."""
        return self.get_rows(0, get_sample_size(int(self.cells.sizes[:_MAX_SAMPLE_ROWS].max(initial=0))))

    def get_column(self, index: int) -> I32:
        """Return the code of cell `index` of each row, or 0 where the row is shorter."""
        if isinstance(self.cells, SparseRows):
            return self.cells.get_column(index)
        if self._width is not None and index < self._width:
            return self.cells.values[index :: self._width]
        codes = self.cells.values.take(self.cells.offsets[:-1] + index, mode="clip")
        return np.where(self.cells.sizes > index, codes, np.int32(0))

    @cached
    def _width(self) -> int | None:
        """The length of the rows, if all have the same."""
        sizes = self.cells.sizes
        return int(sizes[0]) if len(sizes) and sizes.min() == sizes.max() else None

    def to_matrix(self, width: int) -> I32:
        """Return the codes with shape `(len(self), width)`. Rows are truncated, or padded with 0."""
        if self._width == width:
            return self.cells.values.reshape(len(self), width)
        indices = self.get_column_indices()
        is_inside = indices < width
        matrix = np.zeros((len(self), width), np.int32)
        matrix[self.cells.row_indices[is_inside], indices[is_inside]] = self.cells.values[is_inside]
        return matrix

    def find_equal_rows(self, codes: I32) -> Indices:
        """Return the indices of the rows that start with `codes`."""
        is_equal = self.cells.sizes >= len(codes)
        if len(codes):
            is_equal &= self.get_column(0) == codes[0]
        candidates = np.flatnonzero(is_equal)
        for rows, block in self.take_rows(candidates).iter_blocks():
            is_equal[candidates[rows]] = (block.to_matrix(len(codes)) == codes).all(axis=1)
        return np.flatnonzero(is_equal)

    def drop_rows(self, rows: slice | Indices) -> Grid:
        """Return the grid without the rows that an index array or a slice selects."""
        return self.keep_rows(~indices_to_mask(rows, len(self)))

    def keep_cells(self, mask: Bools) -> Grid:
        """Return the grid with only the cells in `mask`. A row may become empty."""
        if mask.all():
            return self
        sizes = np.add.reduceat(mask, self.cells.offsets[:-1], dtype=np.int64)
        return replace(self, cells=RaggedArray.from_sizes(sizes, self.cells.values[mask]))

    def get_column_indices(self) -> I64:
        """Return the index of each cell within its row."""
        return np.arange(len(self.cells.values)) - np.repeat(self.cells.offsets[:-1], self.cells.sizes)

    def keep_rows(self, mask: Bools) -> Grid:
        """Return the grid with only the rows in `mask`."""
        if mask.all():
            return self
        start = int(mask.argmax())
        stop = start + int(np.count_nonzero(mask))
        if mask[start:stop].all():
            return self.take_rows(slice(start, stop))
        if isinstance(self.cells, SparseRows):
            return self.take_rows(np.flatnonzero(mask))
        cell_mask = np.repeat(mask, self.cells.sizes)
        cells = RaggedArray.from_sizes(self.cells.sizes[mask], self.cells.values[cell_mask])
        return replace(self, cells=cells, lines=self.lines[mask])

    def drop_blank_rows(self, skip_lines: Collection[int], notes: list[str]) -> Grid:
        """Drop the rows that have only empty cells or start on one of `skip_lines`, and report them in `notes`."""
        has_text = np.empty(len(self), np.bool_)
        for rows, block in self.iter_blocks():
            has_text[rows] = np.maximum.reduceat(block.cells.values, block.cells.offsets[:-1]) > 0
        is_skipped = np.isin(self.lines, list(skip_lines))
        if separator_lines := self.lines[~has_text & (self.cells.sizes > 1)].tolist():
            notes.append(f"Skipped only empty fields on line {format_names(separator_lines, 5)}.")
        if skipped_lines := self.lines[has_text & is_skipped].tolist():
            note = t"Skipped the row that {Parameter('skip_lines')} names on line {format_names(skipped_lines, 5)}."
            notes.append(Message(note))
        return self.keep_rows(has_text & ~is_skipped)

    def drop_empty_cells(self) -> Grid:
        """Return the grid without empty cells, and without the rows that have no others."""
        if not self.has_empty_cells():
            return self
        builder = RowsBuilder()
        has_text = np.empty(len(self), np.bool_)
        for rows, block in self.iter_blocks():
            cells = block.keep_cells(block.cells.values > 0).cells
            has_text[rows] = cells.sizes > 0
            builder.append_rows(cells.sizes[has_text[rows]].astype(np.int32), cells.values)
        return replace(self, cells=builder.build_rows(), lines=self.lines[has_text])

    def find_row(self, cell: int) -> int:
        """Return the index of the row that holds `cells.values[cell]`."""
        return int(np.searchsorted(self.cells.offsets, cell, "right")) - 1

    def describe_row(self, row: int) -> str:
        """Return the location of a row, for an error message."""
        return f"line {self.lines[row]} of {self.path}"

    def create_error(
        self, row: int, cause: MessageLike, column: str | int | None = None, *, hint: MessageLike | None = None
    ) -> UnreadableFile:
        """Return an error that names the line of `row`, and `column`."""
        return create_file_error(self.path, cause, int(self.lines[row]), column, hint=hint)

    def create_cell_error(self, text: str, cause: MessageLike, *, hint: MessageLike | None = None) -> UnreadableFile:
        """Return an error that names the line and the column number of the first cell that holds `text`."""
        cell = int(np.argmax((self.texts == text)[self.cells.values]))
        row = self.find_row(cell)
        return self.create_error(row, cause, cell - int(self.cells.offsets[row]) + 1, hint=hint)

    def suggest_skipping(self, row: int) -> Message:
        """Return the hint that names the value of `skip_lines` for `row`."""
        return Message(t"To skip the line, pass {Keyword('skip_lines', [int(self.lines[row])])}.")


def get_sample_size(column_count: int) -> int:
    """Return how many rows to sample from a table with `column_count` columns."""
    return min(max(_MAX_SAMPLE_CELLS // max(column_count, 1), _MIN_SAMPLE_ROWS), _MAX_SAMPLE_ROWS)


class StringInterner:
    """Dictionary-encodes texts. Codes follow the order of first occurrence, and the empty text has the code 0."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = defaultdict(count(1).__next__, {"": 0})

    def encode(self, texts: Iterable[str]) -> I32:
        """Return the code of each of `texts`. A new text gets the next free code."""
        return np.fromiter(map(self._codes.__getitem__, texts), np.int32)

    def get_texts(self) -> Texts:
        """Return the distinct texts, indexed by code."""
        return np.fromiter(self._codes, object, len(self._codes))


class _Records(NamedTuple):
    """The complete records at the start of a text."""

    byte_count: int
    line_count: int
    codes: I32  # of all their fields
    sizes: I32  # the number of fields of each record
    lines: I32  # the first line of each record, from 0


class _Tokenizer:
    """Runs the kernel, and keeps its intern table between blocks, so that Python seldom decodes a field twice."""

    def __init__(self, path: Path, separator: str, quotes: bool) -> None:
        self.interner = StringInterner()
        self.stray_text: str | None = None  # the first field that spans lines because of a stray quote
        self._path = path
        self._separator = separator
        self._quotes = quotes
        self._reset_table(_INITIAL_TABLE_CAPACITY, pool_bytes=0)

    def _reset_table(self, capacity: int, pool_bytes: int) -> None:
        """Replace the kernel's intern table by an empty one for `capacity` fields."""
        self._slots = np.zeros(2 * capacity, np.int32)
        self._offsets = np.zeros(capacity, np.int32)
        self._pool = np.empty(pool_bytes, np.uint8)
        self._text_codes = np.empty(capacity, np.int32)  # the interner's code for each of the kernel's codes
        self._distinct_count = 0

    def _is_table_full(self) -> bool:
        return bool(self._offsets[-1])

    def read_records(self, text: U8) -> _Records:
        """Split as many records from the start of `text` as are complete and fit in the intern table."""
        capacity = len(self._offsets)
        if self._offsets[self._distinct_count] + len(text) > len(self._pool) or self._is_table_full():
            self._reset_table(capacity, len(text) + _SPARE_POOL_BYTES_PER_FIELD * _INITIAL_TABLE_CAPACITY)
        old_count = self._distinct_count
        codes = np.empty(len(text), np.int32)
        sizes = np.empty(len(text), np.int32)
        lines = np.empty(len(text), np.int32)
        quote = ord('"') if self._quotes else 0
        byte_count, line_count, record_count, new_count = split_records(
            text, ord(self._separator), quote, old_count, self._slots, self._offsets, self._pool, codes, sizes, lines
        )
        self._distinct_count = new_count
        if not record_count and self._is_table_full():  # one record has more distinct fields than the capacity
            self._reset_table(2 * capacity, pool_bytes=0)
            return self.read_records(text)
        new_fields = self._pool[self._offsets[old_count] : self._offsets[new_count]]
        new_texts = self._decode_fields(new_fields, new_count - old_count)
        self._text_codes[old_count:new_count] = self.interner.encode(new_texts)
        field_count = sizes[:record_count].sum()
        text_codes = self._text_codes.take(codes[:field_count])
        return _Records(byte_count, line_count, text_codes, sizes[:record_count], lines[:record_count])

    def _decode_fields(self, pool: U8, field_count: int) -> Iterable[str]:
        """Return the texts of the NUL-terminated fields in `pool`, without the spaces and quotes around them."""
        if len(pool) - np.count_nonzero(pool) != field_count:
            hint = t"If this is UTF-16, pass {Keyword('encoding', 'utf-16')}."
            raise create_file_error(self._path, "A field contains a NUL character.", hint=hint)
        stray_index = -1
        if self._quotes and (pool == ord('"')).any():
            unquoted = np.empty_like(pool)
            size, stray_index = unquote_fields(pool, _IS_SPACE, unquoted)
            pool = unquoted[:size]
        texts = normalize("NFC", str(pool.data, "utf-8")).split("\0")[:-1]
        if stray_index >= 0 and self.stray_text is None:
            self.stray_text = texts[stray_index].strip()
        return map(str.strip, texts)


def split_text(path: Path, blocks: Iterable[str], separator: str, *, quotes: bool = True) -> Grid:
    """Split text into a grid of trimmed fields in Unicode NFC.

    Parameters
    ----------
    path : Path
        The file that error messages name.
    blocks : iterable of str
        The text, in blocks that each end with a line break.
    separator : str
        One ASCII character.
    quotes : bool, default True
        Whether double quotes enclose fields, as in CSV.

    Raises
    ------
    UnreadableFile
        If a quote is not closed, or a field contains NUL.
    """
    tokenizer = _Tokenizer(path, separator, quotes)
    builder = RowsBuilder()
    row_lines = bytearray()
    next_line = 1
    unfinished_text = b""
    for block in blocks:
        text = np.frombuffer(unfinished_text + block.encode(errors="replace"), np.uint8)
        while len(text):
            records = tokenizer.read_records(text)
            if not records.byte_count:  # a quote is open, and may close in the next block
                break
            builder.append_rows(records.sizes, records.codes)
            row_lines += (records.lines + next_line).data
            text = text[records.byte_count :]
            next_line += records.line_count
        unfinished_text = text.tobytes()
    grid = Grid(path, tokenizer.interner.get_texts(), builder.build_rows(), np.frombuffer(row_lines, np.int32))
    stray_text = tokenizer.stray_text
    if stray_text and (grid.texts == stray_text)[grid.cells.values].any():  # otherwise it is in `unfinished_text`
        cause = f"A quote opens in {stray_text[:39]!r} and closes inside a later field."
        raise grid.create_cell_error(stray_text, cause, hint=_QUOTE_HINT)
    if unfinished_text:
        raise create_file_error(path, "A quote opens and never closes.", next_line, hint=_QUOTE_HINT)
    return grid
