"""Ranking by p-values that underflow to 0, or round to 1."""

import math
import pickle

import numpy as np
import pytest
from scipy import special, stats

import rulealg as ra
from rulealg import col, measures
from rulealg.cli.main import main
from tests.helpers import clusters, reference
from tests.helpers.contingency_tables import make_rule_with_table

FISHER = measures.fishers_exact_test
ASCENDING_MEASURES = [
    FISHER,
    measures.log_fishers_exact_test,
    measures.chi_squared_test,
    measures.log_chi_squared_test,
    FISHER.named("p"),
    FISHER.using(alternative="greater"),
    measures.chi_squared_test.using(alternative="greater"),
    1000 * FISHER,
    (FISHER / 2).named("half") ** 2,
    pickle.loads(pickle.dumps(FISHER.using(alternative="greater").named("p"))),
]
DESCENDING_MEASURES = [measures.hyper_confidence, 100 * measures.hyper_confidence, 1 - FISHER, -FISHER, 1 / FISHER]
STRONG_RULE = reference.make_letter_rule("c", "d")
WEAK_RULE = reference.make_letter_rule("a", "b")


def make_weighted_database(weight_by_basket):
    return ra.Database.from_baskets(list(map(list, weight_by_basket)), weights=list(weight_by_basket.values()))


def compute_log_p(rule, transaction_count):
    return stats.hypergeom.logsf(rule.count - 1, transaction_count, rule.body_count, rule.head_count)


@pytest.fixture(scope="module")
def db():
    """All p-values underflow, and the most significant rules have the lowest count."""
    return make_weighted_database({"ab": 9000, "a": 3000, "b": 3000, "cd": 8000, "": 20_000})


@pytest.mark.parametrize("table", [(3000, 10, 20, 4000), (3, 2, 6, 4), (2, 40, 31, 9), (0, 1, 1, 1)], ids=str)
def test_logarithms_equal_scipy(table):
    (rule,) = rules = make_rule_with_table(*table)
    assert rule.log_fishers_exact_test == pytest.approx(compute_log_p(rule, sum(table)), rel=1e-10, abs=1e-12)
    z = math.sqrt(sum(table)) * rule.phi
    assert rule.log_chi_squared_test == pytest.approx(math.log(2) + special.log_ndtr(-abs(z)), abs=1e-15, rel=1e-12)
    for alternative, expected in (("greater", special.log_ndtr(-z)), ("less", special.log_ndtr(z))):
        assert rules.measure(measures.log_chi_squared_test.using(alternative=alternative))[0] == pytest.approx(expected)


@pytest.mark.parametrize("by", ASCENDING_MEASURES + DESCENDING_MEASURES, ids=str)
def test_sorting_and_mining_rank_by_log_p(db, by):
    rules = db.rules(0)
    assert rules.measure(FISHER).tolist() == [0] * 4
    assert rules.sort(by)[0] == rules.top(1, by)[0] == db.rules(min_count=1, top=1, by=by)[0] == STRONG_RULE
    assert rules.top(1, by, descending=not by.descending)[0] == WEAK_RULE


def test_the_command_line_ranks_by_log_p(db, tmp_path):
    saved_path = tmp_path / "rules.rulealg"
    db.rules(0).save(saved_path)
    for flags, expected in (([], STRONG_RULE), (["--reverse"], WEAK_RULE)):
        options = ["--sort", "fishers_exact_test", "--top", "1", *flags]
        output_path = tmp_path / f"top{len(flags)}.rulealg"
        with pytest.raises(SystemExit):
            main(["show", str(saved_path), *options, "-o", str(output_path)])
        assert list(ra.load(output_path)) == [expected]


@pytest.mark.slow
def test_scan_table_ranks_by_log_p(tmp_path):
    baskets = ["ab"] * 9000 + ["a", "b"] * 3000 + ["cd"] * 8000 + [""] * 20_000
    frame = clusters.make_long_table(baskets)
    with clusters.start_test_cluster() as client:
        scanned, _ = clusters.make_database_pair(frame, tmp_path / "parts", client, *frame.columns)
        (best,) = scanned.rules(0.1, top=1, by="fishers_exact_test")
    assert (best.body.labels, best.head.labels) == (STRONG_RULE.body.labels, STRONG_RULE.head.labels)


def test_p_values_that_round_to_one_are_ranked():
    db = make_weighted_database({"ab": 2, "a": 9000, "b": 9000, "cd": 1, "c": 30_000, "d": 30_000})
    rules = ra.Rules.of([WEAK_RULE, STRONG_RULE], db)
    assert rules.measure(FISHER).tolist() == [1, 1]
    assert rules.sort(FISHER, descending=True)[0] == STRONG_RULE


def test_arithmetic_that_is_not_monotonic_ranks_by_its_values(db):
    rules = db.rules(0)
    assert rules.top(1, measures.log_fishers_exact_test**2, descending=True)[0] == STRONG_RULE
    assert rules.top(1, 0 * FISHER)[0] == WEAK_RULE


@pytest.mark.parametrize("by", [FISHER, measures.chi_squared_test, measures.hyper_confidence], ids=str)
def test_pruning_and_recommending_rank_by_log_p(by):
    db = make_weighted_database({"abc": 8000, "a": 2000, "b": 6000, "": 40_000})
    general = reference.make_letter_rule("b", "c")
    specific = reference.make_letter_rule("ab", "c")
    rules = ra.Rules.of([general, specific], db)
    assert list(rules.non_redundant(by)) == [general, specific]
    assert rules.measure(measures.improvement.using(by=by))[1] > 0
    assert ra.Rules.of([reference.make_letter_rule("a", "bc"), specific], db).one_per_itemset(by)[0] == specific
    rules_from_c = [reference.make_letter_rule("c", "a"), reference.make_letter_rule("c", "b")]
    assert ra.Rules.of(rules_from_c, db).recommend(["c"], by=by) == ["a", "b"]
    swapped = make_weighted_database({"abc": 8000, "a": 6000, "b": 2000, "": 40_000})
    assert ra.Rules.of(rules_from_c, swapped).recommend(["c"], by=by) == ["b", "a"]


def test_improvement_and_boost_compare_log_p():
    db = make_weighted_database({"abc": 8000, "a": 20, "b": 6000, "": 40_000})
    rules = ra.Rules.of(
        [
            reference.make_letter_rule("ab", "c"),
            reference.make_letter_rule("a", "c"),
            reference.make_letter_rule("b", "c"),
        ],
        db,
    )
    specific, best_simpler, other = (compute_log_p(rule, 54_020) for rule in rules)
    expected = [best_simpler - specific, -best_simpler, -other]
    assert rules.measure(measures.improvement.using(by=FISHER)) == pytest.approx(expected)
    assert rules.measure(measures.boost.using(by=FISHER)) == pytest.approx([math.exp(expected[0]), math.inf, math.inf])
    assert rules[::-1].top(1, measures.boost.using(by=FISHER))[0] == rules[1]


@pytest.mark.parametrize("by", [FISHER, measures.hyper_confidence, measures.log_fishers_exact_test], ids=str)
def test_compare_ranks_by_log_p(db, by):
    after = make_weighted_database({"ab": 9010, "a": 2990, "b": 2990, "cd": 9000, "": 19_010})
    comparison = ra.Rules.of([WEAK_RULE, STRONG_RULE], db).compare(db, after, by)
    assert list(comparison.emerged()) == [STRONG_RULE, WEAK_RULE]
    assert len(comparison.faded()) == 0


def test_compare_divides_p_values_that_underflow(db):
    after = make_weighted_database({"ab": 9010, "a": 2990, "b": 2990, "cd": 8000, "": 20_010})
    comparison = ra.Rules.of([WEAK_RULE], db).compare(db, after, FISHER)
    ratio = math.exp(compute_log_p(comparison.after[0], 43_000) - compute_log_p(comparison.before[0], 43_000))
    assert comparison.growth[0] == pytest.approx(ratio, rel=1e-6, abs=0)
    assert len(comparison.emerged(0.5 / ratio)) == 1
    assert len(comparison.emerged(2 / ratio)) == 0


@pytest.mark.parametrize("search", ["exact", "beam"])
@pytest.mark.parametrize("target", [col("y") == 1, "y"], ids=["class", "number"])
@pytest.mark.parametrize(("direction", "expected"), [("higher", "pure"), ("lower", "none"), ("both", "none")])
def test_subgroups_rank_by_log_p(search, target, direction, expected):
    table = {
        "x": ["pure", "mixed", "mixed", "none", "low", "low"],
        "y": [1, 1, 0, 0, 0, 1],
        "weight": [30_000, 32_000, 8000, 40_000, 36_000, 9000],
    }
    db = ra.Database.from_table(table, weights="weight")
    subgroups = db.subgroups(target, quality="p_value", direction=direction, search=search, top=2, items="x")
    assert subgroups.measure("p_value").tolist() == [0, 0]
    assert subgroups[0].description == ra.itemset(ra.item("x", expected))
    assert subgroups.measure("quality").tolist() == (-subgroups.measure("log_p_value")).tolist()
    assert subgroups[0].quality > subgroups[1].quality > 745
    assert list(subgroups[::-1].sort("p_value")) == list(subgroups)


def test_log_p_value_of_subgroups_is_the_logarithm():
    random = np.random.default_rng(0)
    db = ra.Database.from_table({"x": random.integers(0, 6, 200), "y": random.integers(0, 3, 200)})
    for target in ("y", col("y") == 1):
        for direction in ("higher", "lower", "both"):
            subgroups = db.subgroups(target, direction=direction, top=None)
            np.testing.assert_allclose(np.exp(subgroups.measure("log_p_value")), subgroups.measure("p_value"))


def test_most_significant_mushroom_rules(data):
    db = ra.read_baskets(data / "baskets" / "mushroom.dat")
    rules = db.rules(0.3, head_size=1, top=100, by="fishers_exact_test")
    log_p = rules.measure("log_fishers_exact_test")
    assert (log_p[0], log_p[-1]) == pytest.approx((-4102.8186, -3281.2070), abs=1e-4)
    assert list(rules) == list(db.rules(0.3, head_size=1).top(100, "fishers_exact_test"))
