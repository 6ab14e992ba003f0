"""Single passes over ragged arrays."""

import numpy as np

from rulealg_kernels.arrays import I32, I64, U8, Ragged, unsigned
from rulealg_kernels.jit import kernel, slicer

# The flags of `compare_neighbours`. A neighbour has one item more or fewer; an equal one has the same count.
HAS_SUPERSET = 1
HAS_EQUAL_SUPERSET = 2
HAS_EQUAL_SUBSET = 4
LACKS_SUBSET = 8  # a non-empty subset is absent


@slicer
def get_row(rows: Ragged, index: int) -> I32:
    """Return a view of row `index`."""
    return rows.values[rows.offsets[index] : rows.offsets[index + 1]]


@kernel
def take_rows(rows: Ragged, indices: I32, out: I32) -> None:
    """Concatenate the rows at `indices` into `out`, whose length is their total size."""
    out_count = 0
    for index in indices:
        for value in get_row(rows, index):
            out[unsigned(out_count)] = value
            out_count += 1


@kernel
def count_marked(rows: Ragged, mask: U8, out: I32) -> None:
    """Write to `out`, of shape (row_count,), the number of each row's values for which `mask[value]` is 1."""
    for row in range(len(out)):
        total = 0
        for position in range(unsigned(rows.offsets[row]), unsigned(rows.offsets[row + 1])):
            total += mask[np.uint32(rows.values[position])]
        out[row] = total


@kernel
def compare_neighbours(subsets: Ragged, counts: I64, flags: U8) -> None:
    """Compare the count of each set with those of its immediate subsets, as tests for closedness need.

    Parameters
    ----------
    subsets : Ragged
        For each item of each set, the index of the set without that item, or -1 if it is absent.
    counts : (set_count,) array
        The count of each set.
    flags : (set_count,) array
        Zero on entry. Receives the `HAS_*` and `LACKS_SUBSET` bits.
    """
    for set_index in range(len(counts)):
        subset_flags = 0
        for subset in get_row(subsets, set_index):
            if subset < 0:
                subset_flags |= LACKS_SUBSET if len(get_row(subsets, set_index)) > 1 else 0
            else:
                has_equal_count = counts[subset] == counts[set_index]
                subset_flags |= HAS_EQUAL_SUBSET * has_equal_count  # a product, to avoid a branch
                flags[subset] |= HAS_SUPERSET | HAS_EQUAL_SUPERSET * has_equal_count
        flags[set_index] |= subset_flags
