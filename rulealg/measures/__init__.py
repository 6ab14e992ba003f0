"""The built-in measures. docs/measures.md gives each one's range and meaning."""

from functools import partial
from typing import Any

import numpy as np

from rulealg.measures.base import as_given, built_in
from rulealg.measures.counts import Counts
from rulealg.measures.formulas.association import (
    accuracy,
    casual_support,
    causal_support,
    collective_strength,
    cosine,
    imbalance,
    jaccard,
    kappa,
    kulczynski,
    lerman,
    max_confidence,
    odds_ratio,
    phi,
    rld,
    std_lift,
    varying_liaison,
    yule_q,
    yule_y,
)
from rulealg.measures.formulas.implication import (
    added_value,
    casual_confidence,
    causal_confidence,
    centered_confidence,
    certainty,
    confirmed_confidence,
    counterexample,
    doc,
    gini,
    implication_index,
    importance,
    klosgen,
    lambda_,
    laplace,
    least_contradiction,
    netconf,
    ralambondrainy,
    relative_risk,
    rule_power_factor,
    sebag,
    zhangs_metric,
)
from rulealg.measures.formulas.independence import (
    chi_squared,
    chi_squared_test,
    fishers_exact_test,
    hyper_confidence,
    hyper_lift,
    j_measure,
    log_chi_squared_test,
    log_fishers_exact_test,
    mutual_information,
)
from rulealg.measures.formulas.subgroups import (
    balanced_accuracy,
    binomial,
    f_score,
    fpr,
    log_p_value,
    mean_shift,
    p_value,
    positives,
    quality,
    recall,
    t,
    target_mean,
    target_std,
    tpr,
    z,
)
from rulealg.measures.formulas.subpatterns import (
    all_confidence,
    boost,
    cross_support_ratio,
    improvement,
    lic,
    lift_of_items,
)

__all__ = [
    "accuracy", "added_value", "all_confidence", "average_utility", "balanced_accuracy", "binomial", "body_count",
    "body_only", "body_size", "boost", "casual_confidence", "casual_support", "causal_confidence", "causal_support",
    "centered_confidence", "certainty", "chi_squared", "chi_squared_test", "collective_strength", "confidence",
    "confirmed_confidence", "conviction", "cosine", "count", "counterexample", "coverage", "cross_support_ratio", "doc",
    "f_score", "fishers_exact_test", "fpr", "gini", "head_count", "head_only", "head_size", "hyper_confidence",
    "hyper_lift", "imbalance", "implication_index", "importance", "improvement", "j_measure", "jaccard", "kappa",
    "klosgen", "kulczynski", "lambda_", "laplace", "least_contradiction", "lerman", "leverage", "lic", "lift",
    "log_chi_squared_test", "log_fishers_exact_test", "log_p_value", "max_confidence", "mean_shift",
    "mutual_information", "neither", "netconf", "odds_ratio", "p_value", "phi", "positives", "precision", "quality",
    "ralambondrainy", "recall", "relative_risk", "rhs_support", "rld", "rule_power_factor", "sebag", "size", "std_lift",
    "support", "t", "target_mean", "target_std", "tpr", "utility", "varying_liaison", "wracc", "yule_q", "yule_y", "z",
    "zhangs_metric",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__


@as_given
def count(c: Counts) -> Any:
    return c.patterns.get_integers("count")


@as_given
def body_count(c: Counts) -> Any:
    return c.patterns.get_integers("body_count")


@as_given
def head_count(c: Counts) -> Any:
    return c.patterns.get_integers("head_count")


@partial(as_given, descending=False)
def body_only(c: Counts) -> Any:
    return c.body_only.astype(np.int64)


@as_given
def head_only(c: Counts) -> Any:
    return c.head_only.astype(np.int64)


@as_given
def neither(c: Counts) -> Any:
    return c.neither.astype(np.int64)


@as_given
def size(c: Counts) -> Any:
    return c.patterns.get_integers("size")


@as_given
def body_size(c: Counts) -> Any:
    return c.patterns.get_integers("body_size")


@built_in
def head_size(c: Counts) -> Any:
    return c.patterns.get_integers("head_size")


@as_given
def support(c: Counts) -> Any:
    return c.count / c.transaction_count


@as_given
def coverage(c: Counts) -> Any:
    return c.body_count / c.transaction_count


@as_given
def rhs_support(c: Counts) -> Any:
    return c.head_count / c.transaction_count


@built_in
def confidence(c: Counts) -> Any:
    return c.count / c.body_count


@built_in
def lift(c: Counts) -> Any:
    if (expected := c.expected_confidence) is not None:
        return confidence(c) / expected
    return c.exactly(lambda n, both, body, head: (both * n, body * head)) if c.has_sides else lift_of_items(c)


@built_in
def leverage(c: Counts) -> Any:
    if (expected := c.expected_confidence) is not None:
        return (c.count - c.body_count * expected) / c.n
    return c.exactly(lambda n, both, body, head: (both * n - body * head, n * n))


@built_in
def wracc(c: Counts) -> Any:
    return leverage(c)


@built_in
def precision(c: Counts) -> Any:
    return confidence(c)


@built_in
def conviction(c: Counts) -> Any:
    if (expected := c.expected_confidence) is not None:
        return c.body_count * (1 - expected) / c.body_only
    return c.exactly(lambda n, both, body, head: (body * (n - head), n * (body - both)))


@built_in
def utility(c: Counts) -> Any:
    return c.patterns.compute_utilities()


@built_in
def average_utility(c: Counts) -> Any:
    return c.patterns.compute_utilities() / c.patterns.get_integers("size")
