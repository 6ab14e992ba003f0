"""Write a flat table as Parquet, and convert its columns to Arrow arrays."""

from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import BinaryIO

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from rulealg.data.labels import EncodedColumn
from rulealg.io.export.cells import (
    Cells,
    FlatTable,
    SetColumn,
    check_copy_size,
    count_rows,
    format_labels,
    get_labels,
    iter_batches,
    slice_cells,
    widen_numbers,
)
from rulealg.model.items import Label

_ARROW_TYPES = {bool: "bool", int: "int64", float: "float64", date: "date32", datetime: "timestamp[us]"}
_INT64_LIMIT = 2**63
_EXACT_FLOAT_LIMIT = 2**53


def write_parquet(columns: FlatTable, stream: BinaryIO, scratch_directory: Path) -> None:
    """Write a row group for each batch. A set is a list. `scratch_directory` is not needed."""
    convert_batch = create_arrow_converter(columns, _convert_parquet_labels)
    empty_batch = [slice_cells(cells, slice(0)) for cells in columns.values()]
    schema = convert_batch(empty_batch).rename_columns(list(columns)).schema
    # Only labels get a dictionary: one of mostly distinct floats takes longer to build than all the rest.
    label_paths = [
        f"{name}.list.element" if isinstance(cells, SetColumn) else name
        for name, cells in columns.items()
        if not isinstance(cells, np.ndarray)
    ]
    with pq.ParquetWriter(stream, schema, use_dictionary=label_paths) as writer:
        for batch in iter_batches(columns):
            writer.write_table(convert_batch(batch).rename_columns(list(columns)))


def convert_to_arrow(columns: FlatTable) -> pa.Table:
    """Return the table that `write_parquet` writes, with a chunk for each batch."""
    check_copy_size(columns)
    convert_batch = create_arrow_converter(columns, _convert_parquet_labels)
    batches = iter_batches(columns) if count_rows(columns) else [list(columns.values())]
    return pa.concat_tables(map(convert_batch, batches)).rename_columns(list(columns))


def create_arrow_converter(
    columns: FlatTable, convert_labels: Callable[[EncodedColumn | SetColumn], pa.Array]
) -> Callable[[list[Cells]], pa.Table]:
    """Return a function from a batch of `columns` to an Arrow table with the columns `c0`, `c1` and so on.

    `convert_labels` returns an array of the distinct labels of a column. It is called once for each such column.
    """
    label_arrays = [None if isinstance(cells, np.ndarray) else convert_labels(cells) for cells in columns.values()]

    def convert_batch(batch: list[Cells]) -> pa.Table:
        arrays = map(_convert_cells, batch, label_arrays)
        return pa.table({f"c{index}": array for index, array in enumerate(arrays)})

    return convert_batch


def _convert_cells(cells: Cells, labels: pa.Array) -> pa.Array:
    """Return a column as an Arrow array. `labels` has its distinct labels, unless it holds numbers."""
    if isinstance(cells, EncodedColumn):
        return labels.take(pa.array(cells.codes, mask=cells.codes < 0))
    if isinstance(cells, SetColumn):
        sets = cells.rows.take(cells.set_indices)
        return pa.ListArray.from_arrays(sets.offsets.astype(np.int32), labels.take(sets.values))
    return pa.array(widen_numbers(cells))


def _convert_parquet_labels(cells: EncodedColumn | SetColumn) -> pa.Array:
    """Return the labels of a column in a type that holds all of them exactly, or else as text."""
    labels = get_labels(cells)
    if isinstance(cells, SetColumn) and len(set(map(str, labels))) < len(labels):  # such as 7 and "7"
        labels = format_labels(labels)
    if type_alias := find_exact_arrow_type(labels):
        return pa.array(labels, pa.type_for_alias(type_alias))
    return _convert_to_strings(labels)


def find_exact_arrow_type(labels: list[Label]) -> str | None:
    """Return the alias of the Arrow type, other than a string, that holds all `labels` exactly, if there is one."""
    label_types = set(map(type, labels))
    if label_types == {int, float}:
        label_types = {float}
    if len(label_types) != 1 or any(getattr(label, "tzinfo", None) for label in labels):
        return None
    (label_type,) = label_types
    integer_limit = _INT64_LIMIT if label_type is int else _EXACT_FLOAT_LIMIT
    if any(type(label) is int and abs(label) >= integer_limit for label in labels):
        return None
    return _ARROW_TYPES.get(label_type)


def _convert_to_strings(labels: list[Label]) -> pa.Array:
    r"""Return the text of each label. A lone surrogate, which UTF-8 lacks, becomes an escape such as `\ud800`."""
    return pa.array([str(label).encode(errors="backslashreplace") for label in labels], pa.string())
