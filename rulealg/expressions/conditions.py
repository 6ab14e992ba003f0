"""Conditions on data: `col` tests a source row, and `has` tests the row's whole transaction."""

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from rulealg.errors import InvalidType, InvalidValue
from rulealg.expressions.nodes import COMPARISONS, Constant, Logical, Node, Operation, Quantity
from rulealg.model.items import (
    Interval,
    Item,
    Label,
    Missing,
    Term,
    as_label,
    get_label_sort_key,
    get_label_type,
    is_missing,
)
from rulealg.model.patterns import Itemset, format_item_arguments, itemset
from rulealg.model.protocols import BaseCondition, BaseExpression
from rulealg.validation import validate_choice

type Operand = ColumnReference | DatePart
"""What `is_in`, `is_null`, `.str` and `.dt` apply to."""

DATE_PARTS = ("date", "year", "iso_year", "quarter", "month", "week", "day", "weekday", "hour", "minute")
TEXT_METHODS = ("contains", "starts_with", "ends_with", "matches")


class Condition(Logical, BaseCondition):
    """A test on data, for `db.where`, `db.count` and `db.cover`.

    Create one by comparing a `col`, or with `has`. Combine conditions with `&`, `|` and `~`.

    Parameters
    ----------
    node : Node
        The root of the expression tree.

    Examples
    --------
    >>> (ra.col("price") > 100) & ~ra.has("bag")
    (col('price') > 100) & ~has('bag')
    """

    def to_itemset(self) -> Itemset | None:
        """Convert this condition to the items whose conjunction is equivalent to it.

        Returns
        -------
        Itemset or None
            The items, or None if the condition is not a conjunction of tests on single columns.

        Examples
        --------
        >>> ((ra.col("age") >= 20) & (ra.col("job") == "none")).to_itemset()
        {age >= 20, job=none}
        """
        return _convert_to_itemset(self.node)


@dataclass(frozen=True, repr=False)
class ColumnReference(Node):
    """The value of a column in a source row."""

    name: str

    def __repr__(self) -> str:
        return f"col({self.name!r})"


@dataclass(frozen=True, repr=False)
class DatePart(Node):
    """One of the `DATE_PARTS` of the date or timestamp in a column."""

    column: Operand
    part: str

    def __post_init__(self) -> None:
        validate_choice(self.part, "part", DATE_PARTS)
        self._record_depth(self.column)

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.column,)

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return DatePart(_require_column(*children), self.part)

    def __repr__(self) -> str:
        return f"{self.column}.dt.{self.part}"


@dataclass(frozen=True, repr=False)
class TextTest(Node):
    """A test of the text in a column against `pattern`, by one of the `TEXT_METHODS`."""

    column: Operand
    method: str
    pattern: str

    def __post_init__(self) -> None:
        validate_choice(self.method, "method", TEXT_METHODS)
        if not isinstance(self.pattern, str):
            raise InvalidType(f"str.{self.method} takes text; got {self.pattern!r:.80}.")
        if self.method == "matches":
            try:
                re.compile(self.pattern)
            except (re.PatternError, OverflowError) as error:
                message = f"{self.pattern!r} is not a regular expression: {error}."
                raise InvalidValue(message, parameter="regex", hint="For literal text, use str.contains.") from None

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.column,)

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return TextTest(_require_column(*children), self.method, self.pattern)

    def __repr__(self) -> str:
        return f"{self.column}.str.{self.method}({self.pattern!r})"


@dataclass(frozen=True, repr=False)
class IsIn(Node):
    """A test of whether the value of a column is one of some labels."""

    column: Operand
    labels: frozenset[Label]

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.column,)

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return IsIn(_require_column(*children), self.labels)

    def __repr__(self) -> str:
        return f"{self.column}.is_in({sorted(self.labels, key=get_label_sort_key)})"


@dataclass(frozen=True, repr=False)
class IsNull(Node):
    """A test of whether the value of a column is missing."""

    column: Operand

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.column,)

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return IsNull(_require_column(*children))

    def __repr__(self) -> str:
        return f"{self.column}.is_null()"


@dataclass(frozen=True, repr=False)
class HasItems(Node):
    """A test of whether the transaction of a row contains all of some items."""

    items: Itemset

    def __repr__(self) -> str:
        return f"has({format_item_arguments(self.items)})"


@dataclass(frozen=True, repr=False)
class HasRow(Node):
    """A test of whether any row in the transaction of a row satisfies the condition `node`."""

    node: Node

    def __post_init__(self) -> None:
        self._record_depth(self.node)

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.node,)

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return HasRow(*children)

    def __repr__(self) -> str:
        return f"has({self.node})"


class ColumnExpression(Quantity[Condition]):
    """The value of a column in a row, or arithmetic on such values. Compare it to get a `Condition`.

    Parameters
    ----------
    node : Node
        The root of the expression tree.
    """

    __slots__ = ()
    _comparison_type = Condition

    def is_in(self, *labels: Label) -> Condition:
        """Test whether the value is one of some labels.

        Parameters
        ----------
        *labels : object
            The labels, one by one or in a single iterable. Missing values are ignored.

        Returns
        -------
        Condition
            The test.
        """
        if len(labels) == 1 and isinstance(labels[0], Iterable) and not isinstance(labels[0], str | bytes):
            labels = tuple(labels[0])
        column = _require_column(self.node)
        return Condition(IsIn(column, frozenset(as_label(label) for label in labels if not is_missing(label))))

    def is_null(self) -> Condition:
        """Test whether the value is missing.

        Returns
        -------
        Condition
            The test.
        """
        return Condition(IsNull(_require_column(self.node)))

    @property
    def str(self) -> TextNamespace:
        """The tests on text: `contains`, `starts_with`, `ends_with` and `matches`."""
        return TextNamespace(_require_column(self.node))

    @property
    def dt(self) -> DateNamespace:
        """The parts of a date or a timestamp, such as `date`, `month` and `weekday`. They are properties."""
        return DateNamespace(_require_column(self.node))

    def _validate_constant(self, constant: object) -> None:
        if isinstance(constant, BaseExpression) or not isinstance(constant, Hashable):
            raise InvalidType(
                f"{self!r} takes a value or another column, not {constant!r}.", hint="For a list, use is_in."
            )
        if is_missing(constant):
            raise InvalidValue(f"Nothing compares with {constant!r}.", hint=f"Write {self!r}.is_null().")


class TextNamespace:
    """The tests on text, as `col(name).str`. They are case-sensitive, and fail where the value is missing.

    Parameters
    ----------
    column : Node
        The column to test.
    """

    def __init__(self, column: Operand) -> None:
        self._column = column

    def __repr__(self) -> str:
        return f"{self._column}.str"

    def contains(self, text: str) -> Condition:
        """Test whether the value contains a substring.

        Parameters
        ----------
        text : str
            The literal substring. For a regular expression, use `matches`.

        Returns
        -------
        Condition
            The test.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["oat milk"], ["milk tea"], ["jam"]])
        >>> db.where(ra.col("item").str.contains("milk")).ids
        [0, 1]
        """
        return Condition(TextTest(self._column, "contains", text))

    def starts_with(self, prefix: str) -> Condition:
        """Test whether the value starts with a prefix.

        Parameters
        ----------
        prefix : str
            The literal prefix.

        Returns
        -------
        Condition
            The test.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["oat milk"], ["milk tea"], ["jam"]])
        >>> db.where(ra.col("item").str.starts_with("milk")).ids
        [1]
        """
        return Condition(TextTest(self._column, "starts_with", prefix))

    def ends_with(self, suffix: str) -> Condition:
        """Test whether the value ends with a suffix.

        Parameters
        ----------
        suffix : str
            The literal suffix.

        Returns
        -------
        Condition
            The test.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["oat milk"], ["milk tea"], ["jam"]])
        >>> db.where(ra.col("item").str.ends_with("milk")).ids
        [0]
        """
        return Condition(TextTest(self._column, "ends_with", suffix))

    def matches(self, regex: str) -> Condition:
        """Test whether a regular expression matches anywhere in the value, as `re.search` does.

        Parameters
        ----------
        regex : str
            The pattern. Anchor it with "^" and "$", and start it with "(?i)" to ignore case.

        Returns
        -------
        Condition
            The test.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["oat milk"], ["milk tea"], ["jam"]])
        >>> db.where(ra.col("item").str.matches("(?i)^(OAT|JAM)")).ids
        [0, 2]
        """
        return Condition(TextTest(self._column, "matches", regex))


class DateNamespace:
    """The parts of a date, a timestamp or ISO text, as `col(name).dt`. A zoned timestamp gives its local parts.

    Parameters
    ----------
    column : Node
        The column to take parts of.
    """

    def __init__(self, column: Operand) -> None:
        self._column = column

    def __repr__(self) -> str:
        return f"{self._column}.dt"

    @property
    def date(self) -> ColumnExpression:
        """The date, without the time.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.date == "2021-01-03").ids
        [0]
        """
        return ColumnExpression(DatePart(self._column, "date"))

    @property
    def year(self) -> ColumnExpression:
        """The calendar year.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.year == 2021).ids
        [0, 1]
        """
        return ColumnExpression(DatePart(self._column, "year"))

    @property
    def iso_year(self) -> ColumnExpression:
        """The year that `week` belongs to, which can differ from `year` around 1 January.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.iso_year == 2020).ids
        [0]
        """
        return ColumnExpression(DatePart(self._column, "iso_year"))

    @property
    def quarter(self) -> ColumnExpression:
        """The quarter, from 1 to 4.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.quarter == 2).ids
        [1]
        """
        return ColumnExpression(DatePart(self._column, "quarter"))

    @property
    def month(self) -> ColumnExpression:
        """The month, from 1 to 12.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.month == 4).ids
        [1]
        """
        return ColumnExpression(DatePart(self._column, "month"))

    @property
    def week(self) -> ColumnExpression:
        """The ISO week, from 1 to 53.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.week == 53).ids
        [0]
        """
        return ColumnExpression(DatePart(self._column, "week"))

    @property
    def day(self) -> ColumnExpression:
        """The day of the month, from 1 to 31.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.day == 5).ids
        [1]
        """
        return ColumnExpression(DatePart(self._column, "day"))

    @property
    def weekday(self) -> ColumnExpression:
        """The day of the week, from 1 for Monday to 7 for Sunday.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.weekday == 7).ids
        [0]
        """
        return ColumnExpression(DatePart(self._column, "weekday"))

    @property
    def hour(self) -> ColumnExpression:
        """The hour, from 0 to 23.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.hour == 14).ids
        [0]
        """
        return ColumnExpression(DatePart(self._column, "hour"))

    @property
    def minute(self) -> ColumnExpression:
        """The minute, from 0 to 59.

        Examples
        --------
        >>> db = ra.Database.from_table({"time": ["2021-01-03 14:05", "2021-04-05 09:30"]})
        >>> db.where(ra.col("time").dt.minute == 30).ids
        [1]
        """
        return ColumnExpression(DatePart(self._column, "minute"))


def _require_column(node: Node) -> Operand:
    """Return `node`, or raise `InvalidType` if it is arithmetic and not a single column."""
    if not isinstance(node, ColumnReference | DatePart):
        raise InvalidType(
            f"is_in, is_null, .str and .dt take a plain column, not {node!r}.",
            hint="Make it a column first, with db.with_columns(name=...).",
        )
    return node


def get_base_column(operand: Operand) -> ColumnReference:
    """Return the column that `operand` is, or is a part of."""
    return get_base_column(operand.column) if isinstance(operand, DatePart) else operand


def is_condition(node: Node) -> bool:
    """Return whether `node` is the tree of a `Condition`, and not that of a `ColumnExpression`."""
    if isinstance(node, Operation):
        return node.symbol in ("&", "|", "~", "in", *COMPARISONS)
    return isinstance(node, IsIn | IsNull | TextTest | HasItems | HasRow)


def col(name: str) -> ColumnExpression:
    """Refer to a column of the source rows.

    Parameters
    ----------
    name : str
        The name of the column. In baskets, the only column is "item".

    Returns
    -------
    ColumnExpression
        An expression that supports arithmetic, comparisons, `between`, `is_in`, `is_null`, `.str` and `.dt`.

    Examples
    --------
    >>> db = ra.Database.from_table({"product": ["tea", "jam", "tea"], "price": [2, 5, 3]})
    >>> db.count(ra.col("price") > 2)
    2
    """
    if not isinstance(name, str):
        raise InvalidType(f"col takes a column's name; got {name!r}.", parameter="name")
    return ColumnExpression(ColumnReference(name))


def has(*items: Item | Label | Condition) -> Condition:
    """Test whether a transaction contains some items, or has a row that satisfies a condition.

    Parameters
    ----------
    *items : Item, label or Condition
        The items or labels that must all be present, or a single condition.

    Returns
    -------
    Condition
        A test that has the same result for all the rows of a transaction.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
    >>> db.count(ra.has("milk") & ~ra.has("tea"))
    1
    """
    if len(items) == 1 and isinstance(items[0], Condition):
        return Condition(HasRow(items[0].node))
    return Condition(HasItems(itemset(*items)))


def iterate_references(node: Node) -> Iterator[ColumnReference | IsNull | Item]:
    """Yield what a condition reads: columns, tests for missing values (in place of their columns), and items."""
    for descendant in node.walk(descend=lambda parent: not isinstance(parent, ColumnReference | IsNull)):
        if isinstance(descendant, HasItems):
            yield from descendant.items
        elif isinstance(descendant, ColumnReference | IsNull):
            yield descendant


def _convert_to_itemset(node: Node) -> Itemset | None:
    """Return the items whose conjunction is equivalent to the condition `node`, or None if there are none."""
    match node:
        case HasItems(items):
            return items
        case Operation("&", conjuncts):
            itemsets = [_convert_to_itemset(conjunct) for conjunct in conjuncts]
            return itemset(*itemsets) if all(itemsets) else None
        case HasRow(inner_node):
            inner_items = _convert_to_itemset(inner_node)
            return inner_items if inner_items and len(inner_items) == 1 else None
        case Operation("~", (inner_node,)):
            inner_items = _convert_to_itemset(inner_node)
            return itemset(~item for item in inner_items) if inner_items and len(inner_items) == 1 else None
        case IsNull(ColumnReference(name)):
            return itemset(Item(name, Missing()))
        case IsIn(ColumnReference(name), labels):
            term_name = "|".join(map(str, sorted(labels, key=get_label_sort_key)))
            return itemset(Item(name, Term(term_name, labels)))
        case Operation("==", (ColumnReference(name), Constant(label))):
            return itemset(Item(name, label))
        case Operation("!=", (ColumnReference(name), Constant(label))):
            return itemset(~Item(name, label))
        case Operation(">" | ">=" as symbol, (ColumnReference(name), Constant(bound))) if (
            get_label_type(bound) == "number"
        ):
            return itemset(Item(name, Interval(low=bound, closed_low=symbol == ">=")))
        case Operation("<" | "<=" as symbol, (ColumnReference(name), Constant(bound))) if (
            get_label_type(bound) == "number"
        ):
            return itemset(Item(name, Interval(high=bound, closed_high=symbol == "<=")))
    return None
