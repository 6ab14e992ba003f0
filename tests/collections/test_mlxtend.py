"""Frames for code that was written against mlxtend."""

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules

import rulealg as ra
from tests.helpers import reference


@pytest.fixture(scope="module")
def onehot():
    matrix = np.random.default_rng(1).random((200, 6)) < 0.45
    matrix[:, 1] |= matrix[:, 0]  # for an infinite conviction
    return pd.DataFrame(matrix, columns=list("abcdef"))


def assert_rows_equal(actual, expected):
    def sort_rows(frame):
        sets = frame.select_dtypes(object).map(sorted)
        return frame.loc[sorted(frame.index, key=lambda row: sets.loc[row].tolist())].reset_index(drop=True)

    assert len(actual) > 0
    pd.testing.assert_frame_equal(sort_rows(actual), sort_rows(expected), rtol=1e-9, atol=1e-12)


def test_itemsets_equal_those_of_apriori(onehot):
    actual = ra.Database.from_onehot(onehot).itemsets(0.05).to_mlxtend()
    assert_rows_equal(actual, apriori(onehot, 0.05, use_colnames=True))


def test_rules_equal_those_that_mlxtend_derives_from_exported_itemsets(onehot):
    db = ra.Database.from_onehot(onehot)
    expected = association_rules(db.itemsets(0.05).to_mlxtend(), len(db), min_threshold=0.301)
    assert_rows_equal(db.rules(0.05, 0.301).to_mlxtend(), expected)


def test_items_of_several_columns_stay_distinct():
    db = ra.Database.from_table({"x": ["yes", "yes", "no"], "y": ["yes", "no", "no"]})
    frame = db.itemsets(0).to_mlxtend()
    assert frame["itemsets"].is_unique
    assert len(association_rules(frame, len(db), min_threshold=0)) == len(db.rules(0))


def test_empty_frames_keep_their_columns_and_types():
    db = reference.make_letter_database("ab, c")
    for mine_patterns in (db.itemsets, db.rules):
        pd.testing.assert_frame_equal(mine_patterns(0.9).to_mlxtend(), mine_patterns(0).to_mlxtend().iloc[:0])
