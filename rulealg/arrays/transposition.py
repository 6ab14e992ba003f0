"""Exchange the rows and the values of a ragged array, in linear time."""

from collections.abc import Iterator

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.ragged import RaggedArray, compute_offsets, split_by_work
from rulealg.runtime.context import ExecutionContext

_MIN_VALUES_PER_TASK = 1 << 18


def transpose_rows(rows: RaggedArray, value_count: int, context: ExecutionContext) -> RaggedArray:
    """Return, for each value below `value_count`, the ascending indices of the `rows` that contain it.

    The result stays reserved in `context`.
    """
    task_count = min(len(rows.values) // max(_MIN_VALUES_PER_TASK, value_count) + 1, context.threads)
    spans = split_by_work(rows.sizes, task_count)
    context.reserve(rows.values.nbytes + 8 * value_count * (3 * len(spans) + 1))
    counts = np.zeros((len(spans), value_count), np.int64)

    def count_span(task: int) -> Iterator[None]:
        values = rows.values[rows.offsets[spans[task].start] : rows.offsets[spans[task].stop]]
        kernels.transposition.count_values(values, counts[task])
        yield

    context.map_tasks(count_span, range(len(spans)))
    transposed = RaggedArray(compute_offsets(counts.sum(axis=0)), np.empty_like(rows.values))
    cursors = transposed.offsets[:-1] + counts.cumsum(axis=0) - counts  # each task writes after the earlier ones

    def scatter_span(task: int) -> Iterator[None]:
        span = spans[task]
        kernels.transposition.scatter_row_indices(rows.ragged, span.start, span.stop, cursors[task], transposed.values)
        yield

    context.map_tasks(scatter_span, range(len(spans)))
    return transposed
