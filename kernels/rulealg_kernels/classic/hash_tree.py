"""Apriori's hash tree: candidates are in the leaves, and an inner node at depth d branches on the hash of their item d.

The root has a child for each first item. The transactions of a block descend from that child together: a transaction
reaches a node if it reached the parent and has an item with the node's hash.
"""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import I32, U32, U64, Records, unsigned
from rulealg_kernels.classic.apriori import AprioriLevel
from rulealg_kernels.classic.blocks import BlockBuffer, count_mask, load_block
from rulealg_kernels.classic.paths import MAX_OPERATIONS_PER_CALL
from rulealg_kernels.index import IndexLayout
from rulealg_kernels.jit import kernel

_END_OF_LIST = -1

NODE = np.dtype(
    [
        ("hash", np.int32),  # of the item by which its parent branches to it
        ("depth", np.int32),
        ("child_start", np.int32),  # an inner node's children are a range of nodes, which is empty in a leaf
        ("child_stop", np.int32),
        ("first_candidate", np.int32),  # the head of a leaf's linked list
        ("candidate_count", np.int32),  # 0 in an inner node
    ]
)

# A node, and the bitmask of the block's transactions that reach it.
QUEUE_ENTRY = np.dtype([("node", np.int64), ("transaction_mask", np.uint64)])


class HashTree(NamedTuple):
    """A hash tree of candidates. The root is implicit.

    Attributes
    ----------
    nodes : ndarray of NODE
        In breadth-first order. Node i among the root's children has the candidates that start with `first_item + i`.
    next_candidates : ndarray of shape (candidate_count,)
        For each candidate, the next one in its leaf, or -1.
    item_hashes : ndarray of shape (item_count,)
    first_item : int
    """

    nodes: Records
    next_candidates: I32
    item_hashes: U32
    first_item: int


@kernel
def build_hash_tree(tree: HashTree, sets: I32, root_child_count: int, leaf_size: int, child_by_hash: I32) -> int:
    """Put the candidates under the root's children, then split each leaf that has more than `leaf_size` of them.

    Parameters
    ----------
    tree : HashTree
        Its nodes are initially zero, and are filled in.
    sets : ndarray of shape (candidate_count, size)
    root_child_count : int
    leaf_size : int
    child_by_hash : ndarray of shape (item_count,)
        Initially zero. Scratch space for the latest node with each hash.

    Returns
    -------
    int
        The number of nodes.
    """
    nodes, next_candidates = tree.nodes, tree.next_candidates
    for node in nodes[:root_child_count]:
        node.depth = 1
        node.first_candidate = _END_OF_LIST
    for candidate in range(len(sets)):
        leaf = nodes[sets[candidate, 0] - tree.first_item]
        next_candidates[candidate], leaf.first_candidate = leaf.first_candidate, candidate
        leaf.candidate_count += 1

    node_count = root_child_count
    node_index = 0
    while node_index < node_count:
        node = nodes[node_index]
        node_index += 1
        if node.candidate_count <= leaf_size or node.depth == sets.shape[1]:
            continue
        node.child_start = node_count
        while node.first_candidate != _END_OF_LIST:
            candidate = node.first_candidate
            item_hash = tree.item_hashes[sets[candidate, node.depth]]
            if child_by_hash[item_hash] < node.child_start:  # that node, if any, is the child of an earlier parent
                new_node = nodes[node_count]
                new_node.hash, new_node.depth, new_node.first_candidate = item_hash, node.depth + 1, _END_OF_LIST
                child_by_hash[item_hash] = node_count
                node_count += 1
            leaf = nodes[child_by_hash[item_hash]]
            node.first_candidate = next_candidates[candidate]
            next_candidates[candidate], leaf.first_candidate = leaf.first_candidate, candidate
            leaf.candidate_count += 1
        node.child_stop = node_count
        node.candidate_count = 0
    return node_count


@kernel
def count_in_hash_tree(
    layout: IndexLayout,
    blocks: Records,
    buffer: BlockBuffer,
    tree: HashTree,
    candidates: AprioriLevel,
    hash_masks: U64,
    queue: Records,
) -> int:
    """Pass each block through the tree, and add to the counts of the candidates in the leaves that it reaches.

    This is the subset function of Apriori. The call may return early, when it has used its operations.

    Parameters
    ----------
    layout : IndexLayout
    blocks : ndarray of TRANSACTION_BLOCK
    buffer : BlockBuffer
    tree : HashTree
    candidates : AprioriLevel
        Its counts are updated.
    hash_masks : ndarray of shape (item_count,)
        Zero between calls. Scratch space for the bitmask of the transactions that have an item with each hash.
    queue : ndarray of QUEUE_ENTRY, shape (node_count + 1,)
        Scratch space for the breadth-first traversal.

    Returns
    -------
    int
        The number of blocks that are done.
    """
    sets, counts, item_masks = candidates.sets, candidates.counts, buffer.item_masks
    done_count = 0
    remaining_operations = MAX_OPERATIONS_PER_CALL
    while done_count < len(blocks) and remaining_operations > 0:
        block_item_count = load_block(layout, blocks[done_count], buffer)
        block_items = buffer.paths.items[:block_item_count]
        for item in block_items:
            hash_masks[tree.item_hashes[item]] |= item_masks[item]

        queue[0].node = blocks[done_count].item - tree.first_item
        queue[0].transaction_mask = ~unsigned(0)
        queue_start = 0
        queue_stop = 1
        while queue_start < queue_stop:
            node = tree.nodes[unsigned(queue[queue_start].node)]
            node_mask = queue[queue_start].transaction_mask
            for child_index in range(node.child_start, node.child_stop):
                child_mask = node_mask & hash_masks[np.uint32(tree.nodes[unsigned(child_index)].hash)]
                entry = queue[unsigned(queue_stop)]  # overwritten by the next child, unless a transaction reaches it
                entry.node, entry.transaction_mask = child_index, child_mask
                queue_stop += child_mask != 0
            candidate = unsigned(node.first_candidate)
            for _ in range(node.candidate_count):
                candidate_mask = node_mask
                for position in range(1, sets.shape[1]):  # all transactions of the block have the first item
                    candidate_mask &= item_masks[np.uint32(sets[candidate, position])]
                counts[candidate] += count_mask(candidate_mask, buffer.weight_planes)
                candidate = unsigned(tree.next_candidates[candidate])
            queue_start += 1
            remaining_operations -= 1 + node.candidate_count * sets.shape[1]

        for item in block_items:
            hash_masks[tree.item_hashes[item]] = 0
        done_count += 1
        remaining_operations -= len(block_items)
    return done_count
