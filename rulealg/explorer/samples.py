"""Find example transactions to show beside each pattern."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, compute_stable_order, split_by_work
from rulealg.arrays.types import Indices
from rulealg.data.index import Index
from rulealg.data.targets import TargetValues
from rulealg.errors import InvalidValue
from rulealg.messages import Keyword
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I64
lazy from rulealg_kernels.samples.matches import find_first_matches

_TRANSACTIONS_PER_TASK = 1 << 20
_PEAK_BYTES_PER_SAMPLE = 32


class TransactionSamples(NamedTuple):
    """For each pattern, the indices of some transactions of its view, in ascending order."""

    satisfying: RaggedArray
    violating: RaggedArray | None  # None for itemsets and for subgroups of a numeric target


def find_samples(table: PatternTable, max_count: int, context: ExecutionContext) -> TransactionSamples:
    """Return the first `max_count` transactions that satisfy each pattern, and the first that violate it."""
    if isinstance(table, SubgroupTable):
        return _find_subgroup_samples(table, max_count, context)
    if table.proviso.is_paired:
        raise InvalidValue(
            t"{Keyword('samples')} assumes that a rule holds wherever its items occur together, but these rules have "
            t"conditions: {table.proviso}.",
            parameter="samples",
        )
    index = _get_memory_index(table)
    satisfying = _find_first_transactions(
        index, table.merge_sides(), None, np.minimum(table.counts, max_count), context
    )
    if len(table.sides) == 1:
        return TransactionSamples(satisfying, None)
    bodies, heads = map(table.itemsets.sets.take, table.sides)
    violation_counts = np.minimum(evaluate_measure(table, "body_only"), max_count)
    return TransactionSamples(satisfying, _find_first_transactions(index, bodies, heads, violation_counts, context))


def _get_memory_index(table: PatternTable) -> Index:
    """Return the transactions that `table` was counted on, or raise InvalidValue if they are not in memory."""
    if table.database.backend.is_in_memory and isinstance(index := table.get_index(), Index):
        return index
    raise InvalidValue(
        t"{Keyword('samples')} is not supported on a ScannedDatabase.",
        parameter="samples",
        hint="Call .collect() first.",
    )


def _find_subgroup_samples(table: SubgroupTable, max_count: int, context: ExecutionContext) -> TransactionSamples:
    """Return covered transactions of the class and of other classes, or any with a value of a numeric target."""
    index = _get_memory_index(table)
    target_indices = table.head_indices
    is_numeric = table.statistics.is_numeric

    def find_among(transactions: Indices, descriptions: RaggedArray) -> RaggedArray:
        subset_index = index.project_transactions(transactions, np.zeros(len(index.ranks), np.bool_))
        matches = _find_first_transactions(
            subset_index, descriptions, None, np.full(len(descriptions), max_count), context
        )
        return matches.recode_values(transactions.astype(np.int32))

    satisfying = [RaggedArray.from_lists([])]
    violating = [RaggedArray.from_lists([])]
    for target_index, target in enumerate(table.targets):
        target_values = TargetValues.from_target(target, table.view, allow_unknown_class=True)
        with_target = np.flatnonzero(target_values.is_known)
        descriptions = table.itemsets.sets.take(table.sides[0][target_indices == target_index])
        if is_numeric:
            satisfying.append(find_among(with_target, descriptions))
        else:
            satisfying.append(find_among(with_target[target_values.values], descriptions))
            violating.append(find_among(with_target[~target_values.values], descriptions))

    # The parts are in the order of the targets. Restore that of the table.
    table_order = np.argsort(compute_stable_order(target_indices))
    return TransactionSamples(
        satisfying=RaggedArray.concat(satisfying).take(table_order),
        violating=None if is_numeric else RaggedArray.concat(violating).take(table_order),
    )


def _find_first_transactions(
    index: Index, required: RaggedArray, excluded: RaggedArray | None, max_counts: I64, context: ExecutionContext
) -> RaggedArray:
    """Return, for each i, the first `max_counts[i]` transactions that contain `required[i]` but not `excluded[i]`."""
    required_ranks = _sort_rarest_first(index, required)
    if excluded is None:
        excluded_ranks = RaggedArray(np.zeros_like(required.offsets), np.empty(0, np.int32))
    else:
        excluded_ranks = excluded.recode_values(index.ranks)
    rarest_ranks = required_ranks.values[required_ranks.offsets[:-1]]
    candidate_counts = np.diff(index.layout.occurrence_offsets)[rarest_ranks]
    capacities = np.minimum(max_counts, candidate_counts)
    context.reserve(_PEAK_BYTES_PER_SAMPLE * int(capacities.sum()))
    matches = RaggedArray.from_sizes(capacities, np.full(capacities.sum(), -1, np.int32))

    def search_span(span: slice) -> Iterator[None]:
        find_first_matches(
            index.layout,
            index.offsets,
            required_ranks.ragged,
            excluded_ranks.ragged,
            span.start,
            span.stop,
            matches.ragged,
        )
        yield

    task_count = int(candidate_counts.sum()) // _TRANSACTIONS_PER_TASK + 1
    context.map_tasks(search_span, split_by_work(candidate_counts, task_count))
    is_filled = matches.values >= 0  # `max_counts` may be weighted, and so exceed the number of transactions
    return RaggedArray.from_sizes(
        np.bincount(matches.row_indices[is_filled], minlength=len(matches)), matches.values[is_filled]
    )


def _sort_rarest_first(index: Index, itemsets: RaggedArray) -> RaggedArray:
    """Return the ranks of the items of each itemset in descending order, which puts the rarest item first."""
    max_rank = np.int32(len(index.ranks) - 1)
    reversed_ranks = RaggedArray.from_pairs(
        itemsets.row_indices, max_rank - index.ranks[itemsets.values], len(itemsets)
    )
    return RaggedArray(itemsets.offsets, max_rank - reversed_ranks.values)
