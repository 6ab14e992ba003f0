"""Frames and Parquet files give the same labels for every Arrow type."""

from datetime import datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulealg as ra
from rulealg import Database, col
from tests.helpers.arrow_samples import NANOSECONDS, REPEATED_HOUR, SAMPLES, can_store_in_parquet, describe_column


def create_ordered_table(*dictionaries):
    """Return a table whose column has one chunk for each of the ordered `dictionaries`."""
    chunks = [pa.DictionaryArray.from_arrays(range(len(labels)), list(labels), ordered=True) for labels in dictionaries]
    return pa.table({"size": pa.chunked_array(chunks)})


@pytest.mark.parametrize(("array", "labels"), SAMPLES.values(), ids=SAMPLES)
def test_every_type(array, labels, tmp_path):
    table = pa.table({"key": pa.chunked_array([array[:1], array[1:]]), "item": list("abcd")})
    db = Database.from_table(table, "key", drop_unkeyed=True)
    assert db.ids == labels
    assert [len(db.where(ra.has(item))) for item in ("a", "b", "d")] == [1, 1, 1]
    db.save(tmp_path / "saved")
    assert ra.load(tmp_path / "saved").ids == labels

    equivalent_databases = [
        Database.from_table(table.to_pandas(types_mapper=pd.ArrowDtype)),
        Database.from_table({"key": array}),
    ]
    if can_store_in_parquet(array):
        pq.write_table(table, tmp_path / "a.parquet", row_group_size=2)
        equivalent_databases.append(ra.read_table(tmp_path / "a.parquet"))
    is_extension = isinstance(array.type, pa.BaseExtensionType)
    if can_store_in_parquet(array) and not is_extension and not str(array.type).startswith(("decimal256", "date64")):
        equivalent_databases.append(Database.from_table(pl.from_arrow(table)))
    if pa.types.is_timestamp(array.type) or pa.types.is_duration(array.type):
        equivalent_databases.append(Database.from_table(table.to_pandas()))
    expected = describe_column(Database.from_table(table), "key")
    for other_db in equivalent_databases:
        assert describe_column(other_db, "key") == expected


@pytest.mark.parametrize(
    "create_list_type", [pa.list_, pa.large_list, pa.list_view, lambda data_type: pa.list_(data_type, 2)]
)
def test_every_list_type(create_list_type):
    lists = pa.array([["x", "y"], ["a", "b"], None, ["b", None]], create_list_type(pa.string()))[1:]
    assert Database.from_table(pa.table({"goods": lists})).to_polars()["goods"].to_list() == ["a", "b", None, "b", None]


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        pl.from_arrow,
        pa.Table.to_pandas,
        lambda table: table.to_pandas().astype({"at": "category"}),
        lambda table: pd.DataFrame(table.to_pydict(), dtype=object),
    ],
)
def test_the_repeated_hour_is_two_transactions(convert):
    table = pa.table({"at": pa.array(REPEATED_HOUR[::-1], pa.timestamp("us", "Europe/Paris")), "item": ["b", "a"]})
    db = Database.from_table(convert(table), "at")
    assert db.ids == REPEATED_HOUR
    assert db.where(col("at") > REPEATED_HOUR[0]).to_polars()["item"].to_list() == ["b"]


@pytest.mark.parametrize(
    "times", [list(map(pd.Timestamp, NANOSECONDS)), [datetime(2024, 1, 1), datetime(9999, 12, 31)]], ids=["ns", "far"]
)
def test_int96(times, tmp_path):
    array = pa.array(times, pa.timestamp("ns" if isinstance(times[0], pd.Timestamp) else "us"))
    pq.write_table(
        pa.table({"at": array}), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert ra.read_table(tmp_path / "a.parquet", "at").ids == times


def test_a_zoned_time_without_a_local_time_stays_in_utc():
    array = pa.array([datetime(9999, 12, 31, 23)], pa.timestamp("us")).cast(pa.timestamp("us", "Asia/Tokyo"))
    assert Database.from_table(pa.table({"at": array}), "at").ids[0].isoformat() == "9999-12-31T23:00:00+00:00"


def test_parquet_keeps_the_order_of_categories(tmp_path):
    sizes = ["small", "medium", "large"]
    pd.DataFrame({"size": pd.Categorical(["large", "small"], sizes, ordered=True)}).to_parquet(tmp_path / "pandas.pq")
    pl.DataFrame({"size": ["large", "small"]}, {"size": pl.Enum(sizes)}).write_parquet(tmp_path / "polars.pq")
    for name in ("pandas.pq", "polars.pq"):
        db = ra.read_table(tmp_path / name)
        assert db.where(col("size") >= "medium").ids == [0]
        assert [item.value for item in db.items] == ["large", "small"]


def test_the_orders_of_chunks_are_merged():
    assert Database.from_table(create_ordered_table("ML", "SM")).where(col("size") >= "M").ids == [0, 1, 3]


@pytest.mark.parametrize(("dictionaries", "message"), [(["SM", "MS"], "disagree"), (["SL", "ML"], "No part")])
def test_an_undetermined_order_needs_the_option(dictionaries, message):
    table = create_ordered_table(*dictionaries)
    with pytest.raises(ra.InvalidValue, match=message):
        Database.from_table(table).count(col("size") > "S")
    assert Database.from_table(table, ordered={"size": list("SML")}).count(col("size") == "M") >= 1


def test_names_that_differ_by_case(tmp_path):
    pq.write_table(pa.table({"a": [1], "A": [2], "a.b": ["x"]}), tmp_path / "a.parquet")
    assert ra.read_table(tmp_path / "a.parquet").to_polars().to_dicts() == [{"a": 1, "A": 2, "a.b": "x"}]


def test_decimals_are_weights_and_utilities():
    table = pa.table({"item": ["a", "a"], "n": [Decimal(2), Decimal(1)], "price": [Decimal("0.10"), Decimal("0.25")]})
    assert Database.from_table(table, utility="price", weights="n").high_utility(0)[0].utility == 0.45
