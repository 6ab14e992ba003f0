"""Grouping rules by their itemset."""

import pickle

from hypothesis import given, settings, strategies as st

import rulealg as ra
from tests.helpers import reference


@given(reference.baskets, reference.confidences, st.sampled_from(["confidence", "lift", "conviction", "body_only"]))
@settings(max_examples=40)
def test_one_per_itemset_and_itemsets_equal_a_python_grouping(baskets, min_confidence, by):
    baskets = [basket[:4] for basket in baskets]
    rules = ra.Database.from_baskets(baskets).rules(0, min_confidence)
    best_rule_by_labels = {}
    for rule in rules.sort(by):
        best_rule_by_labels.setdefault(rule.body.labels | rule.head.labels, rule)

    assert list(rules.one_per_itemset(by)) == [rule for rule in rules if rule in best_rule_by_labels.values()]
    expected_counts = {labels: reference.count_containing_baskets(baskets, labels) for labels in best_rule_by_labels}
    assert reference.to_count_dict(rules.itemsets()) == expected_counts
    assert pickle.loads(pickle.dumps(rules)).itemsets() == rules.itemsets()
    assert rules.itemsets().rules(min_confidence) == rules
