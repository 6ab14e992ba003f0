"""The conditions that one column offers to a search.

An atom is a bin, a label or a term of the column. A condition is a range of atoms, or the complement of one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.bins import create_bins, find_rounded_cuts
from rulealg.data.labels import Labels
from rulealg.data.targets import get_single_codes
from rulealg.data.view import View
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidValue
from rulealg.messages import Keyword
from rulealg.model.items import Interval, Item, Label, Missing, Not, Term, strip_negation
from rulealg_kernels.arrays import I32, I64, Bools

MAX_BINS = 256  # of one column, which then has 32,895 ranges


@dataclass(frozen=True, eq=False)
class SingleValuedAtoms:
    """The one atom of each transaction: that of transaction i is `atom_by_code[codes[i]]`.

    The last entry of `atom_by_code` is for a missing value. The attribute's `atom_count` stands for no atom.
    """

    codes: I32
    atom_by_code: Indices  # bytes where they suffice, because a column of floats has a label for each row


@dataclass(frozen=True, eq=False)
class SearchAttribute:
    """The conditions on one column, in the order of their items. The four arrays have an entry for each condition.

    Attributes
    ----------
    column : ColumnName
        The column.
    atom_count : int
        The number of its atoms.
    transaction_atoms : SingleValuedAtoms or RaggedArray
        The atom, or the atoms, of each transaction.
    create_value : callable
        Returns the item value that the atoms in `range(start_atom, stop_atom)` stand for.
    start_atoms, stop_atoms : I64
        The half-open range of atoms that each condition tests.
    exclusion_groups : I64
        A description has at most one condition of each group.
    is_negated : Bools
        Whether the condition is the complement of its range.
    """

    column: ColumnName
    atom_count: int
    transaction_atoms: SingleValuedAtoms | RaggedArray
    create_value: Callable[[int, int], Label]
    start_atoms: I64
    stop_atoms: I64
    exclusion_groups: I64
    is_negated: Bools

    @classmethod
    def from_atoms(
        cls,
        column: ColumnName,
        atom_count: int,
        transaction_atoms: SingleValuedAtoms | RaggedArray,
        create_value: Callable[[int, int], Label],
    ) -> SearchAttribute:
        """Return an attribute with one condition, in an exclusion group of its own, for each atom."""
        atoms = np.arange(atom_count)
        return cls(
            column,
            atom_count,
            transaction_atoms,
            create_value,
            start_atoms=atoms,
            stop_atoms=atoms + 1,
            exclusion_groups=atoms,
            is_negated=np.zeros(atom_count, np.bool_),
        )

    def __len__(self) -> int:
        return len(self.start_atoms)

    @property
    def is_single_valued(self) -> bool:
        """Whether no transaction has more than one atom."""
        return isinstance(self.transaction_atoms, SingleValuedAtoms)

    def create_item(self, index: int) -> Item:
        """Return the item for the condition at `index`."""
        value = self.create_value(int(self.start_atoms[index]), int(self.stop_atoms[index]))
        item = Item(self.column, value)
        return ~item if self.is_negated[index] else item

    def take(self, indices: Indices) -> SearchAttribute:
        """Return a copy with only the conditions at `indices`."""
        return replace(
            self,
            start_atoms=self.start_atoms[indices],
            stop_atoms=self.stop_atoms[indices],
            exclusion_groups=self.exclusion_groups[indices],
            is_negated=self.is_negated[indices],
        )

    def with_negations(self, mask: Bools) -> SearchAttribute:
        """Return a copy with the negations of the conditions that `mask` marks appended."""
        extended = self.take(np.append(np.arange(len(self)), np.flatnonzero(mask)))
        return replace(extended, is_negated=np.arange(len(extended)) >= len(self))


def build_attribute(
    view: View, column: ColumnName, bins: int | None, negations: bool, target_items: Sequence[Item]
) -> SearchAttribute:
    """Return the conditions on one column of `view`.

    Parameters
    ----------
    view : View
        The transactions.
    column : ColumnName
        The column.
    bins : int or None
        The number of bins for a numeric column that is not discretized. None makes each integer a label.
    negations : bool
        Whether to add the negation of each condition. If false, only the view's own negations are added.
    target_items : sequence of Item
        A condition that shares a label with one of these is left out.

    Raises
    ------
    InvalidValue
        If the column has more than `MAX_BINS` bins, or has fractional numbers while `bins` is None.
    """
    source_column = view.source.get_column(column)
    labels = source_column.labels
    if column is not None and column not in view.derived and source_column.is_numeric:
        if bins is not None:
            cuts = find_rounded_cuts(view, column, bins)
            view = view.with_derived_columns({column: create_bins(cuts, labels, column)})
        elif labels.has_fractions:
            raise InvalidValue(
                f"Column {column!r} holds fractional numbers, which seldom repeat.",
                parameter="bins",
                hint=t"Discretize it with {Keyword('bins')}, or leave it out with {Keyword('items')}.",
            )
    values, view_negations = _split_negations(view.get_item_values(column))
    derived_values = values.array[values.plain_count :].tolist()
    bin_count = sum(isinstance(value, Interval) for value in derived_values)
    if bin_count > MAX_BINS:
        raise InvalidValue(f"A subgroup search takes at most {MAX_BINS} bins in a column; {column!r} has {bin_count}.")

    has_taxonomy = any(isinstance(value, Term) for value in derived_values)
    codes = None if has_taxonomy else get_single_codes(view, column)
    if codes is None:
        attribute = _build_multi_valued_attribute(view, column, values, bin_count)
    else:
        attribute = _build_single_valued_attribute(column, labels, values, bin_count, codes)

    if target_items:
        is_target_label = indices_to_mask(find_item_labels(target_items, labels), len(labels))
        # If the values are the labels, then condition i tests label i.
        is_excluded = is_target_label if values is labels else _mark_overlapping(attribute, labels, is_target_label)
        attribute = attribute.take(np.flatnonzero(~is_excluded))
    if negations:
        return attribute.with_negations(_mark_distinct_negations(attribute, bin_count))
    if view_negations:
        is_requested = [(~attribute.create_item(index)).value in view_negations for index in range(len(attribute))]
        return attribute.with_negations(np.array(is_requested, np.bool_))
    return attribute


def find_item_labels(items: Sequence[Item], labels: Labels) -> Indices:
    """Return the codes of the `labels` that match one of `items`, ignoring any negation."""
    codes = [labels.find_matching_codes(strip_negation(item.value)) for item in items]
    return np.concatenate([np.empty(0, np.intp), *codes])


def _split_negations(values: Labels) -> tuple[Labels, set[Not]]:
    """Return the `values` that are not negations, and the negations, which sort last."""
    negations = {value for value in values.array[values.plain_count :].tolist() if isinstance(value, Not)}
    if negations:
        values = Labels(values.array[: len(values) - len(negations)])
    return values, negations


def _list_ranges(bin_count: int, atom_count: int) -> tuple[I64, I64]:
    """Return the starts and stops of every proper range of the first `bin_count` atoms, then of each other atom."""
    starts, stops = np.triu_indices(bin_count + 1, 1)
    is_proper = stops - starts < bin_count
    other_atoms = np.arange(bin_count, atom_count)
    return np.append(starts[is_proper], other_atoms), np.append(stops[is_proper], other_atoms + 1)


def _create_range_value(values: Labels, start: int, stop: int) -> Label:
    """Return `values[start]` for a range of one atom, and otherwise the interval that spans the range's bins."""
    if stop - start == 1:
        return values.array[start] if values.array.dtype == object else values.values[start]
    first_bin = values.array[start]
    last_bin = values.array[stop - 1]
    return Interval(first_bin.low, last_bin.high, first_bin.closed_low, last_bin.closed_high)


def _build_single_valued_attribute(
    column: ColumnName, labels: Labels, values: Labels, bin_count: int, codes: I32
) -> SearchAttribute:
    """Return an attribute whose atoms are `values`, where transaction i has the label `codes[i]`."""
    atom_count = len(values)
    atom_by_code: Indices = np.full(len(labels) + 1, atom_count, np.uint8 if atom_count < 256 else np.int32)
    if values.plain_count == len(labels):
        atom_by_code[:-1] = np.arange(len(labels))
    elif values.plain_count:  # a loaded view may have fewer items than labels
        atom_by_code[labels.find_codes(values.array[: values.plain_count].tolist())] = np.arange(values.plain_count)
    for atom in range(values.plain_count, atom_count):
        value = values.array[atom]
        atom_by_code[-1 if isinstance(value, Missing) else labels.find_matching_codes(value)] = atom

    transaction_atoms = SingleValuedAtoms(codes, atom_by_code)
    create_value = partial(_create_range_value, values)
    if not bin_count:
        return SearchAttribute.from_atoms(column, atom_count, transaction_atoms, create_value)
    start_atoms, stop_atoms = _list_ranges(bin_count, atom_count)
    return SearchAttribute(
        column,
        atom_count,
        transaction_atoms,
        create_value,
        start_atoms,
        stop_atoms,
        exclusion_groups=np.zeros(len(start_atoms), np.int64),  # two ranges intersect in another range
        is_negated=np.zeros(len(start_atoms), np.bool_),
    )


def _build_multi_valued_attribute(view: View, column: ColumnName, values: Labels, bin_count: int) -> SearchAttribute:
    """Return an attribute for a column in which a transaction may have several `values`.

    Such a transaction would count twice in a sum over bins, so each range of bins is an atom of its own.
    """
    if bin_count:
        ranges = zip(*_list_ranges(bin_count, len(values)))
        values = Labels.from_values(_create_range_value(values, start, stop) for start, stop in ranges)
    row_items = view.get_row_items(Vocabulary.from_columns({column: values}))
    transactions = np.concatenate([view.transaction_indices[rows] for rows, _ in row_items])
    atoms = np.concatenate([codes for _, codes in row_items])
    has_atom = atoms >= 0
    transaction_atoms = RaggedArray.from_pairs(transactions[has_atom], atoms[has_atom], view.size)
    return SearchAttribute.from_atoms(column, len(values), transaction_atoms, partial(_create_range_value, values))


def _mark_overlapping(attribute: SearchAttribute, labels: Labels, label_mask: Bools) -> Bools:
    """Return a mask of the conditions that match one of the `labels` that `label_mask` marks."""
    values = (attribute.create_item(index).value for index in range(len(attribute)))
    return np.array([label_mask[labels.find_matching_codes(value)].any() for value in values], np.bool_)


def _mark_distinct_negations(attribute: SearchAttribute, bin_count: int) -> Bools:
    """Return a mask of the conditions whose negation is not equivalent to another condition of `attribute`."""
    atoms = attribute.transaction_atoms
    if not isinstance(atoms, SingleValuedAtoms):
        return np.ones(len(attribute), np.bool_)
    is_binary = attribute.atom_count == 2
    if atoms.codes.min(initial=0) < 0:
        # A missing value satisfies every negation, so the two atoms are complements only if one of them is "missing".
        missing_has_atom = atoms.atom_by_code[-1] != attribute.atom_count
        return np.full(len(attribute), not (is_binary and missing_has_atom))
    if bin_count:  # the complement of a range that includes the first or the last bin is a range
        return (attribute.start_atoms > 0) & (attribute.stop_atoms < bin_count)
    return np.full(len(attribute), not is_binary)
