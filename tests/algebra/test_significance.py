"""Tests of independence and their corrections for multiple testing."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

import rulealg as ra
from rulealg import measures
from tests.helpers import reference
from tests.helpers.contingency_tables import BILLION, make_rule_with_table


@pytest.fixture(scope="module")
def rules():
    """Independent items, a positively correlated pair and a negatively correlated pair."""
    matrix = np.random.default_rng(0).random((400, 6)) < [0.5, 0.3, 0.4, 0.7, 0.1, 0.5]
    matrix[:120, 1] = matrix[:120, 0]
    matrix[:150, 3] = ~matrix[:150, 2]
    return ra.Database.from_onehot(matrix).rules(min_count=1, head_size=1)


def get_contingency_tables(rules):
    return [[[rule.count, rule.body_only], [rule.head_only, rule.neither]] for rule in rules]


def compute_exact_tail(a, b, c, d):
    """Return the upper hypergeometric tail of the 2x2 table [[a, b], [c, d]], as a fraction."""
    table_count = sum(math.comb(a + b, a + shift) * math.comb(c + d, c - shift) for shift in range(min(b, c) + 1))
    return Fraction(table_count, math.comb(a + b + c + d, a + c))


@pytest.mark.parametrize("alternative", ["greater", "less"])
def test_fisher_equals_scipy(rules, alternative):
    expected = np.array([stats.fisher_exact(table, alternative).pvalue for table in get_contingency_tables(rules)])
    p_values = rules.measure(measures.fishers_exact_test.using(alternative=alternative))
    np.testing.assert_allclose(p_values, expected, rtol=1e-11)
    hyper_confidences = rules.measure(measures.hyper_confidence.using(alternative=alternative))
    np.testing.assert_allclose(hyper_confidences, 1 - expected, atol=1e-12)


def test_chi_squared_equals_scipy(rules):
    results = [stats.chi2_contingency(table, correction=False)[:2] for table in get_contingency_tables(rules)]
    statistics, p_values = np.array(results).T
    np.testing.assert_allclose(rules.measure("chi_squared"), statistics, rtol=1e-9, atol=1e-20)
    np.testing.assert_allclose(rules.p_values("none", test="chi_squared"), p_values, rtol=1e-9)
    upper_tails = np.where(rules.measure("lift") > 1, p_values / 2, 1 - p_values / 2)
    test = measures.chi_squared_test
    np.testing.assert_allclose(rules.measure(test.using(alternative="greater")), upper_tails, rtol=1e-9)
    np.testing.assert_allclose(rules.measure(test.using(alternative="less")), 1 - upper_tails, atol=1e-12)


@pytest.mark.parametrize("quantile", [0.011, 0.51, 0.99, 0.999999])
def test_hyper_lift_equals_scipy(rules, quantile):
    quantile_counts = stats.hypergeom.ppf(quantile, 400, rules.measure("body_count"), rules.measure("head_count"))
    with np.errstate(divide="ignore"):
        expected = rules.measure("count") / quantile_counts
    np.testing.assert_array_equal(rules.measure(measures.hyper_lift.using(quantile=quantile)), expected)


@given(st.tuples(*[st.integers(0, 40)] * 4).filter(any))
@settings(max_examples=60)
def test_tails_equal_exact_sums(table):
    rule = make_rule_with_table(*table)[0]
    tail = compute_exact_tail(*table)
    assert rule.fishers_exact_test == pytest.approx(float(tail), rel=1e-12, abs=0)
    assert rule.hyper_confidence == pytest.approx(float(1 - tail), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "table", [(500, 0, 0, 500), (760, 60, 70, 750), (33, 2, 3, 10 * BILLION), (10 * BILLION, 2, 33, 30)]
)
def test_tiny_p_values_keep_their_precision(table):
    expected = float(compute_exact_tail(*table))
    assert 1e-310 < expected < 1e-200
    assert make_rule_with_table(*table)[0].fishers_exact_test == pytest.approx(expected, rel=1e-11, abs=0)


def test_tests_on_billions_of_transactions():
    assert make_rule_with_table(685, 0, 0, 685)[0].chi_squared_test == pytest.approx(
        stats.chi2.sf(1370, 1), rel=1e-11, abs=0
    )
    shift = 100_000  # 4 standard deviations; this symmetric table is almost normal
    rule = make_rule_with_table(*(5 * BILLION // 2 + sign * shift for sign in (1, -1, -1, 1)))[0]
    assert rule.chi_squared == pytest.approx(16)
    assert rule.fishers_exact_test == pytest.approx(stats.norm.sf((shift - 0.5) / 25_000), rel=1e-7)
    assert rule.count / rule.hyper_lift == pytest.approx(2.5 * BILLION + 25_000 * stats.norm.ppf(0.99), abs=1)


def find_rejected_indices(p_values, alpha, correction, test_count):
    """Return the hypotheses that each procedure rejects, by its textbook definition."""
    order = sorted(range(len(p_values)), key=p_values.__getitem__)
    ranked = list(enumerate(sorted(p_values)))
    rejection_count = {
        "none": sum(p <= alpha for p in p_values),
        "bonferroni": sum(p <= alpha / test_count for p in p_values),
        "holm": next((rank for rank, p in ranked if p > alpha / (test_count - rank)), len(p_values)),
        "benjamini_hochberg": max((rank + 1 for rank, p in ranked if p <= alpha * (rank + 1) / test_count), default=0),
    }[correction]
    return sorted(order[:rejection_count])


@pytest.mark.parametrize("correction", ["none", "bonferroni", "holm", "benjamini_hochberg"])
@given(
    st.lists(st.tuples(st.sampled_from(reference.list_subsets("abcd")), st.integers(1, 9)), min_size=1),
    st.integers(0, 30),
)
@settings(max_examples=25)
def test_significant_equals_the_textbook_procedures(correction, weighted_baskets, extra_test_count):
    baskets, weights = zip(*weighted_baskets)
    rules = ra.Database.from_baskets(list(map(list, baskets)), weights=list(weights)).rules(0)
    p_values = [compute_exact_tail(*top_row, *bottom_row) for top_row, bottom_row in get_contingency_tables(rules)]
    test_count = len(rules) + extra_test_count
    expected = [rules[index] for index in find_rejected_indices(p_values, Fraction(1, 4), correction, test_count)]
    assert list(rules.significant(0.25, correction, tests=test_count)) == expected


def test_adjusted_p_values(rules):
    unadjusted = rules.p_values(None)
    adjusted = rules.p_values("benjamini-hochberg", tests=len(rules))
    np.testing.assert_allclose(adjusted, stats.false_discovery_control(unadjusted), rtol=1e-12)
    np.testing.assert_array_equal(rules.p_values("bonferroni", tests=2**70), np.minimum(unadjusted * 2.0**70, 1))
    assert 0 < len(rules.significant()) < len(rules.significant(correction="bh")) < len(rules)
    substitutes = rules.significant(test=measures.fishers_exact_test.using(alternative="less"))
    assert reference.make_letter_rule([2], [3]) in substitutes
    assert len(substitutes.where(ra.lift >= 1)) == 0


def test_alpha_is_inclusive_and_nan_is_never_significant():
    assert len(make_rule_with_table(3, 0, 0, 3).significant(0.05)) == 1  # p is 1/20
    rules = reference.make_letter_database("abu*20, u*20").rules(0)
    for correction in ("none", "bonferroni", "holm", "bh"):
        assert rules.significant(correction=correction, test="chi_squared") == rules.where(ra.lift > 1)
        assert len(rules[:0].significant(correction=correction)) == 0


@pytest.mark.parametrize(
    "arguments",
    [{"alpha": 5}, {"alpha": "0.05"}, {"correction": "sidak"}, {"test": "t"}, {"test": ra.count}, {"tests": 3},
     {"tests": 1e6 + 0.5}, {"tests": 10**400}],
    ids=lambda arguments: str(arguments)[:30],
)  # fmt: skip
def test_errors_name_the_invalid_argument(rules, arguments):
    with pytest.raises(ra.InvalidValue, match=next(iter(arguments))):
        rules.significant(**arguments)
