"""The built-in qualities of a subgroup, and their optimistic estimates (upper bounds over its refinements).

Every quality is a function of the subgroup's count and of its excess, `total * n - count * overall_total`, which is n
times the amount by which its sum of the target exceeds the expected sum. A class is a target of ones and zeros.
"""

import math
from typing import NamedTuple

from rulealg_kernels.arrays import F64, I64, U32, Bools, unsigned
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.subgroups.structures import COUNT, SQUARES, STATISTIC_COUNT, TOTAL, SubgroupData, SubgroupLimits

# The kinds of quality. Those from MEAN are for numbers, those from T have no bound, and OTHER is computed in Python.
WRACC, LIFT, PRECISION, CHI_SQUARED, BINOMIAL, MEAN, Z, T, OTHER = range(9)

KIND_BY_NAME = {
    "wracc": WRACC,
    "lift": LIFT,
    "precision": PRECISION,
    "chi_squared": CHI_SQUARED,
    "binomial": BINOMIAL,
    "mean": MEAN,
    "z": Z,
    "t": T,
}

_STRONG_CORRELATION = 0.4  # passes the test of a refinement, however few the rows
_RELATIVE_TOLERANCE = 1e-9  # keeps a bound valid despite rounding

type BoundCoefficients = tuple[float, float, float]


class Scoring(NamedTuple):
    """A quality, and the statistics of the target over all the rows."""

    kind: int
    sign: float  # the direction: 1 for higher than the overall mean, -1 for lower, 0 for either
    n: float
    total: float
    std: float
    unit: float  # the value of 1 in a fixed-point sum of the target
    square_unit: float  # the same for a sum of squares


@helper
def _apply_direction(value: float, sign: float) -> float:
    return value * sign if sign else abs(value)


@helper
def _compute_excess(scoring: Scoring, count: float, total: float) -> float:
    """Return the excess of a subgroup, positive if it lies in the requested direction."""
    return _apply_direction(total * scoring.n - count * scoring.total, scoring.sign)


@helper
def compute_quality(scoring: Scoring, count: float, total: float, squares: float) -> float:
    """Return the quality of `count` rows whose target sums to `total`, and its square to `squares`.

    Each formula divides before it takes a square root, so that equal fractions give equal floats. The kind OTHER gives
    0, and T gives NaN if the target's variance is within rounding error of 0.
    """
    n = scoring.n
    excess = _compute_excess(scoring, count, total)
    if scoring.kind == WRACC:
        return excess / (n * n)
    if scoring.kind == LIFT:
        return total * n / (count * scoring.total)
    if scoring.kind == PRECISION:
        return total / count
    if scoring.kind == CHI_SQUARED:
        return excess * abs(excess) / (count * (n - count)) * (n / (scoring.total * (n - scoring.total)))
    mean_shift = math.copysign(math.sqrt(excess * excess / count), excess) / n  # sqrt(count) * (mean - overall mean)
    if scoring.kind == Z:
        return mean_shift / scoring.std
    if scoring.kind == T:
        squared_deviations = squares - total * total / count
        rounding_error = 1e-14 * squares + 2 * count * scoring.square_unit + 4 * abs(total) * scoring.unit
        if squared_deviations > rounding_error:
            return mean_shift / math.sqrt(squared_deviations / (count - 1))
        return math.nan
    return 0.0 if scoring.kind == OTHER else mean_shift


@helper
def compute_bound_coefficients(scoring: Scoring, quality: float) -> BoundCoefficients:
    """Return (a, b, c) such that reaching `quality` requires `excess * abs(excess) >= a + b * count + c * count**2`.

    That test needs no division, so it rejects most candidates more cheaply than their quality would. Where there is no
    such bound, a is -inf.
    """
    n = scoring.n
    if quality <= 0 or scoring.kind >= T:
        return -math.inf, 0.0, 0.0
    scaled_square = quality * quality * n * n * (1 - _RELATIVE_TOLERANCE)
    if scoring.kind == WRACC:
        return scaled_square * n * n, 0.0, 0.0
    if scoring.kind == CHI_SQUARED:
        linear = quality * scoring.total * (n - scoring.total) * (1 - _RELATIVE_TOLERANCE)
        return 0.0, linear, -linear / n
    if scoring.kind <= PRECISION:
        scale = n if scoring.kind == PRECISION else scoring.total
        excess_per_row = quality * scale * (1 - _RELATIVE_TOLERANCE) - scoring.total
        if excess_per_row > 0:
            return 0.0, 0.0, excess_per_row * excess_per_row
        return -math.inf, 0.0, 0.0
    variance = scoring.std * scoring.std if scoring.kind == Z else 1.0
    return 0.0, scaled_square * variance, 0.0


@helper
def satisfies_bound(scoring: Scoring, coefficients: BoundCoefficients, count: float, total: float) -> bool:
    """Return whether a subgroup passes the test that `compute_bound_coefficients` describes."""
    excess = _compute_excess(scoring, count, total)
    return excess * abs(excess) >= coefficients[0] + count * (coefficients[1] + count * coefficients[2])


@helper
def compute_optimistic_estimate(
    scoring: Scoring, min_count: float, count: float, total: float, deviations: float
) -> tuple[float, float]:
    """Return upper bounds on the quality of any subset of a subgroup, and on the count of a subset with that quality.

    For a class the bound is tight: the best subset has all the positives and as few negatives as `min_count` allows,
    or the reverse. For a number it follows from `deviations` by the Cauchy-Schwarz inequality; `can_reach_quality` is
    tight, but needs the rows.
    """
    if scoring.kind >= T:
        return math.inf, count
    if scoring.kind >= MEAN:
        std = scoring.std if scoring.kind == Z else 1.0
        return math.sqrt(deviations) * (1 + _RELATIVE_TOLERANCE) / std, count
    count_with_positives = max(total, min_count)
    if scoring.sign > 0:
        max_count = count_with_positives if total else count
        return compute_quality(scoring, count_with_positives, total, 0.0), max_count
    negative_count = count - total
    count_with_negatives = max(negative_count, min_count)
    max_quality = compute_quality(scoring, count_with_negatives, count_with_negatives - negative_count, 0.0)
    if not scoring.sign:
        max_quality = max(max_quality, compute_quality(scoring, count_with_positives, total, 0.0))
    return max_quality, count


@helper
def can_reach_quality(data: SubgroupData, scoring: Scoring, limits: SubgroupLimits, rows: U32, quality: float) -> bool:
    """Return whether a subset of `rows` can reach `quality`. Only MEAN and Z are tested; the others give True.

    `rows` descend by target, so the best subset is a prefix for the higher direction, and a suffix for the lower.
    """
    if scoring.kind != MEAN and scoring.kind != Z:
        return True
    min_squared_excess_per_row = compute_bound_coefficients(scoring, quality)[1]
    for sign in (1.0, -1.0):
        if sign * scoring.sign < 0:
            continue
        count = 0
        total = 0
        for step in range(len(rows)):
            row = rows[unsigned(step if sign > 0 else len(rows) - 1 - step)]
            row_weight = data.row_statistics[unsigned(row * STATISTIC_COUNT + COUNT)]
            row_total = data.row_statistics[unsigned(row * STATISTIC_COUNT + TOTAL)]
            if sign * (row_total * scoring.unit * scoring.n - row_weight * scoring.total) <= 0:
                break  # this row and the rest lie on the other side of the overall mean
            count += row_weight
            total += row_total
            excess = total * scoring.unit * scoring.n - count * scoring.total
            if excess * excess >= min_squared_excess_per_row * max(count, limits.guaranteed_count):
                return True
    return quality <= 0


@helper
def is_significant_refinement(
    scoring: Scoring, min_z_score: float, child: tuple[int, int], parent: tuple[int, int, int]
) -> bool:
    """Return whether, among the rows of `parent`, membership of `child` is correlated with the target.

    The correlation must have the requested direction, and reach `min_z_score` standard errors or `_STRONG_CORRELATION`.
    `child` is the fixed-point (count, total) of a subset, and `parent` is (count, total, squares).
    """
    child_count = float(child[COUNT])
    parent_count = float(parent[COUNT])
    parent_total = parent[TOTAL] * scoring.unit
    sign = 0.0 if scoring.kind == OTHER else scoring.sign  # an arbitrary measure may favour either direction
    excess = _apply_direction(child[TOTAL] * scoring.unit * parent_count - child_count * parent_total, sign)
    # Both variances are scaled by parent_count**2, so that excess**2 over their product is the squared correlation.
    membership_variance = child_count * (parent_count - child_count)
    target_variance = parent[SQUARES] * scoring.square_unit * parent_count - parent_total * parent_total
    min_squared_correlation = min(min_z_score * min_z_score / parent_count, _STRONG_CORRELATION * _STRONG_CORRELATION)
    return excess > 0 and excess * excess >= membership_variance * target_variance * min_squared_correlation


@kernel
def mark_significant_refinements(scoring: Scoring, min_z_score: float, children: I64, parents: I64, out: Bools) -> None:
    """Write `is_significant_refinement` of each pair to `out`. Row i of `children` and `parents` holds statistics."""
    for index in range(len(out)):
        child = children[index, COUNT], children[index, TOTAL]
        parent = parents[index, COUNT], parents[index, TOTAL], parents[index, SQUARES]
        out[index] = is_significant_refinement(scoring, min_z_score, child, parent)


@kernel
def score_subgroups(scoring: Scoring, counts: F64, totals: F64, squares: F64, out: F64) -> None:
    """Write the quality of each subgroup to `out`. All the arrays have the shape (subgroup_count,)."""
    for index in range(len(out)):
        out[index] = compute_quality(scoring, counts[index], totals[index], squares[index])
