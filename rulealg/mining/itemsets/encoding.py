"""The compact output of the search kernels, and its conversion to itemsets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rulealg.algebra.itemset_table import ItemsetTable
from rulealg.arrays.ragged import RaggedArray, compute_offsets, split_by_work
from rulealg.data.vocabulary import Vocabulary
from rulealg.mining.buffers import copy_records
from rulealg.mining.itemsets.problem import FrequentProblem, UtilityProblem
from rulealg.runtime.context import ExecutionContext
from rulealg_kernels.arrays import I64, Ragged, Record, Records
lazy from rulealg_kernels.itemsets.decoding import PREFIX, decode_log

BYTES_PER_ITEMSET = 20  # an offset, a count, and its index in a pattern table

_BYTES_PER_ITEM = 4
_MIN_ITEMS_PER_TASK = 100_000
_TASKS_PER_THREAD = 4


@dataclass(frozen=True)
class EncodedItemsets:
    """The itemsets that one kernel call found.

    Attributes
    ----------
    log : ndarray of LOG_ENTRY
        See `rulealg_kernels.search_common`.
    itemset_count : int
        The number of itemsets that `log` stands for.
    item_count : int
        The sum of their sizes, without the required items.
    utilities : ndarray of int64
        The utility of each itemset, or empty if the search is not by utility.
    """

    log: Records
    itemset_count: int
    item_count: int
    utilities: I64 = field(default_factory=lambda: np.empty(0, np.int64))

    @staticmethod
    def from_kernel_output(log: Records, state: Record, utilities: I64 | None = None) -> EncodedItemsets:
        """Return a copy of what a search kernel wrote to its buffers, according to its `state`."""
        entries = copy_records(log[: state["log_length"]])
        itemset_count = int(state["itemset_count"])
        item_count = int(state["item_count"])
        if utilities is None:
            return EncodedItemsets(entries, itemset_count, item_count)
        return EncodedItemsets(entries, itemset_count, item_count, utilities[:itemset_count].copy())

    def estimate_bytes(self, required_item_count: int) -> int:
        """Return the memory of this batch and of its decoded itemsets, with the required items added to each."""
        item_count = self.item_count + required_item_count * self.itemset_count
        decoded_bytes = BYTES_PER_ITEMSET * self.itemset_count + _BYTES_PER_ITEM * item_count
        return self.log.nbytes + 2 * self.utilities.nbytes + decoded_bytes


def decode_itemsets(
    batches: Sequence[EncodedItemsets],
    problem: FrequentProblem | UtilityProblem,
    vocabulary: Vocabulary,
    context: ExecutionContext,
) -> ItemsetTable:
    """Return the itemsets of `batches` in order, with the required items of `problem`, and their counts."""
    required_items = problem.required_items
    max_size = problem.parameters.max_size + len(required_items)
    max_depth = problem.index.max_transaction_size + len(problem.optional_ranks) + 1
    itemset_counts = [batch.itemset_count for batch in batches]
    item_counts = [batch.item_count + len(required_items) * batch.itemset_count for batch in batches]
    itemset_offsets = compute_offsets(np.array(itemset_counts, np.int64)).tolist()
    value_offsets = compute_offsets(np.array(item_counts, np.int64)).tolist()

    offsets = np.empty(itemset_offsets[-1] + 1, np.int64)
    offsets[0] = 0
    values = np.empty(value_offsets[-1], np.int32)
    counts = np.empty(itemset_offsets[-1], np.int64)

    def decode_batches(batch_range: slice) -> Iterator[None]:
        prefixes = np.zeros(max_depth, PREFIX)
        prefixes["fixed_count"][0] = len(required_items)
        optional_items = np.empty(max_depth, np.int32)
        fixed_items = np.concatenate([required_items, np.empty(max_depth, np.int32)])
        for batch_index in range(batch_range.start, batch_range.stop):
            first_itemset = itemset_offsets[batch_index]
            # The kernel writes whole vectors, so it must not see the values of the next batch.
            out = Ragged(offsets[first_itemset + 1 :], values[: value_offsets[batch_index + 1]])
            decode_log(
                batches[batch_index].log,
                problem.index.codes,
                max_size,
                prefixes,
                fixed_items,
                optional_items,
                out,
                counts[first_itemset:],
                value_offsets[batch_index],
            )
            yield

    task_count = min(_TASKS_PER_THREAD * context.threads, len(values) // _MIN_ITEMS_PER_TASK + 1)
    context.map_tasks(decode_batches, split_by_work(np.diff(value_offsets), task_count))
    return ItemsetTable(vocabulary, RaggedArray(offsets, values), counts)


def create_required_itemset(problem: FrequentProblem | UtilityProblem, vocabulary: Vocabulary) -> ItemsetTable:
    """Return a table whose only itemset consists of the required items of `problem`."""
    return ItemsetTable(
        vocabulary,
        RaggedArray.from_lists([problem.required_items.tolist()]),
        np.array([problem.required_count], np.int64),
    )
