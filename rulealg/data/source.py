"""The rows that a database and all its views share, and the validation of column names and weights."""

from collections.abc import Callable, Collection, Container, Mapping
from dataclasses import dataclass, field, replace
from os import urandom

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import compute_stable_order
from rulealg.arrays.types import Indices
from rulealg.data.ingest.frames import Frame, is_label_column
from rulealg.data.labels import EncodedColumn
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue, UnknownColumn, format_names, suggest_names
from rulealg.messages import Keyword
from rulealg.model.items import Label
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64

type ColumnNames = str | Collection[str] | None
"""An argument that names one column, several, or the default ones."""

type LazyColumn = EncodedColumn | Callable[[], EncodedColumn]
"""A column, or the function that encodes it on first use."""

BASKET_COLUMN = "item"  # the name that users see for the only column of baskets, whose key is None
TRANSACTION_COLUMN = "transaction"  # the name of the ids of baskets, once they are a table
MAX_TOTAL_WEIGHT = 2**53  # of all transactions together, so that a count is exact as a float

_IDENTITY_BYTES = 16
_ROW_IDENTITY_BYTES = 8  # the prefix of an identity that stays the same when columns are added


@dataclass(frozen=True, eq=False)
class Source:
    """Rows, each of which belongs to one transaction.

    Every transaction has a row: an empty basket has one placeholder row whose item is missing.

    Attributes
    ----------
    columns : mapping
        Each column by name. Baskets have the single name None.
    transaction_indices : ndarray of int32
        The transaction index of each row.
    transaction_count : int
        The number of transactions.
    keys : tuple of str
        The columns by which a long table is grouped.
    item_columns : tuple or None
        The columns to mine by default, or None if that is ambiguous.
    missing_item_columns : frozenset
        The columns in which a missing value is an item.
    weights : ndarray of int64 or None
        The multiplicity of each transaction.
    utilities : FixedPointArray or None
        The utility of each row, which belongs to the row's value in the only item column.
    basket_ids : EncodedColumn or None
        The identifier of each basket, if baskets have any.
    frame : narwhals.DataFrame or None
        A copy of the user's data frame, from which rows are exported.
    notes : tuple of str
        What loading skipped or changed.
    identity : bytes
        A random identifier, which copies and pickles share.
    added_columns : tuple of str
        The columns that were added or replaced after loading, whose values `frame` does not have.
    has_excluded_labels : bool
        Whether labels, attributes or notes may come from rows that were excluded when this source was copied.
    """

    columns: Mapping[ColumnName, LazyColumn]
    transaction_indices: I32
    transaction_count: int
    keys: tuple[str, ...] = ()
    item_columns: tuple[ColumnName, ...] | None = None
    missing_item_columns: frozenset[ColumnName] = frozenset()
    weights: I64 | None = None
    utilities: FixedPointArray | None = None
    basket_ids: EncodedColumn | None = None
    frame: Frame | None = None
    notes: tuple[str, ...] = ()
    identity: bytes = field(default_factory=lambda: urandom(_IDENTITY_BYTES))
    added_columns: tuple[str, ...] = ()
    has_excluded_labels: bool = False
    _encoded: dict[ColumnName, EncodedColumn] = field(default_factory=dict, init=False)

    @property
    def is_baskets(self) -> bool:
        """Whether the data is baskets of labels, and not a table with named columns."""
        return None in self.columns

    @cached
    def label_columns(self) -> tuple[ColumnName, ...]:
        """The columns of labels. Columns of lists or records are excluded, and can only be exported."""
        if self.frame is None:
            return tuple(self.columns)
        frame_columns = set(self.frame.columns).difference(self.added_columns)  # it lacks derived tuple columns too
        return tuple(
            name for name in self.columns if name not in frame_columns or is_label_column(self.frame, str(name))
        )

    @property
    def candidate_columns(self) -> tuple[ColumnName, ...]:
        """The item columns or, if those are ambiguous, all columns of labels except the keys."""
        return self.item_columns or tuple(name for name in self.label_columns if name not in self.keys)

    @cached
    def columns_by_relevance(self) -> tuple[tuple[ColumnName, ...], ...]:
        """The groups of columns in which a bare label is looked up, in order: item columns, others, and keys."""
        item_or_key_columns = {*self.candidate_columns, *self.keys}
        other_columns = tuple(name for name in self.label_columns if name not in item_or_key_columns)
        return self.candidate_columns, other_columns, self.keys

    def resolve_name(self, name: ColumnName) -> ColumnName:
        """Return the key in `columns` for a `name` that the user wrote, or raise UnknownColumn."""
        if name in self.columns:
            return name
        if self.is_baskets and name == BASKET_COLUMN:
            return None
        raise create_unknown_column_error(name, [BASKET_COLUMN] if self.is_baskets else self.columns)

    def resolve_names(self, names: ColumnNames) -> tuple[ColumnName, ...]:
        """Return the keys in `columns` for `names` or, if that is None, the item columns.

        Raises
        ------
        UnknownColumn
            If a column does not exist.
        InvalidValue
            If `names` is None and the item columns are ambiguous.
        """
        if names is not None:
            return tuple(map(self.resolve_name, as_column_names(names)))
        if self.item_columns is None:
            raise InvalidValue(
                t"Specify the item columns with {Keyword('items')} (or {Keyword('body')} and {Keyword('head')}): "
                t"{format_names(self.candidate_columns)}.",
                parameter="items",
            )
        return self.item_columns

    def get_column(self, name: ColumnName) -> EncodedColumn:
        """Return the column with the key `name`, which is encoded on first use."""
        if name not in self._encoded:
            column = self.columns[name]
            self._encoded.setdefault(name, column if isinstance(column, EncodedColumn) else column())
        return self._encoded[name]

    def cache_column(self, name: ColumnName, column: EncodedColumn) -> None:
        """Replace the cached encoding of a column, as a scanned table does when it has loaded more labels."""
        self._encoded[name] = column

    def with_columns(self, columns: Mapping[ColumnName, LazyColumn]) -> Source:
        """Return a source with the same identity and additional `columns`. No column is encoded again."""
        return replace(self, columns={**self.columns, **self._encoded, **columns})

    @cached
    def row_order(self) -> NDArray[np.intp] | None:
        """The row indices sorted by transaction, or None if the rows are already in that order."""
        is_unsorted = np.any(self.transaction_indices[1:] < self.transaction_indices[:-1])
        return compute_stable_order(self.transaction_indices) if is_unsorted else None

    def find_representative_rows(self) -> NDArray[np.intp]:
        """Return the index of one row of each transaction."""
        rows = np.empty(self.transaction_count, np.intp)
        rows[self.transaction_indices] = np.arange(len(self.transaction_indices))
        return rows

    def get_transaction_ids(self, transactions: Indices) -> list[Label]:
        """Return the identifiers of `transactions`: basket ids, keys (tuples if there are several), or positions."""
        if self.basket_ids is not None:
            return list(self.basket_ids.decode_rows(transactions).tolist())
        if not self.keys:
            return list(transactions.tolist())
        rows = self.find_representative_rows()[transactions]
        key_values = [
            list(map(column.labels.values.__getitem__, column.codes[rows].tolist()))
            for column in map(self.get_column, self.keys)
        ]
        return key_values[0] if len(key_values) == 1 else list(zip(*key_values))


def derive_identity(identity: bytes) -> bytes:
    """Return a new identity for a source with the same rows as that of `identity`, but other columns."""
    return identity[:_ROW_IDENTITY_BYTES] + urandom(_IDENTITY_BYTES - _ROW_IDENTITY_BYTES)


def have_same_rows(first_identity: bytes, second_identity: bytes) -> bool:
    """Return whether two identities are equal, or differ only by calls of `derive_identity`."""
    return first_identity[:_ROW_IDENTITY_BYTES] == second_identity[:_ROW_IDENTITY_BYTES]


def as_column_names(names: ColumnNames) -> tuple[str, ...]:
    """Return an argument that names zero, one or several columns as a tuple of distinct names."""
    if names is None:
        return ()
    if isinstance(names, str):
        return (names,)
    if not isinstance(names, Collection) or not all(isinstance(name, str) for name in names):
        raise InvalidType(f"Expected a column name or a list of names; got {names!r}.")
    return tuple(dict.fromkeys(names))


def make_unique_name(name: str, existing_names: Container[object]) -> str:
    """Return `name` with as many underscores appended as make it differ from all `existing_names`."""
    while name in existing_names:
        name += "_"
    return name


def as_placeholders(missing: Label) -> frozenset[Label]:
    """Return the labels that a `missing` argument declares to be missing values: none, one or several."""
    if missing is None:
        return frozenset()
    if isinstance(missing, Collection) and not isinstance(missing, str | bytes):
        return frozenset(missing)
    return frozenset([missing])


def as_weights(values: ArrayLike, transaction_count: int) -> I64:
    """Return `values` as weights, after checking that each transaction has a positive integer."""
    weights = np.asarray(values)
    if weights.shape != (transaction_count,):
        raise InvalidValue(
            f"Expected a weight for each of the {transaction_count:,} transactions; got {weights.size:,}.",
            parameter="weights",
        )
    if weights.dtype.kind not in "iuf":
        raise InvalidType("Weights must be integers, with none missing.", parameter="weights")
    is_valid = (weights >= 1) & (weights == np.floor(weights))
    if not is_valid.all():
        index = int(np.argmin(is_valid))
        raise InvalidValue(
            f"A weight must be an integer >= 1; number {index + 1:,} is {weights[index]}.", parameter="weights"
        )
    if weights.sum(dtype=np.float64) >= MAX_TOTAL_WEIGHT:
        raise InvalidValue("The weights must add up to less than 2**53.", parameter="weights")
    return weights.astype(np.int64)


def create_unknown_column_error(name: object, column_names: Collection[object]) -> UnknownColumn:
    """Return the error for a `name` that is not among `column_names`, with suggestions."""
    return UnknownColumn(f"There is no column {name!r}.", hint=suggest_names(name, column_names))
