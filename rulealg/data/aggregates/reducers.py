"""Reduce batches of covers, or their complements, to the statistics of a cover aggregate.

A reducer gives the transactions that lack a value, or that fail `where`, a weight of 0. It reads only the cover even
for a complement, so that the time does not grow with the size of the data.
"""

from typing import Protocol

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.fixed_point import MAX_INTEGER_TOTAL
from rulealg.arrays.ragged import RaggedArray, compute_offsets
from rulealg.arrays.types import Array
from rulealg.data.aggregates.summaries import CoverSummary, Extremes, FinalValues, Moments, Totals
from rulealg.data.arithmetic import convert_to_floats, convert_to_fractions
from rulealg.data.labels import EncodedColumn, lookup_codes
from rulealg.data.transaction_values import compute_transaction_values, mark_transactions
from rulealg.data.view import View
from rulealg.errors import InvalidValue
from rulealg.expressions.conditions import is_condition
from rulealg.measures.covers import CoverAggregate
from rulealg_kernels.arrays import F64, I32, I64, Bools

_MOMENT_COUNT = 8  # the columns that `Moments.from_rows` takes
_MIN_REMAINING_SHARE = 1e-4  # of the squared deviations; below it, a subtraction loses too many digits
_HALVES_BY_FUNCTION = {"min": 0, "median": 1, "max": 2}  # twice the quantile


class CoverReducer(Protocol):
    """The values of one aggregate in the transactions of a view. It may be used by several threads at once."""

    def reduce_covers(self, covers: RaggedArray) -> Array:
        """Return a row of statistics for each row of ascending transaction indices."""

    def summarize_rows(self, rows: Array) -> CoverSummary:
        """Return the summary of rows that `reduce_covers` returned."""


def create_empty_cover() -> RaggedArray:
    """Return a batch of one cover without transactions, whose complement is all of them."""
    return RaggedArray(np.zeros(2, np.int64), np.empty(0, np.int32))


def create_reducer(aggregate: CoverAggregate, view: View) -> CoverReducer:
    """Evaluate the arguments of `aggregate` on `view`, and return its reducer.

    For `cover.overall` it reduces complements, and is meant for an empty cover.
    """
    arguments = aggregate.arguments
    conditions = [] if aggregate.where is None else [aggregate.where]
    if aggregate.function == "count" and any(map(is_condition, arguments)):
        conditions += arguments
        arguments = ()
    columns = [compute_transaction_values(view, argument) for argument in arguments]
    weights = np.ones(view.size, np.int64) if view.weights is None else view.weights.copy()
    for column in columns:
        weights *= column.codes >= 0
    for condition in conditions:
        weights *= mark_transactions(view, condition)
    is_complement = aggregate.scope != "cover"

    if aggregate.function == "count":
        return _IntegerSumReducer(weights, np.zeros_like(weights), 1, is_complement)
    if aggregate.function == "n_unique":
        return _DistinctReducer(weights, columns[0], is_complement)
    if aggregate.function == "auc":
        is_positive = _mark_positives(aggregate, columns[0], weights > 0)
        return _AucReducer(weights, is_positive, convert_to_floats(columns[1], aggregate), is_complement)

    floats = [convert_to_floats(column, aggregate) for column in columns]
    if aggregate.function in _HALVES_BY_FUNCTION:
        return _QuantileReducer(weights, floats[0], _HALVES_BY_FUNCTION[aggregate.function], is_complement)
    if aggregate.function not in ("sum", "mean"):
        return _MomentReducer(weights, floats[0], floats[-1], is_complement)
    if fractions := convert_to_fractions(columns[0], aggregate):
        numerators, denominator = fractions
        if np.abs(numerators.astype(np.float64)) @ weights < MAX_INTEGER_TOTAL:
            return _IntegerSumReducer(weights, numerators, denominator, is_complement)
    return _FloatSumReducer(weights, floats[0], floats[0], is_complement)


def _mark_positives(aggregate: CoverAggregate, labels: EncodedColumn, is_included: Bools) -> Bools:
    """Return a mask of the true `labels`, or raise `InvalidValue` unless all included ones are booleans, 0 or 1."""
    is_binary = np.array([label in (0, 1) for label in labels.labels.values], np.bool_)
    invalid_codes = labels.codes[is_included & ~lookup_codes(is_binary, labels.codes, True)]
    if len(invalid_codes):
        example = labels.labels.values[invalid_codes.max()]
        raise InvalidValue(
            f"The label of {aggregate} must be a boolean, 0 or 1; got {example!r}.",
            parameter="label",
            hint=f"Name the positive class with a condition, such as {aggregate.arguments[0]} == {example!r}.",
        )
    return lookup_codes(labels.labels.array == 1, labels.codes, False)


class _IntegerSumReducer:
    """Exact counts and sums of the values `numerators / denominator`."""

    def __init__(self, weights: I64, numerators: I64, denominator: int, is_complement: bool) -> None:
        self._addends = np.column_stack([weights, weights * numerators])
        self._overall = np.array([weights.sum(), weights @ numerators])
        self._denominator = denominator
        self._is_complement = is_complement

    def reduce_covers(self, covers: RaggedArray) -> I64:
        sums = np.empty((len(covers), 2), np.int64)
        kernels.cover_aggregates.sum_integers(covers.ragged, self._addends, sums)
        return self._overall - sums if self._is_complement else sums

    def summarize_rows(self, rows: I64) -> CoverSummary:
        return Totals(rows[:, 0], rows[:, 1], self._denominator)


class _MomentReducer:
    """The moments of points (x, y). Those of a complement are a difference, or a direct sum if that would cancel."""

    def __init__(self, weights: I64, x: F64, y: F64, is_complement: bool) -> None:
        self._points = np.column_stack([weights, x, y])
        self._points[weights == 0] = 0
        self._overall = None
        if is_complement:
            self._overall = Moments.from_rows(self._sum_moments(create_empty_cover(), is_complement=True))

    def _sum_moments(self, covers: RaggedArray, *, is_complement: bool) -> F64:
        rows = np.empty((len(covers), _MOMENT_COUNT))
        scratch = np.empty(len(self._points) if is_complement else 0, np.int32)
        kernels.cover_aggregates.sum_moments(covers.ragged, is_complement, self._points, scratch, rows)
        return rows

    def reduce_covers(self, covers: RaggedArray) -> F64:
        rows = self._sum_moments(covers, is_complement=False)
        if self._overall is None:
            return rows
        complements = self._overall - Moments.from_rows(rows)
        with np.errstate(all="ignore"):
            min_squares = _MIN_REMAINING_SHARE * self._overall.compute_central_squares()
            is_accurate = np.all(complements.compute_central_squares() >= min_squares, axis=0)
        is_empty = complements.weights == 0
        inaccurate_indices = np.flatnonzero(~is_accurate & ~is_empty)
        rows = complements.to_rows()
        rows[is_empty] = 0
        rows[inaccurate_indices] = self._sum_moments(covers.take(inaccurate_indices), is_complement=True)
        return rows

    def summarize_rows(self, rows: F64) -> CoverSummary:
        return Moments.from_rows(rows)


class _FloatSumReducer(_MomentReducer):
    """Counts and sums of values that have no exact sum in 64 bits."""

    def summarize_rows(self, rows: F64) -> CoverSummary:
        return Moments.from_rows(rows).to_totals()


class _DistinctReducer:
    """The number of distinct values. A complement has all but those whose transactions are all in the cover."""

    def __init__(self, weights: I64, column: EncodedColumn, is_complement: bool) -> None:
        self._codes = np.where(weights > 0, column.codes + np.int32(1), np.int32(0))
        frequencies = np.bincount(self._codes, minlength=1).astype(np.int32)
        frequencies[0] = 0  # the code of the excluded transactions
        self._overall = np.count_nonzero(frequencies)
        self._thresholds = frequencies if is_complement else np.minimum(frequencies, 1)
        self._is_complement = is_complement

    def reduce_covers(self, covers: RaggedArray) -> I64:
        counts = np.empty(len(covers), np.int64)
        counters = np.zeros(len(self._thresholds), np.int32)
        kernels.cover_aggregates.count_distinct(covers.ragged, self._codes, self._thresholds, counters, counts)
        return self._overall - counts if self._is_complement else counts

    def summarize_rows(self, rows: I64) -> CoverSummary:
        return FinalValues(rows)


class _SortedValues:
    """The transactions with a positive weight, sorted by value.

    Attributes
    ----------
    transactions, values, weights : ndarray
        The transaction index, the value and the weight at each position.
    positions : ndarray of int32
        The position of each transaction, or -1.
    """

    def __init__(self, weights: I64, values: F64) -> None:
        included = np.flatnonzero(weights)
        self.transactions = included[np.argsort(values[included])]
        self.values = values[self.transactions]
        self.weights = weights[self.transactions]
        self.positions = np.full(len(weights), -1, np.int32)
        self.positions[self.transactions] = np.arange(len(included))

    def sort_covers(self, covers: RaggedArray) -> RaggedArray:
        """Return the ascending positions of each cover's transactions."""
        words = np.zeros(len(self.values) // 64 + 1, np.uint64)
        summary = np.zeros(len(words) // 64 + 1, np.uint64)
        result = RaggedArray(np.empty_like(covers.offsets), np.empty_like(covers.values))
        kernels.cover_aggregates.sort_positions(covers.ragged, self.positions, words, summary, result.ragged)
        return RaggedArray(result.offsets, result.values[: result.offsets[-1]])


class _QuantileReducer:
    """The minimum, the median or the maximum, for `halves` of 0, 1 or 2. A weight repeats a value."""

    def __init__(self, weights: I64, values: F64, halves: int, is_complement: bool) -> None:
        self._sorted = _SortedValues(weights, values)
        self._values: F64 = np.append(self._sorted.values, np.nan)  # the last element is for the position -1
        self._weight_offsets = compute_offsets(self._sorted.weights)
        self._halves = halves
        self._is_complement = is_complement
        self._keys = self._sorted.positions if halves else self._reverse_positions(self._sorted.positions)

    def _reverse_positions(self, positions: I32) -> I32:
        """Return `positions` counted from the highest value. The position -1 is kept."""
        return np.where(positions < 0, positions, len(self._sorted.values) - 1 - positions)

    def reduce_covers(self, covers: RaggedArray) -> F64:
        if self._halves != 1 and not self._is_complement:  # an extreme of a cover needs no sort
            keys = np.empty(len(covers), np.int32)
            kernels.cover_aggregates.find_maxima(covers.ragged, self._keys, keys)
            return self._values[keys if self._halves else self._reverse_positions(keys)]
        selected = np.empty((len(covers), 2), np.int32)
        kernels.cover_aggregates.select_quantiles(
            self._sorted.sort_covers(covers).ragged, self._is_complement, self._halves, self._weight_offsets, selected
        )
        lower, upper = self._values[selected.T]
        with np.errstate(invalid="ignore"):
            values: F64 = np.where(lower == upper, lower, lower / 2 + upper / 2)
        return values

    def summarize_rows(self, rows: F64) -> CoverSummary:
        return FinalValues(rows) if self._halves == 1 else Extremes(rows, is_maximum=self._halves == 2)


class _AucReducer:
    """The share of the pairs of a positive and a negative that are concordant: the positive has the higher score.

    By inclusion and exclusion, a complement has all concordant pairs, minus those of each member of the cover, plus
    those within the cover.
    """

    def __init__(self, weights: I64, is_positive: Bools, scores: F64, is_complement: bool) -> None:
        self._sorted = _SortedValues(weights, scores)
        scores = self._sorted.values
        positives = self._sorted.weights * is_positive[self._sorted.transactions]
        negatives = self._sorted.weights - positives
        tie_bounds = np.array([np.searchsorted(scores, scores, "left"), np.searchsorted(scores, scores, "right")])
        lower_negatives = compute_offsets(negatives)[tie_bounds].mean(axis=0)
        higher_positives = positives.sum() - compute_offsets(positives)[tie_bounds].mean(axis=0)
        member_pair_counts = positives * lower_negatives + negatives * higher_positives
        self._records = np.column_stack([scores, positives, negatives, member_pair_counts]).astype(np.float64)
        self._overall = self._records[:, 1:].sum(axis=0)
        self._is_complement = is_complement

    def reduce_covers(self, covers: RaggedArray) -> F64:
        sums = np.empty((len(covers), 4))
        kernels.cover_aggregates.sum_concordant_pairs(self._sorted.sort_covers(covers).ragged, self._records, sums)
        pair_counts, positives, negatives, member_pair_counts = sums.T
        if self._is_complement:
            all_positives, all_negatives, all_member_pair_counts = self._overall  # each pair has two members
            pair_counts = all_member_pair_counts / 2 - member_pair_counts + pair_counts
            positives = all_positives - positives
            negatives = all_negatives - negatives
        all_pair_counts = positives * negatives
        shares: F64 = np.divide(pair_counts, all_pair_counts, out=np.full(len(sums), np.nan), where=all_pair_counts > 0)
        return shares

    def summarize_rows(self, rows: F64) -> CoverSummary:
        return FinalValues(rows)
