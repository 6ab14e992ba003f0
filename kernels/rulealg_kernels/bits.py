"""Bitsets stored as ranges of 64-bit words in one array, `words`. A bitset is addressed by its first word's index."""

from rulealg_kernels.arrays import U64, unsigned
from rulealg_kernels.intrinsics import BLOCK_WORDS, intersect_blocks, popcount
from rulealg_kernels.jit import helper


@helper
def get_bitset_width(bit_count: int) -> int:
    """Return the number of words in a bitset of `bit_count` bits: 1, or a multiple of `BLOCK_WORDS`."""
    if bit_count <= 64:
        return 1
    block_count = (bit_count + 64 * BLOCK_WORDS - 1) // (64 * BLOCK_WORDS)
    return block_count * BLOCK_WORDS


@helper
def intersect_bitsets(words: U64, out: int, left: int, right: int, width: int) -> int:
    """Write the AND of the bitsets `left` and `right`, of `width` words, to `out`, and return its population count."""
    count: int
    if width == 1:
        intersection = words[unsigned(left)] & words[unsigned(right)]
        words[unsigned(out)] = intersection
        count = popcount(intersection)
    else:
        count = intersect_blocks(words, out, left, right, width)
    return count


@helper
def set_bit(words: U64, start: int, bit: int) -> None:
    """Set bit number `bit` of the bitset at `start`."""
    words[unsigned(start + (bit >> 6))] |= unsigned(1) << unsigned(bit & 63)


@helper
def has_bit(words: U64, start: int, bit: int) -> bool:
    """Return whether bit number `bit` of the bitset at `start` is set."""
    return bool(words[unsigned(start + (bit >> 6))] >> unsigned(bit & 63) & unsigned(1))


@helper
def clear_words(words: U64, start: int, stop: int) -> None:
    """Set `words[start:stop]` to zero."""
    for word_index in range(unsigned(start), unsigned(stop)):
        words[word_index] = 0


@helper
def set_weight(words: U64, planes: int, width: int, bit: int, weight: int) -> None:
    """Store the `weight` of member number `bit` in a bit-sliced index.

    The index is a sequence of zeroed bitsets (bit planes) of `width` words that starts at `planes`. Plane i holds bit i
    of each member's weight.
    """
    while weight:
        if weight & 1:
            set_bit(words, planes, bit)
        planes += width
        weight >>= 1


@helper
def sum_weights(words: U64, cover: int, planes: int, plane_count: int, width: int) -> int:
    """Return the total weight of the members of the bitset `cover`, from the bit planes that `set_weight` wrote.

    The bitset after the last plane is overwritten as scratch space.
    """
    scratch = planes + plane_count * width
    total = 0
    for plane_index in range(plane_count):
        total += intersect_bitsets(words, scratch, cover, planes + plane_index * width, width) << plane_index
    return total


@helper
def count_trailing_zeros(word: int) -> int:
    """Return the index of the lowest set bit of a non-zero word."""
    zero_count: int = popcount(~word & (word - unsigned(1)))
    return zero_count
