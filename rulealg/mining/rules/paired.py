"""Rules under a mining condition or over clusters: first the frequent bodies, then the heads that each one allows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable, deduplicate_sets
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.clusters import counting
from rulealg.data.clusters.growth import PatternBatch, matrix_to_ragged
from rulealg.data.clusters.pairing import ClusterPairing
from rulealg.data.taxonomy import get_related_items
from rulealg.data.view import View
from rulealg.expressions.provisos import Proviso
from rulealg.mining.constraints import Constraints
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I64
lazy from rulealg_kernels.rules.pairing import ExtensionFilter

# The memory of a rule with its two sides, until those are deduplicated.
_BYTES_PER_RULE = 160
_BYTES_PER_ITEM = 12


class _PairedRules(NamedTuple):
    bodies: RaggedArray
    heads: RaggedArray
    counts: I64


def find_paired_rules(
    data: DatabaseProtocol, view: View, constraints: Constraints, proviso: Proviso, context: ExecutionContext
) -> PatternTable:
    """Return the rules that hold under `proviso` and meet the thresholds and the size limits of `constraints`.

    The limits on items prune the search but are not all enforced, so the caller must apply `where` to the result.

    Parameters
    ----------
    data : Database
        What the result is bound to.
    view : View
        The view of `data`, with `proviso.having` applied.
    constraints : Constraints
        Constraints on rules, after `Constraints.propagate_rule_limits`.
    proviso : Proviso
        It has a mining condition or clusters.
    context : ExecutionContext
    """
    pairing = ClusterPairing.get_cached(view, constraints.vocabulary, proviso, context)
    no_rules = _PairedRules(RaggedArray.from_lists([]), RaggedArray.from_lists([]), np.empty(0, np.int64))
    batches = [no_rules, *_search_rules(pairing, constraints, context)]
    bodies = [batch.bodies for batch in batches]
    heads = [batch.heads for batch in batches]
    counts = np.concatenate([batch.counts for batch in batches])
    sets, set_indices = deduplicate_sets(RaggedArray.concat([*bodies, *heads]))
    itemsets = ItemsetTable(constraints.vocabulary, sets, counting.count_in_clusters(pairing, sets, context=context))
    body_indices, head_indices = set_indices.reshape(2, -1)
    return sort_by_items(PatternTable(itemsets, (body_indices, head_indices), counts, data, proviso))


def _search_rules(pairing: ClusterPairing, constraints: Constraints, context: ExecutionContext) -> list[_PairedRules]:
    """Enumerate the frequent bodies, and extend each batch of them by heads."""
    rule_limits = constraints.itemset_limits
    body_limits, head_limits = constraints.sides["body"], constraints.sides["head"]
    if not rule_limits.is_satisfiable:
        return []
    vocabulary = constraints.vocabulary
    min_count = constraints.effective_min_count
    body_filter = ExtensionFilter(body_limits.is_allowed, get_related_items(vocabulary).ragged, np.empty(0, np.int64))
    allowed_head_filter = body_filter._replace(allowed=head_limits.is_allowed)
    frequent_heads = pairing.find_frequent_items(allowed_head_filter, min_count, context).items
    head_filter = body_filter._replace(allowed=indices_to_mask(frequent_heads, len(vocabulary)))
    reservation = context.reserve()

    def extend_bodies(bodies: PatternBatch) -> Iterator[_PairedRules | None]:
        body_size = bodies.size
        if body_size < body_limits.min_size:
            return
        has_required_items = body_limits.is_required[bodies.items].sum(axis=1) == body_limits.required_count
        bodies = bodies.take(np.flatnonzero(has_required_items))
        confident_counts = _compute_confident_counts(bodies.records["count"], constraints.min_confidence)
        min_rule_counts = np.maximum(confident_counts, min_count)
        max_head_size = min(head_limits.max_size, rule_limits.max_size - body_size)
        root_nodes = np.zeros_like(min_rule_counts)  # no trie of candidates restricts the heads
        for rules, _ in pairing.iter_rules(bodies, head_filter, min_rule_counts, root_nodes, max_head_size, context):
            if rules.size - body_size < head_limits.min_size:
                yield None
                continue
            reservation.grow(len(rules) * (_BYTES_PER_RULE + _BYTES_PER_ITEM * rules.size))
            yield _PairedRules(
                bodies=matrix_to_ragged(rules.items[:, :body_size]),
                heads=matrix_to_ragged(rules.items[:, body_size:]),
                counts=rules.records["count"].copy(),
            )

    max_body_size = min(body_limits.max_size, rule_limits.max_size - 1)
    return pairing.map_itemsets(body_filter, min_count, max_body_size, extend_bodies, context)


def sort_by_items(rules: PatternTable) -> PatternTable:
    """Return `rules` in the order of their bodies, and then of their heads."""
    return rules.take(np.argsort(rules.compute_item_order_keys()))


def _compute_confident_counts(body_counts: I64, min_confidence: float) -> I64:
    """Return for each body the smallest count with `count / body_count >= min_confidence`, at most `body_count + 1`.

    The rounded product is only a starting point, so that the threshold is tested on the division itself.
    """
    counts: I64 = np.maximum(np.floor(body_counts * min_confidence).astype(np.int64) - 1, 0)
    while True:
        is_too_low = (counts / body_counts < min_confidence) & (counts <= body_counts)
        if not is_too_low.any():
            return counts
        counts += is_too_low
