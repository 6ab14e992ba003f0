"""AprioriTid: after the pairs, each level is counted in the lists that the previous level left, not in the data."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import numpy as np

from rulealg.arrays.ragged import compute_new_indices, compute_offsets
from rulealg.mining.classic.levels import allocate_block_buffer, search_levels, split_into_blocks
from rulealg.mining.classic.workspace import ClassicWorkspace
from rulealg.mining.itemsets.encoding import EncodedItemsets
from rulealg.runtime.memory import Reservation
from rulealg_kernels.arrays import Bools, Records
lazy from rulealg_kernels.classic.apriori import AprioriLevel
lazy from rulealg_kernels.classic.blocks import BlockBuffer
lazy from rulealg_kernels.classic.tid_lists import (
    LIST_ENTRY,
    CandidateJoins,
    TidLists,
    build_next_lists,
    build_pair_lists,
)

_ENTRIES_PER_BATCH = 1 << 16


class AprioriTid:
    """The AprioriTid algorithm (Agrawal and Srikant, 1994)."""

    def search_itemsets[Result](
        self, workspace: ClassicWorkspace, consume: Callable[[EncodedItemsets], Result]
    ) -> Iterator[Result]:
        """Pass all frequent itemsets to `consume` in batches, with smaller itemsets first, and yield its results."""
        with ExitStack() as reservations:
            counters = [
                _TidListCounter(workspace, reservations.enter_context(workspace.context.reserve()))
                for _ in workspace.tasks
            ]
            yield from search_levels(workspace, consume, counters)


class _TidListCounter:
    """Counts the candidates of one task, and keeps their lists, charged to `list_reservation`, for the next level."""

    def __init__(self, workspace: ClassicWorkspace, list_reservation: Reservation) -> None:
        self._workspace = workspace
        self._list_reservation = list_reservation
        self._parts: list[tuple[Records, TidLists]] = []  # some blocks of transactions, and the list of each
        self._frequent_indices = np.empty(0, np.int32)  # see `CandidateJoins`

    def count_candidates(
        self, level: AprioriLevel, rows: slice, candidates: AprioriLevel, reservation: Reservation
    ) -> Iterator[None]:
        """Fill in the counts of `candidates`, and replace the lists with theirs. See `CandidateCounter`."""
        if not len(candidates.counts):
            self._parts = []
            self._frequent_indices = np.empty(0, np.int32)
            self._list_reservation.release()
            return
        buffer = allocate_block_buffer(self._workspace, reservation)
        if level.sets.shape[1] == 2:
            yield from self._build_pair_lists(level, rows, candidates, buffer, reservation)
        yield from self._build_candidate_lists(rows, candidates, buffer, reservation)
        self._set_frequent_itemsets(candidates.counts >= self._workspace.min_count)

    def _build_pair_lists(
        self, pairs: AprioriLevel, rows: slice, candidates: AprioriLevel, buffer: BlockBuffer, reservation: Reservation
    ) -> Iterator[None]:
        """Read the data to list `rows` of the frequent `pairs`, in the transactions that can contain `candidates`."""
        first_items = reservation.copy_array(pairs.sets[rows, 0])
        second_items = reservation.copy_array(pairs.sets[rows, 1])
        blocks = split_into_blocks(self._workspace, candidates.sets[:, 0], self._list_reservation)
        out = _allocate_lists(len(blocks), len(first_items), reservation)
        self._set_frequent_itemsets(np.ones(len(first_items), np.bool_))
        while len(blocks):
            done_count = build_pair_lists(self._workspace.layout, buffer, first_items, second_items, blocks, out)
            self._store_lists(blocks[:done_count], out)
            blocks = blocks[done_count:]
            yield

    def _build_candidate_lists(
        self, rows: slice, candidates: AprioriLevel, buffer: BlockBuffer, reservation: Reservation
    ) -> Iterator[None]:
        """Count and list the `candidates` that were joined from `rows` of a level, freeing that level's lists."""
        frequent_count = rows.stop - rows.start
        candidate_count = len(candidates.counts)
        reservation.grow(16 * (frequent_count + candidate_count))  # the joins, and their temporary arrays
        # A candidate's last two subsets are the itemsets that were joined to make it.
        joins = CandidateJoins(
            frequent_indices=self._frequent_indices,
            candidate_offsets=compute_offsets(
                np.bincount(candidates.subsets[:, -1] - rows.start, minlength=frequent_count)
            ),
            siblings=(candidates.subsets[:, -2] - rows.start).astype(np.uint32),
            counts=candidates.counts,
        )
        itemset_masks = reservation.allocate_zeros(frequent_count + 1, np.uint64)
        old_parts = self._parts
        self._parts = []
        max_block_count = max((len(blocks) for blocks, _ in old_parts), default=0)
        out = _allocate_lists(max_block_count, candidate_count, reservation)
        layout = self._workspace.layout
        while old_parts:
            blocks, lists = old_parts.pop()
            while len(blocks):
                remaining_lists = TidLists(lists.offsets[-len(blocks) - 1 :], lists.entries)
                done_count = build_next_lists(layout, buffer, joins, itemset_masks, remaining_lists, blocks, out)
                self._store_lists(blocks[:done_count], out)
                blocks = blocks[done_count:]
                yield
            self._list_reservation.shrink(lists.offsets.nbytes + lists.entries.nbytes)

    def _set_frequent_itemsets(self, is_frequent: Bools) -> None:
        """Record which of the itemsets in the lists are frequent."""
        self._list_reservation.shrink(self._frequent_indices.nbytes)
        self._list_reservation.grow(len(is_frequent) * self._frequent_indices.itemsize)
        self._frequent_indices = np.where(is_frequent, compute_new_indices(is_frequent), np.int32(-1))

    def _store_lists(self, blocks: Records, out: TidLists) -> None:
        """Keep a copy of the lists that a kernel wrote to `out` for `blocks`, unless all are empty."""
        offsets = out.offsets[: len(blocks) + 1]
        entry_count = offsets[-1]
        if entry_count:
            copy_array = self._list_reservation.copy_array
            self._parts.append((blocks, TidLists(copy_array(offsets), copy_array(out.entries[:entry_count]))))


def _allocate_lists(block_count: int, itemset_count: int, reservation: Reservation) -> TidLists:
    """Return an output buffer for the lists of `block_count` blocks, or for a batch of them if that is smaller."""
    entry_capacity = itemset_count + min(max(_ENTRIES_PER_BATCH, itemset_count), block_count * itemset_count)
    return TidLists(
        offsets=reservation.allocate_zeros(block_count + 1, np.int64),
        entries=reservation.allocate_zeros(entry_capacity, LIST_ENTRY),
    )
