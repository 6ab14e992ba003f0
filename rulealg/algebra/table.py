"""Columnar storage of patterns with their counts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypedDict, Unpack

import numpy as np

from rulealg.algebra import leaves, subrules
from rulealg.algebra.baseline import RuleBaseline, defines_baseline, needs_baseline
from rulealg.algebra.history import History, TransactionSample
from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.algebra.measuring import ConditionalCounts, apply_statistic, find_contingency_measure
from rulealg.algebra.provenance import NO_PROVENANCE, Provenance, Ranking, merge_provenance
from rulealg.algebra.search_space import SearchSpace
from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import RaggedArray, pack_pairs
from rulealg.arrays.types import Array, Indices, Numbers
from rulealg.data.attribute_values import attach_item_columns
from rulealg.data.backend import DatabaseProtocol
from rulealg.data.index import BaseIndex
from rulealg.data.labels import EncodedColumn
from rulealg.data.view import BaseView
from rulealg.data.vocabulary import ColumnName
from rulealg.errors import InvalidType, InvalidValue, NoData
from rulealg.expressions.nodes import Node
from rulealg.expressions.provisos import EMPTY_PROVISO, Proviso
from rulealg.measures.base import Measure
from rulealg.measures.counts import Counts
from rulealg.messages import Call
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import F64, I32, I64, Bools

# A table drops its unused itemsets beyond this many, so that a pass over them costs no more than one over the rows.
_MAX_ITEMSETS_PER_CELL = 4
_MAX_EXTRA_ITEMSETS = 64


@dataclass(frozen=True)
class DatabaseFingerprint:
    """The size and identity of a database, which stand in for it in a saved or pickled table.

    Attributes
    ----------
    transaction_count : int
        The weighted number of transactions.
    identity : bytes
        The identity of the database's view.
    excluded_count : int
        The weighted number of transactions that fail a `having` condition that was applied to the view.
    source_identity : bytes or None
        The identity of the view's source, if the view has only some of its rows.
    """

    transaction_count: int
    identity: bytes
    excluded_count: int = 0
    source_identity: bytes | None = None


class ProvenanceFields(TypedDict, total=False):
    """The fields of `Provenance`, as keyword arguments."""

    search_space: SearchSpace | None
    baseline: RuleBaseline | None
    history: History
    ranking: Ranking | None


class PatternTable:
    """An immutable table of distinct patterns: itemsets if it has one side, and rules if it has two.

    Row i consists of the itemsets `itemsets.sets[side[i]]`, one for each side.

    Parameters
    ----------
    itemsets : ItemsetTable
        The distinct itemsets that the sides refer to, with their counts. Some may be unused.
    sides : tuple of int32 arrays
        For each side, the index in `itemsets` of each row's itemset.
    counts : int64 array
        The weighted number of transactions in which each pattern holds.
    data : Database or DatabaseFingerprint
        The database that the counts are from, or its fingerprint if the table was saved or pickled.
    proviso : Proviso
        The conditions under which the rules hold.
    provenance : Provenance
        How the patterns were selected.
    """

    shows_column_names: ClassVar[bool] = False
    """Whether an item is displayed with its column even if all items are from one column."""

    def __init__(
        self,
        itemsets: ItemsetTable,
        sides: tuple[I32, ...],
        counts: I64,
        data: DatabaseProtocol | DatabaseFingerprint,
        proviso: Proviso = EMPTY_PROVISO,
        provenance: Provenance = NO_PROVENANCE,
    ) -> None:
        if len(itemsets) > _MAX_ITEMSETS_PER_CELL * len(sides) * len(counts) + _MAX_EXTRA_ITEMSETS:
            itemsets, sides = itemsets.compact(sides)
        self.itemsets = itemsets
        self.sides = sides
        self.counts = counts
        self.data = data
        self.proviso = proviso
        self.provenance = provenance

    @staticmethod
    def from_itemsets(itemsets: ItemsetTable, data: DatabaseProtocol | DatabaseFingerprint) -> PatternTable:
        """Return a table with a row for each of `itemsets`, in order."""
        return PatternTable(itemsets, (np.arange(len(itemsets), dtype=np.int32),), itemsets.counts, data)

    def __len__(self) -> int:
        return len(self.counts)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle what `save` writes: no transaction, and no itemset or label that the rows do not use."""
        itemsets, sides = self.detach_itemsets()
        return PatternTable, (itemsets, sides, self.counts, self.create_fingerprint(), self.proviso, self.provenance)

    def __copy__(self, memo: object = None) -> Self:
        return self

    __deepcopy__ = __copy__

    # Schema

    @property
    def noun(self) -> str:
        """The name of one row in messages: "itemset", "rule" or "subgroup"."""
        return "itemset" if len(self.sides) == 1 else "rule"

    @property
    def side_names(self) -> tuple[str, ...]:
        """The name of each of `sides`."""
        return ("itemset",) if len(self.sides) == 1 else ("body", "head")

    @property
    def column_names(self) -> list[ColumnName]:
        """The columns of the data that the items are from."""
        return [name for name, _ in self.itemsets.vocabulary.columns]

    @property
    def default_sort_measure(self) -> str:
        """The measure to sort by if the user names none."""
        return self.display_measures[0] if len(self.sides) == 1 else "confidence"

    @property
    def display_measures(self) -> tuple[str, ...]:
        """The measures that a printed table shows."""
        if len(self.sides) == 1:
            return ("count", "support") if self.itemsets.utilities is None else ("utility", "count", "support")
        return ("count", "support", "confidence", "lift") if self.has_baseline else ("count", "support", "confidence")

    @property
    def export_measures(self) -> tuple[str, ...]:
        """The measures to export if the user names none."""
        if len(self.sides) == 2 and self.has_baseline:
            return (*self.display_measures, "leverage", "conviction")
        return self.display_measures

    def resolve_export_measures(self, measures: Iterable[Measure | str] | None) -> list[Measure | str]:
        """Return the validated `measures`, which may be a single one, or `export_measures` for None."""
        if measures is None:
            return list(self.export_measures)
        if isinstance(measures, str | Measure):
            measures = [measures]
        return [self.validate_measure(measure) for measure in measures]

    def get_text_columns(self) -> dict[str, EncodedColumn]:
        """Return the columns of text, by name, to show between the sides and the measures."""
        return {}

    # The database

    @property
    def is_bound(self) -> bool:
        """Whether the table holds its database, and not only the fingerprint."""
        return not isinstance(self.data, DatabaseFingerprint)

    @property
    def database(self) -> DatabaseProtocol:
        """The database that the counts are from. Raises `NoData` if the table is not bound."""
        if isinstance(self.data, DatabaseFingerprint):
            raise NoData(f"These {self.noun}s are not bound to a Database.", hint=t"Use {Call('.on', 'db')}.")
        return self.data

    @property
    def view(self) -> BaseView:
        """The view of `database`."""
        return self.database.backend.view

    @property
    def transaction_count(self) -> int:
        """The weighted number of transactions in the database."""
        return self.data.transaction_count if isinstance(self.data, DatabaseFingerprint) else self.data.backend.view.n

    @property
    def data_identity(self) -> bytes:
        """A digest that is equal for tables that were counted on the same rows."""
        return self.data.identity if isinstance(self.data, DatabaseFingerprint) else self.view.identity

    def create_fingerprint(self) -> DatabaseFingerprint:
        """Return what a saved or pickled table keeps of its database."""
        if isinstance(self.data, DatabaseFingerprint):
            return self.data
        view = self.view
        source_identity = None if view.source.identity == view.identity else view.source.identity
        return DatabaseFingerprint(view.n, view.identity, source_identity=source_identity)

    def detach_itemsets(self) -> tuple[ItemsetTable, tuple[I32, ...]]:
        """Return what a saved or pickled table keeps of its itemsets and their attributes, and the sides into those."""
        itemsets = self.itemsets
        if self.is_bound:
            itemsets = replace(itemsets, vocabulary=attach_item_columns(itemsets.vocabulary, self.view))
        return itemsets.drop_unused(self.sides)

    def get_index(self) -> BaseIndex:
        """Return the database's index of the table's items, to count other itemsets with."""
        self.require_unpaired("A measure of subpatterns")
        return self.database.backend.apply_having(self.proviso.having).get_index(self.itemsets.vocabulary)

    # Provenance

    @cached
    def sample(self) -> TransactionSample:
        """The transactions of the database, to test whether another database overlaps it."""
        if isinstance(self.data, DatabaseFingerprint):
            return TransactionSample(self.data.identity, self.data.source_identity or self.data.identity)
        if not self.data.backend.is_in_memory:  # assume that it has all rows of its source
            return TransactionSample(self.view.source.identity, self.view.source.identity)
        return TransactionSample.from_view(self.view.require_rows("Comparing databases"))

    def describe_as_candidates(self) -> SearchSpace:
        """Return the search space of these patterns on a database that had no part in selecting them."""
        return SearchSpace(candidate_count=len(self))

    def get_count_columns(self) -> list[Numbers]:
        """Return the columns that depend on the database. If two databases give equal ones, they may be copies."""
        return [self.counts, *(self.itemsets.counts[side] for side in self.sides)]

    # Copies

    def replace(
        self,
        *,
        itemsets: ItemsetTable | None = None,
        sides: tuple[I32, ...] | None = None,
        counts: I64 | None = None,
        data: DatabaseProtocol | DatabaseFingerprint | None = None,
        proviso: Proviso | None = None,
        provenance: Provenance | None = None,
    ) -> Self:
        """Return a copy in which the given constructor arguments are replaced."""
        return type(self)(
            self.itemsets if itemsets is None else itemsets,
            self.sides if sides is None else sides,
            self.counts if counts is None else counts,
            self.data if data is None else data,
            self.proviso if proviso is None else proviso,
            self.provenance if provenance is None else provenance,
        )

    def with_provenance(self, **fields: Unpack[ProvenanceFields]) -> Self:
        """Return a copy in which the given fields of `provenance` are replaced."""
        return self.replace(provenance=replace(self.provenance, **fields))

    def compact(self) -> Self:
        """Return the same rows without the itemsets that none of them uses."""
        itemsets, sides = self.itemsets.compact(self.sides)
        return self.replace(itemsets=itemsets, sides=sides)

    # Row operators

    def take(self, indices: Indices | slice) -> Self:
        """Return the rows at `indices`, which must be distinct."""
        sides = tuple([_take_copy(side, indices) for side in self.sides])
        counts = _take_copy(self.counts, indices)
        return type(self)(self.itemsets, sides, counts, self.data, self.proviso, self.provenance.take(indices))

    def filter(self, mask: Bools) -> Self:
        """Return the rows for which `mask` is true."""
        return self.take(mask.nonzero()[0])

    def drop_duplicates(self) -> Self:
        """Return the first row of each distinct pattern, in order. Only a table under construction has duplicates."""
        _, first_indices = np.unique(self.compute_row_keys(), return_index=True)
        return self.take(np.sort(first_indices))

    def concat(self, other: Self) -> Self:
        """Return these rows followed by those of `other`, which has the same database and no pattern in common."""
        itemsets, new_indices = self.itemsets.merge_itemsets(other.itemsets)
        sides = tuple(
            np.concatenate([side, new_indices[other_side]]) for side, other_side in zip(self.sides, other.sides)
        )
        return type(self)(
            itemsets,
            sides,
            np.concatenate([self.counts, other.counts]),
            self.data if self.is_bound else other.data,
            self.proviso if len(self) else other.proviso,
            merge_provenance(self, other),
        )

    def isin(self, other: Self) -> Bools:
        """Return a mask of the rows whose pattern is also in `other`."""
        return other.contains_keys(self.compute_keys_in(other))

    # Keys

    @property
    def head_indices(self) -> I32:
        """For each row, a number that identifies its head. A row is identified by its first side and this number."""
        return self.sides[-1]

    def compute_row_keys(self) -> I64:
        """Return an integer for each row, equal only for equal patterns of this table."""
        return pack_pairs(self.sides[0], self.head_indices)

    def compute_keys_in(self, other: Self) -> I64:
        """Return the key that each row would have in `other`. It is negative if `other` lacks one of its sides."""
        new_indices = other.itemsets.find_indices(self.itemsets)
        return pack_pairs(new_indices[self.sides[0]], new_indices[self.sides[-1]])

    def compute_item_order_keys(self) -> I64:
        """Return a key for each row that sorts side by side: the smaller itemset first, then the earlier items."""
        ranks = self.itemsets.sets.ranks
        return pack_pairs(ranks[self.sides[0]], ranks[self.sides[-1]])

    def contains_keys(self, keys: I64) -> Bools:
        """Return a mask of the `keys` that are among `compute_row_keys()`."""
        is_present: Bools = self._sorted_keys[np.searchsorted(self._sorted_keys, keys)] == keys
        return is_present

    @cached
    def _sorted_keys(self) -> I64:
        """The row keys in ascending order, then a sentinel that keeps a binary search in bounds."""
        return np.append(np.sort(self.compute_row_keys()), np.iinfo(np.int64).max)

    # Columns

    def get_sides(self, side_name: str | None) -> tuple[I32, ...]:
        """Return the side called `side_name` in a tuple, or all sides if no name is given."""
        if not side_name:
            return self.sides
        if side_name not in self.side_names:
            raise _create_requires_rules_error(side_name)
        return (self.sides[self.side_names.index(side_name)],)

    def sum_over_sides(self, itemset_values: Array, side_name: str | None) -> Array:
        """Return for each row the sum of `itemset_values`, which has an entry for each itemset, over `get_sides`."""
        first, *others = (itemset_values.take(side) for side in self.get_sides(side_name))
        return sum(others, first)

    def merge_sides(self) -> RaggedArray:
        """Return the item codes of each row: the union of its sides."""
        side_sets = [self.itemsets.sets.take(side) for side in self.sides]
        if len(side_sets) == 1:
            return side_sets[0]
        row_indices = np.concatenate([sets.row_indices for sets in side_sets])
        codes = np.concatenate([sets.values for sets in side_sets])
        return RaggedArray.from_pairs(row_indices, codes, len(self))

    def to_itemset_table(self) -> ItemsetTable:
        """Return the first side of each row, in row order. The table must hold itemsets, so that they are distinct."""
        return self.itemsets.take(self.sides[0])

    # Measures

    def require_unpaired(self, operation: str) -> None:
        """Raise `InvalidValue`, which names `operation`, if a rule can fail in a transaction with all its items."""
        if self.proviso.is_paired:
            raise InvalidValue(
                f"{operation} assumes that a rule holds wherever its items occur together, but these rules have "
                f"conditions: {self.proviso}.",
                hint="Use support or confidence.",
            )

    def validate_measure[Expression](self, expression: Expression) -> Expression:
        """Return a measure, its name or a predicate unchanged, after checking that it is defined under `proviso`."""
        if self.proviso.is_paired and (name := find_contingency_measure(expression)):
            self.require_unpaired(f"The measure {name}")
        return expression

    @property
    def has_baseline(self) -> bool:
        """Whether lift and the other comparisons with independence can be computed."""
        if not needs_baseline(self.proviso):
            return True
        return defines_baseline(self.proviso) and self.provenance.baseline is not None

    def as_counts(self) -> Counts:
        """Return the counts that a measure's formula reads."""
        if needs_baseline(self.proviso):
            return ConditionalCounts(self, self.proviso, self.provenance.baseline)
        # During a search under `having`, the condition is in the view and not yet in the proviso.
        excluded_count = (
            self.data.excluded_count if isinstance(self.data, DatabaseFingerprint) else self.view.excluded_count
        )
        if excluded_count:
            return ConditionalCounts(self, self.proviso, RuleBaseline(excluded_count))
        return Counts(self)

    def evaluate_leaf(self, node: Node) -> Array:
        """Return for each row the value of a leaf of a measure or a predicate that is not a formula."""
        return leaves.evaluate_leaf(node, self)

    def get_integers(self, name: str) -> I64:
        """Return a new array of "count" or "size", or of one side's, such as "body_count" or "head_size"."""
        if name == "count":
            return self.counts.copy()
        side_name, _, quantity = name.rpartition("_")
        itemset_values = self.itemsets.counts if quantity == "count" else self.itemsets.sets.sizes
        return self.sum_over_sides(itemset_values, side_name)

    def get_item_counts(self) -> tuple[I64, I64]:
        """Return the counts of the items of all rows, concatenated, and the offset at which each row's begin."""
        sets = self.merge_sides()
        return self.get_index().counts[sets.values], sets.offsets[:-1]

    def compute_fixed_point_utilities(self) -> FixedPointArray:
        """Return the exact utility of each row's items, summed over the transactions that contain them all."""
        if self.itemsets.utilities is not None and len(self.sides) == 1:
            return self.itemsets.utilities.take(self.sides[0])
        self.require_unpaired("Utility")
        view = self.database.backend.apply_having(self.proviso.having)
        index = view.get_index(self.itemsets.vocabulary, with_utilities=True)
        return FixedPointArray(index.compute_utilities(self.itemsets.sets, *self.sides), view.utilities.decimal_places)

    def compute_utilities(self) -> Numbers:
        """Return `compute_fixed_point_utilities()` as integers or floats."""
        return self.compute_fixed_point_utilities().values

    def compute_statistic(self, name: str, *columns: F64) -> F64:
        """Apply the statistical kernel called `name` to `columns`, element by element."""
        self.require_unpaired("A test of independence")
        return apply_statistic(name, *columns)

    def maximize_over_simpler(self, formula: Callable[[Counts], Array]) -> Array:
        """Return for each rule the maximum of `formula` over those with its head and a proper subset of its body."""
        if len(self.sides) == 1:
            raise _create_requires_rules_error("simpler rules")
        return subrules.maximize_over_subrules(self, formula)


def _create_requires_rules_error(missing_part: str) -> InvalidType:
    return InvalidType(
        f"An itemset has no {missing_part}, so this takes rules.", hint=t"Derive them with {Call('.rules', '')}."
    )


def _take_copy(array: Array, indices: Indices | slice) -> Array:
    """Return `array[indices]` as a new array, so that a small slice does not keep a large array alive."""
    return array[indices].copy() if isinstance(indices, slice) else array.take(indices)
