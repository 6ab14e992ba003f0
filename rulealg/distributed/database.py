"""The database whose rows are on a Dask cluster. This module can be imported without Dask."""

from typing import TYPE_CHECKING, NoReturn, Self

from rulealg.algebra.sizes import Size
from rulealg.data.source import ColumnNames
from rulealg.data.view import BaseView
from rulealg.database import BaseDatabase, Database
from rulealg.distributed.errors import RequiresCollectError
from rulealg.distributed.writing import MeasureList
from rulealg.errors import InvalidType, InvalidValue, format_names
from rulealg.expressions.conditions import Condition
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.provisos import Proviso
from rulealg.messages import Parameter
from rulealg.mining.itemsets.problem import Kind
from rulealg.mining.requests import ItemsetRequest, RuleRequest, UtilityKind, UtilityRequest
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.files import FilePath
from rulealg.runtime.progress import Progress
from rulealg.validation import validate_keywords
lazy from rulealg.distributed.backend import DaskBackend
lazy from rulealg.distributed.view import DistributedView


class _UnsupportedMethodError(RequiresCollectError, AttributeError):
    """A method of `Database` needs the rows in memory. As an AttributeError, it makes `hasattr` false."""


class ScannedDatabase(BaseDatabase["DaskBackend"]):
    """Transactions that stay on a Dask cluster. Create one with `scan_table`.

    The methods that it shares with `Database` give the same results, in the same order. Selecting rows is lazy. The
    other methods of `Database`, such as `subgroups`, need the rows in memory: call `collect` first.

    Within a ``with`` block, the database and all selections from it share one cluster, and group their rows only once.
    Any operation may raise `ClusterError`.

    Parameters
    ----------
    view : DistributedView
        The selected rows. Only rulealg itself calls the constructor.

    See Also
    --------
    scan_table : Open Parquet files or a Dask frame.
    """

    def __init__(self, view: BaseView) -> None:
        if not isinstance(view, DistributedView):
            raise InvalidType("Create a ScannedDatabase with scan_table.")
        self.backend = DaskBackend(view)

    def __enter__(self) -> Self:
        """Keep the cluster open, and the grouped rows on its workers, until the block ends."""
        self.backend.connect().__enter__()
        return self

    def __exit__(self, *exception_info: object) -> None:
        cluster = self.backend.connect()
        cluster.partitions = None  # even on the user's own client, which stays open
        cluster.__exit__(*exception_info)

    def collect(self) -> Database:
        """Bring the selected rows into memory.

        Returns
        -------
        Database
            The same transactions and items, with all the methods that need rows in memory.

        Raises
        ------
        ResultTooLarge
            If the rows do not fit half of the client's available memory.
        """
        return Database(self.backend.collect_view())

    def to_parquet(self, path: FilePath) -> int:
        """Have the workers write the selected rows, with all their columns, to a directory of Parquet files.

        Parameters
        ----------
        path : str or path-like
            A new or empty directory, on a file system that the client and the workers share. It appears complete or not
            at all, and must not be one that this scan reads.

        Returns
        -------
        int
            The number of rows.

        Raises
        ------
        InvalidValue
            If the directory cannot be written.
        """
        return self.backend.write_rows(path)

    @validate_keywords
    def write_itemsets(
        self,
        path: FilePath,
        min_support: float | None = None,
        *,
        min_count: int | None = None,
        kind: Kind = "all",
        size: Size = None,
        items: ColumnNames = None,
        where: Predicate | None = None,
        measures: MeasureList = None,
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> int:
        """Have the workers write what `itemsets` would return to a directory of Parquet files.

        The itemsets stream from the search to the files. Only generators, and filters or measures that need the data,
        pass through the client.

        Parameters
        ----------
        path : str or path-like
            A new or empty directory, on a file system that the client and the workers share. It appears complete or not
            at all, and must not be one that this scan reads.
        min_support : float, optional
            The minimum fraction of the transactions that contain a pattern, inclusive. 0 means at least one.
        min_count : int, optional
            The minimum number of transactions, in place of `min_support`.
        kind : {"all", "closed", "maximal", "generators"}, default "all"
            An itemset is closed if no superset has the same count, maximal if no superset is frequent, and a generator
            if no subset has the same count.
        size : int or tuple of (int or None, int or None), optional
            The exact number of items, or its inclusive bounds.
        items : str or list of str, optional
            The columns to mine. By default, the item columns of the database.
        where : Predicate, optional
            A filter on the itemsets. Its tests on items, sizes and counts prune the search.
        measures : str, Measure or list of them, optional
            The measures to write as columns. By default, those of the collection's `to_parquet`.
        threads : int, optional
            The number of threads in this process. By default, one for each available core. It does not affect the
            result or its order.
        memory_limit : int, optional
            The bytes that the result, and the work that grows with it, may use. By default, half of the available
            memory.
        progress : bool or callable, optional
            True shows a progress bar at once, and False never. A callable receives the fraction done. By default, a
            terminal or a notebook shows a bar after two seconds.

        Returns
        -------
        int
            The number of itemsets.

        Raises
        ------
        InvalidValue
            If neither `min_support` nor `min_count` is given, or the directory cannot be written.
        """
        _require_support_threshold(min_support, min_count)
        request = ItemsetRequest(
            min_support=min_support, min_count=min_count, kind=kind, size=size, items=items, where=where
        )
        context = ExecutionContext(threads, memory_limit, progress)
        return self.backend.write_itemsets(self, path, request, measures, context)

    @validate_keywords
    def write_rules(
        self,
        path: FilePath,
        min_support: float | None = None,
        min_confidence: float = 0,
        *,
        min_count: int | None = None,
        items: ColumnNames = None,
        body: ColumnNames = None,
        head: ColumnNames = None,
        body_size: Size = None,
        head_size: Size = None,
        having: Condition | None = None,
        where: Predicate | None = None,
        measures: MeasureList = None,
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> int:
        """Have the workers write what `rules` would return to a directory of Parquet files.

        The rules stream to the files, but their itemsets must fit the client and each worker. With filters or measures
        that need the data, such as `improvement`, the rules pass through the client too.

        Parameters
        ----------
        path : str or path-like
            A new or empty directory, on a file system that the client and the workers share. It appears complete or not
            at all, and must not be one that this scan reads.
        min_support : float, optional
            The minimum fraction of the transactions that contain a pattern, inclusive. 0 means at least one.
        min_confidence : float, default 0
            The minimum fraction of the transactions with the body that also contain the head, inclusive.
        min_count : int, optional
            The minimum number of transactions, in place of `min_support`.
        items : str or list of str, optional
            The columns for both sides. By default, the item columns of the database.
        body, head : str or list of str, optional
            The columns for one side, in place of `items`.
        body_size, head_size : int or tuple of (int or None, int or None), optional
            The exact number of items on one side, or its inclusive bounds.
        having : Condition, optional
            A test on a whole transaction. One that fails it counts as empty.
        where : Predicate, optional
            A filter on the rules. Its tests on items, sizes, counts and confidence prune the search.
        measures : str, Measure or list of them, optional
            The measures to write as columns. By default, those of the collection's `to_parquet`.
        threads : int, optional
            The number of threads in this process. By default, one for each available core. It does not affect the
            result or its order.
        memory_limit : int, optional
            The bytes that the result, and the work that grows with it, may use. By default, half of the available
            memory.
        progress : bool or callable, optional
            True shows a progress bar at once, and False never. A callable receives the fraction done. By default, a
            terminal or a notebook shows a bar after two seconds.

        Returns
        -------
        int
            The number of rules.

        Raises
        ------
        InvalidValue
            If neither `min_support` nor `min_count` is given, or the directory cannot be written.
        """
        _require_support_threshold(min_support, min_count)
        request = RuleRequest(
            min_support=min_support,
            min_count=min_count,
            min_confidence=min_confidence,
            items=items,
            body=body,
            head=head,
            body_size=body_size,
            head_size=head_size,
            proviso=Proviso(having),
            where=where,
        )
        context = ExecutionContext(threads, memory_limit, progress)
        return self.backend.write_rules(self, path, request, measures, context)

    @validate_keywords
    def write_high_utility(
        self,
        path: FilePath,
        min_utility: float | None = None,
        *,
        size: Size = None,
        where: Predicate | None = None,
        kind: UtilityKind = "all",
        measures: MeasureList = None,
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> int:
        """Have the workers write what `high_utility` would return to a directory of Parquet files.

        Parameters
        ----------
        path : str or path-like
            A new or empty directory, on a file system that the client and the workers share. It appears complete or not
            at all, and must not be one that this scan reads.
        min_utility : float
            The minimum utility, inclusive.
        size : int or tuple of (int or None, int or None), optional
            The exact number of items, or its inclusive bounds.
        where : Predicate, optional
            A filter on the itemsets. Its tests on items and sizes prune the search.
        kind : {"all", "closed"}, default "all"
            "closed" keeps only the itemsets of which no superset has the same count.
        measures : str, Measure or list of them, optional
            The measures to write as columns. By default, those of the collection's `to_parquet`.
        threads : int, optional
            The number of threads in this process. By default, one for each available core. It does not affect the
            result or its order.
        memory_limit : int, optional
            The bytes that the result, and the work that grows with it, may use. By default, half of the available
            memory.
        progress : bool or callable, optional
            True shows a progress bar at once, and False never. A callable receives the fraction done. By default, a
            terminal or a notebook shows a bar after two seconds.

        Returns
        -------
        int
            The number of itemsets.

        Raises
        ------
        InvalidValue
            If `min_utility` is not given, the database has no utilities, or the directory cannot be written.
        """
        if min_utility is None:
            raise InvalidValue(t"A threshold is required: {Parameter('min_utility')}.", parameter="min_utility")
        request = UtilityRequest(min_utility=min_utility, size=size, where=where, kind=kind)
        context = ExecutionContext(threads, memory_limit, progress)
        return self.backend.write_high_utility(self, path, request, measures, context)

    if not TYPE_CHECKING:  # so that a type checker still reports these methods as missing

        def __getattr__(self, name):
            if name.startswith("_") or not hasattr(Database, name):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            raise _UnsupportedMethodError(f"{name}()")

    def __repr__(self) -> str:
        return f"<Database on a cluster, with columns {format_names(self.backend.view.scan.origin.schema.names)}>"

    def __reduce__(self) -> NoReturn:
        raise InvalidType("A ScannedDatabase cannot be pickled.", hint="Write it with to_parquet, or call .collect().")


def _require_support_threshold(min_support: float | None, min_count: int | None) -> None:
    """Raise InvalidValue if both are None. Unlike the request's own error, it does not suggest `top`."""
    if min_support is None and min_count is None:
        raise InvalidValue(t"A threshold is required: {Parameter('min_support')} or {Parameter('min_count')}.")
