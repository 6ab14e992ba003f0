"""Operators on columns of sets. A set is a strictly ascending row of codes."""

import numpy as np

from rulealg_kernels.arrays import F64, I32, I64, U8, U64, Ragged, unsigned
from rulealg_kernels.jit import kernel

# The flags of `merge_rows`: the members to keep.
LEFT_ONLY = 1
RIGHT_ONLY = 2
COMMON = 4


@kernel
def gather_bytes(values: U8, indices: I32, out: U8) -> None:
    """Write `values[indices]` to `out`. `np.take` would first convert the indices to 64 bits."""
    for position in range(len(out)):
        out[position] = values[np.uint32(indices[position])]


@kernel
def gather_words(values: U64, indices: I32, out: U64) -> None:
    """Do the same as `gather_bytes` for values of 64 bits."""
    for position in range(len(out)):
        out[position] = values[np.uint32(indices[position])]


@kernel
def sum_rows(rows: Ragged, addends: F64, out: F64) -> None:
    """Write to `out`, of shape (row_count,), the sum of `addends[code]` over the codes of each row."""
    for row in range(len(out)):
        total = 0.0
        for position in range(unsigned(rows.offsets[row]), unsigned(rows.offsets[row + 1])):
            total += addends[np.uint32(rows.values[position])]
        out[row] = total


@kernel
def maximize_rows(rows: Ragged, numbers: F64, out: F64) -> None:
    """Write to `out`, of shape (row_count,), the highest `numbers[code]` of each row, or -inf. No number is NaN."""
    for row in range(len(out)):
        maximum = -np.inf
        for position in range(unsigned(rows.offsets[row]), unsigned(rows.offsets[row + 1])):
            maximum = max(maximum, numbers[np.uint32(rows.values[position])])
        out[row] = maximum


@kernel
def combine_bits(rows: Ragged, bits: U64, out: U64) -> None:
    """Write to `out`, of shape (row_count,), the bitwise OR of `bits[code]` over the codes of each row."""
    for row in range(len(out)):
        word = np.uint64(0)
        for position in range(unsigned(rows.offsets[row]), unsigned(rows.offsets[row + 1])):
            word |= bits[np.uint32(rows.values[position])]
        out[row] = word


@kernel
def map_rows(rows: Ragged, new_codes: I32, out: Ragged) -> None:
    """Write to `out` the distinct `new_codes[code]` of each row in ascending order, except the negative ones.

    `out.offsets` has the shape of `rows.offsets` and starts with 0. `out.values` is as long as `rows.values`.
    """
    stop = 0
    for row in range(len(rows.offsets) - 1):
        start = stop
        for position in range(rows.offsets[row], rows.offsets[row + 1]):
            code = new_codes[np.uint32(rows.values[unsigned(position)])]
            slot = stop
            while slot > start and out.values[unsigned(slot - 1)] > code:
                slot -= 1
            if code < 0 or (slot > start and out.values[unsigned(slot - 1)] == code):
                continue
            for moved in range(stop, slot, -1):
                out.values[unsigned(moved)] = out.values[unsigned(moved - 1)]
            out.values[unsigned(slot)] = code
            stop += 1
        out.offsets[row + 1] = stop


@kernel
def count_common(left: Ragged, left_indices: I32, right: Ragged, right_indices: I32, out: I64) -> None:
    """Write to `out[i]` the size of the intersection of `left[left_indices[i]]` and `right[right_indices[i]]`."""
    for pair in range(len(out)):
        left_position = left.offsets[np.uint32(left_indices[pair])]
        left_stop = left.offsets[np.uint32(left_indices[pair] + 1)]
        right_position = right.offsets[np.uint32(right_indices[pair])]
        right_stop = right.offsets[np.uint32(right_indices[pair] + 1)]
        total = 0
        while left_position < left_stop and right_position < right_stop:
            left_code = left.values[unsigned(left_position)]
            right_code = right.values[unsigned(right_position)]
            total += left_code == right_code
            left_position += left_code <= right_code
            right_position += right_code <= left_code
        out[pair] = total


@kernel
def merge_rows(
    left: Ragged, left_indices: I32, right: Ragged, right_indices: I32, kept_members: int, offsets: I64, out: I32
) -> None:
    """Combine `left[left_indices[i]]` and `right[right_indices[i]]` into `out[offsets[i]:offsets[i + 1]]`.

    `kept_members` is a sum of `LEFT_ONLY`, `RIGHT_ONLY` and `COMMON`. `offsets` must give each result its exact size.
    """
    end_code = np.int32(2**31 - 1)  # greater than every code
    for pair in range(len(left_indices)):
        left_position = left.offsets[np.uint32(left_indices[pair])]
        left_stop = left.offsets[np.uint32(left_indices[pair] + 1)]
        right_position = right.offsets[np.uint32(right_indices[pair])]
        right_stop = right.offsets[np.uint32(right_indices[pair] + 1)]
        position = offsets[pair]
        while position < offsets[pair + 1]:
            left_code = left.values[unsigned(left_position)] if left_position < left_stop else end_code
            right_code = right.values[unsigned(right_position)] if right_position < right_stop else end_code
            membership = COMMON if left_code == right_code else LEFT_ONLY if left_code < right_code else RIGHT_ONLY
            out[unsigned(position)] = min(left_code, right_code)  # overwritten unless it is kept
            position += (kept_members & membership) != 0
            left_position += left_code <= right_code
            right_position += right_code <= left_code
