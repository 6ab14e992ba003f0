"""What the packages below the facade need of a database, wherever its rows are.

`rulealg.backends` extends `Backend` with the operations of the facade and of mining, and implements it in memory.
`rulealg.distributed.backend` implements it on Dask.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

from rulealg.arrays.ragged import RaggedArray
from rulealg.data.labels import EncodedColumn
from rulealg.data.source import ColumnNames
from rulealg.data.view import BaseView, View
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidType
from rulealg.expressions.conditions import Condition
from rulealg.expressions.nodes import Node
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.provisos import Proviso
from rulealg.measures.base import Measure
from rulealg.model.patterns import Pattern
from rulealg.runtime.context import ExecutionContext

if TYPE_CHECKING:
    from rulealg.algebra.sizes import Size
    from rulealg.algebra.table import PatternTable
    from rulealg.collections.itemsets import Itemsets
    from rulealg.collections.rules import Rules
    from rulealg.collections.subgroups import Subgroups

type PartitionFunction[Result] = Callable[[View, Proviso], Result]
"""A picklable function of a partition: a view of whole transactions, and a proviso with its labels resolved for it."""


class BoundExpression(NamedTuple):
    """An expression on data whose labels have been resolved against those of all partitions."""

    column_names: set[str]  # the columns that a partition must load
    adapt: Callable[[View], Node]  # returns the tree to evaluate on a partition; picklable unless that is in memory


class Backend(Protocol):
    """The rows of a database, as partitions of whole transactions. A database in memory is a single partition.

    Attributes
    ----------
    view : BaseView
        The labels, derived columns and totals.
    is_in_memory : bool
        Whether the rows are in this process, so that work on them may be deferred.
    """

    view: BaseView
    is_in_memory: bool

    def connect(self) -> AbstractContextManager[object]:
        """Return a context in which operations share one connection to the rows. It may be nested."""

    def apply_having(self, having: Condition | None) -> BaseView:
        """Return the view in which the transactions that fail `having` still count, but contain no item."""

    def bind_expression(self, node: Node) -> BoundExpression:
        """Prepare a condition or a column expression for the partitions, each of which may lack some labels."""
        return BoundExpression(set(), lambda partition: node)

    def sum_partitions[Total](
        self,
        compute: PartitionFunction[Sequence[Total]],
        vocabulary: Vocabulary,
        proviso: Proviso,
        column_names: Iterable[str] = (),
    ) -> list[Total]:
        """Return the elementwise sum of the sequences that `compute` returns for the partitions.

        Parameters
        ----------
        compute : callable
            Takes the view of a partition, to which HAVING has not been applied, and `proviso`.
        vocabulary : Vocabulary
            The items that `compute` reads. A partition need only have their columns, and those of `proviso`.
        proviso : Proviso
            The conditions of the patterns.
        column_names : iterable of str, optional
            Further columns that `compute` reads.
        """

    def select_rows(
        self,
        select: PartitionFunction[View],
        vocabulary: Vocabulary,
        proviso: Proviso,
        column_names: Iterable[str] = (),
    ) -> BaseView:
        """Return the view of the rows that `select` keeps in each partition. See `sum_partitions` for the rest."""

    def gather_transactions(
        self, compute: PartitionFunction[RaggedArray], vocabulary: Vocabulary, proviso: Proviso
    ) -> tuple[EncodedColumn, RaggedArray]:
        """Return the ids and the rows of the transactions for which `compute` returns a non-empty row.

        `compute` returns a row for each transaction of a partition. The result is in the order of the database's ids.
        See `sum_partitions` for the rest.
        """

    # A pattern and a collection cannot import the packages above them, so they reach these two through their database.

    def create_collection(self, db: DatabaseProtocol, pattern: Pattern) -> Itemsets | Rules | Subgroups:
        """Return the collection of only `pattern`, counted on `db`, which is the database of this backend."""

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


class DatabaseProtocol(Protocol):
    """A `Database` or a `ScannedDatabase`, for the packages that cannot import them."""

    @property
    def backend(self) -> Backend:
        """The rows."""

    def with_view(self, view: BaseView) -> Self:
        """Return a database of the same class over `view`, which was derived from `backend.view`."""


def get_view(db: object) -> BaseView:
    """Return the view of `db`, or raise InvalidType if it is not a database."""
    view = getattr(getattr(db, "backend", None), "view", None)
    if not isinstance(view, BaseView):
        raise InvalidType(
            f"Expected a Database; got {type(db).__name__}.",
            hint="Create one with Database.from_table, Database.from_baskets or a reader.",
        )
    return view


def get_memory_view(db: object, operation: str) -> View:
    """Return the view of `db`, for an `operation` (such as "subgroups()") that needs the rows in memory.

    Raises
    ------
    InvalidType
        If `db` is not a database.
    InvalidValue
        If it is a `ScannedDatabase`.
    """
    return get_view(db).require_rows(operation)
