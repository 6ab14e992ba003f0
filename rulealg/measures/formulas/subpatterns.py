"""Measures that compare a pattern with its single items or its simpler rules. They need the database."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import NDArray

from rulealg.arrays.types import Numbers
from rulealg.measures.base import Measure, as_measure, compute_surprisal
from rulealg.measures.counts import Counts, Floats, FractionFunction, divide_exactly
from rulealg.measures.ranking import RankingKey
from rulealg.measures.registry import register_measure

_MAX_LOG_MAGNITUDE = 700  # a number whose natural logarithm is within it fits in a float


@register_measure()
def all_confidence(counts: Counts) -> Floats:
    """The lowest confidence of any rule over the items of a pattern.

    Formula: ``a / the highest count of a single item``. Range: 0 to 1.

    Itemsets have it too. For a single item it is 1, where arules gives the support.
    """
    item_counts, offsets = counts.patterns.get_item_counts()
    return counts.count / np.maximum.reduceat(item_counts, offsets)


@register_measure()
def cross_support_ratio(counts: Counts) -> Floats:
    """The ratio of the supports of a pattern's rarest item and its most frequent item.

    Formula: ``lowest count of a single item / highest``. Range: 0 to 1.

    It is low if rare and common items are mixed. Itemsets have it too.
    """
    item_counts, offsets = counts.patterns.get_item_counts()
    return np.minimum.reduceat(item_counts, offsets) / np.maximum.reduceat(item_counts, offsets)


def compute_itemset_lift(counts: Counts) -> Floats:
    """Return the support of each itemset divided by the product of the supports of its items.

    Where the result fits in a float, it is one division of the integers `count * n**(size - 1)` and the product of the
    items' counts. Elsewhere it is 0, infinite or NaN, and comes from logarithms.
    """
    item_counts, offsets = counts.patterns.get_item_counts()
    log_lifts = np.log(counts.count / counts.n) - np.add.reduceat(np.log(item_counts / counts.n), offsets)
    lifts: Floats = np.exp(log_lifts)
    is_representable = abs(log_lifts) < _MAX_LOG_MAGNITUDE

    sizes = counts.patterns.get_integers("size")
    powers_of_n = counts.patterns.transaction_count ** np.arange(sizes.max(initial=0)).astype(object)
    numerators = counts.patterns.get_integers("count")[is_representable] * powers_of_n[sizes[is_representable] - 1]
    denominators = np.multiply.reduceat(item_counts.astype(object), offsets)[is_representable]
    lifts[is_representable] = numerators / denominators
    return lifts


def _compute_log_p_ratio(counts: Counts, by: Measure | str | None = None) -> Floats | None:
    """Return log(lowest p of a simpler pattern / p) for each pattern, or None unless `by` is a p-value.

    Only such measures have a ranking key, from which the surprisal -log(p) is exact where p itself would underflow.
    """
    measure = _resolve_measure(counts, by)
    surprisal = compute_surprisal(measure, counts)
    if surprisal is None:
        return None
    compute_simpler_surprisal = cast(Callable[[Counts], Floats], partial(compute_surprisal, measure))
    return surprisal - counts.patterns.maximize_over_simpler(compute_simpler_surprisal)


@register_measure(subgroups_as_rules=False)
def improvement(counts: Counts, by: Measure | str | None = None) -> Numbers:
    """The confidence minus the highest confidence of a simpler rule.

    Formula: ``confidence - max(confidence of a simpler rule)``. Range: -1 to 1.

    A simpler rule has the same head and a proper subset of the body, which may be empty. All of them are counted on the
    data. The measure is positive if the rule is better than each.

    Parameters
    ----------
    by : Measure or str, optional
        The measure to compare: by default `confidence`, or `target_mean` for a numeric target. A higher result is
        better whatever the direction of `by`. For a p-value, the result is the natural logarithm of `boost`. Set it
        with `using`.
    """
    measure = _resolve_measure(counts, by)
    if _is_confidence(measure):
        return _compare_confidences(
            counts.as_rules,
            lambda both, body, best_both, best_body: (both * best_body - best_both * body, body * best_body),
        )
    log_ratios = _compute_log_p_ratio(counts, measure)
    if log_ratios is not None:
        return log_ratios
    minuend, subtrahend = _compute_operands(counts, measure)
    return minuend - subtrahend


@register_measure(key=RankingKey(_compute_log_p_ratio), subgroups_as_rules=False)
def boost(counts: Counts, by: Measure | str | None = None) -> Floats:
    """The confidence divided by the highest confidence of a simpler rule.

    Formula: ``confidence / max(confidence of a simpler rule)``. Range: 0 to infinity.

    A simpler rule has the same head and a proper subset of the body, which may be empty. All of them are counted on the
    data. The measure is above 1 if the rule is better than each.

    Parameters
    ----------
    by : Measure or str, optional
        The measure to compare: by default `confidence`, or `target_mean` for a numeric target. A higher result is
        better whatever the direction of `by`. Set it with `using`.
    """
    measure = _resolve_measure(counts, by)
    if _is_confidence(measure):
        return _compare_confidences(
            counts.as_rules, lambda both, body, best_both, best_body: (both * best_body, best_both * body)
        )
    log_ratios = _compute_log_p_ratio(counts, measure)
    if log_ratios is not None:
        return np.exp(log_ratios)
    dividend, divisor = _compute_operands(counts, measure)
    return cast(Floats, dividend / divisor)


@register_measure()
def lic(counts: Counts) -> Numbers:
    """Lift increase: the lift divided by the highest lift of a simpler rule.

    Formula: ``lift / max(lift of a simpler rule)``. Range: 0 to infinity.

    It equals `boost`, because simpler rules have the same head, whose support cancels.
    """
    return boost(counts)


def _resolve_measure(counts: Counts, by: Measure | str | None) -> Measure:
    """Return the measure `by`, or the default for these patterns."""
    if by is None:
        by = "target_mean" if counts.has_numeric_target else "confidence"
    return as_measure(by)


def _is_confidence(measure: Measure) -> bool:
    """Return whether `measure` is the built-in confidence, under either of its names."""
    return any(measure.node is as_measure(name).node for name in ("confidence", "precision"))


def _compare_confidences(counts: Counts, fraction: FractionFunction) -> Floats:
    """Return an exact quotient that compares each rule with its simpler rule of the highest confidence.

    `fraction` takes the count and the body count of the rule, and then those of that simpler rule.
    """

    def pack_confidences(simpler_counts: Counts) -> NDArray[np.complex128]:
        """Return confidence + body_count * 1j. NumPy orders by the real part first, so the maximum keeps both."""
        packed = np.empty(len(simpler_counts.count), np.complex128)
        np.divide(simpler_counts.count, simpler_counts.body_count, out=packed.real)
        packed.imag = simpler_counts.body_count
        return packed

    best_packed = counts.patterns.maximize_over_simpler(pack_confidences)
    best_body_counts = best_packed.imag
    best_counts = np.rint(best_packed.real * best_body_counts)
    max_count = counts.patterns.transaction_count
    return divide_exactly(fraction, max_count, counts.count, counts.body_count, best_counts, best_body_counts)


def _compute_operands(counts: Counts, by: Measure) -> tuple[Numbers, Numbers]:
    """Return the values of `by` for each pattern and for its best simpler pattern.

    They are ordered so that the first is the higher if the pattern is the better.
    """
    if by.descending:
        return by(counts), counts.patterns.maximize_over_simpler(by)
    return -counts.patterns.maximize_over_simpler(-by), by(counts)
