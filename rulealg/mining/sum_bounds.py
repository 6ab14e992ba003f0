"""Upper bounds on a sum of item weights, to which most constraints on item attributes reduce."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rulealg.arrays.ragged import RaggedArray
from rulealg.data.index import BaseIndex, Index
from rulealg_kernels.arrays import F64, Bools
lazy from rulealg_kernels.index import HEADER_FLAG

# Relative to the sum of the absolute weights. It exceeds the rounding error of any order of summation.
_RELATIVE_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class SumBound:
    """A necessary condition on a set of items: the sum of their `weights` is at most `limit`.

    Attributes
    ----------
    weights : ndarray of float64
        A finite number for each item code. With negative weights, the bound expresses a minimum.
    limit : float
    """

    weights: F64
    limit: float

    @classmethod
    def from_min_count(cls, is_counted: Bools, min_count: int = 1) -> Self:
        """Return the bound that requires `min_count` of the items that `is_counted` marks."""
        return cls(-is_counted.astype(np.float64), -min_count)

    @classmethod
    def from_inexact_sum(cls, weights: F64, limit: float, magnitude: float) -> Self:
        """Return a bound that no set fails by a rounding error in the sum, or in terms of the size `magnitude`."""
        return cls(weights, limit + _RELATIVE_TOLERANCE * float((np.abs(weights) + magnitude).sum()))

    @property
    def is_count(self) -> bool:
        """Whether the bound is a maximum or a minimum on the number of some items."""
        return set(np.unique(self.weights).tolist()) in ({0, 1}, {1}, {0, -1}, {-1}) and self.limit % 1 == 0

    @property
    def is_anti_monotone(self) -> bool:
        """Whether every subset of a set that meets the bound meets it too."""
        return bool(self.weights.min(initial=0) >= 0)

    def estimate_support(self, index: BaseIndex) -> float:
        """Return Markov's upper bound on the fraction of the transactions with a subset that meets this bound."""
        if self.limit >= 0 or not index.n:
            return 1.0
        return min(float(np.minimum(self.weights, 0) @ index.counts) / (self.limit * index.n), 1.0)

    def restrict_items(self, is_allowed: Bools) -> SumBound:
        """Return the equivalent bound on sets of the items that `is_allowed` marks, in which the others weigh 0."""
        return SumBound(np.where(is_allowed, self.weights, 0.0), self.limit)

    def mark_feasible_items(self) -> Bools:
        """Return a mask of the items that are in some set that meets the bound."""
        lowest_sums: F64 = np.maximum(self.weights, 0) + np.minimum(self.weights, 0).sum()
        return lowest_sums <= self.limit

    def compute_max_sum(self, is_allowed: Bools) -> float:
        """Return the highest sum of a nonempty set of the items that `is_allowed` marks, or -inf if there is none."""
        weights = self.weights[is_allowed]
        return float(np.maximum(weights, 0).sum() or weights.max(initial=-np.inf))

    def compute_max_size(self, is_allowed: Bools) -> int:
        """Return the size of the largest set of the items that `is_allowed` marks that meets the bound, or 0."""
        feasible_sizes = np.flatnonzero(np.cumsum(np.sort(self.weights[is_allowed])) <= self.limit) + 1
        return int(feasible_sizes.max(initial=0))


def mark_feasible_transactions(index: Index, bounds: Sequence[SumBound]) -> Bools:
    """Return a mask of the transactions that meet each bound with their items of negative weight.

    The others contain no set that meets the bounds, so such a set has the same cover without them.
    """
    mask = np.ones(index.size, np.bool_)
    layout = index.layout
    for bound in bounds:
        if bound.limit < 0:
            weights = bound.weights[index.codes]
            ranks = np.flatnonzero(weights < 0)
            occurrences = RaggedArray(layout.occurrence_offsets, layout.occurrences.view(np.int32)).take(ranks)
            transactions = layout.cells[occurrences.values] - np.uint32(HEADER_FLAG)
            mask &= np.bincount(transactions, weights[ranks].repeat(occurrences.sizes), index.size) <= bound.limit
    return mask


def mark_bounded_sets(sets: RaggedArray, bounds: Sequence[SumBound]) -> Bools:
    """Return a mask of the nonempty `sets` that meet all `bounds`."""
    mask = np.ones(len(sets), np.bool_)
    for bound in bounds if len(sets) else ():
        mask &= np.add.reduceat(bound.weights.take(sets.values), sets.offsets[:-1]) <= bound.limit
    return mask
