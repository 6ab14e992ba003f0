"""Elementwise statistics of 2x2 contingency tables.

A table's rows are (a, b) and (c, d), as floats. With its margins fixed, a is hypergeometric under independence. All the
arrays of a kernel have the shape (table_count,), and `out` receives the results.
"""

import math

from rulealg_kernels.arrays import F64
from rulealg_kernels.jit import helper, kernel

_NEGLIGIBLE_RATIO = 1e-18  # a smaller term, relative to the sum so far, ends a series
_LEVEL_TOLERANCE = 1e-13  # relative; so that a probability that equals a level is not rounded to just below it
_MIN_ASYMPTOTIC_Z = 36.0  # `erfc` underflows from about 37.5; from here the series is accurate to 1e-16


@helper
def _compute_deviance(observed: float, expected: float, excess: float) -> float:
    """Return `observed * log(observed / expected) - excess`, where `excess` is `observed - expected`.

    The two terms cancel where `excess` is small, so a series is used there.
    """
    if observed == 0:
        return expected
    ratio = excess / (observed + expected)
    if abs(ratio) > 0.03:
        return observed * math.log(observed / expected) - excess
    square = ratio * ratio
    series = 1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9 + square / 11)))
    return ratio * (excess + 2 * observed * square * series)


@helper
def _compute_stirling_remainder(x: float) -> float:
    """Return `log(x!) - (x log x - x)`."""
    if x < 16:
        return math.lgamma(x + 1) - x * math.log(max(x, 1.0)) + x
    inverse = 1 / x
    square = inverse * inverse
    series = 1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188)))
    return math.log(2 * math.pi * x) / 2 + inverse * series


@helper
def _compute_log_probability(a: float, b: float, c: float, d: float) -> float:
    """Return the logarithm of the table's hypergeometric probability, by a saddle-point expansion.

    The leading terms of the nine factorials cancel algebraically, which keeps the digits that log-gammas would lose.
    """
    n = a + b + c + d
    excess = (a * d - b * c) / n
    total = -_compute_stirling_remainder(n)
    # Each cell comes with its two neighbours. The first neighbours are chosen to give each margin once.
    for cell, neighbour, other_neighbour, sign in ((a, b, c, 1.0), (b, d, a, -1.0), (c, a, d, -1.0), (d, c, b, 1.0)):
        margin = cell + neighbour
        expected = margin * (cell + other_neighbour) / n
        factorial_terms = _compute_stirling_remainder(margin) - _compute_stirling_remainder(cell)
        total += factorial_terms - _compute_deviance(cell, expected, sign * excess)
    return total


@helper
def _compute_step_ratio(a: float, b: float, c: float, d: float) -> float:
    """Return the probability of a + 1 divided by that of a."""
    return b * c / ((a + 1) * (d + 1))


@helper
def _compute_log_outer_tail(a: float, b: float, c: float, d: float) -> tuple[float, bool]:
    """Split the distribution just below a. Return the log probability of the side without the mean, and its direction.

    The flag is True for the lower side. The sum runs away from the mean, where the terms shrink.
    """
    if min(b, c) < 0:
        return -math.inf, False
    if min(a, d) <= 0:
        return -math.inf, True
    is_lower = a * d <= b * c
    if is_lower:
        a, b, c, d = b + 1, a - 1, d - 1, c + 1
    a, b, c, d = min(a, d), min(b, c), max(b, c), max(a, d)  # mirror images get the same rounding
    log_first_term = _compute_log_probability(a, b, c, d)
    term = total = 1.0
    while term > _NEGLIGIBLE_RATIO * total:
        term *= _compute_step_ratio(a, b, c, d)
        total += term
        a, b, c, d = a + 1, b - 1, c - 1, d + 1
    return log_first_term + math.log(total), is_lower


@helper
def _compute_upper_tail(a: float, b: float, c: float, d: float) -> float:
    """Return the probability of a or more."""
    log_tail, is_lower = _compute_log_outer_tail(a, b, c, d)
    tail = math.exp(log_tail)
    return 1 - tail if is_lower else tail


@helper
def _compute_quantile(a: float, b: float, c: float, d: float, level: float) -> float:
    """Return the smallest a whose cumulative probability reaches `level`, by a linear search from the mean."""
    if min(a + b, c + d, a + c, b + d) == 0:
        return a
    shift = float(round((b * c - a * d) / (a + b + c + d)))
    a, b, c, d = a + shift, b - shift, c - shift, d + shift
    probability = math.exp(_compute_log_probability(a, b, c, d))
    cumulative_probability = _compute_upper_tail(b, a, d, c)
    level *= 1 - _LEVEL_TOLERANCE
    while cumulative_probability - probability >= level and min(a, d) > 0 and probability > _NEGLIGIBLE_RATIO:
        cumulative_probability -= probability
        probability *= _compute_step_ratio(b, a, d, c)
        a, b, c, d = a - 1, b + 1, c + 1, d - 1
    while cumulative_probability < level and min(b, c) > 0 and probability > _NEGLIGIBLE_RATIO:
        probability *= _compute_step_ratio(a, b, c, d)
        cumulative_probability += probability
        a, b, c, d = a + 1, b - 1, c - 1, d + 1
    return a


@kernel
def compute_upper_tail(a: F64, b: F64, c: F64, d: F64, out: F64) -> None:
    """Write the probability of a or more, which is the p-value of Fisher's one-sided exact test."""
    for i in range(len(out)):
        out[i] = _compute_upper_tail(a[i], b[i], c[i], d[i])


@kernel
def compute_upper_tail_log_odds(a: F64, b: F64, c: F64, d: F64, out: F64) -> None:
    """Write `log(p / (1 - p))` of the p of `compute_upper_tail`. It keeps its precision where p rounds to 0 or 1."""
    for i in range(len(out)):
        log_tail, is_lower = _compute_log_outer_tail(a[i], b[i], c[i], d[i])
        log_odds = log_tail - math.log1p(-math.exp(log_tail))
        out[i] = -log_odds if is_lower else log_odds


@kernel
def compute_quantile(a: F64, b: F64, c: F64, d: F64, levels: F64, out: F64) -> None:
    """Write the hypergeometric quantile of a at each of `levels`."""
    for i in range(len(out)):
        out[i] = _compute_quantile(a[i], b[i], c[i], d[i], levels[i])


@kernel
def compute_deviance(observed: F64, expected: F64, excess: F64, out: F64) -> None:
    """Write half of a cell's term of the G statistic. `excess` is `observed - expected`, computed without rounding.

    No term is negative, so the terms add up without cancellation.
    """
    for i in range(len(out)):
        out[i] = _compute_deviance(observed[i], expected[i], excess[i])


@kernel
def compute_normal_tail(z: F64, out: F64) -> None:
    """Write the probability that a standard normal variable exceeds `z`."""
    for i in range(len(out)):
        out[i] = math.erfc(z[i] / math.sqrt(2)) / 2


@kernel
def compute_log_normal_tail(z: F64, out: F64) -> None:
    """Write the log of `compute_normal_tail`, by the asymptotic series of Mills' ratio where the tail underflows."""
    for i in range(len(out)):
        if z[i] >= _MIN_ASYMPTOTIC_Z:
            x = 1 / (z[i] * z[i])
            series = -x * (1 - 3 * x * (1 - 5 * x * (1 - 7 * x * (1 - 9 * x * (1 - 11 * x)))))
            out[i] = -z[i] * z[i] / 2 - math.log(z[i] * math.sqrt(2 * math.pi)) + math.log1p(series)
        else:
            outer_tail = math.erfc(abs(z[i]) / math.sqrt(2)) / 2
            out[i] = math.log1p(-outer_tail) if z[i] < 0 else math.log(outer_tail)
