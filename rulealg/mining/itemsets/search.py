"""Allocate the memory of the frequent itemset kernel, and call it until a task is done."""

from collections.abc import Iterator

import numpy as np

from rulealg.arrays.ragged import split_by_work
from rulealg.mining.buffers import allocate_aligned, grow_buffer
from rulealg.mining.itemsets.encoding import EncodedItemsets
from rulealg.mining.itemsets.problem import FrequentProblem
from rulealg.runtime.context import ExecutionContext, cache_per_thread
from rulealg.runtime.memory import Reservation
lazy from rulealg_kernels.itemsets.search import search_bounded_itemsets, search_itemsets
lazy from rulealg_kernels.itemsets.workspace import (
    EXTENSION,
    FRAME,
    STATE,
    SearchParameters,
    SearchScratch,
    SearchStack,
)
lazy from rulealg_kernels.search_common import BUFFER_FULL, DONE, LOG_ENTRY
lazy from rulealg_kernels.sum_bounds import RankedSumBounds

LOG_CAPACITY = 1 << 16
MAX_ITEMSETS_PER_BATCH = 1 << 17
MAX_OPTIONAL_ITEMS = 16  # so that no family of itemsets is larger than a batch

_INITIAL_EXTENSION_CAPACITY = 1 << 12
_INITIAL_CELL_CAPACITY = 1 << 18
_INITIAL_WORD_CAPACITY = 1 << 17
_MIN_CELLS_PER_TASK = 5000
_TASKS_PER_THREAD = 24


def split_into_tasks(problem: FrequentProblem, thread_count: int) -> list[slice]:
    """Split the frequent items into ranges of ranks with about equal numbers of occurrences.

    A task finds the itemsets whose rarest item is in its range.
    """
    occurrence_offsets = problem.index.layout.occurrence_offsets[: problem.frequent_item_count + 1]
    task_count = min(_TASKS_PER_THREAD * thread_count, int(occurrence_offsets[-1]) // _MIN_CELLS_PER_TASK + 1)
    return split_by_work(np.diff(occurrence_offsets), task_count)


class ItemsetSearch:
    """The default algorithm for frequent itemsets, on one problem. Threads may search different tasks at once."""

    def __init__(self, problem: FrequentProblem, bounds: RankedSumBounds, context: ExecutionContext) -> None:
        self._problem = problem
        self._bounds = bounds
        self._get_buffers = cache_per_thread(lambda: _SearchBuffers(problem, context.reserve()))

    def search_task(self, task: slice, parameters: SearchParameters) -> Iterator[EncodedItemsets]:
        """Yield the output of each kernel call for the ranks in `task`. A batch may be empty."""
        buffers = self._get_buffers()
        buffers.reset_stack(task)
        layout = self._problem.index.layout
        search_kernel = search_itemsets
        if len(self._bounds.limits):
            search_kernel = search_bounded_itemsets
            parameters = parameters._replace(max_optional_items=0)  # bounds cannot exclude the members of a family
        while True:
            status = search_kernel(layout, parameters, self._bounds, buffers.stack, buffers.scratch, buffers.log)
            yield EncodedItemsets.from_kernel_output(buffers.log, buffers.stack.state[0])
            if status == DONE:
                return
            if status == BUFFER_FULL:
                buffers.grow_stack()


class _SearchBuffers:
    """The memory of one thread, which its tasks use in turn.

    Most of it is sized for the worst case and never touched, so only the stack's growth is charged to `reservation`.
    """

    def __init__(self, problem: FrequentProblem, reservation: Reservation) -> None:
        self._problem = problem
        self._reservation = reservation
        index = problem.index
        item_count = problem.frequent_item_count
        max_depth = min(index.max_transaction_size, item_count) + len(problem.optional_ranks) + 2

        extensions = np.empty(2 * item_count + _INITIAL_EXTENSION_CAPACITY, EXTENSION)
        root_extensions = extensions[:item_count]
        root_extensions["item"] = np.arange(item_count)
        root_extensions["count"] = index.counts[index.codes[:item_count]]
        root_extensions["offset"] = index.layout.occurrence_offsets[:item_count]
        root_extensions["row_count"] = np.diff(index.layout.occurrence_offsets[: item_count + 1])
        self.stack = SearchStack(
            state=np.zeros(1, STATE),
            frames=np.zeros(max_depth, FRAME),
            path=np.empty(max_depth, np.int32),
            extensions=extensions,
            cells=np.empty(_INITIAL_CELL_CAPACITY, np.uint32),
            words=allocate_aligned(_INITIAL_WORD_CAPACITY, np.dtype(np.uint64)),
        )
        max_row_count = int(root_extensions["row_count"].max()) + 1
        self.scratch = allocate_scratch(item_count, len(index.layout.cells), max_row_count)
        self.log = np.empty(LOG_CAPACITY + 2 * max_depth, LOG_ENTRY)

    def reset_stack(self, task: slice) -> None:
        """Make the ranks in `task` the candidates of the root frame. All frequent items are its siblings."""
        optional_ranks = self._problem.optional_ranks
        self.stack.state[0] = 0
        self.stack.path[: len(optional_ranks)] = [~rank for rank in optional_ranks]
        self.stack.frames[0] = 0
        root_frame = self.stack.frames[0]
        root_frame["next"] = task.start
        root_frame["candidate_stop"] = task.stop
        root_frame["witness_stop"] = self._problem.frequent_item_count
        root_frame["path_length"] = root_frame["optional_count"] = len(optional_ranks)

    def grow_stack(self) -> None:
        """Grow the arrays of the stack to the lengths that the kernel asked for."""
        stack = self.stack
        state = stack.state[0]
        self.stack = stack._replace(
            extensions=grow_buffer(stack.extensions, state["required_extensions"], self._reservation),
            cells=grow_buffer(stack.cells, state["required_cells"], self._reservation),
            words=grow_buffer(stack.words, state["required_words"], self._reservation),
        )


def allocate_scratch(item_count: int, cell_count: int, max_row_count: int) -> SearchScratch:
    """Return the kernel's temporary arrays, with the shapes that `SearchScratch` documents."""
    return SearchScratch(
        accumulators=np.zeros(item_count, np.int64),
        joint_counts=np.empty(item_count, np.int64),
        targets=np.empty(item_count, np.int64),
        touched=np.empty(item_count + 1, np.uint32),
        list_offsets=np.empty(item_count + 1, np.int64),
        frequent_keys=np.empty(2 * item_count + 2, np.int64),
        pair_rows=np.empty(cell_count, np.uint32),
        pair_items=np.empty(cell_count, np.uint32),
        row_headers=np.empty(max_row_count, np.uint32),
        row_cursors=np.empty(max_row_count, np.uint32),
    )
