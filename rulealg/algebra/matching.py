"""Select the transactions and rows of a database that patterns match."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
lazy from bitarray import frozenbitarray

from rulealg.algebra.encoding import EncodedPatterns, bind_to_database, bind_to_view, connect_database
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.bitsets import mask_to_bitarray
from rulealg.arrays.ragged import RaggedArray, indices_to_mask, pack_pairs
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.data.clusters import counting as cluster_counting
from rulealg.data.clusters.pairing import ClusterPairing
from rulealg.data.covers import CoverBatch, compute_itemset_cover, map_covers
from rulealg.data.group_counts import add_group_counts
from rulealg.data.having import apply_having, with_tuple_columns
from rulealg.data.index import invert_ranking
from rulealg.data.view import View
from rulealg.expressions.provisos import Proviso
from rulealg.model.patterns import Quantifier
from rulealg.runtime.context import ExecutionContext
from rulealg.validation import validate_choice
from rulealg_kernels.arrays import I32, I64, Bools

type MatchRelation = Literal["matched", "satisfied", "violated"]
"""A transaction matches a pattern if it contains the first side, satisfies a rule if the whole rule holds in it, and
violates a rule if it matches but does not satisfy it."""

_BYTES_PER_PAIRED_MATCH = 48  # at the peak: a rule index and a transaction index, packed, sorted and unpacked


class BoundPatterns:
    """Encoded patterns together with one in-memory partition of a database.

    Parameters
    ----------
    patterns : EncodedPatterns
        Patterns over the columns of the database, or tuples of them.
    view : View
        The partition. The attribute `view` also has the tuple columns, and the `having` condition applied.
    proviso : Proviso
        The conditions of the patterns.
    """

    def __init__(self, patterns: EncodedPatterns, view: View, proviso: Proviso) -> None:
        self.vocabulary, self.sets, self.sides = patterns
        extended_view = with_tuple_columns(view, (name for name, _ in self.vocabulary.columns))
        self.view = apply_having(extended_view.require_rows("Matching patterns"), proviso.having)
        self._proviso = proviso

    def mark_transactions(self, relation: MatchRelation, how: Quantifier) -> Bools:
        """Return a mask of the transactions that have `relation` to any, or to all, of the patterns."""
        if self._proviso.is_paired:
            rule_counts = self._count_paired_rules(relation)
            return rule_counts > 0 if how == "any" else np.equal(rule_counts, len(self.sides[0]))
        index = self.view.get_index(self.vocabulary)
        if how == "any":
            sides = self.sides[:1] if relation == "matched" else self.sides
            return index.mark_matching_transactions(self.sets, *sides, violate=relation == "violated")
        required_sets = self.sets.take(self._find_used_sets(self.sides if relation == "satisfied" else self.sides[:1]))
        required_codes = np.flatnonzero(indices_to_mask(required_sets.values, len(self.vocabulary)))
        mask = indices_to_mask(index.intersect_tid_lists(required_codes), self.view.size)
        if relation == "violated":
            mask &= ~index.mark_matching_transactions(self.sets, self._find_used_sets(self.sides[1:]))
        return mask

    def list_transactions(self, relation: MatchRelation, context: ExecutionContext) -> RaggedArray:
        """Return for each pattern the ascending indices of the transactions that have `relation` to it.

        An itemset is satisfied wherever it is matched. The result stays reserved in `context`.
        """
        if self._proviso.is_paired:
            return self._list_paired_transactions(relation, context)
        bodies = self.sides[0]
        heads = self.sides[1] if relation != "matched" and len(self.sides) == 2 else None
        index = self.view.get_index(self.vocabulary)
        with context.reserve() as reservation:

            def copy_batch(batch: CoverBatch) -> CoverBatch:
                covers = batch.transactions
                copies = RaggedArray(reservation.copy_array(covers.offsets), reservation.copy_array(covers.values))
                return CoverBatch(batch.pattern_indices, copies)

            batches = map_covers(
                index, self.sets, bodies, heads, consume=copy_batch, context=context, violate=relation == "violated"
            )
            if not batches:
                return RaggedArray.from_lists([])
            context.reserve(reservation.byte_count)
            batch_positions = invert_ranking(np.concatenate([batch.pattern_indices for batch in batches]))
            transactions = RaggedArray.concat([batch.transactions for batch in batches])
            batches.clear()  # so that at most two copies are held
            return transactions.take(batch_positions)

    def _list_paired_transactions(self, relation: MatchRelation, context: ExecutionContext) -> RaggedArray:
        """Return `list_transactions` for rules under `condition` or `cluster_by`."""
        if relation == "violated":
            matching = self._list_paired_transactions("matched", context)
            satisfying = self._list_paired_transactions("satisfied", context)
            with context.reserve(_BYTES_PER_PAIRED_MATCH * len(matching.values)):
                keys = pack_pairs(matching.row_indices, matching.values)
                satisfied_positions = np.searchsorted(keys, pack_pairs(satisfying.row_indices, satisfying.values))
                violating_indices = np.delete(matching.values, satisfied_positions)
            return RaggedArray(matching.offsets - satisfying.offsets, violating_indices)

        bodies = self.sides[0]
        heads = self.sides[1] if relation == "satisfied" else None
        pairing = ClusterPairing.get_cached(self.view, self.vocabulary, self._proviso, context)
        with context.reserve() as reservation:

            def list_pairs(matches: cluster_counting.MatchedPatterns) -> I32:
                match_indices, transaction_indices = matches.list_group_pairs()
                reservation.grow(_BYTES_PER_PAIRED_MATCH * len(match_indices))
                return np.stack([matches.rows[match_indices], transaction_indices]).astype(np.int32)

            batches, first_rows = cluster_counting.map_matches(pairing, self.sets, bodies, heads, list_pairs, context)
            rule_indices, transaction_indices = np.hstack([np.empty((2, 0), np.int32), *batches])
            transactions = RaggedArray.from_pairs(rule_indices, transaction_indices, len(bodies))
        context.reserve(transactions.values.itemsize * int(transactions.sizes[first_rows].sum()))
        return transactions.take(first_rows)

    def count_by_group(self, groups: I32, group_count: int, context: ExecutionContext) -> I64:
        """Return the weighted counts in each of the transactions' `groups`, as a matrix with a column for each group.

        It has a row for each of `sets`, and then, if the patterns are rules, a row for each rule.
        """
        set_count = len(self.sets)
        rule_count = len(self.sides[0]) if len(self.sides) == 2 else 0
        set_indices = np.arange(set_count, dtype=np.int32)
        counts = context.reserve().allocate_zeros((set_count + rule_count, group_count), np.int64)
        if not self._proviso.is_paired:
            bodies = np.append(set_indices, self.sides[0][:rule_count])
            heads = np.append(np.full_like(set_indices, set_count), self.sides[-1][:rule_count])
            add_group_counts(self.view.get_index(self.vocabulary), self.sets, bodies, heads, groups, counts, context)
            return counts

        pairing = ClusterPairing.get_cached(self.view, self.vocabulary, self._proviso, context)
        weights = np.ones(self.view.size, np.int64) if self.view.weights is None else self.view.weights

        def count_in_clusters(totals: I64, bodies: I32, heads: I32 | None) -> None:
            def add_matches(matches: cluster_counting.MatchedPatterns) -> None:  # no two batches share a pattern
                match_indices, transactions = matches.list_group_pairs()
                np.add.at(totals, (matches.rows[match_indices], groups[transactions]), weights[transactions])

            _, first_rows = cluster_counting.map_matches(pairing, self.sets, bodies, heads, add_matches, context)
            totals[:] = totals[first_rows]

        count_in_clusters(counts[:set_count], set_indices, None)
        count_in_clusters(counts[set_count:], *self.sides)
        return counts

    def create_explanation_test(self) -> Callable[[I32, I32], Bools]:
        """Return a test on arrays of transaction indices and item codes.

        A pair passes if the item is in the first side of a pattern that holds in the transaction.
        """
        if not self._proviso.is_paired:
            return self.view.get_index(self.vocabulary).create_explainer(self.sets, *self.sides)

        def compute_explained_keys(matches: cluster_counting.MatchedPatterns) -> I64:
            match_indices, transaction_indices = matches.list_group_pairs()
            bodies = self.sets.take(self.sides[0][matches.rows[match_indices]])
            return np.unique(pack_pairs(transaction_indices[bodies.row_indices], bodies.values))

        key_batches = self._find_paired_matches(self.sides[1], compute_explained_keys)
        explained_keys = np.concatenate([np.empty(0, np.int64), *key_batches])
        return lambda transaction_indices, codes: np.isin(pack_pairs(transaction_indices, codes), explained_keys)

    def _find_used_sets(self, sides: tuple[I32, ...]) -> I32:
        """Return the distinct indices in `sides`."""
        return np.flatnonzero(indices_to_mask(np.concatenate(sides), len(self.sets))).astype(np.int32)

    def _count_paired_rules(self, relation: MatchRelation) -> I64:
        """Return for each transaction the number of rules that it has `relation` to."""
        if relation == "violated":
            return self._count_paired_rules("matched") - self._count_paired_rules("satisfied")
        rule_counts = np.zeros(self.view.size, np.int64)
        lock = threading.Lock()

        def add_matches(matches: cluster_counting.MatchedPatterns) -> None:
            match_indices, transaction_indices = matches.list_group_pairs()
            with lock:
                np.add.at(rule_counts, transaction_indices, matches.multiplicities[match_indices])

        self._find_paired_matches(self.sides[1] if relation == "satisfied" else None, add_matches)
        return rule_counts

    def _find_paired_matches(
        self, heads: I32 | None, process_batch: Callable[[cluster_counting.MatchedPatterns], I64 | None]
    ) -> list[I64]:
        """Call `process_batch`, on several threads, with the matches of the bodies and any `heads`."""
        context = ExecutionContext()
        pairing = ClusterPairing.get_cached(self.view, self.vocabulary, self._proviso, context)
        results, _ = cluster_counting.map_matches(pairing, self.sets, self.sides[0], heads, process_batch, context)
        return results


def select_transactions[Db: DatabaseProtocol](
    table: PatternTable, db: Db, relation: MatchRelation, how: Quantifier
) -> Db:
    """Return the transactions of `db` that have `relation` to any, or to all, of the patterns."""
    validate_choice(how, "how", ("any", "all"))
    return _select_rows(table, db, partial(_keep_transactions, relation, how))


def select_unexplained_rows[Db: DatabaseProtocol](table: PatternTable, db: Db) -> Db:
    """Return the rows of `db` none of whose items is in the first side of a pattern that holds in its transaction."""
    return _select_rows(table, db, _keep_unexplained_rows)


def _select_rows[Db: DatabaseProtocol](
    table: PatternTable, db: Db, keep_rows: Callable[[EncodedPatterns, View, Proviso], View]
) -> Db:
    """Return the rows of `db` that the picklable function `keep_rows` keeps of each partition."""
    with connect_database(db):
        patterns = bind_to_database(table, db)
        return db.with_view(db.backend.select_rows(partial(keep_rows, patterns), patterns.vocabulary, table.proviso))


def _keep_transactions(
    relation: MatchRelation, how: Quantifier, patterns: EncodedPatterns, partition: View, proviso: Proviso
) -> View:
    return partition.filter_transactions(BoundPatterns(patterns, partition, proviso).mark_transactions(relation, how))


def _keep_unexplained_rows(patterns: EncodedPatterns, partition: View, proviso: Proviso) -> View:
    bound_patterns = BoundPatterns(patterns, partition, proviso)
    view = bound_patterns.view
    is_explained = bound_patterns.create_explanation_test()
    row_mask = view.data_row_mask[view.rows].copy()
    row_indices = np.arange(len(row_mask))
    for rows, codes in view.get_row_items(patterns.vocabulary):
        explained_rows = row_indices[rows][is_explained(view.transaction_indices[rows], codes)]
        row_mask[explained_rows] = False
    return partition.filter_rows(row_mask)


def compute_row_cover(table: PatternTable, index: int) -> frozenbitarray:
    """Return the transactions of the table's database in which the pattern at `index` holds.

    For a subgroup, they are those that contain its description and in which its target is not missing.
    """
    view = get_memory_view(table.database, "cover")
    if isinstance(table, SubgroupTable):
        mask = table.mark_known_transactions([table.targets[table.head_indices[index]]])
        for code in table.itemsets.sets[table.sides[0][index]].tolist():
            item = table.itemsets.vocabulary[code]
            mask &= view.mark_transactions_with_item(item.column, item.value)
        return mask_to_bitarray(mask)
    if table.proviso.is_paired:
        rule = bind_to_view(table.take(slice(index, index + 1)), view)
        return mask_to_bitarray(BoundPatterns(rule, view, table.proviso).mark_transactions("satisfied", "any"))
    codes = np.concatenate([table.itemsets.sets[side[index]] for side in table.sides])
    return compute_itemset_cover(apply_having(view, table.proviso.having).get_index(table.itemsets.vocabulary), codes)
