"""Fixed-point decimals, which hold utilities exactly: integer multiples of a power of ten."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rulealg.arrays.types import Indices, Numbers
from rulealg.errors import InvalidValue
from rulealg_kernels.arrays import F64, I64, Bools

MAX_INTEGER_TOTAL = 2**62  # the limit on the sum of all absolute values, if they are integers
MAX_FRACTIONAL_TOTAL = 2**53  # the same limit in units otherwise, so that different totals are different floats
MAX_DECIMALS = 22  # higher powers of ten are not exact as floats
MAX_EXACT_DECIMALS = 8  # up to this many decimal places are never rounded away

_RELATIVE_TOLERANCE = 2**-50  # the error that products of floats may have added to a decimal
_CANCELLATION_TOLERANCE = 1e-9  # the error that a difference of prices may have


@dataclass(frozen=True, eq=False)
class FixedPointArray:
    """An array of decimals, each equal to `units / 10**decimal_places`.

    Attributes
    ----------
    units : ndarray of int64
        The scaled values.
    decimal_places : int
        The number of decimal places.
    is_rounded : bool
        Whether the values were rounded so that their total fits. This is tracked only while a table is read.
    """

    units: I64
    decimal_places: int = 0
    is_rounded: bool = False

    @classmethod
    def from_floats(cls, numbers: F64, total: float) -> FixedPointArray:
        """Return the short decimals that `numbers` approximate: 15.299999999999999 is 15.3, 19.99 - 19.89 is 0.1.

        Numbers that approximate none, such as 1 / 3, are rounded to as many decimal places as `total` allows. That is
        the sum of the absolute values over all rows in which the numbers occur.
        """
        decimals = _find_short_decimals(numbers)
        is_rounded = decimals is None
        if decimals is None:
            decimals = _get_max_decimals(total)
            if np.abs(numbers).max() * 10.0**decimals < 1:
                raise InvalidValue("The utilities are too small to represent.", hint="Use a smaller unit.")
        scale = 10.0**decimals
        check_total(total * scale, decimals)
        return cls(np.rint(numbers * scale).astype(np.int64), decimals, is_rounded)

    def apply_weights(self, weights: I64 | None) -> FixedPointArray:
        """Return the values multiplied by `weights`, if there are any, and check that their total fits.

        Values with more than `MAX_EXACT_DECIMALS` may be rounded to fewer decimal places.
        """
        if weights is None:
            check_total(np.abs(self.units).sum(dtype=np.float64), self.decimal_places)
            return self
        total = float((np.abs(self.values, dtype=np.float64) * weights).sum())
        decimals = choose_decimals(self.decimal_places, total)
        divisor = 10 ** (self.decimal_places - decimals)
        rounded_units = (self.units + divisor // 2) // divisor
        return FixedPointArray(rounded_units * weights, decimals)

    def with_decimals(self, decimals: int, get_floats: Callable[[], F64]) -> FixedPointArray:
        """Return the values with the `decimals` that `choose_decimals` chose for all partitions of a table.

        `get_floats` returns the unrounded values. It is called only if rescaling the units would not be exact.
        """
        if self.decimal_places <= decimals <= MAX_EXACT_DECIMALS or decimals == self.decimal_places:
            return FixedPointArray(self.units * 10 ** (decimals - self.decimal_places), decimals)
        return FixedPointArray(np.rint(get_floats() * 10.0**decimals).astype(np.int64), decimals)

    @property
    def required_decimals(self) -> int:
        """The decimal places to pass to `choose_decimals`. Rounded values count as inexact, however few they kept."""
        return max(self.decimal_places, MAX_EXACT_DECIMALS + 1) if self.is_rounded else self.decimal_places

    @property
    def values(self) -> Numbers:
        """A new array of integers if there are no decimal places, and otherwise of the nearest floats."""
        return self.units / 10.0**self.decimal_places if self.decimal_places else self.units.copy()

    def take(self, indices: Indices | Bools | Sequence[int] | slice) -> FixedPointArray:
        """Return the values at `indices`."""
        return FixedPointArray(self.units[indices], self.decimal_places, self.is_rounded)

    def compute_min_units(self, threshold: float) -> int:
        """Return the smallest number of units whose value, as `values` gives it, is at least `threshold`."""
        if self.decimal_places:
            threshold = float(max(min(threshold, MAX_INTEGER_TOTAL), -MAX_INTEGER_TOTAL))

        def reaches_threshold(units: int) -> bool:
            value = units / 10**self.decimal_places if self.decimal_places else units
            return bool(value >= threshold)

        magnitudes = range(MAX_INTEGER_TOTAL + 1)  # a range over both signs would be too long for `len`
        if reaches_threshold(0):
            return 1 - bisect_left(magnitudes, True, key=lambda magnitude: not reaches_threshold(-magnitude))
        return bisect_left(magnitudes, True, key=reaches_threshold)


def _find_short_decimals(numbers: F64) -> int | None:
    """Return the fewest decimal places that represent `numbers` up to floating-point error, or None if too many."""
    magnitudes = np.abs(numbers)
    cancellation_error = _CANCELLATION_TOLERANCE * min(magnitudes.max(initial=0), 1)
    float_errors = np.maximum(_RELATIVE_TOLERANCE * magnitudes, cancellation_error)
    for decimals in range(MAX_EXACT_DECIMALS + 1):
        tolerances = np.minimum(float_errors, 0.01 / 10**decimals)
        if np.all(np.abs(numbers - np.round(numbers, decimals)) <= tolerances):
            return decimals
    return None


def _get_max_decimals(total: float) -> int:
    """Return the largest number of decimal places with which `total` fits, but at least 2."""
    candidates = range(2, MAX_DECIMALS + 1)
    return max((count for count in candidates if total * 10.0**count < MAX_FRACTIONAL_TOTAL / 2), default=2)


def choose_decimals(decimals: int, total: float) -> int:
    """Return the decimal places for values that need up to `decimals` and whose magnitudes sum to `total`.

    Raises
    ------
    InvalidValue
        If `total` does not fit.
    """
    if decimals > MAX_EXACT_DECIMALS:
        decimals = min(decimals, _get_max_decimals(total))
    check_total(total * 10.0**decimals, decimals)
    return decimals


def check_total(total_units: float, decimals: int) -> None:
    """Raise InvalidValue unless a sum of absolute values of `total_units` can be represented exactly."""
    if not total_units < (MAX_FRACTIONAL_TOTAL if decimals else MAX_INTEGER_TOTAL):
        raise InvalidValue(
            "The utilities overflow: their absolute values must add up to less than 2**62 if they are integers, and "
            "to less than 2**53 units of their last decimal place otherwise.",
            hint="Use a larger unit, or fewer decimals.",
        )
