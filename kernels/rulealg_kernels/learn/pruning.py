"""Prune class rules, on one `BitsetBlock` of all rows. The head of a rule is an item of the block too."""

from math import sqrt

from rulealg_kernels.arrays import F64, I32, U64, Bools, Ragged, unsigned
from rulealg_kernels.bits import intersect_bitsets
from rulealg_kernels.intrinsics import popcount
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.learn.matching import BitsetBlock, intersect_items
from rulealg_kernels.ragged import get_row

_Z_SCORE = 0.6745  # one-sided 25%, as in C4.5


@kernel
def select_by_coverage(block: BitsetBlock, bodies: Ragged, heads: I32, min_count: int, is_selected: Bools) -> None:
    """Select rules in order by database coverage, as in CBA (Liu, Hsu and Ma).

    Parameters
    ----------
    block : BitsetBlock
        The rows that a selected rule covers are removed from its active rows.
    bodies : Ragged
        The item codes of each rule's body.
    heads : int32 array of shape (rules,)
        The item code of each rule's head.
    min_count : int
        A rule is selected if it classifies at least this many active rows correctly.
    is_selected : bool array of shape (rules,)
        Output. It must be false on entry.
    """
    words = block.words
    word_count = block.word_count
    active_offset = block.active_offset
    cover_offset = active_offset + word_count
    for rule in range(len(heads)):
        if intersect_items(block, get_row(bodies, rule), active_offset) < min_count:
            continue
        head_offset = heads[rule] * word_count
        correct_count = 0
        for word in range(word_count):
            correct_count += popcount(words[unsigned(cover_offset + word)] & words[unsigned(head_offset + word)])
        if correct_count >= min_count:
            is_selected[rule] = True
            for word in range(word_count):
                words[unsigned(active_offset + word)] &= ~words[unsigned(cover_offset + word)]


@helper
def _compute_pessimistic_accuracy(correct_count: int, covered_count: int) -> float:
    """Return the lower bound of Wilson's score interval, with a continuity correction."""
    if not correct_count:
        return 0.0
    corrected_count = correct_count - 0.5
    z_squared = _Z_SCORE * _Z_SCORE
    margin = _Z_SCORE * sqrt(corrected_count * (1 - corrected_count / covered_count) + z_squared / 4)
    return (corrected_count + z_squared / 2 - margin) / (covered_count + z_squared)


@helper
def _compute_cover_and_near_misses(block: BitsetBlock, items: I32, is_retained: Bools, near_misses: U64) -> None:
    """Write to the scratch bitset the rows that have all retained `items`, and to `near_misses` those that lack one."""
    words = block.words
    cover_offset = block.active_offset + block.word_count
    intersect_bitsets(words, cover_offset, block.active_offset, block.active_offset, block.word_count)
    for word in range(block.word_count):
        near_misses[word] = 0
    for position in range(len(items)):
        if not is_retained[position]:
            continue
        item_offset = items[position] * block.word_count
        for word in range(block.word_count):
            item_bits = words[unsigned(item_offset + word)]
            cover_bits = words[unsigned(cover_offset + word)]
            near_misses[word] = (near_misses[word] & item_bits) | (cover_bits & ~item_bits)
            words[unsigned(cover_offset + word)] = cover_bits & item_bits


@kernel
def drop_redundant_items(
    block: BitsetBlock, bodies: Ragged, heads: I32, near_misses: U64, is_retained: Bools, accuracies: F64
) -> None:
    """Greedily drop each item without which a rule's pessimistic accuracy is no lower, as in C4.5rules (Quinlan).

    Parameters
    ----------
    block : BitsetBlock
        The rows.
    bodies : Ragged
        The item codes of each rule's body. At least one item of each body is retained.
    heads : int32 array of shape (rules,)
        The item code of each rule's head.
    near_misses : uint64 array of shape (block.word_count,)
        Scratch: the rows that lack exactly one retained item of the current body.
    is_retained : bool array of the shape of `bodies.values`
        True on entry. The entries of the dropped items are cleared.
    accuracies : float64 array of shape (rules,)
        Output: the pessimistic accuracy of each shortened rule.
    """
    words = block.words
    word_count = block.word_count
    cover_offset = block.active_offset + word_count
    for rule in range(len(heads)):
        start = bodies.offsets[rule]
        stop = bodies.offsets[rule + 1]
        head_offset = heads[rule] * word_count
        for body_size in range(stop - start, 0, -1):
            _compute_cover_and_near_misses(block, bodies.values[start:stop], is_retained[start:stop], near_misses)
            covered_count = intersect_bitsets(words, cover_offset, cover_offset, cover_offset, word_count)
            correct_count = intersect_bitsets(words, cover_offset, cover_offset, head_offset, word_count)
            accuracies[rule] = _compute_pessimistic_accuracy(correct_count, covered_count)
            if body_size == 1:
                break
            best_position = -1
            for position in range(start, stop):
                if not is_retained[position]:
                    continue
                item_offset = bodies.values[position] * word_count
                added_count = 0
                added_correct_count = 0
                for word in range(word_count):
                    added_bits = near_misses[word] & ~words[unsigned(item_offset + word)]
                    added_count += popcount(added_bits)
                    added_correct_count += popcount(added_bits & words[unsigned(head_offset + word)])
                accuracy = _compute_pessimistic_accuracy(
                    correct_count + added_correct_count, covered_count + added_count
                )
                if accuracy >= accuracies[rule]:
                    accuracies[rule] = accuracy
                    best_position = position
            if best_position < 0:
                break
            is_retained[best_position] = False
