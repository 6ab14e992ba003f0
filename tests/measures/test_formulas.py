"""Each measure against its textbook definition, computed in exact fractions from the 2x2 table."""

import math
import pydoc
import re
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

import rulealg as ra
from rulealg import measures
from rulealg.measures.base import BUILT_IN_MEASURES
from tests.helpers import reference
from tests.helpers.contingency_tables import BILLION, make_rule_with_table
from tests.helpers.paths import ROOT

SUBGROUP_MEASURES = {
    "binomial",
    "log_p_value",
    "mean_shift",
    "p_value",
    "quality",
    "t",
    "target_mean",
    "target_std",
    "z",
}
UTILITY_MEASURES = {"utility", "average_utility"}


def apply_precisely(function, value):
    """Apply a method of `Decimal` to a fraction, with 70 digits."""
    with localcontext(Context(prec=70)):
        return Fraction(function(Decimal(value.numerator) / value.denominator))


def sqrt(value):
    return apply_precisely(Decimal.sqrt, value)


def log(value):
    return apply_precisely(Decimal.ln, value)


def compute_information(cells):
    return sum(observed * log(observed / expected) for observed, expected in cells if observed)


def compute_entropy(probability):
    return -sum(outcome * log(outcome) for outcome in (probability, 1 - probability) if outcome)


def get_definitions(a, b, c, d):
    """Return a function for the value of each measure on the table a, b, c, d, since some divide by 0."""
    n = a + b + c + d
    p_both, p_body_only, p_head_only, p_neither = (Fraction(cell, n) for cell in (a, b, c, d))
    p_body = p_both + p_body_only
    p_head = p_both + p_head_only
    cells = [  # each observed probability, and that under independence
        (p_both, p_body * p_head),
        (p_body_only, p_body * (1 - p_head)),
        (p_head_only, (1 - p_body) * p_head),
        (p_neither, (1 - p_body) * (1 - p_head)),
    ]
    chance_agreement = p_body * p_head + (1 - p_body) * (1 - p_head)
    surplus = n * (p_both - p_body * p_head)

    def compute_odds_ratio():
        return (p_both / p_body_only) / (p_head_only / p_neither)

    def compute_std_lift():
        min_lift = max(p_body + p_head - 1, Fraction(1, n)) / (p_body * p_head)
        max_lift = 1 / max(p_body, p_head)
        return (p_both / (p_body * p_head) - min_lift) / (max_lift - min_lift)

    return {
        "positives": lambda: a,
        "precision": lambda: p_both / p_body,
        "wracc": lambda: p_body * (p_both / p_body - p_head) if p_body else 0,
        "tpr": lambda: p_both / p_head,
        "fpr": lambda: p_body_only / (1 - p_head),
        "count": lambda: a,
        "body_only": lambda: b,
        "head_only": lambda: c,
        "neither": lambda: d,
        "body_count": lambda: a + b,
        "head_count": lambda: a + c,
        "size": lambda: 2,
        "body_size": lambda: 1,
        "head_size": lambda: 1,
        "support": lambda: p_both,
        "coverage": lambda: p_body,
        "rhs_support": lambda: p_head,
        "confidence": lambda: p_both / p_body,
        "lift": lambda: p_both / (p_body * p_head),
        "leverage": lambda: p_both - p_body * p_head,
        "conviction": lambda: (1 - p_head) / (1 - p_both / p_body),
        "added_value": lambda: p_both / p_body - p_head,
        "all_confidence": lambda: p_both / max(p_body, p_head),
        "boost": lambda: p_both / p_body / p_head,
        **dict.fromkeys(
            ["causal_confidence", "casual_confidence"], lambda: (p_both / p_body + p_neither / (1 - p_head)) / 2
        ),
        **dict.fromkeys(["accuracy", "causal_support", "casual_support"], lambda: p_both + p_neither),
        "balanced_accuracy": lambda: (p_both / p_head + p_neither / (1 - p_head)) / 2,
        "f_score": lambda: 2 / (p_body / p_both + p_head / p_both),
        "klosgen": lambda: sqrt(p_both) * (p_both / p_body - p_head),
        "netconf": lambda: (p_both - p_body * p_head) / (p_body * (1 - p_body)),
        "recall": lambda: p_both / p_head,
        "centered_confidence": lambda: p_both / p_body - p_head,
        "certainty": lambda: (p_both / p_body - p_head) / (1 - p_head),
        "chi_squared": lambda: n * sum((observed - expected) ** 2 / expected for observed, expected in cells),
        "collective_strength": lambda: (
            (p_both + p_neither) / chance_agreement * (1 - chance_agreement) / (1 - p_both - p_neither)
        ),
        "confirmed_confidence": lambda: p_both / p_body - p_body_only / p_body,
        "cosine": lambda: p_both / sqrt(p_body * p_head),
        "counterexample": lambda: 1 - p_body_only / p_both,
        "cross_support_ratio": lambda: min(p_body, p_head) / max(p_body, p_head),
        "doc": lambda: p_both / p_body - p_head_only / (1 - p_body),
        "gini": lambda: (
            (p_both**2 + p_body_only**2) / p_body
            + (p_head_only**2 + p_neither**2) / (1 - p_body)
            - p_head**2
            - (1 - p_head) ** 2
        ),
        "imbalance": lambda: abs(p_body - p_head) / (p_body + p_head - p_both),
        "implication_index": lambda: n * (p_body_only - p_body * (1 - p_head)) / sqrt(n * p_body * (1 - p_head)),
        "importance": lambda: log(Fraction(a + 1, a + b + 2) / Fraction(c + 1, c + d + 2)) / log(Fraction(10)),
        "improvement": lambda: p_both / p_body - p_head,
        "j_measure": lambda: compute_information(cells[:2]),
        "jaccard": lambda: p_both / (p_body + p_head - p_both),
        "kappa": lambda: (p_both + p_neither - chance_agreement) / (1 - chance_agreement),
        "kulczynski": lambda: (p_both / p_body + p_both / p_head) / 2,
        "lambda_": lambda: (
            (max(p_both, p_body_only) + max(p_head_only, p_neither) - max(p_head, 1 - p_head))
            / (1 - max(p_head, 1 - p_head))
        ),
        "laplace": lambda: Fraction(a + 1, a + b + 2),
        "least_contradiction": lambda: (p_both - p_body_only) / p_head,
        "lerman": lambda: surplus / sqrt(n * p_body * p_head),
        "lic": lambda: p_both / (p_body * p_head),
        "max_confidence": lambda: max(p_both / p_body, p_both / p_head),
        "mutual_information": lambda: (
            compute_information(cells) / min(compute_entropy(p_body), compute_entropy(p_head))
        ),
        "odds_ratio": compute_odds_ratio,
        "phi": lambda: (p_both - p_body * p_head) / sqrt(p_body * p_head * (1 - p_body) * (1 - p_head)),
        "ralambondrainy": lambda: p_body_only,
        "relative_risk": lambda: (p_both / p_body) / (p_head_only / (1 - p_body)),
        "rld": lambda: surplus / (surplus + min(b, c)) if surplus > 0 else surplus / (surplus - min(a, d)),
        "rule_power_factor": lambda: p_both * p_both / p_body,
        "sebag": lambda: p_both / p_body_only,
        "std_lift": compute_std_lift,
        "varying_liaison": lambda: p_both / (p_body * p_head) - 1,
        "yule_q": lambda: (compute_odds_ratio() - 1) / (compute_odds_ratio() + 1),
        "yule_y": lambda: (sqrt(compute_odds_ratio()) - 1) / (sqrt(compute_odds_ratio()) + 1),
        "zhangs_metric": lambda: (p_both - p_body * p_head) / max(p_both * (1 - p_body), p_body * (p_head - p_both)),
    }


TABLES = [
    *(table for table in product((0, 1, 5), repeat=4) if any(table)),
    (3, 2, 6, 4), (30, 7, 11, 52), (2, 40, 31, 9), (101, 99, 97, 103),
    (4_000_000, 1_000_000, 1_000_000, 4_000_000), (2_500_001, 2_500_000, 2_500_000, 2_499_999),
    (3 * BILLION + 1, 3 * BILLION, 3 * BILLION, 3 * BILLION - 1), (3 * BILLION, 2 * BILLION, 6 * BILLION, 4 * BILLION),
    (2, 1, 3, 50 * BILLION), (50 * BILLION, 1, 3, 2), (1, 7 * BILLION, 9 * BILLION, 2),
    (7 * BILLION, 0, 0, 5 * BILLION),
]  # fmt: skip


@pytest.mark.parametrize("table", TABLES, ids=str)
def test_measures_equal_their_definitions(table):
    rules = make_rule_with_table(*table)
    for name, definition in get_definitions(*table).items():
        actual = rules.measure(name)[0]
        try:
            expected = float(definition())
        except ZeroDivisionError:
            continue
        assert actual == pytest.approx(expected, rel=1e-12, abs=0), name


def test_every_measure_is_checked_listed_and_documented():
    # The tests of significance, utility mining and subgroups check the measures that have no definition here.
    p_value_measures = {"chi_squared_test", "fishers_exact_test", "hyper_confidence", "hyper_lift"}
    p_value_measures |= {"log_chi_squared_test", "log_fishers_exact_test"}
    checked_measures = set(get_definitions(1, 1, 1, 1)) | p_value_measures | UTILITY_MEASURES | SUBGROUP_MEASURES
    assert checked_measures == set(dir(measures))
    assert all(getattr(measures, name) is BUILT_IN_MEASURES[name] for name in dir(measures))
    page = (ROOT / "docs" / "measures.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)`( ↓)? \|", page.partition("## All measures")[2].partition("\n## ")[0], re.MULTILINE)
    assert {name: not arrow for name, arrow in rows} == {
        name: getattr(measures, name).descending for name in dir(measures)
    }


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ((2, 0, 1, 1), {"conviction": math.inf, "odds_ratio": math.inf, "sebag": math.inf, "yule_q": 1, "yule_y": 1}),
        ((2, 0, 2, 0), dict.fromkeys(["conviction", "certainty", "phi", "chi_squared", "yule_q"], math.nan)),
        ((0, 3, 2, 1), {"counterexample": -math.inf, "yule_q": -1, "rld": 1}),
        ((3, 0, 0, 4), {"collective_strength": math.inf, "relative_risk": math.inf, "phi": 1, "cosine": 1}),
        ((0, 0, 2, 1), dict.fromkeys(["confidence", "lift", "improvement", "boost", "hyper_lift"], math.nan)),
        ((3, 2, 6, 4), {"lift": 1, "collective_strength": 1, "boost": 1, "improvement": 0, "mutual_information": 0}),
    ],
)
def test_edge_values_are_exact(table, expected):
    np.testing.assert_equal({name: make_rule_with_table(*table).measure(name)[0] for name in expected}, expected)


def test_thresholds_are_met_exactly():
    assert len(make_rule_with_table(3, 2, 6, 4).where(ra.lift > 1)) == 0
    rules = make_rule_with_table(3, 7, 1, 9)
    assert len(rules.where(measures.added_value >= 0.1)) == 1  # 0.3 - 0.2 is under 0.1 in floats
    assert len(rules.where(measures.improvement >= 0.1)) == 1
    assert len(rules.where((measures.boost >= 1.5) & (measures.lic >= 1.5))) == 1
    scaled_rules = make_rule_with_table(3 * BILLION, 7 * BILLION, BILLION, 9 * BILLION)
    assert len(scaled_rules.where(measures.improvement >= 0.1)) == 1


@pytest.mark.parametrize("name", sorted(set(dir(measures)) - UTILITY_MEASURES - SUBGROUP_MEASURES))
def test_no_rules_and_no_transactions(name):
    assert reference.make_letter_database("a, b").rules(0.9).measure(name).shape == (0,)
    db = reference.make_letter_database("ab")
    assert db.rules(0).on(db - db).measure(name).shape == (2,)


@given(reference.baskets)
@settings(max_examples=40)
def test_itemset_measures(baskets):
    n = len(baskets)
    for itemset in ra.Database.from_baskets(baskets).itemsets(min_count=1):
        item_counts = [reference.count_containing_baskets(baskets, [label]) for label in itemset.labels]
        assert itemset.lift == float(
            Fraction(itemset.count, n) / math.prod(Fraction(count, n) for count in item_counts)
        )
        assert itemset.all_confidence == itemset.count / max(item_counts)
        assert itemset.cross_support_ratio == min(item_counts) / max(item_counts)


def test_itemset_lift_at_the_extremes():
    baskets = reference.list_subsets("abc")
    odds = {"a": (100_003, 7), "b": (11, 30_011), "c": (1_013, 997)}
    weights = [math.prod(odds[label][label in basket] for label in "abc") for basket in [*baskets, ()]]
    independent = ra.Database.from_baskets([*map(list, baskets), []], weights=weights)
    assert independent.itemsets(0).measure("lift").tolist() == [1] * 7
    rare = ra.Database.from_baskets([range(70), [], ["x"]], weights=[1, 10**6, 1])
    sets = ra.Itemsets.of([ra.itemset(range(70)), ra.itemset(0, "x"), ra.itemset(0, "absent")], rare, strict=False)
    np.testing.assert_equal(sets.measure("lift"), [math.inf, 0, math.nan])
    assert len(rare.itemsets(0.9).measure("lift")) == 0


def test_measures_of_rules_refuse_itemsets():
    itemsets = reference.make_letter_database("ab, a").itemsets(0)
    itemset_measures = {"count", "size", "support", "lift", "all_confidence", "cross_support_ratio"}
    assert {name for name in dir(measures) if hasattr(itemsets[0], name)} == itemset_measures
    for name in set(dir(measures)) - itemset_measures - UTILITY_MEASURES - SUBGROUP_MEASURES:
        with pytest.raises(ra.InvalidType, match="takes rules"):
            itemsets.measure(name)


@pytest.mark.parametrize("name", dir(measures))
def test_help_shows_the_formula_and_the_range(name):
    text = " ".join(pydoc.render_doc(getattr(measures, name)).split())
    assert re.search(r"Formula: ``.+``\. Range: ", text)
    assert ("Lower is better." in text) == (not getattr(measures, name).descending)
