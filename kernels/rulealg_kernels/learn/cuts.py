"""Supervised discretization: best-first binary splitting of a numeric column by information gain."""

from math import log
from typing import NamedTuple

from rulealg_kernels.arrays import F64, I64, signed
from rulealg_kernels.jit import helper, kernel

_GAIN_TOLERANCE = 1e-7  # gains this close are equal, in whatever order their weights were summed


class ClassHistogram(NamedTuple):
    """The total weight of each pair of a value and a class that occurs, sorted by value.

    Attributes
    ----------
    values : int64 array of shape (entries,)
        The code of the value.
    classes : int64 array of shape (entries,)
        The index of the class.
    weights : float64 array of shape (entries,)
        The weight of the rows with that value and class.
    """

    values: I64
    classes: I64
    weights: F64


@helper
def _compute_x_log_x(weight: float) -> float:
    return weight * log(weight) if weight > 1e-12 else 0.0


@helper
def _find_best_cut(
    histogram: ClassHistogram, start: int, stop: int, class_sums: F64, prefix_entropies: F64
) -> tuple[float, int]:
    """Return the highest information gain of one cut in `[start, stop)`, and the index of the entry after that cut.

    An entropy here is in nats, times the total weight W: W log W, less the sum of w log w over the classes.
    """
    best_gain = 0.0
    best_cut = signed(0)
    segment_entropy = 0.0
    for is_backward in range(2):  # the forward pass finds the entropy before each cut, the backward pass that after it
        for class_index in range(class_sums.shape[1]):
            class_sums[0, class_index] = 0.0  # w
            class_sums[1, class_index] = 0.0  # w log w
        total_weight = 0.0
        term_sum = 0.0
        for step in range(stop - start):
            entry = stop - 1 - step if is_backward else start + step
            class_index = histogram.classes[entry]
            class_sums[0, class_index] += histogram.weights[entry]
            term = _compute_x_log_x(class_sums[0, class_index])
            total_weight += histogram.weights[entry]
            term_sum = term_sum + term - class_sums[1, class_index]
            class_sums[1, class_index] = term
            if not is_backward:
                if entry + 1 == stop or histogram.values[entry] != histogram.values[entry + 1]:
                    segment_entropy = _compute_x_log_x(total_weight) - term_sum
                    prefix_entropies[entry] = segment_entropy
            elif entry > start and histogram.values[entry - 1] != histogram.values[entry]:
                gain = segment_entropy - prefix_entropies[entry - 1] - _compute_x_log_x(total_weight) + term_sum
                if gain > best_gain + _GAIN_TOLERANCE:
                    best_gain = gain
                    best_cut = entry
    return best_gain, best_cut


@kernel
def find_cuts(
    histogram: ClassHistogram,
    class_sums: F64,
    prefix_entropies: F64,
    segments: I64,
    segment_gains: F64,
    cuts: I64,
    gains: F64,
) -> int:
    """Repeatedly make the cut with the highest information gain in any segment (Fayyad and Irani's criterion).

    Parameters
    ----------
    histogram : ClassHistogram
        The column to cut.
    class_sums : float64 array of shape (2, classes)
        Scratch.
    prefix_entropies : float64 array of shape (entries,)
        Scratch.
    segments : int64 array of shape (max_cuts + 1, 3)
        Scratch: the start, the stop and the best cut of each segment.
    segment_gains : float64 array of shape (max_cuts + 1,)
        Scratch: the gain of each segment's best cut.
    cuts : int64 array of shape (max_cuts,)
        Output, in the order of cutting: the index of the histogram entry after each cut.
    gains : float64 array of shape (max_cuts,)
        Output: the gain of each cut, in nats times weight.

    Returns
    -------
    int
        The number of cuts made. It is below `max_cuts` if no further cut has a gain.
    """
    segments[0, 0] = 0
    segments[0, 1] = len(histogram.values)
    best_segment = signed(0)
    for cut_count in range(len(cuts)):
        for is_upper_half in range(2 if cut_count else 1):  # only the halves of the last cut need a new search
            segment = cut_count if is_upper_half else best_segment
            segment_gains[segment], segments[segment, 2] = _find_best_cut(
                histogram, segments[segment, 0], segments[segment, 1], class_sums, prefix_entropies
            )
        best_segment = 0
        for segment in range(cut_count + 1):
            if segment_gains[segment] > segment_gains[best_segment] + _GAIN_TOLERANCE:
                best_segment = segment
        if segment_gains[best_segment] <= _GAIN_TOLERANCE:
            return cut_count
        cuts[cut_count] = segments[best_segment, 2]
        gains[cut_count] = segment_gains[best_segment]
        segments[cut_count + 1, 0] = cuts[cut_count]
        segments[cut_count + 1, 1] = segments[best_segment, 1]
        segments[best_segment, 1] = cuts[cut_count]
    return len(cuts)
