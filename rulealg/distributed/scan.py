"""The state that a scanned database and all its views share: the input, the cluster, the partitions and the labels."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
from distributed import Client, futures_of

from rulealg.arrays.fixed_point import choose_decimals
from rulealg.data.ingest.arrow_columns import is_label_type
from rulealg.data.ingest.list_columns import is_label_list_type
from rulealg.data.ingest.tables import TableOptions, create_table_source, get_position_key
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.source import ColumnNames, as_column_names, as_placeholders
from rulealg.data.utilities import get_utility_columns
from rulealg.distributed.cluster import ClusterConnection, PersistedPartitions, Task, delay_call
from rulealg.distributed.distinct_values import get_distinct_values, merge_distinct_values, select_values
from rulealg.distributed.expansion import ListExpansion
from rulealg.distributed.frame_input import FrameInput
from rulealg.distributed.grouping import group_transactions, normalize_keys
from rulealg.distributed.inspection import find_expansion, find_orders
from rulealg.distributed.parquet_input import ParquetInput
from rulealg.distributed.partition import POSITION_COLUMN, ScanOptions, create_empty_weights
from rulealg.distributed.splits import InputSplit, ScanInput
from rulealg.errors import InvalidType, InvalidValue, format_names
from rulealg.io.diagnostics import warn_about_data
from rulealg.io.text.columns import ColumnParser
from rulealg.model.items import Label
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.files import FilePath, as_path
from rulealg.runtime.lazy import cached

MAX_PARTITION_ROWS = 4_000_000  # larger partitions are no faster
MAX_SAMPLED_LABELS = 100_000  # on the client, of a column that is not mined and may have one label for each row

# A worker needs `_OVERHEAD_BYTES_PER_ROW + _COPIES_PER_VALUE * (the row's size)` bytes for each row of a partition.
_OVERHEAD_BYTES_PER_ROW = 300
_COPIES_PER_VALUE = 12
_ASSUMED_VALUE_BYTES = 24  # of text, and of other types with no fixed width


class Scan:
    """A table whose rows the workers of a Dask cluster read. Creating it reads only metadata.

    Parameters
    ----------
    data, group_by, items, client
        The arguments `source`, `group_by`, `items` and `client` of `scan_table`.
    table_options : TableOptions
        Its other arguments.

    Attributes
    ----------
    origin : ScanInput
        The Parquet files or the Dask frame.
    cluster : ClusterConnection
        The cluster.
    source : Source
        A source with no transactions. Each of its columns has the labels of the whole table, or a sample of them,
        which the workers collect on first use.
    """

    def __init__(
        self,
        data: object,
        group_by: ColumnNames,
        items: ColumnNames,
        client: Client | str | None,
        table_options: TableOptions,
    ) -> None:
        keys = as_column_names(group_by)
        self.origin = _open_input(data, keys + as_column_names(items))
        if client is None and isinstance(self.origin, FrameInput) and (futures := futures_of(data)):
            client = futures[0].client  # a persisted frame exists only on that cluster
        self.cluster = ClusterConnection(client)
        self.table_options = table_options
        self._list_candidates = self._get_list_candidates(keys, items)

        # Building the source of an empty table validates the arguments exactly as `Database.from_table` does.
        empty_columns = self._create_empty_columns(keys)
        empty_source = create_table_source(empty_columns, group_by, items, **table_options)
        self._declared_options = ScanOptions(
            keys=empty_source.keys,
            item_columns=cast(tuple[str, ...], empty_source.item_columns or ()),
            utility=table_options.get("utility"),
            weights=table_options.get("weights"),
            missing=as_placeholders(table_options.get("missing")),
            missing_item_columns=cast(frozenset[str], empty_source.missing_item_columns),
            ordered=table_options.get("ordered") or {},
            drop_unkeyed=table_options.get("drop_unkeyed", False),
            is_from_files=isinstance(self.origin, ParquetInput),
        )
        if isinstance(self.origin, ParquetInput):
            self.origin.check_has_columns([*empty_source.keys, *self._declared_options.item_columns])
        self.source = replace(
            empty_source, columns={name: partial(self._collect_labels, name) for name in empty_columns}
        )
        self._sampled_values: dict[str, pa.Array] = {}  # of each column that has more values than the client holds
        self._emitted_warnings: list[str] = []

    def _get_list_candidates(self, keys: tuple[str, ...], items: ColumnNames) -> Sequence[str]:
        """Return the columns to expand if they contain lists: `items`, or else the only possible item column."""
        if items is not None:
            return as_column_names(items)
        non_item_names = {
            *keys,
            self.table_options.get("weights"),
            *get_utility_columns(self.table_options.get("utility")),
        }
        candidates = [name for name in self.origin.schema.names if name not in non_item_names]
        return candidates if len(candidates) == 1 else ()

    def _create_empty_columns(self, keys: tuple[str, ...]) -> dict[str, EncodedColumn]:
        """Return an empty column for each column that contains labels, or lists of labels that will be expanded.

        Raises
        ------
        InvalidType
            If a key, item or utility column contains anything else.
        """
        schema = self.origin.schema
        list_names = {*self._list_candidates, *get_utility_columns(self.table_options.get("utility"))} - set(keys)
        columns = {
            field.name: EncodedColumn.from_values([])
            for field in schema
            if is_label_type(field.type) or (field.name in list_names and is_label_list_type(field.type))
        }
        for name in (*keys, *list_names):
            if name in schema.names and name not in columns:
                raise InvalidType(f"Column {name!r} holds lists or records, not labels.")
        weights = self.table_options.get("weights")
        if weights is not None and weights in columns:
            columns[weights] = create_empty_weights()
        return columns

    @cached
    def expansion(self) -> ListExpansion | None:
        """The list columns to expand, or None. The workers inspect the data on first use."""
        names = [name for name in self._list_candidates if name not in self._declared_options.keys]
        item_sep = self.table_options.get("item_sep")
        with self.cluster:
            return find_expansion(
                self.origin, names, self._declared_options, item_sep, self.cluster, self._get_max_rows
            )

    @cached
    def options(self) -> ScanOptions:
        """The arguments, completed from the data: the order of categories, and whether items come in lists."""
        with self.cluster:
            orders = find_orders(self.origin, self._declared_options, self.cluster)
            return replace(self._declared_options, ordered=orders, is_expanded=self.expansion is not None)

    @cached
    def decimal_places(self) -> int:
        """The fixed-point precision of the utilities, which all partitions share."""
        with self.cluster:
            tables = self.persist_partitions(self.options.get_required_columns((), with_utilities=True))
            measurements: list[tuple[int, float]] = self.cluster.gather_results(
                [delay_call(partial(_measure_utilities, self.options), table) for table in tables]
            )
        required_decimal_places, magnitudes = zip(*measurements)
        return choose_decimals(max(required_decimal_places), sum(magnitudes))

    @property
    def position_key(self) -> str | None:
        """The name of the key column that a table with lists and no key gets when its rows leave the cluster."""
        return get_position_key(self.origin.schema.names) if self.expansion and not self.options.keys else None

    @property
    def output_column_names(self) -> list[str]:
        """The columns of the rows that leave the cluster. Expanded rows have no other lists, and no records."""
        return list(map(str, self.source.columns)) if self.expansion else list(self.origin.schema.names)

    def check_output_path(self, path: FilePath, *, is_directory: bool) -> None:
        """Raise InvalidValue if a later scan of the same input would read what is written to `path`."""
        target = as_path(path).resolve()
        if is_directory:
            target /= "part-000000.parquet"
        for pattern in self.origin.patterns:
            if any(ancestor.full_match(pattern) for ancestor in (target, *target.parents)):
                raise InvalidValue(
                    f"Cannot write {path}: the scan of {pattern} would read it as data. Choose a path outside it."
                )

    def persist_partitions(self, names: Collection[str], context: ExecutionContext | None = None) -> list[Task]:
        """Return tables of whole transactions with at least the columns `names`, which the workers keep.

        If the kept tables lack a column, the rows are shuffled again with all the columns. `context` reports
        the progress of that.
        """
        column_names, tables = self._get_persisted_partitions()
        if tables and column_names.issuperset(names):
            return tables
        requested_names = {*column_names, *names}
        if self.options.keys:  # a long table is nearly always mined, which would otherwise cost a second shuffle
            requested_names.update(self.options.item_columns)
        column_names = self.options.get_required_columns(requested_names)
        self._check_supported_types(column_names)
        self.cluster.partitions = None
        tables = self.cluster.submit_tasks(self.create_partitions(column_names))
        # Fetching the lengths waits for the tables, and raises the error of any that failed.
        self.cluster.gather_results([delay_call(len, table) for table in tables], context)
        self.cluster.partitions = PersistedPartitions(column_names, tables)
        return tables

    def _get_persisted_partitions(self) -> PersistedPartitions:
        """Return the partitions that the workers keep, without any table if one of them was lost."""
        persisted = self.cluster.partitions
        if persisted is None:
            return PersistedPartitions(set(), [])
        if any(table.status in ("cancelled", "error") for table in persisted.tables):
            return PersistedPartitions(persisted.column_names, [])
        return persisted

    def _check_supported_types(self, names: Collection[str]) -> None:
        """Raise InvalidType if one of the columns `names` contains pandas intervals."""
        for field in self.origin.schema:
            if field.name in names and getattr(field.type, "extension_name", None) == "pandas.interval":
                raise InvalidType(f"Column {field.name!r} holds pandas intervals. Convert it to text first.")

    def create_partitions(self, names: Collection[str]) -> list[Task]:
        """Return tasks for tables of whole transactions, with the columns `names`. The workers do not keep them."""
        keys = self.options.keys
        has_integer_key = bool(keys) and pa.types.is_integer(self.origin.schema.field(keys[0]).type)
        splits, max_rows = self._create_splits({*names, *keys}, keys[0] if has_integer_key else None)
        thread_count = self.cluster.get_capacity().thread_count
        partitions_per_thread = sum(split.row_count for split in splits) // (thread_count * max_rows) + 1
        return group_transactions(splits, self.options, list(names), thread_count * partitions_per_thread, max_rows)

    def _create_splits(self, names: Collection[str], key: str | None) -> tuple[list[InputSplit], int]:
        """Return splits with at least the columns `names` and their lists expanded, and a split's maximum source rows.

        The splits have the ranges of the integer column `key`, if one is given.
        """
        expansion = self.expansion
        required_names = {*names, *(expansion.item_formats if expansion else ())}
        all_names = self.origin.schema.names
        read_names = [name for name in all_names if name in required_names] or all_names[:1]
        max_rows = self._get_max_rows(read_names, expansion.row_factor if expansion else 1)
        splits = self.origin.create_splits(read_names, key, max_rows, self.cluster)
        if POSITION_COLUMN in names:
            offsets = np.cumsum([0, *(split.row_count for split in splits)]).tolist()
            splits = [split.map_table(partial(_append_positions, offset)) for offset, split in zip(offsets, splits)]
        if expansion:
            splits = [split.map_table(expansion.expand_table) for split in splits]
        return splits, max_rows

    def _get_max_rows(self, names: list[str], row_factor: float = 1) -> int:
        """Return how many source rows a worker can process at once, if each expands to `row_factor` rows."""
        row_bytes = sum(_estimate_value_bytes(self.origin.schema.field(name).type) for name in names)
        working_bytes_per_row = _OVERHEAD_BYTES_PER_ROW + _COPIES_PER_VALUE * row_bytes
        fitting_row_count = self.cluster.get_capacity().task_memory_bytes // working_bytes_per_row
        return max(int(min(MAX_PARTITION_ROWS, fitting_row_count) / row_factor), 1)

    def is_sampled(self, name: str) -> bool:
        """Return whether `source` has only a sample of the labels of column `name`, collecting them if necessary."""
        self.source.get_column(name)  # the first access collects the labels, and records whether they are a sample
        return name in self._sampled_values

    def load_all_labels(self, name: str) -> None:
        """Give `source` all the labels of column `name`, unless it has fractional numbers, which cannot be mined."""
        if self.is_sampled(name) and not self.source.get_column(name).labels.has_fractions:
            self.source.cache_column(name, self._collect_labels(name, needs_all=True))

    def load_labels(self, name: str, labels: Collection[Label]) -> None:
        """Add to `source` those of `labels` that occur in column `name` but not in its sample."""
        if not self.is_sampled(name):
            return
        known_labels = self.source.get_column(name).labels
        absent_labels = {known_labels.coerce_value(label) for label in labels} - known_labels.codes.keys()
        if not absent_labels:
            return
        values = self._collect_values(name, partial(select_values, self.options, name, absent_labels), None)
        self._sampled_values[name] = merge_distinct_values(None, self._sampled_values[name], values)
        self.source.cache_column(name, self._encode_labels(name, self._sampled_values[name]))

    def _collect_labels(self, name: str, *, needs_all: bool = False) -> EncodedColumn:
        """Return a column with the labels of column `name` in all partitions; see `_encode_labels`.

        Unless it `needs_all` or is an item column of another type than float, it has at most MAX_SAMPLED_LABELS: the
        lowest and the highest.
        """
        self._check_supported_types([name])
        is_floating = pa.types.is_floating(self.origin.schema.field(name).type)
        is_mined = name in self._declared_options.item_columns and not is_floating
        max_count = None if needs_all or is_mined else MAX_SAMPLED_LABELS
        values = self._collect_values(name, partial(get_distinct_values, name, max_count), max_count)
        if len(values) == max_count:
            self._sampled_values[name] = values
        else:
            self._sampled_values.pop(name, None)
        column = self._encode_labels(name, values)
        if self.options.is_from_files:
            self._warn_about_case(name, column.labels)
        return column

    def _collect_values(self, name: str, select: Callable[[pa.Table], pa.Array], max_count: int | None) -> pa.Array:
        """Return up to `max_count` of the distinct values that `select` takes from tables with column `name`."""
        with self.cluster:
            column_names, tables = self._get_persisted_partitions()
            if name not in column_names or not tables:
                tables = self._read_column(name)
            tasks = [delay_call(select, table) for table in tables]
            return self.cluster.reduce_results(tasks, partial(merge_distinct_values, max_count))

    def _read_column(self, name: str) -> list[Task]:
        """Return tasks for ungrouped tables with column `name`, without the rows that `drop_unkeyed` drops."""
        if not self.options.drop_unkeyed:
            splits, _ = self._create_splits({name}, None)
            return [split.create_task() for split in splits]
        splits, _ = self._create_splits({name, *self.options.keys}, None)
        return [delay_call(partial(normalize_keys, self.options), split.create_task()) for split in splits]

    def _encode_labels(self, name: str, values: pa.Array) -> EncodedColumn:
        """Return a column with the labels of `values` and a single row, which is missing if any of `values` is."""
        options = self.options
        ordered = {name: options.ordered[name]} if name in options.ordered else None
        missing = [label for label in options.missing if isinstance(label, str) or name not in options.keys]
        columns = {name: options.encode_column(values, name)}
        source = create_table_source(columns, None, None, missing=missing, ordered=ordered, item_sep=False)
        column = source.get_column(name)
        return replace(column, codes=np.array([-1 if column.has_missing else 0], np.int32))

    def _warn_about_case(self, name: str, labels: Labels) -> None:
        """Emit a DataWarning if `read_table(merge_case=True)` would merge some `labels` of column `name`."""
        column = EncodedColumn(labels, np.arange(len(labels), dtype=np.int32))
        merged = ColumnParser(merge_case=True).normalize_labels(column, name)
        variant_count = len(labels) - len(merged.labels)
        if not variant_count:
            return
        examples = labels.array[merged.codes == np.bincount(merged.codes).argmax()]
        warn_about_data(
            self._emitted_warnings,
            f"{variant_count:,} of the labels in column {name!r} differ from another only by case or character "
            f"width, such as {format_names(examples)}. A scan keeps them apart: to merge them, correct the files.",
        )


def _open_input(data: object, requested_names: Sequence[str]) -> ScanInput:
    """Return the input for the `source` argument of `scan_table`, or raise InvalidType."""
    if isinstance(data, dd.DataFrame):
        return FrameInput(data, requested_names)
    candidates = data if isinstance(data, list | tuple) else [data]
    locations = [candidate for candidate in candidates if isinstance(candidate, str | os.PathLike)]
    if not locations or len(locations) < len(candidates):
        raise InvalidType(
            f"source must be Parquet files (a path, a directory, a glob or a list) or a Dask frame; got {data!r:.80}.",
            parameter="source",
            hint="For a table in memory, use Database.from_table.",
        )
    return ParquetInput(locations, requested_names)


def _estimate_value_bytes(data_type: pa.DataType) -> int:
    has_fixed_width = pa.types.is_primitive(data_type) and data_type != pa.null()
    return int(data_type.bit_width) // 8 if has_fixed_width else _ASSUMED_VALUE_BYTES


def _append_positions(first_position: int, table: pa.Table) -> pa.Table:
    return table.append_column(POSITION_COLUMN, pa.array(np.arange(first_position, first_position + len(table))))


def _measure_utilities(options: ScanOptions, table: pa.Table) -> tuple[int, float]:
    """Return the decimal places that a partition's utilities need, and the weighted sum of their absolute values."""
    view = options.create_view(table, (), with_utilities=True)
    return view.require_utilities().required_decimals, float(np.abs(view.utilities.values).sum(dtype=np.float64))
