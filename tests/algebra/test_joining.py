"""Set operations and containment joins equal those of Python's sets."""

import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database
from tests.helpers import reference
from tests.helpers.collections import sample_patterns, seeds


@given(reference.baskets, reference.baskets, seeds)
def test_subset_and_superset_queries(baskets, other_baskets, seed):
    rules = sample_patterns(Database.from_baskets(baskets).rules(0), seed)
    itemsets = sample_patterns(Database.from_baskets(other_baskets).itemsets(0), seed, 0.1)
    rule_sides = list(reference.to_count_dict(rules))
    label_sets = list(reference.to_count_dict(itemsets))

    assert list(reference.to_count_dict(rules.subsets_of(itemsets))) == [
        (body, head) for body, head in rule_sides if any(body | head <= labels for labels in label_sets)
    ]
    assert list(reference.to_count_dict(rules.supersets_of(itemsets))) == [
        (body, head) for body, head in rule_sides if any(body | head >= labels for labels in label_sets)
    ]
    assert list(reference.to_count_dict(itemsets.subsets_of(rules))) == [
        labels for labels in label_sets if any(labels <= body | head for body, head in rule_sides)
    ]


@given(reference.baskets, seeds, st.booleans())
def test_set_operators_across_separate_searches(baskets, seed, as_rules):
    db = Database.from_baskets(baskets)
    mine_patterns = db.rules if as_rules else db.itemsets
    left = sample_patterns(mine_patterns(min_count=1), seed)
    right = sample_patterns(mine_patterns(min_count=2), seed + 1, 0.7)
    left_counts = reference.to_count_dict(left)
    right_counts = reference.to_count_dict(right)
    union_counts = left_counts | right_counts

    assert list(reference.to_count_dict(left | right).items()) == list(union_counts.items())
    assert reference.to_count_dict(left & right) == {key: left_counts[key] for key in left_counts.keys() & right_counts}
    assert reference.to_count_dict(left - right) == {key: left_counts[key] for key in left_counts.keys() - right_counts}
    assert reference.to_count_dict(left ^ right) == {
        key: union_counts[key] for key in left_counts.keys() ^ right_counts
    }
    assert (left == right) == (left_counts.keys() == right_counts.keys())
    assert (left <= right) == (left_counts.keys() <= right_counts.keys())
    assert (left > right) == (left_counts.keys() > right_counts.keys())
    assert [pattern in left for pattern in right] == [key in left_counts for key in right_counts]
    assert left == left[::-1] == type(left).of([*left, *left], db)
    assert hash(left) == hash(left[::-1])


def test_union_of_different_columns(sales):
    items = sales.itemsets(0.3, items="item")
    payments = sales.itemsets(0.3, items="payment")
    assert reference.to_count_dict(items | payments) == reference.to_count_dict(items) | reference.to_count_dict(
        payments
    )
    assert (payments | items).where(ra.contains("credit_card")) == payments


def test_union_requires_the_same_data():
    db = reference.make_letter_database("ab, ac, bc")
    all_rules = db.rules(0)
    view_rules = db.where(ra.has("a")).rules(0)
    for combine in (all_rules.__or__, all_rules.__xor__):
        with pytest.raises(ra.InvalidValue, match=r"\.on\(db\)"):
            combine(view_rules)
    assert all_rules | view_rules.on(db) == all_rules
    assert len(view_rules | db.where(ra.has("a")).rules(0)) == len(all_rules & view_rules) == 4
    with pytest.raises(ra.InvalidType, match="only with Rules"):
        all_rules | db.itemsets(0)
