"""The patterns that a search could have returned, which a correction for multiple tests must count.

A search over all sizes could return exponentially many rules, so an equal share of alpha for each would leave no power.
Alpha is divided among the pairs of a body size and a head size instead, and then equally among the rules of each pair
(Webb, "Layered critical values", 2008). Each further item on a side halves the share.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import comb, inf, ldexp
from sys import float_info
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from rulealg.arrays.ragged import indices_to_mask
from rulealg_kernels.arrays import F64, I64, Bools

_MAX_TEST_COUNT = 10**308


@dataclass(frozen=True, order=True)
class RuleSearch:
    """The numbers of items and the sizes that one search allowed on each side."""

    body_only_items: int
    head_only_items: int
    shared_items: int
    min_body_size: int
    max_body_size: int
    min_head_size: int
    max_head_size: int
    column_digest: int  # distinguishes searches of equal shape over different columns

    @classmethod
    def from_masks(
        cls, body_mask: Bools, head_mask: Bools, body_sizes: tuple[int, int], head_sizes: tuple[int, int], columns: str
    ) -> Self:
        """Describe a search in which the items marked by `body_mask` and `head_mask` may be on those sides."""
        body_item_count = int(np.count_nonzero(body_mask))
        head_item_count = int(np.count_nonzero(head_mask))
        shared_item_count = int(np.count_nonzero(body_mask & head_mask))
        return cls(
            body_only_items=body_item_count - shared_item_count,
            head_only_items=head_item_count - shared_item_count,
            shared_items=shared_item_count,
            min_body_size=body_sizes[0],
            max_body_size=min(body_sizes[1], body_item_count),
            min_head_size=head_sizes[0],
            max_head_size=min(head_sizes[1], head_item_count),
            column_digest=crc32(columns.encode(errors="backslashreplace")),
        )

    def count_rules(self, body_size: int, head_size: int) -> int:
        """Return the number of possible rules with sides of these sizes."""
        head_item_count = self.head_only_items + self.shared_items
        return sum(
            comb(self.shared_items, shared_in_body)
            * comb(self.body_only_items, body_size - shared_in_body)
            * comb(head_item_count - shared_in_body, head_size)
            for shared_in_body in range(min(body_size, self.shared_items) + 1)
        )

    def count_tests(self, body_size: int, head_size: int) -> float:
        """Return the factor for the p-value of a rule with sides of these sizes, or 0 if the search excluded them."""
        body_share = _compute_share(body_size, self.min_body_size, self.max_body_size)
        head_share = _compute_share(head_size, self.min_head_size, self.max_head_size)
        if body_share is None or head_share is None:
            return 0
        rule_count = self.count_rules(body_size, head_size)
        share = body_share * head_share
        if rule_count > float_info.max or share == 0:
            return inf
        return rule_count / share


class SubgroupSearchSize(NamedTuple):
    """A subgroup search: a text that distinguishes it from others, and the number of subgroups that it could find."""

    name: str
    test_count: int


def _compute_share(size: int, min_size: int, max_size: int) -> float | None:
    """Return the share of alpha for one size. The shares of the sizes in the range add up to 1."""
    if not min_size <= size <= max_size:
        return None
    return ldexp(1, min_size - size - 1) / (1 - ldexp(1, min_size - max_size - 1))


@dataclass(frozen=True)
class SearchSpace:
    """All the rules, or all the subgroups, that were examined on one database.

    Attributes
    ----------
    searches : frozenset of RuleSearch
        The rule searches that ran on it.
    candidate_count : int
        The number of rules that were chosen without it: written by hand, or mined from other data.
    subgroup_searches : tuple of SubgroupSearchSize
        The subgroup searches that ran on it, sorted by name. Subgroups that were chosen without it count as a search.
    """

    searches: frozenset[RuleSearch] = frozenset()
    candidate_count: int = 0
    subgroup_searches: tuple[SubgroupSearchSize, ...] = ()

    @classmethod
    def from_subgroup_searches(cls, test_counts: Mapping[str, int]) -> Self:
        """Return the space of subgroup searches, given the number of tests of each by name."""
        return cls(subgroup_searches=_deduplicate_searches(test_counts.items()))

    def count_subgroup_tests(self, subgroup_count: int) -> int:
        """Return the number of tests to correct `subgroup_count` subgroups for. It fits in a float."""
        test_count = sum(search.test_count for search in self.subgroup_searches)
        return min(max(test_count, subgroup_count), _MAX_TEST_COUNT)

    def count_tests(self, body_sizes: I64, head_sizes: I64) -> F64:
        """Return the factor for the p-value of each rule. The searches and the candidates share alpha equally."""
        stride = int(head_sizes.max(initial=0)) + 1
        layers = body_sizes * stride + head_sizes
        layer_tests = np.empty(layers.max(initial=0) + 1)
        for layer in indices_to_mask(layers, len(layer_tests)).nonzero()[0].tolist():
            layer_tests[layer] = _count_layer_tests(self, *divmod(layer, stride))
        return layer_tests.take(layers)


def _deduplicate_searches(searches: Iterable[tuple[str, int]]) -> tuple[SubgroupSearchSize, ...]:
    """Return one search for each name, with the highest of its test counts, sorted by name."""
    return tuple(SubgroupSearchSize(name, test_count) for name, test_count in dict(sorted(searches)).items())


@lru_cache(maxsize=1024)
def _count_layer_tests(space: SearchSpace, body_size: int, head_size: int) -> float:
    """Return the factor for the p-value of a rule with sides of these sizes."""
    search_tests = (search.count_tests(body_size, head_size) for search in space.searches)
    part_count = max(len(space.searches) + bool(space.candidate_count), 1)
    return float(max(space.candidate_count, 1, *search_tests)) * part_count


def merge_search_spaces(spaces: Sequence[SearchSpace | None], pattern_count: int) -> SearchSpace | None:
    """Return the space of a union of `pattern_count` patterns from `spaces`, or None if one of them is unknown."""
    if len(spaces) == 1:
        return spaces[0]
    searches: frozenset[RuleSearch] = frozenset()
    subgroup_searches: list[SubgroupSearchSize] = []
    candidate_counts = []
    for space in spaces:
        if space is None:
            return None
        searches |= space.searches
        subgroup_searches += space.subgroup_searches
        if space.candidate_count:
            candidate_counts.append(space.candidate_count)
    if len(candidate_counts) > 1:  # the candidates may be different ones
        candidate_counts.append(min(pattern_count, sum(candidate_counts)))
    return SearchSpace(searches, max(candidate_counts, default=0), _deduplicate_searches(subgroup_searches))
