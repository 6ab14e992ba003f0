"""The division of a search into groups of items whose projections each fit one worker.

A branch is a node of the search tree, and a group is a range of its children. A child whose projection is too large
even on its own becomes a branch in turn, after one more pass over the data. The plan keeps the order of the search in
memory, so the results need only be concatenated.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.arrays.ragged import split_by_work
from rulealg.distributed.index import DistributedIndex
from rulealg.distributed.item_statistics import ItemStatistics, Projection
from rulealg_kernels.arrays import I32, I64, Bools

# Less data than this costs little to send repeatedly, so its search is divided into more groups, to balance the load.
_SMALL_DATA_CELLS = 1 << 21
_GROUPS_PER_THREAD_FOR_SMALL_DATA = 4


class ProjectionFormat(NamedTuple):
    """What a search needs of each transaction.

    Attributes
    ----------
    with_utilities : bool
        Whether it needs the utilities.
    needs_full_transactions : bool
        Whether it needs the items that rank after the group's own, to test closure or maximality.
    min_size : int
        A projection with fewer items adds nothing to the item statistics, and is not sent.
    """

    with_utilities: bool
    needs_full_transactions: bool
    min_size: int


@dataclass(frozen=True, eq=False)
class SearchBranch:
    """A node of the search tree whose children are searched on the workers.

    Attributes
    ----------
    projection : Projection
        Its prefix is in every itemset of the subtree.
    statistics : ItemStatistics
        The statistics of the projection, by rank.
    is_candidate : ndarray of bool
        By rank, whether the item gives a child. A child can be extended further by the items that rank before it.
    is_banned : ndarray of bool
        By rank, whether no result may contain the item.
    optional_items : ndarray of int32
        The codes of items that are in all its transactions, and may be added to any of its itemsets.
    rank_step : {1, -1}
        The direction in which its children are searched.
    """

    projection: Projection
    statistics: ItemStatistics
    is_candidate: Bools
    is_banned: Bools
    optional_items: I32
    rank_step: int = 1


class ItemGroup(NamedTuple):
    """Consecutive children of a branch, which one task searches.

    Attributes
    ----------
    branch : SearchBranch
        The parent.
    ranks : range
        The children's ranks, in the order of the search.
    max_cells : int
        An upper bound on the cells of the group's projections.
    """

    branch: SearchBranch
    ranks: range
    max_cells: int

    @property
    def rank_slice(self) -> slice:
        """The same ranks in ascending order."""
        return slice(min(self.ranks[0], self.ranks[-1]), max(self.ranks[0], self.ranks[-1]) + 1)


class _OversizedChild(NamedTuple):
    branch: SearchBranch
    rank: int


type SearchNodes = list[SearchBranch | ItemsetTable]
"""Branches, and the itemsets that the branches themselves stand for, in the order of the search."""

type PlanStep = ItemGroup | ItemsetTable
"""A group for a worker to search, or itemsets that the client has found."""


class BranchExpander(Protocol):
    """What the planner needs of a search."""

    @property
    def projection_format(self) -> ProjectionFormat:
        """What the search needs of each transaction."""

    def expand_child(
        self, branch: SearchBranch, rank: int, projection: Projection, statistics: ItemStatistics
    ) -> SearchNodes:
        """Return the itemsets and the branch of the child at `rank`, given its projection and that one's statistics."""


def plan_search(
    roots: SearchNodes, expander: BranchExpander, index: DistributedIndex, thread_count: int, max_group_cells: int
) -> list[PlanStep]:
    """Return the steps of a search, in its order.

    Parameters
    ----------
    roots : list of SearchBranch and ItemsetTable
        The top of the search tree.
    expander : BranchExpander
        Turns a child that is too large for one group into a branch.
    index : DistributedIndex
        The data, for the statistics of such children. Each level of them costs one pass.
    thread_count : int
        The number of worker threads, among which the estimated work is divided evenly.
    max_group_cells : int
        The maximum number of cells in the projections of one group.
    """
    needs_full_transactions = expander.projection_format.needs_full_transactions
    work_per_group = _choose_work_per_group([node for node in roots if isinstance(node, SearchBranch)], thread_count)

    def divide_nodes(nodes: SearchNodes) -> Iterator[PlanStep | _OversizedChild]:
        for node in nodes:
            if isinstance(node, SearchBranch):
                yield from _divide_branch(node, needs_full_transactions, work_per_group, max_group_cells)
            else:
                yield node

    steps = list(divide_nodes(roots))
    while children := [step for step in steps if isinstance(step, _OversizedChild)]:
        projections = [_project_child(child, needs_full_transactions) for child in children]
        expansions = (
            expander.expand_child(child.branch, child.rank, projection, statistics)
            for child, projection, statistics in zip(children, projections, index.compute_statistics(projections))
        )
        previous_steps = steps
        steps = []
        for step in previous_steps:
            if isinstance(step, _OversizedChild):
                steps.extend(divide_nodes(next(expansions)))
            else:
                steps.append(step)
    return [step for step in steps if not isinstance(step, _OversizedChild)]


def _choose_work_per_group(roots: list[SearchBranch], thread_count: int) -> float:
    cell_count = sum(int(root.statistics.row_counts.sum()) for root in roots)
    groups_per_thread = _GROUPS_PER_THREAD_FOR_SMALL_DATA if cell_count < _SMALL_DATA_CELLS else 1
    total_work = sum(int(_estimate_work(root).sum()) for root in roots)
    return total_work / (thread_count * groups_per_thread) + 1


def _project_child(child: _OversizedChild, needs_full_transactions: bool) -> Projection:
    """Return the projection of `child`: its item joins the prefix, and later items stay only if they are needed."""
    prefix, item_order = child.branch.projection
    child_order = item_order if needs_full_transactions else item_order[: child.rank + 1]
    return Projection(np.append(prefix, item_order[child.rank]), child_order)


def _estimate_work(branch: SearchBranch) -> I64:
    """Return the relative cost of each child, from the size that its projection would have with independent items."""
    row_counts = branch.statistics.row_counts.astype(np.float64)
    mean_transaction_sizes = branch.statistics.size_sums / np.maximum(row_counts, 1)
    mean_projection_sizes = mean_transaction_sizes * np.cumsum(row_counts) / max(row_counts.sum(), 1)
    work: I64 = (row_counts * (1 + mean_projection_sizes) ** 1.5 * branch.is_candidate).astype(np.int64)
    return work


def _divide_branch(
    branch: SearchBranch, needs_full_transactions: bool, work_per_group: float, max_group_cells: int
) -> list[ItemGroup | _OversizedChild]:
    """Divide the children into ranges of even work, and halve each range until its cells are certain to fit."""
    row_counts = branch.statistics.row_counts
    # Two bounds on the cells of a group: the sum of its children's projections, each with its headers; and all
    # occurrences of the items that it may receive, plus headers, since a group receives a transaction only once.
    if needs_full_transactions:
        item_cells = branch.statistics.size_sums
        occurrences_up_to_rank = np.full(len(row_counts), row_counts.sum())
    else:
        item_cells = np.minimum(branch.statistics.size_sums, row_counts * np.arange(1, len(row_counts) + 1))
        occurrences_up_to_rank = np.cumsum(row_counts)
    child_cells = (row_counts + item_cells) * branch.is_candidate

    def split_until_fitting(start: int, stop: int) -> Iterator[ItemGroup | _OversizedChild]:
        """Yield the children with ranks in [start, stop) as groups, each of which needs at most `max_group_cells`.

        A cell is one integer of a projected transaction: its header, or one of its items. A range that needs more is
        halved by cells, and a single child that needs more is yielded as an `_OversizedChild`.
        """
        candidate_ranks = start + np.flatnonzero(branch.is_candidate[start:stop])
        if not len(candidate_ranks):
            return
        start = int(candidate_ranks[0])
        stop = int(candidate_ranks[-1]) + 1
        header_count = min(row_counts[start:stop].sum(), branch.statistics.prefix_count)
        max_cells = int(min(child_cells[start:stop].sum(), occurrences_up_to_rank[stop - 1] + header_count))
        if max_cells <= max_group_cells:
            yield ItemGroup(branch, range(start, stop)[:: branch.rank_step], max_cells)
        elif stop - start == 1:
            yield _OversizedChild(branch, start)
        else:
            cumulative_cells = np.cumsum(child_cells[start:stop])
            middle = start + int(np.searchsorted(cumulative_cells, cumulative_cells[-1] / 2))
            middle = min(max(middle, start + 1), stop - 1)
            yield from split_until_fitting(start, middle)
            yield from split_until_fitting(middle, stop)

    work = _estimate_work(branch)
    work_spans = split_by_work(work, round(work.sum() / work_per_group))
    steps = [step for span in work_spans for step in split_until_fitting(span.start, span.stop)]
    return steps[:: branch.rank_step]
