"""Predicates equal their definitions and obey the Boolean laws, and their labels are resolved against the data."""

from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, itemset
from tests.helpers import reference, strategies
from tests.helpers.collections import sample_patterns


@given(reference.baskets, strategies.letter_lists, st.sampled_from(["", "body_", "head_"]))
def test_item_predicates(baskets, letters, side_prefix):
    rules = sample_patterns(strategies.make_database_with_full_vocabulary(baskets).rules(0), 0)
    labels_by_rule = {
        (body, head): {"": body | head, "body_": body, "head_": head}[side_prefix]
        for body, head in reference.to_count_dict(rules)
    }
    containing = rules.where(getattr(ra, side_prefix + "contains")(*letters))
    assert list(reference.to_count_dict(containing)) == [
        key for key, labels in labels_by_rule.items() if labels >= {*letters}
    ]
    contained = rules.where(getattr(ra, side_prefix + "within")(letters))
    assert list(reference.to_count_dict(contained)) == [
        key for key, labels in labels_by_rule.items() if labels <= {*letters}
    ]


@given(reference.baskets, strategies.rule_predicates, strategies.rule_predicates)
def test_boolean_laws(baskets, left, right):
    rules = strategies.make_database_with_full_vocabulary(baskets).rules(0)
    left_rules = rules.where(left)
    right_rules = rules.where(right)
    assert rules.where(left & right) == left_rules & right_rules == left_rules.where(right)
    assert rules.where(left | right) == left_rules | right_rules == right_rules | left_rules
    assert rules.where(~left) == rules - left_rules
    assert rules.where(~(left & right)) == rules.where(~left | ~right)
    assert rules.where(left & (left | right)) == rules.where(~~left) == left_rules
    assert rules.where((left & ~right) | (right & ~left)) == left_rules ^ right_rules


def test_measure_returns_a_copy():
    rules = reference.make_letter_database("ab*2").rules(0)
    for name in ("count", "body_count", "size", "support"):
        expected = rules.measure(name).tolist()
        rules.measure(name)[:] = 0
        assert rules.measure(name).tolist() == expected


def test_label_of_an_unmined_column_is_an_error(sales, tmp_path):
    rules = sales.rules(0.25, 0.5, body="item", head="customer_age")
    rules.save(tmp_path / "rules.rulealg")
    for predicate in (ra.body_contains("cash"), ~ra.contains("cash"), ra.head_within("cash")):
        for collection in (rules, rules[:0], ra.load(tmp_path / "rules.rulealg").on(sales)):
            with pytest.raises(ra.UnknownLabel, match="'cash' is a label of column 'payment', which was not mined"):
                collection.where(predicate)
        with pytest.raises(ra.UnknownLabel, match="column 'payment'"):
            sales.rules(0.25, items="item", where=predicate)


def test_handwritten_patterns_need_not_use_every_item_column():
    db = Database.from_table({"plan": ["basic"], "region": ["north"], "note": ["vip"]}, items=["plan", "region"])
    itemsets = ra.Itemsets.of([itemset("basic")], db)
    assert len(itemsets.where(ra.contains("north"))) == 0
    with pytest.raises(ra.UnknownLabel, match="column 'note'"):
        itemsets.where(ra.contains("vip"))


def test_every_item_can_be_named_by_its_repr(tmp_path):
    columns = {
        "Sex": ["female", "male", "female", None],
        "x": [Decimal("1.05"), Decimal("1.10"), Decimal("2.5"), Decimal(3)],
        "day": [date(2024, 1, day) for day in (1, 1, 2, 3)],
        "class": [1, 2, 2, 2**60 + 1],
    }
    db = Database.from_table(columns, missing_as_item="Sex").discretize("x", bins=4).with_negations()
    itemsets = db.itemsets(0, size=1)
    itemsets.save(tmp_path / "itemsets.rulealg")
    assert {"Sex=female", "not Sex=male", "x < 1.10", "Sex is missing", "day=2024-01-01"} < set(map(repr, db.items))
    for expected in itemsets:
        text = repr(*expected)
        assert text in expected
        assert db.count(ra.has(text)) == itemset(text).on(db).count == expected.count
        for collection in (itemsets, ra.load(tmp_path / "itemsets.rulealg")):
            assert list(collection.where(ra.contains(text))) == [expected]
    assert list(map(str, itemsets.where(ra.contains("x < 1.1")))) == ["{x < 1.10}"]
    assert db.count(ra.has("2024-01-01")) == 2
    with pytest.raises(ra.UnknownLabel, match=r"'femal' in column 'Sex'. Did you mean 'female'"):
        itemsets.where(ra.contains("Sex=femal"))


def test_unknown_and_ambiguous_labels(sales):
    with pytest.raises(ra.UnknownLabel, match="Did you mean 'ski_pants'"):
        sales.rules(0.25, items="item").where(ra.body_contains("ski_pant"))
    with pytest.raises(ra.UnknownLabel, match="Did you mean 'ski_pants'"):
        sales.rules(1, items="item", where=ra.body_contains("Ski_Pants") | (ra.lift > 1))
    votes = Database.from_table({"tax": ["yes", "no"], "war": ["yes", "yes"]}).itemsets(0)
    with pytest.raises(ra.InvalidValue, match="tax=yes, war=yes"):
        votes.where(ra.contains("yes"))
    assert len(votes.where(ra.contains("no"))) == len(votes.where(ra.contains(ra.item("tax", "yes")))) == 2
