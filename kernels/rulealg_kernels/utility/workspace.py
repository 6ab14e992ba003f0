"""The parameters of the high-utility itemset search, and the memory that it works in.

An *item* is a rank of the index, in descending order of transaction-weighted utility (TWU). Utilities are fixed-point
integers, and already include the transactions' weights. A *frame* is a node of the search tree: a *prefix* itemset and
its projected database. The items that can extend the prefix are its *candidates*.
"""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import I32, I64, U8, U32, Bools, Ragged, Records

NO_BOUND = -(2**62)  # the bound over no rows, which is below any utility

# The indices of `UtilityParameters.threshold`.
THRESHOLD_UTILITY, THRESHOLD_TIE_COUNT, THRESHOLD_TIE_SIZE = range(3)


class UtilityParameters(NamedTuple):
    """The itemsets to find.

    Attributes
    ----------
    is_closed : bool
        Whether to find only closed itemsets.
    min_size, max_size : int
        Inclusive limits on the number of items in a result, without the required items.
    max_itemsets : int
        A call pauses once it has found this many itemsets.
    threshold : ndarray of shape (3,)
        The minimum utility of a result, then the count and the size of the k-th best result. A branch that can at best
        tie on utility is searched only if it can have a higher count, or the same count and no more items. A top-k
        search raises the threshold from other threads while the kernel runs.
    is_required : ndarray of shape (item_count,)
        The items of every result. They add to the utilities, but are not logged.
    is_banned : ndarray of shape (item_count,)
        The items that no result may contain.
    related_items : Ragged
        For each item, its ancestors and descendants, which may not be in one itemset with it. It has no values if
        there is no taxonomy.
    """

    is_closed: bool
    min_size: int
    max_size: int
    max_itemsets: int
    threshold: I64
    is_required: Bools
    is_banned: Bools
    related_items: Ragged


CELL = np.dtype([("item", np.uint32), ("utility", np.int64)])

# A projected transaction, or several equal ones merged.
ROW = np.dtype(
    [
        ("start", np.uint32),  # the first of its candidate cells, which are in ascending order of item
        ("candidate_stop", np.uint32),
        ("witness_stop", np.uint32),  # the cells from `candidate_stop` to here serve only the closure test
        ("count", np.int64),  # the total weight of its transactions
        ("utility", np.int64),  # the utility of the prefix in them
    ],
    align=True,
)

# The prefix of a frame with one more item.
EXTENSION = np.dtype(
    [
        ("item", np.int64),
        ("count", np.int64),
        ("utility", np.int64),
        ("subtree_bound", np.int64),  # an upper bound on the utility of the itemsets in its branch
        ("row_offset", np.int64),  # the start of its rows, or -1
        ("row_count", np.int64),  # 0 if its branch is not to be searched
    ]
)

FRAME = np.dtype(
    [
        # Indices into `UtilityStack.extensions`.
        ("next", np.int64),  # the next extension to search
        ("stop", np.int64),  # the end of the extensions to search
        ("extensions_end", np.int64),  # the end of all its extensions; in the root frame, other tasks search the rest
        ("path_length", np.int64),  # the prefix is `UtilityStack.path[:path_length]`
        ("cells_end", np.int64),  # the length of `UtilityStack.cells` that this frame and its ancestors use
        ("rows_end", np.int64),  # likewise for `UtilityStack.rows`
    ]
)

STATE = np.dtype(
    [
        ("depth", np.int64),  # the index of the current frame
        ("log_length", np.int64),  # entries that the last call wrote
        ("itemset_count", np.int64),  # itemsets that those entries stand for
        ("item_count", np.int64),  # the sum of their sizes
        ("stamp", np.int64),  # at least as high as every element of `UtilityScratch.stamps`
        # After BUFFER_FULL, the lengths that the arrays of the stack must have.
        ("required_extensions", np.int64),
        ("required_cells", np.int64),
        ("required_rows", np.int64),
    ]
)


class UtilityStack(NamedTuple):
    """The whole state of a search, so that the kernel can return at any node and resume there.

    Attributes
    ----------
    state : ndarray of STATE, shape (1,)
    frames : ndarray of FRAME, shape (max_depth,)
    path : ndarray of shape (max_depth,)
        The items of the current prefix.
    extensions : ndarray of EXTENSION
        The extensions of all frames, one frame after another. It grows on request.
    cells : ndarray of CELL
        The projected databases of the frames below the root. It grows on request.
    rows : ndarray of ROW
        The rows of the extensions of those frames, which point into `cells`. It grows on request.
    """

    state: Records
    frames: Records
    path: I32
    extensions: Records
    cells: Records
    rows: Records


class UtilityScratch(NamedTuple):
    """Temporary arrays for the step from a frame to its child.

    Attributes
    ----------
    local_bounds : ndarray of shape (item_count,)
        By item, an upper bound on the utility of any superset of the prefix with it. NO_BOUND between steps.
    roles : ndarray of shape (item_count,)
        By item, KEEP, DROP or ABSORB.
    stamps : ndarray of shape (item_count,)
        By item, a mark of membership in a set. Each new set uses a higher value, so the array is never cleared.
    totals : ndarray of EXTENSION, shape (item_count,)
        By item, its sums over the merged rows.
    touched : ndarray of shape (item_count + 1,)
        The items that have a local bound.
    candidates : ndarray of shape (item_count + 1,)
        The items whose role is KEEP, in ascending order.
    merged_rows : ndarray of ROW, shape (transaction_count,)
        The child's rows, after equal ones are merged.
    hash_table : ndarray of shape (4 * transaction_count + 4,)
        Indices into `merged_rows`, or -1, by the hash of a row's items.
    top_utilities : ndarray of shape (max_depth,)
        The largest utilities of a row so far, in ascending order.
    """

    local_bounds: I64
    roles: U8
    stamps: I64
    totals: Records
    touched: U32
    candidates: I64
    merged_rows: Records
    hash_table: I32
    top_utilities: I64
