"""Conditions that the library translates, and those that only the engine can evaluate."""

import pickle
from datetime import date

import polars as pl
import pytest

import rulealg as ra
from rulealg import agg, body_col, head_col
from rulealg.minerule.sources import SqlSource
from tests.helpers.sql_engines import create_table, get_driver_name
from tests.helpers.statements import build_statement, create_group, get_pair_counts, make_group, mine_pairs


def test_values_of_different_groups_cause_no_error(connection):
    rows = [(group, item, int(group > 0)) for group in range(9) for item in "ab"]
    create_table(connection, "buys", "t INT, item TEXT, x INT", rows)
    assert get_pair_counts(mine_pairs(connection, "1 / (1 + BODY.x - HEAD.x) = 1")) == {"ab": 9, "ba": 9}
    connection.execute("BEGIN")
    assert get_pair_counts(mine_pairs(connection, "CAST(1 / (1 + BODY.x - HEAD.x) AS INT) = 1")) == {"ab": 9, "ba": 9}
    connection.execute("COMMIT")


def test_plain_conditions_stay_with_the_rules(connection):
    rows = [(1, "a", "2024-03-01", 2.5), (1, "b", "2024-03-09", 1.25), (2, "c", "2024-03-09", None)]
    create_table(connection, "buys", "t INT, item TEXT, day DATE, price DOUBLE PRECISION", rows)
    clauses = "HAVING SUM(price) > 3 CLUSTER BY day HAVING HEAD.day - BODY.day <= 30"
    rules = mine_pairs(connection, "BODY.price > 1.5 * HEAD.price AND HEAD.item <> 'c'", clauses=clauses)
    assert rules.proviso == ra.Proviso(
        agg.sum("price") > 3,
        (body_col("price") > 1.5 * head_col("price")) & (head_col("item") != "c"),
        ("day",),
        head_col("day") - body_col("day") <= 30,
    )
    other = {"t": [7, 7], "item": ["a", "b"], "day": [date(2025, 1, 1), date(2025, 1, 2)], "price": [9, 1]}
    assert get_pair_counts(rules.on(ra.Database.from_table(other, "t", "item"))) == {"ab": 1}


@pytest.mark.parametrize("condition", ["BODY.x > 1.5 * HEAD.x", "BODY.x > 2.25 AND HEAD.item = 'a'"])
def test_a_plain_condition_fetches_the_rows_once(connection, condition, monkeypatch):
    rows = [(group, item, price) for group in range(20) for item, price in (("a", 1.5), ("b", 2.5))]
    create_table(connection, "buys", "t INT, item TEXT, x DOUBLE PRECISION", rows)
    row_counts = []

    def count_rows(source, query, fetch_columns=SqlSource.fetch_columns):
        columns = fetch_columns(source, query)
        row_counts.append(len(columns[0].codes))
        return columns

    monkeypatch.setattr(SqlSource, "fetch_columns", count_rows)
    assert get_pair_counts(mine_pairs(connection, condition)) == {"ba": 20}
    assert row_counts.count(len(rows)) == 1


def test_conditions_that_the_engine_decided_are_saved_and_reject_other_data(connection, tmp_path):
    create_group(connection, "TEXT", ["ski", "ski%", "wax"])
    rules = mine_pairs(connection, "BODY.x LIKE HEAD.x")
    assert get_pair_counts(rules) == {"ab": 1}
    rules.save(tmp_path / "rules.rulealg")
    rules.database.save(tmp_path / "data.rulealg")
    for copy in (ra.load(tmp_path / "rules.rulealg"), pickle.loads(pickle.dumps(rules))):
        assert get_pair_counts(copy.on(ra.load(tmp_path / "data.rulealg"))) == {"ab": 1}
    with pytest.raises(ra.UnknownColumn, match="LIKE"):
        rules.on(ra.Database.from_table(make_group(["ski", "ski%"]), "t", "item"))


@pytest.mark.parametrize(
    ("condition", "clauses", "expected"),
    [
        ("BODY.x + HEAD.x = (SELECT max(x) FROM buys)", "", {"ab", "ba"}),
        ("BODY.x = 1 AND EXISTS (SELECT 1 FROM buys b WHERE b.x > buys.x)", "", {"ab", "ac"}),
        ("CASE WHEN BODY.x > 2 AND HEAD.x > 1 THEN 1 END = 1 AND BODY.x BETWEEN 1 AND 3", "", {"cb"}),
        ("BODY.x = 1", "HAVING SUM((SELECT count(*) FROM buys b WHERE b.x > buys.x)) = 3", {"ab", "ac"}),
        ("BODY.x = 1", "HAVING COUNT(*) FILTER (WHERE x > 1) = 2 AND t % 2 = 1", {"ab", "ac"}),
        ("", "CLUSTER BY x HAVING SUM(BODY.x) % 2 = 0 AND COALESCE(MAX(BODY.x), 0) % HEAD.x = 0", {"ba"}),
    ],
)
def test_any_sql_can_be_a_condition(connection, condition, clauses, expected):
    create_group(connection, "INT", [1, 2, 3])
    assert set(get_pair_counts(mine_pairs(connection, condition, clauses=clauses))) == expected
    assert len(mine_pairs(connection, condition, "buys WHERE x > 9", clauses)) == 0


def test_lift_is_rejected_under_an_aggregate_that_the_engine_decided(connection):
    create_group(connection, "INT", [1, 2, 3])
    assert len(mine_pairs(connection, clauses="CLUSTER BY x HAVING BODY.x % HEAD.x = 1").measure("lift")) == 3
    with pytest.raises(ra.InvalidValue, match="lift"):
        mine_pairs(connection, clauses="CLUSTER BY x HAVING SUM(BODY.x) % HEAD.x = 1").measure("lift")


def test_the_engine_can_test_lists_and_json(connection):
    if get_driver_name(connection) == "duckdb":
        assert get_pair_counts(mine_pairs({"buys": pl.DataFrame(make_group([[1], [2]]))}, "BODY.x[1] = 1")) == {"ab": 1}
    create_group(connection, "JSON", ['{"k": "p"}', '{"k": "q"}'])
    assert get_pair_counts(mine_pairs(connection, "(BODY.x ->> 'k') < (HEAD.x ->> 'k')")) == {"ab": 1}


def test_sql_that_the_engine_rejects_leaves_an_open_transaction_usable(connection):
    create_group(connection, "TIMESTAMP", ["2024-01-01 00:00:00", "2024-01-03 00:00:00"])
    connection.execute("BEGIN")
    connection.execute("INSERT INTO buys VALUES (1, 'c', '2024-06-01 00:00:00')")
    assert get_pair_counts(mine_pairs(connection, "HEAD.x - BODY.x BETWEEN 1 AND 30")) == {"ab": 1}
    connection.execute("COMMIT")
    assert connection.execute("SELECT count(*) FROM buys").fetchall() == [(3,)]


def test_a_column_that_varies_within_a_group_is_rejected(connection):
    create_group(connection, "INT", [1, 2, 3])
    with pytest.raises(ra.InvalidValue, match="varies within a transaction"):
        mine_pairs(connection, clauses="HAVING x % 2 = 1")


def test_bins_survive_a_condition_that_the_engine_decides():
    db = ra.Database.from_table(make_group([1.5, 7.5])).discretize("x", edges=[5])
    text = build_statement("WHERE BODY.item LIKE 'a%' AND HEAD.item LIKE 'b%'", sides="item AS BODY, x AS HEAD")
    (rule,) = ra.mine_rule(text, {"buys": db})
    assert str(rule.head) == "{x >= 5}"
