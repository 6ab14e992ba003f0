"""Covers: the transactions of an index that contain a pattern, as one bitset or as lists for many patterns."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import and_
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
lazy from bitarray import frozenbitarray

import rulealg_kernels as kernels
from rulealg.arrays.bitsets import mask_to_bitarray
from rulealg.arrays.ragged import RaggedArray, indices_to_mask, split_by_work
from rulealg.arrays.types import Indices
from rulealg.data.index import Index
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I32, Ragged
lazy from rulealg_kernels.cover_lists import CoverMatrix

TRANSACTIONS_PER_BATCH = 1 << 18  # so that a batch stays in the processor's cache
_PATTERNS_PER_BATCH = 1 << 14
_MAX_MATRIX_WORDS = 1 << 21  # unless a single pattern needs more
_MIN_ROWS_PER_TASK = 1 << 21  # summed over the anchors of its patterns
_TASKS_PER_THREAD = 8
_MAX_CACHED_BITS = 8 << 26  # 64 MB of item covers for each index
_item_cover_caches: WeakKeyDictionary[Index, dict[int, frozenbitarray]] = WeakKeyDictionary()


def compute_itemset_cover(index: Index, codes: Indices) -> frozenbitarray:
    """Return the bitset of the transactions that contain all the items `codes`, of which there is at least one."""
    cache = _item_cover_caches.setdefault(index, {})

    def get_item_cover(code: int) -> frozenbitarray:
        cover = cache.get(code)
        if cover is None:
            if len(cache) * index.size > _MAX_CACHED_BITS:
                cache.clear()
            cover = cache[code] = mask_to_bitarray(indices_to_mask(index.get_tid_list(code), index.size))
        return cover

    return reduce(and_, map(get_item_cover, codes.tolist()))


class CoverBatch(NamedTuple):
    """The complete covers of some patterns."""

    pattern_indices: I32
    transactions: RaggedArray  # for each pattern, a row of ascending transaction indices


def map_covers[Result](
    index: Index,
    sets: RaggedArray,
    bodies: I32,
    heads: I32 | None = None,
    *,
    consume: Callable[[CoverBatch], Result | None],
    context: ExecutionContext,
    violate: bool = False,
) -> list[Result]:
    """Call `consume` on batches of covers, which include each pattern once. Only one batch for each thread is held.

    Parameters
    ----------
    index : Index
        The transactions.
    sets : RaggedArray
        Non-empty itemsets, as item codes.
    bodies, heads : ndarray of int32
        For each pattern, the index in `sets` of its first side, and of its second side if it has one.
    consume : callable
        Receives each batch, possibly on several threads at once. The arrays of `transactions` are overwritten after
        it returns.
    context : ExecutionContext
        The threads and the memory budget.
    violate : bool, default False
        Whether to list the transactions that contain the body but not the head.

    Returns
    -------
    list
        What `consume` returned, except None.
    """
    if not len(bodies):
        return []
    patterns, order = index.anchor_patterns(sets, bodies, heads, violate=violate)
    pattern_indices = order.astype(np.int32)
    row_counts = np.diff(index.layout.occurrence_offsets)[patterns.anchors]
    max_pattern_size = 2 * int(sets.sizes.max())

    def consume_span(span: slice) -> Iterator[Result | None]:
        matrix, covers = _allocate_buffers(index, int(row_counts[span].max()), max_pattern_size)
        with context.reserve(sum(array.nbytes for array in (*matrix, *covers))):
            start = span.start
            while start < span.stop:
                count = kernels.cover_lists.list_covers(
                    index.layout, patterns, violate, start, span.stop, matrix, covers
                )
                transactions = RaggedArray(covers.offsets[: count + 1], covers.values[: covers.offsets[count]])
                yield consume(CoverBatch(pattern_indices[start : start + count], transactions))
                start += count

    work = row_counts + max_pattern_size
    task_count = min(int(work.sum()) // _MIN_ROWS_PER_TASK + 1, _TASKS_PER_THREAD * context.threads)
    return context.map_tasks(consume_span, split_by_work(work, task_count))


def _allocate_buffers(index: Index, max_row_count: int, max_pattern_size: int) -> tuple[CoverMatrix, Ragged]:
    """Return the scratch space and the output of `list_covers`, for anchors of up to `max_row_count` transactions."""
    item_count = len(index.codes)
    width = max_row_count // 64 + kernels.cover_lists.MAX_PADDING_WORDS
    min_word_count = (max_pattern_size + kernels.cover_lists.EXTRA_BITSETS) * width
    matrix = CoverMatrix(
        state=np.zeros(2, np.int64),
        slots=np.zeros(item_count, np.uint32),
        slot_items=np.empty(item_count, np.int32),
        transactions=np.empty(max_row_count, np.int32),
        words=np.empty(min_word_count + min(item_count * width, _MAX_MATRIX_WORDS), np.uint64),
    )
    capacity = max(max_row_count, min(max_row_count * _PATTERNS_PER_BATCH, TRANSACTIONS_PER_BATCH))
    return matrix, Ragged(np.empty(_PATTERNS_PER_BATCH + 1, np.int64), np.empty(capacity, np.int32))
