"""Counts, sizes, support, confidence, lift and utility."""

import numpy as np

from rulealg.arrays.types import Numbers
from rulealg.measures.counts import Counts, Floats, Integers
from rulealg.measures.formulas.subpatterns import compute_itemset_lift
from rulealg.measures.registry import register_measure


@register_measure(subgroups_as_rules=False, needs_contingency_table=False)
def count(counts: Counts) -> Integers:
    """The number of transactions that contain all the items of a pattern.

    Formula: ``a``. Range: 0 to n.

    Itemsets have it too. For a subgroup it is x, all the transactions that it covers; see `positives` for a.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"], ["jam"]])
    >>> {rule: rule.count for rule in db.rules(min_count=1)}
    {{milk} => {tea}: 1, {tea} => {milk}: 1}
    """
    return counts.patterns.get_integers("count")


@register_measure(subgroups_as_rules=False, needs_contingency_table=False)
def body_count(counts: Counts) -> Integers:
    """The number of transactions that contain the body.

    Formula: ``x``. Range: 0 to n.
    """
    return counts.patterns.get_integers("body_count")


@register_measure(subgroups_as_rules=False, needs_contingency_table=False)
def head_count(counts: Counts) -> Integers:
    """The number of transactions that contain the head.

    Formula: ``y``. Range: 0 to n.
    """
    return counts.patterns.get_integers("head_count")


@register_measure(descending=False, subgroups_as_rules=False, needs_contingency_table=False)
def body_only(counts: Counts) -> Integers:
    """The number of transactions that violate the rule: they contain the body but not the head.

    Formula: ``b``. Range: 0 to n. Lower is better.
    """
    return counts.body_only.astype(np.int64)


@register_measure(subgroups_as_rules=False)
def head_only(counts: Counts) -> Integers:
    """The number of transactions that contain the head but not the body.

    Formula: ``c``. Range: 0 to n.
    """
    return counts.head_only.astype(np.int64)


@register_measure(subgroups_as_rules=False)
def neither(counts: Counts) -> Integers:
    """The number of transactions that contain neither the body nor the head.

    Formula: ``d``. Range: 0 to n.
    """
    return counts.neither.astype(np.int64)


@register_measure(subgroups_as_rules=False, needs_contingency_table=False)
def size(counts: Counts) -> Integers:
    """The number of items in a pattern.

    Formula: ``body_size + head_size``. Range: 1 or more.

    Itemsets have it too. For a subgroup it is the size of the description.
    """
    return counts.patterns.get_integers("size")


@register_measure(subgroups_as_rules=False, needs_contingency_table=False)
def body_size(counts: Counts) -> Integers:
    """The number of items in the body.

    Formula: ``len(body)``. Range: 1 or more.
    """
    return counts.patterns.get_integers("body_size")


@register_measure(needs_contingency_table=False)
def head_size(counts: Counts) -> Integers:
    """The number of items in the head.

    Formula: ``len(head)``. Range: 1 or more.
    """
    return counts.patterns.get_integers("head_size")


@register_measure(subgroups_as_rules=False, needs_contingency_table=False)
def support(counts: Counts) -> Floats:
    """The fraction of the transactions that contain all the items of a pattern.

    Formula: ``a / n``. Range: 0 to 1.

    Itemsets have it too. For a subgroup it is x / n. Under `having`, it divides by all the transactions, including
    those that fail the condition.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"], ["jam"]])
    >>> {rule: rule.support for rule in db.rules(min_count=1)}
    {{milk} => {tea}: 0.25, {tea} => {milk}: 0.25}
    """
    return counts.count / counts.transaction_count


@register_measure(subgroups_as_rules=False, needs_contingency_table=False)
def coverage(counts: Counts) -> Floats:
    """The support of the body.

    Formula: ``x / n``. Range: 0 to 1.
    """
    return counts.body_count / counts.transaction_count


@register_measure(subgroups_as_rules=False, needs_contingency_table=False)
def rhs_support(counts: Counts) -> Floats:
    """The support of the head.

    Formula: ``y / n``. Range: 0 to 1.
    """
    return counts.head_count / counts.transaction_count


@register_measure(needs_contingency_table=False)
def confidence(counts: Counts) -> Floats:
    """The fraction of the transactions with the body that also contain the head.

    Formula: ``a / x``. Range: 0 to 1.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"], ["jam"]])
    >>> {rule: rule.confidence for rule in db.rules(min_count=1)}
    {{milk} => {tea}: 0.5, {tea} => {milk}: 1.0}
    """
    return counts.count / counts.body_count


@register_measure()
def precision(counts: Counts) -> Numbers:
    """Another name for `confidence`.

    Formula: ``a / x``. Range: 0 to 1.
    """
    return confidence(counts)


@register_measure(needs_contingency_table=False)
def lift(counts: Counts) -> Floats:
    """The ratio of the count to the count that independence predicts.

    Formula: ``n*a / (x*y)``. Range: 0 to infinity.

    It is 1 if the body and the head are independent. For an itemset it is the support divided by the product of the
    supports of its items. Under `cluster_having`, `Counts.expected_confidence` replaces y / n.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"], ["jam"]])
    >>> {rule: rule.lift for rule in db.rules(min_count=1)}
    {{milk} => {tea}: 2.0, {tea} => {milk}: 2.0}
    """
    expected_confidence = counts.expected_confidence
    if expected_confidence is not None:
        return confidence(counts) / expected_confidence
    if not counts.has_sides:
        return compute_itemset_lift(counts)
    return counts.exactly(lambda n, both, body, head: (both * n, body * head))


@register_measure(needs_contingency_table=False)
def leverage(counts: Counts) -> Floats:
    """The support in excess of the support that independence predicts.

    Formula: ``D / n**2``. Range: -1/4 to 1/4.

    It is 0 if the body and the head are independent. Under `cluster_having`, `Counts.expected_confidence`
    replaces y / n.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"], ["jam"]])
    >>> {rule: rule.leverage for rule in db.rules(min_count=1)}
    {{milk} => {tea}: 0.125, {tea} => {milk}: 0.125}
    """
    expected_confidence = counts.expected_confidence
    if expected_confidence is not None:
        return (counts.count - counts.body_count * expected_confidence) / counts.n
    return counts.exactly(lambda n, both, body, head: (both * n - body * head, n * n))


@register_measure()
def wracc(counts: Counts) -> Numbers:
    """Weighted relative accuracy, which is another name for `leverage`.

    Formula: ``D / n**2``. Range: -1/4 to 1/4.
    """
    return leverage(counts)


@register_measure(needs_contingency_table=False)
def conviction(counts: Counts) -> Floats:
    """The ratio of the violations that independence predicts to those observed.

    Formula: ``x*(n - y) / (n*b)``. Range: 0 to infinity.

    It is 1 if the body and the head are independent, and infinite for a rule that is never violated. Under
    `cluster_having`, `Counts.expected_confidence` replaces y / n.

    Examples
    --------
    >>> db = ra.Database.from_baskets([["milk", "tea"], ["milk"], ["jam"], ["jam"]])
    >>> {rule: rule.conviction for rule in db.rules(min_count=1)}
    {{milk} => {tea}: 1.5, {tea} => {milk}: inf}
    """
    expected_confidence = counts.expected_confidence
    if expected_confidence is not None:
        return counts.body_count * (1 - expected_confidence) / counts.body_only
    return counts.exactly(lambda n, both, body, head: (body * (n - head), n * (body - both)))


@register_measure()
def utility(counts: Counts) -> Numbers:
    """The total utility of a pattern's items in the transactions that contain all of them.

    Formula: ``sum of the items' utilities``. Range: any number.

    Itemsets have it too. The database must have utilities.
    """
    return counts.patterns.compute_utilities()


@register_measure()
def average_utility(counts: Counts) -> Floats:
    """The utility for each item, which does not favor long patterns.

    Formula: ``utility / size``. Range: any number.

    Itemsets have it too. The database must have utilities.
    """
    return counts.patterns.compute_utilities() / counts.patterns.get_integers("size")
