"""`DecisionList.to_tree`."""

import pickle

import pandas as pd
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import itemset
from rulealg.learn import DecisionList
from tests.helpers.class_rules import ALL_ROWS, class_rules, is_passing


def predict_row(node, row):
    while node.test is not None:
        node = node.yes if is_passing(node.test.value, row[node.test.column]) else node.no
    return node.prediction


@pytest.mark.slow
@given(class_rules, st.booleans())
def test_a_tree_predicts_as_its_list_does(rules, is_unbound):
    model = DecisionList(pickle.loads(pickle.dumps(rules)) if is_unbound else rules, "p")
    tree = model.to_tree()
    X = pd.DataFrame(ALL_ROWS)
    assert tree.predict(X).tolist() == model.predict(X).tolist() == [predict_row(tree, row) for row in ALL_ROWS]
    assert str(tree).count("y=") == tree.leaves
    assert model.to_tree(missing=False).predict(X.dropna()).tolist() == model.predict(X.dropna()).tolist()


def test_an_exponentially_large_tree_is_rejected():
    db = ra.Database.from_baskets([[*range(400), "p", "q"]])
    rules = ra.Rules.of([itemset(2 * index, 2 * index + 1) >> itemset("pq"[index % 2]) for index in range(200)], db)
    with pytest.raises(ra.ResultTooLarge, match="max_leaves"):
        DecisionList(rules, "p").to_tree()
    assert DecisionList(rules[:4], "p").to_tree().leaves == 31


def test_a_tree_raises_on_uncovered_rows_if_its_list_does():
    table = pd.DataFrame({"sky": list("rrs"), "play": list("nny")})
    rules = ra.Rules.of([itemset("r") >> itemset("n")], ra.Database.from_table(table))
    tree = DecisionList(rules, uncovered="error").to_tree()
    assert tree.predict(table[:2]).tolist() == ["n", "n"]
    with pytest.raises(ra.InvalidValue, match="No rule covers 1 row; the first is at position 2"):
        tree.predict(table)
