"""Local search for a rule body on binned columns, by steepest-ascent hill climbing over histograms.

A body is an int64 array `tests` of shape (slots, 4). Each slot holds a column index, the first and the last bin of a
range, and 1 if the range is negated. The column index of an empty slot is -1. The last bin of a column holds its
missing values.

Each data row has three statistics: the gradient and the Hessian of the log-likelihood with respect to the score of the
rule's class, and an excess, which is the row's weight times (1 if it has that class, else 0, less the class's share).
A body has a lift above 1 exactly if its rows have a positive total excess.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulealg_kernels.arrays import F64, I64, U32, U64, Bools, signed, unsigned
from rulealg_kernels.bits import count_trailing_zeros
from rulealg_kernels.jit import helper, kernel

type U16 = NDArray[np.uint16]
type RowSums = tuple[float, float, float]  # the total gradient, Hessian and excess of some rows

MAX_TESTS = 16  # the bits of `ClimbWorkspace.failed_tests`
_SCORE_TOLERANCE = 1e-7


class BinnedMatrix(NamedTuple):
    """The training rows, as bin indices.

    Attributes
    ----------
    bins_by_row : uint16 array of shape (rows, columns)
        The bin of each cell.
    bins_by_column : uint16 array of shape (columns, rows)
        The transpose of `bins_by_row`.
    bin_offsets : uint32 array of shape (columns + 1,)
        The index of each column's first bin among the bins of all columns.
    is_ordered : bool array of shape (columns,)
        Whether the column is numeric, and so is tested by thresholds.
    has_missing : bool array of shape (columns,)
        Whether any row is in the column's last bin.
    test_costs : float64 array of shape (columns,)
        The description length of a test on the column, in nats.
    """

    bins_by_row: U16
    bins_by_column: U16
    bin_offsets: U32
    is_ordered: Bools
    has_missing: Bools
    test_costs: F64


class RuleObjective(NamedTuple):
    """The score of a body: the gain of its rows, less `cost_factor` times the costs of its tests.

    With G and H the total gradient and Hessian of the rows, the gain is G^2 / 2(H + prior), that of one Newton step in
    gradient boosting. With `is_m_estimate` it is G * prior / (H + prior), which ranks bodies by the m-estimate of their
    precision.

    Attributes
    ----------
    row_statistics : float64 array of shape (rows, 4)
        The gradient, Hessian and excess of each row, and a zero that pads them to one SIMD vector.
    prior : float
        Added to the Hessian, which penalizes bodies with few rows.
    is_m_estimate : bool
        Selects the gain.
    cost_factor : float
        Multiplies `BinnedMatrix.test_costs`.
    """

    row_statistics: F64
    prior: float
    is_m_estimate: bool
    cost_factor: float


class ClimbWorkspace(NamedTuple):
    """The state and the scratch arrays of one hill climb.

    Attributes
    ----------
    failed_tests : uint16 array of shape (rows,)
        For each row, a bit for each slot whose test it fails.
    row_indices : uint32 array of shape (rows,)
        Scratch: the rows that fail at most one test.
    histograms : float64 array of shape (slots + 1, bins, 4)
        Scratch: the sums of `row_statistics` by bin. Histogram 0 is of the rows that fail no test, and histogram
        `slot + 1` of those that fail only the test in `slot`.
    """

    failed_tests: U16
    row_indices: U32
    histograms: F64


@helper
def _compute_gain(sums: RowSums, objective: RuleObjective) -> float:
    """Return the gain that `RuleObjective` defines, or 0 for rows that do not favour the class."""
    gradient, hessian, excess = sums
    if gradient <= 0 or excess <= _SCORE_TOLERANCE:
        return 0.0
    return gradient * (objective.prior if objective.is_m_estimate else gradient / 2) / (hessian + objective.prior)


@helper
def _get_sums(statistics: F64, index: int) -> RowSums:
    return statistics[index, 0], statistics[index, 1], statistics[index, 2]


@helper
def _add_sums(left: RowSums, right: RowSums) -> RowSums:
    return left[0] + right[0], left[1] + right[1], left[2] + right[2]


@helper
def _subtract_sums(left: RowSums, right: RowSums) -> RowSums:
    return left[0] - right[0], left[1] - right[1], left[2] - right[2]


@helper
def _sum_histogram(matrix: BinnedMatrix, histogram: F64) -> RowSums:
    """Return the sums over all rows of a histogram. Each row is in exactly one bin of the first column."""
    total = (0.0, 0.0, 0.0)
    for bin_index in range(matrix.bin_offsets[1]):
        total = _add_sums(total, _get_sums(histogram, bin_index))
    return total


@helper
def _update_failed_tests(matrix: BinnedMatrix, tests: I64, slot: int, failed_tests: U16) -> None:
    """Set the bit of `slot` in the rows that fail its test, and clear it in the others. No row fails an empty slot."""
    column = tests[slot, 0]
    first_bin = np.uint16(tests[slot, 1])
    last_bin = np.uint16(tests[slot, 2])
    is_negated = tests[slot, 3]
    bins = matrix.bins_by_column[max(column, 0)]
    slot_bit = np.uint16(1 << slot)
    bit_if_inside = np.uint16(slot_bit * (column >= 0 and is_negated))
    bit_if_outside = np.uint16(slot_bit * (column >= 0 and not is_negated))
    for row in range(len(failed_tests)):
        is_inside = (first_bin <= bins[row]) & (bins[row] <= last_bin)
        failed_tests[row] = failed_tests[row] & ~slot_bit | (bit_if_inside if is_inside else bit_if_outside)


@helper
def _build_histograms(matrix: BinnedMatrix, row_statistics: F64, workspace: ClimbWorkspace) -> None:
    """Fill `workspace.histograms`. A row that fails two tests cannot be covered after one change, and is skipped."""
    failed_tests = workspace.failed_tests
    row_indices = workspace.row_indices
    histograms = workspace.histograms
    bins = matrix.bins_by_row
    bin_offsets = matrix.bin_offsets
    for histogram_index in range(histograms.shape[0]):
        for bin_index in range(histograms.shape[1]):
            for statistic in range(4):
                histograms[histogram_index, bin_index, statistic] = 0.0
    row_count = unsigned(0)
    for row in range(len(failed_tests)):
        row_indices[row_count] = row
        row_count += unsigned(failed_tests[row] & (failed_tests[row] - 1) == 0)  # at most one bit is set
    for row in row_indices[:row_count]:
        histogram_bit = unsigned(failed_tests[row]) * unsigned(2) + unsigned(failed_tests[row] == 0)
        histogram = histograms[count_trailing_zeros(histogram_bit)]
        gradient = row_statistics[row, 0]
        hessian = row_statistics[row, 1]
        excess = row_statistics[row, 2]
        padding = row_statistics[row, 3]
        for column in range(bins.shape[1]):
            bin_index = unsigned(bin_offsets[column]) + unsigned(bins[row, column])
            # All four loads precede the stores, so that they compile to one vector addition.
            gradient_sum = histogram[bin_index, 0]
            hessian_sum = histogram[bin_index, 1]
            excess_sum = histogram[bin_index, 2]
            padding_sum = histogram[bin_index, 3]
            histogram[bin_index, 0] = gradient_sum + gradient
            histogram[bin_index, 1] = hessian_sum + hessian
            histogram[bin_index, 2] = excess_sum + excess
            histogram[bin_index, 3] = padding_sum + padding


@helper
def _find_best_test(
    matrix: BinnedMatrix, objective: RuleObjective, histogram: F64, total: RowSums, min_score: float
) -> tuple[float, tuple[int, int, int, int]]:
    """Return the highest score of one test on the rows of `histogram`, whose sums are `total`, and that test.

    The test's column is -1 if no score exceeds `min_score`.
    """
    best_score = min_score
    best_test = (signed(-1), signed(0), signed(0), signed(0))
    for column in range(len(matrix.is_ordered)):
        offset = signed(matrix.bin_offsets[column])
        missing_bin = signed(matrix.bin_offsets[column + 1]) - offset - 1
        cost = matrix.test_costs[column] * objective.cost_factor
        is_ordered = matrix.is_ordered[column]
        has_missing = matrix.has_missing[column]
        non_missing_sums = _subtract_sums(total, _get_sums(histogram, offset + missing_bin))
        lower_sums = (0.0, 0.0, 0.0)
        for bin_index in range(missing_bin + has_missing):
            bin_sums = _get_sums(histogram, offset + bin_index)
            if bin_sums[1] <= 0:  # an empty bin
                continue
            lower_sums = _add_sums(lower_sums, bin_sums)
            is_threshold = is_ordered and bin_index < missing_bin
            if bin_index == missing_bin - 1:  # no threshold follows the highest bin, and the rare values have no item
                continue
            range_sums = lower_sums if is_threshold else bin_sums
            upper_sums = _subtract_sums(non_missing_sums, lower_sums)
            # A single bin has two variants: itself and its negation. A threshold has the range below it, the range
            # above it and, if the column has missing values, their negations, which those values pass.
            for variant in range(4 if is_threshold and has_missing else 2):
                is_upper = is_threshold and variant & 1 == 1
                is_negated = variant >= 2 if is_threshold else variant == 1
                sums = upper_sums if is_upper else range_sums
                score = _compute_gain(_subtract_sums(total, sums) if is_negated else sums, objective) - cost
                if score > best_score + _SCORE_TOLERANCE:
                    best_score = score
                    if is_upper:
                        best_test = (column, bin_index + 1, missing_bin - 1, signed(is_negated))
                    else:
                        best_test = (column, 0 if is_threshold else bin_index, bin_index, signed(is_negated))
    return best_score, best_test


@kernel
def mark_failed_tests(matrix: BinnedMatrix, tests: I64, failed_tests: U16) -> None:
    """Initialize `ClimbWorkspace.failed_tests` for a starting body.

    Parameters
    ----------
    matrix : BinnedMatrix
        The training rows.
    tests : int64 array of shape (slots, 4)
        The body.
    failed_tests : uint16 array of shape (rows,)
        Output. It must be zero on entry.
    """
    for slot in range(len(tests)):
        if tests[slot, 0] >= 0:
            _update_failed_tests(matrix, tests, slot, failed_tests)


@kernel
def refine_body(
    matrix: BinnedMatrix, objective: RuleObjective, tests: I64, workspace: ClimbWorkspace
) -> tuple[bool, float]:
    """Take one step of hill climbing: drop, replace or add the one test that raises the score the most.

    Parameters
    ----------
    matrix : BinnedMatrix
        The training rows.
    objective : RuleObjective
        Defines the score.
    tests : int64 array of shape (slots, 4)
        The body, which is updated in place.
    workspace : ClimbWorkspace
        Its `failed_tests` must match `tests`, and is updated with it.

    Returns
    -------
    is_changed : bool
        False at a local optimum.
    score : float
        The score of the body on return; -inf if it is empty.
    """
    _build_histograms(matrix, objective.row_statistics, workspace)
    covered_sums = _sum_histogram(matrix, workspace.histograms[0])
    body_cost = 0.0
    test_count = 0
    free_slot = -1
    for slot in range(len(tests)):
        if tests[slot, 0] >= 0:
            body_cost += matrix.test_costs[tests[slot, 0]] * objective.cost_factor
            test_count += 1
        elif free_slot < 0:
            free_slot = slot
    best_score = _compute_gain(covered_sums, objective) - body_cost if test_count else -np.inf
    best_slot = -1
    best_test = (-1, 0, 0, 0)
    for slot in range(len(tests)):
        if tests[slot, 0] < 0 and slot != free_slot:
            continue
        # Evaluate the body without this slot's test: its cost, and the histogram of the rows that it covers.
        slot_cost = 0.0 if slot == free_slot else matrix.test_costs[tests[slot, 0]] * objective.cost_factor
        remaining_cost = body_cost - slot_cost
        histogram = workspace.histograms[slot + 1]
        for bin_index in range(len(histogram)):
            for statistic in range(4):
                histogram[bin_index, statistic] += workspace.histograms[0, bin_index, statistic]
        total = _sum_histogram(matrix, histogram)
        drop_score = _compute_gain(total, objective) - remaining_cost
        if slot != free_slot and test_count > 1 and drop_score > best_score + _SCORE_TOLERANCE:
            best_score = drop_score
            best_slot = slot
            best_test = (-1, 0, 0, 0)
        test_score, test = _find_best_test(matrix, objective, histogram, total, best_score + remaining_cost)
        if test[0] >= 0:
            best_score = test_score - remaining_cost
            best_slot = slot
            best_test = test
    if best_slot >= 0:
        tests[best_slot, 0], tests[best_slot, 1], tests[best_slot, 2], tests[best_slot, 3] = best_test
        _update_failed_tests(matrix, tests, best_slot, workspace.failed_tests)
    return best_slot >= 0, best_score


@kernel
def compute_gains(covers: U64, objective: RuleObjective, gains: F64) -> None:
    """Compute the gain of each candidate body, before the costs of its tests.

    Parameters
    ----------
    covers : uint64 array of shape (bodies, words)
        The bitset of the rows that each body covers.
    objective : RuleObjective
        Defines the gain.
    gains : float64 array of shape (bodies,)
        Output.
    """
    for body in range(len(covers)):
        sums = (0.0, 0.0, 0.0)
        for word in range(covers.shape[1]):
            bits = covers[body, word]
            while bits:
                row = unsigned(64 * word + count_trailing_zeros(bits))
                sums = _add_sums(sums, _get_sums(objective.row_statistics, row))
                bits &= bits - unsigned(1)
        gains[body] = _compute_gain(sums, objective)
