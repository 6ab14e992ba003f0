"""The methods of collections that give a row for each pattern and transaction, or each pattern and group."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from rulealg.algebra import group_measures, incidence
from rulealg.algebra.table import PatternTable
from rulealg.arrays.types import Indices
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.labels import EncodedColumn
from rulealg.errors import InvalidValue, ResultTooLarge
from rulealg.expressions.nodes import Node
from rulealg.expressions.transaction_values import TransactionKeys, TransactionValue, as_key_nodes, as_value_node
from rulealg.io.export import patterns as export
from rulealg.io.export.cells import Cells, FlatTable, SetColumn
from rulealg.measures.base import Measure
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.lazy import import_optional
lazy from rulealg.collections.result_table import ResultTable

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_BYTES_PER_VALUE = 8


class CrossingMethods:
    """The methods that relate every pattern of a collection to the transactions of a database."""

    table: PatternTable

    def cover_matrix(self, db: DatabaseProtocol) -> csr_matrix:
        """Build the sparse matrix of which transactions hold which patterns. It needs SciPy.

        A transaction holds an itemset or a subgroup's description if it contains it, and a rule if it satisfies it.

        Parameters
        ----------
        db : Database
            The transactions. It need not be the database that was mined, nor have the targets of subgroups.

        Returns
        -------
        scipy.sparse.csr_matrix
            A row for each of ``db.ids`` and a column for each pattern, of 32-bit ones and zeros. Weights are ignored.

        Raises
        ------
        InvalidValue
            If `db` is a `ScannedDatabase`.
        ResultTooLarge
            If the matrix would exceed the memory limit.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread"], ["tea"]])
        >>> ra.Itemsets.of([ra.itemset("bread"), ra.itemset("bread", "milk")], db).cover_matrix(db).toarray().tolist()
        [[1, 1], [1, 0], [0, 0]]
        """
        sparse = import_optional("scipy.sparse")
        context = ExecutionContext()
        with _explain_size("The cover matrix", "Use fewer patterns, or a part of the database at a time."):
            rows = incidence.list_patterns_by_transaction(self.table, db, context)
            context.reserve(rows.values.nbytes)
        arrays = (np.ones_like(rows.values), rows.values, rows.offsets)
        return sparse.csr_matrix(arrays, shape=(len(rows), len(self.table)))

    def on_groups(
        self,
        db: DatabaseProtocol,
        by: TransactionKeys | Mapping[str, TransactionValue],
        measures: Iterable[Measure | str] | None = None,
        *,
        sides: bool = False,
    ) -> ResultTable:
        """Count the same patterns in each group of transactions, such as each week or each shop.

        Each row has the values of ``on(db.where(by == key))``. One pass counts all groups. Subgroups, a function of
        your own, and a measure that reads more than the counts, such as improvement, are counted group by group.

        Parameters
        ----------
        db : Database
            The data to count on.
        by : str, expression, list or dict
            One or several keys, each with one value for each transaction: a column, an expression such as
            ``col("date").dt.month``, or an `agg` of its rows. A dict gives the keys the names of their columns.
        measures : iterable of Measure or str, optional
            The measures to include, by default those that a printed collection shows.
        sides : bool, default False
            Whether to add the patterns themselves after their positions, in the columns of `to_csv`.

        Returns
        -------
        ResultTable
            A row for every pattern and group, sorted by pattern and then by key. A missing key forms a group, which
            is first. The columns are ``pattern`` (its position), the keys, ``n`` (the weighted number of the group's
            transactions; for a subgroup, of those that have its target), ``count`` and the measures.

        Raises
        ------
        InvalidValue
            If a key varies within a transaction, or two columns would have one name.
        ResultTooLarge
            If the table would exceed the memory limit.

        Examples
        --------
        >>> sales = {"order": [1, 1, 2, 3, 3], "week": [1, 1, 1, 2, 2], "item": ["tea", "jam", "tea", "tea", "jam"]}
        >>> db = ra.Database.from_table(sales, group_by="order", items="item")
        >>> db.rules(min_count=2).sort().on_groups(db, "week", ["confidence"], sides=True)
        4 rows
        pattern  body   head   week  n  count  confidence
              0  {jam}  {tea}     1  2      1       1.000
              0  {jam}  {tea}     2  1      1       1.000
              1  {tea}  {jam}     1  2      1       0.500
              1  {tea}  {jam}     2  1      1       1.000
        """
        table = self.table
        keys = _as_named_keys(by)
        pattern_columns = export.build_flat_table(table, ()) if sides else {}
        _check_key_names(keys, {"pattern", "n", "count", *pattern_columns})
        if measures is None:
            measures = [name for name in group_measures.select_default_measures(table, db) if name not in keys]
        measures_by_name = export.name_measures(
            ["count", *table.resolve_export_measures(measures)], {"pattern", "n", *keys, *pattern_columns}
        )
        context = ExecutionContext()
        with _explain_size("A row for each pattern and group", "Use fewer patterns, groups or measures."):
            result = group_measures.measure_groups(table, db, keys, measures_by_name, context)
            pattern_count, group_count = result.transaction_counts.shape
            context.reserve(_BYTES_PER_VALUE * pattern_count * group_count * (1 + len(keys) + len(pattern_columns)))
        positions = np.repeat(np.arange(pattern_count, dtype=np.int32), group_count)
        columns: dict[str, Cells] = {"pattern": positions, **_take_rows(pattern_columns, positions)}
        for name, key in result.keys.items():
            columns[name] = EncodedColumn(key.labels, np.tile(key.codes, pattern_count))
        columns["n"] = result.transaction_counts.ravel()
        return ResultTable(columns | {name: matrix.ravel() for name, matrix in result.values.items()})


class ViolationMethods:
    """The method that rules and subgroups have for listing the exceptions to them."""

    table: PatternTable

    def violations(
        self, db: DatabaseProtocol, measures: Iterable[Measure | str] | None = None, *, sides: bool = False
    ) -> ResultTable:
        """List each pair of a transaction and a rule that it violates: it contains the body but not the head.

        A transaction violates a subgroup if it contains the description and is of another class.

        Parameters
        ----------
        db : Database
            The data to check. It need not be the database that was mined.
        measures : iterable of Measure or str, optional
            Measures of the rules to add, by default none. They are those of this collection, not counted on `db`.
        sides : bool, default False
            Whether to add the rules themselves after their positions, in the columns of `to_csv`.

        Returns
        -------
        ResultTable
            The columns ``transaction`` (its id) and ``rule`` (its position), in the order of ``db.ids`` and then of
            the rules. A transaction gives one row for a rule, whatever its weight.

        Raises
        ------
        InvalidType
            If these are subgroups of a numeric target.
        ResultTooLarge
            If the table would exceed the memory limit.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["bread", "milk"], ["bread", "jam"], ["tea"]])
        >>> db.rules(min_count=2).sort().violations(db, ["confidence"], sides=True)
        1 row
        transaction  rule  body     head    confidence
                  2     1  {bread}  {milk}       0.667
        """
        table = self.table
        rule_columns = export.build_flat_table(table, ()) if sides else {}
        measure_list = [] if measures is None else table.resolve_export_measures(measures)
        measures_by_name = export.name_measures(measure_list, {"transaction", "rule"})
        rule_columns |= export.compute_measure_columns(table, measures_by_name.values())
        context = ExecutionContext()
        hint = "Use fewer rules or a part of the database. The measure body_only counts each rule's violations."
        with _explain_size("The list of violations", hint):
            ids, positions = incidence.find_violations(table, db, context)
            context.reserve(_BYTES_PER_VALUE * len(positions) * len(rule_columns))
        return ResultTable({"transaction": ids, "rule": positions, **_take_rows(rule_columns, positions)})


@contextmanager
def _explain_size(result_name: str, hint: str) -> Iterator[None]:
    """Within the block, raise `ResultTooLarge` with `hint` in place of its advice on mining."""
    try:
        yield
    except ResultTooLarge as error:
        raise ResultTooLarge(t"{result_name} is too large. {error.message}", hint=hint) from None


def _as_named_keys(by: object) -> dict[str, Node]:
    """Return the tree of each key in the argument `by` of `on_groups`, by the name of its column."""
    if not isinstance(by, Mapping):
        return as_key_nodes(by, "by")
    if not by or not all(isinstance(name, str) for name in by):
        raise InvalidValue(f"by must map at least one name, as text, to its key; got {by!r:.80}.", parameter="by")
    return {name: as_value_node(key, "by") for name, key in by.items()}


def _check_key_names(keys: Iterable[str], reserved_names: Collection[str]) -> None:
    """Raise `InvalidValue` if one of `keys` has the name of another column."""
    for name in keys:
        if name in reserved_names:
            hint = f'Rename the key with a dict, as in by={{"group": {name!r}}}.'
            raise InvalidValue(f"Two columns would be called {name!r}.", parameter="by", hint=hint)


def _take_rows(columns: FlatTable, rows: Indices) -> dict[str, Cells]:
    """Return the `rows`, which may repeat, of each of `columns`. The distinct sets of a column are not copied."""
    return {
        name: cells._replace(set_indices=cells.set_indices[rows]) if isinstance(cells, SetColumn) else cells.take(rows)
        for name, cells in columns.items()
    }
