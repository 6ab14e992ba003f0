"""Parquet files and directories of them, as Arrow tables. `read_table` and `scan_table` share these steps."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from rulealg.data.ingest.arrow_columns import decode_array, get_value_type, is_list_type, is_ordered_type
from rulealg.errors import UnreadableFile

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")
_PANDAS_INDEX_PREFIX = "__index_level_"
_MAX_NANOSECOND_MILLISECONDS = 2**63 // 10**6 - 1  # the range of a timestamp[ns], in milliseconds from 1970


def read_parquet_table(path: Path, is_required: Callable[[str], bool] = lambda name: False) -> pa.Table:
    """Read a Parquet file, or all files below a directory, into one Arrow table.

    A subdirectory named `year=2024` gives its files a column. Names that start with `.` or `_` are skipped, and so is
    pandas' unnamed index. Text may come dictionary-encoded. A column that a file lacks is null in its rows, or
    an error if `is_required` holds for its name.
    """
    paths = _list_files(path) if path.is_dir() else [path]
    base = path if path.is_dir() else path.parent
    partitions = parse_partitions(file.relative_to(base).as_posix() for file in paths)
    tables = [append_partition_columns(_read_file(file), values) for file, values in zip(paths, partitions)]
    schema = unify_schemas([table.schema for table in tables], str(path))
    for file, table in zip(paths, tables):
        check_has_columns(file, table.column_names, list(filter(is_required, schema.names)))
    if len(tables) == 1:
        return tables[0].select(schema.names)
    with translate_errors(path):
        return pa.table({field.name: _concatenate_column(tables, field) for field in schema})


def check_has_columns(path: object, names: Collection[str], required_names: Collection[str]) -> None:
    """Raise UnreadableFile unless the `names` of the file `path` include `required_names`, which other files have."""
    if absent_names := [name for name in required_names if name not in names]:
        raise UnreadableFile(f"{path}: It has no column {absent_names[0]!r}, as other files have.")


def _list_files(directory: Path) -> list[Path]:
    """Return the files below `directory` that are not hidden, in sorted order."""

    def raise_unreadable(error: OSError) -> None:
        raise UnreadableFile(f"{error.filename}: {error.strerror}.")

    paths = []
    for parent, directories, names in os.walk(directory, onerror=raise_unreadable, followlinks=True):
        directories[:] = [name for name in directories if not is_hidden(name)]
        paths += [Path(parent, name) for name in names if not is_hidden(name)]
    if not paths:
        raise UnreadableFile(f"{directory}: This directory holds no files.")
    return sorted(paths, key=Path.as_posix)


def is_hidden(name: str) -> bool:
    """Return whether a file or directory holds no data by convention, as `_SUCCESS`. `_year=2024` is a partition."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _read_file(path: Path) -> pa.Table:
    """Read one file. Its text columns stay dictionary-encoded."""
    with translate_errors(path), pa.OSFile(os.fspath(path)) as source:
        file = pq.ParquetFile(source)
        ordered_prefixes = tuple(f"{field.name}." for field in file.schema_arrow if is_ordered_type(field.type))
        text_paths = [  # read_dictionary would discard the flag of an ordered dictionary
            column.path
            for column in file.schema
            if _is_dictionary_text(column) and not f"{column.path}.".startswith(ordered_prefixes)
        ]
        unit = get_int96_unit(file, source)
        options = {"read_dictionary": text_paths, "coerce_int96_timestamp_unit": unit}
        return pq.ParquetFile(source, metadata=file.metadata, **options).read()


def _is_dictionary_text(column: pq.ColumnSchema) -> bool:
    """Return whether a Parquet leaf column is text, alone or in a list. Its dictionary avoids hashing every row."""
    is_flat_or_list = column.path.count(".") <= 2 * column.max_repetition_level
    return bool(column.logical_type.type == "STRING" and is_flat_or_list and column.max_repetition_level <= 1)


def get_int96_paths(metadata: pq.FileMetaData) -> list[str]:
    """Return the leaf columns of a file that hold timestamps in the legacy format of Spark, Hive and Impala."""
    return [column.path for column in metadata.schema if column.physical_type == "INT96"]


def get_int96_unit(file: pq.ParquetFile, source: pa.NativeFile) -> str:
    """Return the unit in which to read INT96 timestamps: "ns", or "us" if one, such as 9999-12-31, would overflow."""
    if not (paths := get_int96_paths(file.metadata)):
        return "ns"
    for array in pq.ParquetFile(source, metadata=file.metadata, coerce_int96_timestamp_unit="ms").read(paths).columns:
        values = pc.list_flatten(array, recursive=True) if is_list_type(array.type) else array
        if not pa.types.is_timestamp(values.type):
            continue
        if (pc.max(pc.abs(values.cast(pa.int64()))).as_py() or 0) > _MAX_NANOSECOND_MILLISECONDS:
            return "us"
    return "ns"


@contextmanager
def translate_errors(path: object, hint: str = "") -> Iterator[None]:
    """Turn Arrow's errors while reading `path` into UnreadableFile. `hint` follows the report of a damaged file."""
    try:
        yield
    except MemoryError:
        raise
    except FileNotFoundError:
        raise UnreadableFile(f"{path}: No such file.") from None
    except PermissionError:
        raise UnreadableFile(f"{path}: Permission denied.") from None
    except (pa.ArrowException, OSError) as error:
        raise UnreadableFile(f"{path}: This is not a Parquet file, or it is damaged. {hint}{error}") from None


def parse_partitions(relative_paths: Iterable[str]) -> list[dict[str, pa.Scalar]]:
    """Return, for each file, the Arrow scalars that its `name=value` directories give.

    The values of one name are integers if all are written as plain integers, so `007` and `7` stay different.
    """
    partitions = []
    for path in relative_paths:
        segments = (segment.partition("=") for segment in path.split("/")[:-1])
        partitions.append({unquote(name): unquote(value) for name, equals, value in segments if name and equals})
    text_names = {
        name
        for partition in partitions
        for name, value in partition.items()
        if value != _HIVE_NULL and not _INTEGER.fullmatch(value)
    }

    def create_scalar(name: str, value: str) -> pa.Scalar:
        scalar = pa.scalar(None if value == _HIVE_NULL else value, pa.large_string())
        return scalar if name in text_names else scalar.cast(pa.int64())

    return [{name: create_scalar(name, value) for name, value in partition.items()} for partition in partitions]


def append_partition_columns(table: pa.Table, partition: Mapping[str, pa.Scalar]) -> pa.Table:
    """Append a constant column for each value of `partition`. A column that the file itself holds is kept."""
    for name, value in partition.items():
        if name not in table.column_names:
            if value.type == pa.large_string() and value.is_valid:
                array = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int8), pa.repeat(value, 1))
            else:
                array = pa.repeat(value, len(table))
            table = table.append_column(name, array)
    return table


def unify_schemas(schemas: Sequence[pa.Schema], description: str) -> pa.Schema:
    """Return the schema of decoded types that holds the rows of all files, without pandas' unnamed index."""
    if any(len(set(schema.names)) < len(schema) for schema in schemas):
        raise UnreadableFile(f"{description}: Two columns have the same name.")
    decoded = [pa.schema((field.name, get_value_type(field.type)) for field in schema) for schema in schemas]
    try:
        unified = pa.unify_schemas(decoded, promote_options="permissive")
    except pa.ArrowException as error:
        raise UnreadableFile(f"The files of {description} do not belong together. {error}.") from None
    return pa.schema(field for field in unified if not field.name.startswith(_PANDAS_INDEX_PREFIX))


def _has_column(table: pa.Table, name: str) -> bool:
    return bool(table.schema.get_field_index(name) >= 0)  # `column_names` builds a list on each access


def convert_column(table: pa.Table, field: pa.Field) -> pa.ChunkedArray:
    """Return the column of `table` that `field` names, with the type of `field`. It is null if `table` lacks it."""
    if not _has_column(table, field.name):
        return pa.chunked_array([pa.nulls(len(table), field.type)])
    return decode_array(table[field.name]).cast(field.type)


def _concatenate_column(tables: Sequence[pa.Table], field: pa.Field) -> pa.ChunkedArray:
    """Concatenate one column of all files. It stays dictionary-encoded if it is so in each file that holds values."""
    arrays = [table[field.name] for table in tables if _has_column(table, field.name)]
    data_types = {array.type for array in arrays if not pa.types.is_null(array.type)}
    if all(pa.types.is_dictionary(data_type) for data_type in data_types) and data_types:
        is_ordered = any(data_type.ordered for data_type in data_types)
        field = field.with_type(pa.dictionary(pa.int32(), field.type, is_ordered))
    elif len(data_types) == 1:
        field = field.with_type(*data_types)
    else:
        return pa.chunked_array(
            [chunk for table in tables for chunk in convert_column(table, field).chunks], field.type
        )
    chunks: list[pa.Array] = []
    for table in tables:
        has_values = _has_column(table, field.name) and not pa.types.is_null(table[field.name].type)
        chunks += table[field.name].cast(field.type).chunks if has_values else [pa.nulls(len(table), field.type)]
    return pa.chunked_array(chunks, field.type)
