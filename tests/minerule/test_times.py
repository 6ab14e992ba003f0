"""Dates, timestamps and time zones, in which SQL and Python differ."""

import sqlite3
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rulealg as ra
from tests.helpers.sql_engines import create_table, require_driver
from tests.helpers.statements import build_statement, create_group, get_pair_counts, make_group, mine_pairs

PARIS = ZoneInfo("Europe/Paris")
REPEATED_HOUR = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC).astimezone(PARIS) for hour in (0, 1)]


def test_a_cast_applies(connection):
    require_driver(connection, "duckdb", "psycopg")
    create_group(connection, "TIMESTAMP", ["2024-03-01 00:00:00", "2024-03-01 12:00:00"])
    assert get_pair_counts(mine_pairs(connection, "BODY.x = CAST('2024-03-01 12:00:00' AS DATE)")) == {"ab": 1}
    assert get_pair_counts(mine_pairs(connection, "CAST(BODY.x AS DATE) = HEAD.x")) == {"ba": 1}


def test_zoned_times_are_compared_by_instant(connection):
    require_driver(connection, "duckdb", "psycopg")
    connection.execute("SET TimeZone = 'Europe/Paris'")
    rows = [(time.isoformat(), item) for time in REPEATED_HOUR for item in "ab"]
    create_table(connection, "buys", "t TIMESTAMPTZ, item TEXT", [*rows, ("2024-10-27 09:30:00+09:00", "c")])
    assert get_pair_counts(mine_pairs(connection)) == {"ab": 2, "ba": 2, "ac": 1, "ca": 1, "bc": 1, "cb": 1}
    for column_type, values in [
        ("TIMESTAMPTZ", [time.isoformat() for time in REPEATED_HOUR]),
        ("TIMESTAMPTZ", ["2024-01-01 10:00:00+09:00", "2024-01-01 08:00:00+00:00"]),
        ("TIMETZ", ["10:00:00+09:00", "08:00:00+00:00"]),
    ]:
        create_group(connection, column_type, values)
        assert get_pair_counts(mine_pairs(connection, "BODY.x < HEAD.x")) == {"ab": 1}
        assert get_pair_counts(mine_pairs(connection, clauses="CLUSTER BY x HAVING BODY.x < HEAD.x")) == {"ab": 1}


def test_sqlite_compares_converted_times_by_instant_and_others_as_text():
    sqlite3.register_converter("INSTANT", lambda text: datetime.fromisoformat(text.decode()))
    connection = sqlite3.connect(":memory:", detect_types=sqlite3.PARSE_DECLTYPES)
    values = ["2024-01-01 10:00:00+09:00", "2024-01-01 08:00:00+00:00"]
    create_group(connection, "INSTANT", values)
    assert get_pair_counts(mine_pairs(connection, "BODY.x < HEAD.x")) == {"ab": 1}
    assert get_pair_counts(mine_pairs(connection, "BODY.x < HEAD.x AND BODY.item NOT LIKE HEAD.item")) == {"ab": 1}
    create_group(connection, "TEXT", values)
    assert get_pair_counts(mine_pairs(connection, "BODY.x < HEAD.x")) == {"ba": 1}
    assert get_pair_counts(mine_pairs(connection, "unixepoch(BODY.x) < unixepoch(HEAD.x)")) == {"ab": 1}
    assert get_pair_counts(mine_pairs(connection, "HEAD.x - BODY.x > 0")) == {"ab": 1}
    connection.close()


@pytest.mark.parametrize("source", ["buys", "(SELECT * FROM buys)"])
@pytest.mark.parametrize(
    "values",
    [
        REPEATED_HOUR,
        [datetime(2024, 1, 1, 10, tzinfo=timezone(timedelta(hours=9))), datetime(2024, 1, 1, 8, tzinfo=UTC)],
    ],
)
def test_zoned_times_in_frames_are_compared_by_instant(source, values, tmp_path):
    frame = pl.DataFrame(make_group([value.astimezone(UTC) for value in values]))
    frame = frame.with_columns(pl.col("x").dt.convert_time_zone("Europe/Paris"))
    parquet_path = tmp_path / "buys.parquet"
    csv_path = tmp_path / "buys.csv"
    frame.write_parquet(parquet_path)
    pd.DataFrame(make_group([value.isoformat() for value in values])).to_csv(csv_path)
    for table in (make_group(values), frame, frame.to_pandas(), frame.to_arrow(), parquet_path, csv_path):
        assert get_pair_counts(mine_pairs({"buys": table}, "BODY.x < HEAD.x", source)) == {"ab": 1}
        by_time = build_statement(source=source).replace("group by T", "group by x")
        assert len(ra.mine_rule(by_time, {"buys": table}).database) == 2


@pytest.mark.parametrize("zone", [ZoneInfo("Asia/Tokyo"), timezone(timedelta(hours=5, minutes=30))])
def test_a_time_without_a_zone_is_in_the_zone_of_the_data(zone):
    times = [datetime(2024, 1, day, hour, 10, tzinfo=zone) for day, hour in ((1, 0), (1, 23), (2, 0))]
    for table in (make_group(times), pd.DataFrame(make_group(times)), pa.table(make_group(times))):
        for condition, source in [
            ("", "buys WHERE x < '2024-01-02'"),
            ("BODY.x < '2024-01-02' AND HEAD.x < '2024-01-02'", "buys"),
            ("CAST(BODY.x AS DATE) = CAST(HEAD.x AS DATE)", "(SELECT * FROM buys)"),
        ]:
            assert get_pair_counts(mine_pairs({"buys": table}, condition, source)) == {"ab": 1, "ba": 1}


def test_sqlite_never_computes_with_the_year_of_a_date(connection):
    require_driver(connection, "sqlite3")
    create_group(connection, "TEXT", ["2024-01-01", "2024-01-20", "2025-03-01"])
    assert get_pair_counts(mine_pairs(connection, "(HEAD.x - BODY.x) / 7 BETWEEN 1 AND 4")) == {"ab": 1}
    condition = "{} - {} BETWEEN 1 AND 30 OR BODY.item LIKE 'z%'"
    with pytest.raises(ra.StatementError, match=r"Write julianday\((HEAD|BODY).x\)"):
        mine_pairs(connection, condition.format("HEAD.x", "BODY.x"))
    assert get_pair_counts(mine_pairs(connection, condition.format("julianday(HEAD.x)", "julianday(BODY.x)"))) == {
        "ab": 1
    }


def test_a_date_is_its_midnight_here_and_on_other_data():
    rules = mine_pairs({"buys": make_group([datetime(2011, 11, 30), datetime(2011, 12, 1)])}, "BODY.x <= '2011-11-30'")
    assert get_pair_counts(rules) == {"ab": 1}
    other = make_group([datetime(2011, 11, 30, 9), datetime(2011, 12, 1)])
    assert get_pair_counts(rules.on(ra.Database.from_table(other, "t", "item"))) == {"ab": 0}
    assert get_pair_counts(mine_pairs({"buys": other}, source="buys WHERE x <= '2011-11-30' OR item = 'b'")) == {}
