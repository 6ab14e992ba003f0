"""Aggregate values over covers, each of which is a row of ascending transaction indices, or over their complements.

The order statistics take covers as ascending *positions*: indices into the transactions, sorted by value.
"""

import numpy as np

from rulealg_kernels.arrays import F64, I32, I64, U64, Ragged, signed, unsigned
from rulealg_kernels.bits import count_trailing_zeros, set_bit
from rulealg_kernels.jit import helper, kernel
from rulealg_kernels.ragged import get_row


@kernel
def sum_integers(covers: Ragged, addends: I64, sums: I64) -> None:
    """Write the sums of both columns of `addends`, of shape (transaction_count, 2), to each cover's row of `sums`."""
    for index in range(len(sums)):
        first_sum = 0
        second_sum = 0
        for transaction in get_row(covers, index):
            first_sum += addends[np.uint32(transaction), 0]
            second_sum += addends[np.uint32(transaction), 1]
        sums[index, 0] = first_sum
        sums[index, 1] = second_sum


@helper
def _write_moments(transactions: I32, points: F64, moments: F64, index: int) -> None:
    """Write row `index` of `moments`, in two passes: one finds the center, and the other sums the deviations."""
    total_weight = center_x = center_y = 0.0
    for transaction in transactions:
        row = np.uint32(transaction)
        total_weight += points[row, 0]
        center_x += points[row, 0] * points[row, 1]
        center_y += points[row, 0] * points[row, 2]
    center_x = center_x / total_weight if total_weight and np.isfinite(center_x) else 0.0
    center_y = center_y / total_weight if total_weight and np.isfinite(center_y) else 0.0

    sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
    for transaction in transactions:
        row = np.uint32(transaction)
        deviation_x = points[row, 1] - center_x
        deviation_y = points[row, 2] - center_y
        weighted_x = points[row, 0] * deviation_x
        weighted_y = points[row, 0] * deviation_y
        sum_x += weighted_x
        sum_y += weighted_y
        sum_xx += weighted_x * deviation_x
        sum_yy += weighted_y * deviation_y
        sum_xy += weighted_x * deviation_y
    for column, value in enumerate((total_weight, center_x, center_y, sum_x, sum_y, sum_xx, sum_yy, sum_xy)):
        moments[index, column] = value


@kernel
def sum_moments(covers: Ragged, is_complement: bool, points: F64, complement: I32, moments: F64) -> None:
    """Compute the weighted sums of deviations, their squares and their products.

    Parameters
    ----------
    covers : Ragged
        Transaction indices.
    is_complement : bool
        Whether to sum over the transactions outside each cover.
    points : (transaction_count, 3) array
        The weight, x and y of each transaction. All are 0 if a value is missing.
    complement : (transaction_count,) array
        Scratch space if `is_complement`.
    moments : (cover_count, 8) array
        Receives the weight, the center in x and y, and the sums about it of x, y, xx, yy and xy.
    """
    for index in range(len(moments)):
        transactions = get_row(covers, index)
        if is_complement:
            cursor = 0
            for transaction in range(len(points)):
                if cursor < len(transactions) and transactions[cursor] == transaction:
                    cursor += 1
                else:
                    complement[transaction - cursor] = transaction
            transactions = complement[: len(points) - cursor]
        _write_moments(transactions, points, moments, index)


@kernel
def find_maxima(covers: Ragged, keys: I32, maxima: I32) -> None:
    """Write to `maxima` the highest of `keys`, which has an element for each transaction, in each cover, or -1."""
    for index in range(len(maxima)):
        maximum = np.int32(-1)
        for transaction in get_row(covers, index):
            maximum = max(maximum, keys[np.uint32(transaction)])
        maxima[index] = maximum


@kernel
def count_distinct(covers: Ragged, codes: I32, thresholds: I32, counters: I32, counts: I64) -> None:
    """Count the codes that occur in each cover at least as often as their threshold.

    Parameters
    ----------
    covers : Ragged
        Transaction indices.
    codes : (transaction_count,) array
        The code of each transaction, which is not negative.
    thresholds : (code_count,) array
        The threshold of each code. One of 0 is never counted.
    counters : (code_count,) array
        Scratch space. It is zero before and after the call.
    counts : (cover_count,) array
        Receives the results.
    """
    for index in range(len(counts)):
        transactions = get_row(covers, index)
        count = 0
        for transaction in transactions:
            code = np.uint32(codes[np.uint32(transaction)])
            counters[code] += 1
            count += counters[code] == thresholds[code]
        for transaction in transactions:
            counters[np.uint32(codes[np.uint32(transaction)])] = 0
        counts[index] = count


@kernel
def sort_positions(covers: Ragged, positions: I32, words: U64, summary: U64, sorted_covers: Ragged) -> None:
    """Convert covers to ascending positions, by a bitmap sort.

    Parameters
    ----------
    covers : Ragged
        Transaction indices.
    positions : (transaction_count,) array
        The position of each transaction, or -1 for one to drop.
    words, summary : arrays
        Scratch space, which is zero before and after the call: a bit for each position, and one for each of `words`.
    sorted_covers : Ragged
        Receives the positions. Its arrays are as long as those of `covers`.
    """
    total = signed(0)
    sorted_covers.offsets[0] = 0
    for index in range(len(covers.offsets) - 1):
        for transaction in get_row(covers, index):
            position = signed(positions[np.uint32(transaction)])
            if position >= 0:
                set_bit(words, signed(0), position)
                set_bit(summary, signed(0), position >> 6)
        for summary_index in range(len(summary)):
            summary_bits = summary[summary_index]
            summary[summary_index] = 0
            while summary_bits:
                word = 64 * summary_index + count_trailing_zeros(summary_bits)
                summary_bits &= summary_bits - unsigned(1)
                bits = words[unsigned(word)]
                words[unsigned(word)] = 0
                while bits:
                    sorted_covers.values[unsigned(total)] = 64 * word + count_trailing_zeros(bits)
                    total += 1
                    bits &= bits - unsigned(1)
        sorted_covers.offsets[index + 1] = total


@helper
def _get_weight(weight_offsets: I64, position: int) -> int:
    weight: int = weight_offsets[unsigned(position + 1)] - weight_offsets[unsigned(position)]
    return weight


@helper
def _select_inside(positions: I32, weight_offsets: I64, rank: int) -> int:
    """Return the position of the element of `rank`, from 0, if each of `positions` is repeated by its weight."""
    for position in positions:
        rank -= _get_weight(weight_offsets, position)
        if rank < 0:
            return signed(position)
    return signed(-1)


@helper
def _select_outside(positions: I32, weight_offsets: I64, rank: int) -> int:
    """Return the same as `_select_inside` for all other positions."""
    for position in positions:
        if weight_offsets[position] > rank:
            break
        rank += _get_weight(weight_offsets, position)  # it becomes the rank among all positions
    low = signed(0)
    high = len(weight_offsets) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if weight_offsets[middle] <= rank:
            low = middle
        else:
            high = middle
    return low


@kernel
def select_quantiles(covers: Ragged, is_complement: bool, halves: int, weight_offsets: I64, selected: I32) -> None:
    """Find the two elements that surround a quantile, with each position repeated by its weight.

    Parameters
    ----------
    covers : Ragged
        Positions.
    is_complement : bool
        Whether to select among the positions outside each cover.
    halves : int
        Twice the quantile: 0 for the minimum, 1 for the median and 2 for the maximum.
    weight_offsets : (position_count + 1,) array
        The total weight before each position, and then of all.
    selected : (cover_count, 2) array
        Receives the positions of the lower and the upper element, or -1 if there is no element.
    """
    for index in range(len(selected)):
        positions = get_row(covers, index)
        total_weight = signed(0)
        for position in positions:
            total_weight += _get_weight(weight_offsets, position)
        if is_complement:
            total_weight = weight_offsets[-1] - total_weight
        for column in range(2):
            rank = ((total_weight - 1) * halves + column) >> 1
            if not total_weight:
                selected[index, column] = -1
            elif is_complement:
                selected[index, column] = _select_outside(positions, weight_offsets, rank)
            else:
                selected[index, column] = _select_inside(positions, weight_offsets, rank)


@kernel
def sum_concordant_pairs(covers: Ragged, records: F64, sums: F64) -> None:
    """Compute the Mann-Whitney statistic: the pairs of a positive and a negative in which the positive scores higher.

    Parameters
    ----------
    covers : Ragged
        Positions.
    records : (position_count, 4) array
        Each position's score, its weight if it is positive, its weight if it is negative, and one more addend.
    sums : (cover_count, 4) array
        Receives the weighted number of those pairs, in which a tie counts half, and the sums of the other columns.
    """
    for index in range(len(sums)):
        pair_count = positives = negatives = tied_positives = tied_negatives = addend_sum = 0.0
        score = np.nan
        for position in get_row(covers, index):
            row = np.uint32(position)
            if records[row, 0] != score:
                score = records[row, 0]
                tied_positives = tied_negatives = 0.0
            pair_count += records[row, 1] * (negatives - 0.5 * tied_negatives) + records[row, 2] * 0.5 * tied_positives
            positives += records[row, 1]
            negatives += records[row, 2]
            tied_positives += records[row, 1]
            tied_negatives += records[row, 2]
            addend_sum += records[row, 3]
        for column, value in enumerate((pair_count, positives, negatives, addend_sum)):
            sums[index, column] = value
