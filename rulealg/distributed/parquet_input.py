"""Parquet files as the input of a scan. The client reads their metadata, and the workers read their row groups."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow.fs import FileSystem

from rulealg.data.ingest.arrow_columns import get_dictionary_orders, is_ordered_type
from rulealg.distributed.cluster import ClusterConnection, Task, delay_call
from rulealg.distributed.paths import find_file_sets, resolve_local_patterns
from rulealg.distributed.splits import EMPTY_KEY_RANGE, CategoryOrders, InputSplit, KeyRange
from rulealg.errors import UnreadableFile, format_names
from rulealg.io.formats import parquet_files
from rulealg.io.names import apply_requested_spelling
from rulealg.runtime.files import FilePath

_FORMAT_HINT = (
    "Only Parquet files are scanned; for others, give scan_table a Dask frame, such as dask.dataframe.read_csv makes. "
)


class _FileVersion(NamedTuple):
    byte_count: int | None  # None if the file does not exist
    modified_ns: int | None


class _ScannedFile(NamedTuple):
    """What a worker needs to read a file. Arrow's own fragment would open the file wherever it is unpickled."""

    filesystem: FileSystem
    path: str
    partition_values: dict[str, pa.Scalar]  # the columns that the names of its directories give
    version: _FileVersion


class _RowGroupRange(NamedTuple):
    file: _ScannedFile
    row_group_ids: list[int]


@dataclass
class _SplitBuilder:
    """The row groups of one split, as they are appended."""

    ranges: list[_RowGroupRange] = field(default_factory=list)
    row_count: int = 0
    key_range: KeyRange = EMPTY_KEY_RANGE

    def add_row_group(self, file: _ScannedFile, row_group: ds.RowGroupInfo, stored_key: str | None) -> None:
        """Append `row_group` of `file`, and extend the key range by its statistics for the column `stored_key`."""
        if not self.ranges or self.ranges[-1].file is not file:
            self.ranges.append(_RowGroupRange(file, []))
        self.ranges[-1].row_group_ids.append(row_group.id)
        self.row_count += row_group.num_rows
        statistics = None if stored_key is None else row_group.statistics.get(stored_key)
        self.key_range = self.key_range.merge(KeyRange.from_statistics(statistics))


class ParquetInput:
    """Parquet files, as a `ScanInput`. A directory named `year=2024` gives its files a column.

    Parameters
    ----------
    locations : sequence of str or path-like
        Files, directories, globs or URLs.
    requested_names : sequence of str
        The column names that the user gave. As in `read_table`, a stored name that matches one takes its spelling.
    """

    def __init__(self, locations: Sequence[FilePath], requested_names: Sequence[str]) -> None:
        self.patterns = resolve_local_patterns(locations)
        self._fragments, relative_paths = _open_fragments(locations)
        self.paths = [fragment.path for fragment in self._fragments]
        self._files: list[_ScannedFile] = []
        self._file_schemas: list[pa.Schema] = []
        for fragment, partition_values in zip(self._fragments, parquet_files.parse_partitions(relative_paths)):
            with _translate_read_errors(fragment.path):
                fragment.ensure_complete_metadata()
                empty_table = pa.Table.from_batches([], fragment.physical_schema)
                self._file_schemas.append(parquet_files.append_partition_columns(empty_table, partition_values).schema)
            version = _get_version(fragment.filesystem, fragment.path)
            self._files.append(_ScannedFile(fragment.filesystem, fragment.path, partition_values, version))

        self._stored_schema = parquet_files.unify_schemas(self._file_schemas, format_names(map(str, locations)))
        names = apply_requested_spelling(self._stored_schema.names, requested_names)
        self._stored_names = dict(zip(names, self._stored_schema.names))
        self.schema = pa.schema(zip(names, self._stored_schema.types))
        stored_ordered_names = {
            column.name for schema in self._file_schemas for column in schema if is_ordered_type(column.type)
        }
        self.ordered_names = [name for name in names if self._stored_names[name] in stored_ordered_names]
        self._int96_unit: str | None = None  # chosen before the first read

    def check_has_columns(self, names: Sequence[str]) -> None:
        """Raise UnreadableFile if a file lacks one of the columns `names`, which would be read as missing values."""
        stored_names = [self._stored_names[name] for name in names]
        for file, schema in zip(self._files, self._file_schemas):
            parquet_files.check_has_columns(file.path, schema.names, stored_names)

    def read_orders(self, names: Collection[str], cluster: ClusterConnection) -> list[CategoryOrders]:
        """Return the category orders of the columns `names` in each file."""
        stored_names = {name: self._stored_names[name] for name in names}
        tasks = [delay_call(partial(_read_file_orders, file, stored_names)) for file in self._files]
        return cluster.gather_results(tasks)

    def iterate_tables(self, names: Sequence[str], cluster: ClusterConnection) -> Iterator[Task]:
        """Yield a task for the columns `names` of each row group, without reading any."""
        for file, row_group in self._iterate_row_groups():
            create_task = self._create_task_factory([_RowGroupRange(file, [row_group.id])], names, cluster)
            yield create_task()

    def create_splits(
        self, names: Sequence[str], key: str | None, max_rows: int, cluster: ClusterConnection
    ) -> list[InputSplit]:
        """Return splits of at most `max_rows` rows, unless one row group has more. Small files share a split.

        The splits have about equal sizes, and their number is about a multiple of the cluster's threads.
        """
        total_row_count = sum(fragment.metadata.num_rows for fragment in self._fragments)
        thread_count = cluster.get_capacity().thread_count
        splits_per_thread = total_row_count // (thread_count * max_rows) + 1
        target_row_count = total_row_count / (thread_count * splits_per_thread)
        stored_key = None if key is None else self._stored_names[key]

        builders = [_SplitBuilder()]
        assigned_row_count = 0
        for file, row_group in self._iterate_row_groups():
            exceeds_maximum = builders[-1].row_count + row_group.num_rows > max_rows
            is_mostly_past_target = assigned_row_count + row_group.num_rows / 2 > target_row_count * len(builders)
            if builders[-1].row_count and (exceeds_maximum or is_mostly_past_target):
                builders.append(_SplitBuilder())
            builders[-1].add_row_group(file, row_group, stored_key)
            assigned_row_count += row_group.num_rows
        return [
            InputSplit(self._create_task_factory(builder.ranges, names, cluster), builder.row_count, builder.key_range)
            for builder in builders
        ]

    def _iterate_row_groups(self) -> Iterator[tuple[_ScannedFile, ds.RowGroupInfo]]:
        """Yield each non-empty row group with its file, in order."""
        for file, fragment in zip(self._files, self._fragments):
            for row_group in fragment.row_groups:
                if row_group.num_rows:
                    yield file, row_group

    def _create_task_factory(
        self, ranges: list[_RowGroupRange], names: Sequence[str], cluster: ClusterConnection
    ) -> Callable[[], Task]:
        """Return a function that creates a task to read the columns `names` of `ranges`."""
        if self._int96_unit is None:
            self._choose_int96_unit(cluster)
        stored_fields = {name: self._stored_schema.field(self._stored_names[name]) for name in names}
        return partial(delay_call, partial(_read_row_groups, ranges, stored_fields, self._int96_unit))

    def _choose_int96_unit(self, cluster: ClusterConnection) -> None:
        """Read INT96 timestamps in microseconds if one in any file is outside the range of nanoseconds."""
        int96_columns = [parquet_files.get_int96_paths(fragment.metadata) for fragment in self._fragments]
        tasks = [
            delay_call(partial(_read_int96_unit, file)) for file, names in zip(self._files, int96_columns) if names
        ]
        self._int96_unit = "us" if tasks and "us" in cluster.gather_results(tasks) else "ns"
        for index, column in enumerate(self._stored_schema):
            if pa.types.is_timestamp(column.type) and any(column.name in names for names in int96_columns):
                data_type = pa.timestamp(self._int96_unit, column.type.tz)
                self._stored_schema = self._stored_schema.set(index, column.with_type(data_type))


def _open_fragments(locations: Sequence[FilePath]) -> tuple[list[ds.ParquetFileFragment], list[str]]:
    """Return a fragment for each distinct file, and each file's path relative to its base directory."""
    fragments = {}
    relative_paths = {}
    for filesystem, base_directory, paths in find_file_sets(locations):
        with _translate_read_errors(paths[0]):
            for fragment in ds.dataset(paths, pa.schema([]), "parquet", filesystem).get_fragments():
                fragments[fragment.path] = fragment
                relative_paths[fragment.path] = fragment.path.removeprefix(base_directory)
    return list(fragments.values()), list(relative_paths.values())


@contextmanager
def _translate_read_errors(path: str) -> Iterator[None]:
    """Turn the errors of reading `path` into UnreadableFile."""
    with parquet_files.translate_errors(path, _FORMAT_HINT):
        try:
            yield
        except (FileNotFoundError, PermissionError) as error:
            raise UnreadableFile(f"{path}: The file must be readable at this path on every worker. {error}") from None


def _get_version(filesystem: FileSystem, path: str) -> _FileVersion:
    file_info = filesystem.get_file_info(path)
    return _FileVersion(file_info.size, file_info.mtime_ns)


@contextmanager
def _open_file(file: _ScannedFile) -> Iterator[pa.NativeFile]:
    """Open `file` on a worker. Raise UnreadableFile if it is absent, or has changed since the client read it."""
    with _translate_read_errors(file.path):
        version = _get_version(file.filesystem, file.path)
        if version != file.version and version.byte_count is not None:
            raise UnreadableFile(f"{file.path}: The file has changed since it was scanned. Scan it again.")
        with file.filesystem.open_input_file(file.path) as stream:
            yield stream


def _read_row_groups(
    ranges: list[_RowGroupRange], stored_fields: dict[str, pa.Field], int96_unit: str | None
) -> pa.Table:
    """Read the columns `stored_fields` of `ranges`, as a table whose names are the keys of `stored_fields`."""
    schema = pa.schema((name, stored_field.type) for name, stored_field in stored_fields.items())
    stored_names = [stored_field.name for stored_field in stored_fields.values()]
    tables = [pa.Table.from_batches([], schema)]
    for file, row_group_ids in ranges:
        with _open_file(file) as stream:
            reader = pq.ParquetFile(stream, coerce_int96_timestamp_unit=int96_unit)
            table = reader.read_row_groups(row_group_ids, stored_names, use_threads=False)
            table = parquet_files.append_partition_columns(table, file.partition_values)
            columns = [parquet_files.convert_column(table, stored_field) for stored_field in stored_fields.values()]
            tables.append(pa.table(columns, schema=schema))
    return pa.concat_tables(tables)


def _read_int96_unit(file: _ScannedFile) -> str:
    """Return the finest unit, "ns" or "us", whose range contains the file's INT96 timestamps."""
    with _open_file(file) as stream:
        return parquet_files.get_int96_unit(pq.ParquetFile(stream), stream)


def _read_file_orders(file: _ScannedFile, stored_names: dict[str, str]) -> CategoryOrders:
    """Return the distinct dictionaries of the file's row groups, for each column that is a key of `stored_names`."""
    orders: CategoryOrders = {name: [] for name in stored_names}
    with _open_file(file) as stream:
        reader = pq.ParquetFile(stream)
        for row_group_id in range(reader.num_row_groups):
            table = reader.read_row_group(row_group_id, list(stored_names.values()), use_threads=False)
            for name, stored_name in stored_names.items():
                if stored_name in table.column_names:
                    new_orders = get_dictionary_orders(table[stored_name], name)
                    orders[name] = list(dict.fromkeys([*orders[name], *new_orders]))
    return orders
