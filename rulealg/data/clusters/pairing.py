"""The clusters of a view, and the pairs of their rows that may supply a body and a head together.

A *slot* is a class of rows of one cluster that the conditions do not distinguish. Conditions between the two sides of a
rule are evaluated once for each pair of a body slot and a head slot; the head slots that pass are the body slot's
*partners*. A *cell* is an item of a cluster.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.ragged import (
    RaggedArray,
    compute_new_indices,
    compute_offsets,
    indices_to_mask,
    pack_pairs,
    split_by_work,
    split_range,
)
from rulealg.data.clusters.growth import PatternBatch, grow_patterns
from rulealg.data.clusters.row_groups import RowGroups, evaluate_proviso_condition
from rulealg.data.labels import EncodedColumn
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidValue
from rulealg.expressions.conditions import col
from rulealg.expressions.nodes import Constant, Node, Operation, split_operands
from rulealg.expressions.provisos import Proviso, collect_sides, iterate_leaves
from rulealg.model.items import Not
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I32, I64, Ragged
lazy from rulealg_kernels.rules.pairing import ExtensionFilter, GroupedBaskets, SlotLinks

_SLOT_PAIRS_PER_TASK = 1 << 19
_CELLS_PER_TASK = 1 << 14
_MIN_BASKET_INDICES_PER_TASK = 2000
_TASKS_PER_THREAD = 16
_INITIAL_PROJECTION_CAPACITY = 1 << 20  # items in the baskets to which a batch of bodies is projected
_BYTES_PER_PROJECTED_ITEM = 24


class _CacheEntry(NamedTuple):
    """A pairing and the arguments that it was built from."""

    vocabulary: Vocabulary
    proviso: Proviso
    pairing: ClusterPairing


class _PairTest(NamedTuple):
    """A condition between the two sides, and the value of each of its leaves in the slots of that leaf's side."""

    condition: Node
    columns: dict[Node, EncodedColumn]


_latest_pairings: WeakKeyDictionary[View, _CacheEntry] = WeakKeyDictionary()


class _SideSlots:
    """The slots of the rows that may supply the items of one side of a rule.

    Parameters
    ----------
    side : {"body", "head"}
        The side.
    rows, clusters : RowGroups
        The rows of the view, alone and grouped by cluster.
    conjuncts : sequence of Node
        The conjuncts of the mining condition.

    Attributes
    ----------
    columns : dict
        The value in each row of each of this side's leaves that is compared with the other side.
    row_slots : ndarray of int32
        The slot of each row, or -1 if the row fails a conjunct that concerns this side alone.
    slot_rows : ndarray
        One row of each slot.
    slot_clusters : ndarray of int32
        The cluster of each slot, ascending.
    """

    def __init__(self, side: str, rows: RowGroups, clusters: RowGroups, conjuncts: Sequence[Node]) -> None:
        one_sided_conjuncts = [conjunct for conjunct in conjuncts if collect_sides(conjunct) <= {side}]
        compared_leaves = [
            leaf for conjunct in conjuncts if len(collect_sides(conjunct)) > 1 for leaf in iterate_leaves(conjunct)
        ]
        self.columns = {leaf: rows.get_group_values(leaf) for leaf in compared_leaves if collect_sides(leaf) == {side}}
        row_classes = clusters.split_by(self.columns.values())
        is_eligible_row = rows.evaluate_condition(Operation("&", (Constant(True), *one_sided_conjuncts)))
        is_slot = indices_to_mask(row_classes.group_indices[is_eligible_row], len(row_classes))
        self.row_slots = np.where(
            is_eligible_row, compute_new_indices(is_slot)[row_classes.group_indices], np.int32(-1)
        )
        self.slot_rows = row_classes.representative_rows[is_slot]
        self.slot_clusters = clusters.group_indices[self.slot_rows]


class ClusterPairing:
    """The data of a search for rules under `condition`, `cluster_by` or `cluster_having`.

    Bodies are searched for in `clusters`. Each body is then projected to baskets of possible heads.

    Attributes
    ----------
    item_count : int
        The size of the vocabulary.
    clusters : GroupedBaskets
        The items of each cluster, and the transaction (group) to which it belongs.
    partners : RaggedArray
        For each body slot, the head slots that satisfy the conditions with it.
    """

    def __init__(self, view: View, vocabulary: Vocabulary, proviso: Proviso, context: ExecutionContext) -> None:
        if any(
            isinstance(value, Not) for _, values in vocabulary.columns for value in values.array[values.plain_count :]
        ):
            raise InvalidValue("A negated item is in no row, so it cannot meet a condition or be in a cluster.")
        self.item_count = len(vocabulary)
        rows = RowGroups(view)
        cluster_keys = [rows.get_row_values(col(name).node) for name in proviso.cluster_by]
        clusters = RowGroups(view, view.transaction_indices).split_by(cluster_keys, "cluster")
        conjuncts = () if proviso.condition is None else split_operands(proviso.condition.node, "&")
        body = _SideSlots("body", rows, clusters, conjuncts)
        head = _SideSlots("head", rows, clusters, conjuncts)
        pair_tests = _list_pair_tests(body, head, clusters, proviso, conjuncts)
        self.partners = _find_partners(view, body, head, pair_tests, context)
        self._max_partner_count = int(self.partners.sizes.max(initial=0))

        # An entry is an item of a row.
        entry_rows, entry_codes = _list_entries(view, vocabulary, rows.group_indices)
        cells, entry_cells = np.unique(pack_pairs(clusters.group_indices[entry_rows], entry_codes), return_inverse=True)
        cluster_items = RaggedArray.from_sizes(np.bincount(cells >> 32, minlength=len(clusters)), cells & 0xFFFFFFFF)
        weights = np.ones(view.size, np.int64) if view.weights is None else view.weights
        self.clusters = GroupedBaskets(
            cluster_items.ragged, view.transaction_indices[clusters.representative_rows], weights
        )

        body_slots = body.row_slots[entry_rows]
        choices = RaggedArray.from_pairs(entry_cells[body_slots >= 0], body_slots[body_slots >= 0], len(cells))
        head_slots = head.row_slots[entry_rows]
        head_items = RaggedArray.from_pairs(
            head_slots[head_slots >= 0], entry_codes[head_slots >= 0], len(head.slot_rows)
        )
        self._links = SlotLinks(
            choices=_drop_dominated_choices(choices, self.partners, context).ragged,
            partners=self.partners.ragged,
            head_items=head_items.ragged,
            head_clusters=head.slot_clusters,
            head_slot_counts=np.bincount(head.slot_clusters, minlength=len(clusters)),
        )

    @staticmethod
    def get_cached(view: View, vocabulary: Vocabulary, proviso: Proviso, context: ExecutionContext) -> ClusterPairing:
        """Return the pairing for these arguments. The latest one of each view is cached for further queries."""
        entry = _latest_pairings.get(view)
        if entry is None or (entry.vocabulary, entry.proviso) != (vocabulary, proviso):
            entry = _CacheEntry(vocabulary, proviso, ClusterPairing(view, vocabulary, proviso, context))
            _latest_pairings[view] = entry
        return entry.pairing

    def find_frequent_items(
        self, extension_filter: ExtensionFilter, min_count: int, context: ExecutionContext
    ) -> PatternBatch:
        """Return the single items that `extension_filter` allows and that occur in at least `min_count` groups."""
        cluster_count = len(self.clusters.groups)
        all_clusters = RaggedArray.from_sizes(np.array([cluster_count]), np.arange(cluster_count))
        root_node = len(extension_filter.candidate_edges)
        empty_pattern = PatternBatch.create_roots(np.empty((1, 0), np.int32), all_clusters, min_count, root_node)
        (batch,) = grow_patterns(self.clusters, empty_pattern, extension_filter, 1, context)
        return batch

    def map_itemsets[Result](
        self,
        extension_filter: ExtensionFilter,
        min_count: int,
        max_size: int,
        consume: Callable[[PatternBatch], Iterable[Result | None]],
        context: ExecutionContext,
    ) -> list[Result]:
        """Call `consume` on batches of the itemsets that at least `min_count` groups contain within one cluster.

        The itemsets have at most `max_size` items, and satisfy `extension_filter`. `consume` may run on several
        threads at once. Return what it yields, except None.
        """
        single_items = self.find_frequent_items(extension_filter, min_count, context)

        def search_branches(span: slice) -> Iterator[Result | None]:
            roots = single_items.take(np.arange(span.start, span.stop))
            yield from consume(roots)
            for batch in grow_patterns(self.clusters, roots, extension_filter, max_size, context):
                yield None  # the task can be cancelled here, even if every batch is empty
                if len(batch):
                    yield from consume(batch)

        max_task_count = len(single_items.basket_indices.values) // _MIN_BASKET_INDICES_PER_TASK + 1
        task_count = min(_TASKS_PER_THREAD * context.threads, max_task_count)
        return context.map_tasks(search_branches, split_by_work(single_items.basket_indices.sizes, task_count))

    def iter_rules(
        self,
        bodies: PatternBatch,
        extension_filter: ExtensionFilter,
        min_counts: I64,
        nodes: I64,
        max_head_size: int,
        context: ExecutionContext,
    ) -> Iterator[tuple[PatternBatch, I32]]:
        """Yield batches of the rules with the given bodies.

        Parameters
        ----------
        bodies : PatternBatch
            Itemsets, with the clusters that contain them.
        extension_filter : ExtensionFilter
            The conditions on the items of a head.
        min_counts : ndarray of int64
            For each body, the count that its rules must reach.
        nodes : ndarray of int64
            For each body, the root of its heads in the candidate trie, if there is one.
        max_head_size : int
            The maximum number of items in a head.
        context : ExecutionContext
            The memory budget.

        Yields
        ------
        rules : PatternBatch
            Patterns whose items are a body followed by a head.
        basket_groups : ndarray of int32
            The group of each basket that `rules` refers to.
        """
        start = 0
        capacity = _INITIAL_PROJECTION_CAPACITY
        while start < len(bodies):
            with context.reserve(_BYTES_PER_PROJECTED_ITEM * (capacity - _INITIAL_PROJECTION_CAPACITY)):
                baskets, basket_ends = self._project_bodies(bodies, start, extension_filter, capacity)
                if not len(basket_ends):  # the baskets of a single body did not fit
                    capacity *= 4
                    continue
                span = slice(start, start + len(basket_ends))
                basket_indices = RaggedArray(np.append(0, basket_ends), np.arange(basket_ends[-1], dtype=np.int32))
                roots = PatternBatch.create_roots(bodies.items[span], basket_indices, min_counts[span], nodes[span])
                for rules in grow_patterns(baskets, roots, extension_filter, bodies.size + max_head_size, context):
                    yield rules, baskets.groups
                start = span.stop

    def _project_bodies(
        self, bodies: PatternBatch, start: int, extension_filter: ExtensionFilter, capacity: int
    ) -> tuple[GroupedBaskets, I64]:
        """Project as many bodies from `start` on as fit in `capacity` items.

        Return the baskets of possible heads, and the number of baskets after each projected body.
        """
        frames = np.empty(bodies.size, kernels.rules.pairing.FRAME)
        partner_stack = np.empty(bodies.size * self._max_partner_count, np.int32)
        cluster_stamps = np.zeros(len(self.clusters.groups), np.int64)
        item_stamps = np.zeros(self.item_count, np.int64)
        items = Ragged(np.empty(capacity + 1, np.int64), np.empty(capacity, np.int32))
        items.offsets[0] = 0
        baskets = GroupedBaskets(items, np.empty(capacity, np.int32), self.clusters.weights)
        basket_ends = np.empty(len(bodies), np.int64)
        body_count = kernels.rules.pairing.project_bodies(
            self.clusters, self._links, bodies.to_arrays(), extension_filter.allowed, start,
            frames, partner_stack, cluster_stamps, item_stamps, baskets, basket_ends,
        )  # fmt: skip
        return baskets, basket_ends[:body_count]


def _list_entries(view: View, vocabulary: Vocabulary, all_rows: I32) -> tuple[I32, I32]:
    """Return the (row, item code) pairs of `view` as two arrays. `all_rows` is the range of its row indices."""
    row_arrays = [np.empty(0, np.int32)]
    code_arrays = [np.empty(0, np.int32)]
    for rows, codes in view.get_row_items(vocabulary):
        has_item = codes >= 0
        row_arrays.append(all_rows[rows][has_item])
        code_arrays.append(codes[has_item])
    return np.concatenate(row_arrays), np.concatenate(code_arrays)


def _list_pair_tests(
    body: _SideSlots, head: _SideSlots, clusters: RowGroups, proviso: Proviso, conjuncts: Sequence[Node]
) -> list[_PairTest]:
    """Return the conditions on pairs of slots: `cluster_having`, and the `conjuncts` that concern both sides."""
    tests = []
    if proviso.cluster_having is not None:
        condition = proviso.cluster_having.node
        cluster_columns = {}
        for leaf in iterate_leaves(condition):
            for side, slots in (("body", body), ("head", head)):
                if side in collect_sides(leaf):
                    cluster_columns[leaf] = clusters.get_group_values(leaf).take(slots.slot_clusters)
        tests.append(_PairTest(condition, cluster_columns))
    row_columns = {
        leaf: column.take(slots.slot_rows) for slots in (body, head) for leaf, column in slots.columns.items()
    }
    return tests + [_PairTest(conjunct, row_columns) for conjunct in conjuncts if len(collect_sides(conjunct)) > 1]


def _find_partners(
    view: View, body: _SideSlots, head: _SideSlots, tests: list[_PairTest], context: ExecutionContext
) -> RaggedArray:
    """Return, for each body slot, the head slots of its transaction with which it passes all `tests`."""
    head_offsets = compute_offsets(np.bincount(view.transaction_indices[head.slot_rows], minlength=view.size))
    body_transactions = view.transaction_indices[body.slot_rows]
    first_heads = head_offsets[body_transactions]
    pair_counts = np.diff(head_offsets)[body_transactions]

    def filter_pairs(span: slice) -> Iterator[RaggedArray]:
        pair_offsets = compute_offsets(pair_counts[span])
        body_slots = np.repeat(np.arange(span.start, span.stop), pair_counts[span])
        head_slots = np.arange(pair_offsets[-1]) + np.repeat(first_heads[span] - pair_offsets[:-1], pair_counts[span])
        for test in tests:
            pair_columns = {
                leaf: column.take(body_slots if "body" in collect_sides(leaf) else head_slots)
                for leaf, column in test.columns.items()
            }
            mask = evaluate_proviso_condition(test.condition, pair_columns.__getitem__, len(body_slots))
            body_slots = body_slots[mask]
            head_slots = head_slots[mask]
        context.reserve(8 * len(head_slots))  # 4 bytes for each partner, and 4 for its copy in the concatenation
        yield RaggedArray.from_sizes(np.bincount(body_slots - span.start, minlength=span.stop - span.start), head_slots)

    tasks = split_by_work(pair_counts, int(pair_counts.sum()) // _SLOT_PAIRS_PER_TASK + 1)
    return RaggedArray.concat(context.map_tasks(filter_pairs, tasks or [slice(0, 0)]))


def _drop_dominated_choices(choices: RaggedArray, partners: RaggedArray, context: ExecutionContext) -> RaggedArray:
    """Drop each body slot of a cell whose partners are a subset of another's. Under a `<` condition, one remains."""
    if choices.sizes.max(initial=0) <= 1:
        return choices
    cells = choices.row_indices
    by_descending_partner_count = np.lexsort((-partners.sizes[choices.values], cells))
    choices = RaggedArray(choices.offsets, choices.values[by_descending_partner_count])
    is_kept = np.ones(len(cells), np.bool_)

    def drop_in_cells(span: slice) -> Iterator[None]:
        scratch = np.empty(partners.sizes.max(), np.int32)
        kernels.rules.pairing.drop_dominated(choices.ragged, partners.ragged, span.start, span.stop, scratch, is_kept)
        yield

    context.map_tasks(drop_in_cells, split_range(len(choices), _CELLS_PER_TASK))
    return RaggedArray.from_sizes(np.bincount(cells[is_kept], minlength=len(choices)), choices.values[is_kept])
