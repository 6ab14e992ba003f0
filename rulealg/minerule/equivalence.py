"""Shortcuts that show, from the fetched columns, that a translated condition needs no evaluation by the engine."""

from collections.abc import Mapping
from decimal import Decimal

import numpy as np
from sqlglot import exp

from rulealg.data.arithmetic import has_iso_dates
from rulealg.data.labels import EncodedColumn
from rulealg.minerule.comparability import ColumnProbe
from rulealg.minerule.conjuncts import Conjunct, SqlNode
from rulealg.minerule.translation import COMPARISONS

_MAX_EXACT_INTEGER = 2**24  # a column of integers may have any numeric type, and all of them hold these exactly
# The result types of the arithmetic that is exact, and the same, in every engine that has those types.
_RESULT_TYPES: dict[tuple[type, str | None, str | None], str] = {
    (exp.Add, "number", "number"): "number",
    (exp.Sub, "number", "number"): "number",
    (exp.Add, "date", "number"): "date",
    (exp.Sub, "date", "number"): "date",
    (exp.Sub, "date", "date"): "number",
    (exp.Add, "datetime", "duration"): "datetime",
    (exp.Sub, "datetime", "duration"): "datetime",
    (exp.Sub, "datetime", "datetime"): "duration",
}


def needs_library_types(conjunct: Conjunct, columns: Mapping[str, EncodedColumn], dialect: str) -> bool:
    """Return whether `conjunct` relies on a type that the engine lacks.

    Those are ordered categories, mixed types, ISO text in date arithmetic, and the results of sqlite3's converters.
    """
    used_columns = [columns[reference.name] for reference in conjunct.references.values()]
    if dialect == "sqlite" and any(column.labels.kinds & {"date", "datetime", "time"} for column in used_columns):
        return True
    if dialect != "sqlite" and any(len(column.labels.kinds) > 1 for column in used_columns):
        return True
    for node in conjunct.tree.find_all(exp.Add, exp.Sub):
        if any(has_iso_dates(columns[reference.name].labels) for reference in conjunct.get_references(node)):
            return True
    return any(column.order is not None for column in used_columns)


def depends_on_row_order(conjunct: Conjunct, probe: ColumnProbe) -> bool:
    """Return whether `conjunct` tests sums of floats, so that the engine can differ only by rounding."""
    names = {reference.name for reference in conjunct.references.values()}
    functions = {operand.call[0].keyword if operand.call else None for operand in conjunct.operands}
    return (
        functions <= {"SUM", "AVG", "COUNT"}
        and functions != {"COUNT"}
        and conjunct.tree.find(exp.Div) is None
        and any(probe.columns[name].labels.array.dtype.kind == "f" for name in names)
        and all(not probe.columns[name].has_missing or probe.has_same_equality(name) for name in names)
    )


def is_equivalent(conjunct: Conjunct, probe: ColumnProbe) -> bool:
    """Return True only if the engine is certain to give what the translation of `conjunct` gives."""
    return _EquivalenceChecker(conjunct, probe).is_exact_test(conjunct.tree)


class _EquivalenceChecker:
    """Finds the nodes of a conjunct that are *exact*: certain to have the same value in the engine and the library."""

    def __init__(self, conjunct: Conjunct, probe: ColumnProbe) -> None:
        self._conjunct = conjunct
        self._probe = probe

    def is_exact_test(self, node: SqlNode) -> bool:
        """Return whether the boolean expression `node` is exact."""
        match node:
            case exp.Paren() | exp.Not():
                return self.is_exact_test(node.this)
            case exp.And() | exp.Or():
                return all(map(self.is_exact_test, node.flatten()))
            case exp.Between():
                return all(self._is_exact_comparison(node.this, node.args[bound]) for bound in ("low", "high"))
            case exp.In():
                return all(self._is_exact_comparison(node.this, value, is_ordering=False) for value in node.expressions)
            case exp.Is():
                return self._get_exact_type(node.this) is not None
            case _ if type(node) in COMPARISONS:
                is_ordering = not isinstance(node, exp.EQ | exp.NEQ)
                return self._is_exact_comparison(node.this, node.expression, is_ordering=is_ordering)
        return False

    def _is_exact_comparison(self, left: SqlNode, right: SqlNode, *, is_ordering: bool = True) -> bool:
        """Return whether comparing `left` with `right`, by order or else by equality, is exact."""
        if not is_ordering and (self._is_label_of(right, left) or self._is_label_of(left, right)):
            return True
        left_type = self._get_exact_type(left)
        if left_type is not None and left_type == self._get_exact_type(right):
            return True
        name = self._get_compared_column(left)
        if name is None or name != self._get_compared_column(right):
            return False
        needs_order = is_ordering or left.find(exp.AggFunc) or right.find(exp.AggFunc)  # MIN and MAX use the order
        return self._probe.has_same_order(name) if needs_order else self._probe.has_same_equality(name)

    def _is_label_of(self, literal: SqlNode, column: SqlNode) -> bool:
        """Return whether `literal` spells a label of `column`, and so is that value in any of the engine's types."""
        if not (literal.is_string and isinstance(column, exp.Column)):
            return False
        name = self._get_name(column)
        labels = self._probe.columns[name].labels
        return labels.kinds == {"text"} and literal.name in labels.codes and self._probe.has_same_equality(name)

    def _get_exact_type(self, node: SqlNode) -> str | None:
        """Return "number", "date", "datetime" or "duration" if the value of `node` is exact, and otherwise None."""
        match node:
            case exp.Paren() | exp.Min() | exp.Max():
                return self._get_exact_type(node.this)
            case exp.Neg() | exp.Abs() | exp.Sum():
                return "number" if self._get_exact_type(node.this) == "number" else None
            case exp.Literal():
                return "number" if node.is_int and int(node.this) < _MAX_EXACT_INTEGER else None
            case exp.Interval():
                return "duration"
            case exp.Column():
                name = self._get_name(node)
                column_type = _get_column_type(self._probe.columns[name])
                may_hide_nan = column_type == "number" and self._probe.columns[name].has_missing
                return None if may_hide_nan and not self._probe.has_same_equality(name) else column_type
            case exp.Count():
                argument = node.this.expressions[0] if isinstance(node.this, exp.Distinct) else node.this
                if isinstance(argument, exp.Column):
                    return "number" if self._probe.has_same_equality(self._get_name(argument)) else None
                return "number" if isinstance(argument, exp.Star) else None
            case exp.Add() | exp.Sub():
                left_type = self._get_exact_type(node.this)
                right_type = self._get_exact_type(node.expression)
                return _RESULT_TYPES.get((type(node), left_type, right_type))
        return None

    def _get_compared_column(self, node: SqlNode) -> str | None:
        """Return the name of the column that `node` is, or is the MIN or MAX of."""
        node = node.unnest()
        column = node.this if isinstance(node, exp.Min | exp.Max) else node
        return self._get_name(column) if isinstance(column, exp.Column) else None

    def _get_name(self, column: exp.Column) -> str:
        return self._conjunct.get_reference(column).name


def _get_column_type(column: EncodedColumn) -> str | None:
    """Return "number", "date" or "datetime" if every engine holds the labels of `column` exactly, or else None."""
    array = column.labels.array
    if not len(array) or column.is_category:
        return None
    if array.dtype.kind in "iu":
        return "number" if np.abs(array[[0, -1]].astype(np.float64)).max() < _MAX_EXACT_INTEGER else None
    if array.dtype == object and set(map(type, array)) == {Decimal}:
        return "number" if array[0].is_finite() and array[-1].is_finite() else None
    if column.labels.kinds in ({"date"}, {"datetime"}) and getattr(array[-1], "tzinfo", None) is None:
        return next(iter(column.labels.kinds))
    return None
