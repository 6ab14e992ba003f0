"""Split counted itemsets into rules, and count the bodies and heads that they lack."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rulealg.algebra.filtering import evaluate_predicate, filter_table
from rulealg.algebra.itemset_table import ItemsetTable, deduplicate_sets
from rulealg.algebra.table import DatabaseFingerprint, PatternTable
from rulealg.arrays.ragged import RaggedArray, indices_to_mask, split_by_work
from rulealg.data.backend import DatabaseProtocol, get_view
from rulealg.data.index import BaseIndex
from rulealg.expressions.nodes import Node, Operation, split_operands
from rulealg.mining.constraints import Constraints
from rulealg.mining.set_constraints import find_constrained_side, mark_matching_itemsets
from rulealg.mining.sum_bounds import mark_bounded_sets
from rulealg.runtime.context import ExecutionContext, cache_per_thread
from rulealg_kernels.arrays import I32, Bools, Ragged
lazy from rulealg_kernels.rules.derivation import (
    BODY_FLAG,
    FRAME,
    FREE_ITEM,
    HEAD_FLAG,
    STATE,
    DerivationParameters,
    DerivationStack,
    IndexedItemsets,
    MissingSides,
    RuleBatch,
    split_itemsets,
)

_RULES_PER_BATCH = 1 << 16
_BYTES_PER_RULE = 36  # in a batch, and again in the result
_MIN_ITEMSETS_PER_TASK = 5000
_TASKS_PER_THREAD = 8


class RuleDeriver:
    """Derives from counted itemsets the rules that meet some constraints.

    Parameters
    ----------
    data : Database or DatabaseFingerprint
        What the resulting tables are bound to. `add_missing_sides` needs the database itself.
    constraints : Constraints
        Constraints on rules, after `Constraints.propagate_rule_limits`.

    Attributes
    ----------
    empty_table : PatternTable
        A table with no rules.
    """

    def __init__(self, data: DatabaseProtocol | DatabaseFingerprint, constraints: Constraints) -> None:
        self.data = data
        self.constraints = constraints
        body, head = constraints.sides["body"], constraints.sides["head"]
        self._parameters = DerivationParameters(
            allowed_sides=((body.is_allowed * BODY_FLAG) | (head.is_allowed * HEAD_FLAG)).astype(np.uint8),
            min_confidence=float(constraints.min_confidence),
            min_body_size=body.min_size,
            max_body_size=body.max_size,
            min_head_size=head.min_size,
            max_head_size=head.max_size,
        )
        no_itemsets = ItemsetTable(constraints.vocabulary, RaggedArray.from_lists([]), np.empty(0, np.int64))
        # Filtering raises any error in `where`, even if the search finds nothing.
        self.empty_table = filter_table(self.create_table(no_itemsets, []), constraints.residual)
        self._residuals_by_side = _group_by_side(constraints.residual)

    def raise_min_confidence(self, min_confidence: float) -> None:
        """Make later derivations skip the rules below `min_confidence`, which is at least the current minimum."""
        self._parameters = self._parameters._replace(min_confidence=min_confidence)

    def select_itemsets(self, itemsets: ItemsetTable) -> I32:
        """Return the indices of the `itemsets` that have a rule's size, and meet the bounds on sums.

        They come from a search under these constraints, which has enforced the other limits.
        """
        limits = self.constraints.itemset_limits
        sizes = itemsets.sets.sizes
        is_selected = (sizes >= limits.min_size) & (sizes <= limits.max_size) & limits.is_satisfiable
        if limits.sum_bounds:
            is_selected &= mark_bounded_sets(itemsets.sets, limits.sum_bounds)
        return np.flatnonzero(is_selected).astype(np.int32)

    def select_from_table(self, table: PatternTable) -> I32:
        """Return the indices in `table.itemsets` of the rows of any itemset table that meet all limits on a rule."""
        limits = self.constraints.itemset_limits
        itemsets = table.itemsets
        is_selected = indices_to_mask(self.select_itemsets(itemsets), len(itemsets))
        is_selected &= itemsets.counts >= self.constraints.min_output_count
        is_selected &= itemsets.sets.count_marked(limits.is_required) == limits.required_count
        is_selected &= itemsets.sets.count_marked(~limits.is_allowed) == 0
        (row_itemsets,) = table.sides
        return row_itemsets.compress(is_selected[row_itemsets])

    def add_missing_sides(
        self, itemsets: ItemsetTable, itemset_indices: I32, context: ExecutionContext
    ) -> ItemsetTable:
        """Return `itemsets` followed by the other sides that the rules of `itemset_indices` need, with their counts."""
        index = get_view(self.data).get_index(itemsets.vocabulary)
        return count_missing_sides(itemsets, itemset_indices, self._parameters, index, context)

    def prepare_itemsets(
        self, itemsets: ItemsetTable, itemset_indices: I32, context: ExecutionContext, *, is_downward_closed: bool
    ) -> ItemsetTable:
        """Reserve the memory to index `itemsets`, and return them with all sides that `stream_rules` will look up.

        Nothing is counted if `is_downward_closed`, which means that `itemsets` include all their subsets.
        """
        context.reserve(estimate_trie_bytes(itemsets))
        return itemsets if is_downward_closed else self.add_missing_sides(itemsets, itemset_indices, context)

    def stream_rules[Result](
        self,
        itemsets: ItemsetTable,
        itemset_indices: I32,
        consume: Callable[[RuleBatch], Result | None],
        context: ExecutionContext,
    ) -> list[Result]:
        """Pass the rules of some itemsets to `consume` in batches, from several threads.

        Parameters
        ----------
        itemsets : ItemsetTable
            It must have every side of those rules.
        itemset_indices : ndarray of int32
            The itemsets to split.
        consume : callable
            Takes a batch of rules that pass the residual predicate, and may keep it.
        context : ExecutionContext

        Returns
        -------
        list
            What `consume` returns, except None, in the order of `itemset_indices`.
        """
        # A predicate over one side is evaluated once for each itemset, and not for each batch of rules.
        side_masks = {
            side: mark_matching_itemsets(predicate, itemsets, self.data)
            for side, predicate in self._residuals_by_side.items()
            if side is not None
        }
        if "items" in side_masks:
            itemset_indices = itemset_indices.compress(side_masks["items"].take(itemset_indices))
        residual = self._residuals_by_side.get(None)

        def filter_batch(buffers: _DerivationBuffers) -> Result | None:
            rules = buffers.get_rules()
            if self._residuals_by_side.keys() <= {"items"}:
                return consume(RuleBatch(rules.bodies.copy(), rules.heads.copy(), rules.counts.copy()))
            if "body" in side_masks:
                rules = _select_rules(rules, side_masks["body"].take(rules.bodies))
            if "head" in side_masks:
                rules = _select_rules(rules, side_masks["head"].take(rules.heads))
            if residual is not None:
                table = PatternTable(itemsets, (rules.bodies, rules.heads), rules.counts, self.data)
                rules = _select_rules(rules, evaluate_predicate(table, residual))
            return consume(rules)

        return _run_kernel(itemsets, itemset_indices, self._parameters, filter_batch, context)

    def create_table(self, itemsets: ItemsetTable, batches: Sequence[RuleBatch]) -> PatternTable:
        """Return the rules of `batches`, whose sides are indices into `itemsets`, as one table."""
        no_sides = np.empty(0, np.int32)
        bodies = np.concatenate([no_sides, *(batch.bodies for batch in batches)])
        heads = np.concatenate([no_sides, *(batch.heads for batch in batches)])
        counts = np.concatenate([np.empty(0, np.int64), *(batch.counts for batch in batches)])
        return PatternTable(itemsets, (bodies, heads), counts, self.data)

    def derive_table(
        self, itemsets: ItemsetTable, itemset_indices: I32, context: ExecutionContext, *, is_downward_closed: bool
    ) -> PatternTable:
        """Return all rules of the itemsets at `itemset_indices`. See `prepare_itemsets` for `is_downward_closed`."""
        itemsets = self.prepare_itemsets(itemsets, itemset_indices, context, is_downward_closed=is_downward_closed)
        reservation = context.reserve()

        def reserve_batch(batch: RuleBatch) -> RuleBatch:
            reservation.grow(_BYTES_PER_RULE * len(batch.counts))
            return batch

        rules = self.create_table(itemsets, self.stream_rules(itemsets, itemset_indices, reserve_batch, context))
        if len(rules.itemsets) > len(rules):  # many itemsets are in no rule, and would slow every later filter
            return rules.compact()
        return rules


def _group_by_side(residual: Node | None) -> dict[str | None, Node]:
    """Return the conjunction of the conjuncts that read only the items of each side, and under None the others."""
    conjuncts_by_side: dict[str | None, list[Node]] = {}
    for conjunct in () if residual is None else split_operands(residual, "&"):
        conjuncts_by_side.setdefault(find_constrained_side(conjunct), []).append(conjunct)
    return {side: Operation("&", tuple(conjuncts)) for side, conjuncts in conjuncts_by_side.items()}


def _select_rules(rules: RuleBatch, mask: Bools) -> RuleBatch:
    rows = np.flatnonzero(mask)
    return RuleBatch(rules.bodies[rows], rules.heads[rows], rules.counts[rows])


def estimate_trie_bytes(itemsets: ItemsetTable) -> int:
    """Return the approximate memory of the trie of `itemsets`, and of their links to their subsets."""
    return 80 * len(itemsets) + 8 * len(itemsets.sets.values)


def count_missing_sides(
    itemsets: ItemsetTable,
    itemset_indices: I32,
    parameters: DerivationParameters,
    index: BaseIndex,
    context: ExecutionContext,
) -> ItemsetTable:
    """Return `itemsets` followed by the other sides that the rules of `itemset_indices` need, counted on `index`.

    A branch of the derivation stops at a missing body, so each round of counting reaches one more head size.
    """
    reservation = context.reserve()

    def collect_missing_sides(buffers: _DerivationBuffers) -> tuple[RaggedArray, I32] | None:
        if not buffers.missing_count:
            return None
        sides, _ = deduplicate_sets(buffers.get_missing_sides())
        reservation.grow(4 * sides.nbytes)  # they are concatenated, indexed, and added to the table
        return sides, buffers.missing.source_itemsets[: buffers.missing_count].copy()

    while batches := _run_kernel(itemsets, itemset_indices, parameters, collect_missing_sides, context):
        missing_sides, _ = deduplicate_sets(RaggedArray.concat([sides for sides, _ in batches]))
        source_itemsets = np.concatenate([sources for _, sources in batches])
        itemset_indices = np.flatnonzero(indices_to_mask(source_itemsets, len(itemsets))).astype(np.int32)
        itemsets = itemsets.append_itemsets(missing_sides, index.count_patterns(missing_sides, context=context))
    return itemsets


class _DerivationBuffers:
    """The buffers of one thread, for itemsets of up to `max_size` items. Each kernel call overwrites them."""

    def __init__(self, max_size: int) -> None:
        max_depth = max_size + 2
        missing_capacity = _RULES_PER_BATCH + 4 * max_depth
        self.stack = DerivationStack(
            state=np.zeros(1, STATE),
            frames=np.empty(max_depth, FRAME),
            free_items=np.empty(max_depth, FREE_ITEM),
            item_sides=np.empty(max_depth, np.uint8),
        )
        self.rules = RuleBatch(
            bodies=np.empty(_RULES_PER_BATCH, np.int32),
            heads=np.empty(_RULES_PER_BATCH, np.int32),
            counts=np.empty(_RULES_PER_BATCH, np.int64),
        )
        self.missing = MissingSides(
            sets=Ragged(np.empty(missing_capacity + 1, np.int64), np.empty(missing_capacity, np.int32)),
            source_itemsets=np.empty(missing_capacity, np.int32),
        )
        self.missing.sets.offsets[0] = 0

    @property
    def missing_count(self) -> int:
        """The number of missing sides that the last call reported."""
        return int(self.stack.state["missing_count"][0])

    def get_rules(self) -> RuleBatch:
        """Return views of the rules that the last call wrote."""
        rule_count = int(self.stack.state["rule_count"][0])
        bodies, heads, counts = self.rules
        return RuleBatch(bodies[:rule_count], heads[:rule_count], counts[:rule_count])

    def get_missing_sides(self) -> RaggedArray:
        """Return a view of the missing sides that the last call reported."""
        offsets = self.missing.sets.offsets[: self.missing_count + 1]
        return RaggedArray(offsets, self.missing.sets.values[: offsets[-1]])


def _run_kernel[Result](
    itemsets: ItemsetTable,
    itemset_indices: I32,
    parameters: DerivationParameters,
    consume: Callable[[_DerivationBuffers], Result | None],
    context: ExecutionContext,
) -> list[Result]:
    """Split the itemsets at `itemset_indices`, and return what `consume` makes of the buffers after each call."""
    table = IndexedItemsets(
        itemsets.sets.ragged, itemsets.counts, itemsets.trie.tree, itemsets.trie.find_immediate_subsets(context)
    )
    sizes = itemsets.sets.sizes[itemset_indices]
    max_size = int(sizes.max(initial=0))
    get_buffers = cache_per_thread(lambda: _DerivationBuffers(max_size))

    def run_task(task: slice) -> Iterator[Result | None]:
        buffers = get_buffers()
        buffers.stack.state[0] = 0
        is_done = False
        while not is_done:
            is_done = split_itemsets(
                table, itemset_indices[task], parameters, buffers.stack, buffers.rules, buffers.missing
            )
            yield consume(buffers)

    task_count = min(_TASKS_PER_THREAD * context.threads, len(itemset_indices) // _MIN_ITEMSETS_PER_TASK + 1)
    return context.map_tasks(run_task, split_by_work(sizes, task_count))
