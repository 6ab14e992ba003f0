"""Count class rules on a table."""

from collections.abc import Sequence

import numpy as np

from rulealg.algebra.encoding import encode_items
from rulealg.algebra.itemset_table import ItemsetTable, deduplicate_sets
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, pack_pairs
from rulealg.arrays.types import Indices
from rulealg.collections.rules import Rules
from rulealg.learn.inputs import InputTable
from rulealg.learn.itemset_list import ItemsetList
from rulealg.learn.matcher import ItemsetMatcher
from rulealg.model.items import Item
from rulealg_kernels.arrays import F64, I64


def create_class_rules(
    bodies: ItemsetList, head_classes: Indices, class_items: Sequence[Item], table: InputTable
) -> tuple[Rules, I64]:
    """Create rules, and count them on an unweighted table.

    Unlike `Rules.of`, this makes no object for a rule and no index, which overlapping intervals would make very large.

    Parameters
    ----------
    bodies : ItemsetList
        The body of each rule.
    head_classes : ndarray of int
        The index in `class_items` of each rule's head.
    class_items : sequence of Item
        The item of each class.
    table : InputTable
        The rows, with the class column.

    Returns
    -------
    rules : Rules
        The distinct rules, in the order of their first occurrence.
    rule_indices : ndarray of int64
        For each of `bodies`, the index of its rule in `rules`.
    """
    all_sides = bodies + ItemsetList.from_single_items(class_items)
    vocabulary, codes = encode_items(list(all_sides.items), slice(None), len(all_sides.items))
    item_indices = all_sides.item_indices
    sets, set_indices = deduplicate_sets(
        RaggedArray.from_pairs(item_indices.row_indices, codes[item_indices.values], len(all_sides))
    )
    body_indices = set_indices[: len(bodies)]
    head_indices = set_indices[len(bodies) :][head_classes]
    _, first_indices, key_indices = np.unique(
        pack_pairs(body_indices, head_indices), return_index=True, return_inverse=True
    )
    distinct_indices = np.sort(first_indices)
    uncounted = PatternTable(
        ItemsetTable(vocabulary, sets, np.zeros(len(sets), np.int64)),
        (body_indices[distinct_indices], head_indices[distinct_indices]),
        np.zeros(len(distinct_indices), np.int64),
        table.db,
    )

    sets = uncounted.itemsets.sets  # the table may have dropped the sets of unused classes
    sets_and_unions = ItemsetList(list(vocabulary), RaggedArray.concat([sets, uncounted.merge_sides()]))
    counts = ItemsetMatcher(sets_and_unions, table).count_matches()
    counted = uncounted.replace(
        itemsets=ItemsetTable(vocabulary, sets, counts[: len(sets)]), counts=counts[len(sets) :]
    )
    return Rules(counted), np.searchsorted(distinct_indices, first_indices[key_indices])


def count_classes_by_first_rule(bodies: ItemsetList, class_items: Sequence[Item], table: InputTable) -> F64:
    """Return the weighted class counts of the rows in which each rule is the first to fire.

    The result has shape (rules + 1, classes). Its last row is of the uncovered rows. A row with none of the
    `class_items` is not counted.
    """
    row_classes = ItemsetMatcher(ItemsetList.from_single_items(class_items), table).find_first_matches()
    first_rules = ItemsetMatcher(bodies, table).find_first_matches()
    shape = (len(bodies) + 1, len(class_items) + 1)
    cell_indices = first_rules.astype(np.int64) * shape[1] + row_classes
    counts = np.bincount(cell_indices, table.view.weights, shape[0] * shape[1]).reshape(shape)
    return counts[:, :-1].astype(np.float64)


def compute_smoothed_shares(class_counts: F64, predicted_classes: Indices | int) -> F64:
    """Normalize `class_counts` along the last axis, after adding 0.5 to the predicted class and 0.5 over all."""
    class_count = class_counts.shape[-1]
    is_predicted = np.equal.outer(predicted_classes, np.arange(class_count))
    smoothed_counts = class_counts + 0.5 / class_count + 0.5 * is_predicted
    shares: F64 = smoothed_counts / smoothed_counts.sum(axis=-1, keepdims=True)
    return shares
