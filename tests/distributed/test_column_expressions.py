"""Text and date expressions on a cluster, and the table operations that need the rows in memory."""

import pandas as pd
import pytest

import rulealg as ra
from rulealg import agg, body_col, col, head_col
from tests.helpers.clusters import make_database_pair, make_sales_table, scatter_to_files


@pytest.mark.slow
def test_results_equal_those_in_memory(client, tmp_path):
    table = make_sales_table(60, 9)
    hours = table["t"].factorize()[0] * 30 + table.index % 5
    table["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, unit="h")
    table["name"] = "product " + table["item"].astype(str)
    scanned, in_memory = make_database_pair(table, tmp_path, client, "t", "item")
    parts = col("time").dt
    for condition in (parts.date == "2024-01-06", parts.weekday.is_in(6, 7) & ~col("name").str.matches("[12]$")):
        assert scanned.where(condition).ids == in_memory.where(condition).ids != []
    for arguments in (
        {"having": agg.min("time").dt.month == 2},
        {"condition": body_col("time").dt.hour < head_col("time").dt.hour},
    ):
        actual, expected = ({rule: rule.count for rule in db.rules(0.15, **arguments)} for db in (scanned, in_memory))
        assert actual == expected != {}
    with pytest.raises(ra.InvalidType, match="needs a date"):
        scanned.count(col("name").dt.year == 2024)


@pytest.mark.parametrize(
    "call",
    [
        lambda db: db.with_columns(copy="item"),
        lambda db: db.join({"item": []}, "item"),
        lambda db: db.partition_by("t"),
        lambda db: db.split(by="t"),
        lambda db: db.where([True]),
        lambda db: ra.concat([db, db]),
        lambda db: ra.Database.from_table({"t": [1]}).join(db, "t"),
    ],
)
def test_table_operations_suggest_collect(tmp_path, call):
    scanned = ra.scan_table(scatter_to_files(make_sales_table(), tmp_path), "t", "item")
    with pytest.raises(ra.InvalidValue, match=r"not supported on a ScannedDatabase.*collect"):
        call(scanned)
