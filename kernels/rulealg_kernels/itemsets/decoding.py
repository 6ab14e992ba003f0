"""Convert the log of a search, which `rulealg_kernels.search_common` describes, to itemsets."""

from typing import cast

import numpy as np

from rulealg_kernels.arrays import I32, I64, Ragged, Records, unsigned
from rulealg_kernels.intrinsics import LANE_COUNT, insert_in_block
from rulealg_kernels.jit import helper, kernel

_MAX_CODE = cast(int, np.int32(2**31 - 1))

# The decoder's record of one prefix of the path.
PREFIX = np.dtype(
    [
        ("fixed_count", np.int64),
        ("optional_count", np.int64),
        # The output row that has the most of this prefix's fixed items, and no other items.
        ("row_start", np.int64),
        ("row_size", np.int64),
    ]
)


@helper
def _copy_and_insert(values: I32, source: int, size: int, item: int, target: int) -> None:
    """Copy the sorted row `values[source:source + size]` to `target`, and insert `item` in order.

    `target` is `source` or lies after the row. Whole vectors are written, so values after the new row may change.
    """
    while size >= 0 and target + LANE_COUNT <= len(values):
        item = insert_in_block(values, target, source, size, item)  # the largest value is carried to the next block
        source += LANE_COUNT
        target += LANE_COUNT
        size -= LANE_COUNT
    for offset in range(size + 1):  # the end of `values` has no space for a whole vector
        value = values[source + offset] if offset < size else _MAX_CODE
        values[target + offset] = min(value, item)
        item = max(value, item)


@kernel
def decode_log(
    log: Records,
    codes: I32,
    max_size: int,
    prefixes: Records,
    fixed_items: I32,
    optional_items: I32,
    out: Ragged,
    out_counts: I64,
    values_end: int,
) -> None:
    """Write the itemsets of `log` as sorted rows of item codes. Each row is an earlier row with items inserted.

    Parameters
    ----------
    log : ndarray of LOG_ENTRY
    codes : ndarray of shape (item_count,)
        The code of each rank.
    max_size : int
        Members of a family with more items than this are skipped.
    prefixes : ndarray of PREFIX, shape (max_depth + 1,)
        Scratch space, indexed by path length. `prefixes[0].fixed_count` is the number of required items.
    fixed_items : ndarray of shape (required_count + max_depth,)
        Starts with the codes of the required items, which are added to every itemset. The rest is scratch space.
    optional_items : ndarray of shape (max_depth,)
        Scratch space.
    out : Ragged
        `out.offsets[i]` receives the end, not the start, of itemset i in `out.values`.
    out_counts : ndarray of shape (itemset_count,) or longer
        Receives the count of each itemset.
    values_end : int
        The index in `out.values` of the first itemset.
    """
    row_ends, values = out
    row_count = 0
    for entry in log:
        parent, prefix = prefixes[entry.position], prefixes[entry.position + 1]
        fixed_count, optional_count = parent.fixed_count, parent.optional_count
        source, source_size = parent.row_start, parent.row_size
        if entry.item < 0:
            optional_items[optional_count] = codes[~entry.item]
            optional_count += 1
        else:
            fixed_items[fixed_count] = codes[entry.item]
            fixed_count += 1
        prefix.fixed_count, prefix.optional_count = fixed_count, optional_count
        prefix.row_start, prefix.row_size = source, source_size
        if not entry.count:
            continue

        # The family's first row has only the fixed items.
        for size in range(source_size, fixed_count):
            _copy_and_insert(values, source, size, fixed_items[size], values_end)
            source = values_end
        prefix.row_start, prefix.row_size = values_end, fixed_count
        first_row = row_count
        values_end += fixed_count
        row_ends[row_count], out_counts[row_count] = values_end, entry.count
        row_count += 1

        # Each optional item doubles the family.
        for item in optional_items[:optional_count]:
            row_start = prefix.row_start
            for row in range(unsigned(first_row), unsigned(row_count)):
                row_size = row_ends[row] - row_start
                if row_size < max_size:
                    _copy_and_insert(values, row_start, row_size, item, values_end)
                    values_end += row_size + 1
                    row_ends[unsigned(row_count)], out_counts[unsigned(row_count)] = values_end, entry.count
                    row_count += 1
                row_start += row_size
