"""`to_sql` and `read_sql`, on every engine."""

import os
import sqlite3
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest

import rulealg as ra
from tests.helpers.provisos import HEAD_ON_LATER_DAY, PURCHASE_ROWS, make_purchase_database
from tests.helpers.sql_engines import connection as connection


def assert_rules_equal(actual, expected):
    assert actual == expected
    assert actual.to_pandas().equals(expected.to_pandas())


@pytest.mark.parametrize(
    "labels",
    [
        ["x'); DROP TABLE buys; --", '%s ? \\ \n\t"', ""],
        ["a\0b", "\ud800", "007"],
        [1, 2**62, -3],
        [1, "1", 2**70],
        [True, False],
        [date(2024, 1, 1), date(1, 1, 1)],
        [datetime(2024, 1, 1, 5), datetime(2024, 1, 2)],
        [Decimal("1.00"), (1, "a")],
    ],
)
def test_any_labels_and_names_round_trip(connection, labels):
    name = 'r"; DROP TABLE %s; --'
    column = 'it"em %s ?'
    long_db = ra.Database.from_table({"t": [1] * len(labels) + [2], column: labels + labels[:1]}, "t")
    for db in (long_db, ra.Database.from_baskets([labels, labels[:1]])):
        rules = db.rules(0).sort()
        rules.to_sql(connection, name, if_exists="replace")
        assert_rules_equal(ra.read_sql(connection, name), rules)


def test_bins_conditions_and_empty_rules_round_trip(connection, sales):
    clustered = make_purchase_database(PURCHASE_ROWS).rules(
        0, having=ra.has("a") & ~ra.col("t").is_in(7, 8), **HEAD_ON_LATER_DAY
    )
    for rules in (sales.rules(0.2, items=["item", "customer_age"]), clustered[:0], clustered):
        rules.to_sql(connection, "Stored", "replace")
        restored = ra.read_sql(connection, "stored")
        assert_rules_equal(restored, rules)
    assert_rules_equal(restored.on(clustered.database), clustered)
    connection.execute("DELETE FROM stored WHERE conf < 0.5")
    assert ra.read_sql(connection, "stored") == clustered.where(ra.confidence >= 0.5)
    connection.execute("DELETE FROM stored_B")
    connection.commit()
    with pytest.raises(ra.InvalidValue, match="not as to_sql wrote"):
        ra.read_sql(connection, "stored")


def test_writing_is_atomic(connection):
    rules = make_purchase_database(PURCHASE_ROWS).rules(0)
    rules.to_sql(connection, "once")
    with pytest.raises(ra.InvalidValue, match='if_exists="replace"'):
        rules[:1].to_sql(connection, "ONCE")
    connection.execute("DROP TABLE once_H")
    connection.execute("CREATE VIEW once_H AS SELECT 1 AS mine")
    with pytest.raises(ra.DatabaseError):
        rules[:1].to_sql(connection, "once", "replace")
    assert connection.execute("SELECT count(*) FROM once").fetchall() == [(len(rules),)]

    connection.execute("BEGIN")
    rules.to_sql(connection, "undone")
    connection.execute("ROLLBACK")
    with pytest.raises(ra.DatabaseError, match="undone"):
        ra.read_sql(connection, "undone")


def test_replacing_leaves_another_schema_unchanged(connection):
    other_schema = f"rulealg_other_{os.getpid()}"
    if isinstance(connection, sqlite3.Connection):
        setup_sql = [f"ATTACH ':memory:' AS {other_schema}"]
        teardown_sql = [f"DETACH {other_schema}"]
    else:
        (current_schema,) = connection.execute("SELECT current_schema()").fetchone()
        search_path = (
            f"'{current_schema},{other_schema}'"
            if isinstance(connection, duckdb.DuckDBPyConnection)
            else f"{current_schema}, {other_schema}"
        )
        setup_sql = [f"CREATE SCHEMA {other_schema}", f"SET search_path = {search_path}"]
        teardown_sql = [f"SET search_path = {current_schema}", f"DROP SCHEMA {other_schema} CASCADE"]
    for sql in *setup_sql, f"CREATE TABLE {other_schema}.namesake AS SELECT 7 AS x":
        connection.execute(sql)
    rules = make_purchase_database(PURCHASE_ROWS).rules(0)
    rules.to_sql(connection, "namesake", "replace")
    assert connection.execute(f"SELECT x FROM {other_schema}.namesake").fetchall() == [(7,)]
    assert ra.read_sql(connection, "namesake") == rules
    for sql in teardown_sql:
        connection.execute(sql)
