"""A prefix tree (trie) of sorted sets, for exact look-ups and for the enumeration of the stored subsets of a set.

The trie is an open-addressing hash table of edges. A slot holds `parent << 32 | item`, and its index is the child node.
Stored sets are called rows. They can be kept in separate groups: the root of group g is node `len(edges) + g`.

A subset traversal keeps its stack in `path_nodes` and `path_cursors`, each two longer than the largest query.
"""

from typing import NamedTuple

from rulealg_kernels.arrays import I32, I64, Bools, Ragged, signed, unsigned
from rulealg_kernels.intrinsics import prefetch
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row

ITEM_MASK = (1 << 32) - 1  # extracts the item from an edge or from a candidate recommendation

_EMPTY_SLOT = -1
_INTERLEAVED_ROWS = 32  # rows that descend the trie together, so that their cache misses overlap
_PREFETCH_DISTANCE_ROWS = 8


class HashTrie(NamedTuple):
    """The arrays of a trie."""

    edges: I64  # (slot_count,), a power of two; -1 in an empty slot
    rows: I32  # (slot_count + group_count,) the row that ends at each node, or -1


@helper
def _get_bucket_index(edges: I64, edge: int) -> int:
    """Return the first slot to probe for `edge`, by Fibonacci hashing."""
    mixed = unsigned(edge) * unsigned(0x9E3779B97F4A7C15)
    return (mixed ^ mixed >> unsigned(32)) & unsigned(len(edges) - 1)


@helper
def _find_slot(edges: I64, edge: int) -> int:
    """Return the slot that holds `edge`, or the empty slot where it belongs, by linear probing."""
    slot = _get_bucket_index(edges, edge)
    slot_mask = unsigned(len(edges) - 1)
    while edges[slot] != edge and edges[slot] != _EMPTY_SLOT:
        slot = (slot + unsigned(1)) & slot_mask
    return signed(slot)


@helper
def find_child(edges: I64, node: int, item: int) -> int:
    """Return the child of `node` for `item`, or -1 if there is none or if `node` is -1."""
    if node < 0:
        return -1
    slot = _find_slot(edges, node << 32 | item)
    return -1 if edges[slot] == _EMPTY_SLOT else slot


@kernel
def insert_rows(
    trie: HashTrie, sets: Ragged, set_indices: I32, groups: I32, start: int, stop: int, capacity: int, row_nodes: I32
) -> int:
    """Insert the rows from `start` to `stop`. Of equal rows in one group, the trie refers to the first.

    Parameters
    ----------
    trie : HashTrie
        The trie.
    sets : Ragged
        Sorted sets.
    set_indices, groups : (row_count,) arrays
        Row i is the set `sets[set_indices[i]]` in group `groups[i]`.
    start, stop : int
        The range of rows.
    capacity : int
        The number of nodes that may be added.
    row_nodes : (row_count,) array
        Receives the node at which each row ends.

    Returns
    -------
    int
        The remaining capacity, or -1 if it was exceeded.
    """
    edges = trie.edges
    for batch_start in range(start, stop, _INTERLEAVED_ROWS):
        rows = range(batch_start, min(batch_start + _INTERLEAVED_ROWS, stop))
        max_size = 0
        for row in rows:
            row_nodes[row] = len(edges) + groups[row]
            max_size = max(max_size, len(get_row(sets, set_indices[row])))
        for depth in range(max_size):
            for row in rows:
                items = get_row(sets, set_indices[row])
                if depth < len(items):
                    edge = signed(row_nodes[row]) << 32 | items[depth]
                    slot = _find_slot(edges, edge)
                    row_nodes[row] = slot
                    capacity -= edges[slot] == _EMPTY_SLOT
                    edges[slot] = edge
                    if capacity < 0:
                        return -1
                    if depth + 1 < len(items):
                        prefetch(edges, signed(_get_bucket_index(edges, slot << 32 | items[depth + 1])))
        for row in rows:
            if trie.rows[row_nodes[row]] < 0:
                trie.rows[row_nodes[row]] = row
    return capacity


@kernel
def lookup_rows(trie: HashTrie, sets: Ragged, out: I32) -> None:
    """Write to `out`, of shape (set_count,), the row of group 0 that equals each of `sets`, or -1."""
    for set_index in range(len(out)):
        node = len(trie.edges)
        for item in get_row(sets, set_index):
            node = find_child(trie.edges, node, item)
        out[set_index] = -1 if node < 0 else trie.rows[node]


@kernel
def link_subsets(trie: HashTrie, sets: Ragged, row_nodes: I32, parent_rows: I32, rows: I32, subset_rows: I32) -> None:
    """For each item of each of `rows`, find the row that equals it without that item.

    Parameters
    ----------
    trie : HashTrie
        A trie with one group, whose row i is `sets[i]`.
    sets : Ragged
        The stored sets.
    row_nodes : (row_count,) array
        The node at which each row ends.
    parent_rows : (row_count,) array
        The row that equals each row without its last item, or -1.
    rows : array
        The rows to process. A row's parent must have been processed before it.
    subset_rows : array
        Parallel to `sets.values`. Receives the rows that are found, or -1.
    """
    edges = trie.edges
    for index, row in enumerate(rows):
        upcoming_row = rows[min(index + _PREFETCH_DISTANCE_ROWS, len(rows) - 1)]
        prefetch(subset_rows, sets.offsets[parent_rows[upcoming_row]])
        items = get_row(sets, row)
        row_start = sets.offsets[row]
        parent = parent_rows[row]
        parent_start = sets.offsets[parent]
        last = len(items) - 1
        subset_rows[row_start + last] = parent
        for parent_subset in subset_rows[parent_start : parent_start + last if parent >= 0 else 0]:
            bucket = signed(_get_bucket_index(edges, signed(row_nodes[parent_subset]) << 32 | items[last]))
            prefetch(edges, bucket)
            prefetch(trie.rows, bucket)

        prefix_node = len(edges)  # the node of `items[:prefix_size]`
        prefix_size = 0
        for omitted in range(last):
            parent_subset = subset_rows[parent_start + omitted] if parent >= 0 else -1
            if parent_subset >= 0:  # the subset is the parent's subset plus the last item
                node = find_child(edges, signed(row_nodes[parent_subset]), items[last])
            else:  # descend to the items before the omitted one, and then through those after it
                for item in items[prefix_size:omitted]:
                    prefix_node = find_child(edges, prefix_node, item)
                prefix_size = omitted
                node = prefix_node
                position = omitted + 1
                while node >= 0 and position <= last:
                    node = find_child(edges, node, items[position])
                    position += 1
            subset_rows[row_start + omitted] = -1 if node < 0 else trie.rows[node]


@helper
def _advance_traversal(edges: I64, items: I32, path_nodes: I64, path_cursors: I64, depth: int) -> int:
    """Move depth first to the next node whose path is a subset of `items`. Return its depth, or 0 at the end.

    `path_nodes[d]` is the node at depth d, and `path_cursors[d]` the position in `items` of its next child to try.
    """
    while depth >= 0:
        while path_cursors[depth] < len(items):
            node = find_child(edges, path_nodes[depth], items[path_cursors[depth]])
            path_cursors[depth] += 1
            if node >= 0:
                path_nodes[depth + 1] = node
                path_cursors[depth + 1] = path_cursors[depth]
                return depth + 1
        depth -= 1
    return 0


@helper
def _start_traversal(edges: I64, group: int, items: I32, path_nodes: I64, path_cursors: I64) -> int:
    """Move from the root of `group` to the first node whose path is a subset of `items`. Return its depth, or 0."""
    path_nodes[0] = len(edges) + group
    path_cursors[0] = 0
    return _advance_traversal(edges, items, path_nodes, path_cursors, signed(0))


@helper
def _insert_candidate(best: I64, candidate: int) -> None:
    """Insert `candidate` into the sorted `best`, replacing the entry for its item or else the last, if it is better."""
    position = 0
    while position < len(best) - 1 and best[position] & ITEM_MASK != candidate & ITEM_MASK:
        position += 1
    if candidate < best[position]:
        while position and candidate < best[position - 1]:
            best[position] = best[position - 1]
            position -= 1
        best[position] = candidate


@kernel
def select_recommendations(
    trie: HashTrie, candidate_offsets: I64, candidates: I64, baskets: Ragged, k: int, out: I64, is_in_basket: Bools,
    path_nodes: I64, path_cursors: I64,
) -> None:  # fmt: skip
    """For each basket, select the `k` best items that it lacks among the candidates of the rows that it contains.

    Parameters
    ----------
    trie : HashTrie
        The bodies of rules, in one group.
    candidate_offsets : (row_count + 1,) array
        The offset of each row's candidates.
    candidates : array
        Each is `rank << 32 | item`, and lower is better. Those of a row are in ascending order.
    baskets : Ragged
        Sorted sets of items.
    k : int
        The number of recommendations for each basket.
    out : (basket_count * k,) array
        On entry, values above every candidate. Receives each basket's best candidates in ascending order.
    is_in_basket : (item_count,) array
        Scratch space, false before and after the call.
    path_nodes, path_cursors : arrays
        The stack of the traversal.
    """
    for basket in range(len(baskets.offsets) - 1):
        items = get_row(baskets, basket)
        best = out[basket * k : (basket + 1) * k]
        for item in items:
            is_in_basket[item] = True
        depth = _start_traversal(trie.edges, signed(0), items, path_nodes, path_cursors)
        while depth:
            row = trie.rows[path_nodes[depth]]
            for candidate in candidates[candidate_offsets[row] : candidate_offsets[row + 1] if row >= 0 else 0]:
                if candidate > best[-1]:
                    break
                if not is_in_basket[candidate & ITEM_MASK]:
                    _insert_candidate(best, candidate)
            depth = _advance_traversal(trie.edges, items, path_nodes, path_cursors, depth)
        for item in items:
            is_in_basket[item] = False
