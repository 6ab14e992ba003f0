"""Operators on two tables: set operations on equal patterns, and semi-joins on the containment of their items.

The operands of a set operation hold the same type of pattern. A result keeps the order and counts of its first operand.
"""

import numpy as np

from rulealg.algebra.encoding import find_itemsets, get_proviso, get_sides
from rulealg.algebra.joins.execution import mark_matched_rows
from rulealg.algebra.joins.nodes import Other
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import pack_pairs
from rulealg.errors import InvalidValue
from rulealg.expressions.provisos import EMPTY_PROVISO, get_common_proviso
from rulealg.expressions.sets import SetComparison
from rulealg.measures.sets import items
from rulealg.model.patterns import Pattern
from rulealg.model.subgroups import Subgroup
from rulealg.runtime.interrupts import offload_if_large


def contains_pattern(table: PatternTable, pattern: Pattern) -> bool:
    """Return whether `pattern`, of the table's type, is a row. A rule without conditions matches one with any."""
    if get_proviso(pattern) not in (EMPTY_PROVISO, table.proviso):
        return False
    set_indices = find_itemsets(table.itemsets, get_sides(pattern))
    head_indices = set_indices[-1:]
    if isinstance(table, SubgroupTable) and isinstance(pattern, Subgroup):
        if pattern.target not in table.targets:
            return False
        head_indices = np.array([table.targets.index(pattern.target)], np.int32)
    return bool(table.contains_keys(pack_pairs(set_indices[:1], head_indices))[0])


@offload_if_large
def is_subtable[Table: PatternTable](left: Table, right: Table) -> bool:
    """Return whether every pattern of `left` is in `right`."""
    _check_same_proviso(left, right)
    return bool(left.isin(right).all())


@offload_if_large
def intersect_tables[Table: PatternTable](left: Table, right: Table) -> Table:
    """Return the rows of `left` whose pattern is in `right`."""
    _check_same_proviso(left, right)
    return left.filter(left.isin(right))


@offload_if_large
def subtract_tables[Table: PatternTable](left: Table, right: Table) -> Table:
    """Return the rows of `left` whose pattern is not in `right`."""
    _check_same_proviso(left, right)
    return left.filter(~left.isin(right))


@offload_if_large
def union_tables[Table: PatternTable](left: Table, right: Table) -> Table:
    """Return the rows of `left`, then the other rows of `right`. Both must be counted on the same data."""
    _check_same_proviso(left, right)
    _check_same_data(left, right)
    return left.concat(subtract_tables(right, left))


def compute_symmetric_difference[Table: PatternTable](left: Table, right: Table) -> Table:
    """Return the rows that are only in `left`, then those only in `right`. Both must be counted on the same data."""
    _check_same_proviso(left, right)
    _check_same_data(left, right)
    return subtract_tables(left, right).concat(subtract_tables(right, left))


def _check_same_proviso(left: PatternTable, right: PatternTable) -> None:
    """Raise `InvalidValue` if two nonempty tables have different conditions."""
    if len(left) and len(right):
        get_common_proviso(left.proviso, right.proviso)


def _check_same_data(left: PatternTable, right: PatternTable) -> None:
    if left.data_identity != right.data_identity:
        raise InvalidValue(
            f"These {left.noun}s were counted on different data, so their counts are not comparable. "
            "Count both on one database first: a.on(db) | b.on(db)."
        )


def select_subsets[Table: PatternTable](table: Table, other: PatternTable) -> Table:
    """Return the rows of `table` whose items, over all sides, are a subset of those of some row of `other`."""
    return table.filter(mark_matched_rows(table, other, SetComparison("<=", items.node, Other(items.node))))


def select_supersets[Table: PatternTable](table: Table, other: PatternTable) -> Table:
    """Return the rows of `table` whose items, over all sides, are a superset of those of some row of `other`."""
    return table.filter(mark_matched_rows(table, other, SetComparison(">=", items.node, Other(items.node))))
