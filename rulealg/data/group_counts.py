"""Count patterns in each group of transactions, in one pass over an index."""

from collections.abc import Iterator

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.ragged import RaggedArray
from rulealg.data.index import Index
from rulealg.runtime.context import ExecutionContext, cache_per_thread
from rulealg_kernels.arrays import I32, I64
lazy from rulealg_kernels.group_counts import GroupBuffers


def add_group_counts(
    index: Index, sets: RaggedArray, bodies: I32, heads: I32, groups: I32, totals: I64, context: ExecutionContext
) -> None:
    """Add to `totals[pattern, group]` the weighted number of the group's transactions that contain the pattern.

    Parameters
    ----------
    index : Index
        The transactions.
    sets : RaggedArray
        Non-empty itemsets, as item codes.
    bodies, heads : ndarray of int32
        For each pattern, the index in `sets` of each side. The head of an itemset is `len(sets)`.
    groups : ndarray of int32
        The group of each transaction.
    totals : ndarray of int64
        A contiguous matrix with a row for each pattern and a column for each group.
    context : ExecutionContext
        The threads to use.
    """
    if not totals.size:
        return
    patterns, order = index.anchor_patterns(sets, bodies, heads, violate=False)
    output_rows = order.astype(np.int64, copy=False)
    max_occurrence_count = np.diff(index.layout.occurrence_offsets)[patterns.anchors].max()
    get_match_buffers = cache_per_thread(lambda: index.allocate_match_buffers(patterns))

    def count_span(span: slice) -> Iterator[None]:
        block, slots, slot_items, words = get_match_buffers()
        buffers = GroupBuffers(
            rows=np.empty(max_occurrence_count, np.uint32),
            cursors=np.empty(totals.shape[1] + 1, np.int64),
            row_groups=block,
            row_weights=np.empty(len(block), np.int64),
            segment_stops=np.empty_like(block),
        )
        kernels.group_counts.count_by_group(
            index.layout,
            patterns,
            span.start,
            span.stop,
            groups,
            slots,
            slot_items,
            words,
            buffers,
            output_rows,
            totals,
        )
        yield

    context.map_tasks(count_span, index.split_patterns(kernels.covers.COUNT, patterns))
