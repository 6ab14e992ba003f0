"""Find which rows contain which itemsets, one block of rows at a time."""

from collections.abc import Callable

import numpy as np
lazy from scipy.sparse import csr_matrix

import rulealg_kernels as kernels
from rulealg.algebra.encoding import add_tuple_columns
from rulealg.arrays.ragged import RaggedArray, compute_offsets, split_range
from rulealg.learn.arguments import check_allocation
from rulealg.learn.inputs import InputTable
from rulealg.learn.item_markers import BasketMarker, ColumnMarker
from rulealg.learn.itemset_list import ItemsetList
from rulealg.runtime.context import ExecutionContext
from rulealg.runtime.lazy import import_optional
from rulealg_kernels.arrays import F64, I32, I64

_MAX_BLOCK_ROWS = 1 << 14
_MAX_BLOCK_BITS = 1 << 26  # for the bitsets of all items
_VECTOR_ROWS = 512  # the kernels process a bitset in vectors of this many bits
_SPARSE_MATRIX_BYTES_PER_MATCH = 24


class ItemsetMatcher:
    """Itemsets that are bound to the rows of a table. A row here is a transaction.

    Attributes
    ----------
    itemsets : RaggedArray
        For each itemset, the indices of its items' bitsets in a block.
    row_count : int
        The number of rows, without weights.

    Raises
    ------
    UnknownColumn, InvalidType
        If the table lacks a column that an item tests, or has another type of values in it.
    """

    def __init__(self, itemsets: ItemsetList, table: InputTable) -> None:
        db = add_tuple_columns(table.db, {item.column for item in itemsets.items})
        if db is not table.db:
            table = InputTable(db)
        self._marker = (ColumnMarker if table.is_flat else BasketMarker)(itemsets.items, table)
        offsets = itemsets.item_indices.offsets.copy()  # kernels need a writable array, which a mapped pickle lacks
        self.itemsets = RaggedArray(offsets, self._marker.bitset_indices[itemsets.item_indices.values])
        self.row_count = table.view.size
        vectors_per_block = max(_MAX_BLOCK_BITS // (self._marker.bitset_count + 1) // _VECTOR_ROWS, 1)
        self._block_rows = split_range(self.row_count, min(vectors_per_block * _VECTOR_ROWS, _MAX_BLOCK_ROWS))

    def create_block(self, rows: slice) -> kernels.learn.matching.BitsetBlock:
        """Return the bitset of each item over `rows`, with all of those rows active."""
        row_count = rows.stop - rows.start
        bitset_count = self._marker.bitset_count
        vector_count = max((row_count + _VECTOR_ROWS - 1) // _VECTOR_ROWS, 1)
        word_count = vector_count * _VECTOR_ROWS // 64
        words = np.zeros((bitset_count + 2) * word_count, np.uint64)
        block = kernels.learn.matching.BitsetBlock(words, word_count, active_offset=bitset_count * word_count)
        active_bytes = np.packbits(np.ones(row_count, np.bool_), bitorder="little")
        words[block.active_offset :].view(np.uint8)[: len(active_bytes)] = active_bytes
        self._marker.mark_items(rows, block)
        return block

    def _map_blocks[Result](self, process_rows: Callable[[slice], Result | None]) -> list[Result]:
        """Call `process_rows` on the rows of each block, in threads. Return the results other than None, in order."""
        return ExecutionContext(progress=False).map_tasks(lambda rows: [process_rows(rows)], self._block_rows)

    def find_first_matches(self) -> I32:
        """Return the index of the first itemset that each row contains, or the number of itemsets if there is none."""
        first_matches = np.full(self.row_count, len(self.itemsets), np.int32)

        def match_block(rows: slice) -> None:
            block = self.create_block(rows)
            kernels.learn.matching.find_first_matches(block, self.itemsets.ragged, first_matches[rows])

        self._map_blocks(match_block)
        return first_matches

    def count_matches(self) -> I64:
        """Return the number of rows that contain each itemset, ignoring the rows' weights."""
        return sum(self._map_blocks(self._count_block_matches), np.zeros(len(self.itemsets), np.int64))

    def _count_block_matches(self, rows: slice) -> I64:
        counts = np.empty(len(self.itemsets), np.int64)
        kernels.learn.matching.count_matches(self.create_block(rows), self.itemsets.ragged, counts)
        return counts

    def map_scores[Result](
        self, votes: F64, process_scores: Callable[[F64], Result], *, use_maximum: bool = False
    ) -> list[Result]:
        """Sum the votes of the itemsets that each row contains, and process the sums block by block.

        Parameters
        ----------
        votes : ndarray of shape (itemsets, classes)
            The vote of each itemset for each class.
        process_scores : callable
            Takes the scores of one block, of shape (classes, rows), and may overwrite them.
        use_maximum : bool
            A score is the highest vote instead of the sum.

        Returns
        -------
        list
            The result for each block. A table without rows has one empty block.
        """
        class_count = votes.shape[1]
        itemset_indices, class_indices = np.nonzero(votes)
        vote_classes = RaggedArray.from_sizes(np.bincount(itemset_indices, minlength=len(votes)), class_indices)
        vote_weights = votes[itemset_indices, class_indices]

        def score_block(rows: slice) -> Result:
            scores = np.zeros((class_count, rows.stop - rows.start))
            kernels.learn.matching.accumulate_votes(
                self.create_block(rows), self.itemsets.ragged, vote_classes.ragged, vote_weights, use_maximum, scores
            )
            return process_scores(scores)

        return self._map_blocks(score_block) or [process_scores(np.zeros((class_count, 0)))]

    def list_matching_rows(self, bytes_per_match: int) -> RaggedArray:
        """Return the ascending indices of the rows that contain each itemset.

        Raises
        ------
        ResultTooLarge
            If the memory that the caller goes on to need, `bytes_per_match` for each index, is not available.
        """
        shape = (len(self._block_rows), len(self.itemsets))
        counts = np.reshape(self._map_blocks(self._count_block_matches), shape).astype(np.int64)
        match_count = int(counts.sum())
        hint = "Use fewer patterns, or fewer rows at a time."
        check_allocation(match_count * bytes_per_match, f"These {match_count:,} matches", hint)
        matches = RaggedArray(compute_offsets(counts.sum(axis=0)), np.empty(match_count, np.int32))
        output_offsets = matches.offsets[:-1] + counts.cumsum(axis=0) - counts  # by block and itemset
        offsets_by_first_row = {rows.start: offsets for rows, offsets in zip(self._block_rows, output_offsets)}

        def list_block(rows: slice) -> None:
            offsets = offsets_by_first_row[rows.start]
            block = self.create_block(rows)
            kernels.learn.matching.list_matching_rows(block, self.itemsets.ragged, rows.start, offsets, matches.values)

        self._map_blocks(list_block)
        return matches

    def to_sparse_matrix(self) -> csr_matrix:
        """Return a matrix of shape (rows, itemsets) with a 1 where the row contains the itemset."""
        matches = self.list_matching_rows(_SPARSE_MATRIX_BYTES_PER_MATCH)
        csc_arrays = (np.ones(len(matches.values)), matches.values, matches.offsets)
        return import_optional("scipy.sparse").csc_matrix(csc_arrays, shape=(self.row_count, len(matches))).tocsr()


def check_itemsets_apply(itemsets: ItemsetList, table: InputTable) -> None:
    """Raise the error that matching would raise, if `table` lacks a tested column or has another type in it."""
    ItemsetMatcher(itemsets, table)
