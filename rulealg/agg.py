"""Aggregates over the rows of a transaction or a cluster, and over the patterns of a group.

For `having` and `cluster_having`, each takes the name of a column, or an expression such as
`col("price") * col("quantity")`. For `GroupBy.agg`, each takes a measure, such as `lift`. As in SQL, missing values are
ignored. If there are no other values, a count is 0 and the other aggregates are missing.

Examples
--------
>>> sales = {"order": [1, 1, 2, 2], "product": ["tea", "jam", "tea", "ham"], "price": [2, 3, 2, 9]}
>>> db = ra.Database.from_table(sales, group_by="order", items="product")
>>> sorted(str(rule.body) for rule in db.rules(min_count=1, having=ra.agg.sum("price") > 10))
['{product=ham}', '{product=tea}']
"""

from typing import TYPE_CHECKING

from rulealg.errors import InvalidType
from rulealg.expressions.conditions import ColumnExpression, col
from rulealg.expressions.nodes import Quantity
from rulealg.expressions.pattern_aggregates import PatternAggregate
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.provisos import Aggregate, collect_sides, iterate_leaves
from rulealg.model.protocols import BaseSetExpression

if TYPE_CHECKING:
    from rulealg.measures.base import Measure
    from rulealg.measures.sets import SetExpression

type _Argument = str | ColumnExpression | Measure | Predicate

__all__ = ["count", "max", "mean", "min", "n_unique", "sum"]


def count(column: _Argument | None = None) -> ColumnExpression:
    """Count the rows, or the rows that have a value in a column.

    Parameters
    ----------
    column : str, ColumnExpression, Measure or Predicate, optional
        The name of a column, or an expression on the columns of one side. By default, all rows count. In
        `GroupBy.agg`, a measure or its name, or a predicate to count the patterns that satisfy it.

    Returns
    -------
    ColumnExpression
        An expression to compare in `having` or `cluster_having`, or to pass to `GroupBy.agg`.

    Examples
    --------
    >>> ra.agg.count() > 2
    agg.count() > 2
    """
    if column is None:
        return ColumnExpression(Aggregate("agg.count()", "count", None))
    return _build_aggregate("count", column)


def n_unique(column: _Argument | SetExpression) -> ColumnExpression:
    """Count the distinct values.

    Parameters
    ----------
    column : str, ColumnExpression, Measure, Predicate or SetExpression
        The name of a column, or an expression on the columns of one side. In `GroupBy.agg`, a measure, its name, a
        predicate, or a set expression, whose distinct sets are counted.

    Returns
    -------
    ColumnExpression
        An expression to compare in `having` or `cluster_having`, or to pass to `GroupBy.agg`.

    Examples
    --------
    >>> ra.agg.n_unique("price") > 2
    agg.n_unique(col('price')) > 2
    """
    return _build_aggregate("n_unique", column)


def sum(column: _Argument) -> ColumnExpression:
    """Add up the values, exactly for integers, decimals and prices.

    Parameters
    ----------
    column : str, ColumnExpression, Measure or Predicate
        The name of a column, or an expression on the columns of one side. In `GroupBy.agg`, a measure, its name, or a
        predicate, which counts as 0 or 1.

    Returns
    -------
    ColumnExpression
        An expression to compare in `having` or `cluster_having`, or to pass to `GroupBy.agg`.

    Examples
    --------
    >>> ra.agg.sum("price") > 2
    agg.sum(col('price')) > 2
    """
    return _build_aggregate("sum", column)


def mean(column: _Argument) -> ColumnExpression:
    """Divide the sum of the values by their count.

    Parameters
    ----------
    column : str, ColumnExpression, Measure or Predicate
        The name of a column, or an expression on the columns of one side. In `GroupBy.agg`, a measure, its name, or a
        predicate, which counts as 0 or 1.

    Returns
    -------
    ColumnExpression
        An expression to compare in `having` or `cluster_having`, or to pass to `GroupBy.agg`.

    Examples
    --------
    >>> ra.agg.mean("price") > 2
    agg.mean(col('price')) > 2
    """
    return _build_aggregate("mean", column)


def min(column: _Argument) -> ColumnExpression:
    """Take the lowest value.

    Parameters
    ----------
    column : str, ColumnExpression, Measure or Predicate
        The name of a column, or an expression on the columns of one side. In `GroupBy.agg`, a measure, its name, or a
        predicate, which counts as 0 or 1.

    Returns
    -------
    ColumnExpression
        An expression to compare in `having` or `cluster_having`, or to pass to `GroupBy.agg`.

    Examples
    --------
    >>> ra.agg.min("price") > 2
    agg.min(col('price')) > 2
    """
    return _build_aggregate("min", column)


def max(column: _Argument) -> ColumnExpression:
    """Take the highest value.

    Parameters
    ----------
    column : str, ColumnExpression, Measure or Predicate
        The name of a column, or an expression on the columns of one side. In `GroupBy.agg`, a measure, its name, or a
        predicate, which counts as 0 or 1.

    Returns
    -------
    ColumnExpression
        An expression to compare in `having` or `cluster_having`, or to pass to `GroupBy.agg`.

    Examples
    --------
    >>> ra.agg.max("price") > 2
    agg.max(col('price')) > 2
    """
    return _build_aggregate("max", column)


def _build_aggregate(function: str, column: _Argument | SetExpression) -> ColumnExpression:
    """Return the aggregate `function` of `column`, or raise `InvalidType` if it is nested or reads both sides."""
    if isinstance(column, BaseSetExpression):
        if function != "n_unique":
            hint = f"Use a measure of it, as in agg.{function}({column}.size), or agg.n_unique({column})."
            raise InvalidType(f"agg.{function} takes numbers; got the set expression {column}.", hint=hint)
        return ColumnExpression(PatternAggregate(function, column.node, "set"))
    if isinstance(column, Predicate):
        return ColumnExpression(PatternAggregate(function, column.node, "predicate"))
    if isinstance(column, Quantity) and not isinstance(column, ColumnExpression):
        return ColumnExpression(PatternAggregate(function, column.node, "measure"))
    node = column.node if isinstance(column, ColumnExpression) else col(column).node
    if (
        any(isinstance(leaf, Aggregate | PatternAggregate) for leaf in iterate_leaves(node))
        or len(collect_sides(node)) > 1
    ):
        raise InvalidType(f"An aggregate takes the columns of one side, and no other aggregate; got {node}.")
    return ColumnExpression(Aggregate(f"agg.{function}({node})", function, node))
