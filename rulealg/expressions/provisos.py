"""The conditions of a rule besides its items: the HAVING, WHERE and CLUSTER BY clauses of MINE RULE."""

from collections.abc import Iterator
from dataclasses import dataclass

from rulealg.errors import InvalidType, InvalidValue
from rulealg.expressions.conditions import (
    ColumnExpression,
    ColumnReference,
    Condition,
    DatePart,
    HasItems,
    IsIn,
    IsNull,
    TextTest,
    col,
)
from rulealg.expressions.nodes import Constant, Node, Operation
from rulealg.expressions.pattern_aggregates import check_no_pattern_aggregates


@dataclass(frozen=True, repr=False)
class DerivedColumn(ColumnReference):
    """A computed column of the table that a proviso is evaluated on. Its name is its Python expression."""

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, repr=False)
class SidedColumn(DerivedColumn):
    """The source column `column` in the row or cluster of one `side` of a rule, "body" or "head"."""

    side: str
    column: str


@dataclass(frozen=True, repr=False)
class Aggregate(DerivedColumn):
    """A `function` of `rulealg.agg` over the rows of a transaction or a cluster. An `argument` of None counts rows."""

    function: str
    argument: Node | None

    @property
    def children(self) -> tuple[Node, ...]:
        return () if self.argument is None else (self.argument,)

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return Aggregate(self.name, self.function, children[0] if children else None)


def body_col(name: str) -> ColumnExpression:
    """Refer to a column of the row that provides a body item, or of the body's cluster.

    Parameters
    ----------
    name : str
        The name of the source column.

    Returns
    -------
    ColumnExpression
        An expression for `condition=` or `cluster_having=`.

    Examples
    --------
    >>> db = ra.Database.from_table({"id": [1, 1], "item": ["tent", "stove"], "day": [1, 2]}, "id", "item")
    >>> [str(rule.body) for rule in db.rules(min_count=1, condition=ra.body_col("day") < ra.head_col("day"))]
    ['{item=tent}']
    """
    return ColumnExpression(SidedColumn(f"body_{col(name)}", "body", name))


def head_col(name: str) -> ColumnExpression:
    """Refer to a column of the row that provides a head item, or of the head's cluster.

    Parameters
    ----------
    name : str
        The name of the source column.

    Returns
    -------
    ColumnExpression
        An expression for `condition=` or `cluster_having=`.

    Examples
    --------
    >>> ra.head_col("price") < 100
    head_col('price') < 100
    """
    return ColumnExpression(SidedColumn(f"head_{col(name)}", "head", name))


def iterate_leaves(node: Node) -> Iterator[Node]:
    """Yield the innermost operands of a tree: columns, constants, formulas, and whole aggregates and `has` tests.

    A part of a date column is a leaf too, since it can be constant in a group of rows in which the column varies.
    """
    return (descendant for descendant in node.walk(descend=is_operator) if not is_operator(descendant))


def is_operator(node: Node) -> bool:
    """Return whether `node` is computed from its children, and is thus not a leaf for `iterate_leaves`."""
    return isinstance(node, Operation | IsIn | IsNull | TextTest) or (
        isinstance(node, DatePart) and has_aggregate(node)
    )


def has_aggregate(node: Node) -> bool:
    """Return whether a tree contains an aggregate."""
    return any(isinstance(descendant, Aggregate) for descendant in node.walk())


def collect_sides(node: Node) -> set[str | None]:
    """Return the sides that a tree reads: "body", "head", and None for the whole transaction."""
    sides: set[str | None] = set()
    for leaf in iterate_leaves(node):
        if isinstance(leaf, Aggregate):
            argument_sides = set() if leaf.argument is None else collect_sides(leaf.argument)
            sides |= argument_sides or {None}
        elif isinstance(leaf, DatePart):
            sides |= collect_sides(leaf.column)
        elif isinstance(leaf, SidedColumn):
            sides.add(leaf.side)
        elif not isinstance(leaf, Constant):
            sides.add(None)
    return sides


def collect_column_names(node: Node) -> set[str]:
    """Return the names of the source columns that a tree reads. Its items must have been resolved to their columns."""
    names: set[str] = set()
    for descendant in node.walk():
        match descendant:
            case HasItems(items):
                names.update(str(item.column) for item in items.items)
            case Aggregate():
                pass  # its name is not a source column, and the walk continues into its argument
            case SidedColumn(column=name) | ColumnReference(name):
                names.add(name)
    return names


@dataclass(frozen=True, repr=False)
class Proviso:
    """The conditions under which rules were counted. They stay with the rules, and apply on any other data.

    A proviso is false if it has no conditions.

    Parameters
    ----------
    having : Condition, optional
        A test on a whole transaction. Those that fail it count only in the denominator of support.
    condition : Condition, optional
        A test on the rows that provide the items, in terms of `body_col` and `head_col`.
    cluster_by : tuple of str
        The columns that split a transaction into clusters. Each side of a rule comes from a single cluster.
    cluster_having : Condition, optional
        A test on the body's cluster and the head's cluster.

    Raises
    ------
    InvalidType
        If a test is not a `Condition`.
    InvalidValue
        If a test refers to something that its clause cannot read, or `cluster_having` lacks `cluster_by`.
    """

    having: Condition | None = None
    condition: Condition | None = None
    cluster_by: tuple[str, ...] = ()
    cluster_having: Condition | None = None

    def __post_init__(self) -> None:
        if self.having is not None:
            _validate_clause("having", self.having)
        if self.condition is not None:
            _validate_clause("condition", self.condition)
        if self.cluster_having is not None:
            _validate_clause("cluster_having", self.cluster_having)
            if not self.cluster_by:
                raise InvalidValue("cluster_having compares clusters, so it needs cluster_by.", parameter="cluster_by")

    @property
    def is_paired(self) -> bool:
        """Whether a transaction can contain the body and the head of a rule and still not satisfy it."""
        return self.condition is not None or bool(self.cluster_by)

    def __bool__(self) -> bool:
        return self.having is not None or self.is_paired

    def __repr__(self) -> str:
        arguments = vars(self) | {"cluster_by": list(self.cluster_by) or None}
        if len(self.cluster_by) == 1:
            arguments["cluster_by"] = self.cluster_by[0]
        text = ", ".join(f"{name}={value!r}" for name, value in arguments.items() if value is not None)
        return text or "no conditions"


EMPTY_PROVISO = Proviso()


def _validate_clause(parameter: str, condition: object) -> None:
    """Raise an error unless `condition` reads only what the clause `parameter` of a proviso can read."""
    if not isinstance(condition, Condition):
        example = "agg.count() > 2" if parameter == "having" else 'body_col("date") < head_col("date")'
        message = f"{parameter} takes a condition on data, such as {example}; got {condition!r:.80}."
        raise InvalidType(message, parameter=parameter)
    check_no_pattern_aggregates(condition.node)
    for leaf in iterate_leaves(condition.node):
        sides = collect_sides(leaf)
        if parameter == "having" and sides - {None}:
            message = f"having tests a whole transaction, which has no body or head; got {leaf}."
            raise InvalidValue(message, parameter=parameter)
        if parameter != "having" and None in sides:
            message = f"In {parameter}, say which side {leaf} refers to, with body_col(...) or head_col(...)."
            raise InvalidValue(message, parameter=parameter)
        if parameter == "condition" and isinstance(leaf, Aggregate):
            hint = f"{leaf} belongs in having or cluster_having."
            raise InvalidValue("condition tests single rows.", parameter=parameter, hint=hint)


def get_common_proviso(first: Proviso, second: Proviso) -> Proviso:
    """Return the proviso of two sets of rules that are to be combined, or raise `InvalidValue` if they differ."""
    if first != second:
        raise InvalidValue(
            f"These rules hold under different conditions, so they do not combine: ({first}) and ({second})."
        )
    return first
