"""Comparing the same patterns on two databases."""

from fractions import Fraction

import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from tests.helpers import reference

RULE_A_B = reference.make_letter_rule("a", "b")


def compute_confidence(rule, baskets):
    """Return the exact confidence, or None if the body does not occur."""
    body_count = reference.count_containing_baskets(baskets, rule.body.labels)
    return (
        Fraction(reference.count_containing_baskets(baskets, (rule.body | rule.head).labels), body_count)
        if body_count
        else None
    )


@given(reference.baskets, reference.baskets, st.sampled_from([1, 1.5, 3]), st.sampled_from(["0", "0.1", "0.5"]))
@settings(max_examples=40)
def test_emerged_and_faded_equal_their_definitions(first_baskets, second_baskets, factor, difference_text):
    baskets_before = [basket[:3] for basket in first_baskets] + [["a"]]
    baskets_after = [basket[:3] for basket in second_baskets] + [["a"]]
    before = ra.Database.from_baskets(baskets_before)
    after = ra.Database.from_baskets(baskets_after)
    rules = ra.Database.from_baskets(baskets_before + baskets_after).rules(0)
    difference = Fraction(difference_text)

    def has_improved(rule, old_baskets, new_baskets):
        old = compute_confidence(rule, old_baskets)
        new = compute_confidence(rule, new_baskets)
        return new and (old is None or (new > old and new >= Fraction(factor) * old and new - old >= difference))

    comparison = rules.compare(before, after, by="confidence")
    emerged = comparison.emerged(factor, difference=float(difference))
    faded = comparison.faded(factor, difference=float(difference))
    assert set(emerged) == {rule for rule in rules if has_improved(rule, baskets_before, baskets_after)}
    assert set(faded) == {rule for rule in rules if has_improved(rule, baskets_after, baskets_before)}
    assert reference.to_count_dict(emerged) == reference.to_count_dict(emerged.on(after))
    assert reference.to_count_dict(faded) == reference.to_count_dict(faded.on(before))


@pytest.fixture(scope="module")
def databases():
    return reference.make_letter_database("ab, cd*4, e*5"), reference.make_letter_database("ab*3, cd, ef, e*5")


@pytest.fixture(scope="module")
def rules(databases):
    _, after = databases
    return ra.Rules.of([reference.make_letter_rule("e", "f"), RULE_A_B, reference.make_letter_rule("c", "d")], after)


def test_factor_is_inclusive_and_the_largest_change_comes_first(rules, databases):
    assert list(rules.compare(*databases).emerged(3)) == [RULE_A_B, rules[0]]  # 0.3 / 0.1 is under 3 in floats


def test_text_and_frames(rules, databases):
    comparison = rules.compare(*databases)
    assert repr(comparison).splitlines()[:2] == ["3 rules by support, in 10 and then 10 transactions", "2 emerged"]
    assert "0 faded" in repr(rules[:0].compare(*databases))
    frame = comparison.to_pandas()
    assert list(frame) == comparison.to_polars().columns
    assert frame.iloc[2].tolist() == [("c",), ("d",), 4, 1, 0.4, 0.1, pytest.approx(-0.3), 0.25]


def test_measures_whose_lowest_value_is_best(rules, databases):
    assert list(rules.compare(*databases, by="body_only").emerged()) == []
    assert list(rules.compare(*databases, by="fishers_exact_test").emerged(2)) == [RULE_A_B]


def test_itemsets_are_compared(rules, databases):
    assert [itemset.labels for itemset in rules.itemsets().compare(*databases).faded()] == [{"c", "d"}]


def test_invalid_factor_is_an_error(rules, databases):
    with pytest.raises(ra.InvalidValue, match="factor"):
        rules.compare(*databases).emerged(0.5)
    with pytest.raises(ra.InvalidValue, match="difference="):
        rules.compare(*databases, by=-ra.support).faded(2)
