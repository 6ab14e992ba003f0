"""Count the siblings of a chosen extension, and build the child frame's projected database.

A frame holds only its own transactions and its own frequent items. While they are sparse, they are rows with occurrence
lists, as in LCM's occurrence deliver. Once pairwise intersections are cheaper, they become a bit matrix, as in Eclat.
The descendants of a frame with a bit matrix have one too.

Several loops are branchless: they always write an element, and advance the cursor only if it is to be kept.
"""

from rulealg_kernels.arrays import I64, U32, U64, Record, Records, signed, unsigned
from rulealg_kernels.bits import clear_words, get_bitset_width, intersect_bitsets, set_bit, set_weight, sum_weights
from rulealg_kernels.index import HEADER_FLAG, fill_layout
from rulealg_kernels.intrinsics import prefetch
from rulealg_kernels.itemsets.workspace import SearchScratch
from rulealg_kernels.jit import helper

SIBLING_MASK = (1 << 32) - 1  # extracts the sibling index from an element of `SearchScratch.frequent_keys`

_PREFETCH_ROWS = 8


@helper
def _make_sort_key(sibling: int, count_deficit: int) -> int:
    """Return a key that orders siblings by descending count, then by index.

    `count_deficit` is the chosen sibling's count minus the joint count. It saturates at 31 bits.
    """
    return (min(count_deficit, (1 << 31) - 1) << 32) | sibling


@helper
def count_intersection(words: U64, out: int, left: int, right: int, frame: Record, weight_bit_count: int) -> int:
    """Intersect the bitsets at offsets `left` and `right` into offset `out`, and return the weighted count."""
    count = intersect_bitsets(words, out, left, right, frame.bitset_width)
    return (
        sum_weights(words, out, frame.weight_planes, weight_bit_count, frame.bitset_width)
        if weight_bit_count
        else count
    )


@helper
def count_in_bit_matrix(
    siblings: Records,
    chosen: int,
    frame: Record,
    words: U64,
    weight_bit_count: int,
    min_count: int,
    stops_at_perfect_witness: bool,
    scratch: SearchScratch,
) -> tuple[int, int, int]:
    """Intersect the bitset of `siblings[chosen]` with that of every other sibling.

    The intersections that reach `min_count` are appended to `words` from `frame.words_end`, and recorded in
    `scratch.joint_counts`, `scratch.targets` and `scratch.frequent_keys`. With `stops_at_perfect_witness`, a witness
    that is a perfect extension ends the count and is the only sibling reported, since it prunes the whole branch.

    Returns
    -------
    key_start, key_stop : int
        The range of `scratch.frequent_keys` that was written.
    words_end : int
        The end of the new bitsets.
    """
    joint_counts, targets, frequent_keys = scratch.joint_counts, scratch.targets, scratch.frequent_keys
    key_start = key_stop = len(frequent_keys) // 2
    words_end = frame.words_end
    chosen_bitset = siblings[chosen].offset
    chosen_count = siblings[chosen].count
    for witness in range(chosen + 1, len(siblings)):
        count = count_intersection(words, words_end, chosen_bitset, siblings[witness].offset, frame, weight_bit_count)
        if count >= min_count:
            joint_counts[witness] = count
            targets[witness] = words_end
            frequent_keys[key_stop] = witness
            words_end += frame.bitset_width
            key_stop += 1
            if stops_at_perfect_witness and count == chosen_count:
                return key_stop - 1, key_stop, words_end
    for candidate in range(chosen - 1, -1, -1):
        count = count_intersection(words, words_end, chosen_bitset, siblings[candidate].offset, frame, weight_bit_count)
        if count >= min_count:
            bitset = words_end
            words_end += frame.bitset_width
            key_start -= 1
            joint_counts[candidate] = count
            targets[candidate] = bitset
            frequent_keys[key_start] = _make_sort_key(candidate, chosen_count - count)
    return key_start, key_stop, words_end


@helper
def count_in_rows(
    cells: U32, occurrences: U32, sibling_stop: int, weights: I64, scratch: SearchScratch
) -> tuple[int, int]:
    """Add up in `scratch.accumulators` the counts of the siblings below `sibling_stop`, over some rows.

    `occurrences` has the offset in `cells` of each row's header. `weights` has one element for each transaction, or
    none. The rows are also gathered in `scratch.pair_rows`, `scratch.pair_items` and `scratch.row_headers`.

    Returns
    -------
    touched_count : int
        The number of siblings that occur, which are listed in `scratch.touched`.
    pair_count : int
        The number of (row, sibling) pairs gathered.
    """
    accumulators, touched = scratch.accumulators, scratch.touched
    is_weighted = len(weights) > 0
    pair_count = touched_count = unsigned(0)
    for row in range(len(occurrences)):
        prefetch(cells, signed(occurrences[min(row + _PREFETCH_ROWS, len(occurrences) - 1)]))
        cell_index = unsigned(occurrences[row])
        header = cells[cell_index]
        weight = weights[header - HEADER_FLAG] if is_weighted else 1
        scratch.row_headers[row] = header
        cell_index += unsigned(1)
        sibling = cells[cell_index]
        while sibling < sibling_stop:  # a row is sorted, and the next row's header is above any index
            scratch.pair_rows[pair_count] = row
            scratch.pair_items[pair_count] = sibling
            touched[touched_count] = sibling
            touched_count += unsigned(accumulators[sibling] == 0)
            accumulators[sibling] += weight
            pair_count += unsigned(1)
            cell_index += unsigned(1)
            sibling = cells[cell_index]
    return signed(touched_count), signed(pair_count)


@helper
def select_frequent_siblings(
    touched_count: int, chosen: int, chosen_count: int, min_count: int, scratch: SearchScratch
) -> tuple[int, int]:
    """Move the accumulated counts to `scratch.joint_counts`, and list the siblings that reach `min_count`.

    Return the range of `scratch.frequent_keys` that was written.
    """
    accumulators, frequent_keys = scratch.accumulators, scratch.frequent_keys
    key_start = key_stop = len(frequent_keys) // 2
    for sibling in scratch.touched[: unsigned(touched_count)]:
        count = accumulators[sibling]
        accumulators[sibling] = 0
        scratch.joint_counts[sibling] = count
        scratch.targets[sibling] = -1
        # Write the sibling at both ends of the range, and extend the range only at the end where it belongs.
        frequent_keys[unsigned(key_start - 1)] = _make_sort_key(signed(sibling), chosen_count - count)
        frequent_keys[unsigned(key_stop)] = sibling
        key_start -= (count >= min_count) & (sibling < chosen)
        key_stop += (count >= min_count) & (sibling > chosen)
    return key_start, key_stop


@helper
def compact_pairs(pair_count: int, row_count: int, scratch: SearchScratch) -> tuple[int, int, int]:
    """Renumber the gathered pairs for the child frame, in place.

    Siblings that did not become extensions are dropped. So are rows with fewer than two items left, which cannot add
    to any joint count.

    Returns
    -------
    pair_count, row_count : int
        The (row, item) pairs and the rows that remain.
    co_occurrence_count : int
        The number of pairs of items within a row, summed over the rows.
    """
    pair_rows, pair_items = scratch.pair_rows, scratch.pair_items
    write_index = unsigned(0)
    for pair in range(pair_count):
        child_index = scratch.targets[pair_items[pair]]
        pair_rows[write_index] = pair_rows[pair]
        pair_items[write_index] = child_index
        write_index += unsigned(child_index >= 0)
    pair_rows[write_index] = row_count  # a sentinel that ends the last row
    pair_count = signed(write_index)

    write_index = unsigned(0)
    new_row_count = 0
    co_occurrence_count = 0
    index_in_row = 0
    for pair in range(pair_count):
        row = pair_rows[pair]
        is_last_in_row = pair_rows[pair + 1] != row
        is_row_retained = (index_in_row > 0) | (not is_last_in_row)
        scratch.row_headers[unsigned(new_row_count)] = scratch.row_headers[row]
        pair_rows[write_index], pair_items[write_index] = new_row_count, pair_items[pair]
        write_index += unsigned(is_row_retained)
        new_row_count += is_row_retained & is_last_in_row
        co_occurrence_count += index_in_row
        index_in_row = (index_in_row + 1) * (not is_last_in_row)
    return signed(write_index), new_row_count, co_occurrence_count


@helper
def is_bit_matrix_cheaper(
    item_count: int, row_count: int, pair_count: int, co_occurrence_count: int, weight_bit_count: int
) -> bool:
    """Return whether the next level costs less on a bit matrix than on occurrence lists.

    The unit of cost is the intersection of one word. The constants were measured.
    """
    bit_matrix_cost = item_count * item_count / 2 * (get_bitset_width(row_count) * (1 + weight_bit_count) + 8)
    return bit_matrix_cost < 200 * pair_count + 25 * co_occurrence_count


@helper
def fill_bit_matrix(
    extensions: Records,
    frame: Record,
    words: U64,
    pair_count: int,
    row_count: int,
    weights: I64,
    weight_bit_count: int,
    scratch: SearchScratch,
) -> None:
    """Build from the compacted pairs a bitset over the rows for each of the `extensions` of `frame`.

    The bitsets end at `frame.weight_planes`. There follows one bitset for each bit of the rows' weights.
    """
    matrix_start = frame.weight_planes - len(extensions) * frame.bitset_width
    clear_words(words, matrix_start, frame.words_end)
    for index in range(len(extensions)):
        extensions[index].offset = matrix_start + index * frame.bitset_width
    width = frame.bitset_width
    for pair in range(pair_count):
        set_bit(words, matrix_start + scratch.pair_items[pair] * width, signed(scratch.pair_rows[pair]))
    if weight_bit_count:
        for row in range(row_count):
            set_weight(words, frame.weight_planes, width, row, weights[scratch.row_headers[row] - HEADER_FLAG])


@helper
def fill_occurrence_lists(
    extensions: Records, cells: U32, cells_start: int, pair_count: int, row_count: int, scratch: SearchScratch
) -> None:
    """Write the compacted pairs as rows from `cells[cells_start]`, followed by each extension's occurrence list."""
    list_offsets = scratch.list_offsets[: len(extensions) + 1]
    lists_start = cells_start + pair_count + row_count + 1  # after the items, the headers and the closing header
    for index in range(len(list_offsets)):
        list_offsets[index] = 0
    for item in scratch.pair_items[:pair_count]:
        list_offsets[item + 1] += 1
    fill_layout(
        scratch.pair_rows[:pair_count],
        scratch.pair_items[:pair_count],
        scratch.row_headers[:row_count],
        scratch.row_cursors,
        cells,
        cells[lists_start:],
        list_offsets,
        cells_start,
    )
    for index in range(len(extensions)):
        extensions[index].offset = lists_start + list_offsets[index]
        extensions[index].row_count = list_offsets[index + 1] - list_offsets[index]
