"""The workers write the rows and patterns that a database in memory would, and never into the scanned input."""

import dask.dataframe as dd
import pandas as pd
import pyarrow.parquet as pq
import pytest

import rulealg as ra
from rulealg import body_contains, col, has, lift
from rulealg.distributed.writing import MIN_PART_ROWS
from tests.helpers.clusters import (
    get_sorted_rows,
    make_database_pair,
    make_long_table,
    make_sales_table,
    scatter_to_files,
)

THRESHOLDS_BY_METHOD = {"to_parquet": (), "write_itemsets": (0.5,), "write_rules": (0.5,), "write_high_utility": (1,)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "query"),
    [
        ("itemsets", {"min_support": 0.03}),
        ("itemsets", {"min_support": 0.03, "kind": "closed", "where": ra.count < 50}),
        ("itemsets", {"min_support": 0.1, "kind": "generators"}),
        ("itemsets", {"min_count": 10**6}),
        ("rules", {"min_support": 0.1, "min_confidence": 0.3, "where": lift > 1}),
        ("rules", {"min_support": 0.1, "where": body_contains("i05")}),
        ("rules", {"min_support": 0.2, "where": ra.measures.improvement > 0}),
        ("rules", {"min_count": 10**6}),
        ("high_utility", {"min_utility": 1500}),
    ],
    ids=repr,
)
def test_workers_write_patterns(databases, tmp_path, method, query, group_size):
    expected = getattr(databases.in_memory, method)(**query)
    expected.to_parquet(tmp_path / "expected.parquet")
    assert getattr(databases.scanned, f"write_{method}")(tmp_path / "out", **query) == len(expected)
    assert pd.read_parquet(tmp_path / "out").equals(pd.read_parquet(tmp_path / "expected.parquet"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["expected.parquet", "out"]


@pytest.mark.slow
def test_workers_write_rules_under_having(databases, tmp_path):
    query = {"min_support": 0.1, "having": has("card"), "where": lift > 1.05}
    databases.in_memory.rules(**query).to_parquet(tmp_path / "expected.parquet")
    assert databases.scanned.write_rules(tmp_path / "out", **query) > 0
    assert pd.read_parquet(tmp_path / "out").equals(pd.read_parquet(tmp_path / "expected.parquet"))


@pytest.mark.slow
def test_a_result_that_is_too_large_for_the_client_can_be_written(client, tmp_path):
    scanned, _ = make_database_pair(make_long_table([list("abcdefghijklmnopqrs")]), tmp_path / "in", client, "t")
    with pytest.raises(ra.ResultTooLarge):
        scanned.itemsets(0, memory_limit=10**7)
    assert scanned.write_itemsets(tmp_path / "out", 0, measures="count", memory_limit=10**7) == 2**19 - 1
    files = [pq.ParquetFile(path) for path in (tmp_path / "out").iterdir()]
    assert sum(file.metadata.num_rows for file in files) == 2**19 - 1
    assert all(file.metadata.num_rows < 2 * MIN_PART_ROWS for file in files)
    assert files[0].schema_arrow.names == ["itemset", "count"]


@pytest.mark.slow
def test_workers_write_rows(databases, client, tmp_path):
    rules = databases.in_memory.rules(0.3, 0.8).top(3, "lift")
    selection, expected = (rules.violated_by(db) for db in databases)
    assert selection.to_parquet(tmp_path / "out") == len(expected.to_pandas())
    written = ra.scan_table(tmp_path / "out", "t", "item", client=client)
    assert get_sorted_rows(written) == get_sorted_rows(expected)
    with pytest.raises(ra.InvalidValue, match="already exists"):
        databases.scanned.to_parquet(tmp_path / "out")
    assert len(written) == len(expected)
    assert selection.where(col("price") > 99).to_parquet(tmp_path / "empty") == 0
    assert len(ra.scan_table(tmp_path / "empty", "t", "item", client=client).itemsets(0)) == 0


def test_the_working_directory_is_rejected_before_any_work(tmp_path, monkeypatch):
    scanned = ra.scan_table(scatter_to_files(make_sales_table(), tmp_path / "in"), "t", "item")
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    with pytest.raises(ra.InvalidValue, match="a directory inside it"):
        scanned.to_parquet(".")


@pytest.mark.parametrize(("method", "thresholds"), THRESHOLDS_BY_METHOD.items())
def test_writing_into_the_scanned_directory_is_rejected(tmp_path, method, thresholds):
    directory = tmp_path / "in [1]"
    scatter_to_files(make_sales_table(), directory)
    (tmp_path / "link").symlink_to(directory)
    for source in (directory, tmp_path / "link", f"file://{tmp_path}/in*/**/*.parquet", f"{tmp_path}/*"):
        for target in (directory / "out", tmp_path / "link" / "out"):
            with pytest.raises(ra.InvalidValue, match="would read it as data"):
                getattr(ra.scan_table(source, "t", "item"), method)(target, *thresholds)
    assert not (directory / "out").exists()


def test_writing_into_the_source_of_a_dask_frame_is_rejected(tmp_path):
    scatter_to_files(make_sales_table(), tmp_path)
    with pytest.raises(ra.InvalidValue, match="would read it as data"):
        ra.scan_table(dd.read_parquet(tmp_path)[["t", "item"]], "t").to_parquet(tmp_path / "out")


def test_a_path_that_the_pattern_does_not_match_is_allowed(tmp_path):
    scan = ra.scan_table(scatter_to_files(make_sales_table(), tmp_path), "t", "item").backend.view.scan
    scan.check_output_path(tmp_path / "out", is_directory=True)
    with pytest.raises(ra.InvalidValue, match="would read it as data"):
        scan.check_output_path(tmp_path / "rules.parquet", is_directory=False)
