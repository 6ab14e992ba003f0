"""Ragged arrays, which hold many small sets of item codes, and the index arithmetic that goes with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

import rulealg_kernels as kernels
from rulealg.arrays.types import Array, Indices, Numbers
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64, Bools, Ragged


@dataclass(frozen=True, eq=False)
class RaggedArray:
    """Rows of any length in CSR format. A row that represents a set of items is strictly ascending.

    Attributes
    ----------
    offsets : ndarray of int64
        Row i is `values[offsets[i]:offsets[i + 1]]`.
    values : ndarray of int32
        The concatenated rows.
    """

    offsets: I64
    values: I32

    @classmethod
    def from_sizes(cls, sizes: Indices, values: Indices) -> Self:
        """Return the array that splits `values` into consecutive rows of the lengths `sizes`."""
        return cls(compute_offsets(sizes), values.astype(np.int32, copy=False))

    @classmethod
    def from_lists(cls, rows: Sequence[Sequence[int]]) -> Self:
        """Return the array with the values of each of `rows`, in their order."""
        sizes = np.fromiter(map(len, rows), np.int64)
        return cls.from_sizes(sizes, np.fromiter(chain.from_iterable(rows), np.int32))

    @classmethod
    def from_pairs(cls, row_indices: Indices, values: Indices, row_count: int) -> Self:
        """Return `row_count` sorted rows without duplicates, from (row index, value) pairs in any order."""
        keys = np.sort(pack_pairs(row_indices, values))
        keys = keys[mark_run_starts(keys)]
        return cls.from_sizes(np.bincount(keys >> 32, minlength=row_count), keys & 0xFFFFFFFF)

    @classmethod
    def concat(cls, parts: Sequence[RaggedArray]) -> Self:
        """Return the rows of all `parts`, of which there must be at least one."""
        sizes = np.concatenate([part.sizes for part in parts])
        return cls.from_sizes(sizes, np.concatenate([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> I32:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    @property
    def ragged(self) -> Ragged:
        """The same arrays as the named tuple that kernels take."""
        return Ragged(self.offsets, self.values)

    @cached
    def sizes(self) -> I64:
        """The length of each row."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def row_indices(self) -> I32:
        """The row index of each element of `values`. It is computed on each access."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    @property
    def nbytes(self) -> int:
        """The size of both arrays in bytes."""
        return self.offsets.nbytes + self.values.nbytes

    def take(self, indices: Indices) -> RaggedArray:
        """Return a copy of the rows at `indices`, which must not be negative."""
        row_indices = np.ascontiguousarray(indices, dtype=np.int32)
        offsets = compute_offsets(self.offsets[row_indices + 1] - self.offsets[row_indices])
        values = np.empty(offsets[-1], np.int32)
        kernels.ragged.take_rows(self.ragged, row_indices, values)
        return RaggedArray(offsets, values)

    def recode_values(self, codes: I32) -> RaggedArray:
        """Return the rows with each value replaced by `codes[value]`. They are not sorted again."""
        return RaggedArray(self.offsets, codes.take(self.values))

    def count_marked(self, mask: Bools) -> I32:
        """Return, for each row, the number of its values for which `mask[value]` is true."""
        counts = np.empty(len(self), np.int32)
        kernels.ragged.count_marked(self.ragged, mask.view(np.uint8), counts)
        return counts

    def select_marked(self, mask: Bools) -> RaggedArray:
        """Return the rows with only the values for which `mask[value]` is true."""
        return RaggedArray.from_sizes(self.count_marked(mask), self.values[mask[self.values]])

    def iter_by_size(self) -> Iterator[tuple[NDArray[np.intp], I32]]:
        """Yield, for each row length in ascending order, the indices of those rows and their values as a matrix."""
        if not len(self):
            return
        order = compute_stable_order(self.sizes)
        boundaries = np.flatnonzero(mark_run_starts(self.sizes[order]))[1:]
        for indices in np.split(order, boundaries):
            yield indices, self.take(indices).values.reshape(len(indices), -1)

    @cached
    def ranks(self) -> I32:
        """The position of each row when the rows are sorted by length, and then lexicographically."""
        ranks = np.empty(len(self), np.int32)
        first_rank = 0
        for indices, matrix in self.iter_by_size():
            ranks[indices[_compute_lexicographic_order(matrix)]] = np.arange(first_rank, first_rank + len(indices))
            first_rank += len(indices)
        return ranks


def _compute_lexicographic_order(matrix: I32) -> NDArray[np.intp]:
    """Return the argsort of the rows, by an LSD radix sort whose digit is as many columns as fit in one key."""
    bits_per_value = max(int(matrix.max(initial=0)).bit_length(), 1)
    columns_per_key = max((63 - len(matrix).bit_length()) // bits_per_value, 1)
    order = np.arange(len(matrix))
    for start in reversed(range(0, matrix.shape[1], columns_per_key)):
        columns = matrix[:, start : start + columns_per_key]
        shifts = bits_per_value * np.arange(columns.shape[1])[::-1]
        keys = columns @ (1 << shifts)
        order = order[compute_stable_order(keys[order])]
    return order


def compute_stable_order(keys: Indices | Bools) -> NDArray[np.intp]:
    """Return the stable argsort of integer `keys`, each of which must fit in 63 bits together with an index.

    Sorting keys that carry their index in the low bits is several times faster than NumPy's stable argsort.
    """
    index_bits = len(keys).bit_length()
    indexed_keys = keys.astype(np.int64) << index_bits | np.arange(len(keys))
    return np.sort(indexed_keys) & ((1 << index_bits) - 1)


def compute_offsets(sizes: Indices | Bools) -> I64:
    """Return 0 followed by the cumulative sums of `sizes`."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


def pack_pairs(high: Indices, low: Indices) -> I64:
    """Return `high << 32 | low`: one integer for each pair of codes, which sorts as the pair does."""
    keys: I64 = high.astype(np.int64) << 32 | low
    return keys


def mark_run_starts(keys: Array) -> Bools:
    """Return a mask of the first element of each run of equal `keys`."""
    is_start = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=is_start[1:])
    return is_start


def indices_to_mask(indices: Indices | Sequence[int] | int | slice, length: int) -> Bools:
    """Return a mask of `length` elements that is true at `indices`."""
    mask = np.zeros(length, np.bool_)
    mask[indices] = True
    return mask


def is_identity(mapping: Indices) -> bool:
    """Return whether `mapping[i] == i` for every index."""
    return np.array_equal(mapping, np.arange(len(mapping)))


def compute_new_indices(mask: Bools) -> I32:
    """Return each marked element's index in `array[mask]`. An unmarked one gets that of its predecessor, or -1."""
    return mask.cumsum(dtype=np.int32) - np.int32(1)


def split_range(length: int, step: int) -> list[slice]:
    """Return consecutive slices of at most `step` elements that cover `range(length)`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def split_by_work(work: Numbers, part_count: int) -> list[slice]:
    """Return at most `part_count` consecutive slices that cover `work`, with about the same sum in each."""
    if part_count <= 1 or not len(work):
        return split_range(len(work), len(work) + 1)
    cumulative_work = np.cumsum(work)
    quantiles = np.arange(1, part_count) * (cumulative_work[-1] / part_count)
    boundaries = sorted({0, len(work), *np.searchsorted(cumulative_work, quantiles).tolist()})
    return list(map(slice, boundaries, boundaries[1:]))
