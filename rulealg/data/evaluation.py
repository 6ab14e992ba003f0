"""Evaluate any `col` expression or condition to a column. A condition gives booleans, none of which is missing."""

from collections.abc import Mapping
from datetime import date
from fractions import Fraction
from functools import cache

import numpy as np

from rulealg.data.arithmetic import ColumnGetter, compute_column, has_iso_dates
from rulealg.data.clusters.row_groups import RowGroups, evaluate_proviso_condition
from rulealg.data.label_functions import apply_label_function, substitute_label_functions
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.selection import create_column_view, evaluate_condition, get_operand_values
from rulealg.data.source import LazyColumn
from rulealg.data.view import View
from rulealg.errors import InvalidType
from rulealg.expressions.conditions import Condition, DatePart, is_condition
from rulealg.expressions.hints import reject_sided_columns
from rulealg.expressions.nodes import Constant, Node, Operation
from rulealg.expressions.pattern_aggregates import check_no_pattern_aggregates
from rulealg.expressions.provisos import Aggregate, has_aggregate
from rulealg_kernels.arrays import Bools

_MAX_EXACT_INTEGER = 2**53  # of a float


def evaluate_on_columns(node: Node, columns: Mapping[str, LazyColumn], row_count: int) -> EncodedColumn:
    """Return the value of `node` in each of the `row_count` rows of `columns`. Errors are as for `Database.where`."""
    return evaluate_on_rows(node, create_column_view(columns, row_count))


def evaluate_on_rows(node: Node, view: View) -> EncodedColumn:
    """Return the value of `node` in each row of `view`. An aggregate is over the rows of that row's transaction."""
    check_no_pattern_aggregates(node)
    reject_sided_columns(node, ())
    if is_condition(node) and not has_aggregate(node):
        return encode_mask(evaluate_condition(Condition(node), view))

    def get_leaf(leaf: Node) -> EncodedColumn:
        if isinstance(leaf, Aggregate):
            transactions = RowGroups(view, view.transaction_indices, "transaction")
            values = _convert_fractions(transactions.get_group_values(leaf))
            if (
                leaf.function == "sum"
                and leaf.argument is not None
                and _has_integers(evaluate_on_rows(leaf.argument, view))
            ):
                values = _convert_to_integers(values)
            return values.take(view.transaction_indices)
        return evaluate_on_rows(leaf, view) if is_condition(leaf) else get_operand_values(leaf, view)

    return evaluate_expression(node, get_leaf, len(view.transaction_indices))


def evaluate_expression(node: Node, get_leaf: ColumnGetter, length: int) -> EncodedColumn:
    """Return the value of `node` at `length` positions, such as rows or transactions.

    Parameters
    ----------
    node : Node
        An expression or a condition. In a condition, a label that the data lacks matches nothing.
    get_leaf : callable
        Returns the values of a node that `iterate_leaves` yields, as `RowGroups.get_group_values` does.
    length : int
        The number of positions.

    Raises
    ------
    InvalidType
        If arithmetic gives a point in time. A difference of two is a number of days.
    """
    if is_condition(node):
        return encode_mask(evaluate_proviso_condition(node, get_leaf, length))
    if isinstance(node, DatePart) and has_aggregate(node):
        return apply_label_function(node, evaluate_expression(node.column, get_leaf, length))
    if not isinstance(node, Operation):
        return get_leaf(node)
    tree, get_column = substitute_label_functions(node, cache(get_leaf))
    if _count_time_points(tree, get_column):
        raise InvalidType(
            f"{node} is a point in time, which arithmetic can only compare.",
            hint="Subtract another date to get a number of days, or take a part such as .dt.month.",
        )
    values = _convert_fractions(compute_column(tree, get_column, length))
    return _convert_to_integers(values) if _is_integer_arithmetic(tree, get_column) else values


def encode_mask(mask: Bools) -> EncodedColumn:
    """Return `mask` as a column with the labels False and True."""
    return EncodedColumn(Labels(np.array([False, True])), mask.astype(np.int32))


def _count_time_points(node: Node, get_column: ColumnGetter) -> int:
    """Return the number of dates that `node` adds, minus the number that it subtracts."""
    match node:
        case Operation(symbol, (left, right)):
            left_count = _count_time_points(left, get_column)
            right_count = _count_time_points(right, get_column)
            return left_count - right_count if symbol == "-" else left_count + right_count
        case Constant(value):
            return int(isinstance(value, date | str))
    labels = get_column(node).labels
    return int(bool(labels.kinds & {"date", "datetime"}) or has_iso_dates(labels))


def _is_integer_arithmetic(node: Node, get_column: ColumnGetter) -> bool:
    """Return whether `node` only adds, subtracts and multiplies integers."""
    match node:
        case Operation(symbol, operands):
            return symbol in ("+", "-", "*") and all(_is_integer_arithmetic(part, get_column) for part in operands)
        case Constant(value):
            return isinstance(value, int)
    return _has_integers(get_column(node))


def _has_integers(column: EncodedColumn) -> bool:
    return column.labels.array.dtype.kind in "biu"


def _convert_to_integers(column: EncodedColumn) -> EncodedColumn:
    """Return `column`, whose labels are whole numbers, with an integer dtype if they are floats."""
    array = column.labels.array
    if array.dtype.kind != "f" or np.abs(array).max(initial=0) > _MAX_EXACT_INTEGER:
        return column
    return EncodedColumn(Labels(array.astype(np.int64)), column.codes)


def _convert_fractions(column: EncodedColumn) -> EncodedColumn:
    """Return `column` with the nearest float in place of each `Fraction`, which neither frames nor files can hold."""
    array = column.labels.array
    if array.dtype != object or Fraction not in map(type, array):
        return column
    return EncodedColumn.from_codes([float(label) for label in array], column.codes)
