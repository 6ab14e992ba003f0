"""Deeply nested input works up to its limit, and is refused beyond it."""

import csv
import pickle
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import pytest

import rulealg as ra
from rulealg import Database, col, confidence, has, lift
from rulealg.cli.main import main

STATEMENT = """MINE RULE r AS SELECT DISTINCT 1..n item AS BODY, 1..n item AS HEAD FROM sales GROUP BY "order"
EXTRACTING RULES WITH SUPPORT: 0.01, CONFIDENCE: 0"""
ROWS = {"id": [1, 1, 2, 2, 3], "item": ["a", "b", "a", "b", "a"], "x": [1, 2, 3, 4, 5]}
SMALL_DB = Database.from_table(ROWS, "id", "item")


def filter_rules(predicate):
    return list(SMALL_DB.rules(0, where=predicate)), list(SMALL_DB.rules(0).where(predicate))


def mine_with_condition(condition):
    rule_counts = SMALL_DB.rules(0, having=condition).measure("count").tolist()
    return SMALL_DB.count(condition), rule_counts, SMALL_DB.subgroups(condition).measure("quality").tolist()


def compute_utilities(column):
    return Database.from_table(ROWS, "id", "item", utility=column).high_utility(0).measure("utility").tolist()


def sort_rules(measure):
    return SMALL_DB.rules(0).sort(measure).measure(measure).tolist()


class Nesting(NamedTuple):
    innermost: object
    wrap: Callable
    max_wrap_count: int
    equivalent: object  # a flat expression that means the same as the deepest one
    evaluate: Callable


NESTINGS = {
    "predicates": Nesting(confidence < 1, lambda inner: ~inner & (lift > 0), 49, confidence >= 1, filter_rules),
    "conditions": Nesting(has("b"), lambda inner: ~inner & has("a"), 50, has("b") & has("a"), mine_with_condition),
    "has": Nesting(has("b"), has, 100, has("b"), mine_with_condition),
    "arithmetic": Nesting(col("x"), lambda inner: inner + 1, 100, col("x") + 100, compute_utilities),
    "measures": Nesting(confidence, lambda inner: inner * 2, 100, confidence * 2.0**100, sort_rules),
    "named measures": Nesting(confidence, lambda inner: (inner * 2).named("m"), 50, confidence * 2**50, sort_rules),
}


def assert_pickles(expression):
    copy = pickle.loads(pickle.dumps(expression))
    assert (repr(copy), hash(copy)) == (repr(expression), hash(expression))


@pytest.mark.parametrize("nesting", NESTINGS.values(), ids=NESTINGS)
def test_the_deepest_expression_that_can_be_built_can_be_used(nesting):
    deepest = reduce(lambda inner, _: nesting.wrap(inner), range(nesting.max_wrap_count), nesting.innermost)
    with pytest.raises(ra.InvalidValue, match="100 deep"):
        nesting.wrap(deepest)
    assert nesting.evaluate(deepest) == nesting.evaluate(nesting.equivalent)
    assert_pickles(deepest)


def test_a_chain_of_one_operator_has_no_depth_limit():
    chain = reduce(lambda inner, _: inner | (lift > 2), range(2000), confidence >= 1)
    expected = [ra.itemset(ra.item("item", "b")) >> ra.itemset(ra.item("item", "a"))]
    assert filter_rules(chain) == (expected, expected)
    assert_pickles(chain)


DEEP_FILTERS = {  # each means `confidence >= 1`, at an even depth
    "parentheses": lambda depth: "(" * depth + "confidence >= 1" + ")" * depth,
    "not": lambda depth: "not " * depth + "confidence >= 1",
    "sum": lambda depth: "confidence" + " + 0" * depth + " >= 1",
}


def show_filtered_rules(directory, filter_text):
    """Run `rulealg show --where`, and return its exit status."""
    SMALL_DB.rules(0).save(directory / "saved.rulealg")
    with pytest.raises(SystemExit) as exit_info:
        main(["show", str(directory / "saved.rulealg"), "--where", filter_text, "--format", "csv"])
    return exit_info.value.code or 0


@pytest.mark.parametrize(("name", "depth"), [("parentheses", 150), ("not", 150), ("sum", 30)])
def test_a_deep_filter_on_the_command_line_works(name, depth, tmp_path, capsys):
    assert show_filtered_rules(tmp_path, DEEP_FILTERS[name](depth)) == 0
    assert [row[:2] for row in csv.reader(capsys.readouterr().out.splitlines())] == [["body", "head"], ["{b}", "{a}"]]


@pytest.mark.parametrize(("name", "depth"), [("parentheses", 5000), ("not", 5000), ("sum", 150), ("sum", 5000)])
def test_a_deeper_filter_on_the_command_line_is_refused(name, depth, tmp_path, capsys):
    assert show_filtered_rules(tmp_path, DEEP_FILTERS[name](depth)) == 2
    message = capsys.readouterr().err
    assert "--where" in message
    assert len(message) < 400


@pytest.mark.parametrize(("opening", "closing"), [("(", ")"), ("NOT ", "")])
@pytest.mark.parametrize(
    ("clauses", "test", "expected_count"),
    [("GROUP BY id HAVING {}", "COUNT(*) > 1", 2), ("WHERE {} GROUP BY id", "x > 1", 1)],
)
def test_deep_sql_works_and_deeper_sql_is_refused(opening, closing, clauses, test, expected_count):
    def mine_rules(depth):
        statement = STATEMENT.replace('GROUP BY "order"', clauses.format(opening * depth + test + closing * depth))
        return ra.mine_rule(statement, {"sales": SMALL_DB})

    assert mine_rules(30).measure("count").tolist() == [expected_count] * 2
    with pytest.raises(ra.RulealgError):
        mine_rules(5000)


def test_a_deep_taxonomy_works_and_a_deeper_one_is_refused():
    def build_taxonomy(level_count):
        return SMALL_DB.with_taxonomy({"a": 0} | {level: level + 1 for level in range(level_count)})

    assert len(pickle.loads(pickle.dumps(build_taxonomy(1100))).itemsets(min_count=3)) == 1102
    with pytest.raises(ra.RulealgError, match="links"):
        build_taxonomy(10_000)


def test_a_deep_label_in_a_saved_file(tmp_path):
    label = reduce(lambda inner, _: (inner,), range(400), "a")
    Database.from_baskets([[label]]).save(tmp_path / "a.rulealg")
    assert ra.load(tmp_path / "a.rulealg").items[0].value == label
