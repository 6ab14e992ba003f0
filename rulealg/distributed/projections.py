"""The second shuffle, which sends each transaction's projections to the item groups that need them."""

import pickle
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from rulealg.arrays.ragged import compute_offsets
from rulealg.arrays.types import Indices
from rulealg.data.index import Index
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.distributed.cluster import ShuffleBlocks, pack_blocks, unpack_blocks
from rulealg.distributed.item_statistics import NO_VALUES, PartitionTransactions
from rulealg.distributed.planning import ItemGroup, ProjectionFormat, SearchBranch
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I64, U32, Ragged
lazy from rulealg_kernels.distributed import receiving, sending
lazy from rulealg_kernels.index import IndexLayout

_PICKLE_PROTOCOL = 5  # the first that copies an array's buffer only once


def create_projection_blocks(
    vocabulary: Vocabulary, projection_format: ProjectionFormat, groups: Sequence[ItemGroup], view: View
) -> pd.DataFrame:
    """Return the shuffle blocks of the partition `view`: one for each of `groups` that receives any projection."""
    transactions = PartitionTransactions(view, vocabulary, projection_format.with_utilities)
    branches = dict.fromkeys(group.branch for group in groups)
    return pack_blocks(
        block for branch in branches for block in _create_branch_blocks(transactions, branch, groups, projection_format)
    )


def _create_branch_blocks(
    transactions: PartitionTransactions,
    branch: SearchBranch,
    groups: Sequence[ItemGroup],
    projection_format: ProjectionFormat,
) -> ShuffleBlocks:
    """Yield the index and the pickled (cells, cell values) of each of `groups` that belongs to `branch`."""
    rank_count = len(branch.is_candidate)
    group_by_rank = np.full(rank_count, -1, np.int32)
    for group_index, group in enumerate(groups):
        if group.branch is branch:
            group_by_rank[group.rank_slice] = group_index
    group_by_rank[~branch.is_candidate] = -1
    assignment = sending.GroupAssignment(
        group_by_rank, projection_format.needs_full_transactions, projection_format.min_size
    )

    data = transactions.project(branch.projection)
    rows = Ragged(np.zeros(len(data.transactions) + 1, np.int64), np.empty_like(data.codes.values))
    weights = data.weights[data.transactions] if len(data.weights) else NO_VALUES
    utilities = np.empty_like(data.utilities)
    sending.sort_transactions(data, np.empty(rank_count, np.int64), rows, utilities)

    # The first pass has no output, and only measures each group's cells.
    cell_counts = np.zeros(len(groups), np.int64)
    sending.write_projections(rows, weights, utilities, assignment, cell_counts, np.empty(0, np.uint32), NO_VALUES)
    offsets = compute_offsets(cell_counts)
    cells = np.empty(offsets[-1], np.uint32)
    cell_values = np.zeros(len(cells) if len(weights) or len(utilities) else 0, np.int64)
    sending.write_projections(rows, weights, utilities, assignment, offsets[:-1].copy(), cells, cell_values)

    for group_index, (start, stop) in enumerate(pairwise(offsets.tolist())):
        if stop > start:
            arrays = _downcast_block(cells[start:stop]), _downcast_block(cell_values[start:stop])
            yield group_index, pickle.dumps(arrays, _PICKLE_PROTOCOL)


def _downcast_block(values: Indices) -> Indices:
    """Return `values` in the smallest integer dtype that holds them, other than uint64, which does not fit int64."""
    low = int(values.min(initial=0))
    high = int(values.max(initial=0))
    needs_signed_dtype = low < 0 or high >= 2**32
    # A signed dtype that holds `-1 - high` also holds `high`.
    return values.astype(np.min_scalar_type(min(low, -1 - high) if needs_signed_dtype else high))


class GroupIndex(Index):
    """The index of the projections that one item group has received.

    Its ranks are those of the group's branch, followed by the branch's optional items. Only the group's own items have
    occurrence lists, and `counts` are those of the whole branch.

    Parameters
    ----------
    group : ItemGroup
        The group.
    with_utilities : bool
        Whether the blocks have utilities.
    blocks : pandas.DataFrame
        The group's shuffle blocks from all partitions.
    """

    def __init__(self, group: ItemGroup, with_utilities: bool, blocks: pd.DataFrame) -> None:
        branch = group.branch
        cells, cell_values = _concatenate_blocks(blocks)
        codes = np.append(branch.projection.item_order, branch.optional_items)
        counts = np.zeros(codes.max() + 1, np.int64)
        counts[branch.projection.item_order] = branch.statistics.counts

        cell_histogram = np.zeros(len(codes) + 1, np.int64)
        receiving.count_cells(cells, cell_histogram)
        occurrence_counts = np.zeros(len(codes), np.int64)
        occurrence_counts[group.rank_slice] = cell_histogram[1:][group.rank_slice]
        occurrence_offsets = compute_offsets(occurrence_counts)
        occurrences = np.empty(occurrence_offsets[-1], np.uint32)
        all_header_positions = np.empty(cell_histogram[0], np.uint32)
        cursors = occurrence_offsets[group.rank_slice].copy()
        receiving.convert_to_layout(cells, group.rank_slice.start, cursors, occurrences, all_header_positions)
        header_positions = all_header_positions[:-1]  # without the closing header

        weights = cell_values[header_positions] if len(cell_values) else NO_VALUES
        max_weight = int(weights.max(initial=1))
        is_weighted = max_weight > 1
        weight_bit_count = max_weight.bit_length() if is_weighted else 0
        layout = IndexLayout(
            cells, occurrences, occurrence_offsets, weights if is_weighted else NO_VALUES, weight_bit_count
        )
        utilities = NO_VALUES
        if with_utilities:
            utilities = np.append(cell_values, 0)  # for the closing header
            utilities[header_positions] = 0
        super().__init__(layout, header_positions, codes, counts, weights if is_weighted else None, utilities)

    @cached
    def max_transaction_size(self) -> int:
        """The number of items in the largest projection, and at least 1: those of one item may not have been sent."""
        return int(self.sizes.max(initial=1))


def _concatenate_blocks(blocks: pd.DataFrame) -> tuple[U32, I64]:
    """Return the cells of all `blocks`, followed by a closing 0, and their cell values."""
    arrays = [pickle.loads(block) for block in unpack_blocks(blocks)]
    cells = np.concatenate([*(cells for cells, _ in arrays), [0]], dtype=np.uint32, casting="unsafe")
    cell_values = np.concatenate([NO_VALUES, *(cell_values for _, cell_values in arrays)], dtype=np.int64)
    return cells, cell_values
