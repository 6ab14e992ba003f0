"""The sufficient statistics of cover aggregates, and the formulas over them.

A summary has an element for each pattern. The summaries of disjoint sets of transactions combine with `+`.
"""

from dataclasses import dataclass
from math import lcm
from typing import Protocol, Self

import numpy as np

from rulealg.arrays.fixed_point import MAX_INTEGER_TOTAL
from rulealg.arrays.types import Numbers
from rulealg.measures.covers import CoverFunction
from rulealg_kernels.arrays import F64, I64

_ROUNDING_TOLERANCE = 1e-13  # a sum of squared deviations that cancels to this share of its terms is zero


class CoverSummary(Protocol):
    """The statistics from which an aggregate follows."""

    def evaluate_formula(self, function: CoverFunction) -> Numbers:
        """Return the aggregate `function` for each pattern. It is NaN where it is undefined."""


@dataclass(frozen=True, eq=False)
class Totals:
    """The summary for `count`, `sum` and `mean`.

    Attributes
    ----------
    counts : ndarray of int64
        The weighted number of values.
    numerators : ndarray of int64 or float64
        Their weighted sum, multiplied by `denominator`. Integers are exact.
    denominator : int
        The common denominator of the values.
    """

    counts: I64
    numerators: Numbers
    denominator: int = 1

    def __add__(self, other: Self) -> Totals:
        counts = self.counts + other.counts
        denominator = lcm(self.denominator, other.denominator)
        magnitude = sum(float(np.abs(part.sums).max(initial=1)) for part in (self, other))
        if magnitude * denominator < MAX_INTEGER_TOTAL:
            first, second = (part.numerators * (denominator // part.denominator) for part in (self, other))
            return Totals(counts, first + second, denominator)
        with np.errstate(all="ignore"):
            return Totals(counts, np.add(self.sums, other.sums, dtype=np.float64))

    @property
    def sums(self) -> Numbers:
        """The weighted sums, which are integers if the values are."""
        if self.denominator == 1:
            return self.numerators
        return self.numerators.astype(np.float64) / float(self.denominator)

    def evaluate_formula(self, function: CoverFunction) -> Numbers:
        """Return the "count", the "sum" or the "mean"."""
        if function == "mean":
            return self.numerators / (self.counts * float(self.denominator))
        return self.counts if function == "count" else self.sums


@dataclass(frozen=True, eq=False)
class Moments:
    """The summary for `std`, `corr` and `slope`: weighted sums over points (x, y), about a center near their mean.

    Attributes
    ----------
    weights : ndarray of shape (pattern_count,)
        The total weight.
    centers : ndarray of shape (2, pattern_count)
        The x and y that are subtracted from each point.
    sums, squares : ndarray of shape (2, pattern_count)
        The sums of those deviations, and of their squares.
    products : ndarray of shape (pattern_count,)
        The sum of the products of both deviations.
    """

    weights: F64
    centers: F64
    sums: F64
    squares: F64
    products: F64

    @classmethod
    def from_rows(cls, rows: F64) -> Self:
        """Return the moments in a matrix with a row for each pattern, and the fields in order as its columns."""
        columns = rows.T
        return cls(columns[0], columns[1:3], columns[3:5], columns[5:7], columns[7])

    def to_rows(self) -> F64:
        """Return the matrix that `from_rows` takes."""
        return np.vstack([self.weights, self.centers, self.sums, self.squares, self.products]).T

    def __add__(self, other: Self) -> Moments:
        return self._combine(other, 1)

    def __sub__(self, other: Self) -> Moments:
        return self._combine(other, -1)

    def _combine(self, other: Self, sign: int) -> Moments:
        """Return the sum or the difference, about the center of the operand with the higher weight."""
        centers = np.where(self.weights >= other.weights, self.centers, other.centers)
        with np.errstate(all="ignore"):
            first, second = (part.move_centers(centers) for part in (self, other))
            return Moments(
                first.weights + sign * second.weights,
                centers,
                first.sums + sign * second.sums,
                first.squares + sign * second.squares,
                first.products + sign * second.products,
            )

    def move_centers(self, centers: F64) -> Moments:
        """Return the moments of the same points about other `centers`."""
        shifts = self.centers - centers
        sums = self.sums + self.weights * shifts
        squares = self.squares + shifts * (self.sums + sums)
        products = self.products + shifts[0] * self.sums[1] + shifts[1] * sums[0]
        return Moments(self.weights, centers, sums, squares, products)

    def compute_central_squares(self) -> F64:
        """Return the sums of the squared deviations from the mean, in x and in y. They are 0 for equal values."""
        squares = self.squares - self.sums * (self.sums / self.weights)
        return np.where(squares <= _ROUNDING_TOLERANCE * self.squares, 0.0, squares)

    def to_totals(self) -> Totals:
        """Return the count and the sum of x."""
        return Totals(self.weights.astype(np.int64), self.centers[0] * self.weights + self.sums[0])

    def evaluate_formula(self, function: CoverFunction) -> F64:
        """Return the "std" of x, the "corr" of x and y, or the "slope" of y on x."""
        x_squares, y_squares = self.compute_central_squares()
        products = self.products - self.sums[0] * (self.sums[1] / self.weights)
        products = np.where((x_squares == 0) | (y_squares == 0), 0.0, products)
        if function == "std":
            values = np.sqrt(x_squares / self.weights)
        elif function == "slope":
            values = products / x_squares
        else:
            values = np.clip(products / (np.sqrt(x_squares) * np.sqrt(y_squares)), -1, 1)
        return np.asarray(values, np.float64)


@dataclass(frozen=True, eq=False)
class FinalValues:
    """The summary of an aggregate that does not combine across sets of transactions: its `values`."""

    values: Numbers

    def evaluate_formula(self, function: CoverFunction) -> Numbers:
        """Return the values."""
        return self.values


@dataclass(frozen=True, eq=False)
class Extremes(FinalValues):
    """The summary for `min`, or for `max` if `is_maximum`. A value is NaN if there are no transactions."""

    is_maximum: bool

    def __add__(self, other: Self) -> Extremes:
        return Extremes((np.fmax if self.is_maximum else np.fmin)(self.values, other.values), self.is_maximum)
