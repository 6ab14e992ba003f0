"""What independence predicts for rules under `having` or `cluster_having`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rulealg.arrays.types import Indices
from rulealg.expressions.provisos import Aggregate, Proviso, iterate_leaves
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import F64


@dataclass(frozen=True, eq=False)
class RuleBaseline:
    """The baseline of lift and the other measures that compare rules with independence.

    Attributes
    ----------
    excluded_count : int
        The transactions that fail `having`. They count for support, but no item can occur in them.
    expected_confidences : ndarray or None
        Under `cluster_having`, the confidence of each rule if its body and head were independent.
    """

    excluded_count: int = 0
    expected_confidences: F64 | None = None

    def take(self, indices: Indices | slice) -> Self:
        """Return the baseline of the rules at `indices`."""
        if self.expected_confidences is None:
            return self
        return replace(self, expected_confidences=np.array(self.expected_confidences[indices]))


class DeferredBaseline(RuleBaseline):
    """A baseline whose confidences are computed on first use, once for a table and all selections from it.

    Parameters
    ----------
    excluded_count : int
        The transactions that fail `having`.
    compute_confidences : callable
        Returns the expected confidences of the original table. It must be memoized.
    indices : integer array
        The index in the original table of each rule.
    """

    def __init__(self, excluded_count: int, compute_confidences: Callable[[], F64], indices: Indices) -> None:
        object.__setattr__(self, "excluded_count", excluded_count)
        self._compute_confidences = compute_confidences
        self._indices = indices

    def __reduce__(self) -> tuple[object, ...]:
        return RuleBaseline, (self.excluded_count, self.expected_confidences)

    @cached
    def expected_confidences(self) -> F64:
        """The confidence of each rule if its body and head were independent."""
        return self._compute_confidences()[self._indices]

    def take(self, indices: Indices | slice) -> Self:
        """Return the baseline of the rules at `indices`, without computing it."""
        return type(self)(self.excluded_count, self._compute_confidences, self._indices[indices])


def concat_baselines(first: RuleBaseline | None, second: RuleBaseline | None) -> RuleBaseline | None:
    """Return the baseline of two tables with the same conditions and data, or None if either is unknown."""
    if first is None or second is None:
        return None
    if first.expected_confidences is None or second.expected_confidences is None:
        return first
    return RuleBaseline(first.excluded_count, np.append(first.expected_confidences, second.expected_confidences))


def needs_baseline(proviso: Proviso) -> bool:
    """Return whether the confidence that independence predicts differs from the support of the head."""
    return proviso.having is not None or proviso.condition is not None or proviso.cluster_having is not None


def defines_baseline(proviso: Proviso) -> bool:
    """Return whether the confidence of independent items is defined under `proviso`.

    A condition on the rows of the items, such as one on their prices, can hold or fail by the choice of items alone.
    """
    cluster_leaves = () if proviso.cluster_having is None else iterate_leaves(proviso.cluster_having.node)
    return proviso.condition is None and not any(isinstance(leaf, Aggregate) for leaf in cluster_leaves)


def needs_expected_confidences(proviso: Proviso) -> bool:
    """Return whether each rule has its own baseline, which is counted on the clusters."""
    return proviso.cluster_having is not None and defines_baseline(proviso)
