"""The conditions of a statement, split at AND, with the positions of their columns and aggregates.

sqlglot only analyzes the SQL. What an engine evaluates is the user's own text, with column references replaced.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import accumulate
from typing import NamedTuple

lazy import sqlglot
lazy from sqlglot import exp

from rulealg.minerule.selection import ColumnSelection
from rulealg.minerule.statement import AttributeReference, Statement
from rulealg.minerule.tokens import Fragment, StatementError, Token, create_statement_error

type SqlNode = exp.Expr  # the alias is evaluated lazily, so a statement without conditions never loads sqlglot

SIDES = ("body", "head")
_DEPTH_CHANGE_BY_TOKEN = {"(": 1, "[": 1, "{": 1, "CASE": 1, ")": -1, "]": -1, "}": -1, "END": -1}
_COMPARISON_SIGNS = ("<", ">", "=", "!")
_OPERATOR_KEYWORDS = ("AND", "OR", "NOT", "IN")
_QUERY_KEYWORDS = ("SELECT", "WITH", "FROM", "VALUES")


class Clause(Enum):
    """A clause with a condition. Its value is the parameter of `Database.rules` that takes the condition."""

    HAVING = "having"
    MINING = "condition"
    CLUSTER_HAVING = "cluster_having"


class Reference(NamedTuple):
    """A column that a condition names outside its subqueries. Positions are those of the statement."""

    start: int
    end: int
    side: str | None  # None in the HAVING of groups
    name: str  # in the `ColumnSelection`


class Operand(NamedTuple):
    """An aggregate call, or a column outside any: what has one value in a row, a cluster or a group."""

    start: int
    end: int
    side: str | None
    call: Sequence[Token]  # of an aggregate; empty for a column
    references: Sequence[Reference]


@dataclass(frozen=True, eq=False)
class Conjunct:
    """One of the tests that a clause joins with AND."""

    clause: Clause
    fragment: Fragment
    tree: SqlNode
    references: dict[int, Reference]  # by start
    operands: Sequence[Operand]

    @property
    def sides(self) -> tuple[str | None, ...]:
        """The sides that it reads. A test of constants counts as one of the body."""
        if self.clause is Clause.HAVING:
            return (None,)
        return tuple(side for side in SIDES if any(operand.side == side for operand in self.operands)) or SIDES[:1]

    def get_reference(self, column: exp.Column) -> Reference:
        """Return the reference of a column node of `tree`."""
        return self.references[column.parts[0].meta["start"]]

    def get_references(self, node: SqlNode) -> list[Reference]:
        """Return the references of the columns under a `node` of `tree`."""
        return [self.get_reference(column) for column in _find_outer_columns(node)]

    def find_added_columns(self) -> list[exp.Column]:
        """Return the column nodes that are operands of `+` or `-`, directly or as the argument of MIN or MAX."""
        columns = []
        for column in _find_outer_columns(self.tree):
            parent = column.parent
            while isinstance(parent, exp.Paren | exp.Min | exp.Max):
                parent = parent.parent
            if isinstance(parent, exp.Add | exp.Sub):
                columns.append(column)
        return columns

    def find_compared_span(self, side: str) -> tuple[int, int] | None:
        """Return the span of the expression of `side`, if this compares a body expression with a head expression."""
        tokens = self.fragment.tokens
        depths = accumulate(_DEPTH_CHANGE_BY_TOKEN.get(token.keyword, 0) for token in tokens)
        signs = [index for index, depth in enumerate(depths) if depth == 0 and tokens[index].text in _COMPARISON_SIGNS]
        is_comparison = isinstance(self.tree, exp.EQ | exp.NEQ | exp.LT | exp.LTE | exp.GT | exp.GTE)
        is_one_operator = bool(signs) and signs[-1] - signs[0] < len(signs)
        if not (is_comparison and is_one_operator) or self.tree.find(exp.Any, exp.All, exp.Tuple):
            return None
        left_span = (tokens[0].start, tokens[signs[0]].start)
        right_span = (tokens[signs[-1]].end, tokens[-1].end)
        left_sides = self._get_sides_within(*left_span)
        right_sides = self._get_sides_within(*right_span)
        if (left_sides, right_sides) not in (({"body"}, {"head"}), ({"head"}, {"body"})):
            return None
        return left_span if side in left_sides else right_span

    def _get_sides_within(self, start: int, end: int) -> set[str | None]:
        return {operand.side for operand in self.operands if start <= operand.start < end}

    def replace_spans[Span: (Reference, Operand)](
        self, spans: Iterable[Span], get_sql: Callable[[Span], str], start: int | None = None, end: int | None = None
    ) -> str:
        """Return the text from `start` to `end`, by default all of it, with `get_sql` of each of the sorted `spans`."""
        statement = self.fragment.statement
        position = self.fragment.start if start is None else start
        pieces = []
        for span in spans:
            pieces += [statement[position : span.start], " ", get_sql(span), " "]
            position = span.end
        return "".join(pieces) + statement[position : self.fragment.tokens[-1].end if end is None else end]

    def create_error(self, node: SqlNode, message: str) -> StatementError:
        """Return an error that points at a `node` of `tree`."""
        return _create_node_error(self.fragment, node, message)


def parse_conjuncts(statement: Statement, selection: ColumnSelection, dialect: str) -> list[Conjunct]:
    """Return the conjuncts of all the clauses, each clause in its written order. Add their columns to `selection`."""
    fragments = {
        Clause.HAVING: statement.having,
        Clause.MINING: statement.condition,
        Clause.CLUSTER_HAVING: statement.cluster_having,
    }
    conjuncts = []
    for clause, fragment in fragments.items():
        if fragment is not None:
            parse_sql(fragment, dialect)  # reports a syntax error before the split can obscure it
            conjuncts += [_parse_conjunct(clause, part, selection, dialect) for part in _split_at_and(fragment)]
    return conjuncts


def parse_sql(fragment: Fragment, dialect: str, prefix: str = "") -> SqlNode:
    """Return the tree of `fragment`: a condition, or the rest of a query that starts with `prefix`.

    Positions in the tree are those of the statement.
    """
    sql = prefix + fragment.text
    offset = fragment.start - len(prefix)
    try:
        tree = sqlglot.parse_one(sql, dialect=dialect, into=None if prefix else exp.Condition)
    except sqlglot.ParseError as error:
        details = next(iter(error.errors), {})
        previous_lines = sql.split("\n")[: (details.get("line") or 1) - 1]
        end = offset + sum(len(line) + 1 for line in previous_lines) + (details.get("col") or 0)
        token_text = details.get("highlight") or ""
        message = _describe_parse_error(details.get("description") or "", token_text)
        raise create_statement_error(fragment.statement, max(end - len(token_text), fragment.start), message) from None
    except Exception as error:  # sqlglot raises built-in exceptions for some malformed SQL
        raise create_statement_error(
            fragment.statement, fragment.start, f"Expected SQL, but cannot read this: {error}"
        ) from None
    for node in tree.walk():
        for key in node.meta.keys() & {"start", "end"}:
            node.meta[key] += offset
    return tree


def _describe_parse_error(description: str, token_text: str) -> str:
    """Reword sqlglot's `description` of an error at the token `token_text`."""
    if "recursion depth" in description:
        return "This SQL is nested too deeply to be parsed."
    if expectation := re.match(r"Expect(?:ed|ing) (.*?)(?: but got|$)", description):
        return f"Expected {expectation[1]}, at {token_text!r}."
    if "missing" in description:
        return f"Expected a value after this, at {token_text!r}."
    return f"Expected an operator or the next clause, at {token_text!r}."


def has_subquery(tokens: Iterable[Token]) -> bool:
    """Return whether `tokens` include a SELECT."""
    return any(token.keyword == "SELECT" for token in tokens)


def _split_at_and(fragment: Fragment) -> list[Fragment]:
    """Split a condition at each top-level AND that does not belong to a BETWEEN. A top-level OR prevents any split."""
    parts: list[list[Token]] = [[]]
    depth = 0
    is_in_between = False
    for token in fragment.tokens:
        is_column_name = bool(parts[-1]) and parts[-1][-1].text == "."  # as in BODY.end
        keyword = "" if is_column_name else token.keyword
        depth += _DEPTH_CHANGE_BY_TOKEN.get(keyword, 0)
        if depth < 0 or (depth == 0 and keyword == "OR"):
            return [fragment]
        if depth == 0 and keyword == "AND" and not is_in_between:
            parts.append([])
            continue
        if depth == 0 and keyword in ("AND", "BETWEEN"):
            is_in_between = keyword == "BETWEEN"
        parts[-1].append(token)
    return [Fragment(fragment.statement, tokens) for tokens in parts] if all(parts) else [fragment]


def _parse_conjunct(clause: Clause, fragment: Fragment, selection: ColumnSelection, dialect: str) -> Conjunct:
    """Parse one conjunct, locate its columns and aggregates, and add the columns to `selection`."""
    tree = parse_sql(fragment, dialect)
    outer_columns = _find_outer_columns(tree)
    is_sided = clause is not Clause.HAVING
    if is_sided:
        _reject_sides_in_subqueries(fragment, tree, outer_columns)
    references = sorted({_resolve_column(column, fragment, selection, is_sided=is_sided) for column in outer_columns})

    calls = _find_aggregate_calls(fragment, dialect) if tree.find(exp.AggFunc) else ()
    operands = [_create_aggregate_operand(clause, fragment, call, references) for call in calls]
    aggregated = {reference for operand in operands for reference in operand.references}
    for reference in references:
        if reference not in aggregated:
            operands.append(Operand(reference.start, reference.end, reference.side, call=(), references=[reference]))
    operands.sort(key=lambda operand: operand.start)
    return Conjunct(clause, fragment, tree, {reference.start: reference for reference in references}, operands)


def _reject_sides_in_subqueries(fragment: Fragment, tree: SqlNode, outer_columns: list[exp.Column]) -> None:
    """Raise StatementError if a column of `tree` other than `outer_columns` is qualified by BODY or HEAD."""
    outer_ids = set(map(id, outer_columns))  # nodes compare by structure, so their identity is needed
    for column in tree.find_all(exp.Column):
        if column.table and column.parts[0].name.lower() in SIDES and id(column) not in outer_ids:
            message = "A subquery cannot name BODY or HEAD. Compute its value in FROM instead."
            raise _create_node_error(fragment, column, message)


def _create_aggregate_operand(
    clause: Clause, fragment: Fragment, call: Sequence[Token], references: Sequence[Reference]
) -> Operand:
    """Return the operand for the aggregate `call`, or raise StatementError if `clause` does not allow it."""
    start = call[0].start
    end = call[-1].end
    if clause is Clause.MINING:
        message = "Expected a test of single rows. An aggregate belongs in one of the HAVING clauses."
        raise create_statement_error(fragment.statement, start, message)
    arguments = [reference for reference in references if start <= reference.start < end]
    sides = {reference.side for reference in arguments}
    if clause is Clause.CLUSTER_HAVING and len(sides) != 1:
        message = "Expected a column in the aggregate, and of one side, as in COUNT(BODY.item) or SUM(HEAD.price)."
        raise create_statement_error(fragment.statement, start, message)
    return Operand(start, end, next(iter(sides), None), call, arguments)


def _find_outer_columns(tree: SqlNode) -> list[exp.Column]:
    """Return the columns of `tree` that are outside its subqueries."""
    nodes = tree.walk(prune=lambda node: isinstance(node, exp.Query))
    return [node for node in nodes if isinstance(node, exp.Column)]


def _resolve_column(column: exp.Column, fragment: Fragment, selection: ColumnSelection, *, is_sided: bool) -> Reference:
    """Return the reference for `column`. If `is_sided`, its first qualifier must be BODY or HEAD."""
    parts = column.parts
    if column.is_star or not all(isinstance(part, exp.Identifier) and "start" in part.meta for part in parts):
        raise _create_node_error(fragment, column, f"Expected the name of a column, but found {column.sql()!r}.")
    start = parts[0].meta["start"]
    side = None
    if is_sided:
        side = parts.pop(0).name.lower()
        if not parts or side not in SIDES:
            raise _create_node_error(fragment, column, f"Expected BODY.{column.name} or HEAD.{column.name}.")
    *tables, name = parts
    table = "".join(fragment.statement[part.meta["start"] : part.meta["end"] + 1] + "." for part in tables)
    return Reference(
        start, name.meta["end"] + 1, side, selection.resolve_attribute(AttributeReference(table, name.name, start))
    )


def _find_aggregate_calls(fragment: Fragment, dialect: str) -> Iterator[Sequence[Token]]:
    """Yield the tokens of each aggregate call outside subqueries, with its FILTER or WITHIN GROUP."""
    tokens = fragment.tokens
    keywords = [token.keyword for token in tokens] + ["", ""]
    index = 0
    while index < len(tokens):
        if keywords[index] == "(" and keywords[index + 1] in _QUERY_KEYWORDS:
            index = _skip_parentheses(keywords, index)
        elif tokens[index].kind == "word" and keywords[index + 1] == "(" and keywords[index] not in _OPERATOR_KEYWORDS:
            end = _skip_parentheses(keywords, index + 1)
            while keywords[end : end + 2] in (["FILTER", "("], ["WITHIN", "GROUP"]):
                end = _skip_parentheses(keywords, end + 1 if keywords[end] == "FILTER" else end + 2)
            is_aggregate = _is_aggregate(Fragment(fragment.statement, tokens[index:end]), dialect)
            if is_aggregate:
                yield tokens[index:end]
            index = end if is_aggregate else index + 1
        else:
            index += 1


def _is_aggregate(call: Fragment, dialect: str) -> bool:
    try:
        tree = parse_sql(call, dialect)
    except StatementError:  # a keyword before parentheses, as in WHEN (...)
        return False
    return isinstance(tree, exp.AggFunc | exp.Filter | exp.WithinGroup)


def _skip_parentheses(keywords: Sequence[str], start: int) -> int:
    """Return the index after the parenthesis that closes the one at `start`."""
    depth = 0
    for index in range(start, len(keywords)):
        depth += (keywords[index] == "(") - (keywords[index] == ")")
        if depth == 0:
            return index + 1
    return len(keywords)


def _create_node_error(fragment: Fragment, node: SqlNode, message: str) -> StatementError:
    """Return an error that points at the start of `node`, or of `fragment` if the node has no position."""
    starts = [descendant.meta["start"] for descendant in node.walk() if "start" in descendant.meta]
    return create_statement_error(fragment.statement, min(starts, default=fragment.start), message)
