"""Data frames in and out, through Narwhals, which imports no frame library itself."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from types import NoneType
from typing import Any, Literal

import numpy as np
lazy import narwhals as nw
lazy import pyarrow as pa

from rulealg.arrays.types import Array, Indices
from rulealg.data.ingest.arrow_columns import encode_array, is_label_type, take_values
from rulealg.data.ingest.frame_copies import copy_frame, get_first_value
from rulealg.data.labels import EncodedColumn, may_contain_timestamps
from rulealg.errors import InvalidType, InvalidValue, format_names
from rulealg.messages import Call, Keyword
from rulealg.model.items import Label
from rulealg.runtime.lazy import import_optional

type FrameLibrary = Literal["pandas", "polars"]

type NativeFrame = Any
"""A table of pandas, Polars or Arrow. Those libraries are optional or untyped, so it has no static type."""

type NativeSeries = Any
"""A column of pandas or Polars."""

type Frame = nw.DataFrame[NativeFrame]
"""An eager Narwhals frame."""


def is_frame(data: object) -> bool:
    """Return whether `data` looks like a data frame, without importing any library."""
    return hasattr(data, "columns") and not isinstance(data, type)


def as_frame(data: NativeFrame) -> Frame:
    """Return a pandas, Polars or Arrow table as an eager Narwhals frame whose column names are text."""
    try:
        wrapped = nw.from_native(data)
    except TypeError:
        raise InvalidType(
            f"Expected a pandas, Polars or Arrow table, or a dict of columns; got {type(data).__name__}.",
            hint=t"For a file, use {Call('read_table')}.",
        ) from None
    except nw.exceptions.DuplicateError as error:
        raise InvalidValue(str(error)) from None
    frame: Frame = wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped
    check_names(frame.columns)
    new_names = {name: str(name) for name in frame.columns if not isinstance(name, str)}
    return frame.rename(new_names) if new_names else frame


def check_names(names: Collection[object]) -> None:
    """Raise InvalidValue unless the column `names` are distinct when they are converted to text."""
    if len(set(map(str, names))) < len(names):
        raise InvalidValue(f"Two columns have the same name, once it is text: {format_names(names)}.")


def is_label_column(frame: Frame, name: str) -> bool:
    """Return whether a column holds single values, and not lists or records."""
    array = get_arrow_array(frame, name)
    if array is not None:
        return is_label_type(array.type)
    series = frame.get_column(name)
    native_dtype = series.to_native().dtype
    if isinstance(native_dtype, np.dtype) and native_dtype.kind != "O":  # avoids Narwhals' slow dtype inference
        return True
    return not series.dtype.is_nested() and isinstance(get_first_object(series), Hashable)


def get_first_object(series: nw.Series[NativeSeries]) -> object:
    """Return the first value that is not missing from a column of Python objects; None for any other column."""
    return get_first_value(series.to_native()) if series.dtype == nw.Object else None


def get_arrow_array(frame: Frame, name: str) -> pa.ChunkedArray | None:
    """Return the chunked array of a column of an Arrow table, or of an Arrow-typed pandas column; otherwise None."""
    native = frame.to_native()
    if frame.implementation.is_pyarrow():
        return native[name]
    if frame.implementation.is_pandas_like() and hasattr(native[name].dtype, "pyarrow_dtype"):
        return native[name].array.__arrow_array__()
    return None


def encode_labels(frame: Frame, name: str, *, infer_order: bool = True) -> EncodedColumn:
    """Encode a column of labels. With `infer_order`, an ordered Arrow dictionary gives the column its order."""
    series = frame.to_native()[name]
    dtype = getattr(series, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":  # avoids Narwhals' slow dtype inference
        return EncodedColumn.from_values(series.to_numpy())
    if frame.implementation.is_polars() and _has_numpy_integers(series):
        return EncodedColumn.from_values(series.to_numpy())
    if not is_label_column(frame, name):
        raise InvalidType(
            f"Column {name!r} holds lists or records, not labels.",
            hint=t"A column of lists of labels can be mined if {Keyword('items')} names it when the table is loaded.",
        )
    array = get_arrow_array(frame, name)
    if array is not None:
        return encode_array(array, name, infer_order=infer_order)
    return _encode_pandas(series, name) if frame.implementation.is_pandas_like() else _encode_polars(series, name)


def _encode_pandas(series: NativeSeries, name: str) -> EncodedColumn:
    """Encode a pandas series of labels whose dtype is neither a NumPy number nor an Arrow type."""
    if series.dtype.kind in "fmM":
        with suppress(pa.ArrowException, TypeError):  # Arrow has no sparse arrays, and not every time zone
            return encode_array(pa.array(series), name)
    try:
        codes, values = series.factorize()
    except TypeError:  # an unhashable value, which `EncodedColumn.from_values` reports
        return EncodedColumn.from_values(series.to_numpy())
    if values.dtype == object and may_contain_timestamps(values):
        # `factorize` has merged the two instants of a repeated local time.
        return EncodedColumn.from_values(series.to_numpy())
    ascending = values.argsort() if values.dtype.name in ("str", "string") else None
    column = EncodedColumn.from_codes(values.tolist(), codes, ascending)
    if getattr(series.dtype, "ordered", False):
        return replace(column, order=tuple(series.dtype.categories.tolist()))
    return replace(column, is_category=series.dtype.name == "category")


def _has_long_integers(series: NativeSeries) -> bool:
    """Return whether a Polars series has 128-bit integers, which neither NumPy nor Arrow supports."""
    return series.dtype.is_integer() and "128" in str(series.dtype)


def _has_numpy_integers(series: NativeSeries) -> bool:
    """Return whether a Polars series has integers of at most 64 bits, and no null."""
    return series.dtype.is_integer() and not _has_long_integers(series) and not series.has_nulls()


def _encode_polars(series: NativeSeries, name: str) -> EncodedColumn:
    """Encode a Polars series of labels, through Arrow if that supports its type."""
    polars = import_optional("polars")
    if series.dtype == polars.Object or _has_long_integers(series):
        return EncodedColumn.from_values(series.to_list())
    return encode_array(series.to_arrow(compat_level=polars.CompatLevel.newest()), name)


def build_frame(columns: Mapping[str, Array], library: FrameLibrary) -> NativeFrame:
    """Return a pandas or Polars frame of `columns`. It may share memory with them."""
    if library == "pandas":
        return import_optional("pandas").DataFrame(columns, copy=False)
    return import_optional("polars").DataFrame({name: create_polars_series(values) for name, values in columns.items()})


def assign_columns(frame: NativeFrame, columns: Mapping[str, Array], library: FrameLibrary) -> NativeFrame:
    """Add or replace `columns` in a pandas or Polars frame, which may be modified, and return the result."""
    if not columns:
        return frame
    added_frame = build_frame(columns, library)
    if library == "polars":
        return frame.with_columns(added_frame.fill_nan(None).get_columns())
    for name in columns:
        frame[name] = added_frame[name].set_axis(frame.index)
    return frame


def create_polars_series(values: object) -> NativeSeries:
    """Return `values` as a Polars series. It has one type, so tuples and labels of mixed types become text."""
    polars = import_optional("polars")
    if not isinstance(values, np.ndarray) or values.dtype != object:
        return polars.Series(values)
    labels = values.tolist()
    label_types = set(map(type, labels)) - {NoneType}
    has_mixed_types = len(label_types) > 1 and not label_types <= {int, float}
    if has_mixed_types or label_types & {tuple, frozenset}:
        labels = [None if label is None else str(label) for label in labels]
    return polars.Series(labels, dtype=None if label_types else polars.String, strict=False)


def take_rows(frame: Frame, rows: Indices) -> Frame:
    """Return a frame of the selected `rows`."""
    if not frame.implementation.is_pyarrow():
        return frame[rows]
    table = frame.to_native()
    return as_frame(pa.table([take_values(array, rows) for array in table.columns], table.column_names))


def export_rows(frame: Frame, rows: Indices, library: FrameLibrary) -> NativeFrame | None:
    """Return a copy of `rows` as a frame of `library`, or None if they do not convert, as mixed types may not."""
    import_optional(library)  # raises MissingExtra, which must not be mistaken for a failed conversion
    try:
        selection = copy_frame(take_rows(frame, rows))  # a selection of all rows can be a view
        return selection.to_pandas() if library == "pandas" else selection.to_polars()
    except TypeError, ValueError:
        return None


def unwrap_values[Values: Iterable[Label]](values: Values) -> Values | list[Label]:
    """Return an Arrow or a masked array as a list, as iteration yields wrappers for their values; others unchanged."""
    if hasattr(values, "to_pylist"):
        return list(values.to_pylist())
    if hasattr(values, "filled") and hasattr(values, "tolist"):
        return list(values.tolist())
    return values
