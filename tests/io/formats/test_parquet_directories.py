"""Directories of Parquet files."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulealg as ra
from rulealg.io.formats.parquet_files import read_parquet_table


def test_hive_directories(tmp_path):
    for directory, number in [("store=007/_y=1", 1), ("store=7/_y=2", 2), ("store=__HIVE_DEFAULT_PARTITION__/_y=2", 3)]:
        (tmp_path / directory).mkdir(parents=True)
        pq.write_table(pa.table({"n": pa.array([number], f"int{8 << number}")}), tmp_path / directory / "part")
    (tmp_path / "_SUCCESS").touch()
    assert ra.read_table(tmp_path).to_polars().rows() == [(1, "007", 1), (2, "7", 2), (3, None, 2)]


def test_a_directory_that_polars_partitioned(tmp_path):
    frame = pl.DataFrame({"year": [2023, 2024], "store": ["a/b c", "é"], "item": ["x", "y"]})
    frame.write_parquet(tmp_path / "x.parquet", partition_by=["year", "store"])
    assert ra.read_table(tmp_path / "x.parquet").to_polars().equals(frame)


def test_files_with_different_columns(tmp_path):
    pq.write_table(pa.table({"item": ["a"], "note": [None]}), tmp_path / "1")
    pq.write_table(pa.table({"note": ["x"]}), tmp_path / "2")
    assert read_parquet_table(tmp_path).to_pydict() == {"item": ["a", None], "note": [None, "x"]}
    with pytest.raises(ra.UnreadableFile, match="no column 'item'"):
        read_parquet_table(tmp_path, {"item"}.__contains__)
