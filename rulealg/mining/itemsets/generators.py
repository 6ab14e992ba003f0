"""Select the generators among frequent itemsets."""

import numpy as np

from rulealg.algebra.pruning import has_equal_subset
from rulealg.algebra.sizes import UNBOUNDED_SIZE
from rulealg.algebra.table import PatternTable
from rulealg.mining.rules.derivation import count_missing_sides
from rulealg.runtime.context import ExecutionContext
lazy from rulealg_kernels.rules.derivation import BODY_FLAG, HEAD_FLAG, DerivationParameters


def filter_generators(candidates: PatternTable, context: ExecutionContext, *, is_downward_closed: bool) -> PatternTable:
    """Return the `candidates` from which removing any one item raises the count.

    Parameters
    ----------
    candidates : PatternTable
        Itemsets, none of which is in every transaction.
    context : ExecutionContext
    is_downward_closed : bool
        Whether `candidates` include all their subsets. If not, the missing ones are counted on their database.
    """
    itemsets = candidates.itemsets
    (candidate_indices,) = candidates.sides
    if not is_downward_closed:
        # The subsets with one item less are the bodies of the rules with one item in the head.
        parameters = DerivationParameters(
            allowed_sides=np.full(len(itemsets.vocabulary), BODY_FLAG | HEAD_FLAG, np.uint8),
            min_confidence=1.0,
            min_body_size=1,
            max_body_size=UNBOUNDED_SIZE,
            min_head_size=1,
            max_head_size=1,
        )
        index = candidates.database.backend.view.get_index(itemsets.vocabulary)
        itemsets = count_missing_sides(itemsets, candidate_indices, parameters, index, context)
    return candidates.filter(~has_equal_subset(itemsets, context)[candidate_indices])
