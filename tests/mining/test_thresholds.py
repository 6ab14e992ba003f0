"""Thresholds are inclusive and exact. In the shorthand for baskets, `ab*7` is seven baskets {a, b}."""

import math
from fractions import Fraction

from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, itemset
from tests.helpers.reference import make_letter_database, make_letter_rule


def test_support_threshold_is_inclusive():
    assert itemset("a", "b") in make_letter_database("ab*7, c*93").itemsets(0.07)


@given(st.integers(1, 10**9), st.integers(1, 10**9))
def test_support_threshold_is_exact_for_any_counts(count, other_count):
    db = Database.from_baskets([["a"], []], weights=[count, other_count])
    support = count / (count + other_count)
    assert len(db.itemsets(support)) == len(db.itemsets(0, where=ra.support >= support)) == 1
    assert len(db.itemsets(math.nextafter(support, 1))) == len(db.itemsets(0, where=ra.support > support)) == 0


def test_confidence_threshold_is_inclusive():
    assert make_letter_rule("a", "b") in make_letter_database("ab*4, a, c").rules(0, 0.8)


def test_independent_items_have_lift_of_exactly_one():
    rules = make_letter_database("ab*3, a*2, b*6, c*4").rules(0)
    assert rules.measure("lift").tolist() == [1, 1]
    assert rules.measure("leverage").tolist() == [0, 0]
    assert len(rules.where(ra.lift > 1)) == 0


@given(st.lists(st.integers(1, 10**6) | st.integers(1, 10**14), min_size=4, max_size=4))
def test_measures_are_one_division_of_integers(weights):
    db = Database.from_baskets([["a", "b"], ["a"], ["b"], []], weights=weights)
    count, body_only_count, head_only_count, _ = weights
    total = sum(weights)
    body_count = count + body_only_count
    head_count = count + head_only_count
    a_to_b = make_letter_rule("a", "b").on(db)
    assert (a_to_b.count, a_to_b.support, a_to_b.confidence) == (count, count / total, count / body_count)
    assert a_to_b.lift == float(Fraction(count * total, body_count * head_count))
    assert a_to_b.leverage == float(Fraction(count, total) - Fraction(body_count * head_count, total * total))
    assert a_to_b.conviction == float((1 - Fraction(head_count, total)) / (1 - Fraction(count, body_count)))
