"""Count given subgroups, and their simpler subgroups, on the data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rulealg.algebra.subgroups.counts import SubgroupCounts, SubgroupFormula
from rulealg.algebra.subgroups.coverage import DescriptionCovers
from rulealg.algebra.subgroups.statistics import SubgroupStatistics
from rulealg.algebra.subrules import RuleLevel, maximize_over_subsets
from rulealg.arrays.ragged import RaggedArray, compute_stable_order
from rulealg.arrays.types import Array
from rulealg.data.targets import TargetValues
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.measures.qualities import Quality
from rulealg.model.subgroups import Target
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import F64, I32

if TYPE_CHECKING:
    from rulealg.algebra.subgroups.table import SubgroupTable


def count_subgroups(
    view: View,
    vocabulary: Vocabulary,
    sets: RaggedArray,
    set_indices: I32,
    targets: Sequence[Target],
    target_indices: I32,
    quality: Quality,
) -> SubgroupStatistics:
    """Return the statistics of subgroups on `view`, with NaN for the values of `quality`.

    Subgroup i has the description `sets[set_indices[i]]`, in the codes of `vocabulary`, and the target
    `targets[target_indices[i]]`.
    """
    covers_by_mask: dict[bytes, DescriptionCovers] = {}  # only the latest, which the classes of one column share
    parts = [SubgroupStatistics.create_empty(quality)]
    for target_index, target in enumerate(targets):
        target_values = TargetValues.from_target(target, view, allow_unknown_class=True)
        mask_key = target_values.is_known.tobytes()
        if mask_key not in covers_by_mask:
            covers_by_mask = {mask_key: DescriptionCovers(view, target_values.is_known, vocabulary, sets)}
        baseline, addends = target_values.compute_statistics()
        description_indices = set_indices[target_indices == target_index]
        sums = covers_by_mask[mask_key].compute_sums(description_indices, addends)
        parts.append(SubgroupStatistics.from_sums(target, baseline, quality, sums, sets.sizes[description_indices]))
    original_order = np.argsort(compute_stable_order(target_indices))
    return SubgroupStatistics.concat(parts, targets).take(original_order)


class _UnscoredCounts(SubgroupCounts):
    """The counts of statistics without quality values. The quality is computed only if a formula reads it."""

    @property
    def quality(self) -> F64:
        """The value of the quality that the subgroups are ranked by."""
        return SubgroupCounts(self._statistics.with_quality(self._statistics.quality)).quality


def maximize_over_simpler(
    subgroups: SubgroupTable, statistics: SubgroupStatistics, direction: str, formula: SubgroupFormula
) -> Array:
    """Return the maximum of `formula` over the proper subsets of each description, with the same target.

    `statistics` gives the targets and the quality, and `direction` is the side of the simpler subgroups' p-values.
    """
    view = subgroups.view
    vocabulary = subgroups.itemsets.vocabulary

    def score_level(level: RuleLevel, context: ExecutionContext) -> Array:
        level_statistics = count_subgroups(
            view,
            vocabulary,
            level.bodies,
            level.body_indices,
            statistics.targets,
            level.head_indices,
            statistics.quality,
        )
        return formula(_UnscoredCounts(level_statistics, direction=direction))

    return maximize_over_subsets(subgroups, statistics.target_indices, score_level)
