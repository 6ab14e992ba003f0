"""`violations` and `on_groups` give on a cluster what they give in memory."""

import pandas as pd
import pytest

import rulealg as ra
from rulealg import agg, body_col, col, head_col, itemset
from tests.helpers.clusters import make_database_pair, make_sales_table

pytestmark = pytest.mark.slow


def assert_same_table(databases, query):
    actual, expected = (query(db).to_pandas() for db in databases)
    assert len(expected)
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


@pytest.mark.parametrize(
    "proviso",
    [
        {},
        {"having": (agg.count() > 5) & (col("payment") != "voucher")},
        {"cluster_by": "day", "cluster_having": body_col("day") < head_col("day")},
    ],
    ids=repr,
)
def test_rules(databases, proviso):
    rules = databases.in_memory.rules(0.1, body_size=(1, 2), head_size=1, **proviso)
    assert_same_table(databases, lambda db: rules.violations(db.where(col("price") > -1), sides=True))
    assert_same_table(databases, lambda db: rules.on_groups(db, "payment"))


def test_keys_that_some_partitions_lack(databases):
    rules = databases.in_memory.rules(0.4)
    assert_same_table(databases, lambda db: rules.on_groups(db, ["age", agg.max("day"), col("payment") == "voucher"]))
    assert_same_table(databases, lambda db: rules.on_groups(db, col("age") > 40, ["improvement", "utility", "lift"]))


def test_dates_as_keys(client, tmp_path):
    table = make_sales_table(80).assign(date=lambda rows: pd.to_datetime(rows["age"].where(rows["age"] > 25), unit="D"))
    databases = make_database_pair(table, tmp_path, client, "t", "item")
    rules = databases.in_memory.rules(0.4)
    assert_same_table(databases, lambda db: rules.on_groups(db, ["date", col("date").dt.month]))


def test_empty_results(databases):
    rules = databases.in_memory.rules(0.4)
    empty_db = databases.scanned.where(col("age") < 0)
    assert len(rules.violations(empty_db)) == len(rules.on_groups(empty_db, "payment")) == 0
    assert len(rules[:0].violations(databases.scanned)) == 0


def test_two_keys_weights_and_missing_groups(client, tmp_path):
    table = make_sales_table(80).assign(shop=lambda rows: rows["payment"].where(rows["age"] > 30))
    databases = make_database_pair(table, tmp_path, client, ["payment", "t"], "item", weights="age")
    rules = databases.in_memory.rules(0.4)
    assert_same_table(databases, rules.violations)
    assert_same_table(databases, lambda db: rules.on_groups(db, "shop", ["lift", "improvement"]))


def test_a_table_without_a_key(client, tmp_path):
    table = make_sales_table(40)[["item", "payment", "day"]]
    table.to_parquet(tmp_path / "rows.parquet", row_group_size=50)
    databases = ra.scan_table(tmp_path / "rows.parquet", client=client), ra.Database.from_table(table)
    rules = databases[1].rules(0.02)
    assert_same_table(databases, lambda db: rules.violations(db.where(col("day") > 1)))
    assert_same_table(databases, lambda db: rules.on_groups(db, "day"))


def test_operations_that_need_the_rows_in_memory(databases):
    subgroups = ra.Subgroups.of([ra.Subgroup(itemset("i01"), col("age") > 40)], databases.in_memory)
    for call in (subgroups.cover_matrix, subgroups.violations, lambda db: subgroups.on_groups(db, "payment")):
        with pytest.raises(ra.InvalidValue, match="collect"):
            call(databases.scanned)
