"""The value of a subgroup target in each transaction, and its fixed-point statistics, which the kernels sum."""

from dataclasses import dataclass
from math import frexp, ldexp, sqrt
from typing import NamedTuple

import numpy as np

from rulealg.arrays.ragged import indices_to_mask
from rulealg.arrays.types import Array
from rulealg.data.labels import lookup_codes
from rulealg.data.matching import resolve_pattern_items
from rulealg.data.selection import evaluate_condition
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue, UnknownLabel
from rulealg.expressions.conditions import (
    ColumnReference,
    Condition,
    HasItems,
    IsNull,
    get_base_column,
    iterate_references,
)
from rulealg.expressions.nodes import Constant, Operation
from rulealg.model.items import Item, Missing, strip_negation
from rulealg.model.subgroups import Target
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import F64, I32, I64, Bools

MAX_MAGNITUDE = 1e100  # of a numeric target, so that the sum of its squares is finite

_SUM_BITS = 61  # of a fixed-point sum, which leaves int64 a margin for the sign and for rounding
_MIN_FLOAT_EXPONENT = -1074

# The columns of the statistics of a transaction.
_WEIGHT, _TOTAL, _SQUARES, _BOUND_SQUARES = range(4)


class TargetBaseline(NamedTuple):
    """The statistics of a target over all transactions that have a value for it. A class counts as 1 or 0.

    Attributes
    ----------
    n : int
        The weighted number of those transactions.
    center : float
        The value that is subtracted from each target value in all the fields below.
    total, sum_of_squares : float
        The weighted sums of the centered values and of their squares.
    minimum, maximum : float
        The range of the centered values.
    unit, square_unit : float
        The values of one unit in the fixed-point sums of centered values and of their squares.
    """

    n: int
    center: float
    total: float
    sum_of_squares: float
    minimum: float
    maximum: float
    unit: float
    square_unit: float


@dataclass(frozen=True, eq=False)
class TargetValues:
    """The values of a target in the transactions of a view.

    Attributes
    ----------
    is_known : ndarray of bool
        For each transaction of the view, whether it has a target value.
    values : ndarray
        The value in each of those transactions: a boolean for a class, and otherwise a float.
    weights : ndarray of int64
        The weight of each of those transactions.
    """

    is_known: Bools
    values: Array
    weights: I64

    @classmethod
    def from_target(cls, target: Target, view: View, *, allow_unknown_class: bool = False) -> TargetValues:
        """Evaluate `target`, which is the name of a numeric column or a condition.

        With `allow_unknown_class`, a class whose label the data lacks is false everywhere, and is not an error. That
        is for subgroups that were mined from other data.
        """
        values: Array
        if isinstance(target, str):
            values = _get_numeric_values(view, target)
            has_value = ~np.isnan(values)
        else:
            has_value = _mark_defined_transactions(target, view)
            values = _evaluate_class(target, view, allow_unknown_class)
        weights = np.ones(has_value.sum(), np.int64) if view.weights is None else view.weights[has_value]
        return cls(has_value, values[has_value], weights)

    @property
    def is_class(self) -> bool:
        """Whether the target is a condition, and not a number."""
        return self.values.dtype == np.bool_

    @cached
    def descending_order(self) -> I64:
        """The indices that sort `values` in descending order. For a class, which needs no order, the identity."""
        return np.arange(len(self.values)) if self.is_class else np.argsort(-self.values)

    def compute_statistics(self, sign: float = 0, order: I64 | slice = slice(None)) -> tuple[TargetBaseline, I64]:
        """Return the baseline, and the statistics of each transaction as integers, whose sums are exact.

        Parameters
        ----------
        sign : float, default 0
            1 or -1 if only means above or below the overall mean are searched for, and 0 for both.
        order : ndarray or slice, optional
            The order of the transactions in the result.

        Returns
        -------
        baseline : TargetBaseline
            The totals, and the fixed-point units.
        statistics : ndarray of int64
            A row for each of `values`, with four columns: the weight; the weighted centered value; its weighted square;
            and, for pruning bounds, the weighted squared deviation from the mean, or 0 if that opposes `sign`.
        """
        weights = self.weights[order]
        total_weight = int(self.weights.sum())
        statistics = np.zeros((len(weights), 4), np.int64)
        statistics[:, _WEIGHT] = weights
        if self.is_class or not total_weight:
            positive_weights = weights * self.values[order]
            statistics[:, _TOTAL] = statistics[:, _SQUARES] = positive_weights
            total = float(positive_weights.sum())
            return TargetBaseline(total_weight, 0.0, total, total, 0.0, 1.0, unit=1.0, square_unit=1.0), statistics

        sorted_values = self.values[self.descending_order]
        median = float(sorted_values[len(sorted_values) // 2])  # one of the values, so that integers stay exact
        float_squares = float((self.weights[self.descending_order] * (sorted_values - median) ** 2).sum())
        unit = _choose_unit(sqrt(total_weight * float_squares))  # bounds any sum, by the Cauchy-Schwarz inequality
        square_unit = _choose_unit(float_squares)

        centered_values = self.values[order] - median
        statistics[:, _TOTAL] = np.rint(weights * centered_values / unit)
        statistics[:, _SQUARES] = np.rint(weights * centered_values**2 / square_unit)
        total = int(statistics[:, _TOTAL].sum()) * unit
        deviations = centered_values - total / total_weight
        statistics[:, _BOUND_SQUARES] = np.ceil(weights * deviations**2 / square_unit) * (sign * deviations >= 0)
        baseline = TargetBaseline(
            n=total_weight,
            center=median,
            total=total,
            sum_of_squares=int(statistics[:, _SQUARES].sum()) * square_unit,
            minimum=sorted_values[-1] - median,
            maximum=sorted_values[0] - median,
            unit=unit,
            square_unit=square_unit,
        )
        return baseline, statistics


def _choose_unit(max_sum: float) -> float:
    """Return the smallest power of two in which sums up to `max_sum` fit in `_SUM_BITS` bits."""
    _, exponent = frexp(max_sum)
    return ldexp(1, max(exponent - _SUM_BITS, _MIN_FLOAT_EXPONENT))


def get_single_codes(view: View, name: ColumnName) -> I32 | None:
    """Return the code of each transaction's only label in column `name`, or -1 where it has none.

    Return None for baskets, and if any transaction has several different labels.
    """
    if view.source.is_baskets:
        return None
    row_codes = view.source.get_column(name).codes[view.rows]
    if not view.source.keys:
        return row_codes
    labelled_rows = np.flatnonzero(row_codes >= 0)
    transactions = view.transaction_indices[labelled_rows]
    codes = row_codes[labelled_rows]
    transaction_codes = np.full(view.size, -1, np.int32)
    transaction_codes[transactions] = codes
    return transaction_codes if np.array_equal(transaction_codes[transactions], codes) else None


def _get_numeric_values(view: View, target: str) -> F64:
    """Return the number in column `target` of each transaction, or NaN where it is missing."""
    name = view.source.resolve_name(target)
    labels = view.source.get_column(name).labels
    if labels.kinds - {"number"}:
        raise InvalidType(f"The target {target!r} is not numeric here: it holds {labels.array[-1]!r}.")
    codes = get_single_codes(view, name)
    if codes is None:
        raise InvalidValue(f"A numeric target has one value in a transaction, but {target!r} varies within some.")

    can_exceed_limit = labels.array.dtype.kind in "fO"
    oversized_codes = np.flatnonzero(abs(labels.array) > MAX_MAGNITUDE) if can_exceed_limit else np.empty(0, np.intp)
    used_oversized_codes = oversized_codes[np.isin(oversized_codes, codes)]
    if len(used_oversized_codes):
        value = labels.array[used_oversized_codes[0]]
        raise InvalidValue(f"The target {target!r} holds {value!s:.30}. Its magnitude may reach {MAX_MAGNITUDE}.")
    numbers = np.where(indices_to_mask(oversized_codes, len(labels)), 0, labels.array)  # those may overflow a float
    values: F64 = lookup_codes(numbers.astype(np.float64), codes, np.nan)
    return values


def _evaluate_class(target: Condition, view: View, allow_unknown_label: bool) -> Bools:
    """Return a mask of the transactions with a row in which `target` holds."""
    try:
        return view.mark_transactions_with_row(evaluate_condition(target, view))
    except UnknownLabel:
        match target.node:
            case Operation("==", (ColumnReference(), Constant())) | HasItems() if allow_unknown_label:
                return np.zeros(view.size, np.bool_)
        raise


def get_target_dependencies(target: Target, view: View) -> tuple[set[ColumnName], list[Item]]:
    """Return what a target depends on, which a description must therefore not test.

    Returns
    -------
    columns : set
        The columns that it reads. In a table with a transaction in each row, those include the columns of its items.
    items : list of Item
        The items that it tests in other columns, where a transaction can have several values.
    """
    references = [ColumnReference(target)] if isinstance(target, str) else list(iterate_references(target.node))
    items = resolve_pattern_items(
        [reference for reference in references if isinstance(reference, Item)], view, is_user_written=True
    )
    columns = set()
    for reference in references:
        if isinstance(reference, IsNull):
            columns.add(view.source.resolve_name(get_base_column(reference.column).name))
        elif isinstance(reference, ColumnReference):
            columns.add(view.source.resolve_name(reference.name))
    if not (view.source.keys or view.source.is_baskets):
        columns.update(item.column for item in items)
    return columns, [item for item in items if item.column not in columns]


def _mark_defined_transactions(target: Condition, view: View) -> Bools:
    """Return a mask of the transactions with a value in each column that `target` reads.

    A column that the target itself tests for missing values is not required.
    """
    is_defined = np.ones(view.size, np.bool_)
    if view.source.is_baskets:
        return is_defined
    required_columns, _ = get_target_dependencies(target, view)
    for reference in iterate_references(target.node):
        if isinstance(reference, IsNull):
            required_columns.discard(get_base_column(reference.column).name)
        elif isinstance(reference, Item) and isinstance(strip_negation(reference.value), Missing):
            required_columns.discard(reference.column)
    for name in required_columns:
        column = view.source.get_column(name)
        if column.has_missing:
            is_defined &= view.mark_transactions_with_row(column.codes[view.rows] >= 0)
    return is_defined
