"""Compute item statistics of a partition, and split its transactions into the projections that item groups need.

An item's rank is its index in an item order that all partitions share.
"""

from typing import NamedTuple

import numpy as np

from rulealg_kernels.arrays import I32, I64, U32, Ragged, Records, signed, unsigned
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.search_common import sort_keys

# Sums over the transactions that contain an item.
ITEM_TOTALS = np.dtype(
    [
        ("count", np.int64),  # of their weights
        ("row_count", np.int64),  # their unweighted number
        ("size_sum", np.int64),  # of their sizes
        ("utility", np.int64),  # of the item's utility in them
        ("twu", np.int64),  # of their positive utilities: the transaction-weighted utility
    ]
)

_MAX_ENUMERATION_SORT_SIZE = 48  # so few items are sorted fastest by comparing every pair


class ProjectedTransactions(NamedTuple):
    """Some transactions of a partition, restricted to the ranked items, with buffers to decode one at a time."""

    codes: Ragged  # the item codes of every transaction of the partition: unordered, with repeats, -1 for no item
    utilities: I64  # (n_codes,) the utility of each of those codes, or empty
    weights: I64  # (n_transactions,) the weight of every transaction, or empty
    transactions: I32  # (n_selected,) the indices of the transactions to read
    rank_by_code: I32  # (n_items + 1,) indexed by code + 1; -1 for an item that has no rank
    current_ranks: I32  # (n_ranks + 1,) buffer: the distinct ranks of the current transaction
    last_transactions: I32  # (n_ranks,) buffer: the last transaction that had each rank; initially -1
    current_utilities: I64  # (n_ranks,) buffer: the utility of each rank in that transaction


class GroupAssignment(NamedTuple):
    """Which groups receive a transaction, and how much of it."""

    group_by_rank: I32  # (n_ranks,) the group of each rank, or -1; a group's ranks are consecutive
    needs_full_transactions: bool  # if false, a group receives only the ranks up to the last one that belongs to it
    min_size: int  # a projection with fewer items is not sent


@helper
def _read_transaction(data: ProjectedTransactions, transaction: int) -> tuple[int, int]:
    """Decode a transaction into the buffers of `data`. Return its number of ranks and its positive utility."""
    offsets, codes = data.codes
    size = 0
    positive_utility = 0
    for position in range(unsigned(offsets[transaction]), unsigned(offsets[transaction + 1])):
        rank = data.rank_by_code[unsigned(codes[position] + 1)]
        if rank >= 0:
            is_new = data.last_transactions[unsigned(rank)] != transaction
            data.last_transactions[unsigned(rank)] = transaction
            data.current_ranks[unsigned(size)] = rank  # a repeat is overwritten by the next rank
            size += is_new
            if len(data.utilities):
                previous_utility = 0 if is_new else data.current_utilities[rank]
                data.current_utilities[rank] = data.utilities[position] + previous_utility
                positive_utility += max(data.utilities[position], 0)
    return size, positive_utility


@kernel
def accumulate_item_totals(data: ProjectedTransactions, totals: Records, size_histogram: I64) -> None:
    """Add each transaction of `data` to the totals of its items, and to the histogram of sizes.

    Parameters
    ----------
    data : ProjectedTransactions
        The transactions.
    totals : (n_ranks,) ITEM_TOTALS
        Output, indexed by rank.
    size_histogram : (n_ranks + 1,) int64
        Output: the unweighted number of transactions with each number of ranks.
    """
    for transaction in data.transactions:
        size, positive_utility = _read_transaction(data, signed(transaction))
        weight = data.weights[transaction] if len(data.weights) else 1
        size_histogram[size] += 1
        for rank in data.current_ranks[:size]:
            total = totals[unsigned(rank)]
            total.count += weight
            total.row_count += 1
            total.size_sum += size
            if len(data.utilities):
                total.utility += data.current_utilities[rank]
                total.twu += positive_utility


@kernel
def sort_transactions(data: ProjectedTransactions, sort_buffer: I64, rows: Ragged, utilities: I64) -> None:
    """Write each transaction of `data` as its distinct ranks in ascending order.

    Parameters
    ----------
    data : ProjectedTransactions
        The transactions.
    sort_buffer : (n_ranks,) int64
        Scratch space.
    rows : Ragged
        Output, with a row for each of `data.transactions`. Its first offset is 0.
    utilities : (n_codes,) int64, or empty
        Output: the utility of each of `rows.values`.
    """
    for row, transaction in enumerate(data.transactions):
        size = _read_transaction(data, signed(transaction))[0]
        start = rows.offsets[row]
        ranks = data.current_ranks[:size]
        sorted_ranks = rows.values[start : start + size]
        if size <= _MAX_ENUMERATION_SORT_SIZE:
            for rank in ranks:
                lower_count = 0
                for index in range(size):
                    lower_count += ranks[index] < rank
                sorted_ranks[unsigned(lower_count)] = rank
        else:
            for index in range(size):
                sort_buffer[index] = ranks[index]
            sort_keys(sort_buffer[:size])
            for index in range(size):
                sorted_ranks[index] = sort_buffer[index]
        if len(utilities):
            for index in range(size):
                utilities[start + index] = data.current_utilities[sorted_ranks[index]]
        rows.offsets[row + 1] = start + size


@kernel
def write_projections(
    rows: Ragged, weights: I64, utilities: I64, assignment: GroupAssignment, cursors: I64, cells: U32, cell_values: I64
) -> None:
    """Write one projection of each row for each group that has one of its items (PFP's group-dependent transactions).

    Parameters
    ----------
    rows : Ragged
        The ascending ranks of each transaction.
    weights : (n_rows,) int64, or empty
        The weight of each row.
    utilities : (n_values,) int64, or empty
        The utility of each of `rows.values`.
    assignment : GroupAssignment
        The groups.
    cursors : (n_groups,) int64
        The position in `cells` at which each group's next projection starts. It is advanced.
    cells : (n_cells,) uint32, or empty
        Output: for each projection a 0, and then each rank plus 1. If it is empty, the call only advances `cursors`,
        which measures the output.
    cell_values : (n_cells,) int64, or empty
        Output: the row's weight for each 0 in `cells`, and the utility for each rank.
    """
    for row in range(len(rows.offsets) - 1):
        start = rows.offsets[row]
        ranks = rows.values[start : rows.offsets[row + 1]]
        previous_group = -1
        for last_index in range(len(ranks) - 1, -1, -1):
            group = assignment.group_by_rank[unsigned(ranks[unsigned(last_index)])]
            size = len(ranks) if assignment.needs_full_transactions else last_index + 1
            if group < 0 or group == previous_group or size < assignment.min_size:
                continue
            previous_group = group
            position = cursors[unsigned(group)]
            cursors[unsigned(group)] += size + 1
            if len(cells):
                cells[unsigned(position)] = 0
                for index in range(size):
                    cells[unsigned(position + 1 + index)] = ranks[index] + 1
            if len(cell_values):
                cell_values[position] = weights[row] if len(weights) else 1
                if len(utilities):
                    for index in range(size):
                        cell_values[position + 1 + index] = utilities[start + index]
