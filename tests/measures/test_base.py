"""Configuring, naming and defining measures."""

import pickle

import pytest

import rulealg as ra
from rulealg import measures
from rulealg.measures.base import iterate_formulas
from tests.helpers import reference
from tests.helpers.contingency_tables import RULE_A_TO_B, make_rule_with_table


def test_using_sets_parameters():
    rules = make_rule_with_table(30, 10, 20, 40)
    assert rules.measure(measures.laplace.using(k=5))[0] == 31 / 45
    assert rules.measure(measures.std_lift.using(min_support=0.2))[0] == pytest.approx(0.5)
    assert rules.measure(measures.std_lift.using(min_support=0.1, min_confidence=0.7))[0] == pytest.approx(1 / 6)
    by_lift = measures.improvement.using(by=ra.lift)
    assert rules.measure(by_lift)[0] == 0.5
    assert by_lift.name == "improvement.using(by=lift)"
    assert (pickle.loads(pickle.dumps(by_lift)) > 0) == (measures.improvement.using(by=ra.lift) > 0)
    by_phi = measures.improvement.using(by=measures.phi)
    assert len({by_lift > 0, measures.improvement.using(by=ra.lift) > 0, by_phi > 0}) == 2
    assert not measures.fishers_exact_test.using(alternative="less").descending


@pytest.mark.parametrize(
    ("build_measure", "message"),
    [
        (lambda: measures.hyper_lift.using(quantil=0.9), "Did you mean 'quantile'"),
        (lambda: (ra.lift * 2).using(k=1), "no parameter 'k'"),
        (lambda: measures.hyper_lift.using(quantile=99), "between 0 and 1"),
        (lambda: measures.laplace.using(k="2"), "number of classes"),
        (lambda: measures.std_lift.using(min_support=5), "min_support"),
        (lambda: measures.fishers_exact_test.using(alternative="both"), "alternative"),
        (lambda: "oddsRatio", "Did you mean 'odds_ratio'"),
        (lambda: ra.measure(lambda counts: [1, 2, 3], "odd"), "odd must give a number for each"),
        (lambda: ra.measure(lambda counts: None, "odd"), "odd must give a number for each"),
    ],
)
def test_an_invalid_measure_is_refused(build_measure, message):
    with pytest.raises(ra.InvalidValue, match=message):
        make_rule_with_table(3, 1, 1, 3).measure(build_measure())


@pytest.mark.parametrize(
    "misses",
    [
        ra.measure(lambda counts: counts.body_count - counts.count, "misses", descending=False),
        ra.measure(lambda counts, scale=0: scale * counts.body_only).using(scale=1).named("misses", descending=False),
        (measures.body_count - ra.count).named("misses", descending=False),
    ],
)
def test_a_users_measure_works_everywhere(misses):
    db = reference.make_letter_database("ab*3, a*2, bc, c*3")
    rules = db.rules(0)
    assert rules.sort(misses).to_pandas([misses])["misses"].tolist() == [1, 2, 3, 3]
    assert list(rules.top(1, misses)) == list(db.rules(0, top=1, by=misses)) == [reference.make_letter_rule("b", "a")]
    assert set(rules.where(misses == 2)) == set(db.rules(0, where=misses == 2)) == {RULE_A_TO_B}


def test_a_users_measure_may_have_the_name_of_a_built_in_one(sales):
    klosgen = (measures.support**0.5 * measures.confidence).named("klosgen")
    rules = sales.rules(min_count=1, items="item", condition=ra.body_col("item") < ra.head_col("item"))
    assert len(rules) > 0
    assert rules.measure(klosgen).tolist() == rules.measure(measures.support**0.5 * measures.confidence).tolist()


def test_rescaling_keeps_a_direction():
    p_value = measures.fishers_exact_test
    rescaled_measures = [p_value * 2, 3 * p_value / 2, -p_value, 1 - p_value, measures.lift * 2]
    assert [measure.descending for measure in rescaled_measures] == [False, False, True, True, True]


def test_measures_of_one_name_are_not_exported_as_one():
    with pytest.raises(ra.InvalidValue, match="named"):
        reference.make_letter_database("ab").rules(0).to_pandas(
            [ra.measure(lambda counts: counts.count), ra.measure(lambda counts: counts.neither)]
        )


def test_a_formula_can_call_a_measure_with_parameters():
    rules = make_rule_with_table(30, 10, 20, 40)
    assert rules.measure(ra.measure(lambda counts: measures.laplace(counts, k=5)))[0] == 31 / 45


def test_formulas_are_found_inside_named_and_configured_measures():
    predicate = (measures.laplace.using(k=3) * measures.phi).named("score") > ra.lift
    names = [formula.name for formula in iterate_formulas(predicate.node)]
    assert names == ["score", "laplace.using(k=3)", "laplace", "phi", "lift"]


def test_a_built_in_measure_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(ra.lift)).node is ra.lift.node
