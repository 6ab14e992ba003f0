"""The covers of subgroup descriptions as bitsets: sums over them, and a selection that overlaps little."""

from collections.abc import Iterator

import numpy as np

import rulealg_kernels as kernels
from rulealg.arrays.bitsets import pack_mask, set_bits, unpack_mask
from rulealg.arrays.ragged import RaggedArray, compute_new_indices, split_range
from rulealg.data.labels import Labels
from rulealg.data.view import View
from rulealg.data.vocabulary import Vocabulary
from rulealg.runtime.context import create_nested_context
from rulealg_kernels.arrays import F64, I32, I64, U64, Bools

_WORDS_PER_TASK = 1 << 18
_MAX_LABELS_TESTED_SINGLY = 8  # with more labels of a column, one pass over its rows is faster than a test for each
_SUMS_PER_TRANSACTION = 4  # the width of the rows that the kernel adds up; the first is the weight


class DescriptionCovers:
    """A bitset for each item of some descriptions. The cover of a description is the intersection of its items'.

    Parameters
    ----------
    view : View
        The data.
    transaction_mask : bool array
        The transactions of `view` that have a bit.
    vocabulary : Vocabulary
        The item of each code.
    descriptions : RaggedArray
        The item codes of each description.
    """

    def __init__(self, view: View, transaction_mask: Bools, vocabulary: Vocabulary, descriptions: RaggedArray) -> None:
        codes, code_indices = np.unique(descriptions.values, return_inverse=True)
        self._view = view
        self._transaction_mask = transaction_mask
        self._context = create_nested_context()
        self._weights = None if view.weights is None else view.weights[transaction_mask]

        # Slot 0 is the bitset of all transactions, and slot 1 + i that of the item `codes[i]`.
        all_transactions = pack_mask(transaction_mask[transaction_mask])
        self._context.reserve(all_transactions.nbytes * len(codes))
        self._bitsets: U64 = np.zeros((1 + len(codes), len(all_transactions)), np.uint64)
        self._bitsets[0] = all_transactions
        self._fill_item_bitsets(vocabulary, codes)

        # A row for each description: the slots of its items, padded with -1.
        max_size = descriptions.sizes.max(initial=0)
        self._slots = np.full((len(descriptions), max_size), -1, np.int64)
        self._slots[np.arange(max_size) < descriptions.sizes[:, None]] = code_indices + 1

    def _fill_item_bitsets(self, vocabulary: Vocabulary, codes: I32) -> None:
        """Fill the bitset of each of the ascending `codes`. In a column, the plain labels precede the tests."""
        for name, labels, first_code in vocabulary.iter_columns():
            code_bounds = [first_code, first_code + labels.plain_count, first_code + len(labels)]
            start, tests_start, stop = np.searchsorted(codes, code_bounds).tolist()
            if tests_start - start > _MAX_LABELS_TESTED_SINGLY:
                plain_labels = Labels(labels.array[codes[start:tests_start] - first_code])
                self._fill_label_bitsets(Vocabulary(((name, plain_labels),)), first_slot=1 + start)
                start = tests_start
            for index in range(start, stop):
                has_item = self._view.mark_transactions_with_item(name, labels.values[codes[index] - first_code])
                self._bitsets[1 + index] = pack_mask(has_item[self._transaction_mask])

    def _fill_label_bitsets(self, labels: Vocabulary, first_slot: int) -> None:
        """Fill consecutive slots with the bitsets of some plain labels of one column, in one pass over its rows."""
        bit_indices = compute_new_indices(self._transaction_mask)
        for rows, codes in self._view.get_row_items(labels):
            transaction_indices = self._view.transaction_indices[rows]
            has_bit = (codes >= 0) & self._transaction_mask[transaction_indices]
            slots = codes[has_bit].astype(np.int64) + first_slot
            set_bits(self._bitsets, slots, bit_indices[transaction_indices[has_bit]])

    def compute_sums(self, description_indices: I32, addends: I64) -> I64:
        """Return for some descriptions the sum over their covers of `addends`, which has a row for each transaction."""
        slots = self._slots[description_indices]
        sums = np.zeros((len(description_indices), addends.shape[1]), np.int64)

        def sum_batch(span: slice) -> Iterator[None]:
            kernels.subgroups.covers.sum_covered_statistics(
                self._bitsets, slots[span], addends.ravel(), sums[span].ravel()
            )
            yield

        word_count = self._bitsets.shape[1]
        self._context.map_tasks(sum_batch, split_range(len(sums), _WORDS_PER_TASK // (word_count + 1) + 1))
        return sums

    def list_transactions(self, description_indices: I32) -> RaggedArray:
        """Return for some descriptions the ascending indices of the bits of their covers."""
        covers = np.bitwise_and.reduce(self._bitsets[np.maximum(self._slots[description_indices], 0)], axis=1)
        bit_count = 64 * covers.shape[1]
        bit_indices = np.flatnonzero(unpack_mask(covers, bit_count)) % max(bit_count, 1)
        return RaggedArray.from_sizes(np.bitwise_count(covers).sum(axis=1, dtype=np.int64), bit_indices)

    def count_intersections(self, cover: U64) -> I64:
        """Return the weighted number of transactions that each description has in common with `cover`."""
        if self._weights is not None:
            addends = np.zeros((len(self._weights), _SUMS_PER_TRANSACTION), np.int64)
            addends[:, 0] = self._weights * unpack_mask(cover, len(self._weights))
            return self.compute_sums(np.arange(len(self._slots), dtype=np.int32), addends)[:, 0]
        counts = np.empty(len(self._slots), np.int64)
        kernels.subgroups.covers.count_shared_rows(self._bitsets, self._slots, cover, counts)
        return counts

    def select_diverse(self, qualities: F64, k: int, max_overlap: float) -> list[int]:
        """Return the indices of up to `k` descriptions, selected greedily by quality times (1 - overlap).

        `qualities` are in descending order. The overlap of a description is its highest Jaccard index with one that is
        already selected; above `max_overlap`, it is excluded.
        """
        finite_qualities = qualities[np.isfinite(qualities)]
        lowest = finite_qualities.min(initial=0)
        highest = finite_qualities.max(initial=0)
        gains = np.nan_to_num(qualities, nan=lowest, neginf=lowest, posinf=2 * highest + 1) - lowest
        cover_counts = self.count_intersections(self._bitsets[0])
        overlaps = np.zeros(len(qualities))
        is_eligible = np.ones(len(qualities), np.bool_)
        selected_indices: list[int] = []
        while len(selected_indices) < k and is_eligible.any():
            index = int(np.argmax(np.where(is_eligible, gains * (1 - overlaps), -1)))
            selected_indices.append(index)
            cover = np.bitwise_and.reduce(self._bitsets[np.maximum(self._slots[index], 0)])
            intersection_counts = self.count_intersections(cover)
            union_counts = cover_counts + cover_counts[index] - intersection_counts
            overlaps = np.maximum(overlaps, intersection_counts / np.maximum(union_counts, 1))
            is_eligible &= overlaps <= max_overlap
            is_eligible[index] = False
        return selected_indices
