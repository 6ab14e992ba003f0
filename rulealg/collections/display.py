"""Format the first rows of a table for terminals and notebooks."""

from html import escape
from typing import NamedTuple

import numpy as np

from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.types import Array
from rulealg.data.labels import EncodedColumn
from rulealg.errors import pluralize
from rulealg.io.export.cells import (
    Cells,
    FlatTable,
    SetColumn,
    count_rows,
    escape_control_characters,
    format_labels,
    slice_cells,
)
from rulealg.io.export.patterns import create_label_getter
from rulealg.model.items import Label, as_label

MAX_ROWS = 10
_MAX_CELL_CHARACTERS = 100
_MAX_HEADER_CHARACTERS = 24
_RANKING_HEADER = "score"  # of a ranking measure whose text is longer, or is the header of another column
_MISSING_TEXT = "null"
_MIN_FIXED_POINT_MAGNITUDE = 1e-3  # a smaller value would look like zero without an exponent


class PreviewColumn(NamedTuple):
    """The header of a column, and the text of its first cells."""

    header: str
    cells: list[str]
    is_numeric: bool = False


class Preview(NamedTuple):
    """What a printed table shows.

    Attributes
    ----------
    title : str
        The first line.
    columns : list of PreviewColumn
        The first rows.
    row_count : int
        The number of rows of the whole table.
    notes : tuple of str
        The lines that follow the rows.
    """

    title: str
    columns: list[PreviewColumn]
    row_count: int
    notes: tuple[str, ...] = ()

    def format_text(self) -> str:
        """Return the title, the first rows, the number of omitted rows and the notes, as plain text."""
        padded_columns = []
        for column in self.columns:
            texts = [column.header, *column.cells]
            width = max(map(len, texts))
            padded_columns.append([text.rjust(width) if column.is_numeric else text.ljust(width) for text in texts])
        lines = [self.title, *("  ".join(row).rstrip() for row in zip(*padded_columns))]
        if self.row_count > MAX_ROWS:
            lines.append(self._format_omitted_count())
        return "\n".join([*lines, *self.notes])

    def format_html(self) -> str:
        """Return the content of `format_text` as HTML."""
        content = f"<p>{escape(self.title)}</p>"
        columns = self.columns
        if columns:
            header = _format_html_row("th", [column.header for column in columns], columns)
            rows = (_format_html_row("td", list(row), columns) for row in zip(*(column.cells for column in columns)))
            content += f"<table><thead>{header}</thead>{''.join(rows)}</table>"
        if self.row_count > MAX_ROWS:
            content += f"<p>{self._format_omitted_count()}</p>"
        # The classes keep a notebook from rendering "$5 to $10" as mathematics.
        html = f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'
        return html + "".join(f"<pre>{escape(note)}</pre>" for note in self.notes)

    def _format_omitted_count(self) -> str:
        return f"... and {self.row_count - MAX_ROWS:,} more"


def preview_patterns(table: PatternTable) -> Preview:
    """Return the preview of a collection. Its last column is the measure that ranked it, if that is not a usual one."""
    columns = _format_columns(table)
    notes = []
    ranking = table.provenance.ranking
    if columns and ranking is not None:
        header = name = escape_control_characters(ranking.name)
        if len(name) > _MAX_HEADER_CHARACTERS or any(column.header == name for column in columns):
            header = _RANKING_HEADER
            notes.append(f"{header} = {name}")
        columns.append(PreviewColumn(header, format_numbers(name, ranking.values[:MAX_ROWS]), is_numeric=True))
    if table.proviso:
        notes.append(f"with {table.proviso}")
    return Preview(format_title(table), columns, len(table), tuple(notes))


def preview_flat_table(columns: FlatTable) -> Preview:
    """Return the preview of a flat table. An empty one still has its header."""
    preview_columns = [format_cells(name, slice_cells(cells, slice(MAX_ROWS))) for name, cells in columns.items()]
    return Preview(pluralize(count_rows(columns), "row"), preview_columns, count_rows(columns))


def format_cells(name: str, cells: Cells) -> PreviewColumn:
    """Return the text of all `cells`, which are the first rows of the column `name`."""
    header = escape_control_characters(name)
    if isinstance(cells, SetColumn):
        code_lists = (cells.rows[index][:_MAX_CELL_CHARACTERS].tolist() for index in cells.set_indices)
        return PreviewColumn(header, [_format_set([cells.labels[code] for code in codes]) for codes in code_lists])
    if not isinstance(cells, EncodedColumn):
        return PreviewColumn(header, format_numbers(name, cells), is_numeric=True)
    labels = cells.labels.array[cells.codes[cells.codes >= 0]]
    if labels.dtype.kind == "f" and np.any(labels != np.floor(labels)):
        label_texts = iter(format_numbers(name, labels))
    else:  # an integer label may be a year or an id, so it has no separators
        label_texts = (_truncate_text(escape_control_characters(str(as_label(label)))) for label in labels.tolist())
    texts = [_MISSING_TEXT if code < 0 else next(label_texts) for code in cells.codes.tolist()]
    return PreviewColumn(header, texts, is_numeric=labels.dtype.kind in "iuf")


def format_title(table: PatternTable) -> str:
    """Return a line such as "12 rules in 340 transactions". For subgroups it also names the quality."""
    title = f"{pluralize(len(table), table.noun)} in {pluralize(table.transaction_count, 'transaction')}"
    if isinstance(table, SubgroupTable):
        title += f", by {table.statistics.quality}"
        if table.missing_target_count:
            title += f"; left out {pluralize(table.missing_target_count, 'transaction')} with no target"
    return title


def format_numbers(measure_name: str, values: Array) -> list[str]:
    """Return the values of a measure in one format, which has an exponent if any would otherwise look like zero."""
    if values.dtype.kind != "f":
        format_spec = ","
    elif np.any((values != 0) & (np.abs(values) < _MIN_FIXED_POINT_MAGNITUDE)):
        format_spec = ".2e"
    elif measure_name == "support":
        format_spec = ".4f"
    else:
        format_spec = ",.3f"
    return [format(value, format_spec) for value in values.tolist()]


def _format_columns(table: PatternTable) -> list[PreviewColumn]:
    """Return the sides, text columns and measures of the first rows. An empty table has no columns."""
    if not len(table):
        return []
    first_rows = table.take(slice(MAX_ROWS))
    columns = []
    for name, side in zip(first_rows.side_names, first_rows.sides):
        columns.append(PreviewColumn(name, [_format_itemset(first_rows, index) for index in side]))
    for name, text_column in first_rows.get_text_columns().items():
        columns.append(PreviewColumn(name, list(map(escape_control_characters, text_column.decode_rows(slice(None))))))
    for name in table.display_measures:
        columns.append(PreviewColumn(name, format_numbers(name, evaluate_measure(first_rows, name)), is_numeric=True))
    return columns


def _format_itemset(table: PatternTable, set_index: int) -> str:
    """Return one of the table's itemsets as `{a, b}`, truncated if it is long."""
    codes = table.itemsets.sets[set_index][:_MAX_CELL_CHARACTERS].tolist()
    return _format_set(list(map(create_label_getter(table), codes)))


def _format_set(labels: list[Label]) -> str:
    return "{" + _truncate_text(", ".join(format_labels(labels))) + "}"


def _truncate_text(text: str) -> str:
    return text if len(text) <= _MAX_CELL_CHARACTERS else text[: _MAX_CELL_CHARACTERS - len("...")] + "..."


def _format_html_row(tag: str, texts: list[str], columns: list[PreviewColumn]) -> str:
    cells = (
        f'<{tag} style="text-align:{"right" if column.is_numeric else "left"}">{escape(text)}</{tag}>'
        for text, column in zip(texts, columns)
    )
    return f"<tr>{''.join(cells)}</tr>"
