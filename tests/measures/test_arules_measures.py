"""Measures against the values that arules 1.7.16 gives for 200 Groceries rules."""

import csv

import numpy as np
import pytest

import rulealg as ra
from rulealg import measures
from tests.helpers import reference

MEASURES = {
    "count": measures.count,
    "causalSupport": measures.causal_support,
    "causalConfidence": measures.causal_confidence,
    "collectiveStrength": measures.collective_strength,
    "leastContradiction": measures.least_contradiction,
    "accuracy": measures.accuracy,
    "balancedAccuracy": measures.balanced_accuracy,
    "recall": measures.recall,
    "precision": measures.precision,
    "fScore": measures.f_score,
    "netconf": measures.netconf,
    "klosgen": measures.klosgen,
    "hyperConfSub": measures.hyper_confidence.using(alternative="less"),
}


def parse_itemset(text):
    return ra.itemset([label.strip() for label in text.split("|")])


@pytest.fixture(scope="module")
def arules_rows(data):
    with open(data / "arules" / "groceries_200_measures_1.7.16.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def rules(data, arules_rows):
    db = ra.read_baskets(data / "shops" / "groceries.csv")
    return ra.Rules.of([parse_itemset(row["lhs"]) >> parse_itemset(row["rhs"]) for row in arules_rows], db)


@pytest.mark.parametrize("column", MEASURES)
def test_measure_equals_arules(rules, arules_rows, column):
    np.testing.assert_allclose(rules.measure(MEASURES[column]), [float(row[column]) for row in arules_rows], rtol=1e-10)


def test_zhang_differs_only_by_arules_shared_denominator(rules, arules_rows):
    assert set(arules_rows[0]) == {*MEASURES, "lhs", "rhs", "zhang"}
    denominators = rules.measure(measures.leverage / measures.zhangs_metric)
    shared_denominators = rules.measure("leverage") / [float(row["zhang"]) for row in arules_rows]
    np.testing.assert_allclose(shared_denominators, shared_denominators[0], rtol=1e-10)
    assert shared_denominators[0] >= denominators.max() * (1 - 1e-10)


def test_the_recipe_for_is_redundant_compares_with_the_empty_body():
    rules = reference.make_letter_database("ab*2, a, b*7").rules(0, head_size=1)
    assert len(rules.non_redundant()) == 2
    assert len(rules.where(measures.improvement > 0)) == 0
