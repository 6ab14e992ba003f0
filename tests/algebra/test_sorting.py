"""`sort` and `top` give the documented order."""

import math

import numpy as np
from hypothesis import given, strategies as st

from rulealg import Database, Itemsets, itemset
from tests.helpers import reference
from tests.helpers.collections import sample_patterns, seeds


@given(
    reference.baskets, reference.baskets, st.sampled_from(["confidence", "conviction", "count"]), st.booleans(), seeds
)
def test_order_equals_a_python_sort(baskets, other_baskets, by, descending, k):
    rules = sample_patterns(Database.from_baskets(baskets).rules(0), seed=k).on(Database.from_baskets(other_baskets))

    def compute_sort_key(rule):
        value = getattr(rule, by)
        measure_key = (1, 0) if math.isnan(value) else (0, -value if descending else value)
        return measure_key, -rule.count, rule.size, len(rule.body), sorted(rule.body.labels), sorted(rule.head.labels)

    expected = sorted(rules, key=compute_sort_key)
    assert list(rules.sort(by, descending=descending)) == expected
    assert list(rules.top(k, by, descending=descending)) == expected[:k]


def test_order_of_long_itemsets_over_many_items():
    random = np.random.default_rng(0)
    label_lists = [sorted({0, 1, 2, 3, 4, 5, *random.choice(5000, 6).tolist()}) for _ in range(300)]
    itemsets = Itemsets.of(map(itemset, label_lists), Database.from_baskets([range(5000)])).sort()
    expected = sorted(label_lists, key=lambda labels: (len(labels), labels))
    assert [sorted(pattern.labels) for pattern in itemsets] == expected
