"""The columns of a flat table, and the text of labels in files and on a terminal."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from rulealg.arrays.ragged import RaggedArray, split_range
from rulealg.arrays.types import Array, Indices, Numbers
from rulealg.data.labels import EncodedColumn
from rulealg.errors import InvalidValue
from rulealg.model.items import Label
from rulealg.runtime.context import ExecutionContext

# Characters that can control a terminal, break a line or reverse the text around them, or that XML or UTF-8 lacks.
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_AMBIGUOUS_MEMBER = re.compile(rf"""{CONTROL_CHARACTER.pattern}|,|\A(?:[\s'"=]|\Z)|\s\Z""")
_PLAIN_CSV_FIELD = re.compile(r"[\w.&/()+-]+")
_BATCH_VALUES = 1 << 22  # numbers and members of sets; a batch takes a fraction of a second to write
_BYTES_PER_COPIED_VALUE = 24  # a number, a reference or a string view, and the indices that select it
_FORMULA_PREFIXES = ("=", "+", "-", "@")


class SetColumn(NamedTuple):
    """A column of sets of labels. Cell i is the set `rows[set_indices[i]]`.

    Attributes
    ----------
    labels : list
        The distinct labels.
    rows : RaggedArray
        The distinct sets, as codes into `labels`.
    set_indices : ndarray of int
        For each cell, the index of its set in `rows`.
    """

    labels: list[Label]
    rows: RaggedArray
    set_indices: Indices

    def format_sets(self, label_texts: Iterable[str]) -> Array:
        """Return each of `rows` as text such as `{a, b}`. `label_texts` has a text without line breaks for each label.

        All sets are joined into one string with a line for each, which is much faster than a join for each set.
        """
        members = np.fromiter(label_texts, object)
        is_nonempty = self.rows.sizes > 0
        last_positions = self.rows.offsets[1:][is_nonempty] - 1
        pieces = (members + ", ")[self.rows.values]
        pieces[last_positions] = (members + "}\n{")[self.rows.values[last_positions]]
        lines = ("{" + "".join(pieces.tolist())).split("\n")
        texts = np.full(len(self.rows), "{}", object)
        texts[is_nonempty] = np.fromiter(lines, object, len(last_positions))
        return texts


type Cells = Numbers | EncodedColumn | SetColumn
"""A column of a flat table: numbers, labels, or sets of labels."""

type FlatTable = Mapping[str, Cells]
"""Columns of equal length, by name."""


def count_cells(cells: Cells) -> int:
    """Return the number of cells in a column."""
    if isinstance(cells, SetColumn):
        return len(cells.set_indices)
    return len(cells.codes if isinstance(cells, EncodedColumn) else cells)


def count_rows(columns: FlatTable) -> int:
    """Return the number of rows of a table that has at least one column."""
    return count_cells(next(iter(columns.values())))


def get_labels(cells: EncodedColumn | SetColumn) -> list[Label]:
    """Return the distinct labels of a column, indexed by code."""
    return cells.labels if isinstance(cells, SetColumn) else cells.labels.values


def widen_numbers(numbers: Numbers) -> Numbers:
    """Return `numbers` as a contiguous array of float64 or int64."""
    return np.ascontiguousarray(numbers, np.float64 if numbers.dtype.kind == "f" else np.int64)


def iter_batches(columns: FlatTable, batch_values: int | None = None) -> Iterator[list[Cells]]:
    """Yield the columns in batches of rows that have about `batch_values` numbers and members of sets in all."""
    batches = split_range(count_rows(columns), (batch_values or _BATCH_VALUES) // _estimate_row_values(columns) + 1)
    for rows in batches:
        yield [cells if len(batches) == 1 else slice_cells(cells, rows) for cells in columns.values()]


def _estimate_row_values(columns: FlatTable) -> int:
    """Return about how many numbers, labels and members of sets a row has."""
    set_columns = [cells for cells in columns.values() if isinstance(cells, SetColumn) and len(cells.rows)]
    return len(columns) + sum(int(cells.rows.sizes.mean()) for cells in set_columns)


def check_copy_size(columns: FlatTable) -> None:
    """Raise `ResultTooLarge` if a decoded copy of all rows would exceed the memory limit."""
    ExecutionContext().check_memory(count_rows(columns) * _estimate_row_values(columns) * _BYTES_PER_COPIED_VALUE)


def slice_cells(cells: Cells, rows: slice | Indices) -> Cells:
    """Return some rows of a column. A column of sets keeps all its labels, but only the sets in use."""
    if isinstance(cells, SetColumn):
        used_sets, set_indices = np.unique(cells.set_indices[rows], return_inverse=True)
        return SetColumn(cells.labels, cells.rows.take(used_sets), set_indices)
    return EncodedColumn(cells.labels, cells.codes[rows]) if isinstance(cells, EncodedColumn) else cells[rows]


def escape_control_characters(text: str) -> str:
    r"""Return `text` with each control character replaced by its Python escape, such as `\x1b`."""
    return CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def format_labels(labels: list[Label]) -> list[str]:
    """Return the text of each label as a member of a set.

    A label that could be misread is quoted as in Python: `'a,b'`, or `'7'` beside the number `7`.
    """
    texts = list(map(str, labels))
    text_counts = Counter(texts)
    return [
        escape_control_characters(repr(text))
        if _AMBIGUOUS_MEMBER.search(text) or (text_counts[text] > 1 and text is label)
        else text
        for label, text in zip(labels, texts)
    ]


def escape_formula(text: str) -> str:
    """Prefix `text` with a space if a spreadsheet would evaluate it as a formula. The readers strip that space."""
    return " " + text if text.startswith(_FORMULA_PREFIXES) else text


def quote_csv_field(text: str, separator: str) -> str:
    """Return `text` as a CSV field. It is quoted if it has any character that a reader could take for a separator."""
    if _PLAIN_CSV_FIELD.fullmatch(text) and separator not in text:
        return text
    return '"' + text.replace('"', '""') + '"'


def format_readable_labels(labels: list[Label]) -> list[str]:
    """Return the text of each label. Raise `InvalidValue` if a reader would change one, or merge two."""
    texts = list(map(str, labels))
    for text in texts:
        if not text or text != text.strip() or "\0" in text or "\r" in text:
            raise InvalidValue(f"{text!r} would not read back: it is empty, has spaces around it, or holds \\r or \\0.")
    check_texts_are_distinct(texts)
    return texts


def check_texts_are_distinct(texts: list[str]) -> None:
    """Raise `InvalidValue` if two of `texts` are equal once a reader has stripped them and normalized them to NFC."""
    normalized_texts = [normalize("NFC", text.strip()) for text in texts]
    if len(set(normalized_texts)) < len(texts):
        ((text, _),) = Counter(normalized_texts).most_common(1)
        raise InvalidValue(f"Different labels would both be written as {text!r}.", hint="Rename one.")
