"""How a request is validated, and resolved to targets, columns and conditions."""

import math
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

import rulealg as ra
from rulealg import col, has, item
from rulealg.mining.subgroups.request import SubgroupRequest
from tests.helpers.subgroups import IS_BAD


def test_a_nominal_column_is_searched_class_by_class(planted_db):
    subgroups = planted_db.subgroups("y", top=3)
    assert subgroups.targets == [IS_BAD, col("y") == "fair", col("y") == "good"]
    assert list(subgroups) == [
        subgroup for target in subgroups.targets for subgroup in planted_db.subgroups(target, top=3)
    ]
    assert (
        subgroups.for_target("bad")
        == subgroups.for_target(IS_BAD)
        == subgroups.where(ra.head_contains("bad"))
        == subgroups[:3]
    )
    assert not any(
        condition.column == "y"
        for subgroup in planted_db.subgroups("y", top=None, depth=1)
        for condition in subgroup.description
    )
    with pytest.raises(ra.InvalidValue, match="y=bad"):
        subgroups.for_target("bda")


def test_the_quality_decides_whether_integers_are_classes():
    db = ra.Database.from_table({"a": list("ppqq"), "y": [1, 1, 0, 0]})
    assert db.subgroups("y").targets == ["y"]
    assert db.subgroups("y", quality="wracc").targets == [col("y") == 0, col("y") == 1]


def test_transactions_without_a_target_are_excluded_and_reported():
    db = ra.Database.from_table({"a": list("pppqq"), "y": ["bad", None, "bad", "good", None]})
    for target in (IS_BAD, ~(col("y") == "good"), has(item("y", "bad"))):
        subgroups = db.subgroups(target)
        best = subgroups[0]
        assert (subgroups.left_out, best.count, best.support, best.precision) == (2, 2, 2 / 3, 1)
        assert best.cover.tolist() == [1, 0, 1, 0, 0]
        assert "left out 2 transactions with no target" in repr(subgroups)
        assert subgroups.rules().measure("lift").tolist() == subgroups.measure("lift").tolist()
    assert db.subgroups(col("y").is_null()).left_out == 0


def test_declared_categories_and_weights_are_not_numbers(tmp_path):
    pandas = pytest.importorskip("pandas")
    db = ra.Database.from_table(pandas.DataFrame({"y": [0, 1, 2] * 2, "c": [5, 6, 7] * 2}, dtype="category"))
    db.save(tmp_path / "db.rulealg")
    for copy in (db, ra.load(tmp_path / "db.rulealg")):
        assert list(map(repr, copy.subgroups("y", top=1))) == ["{c=5} => y=0", "{c=6} => y=1", "{c=7} => y=2"]
    table = {"k": [1, 1, 2, 3], "w": [5, 5, 1, 1], "y": list("ppqq"), "a": list("abab")}
    assert "w" not in str(list(ra.Database.from_table(table, "k", weights="w").subgroups("y")))


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("Y", {}, "Did you mean 'y'"),
        (col("y") == "bda", {}, "Did you mean 'bad'"),
        (ra.lift > 1, {}, "target must be"),
        ("y", {"quality": "mean"}, "needs numbers"),
        ("pay", {"quality": "wracc"}, "does not apply"),
        ("pay", {"quality": "jaccard"}, "target is numeric"),
        ("y", {"quality": "wrac"}, "Did you mean 'wracc'"),
        ("y", {"quality": lambda counts: counts.count / counts.head_count}, "Write positives"),
        ("y", {"quality": "lift", "direction": "lower"}, "negate the target"),
        ("y", {"direction": "up"}, "direction must be one of"),
        ("y", {"search": "dfs"}, "search must be"),
        ("y", {"depth": 0}, "depth must be"),
        ("y", {"bins": 1000}, "bins must be"),
        ("y", {"bins": None}, "Discretize"),
        ("y", {"min_support": 5}, "fraction"),
        ("y", {"min_support": 0.1, "min_count": 3}, "not both"),
        ("y", {"top": None, "memory_limit": 10**7}, "memory limit"),
        ("y", {"width": 3}, "no argument"),
    ],
)
def test_invalid_arguments_raise(planted_db, target, options, message):
    with pytest.raises(ra.RulealgError, match=message):
        planted_db.subgroups(target, **options)


def test_invalid_targets_raise():
    db = ra.Database.from_table({"id": [f"n{row}" for row in range(30)], "y": [math.inf] * 30, "none": [None] * 30})
    for target, message in (("id", "looks like an id"), ("y", "holds inf"), ("none", "no value")):
        with pytest.raises(ra.InvalidValue, match=message):
            db.subgroups(target)
    with pytest.raises(ra.InvalidValue, match="No column is left"):
        ra.Database.from_table({"y": ["bad", "good"]}).subgroups("y")


def test_a_request_is_immutable_and_validated_without_data():
    request = SubgroupRequest(target="y", depth=np.int8(2))
    assert type(request.depth) is int
    with pytest.raises(FrozenInstanceError):
        request.depth = 3
    with pytest.raises(ra.InvalidValue) as error_info:
        SubgroupRequest(target="y", min_quality="high")
    assert error_info.value.parameter == "min_quality"
