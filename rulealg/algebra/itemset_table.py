"""The distinct itemsets that the patterns of a table consist of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulealg.arrays.fixed_point import FixedPointArray
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask
from rulealg.arrays.trie import Trie
from rulealg.arrays.types import Indices
from rulealg.data.vocabulary import Vocabulary
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64


@dataclass(frozen=True, eq=False)
class ItemsetTable:
    """Distinct, nonempty itemsets with their counts. An index into the table identifies an itemset.

    Attributes
    ----------
    vocabulary : Vocabulary
        The item of each code.
    sets : RaggedArray
        The item codes of each itemset, in ascending order.
    counts : int64 array
        The weighted number of transactions that contain each itemset.
    utilities : FixedPointArray or None
        The utility of each itemset, if it is already known.
    """

    vocabulary: Vocabulary
    sets: RaggedArray
    counts: I64
    utilities: FixedPointArray | None = None

    def __len__(self) -> int:
        return len(self.counts)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the arrays without the cached values that are derived from them."""
        return ItemsetTable, (
            self.vocabulary,
            RaggedArray(self.sets.offsets, self.sets.values),
            self.counts,
            self.utilities,
        )

    @staticmethod
    def concat(tables: Sequence[ItemsetTable]) -> ItemsetTable:
        """Concatenate tables that have the same vocabulary and no itemset in common.

        The result has utilities only if all of `tables` have them.
        """
        known_utilities = [table.utilities for table in tables if table.utilities is not None]
        utilities = None
        if len(known_utilities) == len(tables):
            units = np.concatenate([part.units for part in known_utilities])
            utilities = FixedPointArray(units, known_utilities[0].decimal_places)
        sets = RaggedArray.concat([table.sets for table in tables])
        counts = np.concatenate([table.counts for table in tables])
        return ItemsetTable(tables[0].vocabulary, sets, counts, utilities)

    @property
    def nbytes(self) -> int:
        """The size of the arrays: the item codes, and for each itemset an offset, a count and any utility."""
        bytes_per_itemset = 16 if self.utilities is None else 24
        return self.sets.values.nbytes + len(self) * bytes_per_itemset

    @cached
    def trie(self) -> Trie:
        """A prefix tree of `sets`, for lookups and subset queries."""
        return Trie(self.sets)

    def take(self, indices: Indices) -> ItemsetTable:
        """Return the itemsets at `indices`."""
        utilities = None if self.utilities is None else self.utilities.take(indices)
        return ItemsetTable(self.vocabulary, self.sets.take(indices), self.counts[indices], utilities)

    def compact(self, sides: tuple[I32, ...]) -> tuple[ItemsetTable, tuple[I32, ...]]:
        """Return only the itemsets that one or two index arrays refer to, and those arrays with the new indices."""
        side_indices = [side.astype(np.intp) for side in sides]  # converted once, and not by each indexing
        is_used = indices_to_mask(side_indices[0], len(self))
        is_used[side_indices[-1]] = True
        if is_used.all():
            return self, sides
        new_indices = compute_new_indices(is_used)
        return self.take(is_used.nonzero()[0]), tuple(map(new_indices.take, side_indices))

    def drop_unused(self, sides: tuple[I32, ...]) -> tuple[ItemsetTable, tuple[I32, ...]]:
        """Return the same as `compact`, with the unused items also dropped from the vocabulary."""
        table, sides = self.compact(sides)
        is_used = indices_to_mask(table.sets.values, len(table.vocabulary))
        vocabulary = table.vocabulary.select_items(is_used)
        return replace(table, vocabulary=vocabulary, sets=table.sets.recode_values(compute_new_indices(is_used))), sides

    def append_itemsets(self, sets: RaggedArray, counts: I64) -> ItemsetTable:
        """Return these itemsets followed by `sets`, which must be new and in the same codes."""
        return ItemsetTable.concat([self, ItemsetTable(self.vocabulary, sets, counts)])

    def recode_sets(self, vocabulary: Vocabulary) -> RaggedArray:
        """Return `sets` in the codes of `vocabulary`, with -1 for an item that it lacks."""
        if vocabulary is self.vocabulary or vocabulary == self.vocabulary:
            return self.sets
        return self.sets.recode_values(vocabulary.translate_codes(self.vocabulary))

    def find_indices(self, other: ItemsetTable) -> I32:
        """Return the index in this table of each itemset of `other`, or -1."""
        if other is self:
            return np.arange(len(self), dtype=np.int32)
        return self.trie.find_rows(other.recode_sets(self.vocabulary))

    def merge_itemsets(self, other: ItemsetTable) -> tuple[ItemsetTable, I32]:
        """Return these itemsets followed by the new ones of `other`, and the index there of each itemset of `other`."""
        indices = self.find_indices(other)
        missing_indices = np.flatnonzero(indices < 0)
        if len(missing_indices) == 0:
            attributes = self.vocabulary.attributes | other.vocabulary.attributes
            vocabulary = self.vocabulary.with_attributes(attributes)
            return self if vocabulary is self.vocabulary else replace(self, vocabulary=vocabulary), indices
        indices[missing_indices] = np.arange(len(self), len(self) + len(missing_indices))
        vocabulary = self.vocabulary | other.vocabulary
        recoded_tables = [
            replace(table, vocabulary=vocabulary, sets=table.recode_sets(vocabulary))
            for table in (self, other.take(missing_indices))
        ]
        return ItemsetTable.concat(recoded_tables), indices


def deduplicate_sets(sets: RaggedArray) -> tuple[RaggedArray, I32]:
    """Return the distinct rows of `sets` in order of first occurrence, and the index among them of each row."""
    first_indices = Trie(sets).first_equal_rows
    is_first = first_indices == np.arange(len(sets))
    return sets.take(np.flatnonzero(is_first)), compute_new_indices(is_first)[first_indices]
