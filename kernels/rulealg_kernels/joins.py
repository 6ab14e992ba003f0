"""Joins on integer keys, and on the containment of sets within a key.

The rows of each side are partitioned by key. A containment join stores the subset side of one partition at a time in
a small hashed trie, which stays in the processor's cache, and probes it with the superset side.
"""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import F64, I32, I64, U64, Bools, Ragged, signed, unsigned
from rulealg_kernels.intrinsics import prefetch
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row

# The modes of `probe_partitions`.
MARK_SUBSETS = 0
MARK_SUPERSETS = 1
LIST_PAIRS = 2

TRIE_IS_FULL = -1

_EMPTY_SLOT = -1
_INITIAL_SLOTS_PER_ROW = 4
_PREFETCH_DISTANCE_ROWS = 8


class JoinSide(NamedTuple):
    """One side of a containment join. A *position* is an index into `partitions.values`."""

    partitions: Ragged  # the rows of each key
    sets: Ragged  # sorted sets
    set_indices: I32  # (row_count,) the set of each row
    values: F64  # (row_count,) a pair needs `subset value <= superset value`; empty if there is no such bound
    is_matched: Bools  # (row_count,) whether the row needs no more pairs


class PartitionTrie(NamedTuple):
    """The sets of one partition. A node is a slot of `edges`, and the root is the node after the slots in use."""

    state: I64  # (2,) the key of the stored partition, or -1; the number of slots in use, a power of two
    edges: I64  # (capacity,) `parent << 32 | item`, or -1
    child_masks: U64  # (capacity + 1,) bit `item % 64` is set for the item of each child
    first_members: I32  # (capacity + 1,) the first member that ends at each node, as an index in the partition, or -1
    next_members: I32  # (max_partition_size,) the next member with the same set, or -1
    bounds: F64  # (max_partition_size,) of a first member: its node's lowest value, or the highest that probed it
    path_nodes: I64  # (max_set_size + 1,) the stack of a traversal
    path_cursors: I64  # (max_set_size + 1,) at each depth, the index of the next item to try


@kernel
def partition_rows(keys: I32, rows: I32, partitions: Ragged) -> None:
    """Sort `rows` by `keys[row]` into `partitions`, stably. A row with a negative key is left out.

    `partitions.offsets`, of shape (key_count + 1,), is zero on entry. `partitions.values` is as long as `rows`.
    """
    offsets = partitions.offsets
    for key in keys:
        if key >= 0:
            offsets[unsigned(key) + unsigned(1)] += 1
    total = 0
    for index in range(1, len(offsets)):  # `offsets[key + 1]` is the cursor of `key`, and ends as the end of its rows
        size = offsets[index]
        offsets[index] = total
        total += size
    for row in rows:
        key = keys[unsigned(row)]
        if key >= 0:
            cursor = unsigned(key) + unsigned(1)
            partitions.values[unsigned(offsets[cursor])] = row
            offsets[cursor] += 1


@kernel
def refine_keys(
    left: Ragged, right: Ragged, left_codes: I32, right_codes: I32, latest: I32, out: tuple[I32, I32]
) -> int:
    """Number the distinct (key, code) pairs of the right rows, look up those of the left rows, and return the count.

    Parameters
    ----------
    left, right : Ragged
        The rows of each key.
    left_codes, right_codes : (row_count,) arrays
        The second key of each row, or -1.
    latest : (code_count,) array
        Scratch space, -1 on entry: the most recent number that was given to each code.
    out : pair of (row_count,) arrays
        -1 on entry. They receive the number of each left row that has a match, and of each right row.
    """
    left_numbers, right_numbers = out
    number_count = 0
    for key in range(len(right.offsets) - 1):
        first_number = number_count
        for row in get_row(right, key):
            code = right_codes[row]
            if code >= 0:
                if latest[code] < first_number:
                    latest[code] = number_count
                    number_count += 1
                right_numbers[row] = latest[code]
        for row in get_row(left, key):
            code = left_codes[row]
            if code >= 0 and latest[code] >= first_number:
                left_numbers[row] = latest[code]
    return number_count


@helper
def _find_edge_slot(edges: I64, slot_count: int, edge: int) -> int:
    """Return the slot, among the first `slot_count`, that holds `edge` or in which it belongs."""
    slot_mask = unsigned(slot_count - 1)
    slot = unsigned(edge) * unsigned(0x9E3779B97F4A7C15)
    slot = ((slot ^ slot >> unsigned(32)) * unsigned(0x9E3779B97F4A7C15) >> unsigned(32)) & slot_mask
    while edges[slot] != edge and edges[slot] != _EMPTY_SLOT:
        slot = (slot + unsigned(1)) & slot_mask
    return signed(slot)


@helper
def _get_item_bit(item: int) -> int:
    return unsigned(1) << unsigned(item & 63)


@helper
def _get_value(side: JoinSide, row: int) -> float:
    return side.values[row] if len(side.values) else 0.0


@helper
def _try_insert_partition(trie: PartitionTrie, subsets: JoinSide, key: int, slot_count: int, mode: int) -> bool:
    """Store the rows of `key` in the first `slot_count` slots. Return False if they would fill more than half."""
    for slot in range(unsigned(slot_count)):
        trie.edges[slot] = _EMPTY_SLOT
    trie.child_masks[slot_count] = 0
    trie.first_members[slot_count] = -1
    free_count = slot_count // 2
    rows = subsets.partitions.values
    start = subsets.partitions.offsets[key]
    for position in range(start, subsets.partitions.offsets[key + 1]):
        last = len(rows) - 1
        prefetch(subsets.set_indices, rows[min(position + 3 * _PREFETCH_DISTANCE_ROWS, last)])
        prefetch(subsets.sets.offsets, subsets.set_indices[rows[min(position + 2 * _PREFETCH_DISTANCE_ROWS, last)]])
        upcoming_set = subsets.set_indices[rows[min(position + _PREFETCH_DISTANCE_ROWS, last)]]
        prefetch(subsets.sets.values, subsets.sets.offsets[upcoming_set])

        row = signed(rows[position])
        node = slot_count
        for item in get_row(subsets.sets, subsets.set_indices[row]):
            edge = node << 32 | item
            trie.child_masks[unsigned(node)] |= _get_item_bit(signed(item))
            node = _find_edge_slot(trie.edges, slot_count, edge)
            if trie.edges[unsigned(node)] == _EMPTY_SLOT:
                free_count -= 1
                if free_count < 0:
                    return False
                trie.edges[unsigned(node)] = edge
                trie.child_masks[unsigned(node)] = 0
                trie.first_members[unsigned(node)] = -1
        member = position - start
        next_member = trie.first_members[node]
        trie.first_members[node] = member
        trie.next_members[member] = next_member
        if mode == MARK_SUPERSETS:
            value = _get_value(subsets, row)
            trie.bounds[member] = value if next_member < 0 else min(value, trie.bounds[next_member])
        else:
            trie.bounds[member] = np.nan
    return True


@helper
def _load_partition(trie: PartitionTrie, subsets: JoinSide, key: int, mode: int) -> bool:
    """Make `trie` hold the rows of `key`, in as few slots as suffice. Return False if it has too few."""
    row_count = subsets.partitions.offsets[key + 1] - subsets.partitions.offsets[key]
    slot_count = 32
    while slot_count < _INITIAL_SLOTS_PER_ROW * row_count:
        slot_count *= 2
    trie.state[0] = -1
    while slot_count <= len(trie.edges):
        if _try_insert_partition(trie, subsets, key, signed(slot_count), mode):
            trie.state[0] = key
            trie.state[1] = slot_count
            return True
        slot_count *= 2
    return False


@helper
def _visit_members(
    trie: PartitionTrie, subsets: JoinSide, member: int, value: float, mode: int, out: I32, out_count: int
) -> int:
    """Mark or list the stored rows from `member` on whose value is at most `value`. Return the new `out_count`."""
    if mode == MARK_SUBSETS:
        if trie.bounds[member] >= value:  # an earlier probe has marked every row that this one would
            return out_count
        trie.bounds[member] = value
    start = subsets.partitions.offsets[trie.state[0]]
    while member >= 0:
        row = signed(subsets.partitions.values[start + member])
        if _get_value(subsets, row) <= value:
            if mode == MARK_SUBSETS:
                subsets.is_matched[row] = True
            elif not subsets.is_matched[row]:
                out[out_count] = row
                out_count += 1
        member = signed(trie.next_members[member])
    return out_count


@helper
def _probe_trie(
    trie: PartitionTrie, subsets: JoinSide, supersets: JoinSide, row: int, is_proper: bool, mode: int, out: I32,
    out_count: int,
) -> int:  # fmt: skip
    """Visit the stored subsets of the set of `row`, depth first. Return the new `out_count`."""
    items = get_row(supersets.sets, supersets.set_indices[row])
    value = _get_value(supersets, row)
    max_depth = len(items) - is_proper
    slot_count = trie.state[1]
    node = slot_count
    depth = 0
    cursor = 0
    while depth <= max_depth:
        member = signed(trie.first_members[unsigned(node)])
        if member >= 0:
            if mode != MARK_SUPERSETS:
                out_count = _visit_members(trie, subsets, member, value, mode, out, out_count)
            elif trie.bounds[member] <= value:
                supersets.is_matched[row] = True
                break
        if depth == max_depth:
            cursor = len(items)
        while True:  # find the next child of `node`, or else of its nearest ancestor
            if cursor == len(items):
                if depth == 0:
                    return out_count
                depth -= 1
                node = trie.path_nodes[unsigned(depth)]
                cursor = trie.path_cursors[unsigned(depth)]
                continue
            item = signed(items[unsigned(cursor)])
            cursor += 1
            if trie.child_masks[unsigned(node)] & _get_item_bit(item):
                child = _find_edge_slot(trie.edges, slot_count, node << 32 | item)
                if trie.edges[unsigned(child)] != _EMPTY_SLOT:
                    trie.path_nodes[unsigned(depth)] = node
                    trie.path_cursors[unsigned(depth)] = cursor
                    depth += 1
                    node = child
                    break
    return out_count


@kernel
def probe_partitions(
    trie: PartitionTrie, subsets: JoinSide, supersets: JoinSide, start: int, stop: int, is_proper: bool, mode: int,
    max_pair_count: int, out: tuple[I32, I32],
) -> tuple[int, int]:  # fmt: skip
    """Find the rows of `subsets` that have the key, and a subset of the set, of each of some rows of `supersets`.

    A row of `supersets` for which `is_matched` is true is skipped.

    Parameters
    ----------
    trie : PartitionTrie
        Scratch space, which keeps the last partition for the next call.
    subsets, supersets : JoinSide
        The two sides.
    start, stop : int
        The range of positions in `supersets`.
    is_proper : bool
        Whether equal sets do not match.
    mode : int
        `MARK_SUBSETS` and `MARK_SUPERSETS` set `is_matched` for each row of that side that has a match. `LIST_PAIRS`
        writes the pairs to `out`, except those with a row for which `is_matched` is true.
    max_pair_count : int
        The call returns once it has listed at least this many pairs.
    out : pair of arrays
        They receive the subset row and the superset row of each pair. Each has room for `max_pair_count` pairs and
        for the largest partition of `subsets`.

    Returns
    -------
    position : int
        Where the next call must start.
    pair_count : int
        The number of listed pairs, or `TRIE_IS_FULL` if there is none and the next call needs a larger trie.
    """
    subset_rows, superset_rows = out
    offsets = supersets.partitions.offsets
    key = 0
    step = 1 << 31
    while step:  # a binary search for the key of `start`
        if key + step < len(offsets) and offsets[key + step] <= start:
            key += step
        step >>= 1
    pair_count = signed(0)
    for position in range(start, stop):
        if pair_count >= max_pair_count:
            return position, pair_count
        while offsets[key + 1] <= position:
            key += 1
        row = signed(supersets.partitions.values[position])
        if supersets.is_matched[row] or subsets.partitions.offsets[key] == subsets.partitions.offsets[key + 1]:
            continue
        if trie.state[0] != key and not _load_partition(trie, subsets, signed(key), mode):
            return position, pair_count if pair_count else TRIE_IS_FULL
        new_pair_count = _probe_trie(trie, subsets, supersets, row, is_proper, mode, subset_rows, pair_count)
        for index in range(pair_count, new_pair_count):
            superset_rows[index] = row
        pair_count = new_pair_count
    return stop, pair_count
