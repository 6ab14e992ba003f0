"""Count patterns, and compute their measures, in each group of the transactions of a database."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np

from rulealg.algebra.counting import recount_table
from rulealg.algebra.encoding import EncodedPatterns, bind_to_database, connect_database
from rulealg.algebra.filtering import evaluate_measure
from rulealg.algebra.matching import BoundPatterns
from rulealg.algebra.subgroups.building import recount_subgroups
from rulealg.algebra.subgroups.table import SubgroupTable
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import split_range
from rulealg.arrays.types import Numbers
from rulealg.data.backend import BoundExpression, DatabaseProtocol, get_memory_view, get_view
from rulealg.data.having import mark_included_transactions
from rulealg.data.labels import EncodedColumn
from rulealg.data.partitioning import ViewGroups
from rulealg.data.transaction_values import TransactionGroups, group_transactions
from rulealg.data.view import View
from rulealg.expressions.nodes import Node
from rulealg.expressions.provisos import EMPTY_PROVISO, Proviso
from rulealg.measures.base import Measure, has_user_function
from rulealg.measures.counts import Counts
from rulealg.model.items import Label
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.interrupts import offload_if_large
from rulealg_kernels.arrays import F64, I64

_CELLS_PER_BLOCK = 1 << 15  # so that the intermediate results of a formula stay in the processor's cache
_BYTES_PER_VALUE = 8


class GroupMeasures(NamedTuple):
    """The measures of patterns in groups. Each matrix has a row for each pattern and a column for each group.

    Attributes
    ----------
    keys : dict
        For the name of each key, its value in each group.
    transaction_counts : ndarray of int64
        The matrix of the denominators of support.
    values : dict
        For the name of each measure, its matrix.
    """

    keys: dict[str, EncodedColumn]
    transaction_counts: I64
    values: dict[str, Numbers]


def select_default_measures(table: PatternTable, db: DatabaseProtocol) -> list[str]:
    """Return the measures that a printed `table` shows, without those that it would lack on a part of `db`."""
    lacks_quality = isinstance(table, SubgroupTable) and table.statistics.quality.lacks_formula
    is_unavailable = {"quality": lacks_quality, "utility": get_view(db).source.utilities is None}
    return [name for name in table.display_measures if not is_unavailable.get(name)]


@offload_if_large
def measure_groups(
    table: PatternTable,
    db: DatabaseProtocol,
    keys: Mapping[str, Node],
    measures: Mapping[str, Measure],
    context: ExecutionContext,
) -> GroupMeasures:
    """Return `measures` of the patterns in each group of the transactions of `db` that agree in `keys`.

    One pass counts the itemsets or rules in all groups, which is all that most built-in measures need. For any other
    measure, and for subgroups, the patterns are counted on the database of each group. The result stays reserved.
    """
    if isinstance(table, SubgroupTable):
        return _measure_subgroups(table, db, keys, measures, context)
    table = table.compact()
    with connect_database(db):
        patterns = bind_to_database(table, db)
        bound_keys = {name: db.backend.bind_expression(node) for name, node in keys.items()}
        key_columns = {name for key in bound_keys.values() for name in key.column_names}
        count_partition = partial(_count_partition, patterns, bound_keys)
        (totals,) = db.backend.sum_partitions(count_partition, patterns.vocabulary, table.proviso, key_columns)
        shape = (len(table), totals.group_count)
        context.reserve(_BYTES_PER_VALUE * shape[0] * shape[1] * (len(measures) + 1))
        values = _evaluate_count_formulas(table, patterns, totals, measures, context)

        if other_measures := {name: measure for name, measure in measures.items() if name not in values}:
            if db.backend.is_in_memory:
                databases = _iterate_group_databases(db, group_transactions(get_memory_view(db, "on_groups()"), keys))
            else:
                selections = (partial(_select_group, bound_keys, key) for key in totals.list_keys())
                databases = (
                    db.with_view(db.backend.select_rows(select, patterns.vocabulary, EMPTY_PROVISO, key_columns))
                    for select in selections
                )
            values |= _evaluate_each_group((recount_table(table, part) for part in databases), other_measures, shape)
    transaction_counts = np.tile(totals.transaction_counts, (len(table), 1))
    return GroupMeasures(totals.keys, transaction_counts, {name: values[name] for name in measures})


# Counting all groups in one pass


@dataclass(frozen=True, eq=False)
class _GroupTotals:
    """The counts of the groups in some partitions. Adding two merges the groups with equal keys.

    Attributes
    ----------
    keys : dict
        For the name of each key, its value in each group. The groups are in the order of `TransactionGroups`.
    transaction_counts, included_counts : ndarray of int64
        The weighted number of each group's transactions, and of those that meet `having`.
    counts : ndarray of int64
        A column for each group, and the rows of `BoundPatterns.count_by_group`.
    """

    keys: dict[str, EncodedColumn]
    transaction_counts: I64
    included_counts: I64
    counts: I64

    @property
    def group_count(self) -> int:
        """The number of groups."""
        return len(self.transaction_counts)

    def list_keys(self) -> list[Label]:
        """Return the key of each group, as `TransactionGroups.list_keys` does."""
        return TransactionGroups(np.empty(0, np.int32), self.keys).list_keys()

    def __add__(self, other: _GroupTotals) -> _GroupTotals:
        if not (self.group_count and other.group_count):
            return self if self.group_count else other
        keys = {name: _concat_columns(column, other.keys[name]) for name, column in self.keys.items()}
        code_matrix = np.column_stack([column.codes for column in keys.values()])
        _, first_rows, new_indices = np.unique(code_matrix, axis=0, return_index=True, return_inverse=True)

        def add_groups(first: I64, second: I64) -> I64:
            sums = ExecutionContext().reserve().allocate_zeros((*first.shape[:-1], len(first_rows)), np.int64)
            sums[..., new_indices[: self.group_count]] = first
            sums[..., new_indices[self.group_count :]] += second
            return sums

        return _GroupTotals(
            {name: column.take(first_rows) for name, column in keys.items()},
            add_groups(self.transaction_counts, other.transaction_counts),
            add_groups(self.included_counts, other.included_counts),
            add_groups(self.counts, other.counts),
        )


def _concat_columns(first: EncodedColumn, second: EncodedColumn) -> EncodedColumn:
    """Return the rows of two short columns, with the labels of both."""
    return EncodedColumn.from_values(
        [*first.decode_rows(slice(None)).tolist(), *second.decode_rows(slice(None)).tolist()]
    )


def _group_partition(keys: Mapping[str, BoundExpression], partition: View) -> TransactionGroups:
    return group_transactions(partition, {name: key.adapt(partition) for name, key in keys.items()})


def _count_partition(
    patterns: EncodedPatterns, keys: Mapping[str, BoundExpression], partition: View, proviso: Proviso
) -> tuple[_GroupTotals]:
    """Return the counts of the groups that have a transaction in `partition`."""
    groups = _group_partition(keys, partition)
    bound_patterns = BoundPatterns(patterns, partition, proviso)
    weights = np.ones(partition.size, np.int64) if partition.weights is None else partition.weights
    transaction_counts, included_counts = np.zeros((2, len(groups)), np.int64)
    np.add.at(transaction_counts, groups.indices, weights)
    np.add.at(included_counts, groups.indices, weights * mark_included_transactions(bound_patterns.view))
    counts = bound_patterns.count_by_group(groups.indices, len(groups), ExecutionContext())
    return (_GroupTotals(groups.keys, transaction_counts, included_counts, counts),)


class _RowsRequiredError(Exception):
    """A formula needs more than the counts of the patterns and of their sides."""


class _GroupBlock:
    """Some patterns in all groups, as `CountedPatterns` with a row for each pattern and group."""

    def __init__(self, table: PatternTable, patterns: EncodedPatterns, totals: _GroupTotals, span: slice) -> None:
        self._table = table
        self._patterns = patterns
        self._totals = totals
        self._span = span
        self.pattern_count: int = span.stop - span.start
        self.transaction_count = int(totals.transaction_counts.max(initial=0))  # a bound, for exact arithmetic

    def __len__(self) -> int:
        return self.pattern_count * self._totals.group_count

    def get_integers(self, name: str) -> I64:
        """Return "count" or "size", or that of one side, such as "body_count"."""
        _, sets, sides = self._patterns
        if name == "count" and len(sides) == 2:
            return self._totals.counts[len(sets) :][self._span].ravel()
        side_name, _, quantity = name.rpartition("_")
        if side_name:
            self._table.get_sides(side_name)  # raises for itemsets
            sides = (sides[self._table.side_names.index(side_name)],)
        if quantity == "count":
            return self._totals.counts.take(sides[0][self._span], axis=0).ravel()
        return np.repeat(sum(sets.sizes[side[self._span]] for side in sides), self._totals.group_count)

    def compute_statistic(self, name: str, *columns: F64) -> F64:
        """Apply the statistical kernel called `name` to `columns`, element by element."""
        return self._table.compute_statistic(name, *columns)

    def _require_rows(self, *arguments: object) -> NoReturn:
        raise _RowsRequiredError

    compute_utilities = get_item_counts = maximize_over_simpler = evaluate_leaf = _require_rows


class _GroupCounts(Counts):
    """The counts of a `_GroupBlock`, in which `n` differs between rows."""

    def __init__(self, block: _GroupBlock, totals: _GroupTotals, proviso: Proviso) -> None:
        super().__init__(block)
        self.n = self._transaction_counts = np.tile(totals.included_counts.astype(np.float64), block.pattern_count)
        if proviso.having is not None:
            self._transaction_counts = np.tile(totals.transaction_counts.astype(np.float64), block.pattern_count)
        self._proviso = proviso

    @property
    def transaction_count(self) -> F64:
        """The denominator of support, which includes the transactions that fail `having`."""
        return self._transaction_counts

    @property
    def expected_confidence(self) -> None:
        """None, for the support of the head. Any other baseline is counted on the rows."""
        if self._proviso.condition is not None or self._proviso.cluster_having is not None:
            raise _RowsRequiredError


def _evaluate_count_formulas(
    table: PatternTable,
    patterns: EncodedPatterns,
    totals: _GroupTotals,
    measures: Mapping[str, Measure],
    context: ExecutionContext,
) -> dict[str, Numbers]:
    """Return the matrices of those `measures` that are built-in formulas of the counts, or arithmetic on them.

    A user's function is left out, because it may read `n` as one number, or compare the rows with one another.
    """

    def create_counts(span: slice) -> Counts:
        return _GroupCounts(_GroupBlock(table, patterns, totals, span), totals, table.proviso)

    matrices: dict[str, Numbers] = {}
    first_counts = create_counts(slice(0, min(len(table), 1)))
    for name, measure in measures.items():
        if not has_user_function(measure.node):
            with suppress(_RowsRequiredError):
                matrices[name] = np.empty((len(table), totals.group_count), measure(first_counts).dtype)

    def evaluate_block(span: slice) -> Iterator[None]:
        counts = create_counts(span)
        for name, matrix in matrices.items():
            matrix[span].reshape(-1)[:] = measures[name](counts)
        yield

    context.map_tasks(evaluate_block, split_range(len(table), _CELLS_PER_BLOCK // max(totals.group_count, 1) + 1))
    return matrices


# Counting one group at a time


def _iterate_group_databases(db: DatabaseProtocol, groups: TransactionGroups) -> Iterator[DatabaseProtocol]:
    """Yield the database of each of the `groups` of `db`, which is in memory."""
    views = ViewGroups(get_memory_view(db, "on_groups()"), groups.indices, len(groups))
    for group in range(len(groups)):
        yield db.with_view(views.create_view(group))


def _select_group(keys: Mapping[str, BoundExpression], key: Label, partition: View, proviso: Proviso) -> View:
    """Return the transactions of `partition` whose values of `keys` are `key`."""
    groups = _group_partition(keys, partition)
    is_selected = np.array([group_key == key for group_key in groups.list_keys()], np.bool_)
    return partition.filter_transactions(is_selected[groups.indices])


def _evaluate_each_group(
    tables: Iterator[PatternTable], measures: Mapping[str, Measure], shape: tuple[int, int]
) -> dict[str, Numbers]:
    """Return the matrix of each of `measures`, from the patterns' table on each group."""
    matrices: dict[str, Numbers] = {name: np.empty(shape, np.int64) for name in measures}
    for group, table in enumerate(tables):
        for name, measure in measures.items():
            values = evaluate_measure(table, measure)
            matrices[name] = matrices[name].astype(np.result_type(matrices[name], values), copy=False)
            matrices[name][:, group] = values
    return matrices


def _measure_subgroups(
    table: SubgroupTable,
    db: DatabaseProtocol,
    keys: Mapping[str, Node],
    measures: Mapping[str, Measure],
    context: ExecutionContext,
) -> GroupMeasures:
    """Return `measure_groups` for subgroups, whose targets have another baseline in each group."""
    groups = group_transactions(get_memory_view(db, "Counting subgroups"), keys)
    shape = (len(table), len(groups))
    context.reserve(_BYTES_PER_VALUE * shape[0] * shape[1] * (len(measures) + 1))
    transaction_counts = np.empty(shape, np.int64)

    def iterate_tables() -> Iterator[PatternTable]:
        for group, part in enumerate(_iterate_group_databases(db, groups)):
            recounted = recount_subgroups(table, part, None, "higher")
            transaction_counts[:, group] = recounted.statistics.overall.n
            yield recounted

    return GroupMeasures(groups.keys, transaction_counts, _evaluate_each_group(iterate_tables(), measures, shape))
