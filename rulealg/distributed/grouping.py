"""The first shuffle, which brings the rows of each transaction together in one partition."""

from collections.abc import Sequence
from functools import partial
from math import inf

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulealg.arrays.ragged import (
    compute_new_indices,
    compute_offsets,
    compute_stable_order,
    mark_run_starts,
    pack_pairs,
)
from rulealg.data.ingest.arrow_columns import get_storage
from rulealg.distributed.cluster import Task, delay_call, pack_blocks, shuffle_blocks, unpack_blocks
from rulealg.distributed.expansion import FIRST_ROW_COLUMN
from rulealg.distributed.partition import ScanOptions
from rulealg.distributed.splits import InputSplit, KeyRange
from rulealg.errors import InvalidValue
from rulealg.messages import Keyword
from rulealg_kernels.arrays import I32, I64, U64, Bools

_MIN_MEAN_RUN_LENGTH = 3  # of equal keys, above which it is faster to encode only the first key of each run


def group_transactions(
    splits: Sequence[InputSplit], options: ScanOptions, names: Sequence[str], partition_count: int, max_rows: int
) -> list[Task]:
    """Return tasks for tables of whole transactions, in which FIRST_ROW_COLUMN marks the start of each.

    A row whose key can be in no other split is not shuffled. In files that are sorted by key, that is nearly every row.

    Parameters
    ----------
    splits : sequence of InputSplit
        The rows.
    options : ScanOptions
        The key columns, and the handling of rows without a key.
    names : sequence of str
        The columns to keep.
    partition_count : int
        The number of tables. It is raised towards the number of splits, at most to double, if some rows stay local.
    max_rows : int
        The intended number of rows of a table. A split with over twice as many is shuffled entirely.
    """
    if not options.keys:
        return [delay_call(_mark_row_transactions, split.create_task()) for split in splits]
    exclusive_ranges = _find_exclusive_ranges(splits, max_rows)
    if any(exclusive_ranges):
        partition_count = min(max(len(splits), partition_count), 2 * partition_count)

    senders = []
    local_tasks: list[list[Task]] = [[] for _ in range(partition_count)]
    for index, (split, exclusive_range) in enumerate(zip(splits, exclusive_ranges)):
        create_blocks = partial(_create_row_blocks, options, exclusive_range, partition_count, sends_schema=index == 0)
        senders.append(delay_call(create_blocks, split.create_task()))
        if exclusive_range is not None:
            select_local_rows = partial(_select_local_rows, options, exclusive_range)
            partition_index = index * partition_count // len(splits)
            local_tasks[partition_index].append(delay_call(select_local_rows, split.create_task()))
    join_rows = partial(_join_rows, options.keys, names)
    received_blocks = shuffle_blocks(senders, partition_count)
    return [delay_call(join_rows, blocks, *local_rows) for blocks, local_rows in zip(received_blocks, local_tasks)]


def _find_exclusive_ranges(splits: Sequence[InputSplit], max_rows: int) -> list[KeyRange | None]:
    """Return, for each split, a range of keys that no other split has; None if it has none or is too large."""
    order = sorted(range(len(splits)), key=lambda index: splits[index].key_range)
    next_lows = [*(splits[index].key_range.low for index in order[1:]), inf]
    exclusive_ranges: list[KeyRange | None] = [None] * len(splits)
    highest_earlier_key = -inf
    for index, next_low in zip(order, next_lows):
        split = splits[index]
        low = max(split.key_range.low, highest_earlier_key + 1)
        high = min(split.key_range.high, next_low - 1)
        if -inf < low <= high < inf and split.row_count <= 2 * max_rows:
            exclusive_ranges[index] = KeyRange(low, high)
        highest_earlier_key = max(highest_earlier_key, split.key_range.high)
    return exclusive_ranges


def normalize_keys(options: ScanOptions, table: pa.Table) -> pa.Table:
    """Return the rows of `table` that have a key, with equal keys in equal form, as a reader would give them.

    Raises
    ------
    InvalidValue
        If a row has no key, unless `options.drop_unkeyed` is true.
    """
    for key in options.keys:
        column = table[key]
        if column.type == pa.large_string() and options.is_from_files:
            column = _normalize_text(column)
        elif pa.types.is_floating(column.type):
            column = pc.add(column, pa.scalar(0, column.type))  # turns -0.0 into 0.0
        table = table.set_column(table.column_names.index(key), key, column)
        is_missing = _mark_missing_keys(options, column)
        if not pc.any(is_missing).as_py():
            continue
        if not options.drop_unkeyed:
            raise InvalidValue(
                f"Some of the rows have no {key!r}, so they are in no transaction.",
                hint=t"Fill in the keys, or drop those rows with {Keyword('drop_unkeyed', True)}.",
            )
        table = table.filter(pc.invert(is_missing))
    return table


def _normalize_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim text and convert it to Unicode NFC, as `trim_text` does to labels."""
    trimmed = pc.utf8_trim_whitespace(column)
    return trimmed if pc.all(pc.string_is_ascii(trimmed)).as_py() else pc.utf8_normalize(trimmed, "NFC")


def _mark_missing_keys(options: ScanOptions, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a mask of the nulls, NaNs and text placeholders in `column`. In files, empty text is missing too."""
    is_missing = column.is_null(nan_is_null=True)
    if column.type != pa.large_string():
        return is_missing
    placeholders = [label for label in options.missing if isinstance(label, str)]
    if options.is_from_files:
        placeholders.append("")
    return pc.or_(is_missing, pc.is_in(column, pa.array(placeholders, column.type)))


def _mark_row_transactions(table: pa.Table) -> pa.Table:
    """Make each source row of a table without keys one transaction."""
    if FIRST_ROW_COLUMN in table.column_names:  # the expansion of its lists has added the column
        return table
    return table.append_column(FIRST_ROW_COLUMN, pa.array(np.ones(len(table), np.bool_)))


def _mark_keys_in_range(options: ScanOptions, key_range: KeyRange, table: pa.Table) -> Bools:
    keys = table[options.keys[0]].to_numpy()
    is_in_range: Bools = (keys >= key_range.low) & (keys <= key_range.high)
    return is_in_range


def _select_local_rows(options: ScanOptions, exclusive_range: KeyRange, table: pa.Table) -> pa.Table:
    """Return the rows that are not shuffled."""
    table = normalize_keys(options, table)
    return table.filter(_mark_keys_in_range(options, exclusive_range, table))


def _create_row_blocks(
    options: ScanOptions, exclusive_range: KeyRange | None, partition_count: int, table: pa.Table, *, sends_schema: bool
) -> pd.DataFrame:
    """Return the shuffle blocks of the rows outside `exclusive_range`, partitioned by the hash of their key.

    With `sends_schema`, every partition gets a block, even an empty one, so that an empty partition has a schema.
    """
    table = normalize_keys(options, table)
    if exclusive_range is not None:
        table = table.filter(~_mark_keys_in_range(options, exclusive_range, table))
    table = table.combine_chunks()
    destinations = _choose_partitions(table, options.keys, partition_count)
    order = np.argsort(destinations.astype(np.min_scalar_type(partition_count)), kind="stable")
    table = table.take(order)
    offsets = compute_offsets(np.bincount(destinations, minlength=partition_count))
    return pack_blocks(
        (partition, _serialize_table(table[offsets[partition] : offsets[partition + 1]]))
        for partition in range(partition_count)
        if sends_schema or offsets[partition + 1] > offsets[partition]
    )


def _choose_partitions(table: pa.Table, keys: Sequence[str], partition_count: int) -> I64:
    """Return the partition of each row: the upper 32 bits of the hash of its `keys`, scaled to `partition_count`."""
    hashes = _hash_column(table[keys[0]])
    for key in keys[1:]:
        hashes = hashes * np.uint64(31) + _hash_column(table[key])
    scaled_hashes = (hashes >> np.uint64(32)) * np.uint64(partition_count)
    return (scaled_hashes >> np.uint64(32)).view(np.int64)


def _hash_column(column: pa.ChunkedArray) -> U64:
    """Return hashes that are equal for equal keys in every process. Each distinct key, or each run, is hashed once."""
    column = get_storage(column)
    if pa.types.is_temporal(column.type):  # hashed by instant, to the nanosecond
        column = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        values = column.to_numpy()
        run_offsets = np.flatnonzero(mark_run_starts(values))
        run_hashes: U64 = pd.util.hash_array(values[run_offsets] + 0.0)  # as floats, so that 1 and 1.0 are equal
        return np.repeat(run_hashes, np.diff(run_offsets, append=len(values)))
    encoded = column.combine_chunks().dictionary_encode()
    value_hashes: U64 = pd.util.hash_array(encoded.dictionary.to_numpy(zero_copy_only=False), categorize=False)
    return value_hashes.take(np.asarray(encoded.indices))


def _serialize_table(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue()


def _join_rows(keys: Sequence[str], names: Sequence[str], blocks: pd.DataFrame, *local_tables: pa.Table) -> pa.Table:
    """Return the columns `names` of the local and the received rows, grouped by `keys`, with FIRST_ROW_COLUMN."""
    received_tables = [pa.ipc.open_stream(block).read_all() for block in unpack_blocks(blocks)]
    table = pa.concat_tables([*local_tables, *received_tables], promote_options="permissive").combine_chunks()
    transactions = _encode_values(table[keys[0]])
    for key in keys[1:]:
        transactions = _encode_values(pa.chunked_array([pack_pairs(transactions, _encode_values(table[key]))]))
    if np.any(transactions[1:] < transactions[:-1]):
        order = compute_stable_order(transactions)
        transactions = transactions[order]
        columns = {name: _compact_column(table[name].take(order)) for name in names}
    else:
        columns = {name: _compact_column(table[name]) for name in names}
    return pa.table(columns | {FIRST_ROW_COLUMN: mark_run_starts(transactions)})


def _encode_values(column: pa.ChunkedArray) -> I32:
    """Return the index of each row's value among the distinct values, in order of first occurrence."""
    values = get_storage(column).combine_chunks()
    if pa.types.is_integer(values.type):
        is_run_start = mark_run_starts(values.to_numpy())
        if _MIN_MEAN_RUN_LENGTH * np.count_nonzero(is_run_start) < len(values):
            run_codes = _encode_values(pa.chunked_array([values.filter(is_run_start)]))
            return run_codes.take(compute_new_indices(is_run_start))
    codes: I32 = values.dictionary_encode().indices.to_numpy()
    return codes


def _compact_column(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Return a copy of `column`, dictionary-encoded if it is text. A slice would keep all the blocks in memory."""
    if column.type == pa.large_string():
        return column.dictionary_encode()
    return pa.concat_arrays([column.combine_chunks()])
