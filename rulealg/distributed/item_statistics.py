"""Statistics of each item within the transactions that contain a prefix itemset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulealg.arrays.ragged import compute_stable_order, indices_to_mask, mark_run_starts
from rulealg.arrays.types import Indices
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg_kernels.arrays import I32, I64, Ragged
lazy from rulealg_kernels.distributed import sending

NO_VALUES = np.empty(0, np.int64)  # stands for absent weights or utilities in a kernel's arguments


class Projection(NamedTuple):
    """The transactions that contain all items of `prefix`, restricted to the items of `item_order`.

    Both are arrays of item codes. An item's rank is its index in `item_order`.
    """

    prefix: I32
    item_order: I32


@dataclass(frozen=True)
class ItemStatistics:
    """Sums over the transactions of a projection. Those of several partitions can be added.

    Attributes
    ----------
    prefix_count : int
        The weighted number of the transactions.
    totals : ndarray of int64, shape (n_ranks, 5)
        For each rank, the fields of `sending.ITEM_TOTALS`, which the properties name.
    size_histogram : ndarray of int64
        The unweighted number of transactions of each size, from 0 to the largest.
    """

    prefix_count: int
    totals: I64
    size_histogram: I64

    @property
    def counts(self) -> I64:
        """The weighted number of transactions that contain each item."""
        return self.totals[:, 0]

    @property
    def row_counts(self) -> I64:
        """The unweighted number of transactions that contain each item."""
        return self.totals[:, 1]

    @property
    def size_sums(self) -> I64:
        """The total size of the transactions that contain each item."""
        return self.totals[:, 2]

    @property
    def utilities(self) -> I64:
        """The utility of each item, in fixed-point units."""
        return self.totals[:, 3]

    @property
    def twu(self) -> I64:
        """The transaction-weighted utility of each item, in fixed-point units."""
        return self.totals[:, 4]

    def take(self, ranks: Indices) -> ItemStatistics:
        """Return the statistics of the items at `ranks`, in that order."""
        return replace(self, totals=self.totals[ranks])

    def __add__(self, other: ItemStatistics) -> ItemStatistics:
        histogram = np.zeros(max(len(self.size_histogram), len(other.size_histogram)), np.int64)
        histogram[: len(self.size_histogram)] += self.size_histogram
        histogram[: len(other.size_histogram)] += other.size_histogram
        return ItemStatistics(self.prefix_count + other.prefix_count, self.totals + other.totals, histogram)


class PartitionTransactions:
    """The transactions of a partition, as the item codes of their rows. They are read too seldom to justify an index.

    Parameters
    ----------
    view : View
        The partition.
    vocabulary : Vocabulary
        The items, which have the same codes in all partitions.
    with_utilities : bool
        Whether to keep each row's utility.
    """

    def __init__(self, view: View, vocabulary: Vocabulary, with_utilities: bool) -> None:
        columns = [
            _ItemRows(
                view.transaction_indices[rows], codes, view.utilities.units[rows] if with_utilities else NO_VALUES
            )
            for rows, codes in view.get_row_items(vocabulary)
        ]
        self._rows = columns[0] if len(columns) == 1 else _merge_item_rows(columns)
        self._offsets = np.flatnonzero(np.append(mark_run_starts(self._rows.transactions), True))
        if len(self._offsets) <= view.size:  # some transaction has no row, and needs an empty range
            self._offsets = np.searchsorted(self._rows.transactions, np.arange(view.size + 1))
        self._item_count = len(vocabulary)
        self._weights = NO_VALUES if view.weights is None else view.weights

    def project(self, projection: Projection) -> sending.ProjectedTransactions:
        """Return the transactions of `projection` in the form that the kernels read."""
        transaction_count = len(self._offsets) - 1
        has_prefix = np.ones(transaction_count, np.bool_)
        for code in projection.prefix:
            has_prefix &= indices_to_mask(self._rows.transactions[self._rows.codes == code], transaction_count)
        rank_count = len(projection.item_order)
        rank_by_code = np.full(self._item_count + 1, -1, np.int32)
        rank_by_code[projection.item_order + 1] = np.arange(rank_count)
        return sending.ProjectedTransactions(
            codes=Ragged(self._offsets, self._rows.codes),
            utilities=self._rows.utilities,
            weights=self._weights,
            transactions=np.flatnonzero(has_prefix).astype(np.int32),
            rank_by_code=rank_by_code,
            current_ranks=np.empty(rank_count + 1, np.int32),
            last_transactions=np.full(rank_count, -1, np.int32),
            current_utilities=np.empty(rank_count, np.int64),
        )


class _ItemRows(NamedTuple):
    """Rows in ascending order of transaction. `utilities` is empty if they have none."""

    transactions: I32
    codes: I32
    utilities: I64


def _merge_item_rows(columns: list[_ItemRows]) -> _ItemRows:
    """Return the rows of all `columns`, in ascending order of transaction."""
    empty = np.empty(0, np.int32)
    transactions = np.concatenate([empty, *(column.transactions for column in columns)])
    codes = np.concatenate([empty, *(column.codes for column in columns)])
    utilities = np.concatenate([NO_VALUES, *(column.utilities for column in columns)])
    order = compute_stable_order(transactions)
    return _ItemRows(transactions[order], codes[order], utilities[order] if len(utilities) else NO_VALUES)


def compute_item_statistics(
    vocabulary: Vocabulary, projections: Sequence[Projection], with_utilities: bool, view: View
) -> list[ItemStatistics]:
    """Return the statistics of each of `projections` within the partition `view`."""
    transactions = PartitionTransactions(view, vocabulary, with_utilities)
    return [_accumulate_statistics(transactions.project(projection)) for projection in projections]


def _accumulate_statistics(data: sending.ProjectedTransactions) -> ItemStatistics:
    rank_count = len(data.last_transactions)
    totals = np.zeros(rank_count, sending.ITEM_TOTALS)
    size_histogram = np.zeros(rank_count + 1, np.int64)
    sending.accumulate_item_totals(data, totals, size_histogram)
    prefix_count = int(data.weights[data.transactions].sum()) if len(data.weights) else len(data.transactions)
    totals_matrix = totals.view(np.int64).reshape(rank_count, totals.itemsize // np.dtype(np.int64).itemsize)
    max_size = np.flatnonzero(size_histogram).max(initial=0)
    return ItemStatistics(prefix_count, totals_matrix, size_histogram[: max_size + 1].copy())
