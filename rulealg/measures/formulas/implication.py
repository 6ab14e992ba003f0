"""Measures of how well the body predicts the head."""

from math import log

import numpy as np

from rulealg.arrays.types import Numbers
from rulealg.measures.counts import Counts, Floats
from rulealg.measures.registry import register_measure
from rulealg.validation import validate_number


@register_measure(needs_contingency_table=False)
def added_value(counts: Counts) -> Floats:
    """The confidence minus the support of the head.

    Formula: ``a/x - y/n``. Range: -1 to 1.

    Under `cluster_having`, `Counts.expected_confidence` replaces y / n.
    """
    expected_confidence = counts.expected_confidence
    if expected_confidence is not None:
        return counts.count / counts.body_count - expected_confidence
    return counts.exactly(lambda n, both, body, head: (both * n - body * head, body * n))


@register_measure()
def centered_confidence(counts: Counts) -> Numbers:
    """Another name for `added_value`.

    Formula: ``a/x - y/n``. Range: -1 to 1.
    """
    return added_value(counts)


@register_measure()
def causal_confidence(counts: Counts) -> Floats:
    """The mean confidence of the rule and of its contrapositive, "no head, so no body".

    Formula: ``(a/x + d/(n - y)) / 2``. Range: 0 to 1.
    """
    return counts.exactly(
        lambda n, both, body, head: (both * (n - head) + (n - body - head + both) * body, 2 * body * (n - head))
    )


@register_measure()
def casual_confidence(counts: Counts) -> Numbers:
    """The former spelling in arules of `causal_confidence`.

    Formula: ``(a/x + d/(n - y)) / 2``. Range: 0 to 1.
    """
    return causal_confidence(counts)


@register_measure()
def certainty(counts: Counts) -> Floats:
    """The certainty factor: the fraction of the gap between the head's support and 1 that the body closes.

    Formula: ``D / (x*(n - y))``. Range: -infinity to 1.
    """
    return counts.exactly(lambda n, both, body, head: (both * n - body * head, body * (n - head)))


@register_measure(needs_contingency_table=False)
def confirmed_confidence(counts: Counts) -> Floats:
    """The confidence minus that of the rule "body, so no head".

    Formula: ``(a - b) / x``. Range: -1 to 1.
    """
    return (counts.count - counts.body_only) / counts.body_count


@register_measure(needs_contingency_table=False)
def counterexample(counts: Counts) -> Floats:
    """One minus the number of violations for each example.

    Formula: ``(a - b) / a``. Range: -infinity to 1.
    """
    return (counts.count - counts.body_only) / counts.count


@register_measure()
def doc(counts: Counts) -> Floats:
    """The difference between the confidence of the head with the body and without it.

    Formula: ``a/x - c/(n - x)``. Range: -1 to 1.
    """
    return counts.exactly(lambda n, both, body, head: (both * n - body * head, body * (n - body)))


@register_measure()
def netconf(counts: Counts) -> Numbers:
    """Another name for `doc`.

    Formula: ``D / (x*(n - x))``. Range: -1 to 1.
    """
    return doc(counts)


@register_measure()
def gini(counts: Counts) -> Floats:
    """The decrease in the head's Gini impurity from splitting on the body.

    Formula: ``2*D**2 / (n**2 * x*(n - x))``. Range: 0 to 1/2.
    """
    return 2 * (counts.excess / counts.n) ** 2 / (counts.body_count * (counts.n - counts.body_count))


@register_measure(descending=False)
def implication_index(counts: Counts) -> Floats:
    """The standardized number of violations in excess of chance, which is negative for a good rule.

    Formula: ``-D / sqrt(n*x*(n - y))``. Range: -sqrt(n) to sqrt(n). Lower is better.
    """
    return (0 - counts.excess) / np.sqrt(counts.body_count * (counts.n - counts.head_count) * counts.n)


@register_measure()
def importance(counts: Counts) -> Floats:
    """The smoothed logarithm of `relative_risk`, as in the code of arules.

    Formula: ``log10(((a + 1)/(x + 2)) / ((c + 1)/(n - x + 2)))``. Range: any number.
    """

    def compute_gain(n: Floats, both: Floats, body: Floats, head: Floats) -> tuple[Floats, Floats]:
        """Return the larger confidence over the smaller, minus 1; negated if that with the body is the smaller."""
        with_body = (both + 1) * (n - body + 2)
        without_body = (head - both + 1) * (body + 2)
        return with_body - without_body, np.minimum(with_body, without_body)

    gains = counts.exactly(compute_gain)  # log1p of the gain keeps the precision of a ratio near 1
    log_ratios: Floats = np.sign(gains) * np.log1p(abs(gains))
    return log_ratios / log(10)


@register_measure()
def klosgen(counts: Counts) -> Floats:
    """The added value, weighted by the square root of the support.

    Formula: ``sqrt(a/n) * (a/x - y/n)``. Range: -1 to 1.
    """
    return np.sqrt(counts.count / counts.n) * added_value(counts)


@register_measure()
def lambda_(counts: Counts) -> Floats:
    """Goodman and Kruskal's lambda: the fraction of the errors in guessing the head that knowing the body avoids.

    Formula: ``1 - (min(a, b) + min(c, d)) / min(y, n - y)``. Range: 0 to 1.
    """
    baseline_errors: Floats = np.minimum(counts.head_count, counts.n - counts.head_count)
    errors_with_body: Floats = np.minimum(counts.count, counts.body_only)
    errors_without_body: Floats = np.minimum(counts.head_only, counts.neither)
    return (baseline_errors - errors_with_body - errors_without_body) / baseline_errors


@register_measure(needs_contingency_table=False)
def laplace(counts: Counts, k: float = 2) -> Floats:
    """The confidence with Laplace smoothing, which lowers it for rare bodies.

    Formula: ``(a + 1) / (x + k)``. Range: 0 to 1.

    Parameters
    ----------
    k : float, default 2
        The number of classes, at least 1. Set it with `using`.
    """
    validate_number(k, "k", 1, 2**53, hint="It is the number of classes.")
    return (counts.count + 1) / (counts.body_count + k)


@register_measure()
def least_contradiction(counts: Counts) -> Floats:
    """The examples minus the violations, relative to the count of the head.

    Formula: ``(a - b) / y``. Range: -infinity to 1.
    """
    return (counts.count - counts.body_only) / counts.head_count


@register_measure(descending=False, needs_contingency_table=False)
def ralambondrainy(counts: Counts) -> Floats:
    """The fraction of the transactions that violate the rule.

    Formula: ``b / n``. Range: 0 to 1. Lower is better.
    """
    return counts.body_only / counts.n


@register_measure()
def relative_risk(counts: Counts) -> Floats:
    """The confidence of the head with the body, divided by its confidence without it.

    Formula: ``(a/x) / (c/(n - x))``. Range: 0 to infinity.

    It is 1 if the sides are independent.
    """
    return counts.exactly(lambda n, both, body, head: (both * (n - body), body * (head - both)))


@register_measure(needs_contingency_table=False)
def rule_power_factor(counts: Counts) -> Floats:
    """The support times the confidence.

    Formula: ``a**2 / (n*x)``. Range: 0 to 1.
    """
    return counts.exactly(lambda n, both, body, head: (both * both, body * n))


@register_measure(needs_contingency_table=False)
def sebag(counts: Counts) -> Floats:
    """The Sebag-Schoenauer measure: the number of examples for each violation.

    Formula: ``a / b``. Range: 0 to infinity.
    """
    return counts.count / counts.body_only


@register_measure()
def zhangs_metric(counts: Counts) -> Floats:
    """Zhang's measure, which is positive for association and negative for dissociation.

    Formula: ``D / max(a*(n - x), x*c)``. Range: -1 to 1.

    In arules, `zhang` divides by the maximum over all the rules, so its values differ.
    """
    return counts.exactly(
        lambda n, both, body, head: (both * n - body * head, np.maximum(both * (n - body), body * (head - both)))
    )
