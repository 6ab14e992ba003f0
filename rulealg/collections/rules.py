"""The public collection of association rules."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Self, cast, overload

from rulealg.algebra import counting, filtering, grouping, matching, significance
from rulealg.algebra.significance import Correction, IndependenceTest
from rulealg.algebra.sizes import Size
from rulealg.collections.crossing_methods import ViolationMethods
from rulealg.collections.itemsets import Itemsets
from rulealg.collections.recommendation_methods import RecommendationMethods
from rulealg.collections.rule_base import BaseRuleCollection
from rulealg.data.backend import DatabaseProtocol
from rulealg.expressions.provisos import Proviso
from rulealg.io.export import patterns as export
from rulealg.measures.base import Measure, as_measure
from rulealg.model.items import Label
from rulealg.model.patterns import Itemset, Quantifier, Rule
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import F64
lazy from rulealg.algebra.recommendation import Recommender
lazy from rulealg.collections.comparison import Comparison
lazy from rulealg.io import sql_tables

if TYPE_CHECKING:
    import pandas as pd


class Rules(RecommendationMethods, ViolationMethods, BaseRuleCollection[Rule]):
    """An immutable ordered set of association rules, with their counts.

    Get one from `Database.rules`, `Itemsets.rules` or `Rules.of`. It supports ``len``, iteration, indexing by position,
    slice or mask, ``in``, and the set operators ``& | - ^ <= < ==``.

    Parameters
    ----------
    table : PatternTable
        The columnar storage, available as `table`. It is internal, and may change between releases.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
    >>> rules = db.rules(min_count=2).sort()
    >>> rules
    2 rules in 4 transactions
    body     head     count  support  confidence   lift
    {milk}   {bread}      2   0.5000       1.000  1.333
    {bread}  {milk}       2   0.5000       0.667  1.333
    >>> rules[0].confidence
    1.0
    """

    _PATTERN_TYPE = Rule

    def _create_pattern(self, index: int, sides: Sequence[Itemset]) -> Rule:
        proviso = self.table.proviso or None
        return Rule(sides[0], sides[1], proviso=proviso, origin=self._pattern_origin, origin_index=index)

    @classmethod
    def of(cls, patterns: Iterable[Rule], db: DatabaseProtocol, *, strict: bool = True) -> Self:
        """Count rules on a database, and collect them without duplicates.

        Parameters
        ----------
        patterns : iterable of Rule
            Rules written by hand, or taken from collections. They must have the same conditions.
        db : Database
            The data to count them on.
        strict : bool, default True
            Whether a hand-written label that `db` never had is an error. If false, it covers no transaction.

        Returns
        -------
        Rules
            The rules, in the order of their first occurrence.

        Raises
        ------
        UnknownLabel
            If `strict` is true and `db` never had a hand-written label.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> ra.Rules.of([ra.itemset("jam") >> ra.itemset("bread")], db).measure("confidence")
        array([1.])
        """
        return cls(counting.build_rule_table(cls._validate_patterns(patterns), db, strict=strict))

    @property
    def proviso(self) -> Proviso | None:
        """The `having`, `condition`, `cluster_by` and `cluster_having` that the rules were mined under, if any."""
        return self.table.proviso or None

    def on(self, db: DatabaseProtocol) -> Self:
        """Count the same rules on another database.

        Parameters
        ----------
        db : Database
            The data to count on. If it had no part in selecting the rules, `significant` then corrects only for their
            number.

        Returns
        -------
        Rules
            The rules in the same order.

        Examples
        --------
        >>> rules = ra.Database.from_baskets([["bread", "milk"], ["bread"]]).rules(min_count=1, min_confidence=1)
        >>> held_out = ra.Database.from_baskets([["bread", "milk"], ["milk"]])
        >>> rules.on(held_out).measure("confidence")
        array([0.5])
        """
        return type(self)(counting.recount_table(self.table, db))

    def head_size(self, n: Size) -> Self:
        """Select the rules by the number of items in the head.

        Parameters
        ----------
        n : int or (int or None, int or None)
            The number of items, or an inclusive range with None for no bound.

        Returns
        -------
        Rules
            The selected rules, in the same order.
        """
        return type(self)(filtering.filter_by_size(self.table, n, "head_size"))

    def one_per_itemset(self, by: Measure | str = "confidence") -> Self:
        """Keep only the best of the rules that split the same items into body and head.

        Parameters
        ----------
        by : Measure or str, default "confidence"
            The measure. Of each group, the rule that ``sort(by)`` puts first is kept.

        Returns
        -------
        Rules
            The remaining rules, in the same order.
        """
        return type(self)(grouping.select_best_per_itemset(self.table, by))

    def itemsets(self) -> Itemsets:
        """Return the union of each rule's body and head.

        Returns
        -------
        Itemsets
            The distinct itemsets, in the order of their first rules.

        Raises
        ------
        InvalidValue
            If the rules have a `proviso`, which itemsets cannot hold.
        """
        return Itemsets(grouping.collect_itemsets(self.table))

    def p_values(
        self, correction: Correction = "holm", *, test: IndependenceTest = "fisher", tests: int | None = None
    ) -> F64:
        """Compute for each rule the adjusted p-value of a test that its body and head are independent.

        Parameters
        ----------
        correction : {"holm", "bonferroni", "benjamini_hochberg", "none"}, default "holm"
            The correction for multiple tests.
        test : {"fisher", "chi_squared"} or Measure, default "fisher"
            The test, or a measure that gives p-values.
        tests : int, optional
            The number of tests to correct for. By default, every rule that the search could have returned counts,
            with those that a threshold or a filter dropped; on data that had no part in the search, only the rules
            that were counted there.

        Returns
        -------
        numpy.ndarray
            A p-value for each rule, in order.

        Raises
        ------
        InvalidValue
            If the rules were mined with `condition` or `cluster_by`, or if `tests` is not given and their search is
            unknown.
        """
        return significance.compute_p_values(self.table, correction, test, tests)

    def significant(
        self,
        alpha: float = 0.05,
        correction: Correction = "holm",
        *,
        test: IndependenceTest = "fisher",
        tests: int | None = None,
    ) -> Self:
        """Select the rules whose `p_values` are at most `alpha`.

        Parameters
        ----------
        alpha : float, default 0.05
            The significance level, in [0, 1].
        correction : {"holm", "bonferroni", "benjamini_hochberg", "none"}, default "holm"
            The correction for multiple tests.
        test : {"fisher", "chi_squared"} or Measure, default "fisher"
            The test, or a measure that gives p-values.
        tests : int, optional
            The number of tests to correct for, with the same default as in `p_values`.

        Returns
        -------
        Rules
            The significant rules, in the same order.

        Raises
        ------
        InvalidValue
            If `alpha` is out of range, or `p_values` raises it.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"]] * 20 + [["tea"]] * 20 + [["tea", "milk"]])
        >>> list(db.rules(min_count=1).significant().sort())
        [{bread} => {milk}, {milk} => {bread}]
        """
        return type(self)(significance.select_significant(self.table, alpha, correction, test, tests))

    def compare(
        self, before: DatabaseProtocol, after: DatabaseProtocol, by: Measure | str = "support"
    ) -> Comparison[Self]:
        """Count these rules on two databases, to find those that emerged or faded.

        Parameters
        ----------
        before, after : Database
            The data to count on.
        by : Measure or str, default "support"
            The measure to compare.

        Returns
        -------
        Comparison
            The rules and their values on both databases.
        """
        return Comparison(self.on(before), self.on(after), as_measure(by))

    def to_mlxtend(self) -> pd.DataFrame:
        """Convert to the frame that mlxtend's ``association_rules`` returns.

        Returns
        -------
        pandas.DataFrame
            The columns ``antecedents`` and ``consequents``, which hold frozensets of labels, then mlxtend's measures.

        Raises
        ------
        InvalidValue
            If the rules were mined with `condition` or `cluster_by`.
        """
        self.table.require_unpaired("mlxtend")
        frame: pd.DataFrame = export.build_mlxtend_rules(self.table)
        return frame

    def to_sql(self, connection: object, name: str, if_exists: sql_tables.IfExists = "fail") -> None:
        """Write the rules to three SQL tables, in one transaction, for `rulealg.read_sql`.

        Parameters
        ----------
        connection : object
            A database connection, as `rulealg.read_sql` takes.
        name : str
            The name of the table of rules. The bodies go to ``name_B``, and the heads to ``name_H``.
        if_exists : {"fail", "replace"}, default "fail"
            What to do if one of the tables exists.
        """
        sql_tables.write_rule_tables(self.table, connection, name, if_exists)

    def satisfied_by[Db: DatabaseProtocol](self, db: Db, how: Quantifier = "any") -> Db:
        """Select the transactions that contain the body and the head of a rule.

        Parameters
        ----------
        db : Database
            The data to select from. It need not be the database that was mined.
        how : {"any", "all"}, default "any"
            Whether a transaction must satisfy one of the rules, or all of them.

        Returns
        -------
        Database
            The selected transactions, which can be mined again.
        """
        return matching.select_transactions(self.table, db, "satisfied", how)

    def violated_by[Db: DatabaseProtocol](self, db: Db, how: Quantifier = "any") -> Db:
        """Select the transactions that contain the body of a rule but not its head.

        Parameters
        ----------
        db : Database
            The data to select from. It need not be the database that was mined.
        how : {"any", "all"}, default "any"
            Whether a transaction must violate one of the rules, or all of them.

        Returns
        -------
        Database
            The selected transactions, which can be mined again.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> db.rules(min_count=2).violated_by(db).ids
        [2]
        """
        return matching.select_transactions(self.table, db, "violated", how)

    @overload
    def recommend(
        self, basket: DatabaseProtocol, k: int | None = 10, *, by: Measure | str = ...
    ) -> list[list[Label]]: ...
    @overload
    def recommend(self, basket: Iterable[Label], k: int | None = 10, *, by: Measure | str = ...) -> list[Label]: ...
    def recommend(
        self, basket: DatabaseProtocol | Iterable[Label], k: int | None = 10, *, by: Measure | str = "confidence"
    ) -> list[list[Label]] | list[Label]:
        """Recommend labels that a basket lacks, from the heads of the rules whose body it contains.

        Parameters
        ----------
        basket : iterable, dict or Database
            A list of labels or items, or a dict from columns to values. Labels that no rule has are ignored. A
            database is a basket for each of its ids.
        k : int or None, default 10
            The maximum number of labels for a basket, or None for all.
        by : Measure or str, default "confidence"
            A label is ranked by the first rule in ``sort(by)`` that recommends it.

        Returns
        -------
        list
            The labels, best first. For a database, such a list for each id.

        Raises
        ------
        InvalidType
            If `basket` is a string, or its labels are all of another type than the rules'.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> db.rules(min_count=1).recommend(["bread"])
        ['milk', 'jam']
        """
        measure_node = as_measure(by).node
        recommender = self._recommender_by_measure.get(measure_node)
        if recommender is None:
            recommender = self._recommender_by_measure[measure_node] = Recommender(self.table, by)
        # A pandas row has an attribute for each of its columns, which may be named "backend".
        if not isinstance(basket, Iterable) and hasattr(basket, "backend"):
            return recommender.recommend_for_database(basket, k)
        return recommender.recommend_for_basket(cast(Iterable[Label], basket), k)

    @cached
    def _recommender_by_measure(self) -> dict[Hashable, Recommender]:
        """A cache, so that the rules are sorted and indexed once for many baskets."""
        return {}
