"""Compilation of the kernels that only a distributed search uses, so that workers find them in the cache."""

import numpy as np

from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.distributed.item_statistics import ItemStatistics, Projection, compute_item_statistics
from rulealg.distributed.planning import ItemGroup, ProjectionFormat, SearchBranch
from rulealg.distributed.projections import GroupIndex, create_projection_blocks
from rulealg.mining.constraints import ITEMSET_SIDE, Constraints, ItemLimits
from rulealg.mining.itemsets.extension import extend_prefix
from rulealg.mining.itemsets.problem import build_problem
lazy from rulealg_kernels.utility.search import classify_items


def warm_up(view: View) -> None:
    """Call each of those kernels once in this process, on `view`, which should be small but not empty."""
    vocabulary = view.get_vocabulary(view.source.candidate_columns)
    projection = Projection(np.empty(0, np.int32), np.arange(len(vocabulary), dtype=np.int32))
    (statistics,) = compute_item_statistics(vocabulary, [projection], with_utilities=False, view=view)
    _warm_up_shuffle(view, vocabulary, projection, statistics)
    _warm_up_extension_steps(view, vocabulary, statistics)


def _warm_up_shuffle(view: View, vocabulary: Vocabulary, projection: Projection, statistics: ItemStatistics) -> None:
    """Send all transactions to a single item group, and index them."""
    item_count = len(vocabulary)
    branch = SearchBranch(
        projection,
        statistics,
        is_candidate=np.ones(item_count, np.bool_),
        is_banned=np.zeros(item_count, np.bool_),
        optional_items=np.empty(0, np.int32),
    )
    group = ItemGroup(branch, range(item_count), max_cells=0)
    projection_format = ProjectionFormat(with_utilities=False, needs_full_transactions=False, min_size=1)
    blocks = create_projection_blocks(vocabulary, projection_format, [group], view)
    GroupIndex(group, with_utilities=False, blocks=blocks)


def _warm_up_extension_steps(view: View, vocabulary: Vocabulary, statistics: ItemStatistics) -> None:
    """Run the steps with which the client expands a child that is too large for one group."""
    empty_mask = np.zeros(len(vocabulary), np.bool_)
    constraints = Constraints(vocabulary, min_count=1, sides={ITEMSET_SIDE: ItemLimits.from_sizes(vocabulary)})
    parameters = build_problem(view.get_index(vocabulary), constraints, "all").parameters
    extend_prefix(
        parameters, statistics.counts, 0, prefix_count=view.n, is_banned=empty_mask, prefix_size=1, optional_count=0
    )
    classify_items(statistics.twu.copy(), empty_mask, empty_mask, 0, np.zeros(len(vocabulary), np.int64))
