"""The measures of a pattern, as `dir` and a type checker see them."""

import pytest

import rulealg as ra
from rulealg.measures.base import BUILT_IN_MEASURES
from rulealg.model.measure_attributes import get_measure_types
from tests.helpers.paths import ROOT


@pytest.fixture(scope="module")
def patterns():
    baskets = ra.Database.from_baskets([["a", "b"], ["a"], ["c"]], utilities=[[0.5, 1.5], [1.5], [2.5]])
    table = ra.Database.from_table({"class": [0, 0, 1, 1] * 5, "x": list("abbb") * 5})
    return {
        ra.Itemset: baskets.itemsets(0)[0],
        ra.Rule: baskets.rules(0)[0],
        ra.Subgroup: table.subgroups(ra.col("class") == 1)[0],
    }


def test_the_declared_measures_are_the_registered_ones():
    declared_names = {*get_measure_types(ra.Itemset), *get_measure_types(ra.Rule), *get_measure_types(ra.Subgroup)}
    assert declared_names == set(BUILT_IN_MEASURES)


@pytest.mark.parametrize("pattern_type", [ra.Itemset, ra.Rule, ra.Subgroup])
def test_a_pattern_has_exactly_its_declared_measures_with_their_types(patterns, pattern_type):
    pattern = patterns[pattern_type]
    actual_types = {name: type(getattr(pattern, name)) for name in BUILT_IN_MEASURES if hasattr(pattern, name)}
    assert actual_types == get_measure_types(pattern_type)
    assert set(dir(pattern)) & set(BUILT_IN_MEASURES) == set(actual_types)


def test_a_pattern_that_was_never_counted_lists_no_measures():
    assert set(dir(ra.itemset("a") >> ra.itemset("b"))).isdisjoint(BUILT_IN_MEASURES)


@pytest.mark.slow
def test_a_type_checker_knows_the_measures(monkeypatch, tmp_path):
    mypy_api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(ROOT)
    path = tmp_path / "program.py"
    program = """
from typing import assert_type
from rulealg import Itemset, Rule
def check(rule: Rule, itemset: Itemset) -> None:
    assert_type(rule.lift, float)
    assert_type(rule.count, int)
    rule.lfit
    itemset.confidence
"""
    path.write_text(program)
    report, _, _ = mypy_api.run([str(path)])
    errors = [line for line in report.splitlines() if path.name in line and "error" in line]
    assert len(errors) == 2, report
    assert '"Rule" has no attribute "lfit"' in errors[0]
    assert '"Itemset" has no attribute "confidence"' in errors[1]
