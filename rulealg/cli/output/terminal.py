"""Text tables that fit the width of a terminal."""

from collections.abc import Iterator
from itertools import zip_longest
from textwrap import wrap
from unicodedata import east_asian_width

import numpy as np

from rulealg.collections.display import format_numbers
from rulealg.data.labels import EncodedColumn
from rulealg.io.export.cells import Cells, FlatTable, SetColumn, escape_control_characters, format_labels

_COLUMN_SEPARATOR = "  "
_MIN_TEXT_COLUMN_WIDTH = 12  # characters; a column of text is never narrowed below it


def format_table_lines(columns: FlatTable, row_count: int, max_width: int | None) -> Iterator[str]:
    """Yield the lines of the header and the first `row_count` rows, or nothing if that is 0.

    Numbers are aligned right. Text is wrapped, and never truncated, to fit `max_width` characters if that is given.
    """
    if not row_count:
        return
    texts_by_column = [
        [escape_control_characters(name), *_format_cells(name, cells, row_count)] for name, cells in columns.items()
    ]
    is_numeric = [isinstance(cells, np.ndarray) for cells in columns.values()]
    widths = [max(map(_measure_width, texts)) for texts in texts_by_column]
    if max_width is not None:
        separators_width = len(_COLUMN_SEPARATOR) * (len(widths) - 1)
        widths = _narrow_text_columns(widths, is_numeric, max_width - separators_width)
    for row_texts in zip(*texts_by_column):
        lines_by_cell = map(_wrap_text, row_texts, widths)
        for line_texts in zip_longest(*lines_by_cell, fillvalue=""):
            yield _COLUMN_SEPARATOR.join(map(_pad_text, line_texts, widths, is_numeric)).rstrip()


def _format_cells(name: str, cells: Cells, row_count: int) -> list[str]:
    """Return the text of the first `row_count` cells of the column `name`."""
    if isinstance(cells, SetColumn):
        visible_sets = SetColumn(cells.labels, cells.rows.take(cells.set_indices[:row_count]), np.arange(row_count))
        return list(visible_sets.format_sets(format_labels(cells.labels)))
    if isinstance(cells, EncodedColumn):
        codes = cells.codes[:row_count].tolist()
        return ["" if code < 0 else escape_control_characters(str(cells.labels.values[code])) for code in codes]
    return format_numbers(name, cells[:row_count])


def _narrow_text_columns(widths: list[int], is_numeric: list[bool], max_total_width: int) -> list[int]:
    """Return `widths` with the text columns capped at the largest width that makes the table fit.

    If no cap does, `widths` is returned unchanged, since narrowing would only add lines.
    """
    for cap in range(min(max(widths), max_total_width), _MIN_TEXT_COLUMN_WIDTH - 1, -1):
        capped_widths = [width if numeric else min(width, cap) for width, numeric in zip(widths, is_numeric)]
        if sum(capped_widths) <= max_total_width:
            return capped_widths
    return widths


def _wrap_text(text: str, width: int) -> list[str]:
    """Split `text` into lines of about `width` terminal cells, of which all but the first are indented."""
    text_width = _measure_width(text)
    if text_width <= width:
        return [text]
    characters_per_line = width * len(text) // text_width
    return wrap(text, characters_per_line, subsequent_indent=" ", break_on_hyphens=False)


def _pad_text(text: str, width: int, align_right: bool) -> str:
    padding = " " * (width - _measure_width(text))
    return padding + text if align_right else text + padding


def _measure_width(text: str) -> int:
    """Return the number of terminal cells that `text` occupies. A wide East Asian character takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(character) in ("W", "F") else 1 for character in text)
