"""Convert X to named columns. A column is encoded on first use, and a numeric one can be tested without encoding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
lazy import narwhals as nw

from rulealg.arrays.types import Array
from rulealg.data.ingest import frames
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import Source, make_unique_name
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.database import Database
from rulealg.errors import InvalidType, InvalidValue, format_names

type TableLike = Any
"""A data frame of any supported library, a dict of columns, a dense or sparse matrix, or a `Database`."""

_MAX_EXACT_FLOAT_INTEGER = 2**53


@dataclass(frozen=True)
class InputTable:
    """The rows to fit or to predict on.

    Attributes
    ----------
    db : Database
        The rows as a database.
    get_raw_values : callable or None
        Takes the name of a column. Returns its unencoded values, or None if they are not available as an array.
    """

    db: Database
    get_raw_values: Callable[[str], Array | None] | None = None

    @property
    def view(self) -> View:
        """The view of `db`."""
        return self.db.backend.view

    @property
    def column_names(self) -> list[str]:
        """The names of all columns."""
        return list(map(str, self.view.source.columns))

    @property
    def is_flat(self) -> bool:
        """Whether each transaction is one row, and so has at most one value in a column."""
        return not (self.view.source.is_baskets or self.view.source.keys)

    def get_raw_numbers(self, name: ColumnName) -> Array | None:
        """Return the unencoded values of a column if float64 represents all of them exactly, and otherwise None."""
        if self.get_raw_values is None or name is None or name not in self.view.source.columns:
            return None
        values = self.get_raw_values(name)
        if values is None or values.dtype.kind not in "iuf":
            return None
        if values.dtype.kind != "f" and values.itemsize == 8:
            max_magnitude = max(int(values.max(initial=0)), -int(values.min(initial=0)))
            if max_magnitude > _MAX_EXACT_FLOAT_INTEGER:
                return None
        return values

    def is_quantitative(self, name: str, column: EncodedColumn) -> bool:
        """Return whether `column`, the encoding of `name`, holds numbers other than booleans or frame categories."""
        frame = None if name in self.view.source.added_columns else self.view.source.frame
        if frame is not None and frame[name].dtype.base_type().__name__ in ("Categorical", "Enum"):
            return False
        return column.labels.kinds == {"number"} and column.labels.array.dtype != np.bool_

    def encode_column(self, name: str) -> EncodedColumn:
        """Encode a column without caching the result, so that a wide table is never in memory twice."""
        column = self.view.source.columns[name]
        return column if isinstance(column, EncodedColumn) else column()


@dataclass(frozen=True)
class InputSchema:
    """How a predictor interprets X.

    Attributes
    ----------
    column_names : list of str or None
        The names of the columns of a matrix. None stands for x0, x1, ...
    is_flat : bool
        Whether the rules were counted on a table with one row for each transaction.
    widens_float16 : bool
        Whether `widen_float16` is applied first, as rules from scikit-learn's trees require.
    """

    column_names: list[str] | None = None
    is_flat: bool = False
    widens_float16: bool = False

    def read_table(self, X: TableLike | InputTable) -> InputTable:
        """Return X as named columns."""
        if isinstance(X, InputTable):
            return X
        return as_input_table(widen_float16(X) if self.widens_float16 else X, self.column_names)


def as_input_table(X: TableLike, column_names: Sequence[str] | None = None, *, rename: bool = False) -> InputTable:
    """Return X as named columns.

    Parameters
    ----------
    X : Database, data frame, dict of columns or matrix
        The rows.
    column_names : sequence of str, optional
        The names of the columns of a matrix; by default x0, x1, ...
    rename : bool
        Whether the columns of a data frame take `column_names` too, by position.

    Raises
    ------
    InvalidType
        If X is none of those types.
    InvalidValue
        If a matrix does not have one column for each of `column_names`.
    """
    if isinstance(X, Database):
        return InputTable(X)
    if isinstance(X, Mapping):
        return InputTable(Database.from_table(X))
    if frames.is_frame(X):
        return _read_frame(X, column_names, rename)
    return _read_matrix(X, column_names)


def _read_frame(X: TableLike, column_names: Sequence[str] | None, rename: bool) -> InputTable:
    """Return a data frame as named columns. One with the columns 0, 1, ... also stands for x0, x1, ..."""
    frame = frames.as_frame(X)
    if getattr(X.columns, "nlevels", 1) > 1:
        raise InvalidType("X has a MultiIndex as its columns.", hint="Flatten it with X.columns.map(str).")
    if column_names is not None and len(column_names) == len(frame.columns):
        has_default_names = list(column_names) == create_default_names(len(column_names))
        is_wrapped_matrix = has_default_names and list(X.columns) == list(range(len(column_names)))
        if rename or is_wrapped_matrix:
            frame = frame.rename(dict(zip(frame.columns, column_names)))

    def get_frame_numbers(name: str) -> Array | None:
        series = frame[name]
        dtype = series.dtype
        fits_numpy = dtype.is_float() or (dtype.is_integer() and "128" not in str(dtype) and not series.null_count())
        return series.to_numpy() if fits_numpy else None

    return InputTable(Database.from_table(frame.to_native()), get_frame_numbers)


def _read_matrix(X: TableLike, column_names: Sequence[str] | None) -> InputTable:
    """Return a dense or sparse matrix as named columns, each of which is encoded on first use."""
    matrix: TableLike = X.tocsc() if is_sparse(X) else as_matrix(X)
    if matrix.ndim != 2:
        raise InvalidType(f"X must be a Database, a data frame, a dict of columns or a 2-D array; got {X!r:.80}.")
    row_count, column_count = matrix.shape
    if column_names is None:
        column_names = create_default_names(column_count)
    if len(column_names) != column_count:
        raise InvalidValue(
            f"X has {column_count} columns, but {len(column_names)} are expected: {format_names(column_names)}."
        )
    column_indices = {name: index for index, name in enumerate(column_names)}

    def get_matrix_column(name: str) -> Array:
        index = column_indices[name]
        values: Array = matrix[:, index : index + 1].toarray()[:, 0] if is_sparse(matrix) else matrix[:, index]
        return values

    def encode_matrix_column(name: str) -> EncodedColumn:
        return EncodedColumn.from_values(get_matrix_column(name))

    encoders: dict[ColumnName, Callable[[], EncodedColumn]] = {
        name: partial(encode_matrix_column, name) for name in column_names
    }
    source = Source(encoders, np.arange(row_count, dtype=np.int32), row_count, item_columns=tuple(column_names))
    return InputTable(Database(View(source)), get_matrix_column)


def is_sparse(X: object) -> bool:
    """Return whether X is a SciPy sparse matrix or array, without importing SciPy."""
    return hasattr(X, "tocsc")


def as_matrix(X: object) -> Array:
    """Return rows as an array. Numbers in a list stay numbers beside text, and masked values become None."""
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    try:
        matrix = np.asarray(X)
    except ValueError:
        raise InvalidValue(
            "The rows of X differ in length.", hint="For baskets, pass Database.from_baskets(X)."
        ) from None
    return np.array(X, object) if matrix.dtype.kind in "US" and not isinstance(X, np.ndarray) else matrix


def widen_float16(X: TableLike) -> TableLike:
    """Return X with float16 values cast to float32, which is how scikit-learn's trees compare them.

    Everywhere else a float16 stands for its shortest decimal, which can lie on the other side of a threshold.
    """
    if frames.is_frame(X):
        frame = frames.as_frame(X)
        names = [name for name, dtype in frame.schema.items() if dtype == nw.Float16]
        return frame.with_columns(frame.get_column(name).cast(nw.Float32) for name in names).to_native() if names else X
    if isinstance(X, np.ndarray) and X.dtype == np.float16:
        return X.astype(np.float32)
    if isinstance(X, Mapping) and not is_sparse(X):
        return {name: widen_float16(values) for name, values in X.items()}
    return X


def create_default_names(column_count: int) -> list[str]:
    """Return scikit-learn's names for unnamed columns: x0, x1, ..."""
    return [f"x{index}" for index in range(column_count)]


def choose_target_name(y: object, column_names: Sequence[str]) -> str:
    """Return the name of y, or else "class", with underscores appended until it differs from all `column_names`."""
    series_name = getattr(y, "name", None)
    return make_unique_name(series_name if isinstance(series_name, str) and series_name else "class", column_names)


def create_training_table(columns: Mapping[str, EncodedColumn], target: str, classes: EncodedColumn) -> InputTable:
    """Return encoded `columns` and `classes`, named `target`, as a table that no later change to X affects."""
    return InputTable(Database.from_table({**columns, target: classes}))
