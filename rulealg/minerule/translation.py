"""Translate plain SQL conditions to the library's own, which rules can keep and test on other data."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from sqlglot import exp

from rulealg import agg
from rulealg.data.arithmetic import has_iso_dates, parse_temporal
from rulealg.data.labels import EncodedColumn
from rulealg.errors import RulealgError
from rulealg.expressions.conditions import ColumnExpression, Condition, col
from rulealg.expressions.nodes import OPERATORS, Constant
from rulealg.expressions.provisos import body_col, head_col
from rulealg.minerule.conjuncts import Conjunct, SqlNode

COLUMN_BUILDERS = {None: col, "body": body_col, "head": head_col}  # by side
# Each comparison and its opposite. NOT moves inwards, so that a test of NULL fails either way, as in SQL.
COMPARISONS: dict[type, tuple[str, str]] = {
    exp.EQ: ("==", "!="), exp.NEQ: ("!=", "=="), exp.LT: ("<", ">="), exp.LTE: ("<=", ">"), exp.GT: (">", "<="),
    exp.GTE: (">=", "<"),
}  # fmt: skip
_DUAL_CONNECTIVES = {"&": "|", "|": "&"}  # by De Morgan's laws
_ARITHMETIC: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_AGGREGATES: dict[type, Callable[[ColumnExpression], ColumnExpression]] = {
    exp.Count: agg.count,
    exp.Sum: agg.sum,
    exp.Avg: agg.mean,
    exp.Min: agg.min,
    exp.Max: agg.max,
}
_DURATION_PATTERN = re.compile(r"(-?\d{1,6}) (week|day|hour|minute|second)s?", re.IGNORECASE)
_TIMESTAMP_TYPES = ("timestamp", "timestampntz", "datetime")


type _Value = Any
"""A `ColumnExpression` or a constant. Python's operators raise TypeError for a pair that has no translation."""


class _NotPlainError(Exception):
    """The library's conditions cannot express this SQL."""


def has_plain_syntax(conjunct: Conjunct, dialect: str) -> bool:
    """Return whether `conjunct` has a translation for some column types."""
    float_column = EncodedColumn.from_values(np.empty(0))
    columns = {reference.name: float_column for reference in conjunct.references.values()}
    return translate_conjunct(conjunct, columns, dialect) is not None


def translate_conjunct(
    conjunct: Conjunct, columns: Mapping[str, EncodedColumn], dialect: str, *, uses_floats: bool = False
) -> Condition | None:
    """Return the library's form of `conjunct`, or None if it has none.

    Arithmetic on a column of fractional floats is in floating point if `uses_floats`, and otherwise in decimals.
    """
    if any(reference.name not in columns for reference in conjunct.references.values()):
        return None
    try:
        return _Translator(conjunct, columns, dialect, uses_floats=uses_floats).translate_test(conjunct.tree)
    except _NotPlainError, RulealgError, ArithmeticError, TypeError, ValueError:  # as in 1 / 0 or 'a' < 1
        return None
    except RecursionError:
        raise conjunct.create_error(conjunct.tree, "This condition is nested too deeply.") from None


class _Translator:
    """Converts the syntax tree of one conjunct. See `translate_conjunct`."""

    def __init__(
        self, conjunct: Conjunct, columns: Mapping[str, EncodedColumn], dialect: str, *, uses_floats: bool
    ) -> None:
        self._conjunct = conjunct
        self._columns = columns
        self._dialect = dialect
        self._uses_floats = uses_floats

    def translate_test(self, node: SqlNode, *, negated: bool = False) -> Condition:
        """Return the boolean expression `node` as a condition or, if `negated`, its negation with NOT moved inwards."""

        def join_tests(symbol: str, tests: Iterable[Condition]) -> Condition:
            joined: Condition = reduce(OPERATORS[_DUAL_CONNECTIVES[symbol] if negated else symbol], tests)
            return joined

        def compare_with(comparison: type, other: SqlNode) -> Condition:
            symbol, opposite_symbol = COMPARISONS[comparison]
            return self._translate_comparison(opposite_symbol if negated else symbol, node.this, other)

        match node:
            case exp.Paren():
                return self.translate_test(node.this, negated=negated)
            case exp.Not():
                return self.translate_test(node.this, negated=not negated)
            case exp.And() | exp.Or():
                tests = (self.translate_test(part, negated=negated) for part in node.flatten())
                return join_tests("&" if isinstance(node, exp.And) else "|", tests)
            case exp.Between() if not node.args.get("symmetric"):
                bounds = compare_with(exp.GTE, node.args["low"]), compare_with(exp.LTE, node.args["high"])
                return join_tests("&", bounds)
            case exp.In() if node.expressions:
                return join_tests("|", (compare_with(exp.EQ, element) for element in node.expressions))
            case exp.Is() if isinstance(node.expression, exp.Null):
                value = self._translate_value(node.this)
                is_column = isinstance(node.this, exp.Column | exp.AggFunc)
                is_null = value.is_null() if is_column else ~_as_condition(value == value)  # NULL equals nothing
                return ~is_null if negated != bool(node.args.get("negate")) else is_null
            case _ if type(node) in COMPARISONS:
                return compare_with(type(node), node.expression)
        return _as_condition(self._translate_value(node) == (not negated))

    def _translate_comparison(self, symbol: str, *nodes: SqlNode) -> Condition:
        """Compare the values of two `nodes` with the operator `symbol`."""
        values = list(map(self._translate_value, nodes))
        kinds = [self._get_kinds(node) for node in nodes]
        if any("datetime" in node_kinds for node_kinds in kinds):
            values = list(map(_convert_to_midnight, values, kinds))
        return _as_condition(OPERATORS[symbol](*values))

    def _translate_value(self, node: SqlNode) -> _Value:
        """Return the value expression `node` as a `ColumnExpression` or a constant, or raise `_NotPlainError`."""
        match node:
            case exp.Paren():
                return self._translate_value(node.this)
            case exp.Literal():
                return node.this if node.is_string else _parse_number(node.this)
            case exp.Boolean():
                return node.this
            case exp.Neg():
                return -self._translate_operand(node.this)
            case exp.Abs():
                return (self._translate_operand(node.this) ** 2) ** 0.5
            case exp.Cast() if node.this.is_string:
                return _translate_temporal_cast(node)
            case exp.Interval():
                return _translate_interval(node)
            case exp.Column():
                reference = self._conjunct.get_reference(node)
                return COLUMN_BUILDERS[reference.side](reference.name)
            case exp.Count() if node.this is None or isinstance(node.this, exp.Star | exp.Literal):
                return agg.count()
            case exp.Count() if isinstance(node.this, exp.Distinct) and len(node.this.expressions) == 1:
                return agg.n_unique(_require_column(self._translate_value(node.this.expressions[0])))
            case _ if type(node) in _AGGREGATES and not node.expressions:
                translate = self._translate_operand if isinstance(node, exp.Sum | exp.Avg) else self._translate_value
                return _AGGREGATES[type(node)](_require_column(translate(node.this)))
            case _ if type(node) in _ARITHMETIC and not self._is_integer_division(node):
                return self._translate_arithmetic(node)
        raise _NotPlainError

    def _translate_arithmetic(self, node: SqlNode) -> _Value:
        """Translate `+`, `-`, `*` or `/`. Two numeric constants are folded exactly, as decimals."""
        apply_operator = OPERATORS[_ARITHMETIC[type(node)]]
        operands = (self._translate_operand(node.this), self._translate_operand(node.expression))
        if any(isinstance(operand, ColumnExpression) for operand in operands):
            return apply_operator(*operands)
        if not all(type(operand) in (int, float) for operand in operands):
            raise _NotPlainError
        result = apply_operator(*(Fraction(repr(operand)) for operand in operands))
        return int(result) if result.is_integer() else float(result)

    def _translate_operand(self, node: SqlNode) -> _Value:
        """Translate an operand of arithmetic. `** 1` converts a column to floating point, if `uses_floats` asks."""
        value = self._translate_value(node)
        if not (self._uses_floats and isinstance(node.unnest(), exp.Column | exp.Min | exp.Max)):
            return value
        has_floats = any(column.labels.array.dtype.kind == "f" for column in self._get_columns(node))
        return value**1 if has_floats else value

    def _is_integer_division(self, node: SqlNode) -> bool:
        """Return whether `node` may truncate, as `/` does on integers in SQLite and PostgreSQL."""
        return isinstance(node, exp.Div) and self._dialect != "duckdb" and self._may_be_integer(node)

    def _may_be_integer(self, node: SqlNode) -> bool:
        """Return whether the engine may give `node` an integer type."""
        match node:
            case exp.Literal():
                return bool(node.this.isdigit())
            case exp.Column():
                labels = self._columns[self._conjunct.get_reference(node).name].labels
                is_decimal = any(isinstance(label, Decimal) for label in labels.array[:1])
                return not (labels.array.dtype.kind == "f" or is_decimal or has_iso_dates(labels))
            case exp.Count():
                return True
        return not isinstance(node, exp.Avg) and all(map(self._may_be_integer, node.iter_expressions()))

    def _get_columns(self, node: SqlNode) -> list[EncodedColumn]:
        return [self._columns[reference.name] for reference in self._conjunct.get_references(node)]

    def _get_kinds(self, node: SqlNode) -> set[str]:
        """Return the kinds of the values of `node`, as far as they tell a date from a timestamp."""
        kinds = {kind for column in self._get_columns(node) for kind in column.labels.kinds}
        return kinds | {"datetime"} if "date" in kinds and node.find(exp.Interval) else kinds


def _translate_temporal_cast(cast: exp.Cast) -> str:
    """Return the cast of a string to a date or a timestamp as ISO text, which the library compares as one."""
    text: str = cast.this.this
    value = parse_temporal(text)
    if not isinstance(value, date):
        raise _NotPlainError
    if cast.to.is_type("date"):
        return date(value.year, value.month, value.day).isoformat()
    has_time_zone = isinstance(value, datetime) and value.tzinfo is not None
    target_types = ("timestamptz",) if has_time_zone else _TIMESTAMP_TYPES
    if not cast.to.is_type(*target_types) or cast.to.expressions:  # a precision, as in TIMESTAMP(0), would round
        raise _NotPlainError
    return text


def _translate_interval(interval: exp.Interval) -> timedelta:
    """Return an INTERVAL in weeks or a smaller unit. A month has no fixed length, and so no translation."""
    match = _DURATION_PATTERN.fullmatch(f"{interval.name} {interval.text('unit')}".strip())
    if match is None:
        raise _NotPlainError
    amount, unit = match.groups()
    return timedelta(**{f"{unit.lower()}s": int(amount)})


def _convert_to_midnight(value: _Value, kinds: set[str]) -> _Value:
    """Make a date its midnight, as SQL does beside a timestamp. In the library, it would stand for its whole day."""
    if isinstance(value, ColumnExpression):
        return value + 0 if kinds == {"date"} else value  # arithmetic converts a date to a timestamp
    day = parse_temporal(value)
    return datetime.combine(day, time()) if type(day) is date else value


def _parse_number(text: str) -> int | float:
    return int(text) if text.isdigit() else float(text)


def _require_column(value: object) -> ColumnExpression:
    if not isinstance(value, ColumnExpression):
        raise _NotPlainError
    return value


def _as_condition(value: Condition | bool) -> Condition:
    return value if isinstance(value, Condition) else Condition(Constant(value))
