"""Compute the built-in qualities of subgroups with the kernels."""

from math import sqrt

import numpy as np

from rulealg.data.targets import TargetBaseline
from rulealg.measures.qualities import SIGN_BY_DIRECTION, Quality
from rulealg_kernels.arrays import F64, I64
lazy from rulealg_kernels.subgroups.scores import KIND_BY_NAME, OTHER, Scoring, score_subgroups


def create_scoring(quality: Quality, baseline: TargetBaseline) -> Scoring:
    """Return the kernels' parameters for `quality`, on a target whose overall statistics are `baseline`."""
    n = baseline.n
    std = sqrt(max(baseline.sum_of_squares / n - (baseline.total / n) ** 2, 0)) if n else np.nan
    return Scoring(
        kind=KIND_BY_NAME[quality.name] if quality.measure is None else OTHER,
        sign=SIGN_BY_DIRECTION[quality.direction],
        n=float(n),
        total=baseline.total,
        std=std,
        unit=baseline.unit,
        square_unit=baseline.square_unit,
    )


def compute_qualities(quality: Quality, baseline: TargetBaseline, counts: I64, totals: F64, squares: F64) -> F64:
    """Return a built-in `quality` of subgroups of one target, from their counts and their sums as in `baseline`."""
    qualities = np.empty(len(counts))
    score_subgroups(create_scoring(quality, baseline), counts.astype(np.float64), totals, squares, qualities)
    return qualities
