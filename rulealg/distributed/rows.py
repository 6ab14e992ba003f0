"""The selected rows themselves: collected on the client, or written to Parquet files by the workers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rulealg.arrays.ragged import RaggedArray, compute_offsets, compute_stable_order
from rulealg.data.ingest.arrow_columns import decode_array
from rulealg.data.ingest.frames import FrameLibrary, NativeFrame
from rulealg.data.ingest.tables import TableOptions, create_table_source
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import Source
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.distributed.cluster import Task, broadcast, delay_call
from rulealg.distributed.frame_input import FrameInput
from rulealg.distributed.partition import POSITION_COLUMN
from rulealg.distributed.view import DistributedView, PartitionReader
from rulealg.distributed.writing import OutputPart, StagingDirectory
from rulealg.errors import ResultTooLarge
from rulealg.model.items import Label
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.files import write_atomically
from rulealg.runtime.lazy import import_optional

_VALUES_COLUMN = "\0values"
_COPIES_OF_COLLECTED_ROWS = 4  # at the peak: as they arrive, concatenated, sorted, and encoded or in a frame


def collect_table(view: DistributedView, names: list[str]) -> pa.Table:
    """Return the selected rows with the columns `names` and POSITION_COLUMN, in the order of the source.

    Raises
    ------
    ResultTooLarge
        If they do not fit the client's memory.
    """
    with view.scan.cluster:
        return _gather_tables(view, _create_row_tasks(view, [*names, POSITION_COLUMN])).sort_by(POSITION_COLUMN)


def _gather_tables(view: DistributedView, tasks: list[Task]) -> pa.Table:
    """Return the concatenated tables of `tasks`, or raise ResultTooLarge. The cluster must be open."""
    context = ExecutionContext(progress=False)

    def reserve_memory(table: pa.Table) -> pa.Table:
        try:
            context.reserve(_COPIES_OF_COLLECTED_ROWS * table.nbytes)
        except ResultTooLarge:
            raise ResultTooLarge(
                f"The selected rows exceed the client's memory limit of {context.memory_limit / 1e6:,.0f} MB.",
                hint="Select fewer rows, or have the workers write them with to_parquet.",
            ) from None
        return table

    tables = view.scan.cluster.gather_results(tasks, context, reserve_memory)
    return pa.concat_tables(tables, promote_options="permissive")


def collect_view(view: DistributedView) -> View:
    """Return the selected rows as a view in memory, with the same transactions, labels and derived columns."""
    scan = view.scan
    table = collect_table(view, list(map(str, scan.source.columns)))
    options = scan.options
    columns = {name: options.encode_column(table[name], name) for name in table.column_names if name != POSITION_COLUMN}
    keys = options.keys or scan.position_key
    table_options: TableOptions = {**scan.table_options, "ordered": options.ordered, "item_sep": False}
    source = create_table_source(
        columns, keys, options.item_columns or None, **table_options, is_expanded=options.is_expanded
    )
    transaction_ids = None if keys else EncodedColumn.from_values(table[POSITION_COLUMN].to_numpy())
    return View(replace(source, basket_ids=transaction_ids), None, view.derived, view.attributes)


def collect_frame(view: DistributedView, library: FrameLibrary) -> NativeFrame:
    """Return the selected rows as a data frame of `library`.

    As in memory, the rows of a frame keep their original values, and those of files are as `read_table` gives them.
    """
    frame_module = import_optional(library)  # fails before any row is moved
    if not isinstance(view.scan.origin, FrameInput):
        return collect_view(view).to_frame(library)
    table = collect_table(view, view.scan.output_column_names).drop_columns(POSITION_COLUMN)
    return frame_module.from_arrow(table) if library == "polars" else table.to_pandas()


def collect_transaction_ids(view: DistributedView) -> list[Label]:
    """Return the sorted keys of the selected transactions, or their positions in the source if there is no key."""
    keys = view.source.keys
    table = collect_table(view, list(keys))
    if not keys:
        return list(table[POSITION_COLUMN].unique().to_pylist())
    key_source = _create_key_source(view, table)
    return key_source.get_transaction_ids(View(key_source).source_transactions)


def _create_key_source(view: DistributedView, table: pa.Table) -> Source:
    """Return the source of the key columns of `table`, which numbers the transactions as a database in memory does."""
    key_columns = {key: view.scan.options.encode_column(table[key], key) for key in view.source.keys}
    return create_table_source(key_columns, view.source.keys, None)


def collect_transaction_values(
    view: DistributedView, compute: Callable[[View], RaggedArray], names: Collection[ColumnName]
) -> tuple[EncodedColumn, RaggedArray]:
    """Return the ids and the rows of the transactions for which `compute` returns a non-empty row, in order of id.

    `compute` runs on the workers, on each partition's view of the columns `names`. The cluster must be open.
    """
    keys = view.source.keys
    id_names = list(keys or [POSITION_COLUMN])
    reader = view.create_reader(names)
    if keys:
        partitions = view.load_partitions([*names, *keys])
    else:  # the persisted partitions have no positions
        required_names = reader.options.get_required_columns(reader.column_names)
        partitions = view.scan.create_partitions({*id_names, *required_names})
    shared_arguments = broadcast((compute, reader))
    compute_values = partial(_compute_transaction_values, id_names)
    table = _gather_tables(view, [delay_call(compute_values, shared_arguments, rows) for rows in partitions])
    if keys and len(table):
        key_source = _create_key_source(view, table)
        order = compute_stable_order(key_source.transaction_indices)
        ids = EncodedColumn.from_values(key_source.get_transaction_ids(np.arange(len(table))))
    else:
        positions = table[id_names[0]].to_numpy()
        order = np.argsort(positions)
        ids = EncodedColumn.from_values(positions[order])
    lists = table[_VALUES_COLUMN].combine_chunks()
    values = RaggedArray.from_sizes(lists.value_lengths().to_numpy(), lists.flatten().to_numpy().copy())
    return ids, values.take(order)


def _compute_transaction_values(
    id_names: list[str], compute_and_reader: tuple[Callable[[View], RaggedArray], PartitionReader], table: pa.Table
) -> pa.Table:
    """Return the columns `id_names`, and a list, for each transaction of `table` that gets a non-empty row."""
    compute, reader = compute_and_reader
    partition = reader.read_view(table)
    rows = compute(partition)
    has_values = rows.sizes > 0
    table_rows = partition.source.find_representative_rows()[partition.source_transactions[has_values]]
    id_columns = {name: decode_array(table[name].take(table_rows)) for name in id_names}
    lists = pa.LargeListArray.from_arrays(compute_offsets(rows.sizes[has_values]), rows.values)
    return pa.table(id_columns | {_VALUES_COLUMN: lists})


def write_rows(view: DistributedView, staging: StagingDirectory) -> list[OutputPart]:
    """Have the workers write the selected rows, with all their columns, as one file for each partition."""
    with view.scan.cluster as cluster:
        write_partition = partial(_write_partition, staging, view.scan.options.ordered)
        tables = _create_row_tasks(view, view.scan.output_column_names)
        return cluster.gather_results([delay_call(write_partition, table) for table in tables])


def _create_row_tasks(view: DistributedView, names: list[str]) -> list[Task]:
    """Return a task for the selected rows of each partition, with the columns `names`.

    The rows are shuffled again and not persisted, since all columns may be many times the size of the mined ones.
    """
    reader = view.create_reader(())
    position_key = view.scan.position_key
    shuffled_names = {*names, *reader.options.get_required_columns(reader.column_names)}
    if position_key:
        shuffled_names.add(POSITION_COLUMN)
    tables = view.scan.create_partitions(shuffled_names)
    shared_reader = broadcast(reader)
    return [delay_call(partial(_select_rows, names, position_key), shared_reader, table) for table in tables]


def _select_rows(names: list[str], position_key: str | None, reader: PartitionReader, table: pa.Table) -> pa.Table:
    """Return the selected rows: a copy of POSITION_COLUMN named `position_key`, if any, and the columns `names`."""
    table = table.filter(reader.read_view(table).source_mask)
    key_column = {position_key: table[POSITION_COLUMN]} if position_key else {}
    return pa.table(key_column | {name: decode_array(table[name]) for name in names})


def _write_partition(staging: StagingDirectory, orders: Mapping[str, Sequence[Label]], table: pa.Table) -> OutputPart:
    columns = {name: _encode_ordered(table[name], orders.get(name)) for name in table.column_names}
    path = staging.create_part_path()
    with write_atomically(path) as file:
        pq.write_table(pa.table(columns), file)
    return OutputPart(path, len(table))


def _encode_ordered(column: pa.ChunkedArray, order: Sequence[Label] | None) -> pa.Array | pa.ChunkedArray:
    """Return a text column as an ordered dictionary, which Parquet keeps, if `order` has all its values."""
    if order is None or column.type != pa.large_string() or not all(isinstance(label, str) for label in order):
        return column
    dictionary = pa.array(order, column.type)
    indices = pc.index_in(column, dictionary).combine_chunks()
    if indices.null_count > column.null_count:
        return column
    return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=True)
