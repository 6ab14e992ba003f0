"""What the depth-first searches for frequent itemsets, high-utility itemsets and FP-growth share.

**Resumable searches.** A search keeps its whole state in arrays and returns a status every few hundredths of a second.
The caller reads the output, grows a buffer if the status asks for it, and calls the search again.

**The log.** A search does not write itemsets. It logs the changes to its path, which is the list of items from the root
of the search tree to the current node. An item on the path is *fixed* or *optional*. An optional item is a perfect
extension: it occurs in every transaction of the fixed items, so adding it does not change the count. One log entry thus
stands for a *family* of itemsets: the fixed items with any subset of the optional ones.
`rulealg_kernels.itemsets.decoding` converts a log to itemsets.
"""

import numpy as np

from rulealg_kernels.arrays import I32, I64, Ragged, Records
from rulealg_kernels.jit import helper

# The statuses that a resumable search returns.
DONE = 0
PAUSED = 1  # the log is full, or the call has used its operations
BUFFER_FULL = 2  # a buffer must grow to the length that the state's `required_*` field gives

LOG_ENTRY = np.dtype(
    [
        ("position", np.int32),  # truncate the path to this length before appending `item`
        ("optional_count", np.int32),  # optional items on the path; only the default search sets it, with `count`
        ("item", np.int32),  # the rank of a fixed item, or `~rank` of an optional one
        ("count", np.int64),  # if not 0, the path is now a family of results with this count
    ]
)


@helper
def log_path(log: Records, log_length: int, path: I32, start: int, stop: int) -> int:
    """Append an entry with no count for each item of `path[start:stop]`, and return the log's new length."""
    for position in range(start, stop):
        entry = log[log_length]
        entry.position = position
        entry.item = path[position]
        entry.count = 0
        log_length += 1
    return log_length


@helper
def measure_family(fixed_count: int, optional_count: int, max_size: int) -> tuple[int, int]:
    """Return the number of itemsets of at most `max_size` items in a family, and the sum of their sizes."""
    if fixed_count + optional_count <= max_size:
        # The mean size is fixed_count + optional_count / 2.
        return 1 << optional_count, ((2 * fixed_count + optional_count) << optional_count) >> 1
    itemset_count = 0
    item_count = 0
    binomial = 1  # comb(optional_count, added_count)
    for added_count in range(max_size - fixed_count + 1):
        itemset_count += binomial
        item_count += binomial * (fixed_count + added_count)
        binomial = binomial * (optional_count - added_count) // (added_count + 1)
    return itemset_count, item_count


@helper
def is_related(related_items: Ragged, item: int, other: int) -> bool:
    """Return whether row `item` of `related_items`, its ancestors and descendants in a taxonomy, contains `other`."""
    index = related_items.offsets[item]
    while index < related_items.offsets[item + 1] and related_items.values[index] != other:
        index += 1
    return bool(index < related_items.offsets[item + 1])


@helper
def sort_keys(keys: I64) -> None:
    """Sort `keys` in place by Shellsort with Knuth's gaps, which suits short arrays that are nearly sorted."""
    gap = 1
    while gap * 9 < len(keys):
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, len(keys)):
            key = keys[start]
            index = start
            while index >= gap and keys[index - gap] > key:
                keys[index] = keys[index - gap]
                index -= gap
            keys[index] = key
        gap //= 3
