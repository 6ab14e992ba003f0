"""The methods that rules and subgroups share. A subgroup's description is its body, and its target is its head."""

from typing import TYPE_CHECKING, Self, cast

from rulealg.algebra import filtering, pruning
from rulealg.algebra.sizes import Size
from rulealg.collections.base import PatternCollection
from rulealg.measures.base import Measure
from rulealg.model.patterns import Pattern

if TYPE_CHECKING:
    from rulealg.database import Database


class BaseRuleCollection[P: Pattern](PatternCollection[P]):
    """A collection of patterns that each have a body and a head."""

    @property
    def database(self) -> Database:
        """The database that the patterns were counted on. A loaded or unpickled collection raises `NoData`."""
        return cast("Database", self.table.database)

    def body_size(self, n: Size) -> Self:
        """Select the patterns by the number of items in the body, which for a subgroup is its description.

        Parameters
        ----------
        n : int or (int or None, int or None)
            The number of items, or an inclusive range with None for no bound.

        Returns
        -------
        Self
            The selected patterns, in the same order.
        """
        return type(self)(filtering.filter_by_size(self.table, n, "body_size"))

    def maximal_body(self) -> Self:
        """Drop each pattern whose body is a proper subset of the body of another with the same head or target.

        Returns
        -------
        Self
            The remaining patterns, in the same order.

        Examples
        --------
        >>> rules = ra.Database.from_baskets([["a", "b", "c"]]).rules(min_count=1, where=ra.head_within("c"))
        >>> list(rules.maximal_body())
        [{a, b} => {c}]
        """
        return type(self)(pruning.select_maximal_bodies(self.table))

    def minimal_body(self) -> Self:
        """Drop each pattern whose body is a proper superset of the body of another with the same head or target.

        Returns
        -------
        Self
            The remaining patterns, in the same order.

        Examples
        --------
        >>> rules = ra.Database.from_baskets([["a", "b", "c"]]).rules(min_count=1, where=ra.head_within("c"))
        >>> list(rules.minimal_body().sort())
        [{a} => {c}, {b} => {c}]
        """
        return type(self)(pruning.select_minimal_bodies(self.table))

    def non_redundant(self, by: Measure | str | None = None) -> Self:
        """Drop each pattern that is no better than a simpler one of the collection.

        The simpler pattern has the same head or target, a proper subset of the body, and a value at least as good.

        Parameters
        ----------
        by : Measure or str, optional
            The measure to compare, by default confidence for rules and quality for subgroups.

        Returns
        -------
        Self
            The remaining patterns, in the same order.
        """
        return type(self)(pruning.drop_redundant_rows(self.table, by))
