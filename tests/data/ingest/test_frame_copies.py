"""A Database does not change when its source is edited, or a frame that it returned."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from rulealg import Database, col


def create_pandas_view(values):
    return pd.DataFrame({"a": values}, copy=False)


VIEW_FACTORIES = {
    "dict": lambda values: {"a": values},
    "dict of Arrow": lambda values: {"a": pa.array(values)},
    "pandas": create_pandas_view,
    "pandas of a matrix": lambda values: pd.DataFrame(values[:, None], columns=["a"], copy=False),
    "pandas of Arrow": lambda values: create_pandas_view(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "pandas masked": lambda values: create_pandas_view(pd.arrays.IntegerArray(values, values < 0)),
    "polars": lambda values: pl.DataFrame({"a": values}),
    "polars lazy": lambda values: pl.LazyFrame({"a": values}),
    "polars of pandas": lambda values: pl.from_pandas(create_pandas_view(values)),
    "polars of Arrow": lambda values: pl.from_arrow(pa.table({"a": values})),
    "arrow": lambda values: pa.table({"a": values}),
    "arrow indices": lambda values: pa.table({"a": pa.DictionaryArray.from_arrays(values, np.arange(9))}),
    "arrow dictionary": lambda values: pa.table({"a": pa.DictionaryArray.from_arrays(np.arange(3), values)}),
}
all_views = pytest.mark.parametrize("create_view", VIEW_FACTORIES.values(), ids=VIEW_FACTORIES)


def assert_unchanged(db):
    assert db.to_pandas()["a"].tolist() == db.to_polars()["a"].to_list() == [1, 2, 3]
    assert db.count(col("a") < 4) == 3


@all_views
def test_editing_the_array_under_a_table(create_view):
    values = np.array([1, 2, 3])
    db = Database.from_table(create_view(values))
    values[0] = 8
    assert_unchanged(db)


@all_views
def test_editing_a_returned_frame(create_view):
    db = Database.from_table(create_view(np.array([1, 2, 3])))
    db.to_polars()[0, "a"] = 2
    frame = db.to_pandas()
    if np.asarray(frame["a"].array).flags.writeable:
        frame["a"].array[0] = 2  # bypasses copy-on-write
    assert_unchanged(db)


@pytest.mark.parametrize("create_frame", [pl.DataFrame, pa.table, lambda columns: pd.DataFrame(columns, copy=False)])
def test_other_columns_beside_lists(create_frame):
    values = np.array([1, 2, 3])
    times = np.array([1, 2, 3], "datetime64[us]")
    db = Database.from_table(create_frame({"a": values, "at": times, "goods": [["x"]] * 3}), items="goods")
    values[0] = 8
    times[0] = times[1]
    assert_unchanged(db)
    assert db.to_polars()["at"].n_unique() == 3


@pytest.mark.slow
def test_truncating_a_memory_mapped_source(tmp_path):
    """Reading such a mapping raises SIGBUS, so this runs in a subprocess."""
    script = """
import pandas as pd, polars as pl, pyarrow as pa, rulealg as ra
table = pa.table({"n": range(5000), "text": [f"a label of some length {n}" for n in range(5000)]})
with pa.ipc.new_file("mapped", table.schema) as writer:
    writer.write_table(table)
mapped = pa.ipc.open_file(pa.memory_map("mapped")).read_all()
frames = [mapped, pl.from_arrow(mapped), mapped.to_pandas(types_mapper=pd.ArrowDtype), mapped.to_pandas()]
databases = list(map(ra.Database.from_table, frames))
open("mapped", "wb").close()
assert all(len(db.items) == 10_000 and db.to_polars().equals(pl.from_arrow(table)) for db in databases)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def test_editing_the_lists_of_a_column_that_is_not_mined():
    frame = pd.DataFrame({"a": [1], "tags": [["x"]]})
    db = Database.from_table(frame, items="a")
    frame["tags"][0].append("y")
    db.to_pandas()["tags"][0].append("z")
    assert db.to_pandas()["tags"].tolist() == [["x"]]


@pytest.mark.parametrize(
    "create_database",
    [
        Database.from_baskets,
        Database.from_onehot,
        lambda matrix, **options: Database.from_onehot(pd.DataFrame(matrix, copy=False), **options),
        lambda matrix, **options: Database.from_onehot(sparse.coo_array((matrix[0], ([0, 1], [0, 1]))), **options),
        lambda matrix, **options: Database.from_baskets([["a", "b"]] * 2, utilities=matrix, **options),
    ],
)
def test_baskets_and_weights(create_database):
    matrix = np.array([[1, 1], [0, 1]])
    weights = np.array([2, 3])
    db = create_database(matrix, weights=weights)
    expected = create_database(matrix.copy(), weights=weights.copy())
    matrix[:] = 0
    weights[:] = 7
    assert len(db) == 5
    assert db.to_polars().equals(expected.to_polars())
