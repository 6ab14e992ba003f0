"""Symmetric measures of the association between the body and the head."""

import numpy as np

from rulealg.arrays.types import Numbers
from rulealg.measures.counts import Counts, Floats
from rulealg.measures.registry import register_measure
from rulealg.validation import validate_fraction


@register_measure()
def accuracy(counts: Counts) -> Floats:
    """The fraction of the transactions that contain both sides or neither.

    Formula: ``(a + d) / n``. Range: 0 to 1.
    """
    return (counts.count + counts.neither) / counts.n


@register_measure()
def causal_support(counts: Counts) -> Numbers:
    """Another name for `accuracy`.

    Formula: ``(a + d) / n``. Range: 0 to 1.
    """
    return accuracy(counts)


@register_measure()
def casual_support(counts: Counts) -> Numbers:
    """The former spelling in arules of `causal_support`.

    Formula: ``(a + d) / n``. Range: 0 to 1.
    """
    return accuracy(counts)


@register_measure()
def collective_strength(counts: Counts) -> Floats:
    """The agreement of the two sides relative to chance.

    Formula: ``(1 - v) / (1 - e) * e / v``. Range: 0 to infinity.

    Here v = (b + c) / n, and e is the value of v under independence. The measure is 1 if the sides are independent.
    """

    def compute_fraction(n: Floats, both: Floats, body: Floats, head: Floats) -> tuple[Floats, Floats]:
        disagreements = body + head - 2 * both
        expected_disagreements = _compute_expected_disagreements(n, body, head)
        return (n - disagreements) * expected_disagreements, disagreements * (n * n - expected_disagreements)

    return counts.exactly(compute_fraction)


@register_measure()
def kappa(counts: Counts) -> Floats:
    """Cohen's kappa: the agreement of the two sides beyond chance.

    Formula: ``2*D / (x*(n - y) + y*(n - x))``. Range: -1 to 1.
    """
    return counts.exactly(
        lambda n, both, body, head: (2 * (both * n - body * head), _compute_expected_disagreements(n, body, head))
    )


def _compute_expected_disagreements(n: Floats, body_count: Floats, head_count: Floats) -> Floats:
    """Return n times the number of transactions that would contain exactly one side if the sides were independent."""
    return body_count * (n - head_count) + head_count * (n - body_count)


@register_measure(needs_contingency_table=False)
def cosine(counts: Counts) -> Floats:
    """The geometric mean of the confidences in both directions.

    Formula: ``a / sqrt(x*y)``. Range: 0 to 1.
    """
    return counts.count / np.sqrt(counts.body_count * counts.head_count)


@register_measure()
def imbalance(counts: Counts) -> Floats:
    """The imbalance ratio, which is 0 if the two sides are equally frequent.

    Formula: ``abs(x - y) / (a + b + c)``. Range: 0 to 1.
    """
    return abs(counts.body_count - counts.head_count) / (counts.body_count + counts.head_only)


@register_measure()
def jaccard(counts: Counts) -> Floats:
    """The Jaccard similarity of the transactions of the two sides.

    Formula: ``a / (a + b + c)``. Range: 0 to 1.
    """
    return counts.count / (counts.body_count + counts.head_only)


@register_measure(needs_contingency_table=False)
def kulczynski(counts: Counts) -> Floats:
    """The mean of the confidences in both directions.

    Formula: ``(a/x + a/y) / 2``. Range: 0 to 1.
    """
    return counts.exactly(lambda n, both, body, head: (both * (body + head), 2 * body * head))


@register_measure()
def lerman(counts: Counts) -> Floats:
    """Lerman's similarity: the standardized count in excess of chance.

    Formula: ``D / sqrt(n*x*y)``. Range: -sqrt(n) to sqrt(n).
    """
    return counts.excess / np.sqrt(counts.body_count * counts.head_count * counts.n)


@register_measure(needs_contingency_table=False)
def max_confidence(counts: Counts) -> Floats:
    """The higher of the confidences in both directions.

    Formula: ``a / min(x, y)``. Range: 0 to 1.
    """
    return counts.count / np.minimum(counts.body_count, counts.head_count)


@register_measure()
def odds_ratio(counts: Counts) -> Floats:
    """The odds of the head with the body, divided by its odds without the body.

    Formula: ``a*d / (b*c)``. Range: 0 to infinity.

    It is 1 if the sides are independent.
    """
    return counts.exactly(lambda n, both, body, head: (both * (n - body - head + both), (body - both) * (head - both)))


@register_measure()
def phi(counts: Counts) -> Floats:
    """The Pearson correlation of the two sides.

    Formula: ``D / sqrt(x*y*(n - x)*(n - y))``. Range: -1 to 1.
    """
    body_spread = counts.body_count * (counts.n - counts.body_count)
    head_spread = counts.head_count * (counts.n - counts.head_count)
    return counts.excess / np.sqrt(body_spread * head_spread)


@register_measure()
def rld(counts: Counts) -> Floats:
    """Relative linkage disequilibrium: D relative to the most extreme value of its sign that x and y allow.

    Formula: ``D / (D + n*min(b, c)) if D > 0 else D / (D - n*min(a, d))``. Range: 0 to 1.
    """

    def compute_fraction(n: Floats, both: Floats, body: Floats, head: Floats) -> tuple[Floats, Floats]:
        excess = both * n - body * head
        max_increase = np.minimum(body, head) - both
        max_decrease = np.minimum(both, n - body - head + both)
        return abs(excess), abs(excess) + n * np.where(excess > 0, max_increase, max_decrease)

    return counts.exactly(compute_fraction)


@register_measure()
def std_lift(counts: Counts, min_support: float = 0, min_confidence: float = 0) -> Floats:
    """Standardized lift: the position of the count between the lowest and the highest that x and y allow.

    Formula: ``(a - l) / (min(x, y) - l)``. Range: 0 to 1, if a >= l.

    Here l = max(x + y - n, 1). 0/0 is NaN, where arules gives 1.

    Parameters
    ----------
    min_support : float, default 0
        The support threshold of the search, which raises l. Set it with `using`.
    min_confidence : float, default 0
        The confidence threshold of the search, which raises l. Set it with `using`.
    """
    validate_fraction(min_support, "min_support")
    validate_fraction(min_confidence, "min_confidence")
    min_lift = 4 * min_support / (1 + min_support) ** 2
    lowest_count: Floats = np.maximum(counts.count - counts.neither, np.maximum(min_support * counts.n, 1))
    lowest_count = np.maximum(lowest_count, min_confidence * counts.body_count)
    lowest_count = np.maximum(lowest_count, min_lift * counts.body_count * counts.head_count / counts.n)
    highest_count: Floats = np.minimum(counts.body_count, counts.head_count)
    return (counts.count - lowest_count) / (highest_count - lowest_count)


@register_measure()
def varying_liaison(counts: Counts) -> Floats:
    """The lift minus 1.

    Formula: ``D / (x*y)``. Range: -1 to infinity.
    """
    return counts.exactly(lambda n, both, body, head: (both * n - body * head, body * head))


@register_measure()
def yule_q(counts: Counts) -> Floats:
    """Yule's Q: the odds ratio, rescaled.

    Formula: ``(a*d - b*c) / (a*d + b*c)``. Range: -1 to 1.

    It is 1 where the odds ratio is infinite, and arules gives NaN.
    """
    return counts.excess / (counts.count * counts.neither + counts.body_only * counts.head_only)


@register_measure()
def yule_y(counts: Counts) -> Floats:
    """Yule's Y: the square root of the odds ratio, rescaled.

    Formula: ``(sqrt(a*d) - sqrt(b*c)) / (sqrt(a*d) + sqrt(b*c))``. Range: -1 to 1.
    """
    concordant_pairs = counts.count * counts.neither
    discordant_pairs = counts.body_only * counts.head_only
    denominators: Floats = concordant_pairs + discordant_pairs + 2 * np.sqrt(concordant_pairs * discordant_pairs)
    return counts.excess / denominators
