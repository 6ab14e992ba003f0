"""Group rules by their itemset, which is the union of body and head."""

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable, deduplicate_sets
from rulealg.algebra.set_evaluation import evaluate_sets
from rulealg.algebra.sorting import compute_sort_keys
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import indices_to_mask
from rulealg.errors import InvalidValue
from rulealg.expressions.sets import SideSet
from rulealg.measures.base import Measure
from rulealg.runtime.interrupts import offload_if_large
lazy from rulealg.algebra.groups import PatternGroups


@offload_if_large
def collect_itemsets(rules: PatternTable) -> PatternTable:
    """Return a table of the distinct itemsets of `rules`, in the order of their first rules."""
    if rules.proviso:
        raise InvalidValue(f"Itemsets cannot keep the conditions of these rules: {rules.proviso}.")
    sets, set_indices = deduplicate_sets(rules.merge_sides())
    counts = np.empty(len(sets), np.int64)
    counts[set_indices] = rules.counts
    return PatternTable.from_itemsets(ItemsetTable(rules.itemsets.vocabulary, sets, counts), rules.data)


@offload_if_large
def select_best_per_itemset(rules: PatternTable, by: Measure | str) -> PatternTable:
    """Return, in their current order, the rules that `sort_table(rules, by)` puts first in their group."""
    groups = PatternGroups.from_keys([evaluate_sets(rules, SideSet("items"))], len(rules))
    return rules.filter(indices_to_mask(groups.find_top_rows(rules, compute_sort_keys(rules, by), 1), len(rules)))
