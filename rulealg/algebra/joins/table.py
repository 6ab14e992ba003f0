"""Columnar storage of pairs of patterns, and the operators on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rulealg.algebra.joins.execution import JoinExecution
from rulealg.algebra.joins.nodes import Sides, find_sides
from rulealg.algebra.joins.pairs import JoinInputs, PairExpression
from rulealg.algebra.sorting import compute_sort_keys
from rulealg.algebra.table import PatternTable
from rulealg.arrays.joins import PAIRS_PER_BATCH, RowPairs
from rulealg.arrays.ragged import compute_new_indices, indices_to_mask, split_range
from rulealg.arrays.types import Array, Indices
from rulealg.expressions.nodes import Node
from rulealg.measures.base import Measure, as_measure, get_named_tree
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import I32


@dataclass(frozen=True, eq=False)
class PairTable:
    """Distinct pairs of a row of `left` and a row of `right`.

    After `compact`, `source_rows` has the index in its original collection of each row of `left`, and of `right`.
    """

    left: PatternTable
    right: PatternTable
    rows: RowPairs
    source_rows: tuple[I32, I32] | None = None

    def __len__(self) -> int:
        return len(self.rows.left)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle no pattern, and so no label or attribute, that is in no pair."""
        pairs = self.compact()
        return PairTable, (pairs.left, pairs.right, pairs.rows, pairs.source_rows)

    def get_source_indices(self) -> tuple[I32, I32]:
        """Return, as new arrays, the indices of the two patterns of each pair in the collections that were joined."""
        if self.source_rows is None:
            return self.rows.left.copy(), self.rows.right.copy()
        return self.source_rows[0].take(self.rows.left), self.source_rows[1].take(self.rows.right)

    def take(self, indices: Indices | slice) -> PairTable:
        """Return the pairs at `indices`."""
        return replace(self, rows=self.rows.take(indices))

    def compact(self) -> PairTable:
        """Return the same pairs over tables that have only the rows in use, in their order."""
        left, left_rows, left_kept = _drop_unused_rows(self.left, self.rows.left)
        right, right_rows, right_kept = _drop_unused_rows(self.right, self.rows.right)
        if self.source_rows is not None:
            left_kept, right_kept = self.source_rows[0].take(left_kept), self.source_rows[1].take(right_kept)
        return PairTable(left, right, RowPairs(left_rows, right_rows), (left_kept, right_kept))


def _drop_unused_rows(table: PatternTable, rows: I32) -> tuple[PatternTable, I32, I32]:
    """Return `table` with only the distinct `rows`, the new index of each of `rows`, and the old index of each row."""
    is_used = indices_to_mask(rows, len(table))
    kept_rows = np.flatnonzero(is_used).astype(np.int32)
    if len(kept_rows) == len(table):
        return table, rows, kept_rows
    return table.filter(is_used), compute_new_indices(is_used).take(rows), kept_rows


@offload_if_large
def join_tables(left: PatternTable, right: PatternTable, predicate: Node, context: ExecutionContext) -> PairTable:
    """Return the pairs that satisfy `predicate`, by left row and then by right row."""
    return PairTable(left, right, JoinExecution(left, right, predicate, context).list_pairs())


@offload_if_large
def evaluate_on_pairs(pairs: PairTable, node: Node) -> Array:
    """Return the value of a measure or a predicate for each pair."""
    pairs = pairs.compact()
    expression = PairExpression(JoinInputs(pairs.left, pairs.right), node)
    context = ExecutionContext()
    values = context.reserve().allocate_zeros(len(pairs), expression.dtype)

    def evaluate_batch(span: slice) -> Iterator[None]:
        values[span] = expression.evaluate(pairs.rows.take(span))
        yield

    context.map_tasks(evaluate_batch, split_range(len(pairs), PAIRS_PER_BATCH))
    return values


@offload_if_large
def select_top_pairs(pairs: PairTable, k: int, by: Measure | str | None, descending: bool | None) -> PairTable:
    """Return the best `k` pairs, best first, with NaN last. Pairs with equal values keep their order."""
    keys = _compute_pair_keys(pairs, as_measure(pairs.left.default_sort_measure if by is None else by), descending)
    if 0 < k < len(pairs) and not np.isnan(cutoff := np.partition(keys, k - 1)[k - 1]):
        candidates = np.flatnonzero(keys <= cutoff)
        return pairs.take(candidates[np.argsort(keys[candidates], kind="stable")[:k]])
    return pairs.take(np.argsort(keys, kind="stable")[:k])


def _compute_pair_keys(pairs: PairTable, by: Measure, descending: bool | None) -> Array:
    """Return a key for each pair, lowest for the best. A measure of one pattern ranks as it does in a collection."""
    sides = find_sides(by.node)
    if sides == Sides.BOTH:
        values = evaluate_on_pairs(pairs, by.node)
        return -values if (by.descending if descending is None else descending) else values
    pairs = pairs.compact()
    table, node = JoinInputs(pairs.left, pairs.right).resolve_operand(by.node)
    if descending is None and get_named_tree(by.node) is not None:  # `node` may have lost the name and its direction
        descending = by.descending
    keys = compute_sort_keys(table, Measure(node), descending)
    return keys.take(pairs.rows.right if sides == Sides.RIGHT else pairs.rows.left)
