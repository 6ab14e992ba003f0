"""Fit rule weights as a multinomial logistic regression, by coordinate-wise Newton steps."""

from math import exp
from typing import NamedTuple

from rulealg_kernels.arrays import F64, I64, U32
from rulealg_kernels.jit import kernel

_MAX_NEWTON_STEP = 1.0


class LogisticState(NamedTuple):
    """The model's predictions on the training rows. A probability is `odds[class, row] / odds_sums[row]`.

    Attributes
    ----------
    odds : float64 array of shape (classes, rows)
        The exponential of each class's score.
    odds_sums : float64 array of shape (rows,)
        The sum of `odds` over the classes.
    true_classes : int64 array of shape (rows,)
        The class of each row.
    row_weights : float64 array of shape (rows,)
        The weight of each row.
    """

    odds: F64
    odds_sums: F64
    true_classes: I64
    row_weights: F64


@kernel
def update_weight(
    state: LogisticState, row_indices: U32, class_index: int, weight: float, ridge: float, min_weight: float
) -> float:
    """Take one clipped Newton step on the weight that a rule adds to the score of a class.

    Parameters
    ----------
    state : LogisticState
        Its odds are updated in place.
    row_indices : uint32 array of shape (covered rows,)
        The rows that the rule covers.
    class_index : int
        The rule's class.
    weight : float
        The rule's current weight.
    ridge : float
        The coefficient of the L2 penalty.
    min_weight : float
        The lower bound of the result.

    Returns
    -------
    float
        The new weight.
    """
    odds = state.odds[class_index]
    odds_sums = state.odds_sums
    gradient = -ridge * weight
    hessian = ridge
    for row in row_indices:
        probability = odds[row] / odds_sums[row]
        gradient += state.row_weights[row] * ((state.true_classes[row] == class_index) - probability)
        hessian += state.row_weights[row] * probability * (1 - probability)
    step = max(min(gradient / (hessian + 1e-9), _MAX_NEWTON_STEP), -_MAX_NEWTON_STEP, min_weight - weight)
    relative_increase = exp(step) - 1
    for row in row_indices:
        increase = odds[row] * relative_increase
        odds[row] += increase
        odds_sums[row] += increase
    return weight + step


@kernel
def compute_row_statistics(state: LogisticState, class_index: int, class_share: float, row_statistics: F64) -> None:
    """Compute the gradient, Hessian and excess of each row for one class, as `growth` defines them.

    Parameters
    ----------
    state : LogisticState
        The current predictions.
    class_index : int
        The class.
    class_share : float
        The class's share of the total row weight.
    row_statistics : float64 array of shape (rows, 4)
        Output, in the first three columns.
    """
    for row in range(len(row_statistics)):
        probability = state.odds[class_index, row] / state.odds_sums[row]
        row_weight = state.row_weights[row]
        has_class = state.true_classes[row] == class_index
        row_statistics[row, 0] = row_weight * (has_class - probability)
        row_statistics[row, 1] = row_weight * probability * (1 - probability)
        row_statistics[row, 2] = row_weight * (has_class - class_share)
