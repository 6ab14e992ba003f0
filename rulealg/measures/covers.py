"""Cover aggregates: measures over the transactions that hold a pattern, such as `cover.mean("price")`."""

from dataclasses import dataclass
from typing import Literal

from rulealg.errors import InvalidType
from rulealg.expressions.conditions import ColumnReference, Condition
from rulealg.expressions.nodes import Node
from rulealg.expressions.transaction_values import TransactionValue, as_value_node
from rulealg.measures.base import Measure

type CoverScope = Literal["cover", "cover.complement", "cover.overall"]
type CoverFunction = Literal["count", "sum", "mean", "std", "min", "max", "median", "n_unique", "corr", "slope", "auc"]


@dataclass(frozen=True, repr=False)
class CoverAggregate(Node):
    """A leaf of a measure: a `function` of some `arguments` over the transactions of `scope` that meet `where`.

    The arguments and `where` are expressions on data and not on patterns, so they are not among its `children`.
    """

    scope: CoverScope
    function: CoverFunction
    arguments: tuple[Node, ...]
    where: Node | None = None

    @property
    def is_distributive(self) -> bool:
        """Whether it follows from statistics of a fixed size that combine across disjoint sets of transactions."""
        return self.function not in ("median", "n_unique", "auc")

    def __repr__(self) -> str:
        texts = [repr(node.name if type(node) is ColumnReference else node) for node in self.arguments]
        if self.where is not None:
            texts.append(f"where={self.where}")
        return f"{self.scope}.{self.function}({', '.join(texts)})"


class TransactionSet:
    """Some transactions for each pattern: `cover`, `cover.complement` or `cover.overall`. Its methods give measures.

    An argument has one value for each transaction. It is the name of a column, an expression or a condition that is
    constant within a transaction, or an `agg` of its rows. Missing values are left out, a weight repeats its
    transaction, and a date is a number of days since 1970. A result that is undefined is NaN.

    Parameters
    ----------
    scope : {"cover", "cover.complement", "cover.overall"}
        The transactions.

    Examples
    --------
    >>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
    >>> db.itemsets(min_count=1).measure(ra.cover.mean("fee") - ra.cover.overall.mean("fee"))
    array([-2.,  4.])
    """

    def __init__(self, scope: CoverScope) -> None:
        self._scope = scope

    def __repr__(self) -> str:
        return self._scope

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TransactionSet) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self._scope)

    def _build_measure(self, function: CoverFunction, where: Condition | None, **arguments: object) -> Measure:
        """Validate `where` and the `arguments`, which are in order and by parameter name, and return the measure."""
        if where is not None and not isinstance(where, Condition):
            raise InvalidType(
                f'where takes a condition on data, such as col("price") > 100; got {where!r:.100}.', parameter="where"
            )
        nodes = tuple(as_value_node(value, parameter) for parameter, value in arguments.items())
        where_node = None if where is None else as_value_node(where, "where")
        return Measure(CoverAggregate(self._scope, function, nodes, where_node))

    def count(self, condition: TransactionValue | None = None, *, where: Condition | None = None) -> Measure:
        """Count the transactions.

        Parameters
        ----------
        condition : str, ColumnExpression or Condition, optional
            Count only those with a row that meets this condition, as `Database.count` does. For a column or an
            expression, count those in which it has a value.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The weighted number of transactions.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.count(ra.col("fee") > 3))
        array([1, 1])
        """
        if condition is None:
            return self._build_measure("count", where)
        return self._build_measure("count", where, condition=condition)

    def sum(self, x: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Add up the values, exactly for integers and prices.

        Parameters
        ----------
        x : str, ColumnExpression or Condition
            The value of each transaction.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The sum, which is 0 if there are no values.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.sum("fee"))
        array([6, 9])
        """
        return self._build_measure("sum", where, x=x)

    def mean(self, x: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Divide the sum of the values by their count.

        Parameters
        ----------
        x : str, ColumnExpression or Condition
            The value of each transaction.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The mean.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.mean("fee"))
        array([3., 9.])
        """
        return self._build_measure("mean", where, x=x)

    def std(self, x: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Compute the standard deviation, with the count as the divisor.

        Parameters
        ----------
        x : str, ColumnExpression or Condition
            The value of each transaction.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The population standard deviation.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.std("fee"))
        array([1., 0.])
        """
        return self._build_measure("std", where, x=x)

    def min(self, x: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Take the lowest value.

        Parameters
        ----------
        x : str, ColumnExpression or Condition
            The value of each transaction.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The minimum.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.min("fee"))
        array([2., 9.])
        """
        return self._build_measure("min", where, x=x)

    def max(self, x: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Take the highest value.

        Parameters
        ----------
        x : str, ColumnExpression or Condition
            The value of each transaction.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The maximum.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.max("fee"))
        array([4., 9.])
        """
        return self._build_measure("max", where, x=x)

    def median(self, x: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Take the middle value, or the mean of the two middle ones.

        Parameters
        ----------
        x : str, ColumnExpression or Condition
            The value of each transaction.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The median. On a `ScannedDatabase` it needs `collect`.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.median("fee"))
        array([3., 9.])
        """
        return self._build_measure("median", where, x=x)

    def n_unique(self, x: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Count the distinct values, which may be of any type.

        Parameters
        ----------
        x : str, ColumnExpression or Condition
            The value of each transaction.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The number of distinct values. On a `ScannedDatabase` it needs `collect`.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.n_unique("fee"))
        array([2, 1])
        """
        return self._build_measure("n_unique", where, x=x)

    def corr(self, x: TransactionValue, y: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Compute Pearson's correlation coefficient.

        Parameters
        ----------
        x, y : str, ColumnExpression or Condition
            The two values of each transaction. One that lacks either is left out.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The correlation, which is NaN if `x` or `y` is constant.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "a"], "age": [1, 2, 3], "fee": [2, 6, 4]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.corr("age", "fee"))
        array([0.5])
        """
        return self._build_measure("corr", where, x=x, y=y)

    def slope(self, x: TransactionValue, y: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Compute the slope of the least-squares line that predicts `y` from `x`.

        Parameters
        ----------
        x, y : str, ColumnExpression or Condition
            The two values of each transaction. One that lacks either is left out.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The change in `y` for each unit of `x`, which is NaN if `x` is constant.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "a"], "age": [1, 2, 3], "fee": [2, 6, 4]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.slope("age", "fee"))
        array([1.])
        """
        return self._build_measure("slope", where, x=x, y=y)

    def auc(self, label: TransactionValue, score: TransactionValue, *, where: Condition | None = None) -> Measure:
        """Compute the area under the ROC curve: the probability that a positive outscores a negative.

        Parameters
        ----------
        label : str, ColumnExpression or Condition
            Whether each transaction is positive: a condition, a boolean, or 0 and 1.
        score : str, ColumnExpression or Condition
            The score of each transaction. A tie counts half.
        where : Condition, optional
            Include only the transactions with a row that meets this condition.

        Returns
        -------
        Measure
            The area, which is NaN unless both classes occur. On a `ScannedDatabase` it needs `collect`.

        Examples
        --------
        >>> db = ra.Database.from_table({"plan": ["a", "a", "a"], "paid": [0, 1, 1], "score": [2, 1, 3]}, items="plan")
        >>> db.itemsets(min_count=1).measure(ra.cover.auc("paid", "score"))
        array([0.5])
        """
        return self._build_measure("auc", where, label=label, score=score)


class Cover(TransactionSet):
    """The type of `cover`, which also gives the other two sets of transactions."""

    def __init__(self) -> None:
        super().__init__("cover")

    @property
    def complement(self) -> TransactionSet:
        """All transactions of the database that are not in the cover."""
        return TransactionSet("cover.complement")

    @property
    def overall(self) -> TransactionSet:
        """All transactions of the database."""
        return TransactionSet("cover.overall")


cover = Cover()
cover.__doc__ = """The transactions that hold an itemset, satisfy a rule, or match a subgroup's description.

Its methods, which `TransactionSet` documents, give measures. So do those of `cover.complement` and `cover.overall`.

Examples
--------
>>> db = ra.Database.from_table({"plan": ["a", "a", "b"], "fee": [2, 4, 9]}, items="plan")
>>> list(db.itemsets(min_count=1, where=ra.cover.mean("fee") > ra.cover.complement.mean("fee")))
[{plan=b}]
"""
