"""The measures that compare a rule with its simpler rules."""

import pickle
from fractions import Fraction

import pytest
from hypothesis import given, settings

import rulealg as ra
from rulealg import measures
from tests.helpers import reference
from tests.helpers.contingency_tables import make_rule_with_table


@given(reference.baskets, reference.min_counts, reference.confidences)
@settings(max_examples=40)
def test_simpler_rules_are_counted_on_the_data(baskets, min_count, min_confidence):
    baskets = [basket[:5] for basket in baskets]
    rules = ra.Database.from_baskets(baskets).rules(min_count=min_count, min_confidence=min_confidence)[::3]
    violation_reductions = rules.measure(measures.improvement.using(by=measures.body_only))
    for rule, reduction in zip(rules, violation_reductions):
        parts = [part for part in [frozenset(), *reference.list_subsets(rule.body.labels)] if part != rule.body.labels]
        counts = [
            (
                reference.count_containing_baskets(baskets, part | rule.head.labels),
                reference.count_containing_baskets(baskets, part),
            )
            for part in parts
        ]
        best = max(Fraction(both, body) for both, body in counts)
        confidence = Fraction(rule.count, rule.body_count)
        assert rule.improvement == float(confidence - best)
        assert rule.boost == rule.lic == float(confidence / best)
        assert reduction == min(body - both for both, body in counts) - rule.body_only


@given(reference.baskets, reference.min_counts)
@settings(max_examples=20)
def test_filtering_by_simpler_rules_while_mining(baskets, min_count):
    db = ra.Database.from_baskets(baskets)
    productive = measures.improvement > 0
    all_rules = db.rules(min_count=min_count)
    assert db.rules(min_count=min_count, where=productive) == all_rules.where(productive)
    assert list(db.rules(min_count=min_count, top=3, by="boost")) == list(all_rules.top(3, "boost"))


def test_simpler_rules_need_data_and_memory():
    db = ra.Database.from_baskets([range(61)])
    with pytest.raises(ra.ResultTooLarge, match="60 items"):
        ra.Rules.of([ra.itemset(range(60)) >> ra.itemset(60)], db).measure("improvement")
    rules = make_rule_with_table(3, 1, 1, 3)
    for loaded in (pickle.loads(pickle.dumps(rules))[0], pickle.loads(pickle.dumps(rules[0]))):
        assert loaded.fishers_exact_test == rules[0].fishers_exact_test
        with pytest.raises(ra.NoData, match=r"\.on\(db\)"):
            _ = loaded.improvement
    with pytest.raises(ra.InvalidType, match="own counts"):
        rules.measure(measures.improvement.using(by="boost"))


def test_simpler_rules_count_against_the_memory_limit_of_the_search():
    db = ra.Database.from_baskets([range(17), range(16)])
    query = {"min_count": 1, "body_size": 16, "where": (measures.improvement >= 0) & ra.head_within(0)}
    assert len(db.rules(**query)) == 1
    with pytest.raises(ra.ResultTooLarge, match="simpler rules"):
        db.rules(**query, memory_limit=8 * 10**6)
