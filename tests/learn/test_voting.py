"""`RuleSet` and `Scorecard`, against row-by-row references."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from rulealg.learn import RuleSet, Scorecard
from tests.helpers.class_rules import ALL_ROWS, CLASSES, class_rules, get_head_label, list_fired_rules


def compute_reference_scores(weights_by_rule, combine):
    """Return, by row and class, `combine` of the weights of the class's rules that fire."""
    scores = []
    for row in ALL_ROWS:
        fired = list_fired_rules(weights_by_rule, row)
        scores.append(
            [combine(weights_by_rule[rule] for rule in fired if get_head_label(rule) == label) for label in CLASSES]
        )
    return np.array(scores)


@pytest.mark.slow
@given(class_rules, st.sampled_from(["vote", "best"]))
def test_a_rule_set_resolves_conflicts(rules, conflicts):
    combine = sum if conflicts == "vote" else partial(max, default=0)
    scores = compute_reference_scores({rule: rule.count for rule in rules}, combine)
    model = RuleSet(rules, "q", conflicts=conflicts, weight="count")
    X = pd.DataFrame(ALL_ROWS)
    assert model.predict(X).tolist() == [CLASSES[row.argmax()] if row.any() else "q" for row in scores]
    has_votes = scores.any(axis=1)
    expected_probabilities = scores[has_votes] / scores[has_votes].sum(axis=1, keepdims=True)
    assert model.predict_proba(X)[has_votes] == pytest.approx(expected_probabilities)
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


@pytest.mark.slow
@given(class_rules)
def test_a_scorecard_adds_log_odds(rules):
    weights = np.linspace(-1, 2, len(rules))
    base = np.array([0, 0.31, -0.47])
    scores = base + compute_reference_scores(dict(zip(rules, weights)), sum)
    model = Scorecard(rules, weights.tolist(), base)
    X = pd.DataFrame(ALL_ROWS)
    assert model.predict_proba(X) == pytest.approx(np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True))
    assert model.predict(X).tolist() == [CLASSES[index] for index in scores.argmax(axis=1)]
