"""Operations on the covers of descriptions, as bitsets.

In each kernel `covers` has the shape (slot_count, word_count). Slot 0 is the cover of all the rows, and every other
slot is that of a condition. `descriptions` has the shape (description_count, depth) and holds slots, padded with -1.
"""

from rulealg_kernels.arrays import I64, U64, Bools, signed, unsigned
from rulealg_kernels.bits import count_trailing_zeros
from rulealg_kernels.intrinsics import popcount
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.subgroups.structures import SubgroupData, add_statistics, matches_condition

_HASH_MULTIPLIER = 0x5851F42D4C957F2D  # of Knuth's 64-bit linear congruential generator


@helper
def compute_cover_word(covers: U64, description: I64, word_index: int) -> int:
    """Return one word of the cover of `description`: the intersection of its conditions' words."""
    word: int = covers[0, word_index]
    for slot in description:
        word &= covers[unsigned(max(slot, 0)), word_index]
    return word


@kernel
def build_covers(data: SubgroupData, conditions: I64, out: U64) -> None:
    """Write the cover of each of `conditions` to `out`, of shape (len(conditions), word_count)."""
    row_count = len(data.offsets) - 1
    for word_index in range(out.shape[1]):
        first_row = 64 * word_index
        for slot in range(len(conditions)):
            condition = data.conditions[conditions[slot]]
            word = unsigned(0)
            for bit in range(min(row_count - first_row, 64)):
                word |= unsigned(matches_condition(data, first_row + bit, condition)) << unsigned(bit)
            out[slot, word_index] = word


@kernel
def sum_covered_statistics(covers: U64, descriptions: I64, row_statistics: I64, out: I64) -> None:
    """Add the statistics of the rows that each description covers to its vector in `out`.

    `row_statistics` and `out` are flat, with `STATISTIC_COUNT` entries for each row and for each description.
    """
    for index in range(len(descriptions)):
        for word_index in range(covers.shape[1]):
            word = compute_cover_word(covers, descriptions[index], word_index)
            while word:
                add_statistics(out, index, row_statistics, 64 * word_index + count_trailing_zeros(word))
                word &= word - unsigned(1)


@helper
def _is_condition_redundant(covers: U64, description: I64, tested_slot: int) -> bool:
    """Return whether every row that satisfies the other conditions of `description` satisfies `tested_slot` too."""
    for word_index in range(covers.shape[1]):
        excluded_rows = covers[0, word_index] & ~covers[tested_slot, word_index]
        for slot in description:
            excluded_rows &= covers[unsigned(0 if slot == tested_slot else max(slot, 0)), word_index]
        if excluded_rows:
            return False
    return True


@kernel
def mark_redundant(covers: U64, descriptions: I64, out: Bools) -> None:
    """Set `out[i]` if description i has a condition whose removal leaves its cover unchanged."""
    for index in range(len(descriptions)):
        description = descriptions[index]
        for slot in description:
            if slot >= 0:
                out[index] |= _is_condition_redundant(covers, description, slot)


@kernel
def hash_covers(covers: U64, descriptions: I64, out: I64) -> None:
    """Write a 64-bit hash of the cover of description i to `out[i]`."""
    for index in range(len(descriptions)):
        digest = unsigned(0)
        for word_index in range(covers.shape[1]):
            digest ^= compute_cover_word(covers, descriptions[index], word_index)
            digest = digest * unsigned(_HASH_MULTIPLIER) + unsigned(1)
            digest ^= digest >> unsigned(29)
        out[index] = signed(digest)


@kernel
def count_shared_rows(covers: U64, descriptions: I64, other_cover: U64, out: I64) -> None:
    """Write the number of rows that description i shares with `other_cover`, of shape (word_count,), to `out[i]`."""
    for index in range(len(descriptions)):
        shared_count = 0
        for word_index in range(covers.shape[1]):
            word = compute_cover_word(covers, descriptions[index], word_index)
            shared_count += popcount(word & other_cover[word_index])
        out[index] = shared_count
