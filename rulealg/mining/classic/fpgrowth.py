"""FP-growth, from one tree of all the data or from a projected database for each item."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rulealg.mining.classic.workspace import ClassicWorkspace
from rulealg.mining.itemsets.encoding import EncodedItemsets
from rulealg.mining.itemsets.search import MAX_ITEMSETS_PER_BATCH, MAX_OPTIONAL_ITEMS
from rulealg.runtime.memory import Reservation
from rulealg_kernels.arrays import Record, Records
lazy from rulealg_kernels.classic.fpgrowth import (
    FRAME,
    HEADER_ENTRY,
    LINKS_PER_NODE,
    NODE,
    STATE,
    FPGrowthStack,
    FPTree,
    insert_transactions,
    mine_conditional_trees,
)
lazy from rulealg_kernels.search_common import BUFFER_FULL, DONE


@dataclass(frozen=True)
class FPGrowth:
    """The FP-growth algorithm (Han, Pei, Yin and Mao, 2004).

    Parameters
    ----------
    is_projected : bool
        Whether to start from each item's projected database, so that no tree of all the data has to fit in memory.
    """

    is_projected: bool

    def search_itemsets[Result](
        self, workspace: ClassicWorkspace, consume: Callable[[EncodedItemsets], Result]
    ) -> list[Result]:
        """Pass all frequent itemsets to `consume` in batches, and return its results."""
        context = workspace.context
        with context.reserve() as reservation:
            headers = reservation.allocate_zeros(workspace.item_count, HEADER_ENTRY)
            headers["item"] = np.arange(workspace.item_count)
            headers["count"] = workspace.item_counts
            node_count = 0 if self.is_projected else workspace.occurrence_count + 1
            global_tree = _allocate_tree(headers, node_count, reservation)
            if not self.is_projected:  # as a task, so that progress is reported between kernel calls
                context.map_tasks(partial(_build_global_tree, workspace, reservation), [global_tree])
            return context.map_tasks(
                lambda task: map(consume, _search_task(workspace, global_tree, task)), workspace.tasks
            )


def _allocate_tree(headers: Records, node_count: int, reservation: Reservation) -> FPTree:
    return FPTree(
        headers=headers,
        nodes=reservation.allocate_zeros(node_count, NODE),
        child_links=reservation.allocate_zeros(LINKS_PER_NODE * node_count, np.uint32),
    )


def _build_global_tree(workspace: ClassicWorkspace, reservation: Reservation, tree: FPTree) -> Iterator[None]:
    """Insert all transactions into `tree`, yielding after each kernel call."""
    paths = workspace.allocate_paths(1, reservation)
    header_indices = np.arange(workspace.item_count, dtype=np.int32)
    cell_index = 0
    nodes_end = 1  # the root
    while cell_index < len(workspace.layout.cells) - 1:
        cell_index, nodes_end = insert_transactions(
            workspace.layout, tree, paths, header_indices, cell_index, nodes_end
        )
        yield


def _search_task(workspace: ClassicWorkspace, global_tree: FPTree, task: slice) -> Iterator[EncodedItemsets]:
    """Yield the output of each kernel call for the itemsets whose rarest item is in `task`."""
    parameters = workspace.parameters._replace(
        max_optional_items=MAX_OPTIONAL_ITEMS, max_itemsets=MAX_ITEMSETS_PER_BATCH
    )
    with workspace.context.reserve() as reservation:
        paths, counter = workspace.allocate_projection(task, reservation)
        log = workspace.allocate_log(reservation)
        tree = _allocate_tree(reservation.copy_array(global_tree.headers[: task.stop]), 1, reservation)
        stack = _create_stack(workspace, task)
        state = stack.state[0]
        while True:
            status = mine_conditional_trees(
                workspace.layout, global_tree.nodes, parameters, workspace.min_count, stack, tree, paths, counter, log
            )
            yield EncodedItemsets.from_kernel_output(log, state)
            if status == DONE:
                return
            if status == BUFFER_FULL:
                tree = _grow_tree(tree, state, reservation)


def _create_stack(workspace: ClassicWorkspace, task: slice) -> FPGrowthStack:
    """Return a stack whose root frame selects the entries in `task` of the global header table."""
    stack = FPGrowthStack(
        state=np.zeros(1, STATE),
        frames=np.zeros(workspace.max_size + 2, FRAME),
        itemset=np.empty(workspace.max_size, np.int32),
        header_indices=np.full(task.stop, -1, np.int32),
    )
    root_frame = stack.frames[0]
    root_frame["next"] = task.start
    root_frame["stop"] = task.stop
    root_frame["nodes_end"] = 1  # the root node
    return stack


def _grow_tree(tree: FPTree, state: Record, reservation: Reservation) -> FPTree:
    """Return `tree` with its arrays grown to the lengths that the kernel's `state` asks for."""

    def grow_array(array: Records, required_length: int) -> Records:
        if required_length <= len(array):
            return array
        new_array = reservation.allocate_zeros(2 * required_length, array.dtype)
        new_array[: len(array)] = array
        reservation.shrink(array.nbytes)
        return new_array

    required_nodes = int(state["required_nodes"])
    return FPTree(
        headers=grow_array(tree.headers, int(state["required_headers"])),
        nodes=grow_array(tree.nodes, required_nodes),
        child_links=grow_array(tree.child_links, LINKS_PER_NODE * required_nodes),
    )
