"""The extension step of the itemset search: decide from the joint counts what becomes of each sibling.

This step is where the kinds of itemset differ. A perfect extension needs no branch of its own:

- ALL makes it an optional item of the path.
- CLOSED and MAXIMAL add it to the prefix, as in LCM's prefix-preserving closure extension.
- GENERATORS drops it, because an itemset that contains it has a subset with the same count.
"""

from rulealg_kernels.arrays import I32, Record, Records, signed
from rulealg_kernels.itemsets.projection import SIBLING_MASK, select_frequent_siblings
from rulealg_kernels.itemsets.workspace import (
    CLOSED,
    GENERATORS,
    MAXIMAL,
    THRESHOLD_COUNT,
    SearchParameters,
    SearchScratch,
    SearchStack,
)
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.search_common import is_related, sort_keys

# What the step returns in place of the child's count.
NOT_A_RESULT = 0  # a superset disqualifies the child's prefix, but its branch may have results
BRANCH_PRUNED = -1  # neither the prefix nor any itemset below it is a result


@helper
def push_item(path: I32, frame: Record, item: int) -> None:
    """Append `item`, which is `~rank` if it is optional, to the prefix of `frame`."""
    path[frame.path_length] = item
    frame.path_length += 1
    frame.optional_count += item < 0


@helper
def get_extension_min_count(parameters: SearchParameters) -> int:
    """Return the count that an extension must reach. Any frequent superset can disqualify a maximal itemset."""
    if parameters.kind == MAXIMAL:
        return parameters.min_count
    return int(max(parameters.min_count, parameters.threshold[THRESHOLD_COUNT]))


@helper
def sort_candidates(key_start: int, kind: int, scratch: SearchScratch) -> None:
    """Sort the candidates in `scratch.frequent_keys` by descending count, or for GENERATORS by index.

    With one fixed item order, every subset of an itemset that the search finds is found too, which the caller's test
    for generators relies on.
    """
    keys = scratch.frequent_keys[key_start : len(scratch.frequent_keys) // 2]
    if kind == GENERATORS:
        for index in range(len(keys)):
            keys[index] &= SIBLING_MASK
    sort_keys(keys)


@helper
def admit_extensions(
    siblings: Records,
    chosen: int,
    key_start: int,
    key_stop: int,
    child: Record,
    parameters: SearchParameters,
    stack: SearchStack,
    scratch: SearchScratch,
) -> int:
    """Make each sibling in `scratch.frequent_keys[key_start:key_stop]` an extension or a prefix item of `child`.

    `scratch.targets` receives the index in `child` of each sibling that becomes an extension.

    Returns
    -------
    int
        The count of the child's prefix, or NOT_A_RESULT, or BRANCH_PRUNED.
    """
    chosen_count = result_count = siblings[chosen].count
    needs_witnesses = parameters.kind >= CLOSED
    related_items = parameters.related_items
    for key in scratch.frequent_keys[key_start:key_stop]:
        sibling = key & SIBLING_MASK
        item = signed(siblings[sibling].item)
        count = scratch.joint_counts[sibling]
        is_unrelated = True  # an item with relatives excludes them, so it always needs a branch of its own
        if len(related_items.values):
            if is_related(related_items, signed(siblings[chosen].item), item):
                continue
            is_unrelated = related_items.offsets[item] == related_items.offsets[item + 1]
        if parameters.is_banned[item] and not needs_witnesses:
            continue

        if count == chosen_count:  # a perfect extension
            if parameters.kind == GENERATORS:
                continue
            if needs_witnesses and is_unrelated:
                # Every closed itemset below has this item. A witness has its own branch, which finds those itemsets.
                if sibling > chosen or parameters.is_banned[item]:
                    return BRANCH_PRUNED
                push_item(stack.path, child, item)
                continue
            if needs_witnesses:
                result_count = NOT_A_RESULT
            elif (
                is_unrelated
                and child.optional_count < parameters.max_optional_items
                and child.path_length - child.optional_count >= parameters.min_size  # so all of the family qualifies
            ):
                push_item(stack.path, child, ~item)
                continue

        extension = stack.extensions[child.witness_stop]
        extension.item, extension.count, extension.offset = item, count, scratch.targets[sibling]
        scratch.targets[sibling] = child.witness_stop - child.start
        child.witness_stop += 1
        child.candidate_stop += sibling < chosen

    if parameters.kind == MAXIMAL and child.witness_stop > child.start:
        return NOT_A_RESULT
    return int(result_count)


@kernel
def extend_from_counts(
    siblings: Records, chosen: int, parameters: SearchParameters, stack: SearchStack, scratch: SearchScratch
) -> int:
    """Run one extension step on joint counts that were computed elsewhere, such as sums over a cluster.

    Parameters
    ----------
    siblings : ndarray of EXTENSION, shape (sibling_count,)
        The item of each sibling, and the count of the chosen one.
    chosen : int
        The index of the chosen sibling.
    parameters : SearchParameters
    stack : SearchStack
        `frames[0]` is the child, with the chosen item already on its path. Its extensions and path are filled in.
    scratch : SearchScratch
        `accumulators` has the joint count of each sibling that `touched` lists.

    Returns
    -------
    int
        The count of the child's prefix, or NOT_A_RESULT, or BRANCH_PRUNED.
    """
    min_count = get_extension_min_count(parameters)
    key_start, key_stop = select_frequent_siblings(
        len(scratch.touched), chosen, siblings[chosen].count, min_count, scratch
    )
    sort_candidates(key_start, parameters.kind, scratch)
    return admit_extensions(siblings, chosen, key_start, key_stop, stack.frames[0], parameters, stack, scratch)
