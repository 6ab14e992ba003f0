"""Arithmetic in conditions, on exact rational numbers wherever the operands are exact.

Integers, decimals, dates and durations are exact; dates and durations count in days. A float is exact if it prints as a
short decimal, such as a price. A row with any other float, a power or a division by zero is computed in floating point.
The choice depends on that row alone, so every partition of a table makes the same one.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from math import gcd, inf, isfinite, lcm
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from rulealg.arrays.ragged import split_range
from rulealg.arrays.types import Array, Indices
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.errors import InvalidType
from rulealg.expressions.nodes import OPERATORS, Constant, Node, Operation, evaluate_tree
from rulealg.model.items import Label, get_label_type
from rulealg_kernels.arrays import F64, I32, I64, Bools

type ColumnGetter = Callable[[Node], EncodedColumn]  # returns a leaf's value for each row that is evaluated
type _Integers = Any  # an int, an int64 array, or an object array of ints
type _Operands = dict[Node, tuple[_LabelNumbers, Indices]]  # each leaf's numbers and codes; 0-d for a constant

_MAX_DECIMALS = 9  # of a float that is exact
_MAX_SIGNIFICAND = 10**15  # a float identifies every decimal whose digits form a smaller integer
_MAX_INT64 = 2**63 - 1
_ROWS_PER_BATCH = 1 << 16  # so that the intermediate arrays stay in the processor's cache
_MICROSECOND = timedelta(microseconds=1)
_MICROSECONDS_PER_DAY = timedelta(days=1) // _MICROSECOND
_EPOCH = datetime(1970, 1, 1)
_ZONED_EPOCH = _EPOCH.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class _Rationals:
    """Each row's `numerators / denominators`, where `is_exact`. Denominators are positive."""

    numerators: _Integers
    denominators: _Integers
    is_exact: Bools  # one element for each row, or a 0-d array for all


@dataclass(frozen=True, eq=False)
class _LabelNumbers:
    """A column's labels as floats and as rationals with one denominator. A last element stands for a missing value."""

    floats: F64
    rationals: _Rationals
    has_exact_label: bool
    are_all_exact: bool


_INEXACT = _Rationals(0, 1, np.array(False))  # no row has an exact value
_label_number_cache: WeakKeyDictionary[Labels, _LabelNumbers] = WeakKeyDictionary()


def compare_numbers(comparison: Operation, get_column: ColumnGetter) -> Bools:
    """Return whether `comparison` holds in each row. It fails where an operand is missing."""
    operands = _get_operands(comparison, get_column)
    row_count = max((len(codes) for _, codes in operands.values() if codes.ndim), default=1)
    mask = np.empty(row_count, np.bool_)
    for span in split_range(row_count, _ROWS_PER_BATCH):
        batch = {leaf: (numbers, codes[span] if codes.ndim else codes) for leaf, (numbers, codes) in operands.items()}
        mask[span] = _ArithmeticEvaluator(batch).compute_comparison(comparison)
    return mask


def compute_column(expression: Node, get_column: ColumnGetter, row_count: int) -> EncodedColumn:
    """Return the value of the arithmetic `expression` in each of `row_count` rows."""
    evaluator = _ArithmeticEvaluator(_get_operands(expression, get_column))
    floats = np.broadcast_to(evaluator.compute_floats(expression), row_count)
    return _encode_numbers(evaluator.compute_rationals(expression), floats)


def sum_by_group(
    leaf: Node, values: EncodedColumn, group_indices: I32, group_count: int, *, is_mean: bool
) -> EncodedColumn:
    """Return the sum or mean of `values` in each group, without the missing ones. `leaf` names them in errors."""
    numbers = _get_label_numbers(values.labels, leaf)
    is_present = values.codes >= 0
    codes = values.codes[is_present]
    group_indices = group_indices[is_present]
    counts = np.bincount(group_indices, minlength=group_count)
    divisors = np.maximum(counts, 1) if is_mean else 1

    rationals = numbers.rationals
    numerators = _widen_integers(rationals.numerators, _get_magnitude(rationals.numerators) * _get_magnitude(counts))
    totals = np.zeros(group_count, numerators.dtype)
    np.add.at(totals, group_indices, numerators[codes])
    is_exact = counts > 0
    floats = np.full(group_count, np.nan)
    if not numbers.are_all_exact:
        is_exact[group_indices[~rationals.is_exact[codes]]] = False
        order = np.argsort(codes)  # a floating-point sum depends on the order of its terms
        float_totals = np.bincount(group_indices[order], numbers.floats[codes[order]], group_count)
        floats = np.where(counts > 0, float_totals / divisors, np.nan)
    return _encode_numbers(_Rationals(totals, _multiply_integers(rationals.denominators, divisors), is_exact), floats)


def convert_to_floats(column: EncodedColumn, tree: Node) -> F64:
    """Return the number in each row, or NaN where it is missing. `tree` names the column in errors."""
    return _get_label_numbers(column.labels, tree).floats[column.codes]


def convert_to_fractions(column: EncodedColumn, tree: Node) -> tuple[I64, int] | None:
    """Return each row's numerator, or 0, and a common denominator. Return None unless they are exact in int64."""
    numbers = _get_label_numbers(column.labels, tree)
    rationals = numbers.rationals
    if not numbers.are_all_exact or rationals.numerators.dtype != np.int64:
        return None
    return rationals.numerators[column.codes], rationals.denominators


def parse_temporal(label: Label) -> Label:
    """Return the date or datetime that ISO text spells, and any other `label` unchanged."""
    if isinstance(label, str):
        for temporal_type in (date, datetime):
            with suppress(ValueError):
                return temporal_type.fromisoformat(label)
    return label


def has_iso_dates(labels: Labels) -> bool:
    """Return whether all `labels` are ISO text, which arithmetic reads as dates or timestamps."""
    return labels.kinds == {"text"} and all(
        "-" in label and isinstance(parse_temporal(label), date) for label in labels.values
    )


def _get_operands(tree: Node, get_column: ColumnGetter) -> _Operands:
    """Return the numbers and the row codes of each distinct leaf of `tree`."""
    operands: _Operands = {}
    for leaf in dict.fromkeys(tree.walk(descend=lambda node: isinstance(node, Operation))):
        if isinstance(leaf, Constant):
            operands[leaf] = _convert_labels(Labels.from_values([leaf.value]), tree), np.zeros((), np.intp)
        elif not isinstance(leaf, Operation):
            column = get_column(leaf)
            operands[leaf] = _get_label_numbers(column.labels, tree), column.codes
    return operands


class _ArithmeticEvaluator:
    """Evaluates expression trees whose leaves are the keys of `operands`."""

    def __init__(self, operands: _Operands) -> None:
        self._operands = {
            leaf: (numbers, np.array(codes, np.intp, ndmin=1)) for leaf, (numbers, codes) in operands.items()
        }

    def compute_comparison(self, comparison: Operation) -> Bools:
        """Return whether `comparison` holds in each row: exactly where both sides are exact, or else in floats."""
        left, right = map(self.compute_rationals, comparison.operands)
        left_numerators, right_numerators = _align_numerators(left, right)
        is_exact = left.is_exact & right.is_exact
        exact_mask: Bools = OPERATORS[comparison.symbol](left_numerators, right_numerators)
        if np.all(is_exact):
            return exact_mask
        return np.where(is_exact, exact_mask, self.compute_floats(comparison))

    def compute_floats(self, tree: Node) -> Array:
        """Return the value of `tree` in each row, computed in floating point."""

        def get_leaf_floats(node: Node) -> object:
            if isinstance(node, Operation):
                return NotImplemented
            numbers, codes = self._operands[node]
            return numbers.floats.take(codes)

        values: Array = evaluate_tree(tree, get_leaf_floats)
        return values

    def compute_rationals(self, node: Node) -> _Rationals:
        """Return the exact value of `node` in the rows that have one."""
        match node:
            case Operation("**", (Operation("**", (operand, Constant(2))), Constant(0.5))):  # the form of SQL's ABS
                value = self.compute_rationals(operand)
                return replace(value, numerators=abs(value.numerators))
            case Operation("**", _):
                return _INEXACT
            case Operation(symbol, (left, right)):
                return _apply_operator(symbol, self.compute_rationals(left), self.compute_rationals(right))
        numbers, codes = self._operands[node]
        rationals = numbers.rationals
        if not numbers.has_exact_label:
            return _INEXACT
        are_all_exact = numbers.are_all_exact and codes.min(initial=0) >= 0
        is_exact = np.array(True) if are_all_exact else rationals.is_exact.take(codes)
        return _Rationals(rationals.numerators.take(codes), rationals.denominators, is_exact)


def _apply_operator(symbol: str, left: _Rationals, right: _Rationals) -> _Rationals:
    """Return the exact result of +, -, * or /. A division by zero is marked as inexact."""
    is_exact = left.is_exact & right.is_exact
    if not np.any(is_exact):
        return _INEXACT
    if symbol == "*":
        numerators = _multiply_integers(left.numerators, right.numerators)
        return _Rationals(numerators, _multiply_integers(left.denominators, right.denominators), is_exact)
    left_numerators, right_numerators = _align_numerators(left, right)
    if symbol == "/":
        if np.min(right_numerators, initial=1) > 0:
            return _Rationals(left_numerators, right_numerators, is_exact)
        is_zero = right_numerators == 0
        numerators = np.where(right_numerators < 0, -left_numerators, left_numerators)
        return _Rationals(numerators, np.where(is_zero, 1, abs(right_numerators)), is_exact & ~is_zero)
    magnitude = _get_magnitude(left_numerators) + _get_magnitude(right_numerators)
    numerators = OPERATORS[symbol](_widen_integers(left_numerators, magnitude), right_numerators)
    return _Rationals(numerators, _multiply_integers(left.denominators, _get_factors(left, right)[0]), is_exact)


def _align_numerators(left: _Rationals, right: _Rationals) -> tuple[_Integers, _Integers]:
    """Return the numerators of `left` and of `right` over a common denominator."""
    left_factor, right_factor = _get_factors(left, right)
    return _multiply_integers(left.numerators, left_factor), _multiply_integers(right.numerators, right_factor)


def _get_factors(left: _Rationals, right: _Rationals) -> tuple[_Integers, _Integers]:
    """Return the factors that bring `left` and `right` to a common denominator."""
    if isinstance(left.denominators, int) and isinstance(right.denominators, int):
        divisor = gcd(left.denominators, right.denominators)
        return right.denominators // divisor, left.denominators // divisor
    return right.denominators, left.denominators


def _multiply_integers(left: _Integers, right: _Integers) -> _Integers:
    """Return the elementwise product, as Python's ints if it could overflow int64."""
    if isinstance(right, int) and right == 1:
        return left
    magnitude = max(_get_magnitude(left), 1) * max(_get_magnitude(right), 1)
    return _widen_integers(left, magnitude) * _widen_integers(right, magnitude)


def _get_magnitude(integers: _Integers) -> int:
    """Return the largest absolute value, or 0 for an empty array."""
    if isinstance(integers, int):
        return abs(integers)
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0)))


def _widen_integers(integers: _Integers, magnitude: int) -> _Integers:
    """Return `integers` as Python's ints if a result of this `magnitude` would overflow int64."""
    return integers if magnitude <= _MAX_INT64 or isinstance(integers, int) else integers.astype(object)


def _get_label_numbers(labels: Labels, tree: Node) -> _LabelNumbers:
    """Return the cached numbers of `labels`. `tree` is named in the error for a label that is not a number."""
    numbers = _label_number_cache.get(labels)
    if numbers is None:
        numbers = _label_number_cache[labels] = _convert_labels(labels, tree)
    return numbers


def _convert_labels(labels: Labels, tree: Node) -> _LabelNumbers:
    """Convert `labels` to floats and rationals, each with a last element for a missing value."""
    array = labels.array
    if array.dtype.kind == "f":
        floats = array
        rationals = _convert_floats(array)
    elif array.dtype.kind in "biu":
        floats = array.astype(np.float64)
        numerators = array.astype(np.int64 if _get_magnitude(array) <= _MAX_INT64 else object)
        rationals = _Rationals(numerators, 1, np.ones(len(array), np.bool_))
    else:
        floats, rationals = _convert_objects(array, tree)
    numerators = np.append(rationals.numerators, 0)
    is_exact = np.append(rationals.is_exact, False)
    return _LabelNumbers(
        np.append(floats, np.nan),
        _Rationals(numerators, rationals.denominators, is_exact),
        has_exact_label=bool(rationals.is_exact.any()),
        are_all_exact=bool(rationals.is_exact.all()),
    )


def _convert_floats(floats: F64) -> _Rationals:
    """Find the short decimal that each float prints as, or the int64 that it equals."""
    significands = np.zeros(len(floats), np.int64)
    decimal_counts = np.full(len(floats), -1)
    magnitudes = np.abs(floats)
    max_scale = 10.0**_MAX_DECIMALS
    with np.errstate(over="ignore"):
        is_long = (magnitudes * max_scale < _MAX_SIGNIFICAND) & (np.rint(floats * max_scale) / max_scale != floats)
    pending = np.flatnonzero((magnitudes < _MAX_INT64) & ~is_long)
    for decimal_count in range(_MAX_DECIMALS + 1):
        values = floats[pending]
        scaled = np.rint(values * 10.0**decimal_count)
        is_match = scaled / 10.0**decimal_count == values
        if decimal_count:
            is_match &= np.abs(scaled) < _MAX_SIGNIFICAND
        significands[pending[is_match]] = scaled[is_match]
        decimal_counts[pending[is_match]] = decimal_count
        pending = pending[~is_match]
    scale = int(decimal_counts.max(initial=0))
    factors = 10 ** (scale - np.maximum(decimal_counts, 0))
    magnitude = int((np.abs(significands) * factors.astype(np.float64)).max(initial=0))
    return _Rationals(_widen_integers(significands, 2 * magnitude) * factors, 10**scale, decimal_counts >= 0)


def _convert_objects(labels: Array, tree: Node) -> tuple[F64, _Rationals]:
    """Return an object array of `labels` as floats, and as rationals over their lowest common denominator."""
    ratios = [_convert_object(label, tree) for label in labels]
    is_exact = np.array([isinstance(ratio, tuple) for ratio in ratios], np.bool_)
    floats = np.array([_divide_to_float(*ratio) if isinstance(ratio, tuple) else ratio for ratio in ratios], np.float64)
    exact_ratios = [ratio if isinstance(ratio, tuple) else (0, 1) for ratio in ratios]
    denominator = lcm(*{label_denominator for _, label_denominator in exact_ratios})
    integers = [numerator * (denominator // label_denominator) for numerator, label_denominator in exact_ratios]
    divisor = gcd(denominator, *integers)
    numerators = np.array(integers, object) // divisor
    if _get_magnitude(numerators) <= _MAX_INT64:
        numerators = numerators.astype(np.int64)
    return floats, _Rationals(numerators, denominator // divisor, is_exact)


def _convert_object(label: Label, tree: Node) -> tuple[int, int] | float:
    """Return the numerator and denominator of an exact `label`, and any other number as a float."""
    value = parse_temporal(label) if isinstance(label, str) and "-" in label else label
    if isinstance(value, date):
        timestamp = value if isinstance(value, datetime) else datetime.combine(value, time())
        value = datetime.__sub__(timestamp, _ZONED_EPOCH if timestamp.tzinfo else _EPOCH)
    if isinstance(value, timedelta):
        return int(value // _MICROSECOND), _MICROSECONDS_PER_DAY
    if get_label_type(value) != "number":
        raise InvalidType(f"Cannot compute with {label!r} in {tree}: it is not a number, a date or a duration.")
    if isinstance(value, float):
        if not isfinite(value) or abs(value) >= _MAX_INT64:
            return value
        is_short = round(value, _MAX_DECIMALS) == value and float(f"{value:.15g}") == value
        if not (is_short or value.is_integer()):
            return value
        value = Decimal(value if value.is_integer() else repr(value))
    if isinstance(value, Decimal) and not value.is_finite():
        return float(value)
    ratio: tuple[int, int] = value.as_integer_ratio()
    return ratio


def _divide_to_float(numerator: int, denominator: int) -> float:
    """Return the nearest float to a quotient, which is infinite if it overflows."""
    try:
        return numerator / denominator
    except OverflowError:
        return inf if numerator > 0 else -inf


def _encode_numbers(rationals: _Rationals, floats: F64) -> EncodedColumn:
    """Encode `rationals` where they are exact, and `floats` elsewhere. A quotient becomes the nearest float."""
    is_exact: Bools = np.broadcast_to(rationals.is_exact, len(floats))
    numerators = np.broadcast_to(rationals.numerators, len(floats))[is_exact]
    denominators = rationals.denominators
    if isinstance(denominators, int):
        scale = next((10**power for power in range(_MAX_DECIMALS + 1) if 10**power % denominators == 0), None)
        if scale is None or _get_magnitude(numerators) * (scale // denominators) >= _MAX_SIGNIFICAND:
            return _encode_fractions(numerators, denominators, is_exact, floats)
    else:
        denominators = np.broadcast_to(denominators, len(floats))[is_exact]
    values = floats.copy()
    if max(_get_magnitude(numerators), _get_magnitude(denominators)) < _MAX_SIGNIFICAND:
        values[is_exact] = numerators / denominators
        return EncodedColumn.from_values(values)
    labels = values.astype(object)
    labels[is_exact] = np.frompyfunc(_make_quotient, 2, 1)(numerators, denominators)
    return EncodedColumn.from_values(labels)


def _make_quotient(numerator: int, denominator: int) -> float | Fraction:
    """Return the nearest float, unless that is too large to have a fractional part."""
    is_large = abs(numerator) >= _MAX_SIGNIFICAND * denominator
    return Fraction(numerator, denominator) if is_large else numerator / denominator


def _encode_fractions(numerators: _Integers, denominator: int, is_exact: Bools, floats: F64) -> EncodedColumn:
    """Encode numbers that no float identifies: `numerators` are those of the rows where `is_exact`."""
    distinct_numerators, exact_codes = np.unique(numerators, return_inverse=True)
    labels = distinct_numerators.tolist()
    if denominator != 1:
        labels = [Fraction(numerator, denominator) for numerator in labels]
    inexact = EncodedColumn.from_values(floats[~is_exact])
    codes = np.empty(len(floats), np.int32)
    codes[is_exact] = exact_codes
    codes[~is_exact] = lookup_codes(np.arange(len(inexact.labels)) + len(labels), inexact.codes)
    return EncodedColumn.from_codes(labels + inexact.labels.values, codes)
