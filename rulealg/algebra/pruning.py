"""Drop the patterns that other patterns of the same table make redundant."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

import rulealg_kernels as kernels
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.joins.execution import mark_matched_rows
from rulealg.algebra.joins.nodes import Other
from rulealg.algebra.sorting import compute_sort_keys
from rulealg.algebra.table import PatternTable
from rulealg.arrays.joins import Containment, ContainmentJoin, JoinKeys, RowSets
from rulealg.arrays.ragged import split_range
from rulealg.data.labels import EncodedColumn
from rulealg.expressions.predicates import Predicate
from rulealg.measures.base import Measure, measure
from rulealg.measures.sets import SetExpression, body, head
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import Bools, Ragged

type CondensedKind = Literal["generators", "closed", "maximal"]

_ITEMSETS_PER_KERNEL_CALL = 1 << 16

_SAME_HEAD = SetExpression(Other(head.node)) == head
_OTHER_BODY = SetExpression(Other(body.node))


@offload_if_large
def select_maximal_bodies[Table: PatternTable](table: Table) -> Table:
    """Drop each row whose body is a proper subset of the body of another row with the same head."""
    return _drop_matched_rows(table, _SAME_HEAD & (body < _OTHER_BODY))


@offload_if_large
def select_minimal_bodies[Table: PatternTable](table: Table) -> Table:
    """Drop each row whose body is a proper superset of the body of another row with the same head."""
    return _drop_matched_rows(table, _SAME_HEAD & (body > _OTHER_BODY))


@offload_if_large
def drop_redundant_rows[Table: PatternTable](table: Table, by: Measure | str | None) -> Table:
    """Drop each row for which another has the same head, a proper subset of its body, and `by` at least as good."""
    scores = -compute_sort_keys(table, by).astype(np.float64, copy=False)
    score = measure(lambda counts: scores)  # no conjunct filters the table, so it is evaluated on exactly these rows
    return _drop_matched_rows(table, _SAME_HEAD & (body > _OTHER_BODY) & (Measure(Other(score.node)) >= score))


def _drop_matched_rows[Table: PatternTable](table: Table, predicate: Predicate) -> Table:
    """Return the rows that satisfy `~exists(table, predicate)`."""
    return table.filter(~mark_matched_rows(table, table, predicate.node))


def condense_itemsets(table: PatternTable, kind: CondensedKind) -> PatternTable:
    """Return the itemsets that are closed, maximal or generators relative to the others in `table`."""
    if kind == "generators":  # the empty itemset is a subset of each, and is in every transaction
        table = table.filter(table.counts < table.transaction_count)
    itemsets = table.to_itemset_table()
    mask, lacks_subset = compare_with_neighbors(itemsets, kind, ExecutionContext())
    if lacks_subset.any():  # neighbors decide only in a downward-closed table, so compare all the remaining itemsets
        indices = np.flatnonzero(mask).astype(np.int32)
        keys = JoinKeys.create_constant(len(indices), len(indices))
        if kind != "maximal":
            counts = EncodedColumn.from_values(itemsets.counts[indices])
            keys = JoinKeys(counts.codes, counts.codes, len(counts.labels))
        sets = RowSets(itemsets.sets, indices)
        containment = Containment(sets, sets, is_left_subset=kind != "generators", is_proper=True)
        mask[indices] = ~ContainmentJoin(keys, containment, None, ExecutionContext()).mark_left_rows()
    return table.filter(mask)


def compare_with_neighbors(
    itemsets: ItemsetTable, kind: CondensedKind, context: ExecutionContext
) -> tuple[Bools, Bools]:
    """Compare each itemset with its neighbors: the itemsets of the table with one item more or one item less.

    Returns
    -------
    is_candidate : bool array
        Whether no neighbor keeps the itemset from being of `kind`.
    lacks_subset : bool array
        Whether one of its subsets with one item less is missing from the table.
    """
    flags = np.zeros(len(itemsets), np.uint8)
    subset_indices = Ragged(itemsets.sets.offsets, itemsets.trie.find_immediate_subsets(context))
    kernels.ragged.compare_neighbours(subset_indices, itemsets.counts, flags)
    disqualifying_flag = {
        "maximal": kernels.ragged.HAS_SUPERSET,
        "closed": kernels.ragged.HAS_EQUAL_SUPERSET,
        "generators": kernels.ragged.HAS_EQUAL_SUBSET,
    }[kind]
    return (flags & disqualifying_flag) == 0, (flags & kernels.ragged.LACKS_SUBSET) != 0


def has_equal_subset(itemsets: ItemsetTable, context: ExecutionContext) -> Bools:
    """Return a mask of the itemsets that have the same count as a subset in the table with one item less.

    It uses a hash table in place of a trie, and takes half the time of `compare_with_neighbors`.
    """
    sets = itemsets.sets.ragged
    batches = split_range(len(itemsets), _ITEMSETS_PER_KERNEL_CALL)
    bucket_count = 4 << len(itemsets).bit_length()
    context.reserve(8 * bucket_count)
    hash_table = np.zeros(bucket_count, np.uint64)
    mask = np.zeros(len(itemsets), np.bool_)
    for batch in batches:
        kernels.itemsets.equal_counts.insert_itemsets(sets, itemsets.counts, batch.start, batch.stop, hash_table)

    def mark_batch(batch: slice) -> Iterator[None]:
        kernels.itemsets.equal_counts.mark_equal_subsets(
            sets, itemsets.counts, batch.start, batch.stop, hash_table, mask
        )
        yield

    context.map_tasks(mark_batch, batches)
    return mask
