"""Rows that are not data: comments, totals, units and footnotes. Each is dropped on evidence, or raises an error."""

import re
from collections.abc import Iterator
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray

from rulealg.arrays.ragged import indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.source import as_column_names, as_placeholders
from rulealg.errors import format_names
from rulealg.io.diagnostics import AmbiguousFile, Reading, create_ambiguity, warn_about_data
from rulealg.io.names import NUMBER_OR_DATE, REMARK, TOTAL_LABEL
from rulealg.io.options import ReadOptions, add_lines, get_requested_names, get_text_names
from rulealg.io.text import spellings
from rulealg.io.text.grid import Grid
from rulealg_kernels.arrays import F64, I32, Bools

_COMMENT = re.compile(r"#+ .*|```.*", re.DOTALL)
_CODE = re.compile(r"[^\s\d]*\d\S*")
_EDGE_ROWS = 5  # at the end of a file, where totals and footnotes are
_SAMPLE_ROWS = 200
_MAX_SUSPECTS = 20
_SECOND_HEADER_PROBABILITY = 0.002

_EMPTY, _NUMBER, _WORD, _OTHER = range(4)  # kinds of cell; a code or a missing marker is _OTHER


def drop_comments(grid: Grid, sep: str | None, options: ReadOptions, notes: list[str]) -> Grid:
    """Drop the rows that start with `# ` or a Markdown fence, except a header such as `# of items,Item 1`."""
    if not any(map(methodcaller("startswith", ("#", "```")), grid.texts)):
        return grid
    is_comment = np.fromiter(map(_COMMENT.fullmatch, grid.texts + " " if sep == " " else grid.texts), np.bool_)
    is_dropped = is_comment[grid.get_column(0)]
    is_dropped &= ~np.isin(grid.lines, [*options.get("keep_lines", ()), options.get("header") or 0])
    if sep != " " and is_dropped.any() and not is_dropped.all():
        first_row = int(is_dropped.argmin())
        data_width = grid.cells.sizes[~is_dropped].max()
        # The comment just above the data is a header if it is as wide as the data, and the data has numbers.
        if first_row and np.count_nonzero(grid.cells[first_row - 1]) == data_width == grid.cells.sizes[first_row] > 1:
            has_numbers = any(map(NUMBER_OR_DATE.fullmatch, grid.get_row(first_row)))
            is_dropped[first_row - 1] = not has_numbers
    if is_dropped.any():
        warn_about_data(notes, f"Skipped the comment on line {format_names(grid.lines[is_dropped].tolist(), 5)}.")
    return grid.keep_rows(~is_dropped)


def drop_repeated_headers(body: Grid, header: I32, notes: list[str]) -> Grid:
    """Drop the copies of `header`, which concatenated files have."""
    if np.count_nonzero(header) <= 1:  # a single name may also be a label
        return body
    rows = body.find_equal_rows(np.trim_zeros(header, "b"))
    if not len(rows):
        return body
    notes.append(f"Skipped the header where it comes again, on line {format_names(body.lines[rows].tolist())}.")
    return body.drop_rows(rows)


def drop_totals(body: Grid, names: list[str], options: ReadOptions, notes: list[str]) -> Grid:
    """Drop each row that has a label such as `Total`, and whose numbers are the sums of the rows above it.

    A label that also occurs in a row with other numbers is data, and so is a row with a number for a key.
    """
    first_cells = body.take_rows(slice(_SAMPLE_ROWS)).cells.values
    last_cells = body.take_rows(slice(-_EDGE_ROWS, None)).cells.values
    if not any(map(TOTAL_LABEL.fullmatch, body.texts[np.union1d(first_cells, last_cells)])):
        return body
    is_label = np.fromiter(map(TOTAL_LABEL.fullmatch, body.texts), np.bool_)
    labels = np.empty(len(body), np.int32)  # the code of each row's label such as Total, or 0
    for rows, block in body.iter_blocks():
        matrix = block.to_matrix(len(names))
        labels[rows] = np.where(is_label[matrix], matrix, 0).max(axis=1)
    is_selected = np.ones(len(names), np.bool_)
    labels[np.isin(body.lines, list(options.get("keep_lines", ())))] = 0
    key_indices = [index for index, name in enumerate(names) if name in as_column_names(options.get("group_by"))]
    is_total = np.zeros(len(body), np.bool_)
    for decimal in options.get("decimal") or ".,":
        numbers = _parse_texts(body, is_selected, decimal)
        is_sum = _find_sums(body, is_selected, numbers, labels > 0)
        for index in key_indices:
            is_sum &= np.isnan(numbers[body.get_column(index)])
        is_total |= is_sum & ~np.isin(labels, labels[~is_sum])
    if is_total.any():
        warn_about_data(notes, f"Skipped the totals on line {format_names(body.lines[is_total].tolist(), 5)}.")
    return body.keep_rows(~is_total)


def _iter_matrices(grid: Grid, is_selected: Bools) -> Iterator[tuple[slice, I32]]:
    """Yield consecutive ranges of rows, each with the codes of its cells in the selected columns."""
    for rows, block in grid.iter_blocks():
        yield rows, block.to_matrix(len(is_selected)).compress(is_selected, axis=1)


def _parse_texts(grid: Grid, is_selected: Bools, decimal: str) -> F64:
    """Return the number of each of `grid.texts`, or NaN if it is no number or not in a selected column."""
    is_used = np.zeros(len(grid.texts), np.bool_)
    for _, matrix in _iter_matrices(grid, is_selected):
        is_used[matrix] = True
    numbers = np.full(len(grid.texts), np.nan)
    for code in np.flatnonzero(is_used).tolist():
        text = grid.texts[code]
        if NUMBER_OR_DATE.fullmatch(text) and (amounts := spellings.parse_amounts([text], decimal, decimal)):
            numbers[code] = amounts[0]
    return numbers


def _find_sums(grid: Grid, is_selected: Bools, numbers: F64, is_candidate: Bools) -> Bools:
    """Mark the candidates whose numbers are the sums of all other rows above, or of those since the last candidate."""
    rows = np.flatnonzero(is_candidate)
    column_sums = np.zeros(np.count_nonzero(is_selected))
    sum_blocks = []
    for block_rows, matrix in _iter_matrices(grid, is_selected):
        addends = np.where(is_candidate[block_rows, None], 0, numbers[matrix])
        cumulative_sums = np.nancumsum(np.vstack([column_sums, addends]), axis=0)
        sum_blocks.append(cumulative_sums[1:][is_candidate[block_rows]])
        column_sums = cumulative_sums[-1]
    running_sums = np.concatenate(sum_blocks)
    values = numbers[grid.take_rows(rows).to_matrix(len(is_selected))[:, is_selected]]
    tolerance = np.where(values % 1 > 0, 0.00501, 1e-6) + 1e-9 * np.abs(running_sums)  # a total is rounded to cents
    matches = np.zeros(len(rows), np.bool_)
    for sums in (running_sums, np.diff(running_sums, axis=0, prepend=0)):
        matches |= (np.isnan(values) | (np.abs(values - sums) <= tolerance)).all(axis=1)
    return indices_to_mask(rows[matches & (np.nan_to_num(values) != 0).any(axis=1)], len(grid))


def check_table_rows(body: Grid, names: list[str], options: ReadOptions) -> None:
    """Raise `AmbiguousFile` if rows of a table look like units, a second header, totals or footnotes."""
    text_names = get_text_names(options, names)
    if len(body) < 2 or options.get("text") is True or set(text_names) & set(as_column_names(options.get("group_by"))):
        return
    rows = _select_rows_to_check(body, len(names))
    sample = _RowSample(body, rows, names, options)
    is_suspect = sample.find_irregular_rows()
    is_suspect[0] |= sample.starts_with_units() or (not get_requested_names(options) and sample.starts_with_header())
    is_suspect[-1] |= sample.ends_with_unlabelled_total()
    if options.get("drop_unkeyed"):
        is_suspect &= sample.is_filled[:, sample.is_key_column].all(axis=1)
    is_suspect &= ~np.isin(body.lines[rows], list(options.get("keep_lines", ())))
    if is_suspect.any():
        may_be_header = bool(is_suspect[0] and sample.is_filled[0].all() and "header" not in options)
        raise _create_row_ambiguity(body, rows[is_suspect][:_MAX_SUSPECTS], options, may_be_header=may_be_header)


class _RowSample:
    """The cells of some rows of a table, classified. `rows` ascend, and include the table's first and last row."""

    def __init__(self, body: Grid, rows: Indices, names: list[str], options: ReadOptions) -> None:
        self._body = body
        self._rows = rows
        self._names = names
        self._codes = body.take_rows(rows).to_matrix(len(names))
        # These have the shape of `_codes`: a row for each of `rows`, and a column for each of `names`.
        kinds = _classify_cells(body, self._codes, options)
        self.is_filled = kinds != _EMPTY
        self._is_number = kinds == _NUMBER
        self._is_word = kinds == _WORD
        self._is_unique = np.bincount(self._codes.ravel())[self._codes] == 1

        self.is_key_column = np.isin(names, as_column_names(options.get("group_by")))
        non_number_counts = (self.is_filled & ~self._is_number).sum(axis=0)
        self._is_numeric_column = self._is_number.sum(axis=0) >= np.maximum(non_number_counts, 1)
        self._is_numeric_column &= ~np.isin(names, get_text_names(options, names))
        self._is_word_among_numbers = self._is_word & self._is_numeric_column

    def find_irregular_rows(self) -> Bools:
        """Mark the rows that look like a note, units or a total, and lack a value that all regular rows have."""
        first_columns = self.is_filled.argmax(axis=1)
        first_texts = self._body.texts[self._codes[np.arange(len(self._rows)), first_columns]]

        # A note is one unique phrase. In a table of one or two columns, that is evidence only near the end.
        is_note = (self.is_filled.sum(axis=1) == 1) & (self._is_unique & self._is_word).any(axis=1)
        is_note &= np.array([" " in text for text in first_texts])
        if len(self._names) <= 2:
            is_note &= self._rows >= len(self._body) - _EDGE_ROWS

        is_irregular = self._is_word_among_numbers.any(axis=1) | is_note
        is_irregular[0] |= not any(map(str.isalnum, "".join(self._body.get_row(0))))  # placeholders for units
        is_irregular[-1] |= bool(TOTAL_LABEL.fullmatch(first_texts[-1])) and first_texts[-1] not in first_texts[:-1]
        is_irregular[-1] &= not self._is_number[-1, self.is_key_column].any()  # a numeric key marks data
        is_required_column = self.is_filled[~is_irregular].all(axis=0)
        has_gap = (~self.is_filled & is_required_column).any(axis=1)
        is_suspect: Bools = is_irregular & has_gap & ~is_irregular.all()
        return is_suspect

    def starts_with_units(self) -> bool:
        """Return whether the first row has no number in a numeric column, and a word where later rows have none."""
        has_only_word = self._is_word_among_numbers[0] & ~self._is_word_among_numbers[2:].any(axis=0)
        return bool(has_only_word.any() and not (self._is_number[0] & self._is_numeric_column).any())

    def starts_with_header(self) -> bool:
        """Return whether the first row has only unique words, where other rows' labels repeat or below a remark."""
        is_filled = self.is_filled[0]
        if np.count_nonzero(is_filled) < 2 or not (self._is_unique[0] & self._is_word[0])[is_filled].all():
            return False
        unique_shares = (self._is_unique[1:].sum(axis=0) + 1) / (len(self._rows) + 1)
        return bool(REMARK.fullmatch(self._names[0]) or unique_shares[is_filled].prod() <= _SECOND_HEADER_PROBABILITY)

    def ends_with_unlabelled_total(self) -> bool:
        """Return whether the last row's words are unique, and its numbers are the sums of their columns."""
        has_unique_words = self._is_unique[-1][self._is_word[-1]].all()
        return bool(has_unique_words and _is_unlabelled_total(self._body, self._is_number[-1]))


def _select_rows_to_check(body: Grid, width: int) -> Indices:
    """Return the first and last rows, and those with the most empty cells in columns that are usually filled."""
    is_empty = body.take_rows(slice(_SAMPLE_ROWS)).to_matrix(width) == 0
    is_usually_filled = 2 * is_empty.sum(axis=0) <= len(is_empty)
    gap_counts = np.zeros(len(body), np.int32)
    for rows, block in body.iter_blocks():
        gaps = np.flatnonzero((block.to_matrix(width) == 0) & is_usually_filled)
        gap_counts[rows] = np.bincount(gaps // width, minlength=len(block))
    sparse_rows = np.flatnonzero(gap_counts)
    sparsest = sparse_rows[np.argsort(-gap_counts[sparse_rows], kind="stable")[:_MAX_SUSPECTS]]
    indices = np.arange(len(body))
    return np.unique(np.concatenate([indices[:_SAMPLE_ROWS], indices[-_EDGE_ROWS:], sparsest]))


def _classify_cells(grid: Grid, cells: I32, options: ReadOptions) -> NDArray[np.int8]:
    """Return the kind of each of `cells`: `_EMPTY`, `_NUMBER`, `_WORD` or `_OTHER`."""
    missing_texts = set(map(str, as_placeholders(options.get("missing"))))
    kinds = np.full(len(grid.texts), _EMPTY, np.int8)
    for code in np.unique(cells[cells > 0]).tolist():
        text = grid.texts[code]
        if NUMBER_OR_DATE.fullmatch(text) or text.lower() in ("true", "false"):
            kinds[code] = _NUMBER
        elif _CODE.fullmatch(text) or text in missing_texts or text.lower() in spellings.MISSING_MARKERS:
            kinds[code] = _OTHER
        else:
            kinds[code] = _WORD
    return kinds[cells]


def _is_unlabelled_total(body: Grid, is_number: Bools) -> bool:
    """Return whether each number of the last row is the sum of at least three numbers above it."""
    if len(body) < 4 or not is_number.any():
        return False
    tail = body.take_rows(slice(-_SAMPLE_ROWS, None))
    for decimal in ".,":
        last_rows = _parse_texts(tail, is_number, decimal)[tail.to_matrix(len(is_number))[:, is_number]]
        if (last_rows[-1] >= np.nansum(last_rows[:-1], axis=0) - 0.01).all():  # most tables fail here, in their tail
            numbers = _parse_texts(body, is_number, decimal)
            is_addend = np.nan_to_num(numbers) != 0
            matrices = _iter_matrices(body.take_rows(slice(-1)), is_number)
            addend_counts = sum(is_addend[matrix].sum(axis=0) for _, matrix in matrices)
            if np.any(addend_counts >= 3) and _find_sums(body, is_number, numbers, indices_to_mask(-1, len(body)))[-1]:
                return True
    return False


def check_last_basket(body: Grid, options: ReadOptions) -> None:
    """Raise `AmbiguousFile` if the last row of a basket file looks like a footnote or a total."""
    if len(body) < 3 or options.get("header") is False or body.lines[-1] in options.get("keep_lines", ()):
        return
    code = next(filter(None, body.cells[len(body) - 1].tolist()))
    text = body.texts[code]
    gaps = np.diff(body.lines[-_SAMPLE_ROWS:]) > 1
    is_set_off = gaps[-1] and not gaps[:-1].any() and " " in text
    has_number = any(map(str.isdigit, "".join(body.get_row(len(body) - 1))))
    is_total = TOTAL_LABEL.fullmatch(text) and (has_number or " " not in text)  # not "dim sum" or "Total cereal"
    is_remark = REMARK.fullmatch(text) or is_total
    if (is_set_off or is_remark) and body.count_cells(np.array([code])) == 1:
        raise _create_row_ambiguity(body, np.array([len(body) - 1]), options, may_be_header=False)


def _create_row_ambiguity(body: Grid, rows: Indices, options: ReadOptions, *, may_be_header: bool) -> AmbiguousFile:
    """Return the error that offers to skip `rows`, to keep them, or to take the first for the header."""
    lines = body.lines[rows].tolist()
    readings = [
        Reading("units, a total or a note", {"skip_lines": add_lines(options, "skip_lines", lines)}),
        Reading("data", {"keep_lines": add_lines(options, "keep_lines", lines)}),
    ]
    if may_be_header:
        readings.insert(0, Reading("the header, below a title", {"header": lines[0]}))
    texts = ", ".join(filter(None, body.get_row(int(rows[0]))))
    return create_ambiguity(body.path, f"The row {texts!r:.80} is unlike the others.", readings, lines[0])
