"""Rules are mined, counted and matched on a cluster as in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import rulealg as ra
from rulealg import agg, body_col, body_contains, col, has, head_col, lift
from tests.helpers import reference
from tests.helpers.clusters import assert_identical_patterns, assert_same_result, get_sorted_rows
from tests.helpers.paths import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "query",
    [
        {},
        {"head_size": 1, "where": body_contains("i03") & (lift > 1)},
        {"body": "item", "head": "payment"},
        {"items": ["item", "day"], "body_size": 1},
        {"where": ra.measures.improvement > 0, "head_size": 1},
        {"having": (agg.count() > 5) & (col("payment") != "voucher") & has("i04")},
        {"condition": body_col("price") > head_col("price"), "body_size": (1, 2), "head_size": 1},
        {"cluster_by": "day", "cluster_having": body_col("day") < head_col("day"), "where": lift > 0.1},
    ],
    ids=repr,
)
def test_rules(databases, query):
    scanned, in_memory = databases
    actual = scanned.rules(0.15, 0.2, **query)
    expected = in_memory.rules(0.15, 0.2, **query)
    assert len(expected)
    assert_identical_patterns(actual, expected)
    assert_identical_patterns(expected.on(scanned), expected)
    assert get_sorted_rows(actual[:3].violated_by(scanned)) == get_sorted_rows(expected[:3].violated_by(in_memory))


def test_top(databases):
    assert_same_result(databases, lambda db: db.rules(top=8))
    assert_same_result(databases, lambda db: db.rules(min_confidence=0.5, top=8, by="count"))
    assert_same_result(databases, lambda db: db.rules(0.1, top=8, by="lift"))


def test_a_classic_algorithm_is_replaced_with_the_default(databases):
    scanned, in_memory = databases
    assert_identical_patterns(scanned.rules(0.4, algorithm="apriori"), in_memory.rules(0.4))
    assert_identical_patterns(scanned.itemsets(0.4, algorithm="apriori"), in_memory.itemsets(0.4))


def test_missing_counts_come_from_the_cluster(databases):
    assert_same_result(databases, lambda db: db.itemsets(0.2, kind="closed").rules(0.7))
    rules = [reference.make_letter_rule(["i01"], ["cash"]), reference.make_letter_rule(["i02"], ["i03"])]
    assert_same_result(databases, lambda db: ra.Rules.of(rules, db))


def test_p_values(databases):
    actual, expected = (db.rules(0.2, 0.5) for db in databases)
    assert np.array_equal(actual.p_values(), expected.p_values())


def test_the_exceptions_to_rules_can_be_mined_again(client):
    sales = pd.read_csv(ROOT / "examples" / "sales.csv").sample(frac=1, random_state=0)
    scanned = ra.scan_table(dd.from_pandas(sales, 5, sort=False), "t_id", client=client)
    scanned = scanned.discretize("customer_age", edges=[20, 30, 40, 50])
    sides = {"body": "item", "head": "customer_age"}
    rules = scanned.where(col("payment") == "credit_card").rules(0.25, 0.5, **sides)
    assert len(rules) == 7

    ski_pants_rules = rules.where(body_contains("ski_pants"))
    assert ski_pants_rules.matched_by(scanned).ids == [1, 7, 8, 10, 11]
    assert ski_pants_rules.satisfied_by(scanned).ids == [1, 7, 8]
    assert len(ski_pants_rules.unexplained_in(scanned).to_pandas()) == 15

    exceptions = ski_pants_rules.violated_by(scanned)
    assert exceptions.ids == [10, 11]
    assert len(exceptions.rules(0, 0.9, items="item")) == 9
    assert exceptions.collect().rules(0, **sides) == exceptions.rules(0, **sides)


@pytest.mark.parametrize("how", ["any", "all"])
@pytest.mark.parametrize("method", ["matched_by", "satisfied_by", "violated_by"])
def test_rules_select_transactions(databases, method, how):
    rules = databases.in_memory.rules(0.1, body_size=2, head_size=1).top(2, "lift")
    actual, expected = (getattr(rules, method)(db, how) for db in databases)
    assert get_sorted_rows(actual) == get_sorted_rows(expected)
    assert_identical_patterns(actual.itemsets(0.3), expected.itemsets(0.3))


def test_rules_from_baskets_and_single_rules(databases):
    scanned, in_memory = databases
    rules = ra.Database.from_baskets([["i01", "i02", "unsold"]]).rules(0)
    assert_same_result(databases, rules.on)
    assert rules[0].on(scanned).count == rules[0].on(in_memory).count
    assert rules[0].violated_by(scanned).ids == rules[0].violated_by(in_memory).ids
    with pytest.raises(ra.InvalidType, match="differ in type"):
        ra.Database.from_baskets([[1, 2]]).rules(0).violated_by(scanned)
