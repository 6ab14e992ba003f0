"""MINE RULE statements on every engine, and their errors."""

import csv
import sqlite3
from contextlib import suppress

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from tests.helpers import reference
from tests.helpers.paths import ROOT
from tests.helpers.provisos import PURCHASE_ROWS, ReferenceProvisoMiner, proviso_clauses, purchase_tables
from tests.helpers.sql_engines import create_table
from tests.helpers.statements import build_statement

# A three-step example: mine rules, select the rows that they do not explain, and mine those.
SALES_STATEMENT = """MINE RULE SalesRB AS
SELECT DISTINCT 1..n item AS BODY, 1..1 customer_age AS HEAD,
SUPPORT, CONFIDENCE
FROM SalesView WHERE payment='credit_card'
GROUP BY t_id
EXTRACTING RULES WITH SUPPORT: 0.25, CONFIDENCE: 0.5"""
UNEXPLAINED_SALES_QUERY = """SELECT * FROM SalesView AS S1 WHERE NOT EXISTS
(SELECT * FROM SalesRB AS R1, SalesRB_B AS R1_B, SalesRB_H AS R1_H
WHERE R1.b_id=R1_B.b_id AND R1.h_id=R1_H.h_id AND S1.customer_age=R1_H.customer_age AND S1.item=R1_B.item
AND EXISTS(SELECT * FROM SalesRB_B AS R2_B WHERE R2_B.b_id=R1_B.b_id AND R2_B.item='ski_pants')
AND NOT EXISTS (SELECT * FROM SalesRB_B AS R3_B WHERE R1_B.b_id=R3_B.b_id AND NOT EXISTS
(SELECT * FROM SalesView AS S2 WHERE S2.t_id=S1.t_id AND S2.item=R3_B.item)))"""
SECOND_STATEMENT = """MINE RULE SalesRB2 AS
SELECT DISTINCT 1..n item AS BODY, 1..n item AS HEAD,
SUPPORT, CONFIDENCE
FROM Sales2
GROUP BY t_id
EXTRACTING RULES WITH SUPPORT: 0.0, CONFIDENCE: 0.9"""
SALES_PATH = ROOT / "examples" / "sales.csv"


def create_buys(connection, rows):
    create_table(connection, "buys", "t INT, item TEXT, day INT, price NUMERIC(6, 2)", rows)


def test_the_three_step_example_runs_as_written(connection):
    rows = list(csv.reader(SALES_PATH.read_text().splitlines()))[1:]
    columns = "t_id INT, item TEXT, customer_age INT, payment TEXT"
    create_table(connection, "SalesView", columns, rows)
    assert len(ra.mine_rule(SALES_STATEMENT, connection)) == 0
    create_table(connection, "SalesView", columns, [(t, item, int(age) // 10 * 10, pay) for t, item, age, pay in rows])
    rules = ra.mine_rule(SALES_STATEMENT, connection)
    assert (len(rules), len(rules.database)) == (7, 8)
    rules.to_sql(connection, "SalesRB")
    connection.execute(f"CREATE TABLE Sales2 AS {UNEXPLAINED_SALES_QUERY}")
    assert connection.execute("SELECT count(*) FROM Sales2").fetchall() == [(15,)]
    assert len(ra.mine_rule(SECOND_STATEMENT, connection)) == 3


@pytest.mark.parametrize("kind", ["pandas", "polars", "lazy", "arrow", "dict", "csv", "parquet", "rulealg"])
def test_frames_and_files(kind, tmp_path):
    frame = pl.read_csv(SALES_PATH).with_columns(pl.col("customer_age") // 10 * 10).rename(str.upper)
    frame.write_csv(tmp_path / "csv.csv")
    frame.write_parquet(tmp_path / "parquet.parquet")
    ra.Database.from_table(frame).save(tmp_path / "rulealg.rulealg")
    forms = {"pandas": frame.to_pandas(), "polars": frame, "lazy": frame.lazy(), "arrow": frame.to_arrow()}
    table = (forms | {"dict": frame.to_dict(as_series=False)}).get(kind, tmp_path / f"{kind}.{kind}")
    rules = ra.mine_rule(SALES_STATEMENT, {"salesview": table, "unused": "absent.csv"})
    assert len(rules) == 7
    assert ra.item("ITEM", "ski_pants") in rules.maximal_body()[0].body
    assert (
        ra.mine_rule(SALES_STATEMENT.replace("SalesView", "(SELECT * FROM SalesView) AS s"), {"salesview": table})
        == rules
    )


def test_a_statement_equals_its_python_call(sales):
    expected = sales.where(ra.col("payment") == "credit_card").rules(0.25, 0.5, body="item", head="customer_age")
    assert ra.mine_rule(SALES_STATEMENT, {"SalesView": sales}) == expected
    unexplained = expected.where(ra.body_contains("ski_pants")).unexplained_in(sales)
    assert len(ra.mine_rule(SECOND_STATEMENT, {"Sales2": unexplained})) == 3


def test_bins_from_pandas_and_columns_renamed_by_position():
    frame = pd.read_csv(SALES_PATH)
    frame["customer_age"] = pd.cut(frame["customer_age"], [20, 30, 40, 50], right=False)
    for source in ("SalesView", "SalesView JOIN (SELECT 1) ON true"):
        assert len(ra.mine_rule(SALES_STATEMENT.replace("SalesView", source), {"SalesView": frame})) == 7
    renamed = {"SalesView": frame.rename(columns={"t_id": "other"})}
    assert len(ra.mine_rule(SALES_STATEMENT.replace("SalesView", "SalesView AS s(t_id)"), renamed)) == 7
    with pytest.raises(ra.DatabaseError, match="aggregates"):
        ra.mine_rule(SALES_STATEMENT.replace("payment=", "min(payment)="), {"SalesView": frame})


def test_ids_stay_as_written(tmp_path):
    path = tmp_path / "buys.csv"
    path.write_text("t,item,n\n1.1,007,1\n1.1,NA,1\n,008,0\n1.10,007,1\n")
    for source in ("buys b WHERE b.n > 0", "buys WHERE n IN (SELECT max(n) FROM buys)"):
        rules = ra.mine_rule(build_statement(source=source), {"buys": path})
        assert (rules.database.ids, rules.sort()[1].body.labels) == (["1.1", "1.10"], {"007"})
    with pytest.raises(ra.StatementError, match="IS NOT NULL"):
        ra.mine_rule(build_statement(), {"buys": path})


def test_fractions_in_a_file_stay_numbers_on_a_side(tmp_path):
    path = tmp_path / "buys.csv"
    path.write_text("t,item,price\n1,a,9.5\n1,b,100.25\n")
    sides = "item AS BODY, price AS HEAD"
    with pytest.raises(ra.InvalidValue, match="fractional"):
        ra.mine_rule(build_statement("WHERE BODY.price > HEAD.price", sides=sides), {"buys": path})
    binned = "(SELECT t, item, floor(price / 50) AS price FROM buys WHERE price > 10)"
    (rule,) = ra.mine_rule(build_statement(source=binned, sides=sides), {"buys": path})
    assert rule.head.labels == {2}


@settings(max_examples=30)
@given(purchase_tables, proviso_clauses)
def test_conditions_and_clusters_equal_the_reference(connection, rows, proviso):
    create_buys(connection, rows)
    having_sql, condition_sql, cluster_sql = (clause.sql for clause in proviso)
    text = build_statement(condition_sql, clauses=f"{having_sql} {cluster_sql}")
    assert reference.to_count_dict(ra.mine_rule(text, connection)) == ReferenceProvisoMiner(rows, proviso).mine_rules()


def test_joins_tuples_and_sizes(connection):
    create_buys(connection, PURCHASE_ROWS)
    create_table(connection, "kinds", '"Item" TEXT, "Kind" TEXT', [("a", "x"), ("b", "y"), ("c", "y")])
    source = "buys b JOIN kinds k ON b.item = k.\"Item\" WHERE b.item NOT LIKE 'z%;' /* GROUP BY */"
    text = build_statement("WHERE BODY.kind <> HEAD.k.KIND", source, sides="1..1 k.kind, day AS BODY, b.item AS HEAD")
    rules = ra.mine_rule(text, connection)
    assert reference.to_count_dict(rules.top(1, "count")) == {(frozenset([("x", 1)]), frozenset("b")): (2, 2, 3)}
    rules.to_sql(connection, "tuples")
    assert ("x", 1) in connection.execute('SELECT "Kind", day FROM tuples_B').fetchall()
    assert ra.read_sql(connection, "tuples") == rules
    assert len(ra.mine_rule(build_statement(sides="2..5 item AS BODY, item AS HEAD"), connection)) == 3


def test_dates_and_decimals(connection):
    rows = [(t, item, f"2024-03-0{day}", price / 10) for t, item, day, price in PURCHASE_ROWS]
    create_table(connection, "buys", "t INT, item TEXT, day DATE, price NUMERIC(6, 2)", rows)
    for gap in ("HEAD.day - BODY.day = 1", "HEAD.day = BODY.day + INTERVAL '24 hours'"):
        text = build_statement(
            "WHERE BODY.price = 0.3 AND HEAD.day > '2024-03-01'", clauses=f"CLUSTER BY day HAVING {gap}"
        )
        assert reference.to_count_dict(ra.mine_rule(text, connection)) == {(frozenset("a"), frozenset("b")): (1, 3, 3)}


@pytest.mark.parametrize(
    ("condition", "heads"),
    [
        ("HEAD.day <= BODY.day + INTERVAL '1 month'", "b"),
        ("HEAD.day > DATE '2023-03-01' + INTERVAL '1 day'", "c"),
        ("HEAD.day < TIMESTAMP '2023-03-01 12:00:00'", "b"),
        ("(HEAD.t, HEAD.price) > (1, 9)", "b"),
        ("HEAD.price >= ALL (SELECT price FROM buys)", "b"),
    ],
)
def test_months_timestamps_and_row_values_have_their_sql_meaning(connection, condition, heads):
    if isinstance(connection, sqlite3.Connection):
        pytest.skip("SQLite has no such SQL")
    rows = [(1, "a", "2023-02-01", 1), (1, "b", "2023-03-01", 10), (1, "c", "2023-03-03", 2)]
    create_table(connection, "buys", "t INT, item TEXT, day DATE, price INT", rows)
    rules = ra.mine_rule(build_statement(f"WHERE BODY.item = 'a' AND {condition}"), connection)
    assert [rule.head.labels for rule in rules] == [set(heads)]


@pytest.mark.parametrize(
    ("old", "new", "line", "column", "expected"),
    [
        ("AS BODY", "BODY", 2, 27, "Expected ',' or AS BODY, but found 'BODY'"),
        ("1..1", "2..1", 2, 39, "Expected N or an integer >= 2"),
        ("GROUP BY t_id", "", 6, 1, "Expected GROUP BY"),
        ("0.25", "25", 6, 32, r"Expected a number in \[0, 1\]"),
        ("'credit_card'", "'credit_card", 4, 30, "not closed"),
        ("'credit_card'", "'x'; DROP TABLE y", 4, 33, "Expected GROUP BY, but found ';'"),
        ("'credit_card'", "'x' AND", 4, 34, "Expected a value"),
        ("SalesView", "Sales", 4, 6, "Did you mean 'SalesView'"),
        ("\nFROM", "\nWHERE item = 'x' FROM", 4, 7, r"Expected BODY.item or HEAD.item"),
        ("\nFROM", "\nWHERE MIN(BODY.t_id) > 1 FROM", 4, 7, "An aggregate belongs in one of the HAVING"),
        ("\nFROM", "\nWHERE 1 = (SELECT BODY.t_id) FROM", 4, 19, "subquery cannot name BODY"),
        ("t_id", "t_id HAVING COUNT(*) > 1 2", 5, 35, "Expected an operator"),
    ],
)
def test_a_syntax_error_reports_its_position(old, new, line, column, expected):
    with pytest.raises(ra.StatementError, match=expected) as caught:
        ra.mine_rule(SALES_STATEMENT.replace(old, new), {"SalesView": SALES_PATH})
    assert (caught.value.line, caught.value.column) == (line, column)
    assert str(caught.value).endswith("\n" + " " * (column + 1) + "^")


def test_deep_nesting_is_named_as_the_cause():
    with pytest.raises(ra.StatementError, match="nested too deeply"):
        ra.mine_rule(
            SALES_STATEMENT.replace("t_id", f"t_id HAVING {'NOT ' * 900} COUNT(*) > 1"), {"SalesView": SALES_PATH}
        )


def test_other_errors_name_their_cause(connection):
    create_buys(connection, PURCHASE_ROWS)
    with pytest.raises(ra.UnknownColumn, match="Did you mean 'price'"):
        ra.mine_rule(build_statement("WHERE BODY.prize > 1"), connection)
    with pytest.raises(ra.DatabaseError, match="absent"):
        ra.mine_rule(build_statement(source="absent"), connection)
    with pytest.raises(ra.InvalidType, match="go in a dict"):
        ra.mine_rule(SALES_STATEMENT, pd.DataFrame())
    without_rows = build_statement(source="buys WHERE t > 9", clauses="HAVING SUM(price) > 1 CLUSTER BY day")
    assert len(ra.mine_rule(without_rows, connection)) == 0


def test_embedded_duckdb_opens_no_file():
    with pytest.raises(ra.DatabaseError, match="disabled"):
        ra.mine_rule(SALES_STATEMENT.replace("SalesView", f"(FROM read_csv('{SALES_PATH}'))"), {})


STATEMENT_WORDS = build_statement(
    "WHERE BODY.price * 2 > HEAD.price + 1 AND NOT BODY.item IN ( 'a' , 'b' ) OR HEAD.day BETWEEN 1 AND 2",
    "buys WHERE t > 0",
    "HAVING COUNT ( * ) > 1 CLUSTER BY day HAVING SUM ( BODY.price ) < MIN ( HEAD.day ) / 2",
).split()
CORRUPTING_WORDS = [
    "", "'", '"', "(", ")", "NULL", "1e999", "0", "-", "'x'", "\0", "²", ".", "BODY.*", "IS", "TRUE", "?", "::",
    "9" * 30,
]  # fmt: skip


@pytest.mark.slow
@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(st.integers(8, len(STATEMENT_WORDS) - 1), st.sampled_from(CORRUPTING_WORDS + STATEMENT_WORDS)),
        min_size=1,
        max_size=2,
    )
)
def test_a_corrupted_statement_raises_only_rulealg_errors(changes):
    connection = sqlite3.connect(":memory:")
    create_buys(connection, PURCHASE_ROWS)
    with suppress(ra.RulealgError):
        rules = ra.mine_rule(" ".join((dict(enumerate(STATEMENT_WORDS)) | dict(changes)).values()), connection)
        assert all(0 < rule.count <= len(rules.database) for rule in rules)
    connection.close()
