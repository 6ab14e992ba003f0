"""The level-wise search of Apriori and AprioriTid, which differ only in how they count candidates."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from rulealg.arrays.ragged import compute_offsets, indices_to_mask
from rulealg.mining.buffers import copy_records
from rulealg.mining.classic.workspace import ClassicWorkspace
from rulealg.mining.itemsets.encoding import EncodedItemsets
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.memory import Reservation
from rulealg_kernels.arrays import I32, I64, Records
lazy from rulealg_kernels.classic.apriori import AprioriLevel, find_frequent_pairs, generate_candidates, log_level
lazy from rulealg_kernels.classic.blocks import TRANSACTION_BLOCK, TRANSACTIONS_PER_BLOCK, BlockBuffer

_ITEMSETS_PER_BATCH = 1 << 14


class CandidateCounter(Protocol):
    """Counts the candidates of one task, level after level."""

    def count_candidates(
        self, level: AprioriLevel, rows: slice, candidates: AprioriLevel, reservation: Reservation
    ) -> Iterator[None]:
        """Fill in the counts of the `candidates` that were generated from `rows` of `level`.

        It yields after each kernel call. `reservation` is released together with the candidates.
        """


def search_levels[Result](
    workspace: ClassicWorkspace, consume: Callable[[EncodedItemsets], Result], counters: Sequence[CandidateCounter]
) -> Iterator[Result]:
    """Find the frequent itemsets of each size from those of the size before, and yield `consume` of each batch.

    `counters` has one element for each of `workspace.tasks`. At most two levels are in memory at once.
    """
    context = workspace.context
    max_size = workspace.parameters.max_size

    def consume_level(sets: I32, counts: I64) -> list[Result]:
        batches = _encode_level(workspace, sets, counts)
        # One task, so that progress is reported between batches.
        return context.map_tasks(partial(map, consume), [batches])

    items = np.flatnonzero(~workspace.parameters.is_banned[: workspace.item_count]).astype(np.int32)
    yield from consume_level(items.reshape(-1, 1), workspace.item_counts[items])
    if max_size == 1:
        return
    with context.reserve() as level_reservation:
        parts = context.map_tasks(partial(_find_pairs, workspace, level_reservation), workspace.tasks)
        level = _concat_parts(parts, context)
        previous_length = workspace.item_count
        while len(level.counts):
            yield from consume_level(level.sets, level.counts)
            if level.sets.shape[1] == max_size:
                return
            parts = _find_next_level(workspace, level, previous_length, counters, level_reservation)
            previous_length = len(level.counts)
            level_reservation.shrink(_count_bytes(level))
            del level  # before the parts are copied
            level = _concat_parts(parts, context)


def _find_pairs(workspace: ClassicWorkspace, level_reservation: Reservation, task: slice) -> Iterator[AprioriLevel]:
    """Yield the frequent pairs whose rarer item is in `task`, in parts that are charged to `level_reservation`."""
    with workspace.context.reserve() as reservation:
        paths, counter = workspace.allocate_projection(task, reservation)
        kernel = partial(
            find_frequent_pairs, workspace.layout, workspace.parameters, workspace.min_count, paths, counter
        )
        out = _allocate_batch(task.stop, 2, reservation)
        yield from _iter_kernel_batches(kernel, task, out, level_reservation)


def _find_next_level(
    workspace: ClassicWorkspace,
    level: AprioriLevel,
    previous_length: int,
    counters: Sequence[CandidateCounter],
    level_reservation: Reservation,
) -> list[AprioriLevel]:
    """Return the frequent itemsets with one item more than `level`, in parts that are charged to `level_reservation`.

    `previous_length` is the number of itemsets in the level before `level`.
    """
    context = workspace.context
    size = level.sets.shape[1]

    with context.reserve() as shared_reservation:
        first_items = shared_reservation.copy_array(level.sets[:, 0])
        last_items = shared_reservation.copy_array(level.sets[:, -1])
        shared_reservation.grow(8 * (2 * previous_length + len(last_items)))  # the offsets, and their temporary arrays
        child_offsets = compute_offsets(np.bincount(level.subsets[:, -1], minlength=previous_length))

        def run_task(task: tuple[slice, CandidateCounter]) -> Iterator[AprioriLevel | None]:
            ranks, counter = task
            row_start, row_stop = np.searchsorted(first_items, np.array([ranks.start, ranks.stop], np.int32)).tolist()
            rows = slice(row_start, row_stop)
            kernel = partial(generate_candidates, level, last_items, child_offsets, np.empty(size, np.int64))
            with context.reserve() as reservation:
                out = _allocate_batch(ranks.stop, size + 1, reservation)
                batches = []
                for batch in _iter_kernel_batches(kernel, rows, out, reservation):
                    batches.append(batch)
                    yield None
                candidates = _concat_parts(batches, context)
                yield from counter.count_candidates(level, rows, candidates, reservation)

                frequent_rows = np.flatnonzero(candidates.counts >= workspace.min_count)
                reservation.grow(frequent_rows.nbytes)
                bytes_per_row = sum(array[:1].nbytes for array in candidates)
                level_reservation.grow(len(frequent_rows) * bytes_per_row)
                yield AprioriLevel._make(array.take(frequent_rows, axis=0) for array in candidates)

        return context.map_tasks(run_task, list(zip(workspace.tasks, counters)))


def _allocate_batch(max_itemsets_per_step: int, size: int, reservation: Reservation) -> AprioriLevel:
    """Return an output buffer for itemsets of `size` items, in which a kernel can always complete at least one step."""
    capacity = _ITEMSETS_PER_BATCH + max_itemsets_per_step
    return AprioriLevel(
        sets=reservation.allocate_zeros((capacity, size), np.int32),
        subsets=reservation.allocate_zeros((capacity, size), np.int32),
        counts=reservation.allocate_zeros(capacity, np.int64),
    )


def _iter_kernel_batches(
    kernel: Callable[[int, int, AprioriLevel], tuple[int, int]],
    span: slice,
    out: AprioriLevel,
    reservation: Reservation,
) -> Iterator[AprioriLevel]:
    """Call `kernel(start, stop, out)` until it has covered `span`, and yield a copy of each output, at least one.

    `kernel` returns the position to resume from and the number of itemsets written.
    """
    position = span.start
    while True:
        position, itemset_count = kernel(position, span.stop, out)
        yield AprioriLevel._make(reservation.copy_array(array[:itemset_count]) for array in out)
        if position == span.stop:
            return


def _count_bytes(level: AprioriLevel) -> int:
    return level.sets.nbytes + level.subsets.nbytes + level.counts.nbytes


def _concat_parts(parts: list[AprioriLevel], context: ExecutionContext) -> AprioriLevel:
    """Return `parts` as one level, and empty the list. The level takes over the memory that is reserved for them."""
    with context.reserve(sum(map(_count_bytes, parts))):
        level = AprioriLevel(*map(np.concatenate, zip(*parts)))
        parts.clear()
    return level


def _encode_level(workspace: ClassicWorkspace, sets: I32, counts: I64) -> Iterator[EncodedItemsets]:
    """Yield the itemsets of a level in batches, unless they are smaller than the minimum size."""
    size = sets.shape[1]
    if size < workspace.parameters.min_size:
        return
    with workspace.context.reserve() as reservation:
        log = workspace.allocate_log(reservation)
        row = 0
        while row < len(sets):
            next_row, log_length = log_level(sets, counts, row, log)
            itemset_count = next_row - row
            yield EncodedItemsets(copy_records(log[:log_length]), itemset_count, itemset_count * size)
            row = next_row


def split_into_blocks(workspace: ClassicWorkspace, items: I32, reservation: Reservation) -> Records:
    """Return the transactions of each distinct one of `items`, as an array of TRANSACTION_BLOCK."""
    occurrence_offsets = workspace.layout.occurrence_offsets
    distinct_items = np.flatnonzero(indices_to_mask(items, workspace.item_count))
    transaction_counts = occurrence_offsets[distinct_items + 1] - occurrence_offsets[distinct_items]
    block_counts = (transaction_counts + TRANSACTIONS_PER_BLOCK - 1) // TRANSACTIONS_PER_BLOCK
    blocks = reservation.allocate_zeros(int(block_counts.sum()), TRANSACTION_BLOCK)
    blocks["item"] = np.repeat(distinct_items, block_counts)
    indices_within_item = np.arange(len(blocks)) - np.repeat(compute_offsets(block_counts)[:-1], block_counts)
    blocks["start"] = occurrence_offsets[blocks["item"]] + TRANSACTIONS_PER_BLOCK * indices_within_item
    blocks["stop"] = np.minimum(blocks["start"] + TRANSACTIONS_PER_BLOCK, occurrence_offsets[blocks["item"] + 1])
    return blocks


def allocate_block_buffer(workspace: ClassicWorkspace, reservation: Reservation) -> BlockBuffer:
    """Return a buffer for one block of transactions."""
    return BlockBuffer(
        paths=workspace.allocate_paths(TRANSACTIONS_PER_BLOCK, reservation),
        item_masks=reservation.allocate_zeros(workspace.item_count, np.uint64),
        weight_planes=np.zeros(workspace.layout.weight_bit_count, np.uint64),
    )
