"""FP-growth (Han, Pei, Yin and Mao, 2004): mine a prefix tree of the data through conditional trees.

An item that is in every path of a conditional pattern base needs no nodes: it is logged as optional. That includes the
paper's special case of a single path. `rulealg_kernels.search_common` describes the log and the statuses.
"""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import I32, U32, Record, Records, signed, unsigned
from rulealg_kernels.classic.paths import (
    MAX_OPERATIONS_PER_CALL,
    ItemCounter,
    WeightedPaths,
    can_add_item,
    count_frequent_items,
    log_itemset,
    project_occurrences,
    write_transaction_path,
)
from rulealg_kernels.index import HEADER_FLAG, IndexLayout
from rulealg_kernels.itemsets.workspace import SearchParameters
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.search_common import BUFFER_FULL, DONE, PAUSED, measure_family

LINKS_PER_NODE = 3  # elements of `FPTree.child_links`

_ROOT = 0  # the root of every tree
_NO_NODE = 0  # no link points to the root, so its index also serves as the null link

NODE = np.dtype(
    [
        ("header_index", np.uint32),  # of its item, in the header table of its own tree
        ("parent", np.uint32),
        ("node_link", np.uint32),  # the next node with the same item
        ("count", np.int64),
    ]
)

# An entry of a header table. `node_link` is the first node with the item.
HEADER_ENTRY = np.dtype([("item", np.int32), ("node_link", np.uint32), ("count", np.int64)])

# One conditional tree.
FRAME = np.dtype(
    [
        ("start", np.int64),  # its header table is `FPTree.headers[start:stop]`
        ("next", np.int64),  # the next header entry to mine
        ("stop", np.int64),
        ("nodes_end", np.int64),  # the length of `FPTree.nodes` that this tree and its ancestors use
        ("itemset_length", np.int64),  # it is conditional on `FPGrowthStack.itemset[:itemset_length]`
        ("optional_count", np.int64),  # optional items in that itemset
    ]
)

STATE = np.dtype(
    [
        ("depth", np.int64),  # the index of the current frame
        ("log_length", np.int64),  # entries that the last call wrote
        ("itemset_count", np.int64),  # itemsets that those entries stand for
        ("item_count", np.int64),  # the sum of their sizes
        # After BUFFER_FULL, the lengths that the arrays of the tree must have.
        ("required_headers", np.int64),
        ("required_nodes", np.int64),
    ]
)


class FPTree(NamedTuple):
    """Storage for one FP-tree, or for a stack of conditional trees.

    Attributes
    ----------
    headers : ndarray of HEADER_ENTRY
    nodes : ndarray of NODE
    child_links : ndarray of shape (LINKS_PER_NODE * len(nodes),)
        For each node, one child and then two siblings. The children of a node thus form a digital search tree on the
        bits of their `header_index`. It is used only while a tree is built.
    """

    headers: Records
    nodes: Records
    child_links: U32


class FPGrowthStack(NamedTuple):
    """The state of the recursion, so that the kernel can return at any node and resume there.

    Attributes
    ----------
    state : ndarray of STATE, shape (1,)
    frames : ndarray of FRAME, shape (max_size + 2,)
    itemset : ndarray of shape (max_size,)
        The items that the current tree is conditional on, with `~item` for an optional one.
    header_indices : ndarray of shape (item_count,)
        Maps an index in the parent's header table to the index in the new one, or to -1. All -1 between steps.
    """

    state: Records
    frames: Records
    itemset: I32
    header_indices: I32


@helper
def _insert_path(
    tree: FPTree, header_start: int, paths: WeightedPaths, path: int, header_indices: I32, nodes_end: int
) -> int:
    """Insert a path, most frequent item first, into the tree whose header table starts at `header_start`.

    Items that `header_indices` maps to -1 are skipped. New nodes are allocated from `nodes_end`; return its new value.
    """
    nodes, child_links = tree.nodes, tree.child_links
    parent = unsigned(_ROOT)
    for index in range(paths.offsets[path + 1] - 1, paths.offsets[path] - 1, -1):
        header_index = header_indices[paths.items[unsigned(index)]]
        if header_index < 0:
            continue
        link = parent * unsigned(LINKS_PER_NODE)
        branch_bits = unsigned(header_index)
        while child_links[link] != _NO_NODE and nodes[child_links[link]].header_index != header_index:
            link = child_links[link] * unsigned(LINKS_PER_NODE) + unsigned(1) + (branch_bits & unsigned(1))
            branch_bits = branch_bits >> unsigned(1)
        if child_links[link] == _NO_NODE:
            node, header = nodes[nodes_end], tree.headers[header_start + header_index]
            node.header_index, node.parent, node.node_link, node.count = header_index, parent, header.node_link, 0
            child_links[link] = header.node_link = nodes_end
            first_link = LINKS_PER_NODE * nodes_end
            child_links[first_link] = child_links[first_link + 1] = child_links[first_link + 2] = _NO_NODE
            nodes_end += 1
        parent = unsigned(child_links[link])
        nodes[parent].count += paths.counts[path]
    return nodes_end


@kernel
def insert_transactions(
    layout: IndexLayout, tree: FPTree, paths: WeightedPaths, header_indices: I32, cell_index: int, nodes_end: int
) -> tuple[int, int]:
    """Insert the next batch of transactions into the FP-tree of all the data.

    Parameters
    ----------
    layout : IndexLayout
    tree : FPTree
        Its header table has an entry for each frequent item.
    paths : WeightedPaths
        Scratch space for one path.
    header_indices : ndarray of shape (len(tree.headers),)
        The identity mapping.
    cell_index : int
        The index in `layout.cells` of the first transaction's header.
    nodes_end : int
        The number of nodes in use, including the root.

    Returns
    -------
    cell_index, nodes_end : int
        The arguments for the next call. All is done once `cell_index` is the last index of `layout.cells`.
    """
    cell_stop = min(cell_index + MAX_OPERATIONS_PER_CALL // 32, len(layout.cells) - 1)
    while cell_index < cell_stop:
        write_transaction_path(layout, cell_index, len(tree.headers), paths, signed(0))
        nodes_end = _insert_path(tree, signed(0), paths, signed(0), header_indices, nodes_end)
        cell_index += 1
        while layout.cells[cell_index] < HEADER_FLAG:
            cell_index += 1
    return cell_index, nodes_end


@helper
def _gather_pattern_base(nodes: Records, node: int, paths: WeightedPaths) -> int:
    """Write the prefix path of `node` and of each node on its node-link chain, and return the number of paths.

    The items of the paths are indices in the tree's header table.
    """
    path_count = 0
    items_end = 0
    while node != _NO_NODE:
        ancestor = nodes[node].parent
        while ancestor != _ROOT:
            header_index = nodes[ancestor].header_index
            ancestor = nodes[ancestor].parent
            paths.items[unsigned(items_end)] = header_index
            items_end += 1
        paths.offsets[path_count + 1], paths.counts[path_count] = items_end, nodes[node].count
        path_count += 1
        node = signed(nodes[node].node_link)
    return path_count


@helper
def _build_conditional_tree(
    frame: Record,
    child: Record,
    parameters: SearchParameters,
    min_count: int,
    stack: FPGrowthStack,
    tree: FPTree,
    paths: WeightedPaths,
    path_count: int,
    counter: ItemCounter,
) -> None:
    """Build the header table and the tree of `child` from `paths`, the pattern base of the next entry of `frame`.

    An item that is in every path is *optional*: adding it changes no count. It gets no header, and is stored in
    `stack.itemset` as its bitwise complement, so that the log stands for the itemsets with and without it. An item with
    an ancestor or a descendant in the taxonomy (a *related* item) cannot be combined freely, so it is never optional.
    """
    chosen = tree.headers[frame.next]
    size = child.itemset_length - child.optional_count
    related_offsets = parameters.related_items.offsets
    frequent_count = count_frequent_items(paths, path_count, min_count, counter)
    parent_indices = counter.items[:frequent_count]
    for parent_index in parent_indices:
        item = signed(tree.headers[frame.start + parent_index].item)
        count = counter.counts[parent_index]
        counter.counts[parent_index] = 0
        if not can_add_item(parameters, signed(chosen.item), item):
            continue
        has_related_items = related_offsets[item + 1] > related_offsets[item]
        has_capacity = child.optional_count < parameters.max_optional_items
        is_optional = count == chosen.count and size >= parameters.min_size and has_capacity and not has_related_items
        if is_optional:
            stack.itemset[child.itemset_length] = ~item
            child.itemset_length += 1
            child.optional_count += 1
        else:
            stack.header_indices[parent_index] = child.stop - child.start
            header = tree.headers[child.stop]
            header.item = item
            header.node_link = _NO_NODE
            header.count = count
            child.stop += 1

    # Nodes are needed only to add two or more items. The header table has the counts for adding one.
    if child.stop - child.start > 1 and size + 1 < parameters.max_size:
        tree.child_links[LINKS_PER_NODE * _ROOT] = _NO_NODE
        for path in range(path_count):
            child.nodes_end = _insert_path(tree, child.start, paths, path, stack.header_indices, child.nodes_end)
    for parent_index in parent_indices:
        stack.header_indices[parent_index] = -1


@kernel
def mine_conditional_trees(
    layout: IndexLayout,
    global_nodes: Records,
    parameters: SearchParameters,
    min_count: int,
    stack: FPGrowthStack,
    tree: FPTree,
    paths: WeightedPaths,
    counter: ItemCounter,
    log: Records,
) -> int:
    """Resume FP-growth from `stack`, and write the itemsets that it finds to `log`.

    Parameters
    ----------
    layout : IndexLayout
    global_nodes : ndarray of NODE
        The FP-tree of all the data. If it is empty, each item's pattern base is projected from `layout`.
    parameters : SearchParameters
    min_count : int
    stack : FPGrowthStack
        Before the first call, `frames[0]` selects entries of the global header table. After each call, `state`
        describes the log.
    tree : FPTree
        The conditional trees. Its `headers` start with `len(stack.header_indices)` entries of the global header table.
    paths : WeightedPaths
        Scratch space for the largest pattern base.
    counter : ItemCounter
    log : ndarray of LOG_ENTRY
        Overwritten.

    Returns
    -------
    int
        DONE, PAUSED, or BUFFER_FULL if `tree` must grow.
    """
    state = stack.state[0]
    state.log_length = state.itemset_count = state.item_count = 0
    remaining_operations = MAX_OPERATIONS_PER_CALL // 4
    logged_length = 0  # the items of `stack.itemset` that are on the log's path
    while state.depth >= 0:
        frame, child = stack.frames[state.depth], stack.frames[state.depth + 1]
        if frame.next == frame.stop:
            state.depth -= 1
            continue
        if (
            remaining_operations < 0
            or state.log_length + len(stack.itemset) > len(log)
            or state.itemset_count > parameters.max_itemsets
        ):
            return PAUSED

        chosen = tree.headers[frame.next]
        item = signed(chosen.item)
        if parameters.is_banned[item]:
            frame.next += 1
            continue

        # Gather the item's conditional pattern base, unless the itemset may not grow further.
        size = frame.itemset_length - frame.optional_count + 1
        path_count = 0
        if size < parameters.max_size and (state.depth or len(global_nodes)):
            nodes = tree.nodes if state.depth else global_nodes
            path_count = _gather_pattern_base(nodes, signed(chosen.node_link), paths)
        elif size < parameters.max_size:
            path_count = project_occurrences(
                layout, item, layout.occurrence_offsets[item], layout.occurrence_offsets[item + 1], paths
            )
        child.start = child.next = child.stop = frame.stop if state.depth else len(stack.header_indices)
        state.required_headers = child.start + frame.next - frame.start
        state.required_nodes = frame.nodes_end + paths.offsets[path_count]
        if state.required_headers > len(tree.headers) or state.required_nodes > len(tree.nodes):
            return BUFFER_FULL

        stack.itemset[frame.itemset_length] = item
        child.nodes_end = frame.nodes_end
        child.itemset_length, child.optional_count = frame.itemset_length + 1, frame.optional_count
        _build_conditional_tree(frame, child, parameters, min_count, stack, tree, paths, path_count, counter)

        logged_length = min(logged_length, frame.itemset_length)
        if size >= parameters.min_size:
            items = stack.itemset[: child.itemset_length]
            state.log_length = log_itemset(log, state.log_length, items, logged_length, chosen.count)
            logged_length = child.itemset_length
            itemset_count, item_count = measure_family(size, child.optional_count, parameters.max_size)
            state.itemset_count += itemset_count
            state.item_count += item_count
        frame.next += 1
        can_reach_min_size = size + child.stop - child.start >= parameters.min_size
        state.depth += can_reach_min_size  # descend into the branch
        remaining_operations -= paths.offsets[path_count] + path_count + 8
    return DONE
