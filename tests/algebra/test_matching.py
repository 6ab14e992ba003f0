"""Selecting the transactions and rows that patterns match."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, Rules, col, item, itemset
from tests.helpers import reference, strategies
from tests.helpers.collections import sample_patterns, seeds


def assert_selections_equal_reference(rules, baskets):
    """Assert that each method that selects data gives what its definition over Python sets gives."""
    db = Database.from_baskets(baskets)
    rule_sides = list(reference.to_count_dict(rules))
    basket_sets = list(map(set, baskets))
    for how, quantify in (("any", any), ("all", all)):
        for select, is_selected in (
            (rules.matched_by, lambda body, head, basket: body <= basket),
            (rules.satisfied_by, lambda body, head, basket: body | head <= basket),
            (rules.violated_by, lambda body, head, basket: body <= basket and not head <= basket),
        ):
            expected_ids = [
                basket_id
                for basket_id, basket in enumerate(basket_sets)
                if quantify(is_selected(body, head, basket) for body, head in rule_sides)
            ]
            assert select(db, how).ids == expected_ids

    expected_rows = set()
    for basket_id, basket in enumerate(basket_sets):
        satisfied_bodies = [body for body, head in rule_sides if body | head <= basket]
        expected_rows.update((basket_id, label) for label in basket.difference(*satisfied_bodies))
    assert set(rules.unexplained_in(db).to_pandas().itertuples(index=False)) == expected_rows


@given(reference.baskets, reference.baskets, seeds, st.integers(0, 4))
def test_selections_from_other_data(baskets, other_baskets, seed, max_rule_count):
    rules = sample_patterns(Database.from_baskets(baskets).rules(0), seed)[:max_rule_count]
    assert_selections_equal_reference(rules, other_baskets)


def test_selections_from_many_blocks_of_transactions():
    baskets = strategies.generate_skewed_baskets(0, 15_000, 12, 7)
    assert_selections_equal_reference(sample_patterns(Database.from_baskets(baskets).rules(0.02), 0)[:12], baskets)


UNEXPLAINED_SQL = """
    SELECT s.t, s.item FROM sales s WHERE NOT EXISTS (
        SELECT 1 FROM rules r JOIN bodies b ON b.rule = r.id
        WHERE r.head = s.age AND b.item = s.item AND NOT EXISTS (
            SELECT item FROM bodies WHERE rule = r.id EXCEPT SELECT item FROM sales WHERE t = s.t))
"""
TWO_ITEM_BODIES_SQL = "SELECT rule FROM bodies GROUP BY rule HAVING count(*) = 2"
MAXIMAL_BODIES_SQL = """
    SELECT id FROM rules r WHERE NOT EXISTS (
        SELECT 1 FROM rules o WHERE o.head = r.head AND o.id <> r.id AND NOT EXISTS (
            SELECT item FROM bodies WHERE rule = r.id EXCEPT SELECT item FROM bodies WHERE rule = o.id))
"""


@given(st.lists(st.tuples(st.sets(st.sampled_from("abcde"), min_size=1), st.integers(1, 3)), min_size=1), seeds)
def test_operators_equal_nested_sql(transactions, seed):
    rows = [(key, label, age) for key, (labels, age) in enumerate(transactions) for label in sorted(labels)]
    db = Database.from_table(dict(zip(["t", "item", "age"], zip(*rows))), group_by="t")
    rules = sample_patterns(db.rules(0, 0.3, body="item", head="age"), seed)
    rule_list = list(rules)
    head_rows = [(index, *rule.head.labels) for index, rule in enumerate(rule_list)]
    body_rows = [(index, label) for index, rule in enumerate(rule_list) for label in rule.body.labels]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(
            "CREATE TABLE sales(t, item, age); CREATE TABLE rules(id, head); CREATE TABLE bodies(rule, item)"
        )
        connection.executemany("INSERT INTO sales VALUES (?, ?, ?)", rows)
        connection.executemany("INSERT INTO rules VALUES (?, ?)", head_rows)
        connection.executemany("INSERT INTO bodies VALUES (?, ?)", body_rows)

        unexplained_rows = sorted(row[:2] for row in rules.unexplained_in(db).to_polars().rows())
        assert unexplained_rows == sorted(connection.execute(UNEXPLAINED_SQL))
        assert set(rules.body_size(2)) == {rule_list[index] for (index,) in connection.execute(TWO_ITEM_BODIES_SQL)}
        assert set(rules.maximal_body()) == {rule_list[index] for (index,) in connection.execute(MAXIMAL_BODIES_SQL)}


def test_the_sales_example(sales):
    rules = sales.where(col("payment") == "credit_card").rules(0.25, 0.5, body="item", head="customer_age")
    ski_rules = rules.where(ra.body_contains("ski_pants"))
    assert (len(rules), len(rules.body_size(2)), len(rules.maximal_body())) == (7, 3, 1)
    assert ski_rules.matched_by(sales).ids == [1, 7, 8, 10, 11]
    assert ski_rules.satisfied_by(sales).ids == [1, 7, 8]
    assert ski_rules.violated_by(sales).ids == [10, 11]
    assert len(ski_rules.violated_by(sales).rules(0, 0.9, items="item")) == 9
    assert len(ski_rules.unexplained_in(sales).to_pandas()) == 15
    assert len(ski_rules.unexplained_in(sales).rules(0, 0.9, items="item")) == 3
    assert len(ski_rules.where(~ra.body_contains("brown_boots") & (ra.lift > 1.6))) == 1


def test_an_interval_tests_raw_numbers_and_a_missing_head_violates(sales):
    rules = sales.rules(0.25, 0.9, body="item", head="customer_age", body_size=1)
    table = {"t": [1, 2, 3, 4], "item": ["hiking_boots"] * 4, "customer_age": [20, 29.5, 30, None]}
    raw_db = Database.from_table(table, group_by="t")
    for db in (raw_db, raw_db.discretize("customer_age", edges=[25])):
        assert (rules.satisfied_by(db).ids, rules.violated_by(db).ids) == ([1, 2], [3, 4])
        assert rules.on(db)[0].confidence == 0.5


def test_basket_items_match_a_tables_only_item_column_and_the_reverse():
    baskets = reference.make_letter_database("ab, a, c")
    table = Database.from_table({"t": [5, 5, 6], "sku": ["a", "b", "a"]}, group_by="t")
    assert baskets.rules(0).violated_by(table).ids == [6]
    assert table.rules(0).violated_by(baskets).ids == [1]
    assert baskets.rules(0).on(table) == table.rules(0)
    assert ra.Rules.of([reference.make_letter_rule("a", "z")], table, strict=False).violated_by(table).ids == [5, 6]


def test_patterns_from_a_collection_match_data_that_lacks_their_labels():
    db = Database.from_baskets([["milk", "tea"]])
    other_db = Database.from_baskets([["milk"], ["jam"]])
    handwritten = ra.Rules.of([ra.itemset("milk") >> ra.itemset("tea")], db)
    assert handwritten.violated_by(other_db).ids == handwritten[0].violated_by(other_db).ids == [0]
    assert handwritten[0].head.matched_by(other_db).ids == []
    assert ra.Rules.of(list(db.rules(0)), other_db).measure("count").tolist() == [0, 0]


def test_incompatible_data_is_an_error(sales):
    rules = sales.rules(0.25, 0.5, body="item", head="customer_age")
    with pytest.raises(ra.UnknownColumn, match="customer_age"):
        rules.violated_by(Database.from_table({"item": ["ski_pants"], "age": [20]}))
    with pytest.raises(ra.UnknownColumn):
        rules.violated_by(reference.make_letter_database("ab"))
    with pytest.raises(ra.InvalidType, match="tests numbers"):
        rules.violated_by(Database.from_table({"item": ["ski_pants"], "customer_age": ["20"]}))
    with pytest.raises(ra.InvalidType, match="differ in type"):
        Database.from_baskets([[1, 2]]).rules(0).violated_by(Database.from_baskets([["1", "2"]]))
    with pytest.raises(ra.InvalidType, match="Expected a Database"):
        rules.violated_by([["ski_pants"]])
    with pytest.raises(ra.InvalidValue, match="any"):
        rules.violated_by(sales, how="some")


def test_a_row_is_explained_by_any_of_its_items():
    db = Database.from_table({"x": [1, 1, 2], "y": np.array([1, 2, 1]), "z": [1, 1, 1]})
    rules = Rules.of([itemset(item("x", 1), item("y", 1)) >> itemset(item("z", 1))], db)
    assert rules.unexplained_in(db).ids == [1, 2]


def test_mined_basket_items_never_match_another_column():
    rules = Database.from_baskets([[1, 2], [1]]).rules(0)
    table = {"t": [1, 1, 2], "sku": [1, 7, 1], "units": [3, 2, 2]}
    db = Database.from_table(table, "t", items="sku")
    assert rules.violated_by(db).ids == rules.sort()[1].violated_by(db).ids == [1, 2]
    with pytest.raises(ra.InvalidValue, match="items="):
        rules.violated_by(Database.from_table(table, "t"))


def test_missing_items_are_matched():
    db = Database.from_table({"a": ["x", "x", "y"], "g": [None, None, 1]}, missing_as_item=True)
    assert db.rules(0.5)[0].satisfied_by(db).ids == [0, 1]
