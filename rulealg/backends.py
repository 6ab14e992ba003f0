"""The backend protocol that `BaseDatabase` delegates to, and its implementation in memory.

This is the only place at which an operation chooses between memory and a cluster. A new kind of database needs a
subclass of `DatabaseBackend`, and a `BaseView` of its rows.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn, Protocol

from rulealg.algebra.sizes import Size
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray
from rulealg.collections.itemsets import Itemsets
from rulealg.collections.rules import Rules
from rulealg.collections.wrapping import wrap_pattern
from rulealg.data.backend import Backend, DatabaseProtocol, PartitionFunction
from rulealg.data.bins import BinningMethod, discretize_columns
from rulealg.data.having import apply_having
from rulealg.data.ingest.frames import FrameLibrary, NativeFrame
from rulealg.data.labels import EncodedColumn
from rulealg.data.selection import evaluate_condition
from rulealg.data.source import ColumnNames
from rulealg.data.view import BaseView, MaskOperator, View
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidType
from rulealg.expressions.conditions import Condition
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.provisos import Proviso
from rulealg.measures.base import Measure
from rulealg.mining.itemsets.job import ItemsetJob
from rulealg.mining.requests import ItemsetRequest, RuleRequest, UtilityRequest
from rulealg.mining.rules.job import RuleJob, derive_rules
from rulealg.model.items import Item, Label
from rulealg.model.patterns import Pattern
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import Bools
lazy from rulealg.collections.subgroups import Subgroups
lazy from rulealg.mining.utility.job import UtilityJob


class DatabaseBackend(Backend, Protocol):
    """A `Backend` with the operations that only the facade calls, including those that need the mining package.

    The `db` that a method takes is the database of this backend, to which the resulting patterns are bound.
    """

    @abstractmethod
    def list_transaction_ids(self) -> list[Label]:
        """Return the id of each transaction; see `BaseDatabase.ids`."""

    @abstractmethod
    def list_items(self) -> list[Item]:
        """Return the items of the columns that can be mined; see `BaseDatabase.items`."""

    @abstractmethod
    def filter_rows(self, condition: Condition) -> BaseView:
        """Return the view of the rows that meet `condition`."""

    @abstractmethod
    def count_transactions(self, condition: Condition) -> int:
        """Return the weighted number of transactions with a row that meets `condition`."""

    @abstractmethod
    def combine_rows(self, other: BaseView, operator: MaskOperator) -> BaseView:
        """Return the rows for which `operator` of being in this view and being in `other` is true."""

    @abstractmethod
    def to_frame(self, library: FrameLibrary) -> NativeFrame:
        """Return the selected rows as a data frame of `library`."""

    @abstractmethod
    def create_itemset_job(
        self, db: DatabaseProtocol, request: ItemsetRequest, context: ExecutionContext
    ) -> ItemsetJob:
        """Return the job for `request`. It must be created and run within one `connect` block."""

    @abstractmethod
    def create_rule_job(self, db: DatabaseProtocol, request: RuleRequest, context: ExecutionContext) -> RuleJob:
        """Return the job for `request`. It must be created and run within one `connect` block."""

    @abstractmethod
    def create_utility_job(
        self, db: DatabaseProtocol, request: UtilityRequest, context: ExecutionContext
    ) -> UtilityJob:
        """Return the job for `request`. It must be created and run within one `connect` block."""

    def discretize_view(
        self,
        columns: ColumnNames,
        edges: Sequence[float] | None,
        bins: int | None,
        method: BinningMethod | None,
        labels: Sequence[str] | None,
    ) -> BaseView:
        """Return the view with intervals as the items of `columns`; see `BaseDatabase.discretize`."""
        with self.connect():
            return discretize_columns(self.view, columns, edges, bins, method, labels)

    def create_collection(self, db: DatabaseProtocol, pattern: Pattern) -> Itemsets | Rules | Subgroups:
        """Return the collection of only `pattern`, counted on `db`."""
        return wrap_pattern(pattern, db)

    def derive_rules(
        self,
        itemsets: PatternTable,
        *,
        min_confidence: float,
        body: ColumnNames,
        head: ColumnNames,
        body_size: Size,
        head_size: Size,
        where: Predicate | None,
        top: int | None,
        by: Measure | str,
        context: ExecutionContext,
    ) -> PatternTable:
        """Return the rules of `itemsets`, which are counted on this backend; see `Itemsets.rules`."""
        request = RuleRequest(
            min_count=1,
            min_confidence=min_confidence,
            body=body,
            head=head,
            body_size=body_size,
            head_size=head_size,
            where=where,
            top=top,
            by=by,
        )
        with self.connect():
            return derive_rules(itemsets, request, context)


class MemoryBackend(DatabaseBackend):
    """Rows in this process, which form a single partition."""

    view: View
    is_in_memory = True

    def __init__(self, view: View) -> None:
        self.view = view

    def connect(self) -> AbstractContextManager[object]:
        """Return a context that does nothing."""
        return nullcontext()

    def apply_having(self, having: Condition | None) -> View:
        """Return the view in which the transactions that fail `having` contain no item."""
        return apply_having(self.view, having)

    def sum_partitions[Total](
        self,
        compute: PartitionFunction[Sequence[Total]],
        vocabulary: Vocabulary,
        proviso: Proviso,
        column_names: Iterable[str] = (),
    ) -> list[Total]:
        """Return what `compute` returns for the only partition."""
        return list(compute(self.view, proviso))

    def select_rows(
        self,
        select: PartitionFunction[View],
        vocabulary: Vocabulary,
        proviso: Proviso,
        column_names: Iterable[str] = (),
    ) -> View:
        """Return what `select` returns for the only partition."""
        return select(self.view, proviso)

    def gather_transactions(
        self, compute: PartitionFunction[RaggedArray], vocabulary: Vocabulary, proviso: Proviso
    ) -> tuple[EncodedColumn, RaggedArray]:
        """Return the non-empty rows that `compute` returns for the only partition, and their transactions' ids."""
        rows = compute(self.view, proviso)
        has_values = rows.sizes > 0
        ids = self.view.source.get_transaction_ids(self.view.source_transactions[has_values])
        return EncodedColumn.from_values(ids), RaggedArray.from_sizes(rows.sizes[has_values], rows.values)

    def list_transaction_ids(self) -> list[Label]:
        """Return the id of each transaction, in a cached list that cannot be modified."""
        return self._transaction_ids

    @cached
    def _transaction_ids(self) -> list[Label]:
        return _ReadOnlyList(self.view.source.get_transaction_ids(self.view.source_transactions))

    def list_items(self) -> list[Item]:
        """Return the items of the columns that can be mined, in a cached list that cannot be modified."""
        return self._items

    @cached
    def _items(self) -> list[Item]:
        return _ReadOnlyList(self.view.get_vocabulary(self.view.source.candidate_columns))

    def filter_rows(self, condition: Condition) -> View:
        """Return the view of the rows that meet `condition`."""
        return self.view.filter_rows(evaluate_condition(condition, self.view))

    def mark_transactions(self, condition: Condition) -> Bools:
        """Return a mask of the transactions with a row that meets `condition`."""
        return self.view.mark_transactions_with_row(evaluate_condition(condition, self.view))

    def count_transactions(self, condition: Condition) -> int:
        """Return the weighted number of transactions with a row that meets `condition`."""
        return self.view.count_weighted(self.mark_transactions(condition))

    def combine_rows(self, other: BaseView, operator: MaskOperator) -> View:
        """Return the rows for which `operator` of being in this view and being in `other` is true."""
        return self.view.combine_rows(other.require_rows("Combining with a Database"), operator)

    def to_frame(self, library: FrameLibrary) -> NativeFrame:
        """Return the selected rows as a data frame of `library`."""
        return self.view.to_frame(library)

    def create_itemset_job(
        self, db: DatabaseProtocol, request: ItemsetRequest, context: ExecutionContext
    ) -> ItemsetJob:
        """Return the job for `request`."""
        return ItemsetJob(db, request, context)

    def create_rule_job(self, db: DatabaseProtocol, request: RuleRequest, context: ExecutionContext) -> RuleJob:
        """Return the job for `request`."""
        return RuleJob(db, request, context)

    def create_utility_job(
        self, db: DatabaseProtocol, request: UtilityRequest, context: ExecutionContext
    ) -> UtilityJob:
        """Return the job for `request`."""
        return UtilityJob(db, request, context)


class _ReadOnlyList[Element](list[Element]):
    """A list that a database caches, and that its users therefore may not modify. It pickles as a plain list."""

    def _raise_read_only(self, *arguments: object, **keywords: object) -> NoReturn:
        raise InvalidType("This list belongs to its database, and is read-only.", hint="Modify a copy: list(...).")

    append = clear = extend = insert = pop = remove = reverse = sort = _raise_read_only
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _raise_read_only

    def __reduce__(self) -> tuple[type[list[Element]], tuple[list[Element]]]:
        return list, (list(self),)
