"""The parameters of the frequent itemset search, and the memory that it works in.

Terms used throughout this package:

- An *item* is a rank of the index, with 0 for the most frequent item.
- A *frame* is a node of the search tree: a *prefix* itemset, and its *extensions*, the items that are frequent together
  with the prefix. The extensions of one frame are *siblings*, and are addressed by their index in the frame.
- The *chosen* sibling is the one that is being added to the prefix. The siblings before it become the *candidates* of
  the child frame, which extend it further. The siblings after it belong to other branches. A search for closed or
  maximal itemsets keeps them as *witnesses*, because they can prove that an itemset has a frequent superset.
- A *perfect extension* occurs in every transaction that contains the prefix.
"""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import I32, I64, U32, U64, Bools, Ragged, Records

# The values of `SearchParameters.kind`. The kinds from CLOSED on are judged by their supersets, and so need witnesses.
ALL, GENERATORS, CLOSED, MAXIMAL = range(4)

# The indices of `SearchParameters.threshold`.
THRESHOLD_COUNT, THRESHOLD_TIE_SIZE = range(2)


class SearchParameters(NamedTuple):
    """The itemsets to find.

    Attributes
    ----------
    kind : int
        ALL, GENERATORS (a superset of the generators, which the caller filters), CLOSED or MAXIMAL.
    min_count : int
        The count from which an itemset is frequent. It defines which itemsets are maximal.
    min_size, max_size : int
        Inclusive limits on the number of items in a result.
    max_optional_items : int
        The maximum number of optional items on a path.
    max_itemsets : int
        A call pauses once its log stands for more itemsets than this. With 0, the itemsets are not counted.
    threshold : ndarray of shape (2,)
        The minimum count of a result, and the maximum size of a result with exactly that count. A top-k search raises
        it from other threads while the kernel runs.
    is_banned : ndarray of shape (item_count,)
        The items that no result may contain.
    related_items : Ragged
        For each item, its ancestors and descendants, which may not be in one itemset with it. It has no values if
        there is no taxonomy.
    """

    kind: int
    min_count: int
    min_size: int
    max_size: int
    max_optional_items: int
    max_itemsets: int
    threshold: I64
    is_banned: Bools
    related_items: Ragged


FRAME = np.dtype(
    [
        # Indices into `SearchStack.extensions`, with start <= next <= candidate_stop <= witness_stop.
        ("start", np.int64),  # the first candidate; candidates are in descending order of count
        ("next", np.int64),  # the next candidate to choose
        ("candidate_stop", np.int64),  # the end of the candidates, and the first witness
        ("witness_stop", np.int64),
        ("path_length", np.int64),  # the prefix is `SearchStack.path[:path_length]`
        ("optional_count", np.int64),  # optional items in the prefix
        ("bitset_width", np.int64),  # words in each extension's bitset; 0 if the frame has occurrence lists
        ("weight_planes", np.int64),  # offset in `SearchStack.words` of the bitsets for the bits of the weights
        ("cells_end", np.int64),  # the length of `SearchStack.cells` that this frame and its ancestors use
        ("words_end", np.int64),  # likewise for `SearchStack.words`
    ]
)

EXTENSION = np.dtype(
    [
        ("item", np.int32),
        ("row_count", np.int32),  # the length of its occurrence list; unused in a bit matrix
        ("count", np.int64),  # the weighted count of the prefix with this item
        ("offset", np.int64),  # the start of its bitset or of its occurrence list
    ]
)

STATE = np.dtype(
    [
        ("depth", np.int64),  # the index of the current frame
        ("log_length", np.int64),  # entries that the last call wrote
        ("itemset_count", np.int64),  # itemsets that those entries stand for
        ("item_count", np.int64),  # the sum of their sizes
        # After BUFFER_FULL, the lengths that the arrays of the stack must have.
        ("required_extensions", np.int64),
        ("required_cells", np.int64),
        ("required_words", np.int64),
    ]
)


class SearchStack(NamedTuple):
    """The whole state of a search, so that the kernel can return at any node and resume there.

    Attributes
    ----------
    state : ndarray of STATE, shape (1,)
    frames : ndarray of FRAME, shape (max_depth,)
    path : ndarray of shape (max_depth,)
        The items of the current prefix, with `~item` for an optional one.
    extensions : ndarray of EXTENSION
        The extensions of all frames, one frame after another. It grows on request.
    cells : ndarray
        The rows and occurrence lists of the sparse frames below the root, in the layout of an index, but with sibling
        indices in place of ranks. It grows on request.
    words : ndarray
        The bitsets of the dense frames. It grows on request.
    """

    state: Records
    frames: Records
    path: I32
    extensions: Records
    cells: U32
    words: U64


class SearchScratch(NamedTuple):
    """Temporary arrays for the step from a frame to its child.

    Attributes
    ----------
    accumulators : ndarray of shape (item_count,)
        By sibling index, the count so far. All zero between steps.
    joint_counts : ndarray of shape (item_count,)
        By sibling index, the count together with the chosen sibling.
    targets : ndarray of shape (item_count,)
        By sibling index: first the offset of the intersected bitset, then the index in the child frame, or -1.
    touched : ndarray of shape (item_count + 1,)
        The indices of the siblings whose accumulator is not zero.
    list_offsets : ndarray of shape (item_count + 1,)
        Where each of the child's occurrence lists starts.
    frequent_keys : ndarray of shape (2 * item_count + 2,)
        The frequent siblings. Candidates, as sort keys, grow down from the middle, and witnesses, as indices, grow up.
    pair_rows, pair_items : ndarray of shape (cell_count,)
        The (row, sibling index) pairs in the chosen sibling's rows, ordered by row.
    row_headers : ndarray of shape (max_row_count,)
        The header cell of each of those rows, which identifies its transaction.
    row_cursors : ndarray of shape (max_row_count,)
        Write positions, while the rows are laid out.
    """

    accumulators: I64
    joint_counts: I64
    targets: I64
    touched: U32
    list_offsets: I64
    frequent_keys: I64
    pair_rows: U32
    pair_items: U32
    row_headers: U32
    row_cursors: U32
