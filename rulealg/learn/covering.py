"""Choose rules one at a time, each for the rows that the earlier rules do not explain.

Scores are rounded before they are compared, so that the order of a floating-point sum cannot change the result.
"""

from math import inf
from operator import itemgetter

import numpy as np

import rulealg_kernels as kernels
from rulealg.learn.binning import ClassTarget
from rulealg.learn.search import (
    EXCESS_COLUMN,
    GRADIENT_COLUMN,
    HESSIAN_COLUMN,
    STATISTIC_COLUMN_COUNT,
    BodySearch,
    LearnedRule,
)
from rulealg_kernels.arrays import F64, U32

_HESSIAN_PRIOR = 10.0  # penalizes rules with few rows
_RIDGE_PENALTY = 4.0  # penalizes large weights
_FULL_PENALTY_CLASS_ROWS = 100  # a rarer class gets lower penalties, because it needs large weights to be predicted
_MAX_INITIAL_NEWTON_STEPS = 12
_INITIAL_STEP_TOLERANCE = 0.1
_FINAL_SWEEP_COUNT = 20
_MIN_RULE_WEIGHT = 1e-3

_LIST_COST_FACTOR = 0.1  # the fraction of its description length that a test must gain in a decision list
_MIN_PURE_PRECISION = 0.9


def learn_weighted_rules(search: BodySearch, target: ClassTarget, max_rules: int) -> tuple[list[LearnedRule], F64, F64]:
    """Learn a scorecard by gradient boosting: a row counts for less as its class becomes more probable.

    Returns
    -------
    rules : list of LearnedRule
        At most `max_rules` rules, by descending weight.
    weights : ndarray of shape (rules,)
        The positive weight of each rule.
    base_scores : ndarray of shape (classes,)
        The intercept of each class.
    """
    model = _LogisticRuleModel(target)
    row_statistics = np.zeros((len(target.row_classes), STATISTIC_COLUMN_COUNT))
    last_scores = np.zeros(target.class_count)  # of each class's last search, which its next rarely exceeds
    # The fraction of its description length that a test must gain. On few rows, many weak rules beat a few strong ones.
    total_weight = target.row_weights.sum()
    cost_factor = float((total_weight + 200) / (total_weight + 10_000))

    def find_new_rule(class_index: int) -> LearnedRule | None:
        """Return the best rule for a class unless the model has it already, and update `last_scores`."""
        class_share = model.class_shares[class_index]
        kernels.learn.weights.compute_row_statistics(model.state, class_index, class_share, row_statistics)
        prior = _HESSIAN_PRIOR * model.penalty_factors[class_index]
        objective = kernels.learn.growth.RuleObjective(
            row_statistics, prior, is_m_estimate=False, cost_factor=cost_factor
        )
        rule = search.find_best_rule(class_index, objective)
        if rule in model.rules:
            rule = None
        last_scores[class_index] = round(rule.score, 6) if rule else 0
        return rule

    # Each class gets a rule before any gets a second, the rarest first. With too few rules, the most frequent get one.
    classes = np.flatnonzero(model.class_shares)
    classes_by_share = classes[np.argsort(model.class_shares[classes].round(9), kind="stable")]
    for class_index in classes_by_share[-max_rules:].tolist():
        if rule := find_new_rule(class_index):
            model.add_rule(rule)

    # Lazy greedy selection: skip the classes whose last score is no higher than the best one found in this round.
    while len(model.rules) < max_rules:
        best_rule = None
        best_score = 0.0
        for class_index in classes[np.argsort(-last_scores[classes], kind="stable")].tolist():
            if best_rule and last_scores[class_index] <= best_score:
                break
            rule = find_new_rule(class_index)
            if rule and last_scores[class_index] > best_score:
                best_rule = rule
                best_score = last_scores[class_index]
        if best_rule is None:
            break
        model.add_rule(best_rule)

    for _ in range(_FINAL_SWEEP_COUNT):
        model.update_all_weights()
    weights = np.array(model.weights)
    rule_indices = np.argsort(-weights.round(6), kind="stable")[: np.count_nonzero(weights > _MIN_RULE_WEIGHT)]
    return [model.rules[index] for index in rule_indices], weights[rule_indices], model.base_scores


class _LogisticRuleModel:
    """A multinomial logistic model. A class's score is its base score plus the weights of its rules that fire."""

    def __init__(self, target: ClassTarget) -> None:
        row_count = len(target.row_classes)
        class_weights = np.bincount(target.row_classes, target.row_weights, target.class_count)
        self.class_shares: F64 = class_weights / class_weights.sum()
        self.penalty_factors: F64 = np.clip(class_weights / _FULL_PENALTY_CLASS_ROWS, 0.01, 1)
        self.base_scores: F64 = np.log(np.maximum(self.class_shares, 1e-300))
        # A class with a low base score needs larger weights to compensate for it.
        self._ridges = _RIDGE_PENALTY * self.penalty_factors / np.maximum(-self.base_scores / 3, 1) ** 4
        odds = np.repeat(np.exp(self.base_scores)[:, None], row_count, axis=1)
        self.state = kernels.learn.weights.LogisticState(
            odds, odds_sums=np.ones(row_count), true_classes=target.row_classes, row_weights=target.row_weights
        )
        self.rules: list[LearnedRule] = []
        self.weights: list[float] = []
        self._all_rows = np.arange(row_count, dtype=np.uint32)

    def add_rule(self, rule: LearnedRule) -> None:
        """Append a rule, and fit its weight together with the base score of its class."""
        self.rules.append(rule)
        self.weights.append(0.0)
        for _ in range(_MAX_INITIAL_NEWTON_STEPS):
            weight_change = self._update_rule_weight(len(self.rules) - 1)
            base_change = self._update_base_score(rule.class_index)
            if weight_change + base_change < _INITIAL_STEP_TOLERANCE:
                break
        sweep_interval = 1 + len(self.rules) // 25  # it grows, to keep the total time linear in the number of rules
        if len(self.rules) % sweep_interval == 0:
            self.update_all_weights()

    def update_all_weights(self) -> None:
        """Take one Newton step on each rule's weight, and then on each base score."""
        for rule_index in range(len(self.rules)):
            self._update_rule_weight(rule_index)
        for class_index in range(len(self.base_scores)):
            self._update_base_score(class_index)

    def _update_rule_weight(self, rule_index: int) -> float:
        """Take one Newton step on a rule's weight, which stays non-negative. Return the size of the step."""
        rule = self.rules[rule_index]
        old_weight = self.weights[rule_index]
        ridge = self._ridges[rule.class_index]
        self.weights[rule_index] = kernels.learn.weights.update_weight(
            self.state, rule.row_indices, rule.class_index, old_weight, ridge, min_weight=0.0
        )
        return abs(self.weights[rule_index] - old_weight)

    def _update_base_score(self, class_index: int) -> float:
        """Take one unpenalized Newton step on a base score. Return the size of the step."""
        old_score = self.base_scores[class_index]
        self.base_scores[class_index] = kernels.learn.weights.update_weight(
            self.state, self._all_rows, class_index, old_score, ridge=0.0, min_weight=-inf
        )
        return float(abs(self.base_scores[class_index] - old_score))


def learn_ordered_rules(search: BodySearch, target: ClassTarget, max_rules: int) -> tuple[list[LearnedRule], F64]:
    """Learn a decision list by sequential covering, and truncate it where its errors plus its rules are fewest.

    Returns
    -------
    rules : list of LearnedRule
        At most `max_rules` rules, in order.
    class_counts : ndarray of shape (rules + 1, classes)
        The weight of each class among the rows that each rule decides, and then among the uncovered rows.
    """
    remaining_weights = target.row_weights.copy()  # zero for the rows that a rule has covered
    row_statistics = np.zeros((len(target.row_classes), STATISTIC_COLUMN_COUNT))

    def count_classes(rows: U32 | slice) -> F64:
        return np.bincount(target.row_classes[rows], remaining_weights[rows], target.class_count).astype(np.float64)

    rules: list[LearnedRule] = []
    decided_counts: list[F64] = []  # by rule
    remaining_counts = [count_classes(slice(None))]  # before each rule, and after the last
    total_weight = remaining_counts[0].sum()

    def find_prioritized_rule(class_index: int) -> tuple[float, LearnedRule | None]:
        """Return the priority of the class's rule with the best m-estimate on the remaining rows, and that rule."""
        class_weight = remaining_counts[-1][class_index]
        class_share = class_weight / remaining_counts[-1].sum()
        excess = remaining_weights * ((target.row_classes == class_index) - class_share)
        row_statistics[:, GRADIENT_COLUMN] = excess
        row_statistics[:, HESSIAN_COLUMN] = remaining_weights
        row_statistics[:, EXCESS_COLUMN] = excess
        prior = float(min(30 + total_weight / 100, class_weight) + 1)  # the m of the m-estimate, in units of weight
        objective = kernels.learn.growth.RuleObjective(
            row_statistics, prior, is_m_estimate=True, cost_factor=_LIST_COST_FACTOR
        )
        rule = search.find_best_rule(class_index, objective)
        if rule is None:
            return -inf, None
        class_counts = count_classes(rule.row_indices)
        if class_counts.argmax() != class_index or class_counts[class_index] < 2:
            return -inf, None
        return _compute_priority(class_counts[class_index], class_counts.sum(), class_share), rule

    while len(rules) < max_rules and np.count_nonzero(remaining_counts[-1]) > 1:
        remaining_classes = np.flatnonzero(remaining_counts[-1]).tolist()
        _, best_rule = max(map(find_prioritized_rule, remaining_classes), key=itemgetter(0))
        if best_rule is None:
            break
        rules.append(best_rule)
        decided_counts.append(count_classes(best_rule.row_indices))
        remaining_weights[best_rule.row_indices] = 0
        remaining_counts.append(count_classes(slice(None)))

    # Entry i of these is for the list of the first i rules. A rule costs as much as one error.
    rule_costs = np.cumsum([0, *(counts.sum() - counts.max() + 1 for counts in decided_counts)])
    default_errors = [counts.sum() - counts.max() for counts in remaining_counts]
    best_length = int((rule_costs + default_errors).round(6).argmin())
    return rules[:best_length], np.array([*decided_counts[:best_length], remaining_counts[best_length]])


def _compute_priority(correct_weight: float, covered_weight: float, class_share: float) -> float:
    """Return the priority by which the best rules of different classes are compared.

    For an impure rule it is the m-estimate of its precision, which is below 1. For a nearly pure rule it is 1 plus its
    likelihood ratio: by precision, the rules of frequent classes would take the rows of a rare class.
    """
    if correct_weight < _MIN_PURE_PRECISION * covered_weight:
        return round((correct_weight + 2 * class_share) / (covered_weight + 2), 6)
    odds = correct_weight / (covered_weight - correct_weight + 1)
    return round(1 + odds * (1 - class_share) / class_share, 6)
