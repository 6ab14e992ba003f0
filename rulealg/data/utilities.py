"""Compute the utility of each row from a column, or from arithmetic on columns."""

from collections.abc import Callable
from decimal import Decimal
from math import inf

import numpy as np

from rulealg.arrays.fixed_point import MAX_EXACT_DECIMALS, MAX_FRACTIONAL_TOTAL, FixedPointArray, check_total
from rulealg.data.label_functions import apply_label_function
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.errors import InvalidType, InvalidValue
from rulealg.expressions.conditions import ColumnExpression, ColumnReference, DatePart
from rulealg.expressions.nodes import OPERATORS, Constant, Node, Operation
from rulealg.expressions.provisos import collect_column_names
from rulealg_kernels.arrays import Bools

type RowDescriber = Callable[[int], str]
"""Formats the index of a row for an error message."""

_MAX_INT64_DECIMALS = 18  # a higher power of ten exceeds int64


def convert_utilities(column: EncodedColumn, name: str, describe_row: RowDescriber) -> FixedPointArray:
    """Return the numbers of `column` as fixed-point decimals.

    Raises
    ------
    InvalidValue
        If a row has no finite number, or if the total overflows. The message refers to the column as `name`.
    """
    is_invalid = _mark_invalid_labels(column.labels)
    invalid_rows = np.flatnonzero(lookup_codes(is_invalid, column.codes, True))
    if len(invalid_rows):
        row = int(invalid_rows[0])
        code = column.codes[row]
        value = "missing" if code < 0 else repr(column.labels.values[code])
        raise InvalidValue(f"A utility must be a number, but {name} is {value} in {describe_row(row)}.")

    numbers = np.where(is_invalid, 0, column.labels.array)  # no row has an invalid label
    check_total(max(map(abs, numbers.tolist()), default=0), decimals=0)
    integers = numbers.astype(np.int64)
    if np.all(integers == numbers):
        return FixedPointArray(integers[column.codes])
    floats = numbers.astype(np.float64)
    total = float(np.abs(floats)[column.codes].sum())
    return FixedPointArray.from_floats(floats, total).take(column.codes)


def _mark_invalid_labels(labels: Labels) -> Bools:
    """Return a mask of the labels that are not finite numbers."""
    if labels.array.dtype != object:
        return ~np.isfinite(labels.array)
    flags = [not isinstance(label, int | float | Decimal) or abs(label) == inf for label in labels.array]
    return np.array(flags, np.bool_)


def evaluate_utility(
    utility: object, get_column: Callable[[str], EncodedColumn], describe_row: RowDescriber
) -> FixedPointArray:
    """Return the value of `utility` in each row.

    Sums, differences and products are exact if their decimal places fit. Quotients and powers are rounded.

    Parameters
    ----------
    utility : str or ColumnExpression
        The name of a column, or an arithmetic expression over columns.
    get_column : callable
        Returns a column by its name.
    describe_row : callable
        Formats the index of a row for an error message.
    """
    if not isinstance(utility, str | ColumnExpression):
        raise InvalidType(
            f'utility must be a column\'s name, or an expression like col("a") * col("b"); got {utility!r:.80}.',
            parameter="utility",
        )

    def get_operand(node: ColumnReference | DatePart) -> EncodedColumn:
        return (
            apply_label_function(node, get_operand(node.column))
            if isinstance(node, DatePart)
            else get_column(node.name)
        )

    def evaluate_node(node: Node) -> FixedPointArray:
        if isinstance(node, DatePart):
            return convert_utilities(get_operand(node), repr(node), describe_row)
        if isinstance(node, ColumnReference):
            return convert_utilities(get_column(node.name), repr(node.name), describe_row)
        if isinstance(node, Constant):
            return convert_utilities(EncodedColumn.from_values([node.value]), "a constant", lambda row: repr(utility))
        assert isinstance(node, Operation)
        left, right = map(evaluate_node, node.operands)
        if node.symbol in ("+", "-", "*"):
            exact_result = _apply_exactly(node.symbol, left, right)
            if exact_result is not None:
                return exact_result
        with np.errstate(all="ignore"):
            floats = OPERATORS[node.symbol](left.values.astype(np.float64), right.values.astype(np.float64))
        return convert_utilities(EncodedColumn.from_values(floats), repr(node), describe_row)

    return evaluate_node(ColumnReference(utility) if isinstance(utility, str) else utility.node)


def _apply_exactly(symbol: str, left: FixedPointArray, right: FixedPointArray) -> FixedPointArray | None:
    """Return the exact sum, difference or product, or None if it has too many decimal places and may be rounded."""
    if symbol == "*":
        decimals = left.decimal_places + right.decimal_places
        left_scale = right_scale = 1
    else:
        decimals = max(left.decimal_places, right.decimal_places)
        left_scale = 10 ** (decimals - left.decimal_places)
        right_scale = 10 ** (decimals - right.decimal_places)
    left_magnitudes = np.abs(left.units) * float(left_scale)
    right_magnitudes = np.abs(right.units) * float(right_scale)
    bounds = left_magnitudes * right_magnitudes if symbol == "*" else left_magnitudes + right_magnitudes
    total_units = float(bounds.sum())

    is_rounded = left.is_rounded or right.is_rounded
    can_round = is_rounded or decimals > MAX_EXACT_DECIMALS
    if can_round and (total_units >= MAX_FRACTIONAL_TOTAL or decimals > _MAX_INT64_DECIMALS):
        return None
    check_total(total_units, decimals)
    units = OPERATORS[symbol](left.units * left_scale, right.units * right_scale)
    return FixedPointArray(units, decimals, is_rounded)


def get_utility_columns(utility: object) -> set[str]:
    """Return the names of the columns that a `utility` argument reads."""
    if isinstance(utility, str):
        return {utility}
    return collect_column_names(utility.node) if isinstance(utility, ColumnExpression) else set()
