"""Allocate the memory of the high-utility itemset kernel, and call it until a task is done."""

from collections.abc import Iterator

import numpy as np

from rulealg.arrays.ragged import split_by_work
from rulealg.data.index import Index
from rulealg.mining.buffers import copy_records, grow_buffer
from rulealg.mining.itemsets.encoding import EncodedItemsets
from rulealg.mining.itemsets.search import LOG_CAPACITY
from rulealg.runtime.context import ExecutionContext, cache_per_thread
from rulealg.runtime.memory import Reservation
from rulealg_kernels.arrays import I64, Records
lazy from rulealg_kernels.search_common import BUFFER_FULL, DONE, LOG_ENTRY
lazy from rulealg_kernels.sum_bounds import RankedSumBounds
lazy from rulealg_kernels.utility.search import ROOT_ITEM, search_high_utility
lazy from rulealg_kernels.utility.workspace import (
    CELL,
    EXTENSION,
    FRAME,
    NO_BOUND,
    ROW,
    STATE,
    UtilityParameters,
    UtilityScratch,
    UtilityStack,
)

_INITIAL_CELL_CAPACITY = 1 << 15
_INITIAL_ROW_CAPACITY = 1 << 13
_MIN_ROWS_PER_TASK = 1000
_TASKS_PER_THREAD = 24


class EfimSearch:
    """EFIM on some transactions of an index. Threads may search different tasks at once.

    The constructor projects the transactions on the items that can reach the threshold of `parameters`. All tasks share
    that projection, so a later search may raise the threshold but not lower it.

    Parameters
    ----------
    index : Index
        It has utilities.
    transactions : ndarray of int64
        The indices of the transactions to search.
    parameters : UtilityParameters
    bounds : RankedSumBounds
    context : ExecutionContext

    Attributes
    ----------
    root_extensions : ndarray of EXTENSION
        The items that remain, with their utilities and bounds.
    """

    def __init__(
        self,
        index: Index,
        transactions: I64,
        parameters: UtilityParameters,
        bounds: RankedSumBounds,
        context: ExecutionContext,
    ) -> None:
        self._thread_count = context.threads
        self._bounds = bounds
        transaction_count = len(transactions)
        self._get_buffers = cache_per_thread(
            lambda: _EfimBuffers(
                index, transaction_count, _INITIAL_CELL_CAPACITY, _INITIAL_ROW_CAPACITY, context.reserve()
            )
        )
        cells, rows = _convert_transactions(index, transactions)
        buffers = _EfimBuffers(index, transaction_count, len(cells) + 1, len(cells), context.reserve())
        self.root_extensions = buffers.project_root(cells, rows, parameters, bounds)
        self._root_cells = buffers.stack.cells
        self._root_rows = buffers.stack.rows

    def restrict_root_items(self, ranks: range) -> None:
        """Search only the itemsets whose last item is in `ranks`, in the direction of its step, which is 1 or -1."""
        extensions = self.root_extensions[np.isin(self.root_extensions["item"], ranks)]
        order = np.arange(len(extensions))[:: ranks.step]  # unlike a slice, indexing gives a contiguous array
        self.root_extensions = copy_records(extensions[order])

    def split_into_tasks(self) -> list[slice]:
        """Split `root_extensions` into ranges with about equal numbers of rows."""
        work = self.root_extensions["row_count"] + 1
        task_count = min(_TASKS_PER_THREAD * self._thread_count, int(work.sum()) // _MIN_ROWS_PER_TASK + 1)
        return split_by_work(work, task_count)

    def search_task(self, task: slice, parameters: UtilityParameters) -> Iterator[EncodedItemsets]:
        """Yield the output of each kernel call for the branches of `root_extensions[task]`. A batch may be empty."""
        buffers = self._get_buffers()
        buffers.stack.extensions[task] = self.root_extensions[task]
        buffers.reset_stack(task, len(self.root_extensions))
        return buffers.run_kernel(self._root_cells, self._root_rows, parameters, self._bounds)


def _convert_transactions(index: Index, transactions: I64) -> tuple[Records, Records]:
    """Return all cells of `index` as an array of CELL, and a ROW over them for each of `transactions`."""
    cells = np.empty(len(index.utilities), CELL)
    cells["item"] = index.layout.cells
    cells["utility"] = index.utilities
    rows = np.zeros(len(transactions), ROW)
    rows["start"] = index.offsets[transactions] + 1  # after the header
    rows["candidate_stop"] = rows["witness_stop"] = index.offsets[transactions + 1]
    rows["count"] = 1 if index.weights is None else index.weights[transactions]
    return cells, rows


class _EfimBuffers:
    """The memory of one thread, which its tasks use in turn.

    Most of it is sized for the worst case and never touched, so only the stack's growth is charged to `reservation`.
    """

    def __init__(
        self, index: Index, transaction_count: int, cell_capacity: int, row_capacity: int, reservation: Reservation
    ) -> None:
        self._reservation = reservation
        item_count = len(index.codes)
        max_depth = index.max_transaction_size + 3
        self.stack = UtilityStack(
            state=np.zeros(1, STATE),
            frames=np.zeros(max_depth, FRAME),
            path=np.empty(max_depth, np.int32),
            extensions=np.empty(2 * item_count + 1, EXTENSION),
            cells=np.empty(cell_capacity, CELL),
            rows=np.empty(row_capacity, ROW),
        )
        self._scratch = UtilityScratch(
            local_bounds=np.full(item_count, NO_BOUND, np.int64),
            roles=np.empty(item_count, np.uint8),
            stamps=np.zeros(item_count, np.int64),
            totals=np.empty(item_count, EXTENSION),
            touched=np.empty(item_count + 1, np.uint32),
            candidates=np.empty(item_count + 1, np.int64),
            merged_rows=np.empty(transaction_count, ROW),
            hash_table=np.empty(4 * transaction_count + 4, np.int32),
            top_utilities=np.zeros(max_depth, np.int64),
        )
        self._log = np.empty(LOG_CAPACITY + 2 * max_depth, LOG_ENTRY)
        self._utilities = np.empty(len(self._log), np.int64)

    def reset_stack(self, task: slice, extension_count: int) -> None:
        """Start a search of the extensions in `task`, out of `extension_count` in the root frame."""
        self.stack.state["depth"] = 0  # the stamp must keep its value, since the scratch arrays keep theirs
        self.stack.frames[0] = 0
        root_frame = self.stack.frames[0]
        root_frame["next"] = task.start
        root_frame["stop"] = task.stop
        root_frame["extensions_end"] = extension_count

    def project_root(
        self, cells: Records, rows: Records, parameters: UtilityParameters, bounds: RankedSumBounds
    ) -> Records:
        """Project `rows` into `stack.cells` and `stack.rows`, and return the extensions of the empty itemset."""
        self.stack.extensions[0] = 0
        empty_itemset = self.stack.extensions[0]
        empty_itemset["item"] = ROOT_ITEM
        empty_itemset["count"] = 1
        empty_itemset["subtree_bound"] = np.iinfo(np.int64).max
        empty_itemset["row_count"] = len(rows)
        self.reset_stack(slice(0, 1), extension_count=1)
        for _ in self.run_kernel(
            cells, rows, parameters, bounds
        ):  # it finds no itemset, but may have to grow the stack
            pass
        frame = self.stack.frames[1]
        return copy_records(self.stack.extensions[frame["next"] : frame["stop"]])

    def run_kernel(
        self, cells: Records, rows: Records, parameters: UtilityParameters, bounds: RankedSumBounds
    ) -> Iterator[EncodedItemsets]:
        """Yield the output of each kernel call until the search is done. `cells` and `rows` are the root's data."""
        while True:
            status = search_high_utility(
                cells, rows, parameters, bounds, self.stack, self._scratch, self._log, self._utilities
            )
            yield EncodedItemsets.from_kernel_output(self._log, self.stack.state[0], self._utilities)
            if status == DONE:
                return
            if status == BUFFER_FULL:
                self._grow_stack()

    def _grow_stack(self) -> None:
        """Grow the arrays of the stack to the lengths that the kernel asked for."""
        stack = self.stack
        state = stack.state[0]
        self.stack = stack._replace(
            extensions=grow_buffer(stack.extensions, state["required_extensions"], self._reservation),
            cells=grow_buffer(stack.cells, state["required_cells"], self._reservation),
            rows=grow_buffer(stack.rows, state["required_rows"], self._reservation),
        )
