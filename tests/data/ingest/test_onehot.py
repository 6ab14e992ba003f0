"""Databases from one-hot frames and matrices."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import rulealg as ra
from rulealg import Database, has

MATRIX = np.array([[1, 0, 1, 0], [0, 0, 0, 0], [1, 1, 0, 0]])


@pytest.mark.parametrize(
    "create_frame",
    [
        lambda names: pd.DataFrame(MATRIX, columns=names),
        lambda names: pd.DataFrame(MATRIX, columns=names).astype(pd.SparseDtype(bool, False)),
        lambda names: pd.DataFrame(np.where(MATRIX, 1.0, np.nan), columns=names),
        lambda names: pl.DataFrame(MATRIX == 1, schema=names),
        lambda names: pa.table(dict(zip(names, MATRIX.T))),
    ],
)
def test_frames(create_frame):
    db = Database.from_onehot(create_frame(list("dcba")))
    assert len(db) == 3
    assert len(db.items) == 4
    assert db.to_polars().rows() == [(0, "d"), (0, "b"), (2, "d"), (2, "c")]


@pytest.mark.parametrize("convert", [np.array, np.asfortranarray, sparse.csr_matrix, sparse.csc_array, pd.DataFrame])
def test_matrices(convert):
    assert Database.from_onehot(convert(MATRIX)).to_polars().rows() == [(0, 0), (0, 2), (2, 0), (2, 1)]
    assert Database.from_onehot(convert(MATRIX), list("wxyz")).count(has("w")) == 2
    with pytest.raises(ra.InvalidValue, match="only 0 and 1"):
        Database.from_onehot(convert(MATRIX * 2))


def test_a_sparse_column_whose_fill_value_is_one():
    frame = pd.DataFrame({"a": pd.arrays.SparseArray([1, 0], fill_value=1)})
    assert Database.from_onehot(frame).to_polars().rows() == [(0, "a")]
