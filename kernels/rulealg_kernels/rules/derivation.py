"""Derive rules from itemsets: a depth-first form of ap-genrules (Agrawal and Srikant, 1994).

The search for one itemset starts with all its items in the body, apart from those that may only be in the head. It
moves the *free* items, which may be on either side, to the head in ascending order. A move can only lower the
confidence, so a rule that fails `min_confidence` ends its branch.

Bodies and heads are looked up in a table of counted itemsets. A side that the table lacks is reported to the caller,
which counts it on the data and derives the rules of that itemset again.
"""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import I32, I64, U8, Ragged, Records, signed
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row
from rulealg_kernels.trie import HashTrie, find_child

# The bits of `DerivationParameters.allowed_sides`.
BODY_FLAG = 1
HEAD_FLAG = 2

MAX_OPERATIONS_PER_CALL = 1 << 22  # in rules tested: a few hundredths of a second

# The values of `DerivationStack.item_sides`.
_IN_BODY = 0
_IN_HEAD = 1

STATE = np.dtype(
    [
        ("next", np.int64),  # the position in `itemset_indices` of the current itemset
        ("depth", np.int64),  # the number of its free items that are in the head
        ("rule_count", np.int64),  # rules that the last call wrote
        ("missing_count", np.int64),  # missing sides that the last call wrote
    ]
)

FRAME = np.dtype(
    [
        ("next", np.int64),  # the index in `DerivationStack.free_items` of the next item to move
        ("body", np.int64),  # the index of the body in the table, or -1
        ("head_node", np.int64),  # the trie node of the items moved so far, or -1
    ]
)

FREE_ITEM = np.dtype(
    [
        ("position", np.int64),  # in the itemset
        ("body_position", np.int64),  # in the body, before any item has moved
    ]
)


class DerivationParameters(NamedTuple):
    """The rules to derive. All limits are inclusive.

    Attributes
    ----------
    allowed_sides : ndarray of shape (item_count,)
        By item code, BODY_FLAG, HEAD_FLAG or both.
    min_confidence : float
    min_body_size, max_body_size, min_head_size, max_head_size : int
    """

    allowed_sides: U8
    min_confidence: float
    min_body_size: int
    max_body_size: int
    min_head_size: int
    max_head_size: int


class IndexedItemsets(NamedTuple):
    """The table of counted itemsets, in which sides are looked up.

    Attributes
    ----------
    sets : Ragged
        A sorted row of item codes for each itemset.
    counts : ndarray of shape (itemset_count,)
    trie : HashTrie
        The prefix tree of `sets`.
    immediate_subsets : ndarray of shape (len(sets.values),)
        For each item of each itemset, the index of the itemset without that item, or -1.
    """

    sets: Ragged
    counts: I64
    trie: HashTrie
    immediate_subsets: I32


class RuleBatch(NamedTuple):
    """Rules, as three arrays of shape (rule_count,).

    Attributes
    ----------
    bodies, heads : ndarray
        The index of each side in the table of itemsets.
    counts : ndarray
        The count of both sides together.
    """

    bodies: I32
    heads: I32
    counts: I64


class MissingSides(NamedTuple):
    """A buffer for the sides that the table lacks. A side may be reported several times.

    Attributes
    ----------
    sets : Ragged
        The items of each side. `offsets[0]` must be 0.
    source_itemsets : ndarray of shape (len(sets.values),)
        For each side, the index of the itemset whose rule needs it.
    """

    sets: Ragged
    source_itemsets: I32


class DerivationStack(NamedTuple):
    """The whole state of a derivation, so that the kernel can return at any rule and resume there.

    Attributes
    ----------
    state : ndarray of STATE, shape (1,)
        Zero before the first call.
    frames : ndarray of FRAME, shape (max_size + 2,)
        Indexed by the number of items moved.
    free_items : ndarray of FREE_ITEM, shape (max_size + 2,)
    item_sides : ndarray of shape (max_size + 2,)
        By position in the current itemset, 0 for the body and 1 for the head.
    """

    state: Records
    frames: Records
    free_items: Records
    item_sides: U8


@helper
def _get_itemset_index(trie: HashTrie, node: int) -> int:
    """Return the index of the itemset that ends at `node`, or -1 if there is none or `node` is -1."""
    return -1 if node < 0 else signed(trie.rows[node])


@helper
def _find_side_node(trie: HashTrie, items: I32, item_sides: U8, side: int) -> int:
    """Return the trie node of the `items` that are on `side`, or -1."""
    node = len(trie.edges)  # the root
    for position in range(len(items)):
        if item_sides[position] == side:
            node = find_child(trie.edges, node, items[position])
    return node


@helper
def _report_missing_side(missing: MissingSides, stack: DerivationStack, itemset: int, items: I32, side: int) -> None:
    """Append to `missing` those `items` of `itemset` that are on `side`."""
    row = stack.state[0].missing_count
    missing.source_itemsets[row] = itemset
    stack.state[0].missing_count += 1
    end = missing.sets.offsets[row]
    for position in range(len(items)):
        missing.sets.values[end] = items[position]
        end += stack.item_sides[position] == side
    missing.sets.offsets[row + 1] = end


@helper
def _classify_items(items: I32, allowed_sides: U8, stack: DerivationStack) -> tuple[int, int]:
    """List the free `items` in `stack.free_items`, and return the numbers of head-only items and of free items.

    Unless the itemset is being resumed, also put the head-only items in the head and all others in the body.
    """
    head_only_count = 0
    free_count = 0
    for position in range(len(items)):
        sides = allowed_sides[items[position]]
        if stack.state[0].depth == 0:
            stack.item_sides[position] = sides == HEAD_FLAG
        free_item = stack.free_items[free_count]  # overwritten by the next item, unless this one is free
        free_item.position = position
        free_item.body_position = position - head_only_count
        head_only_count += sides == HEAD_FLAG
        free_count += sides == (BODY_FLAG | HEAD_FLAG)
    return head_only_count, free_count


@kernel
def split_itemsets(
    table: IndexedItemsets,
    itemset_indices: I32,
    parameters: DerivationParameters,
    stack: DerivationStack,
    out: RuleBatch,
    missing: MissingSides,
) -> bool:
    """Resume the derivation from `stack`, and write rules to `out` and the sides that `table` lacks to `missing`.

    Parameters
    ----------
    table : IndexedItemsets
    itemset_indices : ndarray
        The itemsets of `table` whose rules are to be derived.
    parameters : DerivationParameters
    stack : DerivationStack
        After each call, `state` has the numbers of rules and of missing sides.
    out : RuleBatch
        Overwritten.
    missing : MissingSides
        Overwritten. It must have space for more than twice the items of the largest itemset.

    Returns
    -------
    bool
        Whether all itemsets are done. If not, a buffer is full or the call has used its operations.
    """
    state, frames, item_sides, trie = stack.state[0], stack.frames, stack.item_sides, table.trie
    state.rule_count = state.missing_count = 0
    remaining_operations = MAX_OPERATIONS_PER_CALL
    while state.next < len(itemset_indices):
        itemset = itemset_indices[state.next]
        items = get_row(table.sets, itemset)
        count = table.counts[itemset]
        depth = state.depth
        head_only_count, free_count = _classify_items(items, parameters.allowed_sides, stack)
        # The size limits, as limits on the number of items moved.
        min_depth = max(parameters.min_head_size, len(items) - parameters.max_body_size) - head_only_count
        max_depth = min(parameters.max_head_size, len(items) - parameters.min_body_size) - head_only_count
        if depth == 0:
            frames[0].next = 0
            frames[0].head_node = len(trie.edges)  # the root
            if head_only_count:
                frames[0].body = _get_itemset_index(trie, _find_side_node(trie, items, item_sides, signed(_IN_BODY)))
            else:
                frames[0].body = itemset

        while depth >= 0 and max(min_depth, 0) <= max_depth:
            remaining_operations -= 1
            if (
                remaining_operations < 0
                or state.rule_count == len(out.counts)
                or missing.sets.offsets[state.missing_count] + 2 * len(items) >= len(missing.sets.values)
            ):
                state.depth = depth
                return False

            # Test the current rule. If its body is missing, the rule may yet be confident, so its head is needed too.
            frame = frames[depth]
            body = frame.body
            is_confident = body >= 0 and count / table.counts[body] >= parameters.min_confidence
            if body < 0:
                _report_missing_side(missing, stack, itemset, items, signed(_IN_BODY))
            if depth >= min_depth and (is_confident or body < 0):
                head_node = (
                    _find_side_node(trie, items, item_sides, signed(_IN_HEAD)) if head_only_count else frame.head_node
                )
                head = _get_itemset_index(trie, head_node)
                if head < 0:
                    _report_missing_side(missing, stack, itemset, items, signed(_IN_HEAD))
                elif is_confident:
                    out.bodies[state.rule_count] = body
                    out.heads[state.rule_count] = head
                    out.counts[state.rule_count] = count
                    state.rule_count += 1

            # Backtrack while a frame has too few free items left to reach another rule.
            if not is_confident or depth == max_depth:
                frame.next = free_count
            while depth >= 0 and frames[depth].next + max(min_depth - depth, 1) > free_count:
                depth -= 1
                if depth >= 0:
                    item_sides[stack.free_items[frames[depth].next - 1].position] = _IN_BODY

            # Move the next free item to the head. The `depth` items moved before it all preceded it in the body.
            if depth >= 0:
                frame, next_frame = frames[depth], frames[depth + 1]
                moved = stack.free_items[frame.next]
                item_sides[moved.position] = _IN_HEAD
                next_frame.next = frame.next = frame.next + 1
                next_frame.body = table.immediate_subsets[table.sets.offsets[frame.body] + moved.body_position - depth]
                next_frame.head_node = find_child(trie.edges, frame.head_node, items[moved.position])
                depth += 1
        state.next += 1
        state.depth = 0
    return True
