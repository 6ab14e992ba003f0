"""`from_tree` on categorical features, against scikit-learn's predictions."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import rulealg as ra
from rulealg.learn import DecisionList, from_tree
from tests.helpers.class_rules import parametrize_tree_model

# A forest with categorical features warns about its own encoded copy of X.
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def make_table(seed, missing_share, unseen_count=0, row_count=300):
    """Return a frame with text, integer and numeric features, and its two classes."""
    rng = np.random.default_rng(seed)
    colors = rng.integers(6 + unseen_count, size=row_count)
    stores = rng.integers(70 + unseen_count, size=row_count)
    prices = rng.normal(size=row_count)
    frame = pd.DataFrame({"color": np.array(list("fbdaceyz"))[colors], "price": prices, "store": stores * 7 + 100})
    classes = (colors % 3 == 1) ^ (stores % 5 == 0) ^ (prices > 1) ^ (rng.random(row_count) < 0.05)
    return frame.mask(rng.random(frame.shape) < missing_share), np.where(classes, "yes", "no")


TABLE_TYPES = {
    "pandas": lambda frame: frame,
    "category": lambda frame: frame.astype({"color": "category"}),
    "objects": lambda frame: frame.to_numpy(object),
    "polars": pl.from_pandas,  # scikit-learn receives None for missing text, and treats it as a category
}


@parametrize_tree_model
@pytest.mark.parametrize("missing_share", [0, 0.15])
@pytest.mark.parametrize("convert", TABLE_TYPES.values(), ids=TABLE_TYPES)
def test_categorical_splits_agree_on_missing_and_unseen_values(create_model, missing_share, convert):
    frame, y = make_table(0, missing_share)
    model = create_model(categorical_features=[0, 2], min_samples_leaf=2, random_state=0).fit(convert(frame), y)
    predictor = from_tree(model, convert(frame), y)
    for rows in map(convert, (frame, make_table(1, 0.2, unseen_count=2, row_count=2000)[0])):
        assert predictor.predict_proba(rows) == pytest.approx(model.predict_proba(rows))
    assert predictor.predict(convert(frame)).tolist() == model.predict(convert(frame)).tolist()


@pytest.mark.parametrize("convert", [TABLE_TYPES["pandas"], TABLE_TYPES["polars"]], ids=["pandas", "polars"])
def test_categorical_rules_are_ordinary_rules(convert, tmp_path):
    frame, y = make_table(0, 0.15)
    model = DecisionTreeClassifier(categorical_features=["color", "store"], max_depth=6, random_state=0)
    predictor = from_tree(model.fit(convert(frame), y), convert(frame), y)
    rules = predictor.rules
    assert len(rules) == model.get_n_leaves()
    assert rules.to_pandas().equals(ra.Rules.of(list(rules), rules.database).to_pandas())
    rules.save(tmp_path / "leaves.rulealg")
    rows = convert(make_table(1, 0.2, unseen_count=2)[0])
    loaded = DecisionList(ra.load(tmp_path / "leaves.rulealg"), "no")
    predictor.save(tmp_path / "model.rulealg")
    loaded_predictor = ra.load(tmp_path / "model.rulealg")
    for equivalent in (loaded, loaded_predictor, predictor.to_tree(), pickle.loads(pickle.dumps(predictor))):
        assert equivalent.predict(rows).tolist() == model.predict(rows).tolist()


def test_a_categorical_split_prints_its_labels():
    X = pd.DataFrame({"color": pd.Categorical(["red", "blue", "green", "green", "white"])})
    y = ["a", "a", "b", "b", "b"]
    predictor = from_tree(DecisionTreeClassifier(categorical_features="from_dtype").fit(X, y), X, y)
    assert sorted(map(repr, predictor.rules)) == [
        "{color={blue, red}} => {class=a}",
        "{not color={blue, red}} => {class=b}",
    ]


@parametrize_tree_model
def test_categorical_rules_can_be_pruned(create_model):
    frame, _ = make_table(0, 0)
    y = frame.color.isin(["a", "f"])
    model = create_model(categorical_features=[0, 2], max_features=None, random_state=0).fit(frame, y)
    assert from_tree(model, frame, y, prune=True).predict(frame).tolist() == y.tolist()


def test_categories_that_rules_cannot_express_are_rejected():
    X = np.array([["a"], [None], [np.nan], ["b"]], object)
    y = [0, 0, 1, 1]
    with pytest.raises(ra.InvalidValue, match="both None and NaN in column 'x0'"):
        from_tree(DecisionTreeClassifier(categorical_features=[0]).fit(X, y), X, y)
    with pytest.raises(ra.InvalidValue, match="Pass the forest"):
        from_tree(RandomForestClassifier(2, categorical_features=[0]).fit(X, y)[0], X, y)
