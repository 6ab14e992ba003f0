"""Negated items."""

import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, has, item
from tests.helpers import reference
from tests.helpers.strategies import kinds
from tests.helpers.taxonomies import basket_lists, format_labels


@given(basket_lists, st.sets(st.sampled_from("abcde"), max_size=3), kinds)
def test_mining_equals_the_reference_on_extended_baskets(baskets, requested_labels, kind):
    db = Database.from_baskets(baskets).with_negations(*requested_labels)
    negated_labels = requested_labels or set("abcde")
    extended_baskets = [basket | {f"not {label}" for label in negated_labels - basket} for basket in baskets]
    itemsets = db.itemsets(0, kind=kind)
    assert {format_labels(itemset): itemset.count for itemset in itemsets} == reference.enumerate_itemsets(
        extended_baskets, 1, kind
    )
    assert reference.to_count_dict(itemsets.on(Database.from_baskets(baskets))) == reference.to_count_dict(itemsets)


def test_a_negated_group_in_queries(sales):
    db = sales.with_taxonomy({"hiking_boots": "boots", "brown_boots": "boots"}, "item").with_negations("boots")
    rules = db.rules(0.2, 1, body="item", head="payment", where=ra.body_contains(~item("boots")))
    assert list(map(str, rules)) == ["{not item=boots} => {payment=credit_card}"]
    assert rules.matched_by(sales).ids == db.where(has(~item("boots"))).ids == [4, 5, 10]


def test_negating_too_many_items_raises():
    db = Database.from_baskets([[number] for number in range(30_000)])
    with pytest.raises(ra.InvalidValue, match="Name the items"):
        db.with_negations()
