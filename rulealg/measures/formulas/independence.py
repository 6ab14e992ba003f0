"""Tests of independence, and information measures, on the 2x2 table of a rule."""

from typing import cast

import numpy as np

from rulealg.measures.counts import Counts, Floats
from rulealg.measures.formulas.association import phi
from rulealg.measures.ranking import RankingKey, convert_to_log_odds, convert_to_log_probability
from rulealg.measures.registry import register_measure
from rulealg.validation import create_argument_error, is_number_between, validate_choice


def _compute_z_score(counts: Counts, alternative: str) -> Floats:
    """Return the square root of Pearson's statistic, signed so that high values support `alternative`."""
    validate_choice(alternative, "alternative", ("two-sided", "greater", "less"))
    z_scores = cast(Floats, np.sqrt(counts.n) * phi(counts))
    if alternative == "two-sided":
        return abs(z_scores)
    return z_scores if alternative == "greater" else -z_scores


def _orient_table(counts: Counts, alternative: str) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the 2x2 table, with its columns swapped for "less", so that a high first cell supports `alternative`."""
    if validate_choice(alternative, "alternative", ("greater", "less")) == "greater":
        return counts.table
    return counts.body_only, counts.count, counts.neither, counts.head_only


def _compute_chi_squared_log_odds(counts: Counts, alternative: str = "two-sided") -> Floats:
    """Return log(p / (1 - p)) for the p-value of the chi-squared test."""
    z_scores = _compute_z_score(counts, alternative)
    log_tail = counts.compute_statistic("compute_log_normal_tail", z_scores)
    if alternative == "two-sided":
        return convert_to_log_odds(np.minimum(log_tail + np.log(2), 0))
    return log_tail - counts.compute_statistic("compute_log_normal_tail", -z_scores)


def _compute_fisher_log_odds(counts: Counts, alternative: str = "greater") -> Floats:
    """Return log(p / (1 - p)) for the p-value of Fisher's exact test."""
    return counts.compute_statistic("compute_upper_tail_log_odds", *_orient_table(counts, alternative))


@register_measure()
def chi_squared(counts: Counts) -> Floats:
    """Pearson's chi-squared statistic, without continuity correction.

    Formula: ``n*D**2 / (x*y*(n - x)*(n - y))``. Range: 0 to n.
    """
    return counts.n * phi(counts) ** 2


@register_measure(descending=False, key=RankingKey(_compute_chi_squared_log_odds))
def chi_squared_test(counts: Counts, alternative: str = "two-sided") -> Floats:
    """The p-value of the chi-squared test of independence.

    Formula: ``P(X >= chi_squared)``. Range: 0 to 1. Lower is better.

    X has the chi-squared distribution with one degree of freedom. Sorting is exact even where the value
    underflows to 0.

    Parameters
    ----------
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        "greater" tests only for sides that attract each other, and "less" only for sides that avoid each other. Set it
        with `using`.
    """
    tail = counts.compute_statistic("compute_normal_tail", _compute_z_score(counts, alternative))
    return 2 * tail if alternative == "two-sided" else tail


@register_measure(descending=False, key=RankingKey(_compute_chi_squared_log_odds, is_nonnegative=False))
def log_chi_squared_test(counts: Counts, alternative: str = "two-sided") -> Floats:
    """The natural logarithm of `chi_squared_test`, which is finite where that underflows to 0.

    Formula: ``log(chi_squared_test)``. Range: -infinity to 0. Lower is better.

    Parameters
    ----------
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        "greater" tests only for sides that attract each other, and "less" only for sides that avoid each other. Set it
        with `using`.
    """
    return convert_to_log_probability(_compute_chi_squared_log_odds(counts, alternative))


@register_measure(descending=False, key=RankingKey(_compute_fisher_log_odds))
def fishers_exact_test(counts: Counts, alternative: str = "greater") -> Floats:
    """The one-sided p-value of Fisher's exact test.

    Formula: ``P(A >= a)``. Range: 0 to 1. Lower is better.

    A is hypergeometric, with the same x, y and n. Sorting is exact even where the value underflows to 0.

    Parameters
    ----------
    alternative : {"greater", "less"}, default "greater"
        "greater" tests for sides that attract each other, and "less" for sides that avoid each other. Set it with
        `using`.
    """
    return counts.compute_statistic("compute_upper_tail", *_orient_table(counts, alternative))


@register_measure(descending=False, key=RankingKey(_compute_fisher_log_odds, is_nonnegative=False))
def log_fishers_exact_test(counts: Counts, alternative: str = "greater") -> Floats:
    """The natural logarithm of `fishers_exact_test`, which is finite where that underflows to 0.

    Formula: ``log(fishers_exact_test)``. Range: -infinity to 0. Lower is better.

    Parameters
    ----------
    alternative : {"greater", "less"}, default "greater"
        "greater" tests for sides that attract each other, and "less" for sides that avoid each other. Set it with
        `using`.
    """
    return convert_to_log_probability(_compute_fisher_log_odds(counts, alternative))


@register_measure(key=RankingKey(_compute_fisher_log_odds, scale=-1))
def hyper_confidence(counts: Counts, alternative: str = "greater") -> Floats:
    """One minus the p-value of Fisher's exact test.

    Formula: ``P(A < a)``. Range: 0 to 1.

    A is hypergeometric, with the same x, y and n. Sorting is exact even where the value rounds to 1.

    Parameters
    ----------
    alternative : {"greater", "less"}, default "greater"
        "greater" tests for sides that attract each other, and "less" for sides that avoid each other. Set it with
        `using`.
    """
    both, body_only, head_only, neither = _orient_table(counts, alternative)
    # P(A < a) = P(B >= b + 1), the upper tail of the table with swapped columns. 1 - p would lose a small value.
    return counts.compute_statistic("compute_upper_tail", body_only + 1, both - 1, neither - 1, head_only + 1)


@register_measure()
def hyper_lift(counts: Counts, quantile: float = 0.99) -> Floats:
    """The ratio of the count to a count that chance seldom exceeds.

    Formula: ``a / Q``. Range: 0 to infinity.

    Q is a quantile of the hypergeometric distribution with the same x, y and n.

    Parameters
    ----------
    quantile : float, default 0.99
        The level of Q, strictly between 0 and 1. Set it with `using`.
    """
    if not is_number_between(quantile, 0, 1) or quantile in (0, 1):
        raise create_argument_error(quantile, "quantile", "a number strictly between 0 and 1")
    levels = np.full_like(counts.count, quantile)
    return counts.count / counts.compute_statistic("compute_quantile", *counts.table, levels)


@register_measure()
def j_measure(counts: Counts) -> Floats:
    """The information that the presence of the body gives about the head, in nats.

    Formula: ``(a/n) * log(n*a / (x*y)) + (b/n) * log(n*b / (x*(n - y)))``. Range: 0 to 1/e.

    0 * log(0) is 0, where arules gives NaN.
    """
    return _compute_row_information(counts, counts.count, counts.body_only, counts.excess)


@register_measure()
def mutual_information(counts: Counts) -> Floats:
    """The mutual information of the two sides, normalized by the lower of their entropies.

    Formula: ``I(body; head) / min(H(body), H(head))``. Range: 0 to 1.

    0 * log(0) is 0, where arules gives NaN.
    """
    margins = [counts.body_count, counts.head_count, counts.n - counts.body_count, counts.n - counts.head_count]
    min_probability = np.minimum.reduce(margins) / counts.n
    min_entropy = -min_probability * np.log(min_probability) - (1 - min_probability) * np.log1p(-min_probability)
    information_without_body = _compute_row_information(counts, counts.head_only, counts.neither, -counts.excess)
    normalized_information: Floats = (j_measure(counts) + information_without_body) / min_entropy
    return np.minimum(normalized_information, 1)


def _compute_row_information(counts: Counts, with_head: Floats, without_head: Floats, excess: Floats) -> Floats:
    """Return the contribution of one row of the 2x2 table to the mutual information, in nats.

    `with_head` and `without_head` are the cells of the row, and `excess` is n times the difference between the first
    cell and its expected value.
    """
    row_fraction = (with_head + without_head) / counts.n
    residual = excess / counts.n
    expected_with_head = row_fraction * counts.head_count
    expected_without_head = row_fraction * (counts.n - counts.head_count)
    deviance_with_head = counts.compute_statistic("compute_deviance", with_head, expected_with_head, residual)
    deviance_without_head = counts.compute_statistic("compute_deviance", without_head, expected_without_head, -residual)
    return (deviance_with_head + deviance_without_head) / counts.n
