"""Evaluate the keys and the aggregates of `group_by` on a table."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rulealg.algebra.filtering import evaluate_measure, evaluate_predicate
from rulealg.algebra.groups import KeyColumn, PatternGroups
from rulealg.algebra.set_columns import PatternSets
from rulealg.algebra.set_evaluation import evaluate_sets
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.types import Array, Numbers
from rulealg.errors import InvalidType
from rulealg.expressions.conditions import ColumnReference
from rulealg.expressions.nodes import Constant, Node, Operation, evaluate_tree
from rulealg.expressions.pattern_aggregates import ArgumentKind, PatternAggregate
from rulealg.expressions.provisos import Aggregate
from rulealg.expressions.sets import SideSet
from rulealg.measures.base import Measure, as_measure
from rulealg.runtime.interrupts import offload_if_large

AGGREGATE_HINT = "Write it as in .agg(n=agg.count(), best=agg.max(lift))."


@offload_if_large
def evaluate_key(table: PatternTable, node: Node, kind: ArgumentKind) -> KeyColumn:
    """Return the value for each row of a measure, a predicate or a set expression. A subgroup's head is its target."""
    if kind == "measure":
        return evaluate_measure(table, Measure(node))
    if kind == "predicate":
        return evaluate_predicate(table, table.validate_measure(node))
    if isinstance(table, SubgroupTable) and node == SideSet("head"):
        return table.get_text_columns()["target"]
    return evaluate_sets(table, node)


@offload_if_large
def compute_aggregates(table: PatternTable, groups: PatternGroups, nodes: dict[str, Node]) -> dict[str, Array]:
    """Return for each of `nodes` its value in each group. A node is an aggregate, or operations on aggregates.

    Raises
    ------
    InvalidType
        If a node reads something other than aggregates of patterns.
    """

    @cache
    def evaluate_argument(node: Node, kind: ArgumentKind) -> KeyColumn:
        return evaluate_key(table, node, kind)

    def evaluate_node(node: Node) -> object:
        match node:
            case PatternAggregate(function, argument, kind):
                return _aggregate_values(function, evaluate_argument(argument, kind), groups)
            case Aggregate(function="count", argument=None):
                return groups.sizes.astype(np.int64)
            case Aggregate(function=function, argument=ColumnReference(name)):  # the name of a measure
                return _aggregate_values(function, evaluate_argument(as_measure(name).node, "measure"), groups)
            case Operation() | Constant(int() | float()):
                return NotImplemented
        raise InvalidType(f"{node!r} is not an aggregate of the {table.noun}s of a group.", hint=AGGREGATE_HINT)

    return {name: evaluate_tree(node, evaluate_node) for name, node in nodes.items()}


def _aggregate_values(function: str, column: KeyColumn, groups: PatternGroups) -> Numbers:
    """Apply a function of `rulealg.agg` to the values of each group. NaN is left out."""
    if function == "n_unique":
        first_rows = PatternGroups.from_keys([groups.indices, column], len(groups.indices)).first_rows
        if isinstance(column, np.ndarray):
            first_rows = first_rows[~np.isnan(column[first_rows])]
        return np.bincount(groups.indices[first_rows], minlength=len(groups))
    assert not isinstance(column, PatternSets), "only n_unique takes a set expression"
    values = np.asarray(column)
    if function == "count":
        return _count_values(values, groups)
    with np.errstate(all="ignore"):
        return _REDUCTIONS[function](np.asarray(values, np.float64 if values.dtype.kind == "f" else np.int64), groups)


def _count_values(values: Array, groups: PatternGroups) -> Numbers:
    """Return the number of `values` in each group that are true if they are booleans, and otherwise not NaN."""
    is_omitted = ~values if values.dtype == np.bool_ else np.isnan(values)
    counts: Numbers = groups.sizes - np.bincount(groups.indices[is_omitted], minlength=len(groups))
    return counts


def _sum_values(values: Numbers, groups: PatternGroups) -> Numbers:
    """Return the sum in each group. Integers stay exact, unless their total could overflow."""
    if values.dtype.kind == "i" and np.abs(values).sum(dtype=np.float64) < 2.0**62:
        totals = np.zeros(len(groups), np.int64)
        np.add.at(totals, groups.indices, values)
        return totals
    float_totals = np.bincount(groups.indices, np.where(np.isnan(values), 0, values), len(groups))
    return np.where(_count_values(values, groups) > 0, float_totals, np.nan)


def _average_values(values: Numbers, groups: PatternGroups) -> Numbers:
    means: Numbers = np.divide(_sum_values(values, groups), _count_values(values, groups))
    return means


def _create_extreme_reduction(choose: np.ufunc) -> Callable[[Numbers, PatternGroups], Numbers]:
    """Return the reduction by `np.fmin` or `np.fmax`, which choose NaN only if both operands are NaN."""

    def reduce_values(values: Numbers, groups: PatternGroups) -> Numbers:
        extremes = values[groups.first_rows]
        choose.at(extremes, groups.indices, values)
        return extremes

    return reduce_values


_REDUCTIONS = {
    "sum": _sum_values,
    "mean": _average_values,
    "min": _create_extreme_reduction(np.fmin),
    "max": _create_extreme_reduction(np.fmax),
}
