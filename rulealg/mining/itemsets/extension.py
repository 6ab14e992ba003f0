"""Run one extension step of the itemset kernel on counts alone, for a search whose rows are on a cluster."""

from typing import NamedTuple

import numpy as np

from rulealg.arrays.ragged import RaggedArray
from rulealg.mining.itemsets.search import MAX_OPTIONAL_ITEMS, allocate_scratch
from rulealg_kernels.arrays import I32, I64, Bools
lazy from rulealg_kernels.itemsets.extension import BRANCH_PRUNED, NOT_A_RESULT, extend_from_counts
lazy from rulealg_kernels.itemsets.workspace import CLOSED, EXTENSION, FRAME, STATE, SearchParameters, SearchStack


class PrefixExtension(NamedTuple):
    """What becomes of the siblings once one of them has joined the prefix. The arrays hold sibling indices.

    Attributes
    ----------
    absorbed : ndarray of int32
        The siblings that join the prefix too, because they are in its closure.
    optional : ndarray of int32
        The siblings that may be added to any itemset of the branch without changing its count.
    extensions : ndarray of int32
        The candidates of the branch, in the order of the search, and then its witnesses.
    candidate_count : int
    is_result : bool
        False if a superset keeps the prefix from being of the requested kind.
    """

    absorbed: I32
    optional: I32
    extensions: I32
    candidate_count: int
    is_result: bool


def extend_prefix(
    parameters: SearchParameters,
    counts: I64,
    item: int,
    *,
    prefix_count: int,
    is_banned: Bools,
    prefix_size: int,
    optional_count: int,
) -> PrefixExtension | None:
    """Classify the siblings of `item` as the search kernel does when it adds `item` to a prefix.

    Parameters
    ----------
    parameters : SearchParameters
        Those of the whole search, which has no taxonomy.
    counts : ndarray of int64
        For each sibling, its count together with the prefix.
    item : int
        The index of the sibling that was just added to the prefix.
    prefix_count : int
        The count of the prefix, which includes `item`.
    is_banned : ndarray of bool
        The siblings that no result may contain.
    prefix_size : int
        The fixed items of the prefix, including `item`. Like `parameters.min_size`, it excludes the required items.
    optional_count : int
        The optional items of the prefix.

    Returns
    -------
    PrefixExtension or None
        None if the branch has no result.
    """
    sibling_count = len(counts)
    siblings = np.zeros(sibling_count, EXTENSION)
    siblings["item"] = np.arange(sibling_count)
    siblings["count"][item] = prefix_count

    counted_stop = sibling_count if parameters.kind >= CLOSED else item  # only those kinds need witnesses
    scratch = allocate_scratch(sibling_count, cell_count=0, max_row_count=0)
    scratch.accumulators[:] = counts
    scratch = scratch._replace(touched=np.arange(counted_stop, dtype=np.uint32))

    path_length = prefix_size + optional_count
    stack = SearchStack(
        state=np.zeros(1, STATE),
        frames=np.zeros(1, FRAME),
        path=np.empty(path_length + sibling_count, np.int32),
        extensions=np.empty(sibling_count, EXTENSION),
        cells=np.empty(0, np.uint32),
        words=np.empty(0, np.uint64),
    )
    frame = stack.frames[0]
    frame["path_length"] = path_length
    frame["optional_count"] = optional_count

    step_parameters = parameters._replace(
        max_optional_items=MAX_OPTIONAL_ITEMS,
        is_banned=is_banned.copy(),
        related_items=RaggedArray.from_lists([]).ragged,
    )
    result_count = extend_from_counts(siblings, int(item), step_parameters, stack, scratch)
    if result_count == BRANCH_PRUNED:
        return None
    pushed_items = stack.path[path_length : frame["path_length"]]
    return PrefixExtension(
        absorbed=pushed_items[pushed_items >= 0],
        optional=~pushed_items[pushed_items < 0],
        extensions=stack.extensions["item"][: frame["witness_stop"]].copy(),
        candidate_count=int(frame["candidate_stop"]),
        is_result=result_count != NOT_A_RESULT,
    )
