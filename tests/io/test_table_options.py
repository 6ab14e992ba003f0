"""The options that apply to tables of every format: `ordered` and `missing_as_item`."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rulealg as ra
from rulealg import col

SIZES = ["M", "S", None, "L"]

ORDER = ["S", "M", "L", "XL"]


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (pd.DataFrame({"size": pd.Categorical(SIZES, ORDER, ordered=True)}), {}),
        (pl.DataFrame({"size": pl.Series(SIZES, dtype=pl.Enum(ORDER))}), {}),
        (pa.table({"size": pa.DictionaryArray.from_arrays(pa.array([1, 0, None, 2]), ORDER, ordered=True)}), {}),
        ({"size": SIZES}, {"ordered": {"size": ORDER}}),
    ],
)
def test_ordered_categories(frame, options):
    db = ra.Database.from_table(frame, **options)
    assert db.where(col("size") > "S").ids == [0, 3]
    assert db.where(col("size") <= "M").ids == [0, 1]
    assert db.count(col("size") < "XL") == 3
    assert db.count(col("size") == "XL") == 0
    with pytest.raises(ra.UnknownLabel, match="ordered categories"):
        db.count(col("size") < "XS")


def test_two_ordered_columns_can_be_compared():
    columns = {"a": ["S", "L"], "b": ["M", "M"]}
    assert ra.Database.from_table(columns, ordered={"a": ORDER}).where(col("a") < col("b")).ids == [0]
    with pytest.raises(ra.InvalidType, match="differently"):
        ra.Database.from_table(columns, ordered={"a": ORDER, "b": ORDER[::-1]}).count(col("a") < col("b"))
    with pytest.raises(ra.InvalidValue, match="lacks 'L'"):
        ra.Database.from_table(columns, ordered={"a": ["S"]})


def test_missing_as_an_item(read_table):
    content = "age,port\n,S\n,S\n2.5,\n40,C\n"
    missing_age = ra.item("age", ra.Missing())
    assert missing_age not in read_table(content).items
    assert ra.item("port", ra.Missing()) not in read_table(content, missing_as_item="age").items
    with pytest.raises(ra.InvalidValue, match="discretize"):
        read_table(content, missing_as_item=True).itemsets(0)
    db = read_table(content, missing_as_item=True).discretize("age", edges=[18])
    assert repr(missing_age) == "age is missing"
    assert db.where(ra.has(missing_age)).ids == db.where(col("age") == ra.Missing()).ids == [0, 1]
    assert db.where(ra.has(~missing_age)).ids == [2, 3]
    assert ra.itemset(missing_age) >> ra.itemset(ra.item("port", "S")) in db.rules(min_count=2)
    assert db.rules(min_count=2).satisfied_by(db).ids == [0, 1]
