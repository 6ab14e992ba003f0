"""Apriori: a pass over the data for each level, with the candidates in a hash tree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rulealg.mining.classic.levels import allocate_block_buffer, search_levels, split_into_blocks
from rulealg.mining.classic.workspace import ClassicWorkspace
from rulealg.mining.itemsets.encoding import EncodedItemsets
from rulealg.runtime.memory import Reservation
from rulealg.validation import validate_integer
lazy from rulealg_kernels.classic.apriori import AprioriLevel
lazy from rulealg_kernels.classic.hash_tree import NODE, QUEUE_ENTRY, HashTree, build_hash_tree, count_in_hash_tree


@dataclass(frozen=True)
class Apriori:
    """The Apriori algorithm with a hash tree of a chosen shape, as a value for `algorithm`.

    Apriori (Agrawal and Srikant, 1994) finds the frequent itemsets level by level. It joins those of one size into the
    candidates of the next, stores the candidates in a hash tree, and counts them in one pass over the data. The shape
    of the tree changes the time and the memory, but never the result. `algorithm="apriori"` is the same as `Apriori()`.

    Parameters
    ----------
    leaf_size : int, default 15
        The maximum number of candidates in a leaf, at least 1. A leaf with more is split, unless the tree already
        branches on all their items.
    fan_out : int, default 50
        The maximum number of children of an inner node, at least 2. The root has a child for each first item.

    Raises
    ------
    InvalidValue
        If `leaf_size` or `fan_out` is not an integer in its range.

    See Also
    --------
    Database.itemsets : Find frequent itemsets. Its default algorithm is usually much faster.
    Database.rules : Find association rules.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "bread"], ["milk", "bread", "eggs"], ["milk"]])
    >>> itemsets = db.itemsets(min_count=2, algorithm=ra.Apriori(leaf_size=4, fan_out=8))
    >>> len(itemsets)
    3
    >>> itemsets == db.itemsets(min_count=2)
    True
    """

    leaf_size: int = 15
    fan_out: int = 50

    def __post_init__(self) -> None:
        validate_integer(self.leaf_size, "leaf_size", 1)
        validate_integer(self.fan_out, "fan_out", 2)

    def search_itemsets[Result](
        self, workspace: ClassicWorkspace, consume: Callable[[EncodedItemsets], Result]
    ) -> Iterator[Result]:
        """Find all frequent itemsets. The miners call this method; use `Database.itemsets` instead.

        Parameters
        ----------
        workspace : ClassicWorkspace
            The transactions and the thresholds.
        consume : callable
            Takes each batch of itemsets.

        Returns
        -------
        iterator
            What `consume` returns for each batch, with smaller itemsets first.
        """
        counter = _HashTreeCounter(workspace, int(self.leaf_size), int(self.fan_out))
        return search_levels(workspace, consume, [counter] * len(workspace.tasks))


class _HashTreeCounter:
    """Counts candidates in the data, through a new hash tree for each call. All tasks can share one."""

    def __init__(self, workspace: ClassicWorkspace, leaf_size: int, fan_out: int) -> None:
        self._workspace = workspace
        self._leaf_size = leaf_size
        hash_count = min(fan_out, workspace.item_count)
        self._item_hashes = np.arange(workspace.item_count, dtype=np.uint32) % np.uint32(hash_count)

    def count_candidates(
        self, level: AprioriLevel, rows: slice, candidates: AprioriLevel, reservation: Reservation
    ) -> Iterator[None]:
        """Fill in the counts of `candidates`. See `CandidateCounter`."""
        if not len(candidates.sets):
            return
        workspace = self._workspace
        tree, node_count = self._build_tree(candidates, reservation)
        blocks = split_into_blocks(workspace, candidates.sets[:, 0], reservation)
        buffer = allocate_block_buffer(workspace, reservation)
        hash_masks = reservation.allocate_zeros(workspace.item_count, np.uint64)
        queue = reservation.allocate_zeros(node_count + 1, QUEUE_ENTRY)
        while len(blocks):
            done_count = count_in_hash_tree(workspace.layout, blocks, buffer, tree, candidates, hash_masks, queue)
            blocks = blocks[done_count:]
            yield

    def _build_tree(self, candidates: AprioriLevel, reservation: Reservation) -> tuple[HashTree, int]:
        """Return the hash tree of `candidates`, and its number of nodes."""
        sets = candidates.sets
        leaf_size = min(self._leaf_size, len(sets))
        first_item = int(sets[0, 0])
        root_child_count = int(sets[-1, 0]) + 1 - first_item
        max_inner_nodes = sets.size // (leaf_size + 1)  # at each depth, each has more than `leaf_size` candidates
        tree = HashTree(
            nodes=reservation.allocate_zeros(root_child_count + max_inner_nodes + len(sets), NODE),
            next_candidates=reservation.allocate_zeros(len(sets), np.int32),
            item_hashes=self._item_hashes,
            first_item=first_item,
        )
        child_by_hash = reservation.allocate_zeros(len(self._item_hashes), np.int32)
        return tree, build_hash_tree(tree, sets, root_child_count, leaf_size, child_by_hash)
