"""Recommend the head items of the rules whose body a basket contains."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, pairwise
from typing import cast

import numpy as np

import rulealg_kernels as kernels
from rulealg.algebra.encoding import EncodedPatterns, add_tuple_columns, bind_to_view
from rulealg.algebra.sorting import sort_table, validate_top_k
from rulealg.algebra.table import PatternTable
from rulealg.arrays.ragged import (
    RaggedArray,
    compute_offsets,
    compute_stable_order,
    indices_to_mask,
    pack_pairs,
    split_by_work,
)
from rulealg.arrays.trie import Trie
from rulealg.data.backend import DatabaseProtocol, get_memory_view
from rulealg.data.having import apply_having
from rulealg.data.source import create_unknown_column_error
from rulealg.data.vocabulary import ColumnName, Vocabulary
from rulealg.errors import InvalidType, InvalidValue, format_names
from rulealg.measures.base import Measure
from rulealg.model.items import Interval, Label, get_label_type, is_missing, item, matches_transaction
from rulealg.model.patterns import Itemset, itemset
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, Ragged

_EMPTY_ENTRY = np.iinfo(np.int64).max  # in the kernel's output, after a basket's last recommendation
_COST_PER_KERNEL_CALL = 1 << 18  # the cost of a basket is about the square of its size


class Recommender:
    """Ranks each item by the first applicable rule that has it in its head.

    Parameters
    ----------
    rules : PatternTable
        The rules.
    by : Measure or str
        The measure that orders them.
    """

    def __init__(self, rules: PatternTable, by: Measure | str) -> None:
        self._rules = sort_table(rules, by)

    @cached
    def _basket_index(self) -> _RecommendationIndex:
        """An index in the rules' own item codes, which serves every single basket."""
        itemsets = self._rules.itemsets
        return _RecommendationIndex(EncodedPatterns(itemsets.vocabulary, itemsets.sets, self._rules.sides))

    def recommend_for_basket(self, basket: Iterable[Label], k: int | None) -> list[Label]:
        """Return up to `k` labels for a basket: labels, items, or a mapping from columns to values."""
        if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
            raise InvalidType(f'basket must be a list of labels, such as ["milk"]; got {basket!r:.80}.')
        having = self._rules.proviso.having
        if having is not None:
            raise InvalidValue(f"A list of labels cannot be tested for having={having}. Pass a Database instead.")
        codes = _encode_basket(_convert_to_itemset(basket), self._basket_index.vocabulary)
        return self._basket_index.recommend_labels(RaggedArray.from_lists([sorted(codes)]), k)[0]

    def recommend_for_database(self, db: DatabaseProtocol, k: int | None) -> list[list[Label]]:
        """Return up to `k` labels for each transaction of `db`."""
        reject_clustered_rules(self._rules)
        db = add_tuple_columns(db, self._rules.column_names)
        view = apply_having(get_memory_view(db, "recommend()"), self._rules.proviso.having)
        index = _RecommendationIndex(bind_to_view(self._rules, view))
        return index.recommend_labels(view.get_index(index.vocabulary).get_baskets(), k)


def reject_clustered_rules(rules: PatternTable) -> None:
    """Raise `InvalidValue` if `rules` apply to clusters, and so not to the transactions of a database."""
    if rules.proviso.cluster_by:
        raise InvalidValue("The body of each of these rules lies in one cluster. Pass the labels of one cluster.")


class HeadRanker:
    """A trie of the distinct bodies of sorted rules, with a list of entries for each body.

    An entry packs the rank of a rule and the code of one of its head items, so lower entries are better.

    Parameters
    ----------
    sets : RaggedArray
        The itemsets of the rules.
    sides : tuple of int32 arrays
        The index in `sets` of each body and of each head, best rule first.
    item_count : int
        The number of item codes.

    Attributes
    ----------
    head_codes : array
        The distinct items of the heads.
    """

    def __init__(self, sets: RaggedArray, sides: tuple[I32, ...], item_count: int) -> None:
        body_indices, head_indices = sides
        heads = sets.take(head_indices)
        entry_ranks = heads.row_indices
        entry_bodies = body_indices[entry_ranks]
        distinct_bodies, entry_counts = np.unique(entry_bodies, return_counts=True)
        used_codes = np.append(sets.take(distinct_bodies).values, heads.values)

        self.item_count = item_count
        self.head_codes = np.unique(heads.values)
        self._entries = pack_pairs(entry_ranks, heads.values)[compute_stable_order(entry_bodies)]
        self._entry_offsets = compute_offsets(entry_counts)
        self._body_trie = Trie(sets, distinct_bodies)
        self._is_item_used = indices_to_mask(used_codes, item_count)

    def map_recommendations[Result](
        self, baskets: RaggedArray, k: int | None, consume: Callable[[slice, RaggedArray], Result | None]
    ) -> list[Result]:
        """Find the best `k` items for each of `baskets`, or all of them for None, a batch at a time.

        `consume` is called on several threads, with a span of `baskets` and a row of item codes for each, best first.
        Its results other than None are returned in order.
        """
        max_count = len(self.head_codes) if k is None else min(validate_top_k(k, "k"), len(self.head_codes))
        baskets = baskets.select_marked(self._is_item_used)

        def process_batch(span: slice) -> Iterator[Result | None]:
            yield consume(span, self._recommend_batch(baskets, span, max_count))

        costs = (baskets.sizes + 8) ** 2
        batches = split_by_work(costs, int(costs.sum()) // _COST_PER_KERNEL_CALL + 1)
        return ExecutionContext().map_tasks(process_batch, batches)

    def _recommend_batch(self, baskets: RaggedArray, span: slice, max_count: int) -> RaggedArray:
        """Return up to `max_count` item codes for each of `baskets[span]`, from one kernel call."""
        best_entries = np.full((span.stop - span.start, max_count), _EMPTY_ENTRY)
        if max_count:
            batch = Ragged(baskets.offsets[span.start : span.stop + 1], baskets.values)
            item_flags = np.zeros(self.item_count, np.bool_)
            node_stack, cursor_stack = np.empty((2, baskets.sizes[span].max() + 2), np.int64)
            kernels.trie.select_recommendations(
                self._body_trie.tree,
                self._entry_offsets,
                self._entries,
                batch,
                max_count,
                best_entries.ravel(),
                item_flags,
                node_stack,
                cursor_stack,
            )
        is_filled = best_entries != _EMPTY_ENTRY
        return RaggedArray.from_sizes(is_filled.sum(axis=1), best_entries[is_filled] & kernels.trie.ITEM_MASK)


class _RecommendationIndex:
    """A `HeadRanker` with the labels of its items."""

    def __init__(self, rules: EncodedPatterns) -> None:
        self.vocabulary = rules.vocabulary
        self._ranker = HeadRanker(rules.sets, rules.sides, len(rules.vocabulary))
        self._label_by_code = {code: rules.vocabulary[code].value for code in self._ranker.head_codes.tolist()}

    def recommend_labels(self, baskets: RaggedArray, k: int | None) -> list[list[Label]]:
        """Return for each of `baskets`, given as item codes, its best `k` labels, or all of them for None."""
        return list(chain.from_iterable(self._ranker.map_recommendations(baskets, k, self._decode_batch)))

    def _decode_batch(self, span: slice, recommendations: RaggedArray) -> list[list[Label]]:
        labels = list(map(self._label_by_code.__getitem__, recommendations.values.tolist()))
        return [labels[start:end] for start, end in pairwise(recommendations.offsets.tolist())]


def _convert_to_itemset(basket: Iterable[Label]) -> Itemset:
    """Return the items of a basket, without missing values. A dict or a pandas row maps columns to values."""
    if hasattr(basket, "keys") and all(isinstance(key, str) for key in basket.keys()):  # noqa: SIM118
        row = cast(Mapping[str, Label], basket)
        return itemset([item(column, value) for column, value in row.items() if not is_missing(value)])
    return itemset([label for label in basket if not is_missing(label)])


def _encode_basket(basket: Itemset, vocabulary: Vocabulary) -> set[int]:
    """Return the codes of the items whose test `basket` passes.

    A label that no rule has is ignored, but a basket whose labels are all of another type raises `InvalidType`.
    """
    binned_columns = [
        name
        for name, labels in vocabulary.columns
        if any(isinstance(test, Interval) for test in labels.array[labels.plain_count :])
    ]
    _validate_basket_columns(basket, vocabulary, binned_columns)

    codes = {vocabulary.find_code(basket_item) for basket_item in basket} - {-1}
    for name, labels, first_code in vocabulary.iter_columns():
        values = [basket_item.value for basket_item in basket if basket_item.column in (name, None)]
        test_indices = range(labels.plain_count, len(labels))
        codes.update(first_code + index for index in test_indices if matches_transaction(labels.array[index], values))

    rule_kinds = {kind for _, labels in vocabulary.columns for kind in labels.kinds}
    if binned_columns:
        rule_kinds.add("number")
    if not codes and rule_kinds and basket and rule_kinds.isdisjoint(map(get_label_type, basket.labels)):
        raise InvalidType(f"The basket's labels, {basket}, are of another type than the rules'. Convert one side.")
    return codes


def _validate_basket_columns(basket: Itemset, vocabulary: Vocabulary, binned_columns: list[ColumnName]) -> None:
    """Raise if the basket names only unknown columns, or has a value that cannot be assigned to a binned column."""
    rule_columns = dict(vocabulary.columns)
    basket_columns = {basket_item.column for basket_item in basket} - {None}
    if basket_columns and rule_columns and basket_columns.isdisjoint(rule_columns):
        raise create_unknown_column_error(min(map(str, basket_columns)), rule_columns)
    for basket_item in basket:
        is_number = get_label_type(basket_item.value) == "number"
        if is_number and basket_item.column is None and len(binned_columns) > 1:
            raise InvalidValue(
                f"{basket_item} could be in any of {format_names(binned_columns)}. Pass a dict from columns to values."
            )
        if not is_number and basket_item.column in binned_columns and vocabulary.find_code(basket_item) < 0:
            raise InvalidType(
                f"Column {basket_item.column!r} is discretized into intervals, but the basket has "
                f"{basket_item.value!r} in it."
            )
