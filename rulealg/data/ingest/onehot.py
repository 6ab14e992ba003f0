"""Sources from one-hot data: a 0/1 matrix with a row for each basket and a column for each item."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.types import Array, Indices
from rulealg.data.ingest.baskets import create_basket_source
from rulealg.data.ingest.frames import NativeFrame, as_frame, is_frame
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import Source
from rulealg.errors import InvalidType, InvalidValue
from rulealg.model.items import Label


class _CoordinateMatrix(NamedTuple):
    """The positions of the ones in a matrix (COO format), with its row count and its column names."""

    rows: Indices
    columns: Indices
    row_count: int
    column_names: list[Label]


def create_onehot_source(data: object, labels: Sequence[Label] | None, weights: ArrayLike | None) -> Source:
    """Build the source for `Database.from_onehot`. `labels` replaces the column names or positions."""
    is_dense_frame = is_frame(data) and not _is_sparse_frame(data)
    matrix = _read_dense_frame(data) if is_dense_frame else _read_matrix(data)
    column_count = len(matrix.column_names)
    if labels is not None and len(labels) != column_count:
        raise InvalidValue(
            f"Expected a label for each of the {column_count:,} columns; got {len(labels):,}.", parameter="labels"
        )
    baskets = RaggedArray.from_pairs(matrix.rows, matrix.columns, matrix.row_count)
    items = EncodedColumn.from_codes(matrix.column_names if labels is None else list(labels), baskets.values)
    return create_basket_source(items, baskets.sizes, weights=weights)


def _is_sparse_frame(frame: NativeFrame) -> bool:
    """Return whether `frame` is a pandas frame with columns, all of them sparse with the fill value 0."""
    dtypes = list(getattr(frame, "dtypes", ()))
    return bool(dtypes) and all(getattr(dtype, "fill_value", 1) == 0 for dtype in dtypes)


def _read_dense_frame(data: NativeFrame) -> _CoordinateMatrix:
    """Find the ones of a data frame, column by column."""
    frame = as_frame(data)
    rows_by_column = [_find_ones(frame[name].to_numpy(), name) for name in frame.columns]
    rows = np.concatenate([np.empty(0, np.intp), *rows_by_column])
    columns = np.repeat(np.arange(len(rows_by_column)), list(map(len, rows_by_column)))
    names = data.columns if frame.implementation.is_pandas_like() else frame.columns  # pandas' names need not be text
    return _CoordinateMatrix(rows, columns, len(frame), list(names))


def _read_matrix(data: NativeFrame) -> _CoordinateMatrix:
    """Find the ones of a sparse pandas frame, a SciPy sparse matrix, or anything that converts to a NumPy array."""
    if is_frame(data):
        matrix = data.sparse.to_coo()
    elif hasattr(data, "tocoo"):
        matrix = data.tocoo()
    else:
        matrix = _convert_to_array(data)
    if matrix.ndim != 2:
        raise InvalidType("Expected a 0/1 or boolean data frame, two-dimensional array or sparse matrix.")
    row_count, column_count = matrix.shape
    names = list(getattr(data, "columns", range(column_count)))
    if isinstance(matrix, np.ndarray):
        rows, columns = np.divmod(_find_ones(matrix.ravel(), None), max(column_count, 1))
        return _CoordinateMatrix(rows, columns, row_count, names)
    entries = _find_ones(matrix.data, None)
    return _CoordinateMatrix(matrix.row[entries], matrix.col[entries], row_count, names)


def _convert_to_array(data: ArrayLike) -> Array:
    try:
        return np.asarray(data)
    except ValueError:
        raise InvalidValue(
            "The rows of one-hot data differ in length.", hint="For lists of labels, use from_baskets."
        ) from None


def _find_ones(values: Array, column_name: str | None) -> NDArray[np.intp]:
    """Return the indices at which `values` is 1. A missing value counts as 0, and any other value is an error."""
    if values.dtype == np.bool_:
        return np.flatnonzero(values)
    if values.dtype.kind in "iuf":
        is_not_nan = values == values
        invalid_values = values[(values != 0) & (values != 1) & is_not_nan][:1].tolist()
    else:
        column = EncodedColumn.from_values(values)
        invalid_values = [label for label in column.labels.values if label not in (0, 1)]
        values = column.decode_rows(slice(None))
    if invalid_values:
        subject = "it" if column_name is None else f"column {column_name!r}"
        raise InvalidValue(
            f"One-hot data holds only 0 and 1, but {subject} has {invalid_values[0]!r}.",
            hint="Drop an id column, write `data > 0` for quantities, or use from_table.",
        )
    return np.flatnonzero(values == 1)
