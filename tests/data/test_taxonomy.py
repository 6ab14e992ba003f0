"""Taxonomies, their levels, and rolling up."""

import pickle

import pandas as pd
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, has
from tests.helpers import reference
from tests.helpers.reference import make_letter_database
from tests.helpers.strategies import kinds
from tests.helpers.taxonomies import TAXONOMY_NAMES, basket_lists, find_ancestors, format_labels, taxonomy_links


def count_single_items(db):
    return {repr(*itemset): itemset.count for itemset in db.itemsets(0, size=1)}


@given(basket_lists, taxonomy_links, reference.min_counts, kinds)
def test_itemsets_over_a_dag_equal_the_reference(baskets, pairs, min_count, kind):
    db = Database.from_baskets(baskets).with_taxonomy(pairs)
    ancestor_sets = {name: find_ancestors(name, pairs) for name in TAXONOMY_NAMES}
    extended_baskets = [basket.union(*(ancestor_sets[name] for name in basket)) for basket in baskets]
    counts_of_unrelated_items = {
        names: count
        for names, count in reference.enumerate_itemsets(extended_baskets, min_count).items()
        if not any(ancestor_sets[name] & names for name in names)
    }
    expected = reference.filter_by_kind(counts_of_unrelated_items, kind, len(baskets))

    itemsets = db.itemsets(min_count=min_count, kind=kind)
    assert {format_labels(itemset): itemset.count for itemset in itemsets} == expected
    assert db.count_itemsets(min_count=min_count, kind=kind) == len(itemsets)
    assert reference.to_count_dict(itemsets.on(Database.from_baskets(baskets))) == reference.to_count_dict(itemsets)
    for where in (ra.contains("X"), ra.contains("a") & ~ra.contains("b"), ra.contains("a", "X"), ~ra.contains("X")):
        assert db.itemsets(min_count=min_count, kind=kind, where=where) == itemsets.where(where)


def test_a_term_keeps_its_members_on_other_data():
    rules = (
        make_letter_database("ac, bc")
        .with_taxonomy({"a": "X", "b": "X", "q": ["X"]})
        .rules(1, where=ra.body_contains("X"))
    )
    other_db = make_letter_database("q, qc, c")
    assert list(map(str, pickle.loads(pickle.dumps(rules)))) == ["{X} => {c}"]
    assert (rules.satisfied_by(other_db).ids, rules.violated_by(other_db).ids) == ([1], [0])
    assert rules.unexplained_in(other_db).to_polars().rows() == [(0, "q"), (1, "c"), (2, "c")]


LEVELS = pd.DataFrame(
    {"sku": ["milk", "cheese", "tea"], "group": ["milk", "cheese", "hot"], "aisle": ["dairy", "dairy", "drinks"]}
)


def test_levels_keep_equal_names_apart_and_roll_up():
    db = Database.from_baskets([["milk", "cheese"], ["cheese", "tea"], ["soap"]]).with_taxonomy(LEVELS)
    assert (db.count(has("milk")), db.count(has("group:milk")), db.count(has("dairy"))) == (1, 1, 2)
    aisle_counts = {"aisle:dairy": 2, "aisle:drinks": 1, "soap": 1}
    assert count_single_items(db.roll_up("aisle")) == count_single_items(db.roll_up(2)) == aisle_counts
    assert count_single_items(db.roll_up("group")) == count_single_items(db.roll_up())
    assert count_single_items(pickle.loads(pickle.dumps(db)).roll_up(99)) == aisle_counts
    with pytest.raises(ra.InvalidValue, match="Did you mean 'aisle'"):
        db.roll_up("isle")


@pytest.mark.parametrize(
    ("taxonomy", "message"),
    [
        ({"a": "X", "X": "Y", "Y": "X"}, "cycle: '[XY]' -> "),
        ({"a": "a"}, "cycle: 'a' -> 'a'.*levels="),
        ({1: "X"}, "none of the data's labels"),
        ("groups.csv", "dict from child"),
    ],
)
def test_invalid_taxonomies_raise(taxonomy, message):
    with pytest.raises(ra.RulealgError, match=message):
        make_letter_database("ab").with_taxonomy(taxonomy)


PRODUCTS = {
    "product": ["lipstick", "apple", "pear", "yoghurt", "yoghurt"],
    "commodity": ["MISC", "MISC", "FRUIT", "CUPS", "CUPS"],
    "department": ["COSMETICS", "PRODUCE", "PRODUCE", "DAIRY", "BREAKFAST"],
}


@pytest.mark.parametrize("levels", [list(PRODUCTS), None])
def test_groups_that_share_a_name_keep_their_own_ancestors(levels):
    db = ra.Database.from_baskets([["lipstick"], ["apple"], ["apple", "pear"], ["yoghurt"]])
    grouped_db = db.with_taxonomy(pd.DataFrame(PRODUCTS), levels=levels)
    assert count_single_items(grouped_db.roll_up("department")) == {
        "department:COSMETICS": 1,
        "department:PRODUCE": 2,
        "department:DAIRY": 1,
        "department:BREAKFAST": 1,
    }
    assert count_single_items(grouped_db.roll_up("commodity")) == {
        "commodity:COSMETICS/MISC": 1,
        "commodity:PRODUCE/MISC": 2,
        "commodity:FRUIT": 1,
        "commodity:CUPS": 1,
    }
    assert grouped_db.count(ra.has("commodity:PRODUCE/MISC")) == grouped_db.count(ra.has("PRODUCE/MISC")) == 2
    with pytest.raises(ra.UnknownLabel, match="'commodity:COSMETICS/MISC', 'commodity:PRODUCE/MISC'"):
        grouped_db.count(ra.has("MISC"))


level_names = st.sampled_from(["x", "y", None])


@given(st.lists(st.tuples(st.sampled_from("abcd"), level_names, level_names, level_names), max_size=8))
def test_each_label_has_the_ancestors_of_its_own_rows(rows):
    rows = [("a", "x", "x", "x"), *rows]
    levels = ["label", "low", "middle", "high"]
    db = ra.Database.from_baskets([[label] for label in "abcd"])
    groups = [item.value for item in db.with_taxonomy(dict(zip(levels, zip(*rows))), levels=levels).items]
    actual = {(group.level, group.members) for group in groups if isinstance(group, ra.Term)}
    expected = {
        (levels[start], frozenset(other[0] for other in rows if other[start:] == row[start:]))
        for row in rows
        for start in (1, 2, 3)
        if row[start] is not None
    }
    assert actual == expected
    assert len(set(map(repr, groups))) == len(groups)


def test_rolling_up_uneven_branches_keeps_a_group_apart_from_its_ancestor():
    db = ra.Database.from_baskets([["milk"], ["salt"]])
    db = db.with_taxonomy({"milk": "dairy", "dairy": "food", "salt": "food"})
    assert sorted(map(repr, db.roll_up(1).itemsets(0))) == ["{dairy}", "{food}"]


def test_describe_counts_the_labels_without_a_group():
    db = ra.Database.from_baskets([["milk", "tea", "jam"], ["tea"]]).with_taxonomy({"milk": "dairy"})
    expected = ("The taxonomy has no group for 2 of 3 labels, in 3 of 4 rows: 'jam', 'tea'.",)
    assert db.describe().notes == db.roll_up(1).describe().notes == expected
    assert db.where(ra.col("item") == "milk").describe().notes == ()
