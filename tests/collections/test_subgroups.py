"""Operators, measures, significance and exports of mined subgroups."""

import pickle
from itertools import combinations
from statistics import fmean, pstdev

import numpy as np
import pytest
from scipy import stats

import rulealg as ra
from rulealg import col, has, item, itemset, measures
from tests.helpers.subgroups import (
    IS_BAD,
    planted_db as planted_db,
    planted_table as planted_table,
)


def test_set_operators_equal_those_of_python_sets(planted_db):
    left = planted_db.subgroups("y", top=6)
    right = planted_db.subgroups(IS_BAD, quality="lift", min_support=0.1, top=30) | planted_db.subgroups(IS_BAD, top=2)
    for operator in ("__or__", "__and__", "__sub__", "__xor__"):
        assert set(getattr(left, operator)(right)) == getattr(set(left), operator)(set(right))
    assert (left | right).measure("quality").tolist() == (left | right).measure("wracc").tolist()
    assert all(subgroup in left for subgroup in left)
    assert ra.Subgroup(left[0].description, col("y") == "good") not in left
    assert ra.Subgroups.of([*left, *left], planted_db) == left
    assert left.size(1) == left.where(measures.size == 1)
    assert len(left[:0] | left) == len(left)
    assert len(ra.Subgroups.of([], planted_db) | planted_db.subgroups("pay")) == 10
    with pytest.raises(ra.InvalidValue, match="cannot mix"):
        left | planted_db.subgroups("pay")
    with pytest.raises(ra.InvalidValue, match="different data"):
        left | left.on(planted_db.sample(0.5, seed=0))


def test_measures_equal_those_of_the_rules(planted_db):
    subgroups = planted_db.subgroups("y")
    rules = subgroups.rules()
    assert [(rule.body, rule.head) for rule in rules] == [
        (subgroup.description, itemset(item("y", subgroup.target.node.operands[1].value))) for subgroup in subgroups
    ]
    for name in dir(measures):
        if hasattr(rules[0], name) and name not in ("count", "support", "size", "head_size"):
            try:
                np.testing.assert_allclose(subgroups.measure(name), rules.measure(name), err_msg=name)
            except ra.InvalidType as error:
                assert ".rules()" in str(error)  # noqa: PT017
    assert subgroups.measure("count").tolist() == rules.measure("body_count").tolist()


@pytest.mark.parametrize(
    "target",
    [col("pay") > 2, col("pay") <= 1, col("y") != "bad", col("y").is_in("bad", "fair"), IS_BAD & (col("b") == "p")],
)
def test_rules_for_other_targets(planted_db, target):
    subgroups = planted_db.subgroups(target, depth=2)
    assert subgroups.rules().measure("count").tolist() == subgroups.measure("positives").tolist()


def test_matching_transactions_equal_those_of_the_rules(planted_table, planted_db):
    subgroups = planted_db.subgroups("y", top=2)
    rules = subgroups.rules()
    for method in ("matched_by", "satisfied_by", "violated_by"):
        for how in ("any", "all"):
            assert getattr(subgroups, method)(planted_db, how) == getattr(rules, method)(planted_db, how)
            assert getattr(subgroups[:2], method)(planted_db, how) == getattr(rules[:2], method)(planted_db, how)
        assert getattr(subgroups[0], method)(planted_db) == getattr(rules[0], method)(planted_db)
    best_paid = planted_db.subgroups("pay")[0]
    covered_pay = planted_table["pay"][best_paid.matched_by(planted_db).ids]
    assert (best_paid.target_mean, best_paid.target_std, best_paid.count) == pytest.approx(
        (fmean(covered_pay), pstdev(covered_pay), len(covered_pay))
    )
    assert best_paid.t == pytest.approx(stats.ttest_1samp(covered_pay, planted_table["pay"].mean()).statistic)
    db_without_class = ra.Database.from_table({**planted_table, "y": ["good"] * len(planted_db)})
    assert subgroups.for_target("bad").on(db_without_class).measure("positives").tolist() == [0, 0]


def test_diverse_reduces_overlap(planted_db):
    subgroups = planted_db.subgroups(IS_BAD, top=500)

    def compute_overlaps(subgroups):
        return [
            (left.cover & right.cover).count() / (left.cover | right.cover).count()
            for left, right in combinations(subgroups, 2)
        ]

    diverse_subgroups = subgroups.diverse(4)
    assert (len(diverse_subgroups), diverse_subgroups[0]) == (4, subgroups[0])
    assert max(compute_overlaps(diverse_subgroups)) < min(compute_overlaps(subgroups[:4]))
    assert max(compute_overlaps(subgroups.diverse(50, max_overlap=0.4))) <= 0.4


def test_diverse_counts_a_weight_as_repeated_rows():
    rng = np.random.default_rng(1)
    columns = {name: rng.integers(0, 2, 40).astype(str) for name in "yabcd"}
    weights = rng.choice([1, 30], 40)
    weighted = ra.Database.from_table(columns | {"weight": weights}, weights="weight")
    expanded = ra.Database.from_table({name: values.repeat(weights) for name, values in columns.items()})
    results = [list(db.subgroups(ra.col("y") == "1", top=30).diverse(6, 0.5)) for db in (weighted, expanded)]
    assert results[0] == results[1]


@pytest.mark.parametrize(("direction", "alternative"), [("higher", "greater"), ("lower", "less")])
def test_p_values_equal_those_of_scipy(planted_db, direction, alternative):
    subgroups = planted_db.subgroups(IS_BAD, direction=direction, top=40)
    tables = zip(*(subgroups.measure(name) for name in ("positives", "body_only", "head_only", "neither")))
    expected = [stats.fisher_exact(np.reshape(table, (2, 2)), alternative).pvalue for table in tables]
    assert subgroups.measure("p_value") == pytest.approx(expected, rel=1e-10)
    assert subgroups.p_values("bonferroni") == pytest.approx(
        np.minimum(np.array(expected) * subgroups.tests, 1), rel=1e-10
    )


@pytest.mark.slow
@pytest.mark.parametrize(("target", "quality"), [("y", "chi_squared"), ("pay", "mean"), ("pay", "t")])
def test_shuffled_targets_are_rarely_significant(planted_table, planted_db, target, quality):
    assert len(planted_db.subgroups(target, quality=quality, depth=2).significant()) > 0
    rng = np.random.default_rng(1)
    false_positive_count = 0
    uncorrected_count = 0
    for _ in range(100):
        shuffled = ra.Database.from_table(planted_table | {target: rng.permutation(planted_table[target])})
        subgroups = shuffled.subgroups(target, quality=quality, depth=2)
        false_positive_count += bool(subgroups.significant())
        uncorrected_count += bool(subgroups.significant(correction="none"))
    assert false_positive_count <= 5 < uncorrected_count


@pytest.mark.parametrize(
    ("target", "quality"),
    [("y", None), ("pay", "z"), (IS_BAD & has(item("b", "p")), "jaccard"), (IS_BAD, lambda counts: counts.positives)],
)
def test_saving_and_pickling(planted_db, target, quality, tmp_path):
    subgroups = planted_db.subgroups(target, quality=quality, depth=2)
    subgroups.save(tmp_path / "s.rulealg")
    for restored in (ra.load(tmp_path / "s.rulealg"), pickle.loads(pickle.dumps(subgroups))):
        assert list(restored) == list(subgroups)
        assert restored.to_pandas().equals(subgroups.to_pandas())
        assert restored.p_values().tolist() == subgroups.p_values().tolist()
        assert restored.on(planted_db).measure("count").tolist() == subgroups.measure("count").tolist()
        with pytest.raises(ra.NoData, match=r"on\(db\)"):
            restored.diverse(2)
    single = pickle.loads(pickle.dumps(subgroups[1]))
    assert (single, single.quality, single.count, single.size) == (
        subgroups[1],
        subgroups[1].quality,
        subgroups[1].count,
        subgroups[1].size,
    )


def test_exports_name_the_column_and_the_target(tmp_path):
    subgroups = ra.Database.from_table({"a": list("ppq"), "y": ["<b>", "<b>", "=1"]}).subgroups("y", top=1)
    assert subgroups.to_pandas("count").values.tolist() == [[("a=p",), "y=<b>", 2], [("a=q",), "y==1", 1]]
    assert subgroups.to_polars("count").rows() == [(["a=p"], "y=<b>", 2), (["a=q"], "y==1", 1)]
    subgroups.to_csv(tmp_path / "s.csv", "count")
    assert (tmp_path / "s.csv").read_text(encoding="utf-8-sig").split()[:2] == [
        "description,target,count",
        '"{a=p}",y=<b>,2',
    ]
    assert "<b>" not in subgroups._repr_html_()


def test_empty_results_support_every_operation(planted_db, tmp_path):
    for empty in (
        planted_db.subgroups(IS_BAD, top=0),
        planted_db.where(col("x") > 99).subgroups(IS_BAD),
        planted_db.where(col("x") > 99).subgroups("pay")[:0].on(planted_db)[:0].where(measures.count > 0),
        ra.Subgroups.of([], planted_db),
    ):
        empty.save(tmp_path / "s.rulealg")
        assert len(ra.load(tmp_path / "s.rulealg")) == len(empty.diverse(3)) == len(empty.significant()) == 0
        assert len(empty.to_pandas()) == len(empty.sort()) == len(empty.matched_by(planted_db)) == 0
        assert repr(empty).startswith("0 subgroups")


@pytest.mark.parametrize("method", ["maximal_body", "minimal_body", "non_redundant"])
def test_pruning_equals_that_of_the_rules(planted_db, method):
    subgroups = planted_db.subgroups("y", top=300, items=["a", "b", "c"])
    arguments = ["lift"] if method == "non_redundant" else []
    assert (
        getattr(subgroups, method)(*arguments).rules()
        == getattr(subgroups.rules(), method)(*arguments)
        != subgroups.rules()
    )


def test_rules_raises_if_no_head_is_equivalent_to_the_target():
    db = ra.Database.from_table({"t": [1, 1, 2, 2, 3], "a": list("pqpqr"), "k": list("uvuuv")}, "t", "a")
    with pytest.raises(ra.InvalidValue, match="no head can"):
        db.subgroups(col("k") != "u").rules()
