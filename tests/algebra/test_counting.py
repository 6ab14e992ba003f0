"""Counting given patterns on a database, with `on` and `of`."""

import pytest
from hypothesis import given

import rulealg as ra
from rulealg import Database, Rules, item, itemset
from tests.helpers import reference
from tests.helpers.collections import sample_patterns


@given(reference.baskets, reference.baskets)
def test_on_recounts_the_rules(baskets, other_baskets):
    rules = sample_patterns(Database.from_baskets(baskets).rules(0), 0)
    recounted = rules.on(Database.from_baskets(other_baskets))
    assert list(reference.to_count_dict(recounted).items()) == [
        (
            (body, head),
            tuple(reference.count_containing_baskets(other_baskets, labels) for labels in (body | head, body, head)),
        )
        for body, head in reference.to_count_dict(rules)
    ]
    assert [rule.cover.tolist() for rule in recounted] == [
        [body | head <= set(basket) for basket in other_baskets] for body, head in reference.to_count_dict(rules)
    ]


def test_bare_labels_are_resolved_against_the_data(sales):
    rules = sales.rules(0.25, 0.5, body="item", head="customer_age")
    handwritten = itemset("hiking_boots") >> itemset("[20, 30)")
    assert handwritten in rules
    assert reference.make_letter_rule(["jackets"], ["nothing"]) not in rules
    assert handwritten not in list(rules)
    (resolved,) = Rules.of([handwritten], sales)
    assert resolved == itemset(item("item", "hiking_boots")) >> itemset(item("customer_age", ra.Interval(20, 30)))
    assert resolved.count == 5
    assert handwritten.on(sales).confidence == 1


def test_sides_that_overlap_once_resolved_are_an_error(sales):
    with pytest.raises(ra.InvalidValue, match="overlap"):
        Rules.of([itemset("cash") >> itemset(item("payment", "cash"))], sales)


def test_unknown_handwritten_label_is_an_error():
    db = Database.from_baskets([["milk", "tea"], ["milk"], ["jam"]])
    misspelled = itemset("mlik") >> itemset("tea")
    for run_query in (
        lambda: Rules.of([misspelled], db),
        lambda: ra.Itemsets.of([itemset(~item("mlik"))], db),
        lambda: misspelled.violated_by(db),
        lambda: misspelled.on(db),
    ):
        with pytest.raises(ra.UnknownLabel, match=r"'mlik'. Did you mean 'milk'.*strict=False"):
            run_query()
    assert Rules.of([misspelled], db, strict=False)[0].body_count == 0
    assert ra.Itemsets.of([itemset("jam")], db.where(ra.has("milk")))[0].count == 0
