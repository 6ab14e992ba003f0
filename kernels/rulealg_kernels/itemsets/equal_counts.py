"""Find the itemsets that have the same count as a subset with one item less. They are the ones that are not generators.

An itemset's key is the sum of the hashes of its count and of its items, as in Zobrist hashing, so the key of each such
subset takes one subtraction. A slot of the hash table holds the low half of a key above the itemset's index plus one,
or 0 if it is empty. Collisions are resolved by linear probing, and a match is confirmed item by item.
"""

from rulealg_kernels.arrays import I32, I64, U64, Bools, Ragged, signed, unsigned
from rulealg_kernels.intrinsics import prefetch
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row

_PREFETCH_ITEMSETS = 6
_LOW_HALF_MASK = unsigned(2**32 - 1)


@helper
def _hash_integer(value: int) -> int:
    value = (unsigned(value) + unsigned(1)) * unsigned(0x9E3779B97F4A7C15)
    return (value ^ (value >> unsigned(29))) * unsigned(0xBF58476D1CE4E5B9)


@helper
def _compute_key(items: I32, count: int) -> int:
    key = _hash_integer(~count)  # negative, so that a count never hashes like an item
    for item in items:
        key += _hash_integer(signed(item))
    return key


@helper
def _get_bucket_index(table: U64, key: int) -> int:
    """Return the slot at which probing for `key` starts. It depends on the half of the key that is not stored."""
    return signed(key >> unsigned(32)) & (len(table) - 1)


@helper
def _is_immediate_subset(subset: I32, items: I32, removed_position: int) -> bool:
    """Return whether `subset` equals `items` without `items[removed_position]`."""
    is_equal = len(subset) == len(items) - 1
    if is_equal:
        for position in range(len(subset)):
            is_equal &= subset[position] == items[position + (position >= removed_position)]
    return is_equal


@kernel
def insert_itemsets(sets: Ragged, counts: I64, start: int, stop: int, table: U64) -> None:
    """Insert the itemsets from index `start` to `stop` into the hash table.

    Parameters
    ----------
    sets : Ragged
        A sorted row of items for each itemset.
    counts : ndarray of shape (itemset_count,)
    start, stop : int
    table : ndarray
        Initially zero. Its length is a power of two above `itemset_count`.
    """
    for itemset in range(start, stop):
        prefetched = min(itemset + _PREFETCH_ITEMSETS, stop - 1)
        prefetch(table, _get_bucket_index(table, _compute_key(get_row(sets, prefetched), counts[prefetched])))
        key = _compute_key(get_row(sets, itemset), counts[itemset])
        slot = _get_bucket_index(table, key)
        while table[slot]:
            slot = (slot + 1) & (len(table) - 1)
        table[slot] = (key << unsigned(32)) | unsigned(itemset + 1)


@kernel
def mark_equal_subsets(sets: Ragged, counts: I64, start: int, stop: int, table: U64, out_mask: Bools) -> None:
    """Mark the itemsets from index `start` to `stop` for which `table` has an immediate subset with the same count.

    Parameters
    ----------
    sets : Ragged
        A sorted row of items for each itemset.
    counts : ndarray of shape (itemset_count,)
    start, stop : int
    table : ndarray
        The hash table of all the itemsets.
    out_mask : ndarray of shape (itemset_count,)
        Initially false. Receives the result.
    """
    for itemset in range(start, stop):
        prefetched = min(itemset + _PREFETCH_ITEMSETS, stop - 1)
        prefetched_key = _compute_key(get_row(sets, prefetched), counts[prefetched])
        for item in get_row(sets, prefetched):
            prefetch(table, _get_bucket_index(table, prefetched_key - _hash_integer(signed(item))))

        items = get_row(sets, itemset)
        itemset_key = _compute_key(items, counts[itemset])
        for position, item in enumerate(items):
            subset_key = itemset_key - _hash_integer(signed(item))
            slot = _get_bucket_index(table, subset_key)
            while table[slot]:
                if table[slot] >> unsigned(32) == subset_key & _LOW_HALF_MASK:
                    match = signed(table[slot] & _LOW_HALF_MASK) - 1
                    if counts[match] == counts[itemset]:
                        out_mask[itemset] |= _is_immediate_subset(get_row(sets, match), items, position)
                slot = (slot + 1) & (len(table) - 1)
