"""Find the best k rules without holding all rules."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.table import PatternTable
from rulealg.data.backend import get_view
from rulealg.errors import InvalidValue, ResultTooLarge
from rulealg.measures.base import Measure, as_measure
from rulealg.messages import Parameter
from rulealg.mining.constraints import Constraints
from rulealg.mining.rules.candidates import CandidateSource, get_itemset_constraints
from rulealg.mining.rules.derivation import RuleDeriver
from rulealg.mining.top_k import TopKCollector, iter_decreasing_thresholds
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I32, I64
lazy from rulealg_kernels.rules.derivation import RuleBatch

# The itemsets that the search may hold at once. It streams any more. Under decreasing thresholds, it may hold as much
# again for each `_CELLS_PER_BUFFER` cells of the data.
_ITEMSET_BUFFER_BYTES = 1 << 27
_CELLS_PER_BUFFER = 1 << 21

# The threshold falls slowly at first, because in dense data a small step adds very many itemsets.
_FIRST_THRESHOLD_FACTORS = (0.9, 0.9**2, 0.9**4)
_LATER_THRESHOLD_FACTOR = 0.5

_MAX_RULES_WITHOUT_THRESHOLD = 1e8

type _MinerFactory = Callable[[Constraints, ExecutionContext], CandidateSource]


class TopKRuleSearch:
    """One search for the best `k` rules by `measure`.

    The k-th best rule so far prunes the search if the measure is count, support or confidence. For any other measure,
    every rule that meets the constraints is derived and measured.

    Parameters
    ----------
    deriver : RuleDeriver
        It has the data and the constraints. Its minimum confidence may be raised.
    k : int
    measure : Measure
    context : ExecutionContext
    """

    def __init__(self, deriver: RuleDeriver, k: int, measure: Measure, context: ExecutionContext) -> None:
        self._deriver = deriver
        self._k = k
        self._measure = measure
        self._context = context
        self._ranks_by_count = _is_built_in(measure, "count") or _is_built_in(measure, "support")
        self._ranks_by_confidence = _is_built_in(measure, "confidence")
        self._collector = self._create_collector()
        self._itemset_constraints = get_itemset_constraints(deriver.constraints, get_view(deriver.data))
        # A rule can be among the best only with a higher count than this, or with this count and at most this size.
        self._threshold = (0, 0)
        self._streaming_miner: CandidateSource | None = None

    def derive_from_table(self, itemsets: PatternTable) -> PatternTable:
        """Return the best rules whose body and head together are a row of `itemsets`."""
        itemset_indices = self._deriver.select_from_table(itemsets)
        self._collect_rules(itemsets.itemsets, itemset_indices, self._context, is_downward_closed=False)
        return self._collector.merge_batches()

    def search_database(self, create_miner: _MinerFactory, *, has_threshold: bool) -> PatternTable:
        """Return the best rules of the deriver's database.

        Parameters
        ----------
        create_miner : callable
            Returns a search for the itemsets that meet some constraints.
        has_threshold : bool
            Whether the user gave `min_support` or `min_count`.

        Raises
        ------
        InvalidValue
            If nothing bounds the search, and the data has too many rules to measure them all.
        """
        if self._k == 0 or not self._deriver.constraints.itemset_limits.is_satisfiable:
            return self._collector.merge_batches()
        can_prune = self._ranks_by_count or self._ranks_by_confidence
        if has_threshold and not self._ranks_by_count:
            with suppress(ResultTooLarge):
                return self._search_in_one_batch(create_miner)
            self._collector = self._create_collector()  # the search starts again, and must not add a rule twice
        elif not can_prune:
            self._require_few_rules()

        count_stop = get_view(self._deriver.data).n + 1  # the itemsets with a lower count have yet to be split
        if can_prune:
            count_stop = self._search_with_decreasing_threshold(create_miner, count_stop)
        if count_stop > self._get_min_count():
            self._stream_itemsets(create_miner, count_stop, is_top_k=can_prune)
        return self._collector.merge_batches()

    def _create_collector(self) -> TopKCollector:
        return TopKCollector(self._deriver.empty_table, self._k, self._measure, self._raise_thresholds, self._context)

    def _get_min_count(self) -> int:
        """Return the count that a rule must reach to be among the best."""
        threshold_count, _ = self._threshold
        return max(self._itemset_constraints.effective_min_count, threshold_count)

    def _get_size_histogram(self) -> I64:
        """Return the number of transactions of each size, from 0."""
        return get_view(self._deriver.data).get_index(self._itemset_constraints.vocabulary).size_histogram

    def _search_in_one_batch(self, create_miner: _MinerFactory) -> PatternTable:
        """Hold all itemsets and return their best rules, or raise `ResultTooLarge` if they exceed the buffer."""
        buffer_context = self._context.with_memory_limit(_ITEMSET_BUFFER_BYTES)
        itemsets = create_miner(self._itemset_constraints, buffer_context).find_candidates()
        is_downward_closed = self._itemset_constraints.itemset_limits.is_downward_closed
        itemset_indices = self._deriver.select_itemsets(itemsets)
        self._collect_rules(itemsets, itemset_indices, self._context, is_downward_closed=is_downward_closed)
        return self._collector.merge_batches()

    def _search_with_decreasing_threshold(self, create_miner: _MinerFactory, count_stop: int) -> int:
        """Mine at ever lower counts below `count_stop`, until the best rules are known or the itemsets do not fit.

        Itemsets that are held together include their subsets, so no side has to be counted on the data, which is most
        of the work of streaming. Return the lowest count whose itemsets have been split.
        """
        size_histogram = self._get_size_histogram()
        cell_count = int(size_histogram @ np.arange(1, len(size_histogram) + 1))
        buffer_count = 1 + cell_count // _CELLS_PER_BUFFER
        buffer_bytes = max(min(buffer_count * _ITEMSET_BUFFER_BYTES, self._context.memory_limit // 4), 1)
        factors = chain(_FIRST_THRESHOLD_FACTORS, repeat(_LATER_THRESHOLD_FACTOR))
        for threshold in iter_decreasing_thresholds(count_stop, self._get_min_count(), factors):
            if count_stop <= self._get_min_count():
                break
            min_count = max(threshold, self._get_min_count())
            constraints = replace(self._itemset_constraints, min_output_count=min_count)
            try:
                itemsets = create_miner(constraints, self._context.with_memory_limit(buffer_bytes)).find_candidates()
            except ResultTooLarge:
                break
            self._collect_in_count_order(itemsets, count_stop)
            count_stop = min_count
        return count_stop

    def _collect_in_count_order(self, itemsets: ItemsetTable, count_stop: int) -> None:
        """Split the `itemsets` with a count below `count_stop`, in growing batches, raising the threshold."""
        counts = itemsets.counts
        sizes = itemsets.sets.sizes
        is_downward_closed = self._itemset_constraints.itemset_limits.is_downward_closed
        indices = self._deriver.select_itemsets(itemsets)
        indices = indices[counts[indices] < count_stop]
        indices = indices[np.lexsort((sizes[indices], -counts[indices]))]
        batch_starts = 1 << np.arange(6, len(indices).bit_length(), 2)  # 64, 256, 1024, ...
        for batch in np.split(indices, batch_starts):
            threshold_count, max_tie_size = self._threshold
            is_tie = (counts[batch] == threshold_count) & (sizes[batch] <= max_tie_size)
            promising = batch[(counts[batch] > threshold_count) | is_tie]
            if len(promising):
                # A separate budget, so that the batch's reservations end with it.
                batch_context = self._context.with_memory_limit(self._context.memory_limit)
                self._collect_rules(itemsets, promising, batch_context, is_downward_closed=is_downward_closed)
                self._collector.merge_batches()

    def _stream_itemsets(self, create_miner: _MinerFactory, count_stop: int, *, is_top_k: bool) -> None:
        """Split the itemsets with a count below `count_stop` batch by batch, counting their sides on the data."""

        def collect_batch(itemsets: ItemsetTable, context: ExecutionContext) -> Iterator[None]:
            indices = self._deriver.select_itemsets(itemsets)
            indices = indices[itemsets.counts[indices] < count_stop]
            self._collect_rules(itemsets, indices, context, is_downward_closed=False)
            yield

        self._streaming_miner = create_miner(self._itemset_constraints, self._context)
        self._streaming_miner.raise_threshold(*self._threshold)
        self._streaming_miner.stream_candidates(collect_batch, is_top_k=is_top_k)

    def _collect_rules(
        self, itemsets: ItemsetTable, itemset_indices: I32, context: ExecutionContext, *, is_downward_closed: bool
    ) -> None:
        """Add the rules of the itemsets at `itemset_indices` to the collector."""
        deriver = self._deriver
        itemsets = deriver.prepare_itemsets(itemsets, itemset_indices, context, is_downward_closed=is_downward_closed)

        def collect_batch(batch: RuleBatch) -> None:
            self._collector.add_batch(deriver.create_table(itemsets, [batch]))

        deriver.stream_rules(itemsets, itemset_indices, collect_batch, context)

    def _raise_thresholds(self, kth_rule: PatternTable) -> None:
        """Raise the thresholds to those of the k-th best rule."""
        is_decided_by_count = self._ranks_by_count
        if self._ranks_by_confidence:
            confidence = float(evaluate_measure(kth_rule, "confidence")[0])
            self._deriver.raise_min_confidence(confidence)
            is_decided_by_count = confidence == 1  # a later rule can at best tie, and ties go to the higher count
        if is_decided_by_count:
            self._threshold = (int(kth_rule.counts[0]), int(kth_rule.get_integers("size")[0]))
            if self._streaming_miner is not None:
                self._streaming_miner.raise_threshold(*self._threshold)

    def _require_few_rules(self) -> None:
        """Raise `InvalidValue` if an upper bound on the number of rules in the data is too high to measure them all."""
        size_histogram = self._get_size_histogram()
        sizes = np.arange(len(size_histogram))
        max_rule_size = self._deriver.constraints.itemset_limits.max_size
        # Each item of a transaction is in the body, the head or neither. Or each item of a rule is one of the
        # transaction's, on either side. The exponents are capped to avoid overflow.
        rules_per_transaction = np.minimum(3.0 ** np.minimum(sizes, 30), (2.0 * sizes) ** min(max_rule_size, 30))
        if size_histogram @ rules_per_transaction > _MAX_RULES_WITHOUT_THRESHOLD:
            raise InvalidValue(
                t"The best rules by {self._measure} need {Parameter('min_support')} or {Parameter('min_count')} too: "
                t"without one, every rule that occurs once would have to be measured, and such rules would rank first."
            )


def _is_built_in(measure: Measure, name: str) -> bool:
    """Return whether `measure` is the built-in measure `name`, and not a user's measure of the same name."""
    return measure.node is as_measure(name).node
