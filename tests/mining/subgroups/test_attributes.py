"""The conditions that columns offer: bins, ranges, groups and multi-valued columns."""

import numpy as np
import pytest

import rulealg as ra
from rulealg import col, has
from tests.helpers.subgroups import IS_BAD


def test_bins_have_equal_frequency_and_ranges_print_as_inequalities():
    db = ra.Database.from_table({"x": np.arange(100) / 8, "y": (np.arange(100) // 10).clip(2, 6) % 6 > 2})
    subgroups = db.subgroups(col("y") == True, top=None)  # noqa: E712
    assert (len(subgroups), repr(subgroups[0])) == (54, "{3.75 <= x < 7.5} => y=True")
    assert set(subgroups.measure("count")) == set(range(10, 100, 10))
    binned_db = db.discretize("x", edges=[3, 8], labels=["low", "mid", "high"])
    with_user_bins = binned_db.subgroups(subgroups.targets[0], top=None)
    assert {repr(subgroup.description) for subgroup in with_user_bins} == {
        "{x=low}",
        "{x=mid}",
        "{x=high}",
        "{x < 8}",
        "{x >= 3}",
    }


def test_baskets_and_long_tables(sales):
    baskets = ra.Database.from_baskets([["milk", "tea"], ["milk", "tea", "jam"], ["jam"], ["cream", "jam"], []])
    subgroups = baskets.with_taxonomy({"milk": "dairy", "cream": "dairy"}).subgroups(has("milk"), top=None, depth=1)
    assert [repr(subgroup.description) for subgroup in subgroups] == ["{tea}", "{jam}", "{cream}"]
    subgroups = sales.subgroups(col("payment") == "credit_card", top=None, depth=2, negations=True)
    assert [subgroup.count for subgroup in subgroups] == [sales.count(subgroup.description) for subgroup in subgroups]
    assert len(subgroups.where(ra.contains("ski_pants"))) > 0
    with pytest.raises(ra.InvalidValue, match="varies within"):
        ra.Database.from_table({"k": [1, 1], "a": ["p", "q"], "y": [1, 2]}, group_by="k").subgroups("y")


def test_a_long_table_with_several_numbers_in_a_transaction():
    table = {"k": [1, 1, 2, 3, 3, 4], "price": [1, 9, 1, 9, 5, 9], "y": ["bad", "bad", *["good"] * 4]}
    best = ra.Database.from_table(table, group_by="k").subgroups(IS_BAD)[0]
    assert (best.count, best.precision, len(best.description)) == (1, 1, 2)


def test_bin_edges_are_rounded_and_descriptions_work_as_conditions():
    x = np.random.default_rng(0).normal(size=5000)
    db = ra.Database.from_table({"x": x, "y": abs(x) > 1})
    subgroups = db.subgroups("y", negations=True, top=None)
    assert repr(subgroups.for_target(True)[0]).startswith("{not -0.8")
    assert max(len(repr(subgroup.description)) for subgroup in subgroups) < 32
    assert [db.count(subgroup.description) for subgroup in subgroups] == subgroups.measure("count").tolist()
    assert all(abs(count / 500 - round(count / 500)) <= 0.02 for count in subgroups.measure("count"))


def test_an_interval_can_be_named_by_its_repr(tmp_path):
    x = np.arange(-40, 60) / 4
    db = ra.Database.from_table({"y": np.sin(x) > 0, "x value": x})
    options = {"depth": 1, "top": None, "negations": True}
    subgroups = db.subgroups(col("y") == True, **options)  # noqa: E712
    subgroups.save(tmp_path / "subgroups.rulealg")
    saved = ra.load(tmp_path / "subgroups.rulealg")
    for subgroup in subgroups:
        predicate = ra.contains(*map(repr, subgroup.description))
        assert list(subgroups.where(predicate)) == list(saved.where(predicate)) == [subgroup]
    assert list(db.subgroups(subgroups.targets[0], where=predicate, **options)) == [subgroup]
    with pytest.raises(ra.UnknownLabel):
        subgroups.where(ra.contains("z >= 1"))
