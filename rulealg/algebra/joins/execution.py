"""Run the plan of a join: as a semi-join, as an aggregation, or to list its pairs."""

import threading
from functools import reduce

import numpy as np

from rulealg.algebra.filtering import evaluate_predicate
from rulealg.algebra.joins.nodes import (
    Exists,
    Other,
    Sides,
    SubqueryAggregate,
    SubqueryFunction,
    create_unbound_other_error,
    find_sides,
    strip_other,
)
from rulealg.algebra.joins.pairs import JoinInputs, PairExpression
from rulealg.algebra.joins.planning import JoinTerm, plan_join
from rulealg.algebra.leaves import evaluate_leaf
from rulealg.algebra.set_columns import align_columns
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.joins import Bound, Containment, ContainmentJoin, Join, JoinKeys, KeyJoin, RowPairs, RowSets
from rulealg.arrays.ragged import pack_pairs
from rulealg.arrays.trie import Trie
from rulealg.arrays.types import Array, Indices, Numbers
from rulealg.errors import ResultTooLarge
from rulealg.expressions.nodes import Node, Operation
from rulealg.expressions.sets import SideSet
from rulealg.messages import Call
from rulealg.runtime.context import ExecutionContext, create_nested_context
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import F64, I32, I64, Bools

_BYTES_PER_PAIR = 24  # at the peak: two rows, and the sort keys in batches and concatenated
_MAX_EXACT_FLOAT_INTEGER = 2**53
_HEAD = SideSet("head")


class JoinExecution:
    """The join of the tables `left` and `right` on `predicate`, with the threads and the memory of `context`."""

    def __init__(
        self, left: PatternTable, right: PatternTable, predicate: Node | None, context: ExecutionContext
    ) -> None:
        plan = plan_join(predicate)
        self._left_count = len(left)
        left, self._left_rows = _apply_filters(left, plan.left_filters)
        right, self._right_rows = _apply_filters(right, list(map(strip_other, plan.right_filters)))
        self._inputs = inputs = JoinInputs(left, right)
        self._pair_filters = [PairExpression(inputs, node) for node in plan.pair_filters]
        self._context = context

        all_keys = [_encode_keys(inputs, term) for term in plan.keys]
        keys = reduce(JoinKeys.combine, all_keys) if all_keys else JoinKeys.create_constant(len(left), len(right))
        bound = None if plan.bound is None else _create_bound(inputs, plan.bound)
        self._join: Join = (
            KeyJoin(keys, bound, context)
            if plan.containment is None
            else ContainmentJoin(keys, _create_containment(inputs, plan.containment), bound, context)
        )

    def mark_matched_rows(self) -> Bools:
        """Return a mask of the left rows that have a match. The search for a row stops soon after its first."""
        if not self._pair_filters:
            return self._restore_rows(self._join.mark_left_rows(), False)
        is_matched = np.zeros(len(self._inputs.left), np.bool_)

        def mark_batch(pairs: RowPairs) -> None:
            is_matched[self._filter_pairs(pairs).left] = True

        self._join.map_batches(mark_batch, is_matched)
        return self._restore_rows(is_matched, False)

    def aggregate_matches(self, function: SubqueryFunction, argument: Node | None) -> Numbers:
        """Return for each left row `function` of the measure `argument` over its matches, without the NaNs."""
        join = self._join
        fill_value = 0 if function in ("count", "sum") else np.nan
        if isinstance(join, KeyJoin) and not self._pair_filters:  # the rows of a key are aggregated once
            if argument is None:
                return self._restore_rows(join.count_matches(), fill_value)
            if join.bound is None and find_sides(argument) == Sides.RIGHT:
                values = self._inputs.get_values(argument)
                totals = _Accumulator(function, join.keys.key_count + 1, values.dtype)
                has_key = join.keys.right >= 0
                totals.add_values(join.keys.right[has_key], values[has_key])
                return self._restore_rows(totals.compute_result().take(join.keys.left), fill_value)

        expression = None if argument is None else PairExpression(self._inputs, argument)
        dtype = np.dtype(np.int64) if expression is None else expression.dtype
        accumulator = _Accumulator(function, len(self._inputs.left), dtype)
        if accumulator.depends_on_order and join.splits_left_rows:
            join.context = ExecutionContext(1, self._context.memory_limit)

        def aggregate_batch(pairs: RowPairs) -> None:
            pairs = self._filter_pairs(pairs)
            accumulator.add_values(pairs.left, None if expression is None else expression.evaluate(pairs))

        join.map_batches(aggregate_batch)
        return self._restore_rows(accumulator.compute_result(), fill_value)

    def list_pairs(self) -> RowPairs:
        """Return all matching pairs, by left row and then by right row."""
        try:
            pairs = self._collect_pairs()
        except ResultTooLarge:
            raise ResultTooLarge(
                f"The pairs need more than the memory limit of {self._context.memory_limit / 1e6:,.0f} MB.",
                hint=t"Select fewer patterns or add a test to on=. {Call('exists')} and {Call('ra.subquery')} never "
                t"hold the pairs.",
            ) from None
        return RowPairs(
            pairs.left if self._left_rows is None else self._left_rows.take(pairs.left),
            pairs.right if self._right_rows is None else self._right_rows.take(pairs.right),
        )

    def _collect_pairs(self) -> RowPairs:
        join = self._join
        reservation = self._context.reserve()
        if isinstance(join, KeyJoin) and not self._pair_filters:
            reservation.grow(_BYTES_PER_PAIR * int(join.count_matches().sum()))
            if join.bound is None:
                return join.list_pairs()
            reservation.release()

        def pack_batch(pairs: RowPairs) -> I64:
            pairs = self._filter_pairs(pairs)
            reservation.grow(_BYTES_PER_PAIR * len(pairs.left))
            return pack_pairs(*pairs)

        keys = np.concatenate([np.empty(0, np.int64), *join.map_batches(pack_batch)])
        keys.sort()
        right_rows = keys.astype(np.int32)  # the low half
        keys >>= 32
        return RowPairs(keys.astype(np.int32), right_rows)

    def _filter_pairs(self, pairs: RowPairs) -> RowPairs:
        for pair_filter in self._pair_filters:
            pairs = pairs.filter(pair_filter.evaluate(pairs))
        return pairs

    def _restore_rows(self, values: Array, fill_value: float) -> Array:
        """Return `values` with `fill_value` inserted for each left row that was filtered out before the join."""
        if self._left_rows is None:
            return values
        all_values = np.full(self._left_count, fill_value, values.dtype)
        all_values[self._left_rows] = values
        return all_values


class _Accumulator:
    """The running `function` of values of type `dtype` in each of `group_count` groups. It is thread-safe."""

    def __init__(self, function: SubqueryFunction, group_count: int, dtype: np.dtype[np.generic]) -> None:
        self._function = function
        self._lock = threading.Lock()
        self._counts = np.zeros(group_count, np.int64)
        self._totals: Array
        if function in ("min", "max"):
            self._totals = np.full(group_count, np.nan)
        else:
            self._totals = np.zeros(group_count, np.float64 if dtype.kind == "f" else np.int64)

    @property
    def depends_on_order(self) -> bool:
        """Whether the rounding of the result depends on the order of the values."""
        return self._function in ("sum", "mean") and self._totals.dtype.kind == "f"

    def add_values(self, groups: Indices, values: Array | None) -> None:
        """Add each of `values` other than NaN to its group. With None, only count the rows."""
        if values is not None and values.dtype.kind == "f" and (is_missing := np.isnan(values)).any():
            groups, values = groups[~is_missing], values[~is_missing]
        combine = {"min": np.fmin, "max": np.fmax}.get(self._function, np.add)
        with self._lock, np.errstate(all="ignore"):
            if self._function in ("count", "mean"):
                np.add.at(self._counts, groups, 1)
            if values is not None:
                combine.at(self._totals, groups, values.astype(self._totals.dtype, copy=False))

    def compute_result(self) -> Array:
        """Return the value of each group. An empty one has the count and the sum 0, and otherwise NaN."""
        if self._function == "mean":
            with np.errstate(all="ignore"):
                return self._totals / self._counts
        return self._counts if self._function == "count" else self._totals


def _apply_filters(table: PatternTable, conjuncts: list[Node]) -> tuple[PatternTable, I32 | None]:
    """Return the rows of `table` that satisfy all `conjuncts`, and their indices, or None if there is no conjunct."""
    if not conjuncts:
        return table, None
    mask = evaluate_predicate(table, table.validate_measure(Operation("&", tuple(conjuncts))))
    rows = mask.nonzero()[0]
    return table.take(rows), rows.astype(np.int32)


def _encode_keys(inputs: JoinInputs, term: JoinTerm) -> JoinKeys:
    """Return the keys of an equality."""
    left_table, right_table = inputs.left, inputs.right
    if not term.compares_sets:
        return JoinKeys(*_rank_jointly(inputs.get_values(term.left), inputs.get_values(term.right)))
    are_heads = (term.left, term.right) == (_HEAD, Other(_HEAD))
    if are_heads and isinstance(left_table, SubgroupTable) and isinstance(right_table, SubgroupTable):
        # Targets are compared as such, because a numeric one is not a set of items.
        left_keys = left_table.statistics.find_target_indices(right_table.targets)
        return JoinKeys(left_keys.astype(np.int32), right_table.head_indices, len(right_table.targets))
    left, right = align_columns(inputs.get_sets(term.left), inputs.get_sets(term.right))
    if left.sets is right.sets:
        return JoinKeys(left.indices, right.indices, len(right.sets))
    left, right = left.drop_unused(), right.drop_unused()
    if len(left.sets) < len(right.sets):  # the smaller side is hashed
        return JoinKeys(left.indices, Trie(left.sets).find_rows(right.sets).take(right.indices), len(left.sets))
    return JoinKeys(Trie(right.sets).find_rows(left.sets).take(left.indices), right.indices, len(right.sets))


def _rank_jointly(left: Array, right: Array) -> tuple[I32, I32, int]:
    """Return the rank of each value among the distinct ones of both arrays, or -1 for NaN, and their number."""
    values = left if right is left else np.concatenate([left, right])
    distinct_values, inverse = np.unique(values, return_inverse=True)
    ranks = inverse.astype(np.int32)
    ranks[np.isnan(values)] = -1
    return ranks[: len(left)], ranks[len(ranks) - len(right) :], len(distinct_values)


def _create_containment(inputs: JoinInputs, term: JoinTerm) -> Containment:
    left, right = align_columns(inputs.get_sets(term.left), inputs.get_sets(term.right))
    return Containment(
        RowSets(left.sets, left.indices),
        RowSets(right.sets, right.indices),
        is_left_subset=term.symbol in ("<", "<="),
        is_proper=term.symbol in ("<", ">"),
    )


def _create_bound(inputs: JoinInputs, term: JoinTerm) -> Bound:
    """Return an inequality of measures as an equivalent `left <= right` on floats."""
    operands = [inputs.get_values(term.left), inputs.get_values(term.right)]
    if all(values.dtype.kind == "i" for values in operands) and any(map(_has_large_integers, operands)):
        operands = list(_rank_jointly(*operands)[:2])
    sign = 1.0 if term.symbol in ("<", "<=") else -1.0
    left: F64 = np.multiply(operands[0], sign, dtype=np.float64)
    right: F64 = np.multiply(operands[1], sign, dtype=np.float64)
    if term.symbol in ("<", ">"):
        with np.errstate(all="ignore"):
            left = np.where(left == np.inf, np.nan, np.nextafter(left, np.inf))
    return Bound(left, right)


def _has_large_integers(values: Array) -> bool:
    return bool(np.abs(values).max(initial=0) >= _MAX_EXACT_FLOAT_INTEGER)


@offload_if_large
def mark_matched_rows(table: PatternTable, other_table: PatternTable, predicate: Node | None) -> Bools:
    """Return a mask of the rows of `table` for which some row of `other_table` satisfies `predicate`."""
    return JoinExecution(table, other_table, predicate, create_nested_context(progress=None)).mark_matched_rows()


@evaluate_leaf.register(Exists)
def _evaluate_exists(node: Exists, table: PatternTable) -> Bools:
    return mark_matched_rows(table, node.table, node.predicate)


@evaluate_leaf.register(SubqueryAggregate)
def _evaluate_aggregate(node: SubqueryAggregate, table: PatternTable) -> Numbers:
    execution = JoinExecution(table, node.table, node.predicate, create_nested_context(progress=None))
    return execution.aggregate_matches(node.function, node.argument)


@evaluate_leaf.register(Other)
def _reject_other(node: Other, table: PatternTable) -> Array:
    raise create_unbound_other_error(node)
