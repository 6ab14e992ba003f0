"""The kernel's extension step, called on counts alone."""

import numpy as np
import pytest

from rulealg.arrays.ragged import RaggedArray
from rulealg.mining.itemsets.extension import extend_prefix
from rulealg.mining.itemsets.problem import KINDS
from rulealg_kernels.itemsets.workspace import SearchParameters

# Sibling 4 has joined a prefix of count 10. Sibling 1 is a perfect extension, 3 is infrequent, and 5 is a witness.
JOINT_COUNTS = [5, 10, 8, 2, 10, 6]


def run_step(kind, counts=JOINT_COUNTS, banned_siblings=(), min_size=1):
    """Return the fields of the step's result as a dict of Python values, or None if it prunes the branch."""
    parameters = SearchParameters(
        kind=KINDS.index(kind),
        min_count=3,
        min_size=min_size,
        max_size=10,
        max_optional_items=0,
        max_itemsets=0,
        threshold=np.array([3, 10], np.int64),
        is_banned=np.empty(0, np.bool_),
        related_items=RaggedArray.from_lists([]).ragged,
    )
    is_banned = np.isin(np.arange(len(counts)), banned_siblings)
    step = extend_prefix(
        parameters, np.array(counts, np.int64), 4, prefix_count=10, is_banned=is_banned, prefix_size=1, optional_count=0
    )
    return None if step is None else {name: np.asarray(value).tolist() for name, value in step._asdict().items()}


@pytest.mark.parametrize(
    ("kind", "absorbed", "optional", "extensions", "is_result"),
    [
        ("all", [], [1], [2, 0], True),
        ("generators", [], [], [0, 2], True),
        ("closed", [1], [], [2, 0, 5], True),
        ("maximal", [1], [], [2, 0, 5], False),
    ],
)
def test_siblings_are_classified_by_kind(kind, absorbed, optional, extensions, is_result):
    assert run_step(kind) == {
        "absorbed": absorbed,
        "optional": optional,
        "extensions": extensions,
        "candidate_count": 2,
        "is_result": is_result,
    }


def test_perfect_extension_stays_a_candidate_below_min_size():
    step = run_step("all", min_size=2)
    assert (step["optional"], step["extensions"]) == ([], [1, 2, 0])


def test_banned_sibling_is_dropped_unless_it_can_disqualify_a_result():
    assert run_step("all", banned_siblings=[2])["extensions"] == [0]
    assert run_step("closed", banned_siblings=[2])["extensions"] == [2, 0, 5]


def test_closure_with_a_witness_or_a_banned_item_prunes_the_branch():
    assert run_step("closed", counts=[5, 10, 8, 2, 10, 10]) is None
    assert run_step("closed", banned_siblings=[1]) is None
