"""The client's view of partitioned rows: it has their labels and totals, and runs functions on the partitions."""

import operator
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa

from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.data.attributes import NO_ATTRIBUTES, ItemAttributes, concat_columns, find_distinct_pairs
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import Source
from rulealg.data.view import BaseView, DerivedColumns, IndexCache, View
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.distributed.cluster import Task, broadcast, delay_call
from rulealg.distributed.errors import RequiresCollectError
from rulealg.distributed.index import DistributedIndex
from rulealg.distributed.item_statistics import Projection
from rulealg.distributed.partition import ScanOptions
from rulealg.distributed.scan import Scan
from rulealg.distributed.selections import RowSelection, ViewStep, set_derived_columns
from rulealg.model.items import Item, ItemKind, Label, strip_negation
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.lazy import cached

type _LabelPairs = tuple[EncodedColumn, EncodedColumn]


@dataclass(frozen=True)
class PartitionReader:
    """Builds, on a worker, the part of a `DistributedView` that is in one partition.

    Attributes
    ----------
    options : ScanOptions
        How rows become transactions.
    selection : RowSelection
        The steps to apply.
    column_names : frozenset of str
        The columns to encode.
    decimal_places : int or None
        The precision of the utilities, or None if they are not needed.
    """

    options: ScanOptions
    selection: RowSelection
    column_names: frozenset[str]
    decimal_places: int | None

    def read_view(self, table: pa.Table) -> View:
        """Return the view of the selected rows of the partition `table`."""
        view = self.options.create_view(
            table, self.column_names, with_utilities=self.decimal_places is not None, decimal_places=self.decimal_places
        )
        return self.selection.apply_steps(view)


@dataclass(frozen=True, eq=False)
class DistributedView(BaseView):
    """A lazy selection of the rows of a scan.

    Attributes
    ----------
    scan : Scan
        All the rows.
    source : Source
        The labels of the scan's columns.
    selection : RowSelection
        The steps that select the rows of each partition.
    derived : mapping from column name to Labels
        The item values of each discretized column.
    has_having : bool
        Whether a step applies a HAVING condition.
    attributes : ItemAttributes
        The attached attributes and display names of the items. They stay on the client.
    """

    scan: Scan
    source: Source
    selection: RowSelection
    derived: DerivedColumns = field(default_factory=dict)
    has_having: bool = False
    attributes: ItemAttributes = NO_ATTRIBUTES

    @classmethod
    def from_scan(cls, scan: Scan) -> Self:
        """Return the view of all rows of `scan`."""
        return cls(scan, scan.source, RowSelection(scan.source.identity))

    @cached
    def n(self) -> int:
        """The weighted number of transactions. The first access runs one pass over the data."""
        return self.reduce_partitions(lambda partition: partition.n, ())

    @cached
    def excluded_count(self) -> int:
        """The part of `n` that fails a `having` condition."""
        return self.reduce_partitions(lambda partition: partition.excluded_count, ()) if self.has_having else 0

    @property
    def identity(self) -> bytes:
        """A digest that is equal for views that were selected in the same way from one scan."""
        return self.selection.identity

    @cached
    def utilities(self) -> FixedPointArray:
        """An empty array, with the decimal places that the utilities of all partitions share."""
        self.require_utilities()
        return FixedPointArray(np.empty(0, np.int64), self.scan.decimal_places)

    @cached
    def _index_cache(self) -> IndexCache[DistributedIndex]:
        return IndexCache()

    def get_index(
        self, vocabulary: Vocabulary, *, with_utilities: bool = False, context: ExecutionContext | None = None
    ) -> DistributedIndex:
        """Return the lazy sum of the partitions' indexes. Each worker checks its own index against its memory."""
        index = self._index_cache.get((vocabulary, with_utilities))
        if index is None:
            if with_utilities:
                self.require_utilities()
            all_items = Projection(np.empty(0, np.int32), np.arange(len(vocabulary), dtype=np.int32))
            index = DistributedIndex(self, vocabulary, with_utilities, all_items)
            self._index_cache.add((vocabulary, with_utilities), index)
        return index

    def load_labels(self, items: Iterable[Item]) -> None:
        """Look up on the workers the labels of `items` that the client's sample of a column may lack."""
        for item in items:
            label = strip_negation(item.value)
            if isinstance(label, ItemKind):
                continue
            column_groups = (
                self.source.columns_by_relevance if item.column is None else [(self.source.resolve_name(item.column),)]
            )
            for names in column_groups:
                for name in names:
                    self.scan.load_labels(str(name), [label])
                if any(self._has_label(name, label) for name in names):
                    break
        self._lookup_cache.clear()

    def _has_label(self, name: ColumnName, label: Label) -> bool:
        """Return whether `label` is a known label of column `name`, or the name of one of its derived items."""
        if label in self.source.get_column(name).labels.codes:
            return True
        return bool(self.get_item_values(name).find_by_name(label))

    def get_mining_vocabulary(self, names: Iterable[ColumnName]) -> Vocabulary:
        """Return the items of the columns `names`, which are to be mined, after collecting all their labels."""
        names = list(names)
        self.load_all_labels(names)
        return super().get_mining_vocabulary(names)

    def load_all_labels(self, names: Iterable[ColumnName]) -> None:
        """Replace the client's sample of labels with all of them, in each of the columns `names` that is not binned."""
        for name in set(names) - self.derived.keys():
            self.scan.load_all_labels(str(name))

    def read_label_pairs(self, key_name: ColumnName, value_name: str, *, is_selected_only: bool) -> _LabelPairs:
        """Return each key of the partitions with its value, or with two of its values; see `BaseView`."""
        view = self if is_selected_only else self.from_scan(self.scan)
        read_pairs = partial(_read_label_pairs, key_name, value_name)
        return view.reduce_partitions(read_pairs, [key_name, value_name], combine=_merge_label_pairs)

    def replace_attributes(self, attributes: ItemAttributes) -> Self:
        """Return a view of the same rows and items whose attached attributes are exactly `attributes`."""
        return replace(self, attributes=attributes)

    def require_rows(self, operation: str) -> NoReturn:
        """Raise InvalidValue: the rows that `operation` needs are on the cluster."""
        raise RequiresCollectError(operation)

    def replace_derived(self, derived: DerivedColumns) -> Self:
        """Return a view of the same rows whose derived columns are exactly `derived`."""
        selection = self.selection.with_transform(partial(set_derived_columns, derived))
        return replace(self, selection=selection, derived=derived)

    def with_filter(self, step: ViewStep, names: Iterable[ColumnName], description: str | None = None) -> Self:
        """Return the view with a further `step` that reads the columns `names`; see `RowSelection.with_filter`."""
        return replace(self, selection=self.selection.with_filter(step, self._resolve_columns(names), description))

    def with_having(self, step: ViewStep, names: Iterable[ColumnName]) -> Self:
        """Return the view with a further `step`, which applies a HAVING condition that reads the columns `names`."""
        selection = self.selection.with_transform(step, self._resolve_columns(names))
        return replace(self, selection=selection, has_having=True)

    def _resolve_columns(self, names: Iterable[ColumnName]) -> frozenset[str]:
        """Return `names` as the source spells them, or raise UnknownColumn."""
        return frozenset(str(self.source.resolve_name(name)) for name in names)

    def get_item_columns(self, vocabulary: Vocabulary) -> list[ColumnName]:
        """Return those of the columns of `vocabulary` that the source has."""
        return [name for name, _ in vocabulary.columns if name in self.source.columns]

    def load_partitions(
        self, names: Iterable[ColumnName], *, with_utilities: bool = False, context: ExecutionContext | None = None
    ) -> list[Task]:
        """Return the persisted partitions, with every column that is needed to select the rows and read `names`."""
        column_names = self.selection.column_names | self._resolve_columns(names)
        required_names = self.scan.options.get_required_columns(column_names, with_utilities=with_utilities)
        return self.scan.persist_partitions(required_names, context)

    def create_reader(self, names: Iterable[ColumnName], *, with_utilities: bool = False) -> PartitionReader:
        """Return the reader of this view's part of a partition, with the columns `names`."""
        column_names = self.selection.column_names | self._resolve_columns(names)
        decimal_places = self.scan.decimal_places if with_utilities else None
        return PartitionReader(self.scan.options, self.selection, column_names, decimal_places)

    def map_partitions(
        self, function: Callable[[View], object], names: Collection[ColumnName], *, with_utilities: bool = False
    ) -> list[Task]:
        """Return a task for `function` of the view of each partition, which has at least the columns `names`."""
        tables = self.load_partitions(names, with_utilities=with_utilities)
        function_and_reader = broadcast((function, self.create_reader(names, with_utilities=with_utilities)))
        return [delay_call(_process_partition, function_and_reader, table) for table in tables]

    def reduce_partitions[Value](
        self,
        function: Callable[[View], Value],
        names: Collection[ColumnName],
        *,
        with_utilities: bool = False,
        combine: Callable[[Value, Value], Value] = operator.add,
    ) -> Value:
        """Run `map_partitions`, and return its values reduced with `combine`."""
        with self.scan.cluster as cluster:
            return cluster.reduce_results(self.map_partitions(function, names, with_utilities=with_utilities), combine)


def _process_partition(
    function_and_reader: tuple[Callable[[View], object], PartitionReader], table: pa.Table
) -> object:
    function, reader = function_and_reader
    return function(reader.read_view(table))


def _read_label_pairs(key_name: ColumnName, value_name: str, partition: View) -> _LabelPairs:
    return find_distinct_pairs(*partition.read_label_pairs(key_name, value_name, is_selected_only=True))


def _merge_label_pairs(first: _LabelPairs, second: _LabelPairs) -> _LabelPairs:
    return find_distinct_pairs(*(concat_columns(list(columns)) for columns in zip(first, second)))


def get_distributed_view(db: DatabaseProtocol) -> DistributedView:
    """Return the view of `db`, which is a `ScannedDatabase`."""
    view = db.backend.view
    assert isinstance(view, DistributedView)
    return view
