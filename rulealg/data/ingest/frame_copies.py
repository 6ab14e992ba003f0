"""Copies of data frames that share no memory with the original.

A frame of any library can be a view of a NumPy array or of a memory-mapped file, and a library's own `copy` or
`clone` keeps such a view.
"""

import copy
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

import numpy as np
lazy import narwhals as nw
lazy import pyarrow as pa

from rulealg.model.items import is_missing
from rulealg.runtime.lazy import import_optional

if TYPE_CHECKING:
    from rulealg.data.ingest.frames import Frame, NativeFrame, NativeSeries


def copy_frame(frame: Frame) -> Frame:
    """Return an independent copy of an eager Narwhals frame."""
    table = frame.to_native()
    if frame.implementation.is_pyarrow():
        table_copy = pa.Table.from_arrays(list(map(_copy_arrow_array, table.columns)), schema=table.schema)
    elif frame.implementation.is_polars():
        table_copy = table.with_columns(map(_copy_polars_series, table))
    else:
        table_copy = _copy_pandas_frame(table)
    frame_copy: Frame = nw.from_native(table_copy)
    return frame_copy


def get_first_value(values: Iterable[object]) -> object:
    """Return the first of `values` that is not missing, or None."""
    return next((value for value in values if not isinstance(value, Hashable) or not is_missing(value)), None)


def _has_mutable_objects(values: Iterable[object]) -> bool:
    """Return whether a column holds lists or records, judged by its first value."""
    return not isinstance(get_first_value(values), Hashable)


def _copy_arrow_array(chunks: pa.ChunkedArray) -> pa.ChunkedArray:
    """Copy through the IPC format, which reaches the buffers of dictionaries and nested arrays too."""
    table = pa.table({"values": chunks})

    def write_stream(sink: pa.NativeFile) -> None:
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)

    byte_counter = pa.MockOutputStream()
    write_stream(byte_counter)
    buffer = pa.allocate_buffer(byte_counter.size())
    write_stream(pa.FixedSizeBufferWriter(buffer))
    return pa.ipc.open_stream(buffer).read_all().column(0).cast(chunks.type)


def _copy_polars_series(series: NativeSeries) -> NativeSeries:
    """Copy the buffers of a Polars series, and its Python objects if they are mutable."""
    polars = import_optional("polars")
    if series.dtype == polars.Object and _has_mutable_objects(series):
        return polars.Series(series.name, list(map(copy.copy, series)), polars.Object)
    if series.dtype == polars.Object:
        return series
    if series.dtype in (polars.String, polars.Binary):  # a concatenation would share the bytes behind their views
        views = series.to_arrow(compat_level=polars.CompatLevel.newest())
        return polars.from_arrow(_copy_arrow_array(pa.chunked_array([views]))).alias(series.name)
    return polars.concat([series, series.head(1)], rechunk=True).head(len(series))  # two chunks force a new buffer


def _copy_pandas_frame(frame: NativeFrame) -> NativeFrame:
    """Copy a pandas frame, with the Arrow buffers and the mutable objects that its own deep copy shares."""
    result = frame.copy(deep=True)
    result.index = frame.index.copy(deep=True)
    for index, dtype in enumerate(frame.dtypes):
        if getattr(dtype, "storage", None) == "pyarrow":
            chunks = _copy_arrow_array(frame.iloc[:, index].array.__arrow_array__())
            result.isetitem(index, dtype.__from_arrow__(chunks))
        elif dtype == np.dtype(object):
            values = frame.iloc[:, index].to_numpy()
            if _has_mutable_objects(values):
                result.isetitem(index, np.fromiter(map(copy.copy, values), object, len(values)))
    return result
