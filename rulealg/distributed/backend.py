"""The backend of a `ScannedDatabase`, which runs each operation on the partitions that the Dask workers hold."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

from rulealg.arrays.ragged import RaggedArray
from rulealg.backends import DatabaseBackend
from rulealg.data.backend import BoundExpression, DatabaseProtocol, PartitionFunction
from rulealg.data.bins import BinningMethod
from rulealg.data.ingest.frames import FrameLibrary, NativeFrame
from rulealg.data.labels import EncodedColumn
from rulealg.data.selection import validate_condition
from rulealg.data.source import ColumnNames
from rulealg.data.view import BaseView, MaskOperator, View
from rulealg.data.vocabulary import Vocabulary
from rulealg.distributed import rows
from rulealg.distributed.cluster import ClusterConnection, add_elementwise
from rulealg.distributed.conditions import (
    apply_having_to_partition,
    bind_expression,
    call_with_proviso,
    filter_partition,
    resolve_condition,
    resolve_proviso,
)
from rulealg.distributed.itemsets import DistributedItemsetJob, DistributedUtilityJob
from rulealg.distributed.rules import DistributedRuleJob, RuleWritingJob
from rulealg.distributed.selections import combine_selections
from rulealg.distributed.view import DistributedView
from rulealg.distributed.writing import MeasureList, OutputPart, PatternOutput, StagingDirectory, write_directory
from rulealg.errors import InvalidType, InvalidValue
from rulealg.expressions.conditions import Condition
from rulealg.expressions.hints import reject_sided_columns
from rulealg.expressions.nodes import Node
from rulealg.expressions.provisos import Proviso, collect_column_names
from rulealg.messages import Keyword
from rulealg.mining.requests import ItemsetRequest, RuleRequest, UtilityRequest
from rulealg.model.items import Item, Label
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.files import FilePath


class DaskBackend(DatabaseBackend):
    """Rows on a Dask cluster, in partitions of whole transactions. A method that returns a view only records a step."""

    view: DistributedView
    is_in_memory = False

    def __init__(self, view: DistributedView) -> None:
        self.view = view

    def connect(self) -> ClusterConnection:
        """Return a context that keeps the cluster open, once an operation has connected to it."""
        return self.view.scan.cluster

    def apply_having(self, having: Condition | None) -> DistributedView:
        """Return the view in which the transactions that fail `having` contain no item."""
        if having is None:
            return self.view
        with self.connect():
            having = resolve_condition(having, self.view)
        return self.view.with_having(partial(apply_having_to_partition, having), collect_column_names(having.node))

    def bind_expression(self, node: Node) -> BoundExpression:
        """Resolve the labels of a condition or a column expression against those of all partitions."""
        with self.connect():
            return bind_expression(node, self.view)

    def sum_partitions[Total](
        self,
        compute: PartitionFunction[Sequence[Total]],
        vocabulary: Vocabulary,
        proviso: Proviso,
        column_names: Iterable[str] = (),
    ) -> list[Total]:
        """Return the elementwise sum of the sequences that `compute` returns for the partitions, in one pass."""
        with self.connect():
            proviso, proviso_columns = resolve_proviso(proviso, self.view)
            names = [*self.view.get_item_columns(vocabulary), *proviso_columns, *column_names]
            compute_partition: Callable[[View], Sequence[Total]] = partial(call_with_proviso, compute, proviso)
            totals = self.view.reduce_partitions(compute_partition, names, combine=add_elementwise)
        return deepcopy(list(totals))  # an array from a worker may be read-only

    def select_rows(
        self,
        select: PartitionFunction[View],
        vocabulary: Vocabulary,
        proviso: Proviso,
        column_names: Iterable[str] = (),
    ) -> DistributedView:
        """Return the view that applies `select` to each partition."""
        with self.connect():
            proviso, proviso_columns = resolve_proviso(proviso, self.view)
        names = [*self.view.get_item_columns(vocabulary), *proviso_columns, *column_names]
        return self.view.with_filter(partial(call_with_proviso, select, proviso), names)

    def gather_transactions(
        self, compute: PartitionFunction[RaggedArray], vocabulary: Vocabulary, proviso: Proviso
    ) -> tuple[EncodedColumn, RaggedArray]:
        """Collect the non-empty rows that `compute` returns for the partitions, and their transactions' ids."""
        with self.connect():
            proviso, proviso_columns = resolve_proviso(proviso, self.view)
            names = [*self.view.get_item_columns(vocabulary), *proviso_columns]
            return rows.collect_transaction_values(self.view, partial(call_with_proviso, compute, proviso), names)

    def list_transaction_ids(self) -> list[Label]:
        """Collect the id of each transaction from the workers."""
        with self.connect():
            return rows.collect_transaction_ids(self.view)

    def list_items(self) -> list[Item]:
        """Collect all labels of the columns that can be mined, and return their items."""
        names = self.view.source.candidate_columns
        with self.connect():
            self.view.load_all_labels(names)
            return list(self.view.get_vocabulary(names))

    def filter_rows(self, condition: Condition) -> DistributedView:
        """Return the view of the rows that meet `condition`. Only the labels of the columns that it names are read."""
        with self.connect():
            reject_sided_columns(validate_condition(condition).node, self.view.source.columns)
            condition = resolve_condition(condition, self.view, strict=True)
        names = collect_column_names(condition.node)
        return self.view.with_filter(partial(filter_partition, condition), names, description=repr(condition.node))

    def count_transactions(self, condition: Condition) -> int:
        """Return the weighted number of transactions with a row that meets `condition`."""
        with self.connect():
            return self.filter_rows(condition).n

    def combine_rows(self, other: BaseView, operator: MaskOperator) -> DistributedView:
        """Return the rows for which `operator` of being in this view and being in `other` is true."""
        if not isinstance(other, DistributedView):
            raise InvalidType("A ScannedDatabase combines only with a selection from the same scan; got a Database.")
        all_rows = replace(DistributedView.from_scan(self.view.scan), derived=self.view.merge_derived(other))
        all_rows = all_rows.replace_attributes(self.view.attributes | other.attributes)
        return all_rows.with_filter(
            partial(combine_selections, self.view.selection, other.selection, operator),
            self.view.selection.column_names | other.selection.column_names,
            description=repr((self.view.identity, operator, other.identity)),
        )

    def discretize_view(
        self,
        columns: ColumnNames,
        edges: Sequence[float] | None,
        bins: int | None,
        method: BinningMethod | None,
        labels: Sequence[str] | None,
    ) -> BaseView:
        """Return the view with intervals as the items of `columns`. Finding cut points would need the rows."""
        if edges is None:
            raise InvalidValue(
                "A ScannedDatabase cannot compute cut points.",
                parameter="edges",
                hint=t"Pass them with {Keyword('edges')}.",
            )
        return super().discretize_view(columns, edges, bins, method, labels)

    def to_frame(self, library: FrameLibrary) -> NativeFrame:
        """Collect the selected rows as a data frame of `library`."""
        with self.connect():
            return rows.collect_frame(self.view, library)

    def collect_view(self) -> View:
        """Collect the selected rows as a view in memory."""
        with self.connect():
            return rows.collect_view(self.view)

    # Each job first groups the rows with all the columns that it will read, so that they are shuffled only once.

    def create_itemset_job(
        self, db: DatabaseProtocol, request: ItemsetRequest, context: ExecutionContext
    ) -> DistributedItemsetJob:
        """Group the rows, and return the job for `request`."""
        self.view.load_partitions(self.view.source.resolve_names(request.items), context=context)
        return DistributedItemsetJob(db, request, context)

    def create_rule_job(
        self, db: DatabaseProtocol, request: RuleRequest, context: ExecutionContext
    ) -> DistributedRuleJob:
        """Group the rows, and return the job for `request`."""
        self._load_rule_columns(request, context)
        return DistributedRuleJob(db, request, context)

    def _load_rule_columns(self, request: RuleRequest, context: ExecutionContext) -> None:
        source = self.view.source
        side_columns = [*source.resolve_names(request.body_columns), *source.resolve_names(request.head_columns)]
        _, proviso_columns = resolve_proviso(request.proviso, self.view)
        self.view.load_partitions([*side_columns, *proviso_columns], context=context)

    def create_utility_job(
        self, db: DatabaseProtocol, request: UtilityRequest, context: ExecutionContext
    ) -> DistributedUtilityJob:
        """Group the rows, and return the job for `request`."""
        self.view.require_utilities()
        self.view.load_partitions((), with_utilities=True, context=context)
        return DistributedUtilityJob(db, request, context)

    def write_rows(self, path: FilePath) -> int:
        """Write the selected rows to the directory `path`, and return their number."""
        return self._write_directory(path, partial(rows.write_rows, self.view))

    def write_itemsets(
        self,
        db: DatabaseProtocol,
        path: FilePath,
        request: ItemsetRequest,
        measures: MeasureList,
        context: ExecutionContext,
    ) -> int:
        """Write the requested itemsets with their `measures` to the directory `path`, and return their number."""

        def write_parts(staging: StagingDirectory) -> list[OutputPart]:
            miner = self.create_itemset_job(db, request, context).create_miner()
            return miner.write_all(PatternOutput(staging, measures))

        return self._write_directory(path, write_parts)

    def write_rules(
        self,
        db: DatabaseProtocol,
        path: FilePath,
        request: RuleRequest,
        measures: MeasureList,
        context: ExecutionContext,
    ) -> int:
        """Write the requested rules with their `measures` to the directory `path`, and return their number."""

        def write_parts(staging: StagingDirectory) -> list[OutputPart]:
            self._load_rule_columns(request, context)
            return RuleWritingJob(db, request, context, PatternOutput(staging, measures)).write_rules()

        return self._write_directory(path, write_parts)

    def write_high_utility(
        self,
        db: DatabaseProtocol,
        path: FilePath,
        request: UtilityRequest,
        measures: MeasureList,
        context: ExecutionContext,
    ) -> int:
        """Write the requested itemsets with their `measures` to the directory `path`, and return their number."""

        def write_parts(staging: StagingDirectory) -> list[OutputPart]:
            job = self.create_utility_job(db, request, context)
            miner = job.create_miner(is_closed=request.kind == "closed", min_utility=job.min_utility)
            return miner.write_all(PatternOutput(staging, measures))

        return self._write_directory(path, write_parts)

    def _write_directory(self, path: FilePath, write_parts: Callable[[StagingDirectory], list[OutputPart]]) -> int:
        """Publish the files of `write_parts` as the directory `path`, and return their total number of rows."""
        self.view.scan.check_output_path(path, is_directory=True)

        def write_on_cluster(staging: StagingDirectory) -> list[OutputPart]:
            with self.connect():  # a local cluster stops before the staging directory is published or removed
                return write_parts(staging)

        return write_directory(path, write_on_cluster)
