"""The sufficient statistics of subgroups, without their descriptions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rulealg.algebra.subgroups.counts import LeafEvaluator, SimplerMaximizer, SubgroupCounts
from rulealg.arrays.types import Indices
from rulealg.data.scoring import compute_qualities
from rulealg.data.targets import TargetBaseline
from rulealg.measures.base import compute_surprisal
from rulealg.measures.qualities import Quality
from rulealg.model.subgroups import Target
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import F64, I32, I64


class BaselineColumns(NamedTuple):
    """The fields of a target's baseline, in the same order, as arrays with an entry for each subgroup."""

    n: F64
    center: F64
    total: F64
    sum_of_squares: F64
    minimum: F64
    maximum: F64
    unit: F64
    square_unit: F64


@dataclass(frozen=True, eq=False)
class SubgroupStatistics:
    """The sums from which every measure of subgroups is computed. Each array has an entry for each subgroup.

    Attributes
    ----------
    targets : tuple of Target
        The distinct targets, sorted. They are all classes or all numeric.
    baselines : tuple of TargetBaseline
        For each target, its sums over all the transactions that have it.
    quality : Quality
        The quality that the subgroups are ranked by.
    target_indices : int32 array
        The index in `targets` of the subgroup's target.
    sizes : int64 array
        The number of items in the description.
    counts : int64 array
        The weighted number of transactions that match the description and have the target.
    totals, squares : float64 array
        The sum, and the sum of squares, of the target's differences from the center of its baseline.
    qualities : float64 array
        The value of `quality`, highest for the best.
    """

    targets: tuple[Target, ...]
    baselines: tuple[TargetBaseline, ...]
    quality: Quality
    target_indices: I32
    sizes: I64
    counts: I64
    totals: F64
    squares: F64
    qualities: F64

    @classmethod
    def create_empty(cls, quality: Quality) -> Self:
        """Return the statistics of no subgroups and no targets."""
        return cls(
            targets=(),
            baselines=(),
            quality=quality,
            target_indices=np.empty(0, np.int32),
            sizes=np.empty(0, np.int64),
            counts=np.empty(0, np.int64),
            totals=np.empty(0),
            squares=np.empty(0),
            qualities=np.empty(0),
        )

    @classmethod
    def from_sums(cls, target: Target, baseline: TargetBaseline, quality: Quality, sums: I64, sizes: I64) -> Self:
        """Convert the kernels' sums for one target. The qualities are NaN until `with_quality` computes them.

        A row of `sums` starts with the count, the fixed-point total and the fixed-point sum of squares.
        """
        return cls(
            targets=(target,),
            baselines=(baseline,),
            quality=quality,
            target_indices=np.zeros(len(sums), np.int32),
            sizes=sizes,
            counts=sums[:, 0].copy(),
            totals=sums[:, 1].astype(np.float64) * baseline.unit,
            squares=sums[:, 2].astype(np.float64) * baseline.square_unit,
            qualities=np.full(len(sums), np.nan),
        )

    @staticmethod
    def concat(parts: Sequence[SubgroupStatistics], targets: Sequence[Target]) -> SubgroupStatistics:
        """Concatenate `parts`, whose targets together are `targets`. The result has the first part's `quality`."""
        baseline_by_target = {
            target: baseline for part in parts for target, baseline in zip(part.targets, part.baselines)
        }
        return SubgroupStatistics(
            targets=tuple(targets),
            baselines=tuple(baseline_by_target[target] for target in targets),
            quality=parts[0].quality,
            target_indices=np.concatenate([part.find_target_indices(targets) for part in parts]),
            sizes=np.concatenate([part.sizes for part in parts]),
            counts=np.concatenate([part.counts for part in parts]),
            totals=np.concatenate([part.totals for part in parts]),
            squares=np.concatenate([part.squares for part in parts]),
            qualities=np.concatenate([part.qualities for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def is_numeric(self) -> bool:
        """Whether the targets are numeric columns, and not classes."""
        return any(isinstance(target, str) for target in self.targets)

    @property
    def lacks_qualities(self) -> bool:
        """Whether the subgroups were counted after their quality function was lost by saving."""
        return self.quality.lacks_formula and len(self) > 0 and bool(np.isnan(self.qualities).all())

    @cached
    def overall(self) -> BaselineColumns:
        """The baseline of each subgroup's target."""
        baseline_matrix = np.array(self.baselines, np.float64).reshape(-1, len(BaselineColumns._fields))
        return BaselineColumns(*baseline_matrix[self.target_indices].T)

    def take(self, indices: Indices | slice) -> Self:
        """Return a copy of the statistics of the subgroups at `indices`."""
        return type(self)(
            targets=self.targets,
            baselines=self.baselines,
            quality=self.quality,
            target_indices=np.array(self.target_indices[indices]),
            sizes=np.array(self.sizes[indices]),
            counts=np.array(self.counts[indices]),
            totals=np.array(self.totals[indices]),
            squares=np.array(self.squares[indices]),
            qualities=np.array(self.qualities[indices]),
        )

    def find_target_indices(self, targets: Sequence[Target]) -> I32:
        """Return the index in `targets` of each subgroup's target, or -1."""
        index_by_target = {target: index for index, target in enumerate(targets)}
        return np.array([index_by_target.get(target, -1) for target in self.targets], np.int32)[self.target_indices]

    def with_quality(
        self,
        quality: Quality,
        maximize_simpler: SimplerMaximizer | None = None,
        evaluate_leaf: LeafEvaluator | None = None,
    ) -> Self:
        """Return a copy with `quality` and its values, highest for the best. For a p-value they are -log p.

        `maximize_simpler` is needed only by a quality that compares a subgroup with its simpler ones, and
        `evaluate_leaf` by one that reads its description.
        """
        if quality.lacks_formula:
            return replace(self, quality=quality, qualities=np.full(len(self), np.nan))
        measure = quality.measure
        if measure is None:
            return replace(self, quality=quality, qualities=self.compute_scores(quality))
        counts = SubgroupCounts(self, maximize_simpler, quality.direction, evaluate_leaf)
        qualities = compute_surprisal(measure, counts)
        if qualities is None:
            values = np.full(len(self), measure(counts), np.float64)
            qualities = values if measure.descending else -values
        return replace(self, quality=quality, qualities=qualities)

    def compute_scores(self, quality: Quality) -> F64:
        """Return the value for each subgroup of `quality`, which must be one that the kernels implement."""
        all_scores = np.empty(len(self))
        for target_index, baseline in enumerate(self.baselines):
            indices = np.flatnonzero(self.target_indices == target_index)
            all_scores[indices] = compute_qualities(
                quality, baseline, self.counts[indices], self.totals[indices], self.squares[indices]
            )
        return all_scores
