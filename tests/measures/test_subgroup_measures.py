"""Measures of rules on subgroups, and qualities that the user defines."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import rulealg as ra
from rulealg import col, measures

LEFT = col("status") == "left"
COST = ra.measure(lambda counts, penalty=5: penalty * counts.body_only + counts.head_only, "cost", descending=False)


def sum_derived_counts(counts):
    """Return a sum that reads each member of `Counts` that is derived from the others."""
    lift = counts.exactly(lambda n, both, body, head: (both * n, body * head))
    return lift + counts.excess + counts.neither + counts.table[0]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    plan = random.choice(["basic", "plus", "pro"], 300)
    region = random.choice(["north", "south"], 300)
    calls = random.integers(0, 3, 300)
    has_left = random.random(300) < 0.2 + 0.5 * ((plan == "basic") & (calls > 0))
    status = np.where(has_left, "left", "stayed").astype(object)
    status[::10] = None
    return {"status": status, "plan": plan, "region": region, "calls": calls, "bill": random.integers(0, 50, 300)}


@pytest.fixture(scope="module")
def db(table):
    return ra.Database.from_table(table)


@pytest.fixture(scope="module")
def subgroups(db):
    return db.subgroups("status", items=["plan", "region", "calls"], top=None)


@pytest.mark.parametrize(
    "mixed_measure",
    [
        2 * measures.count / (measures.body_count + measures.head_count),
        measures.head_only / measures.count,
        measures.support / measures.rhs_support,
        (measures.count / measures.coverage).named("ratio"),
        ra.measure(lambda counts: counts.count / counts.head_count),
        ra.measure(lambda counts: counts.body_only - measures.count(counts)),
        ra.measure(lambda counts: counts.excess / counts.count),
    ],
    ids=str,
)
def test_count_with_the_table_of_a_rule_is_refused(db, subgroups, mixed_measure):
    for call in (
        lambda: subgroups.measure(mixed_measure),
        lambda: subgroups.where(mixed_measure > 0),
        lambda: subgroups.sort(mixed_measure),
        lambda: db.subgroups(LEFT, quality=mixed_measure),
        lambda: db.subgroups(LEFT, where=mixed_measure > 0),
    ):
        with pytest.raises(ra.InvalidType, match="positives"):
            call()


def test_count_is_not_compared_with_the_table_of_a_rule(subgroups):
    with pytest.raises(ra.InvalidType, match="positives"):
        subgroups.where(measures.count > measures.body_only)


def test_unambiguous_uses_of_count_work(subgroups):
    assert subgroups.measure(measures.positives / measures.count).tolist() == subgroups.measure("precision").tolist()
    is_large = measures.count > 30
    has_few_violations = measures.body_only < 40
    assert subgroups.where(is_large & has_few_violations) == subgroups.where(is_large).where(has_few_violations)
    expected = subgroups.measure("target_mean") * subgroups.measure("body_only")
    assert subgroups.measure(measures.target_mean * measures.body_only).tolist() == expected.tolist()


@pytest.mark.parametrize(
    "measure",
    [
        COST,
        COST.using(penalty=2),
        2 * measures.positives / (measures.body_count + measures.head_count),
        measures.f_score,
        measures.improvement,
        measures.boost,
        measures.lic,
        measures.improvement.using(by="lift"),
        measures.improvement.using(by=COST),
        measures.boost.using(by="fishers_exact_test"),
        ra.measure(sum_derived_counts),
    ],
    ids=str,
)
def test_measures_equal_those_of_the_rules(subgroups, measure):
    assert subgroups.measure(measure).tolist() == subgroups.rules().measure(measure).tolist()


def test_improvement_of_a_numeric_target(db):
    subgroups = db.subgroups("bill", items=["plan", "region", "calls"], top=20)
    for by in ("target_mean", "quality"):
        improvements = subgroups.measure(
            measures.improvement if by == "target_mean" else measures.improvement.using(by=by)
        )
        for subgroup, improvement in zip(subgroups, improvements):
            items = list(subgroup.description)
            parts = [ra.itemset(list(part)) for size in range(1, len(items)) for part in combinations(items, size)]
            values = [getattr(ra.Subgroup(part, "bill").on(db), by) for part in parts]
            overall = subgroup.target_mean - subgroup.mean_shift / subgroup.count**0.5 if by == "target_mean" else 0
            assert improvement == pytest.approx(getattr(subgroup, by) - max([overall, *values]))
    with pytest.raises(ra.InvalidType, match="numeric"):
        subgroups.measure(COST)


@pytest.mark.parametrize("measure", [measures.improvement, COST], ids=str)
def test_searching_equals_filtering_and_sorting(db, subgroups, measure):
    items = ["plan", "region", "calls"]
    predicate = measure > np.median(subgroups.measure(measure))
    assert db.subgroups("status", items=items, top=None, where=predicate) == subgroups.where(predicate)
    best = db.subgroups(LEFT, items=items, quality=measure, top=5)
    assert list(best) == list(subgroups.for_target(LEFT).top(5, measure))
    assert best.on(db).measure("quality").tolist() == best.measure("quality").tolist()


def test_improvement_needs_data(subgroups):
    with pytest.raises(ra.NoData, match="on"):
        pickle.loads(pickle.dumps(subgroups)).measure("improvement")


def test_an_unsaved_quality_is_never_replaced(db):
    subgroups = db.subgroups(LEFT, quality=COST, depth=2)
    loaded = pickle.loads(pickle.dumps(subgroups))
    other = db.where(col("region") == "north")
    assert loaded.on(db).measure("quality").tolist() == subgroups.measure("quality").tolist()
    for recounted in (loaded.on(other), ra.Subgroups.of(loaded, other)):
        with pytest.raises(ra.InvalidValue, match=r"cost .* \.on\(db, quality="):
            recounted.sort()
        assert recounted.measure("precision") == pytest.approx(subgroups.on(other).measure("precision"), nan_ok=True)
        assert "quality" not in recounted.to_pandas()
        assert "precision" in repr(recounted)
    assert list(loaded.on(other, quality=COST).sort()) == list(subgroups.on(other).sort())


def test_a_missing_target_is_no_violation(db, table):
    (subgroup,) = subgroups = ra.Subgroups.of([ra.Subgroup(ra.itemset(ra.item("plan", "basic")), LEFT)], db)
    statuses = table["status"][table["plan"] == "basic"].tolist()
    assert None in statuses
    for how in ("any", "all"):
        assert len(subgroups.violated_by(db, how)) == statuses.count("stayed") == subgroup.body_only
        assert len(subgroups.satisfied_by(db, how)) == statuses.count("left") == subgroup.positives


def test_a_quality_that_favors_low_values_gets_a_two_sided_test(db):
    subgroups = db.subgroups(LEFT, quality=-measures.wracc, items="plan", depth=1, negations=True, top=1)
    (best,) = subgroups
    lower_tail = stats.fisher_exact([[best.positives, best.body_only], [best.head_only, best.neither]], "less").pvalue
    assert best.p_value == pytest.approx(2 * lower_tail)
    assert subgroups.significant() == subgroups
