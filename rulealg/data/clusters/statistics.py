"""The confidence that a rule over pairs of clusters would have if its body were independent of its head.

Under a condition such as "within 30 days", the head's support is no baseline: it counts the whole period. The null
model puts the body in each cluster with one probability p. A group then holds the body with probability
1 - (1 - p)**n, where n is its number of clusters, and the rule with probability 1 - (1 - p)**m, where m of those
clusters have the head in an allowed partner. p is fitted so that a group with the body has it in as many clusters, on
average, as it really does.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rulealg.arrays.ragged import RaggedArray, compute_offsets, mark_run_starts, pack_pairs, split_by_work, split_range
from rulealg.arrays.types import Indices
from rulealg.data.clusters.counting import MatchedPatterns, map_matches
from rulealg.data.clusters.pairing import ClusterPairing
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import F64, I32, I64, Bools

_VALUES_PER_BATCH = 1 << 20
_MIN_PROBABILITY = 1e-12  # stands for the limit at 0, which fits a body that no group has twice
_BISECTION_STEPS = 50


@dataclass(frozen=True)
class Histogram:
    """Sorted distinct keys, each with a total weight."""

    keys: I64
    weights: I64

    @classmethod
    def from_keys(cls, keys: Indices, weights: I64) -> Self:
        """Add up the weights of equal keys."""
        distinct_keys, key_indices = np.unique(keys.astype(np.int64), return_inverse=True)
        return cls(distinct_keys, np.bincount(key_indices, weights, len(distinct_keys)).astype(np.int64))

    def __add__(self, other: Self) -> Self:
        return self.from_keys(np.append(self.keys, other.keys), np.append(self.weights, other.weights))


@dataclass(frozen=True)
class ClusterStatistics:
    """Sufficient statistics of the null model. Those of disjoint sets of groups add up.

    Attributes
    ----------
    group_sizes : Histogram
        The groups by their number of clusters.
    body_cluster_counts : ndarray
        For each rule, the number of clusters that hold its body.
    head_opportunities : Histogram
        The groups by the `pack_pairs` key of two numbers: the index of the first rule with a head, and the number of
        the group's clusters that have this head in an allowed partner.
    """

    group_sizes: Histogram
    body_cluster_counts: I64
    head_opportunities: Histogram

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.group_sizes + other.group_sizes,
            self.body_cluster_counts + other.body_cluster_counts,
            self.head_opportunities + other.head_opportunities,
        )

    def compute_expected_confidences(self, body_counts: I64, heads: I32) -> F64:
        """Return the baseline of each rule, given the number of groups with its body and its head's set index."""
        mean_cluster_counts = self.body_cluster_counts / np.maximum(body_counts, 1)
        distinct_means, mean_indices = np.unique(mean_cluster_counts, return_inverse=True)
        probabilities = self._fit_probabilities(distinct_means)
        expected_body_counts = self._count_expected_groups(probabilities)

        # A case is a distinct pair of a fitted p and a head. The rules of one case have the same baseline.
        _, first_rules, head_indices = np.unique(heads, return_index=True, return_inverse=True)
        cases, case_indices = np.unique(pack_pairs(mean_indices, first_rules[head_indices]), return_inverse=True)
        case_means = cases >> 32
        expected_counts = self._count_expected_rules(probabilities[case_means], cases & 0xFFFFFFFF)
        with np.errstate(invalid="ignore"):
            confidences: F64 = (expected_counts / expected_body_counts[case_means])[case_indices]
        return confidences

    def _fit_probabilities(self, mean_cluster_counts: F64) -> F64:
        """Return the p that gives each mean number of clusters with the body, among the groups that have any."""
        cluster_count = float(self.group_sizes.keys @ self.group_sizes.weights)
        lower = np.full(len(mean_cluster_counts), _MIN_PROBABILITY)
        upper = np.ones(len(mean_cluster_counts))
        for _ in range(_BISECTION_STEPS):
            middle = np.sqrt(lower * upper)
            is_too_high = cluster_count * middle >= mean_cluster_counts * self._count_expected_groups(middle)
            lower = np.where(is_too_high, lower, middle)
            upper = np.where(is_too_high, middle, upper)
        return np.where(mean_cluster_counts <= 1, _MIN_PROBABILITY, lower)

    def _count_expected_groups(self, probabilities: F64) -> F64:
        """Return for each p the expected number of groups with the body."""
        sizes = self.group_sizes
        expected_counts = np.empty(len(probabilities))
        for span in split_range(len(probabilities), _VALUES_PER_BATCH // (len(sizes.keys) + 1) + 1):
            hit_probabilities = _compute_hit_probability(probabilities[span, None], sizes.keys)
            expected_counts[span] = (hit_probabilities * sizes.weights).sum(axis=1)
        return expected_counts

    def _count_expected_rules(self, probabilities: F64, head_rules: I64) -> F64:
        """Return the expected number of groups with the rule, for pairs of a p and the first rule with a head."""
        keys = self.head_opportunities.keys
        weights = self.head_opportunities.weights
        starts = np.searchsorted(keys >> 32, head_rules)
        sizes = np.searchsorted(keys >> 32, head_rules, "right") - starts
        expected_counts = np.empty(len(head_rules))
        for span in split_by_work(sizes, int(sizes.sum()) // _VALUES_PER_BATCH + 1):
            case_indices = np.repeat(np.arange(span.stop - span.start), sizes[span])
            entries = np.arange(len(case_indices)) + (starts[span] - compute_offsets(sizes[span])[:-1])[case_indices]
            hit_probabilities = _compute_hit_probability(probabilities[span][case_indices], keys[entries] & 0xFFFFFFFF)
            expected_counts[span] = np.bincount(
                case_indices, hit_probabilities * weights[entries], span.stop - span.start
            )
        return expected_counts


def _compute_hit_probability(probabilities: F64, trial_counts: I64) -> F64:
    """Return 1 - (1 - p)**trials, without cancellation."""
    hit_probabilities: F64 = -np.expm1(trial_counts * np.log1p(-probabilities))
    return hit_probabilities


def collect_cluster_statistics(
    pairing: ClusterPairing, is_included: Bools, sets: RaggedArray, bodies: I32, heads: I32, context: ExecutionContext
) -> ClusterStatistics:
    """Count the statistics of rules on a pairing that has no mining condition, so that each slot is a cluster.

    `is_included` marks the groups that pass `having`.
    """
    cluster_groups = pairing.clusters.groups
    group_weights = pairing.clusters.weights
    cluster_counts = np.bincount(cluster_groups, minlength=len(group_weights))
    group_sizes = Histogram.from_keys(cluster_counts[is_included], group_weights[is_included])

    body_cluster_counts = np.zeros(len(bodies), np.int64)

    def count_body_clusters(matches: MatchedPatterns) -> None:
        basket_indices = matches.batch.basket_indices
        weights = group_weights[cluster_groups[basket_indices.values]]
        body_cluster_counts[matches.rows] = np.bincount(basket_indices.row_indices, weights, len(basket_indices))

    _, first_rules = map_matches(pairing, sets, bodies, None, count_body_clusters, context)

    counter = _OpportunityCounter(pairing, compute_offsets(cluster_counts))
    histograms, _ = map_matches(pairing, sets, heads, None, counter.count_opportunities, context)
    no_keys = np.empty(0, np.int64)
    head_opportunities = Histogram.from_keys(
        np.concatenate([no_keys, *(histogram.keys for histogram in histograms)]),
        np.concatenate([no_keys, *(histogram.weights for histogram in histograms)]),
    )
    return ClusterStatistics(group_sizes, body_cluster_counts[first_rules], head_opportunities)


class _OpportunityCounter:
    """Counts, in each group, the clusters that have a head in one of their allowed partners."""

    def __init__(self, pairing: ClusterPairing, group_offsets: I64) -> None:
        partners = pairing.partners
        self._predecessors = RaggedArray.from_pairs(partners.values, partners.row_indices, len(partners))
        self._cluster_groups = pairing.clusters.groups
        self._group_weights = pairing.clusters.weights
        self._group_offsets = group_offsets  # the clusters of a group are consecutive

    def count_opportunities(self, matches: MatchedPatterns) -> Histogram:
        """Return the part of `head_opportunities` for a batch of heads."""
        basket_indices = matches.batch.basket_indices
        head_rules = matches.rows[basket_indices.row_indices]
        groups = self._cluster_groups[basket_indices.values]
        # A pair is a head and a group that contains it. The baskets of a pair are consecutive.
        pair_starts = np.flatnonzero(mark_run_starts(head_rules) | mark_run_starts(groups))
        pair_offsets = np.append(pair_starts, len(groups))
        pair_groups = groups[pair_starts]
        group_sizes = np.diff(self._group_offsets)[pair_groups]
        work = group_sizes * np.diff(pair_offsets)
        opportunity_counts = np.zeros(len(pair_starts), np.int64)
        for span in split_by_work(work, int(work.sum()) // _VALUES_PER_BATCH + 1):
            # Each pair gets a flag for each cluster of its group.
            flag_offsets = compute_offsets(group_sizes[span])
            cluster_shifts = flag_offsets[:-1] - self._group_offsets[pair_groups[span]]
            basket_shifts = np.repeat(cluster_shifts, np.diff(pair_offsets[span.start : span.stop + 1]))
            predecessors = self._predecessors.take(
                basket_indices.values[pair_offsets[span.start] : pair_offsets[span.stop]]
            )
            flags = np.zeros(flag_offsets[-1], np.bool_)
            flags[predecessors.values + np.repeat(basket_shifts, predecessors.sizes)] = True
            opportunity_counts[span] = np.add.reduceat(flags, flag_offsets[:-1], dtype=np.int64)
        keys = pack_pairs(head_rules[pair_starts], opportunity_counts)
        return Histogram.from_keys(keys, self._group_weights[pair_groups])
