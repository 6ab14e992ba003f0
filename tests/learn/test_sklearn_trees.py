"""`from_tree` on numeric features, against scikit-learn's predictions."""

from math import inf

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import rulealg as ra
from rulealg.learn import DecisionList, from_tree
from tests.helpers.class_rules import CLASSES, parametrize_tree_model


def make_noisy_matrix(seed, missing_share, row_count=150):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=row_count), rng.integers(0, 4, row_count), rng.normal(size=row_count) * 1e7])
    y = np.array(CLASSES)[(X[:, 0] > 0).astype(int) + (X[:, 1] > rng.integers(0, 4, row_count))]
    X[rng.random(X.shape) < missing_share] = np.nan
    return X, y


def add_threshold_rows(tree, X):
    """Return X and rows whose values are missing, at a threshold, or up to one float32 or float64 step from one."""
    rng = np.random.default_rng(0)
    rows = X.repeat(20, axis=0)
    for feature in range(X.shape[1]):
        thresholds = tree.threshold[(tree.feature == feature) & np.isfinite(tree.threshold)]
        rounded = thresholds.astype(np.float32)
        shifted = [rounded + np.spacing(rounded).astype(float) * step_count for step_count in (-1, -0.5, 0.5, 1)]
        centers = np.concatenate([thresholds, rounded, *shifted])
        missing = np.full(len(thresholds) + 1, np.nan)
        values = np.concatenate([centers, np.nextafter(centers, inf), np.nextafter(centers, -inf), missing])
        rows[:, feature] = rng.choice(values, len(rows))
    return np.vstack([X, rows])


@pytest.mark.parametrize("tree_type", [DecisionTreeClassifier, ExtraTreeClassifier])
@pytest.mark.parametrize("missing_share", [0, 0.25])
@pytest.mark.parametrize("seed", range(4))
def test_the_rules_of_a_tree_predict_exactly_as_it_does(tree_type, missing_share, seed):
    X, y = make_noisy_matrix(seed, missing_share)
    class_weight = "balanced" if seed == 3 else None
    tree = tree_type(random_state=seed, min_samples_leaf=1 + seed, class_weight=class_weight).fit(X, y)
    model = from_tree(tree, X, y)
    threshold_rows = add_threshold_rows(tree.tree_, X)
    for rows in (threshold_rows, threshold_rows.astype(np.float32)):
        db = ra.Database.from_table(dict(zip(["x0", "x1", "x2"], rows.T)) | {"class": [None] * len(rows)})
        assert model.predict(rows).tolist() == tree.predict(rows).tolist() == model.predict(db).tolist()
        assert model.predict_proba(rows) == pytest.approx(tree.predict_proba(rows))
        assert (model.fired(rows).sum(axis=1) == 1).all()
        assert len(model.rules[::2].matched_by(db)) == model.fired(rows)[:, ::2].sum()
    rules = model.rules
    assert len(rules) == tree.get_n_leaves()
    assert all(len({item.column for item in rule.body}) == len(rule.body) for rule in rules)
    assert rules.to_pandas().equals(ra.Rules.of(list(rules), rules.database).to_pandas())


def test_the_rules_of_a_tree_are_saved_and_recommend(tmp_path):
    X, y = make_noisy_matrix(0, 0.2)
    frame = pd.DataFrame(X, columns=list("abc"))
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(frame, y)
    expected = tree.predict(frame).tolist()
    rules = from_tree(tree, frame, pd.Series(y, name="kind")).rules
    rules.save(tmp_path / "leaves.rulealg")
    loaded = ra.load(tmp_path / "leaves.rulealg")
    assert DecisionList(loaded, "p").predict(frame).tolist() == expected
    assert "or missing" in str(loaded)
    recommendations = rules.recommend(ra.Database.from_table(frame.assign(kind=None)))
    assert [labels[0] for labels in recommendations] == expected


@pytest.mark.parametrize("forest_type", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize("row_count", [3, 150])  # of three rows, some trees are a single leaf
def test_the_rules_of_a_forest_have_its_probabilities(forest_type, row_count):
    X, y = make_noisy_matrix(1, 0.1, row_count)
    forest = forest_type(20, max_depth=4, random_state=0).fit(X, y)
    rows = add_threshold_rows(forest[0].tree_, X)
    assert from_tree(forest, X, y).predict_proba(rows) == pytest.approx(forest.predict_proba(rows))


@pytest.mark.parametrize("prune", [False, True])
def test_a_single_leaf_is_only_a_default(prune):
    X = np.zeros((3, 1))
    y = [7, 8, 8]
    model = from_tree(DecisionTreeClassifier().fit(X, y), X, y, prune=prune)
    assert len(model.rules) == 0
    assert model.predict(X).tolist() == [8, 8, 8]


@pytest.mark.parametrize(
    "convert",
    [lambda x: x[:, None], lambda x: pd.DataFrame({"x": x}), lambda x: pl.DataFrame({"x": x})],
    ids=["array", "pandas", "polars"],
)
def test_float16_values_take_the_same_branch_as_in_the_tree(convert, tmp_path):
    values = np.arange(0x2C00, 0x3400, dtype=np.uint16).view(np.float16)  # every float16 in [1/16, 1/4)
    X = convert(values[::64])
    y = np.arange(32) % 2
    model = DecisionTreeClassifier().fit(X, y)
    predictor = from_tree(model, X, y)
    expected = model.predict(convert(values)).tolist()
    for converted in (predictor, predictor.to_tree()):
        assert converted.predict(convert(values)).tolist() == expected
        converted.save(tmp_path / "model.rulealg")
        assert ra.load(tmp_path / "model.rulealg").predict(convert(values)).tolist() == expected
    (name,) = {item.column for rule in predictor.rules for item in rule.body}
    assert predictor.predict({name: values}).tolist() == expected
    assert predictor.predict(pa.table({name: values})).tolist() == expected


@pytest.mark.parametrize("model", [DecisionTreeClassifier(random_state=0), RandomForestClassifier(10, random_state=0)])
def test_pruned_rules_are_fewer_shorter_and_as_accurate(model):
    X, y = make_noisy_matrix(0, 0.05, 1000)
    X_test, y_test = make_noisy_matrix(1, 0.05, 3000)
    model.fit(X, y)
    exact = from_tree(model, X, y)
    pruned = from_tree(model, X, y, prune=True)
    assert len(pruned) < len(exact) / 2
    assert pruned.rules.measure("body_size").mean() < exact.rules.measure("body_size").mean()
    assert np.mean(pruned.predict(X_test) == y_test) > np.mean(exact.predict(X_test) == y_test) - 0.02


def test_pruning_applies_class_weights():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = (X[:, 0] + 1.5 * rng.normal(size=2000) > 3).astype(int)
    tree = DecisionTreeClassifier(max_depth=3, class_weight="balanced", random_state=0).fit(X, y)
    pruned = from_tree(tree, X, y, prune=True)
    assert pruned.predict(X)[y == 1].mean() > 0.6
    assert len(pruned.rules.database) == 2000
    assert (from_tree(tree, X, y).predict(pd.DataFrame(X)) == tree.predict(X)).all()


@parametrize_tree_model
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 1, 1: 2}], ids=str)
def test_pruning_needs_and_uses_sample_weights(create_model, class_weight):
    """Class 1 has most of the weight where x0 is 1, and class 0 has most of the rows everywhere."""
    X = np.arange(1200).reshape(-1, 1) % 4
    y = (np.arange(1200) % 5 == 0).astype(int)
    weights = np.where(X[:, 0] == 1, np.where(y, 40, 1), np.where(y, 1, 10))
    model = create_model(class_weight=class_weight, random_state=0).fit(X, y, sample_weight=weights)
    with pytest.raises(ra.InvalidValue, match="Pass sample_weight="):
        from_tree(model, X, y, prune=True)
    pruned = from_tree(model, X, y, prune=True, sample_weight=weights)
    assert pruned.predict(X[:4]).tolist() == model.predict(X[:4]).tolist() == [0, 1, 0, 0]
    assert len(pruned.rules.database) == 1200
    assert len(from_tree(model.fit(X, y), X, y, prune=True).rules.database) == 1200


def test_unsupported_models_and_mismatched_data_are_rejected():
    X, y = make_noisy_matrix(0, 0)
    tree = DecisionTreeClassifier().fit(X, y)
    for call, message in [
        (lambda: from_tree(GradientBoostingClassifier(), X, y), "must be a DecisionTreeClassifier"),
        (lambda: from_tree(DecisionTreeClassifier(), X, y), "not fitted"),
        (lambda: from_tree(DecisionTreeClassifier().fit(X, np.column_stack([y, y])), X, y), "2 outputs"),
        (lambda: from_tree(tree, X[:, :2], y), "2 columns"),
        (lambda: from_tree(tree, X, y[1:]), "149"),
        (lambda: from_tree(tree, X, np.char.upper(y)), "no class 'P'"),
        (lambda: from_tree(tree, X, y, columns=["a", "a", "b"]), "3 different names"),
    ]:
        with pytest.raises(ra.RulealgError, match=message):
            call()
