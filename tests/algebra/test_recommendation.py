"""Recommending head labels for a basket."""

import pandas as pd
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, Rules
from tests.helpers import reference
from tests.helpers.collections import sample_patterns, seeds


def recommend_by_loop(rules, basket, k, by):
    """Return the expected recommendations, from a loop over the sorted rules."""
    labels = []
    for rule in rules.sort(by):
        if rule.body.labels <= set(basket):
            labels += sorted(rule.head.labels - set(basket))
    return list(dict.fromkeys(labels))[:k]


@given(
    reference.baskets, reference.baskets, seeds, st.none() | st.integers(0, 4), st.sampled_from(["confidence", "lift"])
)
def test_recommendations_equal_a_python_loop(baskets, query_baskets, seed, k, by):
    rules = sample_patterns(Database.from_baskets(baskets).rules(0), seed)[:30]
    query_baskets = [*query_baskets, ["unknown_label"]]
    expected = [recommend_by_loop(rules, basket, k, by) for basket in query_baskets]
    assert [rules.recommend(basket, k, by=by) for basket in query_baskets] == expected
    assert rules.recommend(Database.from_baskets(query_baskets), k, by=by) == expected


def test_labels_are_distinct_and_not_in_the_basket():
    rules = Rules.of(
        [reference.make_letter_rule("a", "c"), reference.make_letter_rule("b", "c")],
        reference.make_letter_database("abc"),
    )
    assert rules.recommend(["a", "b"], 5) == ["c"]
    assert rules.recommend(["a", "b", "c"], 5) == []
    assert rules.recommend(["a", "new", None]) == ["c"]


def test_basket_values_match_intervals_and_terms(sales):
    db = sales.with_taxonomy({"hiking_boots": "boots", "brown_boots": "boots"}, "item")
    age_rules = db.rules(0.3, 0.9, body="customer_age", head="item")
    assert list(map(str, age_rules.recommend({"customer_age": 27.5}))) == ["hiking_boots", "boots"]
    assert age_rules.recommend({"customer_age": 30}) == []
    term_rules = db.rules(0.3, 0.5, items="item", body_size=1, where=ra.body_contains("boots"))
    assert term_rules.recommend(["brown_boots"]) == ["ski_pants"]


def test_basket_of_the_wrong_type_is_an_error():
    rules = reference.make_letter_database("ab").rules(0)
    with pytest.raises(ra.InvalidType, match="list of labels"):
        rules.recommend("ab")
    with pytest.raises(ra.InvalidType, match="another type"):
        rules.recommend([1, 2])


def test_numbers_require_column_names():
    columns = {"age": [25, 60], "price": [60, 25], "sku": ["x", "y"]}
    rules = Database.from_table(columns).discretize(edges=[40]).rules(0, body=["age", "price"], head="sku")
    assert rules.recommend(pd.Series({"age": 25, "price": 60, "town": None})) == ["x"]
    for basket, message in (([25], "could be in any"), ({"age": "25"}, "intervals"), ({"agee": 25}, "mean 'age'")):
        with pytest.raises(ra.RulealgError, match=message):
            rules.recommend(basket)


def test_a_row_with_a_column_named_backend_is_not_taken_for_a_database():
    rules = Database.from_table({"backend": ["sql"], "status": ["slow"]}).rules(0)
    assert rules.recommend(pd.Series({"backend": "sql"})) == ["slow"]
