"""Write a database as one of Weka's ARFF files."""

from collections.abc import Iterator
from datetime import date, datetime
from itertools import chain
from typing import NamedTuple

import numpy as np

from rulealg.arrays.ragged import split_range
from rulealg.data.labels import EncodedColumn
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidValue
from rulealg.io.export.cells import check_texts_are_distinct, format_readable_labels
from rulealg.io.export.lines import CELLS_PER_BATCH, Affixes, LineFormatter, write_chunks
from rulealg.io.formats.arff_syntax import ISO_DATE_PATTERN, ISO_DATETIME_PATTERN, quote_token
from rulealg.io.text.grid import Texts
from rulealg.model.items import Label
from rulealg.runtime.files import FilePath
from rulealg_kernels.arrays import I64

_MIN_ROWS_PER_BATCH = 256  # amortizes the loop over the columns of a very wide table


class _Declaration(NamedTuple):
    """The ARFF type of a column, and the token of each of its labels."""

    type_text: str
    tokens: list[str]


def write_arff_file(view: View, path: FilePath, relation: str) -> None:
    """Write the rows of `view`: sparse rows of `{0,1}` attributes for baskets, and otherwise dense rows."""
    row_weights = None if view.source.keys else view.weights
    if view.source.is_baskets:
        names = [item.value for item in view.get_vocabulary([None])]
        type_texts = ["{0,1}"] * len(names)
        chunks = _generate_sparse_rows(view, row_weights)
    else:
        names = [name for name in view.source.columns if row_weights is None or not _is_weight_column(view, name)]
        columns = list(map(view.source.get_column, names))
        declarations = [_declare_attribute(column.labels.values) for column in columns]
        type_texts = [declaration.type_text for declaration in declarations]
        chunks = _generate_dense_rows(view, columns, declarations, row_weights)
    if not names:
        raise InvalidValue("An ARFF file needs an attribute, and this database has no columns or items.")
    attribute_lines = "".join(
        f"@attribute {quote_token(name)} {type_text}\n"
        for name, type_text in zip(format_readable_labels(names), type_texts)
    )
    write_chunks(path, chain([f"@relation {quote_token(relation)}\n\n{attribute_lines}\n@data\n"], chunks))


def _is_weight_column(view: View, name: ColumnName) -> bool:
    """Return whether column `name` holds no items, and equals the weights of the rows."""
    if name in view.source.candidate_columns:
        return False
    return np.array_equal(view.source.get_column(name).decode_rows(view.rows), np.asarray(view.weights))


def _declare_attribute(labels: list[Label]) -> _Declaration:
    """Return a numeric or date attribute if that can hold all of `labels`, and otherwise a nominal one."""
    label_types = set(map(type, labels))
    if label_types <= {int, float}:
        return _Declaration("numeric", [str(label).replace("inf", "Infinity") for label in labels])
    if label_types == {date}:
        return _Declaration(f'date "{ISO_DATE_PATTERN}"', [label.isoformat() for label in labels])
    if label_types == {datetime} and not any(label.microsecond or label.tzinfo for label in labels):
        return _Declaration(f'date "{ISO_DATETIME_PATTERN}"', [label.isoformat() for label in labels])
    texts = list(map(str, labels))
    check_texts_are_distinct(texts)
    tokens = list(map(quote_token, texts))
    return _Declaration("{" + ",".join(tokens) + "}", tokens)


def _generate_sparse_rows(view: View, row_weights: I64 | None) -> Iterator[str]:
    """Return the data lines of baskets in chunks. A line is `{0 1,3 1}` for the items with the codes 0 and 3."""

    def get_affixes(indices: I64) -> Affixes:
        return Affixes("{", "}" + _format_row_ends(row_weights, indices))

    vocabulary = view.get_vocabulary([None])
    formatter = LineFormatter((f"{code} 1" for code in range(len(vocabulary))), ",")
    return formatter.generate_chunks(view.get_index(vocabulary).get_baskets(), None, get_affixes)


def _generate_dense_rows(
    view: View, columns: list[EncodedColumn], declarations: list[_Declaration], row_weights: I64 | None
) -> Iterator[str]:
    """Yield the data lines of a table in chunks."""
    # The code of a missing value is -1, which selects the last token.
    tokens = [np.array([*declaration.tokens, "?"], object) for declaration in declarations]
    row_indices = np.arange(len(columns[0].codes))[view.rows]
    for batch in split_range(len(row_indices), max(CELLS_PER_BATCH // len(columns), _MIN_ROWS_PER_BATCH)):
        rows = row_indices[batch]
        pieces = np.full((len(rows), 2 * len(columns)), ",", object)  # each value, and then what follows it
        for index, column in enumerate(columns):
            pieces[:, 2 * index] = tokens[index][column.codes[rows]]
        pieces[:, -1] = _format_row_ends(row_weights, batch)
        yield "".join(pieces.ravel().tolist())


def _format_row_ends(row_weights: I64 | None, rows: I64 | slice) -> str | Texts:
    """Return what follows the values of each of `rows`: its weight if there are weights, and a line break."""
    if row_weights is None:
        return "\n"
    row_ends: Texts = ",{" + row_weights[rows].astype(str).astype(object) + "}\n"
    return row_ends
