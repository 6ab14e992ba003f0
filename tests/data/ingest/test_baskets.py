"""Databases from lists of baskets."""

import math
import sys
from collections import Counter
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, item

integers = st.integers(-3, 9) | st.sampled_from([2**31 - 1, 2**31, -(2**31), 2**63 - 1, 2**63, 2**70])
labels_of_other_types = st.sampled_from([None, 2.0, "i", (1, 2), np.int64(4), math.nan])


@given(
    st.lists(st.lists(integers), max_size=12) | st.lists(st.lists(st.text("aé", max_size=2))),
    st.lists(st.lists(integers | labels_of_other_types), max_size=2),
    st.sampled_from([list, tuple, iter]),
)
def test_baskets_of_any_labels(uniform_baskets, mixed_baskets, create_container):
    baskets = [*uniform_baskets, *mixed_baskets]
    with patch.multiple("rulealg.data.ingest.baskets", _MIN_BASKETS_FOR_KERNEL=1, _MAX_LABELS_PER_CALL=5):
        db = Database.from_baskets([create_container(basket) for basket in baskets])
    expected = Counter(label for basket in baskets for label in set(basket) if label is not None and label == label)
    assert len(db) == len(baskets)
    assert {next(iter(itemset)).value: itemset.count for itemset in db.itemsets(0, size=1)} == expected


def test_a_list_inside_a_basket_is_not_a_label():
    with pytest.raises(ra.InvalidType, match="hashable"):
        Database.from_baskets([[1]] * 999 + [[1, [2]]])


def test_baskets_with_ids_and_placeholders():
    db = Database.from_baskets({"z": ["tea", "NONE"], "y": ["NONE"]}, missing="NONE")
    assert db.ids == ["z", "y"]
    assert db.items == [item("tea")]
    assert db.to_polars().rows() == [("z", "tea")]


@pytest.mark.parametrize("create_container", [np.array, pd.Series, pl.Series])
def test_baskets_in_arrays_and_series(create_container):
    db = Database.from_baskets(create_container([[1, 2], [2, 3]]))
    assert db.to_polars().rows() == [(0, 1), (0, 2), (1, 2), (1, 3)]


def test_baskets_in_an_arrow_array():
    assert Database.from_baskets(pa.array([["a"], ["b", None]])).items == [item("a"), item("b")]


def test_the_kernel_leaks_no_references():
    baskets = [[f"label {number % 7}", "x"] for number in range(1000)]

    def count_references():
        return [sys.getrefcount(value) for value in (baskets, baskets[500], baskets[500][0])]

    expected = count_references()
    assert len(Database.from_baskets(baskets).items) == 8
    assert count_references() == expected
