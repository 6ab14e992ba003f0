"""Databases from dicts of columns and from the frames of every library."""

import math
import pickle
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rulealg as ra
from rulealg import Database, col, has, item
from tests.helpers.reference import to_count_dict

DAYS = [datetime(2024, 1, day) for day in (1, 2, 2, 3)]
COLUMNS = {
    "t": ["b", "a", "b", "c"],
    "sku": ["x", "y", None, "x"],
    "units": [1, None, 3, 1],
    "price": [0.5, 2.0, math.nan, 7.25],
    "paid": [True, False, True, None],
    "day": DAYS,
}
TABLE_FACTORIES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "categories": lambda columns: pd.DataFrame(columns).astype({"sku": "category", "t": "category"}),
    "polars": pl.DataFrame,
    "lazy": lambda columns: pl.LazyFrame(columns).cast({"sku": pl.Categorical}),
    "arrow": pa.table,
    "chunks": lambda columns: pa.concat_tables([pa.table(columns)[:1], pa.table(columns)[1:]]),
}
all_tables = pytest.mark.parametrize("create_table", TABLE_FACTORIES.values(), ids=TABLE_FACTORIES)


@all_tables
def test_every_library_gives_the_same_long_database(create_table):
    db = Database.from_table(create_table(COLUMNS), group_by="t")
    assert (len(db), db.ids) == (3, ["a", "b", "c"])
    assert [item.value for item in db.items] == [*sorted({*DAYS}), False, True, 0.5, 2, 7.25, "x", "y", 1, 3]
    expected_counts = {frozenset(labels): 2 for labels in (["x"], [1], ["x", 1])}
    assert to_count_dict(db.itemsets(min_count=2, items=["sku", "units"])) == expected_counts
    selected = pickle.loads(pickle.dumps(db.where(col("price") > 1)))
    assert selected.to_polars().rows() == [("a", "y", None, 2.0, False, DAYS[1]), ("c", "x", 1, 7.25, None, DAYS[3])]
    assert selected.to_pandas()["price"].tolist() == [2.0, 7.25]


@all_tables
def test_every_library_gives_the_same_wide_database(create_table):
    db = Database.from_table(create_table(COLUMNS))
    assert (len(db), db.ids) == (4, [0, 1, 2, 3])
    assert db.where(col("day") >= "2024-01-02").ids == db.where(col("day") > date(2024, 1, 1)).ids == [1, 2, 3]
    assert db.where(col("price").is_null() | col("paid").is_null()).ids == [2, 3]


def test_a_database_is_immutable():
    frame = pd.DataFrame({"x": ["a", "b"]})
    db = Database.from_table(frame)
    frame.loc[0, "x"] = "z"
    assert db.items == [item("x", "a"), item("x", "b")]
    with pytest.raises(ra.InvalidType, match="copy"):
        db.ids.reverse()


def test_several_keys():
    db = Database.from_table({"who": [2, 1, 2, 2], "when": ["b", "b", "a", "b"], "sku": list("wxyz")}, ["who", "when"])
    assert db.ids == [(1, "b"), (2, "a"), (2, "b")]
    assert [itemset.labels for itemset in db.itemsets(0, size=2)] == [{"w", "z"}]


def test_a_long_table_with_several_candidate_columns_needs_items():
    with pytest.raises(ra.InvalidValue, match=r"items=.*'sku', 'units'"):
        Database.from_table(COLUMNS, group_by="t").itemsets(0)
    assert len(Database.from_table(COLUMNS, group_by="t", items="sku").itemsets(0)) == 2


def test_rows_without_a_key_raise_or_are_dropped_with_a_note():
    with pytest.raises(ra.InvalidValue, match="no 'sku', the first being data row 3"):
        Database.from_table(COLUMNS, group_by="sku")
    for table in (COLUMNS, pl.DataFrame(COLUMNS)):
        db = Database.from_table(table, group_by="sku", drop_unkeyed=True)
        assert db.ids == ["x", "y"]
        assert len(db.to_polars()) == 3
        assert len(db.describe().notes) == 1


def test_weights_from_a_column():
    db = Database.from_table({"t": [1, 1, 2], "sku": list("aba"), "times": [3, 3, 2]}, "t", weights="times")
    assert len(db) == 5
    assert db.count(has("b")) == 3
    assert db.itemsets(top=1)[0].count == 5
    with pytest.raises(ra.InvalidValue, match="varies within 1"):
        Database.from_table({"t": [1, 1], "sku": list("ab"), "times": [3, 2]}, "t", weights="times")


@pytest.mark.parametrize("create_table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_equal_times_and_decimals_match_in_every_library(create_table):
    prices = [Decimal("0.10"), Decimal("19.99"), Decimal("0.05"), Decimal("0.10")]
    db = Database.from_table(create_table({"day": DAYS, "delay": [day - DAYS[0] for day in DAYS], "price": prices}))
    for day in (DAYS[1], DAYS[1].date(), np.datetime64("2024-01-02"), pd.Timestamp(DAYS[1])):
        assert db.where((col("day") == day) & (col("delay") == timedelta(1))).ids == [1, 2]
    assert Database.from_table({"day": DAYS}).itemsets(0.5).on(db)[0].count == 2
    assert db.count(col("price") >= 0.1) == 3
    assert db.count(col("price") == 19.99) == 1
    assert db.discretize("price", edges=[0.1]).count(has("[0.1, inf)")) == 3
    with pytest.raises(ra.InvalidValue, match="discretize"):
        db.itemsets(0)


@pytest.mark.parametrize("create_table", [dict, pl.DataFrame])
def test_nanosecond_keys_are_not_merged(create_table):
    table = create_table({"t": np.array([1, 2], "datetime64[ns]"), "sku": ["a", "b"]})
    assert Database.from_table(table, group_by="t").ids == [pd.Timestamp(1), pd.Timestamp(2)]


def test_masked_arrays_and_128_bit_integers():
    assert Database.from_table({"x": np.ma.masked_equal([1, 2], 2)}).items == [item("x", 1)]
    assert Database.from_table(pl.DataFrame({"x": [2**70]}, {"x": pl.Int128})).items == [item("x", 2**70)]


def test_mixed_types_and_tuples_become_text_in_polars():
    assert Database.from_table(pd.DataFrame({"x": [1, "a"]})).to_polars().rows() == [("1",), ("a",)]
    assert Database.from_baskets([[(1, 2)]]).itemsets(0).to_polars()["itemset"].to_list() == [["(1, 2)"]]


def test_a_numeric_placeholder_does_not_apply_to_keys():
    assert Database.from_table({"t": [0, 1], "sku": [1, 0]}, "t", missing=0).items == [item("sku", 1)]


@pytest.mark.parametrize("create_frame", [pd.DataFrame, pl.DataFrame])
def test_a_list_column_that_is_not_an_item_column_has_no_labels(create_frame):
    db = Database.from_table(create_frame({"sku": ["a"], "tags": [["x"]], "pay": ["cash"]}), items="sku")
    assert len(db.describe().columns) == 2
    assert db.count(has("cash")) == 1
    with pytest.raises(ra.InvalidType, match="'tags' holds lists"):
        db.itemsets(0, items="tags")
