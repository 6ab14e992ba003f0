"""Validate X and y by scikit-learn's conventions, and raise rulealg's errors.

scikit-learn's estimator checks match the wording of some of these messages.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from rulealg.arrays.types import Array
from rulealg.data.ingest import frames
from rulealg.data.labels import EncodedColumn
from rulealg.database import Database
from rulealg.errors import InvalidType, InvalidValue, RulealgError
from rulealg.learn.inputs import InputTable, TableLike, as_input_table, as_matrix, is_sparse
from rulealg.runtime.lazy import import_optional


@contextmanager
def translate_errors() -> Iterator[None]:
    """Reraise a `ValueError` as `InvalidValue` and a `TypeError` as `InvalidType`. It is also a decorator."""
    try:
        yield
    except RulealgError:
        raise
    except ValueError as error:
        raise InvalidValue(str(error)) from None
    except TypeError as error:
        raise InvalidType(str(error)) from None


@translate_errors()
def validate_features(X: TableLike) -> TableLike:
    """Return a data frame as an eager one, in which each column keeps its type, and any other X as a 2-D matrix."""
    if isinstance(X, Database):
        raise InvalidType("X must be a data frame or a matrix; got a Database.", hint="Convert it with .to_pandas().")
    if isinstance(X, Mapping) and not is_sparse(X):
        raise InvalidType("X must be a data frame or a matrix; got a dict.", hint="Create a data frame from it.")
    if frames.is_frame(X):
        return frames.as_frame(X).to_native() if hasattr(X, "collect") else X
    matrix = X if is_sparse(X) else as_matrix(X)
    return import_optional("sklearn.utils").check_array(
        matrix, accept_sparse="csc", dtype=None, ensure_all_finite=False, input_name="X"
    )


def as_nonempty_table(X: TableLike, column_names: Sequence[str] | None = None, *, rename: bool = False) -> InputTable:
    """Return `as_input_table` of the result of `validate_features`, which must have a row and a column."""
    table = as_input_table(X, column_names, rename=rename)
    if not table.view.size or not table.column_names:
        shape = (table.view.size, len(table.column_names))
        raise InvalidValue(f"X must have at least one row and one column; got shape {shape}.", parameter="X")
    return table


@translate_errors()
def encode_classes(y: ArrayLike | None, row_count: int) -> tuple[Array, EncodedColumn]:
    """Validate and encode the class of each of `row_count` rows.

    Returns
    -------
    classes : ndarray
        The sorted distinct classes, with the dtype of y. Numbers in an object array get a numeric dtype.
    column : EncodedColumn
        y, encoded as indices into `classes`.

    Raises
    ------
    InvalidValue
        If y is None, has another length or shape, has missing values, or is continuous.
    """
    if y is None:
        raise InvalidValue("This estimator requires y to be passed, but the target y is None.", parameter="y")
    has_mixed_types = isinstance(y, list) and len(set(map(type, y))) > 1
    values = import_optional("sklearn.utils").column_or_1d(
        np.asarray(y, object if has_mixed_types else None), warn=True
    )
    if len(values) != row_count:
        raise InvalidValue(
            f"X has {row_count:,} rows, but y has {len(values):,}: the numbers of samples are inconsistent."
        )
    column = EncodedColumn.from_values(values)
    if column.has_missing:
        raise InvalidValue(
            f"y contains NaN or a missing value, first at position {column.codes.argmin()}.", hint="Drop those rows."
        )
    if column.labels.has_fractions or (values.dtype.kind == "f" and np.isinf(values).any()):
        raise InvalidValue("Unknown label type: continuous. y must hold classes.", hint="Discretize it first.")
    if values.dtype == object and column.labels.kinds == {"number"}:
        return column.labels.array, column
    example_rows = np.empty(len(column.labels), np.intp)
    example_rows[column.codes] = np.arange(row_count)
    return values[example_rows], column


def resolve_nominal_columns(nominal: str | int | Iterable[str | int] | None, table: InputTable) -> set[str]:
    """Return the names of the columns that `nominal` selects by name, by position or as a boolean mask."""
    if nominal is None:
        return set()
    selectors = list(nominal) if isinstance(nominal, Iterable) and not isinstance(nominal, str) else [nominal]
    column_names = table.column_names
    if selectors and all(isinstance(selector, bool | np.bool_) for selector in selectors):
        if len(selectors) != len(column_names):
            raise InvalidValue(
                f"As a mask, nominal must have {len(column_names)} entries; got {len(selectors)}.", parameter="nominal"
            )
        return {name for name, is_selected in zip(column_names, selectors) if is_selected}
    names_by_position: dict[object, str] = dict(enumerate(column_names))
    names = (names_by_position.get(selector, cast(str, selector)) for selector in selectors)
    return {str(table.view.source.resolve_name(name)) for name in names}
