"""What all predictors share: uncovered rows, costs, input forms and argument validation."""

import pickle

import numpy as np
import pandas as pd
import pytest

import rulealg as ra
from rulealg import Interval, item, itemset
from rulealg.learn import DecisionList, RuleSet, matcher
from tests.helpers.class_rules import make_weather_rules

parametrize_predictor_type = pytest.mark.parametrize("predictor_type", [DecisionList, RuleSet])


@parametrize_predictor_type
def test_uncovered_rows(predictor_type):
    rules, X = make_weather_rules()
    assert predictor_type(rules).default == "y"  # the uncovered rows tie, so the more frequent class wins
    assert predictor_type(rules, uncovered="abstain").predict(X).tolist() == [*"yy", None, *"nnnyy", None]
    strict_model = predictor_type(rules, uncovered="error")
    for predict in (strict_model.predict, strict_model.predict_proba):
        with pytest.raises(ra.InvalidValue, match="No rule covers 2 rows; the first is at position 2"):
            predict(X)


@parametrize_predictor_type
def test_no_rules_or_no_rows(predictor_type):
    rules, X = make_weather_rules()
    assert predictor_type(rules[:0], "y").predict(X).tolist() == ["y"] * 9
    assert predictor_type(rules).predict(X[:0]).shape == (0,)
    assert predictor_type(rules).predict_proba(X[:0]).shape == (0, 2)


@parametrize_predictor_type
def test_many_blocks_and_long_integers(predictor_type, monkeypatch):
    monkeypatch.setattr(matcher, "_MAX_BLOCK_ROWS", 512)
    x = np.random.default_rng(0).integers(0, 9, 3001) + 2**60
    frame = pd.DataFrame({"x": x, "y": x > 2**60 + 4})
    rule = itemset(item("x", Interval(2**60 + 5))) >> itemset(item("y", True))
    model = predictor_type(ra.Rules.of([rule], ra.Database.from_table(frame)))
    assert model.predict(frame).tolist() == frame.y.tolist() == model.fired(frame).toarray()[:, 0].tolist()


def test_an_explanation_reports_that_costs_chose_the_class():
    table = pd.DataFrame({"b": list("xxxxxyyy"), "t": list("nnnnpppn")})
    rules = ra.Rules.of([itemset("x") >> itemset("n")], ra.Database.from_table(table))
    explanation = DecisionList(rules, "n", costs={("p", "n"): 50}).explain(table)[0]
    assert repr(explanation).startswith("p, as the cheapest; the likeliest is n, by the starred")


def test_invalid_rules_arguments_and_rows_are_rejected(sales):
    rules, X = make_weather_rules()
    db = rules.database
    model = DecisionList(rules)
    for call, message in [
        (lambda: DecisionList(db.itemsets(0.2)), "rules must be Rules"),
        (lambda: DecisionList(db.rules(0, head_size=1)), "several columns"),
        (lambda: DecisionList(db.rules(0)), "head_size"),
        (lambda: DecisionList(sales.rules(0.2, items="item", having=ra.has("jackets"), head_size=1)), "conditions"),
        (lambda: DecisionList(rules, "maybe"), "no class 'maybe'"),
        (lambda: DecisionList(pickle.loads(pickle.dumps(rules))), "default="),
        (lambda: DecisionList(rules, uncovered="skip"), "uncovered"),
        (lambda: DecisionList(rules, costs=[[0, 1]]), "shape"),
        (lambda: RuleSet(rules, conflicts="first"), "conflicts"),
        (lambda: RuleSet(rules, weight="conviction"), "finite"),
        (lambda: RuleSet(rules, weight=[1, -1]), "at least 0"),
        (lambda: model.predict(X[["sky"]]), "no column 'wind'"),
        (lambda: model.predict(X.astype(str)), "tests numbers"),
        (lambda: model.predict(X.assign(sky=1)), "differ in type"),
        (lambda: model.predict(np.zeros((2, 3))), "3 columns"),
        (lambda: model.predict("s"), "X must be a Database"),
    ]:
        with pytest.raises(ra.RulealgError, match=message):
            call()
