"""The first sample files of format version 1 still load."""

import pytest

import rulealg as ra
from tests.helpers.saved_files import (
    SAMPLE_DIRECTORY,
    assert_same_database,
    assert_same_patterns_and_counts,
    make_shop_database,
)


def load_sample(name):
    return ra.load(SAMPLE_DIRECTORY / f"{name}-1.rulealg")


def test_a_database():
    loaded = load_sample("database")
    expected = make_shop_database()
    assert_same_database(loaded, expected)
    assert loaded.items == expected.items
    assert loaded.describe() == expected.describe()


def test_itemsets_and_rules():
    db = make_shop_database()
    assert_same_patterns_and_counts(load_sample("itemsets").sort(), db.itemsets(0, size=(1, 2)).sort())
    assert_same_patterns_and_counts(load_sample("rules").sort(), db.rules(0, 1, body_size=1, head_size=1).sort())


def test_utilities():
    for itemsets in (load_sample("utility-itemsets"), load_sample("utility-database").high_utility(top=3)):
        assert [itemset.utility for itemset in itemsets] == [3.25, 2.25, -1]


def test_rules_with_conditions():
    table = {"t": [1, 1, 2, 2], "sku": list("abab"), "day": [1, 2, 2, 1], "margin": [0.25, -1.5, 3, 0.5]}
    db = ra.Database.from_table(table, "t", "sku", utility="margin")
    expected = db.rules(0, cluster_by="day", cluster_having=ra.body_col("day") < ra.head_col("day"))
    loaded = load_sample("clustered-rules")
    assert_same_patterns_and_counts(loaded.sort(), expected.sort())
    assert_same_patterns_and_counts(loaded.on(load_sample("utility-database")).sort(), expected.sort())
    assert loaded.proviso == expected.proviso


@pytest.mark.parametrize(
    ("name", "expected_best"),
    [("class-subgroups", "{id: by some (food=kale)} => y > 0.7"), ("numeric-subgroups", "{food=kale} ~ y")],
)
def test_subgroups(name, expected_best):
    table = {"y": [1, 1, 0, 0.5, None], "id": list("abcde"), "food": ["cod", "eel", "kale", "cod", "kale"]}
    loaded = load_sample(name)
    assert repr(loaded[0]) == expected_best
    assert loaded.left_out == 1
    assert loaded.to_polars().rows() == loaded.on(ra.Database.from_table(table)).to_polars().rows()
