"""Worker functions that collect the distinct values of a column, from which the client builds its labels."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulealg.data.ingest.arrow_columns import decode_array, get_storage
from rulealg.distributed.partition import ScanOptions
from rulealg.model.items import Label


def get_distinct_values(name: str, max_count: int | None, table: pa.Table) -> pa.Array:
    """Return the distinct values of column `name`. Of more than `max_count`, return the lowest and the highest."""
    column = table[name]
    values = decode_array(pc.unique(get_storage(column)))
    if max_count is not None and len(values) > max_count:
        values = values.sort()
        low_count = max_count // 2
        high_count = max_count - low_count
        values = pa.concat_arrays([values[:low_count], values[-high_count:]])
    return values.cast(column.type) if isinstance(column.type, pa.BaseExtensionType) else values


def select_values(options: ScanOptions, name: str, labels: Collection[Label], table: pa.Table) -> pa.Array:
    """Return the distinct values of column `name` whose labels are among `labels`."""
    values = get_distinct_values(name, None, table)
    column = options.encode_column(values, name)
    codes = column.labels.find_codes(labels)
    return values.filter(np.isin(column.codes, codes[codes >= 0]))


def merge_distinct_values(max_count: int | None, first: pa.Array, second: pa.Array) -> pa.Array:
    """Return the union of two results of `get_distinct_values`, limited to `max_count` in the same way."""
    tables = [pa.table({"values": first}), pa.table({"values": second})]
    return get_distinct_values("values", max_count, pa.concat_tables(tables, promote_options="permissive"))
