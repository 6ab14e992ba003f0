"""Minimum support and minimum count. Thresholds are inclusive, and each is tested on one division of two integers."""

from bisect import bisect_left
from math import ceil, floor
from numbers import Real

from rulealg.errors import InvalidValue
from rulealg.messages import Parameter
from rulealg.validation import create_argument_error, validate_fraction


def validate_thresholds(min_support: float | None, min_count: int | None, top: int | None) -> None:
    """Check the arguments that bound a search by frequency.

    Raises
    ------
    InvalidValue
        If both `min_support` and `min_count` are given, if none of the three is, or if a threshold is out of range.
    """
    if min_support is not None and min_count is not None:
        raise InvalidValue(t"Give {Parameter('min_support')} or {Parameter('min_count')}, not both.")
    if min_support is not None:
        hint = t"It is a fraction, such as 0.05 for 5%. For a number of transactions, use {Parameter('min_count')}."
        validate_fraction(min_support, "min_support", hint=hint)
    elif min_count is not None:
        if not _is_nonnegative_integral(min_count):
            hint = t"For a fraction, use {Parameter('min_support')}."
            raise create_argument_error(min_count, "min_count", "an integer >= 0", hint=hint)
    elif top is None:
        raise InvalidValue(
            t"Give {Parameter('min_support')} (a fraction), {Parameter('min_count')} (a number of transactions) or "
            t"{Parameter('top')} (a number of results)."
        )


def _is_nonnegative_integral(value: object) -> bool:
    """Return whether `value` is an integer >= 0, or a real number equal to one, such as 2.0."""
    return isinstance(value, Real) and not isinstance(value, bool) and not value < 0 and value % 1 == 0


def resolve_min_count(min_support: float | None, min_count: int | None, transaction_count: int) -> int:
    """Return the count from which a pattern is frequent, in [1, `transaction_count` + 1], for validated thresholds."""
    if min_support is not None:
        return convert_support_to_count(float(min_support), transaction_count)
    if min_count is None:
        return 1
    return min(max(int(float(min_count)), 1), transaction_count + 1)


def convert_support_to_count(support: float, transaction_count: int) -> int:
    """Return the smallest positive count with `count / transaction_count >= support`, or `transaction_count + 1`.

    `ceil(support * transaction_count)` can be off by one, because the product is rounded.
    """
    counts = range(1, transaction_count + 1)
    return 1 + bisect_left(counts, True, key=lambda count: count / transaction_count >= support)


def get_integer_bounds(symbol: str, value: float) -> tuple[int | None, int | None]:
    """Return the smallest and the largest integer x with `x <symbol> value`, with None where there is no bound."""
    minimum = {">": floor(value) + 1, ">=": ceil(value), "==": ceil(value)}.get(symbol)
    maximum = {"<": ceil(value) - 1, "<=": floor(value), "==": floor(value)}.get(symbol)
    return minimum, maximum
