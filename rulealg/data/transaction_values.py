"""Evaluate a column, an expression or an aggregate of rows to one value for each transaction."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulealg.arrays.ragged import compute_new_indices, indices_to_mask, is_identity, mark_run_starts
from rulealg.data.clusters.row_groups import RowGroups, evaluate_proviso_condition
from rulealg.data.evaluation import evaluate_on_rows
from rulealg.data.labels import EncodedColumn, Labels
from rulealg.data.selection import evaluate_condition
from rulealg.data.view import View
from rulealg.errors import InvalidValue
from rulealg.expressions.conditions import ColumnReference, Condition, DatePart, HasRow, IsNull, is_condition
from rulealg.expressions.nodes import Node, Operation
from rulealg.expressions.provisos import has_aggregate, iterate_leaves
from rulealg.model.items import Label
from rulealg_kernels.arrays import I32, Bools

_BOOLEAN_LABELS = Labels(np.array([False, True]))


@dataclass(frozen=True, eq=False)
class TransactionGroups:
    """A partition of the transactions of a view by some keys. The groups are sorted by key, missing values first.

    Attributes
    ----------
    indices : ndarray of int32
        The group of each transaction.
    keys : dict
        For the name of each key, its value in each group.
    """

    indices: I32
    keys: dict[str, EncodedColumn]

    def __len__(self) -> int:
        return len(next(iter(self.keys.values())).codes)

    def list_keys(self) -> list[Label]:
        """Return the key of each group: a label, or a tuple if there are several keys. A missing value is None."""
        columns = [
            [None if code < 0 else column.labels.values[code] for code in column.codes.tolist()]
            for column in self.keys.values()
        ]
        return columns[0] if len(columns) == 1 else list(zip(*columns))


def group_transactions(view: View, keys: Mapping[str, Node]) -> TransactionGroups:
    """Return the groups of the transactions of `view` that agree in all `keys`, of which there is at least one."""
    columns = {name: compute_transaction_values(view, node) for name, node in keys.items()}
    if len(columns) == 1:  # the codes that occur are the groups, so nothing is sorted
        ((name, column),) = columns.items()
        is_used = np.roll(indices_to_mask(column.codes, len(column.labels) + 1), 1)  # the code -1 comes first
        used_codes = np.flatnonzero(is_used).astype(np.int32) - np.int32(1)
        indices = column.codes if is_identity(used_codes) else np.roll(compute_new_indices(is_used), -1)[column.codes]
        return TransactionGroups(indices, {name: replace(column, codes=used_codes)})
    groups = RowGroups(view, np.zeros(view.size, np.int32)).split_by(columns.values())
    group_keys = {name: column.take(groups.representative_rows) for name, column in columns.items()}
    return TransactionGroups(groups.group_indices, group_keys)


def compute_transaction_values(view: View, node: Node) -> EncodedColumn:
    """Return the value of the tree `node` in each transaction of `view`.

    A condition gives booleans, which are missing where the result depends on a missing value.

    Raises
    ------
    InvalidValue
        If the value varies within a transaction. A missing value differs from every other.
    """
    row_values = compute_row_values(view, node)
    if len(row_values.codes) == view.size:
        return row_values
    is_first_row = mark_run_starts(view.transaction_indices)
    is_different = mark_run_starts(row_values.codes) > is_first_row
    if is_different.any():
        row = int(is_different.argmax())
        raise _create_varying_value_error(node, view, row, row_values.take(np.array([row - 1, row])))
    return row_values.take(np.flatnonzero(is_first_row))


def compute_row_values(view: View, node: Node) -> EncodedColumn:
    """Return the value of `node` in each row of `view`. A condition is missing where it depends on a missing value."""
    if not is_condition(node):
        return evaluate_on_rows(node, view)
    is_true, is_false = _evaluate_three_valued(node, view, RowGroups(view, view.transaction_indices, "transaction"))
    return EncodedColumn(_BOOLEAN_LABELS, np.where(is_true | is_false, is_true, -1).astype(np.int32))


def mark_transactions(view: View, condition: Node) -> Bools:
    """Return a mask of the transactions with a row that meets `condition`, which may contain aggregates."""
    transactions = RowGroups(view, view.transaction_indices, "transaction")
    return view.mark_transactions_with_row(_mark_rows(condition, view, transactions))


def _mark_rows(condition: Node, view: View, transactions: RowGroups) -> Bools:
    """Return a mask of the rows that meet `condition`. An aggregate has its transaction's value in each row."""
    if not has_aggregate(condition):
        return evaluate_condition(Condition(condition), view)
    match condition:
        case HasRow(operand):
            return view.mark_transactions_with_row(_mark_rows(operand, view, transactions))[view.transaction_indices]
        case Operation("~", (operand,)):
            return ~_mark_rows(operand, view, transactions)
        case Operation("&" | "|" as symbol, operands):
            masks = [_mark_rows(operand, view, transactions) for operand in operands]
            mask: Bools = np.all(masks, axis=0) if symbol == "&" else np.any(masks, axis=0)
            return mask
    return evaluate_proviso_condition(condition, transactions.get_row_values, len(view.transaction_indices))


def _evaluate_three_valued(condition: Node, view: View, transactions: RowGroups) -> tuple[Bools, Bools]:
    """Return masks of the rows in which `condition` is true, and is false. As in SQL, it may be neither."""
    match condition:
        case Operation("~", (operand,)):
            is_false, is_true = _evaluate_three_valued(operand, view, transactions)
            return is_true, is_false
        case Operation("&" | "|" as symbol, operands):
            true_masks, false_masks = zip(*(_evaluate_three_valued(node, view, transactions) for node in operands))
            if symbol == "&":
                return np.all(true_masks, axis=0), np.any(false_masks, axis=0)
            return np.any(true_masks, axis=0), np.all(false_masks, axis=0)
    is_true = _mark_rows(condition, view, transactions)
    is_false = ~is_true
    if not isinstance(condition, IsNull):
        for leaf in iterate_leaves(condition):
            if isinstance(leaf, ColumnReference | DatePart):
                is_false &= transactions.get_row_values(leaf).codes >= 0
    return is_true, is_false


def _create_varying_value_error(node: Node, view: View, row: int, examples: EncodedColumn) -> InvalidValue:
    """Return the error for a `node` that has both `examples` in the transaction of `row`."""
    (transaction_id,) = view.source.get_transaction_ids(view.source_transactions[view.transaction_indices[[row]]])
    first, second = ("a missing value" if code < 0 else repr(examples.labels.values[code]) for code in examples.codes)
    argument = repr(node.name) if type(node) is ColumnReference else repr(node)
    if is_condition(node):
        hint = f"To test whether any row meets it, write has({node})."
    elif has_aggregate(node):
        hint = "Put each column that varies inside an aggregate, such as agg.sum or agg.max."
    else:
        functions = ("sum", "mean", "max") if examples.is_numeric else ("min", "max", "n_unique")
        hint = "Aggregate its rows, as in {}, {} or {}.".format(*(f"agg.{name}({argument})" for name in functions))
    return InvalidValue(
        f"{node} needs one value for each transaction, but transaction {transaction_id!r} has {first} and {second}.",
        hint=hint,
    )
