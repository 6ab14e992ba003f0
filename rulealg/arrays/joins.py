"""Joins of two sets of rows on an integer key, the containment of their sets, and a bound on their values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, override

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.ragged import RaggedArray, compute_offsets, pack_pairs, split_by_work, split_range
from rulealg.arrays.types import Indices
from rulealg.runtime.context import ExecutionContext, cache_per_thread
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import F64, I32, I64, Bools, Ragged

PAIRS_PER_BATCH = 1 << 17

_MAX_TASK_COUNT = 4096
_PROBES_PER_TASK = 1 << 14
_MIN_PROBE_TASK_COUNT = 16
_MIN_PROBES_PER_TASK = 1 << 10
_MIN_TRIE_SLOTS = 1 << 10
_BYTES_PER_TRIE_SLOT = 20
_BYTES_PER_TRIE_MEMBER = 12


class RowPairs(NamedTuple):
    """Pair i consists of the rows `left[i]` and `right[i]`."""

    left: I32
    right: I32

    def take(self, indices: Indices | slice) -> RowPairs:
        """Return the pairs at `indices`."""
        return RowPairs(self.left[indices], self.right[indices])

    def filter(self, mask: Bools) -> RowPairs:
        """Return the pairs for which `mask` is true."""
        return self.take(mask.nonzero()[0])


@dataclass(frozen=True, eq=False)
class JoinKeys:
    """A key below `key_count` for each row of two sides. Rows with equal keys match, and -1 matches nothing."""

    left: I32
    right: I32
    key_count: int

    @staticmethod
    def create_constant(left_count: int, right_count: int) -> JoinKeys:
        """Return keys under which every pair matches."""
        left = np.zeros(left_count, np.int32)
        return JoinKeys(left, left if right_count == left_count else np.zeros(right_count, np.int32), 1)

    @cached
    def right_partitions(self) -> RaggedArray:
        """The right rows of each key, in ascending order. An empty last row serves the key -1."""
        return partition_rows(self.right, self.key_count + 1)

    def combine(self, other: JoinKeys) -> JoinKeys:
        """Return keys that are equal where both these and `other` are."""
        left_partitions = partition_rows(self.left, self.key_count + 1)
        keys = (np.full_like(self.left, -1), np.full_like(self.right, -1))
        latest = np.full(other.key_count, -1, np.int32)
        key_count = kernels.joins.refine_keys(
            left_partitions.ragged, self.right_partitions.ragged, other.left, other.right, latest, keys
        )
        return JoinKeys(*keys, key_count)


class Bound(NamedTuple):
    """A pair matches only if `left[left row] <= right[right row]`, which NaN never satisfies."""

    left: F64
    right: F64


class RowSets(NamedTuple):
    """Row i has the sorted set `sets[indices[i]]`."""

    sets: RaggedArray
    indices: I32


def partition_rows(keys: I32, key_count: int, rows: I32 | None = None) -> RaggedArray:
    """Return the rows that have each key, in the order of the permutation `rows` or else ascending. -1 is no key."""
    if rows is None:
        rows = np.arange(len(keys), dtype=np.int32)
    partitions = Ragged(np.zeros(key_count + 1, np.int64), np.empty(len(keys), np.int32))
    kernels.joins.partition_rows(keys, rows, partitions)
    return RaggedArray(partitions.offsets, partitions.values[: partitions.offsets[-1]])


class Join:
    """The pairs of rows that match, which are never all held at once.

    Parameters
    ----------
    keys : JoinKeys
        The key of each row.
    bound : Bound or None
        A further test of each pair.
    context : ExecutionContext
        The threads and the memory budget.
    """

    def __init__(self, keys: JoinKeys, bound: Bound | None, context: ExecutionContext) -> None:
        self.keys = keys
        self.bound = bound
        self.context = context

    @property
    def splits_left_rows(self) -> bool:
        """Whether the pairs of one left row can belong to several tasks."""
        return False

    def mark_left_rows(self) -> Bools:
        """Return a mask of the left rows that have a match, without listing the pairs."""
        raise NotImplementedError

    def map_batches[Result](
        self, process: Callable[[RowPairs], Result | None], is_finished: Bools | None = None
    ) -> list[Result]:
        """Call `process` for each batch of pairs, in parallel, and return its results other than None.

        Pairs may be left out once `is_finished`, which `process` can update, is true for their left row.
        """
        raise NotImplementedError


class KeyJoin(Join):
    """A hash join, in which a key is its own bucket. With a constant key, it is a blocked nested loop."""

    @cached
    def match_counts(self) -> I64:
        """For each left row, the number of right rows with its key."""
        return self.keys.right_partitions.sizes.take(self.keys.left)

    def count_matches(self) -> I64:
        """Return for each left row the number of right rows with its key that satisfy the bound."""
        if self.bound is None:
            return self.match_counts
        left_keys = _drop_keys(self.keys.left, self.bound.left)
        _, ranks = np.unique(np.concatenate(self.bound), return_inverse=True)
        right_entries = np.sort(pack_pairs(_drop_keys(self.keys.right, self.bound.right), ranks[len(left_keys) :]))
        starts = np.searchsorted(right_entries, pack_pairs(left_keys, ranks[: len(left_keys)]))
        stops = np.searchsorted(right_entries, np.arange(self.keys.key_count + 1) << 32).take(left_keys + 1)
        return np.where(left_keys < 0, 0, stops - starts)

    def list_pairs(self) -> RowPairs:
        """Return all pairs with equal keys, by left row and then by right row."""
        left_rows = self.match_counts.nonzero()[0].astype(np.int32)
        right_rows = self.keys.right_partitions.take(self.keys.left.take(left_rows))
        return RowPairs(left_rows.repeat(right_rows.sizes), right_rows.values)

    @override
    def mark_left_rows(self) -> Bools:
        keys = self.keys
        if self.bound is None:
            is_used = np.zeros(keys.key_count + 1, np.bool_)
            is_used[keys.right] = True
            is_used[-1] = False
            return is_used.take(keys.left)
        maxima = np.full(keys.key_count + 1, np.nan)
        np.fmax.at(maxima, keys.right, self.bound.right)
        maxima[-1] = np.nan
        return self.bound.left <= maxima.take(keys.left)

    @override
    def map_batches[Result](
        self, process: Callable[[RowPairs], Result | None], is_finished: Bools | None = None
    ) -> list[Result]:
        def process_span(span: slice) -> Iterator[Result | None]:
            for rows in split_range(span.stop - span.start, PAIRS_PER_BATCH):
                left_rows = np.arange(span.start + rows.start, span.start + rows.stop, dtype=np.int32)
                yield from map(process, self._iter_blocks(left_rows, is_finished))

        task_count = min(int(self.match_counts.sum()) // PAIRS_PER_BATCH + 1, _MAX_TASK_COUNT)
        if is_finished is not None:  # a task with many left rows has narrow blocks, so it can stop after few pairs
            task_count = min(task_count, max(len(self.match_counts) // _MIN_PROBES_PER_TASK, _MIN_PROBE_TASK_COUNT))
        return self.context.map_tasks(process_span, split_by_work(self.match_counts, task_count))

    def _iter_blocks(self, left_rows: I32, is_finished: Bools | None) -> Iterator[RowPairs]:
        """Yield the pairs of `left_rows` in blocks. Each has the next few right rows of every unfinished left row."""
        partitions = self.keys.right_partitions
        consumed_count = 0
        while True:
            left_rows = left_rows[self.match_counts[left_rows] > consumed_count]
            if is_finished is not None:
                left_rows = left_rows[~is_finished[left_rows]]
            if not len(left_rows):
                return
            sizes = self.match_counts[left_rows] - consumed_count
            width = int(sizes.max()) if sizes.sum() <= 2 * PAIRS_PER_BATCH else PAIRS_PER_BATCH // len(left_rows)
            sizes = np.minimum(sizes, width)
            offsets = compute_offsets(sizes)
            shifts = partitions.offsets[self.keys.left[left_rows]] + consumed_count - offsets[:-1]
            pairs = RowPairs(left_rows.repeat(sizes), partitions.values[shifts.repeat(sizes) + np.arange(offsets[-1])])
            if self.bound is not None:
                pairs = pairs.filter(self.bound.left[pairs.left] <= self.bound.right[pairs.right])
            yield pairs
            consumed_count += width


@dataclass(frozen=True)
class Containment:
    """A pair matches only if the set of one row contains that of the other.

    Attributes
    ----------
    left, right : RowSets
        The sets of the two sides, in the same codes.
    is_left_subset : bool
        Whether the right set must contain the left one, and not the reverse.
    is_proper : bool
        Whether the sets must differ.
    """

    left: RowSets
    right: RowSets
    is_left_subset: bool
    is_proper: bool


class ContainmentJoin(Join):
    """A trie search within each key. `containment` is the test of the sets, and the other parameters are `Join`'s."""

    def __init__(
        self, keys: JoinKeys, containment: Containment, bound: Bound | None, context: ExecutionContext
    ) -> None:
        if bound is not None:  # the kernel takes no NaN
            keys = replace(keys, left=_drop_keys(keys.left, bound.left), right=_drop_keys(keys.right, bound.right))
        super().__init__(keys, bound, context)
        self._containment = containment

    @property
    @override
    def splits_left_rows(self) -> bool:
        return self._containment.is_left_subset

    @property
    def _is_self_join(self) -> bool:
        """Whether both sides have the same keys, sets and values, which makes the relation transitive."""
        left, right = self._containment.left, self._containment.right
        return (
            left.sets is right.sets
            and _are_equal(left.indices, right.indices)
            and _are_equal(self.keys.left, self.keys.right)
            and (self.bound is None or _are_equal(*self.bound))
        )

    @override
    def mark_left_rows(self) -> Bools:
        is_matched = np.zeros(len(self.keys.left), np.bool_)
        mode = kernels.joins.MARK_SUBSETS if self._containment.is_left_subset else kernels.joins.MARK_SUPERSETS
        self._probe(mode, lambda pairs: None, is_matched)
        return is_matched

    @override
    def map_batches[Result](
        self, process: Callable[[RowPairs], Result | None], is_finished: Bools | None = None
    ) -> list[Result]:
        if is_finished is None:
            is_finished = np.zeros(len(self.keys.left), np.bool_)
        return self._probe(kernels.joins.LIST_PAIRS, process, is_finished)

    def _build_sides(self, mode: int, is_matched: Bools) -> tuple[kernels.joins.JoinSide, kernels.joins.JoinSide]:
        """Return the subset side and the superset side. `is_matched` is that of the left one."""
        keys, containment = self.keys, self._containment
        is_self_join = self._is_self_join
        is_right_matched = np.zeros(len(keys.right), np.bool_)
        order = None
        if is_self_join and mode == kernels.joins.MARK_SUBSETS:
            # Whatever a marked row would mark is marked already, so the largest sets go first and the rest are skipped.
            is_right_matched = is_matched
            sizes = containment.left.sets.sizes.astype(np.int32)
            max_size = int(sizes.max(initial=0))
            order = partition_rows((max_size - sizes).take(containment.left.indices), max_size + 1).values
        left_partitions = partition_rows(keys.left, keys.key_count, order)
        right_partitions = left_partitions if is_self_join else partition_rows(keys.right, keys.key_count)

        left_values, right_values = self.bound or (np.empty(0), np.empty(0))
        if not containment.is_left_subset:
            left_values, right_values = -left_values, -right_values
        left = kernels.joins.JoinSide(
            left_partitions.ragged, containment.left.sets.ragged, containment.left.indices, left_values, is_matched
        )
        right = kernels.joins.JoinSide(
            right_partitions.ragged, containment.right.sets.ragged, containment.right.indices, right_values,
            is_right_matched,
        )  # fmt: skip
        return (left, right) if containment.is_left_subset else (right, left)

    def _probe[Result](
        self, mode: int, process: Callable[[RowPairs], Result | None], is_matched: Bools
    ) -> list[Result]:
        """Run the kernel in `mode` over all supersets, and return the results of `process` for the listed pairs."""
        subsets, supersets = self._build_sides(mode, is_matched)
        containment = self._containment
        max_partition_size = int(np.diff(subsets.partitions.offsets).max(initial=0))
        max_set_size = int(max(side.sets.sizes.max(initial=0) for side in (containment.left, containment.right)))
        buffer_length = PAIRS_PER_BATCH + max_partition_size if mode == kernels.joins.LIST_PAIRS else 0
        reservation = self.context.reserve()

        def create_trie(slot_count: int) -> kernels.joins.PartitionTrie:
            reservation.grow(slot_count * _BYTES_PER_TRIE_SLOT + max_partition_size * _BYTES_PER_TRIE_MEMBER)
            return _allocate_trie(slot_count, max_partition_size, max_set_size)

        initial_slot_count = max(4 << max_partition_size.bit_length(), _MIN_TRIE_SLOTS)
        get_tries = cache_per_thread(lambda: [create_trie(initial_slot_count)])  # a list, so that it can be replaced
        get_buffers = cache_per_thread(lambda: reservation.allocate_zeros((2, buffer_length), np.int32))

        def probe_span(span: slice) -> Iterator[Result | None]:
            tries = get_tries()
            subset_rows, superset_rows = get_buffers()
            position = span.start
            while position < span.stop:
                position, pair_count = kernels.joins.probe_partitions(
                    tries[0], subsets, supersets, position, span.stop, containment.is_proper, mode, PAIRS_PER_BATCH,
                    (subset_rows, superset_rows),
                )  # fmt: skip
                if pair_count == kernels.joins.TRIE_IS_FULL:
                    slot_count = len(tries.pop().edges)
                    reservation.shrink(slot_count * _BYTES_PER_TRIE_SLOT + max_partition_size * _BYTES_PER_TRIE_MEMBER)
                    tries.append(create_trie(2 * slot_count))
                if pair_count <= 0:
                    yield None
                    continue
                rows = subset_rows[:pair_count].copy(), superset_rows[:pair_count].copy()
                yield process(RowPairs(*rows) if containment.is_left_subset else RowPairs(*reversed(rows)))

        # Each thread has a trie of its own, so fewer threads run if those of all would not fit.
        context = self.context
        free_bytes = context.memory_limit - context.reserved_bytes
        max_thread_count = max(free_bytes // (8 * initial_slot_count * _BYTES_PER_TRIE_SLOT), 1)
        if max_thread_count < context.threads:
            context = ExecutionContext(max_thread_count, max(free_bytes, 1))
        with reservation:
            return context.map_tasks(probe_span, _split_partitions(supersets.partitions.offsets))


def _allocate_trie(slot_count: int, max_partition_size: int, max_set_size: int) -> kernels.joins.PartitionTrie:
    return kernels.joins.PartitionTrie(
        state=np.array([-1, 0], np.int64),
        edges=np.empty(slot_count, np.int64),
        child_masks=np.empty(slot_count + 1, np.uint64),
        first_members=np.empty(slot_count + 1, np.int32),
        next_members=np.empty(max_partition_size, np.int32),
        bounds=np.empty(max_partition_size),
        path_nodes=np.empty(max_set_size + 1, np.int64),
        path_cursors=np.empty(max_set_size + 1, np.int64),
    )


def _split_partitions(offsets: I64) -> list[slice]:
    """Return the positions of each task. Only a large partition is split, since each thread must then store it."""
    position_count = int(offsets[-1])
    step = min(max(position_count // _MIN_PROBE_TASK_COUNT, _MIN_PROBES_PER_TASK), _PROBES_PER_TASK)
    boundaries = np.arange(0, position_count, step)
    keys = np.searchsorted(offsets, boundaries, side="right") - 1
    is_large = offsets[keys + 1] - offsets[keys] > max(position_count // _MIN_PROBE_TASK_COUNT, step)
    starts = sorted({*np.where(is_large, boundaries, offsets[keys]).tolist(), position_count})
    return list(map(slice, starts, starts[1:]))


def _drop_keys(keys: I32, values: F64) -> I32:
    """Return `keys` with -1 for each row whose value is NaN."""
    is_missing = np.isnan(values)
    return np.where(is_missing, np.int32(-1), keys) if is_missing.any() else keys


def _are_equal(first: I32 | F64, second: I32 | F64) -> bool:
    return first is second or np.array_equal(first, second)
