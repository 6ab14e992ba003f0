"""Discretization of numeric columns."""

import math

import numpy as np
from hypothesis import given, strategies as st

from rulealg import Database, col, has


def count_intervals(db):
    """Return the count of each interval by its text, the most frequent first."""
    return {str(next(iter(itemset)).value): itemset.count for itemset in db.itemsets(0, size=1)}


def test_intervals_are_closed_on_the_left_and_cover_every_number():
    db = Database.from_table({"x": [5, 10, 19.5, 20, 30, math.inf, None]})
    expected = {"(-inf, 10)": 1, "[10, 20)": 2, "[20, 30)": 1, "[30, inf)": 2}
    assert count_intervals(db.discretize("x", edges=[10, 20, 30])) == expected


def test_labels_name_all_intervals_or_only_the_bounded_ones():
    db = Database.from_table({"x": [5, 10, 19.5, 20, 30, math.inf, None]})
    labelled_db = db.discretize(edges=[10, 20], labels=["low", "mid", "high"])
    assert count_intervals(labelled_db) == {"low": 1, "mid": 2, "high": 3}
    expected_ids = labelled_db.where(col("x").between(10, 19.5)).ids
    assert labelled_db.where(has("mid")).ids == labelled_db.where(col("x") == "mid").ids == expected_ids
    assert labelled_db.to_polars()["x"][2] == 19.5

    partly_labelled_db = db.discretize(edges=[10, 20], labels=["teen"])
    assert count_intervals(partly_labelled_db) == {"(-inf, 10)": 1, "teen": 2, "[20, inf)": 3}


def test_equal_width_and_equal_frequency():
    db = Database.from_table({"x": [0, 0.1, 0.2, 0.3, 0.35, 0.9]})
    width_counts = count_intervals(db.discretize(bins=3, method="width"))
    assert width_counts == {"(-inf, 0.3)": 3, "[0.3, 0.6)": 2, "[0.6, inf)": 1}
    assert count_intervals(db.discretize(bins=3)) == {"(-inf, 0.2)": 2, "[0.2, 0.35)": 2, "[0.35, inf)": 2}
    selection = db.where(col("x") < 0.3)
    assert list(count_intervals(selection.discretize(bins=2, method="width"))) == ["[0.1, inf)", "(-inf, 0.1)"]


def test_a_very_frequent_value_uses_one_bin():
    db = Database.from_table({"x": [0] * 90 + list(range(1, 11))})
    assert sorted(count_intervals(db.discretize(bins=3)).values()) == [5, 5, 90]


def test_equal_width_on_large_integers_with_an_array_of_labels():
    db = Database.from_table({"x": [17 * 10**14 + offset for offset in (1, 200, 400)]})
    assert len(db.discretize(bins=3, method="width", labels=np.array(list("abc"))).items) == 3


@given(st.lists(st.floats(-1e9, 1e9, width=32), min_size=1), st.integers(1, 6), st.sampled_from(["width", "frequency"]))
def test_each_number_is_in_one_bin(numbers, bin_count, method):
    itemsets = Database.from_table({"x": numbers}).discretize(bins=bin_count, method=method).itemsets(0)
    assert itemsets.measure("count").sum() == len(numbers)
    if method == "frequency":
        assert len(itemsets) == min(bin_count, len(set(numbers)))
    else:
        assert len(itemsets) <= bin_count
