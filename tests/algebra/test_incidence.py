"""`violations` and `cover_matrix`: the pairs of a transaction and a pattern."""

import pickle

import numpy as np
import pytest
from hypothesis import given

import rulealg as ra
from rulealg import Database, Rules, agg, body_col, col, head_col, itemset
from rulealg.arrays import transposition
from rulealg.runtime import memory
from tests.helpers import reference, strategies
from tests.helpers.clusters import make_sales_table
from tests.helpers.collections import sample_patterns, seeds

PROVISOS = [
    {"having": agg.count() > 5},
    {"condition": body_col("price") > head_col("price")},
    {"cluster_by": "day", "cluster_having": body_col("day") < head_col("day"), "having": agg.count() > 4},
]
CUSTOMERS = {
    "plan": ["free", "free", "free", "paid", "paid", "free"],
    "left": ["yes", "no", None, "no", "yes", "maybe"],
    "spend": [1.0, 2.0, 3.0, 4.0, 5.0, 6.0],
}


def list_pairs(violations):
    return list(zip(violations["transaction"].tolist(), violations["rule"].tolist()))


def assert_equal_to_reference(rules, baskets):
    db = Database.from_baskets(baskets)
    sides = list(reference.to_count_dict(rules))
    basket_sets = list(map(set, baskets))
    assert list_pairs(rules.violations(db)) == [
        (basket_id, position)
        for basket_id, basket in enumerate(basket_sets)
        for position, (body, head) in enumerate(sides)
        if body <= basket and not head <= basket
    ]
    matrix = rules.cover_matrix(db)
    assert matrix.shape == (len(baskets), len(rules))
    assert matrix.toarray().tolist() == [[body | head <= basket for body, head in sides] for basket in basket_sets]


@given(reference.baskets, reference.baskets, seeds)
def test_rules_on_other_data(baskets, other_baskets, seed):
    assert_equal_to_reference(sample_patterns(Database.from_baskets(baskets).rules(0), seed), other_baskets)


def test_several_tasks(monkeypatch):
    monkeypatch.setattr(transposition, "_MIN_VALUES_PER_TASK", 1)
    baskets = strategies.generate_skewed_baskets(0, 5000, 12, 7)
    assert_equal_to_reference(sample_patterns(Database.from_baskets(baskets).rules(0.02), 0)[:40], baskets)


@pytest.mark.parametrize("proviso", PROVISOS, ids=repr)
def test_rules_with_conditions(proviso):
    db = Database.from_table(make_sales_table(60), "t", "item")
    rules = sample_patterns(db.rules(0.05, body_size=(1, 2), **proviso), 0)[:25]
    single_rules = [rules[position : position + 1] for position in range(len(rules))]
    expected = [(id_, position) for position, rule in enumerate(single_rules) for id_ in rule.violated_by(db).ids]
    assert expected
    assert list_pairs(rules.violations(db)) == sorted(expected)
    for column, rule in zip(rules.cover_matrix(db).toarray().T, single_rules):
        assert np.array(db.ids)[column == 1].tolist() == rule.satisfied_by(db).ids
    assert len(rules[:0].violations(db)) == rules[:0].cover_matrix(db).nnz == 0


def test_ids_of_a_weighted_selection_with_two_keys():
    table = {"shop": list("bbaac"), "till": [1, 1, 2, 1, 1], "item": list("xyxxx"), "weight": [1, 1, 5, 2, 1]}
    db = Database.from_table(table, ["shop", "till"], "item", weights="weight")
    rules = pickle.loads(pickle.dumps(Rules.of([itemset("x") >> itemset("y")], db)))
    assert list_pairs(rules.violations(db.where(col("shop") != "c"))) == [(("a", 1), 0), (("a", 2), 0)]
    assert rules.cover_matrix(db).toarray().tolist() == [[0], [0], [1], [0]]


def test_subgroups():
    db = Database.from_table(CUSTOMERS)
    classes = [("free", "yes"), ("paid", "yes"), ("free", "no")]
    subgroups = ra.Subgroups.of([ra.Subgroup(itemset(plan), col("left") == label) for plan, label in classes], db)
    violations = subgroups.violations(db, ["precision"], sides=True)
    assert list_pairs(violations) == [(0, 2), (1, 0), (3, 1), (5, 0), (5, 2)]
    assert violations.to_dicts()[2] == {
        "transaction": 3,
        "rule": 1,
        "description": ("plan=paid",),
        "target": "left=yes",
        "precision": 0.5,
    }
    unlabelled_db = Database.from_table({"plan": ["paid", "free"]})
    assert subgroups.cover_matrix(unlabelled_db).toarray().tolist() == [[0, 1, 0], [1, 0, 1]]
    assert len(subgroups[:0].violations(db)) == 0


def test_invalid_arguments():
    db = Database.from_table(CUSTOMERS)
    with pytest.raises(ra.InvalidType, match="'spend' is numeric"):
        ra.Subgroups.of([ra.Subgroup(itemset("free"), "spend")], db).violations(db)
    rules = db.rules(0, items=["plan", "left"])
    for method in (rules.violations, rules.cover_matrix):
        with pytest.raises(ra.InvalidType, match="Expected a Database"):
            method(CUSTOMERS)
    with pytest.raises(ra.InvalidValue, match="Two columns would be called 'rule'"):
        rules.violations(db, [ra.lift.named("rule")])


def test_the_memory_limit(monkeypatch):
    db = Database.from_baskets(strategies.generate_skewed_baskets(0, 5000, 12, 7))
    rules = db.rules(0.002)
    monkeypatch.setattr(memory, "_UNCHECKED_MEMORY_BYTES", 0)
    monkeypatch.setattr(memory, "get_available_memory", lambda: 6_000_000)
    with pytest.raises(ra.ResultTooLarge, match=r"list of violations is too large.*body_only"):
        rules.violations(db)
    with pytest.raises(ra.ResultTooLarge, match="cover matrix is too large"):
        rules.cover_matrix(db)


@pytest.mark.parametrize(("min_count", "min_confidence", "expected"), [(10, 0.5, 63_894), (5, 0.3, 932_755)])
def test_groceries(data, min_count, min_confidence, expected):
    db = ra.read_baskets(data / "shops/groceries.csv")
    rules = db.rules(min_count=min_count, min_confidence=min_confidence)
    assert len(rules.violations(db)) == expected
    assert np.array_equal(np.ravel(rules.cover_matrix(db).sum(axis=0)), rules.measure("count"))
