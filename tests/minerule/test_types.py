"""Numeric types, categories and collations, in which SQL and Python differ."""

import sqlite3

import pandas as pd
import polars as pl
import pytest

import rulealg as ra
from tests.helpers.sql_engines import create_table, get_driver_name, require_driver
from tests.helpers.statements import build_statement, create_group, get_pair_counts, make_group, mine_pairs

SIZES = ["small", "medium", "large"]


def test_an_enum_has_its_own_order(connection):
    require_driver(connection, "duckdb", "psycopg")
    connection.execute(f"CREATE TYPE sizes AS ENUM {tuple(SIZES)}")
    create_group(connection, "sizes", SIZES)
    assert set(get_pair_counts(mine_pairs(connection, "BODY.x < HEAD.x"))) == {"ab", "ac", "bc"}
    clustered = mine_pairs(connection, clauses="CLUSTER BY x HAVING MAX(BODY.x) > HEAD.x")
    assert set(get_pair_counts(clustered)) == {"ba", "ca", "cb"}


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(make_group(pd.Categorical(SIZES, SIZES, ordered=True))),
        pl.DataFrame(make_group(pl.Series(SIZES, dtype=pl.Enum(SIZES)))),
        ra.Database.from_table(make_group(SIZES), ordered={"x": SIZES}),
    ],
)
def test_an_ordered_category_keeps_its_order(table):
    for source in ("buys", "buys JOIN (SELECT 1) ON true"):
        for condition in ("BODY.x < HEAD.x", "BODY.x < HEAD.x OR BODY.item LIKE 'z%'"):
            assert set(get_pair_counts(mine_pairs({"buys": table}, condition, source))) == {"ab", "ac", "bc"}
    assert set(get_pair_counts(mine_pairs({"buys": table}, "BODY.x > 'medium'"))) == {"ca", "cb"}


@pytest.mark.parametrize(
    ("condition", "source", "expected"),
    [
        ("", "buys WHERE x >= 'medium'", {"bc", "cb"}),
        ("", "buys WHERE x BETWEEN 'small' AND ('medium')", {"ab", "ba"}),
        ("", "buys WHERE 'high' > rank AND item < 'medium'", {"ab", "ba"}),
        ("", "(SELECT t, item, x AS size FROM buys) WHERE size < 'large'", {"ab", "ba"}),
        ("BODY.x > 'medium'", "(SELECT * FROM buys)", {"ca", "cb"}),
        ("BODY.x > 'medium' OR BODY.item LIKE 'z%'", "buys", {"ca", "cb"}),
        ("BODY.rank > 'medium' OR BODY.item LIKE 'z%'", "buys", {"ca", "cb"}),
    ],
)
def test_an_ordered_category_is_compared_with_a_literal_by_its_order(condition, source, expected):
    ranks = ["low", "medium", "high"]
    frame = pl.DataFrame(make_group(SIZES) | {"rank": ranks}).cast({"x": pl.Enum(SIZES), "rank": pl.Enum(ranks)})
    for table in (frame, frame.to_pandas(), ra.Database.from_table(frame)):
        assert set(get_pair_counts(mine_pairs({"buys": table}, condition, source))) == expected


def test_a_literal_that_is_no_category_is_rejected():
    frame = pl.DataFrame(make_group(SIZES)).cast({"x": pl.Enum(SIZES)})
    with pytest.raises(ra.InvalidValue, match="medum"):
        mine_pairs({"buys": frame}, source="buys WHERE x >= 'medum'")


def test_char_ignores_its_padding(connection):
    create_group(connection, "CHAR(6)", ["AB", "CD"])
    assert get_pair_counts(mine_pairs(connection, "BODY.x = 'AB'")) == {"ab": 1}


def test_decimals_are_exact_and_floats_are_not(connection):
    condition = "BODY.x - HEAD.x >= 0.1"
    create_group(connection, "DECIMAL(6, 2)", [0.3, 0.2])
    expected = {} if get_driver_name(connection) == "sqlite3" else {"ab": 1}  # SQLite stores them as floats
    assert get_pair_counts(mine_pairs(connection, condition)) == expected
    create_group(connection, "DOUBLE PRECISION", [0.3, 0.2, 0.05])
    rules = mine_pairs(connection, condition)
    assert get_pair_counts(rules) == {"ac": 1, "bc": 1}
    assert get_pair_counts(rules.on(ra.Database.from_table(make_group([0.3, 0.3, 0.2]), "t", "item"))) == {
        "ac": 0,
        "bc": 0,
    }


def test_a_sum_of_floats_does_not_depend_on_row_order(connection):
    results = []
    for values in ([0.1, 0.2, 0.3], [0.3, 0.2, 0.1]):
        create_group(connection, "DOUBLE PRECISION", values)
        results.append(get_pair_counts(mine_pairs(connection, clauses="HAVING SUM(x) > 0.6")))
    assert results == [{}, {}]


def test_division_is_that_of_the_engine(connection):
    create_group(connection, "INT", [3, 2, 0])
    rules = mine_pairs(connection, "HEAD.x <> 0 AND BODY.x / HEAD.x = 1")
    assert get_pair_counts(rules) == ({} if get_driver_name(connection) == "duckdb" else {"ab": 1})


def test_a_collation_decides_groups_clusters_and_items(connection):
    collation = "NOCASE"
    if get_driver_name(connection) == "psycopg":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        connection.execute(f"CREATE COLLATION {collation} ({options})")
    columns = ", ".join(f"{name} TEXT COLLATE {collation}" for name in ("t", "item", "x"))
    create_table(connection, "buys", columns, [("k", "a", "p"), ("K", "b", "P"), ("m", "A", "p"), ("m", "b", "q")])
    rules = mine_pairs(connection)
    assert (rules.database.ids, get_pair_counts(rules)) == (["K", "m"], {"Ab": 2, "bA": 2})
    assert get_pair_counts(mine_pairs(connection, clauses="CLUSTER BY x HAVING BODY.x = HEAD.x")) == {"Ab": 1, "bA": 1}


def test_sqlite_gives_an_aggregate_no_collation():
    connection = sqlite3.connect(":memory:")
    create_group(connection, "TEXT COLLATE NOCASE", ["a", "B"])
    assert get_pair_counts(mine_pairs(connection, clauses="CLUSTER BY x HAVING MAX(BODY.x) < HEAD.x")) == {"ab": 1}
    connection.close()


def test_sqlite_orders_numbers_before_text():
    connection = sqlite3.connect(":memory:")
    create_group(connection, "NUMERIC", ["10", "9", "n/a"])
    assert set(get_pair_counts(mine_pairs(connection, "BODY.x < HEAD.x"))) == {"ba", "ac", "bc"}
    connection.close()


def test_nan_and_null_are_different_clusters(connection):
    require_driver(connection, "duckdb", "psycopg")
    create_group(connection, "DOUBLE PRECISION", ["NaN", None, 1])
    rules = ra.mine_rule(build_statement(clauses="CLUSTER BY x"), connection)
    assert {len(rule.body) for rule in rules} == {1}
    assert get_pair_counts(mine_pairs(connection, "BODY.x > HEAD.x")) == {"ac": 1}


def test_a_column_of_mixed_types_is_compared_by_its_labels():
    assert get_pair_counts(mine_pairs({"buys": make_group([10, "n/a"])}, "BODY.x = 10")) == {"ab": 1}
