"""A Dask frame as the input of a scan. The workers convert its partitions to Arrow tables."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulealg.data.ingest.arrow_columns import get_value_type
from rulealg.data.ingest.frames import check_names
from rulealg.distributed.cluster import ClusterConnection, Task, delay_call, return_value
from rulealg.distributed.paths import resolve_local_patterns
from rulealg.distributed.splits import EMPTY_KEY_RANGE, CategoryOrders, InputSplit, KeyRange
from rulealg.errors import InvalidValue
from rulealg.runtime.files import FilePath


class FrameInput:
    """A Dask frame, as a `ScanInput`. Each of its partitions is one split.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
        The rows.
    requested_names : sequence of str
        The column names that the user gave. The frame's index becomes a column only if it is among them.
    """

    def __init__(self, frame: dd.DataFrame, requested_names: Sequence[str]) -> None:
        check_names(frame.columns)
        self.paths: list[str] = []
        self.patterns = resolve_local_patterns(_get_source_paths(frame))
        if frame.index.name in set(requested_names) - set(frame.columns):
            frame = frame.reset_index()
        self._frame = frame.rename(columns={name: str(name) for name in frame.columns})
        self._empty_frame = dd.utils.make_meta(self._frame)
        self.schema = _decode_schema(pa.Schema.from_pandas(self._empty_frame, preserve_index=False))
        self.ordered_names: list[str] = []
        for name, dtype in self._frame.dtypes.items():
            if not isinstance(dtype, pd.CategoricalDtype):
                continue
            if dtype.ordered:
                self.ordered_names.append(name)
            if not self._frame[name].cat.known:  # so the type of the categories is unknown too
                self.schema = self.schema.set(self.schema.get_field_index(name), pa.field(name, pa.null()))

    def read_orders(self, names: Collection[str], cluster: ClusterConnection) -> list[CategoryOrders]:
        """Return the category orders of the columns `names`: the declared ones, or else those of each partition."""
        if all(self._frame[name].cat.known for name in names):
            return [_get_category_orders(self._empty_frame[list(names)])]
        partitions = self._frame[list(names)].to_delayed()
        return cluster.gather_results([delay_call(_get_category_orders, partition) for partition in partitions])

    def iterate_tables(self, names: Sequence[str], cluster: ClusterConnection) -> Iterator[Task]:
        """Yield a task for the columns `names` of each partition, without computing any."""
        for partition in self._frame[list(names)].to_delayed():
            yield delay_call(partial(_convert_to_table, self.schema), partition)

    def create_splits(
        self, names: Sequence[str], key: str | None, max_rows: int, cluster: ClusterConnection
    ) -> list[InputSplit]:
        """Compute the partitions, keep them on the workers, and return a split for each, whatever its size."""
        tables = cluster.submit_tasks(list(self.iterate_tables(names, cluster)))
        measurements: list[tuple[int, KeyRange]] = cluster.gather_results(
            [delay_call(partial(_measure_table, key), table) for table in tables]
        )
        return [
            InputSplit(partial(delay_call, return_value, table), row_count, key_range)
            for table, (row_count, key_range) in zip(tables, measurements)
        ]


def _get_source_paths(frame: dd.DataFrame) -> list[FilePath]:
    """Return the paths that were given to Dask's readers, such as `read_parquet`, to build `frame`."""
    paths: list[FilePath] = []
    for expression in frame.expr.walk():
        try:
            operand = expression.operand("path")
        except ValueError:  # it has no such parameter
            continue
        candidates = operand if isinstance(operand, list | tuple) else [operand]
        paths += [path for path in candidates if isinstance(path, str | os.PathLike)]
    return paths


def _decode_schema(schema: pa.Schema) -> pa.Schema:
    """Return `schema` without dictionaries, which every slice of a table would carry in full."""
    return pa.schema((field.name, get_value_type(field.type)) for field in schema)


def _get_category_orders(frame: pd.DataFrame) -> CategoryOrders:
    return {name: [tuple(dtype.categories.tolist())] for name, dtype in frame.dtypes.items()}


def _convert_to_table(declared_schema: pa.Schema, partition: pd.DataFrame) -> pa.Table:
    """Convert `partition` to the types of `declared_schema`. Where that has null, the type is inferred."""
    try:
        table = pa.Table.from_pandas(partition, preserve_index=False, nthreads=1)
        fields = []
        for inferred_field in _decode_schema(table.schema):
            declared_field = declared_schema.field(inferred_field.name)
            fields.append(inferred_field if declared_field.type == pa.null() else declared_field)
        return table.cast(pa.schema(fields))
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise InvalidValue(f"Each column of a Dask frame must contain only its declared type. {error}") from None


def _measure_table(key: str | None, table: pa.Table) -> tuple[int, KeyRange]:
    """Return the number of rows of `table`, and the range of its column `key`."""
    if not len(table):
        return 0, EMPTY_KEY_RANGE
    return len(table), KeyRange.from_statistics(pc.min_max(table[key]).as_py() if key else None)
