"""Count given itemsets and rules on a database."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from typing import cast

import numpy as np

from rulealg.algebra.baseline import DeferredBaseline, RuleBaseline, needs_baseline, needs_expected_confidences
from rulealg.algebra.encoding import (
    EncodedPatterns,
    add_tuple_columns,
    bind_to_view,
    connect_database,
    decode_side,
    encode_patterns,
    get_proviso,
)
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.origin import find_source_rows
from rulealg.algebra.provenance import inherit_provenance, transfer_provenance
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.clusters import counting as cluster_counting
from rulealg.data.clusters.pairing import ClusterPairing
from rulealg.data.clusters.statistics import ClusterStatistics, collect_cluster_statistics
from rulealg.data.having import apply_having, mark_included_transactions
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidValue
from rulealg.expressions.provisos import EMPTY_PROVISO, Proviso, get_common_proviso
from rulealg.model.patterns import Itemset, Rule
from rulealg.runtime.context import ExecutionContext, create_nested_context
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import F64, I32, I64


def count_patterns(
    vocabulary: Vocabulary,
    sets: RaggedArray,
    sides: tuple[I32, ...],
    db: DatabaseProtocol,
    proviso: Proviso = EMPTY_PROVISO,
) -> PatternTable:
    """Count encoded itemsets or rules on a database.

    Parameters
    ----------
    vocabulary : Vocabulary
        Items of the columns of `db`.
    sets : RaggedArray
        Distinct itemsets, in the codes of `vocabulary`.
    sides : tuple of int32 arrays
        For each side, the index in `sets` of each pattern's itemset.
    db : Database
        The data to count on.
    proviso : Proviso
        The conditions under which the rules hold.

    Returns
    -------
    PatternTable
        The patterns in the same order, without provenance.
    """
    count_partition = partial(_count_partition, EncodedPatterns(vocabulary, sets, sides))
    set_counts, counts = db.backend.sum_partitions(count_partition, vocabulary, proviso)
    return PatternTable(ItemsetTable(vocabulary, sets, set_counts), sides, counts, db, proviso)


def _count_partition(patterns: EncodedPatterns, partition: View, proviso: Proviso) -> tuple[I64, I64]:
    """Return the counts of the distinct itemsets, and of the patterns, in one partition."""
    vocabulary, sets, sides = patterns
    view = apply_having(partition, proviso.having)
    count_sets: Callable[..., I64]
    if proviso.is_paired:
        context = ExecutionContext()
        count_sets = partial(
            cluster_counting.count_in_clusters,
            ClusterPairing.get_cached(view, vocabulary, proviso, context),
            context=context,
        )
    else:
        count_sets = view.get_index(vocabulary).count_patterns
    set_counts = count_sets(sets)
    pattern_counts = set_counts[sides[0]] if len(sides) == 1 else count_sets(sets, *sides)
    return set_counts, pattern_counts


def build_itemset_table(itemsets: Sequence[Itemset], db: DatabaseProtocol, *, strict: bool) -> PatternTable:
    """Count `Itemset` objects on `db`, and drop duplicates. `strict` is as in `encode_patterns`."""
    with connect_database(db):
        encoded, db = encode_patterns(itemsets, 1, db, strict=strict)
        return count_patterns(*encoded, db).drop_duplicates()


def build_rule_table(rules: Sequence[Rule], db: DatabaseProtocol, *, strict: bool) -> PatternTable:
    """Count `Rule` objects on `db`, and drop duplicates. They keep the provenance of the tables that they are from."""
    proviso = reduce(get_common_proviso, dict.fromkeys(map(get_proviso, rules)) or [EMPTY_PROVISO])
    with connect_database(db):
        encoded, db = encode_patterns(rules, 2, db, strict=strict)
        table = count_patterns(*encoded, db, proviso)
        check_disjoint_sides(table)
        table = inherit_provenance(table, find_source_rows(rules))
        return attach_baseline(table).drop_duplicates()


def check_disjoint_sides(rules: PatternTable) -> None:
    """Raise `InvalidValue` if a body and its head share an item, as they can once bare labels are resolved."""
    overlapping_indices = np.flatnonzero(rules.merge_sides().sizes < rules.get_integers("size"))
    if len(overlapping_indices):
        (body,), (head,) = (decode_side(rules.itemsets, side[overlapping_indices[:1]]) for side in rules.sides)
        raise InvalidValue(f"A rule's body and head cannot overlap, but both contain {body & head}.")


@offload_if_large
def recount_table(table: PatternTable, db: DatabaseProtocol) -> PatternTable:
    """Return the itemsets or rules of `table`, in order, counted on `db`.

    Rules get their baseline and search space there. Itemsets that have utilities get those of `db`, if it has any.
    """
    with connect_database(db):
        db = add_tuple_columns(db, table.column_names)
        view = db.backend.view
        recounted = count_patterns(*bind_to_view(table, view), db, table.proviso)
        if len(table.sides) == 2:
            return transfer_provenance(table, attach_baseline(recounted))
        if table.itemsets.utilities is None or view.source.utilities is None:
            return recounted
        itemsets = replace(recounted.to_itemset_table(), utilities=recounted.compute_fixed_point_utilities())
        return PatternTable.from_itemsets(itemsets, db)


def attach_baseline(rules: PatternTable) -> PatternTable:
    """Return `rules` with the baseline that their conditions need, if any, counted on their database."""
    if not needs_baseline(rules.proviso):
        return rules
    return rules.with_provenance(baseline=_compute_baseline(rules))


def _compute_baseline(rules: PatternTable) -> RuleBaseline:
    """Return the baseline of rules with conditions. In memory, the expected confidences are computed on first use."""
    backend = rules.database.backend
    if not needs_expected_confidences(rules.proviso):
        (excluded_count,) = backend.sum_partitions(_count_excluded, rules.itemsets.vocabulary, rules.proviso)
        return RuleBaseline(excluded_count)
    if not backend.is_in_memory:  # the cluster may be closed by the time that a measure needs the confidences
        return _fit_baseline(rules)

    @cache
    def compute_confidences() -> F64:
        return cast(F64, _fit_baseline(rules).expected_confidences)

    excluded_count = backend.apply_having(rules.proviso.having).excluded_count
    return DeferredBaseline(excluded_count, compute_confidences, np.arange(len(rules)))


def _count_excluded(partition: View, proviso: Proviso) -> tuple[int]:
    """Return the weighted number of transactions of one partition that fail `having`."""
    return (apply_having(partition, proviso.having).excluded_count,)


def _fit_baseline(rules: PatternTable) -> RuleBaseline:
    """Return the baseline of rules under `cluster_having`, from one pass over their database."""
    patterns = bind_to_view(rules, rules.view)
    collect_statistics = partial(_collect_baseline_statistics, patterns)
    totals = rules.database.backend.sum_partitions(collect_statistics, patterns.vocabulary, rules.proviso)
    excluded_count, statistics = cast(tuple[int, ClusterStatistics], totals)
    confidences = statistics.compute_expected_confidences(rules.get_integers("body_count"), rules.sides[1])
    return RuleBaseline(excluded_count, confidences)


def _collect_baseline_statistics(
    rules: EncodedPatterns, partition: View, proviso: Proviso
) -> tuple[int, ClusterStatistics]:
    """Return the weight that `having` excludes from one partition, and the statistics of its clusters."""
    view = apply_having(partition, proviso.having)
    context = create_nested_context()
    pairing = ClusterPairing.get_cached(view, rules.vocabulary, proviso, context)
    bodies, heads = rules.sides
    is_included = mark_included_transactions(view)
    return view.excluded_count, collect_cluster_statistics(pairing, is_included, rules.sets, bodies, heads, context)
