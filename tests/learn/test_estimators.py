"""The estimators follow scikit-learn's conventions, and nothing else in `rulealg.learn` needs scikit-learn."""

import pickle

import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from rulealg.learn import PatternFeatures, RuleClassifier
from tests.helpers.paths import ROOT
from tests.helpers.processes import run_python

ESTIMATORS = [RuleClassifier(), RuleClassifier(ordered=True), PatternFeatures()]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_scikit_learns_checks_of_feature_names():
    for estimator in ESTIMATORS:
        estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
    estimator_checks.check_transformer_get_feature_names_out_pandas("PatternFeatures", PatternFeatures())
    estimator_checks.check_set_output_transform_pandas("PatternFeatures", PatternFeatures(sparse_output=False))


def test_pipeline_grid_search_and_pickle():
    X, y = load_wine(return_X_y=True, as_frame=True)
    grid = {"ruleclassifier__max_rules": [1, 20], "ruleclassifier__ordered": [False, True]}
    pipeline = make_pipeline(StandardScaler(), RuleClassifier())
    search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss").fit(X, y)
    assert search.best_params_["ruleclassifier__max_rules"] == 20
    assert pickle.loads(pickle.dumps(search)).predict_proba(X).tolist() == search.predict_proba(X).tolist()


def mine_wine_rules(db):
    return db.rules(0.05, 0.6, body=[f"x{index}" for index in range(13)], head="class", body_size=1, head_size=1)


@pytest.mark.parametrize("estimator", [RuleClassifier(), PatternFeatures(), PatternFeatures(mine_wine_rules)])
def test_nothing_is_learned_from_a_test_fold(estimator):
    X, y = load_wine(return_X_y=True)
    train, test = next(KFold(3, shuffle=True, random_state=0).split(X))
    altered_X = X.copy()
    altered_X[test] = X[test] * 3 + 0.123
    altered_y = y.copy()
    altered_y[test] = y[test][::-1]
    is_transformer = isinstance(estimator, PatternFeatures)
    pipeline = make_pipeline(estimator, LogisticRegression()) if is_transformer else make_pipeline(estimator)

    def learn_patterns(X, y):
        (fitted_pipeline,) = cross_validate(pipeline, X, y, cv=[(train, test)], return_estimator=True)["estimator"]
        return (fitted_pipeline[0].patterns_ if is_transformer else fitted_pipeline[0].rules_).to_pandas()

    assert learn_patterns(X, y).equals(learn_patterns(altered_X, altered_y))


PROGRAM_WITHOUT_SCIKIT_LEARN = """
import pydoc
import sys

sys.modules["sklearn"] = None
import rulealg as ra

assert "class DecisionList" in pydoc.plain(pydoc.render_doc(ra.learn))
for name in ("decision-list", "rule-set", "scorecard", "tree"):
    print(*ra.load(f"{sys.argv[1]}/{name}.rulealg").predict({"plan": ["basic"], "calls": [9], "bill": [10.5]}))
for operation in (lambda: ra.learn.RuleClassifier, lambda: ra.load(f"{sys.argv[1]}/rule-classifier.rulealg")):
    try:
        operation()
    except ra.MissingExtra as error:
        print(error)
"""


@pytest.mark.slow
def test_only_the_estimators_need_scikit_learn():
    process = run_python("-c", PROGRAM_WITHOUT_SCIKIT_LEARN, ROOT / "tests" / "samples" / "0.3.0")
    *predictions, import_error, load_error = process.stdout.splitlines()
    assert predictions == ["left"] * 4
    assert import_error.endswith("pip install scikit-learn")
    assert load_error == import_error
