"""Exact search and beam search, against a brute-force reference and against each other."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import col, item, measures
from rulealg.mining.subgroups import cover_cache, search
from tests.helpers.processes import run_python
from tests.helpers.subgroups import IS_BAD, compute_custom_quality, enumerate_subgroups, small_tables


@pytest.mark.parametrize(
    "quality",
    ["wracc", "lift", "precision", "binomial", "chi_squared", "jaccard", compute_custom_quality, "mean", "z", "t"],
)
@given(st.data(), st.integers(1, 3), st.integers(1, 4), st.sampled_from([1, 3, 20, None]), st.booleans(), st.booleans())
def test_exact_search_equals_brute_force(quality, data, depth, min_count, top, negations, redundant):
    is_numeric = quality in ("mean", "z", "t")
    table = data.draw(small_tables([3, -2, 0, 1, 10, None] if is_numeric else ["bad", "good", "good", None]))
    has_direction = is_numeric or quality in ("wracc", "binomial", "chi_squared")
    direction = data.draw(st.sampled_from(["higher", "lower", "both"])) if has_direction else "higher"
    expected = enumerate_subgroups(table, quality, depth, min_count, direction, negations, redundant)
    db = ra.Database.from_table(table, weights="w")
    options = {
        "target": "y" if is_numeric else IS_BAD,
        "quality": quality,
        "depth": depth,
        "min_count": min_count,
        "direction": direction,
        "negations": negations,
        "redundant": redundant,
    }
    subgroups = db.subgroups(top=top, **options)
    all_subgroups = db.subgroups(top=None, **options)

    assert {subgroup.description for subgroup in all_subgroups} == set(expected)
    for subgroup in subgroups:
        assert (subgroup.quality, subgroup.count) == pytest.approx(tuple(expected[subgroup.description]), abs=1e-9)
    assert list(subgroups) == list(all_subgroups.sort()[:top])
    assert list(db.subgroups(top=top, search="beam", beam=10_000, **options)) == list(subgroups)
    assert subgroups.on(db).measure("quality").tolist() == subgroups.measure("quality").tolist()
    assert subgroups.left_out == sum(weight for label, weight in zip(table["y"], table["w"]) if label is None)
    assert subgroups.tests >= len(expected)


@pytest.mark.parametrize("target", [IS_BAD, "pay"])
@pytest.mark.parametrize("options", [{}, {"negations": True, "depth": 2}, {"search": "beam", "depth": 4}])
def test_results_are_independent_of_threads_row_order_and_cache_size(
    planted_table, planted_db, target, options, monkeypatch
):
    serial = planted_db.subgroups(target, top=200, threads=1, **options)
    monkeypatch.setattr(search, "_MIN_TASK_OPERATIONS", 1)
    monkeypatch.setattr(cover_cache, "_MAX_CACHE_BYTES", 2000)
    reversed_db = ra.Database.from_table({name: values[::-1] for name, values in planted_table.items()})
    parallel = reversed_db.subgroups(target, top=200, threads=3, **options)
    assert list(parallel) == list(serial) == list(serial.sort())
    assert parallel.measure("quality").tolist() == serial.measure("quality").tolist()


@pytest.mark.parametrize(("target", "quality"), [(IS_BAD, "wracc"), (IS_BAD, "lift"), (IS_BAD, "chi2"), ("pay", "z")])
@pytest.mark.parametrize("options", [{"depth": 3, "items": ["a", "b", "x", "z"]}, {"depth": 2, "negations": True}])
def test_pruned_search_equals_exhaustive_search(planted_db, target, quality, options):
    options = {"quality": quality, "min_count": 15, **options}
    expected = planted_db.subgroups(target, top=None, **options)[:25]
    assert list(planted_db.subgroups(target, top=25, **options)) == list(expected)


@pytest.mark.parametrize(("depth", "negations"), [(3, False), (3, True), (4, False)])
def test_shared_prefix_sums_equal_separate_passes(depth, negations, monkeypatch):
    rng = np.random.default_rng(0)
    table = {name: np.where(rng.random(3000) < 0.1, np.nan, rng.random(3000)) for name in "vwxy"}
    db = ra.Database.from_table(table | {name: rng.choice(list("pqrs"), 3000) for name in "ab"})
    options = {"depth": depth, "negations": negations, "bins": 6, "top": 3000, "direction": "both"}
    subgroups = db.subgroups("y", **options)
    monkeypatch.setattr(search, "_MAX_TABLE_VECTORS", 0)
    assert list(subgroups) == list(db.subgroups("y", **options))
    assert subgroups.on(db).measure("quality").tolist() == subgroups.measure("quality").tolist()


@pytest.mark.parametrize(
    ("file", "target", "best_quality", "tenth_quality"),
    [
        ("credit-g-nominal", col("class") == "bad", 0.0553, 0.0455),
        ("adult-nominal", col("class") == ">50K", 0.094764782, 0.080873795),
        ("credit-g-nominal-numtarget", "credit_amount", 44906.3918, 39927.4140),
        ("adult-nominal-numtarget", "hours-per-week", 483.902825, 446.433733),
    ],
)
def test_reference_qualities_on_public_data(data, file, target, best_quality, tenth_quality):
    subgroups = ra.read_table(data / "tables" / f"{file}.csv").subgroups(target, depth=4, redundant=True)
    assert (subgroups[0].quality, subgroups[9].quality) == pytest.approx((best_quality, tenth_quality), rel=1e-8)


def test_where_and_min_quality_apply_before_top(planted_db):
    predicate = ra.body_contains(item("b", "q")) & (measures.precision > 0.4)
    options = {"items": ["a", "b", "c", "x"], "depth": 2}
    all_subgroups = planted_db.subgroups(IS_BAD, top=None, **options)
    assert list(planted_db.subgroups(IS_BAD, where=predicate, **options)) == list(all_subgroups.where(predicate)[:10])
    thresholded = planted_db.subgroups(IS_BAD, top=None, min_quality=0.03, **options)
    assert thresholded == all_subgroups.where(ra.quality >= 0.03)


def test_where_applies_to_each_class(planted_db):
    is_pair = measures.size == 2
    subgroups = planted_db.subgroups("y", where=is_pair, top=2)
    assert list(subgroups) == [
        subgroup for target in subgroups.targets for subgroup in planted_db.subgroups(target, where=is_pair, top=2)
    ]
    with pytest.raises(ra.UnknownLabel, match="Did you mean 'bad'"):
        subgroups.where(ra.head_contains("bda"))


def test_a_large_offset_of_the_target_loses_no_precision(planted_table, planted_db):
    shifted = ra.Database.from_table(planted_table | {"pay": np.round(planted_table["pay"] * 100) + 10**15})
    assert shifted.subgroups("pay", quality="t").measure("quality") == pytest.approx(
        planted_db.subgroups("pay", quality="t").measure("quality"), rel=1e-9
    )


@pytest.mark.parametrize("key", [None, "order"])
def test_covers_of_many_labels_are_built_in_one_pass(key):
    rng = np.random.default_rng(0)
    order = rng.integers(0, 150, 900) if key else np.arange(900)
    table = {"order": order, "a": rng.integers(0, 25, 900).astype(str), "b": rng.integers(0, 5, 900).astype(str)}
    table["y"] = [None if order_id % 7 == 0 else str(order_id % 3 == 0) for order_id in order]
    db = ra.Database.from_table(table, key, ["a", "b"])
    options = {"target": col("y") == "True", "depth": 2, "top": None, "min_count": 2, "negations": bool(key)}
    subgroups = db.subgroups(**options)
    labeled_db = db.where(~col("y").is_null())
    counts = [labeled_db.count(ra.has(*subgroup.description)) for subgroup in subgroups]
    assert subgroups.measure("count").tolist() == subgroups.on(db).measure("count").tolist() == counts
    with_redundant = db.subgroups(**options, redundant=True)
    count_by_item = {
        condition: labeled_db.count(ra.has(condition))
        for subgroup in with_redundant
        for condition in subgroup.description
    }
    expected = [
        subgroup
        for subgroup in with_redundant
        if len(subgroup.description) == 1 or subgroup.count < min(map(count_by_item.get, subgroup.description))
    ]
    assert list(subgroups) == expected


@pytest.mark.slow
def test_importing_the_searches_loads_no_numba():
    program = "import sys, rulealg as ra; ra.Database, ra.hedwig, ra.explore; print('numba' in sys.modules)"
    assert run_python("-c", program).stdout.strip() == "False"
