"""Evaluate cover aggregates on a table: once for each distinct cover, and partition by partition."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from rulealg.algebra.encoding import EncodedPatterns
from rulealg.algebra.set_evaluation import evaluate_sets
from rulealg.algebra.subgroups.coverage import DescriptionCovers
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, split_range
from rulealg.arrays.types import Numbers
from rulealg.data.backend import BoundExpression
from rulealg.data.clusters.counting import MatchedPatterns, map_matches
from rulealg.data.clusters.pairing import ClusterPairing
from rulealg.data.covers import TRANSACTIONS_PER_BATCH, CoverBatch, map_covers
from rulealg.data.having import apply_having, remove_having
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.expressions.provisos import EMPTY_PROVISO, Proviso
from rulealg.expressions.sets import SideSet
from rulealg.measures.covers import CoverAggregate
from rulealg.runtime.context import ExecutionContext, create_nested_context
from rulealg_kernels.arrays import I32
lazy from rulealg.data.aggregates.reducers import CoverReducer, create_empty_cover, create_reducer
lazy from rulealg.data.aggregates.summaries import CoverSummary

type _CoverScanner = Callable[[EncodedPatterns, View, Proviso, Callable[[CoverBatch], None], ExecutionContext], None]
"""Calls a function with batches of the covers of distinct patterns in a view. It may skip an empty cover."""

_MAX_CACHED_REDUCERS = 8  # for each view; a miner evaluates its `where` on many batches
_reducer_caches: WeakKeyDictionary[View, dict[CoverAggregate, CoverReducer]] = WeakKeyDictionary()


def evaluate_cover_aggregate(aggregate: CoverAggregate, table: PatternTable) -> Numbers:
    """Return the value of `aggregate` for each row of `table`, in one pass over the partitions of its database."""
    backend = table.database.backend
    if not aggregate.is_distributive:
        backend.view.require_rows(f"{aggregate.scope}.{aggregate.function}")
    with backend.connect():
        arguments = [backend.bind_expression(node) for node in aggregate.arguments]
        where = None if aggregate.where is None else backend.bind_expression(aggregate.where)
        column_names = {name for bound in (*arguments, where) if bound is not None for name in bound.column_names}
        patterns, pattern_indices, scan_covers = _plan_scan(aggregate, table)
        summarize = partial(_summarize_partition, aggregate, arguments, where, patterns, scan_covers)
        proviso = EMPTY_PROVISO if scan_covers is None else table.proviso
        (summary,) = backend.sum_partitions(summarize, patterns.vocabulary, proviso, column_names)
    with np.errstate(all="ignore"):
        return summary.evaluate_formula(aggregate.function)[pattern_indices]


def _plan_scan(aggregate: CoverAggregate, table: PatternTable) -> tuple[EncodedPatterns, I32, _CoverScanner | None]:
    """Return the distinct patterns to aggregate over, the index among them of each row, and their scanner, if any."""
    if aggregate.scope == "cover.overall" or not len(table):  # one pattern, whose cover is empty
        patterns = EncodedPatterns(Vocabulary(()), create_empty_cover(), (np.zeros(1, np.int32),))
        return patterns, np.zeros(len(table), np.int32), None
    if table.proviso.is_paired:
        patterns = EncodedPatterns(table.itemsets.vocabulary, table.itemsets.sets, table.sides)
        return patterns, np.arange(len(table), dtype=np.int32), _scan_paired_covers
    itemsets = evaluate_sets(table, SideSet("items")).drop_unused()  # the rules of one itemset have the same cover
    patterns = EncodedPatterns(itemsets.domain, itemsets.sets, (np.arange(len(itemsets.sets), dtype=np.int32),))
    scan_covers = _scan_description_covers if isinstance(table, SubgroupTable) else _scan_itemset_covers
    return patterns, itemsets.indices, scan_covers


def _summarize_partition(
    aggregate: CoverAggregate,
    arguments: list[BoundExpression],
    where: BoundExpression | None,
    patterns: EncodedPatterns,
    scan_covers: _CoverScanner | None,
    partition: View,
    proviso: Proviso,
) -> tuple[CoverSummary]:
    """Return the summary of `patterns` in one partition, for `aggregate` with its bound `arguments` and `where`."""
    aggregate = replace(
        aggregate,
        arguments=tuple(argument.adapt(partition) for argument in arguments),
        where=None if where is None else where.adapt(partition),
    )
    reducer = _get_reducer(aggregate, partition)
    empty_row = reducer.reduce_covers(create_empty_cover())
    context = create_nested_context()
    with context.reserve(empty_row.nbytes * len(patterns.sides[0])):
        rows = np.repeat(empty_row, len(patterns.sides[0]), axis=0)

        def reduce_batch(batch: CoverBatch) -> None:
            rows[batch.pattern_indices] = reducer.reduce_covers(batch.transactions)

        if scan_covers is not None:
            scan_covers(patterns, apply_having(partition, proviso.having), proviso, reduce_batch, context)
        return (reducer.summarize_rows(rows),)


def _get_reducer(aggregate: CoverAggregate, view: View) -> CoverReducer:
    """Return the cached reducer of `aggregate` on `view`."""
    cache = _reducer_caches.setdefault(view, {})
    reducer = cache.get(aggregate)
    if reducer is None:
        if len(cache) >= _MAX_CACHED_REDUCERS:
            cache.clear()
        reducer = cache[aggregate] = create_reducer(aggregate, remove_having(view))
    return reducer


def _scan_itemset_covers(
    itemsets: EncodedPatterns,
    view: View,
    proviso: Proviso,
    consume: Callable[[CoverBatch], None],
    context: ExecutionContext,
) -> None:
    index = view.get_index(itemsets.vocabulary, context=context)
    map_covers(index, itemsets.sets, itemsets.sides[0], consume=consume, context=context)


def _scan_paired_covers(
    rules: EncodedPatterns,
    view: View,
    proviso: Proviso,
    consume: Callable[[CoverBatch], None],
    context: ExecutionContext,
) -> None:
    def consume_matches(matches: MatchedPatterns) -> None:
        match_indices, transactions = matches.list_group_pairs()
        sizes = np.bincount(match_indices, minlength=len(matches.rows))
        consume(CoverBatch(matches.rows, RaggedArray.from_sizes(sizes, transactions)))

    pairing = ClusterPairing.get_cached(view, rules.vocabulary, proviso, context)
    bodies, heads = rules.sides
    map_matches(pairing, rules.sets, bodies, heads, consume_matches, context)


def _scan_description_covers(
    descriptions: EncodedPatterns,
    view: View,
    proviso: Proviso,
    consume: Callable[[CoverBatch], None],
    context: ExecutionContext,
) -> None:
    """Scan by bitsets, because an index of overlapping intervals would be many times the size of the data."""
    covers = DescriptionCovers(view, np.ones(view.size, np.bool_), descriptions.vocabulary, descriptions.sets)

    def consume_span(span: slice) -> Iterator[None]:
        indices = descriptions.sides[0][span]
        consume(CoverBatch(indices, covers.list_transactions(indices)))
        yield

    context.map_tasks(consume_span, split_range(len(descriptions.sets), TRANSACTIONS_PER_BATCH // (view.size + 1) + 1))
