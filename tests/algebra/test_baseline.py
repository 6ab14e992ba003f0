"""Lift and related measures compare rules with independent items under the rules' own conditions."""

import sqlite3
from contextlib import closing
from itertools import product
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import brentq

import rulealg as ra
from rulealg import agg, body_col, col, has, head_col
from rulealg.algebra import counting
from tests.helpers.paths import ROOT
from tests.helpers.released_samples import build_purchases, read_sample

WITHIN_30_DAYS = {"cluster_by": "day", "cluster_having": (head_col("day") - body_col("day")).between(1, 30)}
ANY_LATER_DAY = {"cluster_by": "day", "cluster_having": body_col("day") < head_col("day")}
PAIRS = {"min_count": 1, "body_size": 1, "head_size": 1}
CHARCOAL_THEN_STEAK = ra.body_contains("charcoal") & ra.head_contains("steak")


def make_database(rows, **options):
    columns = dict(zip(["customer", "day", "item", "weight"], map(list, zip(*rows))))
    return ra.Database.from_table(columns, "customer", "item", **options)


def make_barbecue_rows(charcoal_share, other_visit_count):
    """Everyone buys steak twice a year, and half of those who buy charcoal also buy it five days later."""
    random = np.random.default_rng(0)
    rows = []
    for customer in range(1500):
        rows += [(customer, day, "steak") for day in random.integers(0, 365, 2).tolist()]
        rows += [(customer, day, "bread") for day in random.integers(0, 365, other_visit_count).tolist()]
        if random.random() < charcoal_share:
            day = int(random.integers(0, 360))
            rows.append((customer, day, "charcoal"))
            if random.random() < 0.5:
                rows.append((customer, day + 5, "steak"))
    return rows


@pytest.mark.parametrize(("charcoal_share", "other_visit_count"), [(1, 0), (0.3, 0), (1, 12), (0.3, 12)])
def test_a_head_that_follows_the_body_has_a_high_lift(charcoal_share, other_visit_count):
    db = make_database(make_barbecue_rows(charcoal_share, other_visit_count))
    (rule,) = db.rules(**PAIRS, **WITHIN_30_DAYS, where=CHARCOAL_THEN_STEAK)
    assert rule.confidence == pytest.approx(0.58, abs=0.05)
    assert rule.lift > 2
    expected_confidence = rule.confidence / rule.lift
    assert rule.added_value == pytest.approx(rule.confidence - expected_confidence)
    assert rule.leverage == pytest.approx(rule.coverage * rule.added_value)
    assert rule.conviction == pytest.approx((1 - expected_confidence) / (1 - rule.confidence))


@pytest.mark.parametrize("conditions", [WITHIN_30_DAYS, ANY_LATER_DAY], ids=["window", "order"])
def test_independent_items_have_a_lift_near_one(conditions):
    random = np.random.default_rng(0)
    customers = np.repeat(np.arange(20_000), random.integers(1, 25, 20_000))
    days = random.integers(0, 365, len(customers))
    visits, items = np.nonzero(random.random((len(customers), 4)) < [0.04, 0.1, 0.4, 0.8])
    db = ra.Database.from_table({"customer": customers[visits], "day": days[visits], "item": items}, "customer", "item")
    lifts = db.rules(**PAIRS, **conditions).measure("lift")
    assert len(lifts) == 12
    np.testing.assert_allclose(lifts, 1, atol=0.08)


def compute_expected_confidence(rows, rule):
    """Compute the baseline from its definition, for a condition that the head comes later."""
    baskets = {}
    for customer, day, item, weight in rows:
        baskets.setdefault((customer, weight), {}).setdefault(day, set()).add(item)
    weights = np.array([weight for _, weight in baskets])
    sizes = np.array(list(map(len, baskets.values())))
    body_days = np.array([sum(rule.body.labels <= items for items in days.values()) for days in baskets.values()])
    opportunities = np.array([
        len({day for day, later in product(days, days) if day < later and rule.head.labels <= days[later]})
        for days in baskets.values()
    ])  # fmt: skip

    def count_hits(probability, trials):
        return weights @ (1 - (1 - probability) ** trials)

    def compute_excess(probability):
        mean = weights @ body_days / (weights @ (body_days > 0))
        return probability * (weights @ sizes) / count_hits(probability, sizes) - mean

    low, high = 1e-7, 1
    if compute_excess(low) < -1e-6 and compute_excess(high) > 0:
        fitted = brentq(compute_excess, low, high)
    else:
        fitted = high if body_days.max() > 1 else low
    return count_hits(fitted, opportunities) / count_hits(fitted, sizes)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4), st.sampled_from("abc")), min_size=1, max_size=25))
@settings(max_examples=50)
def test_the_baseline_equals_its_definition(rows):
    rows = [(*row, row[0] % 2 + 1) for row in rows]
    rules = make_database(rows, weights="weight").rules(min_count=1, **ANY_LATER_DAY)
    expected = [rule.confidence / compute_expected_confidence(rows, rule) for rule in rules]
    np.testing.assert_allclose(rules.measure("lift"), expected, rtol=1e-5)


def test_the_baseline_stays_with_each_rule():
    db = make_database(make_barbecue_rows(0.3, 3))
    rules = db.rules(**PAIRS, **WITHIN_30_DAYS).sort()
    with closing(sqlite3.connect(":memory:")) as connection:
        rules.to_sql(connection, "rules")
        from_sql = ra.read_sql(connection, "rules")
    for same_rules in (from_sql, rules[3:] | rules[:3], rules.on(db), ra.Rules.of(rules, db), rules.sort("count")):
        np.testing.assert_allclose(same_rules.sort().measure("lift"), rules.measure("lift"), rtol=1e-12)
    assert rules[2].on(db).lift == pytest.approx(rules[2].lift, rel=1e-12)


def test_transactions_that_fail_having_do_not_make_items_dependent():
    transactions, items = np.nonzero(np.random.default_rng(0).random((4000, 8)) < 0.4)
    columns = {"key": transactions, "item": items, "region": np.where(transactions % 2, "north", "south")}
    db = ra.Database.from_table(columns, "key", "item")
    northern = db.where(col("region") == "north")
    options = {"min_count": 10, "body_size": (1, 2), "head_size": 1}
    having = has(col("region") == "north")
    rules = db.rules(**options, having=having).sort()
    expected = northern.rules(**options).sort()
    for name in ("lift", "leverage", "conviction", "phi", "fishers_exact_test", "improvement", "neither"):
        np.testing.assert_array_equal(rules.measure(name), expected.measure(name))
    np.testing.assert_array_equal(rules.measure("support"), expected.measure("count") / len(db))
    assert len(rules.significant()) == 0
    assert db.rules(**options, having=having, where=ra.lift > 1.05) == rules.where(ra.lift > 1.05)
    best = db.rules(**options, having=having, top=3, by="leverage")
    np.testing.assert_array_equal(best.measure("leverage"), expected.top(3, "leverage").measure("leverage"))


@pytest.mark.parametrize(
    "conditions",
    [
        {"condition": body_col("day") < head_col("day")},
        {"cluster_by": "day", "cluster_having": agg.count(body_col("item")) > 0},
    ],
)
def test_lift_is_undefined_where_conditions_test_the_rows_of_items(conditions, tmp_path):
    rules = make_database([(1, 1, "charcoal"), (1, 2, "steak")]).rules(**PAIRS, **conditions)
    for name in ("lift", "leverage", "conviction", "added_value"):
        with pytest.raises(ra.InvalidValue, match=r"independent items, which is not defined.*cluster_by"):
            rules.measure(name)
    assert list(rules.to_pandas()) == ["body", "head", "count", "support", "confidence"]
    assert "lift" not in repr(rules)
    assert ra.explore(rules, tmp_path / "rules.html").exists()
    for draw in (ra.plot.scatter, ra.plot.graph, ra.plot.grouped_matrix):
        assert "lift" not in " ".join(axes.get_ylabel() for axes in draw(rules).axes)


def test_rules_stored_without_a_baseline_need_their_data_for_lift():
    rules = read_sample(ROOT / "tests" / "samples" / "0.2.0" / "rules-with-having.rulealg")
    assert "confidence" in repr(rules)
    with pytest.raises(ra.NoData, match=r"baseline.*\.on\(db\)"):
        rules.measure("lift")
    assert np.isfinite(rules.on(build_purchases()).measure("lift")).all()


def test_the_baseline_is_counted_once_and_only_for_a_measure_that_needs_it(monkeypatch):
    collect = Mock(wraps=counting.collect_cluster_statistics)
    monkeypatch.setattr(counting, "collect_cluster_statistics", collect)
    db = make_database(make_barbecue_rows(1, 3))
    rules = db.rules(**PAIRS, **WITHIN_30_DAYS).sort()
    rules[0].violated_by(db)
    assert collect.call_count == 0
    assert rules[1:][1:].measure("lift").tolist() == rules.measure("lift")[2:].tolist()
    assert collect.call_count == 1
