"""The public collection of subgroups."""

from collections.abc import Iterable, Sequence
from typing import Self

from rulealg.algebra import significance
from rulealg.algebra.significance import Correction
from rulealg.algebra.subgroups import building, operators
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.collections.comparison import Comparison
from rulealg.collections.crossing_methods import ViolationMethods
from rulealg.collections.rule_base import BaseRuleCollection
from rulealg.collections.rules import Rules
from rulealg.data.backend import DatabaseProtocol
from rulealg.measures import p_value
from rulealg.measures.base import Measure, as_measure
from rulealg.measures.qualities import Direction, QualityLike
from rulealg.model.items import Label
from rulealg.model.patterns import Itemset, Quantifier
from rulealg.model.subgroups import Subgroup, Target
from rulealg_kernels.arrays import F64


class Subgroups(BaseRuleCollection[Subgroup], ViolationMethods):
    """An immutable ordered set of subgroups, with the statistics of their targets.

    Get one from `Database.subgroups` or `Subgroups.of`. It supports ``len``, iteration, indexing by position, slice or
    mask, ``in``, and the set operators ``& | - ^ <= < ==``.

    Parameters
    ----------
    table : SubgroupTable
        The columnar storage, available as `table`. It is internal, and may change between releases.

    Examples
    --------
    >>> db = ra.Database.from_table({"plan": ["free", "free", "paid", "paid"], "left": ["yes", "yes", "no", "yes"]})
    >>> db.subgroups(ra.col("left") == "yes", top=1)
    1 subgroup in 4 transactions, by wracc
    description  target    quality  count  precision   lift
    {plan=free}  left=yes    0.125      2      1.000  1.333
    """

    _PATTERN_TYPE = Subgroup

    table: SubgroupTable

    def _create_pattern(self, index: int, sides: Sequence[Itemset]) -> Subgroup:
        statistics = self.table.statistics
        target = statistics.targets[statistics.target_indices[index]]
        return Subgroup(sides[0], target, origin=self._pattern_origin, origin_index=index)

    @classmethod
    def of(
        cls,
        patterns: Iterable[Subgroup],
        db: DatabaseProtocol,
        *,
        quality: QualityLike = None,
        direction: Direction = "higher",
        strict: bool = True,
    ) -> Self:
        """Count subgroups on a database, and collect them without duplicates.

        Parameters
        ----------
        patterns : iterable of Subgroup
            Subgroups written by hand, or taken from collections.
        db : Database
            The data to count them on.
        quality : str, Measure or callable, optional
            By default, the quality that the subgroups were found by.
        direction : {"higher", "lower", "both"}, default "higher"
            The direction of `quality`.
        strict : bool, default True
            Whether a hand-written label that `db` never had is an error. If false, it covers no transaction.

        Returns
        -------
        Subgroups
            The subgroups, in the order of their first occurrence.

        Raises
        ------
        UnknownLabel
            If `strict` is true and `db` never had a hand-written label of a description or a target.
        InvalidValue
            If some targets are classes and others are numeric.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["free", "free", "paid"], "spend": [1.0, 3.0, 20.0]})
        >>> ra.Subgroups.of([ra.Subgroup(ra.itemset("free"), "spend")], db).measure("target_mean")
        array([2.])
        """
        subgroups = cls._validate_patterns(patterns)
        return cls(building.build_subgroup_table(subgroups, db, quality, direction, strict=strict))

    def on(self, db: DatabaseProtocol, *, quality: QualityLike = None, direction: Direction = "higher") -> Self:
        """Count the same subgroups on another database.

        Parameters
        ----------
        db : Database
            The data to count on. If it had no part in selecting the subgroups, `significant` then corrects only for
            their number.
        quality : str, Measure or callable, optional
            The quality to compute, by default the current one. Saving loses a function, so pass it again here.
        direction : {"higher", "lower", "both"}, default "higher"
            The direction of `quality`, or of the current quality if that is built in.

        Returns
        -------
        Subgroups
            The subgroups in the same order.
        """
        return type(self)(building.recount_subgroups(self.table, db, quality, direction))

    @property
    def targets(self) -> list[Target]:
        """The targets that were searched for, in order."""
        return list(self.table.targets)

    @property
    def left_out(self) -> int:
        """The number of transactions that were not counted because they lack the target; with several, the highest."""
        return self.table.missing_target_count

    @property
    def tests(self) -> int:
        """The number of subgroups that could have been found, which `p_values` corrects for."""
        return self.table.test_count

    def for_target(self, target: Target | Label) -> Self:
        """Select the subgroups of one target.

        Parameters
        ----------
        target : Condition, str or label
            One of `targets`, the text that it prints as, or the label of its class.

        Returns
        -------
        Subgroups
            The selected subgroups, in the same order.

        Raises
        ------
        InvalidValue
            If `target` names none of `targets`.
        """
        return type(self)(operators.filter_by_target(self.table, target))

    def diverse(self, k: int, max_overlap: float = 1) -> Self:
        """Select subgroups of high quality whose covers overlap little.

        Each step selects the subgroup with the highest quality times (1 - overlap). Its overlap is its highest Jaccard
        index with a subgroup that is already selected.

        Parameters
        ----------
        k : int
            The maximum number of subgroups to return.
        max_overlap : float, default 1
            A subgroup with a higher overlap is never selected. In [0, 1].

        Returns
        -------
        Subgroups
            The subgroups, in the order of their selection.

        Raises
        ------
        NoData
            If the subgroups were loaded or unpickled. Call `on` first.
        """
        return type(self)(operators.select_diverse(self.table, k, max_overlap))

    def p_values(self, correction: Correction = "holm", *, tests: int | None = None) -> F64:
        """Compute the adjusted p-value of each subgroup.

        Parameters
        ----------
        correction : {"holm", "bonferroni", "benjamini_hochberg", "none"}, default "holm"
            The correction for multiple tests.
        tests : int, optional
            The number of tests to correct for, by default all that the search could have made.

        Returns
        -------
        numpy.ndarray
            A p-value for each subgroup, in order.
        """
        test_count = self.tests if tests is None else tests
        return significance.compute_p_values(self.table, correction, p_value, test_count)

    def significant(self, alpha: float = 0.05, correction: Correction = "holm", *, tests: int | None = None) -> Self:
        """Select the subgroups whose `p_values` are at most `alpha`.

        Parameters
        ----------
        alpha : float, default 0.05
            The significance level, in [0, 1].
        correction : {"holm", "bonferroni", "benjamini_hochberg", "none"}, default "holm"
            The correction for multiple tests.
        tests : int, optional
            The number of tests to correct for, by default all that the search could have made.

        Returns
        -------
        Subgroups
            The significant subgroups, in the same order.
        """
        test_count = self.tests if tests is None else tests
        return type(self)(significance.select_significant(self.table, alpha, correction, p_value, test_count))

    def compare(
        self, before: DatabaseProtocol, after: DatabaseProtocol, by: Measure | str = "quality"
    ) -> Comparison[Self]:
        """Count these subgroups on two databases, to find those that emerged or faded.

        Parameters
        ----------
        before, after : Database
            The data to count on.
        by : Measure or str, default "quality"
            The measure to compare.

        Returns
        -------
        Comparison
            The subgroups and their values on both databases.
        """
        return Comparison(self.on(before), self.on(after), as_measure(by))

    def rules(self) -> Rules:
        """Convert each subgroup to the rule from its description to its class.

        Returns
        -------
        Rules
            The rules, counted on the transactions in which no target is missing.

        Raises
        ------
        InvalidType
            If the targets are numeric.
        InvalidValue
            If a class cannot be expressed as a set of items.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["free", "free", "paid", "paid"], "left": ["yes", "yes", "no", "yes"]})
        >>> list(db.subgroups(ra.col("left") == "yes", top=1).rules())
        [{plan=free} => {left=yes}]
        """
        return Rules(operators.convert_to_rules(self.table))

    def satisfied_by[Db: DatabaseProtocol](self, db: Db, how: Quantifier = "any") -> Db:
        """Select the transactions that contain the description of a subgroup and are of its class.

        Parameters
        ----------
        db : Database
            The data to select from. It need not be the database that was mined.
        how : {"any", "all"}, default "any"
            Whether a transaction must satisfy one of the subgroups, or all of them.

        Returns
        -------
        Database
            The selected transactions, which can be mined again.

        Raises
        ------
        InvalidType
            If the targets are numeric.
        """
        return operators.select_by_class(self.table, db, how, is_positive=True)

    def violated_by[Db: DatabaseProtocol](self, db: Db, how: Quantifier = "any") -> Db:
        """Select the transactions that contain the description of a subgroup and are of another class.

        Parameters
        ----------
        db : Database
            The data to select from. A transaction whose target is missing violates no subgroup.
        how : {"any", "all"}, default "any"
            Whether a transaction must violate one of the subgroups, or all of them.

        Returns
        -------
        Database
            The selected transactions, which can be mined again.

        Raises
        ------
        InvalidType
            If the targets are numeric.
        """
        return operators.select_by_class(self.table, db, how, is_positive=False)
