"""Count given itemsets or rules over clusters, by a search that a trie of them restricts."""

from collections.abc import Callable, Iterator

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.ragged import RaggedArray, indices_to_mask, mark_run_starts
from rulealg.arrays.trie import Trie
from rulealg.data.clusters.growth import PatternBatch
from rulealg.data.clusters.pairing import ClusterPairing
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I32, I64


class _CandidateTrie:
    """The sets to search for. Candidate i is `sets[set_indices[i]]`, under the root of `groups[i]` if given.

    Attributes
    ----------
    trie : Trie
        The candidates.
    max_size : int
        The size of the largest.
    multiplicities : ndarray
        For the first of each class of equal candidates, the size of that class.
    extension_filter : ExtensionFilter
        Restricts a search to the candidates and their prefixes.
    """

    def __init__(self, item_count: int, sets: RaggedArray, set_indices: I32, groups: I32 | None = None) -> None:
        self.trie = Trie(sets, set_indices, groups)
        self.max_size = int(sets.sizes[set_indices].max(initial=1))
        self.multiplicities = np.bincount(self.trie.first_equal_rows)
        used_sets = sets.take(np.flatnonzero(indices_to_mask(set_indices, len(sets))))
        is_used_item = indices_to_mask(used_sets.values, item_count)
        no_related_items = RaggedArray.from_sizes(np.zeros(item_count, np.int64), np.empty(0, np.int32))
        self.extension_filter = kernels.rules.pairing.ExtensionFilter(
            is_used_item, no_related_items.ragged, self.trie.tree.edges
        )


class MatchedPatterns:
    """The patterns of a batch that are candidates, and not only prefixes of candidates.

    Attributes
    ----------
    batch : PatternBatch
        Those patterns.
    rows : ndarray of int32
        The index of the first candidate that equals each.
    multiplicities : ndarray
        The number of candidates that equal each.
    """

    def __init__(self, batch: PatternBatch, basket_groups: I32, candidates: _CandidateTrie) -> None:
        rows = candidates.trie.tree.rows[batch.records["node"]]
        matches = np.flatnonzero(rows >= 0)
        self.batch = batch.take(matches)
        self.rows = rows[matches]
        self.multiplicities = candidates.multiplicities[self.rows]
        self._basket_groups = basket_groups

    def list_group_pairs(self) -> tuple[I32, I32]:
        """Return the distinct pairs of an index into `batch` and a group that contains that pattern, as two arrays."""
        pattern_indices = self.batch.basket_indices.row_indices
        groups = self._basket_groups[self.batch.basket_indices.values]
        is_new_pair = mark_run_starts(pattern_indices) | mark_run_starts(groups)
        return pattern_indices[is_new_pair], groups[is_new_pair]


def map_matches[Result](
    pairing: ClusterPairing,
    sets: RaggedArray,
    bodies: I32,
    heads: I32 | None,
    consume: Callable[[MatchedPatterns], Result | None],
    context: ExecutionContext,
) -> tuple[list[Result], I32]:
    """Call `consume` on batches of the given patterns that occur in the data.

    Parameters
    ----------
    pairing : ClusterPairing
        The data.
    sets : RaggedArray
        Sorted sets of item codes.
    bodies : ndarray of int32
        The index in `sets` of each itemset, or of each rule's body. An itemset occurs if one cluster contains it.
    heads : ndarray of int32 or None
        The index in `sets` of each rule's head, or None for itemsets.
    consume : callable
        Receives each batch, possibly on several threads at once.
    context : ExecutionContext
        The threads and the memory budget.

    Returns
    -------
    results : list
        What `consume` returned, except None.
    first_rows : ndarray of int32
        For each pattern, the index of the first equal one, which is the only one that `consume` sees.
    """
    body_trie = _CandidateTrie(pairing.item_count, sets, bodies)
    head_trie = (
        None if heads is None else _CandidateTrie(pairing.item_count, sets, heads, body_trie.trie.first_equal_rows)
    )

    def visit_bodies(batch: PatternBatch) -> Iterator[Result | None]:
        matched_bodies = MatchedPatterns(batch, pairing.clusters.groups, body_trie)
        if head_trie is None:
            yield consume(matched_bodies)
            return
        roots = len(head_trie.trie.tree.edges) + matched_bodies.rows.astype(np.int64)  # one group for each body
        min_counts = np.ones_like(roots)
        for rules, basket_groups in pairing.iter_rules(
            matched_bodies.batch, head_trie.extension_filter, min_counts, roots, head_trie.max_size, context
        ):
            yield consume(MatchedPatterns(rules, basket_groups, head_trie))

    results = pairing.map_itemsets(body_trie.extension_filter, 1, body_trie.max_size, visit_bodies, context)
    return results, (head_trie or body_trie).trie.first_equal_rows


def count_in_clusters(
    pairing: ClusterPairing,
    sets: RaggedArray,
    bodies: I32 | None = None,
    heads: I32 | None = None,
    *,
    context: ExecutionContext,
) -> I64:
    """Return the weighted number of groups in which each pattern occurs.

    The arguments are those of `map_matches`. By default the patterns are all of `sets`.
    """
    if bodies is None:
        bodies = np.arange(len(sets), dtype=np.int32)
    counts = np.zeros(len(bodies), np.int64)

    def record_counts(matches: MatchedPatterns) -> None:
        counts[matches.rows] = matches.batch.records["count"]

    _, first_rows = map_matches(pairing, sets, bodies, heads, record_counts, context)
    return counts[first_rows]
