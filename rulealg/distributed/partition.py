"""The conversion of a partition's Arrow table into a `View`, on which the rest of the library works."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from rulealg.arrays.ragged import compute_new_indices
from rulealg.data.ingest.arrow_columns import encode_array
from rulealg.data.ingest.tables import compute_utilities, create_table_source
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.source import Source
from rulealg.data.utilities import get_utility_columns
from rulealg.data.view import View
from rulealg.distributed.expansion import FIRST_ROW_COLUMN
from rulealg.expressions.conditions import ColumnExpression, ColumnReference
from rulealg.expressions.nodes import OPERATORS, Node, Operation
from rulealg.io.typed_tables import trim_text
from rulealg.model.items import Label
from rulealg_kernels.arrays import F64

POSITION_COLUMN = "\0position"  # each row's index in the source; added only where the order of rows matters


@dataclass(frozen=True)
class ScanOptions:
    """How rows become transactions: the validated arguments of `scan_table`. They are sent to the workers.

    Attributes
    ----------
    keys, item_columns, missing_item_columns
        The column names that `group_by`, `items` and `missing_as_item` resolve to.
    utility, weights, missing, ordered, drop_unkeyed
        As for `scan_table`.
    is_from_files : bool
        Whether the source is Parquet files, whose text is trimmed and normalized as in `read_table`.
    is_expanded : bool
        Whether the rows are the elements of list columns.
    """

    keys: tuple[str, ...]
    item_columns: tuple[str, ...]
    utility: str | ColumnExpression | None
    weights: str | None
    missing: frozenset[Label]
    missing_item_columns: frozenset[str]
    ordered: Mapping[str, Sequence[Label]]
    drop_unkeyed: bool
    is_from_files: bool
    is_expanded: bool = False

    def get_required_columns(self, names: Collection[str], *, with_utilities: bool = False) -> set[str]:
        """Return `names`, and the further columns that a view of them needs: weights, utilities and all keys."""
        required_names = set(names)
        if self.weights is not None:
            required_names.update([self.weights, *self.keys])
        if with_utilities:
            required_names.update([*get_utility_columns(self.utility), *self.item_columns])
        if not required_names.isdisjoint(self.keys):
            required_names.update(self.keys)
        return required_names

    def encode_column(self, array: pa.Array | pa.ChunkedArray, name: str) -> EncodedColumn:
        """Encode the values of column `name`, as `read_table` does for files and `from_table` for a frame."""
        column = replace(encode_array(array, name), is_category=False)  # a dictionary only saves memory here
        return trim_text(column) if self.is_from_files else column

    def create_view(
        self,
        table: pa.Table,
        names: Collection[str],
        *,
        with_utilities: bool = False,
        decimal_places: int | None = None,
    ) -> View:
        """Return the view of some columns of a partition.

        Parameters
        ----------
        table : pyarrow.Table
            Whole transactions, with FIRST_ROW_COLUMN and the columns that `get_required_columns` returns.
        names : collection of str
            The columns to encode.
        with_utilities : bool, default False
            Whether to compute the utilities.
        decimal_places : int, optional
            The precision of the utilities that all partitions share. By default the partition chooses its own.
        """
        names = self.get_required_columns(names, with_utilities=with_utilities)
        columns = {name: self.encode_column(table[name], name) for name in names}
        if self.weights is not None and not len(table):
            columns[self.weights] = create_empty_weights()
        transactions = compute_new_indices(table[FIRST_ROW_COLUMN].to_numpy())
        transaction_count = transactions[-1] + 1 if len(table) else 0
        columns[FIRST_ROW_COLUMN] = EncodedColumn(Labels(np.arange(transaction_count)), transactions)
        has_keys = bool(self.keys) and names.issuperset(self.keys)
        source = create_table_source(
            columns,
            self.keys if has_keys else FIRST_ROW_COLUMN,
            [name for name in self.item_columns if name in names],
            describe_row=_describe_unknown_row,
            item_sep=False,
            is_expanded=self.is_expanded,
            utility=self.utility if with_utilities else None,
            weights=self.weights,
            missing=self.missing,
            missing_as_item=list(self.missing_item_columns & names),
            ordered={name: order for name, order in self.ordered.items() if name in names},
        )
        if decimal_places is None or source.utilities is None:
            return View(source)
        utilities = source.utilities.with_decimals(decimal_places, partial(self._compute_unrounded_utilities, source))
        return View(replace(source, utilities=utilities))

    def _compute_unrounded_utilities(self, source: Source) -> F64:
        """Return the utility of each row of `source` as it is before its last rounding."""
        node = self.utility.node if isinstance(self.utility, ColumnExpression) else ColumnReference(str(self.utility))
        has_item = source.get_column(self.item_columns[0]).codes >= 0 if self.is_expanded else None

        def evaluate_operand(operand: Node) -> F64:
            fixed_point_values = compute_utilities(source, ColumnExpression(operand), has_item, _describe_unknown_row)
            return fixed_point_values.values.astype(np.float64)

        with np.errstate(all="ignore"):
            if isinstance(node, Operation):
                utilities = OPERATORS[node.symbol](*map(evaluate_operand, node.operands))
            else:
                assert isinstance(node, ColumnReference)
                utilities = source.get_column(node.name).decode_rows(slice(None)).astype(np.float64)
        return np.asarray(utilities if has_item is None else np.where(has_item, utilities, 0))


def create_empty_weights() -> EncodedColumn:
    """Return the weight column of a table with no rows, which must still have an integer dtype."""
    return EncodedColumn.from_values(np.empty(0, np.int64))


def _describe_unknown_row(row: int) -> str:
    """Describe a row for an error message. Its index in a shuffled partition means nothing to the user."""
    return "one of the rows"
