"""Evaluate the conditions of a proviso on groups of rows: single rows, transactions or clusters."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from weakref import WeakKeyDictionary

import numpy as np

from rulealg.arrays.ragged import RaggedArray, compute_offsets, pack_pairs, split_by_work
from rulealg.data.arithmetic import ColumnGetter, compute_column, sum_by_group
from rulealg.data.label_functions import apply_label_function, substitute_label_functions
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.data.selection import compare_expressions, evaluate_condition
from rulealg.data.source import Source
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue, UnknownLabel
from rulealg.expressions.conditions import ColumnReference, Condition, DatePart, HasItems, HasRow, IsIn, IsNull
from rulealg.expressions.nodes import COMPARISONS, OPERATORS, Constant, Node, Operation, evaluate_tree
from rulealg.expressions.provisos import Aggregate, SidedColumn, iterate_leaves
from rulealg_kernels.arrays import I32, I64, Bools

_MEMBERS_PER_BATCH = 1 << 19
_membership_key_cache: WeakKeyDictionary[Labels, I64] = WeakKeyDictionary()


class RowGroups:
    """A partition of the rows of a view into numbered groups.

    Parameters
    ----------
    view : View
        The rows.
    group_indices : ndarray of int32, optional
        The group of each row. No number up to the largest may be unused. By default each row is its own group.
    noun : str, default "row"
        What error messages call a group.

    Attributes
    ----------
    group_indices : ndarray of int32
        The group of each row.
    representative_rows : ndarray
        One row of each group.
    """

    def __init__(self, view: View, group_indices: I32 | None = None, noun: str = "row") -> None:
        self._view = view
        self._noun = noun
        self.group_indices = (
            np.arange(len(view.transaction_indices), dtype=np.int32) if group_indices is None else group_indices
        )
        self.representative_rows = np.empty(int(self.group_indices.max(initial=-1)) + 1, np.intp)
        self.representative_rows[self.group_indices] = np.arange(len(self.group_indices))

    def __len__(self) -> int:
        return len(self.representative_rows)

    def split_by(self, columns: Iterable[EncodedColumn], noun: str = "part") -> RowGroups:
        """Return the coarsest refinement, in the same order, within whose groups all `columns` are constant."""
        indices = self.group_indices
        for column in columns:
            value_count = len(column.labels) + 1  # with the missing value
            indices = EncodedColumn.from_values(indices.astype(np.int64) * value_count + column.codes + 1).codes
        return RowGroups(self._view, indices, noun)

    def evaluate_condition(self, condition: Node) -> Bools:
        """Return a mask of the groups in which `condition` holds."""
        return evaluate_proviso_condition(condition, self.get_group_values, len(self))

    def get_group_values(self, leaf: Node) -> EncodedColumn:
        """Return the value of `leaf` in each group. Unless it is an aggregate, it must be constant within a group."""
        if isinstance(leaf, Aggregate):
            return self._compute_aggregate(leaf)
        row_values = self.get_row_values(leaf)
        group_values = row_values.take(self.representative_rows)
        if np.any(row_values.codes != group_values.codes[self.group_indices]):
            raise InvalidValue(
                f"{leaf} varies within a {self._noun}.", hint="Test an aggregate of it, such as its min or its max."
            )
        return group_values

    def get_row_values(self, node: Node) -> EncodedColumn:
        """Return the value in each row of a column, arithmetic, a `has` test, or an aggregate of the row's group."""
        view = self._view
        if isinstance(node, Aggregate):
            return self._compute_aggregate(node).take(self.group_indices)
        if isinstance(node, ColumnReference):
            name = node.column if isinstance(node, SidedColumn) else node.name
            return view.source.get_column(view.source.resolve_name(name)).take(view.rows)
        if isinstance(node, DatePart):
            return apply_label_function(node, self.get_row_values(node.column))
        if not isinstance(node, HasItems | HasRow):
            return compute_column(node, self.get_row_values, len(view.transaction_indices))
        try:
            mask = evaluate_condition(Condition(node), view)
        except UnknownLabel:
            if isinstance(node, HasRow):
                raise
            mask = np.zeros(len(view.transaction_indices), np.bool_)  # no transaction has an item that the data lacks
        return EncodedColumn.from_values(mask)

    def _compute_aggregate(self, aggregate: Aggregate) -> EncodedColumn:
        """Return the value of `aggregate` in each group. Missing values are ignored, as in SQL."""
        if aggregate.argument is None:
            is_data_row = self._view.data_row_mask[self._view.rows]  # an empty basket has only a placeholder row
            return EncodedColumn.from_values(np.bincount(self.group_indices[is_data_row], minlength=len(self)))
        values = self.get_row_values(aggregate.argument)
        if aggregate.function in ("sum", "mean"):
            if values.labels.kinds - {"number"}:
                raise InvalidType(f"Cannot compute {aggregate}: the column holds {values.labels.values[-1]!r}.")
            return sum_by_group(aggregate, values, self.group_indices, len(self), is_mean=aggregate.function == "mean")

        is_present = values.codes >= 0
        groups = self.group_indices[is_present]
        codes = values.codes[is_present]
        if aggregate.function == "count":
            return EncodedColumn.from_values(np.bincount(groups, minlength=len(self)))
        if aggregate.function == "n_unique":
            return EncodedColumn.from_values(RaggedArray.from_pairs(groups, codes, len(self)).sizes)

        # The minimum or the maximum is the label of the highest rank, with the labels ranked in that direction.
        codes_by_rank = (
            np.arange(len(values.labels)) if values.order is None else values.labels.find_codes(values.order)
        )
        codes_by_rank = codes_by_rank[codes_by_rank >= 0]
        if aggregate.function == "min":
            codes_by_rank = codes_by_rank[::-1]
        highest_ranks = np.full(len(self), -1)
        np.maximum.at(highest_ranks, groups, np.argsort(codes_by_rank)[codes])
        return replace(values, codes=lookup_codes(codes_by_rank.astype(np.int32), highest_ranks))


def evaluate_proviso_condition(condition: Node, get_column: ColumnGetter, length: int) -> Bools:
    """Return a read-only mask of the `length` positions at which `condition` holds.

    `get_column` returns the values of a leaf at those positions. A label that the data lacks matches nothing, and is
    not an error, so that rules can be counted on any data.
    """
    condition, get_column = substitute_label_functions(condition, get_column)

    def evaluate_test(node: Node) -> object:
        match node:
            case HasItems() | HasRow():
                return get_column(node).decode_rows(slice(None))
            case Operation("in", (element, collection)):
                return _test_membership(get_column(element), get_column(collection))
            case Operation(symbol, (Aggregate(), Constant(timedelta()))) if symbol in COMPARISONS:
                return compare_expressions(node, get_column)  # an aggregate of date differences is a number of days
            case Operation(symbol, (left, right)) if symbol in COMPARISONS:
                if isinstance(left, ColumnReference) and not isinstance(right, Operation):
                    return _test_columns(node, get_column, length)
                return compare_expressions(node, get_column)
            case IsIn() | IsNull():
                return _test_columns(node, get_column, length)
        return NotImplemented

    return np.broadcast_to(evaluate_tree(condition, evaluate_test), length)


def _test_columns(test: Node, get_column: ColumnGetter, length: int) -> Bools:
    """Evaluate a `test` without arithmetic on one or two columns, as `Database.where` does."""
    columns: dict[ColumnName, EncodedColumn] = {
        leaf.name: get_column(leaf) for leaf in iterate_leaves(test) if isinstance(leaf, ColumnReference)
    }
    symbol = test.symbol if isinstance(test, Operation) else "=="
    left, *other_columns = columns.values()
    if other_columns:
        (right,) = other_columns
        if right.labels is left.labels and left.order is None and len(left.labels.kinds) == 1:
            mask: Bools = OPERATORS[symbol](left.codes, right.codes)  # the codes are in the order of the labels
            return mask & (left.codes >= 0) & (right.codes >= 0)
    single_transaction = Source(columns, np.zeros(length, np.int32), 1)
    try:
        return evaluate_condition(Condition(test), View(single_transaction))
    except UnknownLabel:
        if symbol == "==":
            return np.zeros(length, np.bool_)
        if symbol == "!=":
            return left.codes >= 0
        raise


def _test_membership(elements: EncodedColumn, collections: EncodedColumn) -> Bools:
    """Test whether each integer of `elements` is in the comma-separated text of `collections` in the same row."""
    keys = _membership_key_cache.get(collections.labels)
    if keys is None:
        keys = _membership_key_cache[collections.labels] = _build_membership_keys(collections.labels.values)
    searched_keys = pack_pairs(collections.codes, lookup_codes(elements.labels.array.astype(np.int64), elements.codes))
    mask: Bools = keys[np.searchsorted(keys, searched_keys)] == searched_keys  # a missing value gives a negative key
    return mask


def _build_membership_keys(texts: list[str]) -> I64:
    """Return the sorted `pack_pairs` of each index into `texts` with each integer in that text, and a sentinel."""
    sizes = np.array([text.count(",") + 1 for text in texts], np.int64)
    offsets = compute_offsets(sizes)
    keys = np.full(offsets[-1] + 1, np.iinfo(np.int64).max)
    for span in split_by_work(sizes, int(offsets[-1]) // _MEMBERS_PER_BATCH + 1):
        members = np.fromstring(",".join(texts[span]), np.int64, sep=",")
        codes = np.repeat(np.arange(span.start, span.stop), sizes[span])
        keys[offsets[span.start] : offsets[span.stop]] = np.sort(pack_pairs(codes, members))
    return keys
