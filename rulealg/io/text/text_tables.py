"""The table of a delimited text file, or of a sheet."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from pathlib import Path

import numpy as np

from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask
from rulealg.data.ingest.list_columns import ListColumn
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import make_unique_name
from rulealg.errors import UnreadableFile, format_names
from rulealg.io.diagnostics import Reading, create_ambiguity, warn_about_data
from rulealg.io.file_tables import FileTable, MatrixEntries
from rulealg.io.formats.excel import is_workbook, read_sheet
from rulealg.io.names import apply_requested_spelling
from rulealg.io.options import ReadOptions, get_requested_names, get_text_names
from rulealg.io.text import row_filters
from rulealg.io.text.columns import ColumnParser, Role
from rulealg.io.text.delimited import check_multiline_fields, find_any_separator, find_table_separator, read_grid
from rulealg.io.text.grid import Grid
from rulealg.io.text.header import Header, find_header
from rulealg.io.text.spellings import UNSET_TEXTS, AmbiguousText
from rulealg.messages import Call, Keyword, MessageLike
from rulealg.runtime.files import create_file_error
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, Bools


class TextTable(FileTable):
    """Delimited text, or a sheet of a workbook.

    Parameters
    ----------
    path : Path
        The file.
    options : ReadOptions
        The options that the user gave.
    is_table : bool, default True
        Whether the file is known to have columns, and therefore a header unless `options` denies it.
    """

    def __init__(self, path: Path, options: ReadOptions, *, is_table: bool = True) -> None:
        self.path = path
        self.list_names = []
        self.parser = ColumnParser.from_options(options)
        self._options = options
        grid = self._read_grid(is_table)
        self._header = find_header(grid, options, is_required=is_table)
        self.header = None
        self._body = grid
        if self._header is not None:
            self.header = apply_requested_spelling(grid.get_row(self._header.row), get_requested_names(options))
            self._header_line = int(grid.lines[self._header.row])
            self._body = self._select_body(grid, self._header)
        self.row_count = len(self._body)
        self.names = self._create_names()

    def _read_grid(self, is_table: bool) -> Grid:
        """Return the cells of the file, without blank rows, skipped lines and comments."""
        options = self._options
        notes = self.parser.notes
        sep = None
        if is_workbook(self.path):
            grid = read_sheet(self.path, options.get("sheet"))
        else:
            find_separator = find_table_separator if is_table else find_any_separator
            encoding = options.get("encoding", "utf-8")
            grid, sep = read_grid(self.path, options.get("sep"), find_separator, encoding, options.get("quotes", True))
            self.parser.default_decimal = "." if sep == "," else None
        grid = grid.drop_blank_rows(options.get("skip_lines", ()), notes)
        if sep == " " and len(grid):  # a run of spaces is one separator, unless that breaks the columns of a table
            packed = grid.drop_empty_cells()
            grid = packed if not is_table or np.ptp(packed.cells.sizes) == 0 else grid
        if options.get("header") is False and not is_table:  # every row is a basket, as `write_baskets` wrote it
            return grid
        if sep and "quotes" not in options:
            check_multiline_fields(grid, sep)
        return row_filters.drop_comments(grid, sep, options, notes)

    def _select_body(self, grid: Grid, header: Header) -> Grid:
        """Return the rows below `header`, without its repeats and without totals."""
        notes = self.parser.notes
        if header.row:
            titles = (" ".join(row).strip() for row in grid.get_rows(0, header.row))
            warn_about_data(notes, f"Skipped above the header on line {self._header_line}: {format_names(titles, 3)}.")
        body = grid.drop_rows(slice(header.row + 1))
        body = row_filters.drop_repeated_headers(body, grid.cells[header.row], notes)
        return row_filters.drop_totals(body, self.header or [], self._options, notes) if len(body) > 1 else body

    def _create_names(self) -> list[str]:
        """Name each column. A repeated name counts as none here, and is an error in `validate_columns`."""
        header = self.header or []
        names: dict[str, None] = {}
        for index in range(max(len(header), int(self._body.cells.sizes.max(initial=0)))):
            name = header[index] if index < len(header) else ""
            if not name or name in names:
                name = make_unique_name(f"column{index + 1}", header)
            names[name] = None
        return list(names)

    @cached
    def sample(self) -> list[list[str]]:
        """The texts of the first rows below the header."""
        return self._body.get_sample()

    def has_unique_values(self, name: str) -> bool:
        """Return whether every row has a distinct value in column `name`."""
        is_used = indices_to_mask(self._body.get_column(self.names.index(name)), len(self._body.texts))
        return int(np.count_nonzero(is_used[1:])) == self.row_count

    @cached
    def _width(self) -> int:
        """The number of columns. Raises `UnreadableFile` if a row has too few fields, or values beyond them."""
        body = self._body
        sizes = body.cells.sizes
        width = len(self.header or self.names)
        while self.header and not self.header[width - 1] and width > sizes.min(initial=width):
            width -= 1
        long_rows = np.flatnonzero(sizes > width)
        for rows, block in body.take_rows(long_rows).iter_blocks():
            is_surplus = (block.get_column_indices() >= width) & (block.cells.values > 0)
            if is_surplus.any():
                row = int(long_rows[rows][block.cells.row_indices[is_surplus.argmax()]])
                hint = t"Quote a value that holds the separator, or check {Keyword('sep')} and {Keyword('header')}."
                raise self._create_width_error(row, width, hint)
        if sizes.min(initial=width) < width and not self._options.get("pad"):
            hint = t"If rows may end early, pass {Keyword('pad', True)}."
            raise self._create_width_error(int(np.argmax(sizes < width)), width, hint)
        return width

    def _create_width_error(self, row: int, width: int, hint: MessageLike) -> UnreadableFile:
        fields = self._body.get_row(row)
        return self.create_error(
            row,
            f"Expected {width} fields, as in the header, but found {len(fields)}: {format_names(fields, 6)}.",
            hint=t"{hint} For baskets, use {Call('read_baskets')}. {self._body.suggest_skipping(row)}",
        )

    def validate_columns(self) -> list[str]:
        """Check that the rows form a table, and return the columns that have a name or a value."""
        if not self.names:
            raise create_file_error(self.path, "The file is empty.")
        if repeated := [name for name, count in Counter(self.header).items() if name and count > 1]:
            hint = t"Rename one, or pass {Keyword('header', False)} if it is data."
            raise create_file_error(
                self.path, f"The header repeats {format_names(repeated)}.", self._header_line, hint=hint
            )
        names = self.names[: self._width]
        row_filters.check_table_rows(self._body, names, self._options)
        header = set(self.header or ())
        is_used = np.array([name in header for name in names], np.bool_)
        for _, block in self._body.iter_blocks():
            if is_used.all():
                break
            is_used |= block.to_matrix(len(names)).any(axis=0)
        return list(compress(names, is_used))

    def encode_columns(self, roles: Mapping[str, Role]) -> dict[str, EncodedColumn]:
        """Encode the columns in `roles`."""
        indices = {name: index for index, name in enumerate(self.names)}
        body = self._body.to_dense() if len(roles) > 1 else self._body
        return {name: self._encode_cells(body.get_column(indices[name]), name, roles[name]) for name in roles}

    def _encode_cells(self, cells: I32, name: str, role: Role) -> EncodedColumn:
        """Encode one column. An ambiguous text raises `AmbiguousFile` with its line."""
        texts = self._body.texts
        try:
            return self.parser.encode_cells(texts, cells, name, role)
        except AmbiguousText as ambiguity:
            line = int(self._body.lines[np.argmax(texts[cells] == ambiguity.text)])
            text_names = get_text_names(self._options, self.names)
            text = [*text_names, name] if text_names else name
            readings = [*ambiguity.readings, Reading("the text as written", {"text": text})]
            question = f"{ambiguity.text!r} has more than one reading."
            raise create_ambiguity(self.path, question, readings, line, name) from None

    def stack_columns(self, names: list[str], role: Role) -> ListColumn:
        """Return each row's values in the columns `names` as a list."""
        body = self._body
        row_filters.check_last_basket(body, self._options)
        if self._header is not None:
            message = f"Took line {self._header_line} for a header."
            if self._header.is_certain:
                self.parser.notes.append(message)
            else:
                warn_about_data(self.parser.notes, t"{message} If it is a basket, pass {Keyword('header', False)}.")
        is_selected = np.isin(self.names, names) if len(names) < len(self.names) else None
        cells = body.cells
        if is_selected is not None or body.has_empty_cells():
            cells = RaggedArray.concat([_select_items(block, is_selected) for _, block in body.iter_blocks()])
        return ListColumn(self.parser.encode_cells(body.texts, cells.values, None, role), cells.sizes)

    def find_entries(self, names: list[str]) -> MatrixEntries:
        """Return the cells of the columns `names`, except for most that are missing, zero or false."""
        texts = self._body.texts
        may_be_set = ~np.fromiter(map(UNSET_TEXTS.__contains__, texts), np.bool_, len(texts))
        is_selected = np.isin(self.names[: self._width], names)
        position_blocks = []
        code_blocks = []
        for block_rows, block in self._body.iter_blocks():
            matrix = block.to_matrix(self._width)
            positions = np.flatnonzero(may_be_set.take(matrix) & is_selected)
            position_blocks.append(positions + block_rows.start * self._width)
            code_blocks.append(matrix.take(positions))
        rows, columns = np.divmod(np.concatenate(position_blocks), self._width)
        codes = np.concatenate(code_blocks)
        is_used = indices_to_mask(codes, len(texts))
        return MatrixEntries(
            rows, compute_new_indices(is_selected)[columns], compute_new_indices(is_used)[codes], list(texts[is_used])
        )

    def describe_row(self, row: int) -> str:
        """Return the line and the path of a row, for an error message."""
        return self._body.describe_row(row)

    def create_error(
        self, row: int, cause: MessageLike, column: str | None = None, *, hint: MessageLike | None = None
    ) -> UnreadableFile:
        """Return an error that names the line of `row`, and `column`."""
        return self._body.create_error(row, cause, column, hint=hint)

    def get_first_line(self) -> int | None:
        """Return the line of the first row below the header, if there is one."""
        return int(self._body.lines[0]) if self.row_count else None


def _select_items(grid: Grid, is_selected: Bools | None) -> RaggedArray:
    """Return the cells that are not empty, in the columns that `is_selected` marks, or in all."""
    is_item = grid.cells.values > 0
    if is_selected is not None:
        is_item &= is_selected[grid.get_column_indices()]
    return grid.keep_cells(is_item).cells
