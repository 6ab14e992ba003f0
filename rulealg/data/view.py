"""Views: a selection of a source's rows, with the items that its columns give."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from hashlib import blake2b
from itertools import pairwise
from typing import Self

import numpy as np

from rulealg.arrays.fixed_point import FixedPointArray, check_total
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask, mark_run_starts
from rulealg.arrays.types import Indices
from rulealg.data.attributes import NO_ATTRIBUTES, ItemAttributes
from rulealg.data.index import BaseIndex, Index, build_index
from rulealg.data.ingest import frames
from rulealg.data.labels import EncodedColumn, Labels, lookup_codes
from rulealg.data.source import BASKET_COLUMN, TRANSACTION_COLUMN, Source
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidValue, ResultTooLarge
from rulealg.messages import Call, Keyword
from rulealg.model.items import Interval, Item, Label, Not, matches_missing, strip_negation
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64, Bools

type DerivedColumns = Mapping[ColumnName, Labels]
"""The item values of each column whose items are not its plain labels: bins, taxonomy groups or negations."""

type MaskOperator = Callable[[Bools, Bools], Bools]
"""An elementwise operator on two row masks, such as `np.logical_or`."""

type RowItems = tuple[Indices | slice, I32]
"""Rows of a view, and for each of them an item code, or -1 for no item."""

_MAX_CACHED_INDEXES = 3
_BYTES_PER_CELL = 32  # the peak while an index is built
_UNCHECKED_INDEX_BYTES = 1 << 22


class _NoUtilitiesError(InvalidValue, AttributeError):
    """The source has no utilities. As an AttributeError, it makes `hasattr(pattern, "utility")` false."""


class BaseView(ABC):
    """The part of a view that needs no rows in this process: labels, derived columns, vocabularies and totals.

    Subclasses are frozen dataclasses.

    Attributes
    ----------
    source : Source
        The columns and their labels.
    derived : mapping from column name to Labels
        The item values of each column whose items are not its plain labels.
    attributes : ItemAttributes
        The attached attributes and display names of the items.
    """

    source: Source
    derived: DerivedColumns
    attributes: ItemAttributes

    @property
    @abstractmethod
    def n(self) -> int:
        """The weighted number of transactions."""

    @property
    @abstractmethod
    def excluded_count(self) -> int:
        """The part of `n` that fails a `having` condition, and so contains no item."""

    @property
    @abstractmethod
    def identity(self) -> bytes:
        """A digest that is equal for views of the same rows."""

    @property
    @abstractmethod
    def utilities(self) -> FixedPointArray:
        """The utilities of the rows that are in this process, with the decimal places that all rows share."""

    @abstractmethod
    def get_index(
        self, vocabulary: Vocabulary, *, with_utilities: bool = False, context: ExecutionContext | None = None
    ) -> BaseIndex:
        """Return the transactions encoded over `vocabulary`. The most recently built indexes are cached.

        Parameters
        ----------
        vocabulary : Vocabulary
            Any items. One whose value or column the source lacks is in no transaction.
        with_utilities : bool, default False
            Whether the index has utilities, and ranks the items by transaction-weighted utility.
        context : ExecutionContext, optional
            Its memory limit applies to the cells that groups, overlapping intervals and negations add.

        Raises
        ------
        ResultTooLarge
            If those cells exceed the memory limit.
        """

    @abstractmethod
    def load_labels(self, items: Iterable[Item]) -> None:
        """Ensure that the source knows the label of each of `items` that occurs in the data."""

    @abstractmethod
    def load_all_labels(self, names: Iterable[ColumnName]) -> None:
        """Ensure that the source knows all labels of each of the columns `names` that is not binned."""

    @abstractmethod
    def read_label_pairs(
        self, key_name: ColumnName, value_name: str, *, is_selected_only: bool
    ) -> tuple[EncodedColumn, EncodedColumn]:
        """Return two columns, over the view's rows if `is_selected_only` and otherwise over all the source's.

        Rows may be left out, provided that each key keeps its value, or two of its values.
        """

    @abstractmethod
    def replace_attributes(self, attributes: ItemAttributes) -> Self:
        """Return a view of the same rows and items whose attached attributes are exactly `attributes`."""

    @abstractmethod
    def require_rows(self, operation: str) -> View:
        """Return this view if its rows are in memory.

        Raises
        ------
        InvalidValue
            If they are not. The message names `operation`, such as "subgroups()".
        """

    @abstractmethod
    def replace_derived(self, derived: DerivedColumns) -> Self:
        """Return a view of the same rows whose derived columns are exactly `derived`."""

    def with_derived_columns(self, columns: DerivedColumns) -> Self:
        """Return a view in which each of `columns` has the given item values in place of its present ones.

        Raises
        ------
        InvalidValue
            If one of the columns has negations, which would be lost.
        """
        for name in columns.keys() & self.derived.keys():
            values = self.derived[name].array
            if len(values) and isinstance(values[-1], Not):  # negations sort last
                raise InvalidValue(
                    f"This would drop the negations of {name or BASKET_COLUMN!r}.", hint="Call with_negations last."
                )
        return self.replace_derived({**self.derived, **columns})

    def is_equivalent(self, other: BaseView) -> bool:
        """Return whether both views have the same rows of one source, and the same derived items."""
        if self.identity != other.identity or self.derived.keys() != other.derived.keys():
            return False
        return all(labels.values == other.derived[name].values for name, labels in self.derived.items())

    def merge_derived(self, other: BaseView) -> DerivedColumns:
        """Return the derived columns of both views, for a view that combines their rows.

        Raises
        ------
        InvalidValue
            If the views have different sources, or derive different items from one column.
        """
        if other.source.identity != self.source.identity:
            raise InvalidValue("Only views of one source can be combined; these databases were loaded separately.")
        for name in self.derived.keys() & other.derived.keys():
            if self.derived[name].values != other.derived[name].values:
                raise InvalidValue(
                    f"These views give different items for {name or BASKET_COLUMN!r}.",
                    hint="Combine them first, and then add bins, a taxonomy or negations.",
                )
        return {**other.derived, **self.derived}

    def get_item_values(self, name: ColumnName) -> Labels:
        """Return the values of the items of column `name`, including the missing value if that is an item."""
        values = self._get_nonmissing_values(name)
        has_missing_item = name in self.source.missing_item_columns and self.source.get_column(name).has_missing
        return values.with_missing if has_missing_item else values

    def _get_nonmissing_values(self, name: ColumnName) -> Labels:
        return self.derived[name] if name in self.derived else self.source.get_column(name).labels

    def get_vocabulary(self, names: Iterable[ColumnName]) -> Vocabulary:
        """Return the items of the columns `names`."""
        vocabulary = Vocabulary.from_columns({name: self.get_item_values(name) for name in names})
        return vocabulary.with_attributes(self.attributes)

    def get_lookup_vocabularies(self, names: tuple[ColumnName, ...]) -> tuple[Vocabulary, Vocabulary]:
        """Return the vocabularies in which to look up a label of the columns `names`, in order of precedence.

        The first has the columns' items, and the second the plain labels of those columns that are derived.
        """
        if names not in self._lookup_cache:
            plain_labels = {name: self.source.get_column(name).labels for name in names if name in self.derived}
            plain_vocabulary = Vocabulary.from_columns(plain_labels).with_attributes(self.attributes)
            self._lookup_cache[names] = self.get_vocabulary(names), plain_vocabulary
        return self._lookup_cache[names]

    @cached
    def _lookup_cache(self) -> dict[tuple[ColumnName, ...], tuple[Vocabulary, Vocabulary]]:
        return {}

    def get_mining_vocabulary(self, names: Iterable[ColumnName]) -> Vocabulary:
        """Return the items of the columns `names`, which are to be mined.

        Raises
        ------
        InvalidValue
            If a column has fractional numbers and is not discretized.
        """
        vocabulary = Vocabulary.from_columns({name: self.get_item_values(name) for name in names}, is_mined=True)
        for name, _ in vocabulary.columns:
            if name is not None and self._get_nonmissing_values(name).has_fractions:
                raise InvalidValue(
                    f"Column {name!r} holds fractional numbers, which seldom repeat.",
                    hint=t"Bin it with {Call('db.discretize', repr(name))}, or exclude it with {Keyword('items')}.",
                )
        return vocabulary.with_attributes(self.attributes)

    def require_utilities(self) -> FixedPointArray:
        """Return the utilities of the source, or raise InvalidValue if it has none."""
        if self.source.utilities is None:
            raise _NoUtilitiesError(
                "This database has no utilities.",
                hint=t"Load it with {Keyword('utility')}, or from an SPMF utility file.",
            )
        return self.source.utilities


class IndexCache[IndexType](dict[tuple[Vocabulary, bool], IndexType]):
    """The most recently built indexes of a view, keyed by their vocabulary and whether they have utilities."""

    def add(self, key: tuple[Vocabulary, bool], index: IndexType) -> None:
        """Store `index`, after evicting the oldest entries if the cache is full."""
        for stale_key in list(self)[: -_MAX_CACHED_INDEXES + 1]:
            self.pop(stale_key, None)  # another thread may have evicted it
        self[key] = index


@dataclass(frozen=True, eq=False)
class View(BaseView):
    """A selection of the rows of a source in memory.

    Its transactions are numbered from 0 in the source's order. An array over its rows is grouped by transaction, in
    that order too.

    Attributes
    ----------
    source : Source
        All the rows.
    mask : ndarray of bool or None
        The selected rows of the source. None selects all of them.
    derived : mapping from column name to Labels
        The item values of each column whose items are not its plain labels.
    attributes : ItemAttributes
        The attached attributes and display names of the items.
    """

    source: Source
    mask: Bools | None = None
    derived: DerivedColumns = field(default_factory=dict)
    attributes: ItemAttributes = NO_ATTRIBUTES

    def __getstate__(self) -> dict[str, object]:
        """Return the fields without the cached properties."""
        return {dataclass_field.name: getattr(self, dataclass_field.name) for dataclass_field in fields(self)}

    @property
    def source_mask(self) -> Bools:
        """A mask of the view's rows among those of the source."""
        return np.ones(len(self.source.transaction_indices), np.bool_) if self.mask is None else self.mask

    @property
    def data_row_mask(self) -> Bools:
        """`source_mask`, without padding and without the placeholder row of an empty basket."""
        if not self.source.is_baskets:
            return self.source_mask
        return self.source_mask & (self.source.get_column(None).codes >= 0)

    @cached
    def rows(self) -> Indices | slice:
        """The indexer that takes the view's rows, grouped by transaction, from an array over the source's rows."""
        order = self.source.row_order
        if self.mask is None:
            return slice(None) if order is None else order
        return np.flatnonzero(self.mask) if order is None else order[self.mask[order]]

    @cached
    def transaction_indices(self) -> I32:
        """The index of the transaction of each row."""
        source_transactions = self.source.transaction_indices[self.rows]
        return source_transactions if self.mask is None else compute_new_indices(mark_run_starts(source_transactions))

    @cached
    def source_transactions(self) -> Indices:
        """The index in the source of each of the view's transactions."""
        if self.mask is None:
            return np.arange(self.source.transaction_count)
        source_transactions = self.source.transaction_indices[self.rows]
        return source_transactions[mark_run_starts(source_transactions)]

    @property
    def size(self) -> int:
        """The unweighted number of transactions."""
        return self.source.transaction_count if self.mask is None else len(self.source_transactions)

    @cached
    def weights(self) -> I64 | None:
        """The weight of each transaction, or None if the source has no weights."""
        return None if self.source.weights is None else self.source.weights[self.source_transactions]

    @cached
    def n(self) -> int:
        """The weighted number of transactions."""
        return self.size if self.weights is None else int(self.weights.sum())

    @property
    def excluded_count(self) -> int:
        """The part of `n` that fails a `having` condition: 0, as this view has none."""
        return 0

    @cached
    def identity(self) -> bytes:
        """A digest that is equal for views of the same rows."""
        if self.mask is None or self.mask.all():
            return self.source.identity
        return blake2b(np.packbits(self.mask).tobytes(), digest_size=16, key=self.source.identity).digest()

    @cached
    def utilities(self) -> FixedPointArray:
        """The utility of each row, multiplied by its transaction's weight."""
        utilities = self.require_utilities().take(self.rows)
        return utilities.apply_weights(None if self.weights is None else self.weights[self.transaction_indices])

    def load_labels(self, items: Iterable[Item]) -> None:
        """Do nothing: every label is in memory."""

    def load_all_labels(self, names: Iterable[ColumnName]) -> None:
        """Do nothing: every label is in memory."""

    def read_label_pairs(
        self, key_name: ColumnName, value_name: str, *, is_selected_only: bool
    ) -> tuple[EncodedColumn, EncodedColumn]:
        """Return two columns, over the view's rows if `is_selected_only` and otherwise over all the source's."""
        rows = self.rows if is_selected_only else slice(None)
        return self.source.get_column(key_name).take(rows), self.source.get_column(value_name).take(rows)

    def replace_attributes(self, attributes: ItemAttributes) -> Self:
        """Return a view of the same rows and items whose attached attributes are exactly `attributes`."""
        return replace(self, attributes=attributes)

    def require_rows(self, operation: str) -> View:
        """Return this view, whose rows are in memory."""
        return self

    def replace_derived(self, derived: DerivedColumns) -> Self:
        """Return a view of the same rows whose derived columns are exactly `derived`."""
        return replace(self, derived=derived)

    def combine_rows(self, other: View, operator: MaskOperator) -> View:
        """Return the rows for which `operator` of both views' masks is true, with the items and attributes of both."""
        derived = self.merge_derived(other)
        return View(
            self.source, operator(self.source_mask, other.source_mask), derived, self.attributes | other.attributes
        )

    def count_weighted(self, transaction_mask: Bools) -> int:
        """Return the weighted number of the transactions that are true in `transaction_mask`."""
        if self.weights is None:
            return int(np.count_nonzero(transaction_mask))
        return int(self.weights[transaction_mask].sum())

    def filter_rows(self, row_mask: Bools) -> View:
        """Return the view of the rows that are true in `row_mask`, which is over this view's rows."""
        source_mask = np.zeros(len(self.source.transaction_indices), np.bool_)
        source_mask[self.rows] = row_mask
        return replace(self, mask=source_mask)

    def filter_transactions(self, transaction_mask: Bools) -> View:
        """Return the view of the transactions that are true in `transaction_mask`."""
        return self.filter_rows(transaction_mask[self.transaction_indices])

    def mark_transactions_with_row(self, row_mask: Bools) -> Bools:
        """Return a mask of the transactions that have a row that is true in `row_mask`."""
        return indices_to_mask(self.transaction_indices[row_mask], self.size)

    def mark_transactions_with_item(self, name: ColumnName, value: Label) -> Bools:
        """Return a mask of the transactions that contain the item with column `name` and `value`."""
        if isinstance(value, Not):
            return ~self.mark_transactions_with_item(name, value.value)
        column = self.source.get_column(name)
        is_matching_label = indices_to_mask(column.labels.find_matching_codes(value), len(column.labels))
        is_matching_row = lookup_codes(is_matching_label, column.codes[self.rows], matches_missing(value))
        return self.mark_transactions_with_row(is_matching_row)

    def get_row_items(self, vocabulary: Vocabulary) -> list[RowItems]:
        """Return the items of `vocabulary` that the rows give, as one or more `RowItems` for each column.

        A row may give several items of a column. No row gives a negation, which is a property of a transaction.
        """
        row_items: list[RowItems] = []
        for name, values, first_code in vocabulary.iter_columns():
            if name in self.source.columns:
                row_items += self._encode_column_items(name, values, first_code)
        return row_items

    def _encode_column_items(self, name: ColumnName, values: Labels, first_code: int) -> list[RowItems]:
        """Return the `RowItems` of column `name`, whose item `values` have the codes from `first_code` on."""
        column = self.source.get_column(name)
        label_codes = column.codes[self.rows]
        if values is column.labels:  # each label is an item
            if first_code:
                return [(slice(None), np.where(label_codes < 0, label_codes, label_codes + np.int32(first_code)))]
            return [(slice(None), label_codes)]

        row_items: list[RowItems] = []
        for value_code in range(values.plain_count, len(values)):
            if matches_missing(values.array[value_code]):
                missing_rows = np.flatnonzero(label_codes < 0)
                row_items.append((missing_rows, np.full(len(missing_rows), first_code + value_code, np.int32)))

        items_by_label = _map_labels_to_items(column.labels, values, first_code)
        if items_by_label.sizes.max(initial=0) <= 1:
            item_by_label = np.full(len(items_by_label), -1, np.int32)
            item_by_label[items_by_label.row_indices] = items_by_label.values
            row_items.append((slice(None), lookup_codes(item_by_label, label_codes)))
        else:
            labelled_rows = np.flatnonzero(label_codes >= 0)
            items_by_row = items_by_label.take(label_codes[labelled_rows])
            row_items.append((labelled_rows[items_by_row.row_indices], items_by_row.values))
        return row_items

    def mark_occurring_items(self, vocabulary: Vocabulary) -> Bools:
        """Return a mask of the items that some row gives. No row gives a negation."""
        occurs = np.zeros(len(vocabulary) + 1, np.bool_)  # the last entry takes the code -1
        for _, codes in self.get_row_items(vocabulary):
            occurs[codes] = True
        return occurs[:-1]

    @cached
    def _index_cache(self) -> IndexCache[Index]:
        return IndexCache()

    def get_index(
        self, vocabulary: Vocabulary, *, with_utilities: bool = False, context: ExecutionContext | None = None
    ) -> Index:
        """Return the transactions encoded over `vocabulary`; see `BaseView.get_index`."""
        index = self._index_cache.get((vocabulary, with_utilities))
        if index is None:
            self._check_index_size(vocabulary, context or ExecutionContext())
            index = self._build_index(vocabulary, with_utilities)
            self._index_cache.add((vocabulary, with_utilities), index)
        return index

    def _check_index_size(self, vocabulary: Vocabulary, context: ExecutionContext) -> None:
        """Raise ResultTooLarge unless the cells beyond one for each row and column fit within the memory limit."""
        extra_cell_count = 0
        for name, values, _ in vocabulary.iter_columns():
            if values.plain_count == len(values) or name not in self.source.columns or are_disjoint_intervals(values):
                continue
            extra_cell_count += max(self._estimate_cell_count(name, values) - len(self.transaction_indices), 0)
        byte_count = extra_cell_count * _BYTES_PER_CELL
        if byte_count > _UNCHECKED_INDEX_BYTES and byte_count > context.memory_limit - context.reserved_bytes:
            raise ResultTooLarge(
                f"The negations, groups or overlapping intervals add {extra_cell_count:,} items to the transactions, "
                f"which needs {byte_count / 1e6:,.0f} MB, "
                f"more than the memory limit of {context.memory_limit / 1e6:,.0f} MB.",
                hint=t"Use fewer, as in {Call('db.with_negations', '"milk", "tea"')}, or raise "
                t"{Keyword('memory_limit')}.",
            )

    def _estimate_cell_count(self, name: ColumnName, values: Labels) -> int:
        """Return the approximate number of (transaction, item) pairs that the item `values` of column `name` give."""
        column = self.source.get_column(name)
        row_counts = column.count_labels(self.rows)
        plain_label_codes = column.labels.find_codes(values.values[: values.plain_count])
        cell_count = int(lookup_codes(row_counts, plain_label_codes, 0).sum())
        for test in values.array[values.plain_count :]:
            matching_row_count = int(row_counts[column.labels.find_matching_codes(strip_negation(test))].sum())
            cell_count += max(self.size - matching_row_count, 0) if isinstance(test, Not) else matching_row_count
        return cell_count

    def _build_index(self, vocabulary: Vocabulary, with_utilities: bool) -> Index:
        """Collect the (transaction, item) pairs of the rows and of the negations, and index them."""
        row_utilities = self.utilities if with_utilities else None
        row_items = self.get_row_items(vocabulary)
        pairs = [(self.transaction_indices[rows], codes) for rows, codes in row_items]
        pairs += self._get_negation_pairs(vocabulary)
        transactions, codes = _concatenate_pairs(pairs)
        if row_utilities is None:
            return build_index(transactions, codes, self.size, len(vocabulary), self.weights)

        utilities = np.concatenate([np.empty(0, np.int64), *(row_utilities.units[rows] for rows, _ in row_items)])
        utilities = np.pad(utilities, (0, len(codes) - len(utilities)))  # a negation has no utility
        is_in_item_column = vocabulary.mark_column_items(self.source.resolve_names(None))
        utilities *= lookup_codes(is_in_item_column, codes, False)  # nor has an item of another column
        if len(codes) > len(self.transaction_indices):  # a row can count twice in an itemset, by two taxonomy groups
            check_total(np.abs(utilities).sum(dtype=np.float64), decimals=0)
        return build_index(transactions, codes, self.size, len(vocabulary), self.weights, utilities)

    def _get_negation_pairs(self, vocabulary: Vocabulary) -> list[tuple[I32, I32]]:
        """Return, for each negation in `vocabulary`, the transactions that contain it, and its code for each."""
        pairs = []
        for name, values, first_code in vocabulary.iter_columns():
            for value_code in range(values.plain_count, len(values)):
                value = values.array[value_code]
                if isinstance(value, Not) and name in self.source.columns:
                    transactions = np.flatnonzero(self.mark_transactions_with_item(name, value)).astype(np.int32)
                    pairs.append((transactions, np.full_like(transactions, first_code + value_code)))
        return pairs

    def to_frame(self, library: frames.FrameLibrary) -> frames.NativeFrame:
        """Return the selected rows, with their original values, as a data frame of `library`."""
        source = self.source
        rows = np.flatnonzero(self.data_row_mask)
        if source.frame is not None:
            frame = frames.export_rows(source.frame, rows, library)
            if frame is not None:
                added_columns = {name: source.get_column(name).decode_rows(rows) for name in source.added_columns}
                return frames.assign_columns(frame, added_columns, library)
        if not source.is_baskets:
            frame = frames.build_frame(
                {str(name): source.get_column(name).decode_rows(rows) for name in source.columns}, library
            )
            return frame.fill_nan(None) if library == "polars" else frame

        basket_indices = source.transaction_indices[rows].astype(np.int64)
        ids = basket_indices if source.basket_ids is None else source.basket_ids.decode_rows(basket_indices)
        columns = {TRANSACTION_COLUMN: ids, BASKET_COLUMN: source.get_column(None).decode_rows(rows)}
        if source.utilities is not None:
            columns["utility"] = source.utilities.take(rows).values
        return frames.build_frame(columns, library)


def _concatenate_pairs(pairs: list[tuple[I32, I32]]) -> tuple[I32, I32]:
    """Return the transactions and the codes of all `pairs`. A single pair of arrays is not copied."""
    if len(pairs) == 1:
        return pairs[0]
    empty = np.empty(0, np.int32)
    transactions = np.concatenate([empty, *(transactions for transactions, _ in pairs)])
    codes = np.concatenate([empty, *(codes for _, codes in pairs)])
    return transactions, codes


def are_disjoint_intervals(values: Labels) -> bool:
    """Return whether `values` are all intervals that do not overlap, so that a row gives at most one."""
    if not all(isinstance(value, Interval) for value in values.array):
        return False
    return all(lower.high <= higher.low for lower, higher in pairwise(values.array))


def _map_labels_to_items(labels: Labels, values: Labels, first_code: int) -> RaggedArray:
    """Return, for each of a column's `labels`, the codes of the item `values` that match it, from `first_code` on."""
    equal_labels = (
        labels.find_codes(values.values[: values.plain_count]) if values.plain_count else np.empty(0, np.int32)
    )
    is_in_column = equal_labels >= 0
    label_codes: list[Indices] = [equal_labels[is_in_column]]
    value_codes = [np.flatnonzero(is_in_column)]
    for value_code in range(values.plain_count, len(values)):
        test = values.array[value_code]
        if not isinstance(test, Not):
            matching_labels = labels.find_matching_codes(test)
            label_codes.append(matching_labels)
            value_codes.append(np.full(len(matching_labels), value_code))
    return RaggedArray.from_pairs(np.concatenate(label_codes), np.concatenate(value_codes) + first_code, len(labels))
