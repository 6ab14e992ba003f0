"""A real cluster of worker processes on loopback, and tables scattered over files, for the tests of `scan_table`."""

import logging
import time
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import rulealg as ra


class DatabasePair(NamedTuple):
    """The same table on a cluster and in memory."""

    scanned: ra.ScannedDatabase
    in_memory: ra.Database


@contextmanager
def start_test_cluster():
    """Start a cluster of two single-threaded workers, and yield its client."""
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="1.5GB", **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def wait_until(predicate, timeout=90):
    """Poll `predicate` until it is true, and fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def make_long_table(baskets):
    """Return a frame with the columns "t" and "item", and a row for each item. An empty basket has a row with none."""
    rows = [(index, item) for index, basket in enumerate(baskets) for item in basket or [None]]
    return pd.DataFrame(rows, columns=["t", "item"]).astype({"t": "int64", "item": "string"})


def make_intractable_table():
    """Return a long table with about 2**60 itemsets and no perfect extension, whose search never ends."""
    return make_long_table([[str(item) for item in range(60) if item != omitted_item] for omitted_item in range(60)])


def make_sales_table(transaction_count=300, item_count=12, seed=0):
    """Return a long table with the key "t" that is dense enough for deep itemsets.

    Before the labels are permuted, item 0 is in every transaction, item 1 in most, and item 3 wherever 7 or 8 is.
    """
    rng = np.random.default_rng(seed)
    has_item = rng.random((transaction_count, item_count)) < np.linspace(0.9, 0.1, item_count)
    has_item[:, 0] = True
    has_item[:, 3] |= has_item[:, 7] | has_item[:, 8]
    transactions, codes = np.nonzero(has_item)
    row_count = len(transactions)
    return pd.DataFrame(
        {
            "t": transactions * 7919,
            "item": [f"i{code:02}" for code in rng.permutation(item_count)[codes]],
            "price": rng.integers(-200, 900, row_count) / 100,
            "quantity": rng.integers(1, 4, row_count),
            "day": rng.integers(1, 4, row_count),
            "payment": rng.choice(["card", "cash", "voucher"], transaction_count, p=[0.6, 0.39, 0.01])[transactions],
            "age": rng.integers(18, 70, transaction_count)[transactions],
        }
    )


def scatter_to_files(frame, directory, file_count=4, seed=0):
    """Write the rows to random Parquet files, so that a transaction spans several, and return their glob pattern.

    Two further files, the first and the last, are empty.
    """
    directory.mkdir(exist_ok=True)
    rng = np.random.default_rng(seed)
    table = pa.Table.from_pandas(frame, preserve_index=False)
    table = table.take(rng.permutation(len(table)))
    file_indices = rng.integers(1, file_count + 1, len(table))
    for index in range(file_count + 2):
        pq.write_table(table.filter(file_indices == index), directory / f"{index}.parquet", row_group_size=200)
    return str(directory / "*.parquet")


def make_database_pair(frame, directory, client, *arguments, seed=0, **options):
    """Return the `DatabasePair` of `frame`. The other arguments are those of `scan_table` and `from_table`."""
    scanned = ra.scan_table(scatter_to_files(frame, directory, seed=seed), *arguments, client=client, **options)
    return DatabasePair(scanned, ra.Database.from_table(frame, *arguments, **options))


def assert_identical_patterns(actual, expected):
    """Assert that two collections have the same patterns, in the same order, with the same measures."""
    assert actual.table.transaction_count == expected.table.transaction_count
    assert actual.table.export_measures == expected.table.export_measures
    pd.testing.assert_frame_equal(actual.to_pandas(), expected.to_pandas(), check_exact=True)


def assert_same_result(databases, query):
    """Assert that `query` returns identical patterns for both of `databases`."""
    scanned, in_memory = databases
    assert_identical_patterns(query(scanned), query(in_memory))


def get_sorted_rows(db):
    """Return the selected rows of `db` as lists, in sorted order."""
    frame = db.to_pandas()
    return frame.sort_values(list(frame)).to_numpy().tolist()
