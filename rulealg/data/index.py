"""Transactions encoded over one vocabulary, and the counting of patterns in them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, Self

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.ragged import RaggedArray, compute_stable_order, indices_to_mask, pack_pairs, split_by_work
from rulealg.arrays.types import Indices
from rulealg.data.labels import lookup_codes
from rulealg.errors import InvalidValue
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.lazy import cached
from rulealg_kernels.arrays import I32, I64, U32, U64, Bools
lazy from rulealg_kernels.covers import AnchoredPatterns
lazy from rulealg_kernels.index import IndexLayout

MAX_CELLS = 2**31 - 2  # the items of all transactions, plus one header for each transaction

_WORDS_PER_TASK = 1 << 22  # a few milliseconds of matching patterns
_BITS_PER_WORD = 64
_WORDS_PER_ANCHOR_ROW = 100  # the cost of copying one transaction into a bit matrix, in word operations


class BaseIndex(Protocol):
    """Item and pattern counts over one vocabulary: the part of an index that needs no rows in this process."""

    @property
    def counts(self) -> I64:
        """The weighted count of each item, indexed by code."""

    @property
    def codes(self) -> I32:
        """The code of each rank. Items are ranked by count or, with utilities, by transaction-weighted utility."""

    @property
    def ranks(self) -> I32:
        """The rank of each code."""

    @property
    def n(self) -> int:
        """The weighted number of transactions."""

    @property
    def max_transaction_size(self) -> int:
        """The number of items in the largest transaction."""

    @property
    def size_histogram(self) -> I64:
        """The unweighted number of transactions of each size, from 0."""

    def project_on_items(self, codes: I32, is_dropped: Bools) -> Self:
        """Return the index of the transactions that contain all of `codes`, without the items in mask `is_dropped`."""

    def count_patterns(
        self,
        sets: RaggedArray,
        bodies: I32 | None = None,
        heads: I32 | None = None,
        *,
        context: ExecutionContext | None = None,
    ) -> I64:
        """Return the weighted number of transactions that contain each pattern.

        Parameters
        ----------
        sets : RaggedArray
            Non-empty itemsets, as item codes.
        bodies : ndarray of int32, optional
            For each pattern, the index in `sets` of its first side. By default each set is a pattern.
        heads : ndarray of int32, optional
            For each pattern, the index in `sets` of its second side, if the patterns have two.
        context : ExecutionContext, optional
            The threads to use.
        """

    def compute_utilities(self, sets: RaggedArray, bodies: I32 | None = None, heads: I32 | None = None) -> I64:
        """Return the utility of each pattern, in fixed-point units. The parameters are those of `count_patterns`."""


class MatchBuffers(NamedTuple):
    """The scratch arrays of these names of `kernels.covers.match_patterns`."""

    block: U32
    slots: U32
    slot_items: I32
    words: U64


class _MatchResult(NamedTuple):
    totals: I64  # the count or utility of each pattern
    is_marked: Bools  # for each cell; empty in the modes that only sum


class Index:
    """Transactions in memory, laid out for the kernels both by transaction and by item. It implements `BaseIndex`.

    Attributes
    ----------
    layout : IndexLayout
        The cells (for each transaction a header, then the ranks of its items) and each item's occurrences.
    codes : ndarray of int32
        The code of each rank.
    counts : ndarray of int64
        The weighted count of each code.
    size : int
        The unweighted number of transactions.
    weights : ndarray of int64 or None
        The weight of each transaction.
    utilities : ndarray of int64
        The utility of each cell in fixed-point units, or an empty array.
    """

    def __init__(
        self, layout: IndexLayout, header_positions: U32, codes: I32, counts: I64, weights: I64 | None, utilities: I64
    ) -> None:
        self.layout = layout
        self.codes = codes
        self.counts = counts
        self.size = len(header_positions)
        self.weights = weights
        self.utilities = utilities
        self._header_positions = header_positions

    @cached
    def ranks(self) -> I32:
        """The rank of each code."""
        return invert_ranking(self.codes)

    @cached
    def n(self) -> int:
        """The weighted number of transactions."""
        return self.size if self.weights is None else int(self.weights.sum())

    @cached
    def _transaction_cells(self) -> RaggedArray:
        """The cells of each transaction, as signed integers: a negative header, then item ranks."""
        offsets = _get_cell_offsets(self._header_positions, self.layout)
        return RaggedArray(offsets, self.layout.cells.view(np.int32))

    @property
    def offsets(self) -> I64:
        """The position among the cells of each transaction's header, and then of the closing header."""
        return self._transaction_cells.offsets

    @property
    def sizes(self) -> I64:
        """The number of items in each transaction."""
        return self._transaction_cells.sizes - 1

    @cached
    def max_transaction_size(self) -> int:
        """The number of items in the largest transaction."""
        return int(self.sizes.max(initial=0))

    @property
    def size_histogram(self) -> I64:
        """The unweighted number of transactions of each size, from 0."""
        return np.bincount(self.sizes)

    def get_baskets(self) -> RaggedArray:
        """Return the item codes of each transaction, in ascending order."""
        cells = self._transaction_cells
        values = cells.values[:-1]  # without the closing header
        is_item = values >= 0
        return RaggedArray.from_pairs(cells.row_indices[is_item], self.codes[values[is_item]], self.size)

    def get_basket_utilities(self) -> I64:
        """Return the utility of each value of `get_baskets`, in fixed-point units."""
        cells = self._transaction_cells
        item_positions = np.flatnonzero(cells.values >= 0)
        keys = pack_pairs(cells.row_indices[item_positions], self.codes[cells.values[item_positions]])
        return self.utilities[item_positions[np.argsort(keys)]]

    def get_tid_list(self, code: int) -> Indices:
        """Return the indices of the transactions that contain item `code` (its tid-list)."""
        rank = self.ranks[code]
        start, stop = self.layout.occurrence_offsets[rank : rank + 2]
        headers = self.layout.cells[self.layout.occurrences[start:stop]]
        return headers - np.uint32(kernels.index.HEADER_FLAG)

    def intersect_tid_lists(self, codes: Indices) -> Indices:
        """Return the indices of the transactions that contain all of `codes`."""
        transactions = self.get_tid_list(codes[0]) if len(codes) else np.arange(self.size)
        for code in codes[1:]:
            has_item = indices_to_mask(self.get_tid_list(code), self.size)
            transactions = transactions[has_item[transactions]]
        return transactions

    def project_transactions(self, transactions: Indices, is_dropped: Bools) -> Index:
        """Return the index of some `transactions`, without the items whose codes are true in `is_dropped`."""
        cells = self._transaction_cells.take(transactions)
        code_by_rank = np.where(is_dropped[self.codes], np.int32(-1), self.codes)
        codes = lookup_codes(code_by_rank, np.maximum(cells.values, -1))  # a header becomes -1, which is skipped
        weights = None if self.weights is None else self.weights[transactions]
        return build_index(cells.row_indices, codes, len(transactions), len(self.codes), weights)

    def project_on_items(self, codes: I32, is_dropped: Bools) -> Index:
        """Return the index of the transactions that contain all of `codes`, without the items in mask `is_dropped`."""
        return self.project_transactions(self.intersect_tid_lists(codes), is_dropped)

    def count_patterns(
        self,
        sets: RaggedArray,
        bodies: I32 | None = None,
        heads: I32 | None = None,
        *,
        context: ExecutionContext | None = None,
    ) -> I64:
        """Return the weighted number of transactions that contain each pattern; see `BaseIndex.count_patterns`."""
        if bodies is None:
            bodies = np.arange(len(sets), dtype=np.int32)
        if heads is not None:
            return self._match_patterns(kernels.covers.COUNT, sets, bodies, heads, context).totals
        first_items = sets.values[sets.offsets[bodies]]
        counts = self.counts[first_items]  # final for the sets of one item
        has_several_items = sets.sizes[bodies] > 1
        result = self._match_patterns(kernels.covers.COUNT, sets, bodies[has_several_items], None, context)
        counts[has_several_items] = result.totals
        return counts

    def compute_utilities(self, sets: RaggedArray, bodies: I32 | None = None, heads: I32 | None = None) -> I64:
        """Return the utility of each pattern, in fixed-point units. The parameters are those of `count_patterns`."""
        if bodies is None:
            bodies = np.arange(len(sets), dtype=np.int32)
        return self._match_patterns(kernels.covers.SUM_UTILITY, sets, bodies, heads).totals

    def mark_matching_transactions(
        self, sets: RaggedArray, bodies: I32, heads: I32 | None = None, *, violate: bool = False
    ) -> Bools:
        """Return a mask of the transactions that match at least one pattern.

        A transaction matches if it contains the pattern's body and its head or, with `violate`, its body but not its
        head. The other parameters are those of `count_patterns`.
        """
        mode = kernels.covers.VIOLATE if violate else kernels.covers.SATISFY
        return self._match_patterns(mode, sets, bodies, heads).is_marked[self._header_positions]

    def create_explainer(self, sets: RaggedArray, bodies: I32, heads: I32 | None = None) -> Callable[[I32, I32], Bools]:
        """Return a function from arrays of transaction indices and item codes to a mask of the explained pairs.

        A pair is explained if the item is in the body of a pattern that the transaction contains. The parameters are
        those of `count_patterns`.
        """
        cells = self._transaction_cells
        result = self._match_patterns(kernels.covers.EXPLAIN, sets, bodies, heads)
        explained_positions = np.flatnonzero(result.is_marked)
        explained_keys = pack_pairs(cells.row_indices[explained_positions], cells.values[explained_positions])
        padded_keys = np.append(explained_keys, -1)  # the last entry answers a search past the end
        padded_ranks = np.append(self.ranks, len(self.ranks))  # the last entry is for the code -1

        def mark_explained(transactions: I32, codes: I32) -> Bools:
            keys = pack_pairs(transactions, padded_ranks[codes])
            is_explained: Bools = padded_keys[np.searchsorted(explained_keys, keys)] == keys
            return is_explained

        return mark_explained

    def anchor_patterns(
        self, sets: RaggedArray, bodies: I32, heads: I32 | None, *, violate: bool
    ) -> tuple[AnchoredPatterns, Indices]:
        """Return the patterns in ranks and sorted by anchor, and the original index of each.

        With `violate`, only the items of the body are required. In `heads`, `len(sets)` stands for no head.
        """
        # An empty set is appended, as the head of the patterns that have none.
        ranked_sets = RaggedArray(np.append(sets.offsets, sets.offsets[-1]), self.ranks[sets.values])
        if heads is None:
            heads = np.full_like(bodies, len(sets))
        # A pattern's anchor is its rarest required item: only that item's transactions are examined.
        rarest_ranks = np.append(np.maximum.reduceat(ranked_sets.values, sets.offsets[:-1]), np.int32(0))
        anchors = rarest_ranks[bodies]
        if not violate:
            anchors = np.maximum(anchors, rarest_ranks[heads])
        order = compute_stable_order(anchors)
        return AnchoredPatterns(ranked_sets.ragged, bodies[order], heads[order], anchors[order]), order

    def _match_patterns(
        self, mode: int, sets: RaggedArray, bodies: I32, heads: I32 | None, context: ExecutionContext | None = None
    ) -> _MatchResult:
        """Run the matching kernel in `mode` on all patterns, in parallel tasks of even estimated work."""
        context = context or ExecutionContext()
        totals = np.zeros(len(bodies), np.int64)
        is_marked = np.zeros(len(self.layout.cells) if mode >= kernels.covers.SATISFY else 0, np.bool_)
        if not len(bodies):
            return _MatchResult(totals, is_marked)

        patterns, order = self.anchor_patterns(sets, bodies, heads, violate=mode == kernels.covers.VIOLATE)

        def match_span(span: slice) -> Iterator[None]:
            self._run_match_kernel(mode, patterns, span, _MatchResult(totals, is_marked))
            yield

        context.map_tasks(match_span, self.split_patterns(mode, patterns))
        totals[order] = totals.copy()
        return _MatchResult(totals, is_marked)

    def split_patterns(self, mode: int, patterns: AnchoredPatterns) -> list[slice]:
        """Return ranges of `patterns` that each take a few milliseconds to match in a `mode` of `kernels.covers`."""
        work = self._estimate_match_work(mode, patterns, np.diff(patterns.sets.offsets))
        return split_by_work(work, int(work.sum()) // _WORDS_PER_TASK + 1)

    def allocate_match_buffers(self, patterns: AnchoredPatterns) -> MatchBuffers:
        """Return the scratch arrays that one thread needs to match `patterns`."""
        max_item_count = min(len(self.ranks), len(patterns.sets.values))  # of the patterns that share an anchor
        max_bitset_count = 2 * max_item_count + 8 + self.layout.weight_bit_count
        return MatchBuffers(
            block=np.empty(_BITS_PER_WORD * kernels.covers.MAX_BITSET_WORDS, np.uint32),
            slots=np.zeros(len(self.ranks), np.uint32),
            slot_items=np.empty(max_item_count, np.int32),
            words=np.empty(max_bitset_count * kernels.covers.MAX_BITSET_WORDS, np.uint64),
        )

    def _estimate_match_work(self, mode: int, patterns: AnchoredPatterns, set_sizes: I64) -> I64:
        """Return the approximate number of word operations for each of `patterns`, which are sorted by anchor."""
        row_counts = np.diff(self.layout.occurrence_offsets)[patterns.anchors]
        rows_per_operation = 1 if mode == kernels.covers.SUM_UTILITY else _BITS_PER_WORD
        pattern_sizes = set_sizes[patterns.bodies] + set_sizes[patterns.heads]
        work: I64 = (row_counts // rows_per_operation + 8) * (pattern_sizes + 2)
        is_first_of_anchor = np.append(True, patterns.anchors[1:] != patterns.anchors[:-1])
        work += _WORDS_PER_ANCHOR_ROW * row_counts * is_first_of_anchor
        return work

    def _run_match_kernel(self, mode: int, patterns: AnchoredPatterns, span: slice, result: _MatchResult) -> None:
        """Allocate the kernel's scratch arrays, and add the patterns in `span` to `result`."""
        block, slots, slot_items, words = self.allocate_match_buffers(patterns)
        utility_count = (
            (len(slot_items) + 1) * kernels.covers.UTILITY_BLOCK_ROWS if mode == kernels.covers.SUM_UTILITY else 0
        )
        block_utilities = np.empty(utility_count, np.int64)
        kernels.covers.match_patterns(
            self.layout,
            patterns,
            mode,
            span.start,
            span.stop,
            block,
            slots,
            slot_items,
            words,
            result.totals,
            result.is_marked,
            self.utilities,
            block_utilities,
        )


def build_index(
    transactions: I32,
    codes: I32,
    transaction_count: int,
    item_count: int,
    weights: I64 | None,
    utilities: I64 | None = None,
) -> Index:
    """Build an index from (transaction, item) pairs.

    Parameters
    ----------
    transactions, codes : ndarray of int32
        The transaction index and the item code of each pair. Each item's transactions must ascend. A pair may be
        repeated, and one with the code -1 is skipped.
    transaction_count, item_count : int
        The number of transactions, and the size of the vocabulary.
    weights : ndarray of int64 or None
        The weight of each transaction.
    utilities : ndarray of int64, optional
        The utility of each pair. With it, items are ranked by transaction-weighted utility (TWU) and not by count.

    Raises
    ------
    InvalidValue
        If the pairs and the transactions together exceed `MAX_CELLS`.
    """
    if len(codes) + transaction_count > MAX_CELLS:
        raise InvalidValue(f"A database holds at most {MAX_CELLS:,} items and transactions together.")
    pair_transactions, pair_codes, row_counts = _deduplicate_pairs(transactions, codes, item_count)

    counts = row_counts
    if weights is not None:
        counts = np.bincount(pair_codes, weights[pair_transactions], item_count).astype(np.int64)
    scores = counts
    if utilities is not None:
        transaction_utilities = np.zeros(transaction_count, np.int64)
        np.add.at(transaction_utilities, transactions, np.maximum(utilities, 0) * (codes >= 0))
        scores = np.zeros(item_count, np.int64)
        np.add.at(scores, pair_codes, transaction_utilities[pair_transactions])
    ranked_codes = rank_by_score(scores)
    ranks = invert_ranking(ranked_codes)

    layout = IndexLayout(
        cells=np.empty(len(pair_codes) + transaction_count + 1, np.uint32),
        occurrences=np.empty(len(pair_codes), np.uint32),
        occurrence_offsets=np.append(0, row_counts[ranked_codes]),
        weights=np.empty(0, np.int64) if weights is None else weights,
        weight_bit_count=0 if weights is None else int(weights.max(initial=1)).bit_length(),
    )
    # The kernel reads each transaction's header from this array, and replaces it with the header's position.
    header_positions = np.arange(
        kernels.index.HEADER_FLAG, kernels.index.HEADER_FLAG + transaction_count, dtype=np.uint32
    )
    cursors = np.empty(transaction_count, np.uint32)
    kernels.index.build_layout(pair_transactions, pair_codes, ranks, header_positions, cursors, layout)

    cell_utilities = np.zeros(0 if utilities is None else len(layout.cells), np.int64)
    if utilities is not None:
        offsets = _get_cell_offsets(header_positions, layout)
        cell_by_rank = np.empty(item_count, np.uint32)
        kernels.index.scatter_values(
            transactions, codes, utilities, ranks, offsets, layout.cells, cell_by_rank, cell_utilities
        )
    return Index(layout, header_positions, ranked_codes, counts, weights, cell_utilities)


def rank_by_score(scores: I64) -> I32:
    """Return the item codes in descending order of `scores`. Ties are in the order of the codes."""
    return np.argsort(-scores, kind="stable").astype(np.int32)


def invert_ranking(ranked_codes: I32) -> I32:
    """Return the rank of each code, given the code of each rank."""
    ranks = np.empty(len(ranked_codes), np.int32)
    ranks[ranked_codes] = np.arange(len(ranked_codes))
    return ranks


def _deduplicate_pairs(transactions: I32, codes: I32, item_count: int) -> tuple[U32, U32, I64]:
    """Return the transactions and codes of the distinct pairs that have an item, and each item's number of pairs."""
    pair_transactions = np.empty(len(codes), np.uint32)
    pair_codes = np.empty(len(codes), np.uint32)
    last_transactions = np.full(item_count, -1, np.int32)
    row_counts = np.zeros(item_count, np.int64)
    pair_count = kernels.index.deduplicate_pairs(
        transactions, codes, pair_transactions, pair_codes, last_transactions, row_counts
    )
    return pair_transactions[:pair_count], pair_codes[:pair_count], row_counts


def _get_cell_offsets(header_positions: U32, layout: IndexLayout) -> I64:
    """Return `header_positions`, followed by the position of the layout's closing header."""
    return np.append(header_positions.astype(np.int64), len(layout.cells) - 1)
