"""scan_table agrees with a table in memory on every Arrow type, and on list columns."""

from datetime import datetime

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulealg as ra
from rulealg import Database, col
from rulealg.distributed import scan
from tests.helpers.arrow_samples import NANOSECONDS, SAMPLES, can_store_in_parquet, describe_column
from tests.helpers.clusters import assert_identical_patterns

pytestmark = pytest.mark.slow

STORED_SAMPLES = {name: sample for name, sample in SAMPLES.items() if can_store_in_parquet(sample[0])}
BASKETS = [["tea", "jam"], ["tea"], [], None, ["figs", "jam", "tea"], ["jam"]]


@pytest.fixture(autouse=True)
def limit_partition_rows(monkeypatch):
    monkeypatch.setattr(scan, "MAX_PARTITION_ROWS", 3)


def test_every_type_as_a_key_and_as_a_label(client, tmp_path):
    table = pa.table({name: array for name, (array, _) in STORED_SAMPLES.items()} | {"item": list("abcd")})
    path = tmp_path / "a.parquet"
    pq.write_table(table, path, row_group_size=1)
    names = list(STORED_SAMPLES)
    expected = Database.from_table(pq.read_table(path), names, drop_unkeyed=True)
    with ra.scan_table(path, names, client=client, drop_unkeyed=True) as scanned:
        assert len(scanned) == 2
        assert_identical_patterns(scanned.itemsets(0), expected.itemsets(0))
        collected = scanned.collect()
        for name in names:
            assert describe_column(collected, name) == describe_column(expected, name)
            labels = [db.backend.view.get_item_values(name).values for db in (scanned, expected)]
            assert repr(labels[0]) == repr(labels[1])


@pytest.mark.parametrize("name", ["timestamp[us, tz=Europe/Paris]", "time64[ns]", "extension<arrow.uuid>"])
def test_keys_are_neither_merged_nor_split(client, tmp_path, name):
    array, labels = SAMPLES[name]
    pq.write_table(pa.table({"key": array, "item": list("abcd")}), tmp_path / "a", row_group_size=1)
    scanned = ra.scan_table(tmp_path, "key", client=client, drop_unkeyed=True)
    assert (len(scanned), scanned.ids) == (2, labels)


@pytest.mark.parametrize(
    "times", [list(map(pd.Timestamp, NANOSECONDS)), [datetime(2024, 1, 1), datetime(9999, 12, 31)]], ids=["ns", "far"]
)
def test_int96(client, tmp_path, times):
    for index, value in enumerate(times):
        array = pa.array([value], pa.timestamp("ns" if isinstance(value, pd.Timestamp) else "us"))
        pq.write_table(pa.table({"at": array, "item": ["a"]}), tmp_path / str(index), flavor="spark")
    assert ra.scan_table(tmp_path, "at", client=client).ids == times


def test_categories_keep_their_order(client, tmp_path):
    source = tmp_path / "in"
    source.mkdir()
    for index, sizes in enumerate(["ML", "SM"]):
        pd.DataFrame({"size": pd.Categorical(list(sizes), list(sizes), True)}).to_parquet(source / f"{index}.parquet")
    ra.scan_table(source, client=client).to_parquet(tmp_path / "out")
    for data in (source, dd.read_parquet(source), tmp_path / "out"):
        scanned = ra.scan_table(data, client=client)
        assert scanned.count(col("size") >= "M") == scanned.collect().count(col("size") >= "M") == 3


def test_partition_directories(client, tmp_path):
    for store in ("007", "7"):
        pl.DataFrame({"year": [2024], "item": ["x"]}).write_parquet(tmp_path / f"store={store}", partition_by="year")
    scanned = ra.scan_table(tmp_path, ["store", "year"], client=client)
    assert scanned.ids == [("007", 2024), ("7", 2024)]


def test_keys_in_two_unicode_forms(client, tmp_path):
    pq.write_table(pa.table({"key": ["\xe9", "é "], "item": ["a", "b"]}), tmp_path / "a", row_group_size=1)
    assert len(ra.scan_table(tmp_path, "key", client=client)) == 1


@pytest.mark.parametrize(
    ("goods", "options"),
    [
        (BASKETS, {}),
        (BASKETS, {"group_by": "order"}),
        ([None, None, *map(repr, BASKETS[2:])], {}),
        (["1|2", "NONE", None, "", "2|3", "007"], {"item_sep": "|", "group_by": "order", "missing": "NONE"}),
        (["1|2", "1", None, "", "2|3", "7"], {"item_sep": "|"}),
        (BASKETS, {"utility": col("quantities") / 3}),
    ],
)
def test_list_columns(client, tmp_path, goods, options):
    quantities = [[1, 2], [3], [], None, [4, 5, 6], [7]]
    table = pa.table({"order": [1, 2, 3, 4, 1, 5], "goods": goods, "shop": list("ababab"), "quantities": quantities})
    pq.write_table(table, tmp_path / "a", row_group_size=2)
    expected = Database.from_table(table, items="goods", **options)
    with ra.scan_table(tmp_path / "a", items="goods", client=client, **options) as scanned:
        assert_identical_patterns(scanned.itemsets(0), expected.itemsets(0))
        if "utility" in options:
            assert_identical_patterns(scanned.high_utility(0), expected.high_utility(0))
        selected, expected = (db.where(col("shop") == "a") for db in (scanned, expected))
        assert (len(selected), selected.ids) == (len(expected), expected.ids)
        assert selected.to_polars().rows() == expected.to_polars().rows()
        selected.to_parquet(tmp_path / "out")
    written = ra.scan_table(tmp_path / "out", options.get("group_by", "transaction"), "goods", client=client)
    assert written.ids == expected.ids


@pytest.mark.parametrize("convert_string", [True, False])
def test_lists_in_a_dask_frame(client, convert_string):
    frame = pd.DataFrame({"goods": BASKETS, "n": np.arange(1, 7)})
    with dask.config.set({"dataframe.convert-string": convert_string}):
        scanned = ra.scan_table(dd.from_pandas(frame, 3), client=client, weights="n")
        assert_identical_patterns(scanned.itemsets(0), Database.from_table(frame, weights="n").itemsets(0))


def test_one_utility_for_a_list_is_rejected(client, tmp_path):
    pq.write_table(pa.table({"goods": BASKETS, "total": range(6)}), tmp_path / "a")
    with pytest.raises(ra.InvalidValue, match="a number for each item"):
        ra.scan_table(tmp_path, utility="total", client=client).high_utility(0)


def test_labels_that_differ_by_case_cause_one_warning(client, tmp_path):
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"t": [1, 2, 2], "item": ["Bread", "bread", "jam"]}), path)
    scanned = ra.scan_table(path, "t", "item", client=client)
    with pytest.warns(ra.DataWarning, match="1 of the labels in column 'item'.*'Bread', 'bread'") as warnings:
        item_counts = [len(scanned.itemsets(0.5, size=1)), len(scanned.items)]
    assert item_counts == [3, 3]
    assert [warning.category for warning in warnings].count(ra.DataWarning) == 1
