"""Parquet files keep their types and labels."""

from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulealg as ra
from tests.helpers.files import get_columns, get_notes


def test_parquet_keeps_types(tmp_path):
    columns = {
        'it"em': [" b", "007", None, ""],
        "big": [2**60 + 1, None, 3, 3],
        "day": [date(2024, 1, 31), None, date(1999, 1, 1), None],
        "at": [datetime(2024, 1, 31, 8, tzinfo=UTC)] * 4,
        "paid": [True, None, False, True],
        "price": [Decimal("2.50")] * 4,
        "none": pa.array([None] * 4, pa.string()),
    }
    pq.write_table(pa.table(columns | {"tags": [[1]] * 4}), tmp_path / "t.parquet")
    db = ra.read_table(tmp_path / "t.parquet")
    assert get_columns(db) == columns | {'it"em': ["b", "007", None, None], "price": [2.5] * 4, "none": [None] * 4}
    assert "'tags'" in get_notes(db)


@pytest.mark.parametrize("scale", [0, 2])
def test_parquet_keeps_long_decimal_ids_distinct(tmp_path, scale):
    ids = [10**17, 10**17 + 1, 10**25]
    pq.write_table(pa.table({"Order ID": pa.array(ids, pa.decimal128(38, scale))}), tmp_path / "t.parquet")
    assert ra.read_table(tmp_path / "t.parquet", "order_id").ids == ids


@pytest.mark.parametrize("length", [0, 70_000])
def test_many_labels_in_runs_and_scattered(tmp_path, length):
    columns = {
        "key": [f"k{index // 5}" if index % 1000 > 4 else None for index in range(length)],
        "item": [f"é{index * index % 9973}" if index % 7 else None for index in range(length)],
    }
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    frame.write_parquet(tmp_path / "t.parquet")
    databases = map(ra.Database.from_table, [frame, frame.to_pandas(), frame.to_arrow()])
    for db in [*databases, ra.read_table(tmp_path / "t.parquet")]:
        assert db.items == sorted(db.items)
        assert {
            name: db.backend.view.source.get_column(name).decode_rows(slice(None)).tolist() for name in columns
        } == columns


@pytest.mark.parametrize("name", ["a*.parquet", "[ab].parquet", "a?.parquet", "it's.parquet", "k=1/a.parquet"])
def test_a_parquet_path_is_literal(tmp_path, name):
    (tmp_path / "k=1").mkdir()
    for file_name in name, "a.parquet", "ab.parquet":
        with open(tmp_path / file_name, "wb") as file:
            pq.write_table(pa.table({"x": [file_name]}), file)
    assert get_columns(ra.read_table(tmp_path / name)) == {"x": [name]}
