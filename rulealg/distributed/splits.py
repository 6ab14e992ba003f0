"""The input of a scan, as splits: Arrow tables that the workers read. Only a schema and sizes come to the client."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple, Protocol

import pyarrow as pa

from rulealg.distributed.cluster import ClusterConnection, Task, delay_call
from rulealg.model.items import Label

type CategoryOrders = dict[str, list[tuple[Label, ...]]]
"""For each ordered column, the distinct orders that the parts of the input give its categories."""


class KeyRange(NamedTuple):
    """Inclusive bounds on the values of an integer key."""

    low: float
    high: float

    @classmethod
    def from_statistics(cls, statistics: Mapping[str, float | None] | None) -> KeyRange:
        """Return the range between the entries "min" and "max", or an unbounded range if they are unknown."""
        if not statistics or statistics["min"] is None or statistics["max"] is None:
            return cls(-inf, inf)
        return cls(statistics["min"], statistics["max"])

    def merge(self, other: KeyRange) -> KeyRange:
        """Return the smallest range that contains both."""
        return KeyRange(min(self.low, other.low), max(self.high, other.high))


EMPTY_KEY_RANGE = KeyRange(inf, -inf)


class InputSplit(NamedTuple):
    """Consecutive rows of the input, which one task reads.

    Attributes
    ----------
    create_task : callable
        Returns a new task for the Arrow table. A file is read again for each use, which is cheaper than keeping it.
    row_count : int
        The number of rows, before any lists are expanded.
    key_range : KeyRange
        Bounds on the first key column.
    """

    create_task: Callable[[], Task]
    row_count: int
    key_range: KeyRange

    def map_table(self, function: Callable[[pa.Table], pa.Table]) -> InputSplit:
        """Return the split whose table is `function` of this split's table."""
        return self._replace(create_task=lambda: delay_call(function, self.create_task()))


class ScanInput(Protocol):
    """The table that `scan_table` was given: Parquet files, or a Dask frame.

    Attributes
    ----------
    schema : pyarrow.Schema
        The columns, with decoded types. The type is null where only the data can tell.
    ordered_names : list of str
        The columns of ordered categories.
    paths : list of str
        The files, if they are known.
    patterns : list of str
        Absolute glob patterns for the local files and directories that a new scan of the same input would read.
    """

    schema: pa.Schema
    ordered_names: list[str]
    paths: list[str]
    patterns: list[str]

    def read_orders(self, names: Collection[str], cluster: ClusterConnection) -> list[CategoryOrders]:
        """Return the category orders of the columns `names` in each part of the input."""

    def iterate_tables(self, names: Sequence[str], cluster: ClusterConnection) -> Iterator[Task]:
        """Yield a task for the columns `names` of each of the smallest readable parts, without reading any."""

    def create_splits(
        self, names: Sequence[str], key: str | None, max_rows: int, cluster: ClusterConnection
    ) -> list[InputSplit]:
        """Return all rows of the columns `names`, in order.

        The splits have the ranges of the integer column `key`, if one is given. Where the input can be divided, each
        has at most `max_rows` rows.
        """
