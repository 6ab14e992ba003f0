"""The public collection of itemsets."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

from rulealg.algebra import counting, pruning
from rulealg.algebra.sizes import Size
from rulealg.collections.base import PatternCollection
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.source import ColumnNames
from rulealg.expressions.predicates import Predicate
from rulealg.io.export import patterns as export
from rulealg.measures.base import Measure, as_measure
from rulealg.model.patterns import Itemset
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.progress import Progress
from rulealg.validation import validate_keywords
lazy from rulealg.collections.comparison import Comparison
lazy from rulealg.collections.rules import Rules

if TYPE_CHECKING:
    import pandas as pd


class Itemsets(PatternCollection[Itemset]):
    """An immutable ordered set of itemsets, with their counts.

    Get one from `Database.itemsets` or `Itemsets.of`. It supports ``len``, iteration, indexing by position, slice or
    mask, ``in``, and the set operators ``& | - ^ <= < ==``.

    Parameters
    ----------
    table : PatternTable
        The columnar storage, available as `table`. It is internal, and may change between releases.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
    >>> db.itemsets(min_count=2).sort()
    3 itemsets in 4 transactions
    itemset        count  support
    {bread}            3   0.7500
    {milk}             2   0.5000
    {bread, milk}      2   0.5000
    """

    _PATTERN_TYPE = Itemset

    def _create_pattern(self, index: int, sides: Sequence[Itemset]) -> Itemset:
        return Itemset(sides[0].items, origin=self._pattern_origin, origin_index=index)

    @classmethod
    def of(cls, patterns: Iterable[Itemset], db: DatabaseProtocol, *, strict: bool = True) -> Self:
        """Count itemsets on a database, and collect them without duplicates.

        Parameters
        ----------
        patterns : iterable of Itemset
            Itemsets written by hand, or taken from collections.
        db : Database
            The data to count them on.
        strict : bool, default True
            Whether a hand-written label that `db` never had is an error. If false, it covers no transaction.

        Returns
        -------
        Itemsets
            The itemsets, in the order of their first occurrence.

        Raises
        ------
        UnknownLabel
            If `strict` is true and `db` never had a hand-written label.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> ra.Itemsets.of([ra.itemset("bread", "jam"), ra.itemset("milk")], db).measure("count")
        array([1, 2])
        """
        return cls(counting.build_itemset_table(cls._validate_patterns(patterns), db, strict=strict))

    def on(self, db: DatabaseProtocol) -> Self:
        """Count the same itemsets on another database.

        Parameters
        ----------
        db : Database
            The data to count on. If the itemsets were mined by utility, they get its utilities too.

        Returns
        -------
        Itemsets
            The itemsets in the same order.
        """
        return type(self)(counting.recount_table(self.table, db))

    def closed(self) -> Self:
        """Drop each itemset that has a proper superset with the same count in this collection.

        Returns
        -------
        Itemsets
            The remaining itemsets, in the same order.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> list(db.itemsets(min_count=2).closed().sort())
        [{bread}, {bread, milk}]
        """
        return type(self)(pruning.condense_itemsets(self.table, "closed"))

    def maximal(self) -> Self:
        """Drop each itemset that has a proper superset in this collection.

        Returns
        -------
        Itemsets
            The remaining itemsets, in the same order.
        """
        return type(self)(pruning.condense_itemsets(self.table, "maximal"))

    def generators(self) -> Self:
        """Drop each itemset that has a proper subset with the same count in this collection.

        An itemset that is in every transaction is dropped too, because it has the count of the empty set.

        Returns
        -------
        Itemsets
            The remaining itemsets, in the same order.
        """
        return type(self)(pruning.condense_itemsets(self.table, "generators"))

    @validate_keywords
    def rules(
        self,
        min_confidence: float = 0,
        *,
        body: ColumnNames = None,
        head: ColumnNames = None,
        body_size: Size = None,
        head_size: Size = None,
        where: Predicate | None = None,
        top: int | None = None,
        by: Measure | str = "confidence",
        threads: int | None = None,
        memory_limit: int | None = None,
        progress: Progress = None,
    ) -> Rules:
        """Derive the rules whose body and head together are one of these itemsets.

        A side that is not in the collection is counted on the database, so every measure is exact.

        Parameters
        ----------
        min_confidence : float, default 0
            The minimum confidence, in [0, 1].
        body, head : str or sequence of str, optional
            The columns whose items may be in the body, or in the head. By default, all.
        body_size, head_size : int or (int or None, int or None), optional
            The number of items on that side, or an inclusive range.
        where : Predicate, optional
            A predicate that the rules must satisfy.
        top : int, optional
            The number of best rules to return. By default, all.
        by : Measure or str, default "confidence"
            The measure that `top` ranks by.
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
            The rules, sorted only if `top` is given.

        Raises
        ------
        NoData
            If the itemsets were loaded or unpickled. Call `on` first.
        ResultTooLarge
            If the rules would exceed `memory_limit`.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> list(db.itemsets(min_count=2).rules(min_confidence=0.9))
        [{milk} => {bread}]
        """
        rules = self.table.database.backend.derive_rules(
            self.table,
            min_confidence=min_confidence,
            body=body,
            head=head,
            body_size=body_size,
            head_size=head_size,
            where=where,
            top=top,
            by=by,
            context=ExecutionContext(threads, memory_limit, progress),
        )
        return Rules(rules)

    def compare(
        self, before: DatabaseProtocol, after: DatabaseProtocol, by: Measure | str = "support"
    ) -> Comparison[Self]:
        """Count these itemsets on two databases, to find those that emerged or faded.

        Parameters
        ----------
        before, after : Database
            The data to count on.
        by : Measure or str, default "support"
            The measure to compare.

        Returns
        -------
        Comparison
            The itemsets and their values on both databases.
        """
        return Comparison(self.on(before), self.on(after), as_measure(by))

    def to_mlxtend(self) -> pd.DataFrame:
        """Convert to the frame that mlxtend's ``apriori`` returns and its ``association_rules`` accepts.

        Returns
        -------
        pandas.DataFrame
            The columns ``support`` and ``itemsets``, which holds frozensets of labels.
        """
        frame: pd.DataFrame = export.build_mlxtend_itemsets(self.table)
        return frame
