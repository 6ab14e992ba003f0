"""Partition the rows of a table into groups, and select the best rows of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

import rulealg_kernels as kernels
from rulealg.algebra.set_columns import PatternSets
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import compute_offsets
from rulealg.arrays.types import Array, Indices
from rulealg.data.labels import EncodedColumn
from rulealg_kernels.arrays import F64, I32

_MAX_EXACT_FLOAT = 2**53

type KeyColumn = PatternSets | EncodedColumn | Array
"""The value of a key for each row: distinct sets, labels, numbers or booleans."""


@dataclass(frozen=True, eq=False)
class PatternGroups:
    """A partition of rows into nonempty groups, which are numbered in the order of their first rows.

    Attributes
    ----------
    indices : (row_count,) array
        The group of each row.
    first_rows : (group_count,) array
        The first row of each group.
    sizes : (group_count,) array
        The number of rows in each group.
    """

    indices: I32
    first_rows: I32
    sizes: I32

    @classmethod
    def from_codes(cls, codes: Indices, code_count: int) -> Self:
        """Group the rows that have equal `codes`, each of which is in `range(code_count)`."""
        indices = np.empty(len(codes), np.int32)
        first_rows = np.empty(min(len(codes), code_count), np.int32)
        sizes = np.zeros_like(first_rows)
        group_count = kernels.grouping.number_groups(
            np.require(codes, np.int32, ["C", "W"]), np.zeros(code_count, np.int32), indices, first_rows, sizes
        )
        return cls(indices, first_rows[:group_count], sizes[:group_count])

    @classmethod
    def from_keys(cls, columns: Sequence[KeyColumn], row_count: int) -> Self:
        """Group the rows that are equal in all `columns`. NaN equals NaN. Without columns, all rows form one group."""
        codes, code_count = encode_key(columns[0]) if columns else (np.zeros(row_count, np.int32), 1)
        for column in columns[1:]:
            column_codes, column_code_count = encode_key(column)
            codes, code_count = encode_key(codes.astype(np.int64) * column_code_count + column_codes)
        return cls.from_codes(codes, code_count)

    def __len__(self) -> int:
        return len(self.sizes)

    def find_top_rows(self, table: PatternTable, keys: Array, k: int) -> I32:
        """Return the indices of the first `k` rows of each group in the order of `sort_table`, group after group.

        `keys` is the result of `compute_sort_keys` for `table`.
        """
        offsets = compute_offsets(np.minimum(self.sizes, min(k, len(table))))
        rows = np.empty(offsets[-1], np.int32)
        if len(rows):
            counts = np.require(table.counts, np.int64, ["C", "W"])
            side_columns = (table.sides[0], table.sides[-1], table.head_indices)
            sides = (np.require(column, np.int32, ["C", "W"]) for column in side_columns)
            order = kernels.grouping.RowOrder(_convert_sort_keys(keys), counts, table.itemsets.sets.ragged, *sides)
            filled_counts = np.zeros(len(self), np.int32)
            cutoffs = np.full(len(self), np.inf)
            kernels.grouping.select_best_rows(order, self.indices, offsets, filled_counts, cutoffs, rows)
        return rows


def encode_key(column: KeyColumn) -> tuple[I32, int]:
    """Return a nonnegative code for each row that is equal only for equal values, and a number above all codes."""
    if isinstance(column, PatternSets):
        distinct_column = column.deduplicate()
        return distinct_column.indices, len(distinct_column.sets)
    encoded = column if isinstance(column, EncodedColumn) else EncodedColumn.from_values(column)
    return encoded.codes + np.int32(1), len(encoded.labels) + 1


def _convert_sort_keys(keys: Array) -> F64:
    """Return floats that sort as `keys` do. Integers that a float would round are replaced with their ranks."""
    if keys.dtype.kind == "i" and max(-int(keys.min()), int(keys.max())) > _MAX_EXACT_FLOAT:
        keys = EncodedColumn.from_values(keys).codes
    return np.require(keys, np.float64, ["C", "W"])
