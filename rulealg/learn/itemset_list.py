"""A list of itemsets over its own items, without a database or counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, indices_to_mask
from rulealg.arrays.types import Indices
from rulealg.data.vocabulary import Vocabulary
from rulealg.errors import InvalidValue
from rulealg.model.items import Item


@dataclass(frozen=True, eq=False)
class ItemsetList:
    """Itemsets in order. They may repeat or be empty, and `items` need not be sorted or distinct.

    Attributes
    ----------
    items : sequence of Item
        The items that the itemsets use.
    item_indices : RaggedArray
        For each itemset, the indices of its items in `items`.
    """

    items: Sequence[Item]
    item_indices: RaggedArray

    @classmethod
    def from_items(cls, itemsets: Iterable[Iterable[Item]]) -> Self:
        """Create a list from the items of each itemset."""
        indices: dict[Item, int] = {}
        item_indices = RaggedArray.from_lists(
            [[indices.setdefault(item, len(indices)) for item in itemset] for itemset in itemsets]
        )
        return cls(list(indices), item_indices)

    @classmethod
    def from_single_items(cls, items: Iterable[Item]) -> Self:
        """Create a list with a one-item itemset for each of `items`."""
        return cls.from_items([item] for item in items)

    @classmethod
    def from_codes(cls, items: Sequence[Item] | Vocabulary, codes: RaggedArray) -> Self:
        """Create a list from indices into `items`, and drop the items that no itemset uses."""
        is_used = indices_to_mask(codes.values, len(items))
        return cls(
            [items[code] for code in np.flatnonzero(is_used).tolist()],
            codes.recode_values(compute_new_indices(is_used)),
        )

    @classmethod
    def from_side(cls, table: PatternTable, side_index: int) -> Self:
        """Create a list from one side of patterns. Side 0 is the itemsets, the bodies or the descriptions.

        Raises
        ------
        InvalidValue
            If the patterns are rules with conditions, which their items alone do not determine.
        """
        if table.proviso:
            raise InvalidValue(f"Rules that were mined under conditions cannot be applied to rows: {table.proviso}.")
        return cls.from_codes(table.itemsets.vocabulary, table.itemsets.sets.take(table.sides[side_index]))

    def __len__(self) -> int:
        return len(self.item_indices)

    def get_items(self, index: int) -> list[Item]:
        """Return the items of the itemset at `index`."""
        return [self.items[item_index] for item_index in self.item_indices[index]]

    def take_itemsets(self, indices: Indices) -> Self:
        """Return the itemsets at `indices`, with only their own items."""
        return self.from_codes(self.items, self.item_indices.take(indices))

    def __add__(self, other: ItemsetList) -> ItemsetList:
        shifted_indices = RaggedArray(other.item_indices.offsets, other.item_indices.values + np.int32(len(self.items)))
        return ItemsetList([*self.items, *other.items], RaggedArray.concat([self.item_indices, shifted_indices]))
