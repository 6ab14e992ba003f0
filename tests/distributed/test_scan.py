"""`scan_table` reads Parquet files and Dask frames as `read_table` and `from_table` do."""

from datetime import UTC, date, datetime
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulealg as ra
from rulealg import col, has
from rulealg.distributed import grouping, scan
from rulealg.distributed.cluster import shuffle_blocks, unpack_blocks
from tests.helpers.clusters import assert_identical_patterns, assert_same_result, make_sales_table, scatter_to_files
from tests.helpers.paths import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("max_displacement", [0, 40])
def test_sorted_input_shuffles_only_the_rows_at_split_boundaries(client, tmp_path, monkeypatch, max_displacement):
    frame = make_sales_table()
    displacements = np.random.default_rng(0).integers(max_displacement + 1, size=len(frame))
    frame = frame.iloc[np.argsort(np.arange(len(frame)) + displacements)]
    path = tmp_path / "a.parquet"
    frame.to_parquet(path, row_group_size=97)
    recorded_senders = []

    def record_shuffle(senders, receiver_count):
        recorded_senders.extend(senders)
        return shuffle_blocks(senders, receiver_count)

    monkeypatch.setattr(scan, "MAX_PARTITION_ROWS", 300)
    monkeypatch.setattr(grouping, "shuffle_blocks", record_shuffle)
    expected = ra.Database.from_table(frame, "t", "item").itemsets(0.1)
    for source in (path, dd.from_pandas(frame.reset_index(drop=True), 9)):
        recorded_senders.clear()
        assert_identical_patterns(ra.scan_table(source, "t", "item", client=client).itemsets(0.1), expected)
        blocks = [block for sent in client.gather(client.compute(recorded_senders)) for block in unpack_blocks(sent)]
        shuffled_row_count = sum(len(pa.ipc.open_stream(block).read_all()) for block in blocks)
        assert 0 < shuffled_row_count < len(frame) / 3


def test_a_dask_frame_with_empty_partitions(client):
    frame = make_sales_table().astype({"item": "category"})
    partitions = [frame[:0], frame[::2], frame[:0], frame[1::2]]
    dask_frame = dd.from_map(lambda partition: partition, partitions, meta=frame[:0])
    databases = ra.scan_table(dask_frame, "t", "item", client=client), ra.Database.from_table(frame, "t", "item")
    assert_same_result(databases, lambda db: db.itemsets(0.1))


def test_a_persisted_frame_uses_its_own_cluster(client):
    frame = make_sales_table()
    persisted_frame = client.persist(dd.from_pandas(frame.set_index("t"), 3))
    databases = ra.scan_table(persisted_frame, "t", "item"), ra.Database.from_table(frame, "t", "item")
    assert_same_result(databases, lambda db: db.itemsets(0.3))


def test_an_index_is_no_column_unless_it_is_named(client):
    frame = make_sales_table().set_index("age")[["t", "item"]]
    databases = ra.scan_table(dd.from_pandas(frame, 3), "t", client=client), ra.Database.from_table(frame, "t")
    assert_same_result(databases, lambda db: db.itemsets(0.3))


def test_names_and_rows_are_those_of_read_table(client, tmp_path):
    columns = {"Order ID": [0.0, -0.0, 1.0, 1.0], "ITEM": [" a", "b", "a", "NONE"], "price": [1, 2, 3, 4]}
    path = tmp_path / "_a.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=1)
    scanned = ra.scan_table(tmp_path / "_*.parquet", "order id", "item", "price", client, missing="NONE")
    in_memory = ra.read_table(path, "order id", "item", utility="price", missing="NONE")
    assert_identical_patterns(scanned.high_utility(0), in_memory.high_utility(0))
    pd.testing.assert_frame_equal(scanned.to_pandas(), in_memory.to_pandas())


def test_a_table_with_a_transaction_in_each_row(client, tmp_path):
    frame = pd.DataFrame({"a": ["x", "y", None, "x"] * 9, "b": [1, 2, 2] * 12, "size": list("SML") * 12})
    path = tmp_path / "wide [1].parquet"
    frame.to_parquet(path, row_group_size=5)
    options = {"missing_as_item": True, "missing": 1, "ordered": {"size": list("SML")}}
    scanned = ra.scan_table(path, client=client, **options)
    in_memory = ra.read_table(path, **options)
    assert_same_result((scanned, in_memory), lambda db: db.where(col("size") > "S").rules(0.05))
    assert scanned.where(has("y")).collect().ids == scanned.where(has("y")).ids == in_memory.where(has("y")).ids
    assert scanned.items == in_memory.items


@pytest.mark.parametrize(
    "values",
    [
        [" a", "a ", "b", "", None, "NONE"],
        [2**62, 2**62 + 1, -5, None],
        [1.0, 2.0, float("nan")],
        [Decimal("1.00"), Decimal("20.00"), None],
        [date(2024, 1, 1), date(2024, 1, 2)],
        [datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (1, 2)],
        [True, False, None],
    ],
    ids=lambda values: type(values[0]).__name__,
)
def test_labels_and_keys_are_those_of_read_table(client, tmp_path, values):
    rng = np.random.default_rng(0)
    columns = {name: pa.array(values).take(rng.integers(len(values), size=60)) for name in ("key", "item")}
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table(columns | {"t": rng.integers(9, size=60)}), path, row_group_size=7)
    options = {"missing": "NONE", "drop_unkeyed": True}
    scanned = ra.scan_table(path, ["key", "t"], client=client, **options)
    in_memory = ra.read_table(path, ["key", "t"], **options)
    assert_identical_patterns(scanned.itemsets(0), in_memory.itemsets(0))
    assert scanned.ids == in_memory.ids


def test_partition_directories_with_different_key_types(client, tmp_path):
    for year, key_type in ((2023, pa.int16()), (2024, pa.int64())):
        directory = tmp_path / f"year={year}"
        directory.mkdir()
        table = pa.table({"t": pa.array([1, year], key_type), "item": [str(year), "x"]})
        pq.write_table(table, directory / "a.parquet")
    (tmp_path / "_SUCCESS").touch()
    for source in (tmp_path, f"file://{tmp_path}/*/*.parquet", sorted(tmp_path.glob("*/*.parquet"))):
        scanned = ra.scan_table(source, "t", "item", client=client)
        assert scanned.ids == [1, 2023, 2024]
        assert scanned.count(has("2023", "2024")) == 1
        assert scanned.count(col("year") == 2024) == 2


def test_invalid_sources(client, tmp_path):
    def assert_fails(source, message, **options):
        with pytest.raises(ra.RulealgError, match=message):
            ra.scan_table(source, "t", "item", **{"client": client} | options).high_utility(1)

    frame = make_sales_table()
    assert_fails(tmp_path / "*.parquet", "No such file")
    assert_fails(ROOT / "examples" / "sales.csv", "not a Parquet file")
    assert_fails(frame, "from_table")
    assert_fails(dd.from_pandas(frame.assign(item=pd.Interval(0, 1)), 2), "holds pandas intervals", utility="price")
    files = scatter_to_files(frame, tmp_path)
    assert_fails(files, "client must be a Dask client", client=4)
    assert_fails(files, "no utilities")
    assert_fails(files, "utility must be a number", utility="payment")

    scanned = ra.scan_table(files, "t", "item", client=client)
    pd.DataFrame({"t": [1, None], "item": "a", "price": 1.0}).to_parquet(tmp_path / "1.parquet")
    with pytest.raises(ra.UnreadableFile, match="changed since"):
        len(scanned)
    assert_fails(files, "no 't'", utility="price")
    pd.DataFrame({"t": [1]}).to_parquet(tmp_path / "1.parquet")
    assert_fails(files, "no column 'item'")
    pd.DataFrame({"t": ["1"], "item": "a"}).to_parquet(tmp_path / "1.parquet")
    assert_fails(files, "do not belong together")
