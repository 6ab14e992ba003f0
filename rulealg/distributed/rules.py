"""Rules on a cluster: the workers find the itemsets, and the client or the workers split them into rules."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rulealg.algebra.counting import count_patterns
from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.ragged import split_by_work
from rulealg.data.backend import DatabaseProtocol
from rulealg.distributed.cluster import broadcast, create_task_context, delay_call
from rulealg.distributed.itemsets import DistributedFrequentMiner, create_worker_fingerprint
from rulealg.distributed.view import get_distributed_view
from rulealg.distributed.writing import BufferedPartWriter, OutputPart, PatternOutput, can_filter_on_workers
from rulealg.mining.constraints import Constraints
from rulealg.mining.requests import RuleRequest
from rulealg.mining.rules.derivation import RuleDeriver
from rulealg.mining.rules.job import RuleJob
from rulealg.mining.rules.paired import sort_by_items
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I32
lazy from rulealg_kernels.rules.derivation import RuleBatch

_TASKS_PER_THREAD = 8
_MIN_POSSIBLE_RULES_PER_TASK = 1 << 17  # fewer are not worth a second task
_MAX_SIZE_IN_ESTIMATE = 30  # of an itemset, whose 2**size possible rules estimate its work


class DistributedRuleJob(RuleJob):
    """A request for rules on a cluster. Every algorithm gives the same rules, so it runs the default."""

    def __init__(self, data: DatabaseProtocol, request: RuleRequest, context: ExecutionContext) -> None:
        super().__init__(data, replace(request, algorithm="auto"), context)

    def create_itemset_miner(self, constraints: Constraints, context: ExecutionContext) -> DistributedFrequentMiner:
        """Return a search of `searched_data` for all frequent itemsets that meet `constraints`."""
        return DistributedFrequentMiner(self.searched_data, constraints, "all", context)

    def mine_paired_rules(self) -> PatternTable:
        """Return the rules under a proviso that pairs rows or clusters, before `where` and `top` are applied.

        The items of such a rule also occur together. So the plain rules of any confidence are the candidates, and one
        more pass counts them under the proviso.
        """
        candidate_constraints = replace(self.constraints, min_confidence=0, residual=None)
        candidates = self.mine_all_rules(RuleDeriver(self.searched_data, candidate_constraints)).compact()
        itemsets = candidates.itemsets
        rules = count_patterns(itemsets.vocabulary, itemsets.sets, candidates.sides, self.data, self.request.proviso)
        is_frequent = rules.counts >= self.constraints.effective_min_count
        is_confident = evaluate_measure(rules, "confidence") >= self.constraints.min_confidence
        return sort_by_items(rules.filter(is_frequent & is_confident))


class _DerivationInput(NamedTuple):
    """What the tasks that derive and write rules share."""

    fingerprint: DatabaseFingerprint
    constraints: Constraints
    itemsets: ItemsetTable  # with every side of every rule
    itemset_indices: I32  # those to split
    output: PatternOutput
    memory_limit: int


class RuleWritingJob(DistributedRuleJob):
    """A request for rules, without `top` or a proviso that pairs rows, whose result is written to `output`."""

    def __init__(
        self, data: DatabaseProtocol, request: RuleRequest, context: ExecutionContext, output: PatternOutput
    ) -> None:
        super().__init__(data, request, context)
        self._output = output
        self._worker_parts: list[OutputPart] = []

    def write_rules(self) -> list[OutputPart]:
        """Write the rules, on the workers if they can filter and measure them. Return at least one file."""
        unwritten_rules = self.mine_rules()
        return self._worker_parts or [self._output.write_part(unwritten_rules)]

    def derive_all_rules(
        self, deriver: RuleDeriver, itemsets: ItemsetTable, *, is_downward_closed: bool
    ) -> PatternTable:
        """Have the workers write the rules of `itemsets`, and return none; or, if they cannot, return the rules."""
        view = get_distributed_view(self.searched_data)
        fingerprint = create_worker_fingerprint(view)
        can_filter = can_filter_on_workers(deriver.empty_table, fingerprint, deriver.constraints.residual)
        if not (can_filter and self._output.can_measure_on_workers(deriver.empty_table, fingerprint)):
            return super().derive_all_rules(deriver, itemsets, is_downward_closed=is_downward_closed)

        itemset_indices = deriver.select_itemsets(itemsets)
        if not is_downward_closed:
            itemsets = deriver.add_missing_sides(itemsets, itemset_indices, self.context)
        cluster = view.scan.cluster
        thread_count, task_memory_bytes = cluster.get_capacity()
        derivation_input = broadcast(
            _DerivationInput(
                fingerprint, deriver.constraints, itemsets, itemset_indices, self._output, task_memory_bytes // 2
            )
        )
        possible_rule_counts = 2.0 ** np.minimum(itemsets.sets.sizes[itemset_indices], _MAX_SIZE_IN_ESTIMATE)
        max_task_count = int(possible_rule_counts.sum()) // _MIN_POSSIBLE_RULES_PER_TASK + 1
        task_spans = split_by_work(possible_rule_counts, min(_TASKS_PER_THREAD * thread_count, max_task_count))
        tasks = [delay_call(partial(_write_rules, span), derivation_input) for span in task_spans]
        cluster.gather_results(tasks, self.context, self._worker_parts.extend)
        return deriver.empty_table


def _write_rules(span: slice, derivation_input: _DerivationInput) -> list[OutputPart]:
    """Derive the rules of the itemsets at `itemset_indices[span]` on a worker, and stream them to files."""
    itemsets = derivation_input.itemsets
    deriver = RuleDeriver(derivation_input.fingerprint, derivation_input.constraints)
    writer = BufferedPartWriter[RuleBatch](derivation_input.output, partial(deriver.create_table, itemsets))

    def write_batch(batch: RuleBatch) -> None:
        writer.add_batch(batch, len(batch.counts))

    context = create_task_context(derivation_input.memory_limit)
    deriver.stream_rules(itemsets, derivation_input.itemset_indices[span], write_batch, context)
    return writer.close()
