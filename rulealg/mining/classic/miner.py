"""Answer any request for itemsets with an algorithm that only finds all frequent ones."""

from collections.abc import Callable
from dataclasses import replace
from itertools import repeat

import numpy as np

from rulealg.algebra.filtering import filter_table
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.pruning import compare_with_neighbors
from rulealg.algebra.table import PatternTable
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.mining.classic.workspace import ClassicAlgorithm, ClassicWorkspace
from rulealg.mining.constraints import Constraints
from rulealg.mining.itemsets.encoding import EncodedItemsets, create_required_itemset, decode_itemsets
from rulealg.mining.itemsets.generators import filter_generators
from rulealg.mining.itemsets.problem import FrequentProblem, Kind, build_problem
from rulealg.mining.rules.derivation import estimate_trie_bytes
from rulealg.mining.top_k import iter_decreasing_thresholds, mine_top_by_count
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.memory import Reservation

_RESIDUAL_BYTES_PER_ITEMSET = 40  # while the residual predicate is evaluated
_THRESHOLD_FACTOR = 0.8


class ClassicMiner:
    """One search for the frequent itemsets of `kind` that meet `constraints`, with a classic `algorithm`.

    It implements `ItemsetMiner`. The kind and the residual predicate are applied after the algorithm has finished.
    """

    def __init__(
        self,
        data: DatabaseProtocol,
        constraints: Constraints,
        kind: Kind,
        context: ExecutionContext,
        algorithm: ClassicAlgorithm,
    ) -> None:
        self._data = data
        self._index = get_memory_view(data, "ClassicMiner").get_index(constraints.vocabulary)
        self._constraints = constraints
        self._kind = kind
        self._context = context
        self._algorithm = algorithm

    def mine_all(self) -> PatternTable:
        """Return all the itemsets."""
        return self._mine_results(self._constraints, self._context.reserve())

    def count_all(self) -> int:
        """Return the number of itemsets. They are not decoded unless they have to be filtered."""
        if self._kind != "all" or self._constraints.residual is not None:
            return len(self.mine_all())
        problem = build_problem(self._index, self._constraints, "all")
        batch_counts = self._run_algorithm(problem, lambda batch: batch.itemset_count)
        return int(problem.includes_required_itemset) + sum(batch_counts)

    def mine_top(self, k: int) -> PatternTable:
        """Return the `k` most frequent itemsets, best first, by lowering a threshold from the highest item count."""

        def mine_at_threshold(min_output_count: int) -> PatternTable:
            with self._context.reserve() as reservation:
                return self._mine_results(replace(self._constraints, min_output_count=min_output_count), reservation)

        min_count = self._constraints.effective_min_count
        if self._kind == "maximal":  # each pass would have to find all frequent itemsets anyway
            return mine_top_by_count(mine_at_threshold, k, [min_count])
        max_count = int(self._index.counts.max(initial=0))
        thresholds = iter_decreasing_thresholds(max_count, min_count, repeat(_THRESHOLD_FACTOR))
        return mine_top_by_count(mine_at_threshold, k, thresholds)

    def _mine_results(self, constraints: Constraints, reservation: Reservation) -> PatternTable:
        """Return the itemsets of the requested kind that meet `constraints`."""
        if self._kind == "all":
            table = self._mine_frequent(constraints, reservation)
        elif self._kind == "generators":
            table = self._mine_generators(constraints, reservation)
        else:
            table = self._mine_closed_or_maximal(constraints, reservation)
        if constraints.residual is not None:
            reservation.grow(_RESIDUAL_BYTES_PER_ITEMSET * len(table))
        return filter_table(table, constraints.residual)

    def _mine_generators(self, constraints: Constraints, reservation: Reservation) -> PatternTable:
        table = self._mine_frequent(constraints, reservation)
        table = table.filter(table.counts < self._index.n)  # those have the count of the empty set
        return filter_generators(table, self._context, is_downward_closed=constraints.itemset_limits.is_downward_closed)

    def _mine_closed_or_maximal(self, constraints: Constraints, reservation: Reservation) -> PatternTable:
        """Mine the results together with the supersets that can disqualify them, and compare the two.

        Such a superset may add any item, even a banned one, but one added item is enough to show it.
        """
        is_closed = self._kind == "closed"
        limits = constraints.itemset_limits
        superset_limits = replace(limits, is_allowed=np.ones_like(limits.is_allowed), max_size=limits.max_size + 1)
        superset_constraints = constraints.with_itemset_limits(superset_limits)
        if not is_closed:  # any frequent superset disqualifies a maximal itemset
            superset_constraints = replace(superset_constraints, min_output_count=1)
        table = self._mine_frequent(superset_constraints, reservation)

        itemsets = table.itemsets
        reservation.grow(estimate_trie_bytes(itemsets))
        is_of_kind, _ = compare_with_neighbors(itemsets, "closed" if is_closed else "maximal", self._context)
        is_within_limits = (itemsets.sets.sizes <= limits.max_size) & (
            itemsets.sets.count_marked(~limits.is_allowed) == 0
        )
        return table.filter(is_of_kind & is_within_limits & (table.counts >= constraints.min_output_count))

    def _mine_frequent(self, constraints: Constraints, reservation: Reservation) -> PatternTable:
        """Return all frequent itemsets that meet the limits of `constraints` on items and sizes."""
        problem = build_problem(self._index, constraints, "all")

        def reserve_batch(batch: EncodedItemsets) -> EncodedItemsets:
            reservation.grow(batch.estimate_bytes(len(problem.required_items)))
            return batch

        batches = self._run_algorithm(problem, reserve_batch)
        nonempty_batches = [batch for batch in batches if batch.itemset_count]
        itemsets = decode_itemsets(nonempty_batches, problem, constraints.vocabulary, self._context)
        reservation.shrink(sum(batch.log.nbytes for batch in batches))
        if problem.includes_required_itemset:
            reservation.grow(itemsets.sets.nbytes + itemsets.counts.nbytes)  # concatenation copies them
            itemsets = ItemsetTable.concat([itemsets, create_required_itemset(problem, constraints.vocabulary)])
        return PatternTable.from_itemsets(itemsets, self._data)

    def _run_algorithm[Result](
        self, problem: FrequentProblem, consume: Callable[[EncodedItemsets], Result]
    ) -> list[Result]:
        if not problem.frequent_item_count:
            return []
        return list(self._algorithm.search_itemsets(ClassicWorkspace(problem, self._context), consume))
