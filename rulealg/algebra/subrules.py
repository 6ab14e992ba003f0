"""Maximize a formula over the simpler rules of each rule: those with its head and a proper subset of its body.

The empty body counts too. Simpler rules are counted on the data, so a rule's value does not depend on the other rules
of its table. One pass goes down by body size and finds each simpler rule once, however many rules share it. A second
pass goes up and propagates the maximum.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable, deduplicate_sets
from rulealg.algebra.measuring import apply_statistic
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, compute_stable_order, mark_run_starts
from rulealg.arrays.types import Array
from rulealg.data.index import BaseIndex
from rulealg.errors import InvalidType, ResultTooLarge
from rulealg.measures.counts import Counts
from rulealg.messages import Parameter
from rulealg.runtime.context import ExecutionContext, create_nested_context
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import F64, I32, I64

if TYPE_CHECKING:
    from rulealg.algebra.table import PatternTable

# A link leads from a rule to one with a body item less.
_RETAINED_BYTES_PER_LINK = 16  # until the upward pass ends
_SCRATCH_BYTES_PER_LINK = 64  # also for each item of a new body, while its level is built


class RuleLevel(NamedTuple):
    """The distinct rules whose bodies have one size.

    Attributes
    ----------
    body_size : int
        The number of items in each body.
    bodies : RaggedArray
        The distinct bodies.
    body_indices, head_indices : int32 array
        For each rule, the index of its body in `bodies`, and that of its head.
    counts : int64 array
        The count of each rule, or -1 if it is not in the table.
    """

    body_size: int
    bodies: RaggedArray
    body_indices: I32
    head_indices: I32
    counts: I64


type LevelScorer = Callable[[RuleLevel, ExecutionContext], Array]


class _ScoredLevel(NamedTuple):
    """The score of each rule of a level, and how its rules relate to the table and to the level below."""

    scores: Array
    table_indices: I64  # of the table's rules with this body size
    level_indices: I32  # of those rules in this level
    links: I32  # shape (body size, rules): the index in the level below of each rule without each body item


@dataclass(frozen=True)
class _CountedLevel:
    """The counts and sizes of a level's rules, for `Counts`. Unlike a table, it allows an empty body."""

    transaction_count: int
    columns: dict[str, I64]

    def __len__(self) -> int:
        return len(self.columns["count"])

    def get_integers(self, name: str) -> I64:
        """Return the column `name`, such as "count" or "body_size"."""
        return self.columns[name]

    def compute_statistic(self, name: str, *columns: F64) -> F64:
        """Apply the statistical kernel called `name` to `columns`, element by element."""
        return apply_statistic(name, *columns)

    def _raise_unsupported(self, *arguments: object) -> NoReturn:
        raise InvalidType("Simpler rules can be compared only by a measure of their own counts, such as lift.")

    get_item_counts = compute_utilities = maximize_over_simpler = _raise_unsupported


@offload_if_large
def maximize_over_subrules(rules: PatternTable, formula: Callable[[Counts], Array]) -> Array:
    """Return for each rule the maximum of `formula` over its simpler rules. It is NaN only if all their values are."""
    index = rules.get_index()
    transaction_count = int(rules.as_counts().n)  # without the transactions that fail `having`
    heads, (head_indices,) = rules.itemsets.compact(rules.sides[1:])

    def score_level(level: RuleLevel, context: ExecutionContext) -> Array:
        return formula(Counts(_count_level(level, heads, index, transaction_count, context)))

    return maximize_over_subsets(rules, head_indices, score_level)


def maximize_over_subsets(table: PatternTable, head_indices: I32, score_level: LevelScorer) -> Array:
    """Return for each row the maximum score over the proper subsets of its first side, with the same head.

    Parameters
    ----------
    table : PatternTable
        Rules or subgroups.
    head_indices : int32 array
        For each row, a small number that identifies its head or target.
    score_level : callable
        Returns a real or complex score for each rule of a level. Complex numbers compare by real part first.

    Raises
    ------
    ResultTooLarge
        If the subsets exceed the memory limit.
    """
    context = create_nested_context()
    max_size = int(table.get_integers("body_size").max(initial=0))
    try:
        longest_body_links = max_size * 2**max_size // 2
        context.check_memory(_RETAINED_BYTES_PER_LINK * longest_body_links)
        levels = list(_score_levels(table, head_indices, max_size, score_level, context))
    except ResultTooLarge:
        raise ResultTooLarge(
            f"The simpler rules need more than the memory limit of {context.memory_limit / 1e6:,.4g} MB: "
            f"a body of {max_size} items has 2**{max_size} subsets.",
            hint=t"Measure fewer rules at a time, or shorter ones, with {Parameter('body_size')}.",
        ) from None
    return _propagate_maxima(levels, len(table))


def _propagate_maxima(levels: list[_ScoredLevel], row_count: int) -> Array:
    """Return the maximum score below each row of the table, going up from the last of `levels`: the empty body."""
    dtype = np.result_type(np.float64, *(level.scores for level in levels))
    row_maxima = np.empty(row_count, dtype)
    inclusive_maxima = np.empty(0, dtype)  # for each rule of the level below: over itself and its simpler rules
    for level in reversed(levels):
        if len(level.links):
            subset_maxima = inclusive_maxima.take(level.links[0])
        else:
            subset_maxima = np.full(len(level.scores), np.nan, dtype)
        for subset_indices in level.links[1:]:
            np.fmax(subset_maxima, inclusive_maxima.take(subset_indices), out=subset_maxima)
        row_maxima[level.table_indices] = subset_maxima.take(level.level_indices)
        inclusive_maxima = np.fmax(subset_maxima, level.scores, out=subset_maxima)
    return row_maxima


def _score_levels(
    table: PatternTable, head_indices: I32, max_size: int, score_level: LevelScorer, context: ExecutionContext
) -> Iterator[_ScoredLevel]:
    """Yield the levels from `max_size` down to the empty body.

    A level has the table's rules of its size, and each rule of the level above without each body item. A rule's key
    has the index of its body in the high bits and that of its head in the low bits.
    """
    body_sizes = table.get_integers("body_size")
    head_bit_count = int(head_indices.max(initial=0)).bit_length()
    head_mask = (1 << head_bit_count) - 1
    # Of the level above: its bodies without each item, each rule's indices among those, and each rule's head.
    subsets = RaggedArray.from_lists([])
    subset_indices = np.empty((0, 0), np.int32)
    level_heads = np.empty(0, np.int32)
    level_above = None
    for size in range(max_size, -1, -1):
        table_indices = np.flatnonzero(body_sizes == size)
        table_bodies, (table_body_indices,) = table.itemsets.compact((table.sides[0][table_indices],))
        bodies, body_indices = deduplicate_sets(RaggedArray.concat([subsets, table_bodies.sets]))
        body_keys = body_indices.astype(np.int64) << head_bit_count
        linked_keys = (body_keys[subset_indices] | level_heads).ravel()
        table_keys = body_keys[len(subsets) + table_body_indices] | head_indices[table_indices]
        keys, key_indices = _factorize_keys(np.concatenate([linked_keys, table_keys]))
        links, level_indices = np.split(key_indices, [len(linked_keys)])
        if level_above is not None:
            yield level_above._replace(links=links.reshape(subset_indices.shape))

        level_bodies = (keys >> head_bit_count).astype(np.int32)
        level_heads = (keys & head_mask).astype(np.int32)
        counts = np.full(len(keys), -1)
        counts[level_indices] = table.counts[table_indices]
        is_simpler_level = size < max_size or size == 0  # the longest bodies are simpler than no rule
        level = RuleLevel(size, bodies, level_bodies, level_heads, counts)
        scores = np.broadcast_to(score_level(level, context) if is_simpler_level else np.nan, len(keys))
        level_above = _ScoredLevel(scores, table_indices, level_indices, links=np.empty((0, len(keys)), np.int32))

        context.reserve(_RETAINED_BYTES_PER_LINK * size * len(keys))
        context.check_memory(_SCRATCH_BYTES_PER_LINK * size * (len(keys) + size * len(bodies)))
        subsets = _list_immediate_subsets(bodies, size)
        subset_indices = level_bodies * np.int32(size) + np.arange(size, dtype=np.int32)[:, None]
    if level_above is not None:
        yield level_above


def _count_level(
    level: RuleLevel, heads: ItemsetTable, index: BaseIndex, transaction_count: int, context: ExecutionContext
) -> _CountedLevel:
    """Count the rules of one level on the data, except those whose count is known."""
    head_counts = heads.counts[level.head_indices]
    head_sizes = heads.sets.sizes[level.head_indices]
    if level.body_size:
        counts = level.counts
        uncounted = np.flatnonzero(counts < 0)
        sets = RaggedArray.concat([level.bodies, heads.sets])
        head_set_indices = level.head_indices[uncounted] + np.int32(len(level.bodies))
        counts[uncounted] = index.count_patterns(sets, level.body_indices[uncounted], head_set_indices, context=context)
        body_counts = index.count_patterns(level.bodies, context=context)[level.body_indices]
    else:
        counts = head_counts
        body_counts = np.full_like(head_counts, transaction_count)
    columns = {
        "count": counts,
        "body_count": body_counts,
        "head_count": head_counts,
        "size": head_sizes + level.body_size,
        "body_size": np.full_like(head_sizes, level.body_size),
        "head_size": head_sizes,
    }
    return _CountedLevel(transaction_count, columns)


def _list_immediate_subsets(bodies: RaggedArray, size: int) -> RaggedArray:
    """Return the subsets of `bodies`, which all have `size` items. Row `i * size + j` is body i without its item j."""
    remaining_columns = np.nonzero(~np.eye(size, dtype=np.bool_))[1]
    codes = bodies.values.reshape(len(bodies), size).take(remaining_columns, axis=1)
    return RaggedArray.from_sizes(np.full(len(bodies) * size, size - 1), codes.ravel())


def _factorize_keys(keys: I64) -> tuple[I64, I32]:
    """Return the distinct keys in ascending order, and the index among them of each key."""
    fits_with_index = int(keys.max(initial=0)).bit_length() + len(keys).bit_length() < 64
    order = compute_stable_order(keys) if fits_with_index else np.argsort(keys)
    sorted_keys = keys[order]
    is_new = mark_run_starts(sorted_keys)
    indices = np.empty(len(keys), np.int32)
    indices[order] = compute_new_indices(is_new)
    return sorted_keys[is_new], indices
