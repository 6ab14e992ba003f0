"""Convert between pattern objects and item codes, and between the codes of a table and those of a database."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable, deduplicate_sets
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import RaggedArray, indices_to_mask
from rulealg.data.backend import DatabaseProtocol, get_view
from rulealg.data.having import with_tuple_columns
from rulealg.data.matching import resolve_pattern_items, validate_labels
from rulealg.data.view import BaseView
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidValue
from rulealg.expressions.provisos import EMPTY_PROVISO, Proviso
from rulealg.model.items import Item
from rulealg.model.patterns import Itemset, Pattern, Rule
from rulealg.model.subgroups import Subgroup
from rulealg_kernels.arrays import I32


class EncodedPatterns(NamedTuple):
    """Patterns without counts. Pattern i consists of the itemsets `sets[side[i]]`, in the codes of `vocabulary`."""

    vocabulary: Vocabulary
    sets: RaggedArray
    sides: tuple[I32, ...]


def connect_database(db: DatabaseProtocol) -> AbstractContextManager[object]:
    """Return a context in which operations on `db` share one connection. Raises `InvalidType` for a non-database."""
    get_view(db)
    return db.backend.connect()


def add_tuple_columns[Db: DatabaseProtocol](db: Db, column_names: Iterable[ColumnName]) -> Db:
    """Return `db` with a derived column for each of `column_names` that names a tuple of its columns."""
    view = get_view(db)
    extended_view = with_tuple_columns(view, column_names)
    return db if extended_view is view else db.with_view(extended_view)


def get_sides(pattern: Pattern) -> tuple[Itemset, ...]:
    """Return the body and head of a rule, the description of a subgroup, or an itemset itself."""
    if isinstance(pattern, Rule):
        return pattern.body, pattern.head
    if isinstance(pattern, Subgroup):
        return (pattern.description,)
    assert isinstance(pattern, Itemset)
    return (pattern,)


def get_proviso(pattern: Pattern) -> Proviso:
    """Return the conditions of a rule, or `EMPTY_PROVISO` for a pattern without any."""
    return (pattern.proviso or EMPTY_PROVISO) if isinstance(pattern, Rule) else EMPTY_PROVISO


def encode_items(items: list[Item], indices: Sequence[int] | slice, length: int) -> tuple[Vocabulary, I32]:
    """Return a vocabulary of `items`, and an array of `length` with their codes at `indices` and -1 elsewhere."""
    vocabulary = Vocabulary.from_items(items)
    code_by_item = {item: code for code, item in enumerate(vocabulary)}
    codes = np.full(length, -1, np.int32)
    codes[indices] = [code_by_item[item] for item in items]
    return vocabulary, codes


def encode_patterns[Db: DatabaseProtocol](
    patterns: Sequence[Pattern], side_count: int, db: Db, *, strict: bool
) -> tuple[EncodedPatterns, Db]:
    """Encode pattern objects over the columns of a database.

    Parameters
    ----------
    patterns : sequence of Pattern
        Patterns of one type. Duplicates are kept.
    side_count : int
        The number of sides of that type.
    db : Database
        The database in which bare labels are resolved to items.
    strict : bool
        Whether a hand-written label that `db` never had raises `UnknownLabel`.

    Returns
    -------
    encoded : EncodedPatterns
        The patterns, in order.
    db : Database
        The database, with the tuple columns that the patterns use.
    """
    sides = [side for pattern in patterns for side in get_sides(pattern)]
    index_by_set = {items: index for index, items in enumerate(dict.fromkeys(side.items for side in sides))}
    if frozenset() in index_by_set:
        raise InvalidValue("A collection cannot contain an empty itemset.")
    index_by_item = {item: index for index, item in enumerate(frozenset().union(*index_by_set))}
    handwritten_items = frozenset().union(*{side.items for side in sides if side.is_handwritten})

    db = add_tuple_columns(db, {item.column for item in index_by_item})
    view = get_view(db)
    view.load_labels(handwritten_items)
    has_handwritten_pattern = any(pattern.is_handwritten for pattern in patterns)
    resolved_items = resolve_pattern_items(list(index_by_item), view, is_user_written=has_handwritten_pattern)
    if strict:
        validate_labels(sorted(resolved_items[index_by_item[item]] for item in handwritten_items), view)

    vocabulary, codes = encode_items(resolved_items, slice(None), len(resolved_items))
    unresolved_sets = RaggedArray.from_lists([[index_by_item[item] for item in items] for items in index_by_set])
    sets, new_indices = _recode_sets(unresolved_sets, codes)
    set_indices = new_indices[[index_by_set[side.items] for side in sides]]
    side_columns = tuple(set_indices[side::side_count].copy() for side in range(side_count))
    return EncodedPatterns(vocabulary.with_attributes(view.attributes), sets, side_columns), db


def bind_to_view(table: PatternTable, view: BaseView) -> EncodedPatterns:
    """Return the patterns of `table`, in order, with each item resolved to a column of `view`.

    The items get the attributes of `view`, and keep those of their own that it lacks.
    """
    vocabulary = table.itemsets.vocabulary.with_attributes(view.attributes)
    if all(name in view.source.columns and view.get_item_values(name) is labels for name, labels in vocabulary.columns):
        return EncodedPatterns(vocabulary, table.itemsets.sets, table.sides)
    itemsets, sides = table.itemsets.compact(table.sides)
    used_codes = np.flatnonzero(indices_to_mask(itemsets.sets.values, len(vocabulary))).tolist()
    items = [vocabulary[code] for code in used_codes]
    resolved_items = resolve_pattern_items(items, view)
    if resolved_items == items:
        return EncodedPatterns(vocabulary, itemsets.sets, sides)
    resolved_vocabulary, new_codes = encode_items(resolved_items, used_codes, len(vocabulary))
    new_names = {item.column: resolved.column for item, resolved in zip(items, resolved_items)}
    attributes = view.attributes | table.itemsets.vocabulary.attributes.rename_columns(new_names)
    resolved_vocabulary = resolved_vocabulary.with_attributes(attributes)
    sets, new_indices = _recode_sets(itemsets.sets, new_codes)
    return EncodedPatterns(resolved_vocabulary, sets, tuple(new_indices[side] for side in sides))


def bind_to_database(table: PatternTable, db: DatabaseProtocol) -> EncodedPatterns:
    """Return the patterns of `table`, in order, with each item resolved to a column of `db` or a tuple of them."""
    return bind_to_view(table, with_tuple_columns(get_view(db), table.column_names))


def _recode_sets(sets: RaggedArray, new_codes: I32) -> tuple[RaggedArray, I32]:
    """Return the distinct sets after each code is mapped by `new_codes`, and the index among them of each of `sets`."""
    return deduplicate_sets(RaggedArray.from_pairs(sets.row_indices, new_codes[sets.values], len(sets)))


def find_itemsets(table: ItemsetTable, itemsets: Iterable[Itemset]) -> I32:
    """Return the index in `table` of each of `itemsets`, or -1."""
    code_lists = [sorted(set(map(table.vocabulary.find_code, itemset.items))) for itemset in itemsets]
    return table.trie.find_rows(RaggedArray.from_lists(code_lists))


def decode_side(table: ItemsetTable, indices: I32) -> Iterator[Itemset]:
    """Return an `Itemset` for each of `indices` into `table`. Equal indices share one object."""
    index_list = indices.tolist()
    distinct_indices = list(dict.fromkeys(index_list))
    sets = table.sets.take(np.array(distinct_indices))
    items = list(map(table.vocabulary.__getitem__, sets.values.tolist()))
    itemset_by_index = {
        index: Itemset(frozenset(items[start:end]), is_side=True)
        for index, (start, end) in zip(distinct_indices, pairwise(sets.offsets.tolist()))
    }
    return map(itemset_by_index.__getitem__, index_list)
