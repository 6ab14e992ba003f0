"""The built-in measures as attributes of patterns, declared for type checkers, editors and `dir`.

`Pattern.__getattr__` computes the values. A test checks that these names are those of `rulealg.measures`.
"""

from annotationlib import get_annotations


class CommonMeasures:
    """The measures of every pattern."""

    count: int
    lift: float
    size: int
    support: float


class ItemMeasures(CommonMeasures):
    """The measures of itemsets and rules that depend on their single items."""

    all_confidence: float
    average_utility: float
    cross_support_ratio: float
    utility: float


class ContingencyMeasures(CommonMeasures):
    """The measures of rules, and of subgroups as rules from their descriptions to their classes."""

    accuracy: float
    added_value: float
    balanced_accuracy: float
    body_count: int
    body_only: int
    body_size: int
    boost: float
    casual_confidence: float
    casual_support: float
    causal_confidence: float
    causal_support: float
    centered_confidence: float
    certainty: float
    chi_squared: float
    chi_squared_test: float
    collective_strength: float
    confidence: float
    confirmed_confidence: float
    conviction: float
    cosine: float
    counterexample: float
    coverage: float
    doc: float
    f_score: float
    fishers_exact_test: float
    fpr: float
    gini: float
    head_count: int
    head_only: int
    hyper_confidence: float
    hyper_lift: float
    imbalance: float
    implication_index: float
    importance: float
    improvement: float
    j_measure: float
    jaccard: float
    kappa: float
    klosgen: float
    kulczynski: float
    lambda_: float
    laplace: float
    least_contradiction: float
    lerman: float
    leverage: float
    lic: float
    log_chi_squared_test: float
    log_fishers_exact_test: float
    max_confidence: float
    mutual_information: float
    neither: int
    netconf: float
    odds_ratio: float
    phi: float
    positives: int
    precision: float
    ralambondrainy: float
    recall: float
    relative_risk: float
    rhs_support: float
    rld: float
    rule_power_factor: float
    sebag: float
    std_lift: float
    tpr: float
    varying_liaison: float
    wracc: float
    yule_q: float
    yule_y: float
    zhangs_metric: float


class RuleMeasures(ItemMeasures, ContingencyMeasures):
    """The measures of rules."""

    head_size: int


class SubgroupMeasures(ContingencyMeasures):
    """The measures of subgroups."""

    binomial: float
    log_p_value: float
    mean_shift: float
    p_value: float
    quality: float
    t: float
    target_mean: float
    target_std: float
    z: float


def get_measure_types(pattern_type: type[CommonMeasures]) -> dict[str, type]:
    """Return the name and the type of each measure that is declared for `pattern_type`."""
    declaring_classes = (base for base in pattern_type.__mro__ if base.__module__ == __name__)
    return {name: value_type for base in declaring_classes for name, value_type in get_annotations(base).items()}
