"""The fluent database classes. They validate arguments, and delegate all work to a backend."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
lazy from bitarray import bitarray, frozenbitarray

from rulealg.algebra.sizes import Size
from rulealg.arrays.bitsets import mask_to_bitarray
from rulealg.backends import DatabaseBackend, MemoryBackend
from rulealg.collections.itemsets import Itemsets
from rulealg.collections.rules import Rules
from rulealg.data import taxonomy as taxonomies
from rulealg.data.attaching import attach_attributes
from rulealg.data.backend import get_view
from rulealg.data.bins import BinningMethod
from rulealg.data.ingest import baskets as basket_sources
from rulealg.data.ingest.frames import NativeFrame
from rulealg.data.ingest.list_columns import ItemSeparator
from rulealg.data.ingest.onehot import create_onehot_source
from rulealg.data.ingest.tables import create_table_source
from rulealg.data.selection import as_transaction_mask, is_mask_like, validate_condition
from rulealg.data.source import ColumnNames, as_column_names, as_placeholders
from rulealg.data.view import BaseView, View
from rulealg.errors import InvalidType, format_names, pluralize
from rulealg.expressions.conditions import ColumnExpression, Condition, has
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.provisos import Proviso
from rulealg.expressions.transaction_values import TransactionKeys
from rulealg.measures.base import Measure
from rulealg.measures.qualities import Direction, QualityLike
from rulealg.mining.classic.registry import Algorithm
from rulealg.mining.explaining import explain_where
from rulealg.mining.itemsets.problem import Kind
from rulealg.mining.requests import ItemsetRequest, RuleRequest, Strategy, UtilityKind, UtilityRequest
from rulealg.model.items import Item, Label
from rulealg.model.patterns import Itemset, itemset
from rulealg.model.subgroups import Target
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.files import FilePath
from rulealg.runtime.progress import Progress
from rulealg.table_operations import TableMethods
from rulealg.validation import validate_keywords
lazy from rulealg.collections.subgroups import Subgroups
lazy from rulealg.data.negations import with_negations
lazy from rulealg.data.sampling import split_view
lazy from rulealg.data.summary import Summary, summarize_view
lazy from rulealg.io.saved import archive
lazy from rulealg.io.saved.detaching import detach_view
lazy from rulealg.io.saved.views import pack_view
lazy from rulealg.mining.subgroups.miner import mine_subgroups
lazy from rulealg.mining.subgroups.request import SubgroupRequest


class BaseDatabase[BackendType: DatabaseBackend](ABC):
    """The methods that `Database` and `ScannedDatabase` share.

    Parameters
    ----------
    view : BaseView
        The selected rows, from which a subclass creates its backend.

    Attributes
    ----------
    backend : DatabaseBackend
        The rows, and the implementation of the operations on them.
    """

    backend: BackendType

    @abstractmethod
    def __init__(self, view: BaseView) -> None: ...

    def with_view(self, view: BaseView) -> Self:
        """Return a database of the same class over another view. This is for extensions of rulealg.

        Parameters
        ----------
        view : BaseView
            A view that was derived from ``db.backend.view``.

        Returns
        -------
        Database or ScannedDatabase
            The database of that view.
        """
        return type(self)(view)

    def __len__(self) -> int:
        """Return the number of transactions, including empty ones. Each counts as often as its weight."""
        return self.backend.view.n

    @property
    def ids(self) -> list[Label]:
        """The id of each transaction.

        These are the sorted keys of a table, the ids of baskets as given, or else the positions in the source. A
        `ScannedDatabase` collects them from the workers on each access.
        """
        return self.backend.list_transaction_ids()

    @property
    def items(self) -> list[Item]:
        """The vocabulary: the items of the item columns, or else of all columns but the keys.

        A selection of rows keeps the vocabulary of its parent.
        """
        return self.backend.list_items()

    def where(self, condition: Condition | bitarray | NDArray[np.bool_] | list[bool]) -> Self:
        """Select the source rows that meet a condition. A transaction that has no row left disappears.

        Parameters
        ----------
        condition : Condition, bitarray or array of bool
            A test built from `col` and `has`. `has` sees each transaction as it was before this selection. A cover or
            a boolean array, whose element i stands for ``db.ids[i]``, selects whole transactions of a `Database`.

        Returns
        -------
        Database or ScannedDatabase
            The selected rows. On a `ScannedDatabase` the selection is lazy.

        Raises
        ------
        UnknownColumn, UnknownLabel
            If the condition names a column or a label that the data never had.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
        >>> db.where(ra.has("milk") & ~ra.has("tea")).ids
        [1]
        >>> db.where(ra.itemset("milk").on(db).cover).ids, db.where([False, True, True]).ids
        ([0, 1], [1, 2])
        """
        if is_mask_like(condition):
            view = self.backend.view.require_rows("where() with a mask")
            return self.with_view(view.filter_transactions(as_transaction_mask(condition, view)))
        return self.with_view(self.backend.filter_rows(validate_condition(condition)))

    def count(self, condition: Condition | Itemset) -> int:
        """Count the transactions that `where` would keep.

        Parameters
        ----------
        condition : Condition or Itemset
            A test on rows. An itemset stands for `has` of its items.

        Returns
        -------
        int
            The weighted number of transactions, which equals ``len(db.where(condition))``.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
        >>> db.count(ra.has("milk")), db.count(ra.itemset("milk", "tea"))
        (2, 1)
        """
        return self.backend.count_transactions(_as_condition(condition))

    def discretize(
        self,
        columns: ColumnNames = None,
        *,
        edges: Sequence[float] | None = None,
        bins: int | None = None,
        method: BinningMethod | None = None,
        labels: Sequence[str] | None = None,
    ) -> Self:
        """Make intervals the items of numeric columns.

        Intervals are closed on the left, and the outermost are unbounded. Conditions and data frames still see the
        original numbers.

        Parameters
        ----------
        columns : str or list of str, optional
            The columns to bin. By default, all numeric item columns that are not binned yet.
        edges : list of float, optional
            The ascending cut points, in place of `bins` and `method`. A `ScannedDatabase` requires them.
        bins : int, optional
            The number of intervals, whose cut points come from the selected rows. By default 5, or one for each label.
        method : {"frequency", "width"}, optional
            Whether the intervals have about equal numbers of rows (the default) or equal widths.
        labels : list of str, optional
            A name for every interval, or only for those between the edges.

        Returns
        -------
        Database or ScannedDatabase
            The same rows, with intervals as items.

        Raises
        ------
        InvalidType
            If a column is not numeric.
        InvalidValue
            If `edges` is combined with `bins` or `method`, or the number of `labels` is wrong.

        Examples
        --------
        >>> db = ra.Database.from_table({"age": [23, 31, 47, 52]})
        >>> db.discretize("age", edges=[35], labels=["young", "older"]).count(ra.has("young"))
        2
        """
        return self.with_view(self.backend.discretize_view(columns, edges, bins, method, labels))

    @validate_keywords
    def with_attributes(self, table: object, on: str, column: str | None = None, label: str | None = None) -> Self:
        """Attach attributes to the items, for expressions such as ``body.any(col("department") == "PRODUCE")``.

        The item column itself, a taxonomy's levels, and any column of a long table that is constant for each label
        are attributes without this call.

        Parameters
        ----------
        table : data frame, dict or Database
            A table with one row for each label. An item with no row has missing attributes. A column replaces an
            earlier attribute of the same name.
        on : str
            The column of `table` that holds the labels.
        column : str, optional
            The column of the data whose labels these are. By default, the item column called `on`, or the only one.
        label : str, optional
            The column of `table` to print and export in place of the labels. The items' identity does not change.
            A name that several labels share is followed by the label, as in "MUG (21844)".

        Returns
        -------
        Database or ScannedDatabase
            The same rows and items, with the attributes.

        Raises
        ------
        UnknownColumn
            If `on`, `column` or `label` names a column that does not exist.
        InvalidValue
            If a key repeats with differing values, or no key is a label of the data.

        Examples
        --------
        >>> products = {"code": [1, 2], "name": ["tea", "jam"], "price": [3.0, 2.5]}
        >>> ra.Database.from_baskets([[1, 2], [1]]).with_attributes(products, on="code", label="name").items
        [tea, jam]
        """
        if isinstance(table, BaseDatabase):
            table = table.backend.view
        with self.backend.connect():
            return self.with_view(attach_attributes(self.backend.view, table, on, column, label))

    def __or__(self, other: Self) -> Self:
        """Return the rows that are in either of two selections from one source."""
        return self.with_view(self.backend.combine_rows(get_view(other), np.logical_or))

    def __and__(self, other: Self) -> Self:
        """Return the rows that are in both of two selections from one source."""
        return self.with_view(self.backend.combine_rows(get_view(other), np.logical_and))

    def __sub__(self, other: Self) -> Self:
        """Return the rows that are in this selection but not in `other`, from the same source."""
        return self.with_view(self.backend.combine_rows(get_view(other), np.greater))

    def __eq__(self, other: object) -> bool:
        """Return whether both have the same rows of one source, and the same items.

        Two scanned databases are equal only if their rows were selected in the same way.
        """
        return isinstance(other, BaseDatabase) and self.backend.view.is_equivalent(other.backend.view)

    def __hash__(self) -> int:
        return hash(self.backend.view.identity)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @validate_keywords
    def itemsets(
        self,
        min_support: float | None = None,
        *,
        min_count: int | None = None,
        kind: Kind = "all",
        size: Size = None,
        items: ColumnNames = None,
        where: Predicate | None = None,
        top: int | None = None,
        algorithm: Algorithm = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> Itemsets:
        """Mine the frequent itemsets.

        `kind` applies first, and is judged against all frequent itemsets; then `size` and `where`; then `top`.

        Parameters
        ----------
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
        top : int, optional
            Keep only this many itemsets, those with the highest counts. No threshold is then needed.
        algorithm : str or Apriori, default "auto"
            "auto" is the fastest. The classic algorithms, such as "apriori" and "fpgrowth", give the same result, and
            exist for comparison. A `ScannedDatabase` always uses "auto".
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
        Itemsets
            The itemsets, with their counts on this database.

        Raises
        ------
        InvalidValue
            If none of `min_support`, `min_count` and `top` is given, or an argument is out of range.
        ResultTooLarge
            If the result would exceed `memory_limit`.

        See Also
        --------
        count_itemsets : Count the itemsets without building them.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk", "tea", "jam"], ["milk"], ["jam"]])
        >>> sorted((str(itemset), itemset.count) for itemset in db.itemsets(0.5, kind="closed"))
        [('{jam}', 2), ('{milk, tea}', 2), ('{milk}', 3)]
        """
        request = ItemsetRequest(
            min_support=min_support,
            min_count=min_count,
            kind=kind,
            size=size,
            items=items,
            where=where,
            top=top,
            algorithm=algorithm,
        )
        context = ExecutionContext(threads, memory_limit, progress)
        with self.backend.connect():
            return Itemsets(self.backend.create_itemset_job(self, request, context).mine_itemsets())

    @validate_keywords
    def count_itemsets(
        self,
        min_support: float | None = None,
        *,
        min_count: int | None = None,
        kind: Kind = "all",
        size: Size = None,
        items: ColumnNames = None,
        where: Predicate | None = None,
        top: int | None = None,
        algorithm: Algorithm = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> int:
        """Count the itemsets that `itemsets` would return, without holding them in memory.

        Parameters
        ----------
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
        top : int, optional
            Keep only this many itemsets, those with the highest counts. No threshold is then needed.
        algorithm : str or Apriori, default "auto"
            "auto" is the fastest. The classic algorithms, such as "apriori" and "fpgrowth", give the same result, and
            exist for comparison. A `ScannedDatabase` always uses "auto".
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
            The exact number, which may exceed 64 bits.

        Raises
        ------
        InvalidValue
            If none of `min_support`, `min_count` and `top` is given, or an argument is out of range.

        Examples
        --------
        >>> ra.Database.from_baskets([range(70)]).count_itemsets(min_count=1) == 2**70 - 1
        True
        """
        request = ItemsetRequest(
            min_support=min_support,
            min_count=min_count,
            kind=kind,
            size=size,
            items=items,
            where=where,
            top=top,
            algorithm=algorithm,
        )
        context = ExecutionContext(threads, memory_limit, progress)
        with self.backend.connect():
            return self.backend.create_itemset_job(self, request, context).count_itemsets()

    @validate_keywords
    def rules(
        self,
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
        condition: Condition | None = None,
        cluster_by: ColumnNames = None,
        cluster_having: Condition | None = None,
        where: Predicate | None = None,
        top: int | None = None,
        by: Measure | str = "confidence",
        algorithm: Algorithm = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> Rules:
        """Mine the association rules whose body and head together are frequent.

        Parameters
        ----------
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
        condition : Condition, optional
            A test, in terms of `body_col` and `head_col`, that every pair of a body row and a head row must meet.
        cluster_by : str or list of str, optional
            The columns that split a transaction into clusters of rows. Each side must be within one cluster.
        cluster_having : Condition, optional
            A test on the body's cluster and the head's cluster.
        where : Predicate, optional
            A filter on the rules. Its tests on items, sizes, counts and confidence prune the search.
        top : int, optional
            Keep only this many rules, the best by `by`. Ranking by count, support or confidence needs no threshold.
        by : str or Measure, default "confidence"
            The measure that ranks the rules for `top`.
        algorithm : str or Apriori, default "auto"
            "auto" is the fastest. The classic algorithms, such as "apriori" and "fpgrowth", give the same result, and
            exist for comparison. A `ScannedDatabase` always uses "auto".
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
        Rules
            The rules, with their counts on this database.

        Raises
        ------
        InvalidValue
            If none of `min_support`, `min_count` and `top` is given, or an argument is out of range.
        ResultTooLarge
            If the result would exceed `memory_limit`.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk", "tea", "jam"], ["milk"], ["jam"]])
        >>> (rule,) = db.rules(min_support=0.5, min_confidence=0.9)
        >>> str(rule.body), str(rule.head), rule.support
        ('{tea}', '{milk}', 0.5)
        """
        request = RuleRequest(
            min_support=min_support,
            min_count=min_count,
            min_confidence=min_confidence,
            items=items,
            body=body,
            head=head,
            body_size=body_size,
            head_size=head_size,
            proviso=Proviso(having, condition, as_column_names(cluster_by), cluster_having),
            where=where,
            top=top,
            by=by,
            algorithm=algorithm,
        )
        context = ExecutionContext(threads, memory_limit, progress)
        with self.backend.connect():
            return Rules(self.backend.create_rule_job(self, request, context).mine_rules())

    @validate_keywords
    def high_utility(
        self,
        min_utility: float | None = None,
        *,
        top: int | None = None,
        size: Size = None,
        where: Predicate | None = None,
        kind: UtilityKind = "all",
        strategy: Strategy = "heap",
        ties: bool = False,
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> Itemsets:
        """Mine the itemsets of high utility: the sum of their items' utilities in the transactions that contain them.

        Parameters
        ----------
        min_utility : float, optional
            The minimum utility, inclusive.
        top : int, optional
            Keep only this many itemsets, in descending order of utility. No threshold is then needed.
        size : int or tuple of (int or None, int or None), optional
            The exact number of items, or its inclusive bounds.
        where : Predicate, optional
            A filter on the itemsets. Its tests on items and sizes prune the search.
        kind : {"all", "closed"}, default "all"
            "closed" keeps only the itemsets of which no superset has the same count.
        strategy : {"heap", "bisect"}, default "heap"
            How `top` is searched: "heap" raises the threshold during one search, and "bisect" repeats the search at
            fixed thresholds. Both give the same itemsets.
        ties : bool, default False
            Whether `top` also keeps every itemset whose utility equals that of the last.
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
        Itemsets
            The itemsets, with their utilities and counts.

        Raises
        ------
        InvalidValue
            If the database has no utilities, or neither `min_utility` nor `top` is given.
        ResultTooLarge
            If the result would exceed `memory_limit`.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["tea", "pot"], ["tea"]], utilities=[[1, 20], [3]])
        >>> (best,) = db.high_utility(top=1)
        >>> str(best), best.utility
        ('{pot, tea}', 21)
        """
        request = UtilityRequest(
            min_utility=min_utility, top=top, size=size, where=where, kind=kind, strategy=strategy, ties=ties
        )
        context = ExecutionContext(threads, memory_limit, progress)
        with self.backend.connect():
            return Itemsets(self.backend.create_utility_job(self, request, context).mine_itemsets())

    @validate_keywords
    def explain(self, where: Predicate, *, items: ColumnNames = None) -> str:
        """Describe which parts of a predicate prune the search for itemsets or rules, and which filter its results.

        Parameters
        ----------
        where : Predicate
            The argument of `itemsets`, `rules` or `high_utility`. The last only filters by count and support.
        items : str or list of str, optional
            The columns to mine. By default, the item columns of the database.

        Returns
        -------
        str
            A line for each operand of ``&``, followed by the limits that it sets.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk", "jam"]])
        >>> print(db.explain(where=ra.head.all(ra.col("item") == "milk") & (ra.lift > 1)))
        Prunes the search: head.all(col('item') == 'milk')
            the head may contain only 1 of the 3 items
        Filters the results: lift > 1
        """
        with self.backend.connect():
            return explain_where(self, where, items)

    def to_pandas(self) -> NativeFrame:
        """Return the selected source rows, with their original values, as a pandas data frame.

        Returns
        -------
        pandas.DataFrame
            The rows. Baskets give the columns "transaction" and "item".

        Raises
        ------
        MissingExtra
            If pandas is not installed.
        ResultTooLarge
            If the rows of a `ScannedDatabase` do not fit the client's memory.
        """
        return self.backend.to_frame("pandas")

    def to_polars(self) -> NativeFrame:
        """Return the selected source rows, with their original values, as a Polars data frame.

        Returns
        -------
        polars.DataFrame
            The rows. Baskets give the columns "transaction" and "item".

        Raises
        ------
        MissingExtra
            If Polars is not installed.
        ResultTooLarge
            If the rows of a `ScannedDatabase` do not fit the client's memory.
        """
        return self.backend.to_frame("polars")


class Database(BaseDatabase[MemoryBackend], TableMethods):
    """Transactions in memory, and the source rows that they came from.

    Create one with `from_baskets`, `from_table`, `from_onehot` or a reader such as `read_table`. It is immutable: each
    method returns a new database. ``len(db)`` counts the transactions, and selections from one source combine row by
    row with ``|``, ``&`` and ``-``.

    Parameters
    ----------
    view : View
        The selected rows. Only rulealg itself calls the constructor.

    See Also
    --------
    ScannedDatabase : A database whose rows stay on a Dask cluster.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk", "jam"], ["tea"]])
    >>> db
    <Database of 3 baskets over 3 items>
    >>> len(db.where(ra.has("milk")).itemsets(min_support=0.5))
    5
    """

    def __init__(self, view: BaseView) -> None:
        if not isinstance(view, View):
            raise InvalidType("Create a Database with from_baskets, from_table, from_onehot or a reader.")
        self.backend = MemoryBackend(view)

    @classmethod
    def from_baskets(
        cls,
        baskets: Iterable[Iterable[Label]],
        *,
        missing: Label = None,
        weights: Sequence[int] | None = None,
        utilities: Iterable[Iterable[float]] | None = None,
    ) -> Self:
        """Create a database with one transaction for each list of labels.

        Parameters
        ----------
        baskets : iterable of iterables, or dict
            The labels of each transaction, or a dict from ids to such labels. A repeated label counts once.
        missing : label or list of labels, optional
            The labels to ignore, besides None and NaN.
        weights : list of int, optional
            How many times each basket counts.
        utilities : iterable of iterables of float, optional
            The utility of each label of each basket.

        Returns
        -------
        Database
            The baskets.

        Raises
        ------
        InvalidType, InvalidValue
            If a basket is not a list of hashable labels, or `weights` or `utilities` do not match the baskets.

        Examples
        --------
        >>> db = ra.Database.from_baskets({"ann": ["milk", "tea"], "bob": ["milk"]}, weights=[2, 1])
        >>> db.ids, len(db)
        (['ann', 'bob'], 3)
        """
        return cls(View(basket_sources.from_baskets(baskets, as_placeholders(missing), weights, utilities)))

    @classmethod
    @validate_keywords
    def from_table(
        cls,
        frame: NativeFrame,
        group_by: ColumnNames = None,
        items: ColumnNames = None,
        utility: str | ColumnExpression | None = None,
        *,
        weights: str | None = None,
        missing: Label = None,
        missing_as_item: bool | ColumnNames = False,
        ordered: Mapping[str, Sequence[Label]] | None = None,
        drop_unkeyed: bool = False,
        item_sep: ItemSeparator = None,
    ) -> Self:
        """Create a database from a copy of a table. Each cell gives an item ``column=value``.

        Parameters
        ----------
        frame : data frame or dict
            A pandas, Polars or Arrow table, or a dict of columns.
        group_by : str or list of str, optional
            The key columns: rows with the same key form one transaction. By default, each row is a transaction.
        items : str or list of str, optional
            The columns to mine by default. Without it, these are all columns of a table without `group_by`, or the only
            other column of a table with it. A column of lists gives its elements.
        utility : str or ColumnExpression, optional
            The utility of each row: a column, or an expression such as ``col("quantity") * col("price")``.
        weights : str, optional
            A column of positive integers: how many times each transaction counts.
        missing : label or list of labels, optional
            The labels that stand for a missing value, such as "NONE".
        missing_as_item : bool, str or list of str, default False
            The columns in which a missing value is an item of its own. True means all of them.
        ordered : dict, optional
            For each ordered column, its categories from the lowest to the highest.
        drop_unkeyed : bool, default False
            Whether to drop the rows whose key is missing. Otherwise they are an error.
        item_sep : str or False, optional
            The separator of the items within one cell. With False, even text such as "['a', 'b']" is one label.

        Returns
        -------
        Database
            The rows, grouped into transactions.

        Raises
        ------
        UnknownColumn
            If an argument names a column that the table lacks.
        InvalidValue
            If a row has no key or no utility, or a weight is not a positive integer.

        Examples
        --------
        >>> sales = {"order": [1, 1, 2], "product": ["tea", "jam", "tea"], "price": [3, 2, 3]}
        >>> ra.Database.from_table(sales, group_by="order", items="product")
        <Database of 2 transactions in 3 rows, with columns 'order', 'product', 'price'>
        """
        source = create_table_source(
            frame,
            group_by,
            items,
            utility=utility,
            weights=weights,
            missing=missing,
            missing_as_item=missing_as_item,
            ordered=ordered,
            drop_unkeyed=drop_unkeyed,
            item_sep=item_sep,
        )
        return cls(View(source))

    @classmethod
    def from_onehot(
        cls, data: object, labels: Sequence[Label] | None = None, *, weights: Sequence[int] | None = None
    ) -> Self:
        """Create a database from a matrix with a row for each transaction and a column for each item.

        Parameters
        ----------
        data : data frame, array or SciPy sparse matrix
            Booleans, or zeros and ones.
        labels : list, optional
            The label of each column. By default its name, or else its position.
        weights : list of int, optional
            How many times each row counts.

        Returns
        -------
        Database
            One basket for each row.

        Raises
        ------
        InvalidValue
            If `data` has other values, or `labels` or `weights` do not match its shape.

        Examples
        --------
        >>> ra.Database.from_onehot(np.array([[1, 1], [1, 0]]), ["milk", "tea"]).count(ra.has("tea"))
        1
        """
        return cls(View(create_onehot_source(data, labels, weights)))

    def cover(self, condition: Condition | Itemset) -> frozenbitarray:
        """Return the bitset of the transactions that `where` would keep.

        Parameters
        ----------
        condition : Condition or Itemset
            A test on rows. An itemset stands for `has` of its items.

        Returns
        -------
        bitarray.frozenbitarray
            Bit i stands for ``db.ids[i]``.

        Examples
        --------
        >>> ra.Database.from_baskets([["milk", "tea"], ["jam"], ["milk"]]).cover(ra.has("milk"))
        frozenbitarray('101')
        """
        return mask_to_bitarray(self.backend.mark_transactions(_as_condition(condition)))

    def with_taxonomy(
        self, taxonomy: object, column: str | None = None, *, levels: Sequence[str] | None = None
    ) -> Self:
        """Add the ancestors of each label as items. No pattern will contain an item together with its ancestor.

        Parameters
        ----------
        taxonomy : dict, list of pairs, data frame or Database
            A tree or a DAG: a dict from child to parent or parents, (child, parent) pairs, or a two-column table of
            them. With `levels`, a table with a column for each level.
        column : str, optional
            The column whose labels the taxonomy groups. By default, the only item column.
        levels : list of str, optional
            The columns of `taxonomy`, from the labels up to the most general groups.

        Returns
        -------
        Database
            The same rows, with the groups as additional items.

        Raises
        ------
        InvalidValue
            If the taxonomy has a cycle or none of the data's labels, or the column's items are already derived.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["milk", "tea"], ["cheese"], ["tea"]])
        >>> db.with_taxonomy({"milk": "dairy", "cheese": "dairy"}).count(ra.has("dairy"))
        2
        """
        if isinstance(taxonomy, Database):
            taxonomy = taxonomy.backend.view
        return self.with_view(taxonomies.with_taxonomy(self.backend.view, taxonomy, column, levels))

    def roll_up(self, level: str | int = 1, column: str | None = None) -> Self:
        """Make the groups at one level of the taxonomy the only items. A label without such a group stays.

        Parameters
        ----------
        level : str or int, default 1
            The name of a level, or the number of steps up from the labels.
        column : str, optional
            The column that has the taxonomy. By default, the only item column.

        Returns
        -------
        Database
            The same rows, with groups in place of labels.

        Raises
        ------
        InvalidValue
            If the column has no taxonomy, or that has no such level.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["milk"], ["cheese"]]).with_taxonomy({"milk": "dairy", "cheese": "dairy"})
        >>> db.roll_up().items
        [dairy]
        """
        return self.with_view(taxonomies.roll_up_view(self.backend.view, level, column))

    def with_negations(self, *items: Item | Label) -> Self:
        """Add items of the form "not x", which the transactions without x contain.

        Negations are in nearly every transaction, so each one multiplies the number of patterns.

        Parameters
        ----------
        *items : Item or label
            The items to negate. By default, all that occur in the selected rows.

        Returns
        -------
        Database
            The same rows, with the negations as additional items.

        Raises
        ------
        UnknownLabel
            If the data never had one of the items.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["milk", "tea"], ["tea"]]).with_negations("milk")
        >>> db.items
        [milk, tea, not milk]
        """
        return self.with_view(with_negations(self.backend.view, itemset(*items) if items else None))

    @validate_keywords
    def sample(
        self,
        size: float,
        seed: int | None = None,
        *,
        by: TransactionKeys | None = None,
        stratify: TransactionKeys | None = None,
    ) -> Self:
        """Draw whole transactions at random, without replacement. Weights do not affect the probabilities.

        Parameters
        ----------
        size : int or float
            The number of transactions if it is an int, or their fraction if it is a float.
        seed : int, optional
            The seed of the random generator.
        by, stratify : str, ColumnExpression, Condition or list of them, optional
            The keys of groups to draw whole, and of strata to draw in proportion; see `split`.

        Returns
        -------
        Database
            The sample, in the original order.

        Raises
        ------
        InvalidValue
            If `size` is negative or exceeds the database.
        """
        sample, _ = self.split(size, seed, by=by, stratify=stratify)
        return sample

    @validate_keywords
    def split(
        self,
        size: float = 0.5,
        seed: int | None = None,
        *,
        by: TransactionKeys | None = None,
        stratify: TransactionKeys | None = None,
    ) -> tuple[Self, Self]:
        """Split the transactions at random into a sample and the rest.

        Parameters
        ----------
        size : int or float, default 0.5
            The number of transactions in the sample if it is an int, or their fraction if it is a float.
        seed : int, optional
            The seed of the random generator.
        by : str, ColumnExpression, Condition or list of them, optional
            Keys such as a household, whose transactions stay together. The sample then has `size` only approximately.
            A transaction with a missing key is drawn alone.
        stratify : str, ColumnExpression, Condition or list of them, optional
            Keys such as a class, each value of which gets the same share in the sample, up to rounding. With `by`, a
            group counts under its most common value.

        Returns
        -------
        sample : Database
            What `sample` returns for the same arguments.
        rest : Database
            The other transactions.

        Raises
        ------
        InvalidValue
            If `size` is negative or exceeds the database, or a key varies within a transaction.

        Examples
        --------
        >>> train, test = ra.Database.from_baskets([["tea"]] * 10).split(0.7, seed=0)
        >>> len(train), len(test)
        (7, 3)
        >>> db = ra.Database.from_table({"household": [1, 1, 2, 2], "product": ["tea", "jam", "tea", "ham"]})
        >>> sorted(part.ids for part in db.split(0.5, seed=0, by="household"))
        [[0, 1], [2, 3]]
        """
        sample_view, rest_view = split_view(self.backend.view, size, seed, by, stratify)
        return self.with_view(sample_view), self.with_view(rest_view)

    def describe(self) -> Summary:
        """Summarize the selected rows.

        Returns
        -------
        Summary
            A printable report of the sizes, the columns, the most frequent items, and what was skipped or merged when
            the data was read.
        """
        return summarize_view(self.backend.view)

    @validate_keywords
    def subgroups(
        self,
        target: Target,
        *,
        quality: QualityLike = None,
        top: int | None = 10,
        depth: int = 3,
        search: Literal["exact", "beam"] = "exact",
        beam: int = 20,
        min_support: float | None = None,
        bins: int | None = 10,
        min_count: int | None = None,
        min_quality: float | None = None,
        direction: Direction = "higher",
        items: ColumnNames = None,
        where: Predicate | None = None,
        negations: bool = False,
        redundant: bool = False,
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> Subgroups:
        """Find the descriptions, which are conjunctions of conditions, under which a target is most unusual.

        Parameters
        ----------
        target : Condition or str
            A condition, which is one class; a nominal column, for each of its classes in turn; or a numeric column.
        quality : str, Measure or callable, optional
            For a class: "wracc" (the default), "lift", "precision", "binomial" or "chi_squared". For a number: "mean"
            (the default), "z" or "t". For either: "p_value", any measure, or a function of the counts.
        top : int or None, default 10
            The number of subgroups for each class. None keeps all that pass the thresholds.
        depth : int, default 3
            The maximum number of conditions in a description, up to 64.
        search : {"exact", "beam"}, default "exact"
            Branch and bound, or a beam search, which is faster on wide or deep problems but may miss the best.
        beam : int, default 20
            The number of descriptions of each size that a beam search refines.
        min_support : float, optional
            The minimum fraction of the transactions that a description covers.
        bins : int or None, default 10
            The number of equal-frequency bins of a numeric column. Each run of bins is a condition. None treats each
            integer as a label.
        min_count : int, optional
            The minimum number of transactions that a description covers, in place of `min_support`.
        min_quality : float, optional
            The minimum quality, inclusive.
        direction : {"higher", "lower", "both"}, default "higher"
            The deviation of the target that counts as interesting.
        items : str or list of str, optional
            The columns that descriptions may use. They never use a column of the target.
        where : Predicate, optional
            A filter on the subgroups, which applies before `top`.
        negations : bool, default False
            Whether the negation of each condition is a condition too.
        redundant : bool, default False
            Whether to keep a description that has a condition which does not change its cover.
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
        Subgroups
            The subgroups of each class, best first.

        Raises
        ------
        InvalidValue
            If an argument is out of range, or `quality` does not suit the target.
        ResultTooLarge
            If the result would exceed `memory_limit`.

        Examples
        --------
        >>> plans = ["basic", "basic", "basic", "pro", "pro", "pro"]
        >>> db = ra.Database.from_table({"plan": plans, "status": ["left"] * 2 + ["stayed"] * 4})
        >>> db.subgroups(ra.col("status") == "left", top=1)[0]
        {plan=basic} => status=left
        """
        request = SubgroupRequest(
            target=target,
            quality=quality,
            top=top,
            depth=depth,
            search=search,
            beam=beam,
            min_support=min_support,
            bins=bins,
            min_count=min_count,
            min_quality=min_quality,
            direction=direction,
            items=items,
            where=where,
            negations=negations,
            redundant=redundant,
        )
        return Subgroups(mine_subgroups(self, request, ExecutionContext(threads, memory_limit, progress)))

    def save(self, path: FilePath) -> None:
        """Write the database atomically to one file, for `load`.

        A selection writes only its own rows and their labels.

        Parameters
        ----------
        path : str or path-like
            The file to create or replace.

        Examples
        --------
        >>> ra.Database.from_baskets([["milk", "tea"], ["tea"]]).save("baskets.rulealg")
        >>> ra.load("baskets.rulealg")
        <Database of 2 baskets over 2 items>
        """
        archive.write_archive(path, pack_view(self.backend.view))

    def __repr__(self) -> str:
        view = self.backend.view
        if view.source.is_baskets:
            item_count = len(view.get_item_values(None))
            return f"<Database of {pluralize(len(self), 'basket')} over {pluralize(item_count, 'item')}>"
        size_text = pluralize(len(self), "transaction")
        if view.source.keys:
            size_text += f" in {pluralize(len(view.transaction_indices), 'row')}"
        return f"<Database of {size_text}, with columns {format_names(view.source.columns)}>"

    def __reduce__(self) -> tuple[type[Self], tuple[View]]:
        """Pickle a selection as `save` writes it: without the rows that it excludes."""
        return type(self), (detach_view(self.backend.view),)


def _as_condition(condition: Condition | Itemset | Item) -> Condition:
    return has(condition) if isinstance(condition, Itemset | Item) else condition
