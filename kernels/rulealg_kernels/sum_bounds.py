"""Prune a search for itemsets by upper bounds on sums of item weights.

A weight may be negative, so that a bound also expresses a minimum: "at least one of these items" gives each of them
the weight -1, and has the limit -1. A branch is pruned if its prefix exceeds a limit even together with all the
negative weights that the branch can add.
"""

from typing import NamedTuple

from rulealg_kernels.arrays import F64, I32, Records
from rulealg_kernels.jit import helper


class RankedSumBounds(NamedTuple):
    """Bounds on the sums of the weights of an itemset's items, which are ranks. There may be none.

    Attributes
    ----------
    weights : ndarray of shape (bound_count, item_count)
    minimum_sums : ndarray of shape (bound_count, item_count + 1)
        For each rank, the sum of the negative weights of all lower ranks.
    limits : ndarray of shape (bound_count,)
        The inclusive maximum of each sum.
    """

    weights: F64
    minimum_sums: F64
    limits: F64


@helper
def _compute_slack(bounds: RankedSumBounds, bound: int, prefix: I32) -> float:
    """Return the limit of `bound` minus the weights of `prefix`. An optional item counts only if it is negative."""
    slack = bounds.limits[bound]
    for item in prefix:
        slack -= bounds.weights[bound, item] if item >= 0 else min(bounds.weights[bound, ~item], 0.0)
    return float(slack)


@helper
def compute_branch_slack(bounds: RankedSumBounds, bound: int, prefix: I32, candidates: Records) -> float:
    """Return the limit of `bound` minus the lowest sum of `prefix` with any subset of the items of `candidates`."""
    slack = _compute_slack(bounds, bound, prefix)
    if bounds.minimum_sums[bound, -1] < 0:
        for index in range(len(candidates)):
            slack -= min(bounds.weights[bound, candidates[index].item], 0.0)
    return slack


@helper
def is_feasible_with_ranks(bounds: RankedSumBounds, prefix: I32, rank_stop: int) -> bool:
    """Return False if `prefix` exceeds a limit with every subset of the ranks below `rank_stop`, which may be 0."""
    for bound in range(len(bounds.limits)):  # Numba does not compile a generator expression
        if _compute_slack(bounds, bound, prefix) < bounds.minimum_sums[bound, rank_stop]:
            return False
    return True


@helper
def is_feasible_with_candidates(bounds: RankedSumBounds, prefix: I32, candidates: Records) -> bool:
    """Return False if `prefix` exceeds a limit with every subset of the items of `candidates`."""
    for bound in range(len(bounds.limits)):  # noqa: SIM110  # Numba does not compile a generator expression
        if compute_branch_slack(bounds, bound, prefix, candidates) < 0:
            return False
    return True
