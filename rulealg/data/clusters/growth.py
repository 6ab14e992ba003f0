"""Depth-first pattern growth, a batch at a time, over baskets of which a group may have several."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.ragged import RaggedArray
from rulealg.arrays.types import Indices
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.memory import Reservation
from rulealg_kernels.arrays import I32, I64, Ragged, Records
lazy from rulealg_kernels.rules.pairing import ExtensionFilter, GroupedBaskets, PatternArrays

_BASKET_INDICES_PER_BATCH = 1 << 17


@dataclass(frozen=True)
class PatternBatch:
    """Patterns of one size, with the baskets that contain each.

    Attributes
    ----------
    records : structured ndarray
        A `rulealg_kernels.rules.pairing.PATTERN` for each pattern. Its field "count" is the weighted number of groups.
    items : ndarray of int32
        A matrix with the item codes of each pattern in a row.
    basket_indices : RaggedArray
        The indices of the baskets that contain each pattern.
    """

    records: Records
    items: I32
    basket_indices: RaggedArray

    @classmethod
    def create_roots(
        cls, items: I32, basket_indices: RaggedArray, min_counts: I64 | int, nodes: I64 | int
    ) -> PatternBatch:
        """Return patterns to start a search from, which any other item may extend.

        `min_counts` is the count that the extensions of each must reach, and `nodes` its node in the candidate trie.
        """
        records = np.zeros(len(items), kernels.rules.pairing.PATTERN)
        records["min_count"] = min_counts
        records["last_item"] = -1
        records["node"] = nodes
        return cls(records, items, basket_indices)

    def __len__(self) -> int:
        return len(self.records)

    @property
    def size(self) -> int:
        """The number of items in each pattern."""
        return int(self.items.shape[1])

    @property
    def nbytes(self) -> int:
        """The size of the arrays in bytes."""
        return self.records.nbytes + self.items.nbytes + self.basket_indices.nbytes

    def to_arrays(self) -> PatternArrays:
        """Return the batch as the named tuple that kernels take."""
        return PatternArrays(self.records, matrix_to_ragged(self.items).ragged, self.basket_indices.ragged)

    def take(self, indices: Indices) -> PatternBatch:
        """Return the patterns at `indices`."""
        return PatternBatch(self.records[indices], self.items[indices], self.basket_indices.take(indices))


def matrix_to_ragged(matrix: I32) -> RaggedArray:
    """Return the rows of `matrix` as a ragged array."""
    return RaggedArray(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())


class _PatternExtender:
    """The buffers of the kernel `extend_patterns`, for one thread."""

    def __init__(self, baskets: GroupedBaskets, extension_filter: ExtensionFilter) -> None:
        item_count = len(extension_filter.allowed)
        max_pattern_count = _BASKET_INDICES_PER_BATCH + item_count
        max_index_count = _BASKET_INDICES_PER_BATCH + len(baskets.items.values)
        self._baskets = baskets
        self._extension_filter = extension_filter
        self._counters = np.zeros(item_count, kernels.rules.pairing.ITEM_COUNTER)
        self._touched_items = np.empty(item_count + 1, np.int32)
        self._records = np.empty(max_pattern_count, kernels.rules.pairing.PATTERN)
        self._basket_indices = Ragged(np.empty(max_pattern_count + 1, np.int64), np.empty(max_index_count, np.int32))
        self._basket_indices.offsets[0] = 0

    def extend_batch(self, parents: PatternBatch, start: int) -> tuple[PatternBatch, int]:
        """Return the extensions of some of the `parents` from index `start` on, and the index of the next parent."""
        next_start, extension_count = kernels.rules.pairing.extend_patterns(
            self._baskets, parents.to_arrays(), self._extension_filter, start, _BASKET_INDICES_PER_BATCH,
            self._counters, self._touched_items, self._records, self._basket_indices,
        )  # fmt: skip
        records = self._records[:extension_count].copy()
        items = np.column_stack([parents.items[records["parent"]], records["last_item"].astype(np.int32)])
        offsets = self._basket_indices.offsets[: extension_count + 1].copy()
        basket_indices = RaggedArray(offsets, self._basket_indices.values[: offsets[-1]].copy())
        return PatternBatch(records, items, basket_indices), next_start


@dataclass
class _StackFrame:
    """A batch whose patterns from `next_index` on have yet to be extended, and the memory that it occupies."""

    batch: PatternBatch
    reservation: Reservation
    next_index: int = 0


def grow_patterns(
    baskets: GroupedBaskets,
    roots: PatternBatch,
    extension_filter: ExtensionFilter,
    max_size: int,
    context: ExecutionContext,
) -> Iterator[PatternBatch]:
    """Yield the frequent extensions of `roots` with at most `max_size` items, depth first. A batch may be empty."""
    if roots.size >= max_size:
        return
    extender = _PatternExtender(baskets, extension_filter)
    stack = [_StackFrame(roots, context.reserve())]
    while stack:
        frame = stack[-1]
        if frame.next_index == len(frame.batch):
            stack.pop().reservation.release()
            continue
        extensions, frame.next_index = extender.extend_batch(frame.batch, frame.next_index)
        if extensions.size < max_size:
            stack.append(_StackFrame(extensions, context.reserve(extensions.nbytes)))
        yield extensions
