"""Match itemsets against a block of rows, by intersecting a bitset for each item."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.extending import intrinsic

from rulealg_kernels.arrays import F64, I32, I64, U64, Bools, Ragged, signed, unsigned
from rulealg_kernels.bits import count_trailing_zeros, intersect_bitsets, set_bit
from rulealg_kernels.intrinsics import get_vector_pointer
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row


class BitsetBlock(NamedTuple):
    """Bitsets over one block of rows.

    Attributes
    ----------
    words : uint64 array of shape ((items + 2) * word_count,)
        The bitset of each item, then the bitset of the active rows, then a scratch bitset.
    word_count : int
        The length of each bitset.
    active_offset : int
        The index in `words` of the bitset of the active rows. At first those are all rows of the block.
    """

    words: U64
    word_count: int
    active_offset: int


class ItemRanges(NamedTuple):
    """Closed ranges of the values of one column. A row has an item if its value is in any of the item's ranges.

    Attributes
    ----------
    item_codes : int64 array of shape (ranges,)
        The item of each range.
    lows, highs : float64 arrays of shape (ranges,)
        The inclusive bounds.
    includes_nan : bool array of shape (ranges,)
        Whether NaN is in the range.
    """

    item_codes: I64
    lows: F64
    highs: F64
    includes_nan: Bools


@intrinsic  # type: ignore[untyped-decorator]
def _mark_outside_range(typing_context: object, values: types.Array, start: object, low: object, high: object) -> Any:
    """Return a bit for each of `values[start : start + 64]`, set if it is below `low` or above `high`, but not NaN."""

    def emit_code(context: BaseContext, builder: ir.IRBuilder, _: object, arguments: list[ir.Value]) -> ir.Value:
        values_argument, start_argument, low_argument, high_argument = arguments
        vector_type = ir.VectorType(ir.DoubleType(), 64)
        lane_type = ir.IntType(32)

        def broadcast_scalar(scalar: ir.Value) -> ir.Value:
            vector = builder.insert_element(vector_type(None), scalar, lane_type(0))
            return builder.shuffle_vector(vector, vector, ir.VectorType(lane_type, 64)(None))

        pointer = get_vector_pointer(context, builder, values, values_argument, start_argument, vector_type)
        numbers = builder.load(pointer, align=8)
        is_below = builder.fcmp_ordered("<", numbers, broadcast_scalar(low_argument))
        is_above = builder.fcmp_ordered(">", numbers, broadcast_scalar(high_argument))
        return builder.bitcast(builder.or_(is_below, is_above), ir.IntType(64))

    return types.uint64(values, types.int64, types.float64, types.float64), emit_code


@kernel
def mark_ranges(values: F64, ranges: ItemRanges, block: BitsetBlock) -> None:
    """Set the bits of the items of one column.

    Parameters
    ----------
    values : float64 array of shape (64 * block.word_count,)
        The column's value in each row of the block, padded to whole words.
    ranges : ItemRanges
        The items of the column.
    block : BitsetBlock
        Updated in place.
    """
    words = block.words
    word_count = block.word_count
    not_nan_offset = block.active_offset + word_count  # the scratch bitset
    for word in range(word_count):
        words[not_nan_offset + word] = _mark_outside_range(values, 64 * word, 1.0, 0.0)  # the range is empty
    for range_index in range(len(ranges.item_codes)):
        low = ranges.lows[range_index]
        high = ranges.highs[range_index]
        item_offset = ranges.item_codes[range_index] * word_count
        nan_mask = ~unsigned(0) if ranges.includes_nan[range_index] else unsigned(0)
        for word in range(word_count):
            inside_or_nan = ~_mark_outside_range(values, 64 * word, low, high)
            words[unsigned(item_offset + word)] |= inside_or_nan & (words[unsigned(not_nan_offset + word)] | nan_mask)


@kernel
def mark_baskets(baskets: Ragged, block: BitsetBlock) -> None:
    """Set the bits of the items in `baskets`, which holds the item codes of each row of `block`."""
    for row in range(len(baskets.offsets) - 1):
        for item in get_row(baskets, row):
            set_bit(block.words, item * block.word_count, row)


@helper
def intersect_items(block: BitsetBlock, items: I32, rows_offset: int) -> int:
    """Write to the scratch bitset the rows of the bitset at `rows_offset` that have all `items`; return their count."""
    cover_offset = block.active_offset + block.word_count
    row_count = intersect_bitsets(block.words, cover_offset, rows_offset, rows_offset, block.word_count)
    for item in items:
        if row_count:
            row_count = intersect_bitsets(
                block.words, cover_offset, cover_offset, item * block.word_count, block.word_count
            )
    return row_count


@kernel
def count_matches(block: BitsetBlock, itemsets: Ragged, counts: I64) -> None:
    """Write to `counts`, of shape (itemsets,), the number of active rows that contain each itemset."""
    for itemset in range(len(counts)):
        counts[itemset] = intersect_items(block, get_row(itemsets, itemset), block.active_offset)


@kernel
def find_first_matches(block: BitsetBlock, itemsets: Ragged, first_matches: I32) -> None:
    """Find the first itemset that each row contains.

    Parameters
    ----------
    block : BitsetBlock
        Each row that matches is removed from its active rows.
    itemsets : Ragged
        The item codes of each itemset.
    first_matches : int32 array of shape (rows,)
        Output: the index of the itemset. The entry of a row without a match is not written.
    """
    words = block.words
    active_offset = block.active_offset
    cover_offset = active_offset + block.word_count
    for itemset in range(len(itemsets.offsets) - 1):
        if not intersect_items(block, get_row(itemsets, itemset), active_offset):
            continue
        for word in range(block.word_count):
            bits = words[unsigned(cover_offset + word)]
            words[unsigned(active_offset + word)] &= ~bits
            while bits:
                first_matches[unsigned(64 * word + count_trailing_zeros(bits))] = itemset
                bits &= bits - unsigned(1)


@kernel
def accumulate_votes(
    block: BitsetBlock, itemsets: Ragged, vote_classes: Ragged, vote_weights: F64, use_maximum: bool, scores: F64
) -> None:
    """Add the votes of each itemset to the scores of the rows that contain it.

    Parameters
    ----------
    block : BitsetBlock
        The rows.
    itemsets : Ragged
        The item codes of each itemset.
    vote_classes : Ragged
        The classes that each itemset votes for.
    vote_weights : float64 array of the shape of `vote_classes.values`
        The weight of each vote.
    use_maximum : bool
        Keep the highest weight instead of the sum.
    scores : float64 array of shape (classes, rows)
        Updated in place.
    """
    words = block.words
    cover_offset = block.active_offset + block.word_count
    for itemset in range(len(itemsets.offsets) - 1):
        if not intersect_items(block, get_row(itemsets, itemset), block.active_offset):
            continue
        for vote in range(vote_classes.offsets[itemset], vote_classes.offsets[itemset + 1]):
            class_scores = scores[vote_classes.values[vote]]
            weight = vote_weights[vote]
            for word in range(block.word_count):
                bits = words[unsigned(cover_offset + word)]
                while bits:
                    row = unsigned(64 * word + count_trailing_zeros(bits))
                    class_scores[row] = max(class_scores[row], weight) if use_maximum else class_scores[row] + weight
                    bits &= bits - unsigned(1)


@kernel
def list_matching_rows(
    block: BitsetBlock, itemsets: Ragged, first_row: int, output_offsets: I64, row_indices: I32
) -> None:
    """List the rows that contain each itemset.

    Parameters
    ----------
    block : BitsetBlock
        The rows.
    itemsets : Ragged
        The item codes of each itemset.
    first_row : int
        The index of the block's first row in the whole table.
    output_offsets : int64 array of shape (itemsets,)
        The index in `row_indices` at which each itemset's rows from this block start.
    row_indices : int32 array of shape (matches,)
        Output: indices in the whole table.
    """
    words = block.words
    cover_offset = block.active_offset + block.word_count
    for itemset in range(len(output_offsets)):
        if not intersect_items(block, get_row(itemsets, itemset), block.active_offset):
            continue
        position = signed(output_offsets[itemset])
        for word in range(block.word_count):
            bits = words[unsigned(cover_offset + word)]
            while bits:
                row_indices[unsigned(position)] = first_row + 64 * word + count_trailing_zeros(bits)
                position += 1
                bits &= bits - unsigned(1)
