"""Traversing and rewriting expression trees, and the operators that build them."""

import operator
from functools import reduce

import pytest

import rulealg as ra
from rulealg import agg, body_col, body_contains, col, has, item, lift, support
from rulealg.expressions.conditions import ColumnReference, HasRow
from rulealg.expressions.provisos import collect_column_names, collect_sides, iterate_leaves

CONDITION = has(col("a").is_in(1)) & (agg.sum(col("b") * 2) > 3) & col("c").is_null()


def test_walk_visits_every_node_in_pre_order():
    assert [repr(node) for node in CONDITION.node.walk()] == [
        repr(CONDITION),
        "has(col('a').is_in([1]))",
        "col('a').is_in([1])",
        "col('a')",
        "agg.sum(col('b') * 2) > 3",
        "agg.sum(col('b') * 2)",
        "col('b') * 2",
        "col('b')",
        "2",
        "3",
        "col('c').is_null()",
        "col('c')",
    ]


def test_walk_yields_a_node_that_it_does_not_descend_into():
    nodes = list(CONDITION.node.walk(descend=lambda node: not isinstance(node, HasRow)))
    assert CONDITION.node.children[0] in nodes
    assert ColumnReference("a") not in nodes


def test_replace_rebuilds_the_tree_from_the_leaves_up():
    visited_nodes = []

    def capitalize_column(node):
        visited_nodes.append(node)
        return ColumnReference(node.name.upper()) if type(node) is ColumnReference else node

    new_root = CONDITION.node.replace(capitalize_column)
    assert collect_column_names(new_root) == {"A", "B", "C"}
    assert visited_nodes[-1] == new_root
    assert CONDITION.node.replace(lambda node: node) == CONDITION.node


def test_leaves_sides_and_columns_of_a_tree():
    assert list(map(repr, iterate_leaves(CONDITION.node))) == [
        "has(col('a').is_in([1]))",
        "agg.sum(col('b') * 2)",
        "3",
        "col('c')",
    ]
    mixed_condition = (agg.max(body_col("day")) > agg.count()) & has(item("shop", "north"))
    assert collect_sides(mixed_condition.node) == {"body", None}
    assert collect_column_names(mixed_condition.node) == {"day", "shop"}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: has("a") and has("b"), "Write &"),
        (lambda: 1 < lift < 2, "Write &"),
        (lambda: body_contains("a") & lift > 1, r"p & \(lift > 1\)"),
        (lambda: lift > 1 & body_contains("a"), "parentheses"),
        (lambda: lift > 1 & support > 0.1, "parentheses"),
        (lambda: lift > 1.5 & body_contains("a"), "parentheses"),
        (lambda: has("a") & (lift > 1), "Conditions test data"),
        (lambda: lift > "1", "takes a number"),
        (lambda: col("x") == [1, 2], "is_in"),
        (lambda: col("x") == None, "is_null"),  # noqa: E711
        (lambda: reduce(lambda condition, _: ~condition & has("a"), range(200), has("a")), "100 deep"),
    ],
)
def test_an_invalid_expression_gets_a_hint(build, message):
    with pytest.raises(ra.RulealgError, match=message):
        build()


def test_a_chain_of_one_operator_has_no_depth_limit():
    db = ra.Database.from_baskets([[number] for number in range(1500)])
    assert db.count(reduce(operator.or_, map(has, range(1200)))) == 1200
