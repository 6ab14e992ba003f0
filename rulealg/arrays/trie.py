"""Exact look-ups among many sets, and of their immediate subsets."""

from collections.abc import Iterator

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.ragged import RaggedArray, compute_stable_order, mark_run_starts, split_range
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I32

_MAX_LOAD_FACTOR = 0.5
_INSERTED_ROWS_PER_CALL = 1 << 18
_LINKED_ROWS_PER_CALL = 1 << 14
_MIN_LINKED_ROWS_PER_TASK = 2000


class Trie:
    """A hashed prefix tree over sorted sets, which are called its rows.

    Parameters
    ----------
    sets : RaggedArray
        Sorted sets of item codes.
    set_indices : ndarray of int32, optional
        Row i is `sets[set_indices[i]]`. By default the rows are the sets themselves.
    groups : ndarray of int32, optional
        The group of each row. Only rows of the same group are compared. By default all are in group 0.

    Attributes
    ----------
    tree : rulealg_kernels.trie.HashTrie
        The arrays that the kernels take.
    """

    def __init__(self, sets: RaggedArray, set_indices: I32 | None = None, groups: I32 | None = None) -> None:
        self._sets = sets
        self._set_indices = np.arange(len(sets), dtype=np.int32) if set_indices is None else set_indices
        self._groups = np.zeros_like(self._set_indices) if groups is None else groups
        self._row_nodes = np.empty_like(self._set_indices)
        self._immediate_subsets: I32 | None = None
        slot_count = 1 << int(len(self._set_indices) / _MAX_LOAD_FACTOR + 16).bit_length()
        while not self._try_build(slot_count):
            slot_count *= 4

    def _try_build(self, slot_count: int) -> bool:
        """Insert all rows into a new hash table of `slot_count` slots. Return False if that is too small."""
        group_count = int(self._groups.max(initial=0)) + 1
        self.tree = kernels.trie.HashTrie(
            edges=np.full(slot_count, -1, np.int64), rows=np.full(slot_count + group_count, -1, np.int32)
        )
        sets = self._sets.ragged
        capacity = int(slot_count * _MAX_LOAD_FACTOR)
        for span in split_range(len(self._set_indices), _INSERTED_ROWS_PER_CALL):
            capacity = kernels.trie.insert_rows(
                self.tree, sets, self._set_indices, self._groups, span.start, span.stop, capacity, self._row_nodes
            )
            if capacity < 0:
                return False
        return True

    @property
    def first_equal_rows(self) -> I32:
        """For each row, the index of the first row of its group that equals it."""
        return self.tree.rows[self._row_nodes]

    def find_immediate_subsets(self, context: ExecutionContext) -> I32:
        """Return, for each item of each set, the row that equals the set without that item, or -1.

        The result is parallel to `sets.values`, and is cached. The trie must have no `set_indices` or `groups`.
        """
        if self._immediate_subsets is not None:
            return self._immediate_subsets
        subset_rows = np.empty_like(self._sets.values)
        sizes = self._sets.sizes
        order = compute_stable_order(sizes).astype(np.int32)
        parent_rows = self.tree.rows[self.tree.edges[self._row_nodes] >> 32]

        def link_rows(rows: I32) -> Iterator[None]:
            kernels.trie.link_subsets(self.tree, self._sets.ragged, self._row_nodes, parent_rows, rows, subset_rows)
            yield

        if len(order) <= _LINKED_ROWS_PER_CALL:
            context.map_tasks(link_rows, [order])
        else:  # each size needs the results of the previous one, so the threads share one size at a time
            for rows in np.split(order, np.flatnonzero(mark_run_starts(sizes[order]))[1:]):
                max_task_count = len(rows) // _MIN_LINKED_ROWS_PER_TASK + 1
                task_count = min(max_task_count, context.threads + len(rows) // _LINKED_ROWS_PER_CALL)
                context.map_tasks(link_rows, np.array_split(rows, task_count))
        self._immediate_subsets = subset_rows
        return subset_rows

    def find_rows(self, sets: RaggedArray) -> I32:
        """Return the row of group 0 that equals each of `sets`, or -1. A set with the code -1 equals no row."""
        rows = np.empty(len(sets), np.int32)
        kernels.trie.lookup_rows(self.tree, sets.ragged, rows)
        return rows
