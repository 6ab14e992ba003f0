"""Transpose a ragged array, read as a sparse boolean matrix."""

from rulealg_kernels.arrays import I32, I64, Ragged, unsigned
from rulealg_kernels.jit import kernel
from rulealg_kernels.ragged import get_row


@kernel
def count_values(values: I32, counts: I64) -> None:
    """Add to `counts[value]` the number of occurrences of each of `values`, without the wider copy of `np.bincount`."""
    for value in values:
        counts[unsigned(value)] += 1


@kernel
def scatter_row_indices(rows: Ragged, start: int, stop: int, cursors: I64, out: I32) -> None:
    """Write the index of each row from `start` to `stop` to `out[cursors[value]]`, for each of its values.

    Each write advances that cursor, so this is the second pass of a counting sort.
    """
    for row in range(start, stop):
        for value in get_row(rows, row):
            out[unsigned(cursors[unsigned(value)])] = row
            cursors[unsigned(value)] += 1
