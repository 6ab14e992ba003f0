"""Collect the best k of the subgroups that the kernels find."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from rulealg.arrays.ragged import mark_run_starts
from rulealg.arrays.types import Indices
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import F64, I64, Bools
lazy from rulealg_kernels.subgroups.structures import COUNT, DESCRIPTION, SIZE, QualityThreshold

_MERGE_GROWTH_FACTOR = 1.05  # the growth of the collection between sorts, so that a large k needs no sort per batch
_MIN_CHUNK_SIZE = 32  # subgroups
_PEAK_RECORD_COPIES = 4  # while merging, and while building the result


@dataclass(frozen=True, slots=True, eq=False)
class SubgroupBatch:
    """Subgroups of one target, as the kernels write them.

    Attributes
    ----------
    records : I64, shape (subgroup_count, DESCRIPTION + depth)
        The count, the fixed-point sums of the target and of its square, the size, and the conditions padded with -1.
    qualities : F64, shape (subgroup_count,)
        The quality of each subgroup.
    """

    records: I64
    qualities: F64

    def __len__(self) -> int:
        return len(self.records)

    @property
    def counts(self) -> I64:
        """The weighted number of transactions that each subgroup covers."""
        return self.records[:, COUNT]

    @property
    def sizes(self) -> I64:
        """The number of literals in each description, as a view of `records`."""
        return self.records[:, SIZE]

    @property
    def descriptions(self) -> I64:
        """The condition indices of each subgroup, padded with -1, as a view of `records`."""
        return self.records[:, DESCRIPTION:]

    def take(self, indices: Indices | Bools | slice) -> SubgroupBatch:
        """Return the subgroups at `indices`."""
        return SubgroupBatch(self.records[indices], self.qualities[indices])

    def filter_by_threshold(self, threshold: QualityThreshold) -> SubgroupBatch:
        """Return the subgroups whose quality, and then count, reach `threshold`."""
        is_tied = (self.qualities == threshold.quality) & (self.counts >= threshold.covered_count)
        return self.take((self.qualities > threshold.quality) | is_tied)

    def sort_distinct(self) -> SubgroupBatch:
        """Return the distinct subgroups, best first as a collection sorts them. Each description must ascend."""
        # np.lexsort takes its primary key last: quality, count, size, then the conditions from left to right.
        ordered = self.take(np.lexsort((*self.descriptions.T[::-1], self.sizes, -self.counts, -self.qualities)))
        is_first = np.ones(len(self), np.bool_)
        is_first[1:] = (ordered.descriptions[1:] != ordered.descriptions[:-1]).any(axis=1)
        return ordered.take(is_first)


def concat_batches(batches: Sequence[SubgroupBatch]) -> SubgroupBatch:
    """Return the subgroups of one or more batches, in order."""
    records = np.concatenate([batch.records for batch in batches])
    qualities = np.concatenate([batch.qualities for batch in batches])
    return SubgroupBatch(records, qualities)


class TopKSubgroups:
    """Accumulates the best `k` subgroups, and the threshold that a further one must reach.

    Parameters
    ----------
    k : int or None
        The number to keep. None keeps all.
    depth : int
        The width of the descriptions.
    context : ExecutionContext
        The memory budget.
    mark_accepted : callable
        Returns a mask of the subgroups of a batch that may be kept. It is costly, so it sees only those that reach the
        threshold.
    min_quality : float, default -inf
        The initial threshold.
    compute_keys : callable, optional
        Returns an integer for each subgroup of a batch. Of the subgroups with equal keys, only the best is kept.

    Attributes
    ----------
    threshold : QualityThreshold
        The rank of the k-th best subgroup at the last merge.
    """

    def __init__(
        self,
        k: int | None,
        depth: int,
        context: ExecutionContext,
        mark_accepted: Callable[[SubgroupBatch], Bools],
        min_quality: float = -inf,
        compute_keys: Callable[[SubgroupBatch], I64] | None = None,
    ) -> None:
        self.k = k
        self.threshold = QualityThreshold(min_quality, 0.0, depth)
        self._mark_accepted = mark_accepted
        self._compute_keys = compute_keys
        self._reservation = context.reserve()  # never released: the subgroups become the result
        self._merged = SubgroupBatch(np.empty((0, DESCRIPTION + depth), np.int64), np.empty(0))
        self._pending: list[SubgroupBatch] = []
        self._subgroup_count = 0

    def __len__(self) -> int:
        """Return the number of subgroups in memory. Between merges it can exceed `k`."""
        return self._subgroup_count

    def get_best(self) -> SubgroupBatch:
        """Return the best `k` subgroups so far, best first."""
        if self._pending:
            self._merge_pending()
        return self._merged

    def add_batch(self, batch: SubgroupBatch) -> None:
        """Add the accepted subgroups that reach the threshold. Not thread-safe: `SubgroupSearch` holds its lock."""
        batch = batch.filter_by_threshold(self.threshold)
        if not len(batch) or self.k == 0:
            return
        if self.k is None:
            self._append_accepted(batch)
            return
        # Add chunks of doubling size, best first, so that the threshold rises before the worse subgroups are tested.
        remaining = batch.take(np.lexsort((-batch.counts, -batch.qualities)))
        chunk_size = max(2 * self.k, _MIN_CHUNK_SIZE)
        while len(remaining):
            self._append_accepted(remaining.take(slice(chunk_size)))
            if self._subgroup_count >= max(self.k, len(self._merged) * _MERGE_GROWTH_FACTOR):
                self._merge_pending()
            remaining = remaining.take(slice(chunk_size, None)).filter_by_threshold(self.threshold)
            chunk_size *= 2

    def _append_accepted(self, batch: SubgroupBatch) -> None:
        accepted = batch.take(self._mark_accepted(batch))
        self._reservation.grow(_PEAK_RECORD_COPIES * accepted.records.nbytes)
        self._pending.append(accepted)
        self._subgroup_count += len(accepted)

    @offload_if_large
    def _merge_pending(self) -> None:
        """Sort all the subgroups, keep the best `k`, and raise the threshold if there are that many."""
        best = concat_batches([self._merged, *self._pending]).sort_distinct()
        if self._compute_keys is not None:
            keys = self._compute_keys(best)
            order = np.argsort(keys, kind="stable")
            first_indices = order[mark_run_starts(keys[order])]
            best = best.take(np.sort(first_indices))
        best = best.take(slice(self.k))
        self._reservation.resize(_PEAK_RECORD_COPIES * best.records.nbytes)
        self._merged = best
        self._pending = []
        self._subgroup_count = len(best)
        if len(best) == self.k:
            self.threshold = QualityThreshold(float(best.qualities[-1]), float(best.counts[-1]), int(best.sizes[-1]))
