"""The row order of `sort` and `top`.

The best value of the measure comes first, and NaN last. Ties go to the higher count, then to fewer items, then side by
side to the smaller itemset and the earlier items.
"""

import numpy as np

from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import compute_stable_order, mark_run_starts, split_range
from rulealg.arrays.types import Array, Indices
from rulealg.measures.base import Measure, as_measure, compute_ranking_keys
from rulealg.runtime.interrupts import MIN_OFFLOADED_LENGTH, offload_if_large
from rulealg.validation import validate_integer
from rulealg_kernels.arrays import I32


@offload_if_large
def sort_table[Table: PatternTable](
    table: Table, by: Measure | str | None = None, descending: bool | None = None
) -> Table:
    """Return the rows of `table`, best first. `by` and `descending` are as in `compute_sort_keys`."""
    return table.take(compute_sort_order(table, compute_sort_keys(table, by, descending)))


@offload_if_large
def select_top[Table: PatternTable](
    table: Table, k: int, by: Measure | str | None = None, descending: bool | None = None
) -> Table:
    """Return the first `k` rows of `sort_table`."""
    k = validate_top_k(k, "k")
    return table.take(find_top_rows(table, compute_sort_keys(table, by, descending), k))


def compute_sort_order(table: PatternTable, keys: Array) -> Indices:
    """Return the indices of the rows of `table`, best first. `keys` is the result of `compute_sort_keys`."""
    order = np.argsort(table.compute_item_order_keys())
    for column in reversed(_compute_key_columns(table, keys)):
        fits_int32 = column.dtype.kind == "i" and 0 <= column.min(initial=0) <= column.max(initial=0) < 2**31
        small_keys = column if fits_int32 else _compute_dense_ranks(column)
        order = order[compute_stable_order(small_keys[order])]
    return order


def find_top_rows(table: PatternTable, keys: Array, k: int) -> Indices:
    """Return the first `k` indices of `compute_sort_order`. Only the rows that can be among them are sorted."""
    if k >= len(table):
        return compute_sort_order(table, keys)
    if k == 0:
        return np.empty(0, np.intp)
    candidates = _find_top_candidates(_compute_key_columns(table, keys), k)
    return candidates[compute_sort_order(table.take(candidates), keys[candidates])[:k]]


def validate_top_k(k: int, parameter: str = "top") -> int:
    """Return `k` as an `int`, or raise `InvalidValue`, which names `parameter`, if it is not a nonnegative integer."""
    return validate_integer(k, parameter, 0)


def compute_sort_keys(table: PatternTable, by: Measure | str | None, descending: bool | None = None) -> Array:
    """Return a key for each row, lowest for the best.

    Parameters
    ----------
    table : PatternTable
        The patterns.
    by : Measure, str or None
        The measure, by default `table.default_sort_measure`. Its ranking key is used if it has one, else its value.
    descending : bool, optional
        Whether the highest value is the best. By default the measure decides.

    Returns
    -------
    int64 or float64 array
        The keys.
    """
    measure = as_measure(table.default_sort_measure if by is None else table.validate_measure(by))
    keys: Array | None = compute_ranking_keys(measure, table.as_counts())
    if keys is None:
        keys = evaluate_measure(table, measure)
    if keys.dtype != np.int64:  # a float would round a large utility
        keys = keys.astype(np.float64, copy=False)
    if descending is None:
        descending = measure.descending
    return -keys if descending else keys


def _compute_key_columns(table: PatternTable, keys: Array) -> list[Array]:
    """Return the ascending sort keys that precede the items, the most significant first."""
    count_keys = table.counts.max(initial=0) - table.counts
    return [keys, count_keys, table.get_integers("size")]


def _find_top_candidates(key_columns: list[Array], k: int) -> Indices:
    """Return the indices of the rows whose keys are lexicographically at most those of the k-th row, with NaN last."""
    selected = np.empty(0, np.intp)
    tied = np.arange(len(key_columns[0]))
    for column in key_columns:
        keys = column[tied]
        cutoff_rank = k - len(selected) - 1
        cutoff = np.partition(keys, cutoff_rank)[cutoff_rank]
        if np.isnan(cutoff):
            is_tied = np.isnan(keys)
            is_better = ~is_tied
        else:
            is_tied = keys == cutoff
            is_better = keys < cutoff
        selected = np.append(selected, tied[is_better])
        tied = tied[is_tied]
    return np.append(selected, tied)


def _compute_dense_ranks(keys: Array) -> I32:
    """Return for each key its rank among the distinct keys, with NaN last.

    `np.unique(return_inverse=True)` does the same, but its cumulative sum holds the GIL and so delays Ctrl-C.
    """
    order = np.argsort(keys)
    sorted_keys = keys.take(order)
    is_new = mark_run_starts(sorted_keys)
    is_new[1:] &= ~np.isnan(sorted_keys[:-1])
    ranks = np.empty(len(keys), np.int32)
    last_rank = -1
    for span in split_range(len(keys), MIN_OFFLOADED_LENGTH):
        span_ranks = np.cumsum(is_new[span], dtype=np.int32) + last_rank
        ranks[order[span]] = span_ranks
        last_rank = span_ranks[-1]
    return ranks
