"""Remove class rules, and items from their bodies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.ragged import RaggedArray, split_by_work
from rulealg.learn.inputs import InputTable
from rulealg.learn.itemset_list import ItemsetList
from rulealg.learn.matcher import ItemsetMatcher
from rulealg.model.items import Item
from rulealg_kernels.arrays import F64, I32, Bools

_MAX_BATCH_BITS = 1 << 29  # for the bitsets of all items in one batch of rules


class _RuleBatch(NamedTuple):
    """Consecutive rules, with their bodies and heads as the bitsets of one block of all rows."""

    rule_range: slice
    bodies: RaggedArray
    heads: I32
    block: kernels.learn.matching.BitsetBlock


def select_by_coverage(
    bodies: ItemsetList, head_classes: I32, class_items: Sequence[Item], table: InputTable, min_count: int
) -> Bools:
    """Return which rules classify at least `min_count` rows correctly that no earlier selected rule covers (CBA).

    `head_classes` holds the index in `class_items` of each rule's head.
    """
    is_selected = np.zeros(len(bodies), np.bool_)
    uncovered_rows = None
    for batch in _iter_batches(bodies, head_classes, class_items, table):
        active_rows = batch.block.words[batch.block.active_offset :][: batch.block.word_count]
        if uncovered_rows is not None:
            active_rows[:] = uncovered_rows
        kernels.learn.pruning.select_by_coverage(
            batch.block, batch.bodies.ragged, batch.heads, min_count, is_selected[batch.rule_range]
        )
        uncovered_rows = active_rows
    return is_selected


def shorten_bodies(
    bodies: ItemsetList, head_classes: I32, class_items: Sequence[Item], table: InputTable
) -> tuple[ItemsetList, F64]:
    """Return the bodies without the items that do not raise their pessimistic accuracy (C4.5), and that accuracy.

    `head_classes` holds the index in `class_items` of each rule's head.
    """
    item_indices = bodies.item_indices
    is_retained = np.ones(len(item_indices.values), np.bool_)
    accuracies = np.empty(len(bodies))
    for batch in _iter_batches(bodies, head_classes, class_items, table):
        kernels.learn.pruning.drop_redundant_items(
            batch.block,
            batch.bodies.ragged,
            batch.heads,
            near_misses=np.empty(batch.block.word_count, np.uint64),
            is_retained=is_retained[item_indices.offsets[batch.rule_range.start] :],
            accuracies=accuracies[batch.rule_range],
        )
    sizes = np.bincount(item_indices.row_indices[is_retained], minlength=len(bodies))
    retained_indices = RaggedArray.from_sizes(sizes, item_indices.values[is_retained])
    return ItemsetList.from_codes(bodies.items, retained_indices), accuracies


def _iter_batches(
    bodies: ItemsetList, head_classes: I32, class_items: Sequence[Item], table: InputTable
) -> Iterator[_RuleBatch]:
    """Yield the rules in order, in batches whose bitsets take about `_MAX_BATCH_BITS` at most."""
    row_count = table.view.size
    if len(bodies.items) * row_count <= _MAX_BATCH_BITS:
        batch_count = 1
    else:
        batch_count = len(bodies.item_indices.values) * row_count // _MAX_BATCH_BITS + 1
    class_itemsets = ItemsetList.from_single_items(class_items)
    for rule_range in split_by_work(bodies.item_indices.sizes, batch_count):
        batch_bodies = bodies.take_itemsets(np.arange(rule_range.start, rule_range.stop))
        matcher = ItemsetMatcher(class_itemsets + batch_bodies, table)
        yield _RuleBatch(
            rule_range,
            bodies=matcher.itemsets.take(np.arange(len(class_items), len(matcher.itemsets))),
            heads=matcher.itemsets.values[head_classes[rule_range]],
            block=matcher.create_block(slice(0, row_count)),
        )
