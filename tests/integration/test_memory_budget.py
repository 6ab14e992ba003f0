"""Indexes and exports count against the memory budget, or are written in batches."""

import gzip
import signal
import tracemalloc

import numpy as np
import pyarrow.parquet as pq
import pytest

import rulealg as ra
from rulealg.io.export import cells as export_cells, tables
from rulealg.io.export.cells import slice_cells
from rulealg.io.export.patterns import build_flat_table
from rulealg.runtime.memory import MemoryBudget


@pytest.mark.parametrize("miner", ["itemsets", "count_itemsets", "rules"])
def test_negations_count_against_the_memory_limit(miner):
    db = ra.Database.from_baskets((np.arange(100_000) % 4000)[:, None].tolist()).with_negations()
    tracemalloc.start()
    try:
        with pytest.raises(ra.ResultTooLarge, match=r"add 399,900,000 items.*limit of 200 MB"):
            getattr(db, miner)(0.5, memory_limit=200_000_000)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("method", ["to_pandas", "to_polars", "to_mlxtend"])
def test_a_frame_that_would_not_fit_is_refused(method, monkeypatch):
    rules = ra.Database.from_baskets([range(12)]).rules(0)
    monkeypatch.setattr(MemoryBudget, "limit", 30_000_000)
    with pytest.raises(ra.ResultTooLarge, match=r"Exporting 523,250 rules needs .* more than the 30 MB"):
        getattr(rules, method)()
    assert len(getattr(rules[:1000], method)()) == 1000


@pytest.mark.parametrize("name", ["rules.csv", "rules.csv.gz", "rules.json", "rules.jsonl", "rules.parquet"])
def test_batches_give_the_same_file_as_one_pass(name, tmp_path, monkeypatch):
    rules = ra.Database.from_baskets([[7, "7", "a,b", "tea"], ["tea", 7]]).rules(0)
    contents = []
    for batch_values in (30, 1 << 22):
        monkeypatch.setattr(export_cells, "_BATCH_VALUES", batch_values)
        tables.write_table(
            path := tmp_path / name, build_flat_table(rules.table, rules.table.export_measures), path.suffixes[0]
        )
        if name.endswith(".parquet"):
            contents.append(repr(pq.read_table(path).to_pylist()))
        else:
            contents.append(gzip.decompress(path.read_bytes()) if name.endswith(".gz") else path.read_bytes())
    assert contents[0] == contents[1]
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("method", ["to_csv", "to_parquet"])
def test_ctrl_c_stops_an_export_between_batches(method, tmp_path, monkeypatch):
    rules = ra.Database.from_baskets([range(6)]).rules(0)
    written_spans = []

    def interrupt_at_the_third_batch(cells, span):
        written_spans.append(span)
        if span.start and span.start > 100:
            signal.raise_signal(signal.SIGINT)
        return slice_cells(cells, span)

    monkeypatch.setattr(export_cells, "_BATCH_VALUES", 1000)
    monkeypatch.setattr(export_cells, "slice_cells", interrupt_at_the_third_batch)
    with pytest.raises(KeyboardInterrupt):
        getattr(rules, method)(tmp_path / "rules")
    assert written_spans[-1].stop < len(rules) / 2
    assert list(tmp_path.iterdir()) == []
