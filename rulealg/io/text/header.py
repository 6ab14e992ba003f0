"""Find the header row of a grid. This is the only header detection for data files."""

from collections import Counter
from itertools import chain, zip_longest
from statistics import median_high
from typing import NamedTuple

import numpy as np

from rulealg.errors import InvalidValue
from rulealg.io.diagnostics import Reading, create_ambiguity
from rulealg.io.names import ITEM_NAME, NUMBER_OR_DATE, REMARK, find_numbered_names, fold_name, is_common_name
from rulealg.io.options import ReadOptions, add_lines, get_requested_names
from rulealg.io.text.grid import Grid
from rulealg.io.text.spellings import ALL_FLAGS, BINARY_FLAGS
from rulealg.messages import Call, Parameter

_MAX_PREAMBLE_ROWS = 100
_MAX_TITLE_ROWS = 10  # above a header that only evidence identifies
_TYPED_ROWS = 100  # the rows below a candidate header that decide whether a column is numeric
_SHORT_STEMS = ("", "v", "x")  # other series with a stem of one or two letters, such as A1, A2, are labels
_MIN_ROWS = 5  # with fewer rows, the frequencies of labels are not evidence
_HEADER_PROBABILITY = 0.001  # a row of unique labels that is less probable than this is a header
_DOUBT_PROBABILITY = 0.05  # one that is less probable than this raises AmbiguousFile


class Header(NamedTuple):
    """The index of the header row, and whether the user or its names identify it, and not only its contrast."""

    row: int
    is_certain: bool = True


def find_header(grid: Grid, options: ReadOptions, *, is_required: bool) -> Header | None:
    """Return the header of `grid`, or None if it has none. `is_required` says that it is known to be a table."""
    header = options.get("header")
    if header is False or not len(grid) or grid.lines[0] in options.get("keep_lines", ()):
        return None
    if header is not None:
        return Header(_get_row_index(grid, header))
    rows = grid.get_sample()
    requested = set(map(fold_name, get_requested_names(options)))
    for index, row in enumerate(rows[:_MAX_PREAMBLE_ROWS] if requested else ()):
        if requested <= set(map(fold_name, row)):
            return Header(index)
    detected = _find_by_evidence(grid, rows)
    if not is_required:
        if detected is None:
            _check_first_row_is_data(grid, rows, options)
            _check_line_above_gap(grid, rows, options)
        return detected
    widths = list(map(_count_names, rows[:_MAX_PREAMBLE_ROWS]))
    first_wide = next(index for index, width in enumerate(widths) if 2 * width > median_high(widths))
    index = max(first_wide, detected.row if detected else 0)
    _check_row_is_header(grid, rows, index, options)
    return Header(index)


def _get_row_index(grid: Grid, header: bool | int) -> int:
    """Return the index of the row that the option `header` names."""
    if header is True:
        return 0
    if not isinstance(header, int) or header not in grid.lines:
        expected = f"True, False or the number, from 1, of a line of {grid.path}"
        raise InvalidValue(t"{Parameter('header')} must be {expected}; got {header!r}.", parameter="header")
    return int(np.searchsorted(grid.lines, header))


def _count_names(row: list[str]) -> int:
    """Count the cells that are not empty, and the empty name of an index column."""
    return sum(map(bool, row)) + (not row[0] and bool(row[-1]))


def _find_by_evidence(grid: Grid, rows: list[list[str]]) -> Header | None:
    """Return the widest of the leading rows whose names, or whose contrast with the rows below, mark a header."""
    best: Header | None = None
    best_score = (0, False)
    for index, row in enumerate(rows[: min(_MAX_TITLE_ROWS, max(len(rows) - 1, 1))]):
        below = [other for other in rows[index + 1 :] if other != row]
        labels = set(chain.from_iterable(below))
        has_unique_words = not any(text in labels for text in row if text and not NUMBER_OR_DATE.fullmatch(text))
        is_named = has_unique_words and _has_column_names(row, below)
        score = (_count_names(row), is_named)
        is_widest = all(_count_names(title) < score[0] for title in rows[:index])
        if score > best_score and (is_named or (is_widest and _has_contrast(grid, index, below, has_unique_words))):
            best = Header(index, is_named)
            best_score = score
        if not has_unique_words:  # no title, so no later row is the header
            break
    return best


def _has_column_names(row: list[str], below: list[list[str]]) -> bool:
    """Return whether `row` is a series such as `Item1, Item2`, or at least half common column names."""
    names = list(filter(None, row))
    stem, numbered = find_numbered_names(row)
    if numbered and (stem in _SHORT_STEMS or len(stem) > 2):
        labels = {text for other in below for text in other[numbered[0] or 1 :] if text}
        if stem:
            return not any(fold_name(label).rstrip("0123456789") == stem for label in labels)
        return len(numbered) >= len(names) - 1 and not all(map(str.isdigit, labels))
    has_gap_between_names = "" in row[row.index(names[0]) :][: len(names)]
    if has_gap_between_names or any(map(NUMBER_OR_DATE.fullmatch, names)):
        return False
    if len(names) == 1:
        return bool(ITEM_NAME.fullmatch(fold_name(names[0])))
    common_count = sum(map(is_common_name, names))
    if common_count >= 2:
        return not below or 2 * common_count >= len(names)
    # One common name may be a product, such as `book` or `date`, so the rows below must form a table.
    is_unambiguous = any(fold_name(name).endswith(("id", "items")) for name in names)
    return bool(below) and 2 * common_count >= len(names) and (is_unambiguous or _have_width(below, len(row)))


def _have_width(rows: list[list[str]], width: int) -> bool:
    """Return whether nine in ten of `rows` have `width` fields, and the others no more."""
    return 10 * sum(len(row) == width for row in rows) >= 9 * len(rows) and all(not any(row[width:]) for row in rows)


def _has_contrast(grid: Grid, index: int, below: list[list[str]], has_unique_words: bool) -> bool:
    """Return whether row `index` is as wide as the rows below, but unlike them.

    It has names above flags, words above numbers, or unique labels above labels that repeat. If its words recur, they
    must stand above nothing but numbers.
    """
    row = grid.get_row(index)
    names = list(filter(None, row))
    widths = [len(other) - other.count("") for other in below]
    if not below or _count_names(row) < median_high(widths):
        return False
    values = {text.lower() for text in set(chain.from_iterable(other[1:] for other in below)) if text}
    is_above_flags = len(below) > 1 and bool(values) and values <= ALL_FLAGS and _have_width(below, len(below[0]))
    if is_above_flags and not ALL_FLAGS.issuperset(map(str.lower, row[1:])):
        return True
    if any(map(_is_typed, names)):
        return False
    for name, column in zip(row, zip_longest(*below[:_TYPED_ROWS], fillvalue="")):
        cells = list(filter(None, column))
        min_count = max(len(cells) / 2, 1) if has_unique_words else max(len(column), 3)
        if name and not name[-1].isdigit() and sum(map(_is_typed, cells)) >= min_count:
            return True
    is_full = has_unique_words and len(names) >= max(widths)
    if not is_full or _could_be_baskets(below):  # a basket of rare items has unique labels too
        return False
    return _estimate_probability(names, below) <= _HEADER_PROBABILITY and _is_unique(grid, index)


def _could_be_baskets(rows: list[list[str]]) -> bool:
    """Return whether some label occurs in several columns, but none twice in a row."""
    cells = {(column_index, text) for row in rows for column_index, text in enumerate(row) if text}
    spans_columns = len({text for _, text in cells}) < len(cells)
    return spans_columns and all(len(set(filter(None, row))) == len(row) - row.count("") for row in rows)


def _is_typed(text: str) -> bool:
    """Return whether `text` is a number, a date, a binary flag or a list, and therefore no column name."""
    return bool(NUMBER_OR_DATE.fullmatch(text)) or text.lower() in BINARY_FLAGS or text[0] + text[-1] in ("[]", "{}")


def _estimate_probability(labels: list[str], below: list[list[str]]) -> float:
    """Estimate the probability that a row of data has `len(labels)` labels that occur in no other row."""
    start = int(len({row[0] for row in below}) == len(below))  # a first column without repeats may hold ids
    counts = Counter(text for row in below for text in row[start:] if text)
    unique_share = (sum(count == 1 for count in counts.values()) + 0.5) / (counts.total() + 1)
    return unique_share ** max(len(labels) - start, 1)


def _is_unique(grid: Grid, index: int) -> bool:
    """Return whether the labels of row `index` occur in no other row, apart from copies of the whole row."""
    codes = grid.cells[index]
    copy_count = max(len(grid.find_equal_rows(codes)), 1)
    return grid.count_cells(codes[codes > 0]) == copy_count * int(np.count_nonzero(codes))


def _check_first_row_is_data(grid: Grid, rows: list[list[str]], options: ReadOptions) -> None:
    """Raise `AmbiguousFile` if the first row may be a title or a header, since no other row has its labels."""
    labels = list(filter(None, rows[0]))
    below = [row for row in rows[1:] if row != rows[0]]
    recurs = any(not set(labels).isdisjoint(row) for row in (below if len(labels) > 1 else rows[1:]))
    if not below or recurs or all(map(NUMBER_OR_DATE.fullmatch, labels)):
        return
    preamble_size = _count_rows_above_gap(grid, len(rows))
    is_above_numbers = all(NUMBER_OR_DATE.fullmatch(text) for row in below for text in row if text)
    is_above_numbers &= not any(map(NUMBER_OR_DATE.fullmatch, labels))
    is_improbable = len(below) >= _MIN_ROWS and _estimate_probability(labels, below) <= _DOUBT_PROBABILITY
    if (preamble_size or is_above_numbers or is_improbable or REMARK.fullmatch(labels[0])) and _is_unique(grid, 0):
        lines = grid.lines[: max(preamble_size, 1)].tolist()
        readings = [
            Reading("a title", {"skip_lines": add_lines(options, "skip_lines", lines)}),
            Reading("a header", {"header": lines[-1]}),
            Reading("a basket", {"keep_lines": add_lines(options, "keep_lines", lines)}),
        ]
        raise create_ambiguity(grid.path, f"No other line has {', '.join(labels)!r:.80}.", readings, lines[0])


def _count_rows_above_gap(grid: Grid, sample_size: int) -> int:
    """Count the rows above the only blank lines of the sample, if those are near its start."""
    gaps = np.flatnonzero(np.diff(grid.lines[:sample_size]) > 1)
    return int(gaps[0]) + 1 if len(gaps) == 1 and gaps[0] < min(_MAX_TITLE_ROWS, sample_size // 2) else 0


def _check_line_above_gap(grid: Grid, rows: list[list[str]], options: ReadOptions) -> None:
    """Raise `AmbiguousFile` if a later row has one unique label and a blank line below it, as a title has."""
    index = _count_rows_above_gap(grid, len(rows)) - 1
    labels = list(filter(None, rows[index]))
    line = int(grid.lines[index])
    if index < 1 or len(labels) > 1 or NUMBER_OR_DATE.fullmatch(labels[0]) or line in options.get("keep_lines", ()):
        return
    if _is_unique(grid, index) and len(grid.find_equal_rows(grid.cells[index])) == 1:
        readings = [
            Reading("a title", {"skip_lines": add_lines(options, "skip_lines", [line])}),
            Reading("a basket", {"keep_lines": add_lines(options, "keep_lines", [line])}),
        ]
        raise create_ambiguity(grid.path, f"No other line has {labels[0]!r:.80}.", readings, line)


def _check_row_is_header(grid: Grid, rows: list[list[str]], index: int, options: ReadOptions) -> None:
    """Raise `AmbiguousFile` if row `index` of a table may be a title, or a row of data."""
    row, *below = rows[index:]
    below = [other for other in below if other != row]
    line = int(grid.lines[index])
    as_header = Reading("a header", {"header": line})
    named_columns = [column_index for column_index, name in enumerate(row) if name]
    first_named = named_columns[0]
    if below and any(text and not name for name, text in zip(row[first_named:], below[0][first_named:])):
        as_title = Reading("a title", {"header": int(grid.lines[index + 1])})
        raise create_ambiguity(grid.path, "Is this a title? It leaves a column unnamed.", [as_title, as_header], line)
    if not options.get("pad") and len(set(map(len, below))) > 1 and not _have_width(below, len(row)):
        return  # no header makes these rows a table, which the check of their widths reports
    for column_index in named_columns:
        name = row[column_index]
        if NUMBER_OR_DATE.fullmatch(name) or any(other[column_index : column_index + 1] == [name] for other in below):
            question = (
                t"{name!r} looks like a value, not a column name. "
                t"(For a basket on each line, use {Call('read_baskets')}.)"
            )
            readings = [as_header, Reading("a table without one", {"header": False})]
            raise create_ambiguity(grid.path, question, readings, line)
