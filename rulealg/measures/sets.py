"""Set expressions: `body`, `head` and `items`, and the measures and predicates that they give."""

from collections.abc import Set
from typing import NoReturn

from rulealg.errors import InvalidType
from rulealg.expressions.conditions import ColumnExpression, Condition, HasItems, HasRow, col
from rulealg.expressions.nodes import Node
from rulealg.expressions.predicates import Predicate
from rulealg.expressions.provisos import Aggregate, SidedColumn
from rulealg.expressions.sets import (
    AttributeSet,
    ColumnSet,
    LiteralSet,
    SetAggregate,
    SetComparison,
    SetOperation,
    SetReduction,
    SideSet,
    holds_values,
)
from rulealg.measures.base import Measure
from rulealg.model.items import Label
from rulealg.model.patterns import Itemset, itemset
from rulealg.model.protocols import BaseSetExpression

type Attribute = str | ColumnExpression
"""The name of an item attribute, or an expression over `col`."""

type SetOperand = SetExpression | Itemset | Set[object]


class SetExpression(BaseSetExpression):
    """A set for each pattern: `body`, `head`, `items`, or an expression over them.

    An itemset has only `items`. For a subgroup, `body` and `items` are the description, and `head` is the class.

    `|`, `&`, `-` and `^` give another set expression. `==`, `!=`, `<=`, `<`, `>=` and `>` compare as Python's sets do,
    and give a `Predicate`. The other operand may also be an `Itemset` or a Python set.

    Parameters
    ----------
    node : Node
        The root of the expression tree.

    Examples
    --------
    >>> rules = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]]).rules(min_count=1)
    >>> list(rules.where(ra.body <= {"jam", "tea"}))
    [{tea} => {milk}]
    """

    def __init__(self, node: Node) -> None:
        self._node = node

    @property
    def node(self) -> Node:
        """The root of the expression tree."""
        return self._node

    @property
    def size(self) -> Measure:
        """The number of members, as a measure."""
        return Measure(SetAggregate(self.node, "size"))

    @property
    def columns(self) -> SetExpression:
        """The names of the items' columns, as a set expression. In baskets, the only column is "item"."""
        return SetExpression(ColumnSet(self._require_items("columns")))

    def any(self, condition: Condition) -> Predicate:
        """Test whether at least one item satisfies a condition.

        Parameters
        ----------
        condition : Condition
            A test on the attributes of an item.

        Returns
        -------
        Predicate
            The test, which is false for an empty set.

        Examples
        --------
        >>> rules = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]]).rules(min_count=1)
        >>> list(rules.where(ra.body.any(ra.col("item") == "tea")))
        [{tea} => {milk}]
        """
        return Predicate(self._aggregate_condition("any", condition))

    def all(self, condition: Condition) -> Predicate:
        """Test whether every item satisfies a condition.

        Parameters
        ----------
        condition : Condition
            A test on the attributes of an item. An item whose attribute is missing fails a comparison.

        Returns
        -------
        Predicate
            The test, which is true for an empty set.

        Examples
        --------
        >>> itemsets = ra.Database.from_baskets([["milk", "tea"], ["milk"]]).itemsets(min_count=1)
        >>> list(itemsets.where(ra.items.all(ra.col("item") != "tea")))
        [{milk}]
        """
        return Predicate(self._aggregate_condition("all", condition))

    def count(self, condition: Condition) -> Measure:
        """Count the items that satisfy a condition.

        Parameters
        ----------
        condition : Condition
            A test on the attributes of an item.

        Returns
        -------
        Measure
            The number of such items.

        Examples
        --------
        >>> itemsets = ra.Database.from_baskets([["jam", "milk", "tea"]]).itemsets(min_count=1, size=3)
        >>> itemsets.measure(ra.items.count(ra.col("item") != "tea"))
        array([2])
        """
        return Measure(self._aggregate_condition("count", condition))

    def sum(self, attribute: Attribute) -> Measure:
        """Add up an attribute over the items. Decimals such as prices add up exactly.

        Parameters
        ----------
        attribute : str or ColumnExpression
            The name of a numeric attribute, or an expression over `col`. Missing values are left out.

        Returns
        -------
        Measure
            The sum, which is 0 if there are no values.

        Examples
        --------
        >>> db = ra.Database.from_table({"id": [1, 1], "item": ["jam", "tea"], "price": [0.1, 0.2]}, "id", "item")
        >>> db.itemsets(min_count=1, size=2).measure(ra.items.sum("price")).tolist()
        [0.3]
        """
        return self._aggregate_attribute("sum", attribute)

    def mean(self, attribute: Attribute) -> Measure:
        """Average an attribute over the items.

        Parameters
        ----------
        attribute : str or ColumnExpression
            The name of a numeric attribute, or an expression over `col`. Missing values are left out.

        Returns
        -------
        Measure
            The mean, which is NaN if there are no values.

        Examples
        --------
        >>> db = ra.Database.from_table({"id": [1, 1], "item": ["jam", "tea"], "price": [2, 5]}, "id", "item")
        >>> db.itemsets(min_count=1, size=2).measure(ra.items.mean("price"))
        array([3.5])
        """
        return self._aggregate_attribute("mean", attribute)

    def min(self, attribute: Attribute) -> Measure:
        """Take the lowest value of an attribute over the items.

        Parameters
        ----------
        attribute : str or ColumnExpression
            The name of a numeric attribute, or an expression over `col`. Missing values are left out.

        Returns
        -------
        Measure
            The minimum, which is NaN if there are no values.

        Examples
        --------
        >>> db = ra.Database.from_table({"id": [1, 1], "item": ["jam", "tea"], "price": [2, 5]}, "id", "item")
        >>> db.itemsets(min_count=1, size=2).measure(ra.items.min("price"))
        array([2.])
        """
        return self._aggregate_attribute("min", attribute)

    def max(self, attribute: Attribute) -> Measure:
        """Take the highest value of an attribute over the items.

        Parameters
        ----------
        attribute : str or ColumnExpression
            The name of a numeric attribute, or an expression over `col`. Missing values are left out.

        Returns
        -------
        Measure
            The maximum, which is NaN if there are no values.

        Examples
        --------
        >>> db = ra.Database.from_table({"id": [1, 1], "item": ["jam", "tea"], "price": [2, 5]}, "id", "item")
        >>> db.itemsets(min_count=1, size=2).measure(ra.items.max("price"))
        array([5.])
        """
        return self._aggregate_attribute("max", attribute)

    def n_unique(self, attribute: Attribute) -> Measure:
        """Count the distinct values of an attribute over the items.

        Parameters
        ----------
        attribute : str or ColumnExpression
            The name of an attribute, or an expression over `col`. Missing values are left out.

        Returns
        -------
        Measure
            The size of `values(attribute)`.

        Examples
        --------
        >>> db = ra.Database.from_table({"id": [1, 1], "item": ["jam", "tea"], "aisle": [7, 7]}, "id", "item")
        >>> db.itemsets(min_count=1, size=2).measure(ra.items.n_unique("aisle"))
        array([1])
        """
        return self._aggregate_attribute("n_unique", attribute)

    def values(self, attribute: Attribute) -> SetExpression:
        """Collect the distinct values of an attribute over the items.

        Parameters
        ----------
        attribute : str or ColumnExpression
            The name of an attribute, or an expression over `col`. Missing values are left out.

        Returns
        -------
        SetExpression
            A set of values. It has a `size`, and combines and compares with other sets of values.

        Examples
        --------
        >>> db = ra.Database.from_table({"id": [1, 1], "item": ["jam", "tea"], "aisle": [7, 9]}, "id", "item")
        >>> list(db.rules(min_count=1).where(ra.head.values("aisle") == {9}))
        [{item=jam} => {item=tea}]
        """
        return SetExpression(AttributeSet(self._require_items("values"), self._convert_attribute("values", attribute)))

    def isdisjoint(self, other: SetOperand | list[Label]) -> Predicate:
        """Test whether this set has no member in common with another.

        Parameters
        ----------
        other : SetExpression, Itemset, set or list
            The other set.

        Returns
        -------
        Predicate
            The test.

        Examples
        --------
        >>> rules = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]]).rules(min_count=1)
        >>> list(rules.where(ra.body.isdisjoint({"jam", "milk"})))
        [{tea} => {milk}]
        """
        return self._compare("isdisjoint", itemset(other) if isinstance(other, list) else other)

    def _require_items(self, method: str) -> Node:
        """Return `node`, or raise `InvalidType`, which names `method`, if this is a set of values."""
        if holds_values(self.node):
            raise InvalidType(
                f"{method} takes a set of items, but {self!r} is a set of values.",
                hint=f"Call {method} on body, head or items. A set of values has a size, operators and comparisons.",
            )
        return self.node

    def _aggregate_condition(self, function: SetReduction, condition: object) -> Node:
        if not isinstance(condition, Condition):
            raise InvalidType(
                f"{function} takes a condition on the attributes of an item; got {condition!r:.100}.",
                parameter="condition",
                hint=f'Write it with col, as in {SetAggregate(self.node, function)}(col("price") > 5).',
            )
        return SetAggregate(self._require_items(function), function, _validate_leaves(condition.node, "condition"))

    def _aggregate_attribute(self, function: SetReduction, attribute: object) -> Measure:
        operand = self._require_items(function)
        return Measure(SetAggregate(operand, function, self._convert_attribute(function, attribute)))

    def _convert_attribute(self, method: str, attribute: object) -> Node:
        expression = col(attribute) if isinstance(attribute, str) else attribute
        if not isinstance(expression, ColumnExpression):
            raise InvalidType(
                f"{method} takes the name of an attribute, or an expression over col; got {attribute!r:.100}.",
                parameter="attribute",
                hint=f'Write {method}("price"), or for a condition count(col("price") > 5).',
            )
        return _validate_leaves(expression.node, "attribute")

    def _convert_operand(self, symbol: str, operand: object) -> Node:
        """Return the tree of the other operand of the operator `symbol`, which must hold the same kind of members."""
        if isinstance(operand, SetExpression):
            if holds_values(operand.node) != holds_values(self.node):
                raise InvalidType(
                    f"{symbol} takes two sets of items or two sets of values; got {self!r} and {operand!r}.",
                    hint='Take the values of both, as in body.values("brand") == head.values("brand").',
                )
            return operand.node
        if isinstance(operand, Itemset | Set):
            return LiteralSet(itemset(list(operand)).items)
        if isinstance(operand, Predicate | Measure) and symbol in ("&", "|"):
            hint = "Put each comparison in parentheses, as in (head == {'milk'}) & (lift > 1)."
        else:
            hint = "Write labels in braces, as in head == {'milk'}. For the number of members, use size."
        raise InvalidType(f"{symbol} takes {self!r} and another set; got {operand!r:.100}.", hint=hint)

    def _compare(self, symbol: str, other: object) -> Predicate:
        return Predicate(SetComparison(symbol, self.node, self._convert_operand(symbol, other)))

    def _combine(self, symbol: str, other: object, *, is_reflected: bool = False) -> SetExpression:
        operands = [self.node, self._convert_operand(symbol, other)]
        return SetExpression(SetOperation(symbol, *(reversed(operands) if is_reflected else operands)))

    def __eq__(self, other: SetOperand) -> Predicate:  # type: ignore[override]
        return self._compare("==", other)

    def __ne__(self, other: SetOperand) -> Predicate:  # type: ignore[override]
        return self._compare("!=", other)

    def __lt__(self, other: SetOperand) -> Predicate:
        return self._compare("<", other)

    def __le__(self, other: SetOperand) -> Predicate:
        return self._compare("<=", other)

    def __gt__(self, other: SetOperand) -> Predicate:
        return self._compare(">", other)

    def __ge__(self, other: SetOperand) -> Predicate:
        return self._compare(">=", other)

    def __or__(self, other: SetOperand) -> SetExpression:
        return self._combine("|", other)

    def __ror__(self, other: SetOperand) -> SetExpression:
        return self._combine("|", other, is_reflected=True)

    def __and__(self, other: SetOperand) -> SetExpression:
        return self._combine("&", other)

    def __rand__(self, other: SetOperand) -> SetExpression:
        return self._combine("&", other, is_reflected=True)

    def __sub__(self, other: SetOperand) -> SetExpression:
        return self._combine("-", other)

    def __rsub__(self, other: SetOperand) -> SetExpression:
        return self._combine("-", other, is_reflected=True)

    def __xor__(self, other: SetOperand) -> SetExpression:
        return self._combine("^", other)

    def __rxor__(self, other: SetOperand) -> SetExpression:
        return self._combine("^", other, is_reflected=True)

    def _reject_python_use(self, *arguments: object) -> NoReturn:
        raise InvalidType(
            f"{self!r} is a set for each pattern, so it has no single truth value and no fixed members.",
            hint=f"Compare it, as in {self >= {'milk'}} or {self.size > 1}, and combine the tests with &, | and ~.",
        )

    __bool__ = __contains__ = __invert__ = _reject_python_use

    def __reduce__(self) -> tuple[type[SetExpression], tuple[Node]]:
        return SetExpression, (self.node,)  # without the docstring that `body`, `head` and `items` have for `help`

    def __hash__(self) -> int:
        return hash(self.node)

    def __repr__(self) -> str:
        return repr(self.node)


def _validate_leaves(node: Node, parameter: str) -> Node:
    """Return a condition or a column expression, or raise `InvalidType` if it reads more than an item's attributes."""
    for descendant in node.walk():
        if isinstance(descendant, SidedColumn):
            raise InvalidType(
                f"{descendant} belongs in condition= or cluster_having=, and not in a set expression.",
                parameter=parameter,
                hint=f"Write col({descendant.column!r}) for an attribute of the items.",
            )
        if isinstance(descendant, Aggregate | HasItems | HasRow):
            raise InvalidType(
                f"{descendant} reads a transaction, but a set expression reads the attributes of items.",
                parameter=parameter,
                hint="Use col for an attribute, body >= {'milk'} for an item, or cover for a pattern's transactions.",
            )
    return node


def _create_side(side: SideSet, summary: str) -> SetExpression:
    """Return the expression of `side`, with a docstring for `help`."""
    expression = SetExpression(side)
    expression.__doc__ = f"{summary}\n\nIt is a `SetExpression`, which lists the methods and the operators.\n"
    return expression


body = _create_side(SideSet("body"), "The body of a rule, or the description of a subgroup.")
head = _create_side(SideSet("head"), "The head of a rule, or the class of a subgroup.")
items = _create_side(
    SideSet("items"), "The items of an itemset or of both sides of a rule, or a subgroup's description."
)
