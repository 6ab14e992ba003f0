"""Measures of subgroups. Those that are formulas over a 2x2 table apply to rules too."""

import numpy as np

from rulealg.arrays.types import Numbers
from rulealg.measures.counts import Counts, Floats, Integers
from rulealg.measures.ranking import RankingKey, convert_to_log_probability
from rulealg.measures.registry import register_measure


@register_measure()
def positives(counts: Counts) -> Integers:
    """The number of transactions in a subgroup that belong to the class.

    Formula: ``a``. Range: 0 to n.

    For a rule it equals `count`.
    """
    return (counts.body_count - counts.body_only).astype(np.int64)


@register_measure()
def tpr(counts: Counts) -> Floats:
    """The true positive rate: the fraction of the transactions with the head that contain the body.

    Formula: ``a / y``. Range: 0 to 1.
    """
    return counts.count / counts.head_count


@register_measure()
def recall(counts: Counts) -> Numbers:
    """Another name for `tpr`.

    Formula: ``a / y``. Range: 0 to 1.
    """
    return tpr(counts)


@register_measure(descending=False)
def fpr(counts: Counts) -> Floats:
    """The false positive rate: the fraction of the transactions without the head that contain the body.

    Formula: ``b / (n - y)``. Range: 0 to 1. Lower is better.
    """
    return counts.body_only / (counts.n - counts.head_count)


@register_measure()
def f_score(counts: Counts) -> Floats:
    """The F1 score: the harmonic mean of `precision` and `recall`.

    Formula: ``2*a / (x + y)``. Range: 0 to 1.
    """
    return 2 * counts.count / (counts.body_count + counts.head_count)


@register_measure()
def balanced_accuracy(counts: Counts) -> Floats:
    """The mean of the true positive rate and the true negative rate.

    Formula: ``(a/y + d/(n - y)) / 2``. Range: 0 to 1.
    """
    return counts.exactly(
        lambda n, both, body, head: (both * (n - head) + (n - body - head + both) * head, 2 * head * (n - head))
    )


@register_measure(subgroups_as_rules=False)
def quality(counts: Counts) -> Floats:
    """The value that the search ranked a subgroup by.

    Formula: ``the quality= of the search``. Range: any number.

    Only subgroups have it. Higher is always better.
    """
    return counts.get_subgroup_statistic("quality")


def _compute_p_value_log_odds(counts: Counts) -> Floats:
    """Return log(p / (1 - p)) for the p-value of each subgroup."""
    return counts.get_subgroup_statistic("p_value_log_odds")


@register_measure(descending=False, key=RankingKey(_compute_p_value_log_odds), subgroups_as_rules=False)
def p_value(counts: Counts) -> Floats:
    """The p-value of a subgroup, not corrected for the search.

    Formula: ``P(a deviation at least as large by chance)``. Range: 0 to 1. Lower is better.

    It is Fisher's exact test for a class, and Bennett's bound for a numeric target. Only subgroups have it.
    """
    return counts.get_subgroup_statistic("p_value")


@register_measure(
    descending=False, key=RankingKey(_compute_p_value_log_odds, is_nonnegative=False), subgroups_as_rules=False
)
def log_p_value(counts: Counts) -> Floats:
    """The natural logarithm of `p_value`, which is finite where that underflows to 0.

    Formula: ``log(p_value)``. Range: -infinity to 0. Lower is better.

    Only subgroups have it.
    """
    return convert_to_log_probability(_compute_p_value_log_odds(counts))


@register_measure(subgroups_as_rules=False)
def binomial(counts: Counts) -> Floats:
    """The binomial quality, which favors size less than `wracc` and more than `precision`.

    Formula: ``sqrt(x) * (a/x - y/n)``. Range: any number.

    Only subgroups have it.
    """
    return counts.get_subgroup_statistic("binomial")


@register_measure(subgroups_as_rules=False)
def target_mean(counts: Counts) -> Floats:
    """The mean of the target in a subgroup.

    Formula: ``sum(target) / x``. Range: any number.

    Only subgroups have it.
    """
    return counts.get_subgroup_statistic("mean")


@register_measure(subgroups_as_rules=False)
def target_std(counts: Counts) -> Floats:
    """The standard deviation of the target in a subgroup.

    Formula: ``sqrt(sum((target - target_mean)**2) / x)``. Range: 0 or more.

    Only subgroups have it.
    """
    return counts.get_subgroup_statistic("std")


@register_measure(subgroups_as_rules=False)
def mean_shift(counts: Counts) -> Floats:
    """The shift of the target's mean in a subgroup, weighted by its size; the quality "mean".

    Formula: ``sqrt(x) * (target_mean - overall_mean)``. Range: any number.

    Only subgroups have it.
    """
    return counts.get_subgroup_statistic("mean_shift")


@register_measure(subgroups_as_rules=False)
def z(counts: Counts) -> Floats:
    """The z-score of the target's mean in a subgroup.

    Formula: ``sqrt(x) * (target_mean - overall_mean) / overall_std``. Range: any number.

    Only subgroups have it.
    """
    return counts.get_subgroup_statistic("z")


@register_measure(subgroups_as_rules=False)
def t(counts: Counts) -> Floats:
    """The t-score of the target's mean in a subgroup.

    Formula: ``sqrt(x) * (target_mean - overall_mean) / s``. Range: any number.

    Here s is the subgroup's own standard deviation, dividing by x - 1. The score is NaN if the target does not vary in
    the subgroup. Only subgroups have it.
    """
    return counts.get_subgroup_statistic("t")
