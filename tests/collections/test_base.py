"""Indexing a collection, and converting it to a frame."""

import math

import numpy as np
import pytest

import rulealg as ra
from rulealg import Database
from tests.helpers import reference


def test_indexing():
    rules = reference.make_letter_database("abc*2, ab").rules(0)
    rule_list = list(rules)
    assert [rules[0], rules[-1], rules[np.int64(3)]] == [rule_list[0], rule_list[-1], rule_list[3]]
    assert list(rules[2:9:3]) == rule_list[2:9:3]
    assert list(rules[[4, 1, 4]]) == [rule_list[4], rule_list[1]]
    assert list(rules[[]]) == []
    assert rules[rules.measure("count") == 3] == rules.where(ra.count == 3)
    assert list(reversed(rules)) == rule_list[::-1]
    with pytest.raises(IndexError):
        rules[12]
    with pytest.raises(ra.InvalidType, match="measure"):
        rules["lift"]


def test_frames_of_rules():
    rules = reference.make_letter_database("ab*3, a, c").rules(0).sort()
    assert rules.to_pandas().iloc[1].tolist() == [("a",), ("b",), 3, 0.6, 0.75, 1.25, 0.12, 1.6]
    assert rules.to_polars().row(0) == (["b"], ["a"], 3, 0.6, 1.0, 1.25, 0.12, math.inf)
    assert list(rules.to_pandas([ra.support * ra.lift])) == ["body", "head", "support * lift"]


def test_frames_of_itemsets():
    itemsets = Database.from_baskets([[3, 1, 2], [1, 2]]).itemsets(0).sort()[::-2]
    assert itemsets.to_polars()["itemset"].to_list() == [sorted(itemset.labels) for itemset in itemsets]
    assert itemsets.to_pandas()["itemset"].tolist() == [tuple(sorted(itemset.labels)) for itemset in itemsets]
    assert Database.from_baskets([[1, "a"]]).itemsets(0, size=2).to_polars()["itemset"].to_list() == [["1", "a"]]
