"""The public expressions over two patterns: `other`, `exists`, `subquery` and `explain`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, overload

from rulealg.algebra.filtering import get_predicate_node
from rulealg.algebra.joins.nodes import (
    Exists,
    Other,
    Sides,
    SubqueryAggregate,
    SubqueryFunction,
    find_sides,
    format_subquery_arguments,
)
from rulealg.algebra.joins.planning import explain_expression
from rulealg.algebra.table import PatternTable
from rulealg.errors import InvalidType, InvalidValue, suggest_names
from rulealg.expressions.nodes import Node
from rulealg.expressions.predicates import Predicate
from rulealg.measures.base import BUILT_IN_MEASURES, Measure, as_measure
from rulealg.measures.sets import SetExpression, body, head, items
from rulealg.messages import Call
from rulealg.model.patterns import Pattern

_SET_NAMES = ("body", "head", "items")


class PatternSource[P: Pattern](Protocol):
    """What a join reads from `Itemsets`, `Rules` or `Subgroups`."""

    @property
    def table(self) -> PatternTable:
        """The columnar storage."""

    def __iter__(self) -> Iterator[P]: ...


def get_collection_table(collection: PatternSource[Pattern], parameter: str) -> PatternTable:
    """Return the table of `collection`, or raise `InvalidType`, which names `parameter`, if it is no collection."""
    table = getattr(collection, "table", None)
    if not isinstance(table, PatternTable):
        raise InvalidType(
            f"{parameter} must be Itemsets, Rules or Subgroups; got {collection!r:.80}.",
            parameter=parameter,
            hint=t"To make one from a list of patterns, use {Call('Rules.of', 'patterns, db')}.",
        )
    return table


class _UnknownAttribute(InvalidValue, AttributeError):
    """An attribute of `other` is neither a set nor a built-in measure."""


class OtherPattern:
    """The second pattern of a pair, in `exists`, `subquery` and `join`. Its one instance is `rulealg.other`.

    ``other.body``, ``other.head`` and ``other.items`` are its sets, and ``other.lift`` or any built-in name is its
    measure. ``other[expression]`` evaluates any measure, set expression or predicate on it.

    Examples
    --------
    >>> (ra.other.head == ra.head) & (ra.other[ra.support * ra.lift] > 0.5)
    (other.head == head) & (other[support * lift] > 0.5)
    """

    __iter__ = None  # otherwise Python would iterate through `__getitem__`

    @property
    def body(self) -> SetExpression:
        """The body of the second rule, or the description of the second subgroup."""
        return self[body]

    @property
    def head(self) -> SetExpression:
        """The head of the second rule, or the class of the second subgroup."""
        return self[head]

    @property
    def items(self) -> SetExpression:
        """All items of the second pattern."""
        return self[items]

    def __getattr__(self, name: str) -> Measure:
        if name not in BUILT_IN_MEASURES:
            suggestion = suggest_names(name, [*_SET_NAMES, *BUILT_IN_MEASURES])
            raise _UnknownAttribute(
                f"other has no attribute {name!r}.", hint=f"{suggestion} For a measure of your own, use other[measure]."
            )
        return self[BUILT_IN_MEASURES[name]]

    @overload
    def __getitem__(self, expression: Measure | str) -> Measure: ...
    @overload
    def __getitem__(self, expression: SetExpression) -> SetExpression: ...
    @overload
    def __getitem__(self, expression: Predicate) -> Predicate: ...
    def __getitem__(self, expression: Measure | str | SetExpression | Predicate) -> Measure | SetExpression | Predicate:
        """Return `expression` as evaluated on the second pattern."""
        if isinstance(expression, str):
            expression = as_measure(expression)
        if not isinstance(expression, Measure | SetExpression | Predicate):
            raise InvalidType(
                f"other[...] takes a measure, a set expression or a predicate; got {expression!r:.80}.",
                hint='For an attribute of its items, write other.items.any(col("price") > 5).',
            )
        if Sides.RIGHT in find_sides(expression.node):
            raise InvalidType(f"{expression!r} refers to other already, so it cannot be inside other[...].")
        return type(expression)(Other(expression.node))

    def __dir__(self) -> list[str]:
        return [*_SET_NAMES, *BUILT_IN_MEASURES]

    def __reduce__(self) -> str:
        return "other"

    def __repr__(self) -> str:
        return "other"


other = OtherPattern()
other.__doc__ = """The second pattern of a pair, in `exists`, `subquery` and `join`.

It has the sets `body`, `head` and `items`, and each built-in measure. ``other[expression]`` evaluates any other on it.
"""


def exists(collection: PatternSource[Pattern], predicate: Predicate) -> Predicate:
    """Test whether some pattern of a collection matches the pattern under test. A pattern may match itself.

    Parameters
    ----------
    collection : Itemsets, Rules or Subgroups
        The patterns to search. Their type and their data may differ from those of the patterns under test.
    predicate : Predicate
        The test of a pair. `other` is the pattern of `collection`; `body`, `lift` and the like are of the pattern under
        test. An `exists` in it tests that same pattern, and ``other[exists(...)]`` tests the second one.

    Returns
    -------
    Predicate
        The test. Its evaluation never holds all pairs.

    Examples
    --------
    >>> rules = ra.Database.from_baskets([["a", "b", "c"]]).rules(min_count=1, where=ra.head_within("c"))
    >>> list(rules.where(~ra.exists(rules, (ra.other.head == ra.head) & (ra.other.body > ra.body))))
    [{a, b} => {c}]
    """
    return Predicate(Exists(get_collection_table(collection, "collection"), get_join_node(predicate)))


@dataclass(frozen=True, repr=False)
class Subquery:
    """The patterns of a collection that match a pattern, as `subquery` returns them. Each method gives a measure.

    Parameters
    ----------
    table : PatternTable
        The patterns to search.
    predicate : Node or None
        The test of a pair, or None to match all.

    Examples
    --------
    >>> rules = ra.Database.from_baskets([["milk", "tea"]]).rules(min_count=1)
    >>> ra.subquery(rules, ra.other.head == ra.head).count() > 1
    subquery(<2 rules>, other.head == head).count() > 1
    """

    table: PatternTable
    predicate: Node | None

    def count(self) -> Measure:
        """Count the matching patterns.

        Returns
        -------
        Measure
            The number of matches.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> sets.measure(ra.subquery(sets, ra.other.items < ra.items).count())
        array([0, 0, 2])
        """
        return Measure(SubqueryAggregate(self.table, self.predicate, "count"))

    def sum(self, measure: Measure) -> Measure:
        """Add up a measure over the matching patterns.

        Parameters
        ----------
        measure : Measure
            A measure of the match, such as ``other.lift``, or of both patterns. NaN is left out.

        Returns
        -------
        Measure
            The sum, which is 0 without a match.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> sets.measure(ra.subquery(sets, ra.other.items < ra.items).sum(ra.other.count))
        array([0, 0, 3])
        """
        return self._aggregate("sum", measure)

    def mean(self, measure: Measure) -> Measure:
        """Average a measure over the matching patterns.

        Parameters
        ----------
        measure : Measure
            A measure of the match, such as ``other.lift``, or of both patterns. NaN is left out.

        Returns
        -------
        Measure
            The mean, which is NaN without a match.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> sets.measure(ra.subquery(sets, ra.other.items < ra.items).mean(ra.other.count))
        array([nan, nan, 1.5])
        """
        return self._aggregate("mean", measure)

    def min(self, measure: Measure) -> Measure:
        """Take the lowest value of a measure over the matching patterns.

        Parameters
        ----------
        measure : Measure
            A measure of the match, such as ``other.lift``, or of both patterns. NaN is left out.

        Returns
        -------
        Measure
            The minimum, which is NaN without a match.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> sets.measure(ra.subquery(sets, ra.other.items < ra.items).min(ra.other.count))
        array([nan, nan,  1.])
        """
        return self._aggregate("min", measure)

    def max(self, measure: Measure) -> Measure:
        """Take the highest value of a measure over the matching patterns.

        Parameters
        ----------
        measure : Measure
            A measure of the match, such as ``other.lift``, or of both patterns. NaN is left out.

        Returns
        -------
        Measure
            The maximum, which is NaN without a match.

        Examples
        --------
        >>> sets = ra.Database.from_baskets([["a", "b"], ["a"]]).itemsets(min_count=1).sort()
        >>> sets.measure(ra.subquery(sets, ra.other.items < ra.items).max(ra.other.count))
        array([nan, nan,  2.])
        """
        return self._aggregate("max", measure)

    def _aggregate(self, function: SubqueryFunction, measure: Measure) -> Measure:
        if not isinstance(measure, Measure):
            raise InvalidType(
                f"{function} takes a measure; got {measure!r:.80}.",
                parameter="measure",
                hint=f"Write .{function}(other.lift).",
            )
        if Sides.RIGHT not in find_sides(measure.node):
            raise InvalidValue(
                f"{measure!r} does not refer to other, so it has the same value for every match.",
                parameter="measure",
                hint=f"Write .{function}({other[measure]!r}).",
            )
        return Measure(SubqueryAggregate(self.table, self.predicate, function, measure.node))

    def __repr__(self) -> str:
        return f"subquery({format_subquery_arguments(self.table, self.predicate)})"


def subquery(collection: PatternSource[Pattern], predicate: Predicate | None = None) -> Subquery:
    """Select, for each pattern, the patterns of a collection that match it, to aggregate them into a measure.

    Parameters
    ----------
    collection : Itemsets, Rules or Subgroups
        The patterns to search.
    predicate : Predicate, optional
        The test of a pair, as in `exists`. By default all patterns match.

    Returns
    -------
    Subquery
        Its methods `count`, `sum`, `mean`, `min` and `max` give measures, whose evaluation never holds all pairs.

    Examples
    --------
    >>> rules = ra.Database.from_baskets([["a", "c"], ["b", "c"], ["b"]]).rules(1 / 3, where=ra.head_within("c"))
    >>> best = ra.subquery(rules, ra.other.head == ra.head).max(ra.other.confidence)
    >>> list(rules.where(ra.confidence == best))
    [{a} => {c}]
    """
    node = None if predicate is None else get_predicate_node(predicate)
    return Subquery(get_collection_table(collection, "collection"), node)


def explain(collection: PatternSource[Pattern], predicate: Predicate | Measure) -> str:
    """Describe how an expression would be evaluated on a collection, without running its joins.

    Parameters
    ----------
    collection : Itemsets, Rules or Subgroups
        The patterns under test.
    predicate : Predicate or Measure
        An expression, usually with subqueries. A predicate that refers to `other` outside them is explained as the
        `on` of a join of `collection` with itself.

    Returns
    -------
    str
        A line for each step, with the steps of a subquery indented below the expression that contains it.

    Examples
    --------
    >>> rules = ra.Database.from_baskets([["milk", "tea"]]).rules(min_count=1)
    >>> print(ra.explain(rules, (ra.other.head == ra.head) & (ra.other.body < ra.body) & (ra.other.lift > 1)))
    join 2 rules with 2 rules
      filter right: other.lift > 1
      hash join: other.head == head
      trie search: other.body < body
    """
    table = get_collection_table(collection, "collection")
    if isinstance(predicate, Measure):
        return explain_expression(table, predicate.node, is_predicate=False)
    return explain_expression(table, get_predicate_node(predicate), is_predicate=True)


def get_join_node(predicate: Predicate) -> Node:
    """Return the tree of the predicate of `exists` or `join`, or raise `InvalidValue` if it does not read `other`."""
    node = get_predicate_node(predicate)
    if Sides.RIGHT not in find_sides(node):
        raise InvalidValue(
            f"The predicate {node!r:.100} does not read the second pattern.",
            hint="Refer to that with ra.other, as in other.body == head.",
        )
    return node
