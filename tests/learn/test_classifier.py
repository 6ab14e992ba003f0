"""`RuleClassifier`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st
from sklearn.datasets import load_wine
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import cross_val_score

import rulealg as ra
from rulealg.learn import DecisionList, RuleClassifier, classifier
from tests.helpers.class_rules import make_mixed_table

parametrize_ordered = pytest.mark.parametrize("ordered", [False, True])


def make_overlapping_classes():
    """Return two normal features and two classes, of which class 1 has a tenth of the rows."""
    rng = np.random.default_rng(0)
    y = (rng.random(4000) < 0.1).astype(int)
    return rng.normal(size=(4000, 2)) + y[:, None] * 0.8, y


@parametrize_ordered
def test_mixed_columns(ordered):
    X, y = make_mixed_table()
    X_test, y_test = make_mixed_table(seed=1)
    model = RuleClassifier(ordered=ordered).fit(X, y)
    predictions = model.predict(X_test).tolist()
    assert model.score(X_test, y_test) > 0.995
    assert model.classes_[model.predict_proba(X_test).argmax(axis=1)].tolist() == predictions
    assert [explanation.prediction for explanation in model.explain(X_test[:20])] == predictions[:20]
    assert model.predict(ra.Database.from_table(X_test)).tolist() == predictions
    assert len(model.predict(X_test[:3].assign(town="Derry", age=None))) == 3
    for converted in (pl.from_pandas(X), X.convert_dtypes(), X.astype({"town": "category"})):
        assert str(RuleClassifier(ordered=ordered).fit(converted, y).model_) == str(model.model_)
    assert RuleClassifier(ordered=ordered).fit(X.to_numpy().tolist(), y).score(X_test.to_numpy(), y_test) > 0.995


def test_the_rules_are_ordinary_rules(tmp_path):
    X, y = make_mixed_table()
    rules = RuleClassifier().fit(X, y).rules_
    assert type(rules) is ra.Rules
    assert rules.to_pandas().equals(rules.on(ra.Database.from_table(X.assign(group=y))).to_pandas())
    assert (rules.measure("lift") > 1).all()
    assert 0 < len(rules.where(ra.head_contains("senior"))) < len(rules)
    rules.save(tmp_path / "model.rulealg")
    assert ra.load(tmp_path / "model.rulealg") == rules
    model = RuleClassifier(ordered=True).fit(X, y)
    assert DecisionList(model.rules_).predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.slow
@given(st.integers(0, 10**6), st.booleans())
def test_each_rule_covers_the_rows_that_it_was_fitted_to(seed, ordered):
    """Bins and items must agree, with rare, missing and infinite values too."""
    rng = np.random.default_rng(seed)
    numbers = rng.choice([np.nan, -np.inf, np.inf, 0, 0.1, 0.3, 1, 2, 1e300], (2, 60))
    words = rng.choice([None] * 20 + list("abc") * 20 + list(map(str, range(60))), 60)
    X = pd.DataFrame({"u": numbers[0], "v": numbers[1].clip(-9, 9).astype(np.float32), "w": words})
    y = np.where(X.w.str.isdigit().fillna(False).astype(bool), 3, rng.integers(0, 3, 60))
    function_name = "learn_ordered_rules" if ordered else "learn_weighted_rules"
    learn_rules = getattr(classifier, function_name)
    learned_rules = []

    def record_rules(*arguments):
        result = learn_rules(*arguments)
        learned_rules.extend(result[0])
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(classifier, function_name, record_rules)
        model = RuleClassifier(8, ordered=ordered, nominal="w").fit(X, y)
    fired_rows = [np.flatnonzero(column).tolist() for column in model.model_.fired(X).toarray().T]
    assert fired_rows == [rule.row_indices.tolist() for rule in learned_rules]


@parametrize_ordered
def test_mining_finds_a_parity_that_no_single_test_reveals(ordered):
    X = np.random.default_rng(0).choice(["a", "b"], (2000, 12))
    y = (X[:, [2, 5, 9]] == "a").sum(axis=1) % 2
    assert RuleClassifier(ordered=ordered).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) == 1


@parametrize_ordered
def test_a_rare_class_is_predicted(ordered):
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 6))
    y = np.where(X[:, 0] + rng.normal(0, 0.2, len(X)) > 0.5, "high", "low")
    X[::1000, 3] = 2
    y[::1000] = "rare"
    model = RuleClassifier(ordered=ordered).fit(X[:10_000], y[:10_000])
    assert recall_score(y[10_000:], model.predict(X[10_000:]), labels=["rare"], average="macro") >= 0.9


@parametrize_ordered
@pytest.mark.parametrize("max_rules", [1, 2, 5])
def test_max_rules_and_max_length(ordered, max_rules):
    X, y = load_wine(return_X_y=True)
    rules = RuleClassifier(max_rules, max_length=2, ordered=ordered).fit(X, y).rules_
    assert 0 < len(rules) <= max_rules
    assert rules.measure("body_size").max() <= 2


@parametrize_ordered
def test_class_weights_and_costs_favour_a_class(ordered):
    X, y = make_overlapping_classes()

    def compute_recall(**parameters):
        model = RuleClassifier(ordered=ordered, **parameters).fit(X[:2000], y[:2000])
        return recall_score(y[2000:], model.predict(X[2000:]))

    assert compute_recall() < 0.25
    assert compute_recall(class_weight="balanced") > 0.45
    assert compute_recall(class_weight={1: 9}) > 0.45
    assert compute_recall(costs={(1, 0): 12}) > 0.45
    model = RuleClassifier(ordered=ordered, costs=[[0, 1], [4, 0]]).fit(X, y)
    assert model.predict(X).tolist() == (model.predict_proba(X)[:, 1] > 0.2).tolist()


def test_probabilities_are_calibrated():
    X, y = make_overlapping_classes()
    probabilities = RuleClassifier().fit(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1]
    for quartile in np.array_split(np.argsort(probabilities), 4):
        assert probabilities[quartile].mean() == pytest.approx(y[2000:][quartile].mean(), abs=0.05)


@parametrize_ordered
def test_constant_columns_or_one_class_give_no_rules(ordered):
    model = RuleClassifier(ordered=ordered).fit([[1, None]] * 3, ["a", "b", "b"])
    assert len(model.rules_) == 0
    assert model.predict([[5, "x"]]).tolist() == ["b"]
    assert RuleClassifier(ordered=ordered).fit([[1], [2]], ["a", "a"]).predict_proba([[3]]).tolist() == [[1]]


def test_a_nominal_mask_huge_weights_and_costs_of_an_absent_class():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=400), "b": rng.choice(list("xyz"), 400)})
    X["c"] = rng.integers(0, 5, 400)
    y = np.where((X.a > 0) & (X.b != "x"), "p", "n")
    assert RuleClassifier(nominal=[False, False, True]).fit(X, y).score(X, y) == 1
    assert RuleClassifier(max_rules=3).fit(X, y, np.full(400, 1e15)).score(X, y) > 0.9
    assert RuleClassifier(costs={("absent", "n"): 5, ("p", "n"): 2}).fit(X, y).score(X, y) > 0.9


def test_the_rules_are_the_same_for_any_thread_count():
    X, y = make_mixed_table(30_000)
    assert len({str(RuleClassifier(threads=threads).fit(X, y).model_) for threads in (1, 3)}) == 1


def test_noise_is_not_predicted():
    rng = np.random.default_rng(0)
    assert cross_val_score(RuleClassifier(), rng.random((300, 60)), rng.integers(0, 2, 300)).mean() < 0.58


def test_invalid_parameters_and_data_are_rejected():
    X, y = make_mixed_table(60)
    fitted = RuleClassifier().fit(X, y)
    for call, message in [
        (lambda: RuleClassifier(0).fit(X, y), "max_rules"),
        (lambda: RuleClassifier(max_length=17).fit(X, y), "max_length"),
        (lambda: RuleClassifier(bins=1).fit(X, y), "bins"),
        (lambda: RuleClassifier(ordered="no").fit(X, y), "ordered"),
        (lambda: RuleClassifier(nominal=["twon"]).fit(X, y), "Did you mean 'town'"),
        (lambda: RuleClassifier(class_weight={"old": 2}).fit(X, y), "class_weight has 'old'"),
        (lambda: RuleClassifier(class_weight="equal").fit(X, y), "balanced"),
        (lambda: RuleClassifier(costs={("senor", "other"): 2}).fit(X, y), "Did you mean 'senior'"),
        (lambda: RuleClassifier().fit(X, y, sample_weight=-np.ones(60)), "at least 0"),
        (lambda: RuleClassifier().fit(X, y.mask(y.index == 7)), "position 7"),
        (lambda: RuleClassifier().fit(X, X.noise), "continuous"),
        (lambda: RuleClassifier().fit(X, "group"), "1d array"),
        (lambda: RuleClassifier().fit(X[:0], y[:0]), "at least one row"),
        (lambda: RuleClassifier().fit(np.zeros((600, 1)), np.arange(600)), "600 classes"),
        (lambda: RuleClassifier().fit(X.assign(day=pd.Timestamp(0)), y), "holds times"),
        (lambda: RuleClassifier().fit(ra.Database.from_table(X), y), "to_pandas"),
        (lambda: fitted.predict(X.drop(columns="age")), "age"),
        (lambda: fitted.predict(X.astype({"age": str})), "tests numbers"),
    ]:
        with pytest.raises(ra.RulealgError, match=message):
            call()


@pytest.mark.slow
def test_kingdoms_in_the_public_codon_data(data):
    table = pd.concat(pd.read_csv(path).assign(Name=path.name[:3]) for path in sorted(data.glob("tables/codon/*.csv")))
    X = table.drop(columns="Name")
    y = table.Name
    model = RuleClassifier(class_weight="balanced").fit(X[::2], y[::2])
    assert balanced_accuracy_score(y[1::2], model.predict(X[1::2])) > 0.8
