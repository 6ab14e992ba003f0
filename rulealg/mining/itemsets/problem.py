"""Reduce constraints to what every itemset algorithm takes: an index, and kernel parameters over its item ranks."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.data.index import BaseIndex, Index
from rulealg.data.taxonomy import get_related_items
from rulealg.mining.constraints import Constraints
from rulealg_kernels.arrays import I32, Ragged
lazy from rulealg_kernels.itemsets.workspace import SearchParameters
lazy from rulealg_kernels.utility.workspace import UtilityParameters

type Kind = Literal["all", "generators", "closed", "maximal"]

KINDS: tuple[Kind, ...] = get_args(Kind.__value__)
"""The kinds of itemset, in the order of the kernel's constants."""


@dataclass(frozen=True)
class ItemsetProblem[IndexType: BaseIndex, Parameters: SearchParameters | UtilityParameters]:
    """The input of a search for itemsets.

    The search does not enumerate the required items. It covers only the transactions that contain them all, and they
    are added to each itemset that it finds.

    Attributes
    ----------
    index : BaseIndex
        The transactions.
    parameters : SearchParameters or UtilityParameters
        The kernel's parameters. Their sizes exclude the required items.
    frequent_item_count : int
        The ranks below this are searched. It is 0 if the search can find nothing.
    required_items : ndarray of int32
        The codes of the required items.
    includes_required_itemset : bool
        Whether the required items are a result by themselves.
    required_count : int
        The weighted number of transactions that contain them.
    optional_ranks : range
        Items that are in all those transactions, and that start on the search's path as optional items.
    """

    index: IndexType
    parameters: Parameters
    frequent_item_count: int
    required_items: I32
    includes_required_itemset: bool
    required_count: int
    optional_ranks: range = range(0)


type FrequentProblem = ItemsetProblem[Index, SearchParameters]
type UtilityProblem = ItemsetProblem[Index, UtilityParameters]


def build_problem[IndexType: BaseIndex](
    index: IndexType, constraints: Constraints, kind: Kind
) -> ItemsetProblem[IndexType, SearchParameters]:
    """Return the problem of finding the frequent itemsets of `kind` that meet `constraints`, except their residual.

    `index` has all transactions, over `constraints.vocabulary`.
    """
    limits = constraints.itemset_limits
    related_items = get_related_items(constraints.vocabulary)
    required_items = np.flatnonzero(limits.is_required).astype(np.int32)
    is_satisfiable = limits.is_satisfiable
    is_banned = ~limits.is_allowed
    if kind == "generators":  # an item of every transaction has the count of the empty set
        is_banned |= index.counts == index.n
    if len(required_items):
        is_related = indices_to_mask(related_items.take(required_items).values, len(is_banned))
        is_satisfiable &= not np.any((is_related | is_banned)[required_items])
        index = index.project_on_items(required_items, limits.is_required | is_related)

    min_output_count = constraints.effective_min_count
    # An item that is too rare for a result can still prove that an itemset is not maximal.
    min_item_count = constraints.min_count if kind == "maximal" else min_output_count
    frequent_item_count = int(np.count_nonzero(index.counts >= min_item_count))
    includes_required_itemset = (
        is_satisfiable
        and len(required_items) >= limits.min_size
        and all(bound.weights[required_items].sum() <= bound.limit for bound in limits.sum_bounds)
        and index.n >= min_output_count
        and not _has_disqualifying_extension(index, kind, frequent_item_count)
    )

    min_size = max(limits.min_size - len(required_items), 1)
    max_size = min(limits.max_size - len(required_items), index.max_transaction_size)
    parameters = SearchParameters(
        kind=KINDS.index(kind),
        min_count=constraints.min_count,
        min_size=min_size,
        max_size=max_size,
        max_optional_items=0,
        max_itemsets=0,
        threshold=np.array([min_output_count, max_size], np.int64),
        is_banned=is_banned[index.codes],
        related_items=rank_related_items(related_items, index),
    )
    return ItemsetProblem(
        index=index,
        parameters=parameters,
        frequent_item_count=frequent_item_count if is_satisfiable and min_size <= max_size else 0,
        required_items=required_items,
        includes_required_itemset=includes_required_itemset,
        required_count=index.n,
    )


def _has_disqualifying_extension(index: BaseIndex, kind: Kind, frequent_item_count: int) -> bool:
    """Return whether an item of `index`, the projection on the required items, keeps them from being of `kind`."""
    if kind == "maximal":
        return frequent_item_count > 0
    return kind == "closed" and bool(np.any(index.counts == index.n))


def rank_related_items(related_items: RaggedArray, index: BaseIndex) -> Ragged:
    """Convert each item's ancestors and descendants from item codes to the ranks of `index`."""
    if not len(related_items.values):
        return related_items.ragged
    return related_items.take(index.codes).recode_values(index.ranks).ragged
