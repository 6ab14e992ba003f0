"""Numba kernels: arrays in, arrays out.

A kernel is serial, releases the GIL, allocates nothing and returns only numbers. Its caller owns the memory and the
threads. Submodules load on first use, so importing this package does not load Numba.
"""

lazy from . import (
    classic,
    cover_aggregates,
    cover_lists,
    covers,
    distributed,
    group_counts,
    grouping,
    index,
    itemsets,
    joins,
    learn,
    objects,
    ragged,
    rules,
    samples,
    search_common,
    set_algebra,
    statistics,
    subgroups,
    sum_bounds,
    transposition,
    trie,
    utility,
)

__all__ = [
    "classic",
    "cover_aggregates",
    "cover_lists",
    "covers",
    "distributed",
    "group_counts",
    "grouping",
    "index",
    "itemsets",
    "joins",
    "learn",
    "objects",
    "ragged",
    "rules",
    "samples",
    "search_common",
    "set_algebra",
    "statistics",
    "subgroups",
    "sum_bounds",
    "transposition",
    "trie",
    "utility",
]
