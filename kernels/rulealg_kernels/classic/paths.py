"""What the classic algorithms share: project the data on an item, count the items there, and log an itemset."""

from typing import NamedTuple

from rulealg_kernels.arrays import I32, I64, U32, Records, signed, unsigned
from rulealg_kernels.index import HEADER_FLAG, IndexLayout
from rulealg_kernels.itemsets.workspace import SearchParameters
from rulealg_kernels.jit import helper
from rulealg_kernels.ragged import get_row
from rulealg_kernels.search_common import log_path, sort_keys

MAX_OPERATIONS_PER_CALL = 1 << 24  # in items visited: a few hundredths of a second


class WeightedPaths(NamedTuple):
    """A buffer for rows of items with counts: a projected database, or FP-growth's conditional pattern base.

    Attributes
    ----------
    offsets : ndarray of shape (capacity + 1,)
        Path i is `items[offsets[i]:offsets[i + 1]]`. `offsets[0]` is 0.
    items : ndarray
        The items of each path, the rarest first.
    counts : ndarray of shape (capacity,)
        The total weight of the transactions that each path stands for.
    """

    offsets: I64
    items: U32
    counts: I64


class ItemCounter(NamedTuple):
    """A sparse accumulator for the counts of items.

    Attributes
    ----------
    counts : ndarray of shape (item_count,)
        By item, its count. Whoever reads a count resets it, so that all are zero between uses.
    items : ndarray of shape (item_count,)
        Starts with the items whose count is not zero.
    """

    counts: I64
    items: I64


@helper
def write_transaction_path(
    layout: IndexLayout, header_index: int, item_stop: int, paths: WeightedPaths, path: int
) -> None:
    """Write the items below `item_stop` of the transaction at `layout.cells[header_index]` as path number `path`."""
    cells = layout.cells
    path_start = paths.offsets[path]
    last_index = header_index
    while cells[unsigned(last_index + 1)] < item_stop:  # the next header is above any item
        last_index += 1
    for offset in range(last_index - header_index):
        paths.items[unsigned(path_start + offset)] = cells[unsigned(last_index - offset)]
    paths.offsets[path + 1] = path_start + last_index - header_index
    paths.counts[path] = layout.weights[cells[header_index] - HEADER_FLAG] if layout.weight_bit_count else 1


@helper
def project_occurrences(layout: IndexLayout, item: int, start: int, stop: int, paths: WeightedPaths) -> int:
    """Write a path for each transaction of `layout.occurrences[start:stop]`, with its items more frequent than `item`.

    Return the number of paths.
    """
    for path in range(stop - start):
        write_transaction_path(layout, signed(layout.occurrences[start + path]), item, paths, path)
    return stop - start


@helper
def count_frequent_items(paths: WeightedPaths, path_count: int, min_count: int, counter: ItemCounter) -> int:
    """Count the items of the first `path_count` paths, and return the number that reach `min_count`.

    Only those are left in `counter`, with `counter.items` in ascending order.
    """
    counts, items = counter.counts, counter.items
    touched_count = 0
    for path in range(path_count):
        path_weight = paths.counts[path]
        for item in paths.items[paths.offsets[path] : paths.offsets[path + 1]]:
            items[unsigned(touched_count)] = item  # overwritten by the next item, unless this one is new
            touched_count += counts[item] == 0
            counts[item] += path_weight
    frequent_count = 0
    for item in items[:touched_count]:
        if counts[item] < min_count:
            counts[item] = 0
        else:
            items[frequent_count] = item
            frequent_count += 1
    sort_keys(items[:frequent_count])
    return frequent_count


@helper
def can_add_item(parameters: SearchParameters, item: int, new_item: int) -> bool:
    """Return whether `new_item` is neither banned nor an ancestor or descendant of `item`."""
    return not parameters.is_banned[new_item] and new_item not in get_row(parameters.related_items, item)


@helper
def log_itemset(log: Records, log_length: int, items: I32, shared_length: int, count: int) -> int:
    """Log `items`, of which the first `shared_length` are on the log's path already. Return the log's new length."""
    log_length = log_path(log, log_length, items, shared_length, len(items))
    log[log_length - 1].count = count
    return log_length
