"""A saved model behaves exactly as the original, holds no training rows, and cannot be damaged unnoticed."""

import json
import pickle
from datetime import date
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import rulealg as ra
from rulealg.learn import DecisionList, PatternFeatures, RuleClassifier, RuleSet, Scorecard, Tree, from_tree
from tests.helpers.class_rules import ALL_ROWS, class_rules, make_mixed_table, make_weather_rules
from tests.helpers.saved_files import SAMPLE_DIRECTORY, corrupt_content, rewrite_file, save_and_load

MODEL_SAMPLE_DIRECTORY = SAMPLE_DIRECTORY / "0.3.0"
SAMPLE_TYPES = {
    "decision-list": DecisionList,
    "rule-set": RuleSet,
    "scorecard": Scorecard,
    "tree": Tree,
    "rule-classifier": RuleClassifier,
    "pattern-features": PatternFeatures,
}
SAMPLE_ROWS = pd.DataFrame(
    {
        "plan": ["basic", "basic", "plus", "pro", None, "trial"],
        "calls": [9, 1, 9, 0, 5, 10],
        "bill": [10.5, 10.5, 45.5, 20.5, None, 49.0],
    }
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.rulealg"


def assert_arrays_identical(actual, expected):
    assert actual.dtype == expected.dtype
    assert repr(actual.tolist()) == repr(expected.tolist())  # distinguishes 1 from True and from 1.0


def assert_same_classifier(loaded, original, X):
    assert str(loaded) == str(original)
    assert repr(loaded) == repr(original)
    assert_arrays_identical(loaded.predict(X), original.predict(X))
    if not isinstance(original, Tree):
        assert_arrays_identical(loaded.predict_proba(X), original.predict_proba(X))
        assert loaded.explain(X)[::41] == original.explain(X)[::41]


def assert_same_features(loaded, original, X):
    assert (loaded.transform(X) != original.transform(X)).nnz == 0
    assert_arrays_identical(loaded.get_feature_names_out(), original.get_feature_names_out())
    assert type(loaded.patterns_) is type(original.patterns_)


@st.composite
def draw_predictors(draw):
    rules = draw(class_rules)
    costs = draw(st.sampled_from([None, {("p", "q"): 7}]))
    options = {"uncovered": draw(st.sampled_from(["default", "abstain"])), "costs": costs}
    class_votes = np.arange(3 * len(rules)).reshape(-1, 3) % 4
    factories = [
        lambda: DecisionList(rules, **options),
        lambda: DecisionList(rules, **options).pruned(),
        lambda: DecisionList(rules, "r", classes=["r", "s", "q", "p"], **options),
        lambda: DecisionList(rules, **options).to_tree(),
        lambda: RuleSet(rules, weight=ra.measure(lambda counts: counts.count + 0.5), **options),
        lambda: RuleSet(rules, conflicts="best", weight=ra.support * 2, **options),
        lambda: RuleSet(rules, weight=class_votes, **options),
        lambda: Scorecard(rules, np.linspace(-1, 2, len(rules)), [0, 0.3, -0.4], costs=costs),
    ]
    return draw(st.sampled_from(factories))()


@pytest.mark.slow
@given(draw_predictors())
def test_a_predictor_is_unchanged(path, predictor):
    frame = pd.DataFrame(ALL_ROWS)
    loaded = save_and_load(predictor, path)
    assert_same_classifier(loaded, predictor, frame)
    assert_arrays_identical(loaded.predict(frame.to_numpy(object)), predictor.predict(frame))
    if isinstance(predictor, DecisionList):
        assert str(loaded.to_tree(missing=False)) == str(predictor.to_tree(missing=False))
    assert str(save_and_load(loaded, path)) == str(predictor)


def test_a_loaded_predictor_still_raises_on_uncovered_rows(path):
    rules, X = make_weather_rules()
    decision_list = DecisionList(rules, uncovered="error")
    for predictor in (decision_list, decision_list.to_tree(), RuleSet(rules, uncovered="error")):
        with pytest.raises(ra.InvalidValue, match="No rule covers 2 rows"):
            save_and_load(predictor, path).predict(X)
    with pytest.raises(ra.NoData, match=r"rules\.on\(db\)"):
        save_and_load(decision_list, path).pruned()


def test_predictors_of_baskets_and_of_interval_classes(path, sales):
    db = ra.Database.from_baskets([["tea", "milk"], ["tea", "milk"], ["beer", "nuts"], []])
    basket_list = DecisionList(db.rules(0, 1, where=ra.head_within("milk", "nuts")), "nothing")
    age_list = DecisionList(sales.rules(0.25, 0.5, body="item", head="customer_age").sort(), "[40, 50)")
    for decision_list, X in ((basket_list, db), (age_list, sales)):
        for predictor in (decision_list, decision_list.to_tree()):
            assert_same_classifier(save_and_load(predictor, path), predictor, X)


def test_a_tree_is_saved_with_shared_subtrees(path):
    db = ra.Database.from_baskets([[*range(24), "p", "q"]])
    rules = [ra.itemset(2 * index, 2 * index + 1) >> ra.itemset("pq"[index % 2]) for index in range(12)]
    tree = DecisionList(ra.Rules.of(rules, db), "p").to_tree()
    loaded = save_and_load(tree, path)
    assert (loaded.leaves, loaded.depth) == (tree.leaves, tree.depth) == (8191, 24)
    assert path.stat().st_size < 3000


def create_object_array(labels):
    return np.fromiter(labels, object, len(labels))


CLASS_ARRAYS = {
    "text": np.array(["a", "bb", "é\n"], "<U9"),
    "text objects": create_object_array(["a", "b", "c"]),
    "int8": np.array([-1, 0, 7], np.int8),
    "uint64": np.array([0, 1, 2**64 - 1], np.uint64),
    "float32": np.array([1, 2, 3], np.float32),
    "boolean": np.array([True, False, True]),
    "bytes objects": create_object_array([b"", b"\xff", b"a"]),
    "datetime64": np.array(["2024-01-01", "2024-01-02", "2025-01-01"], "datetime64[ns]"),
    "timedelta64": np.array([1, 2, 3], "timedelta64[s]"),
    "dates": create_object_array([date(2024, 1, day) for day in (1, 2, 3)]),
    "decimals": create_object_array([Decimal(1), Decimal(2), Decimal(30)]),
    "tuples": create_object_array([("a", 1), ("a", 2), ()]),
    "mixed": create_object_array([7, "7", 10**30]),
    "category": pd.Categorical(["low", "mid", "high"]),
    "pandas intervals": pd.cut([1, 5, 9], 3),
    "zoned timestamps": pd.date_range("2024-03-30", periods=3, tz="Europe/Paris"),
}


@pytest.mark.parametrize("classes", CLASS_ARRAYS.values(), ids=CLASS_ARRAYS)
@pytest.mark.parametrize("ordered", [False, True])
def test_a_classifier_keeps_the_type_of_its_classes(path, classes, ordered):
    X, group = make_mixed_table(200)
    X = X.astype({"town": "category"})
    classifier = RuleClassifier(4, ordered=ordered).fit(X, classes[group.factorize()[0]])
    loaded = save_and_load(classifier, path)
    assert_same_classifier(loaded, classifier, X)
    assert_arrays_identical(loaded.classes_, classifier.classes_)
    assert_arrays_identical(loaded.feature_names_in_, classifier.feature_names_in_)
    assert (str(loaded.model_), loaded.rules_) == (str(classifier.model_), classifier.rules_)
    if ordered:
        tree = classifier.model_.to_tree()
        assert_same_classifier(save_and_load(tree, path), tree, X)


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_rules": np.int64(3), "ordered": np.True_, "threads": 1, "nominal": "town"},
        {"class_weight": {"senior": 2.5}, "costs": {("senior", "other"): 4}, "nominal": {"town", 2}},
        {"class_weight": "balanced", "costs": 1 - np.eye(3, dtype=np.float32), "nominal": range(1, 3)},
        {"costs": [[0, 1, 2], (1, 0, 1), [1, 1, 0]], "nominal": np.array([False, True, True, False, False])},
    ],
)
def test_a_classifier_keeps_its_parameters(path, parameters):
    X, y = make_mixed_table(200)
    classifier = RuleClassifier(**parameters).fit(X, y)
    loaded = save_and_load(classifier, path)
    for name, value in classifier.get_params().items():
        assert type(loaded.get_params()[name]) is type(value)
        np.testing.assert_equal(loaded.get_params()[name], value)
    assert_arrays_identical(loaded.predict(X), classifier.predict(X))
    assert str(clone(loaded).fit(X, y).model_) == str(classifier.model_)


def test_a_pandas_index_is_saved_as_a_list(path):
    X, y = make_mixed_table(100)
    assert save_and_load(RuleClassifier(nominal=X.columns[1:3]).fit(X, y), path).nominal == ["town", "member"]


def test_a_loaded_estimator_checks_the_columns_of_x(path):
    X, y = make_mixed_table(100)
    with pytest.raises(ra.InvalidValue, match="feature names should match"):
        save_and_load(RuleClassifier().fit(X, y), path).predict(X[X.columns[::-1]])
    matrix = X[["age", "noise"]].to_numpy()
    for unnamed in (matrix, pd.DataFrame(matrix)):
        classifier = RuleClassifier().fit(unnamed, y)
        loaded = save_and_load(classifier, path)
        assert not hasattr(loaded, "feature_names_in_")
        assert_same_classifier(loaded, classifier, matrix)
        with pytest.raises(ra.InvalidValue, match="expecting 2 features"):
            loaded.predict(matrix[:, :1])


@pytest.mark.parametrize("ordered", [False, True])
def test_a_classifier_without_rules(path, ordered):
    classifier = RuleClassifier(ordered=ordered).fit([[1]] * 3, ["a", "b", "b"])
    assert_same_classifier(save_and_load(classifier, path), classifier, [[1], [2]])


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), RandomForestClassifier(5, max_depth=3, random_state=0)])
@pytest.mark.parametrize("prune", [False, True])
def test_the_rules_of_a_tree_or_forest_are_unchanged(path, model, prune):
    frame, y = make_mixed_table(200)
    X = frame[["age", "member", "noise"]].to_numpy(np.float32)
    predictor = from_tree(model.fit(X, y), X, y, prune=prune)
    assert_same_classifier(save_and_load(predictor, path), predictor, X)


def test_features_of_a_table_of_baskets_and_of_a_database(path):
    X, y = make_mixed_table(200)
    baskets = [["tea", "milk"], ["tea"], [7]]
    db = ra.Database.from_table(X[["town", "member"]].assign(group=y))
    for features, rows in [
        (PatternFeatures(top=30, kind="closed", size=2, nominal=["member"]), X),
        (PatternFeatures(baskets=True), baskets),
        (PatternFeatures(baskets=True), np.eye(3)),
        (PatternFeatures(), db),
        (PatternFeatures(db.rules(0.1, head="group", body=["town", "member"])), X),
        (PatternFeatures(db.subgroups("group", top=3)), X),
    ]:
        loaded = save_and_load(features.fit(rows), path)
        assert_same_features(loaded, features, rows)
        assert repr(loaded) == repr(features)
        assert_same_features(loaded.fit(rows), features, rows)


def test_features_keep_their_width_and_output_container(path):
    features = PatternFeatures(baskets=True, sparse_output=False).set_output(transform="pandas").fit(np.eye(3))
    loaded = save_and_load(features, path)
    pd.testing.assert_frame_equal(loaded.transform(np.eye(3)), features.transform(np.eye(3)))
    with pytest.raises(ra.InvalidValue, match="3 columns"):
        loaded.transform(np.eye(4))


def mine_subgroups(db):
    return db.subgroups("class", top=3, depth=2)


def test_a_mining_function_is_needed_only_to_fit_again(path):
    X, y = make_mixed_table(200)
    features = PatternFeatures(mine_subgroups).fit(X, y)
    loaded = save_and_load(save_and_load(features, path), path)
    assert_same_features(loaded, features, X)
    with pytest.raises(ra.InvalidValue, match=r"function mine_subgroups, which was not saved.*set_params"):
        clone(loaded).fit(X, y)
    assert_same_features(loaded.set_params(patterns=mine_subgroups).fit(X, y), features, X)


def test_a_model_that_cannot_be_saved_leaves_the_file_unchanged(tmp_path):
    X, y = make_mixed_table(100)
    colors = create_object_array(list(Enum("Color", "RED GREEN BLUE")))
    path = tmp_path / "model.rulealg"
    path.write_text("old")
    for model, error_type, message in [
        (RuleClassifier(), ra.InvalidValue, "RuleClassifier is not fitted"),
        (PatternFeatures(), ra.InvalidValue, "PatternFeatures is not fitted"),
        (RuleClassifier(class_weight={"senior": Fraction(1, 2)}).fit(X, y), ra.InvalidType, "parameter class_weight="),
        (RuleClassifier().fit(X, colors[y.factorize()[0]]), ra.InvalidType, "Color"),
    ]:
        with pytest.raises(error_type, match=message):
            model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def mine_class_rules(X, y):
    return ra.Database.from_table(X.assign(y=y)).rules(0.2, 0.9, body=["email", "plan"], head="y")


MODEL_FACTORIES = {
    "RuleClassifier": lambda X, y: RuleClassifier().fit(X, y),
    "ordered RuleClassifier": lambda X, y: RuleClassifier(ordered=True).fit(X, y),
    "PatternFeatures": lambda X, y: PatternFeatures(min_support=0.2).fit(X, y),
    "PatternFeatures of rules": lambda X, y: PatternFeatures(mine_class_rules(X, y)).fit(X, y),
    "DecisionList": lambda X, y: DecisionList(mine_class_rules(X, y)),
    "RuleSet": lambda X, y: RuleSet(mine_class_rules(X, y)),
    "Tree": lambda X, y: DecisionList(mine_class_rules(X, y)).to_tree(),
    "Explanations": lambda X, y: DecisionList(mine_class_rules(X, y)).explain(X),
    "from_tree": lambda X, y: from_tree(DecisionTreeClassifier().fit(X[["age"]], y), X, y),
}


@pytest.mark.parametrize("fit_model", MODEL_FACTORIES.values(), ids=MODEL_FACTORIES)
def test_a_file_or_pickle_holds_no_label_or_number_that_is_in_no_rule(path, fit_model):
    ages = 20 + np.arange(200) / 7
    emails = [f"user{index}@example.org" for index in range(200)]
    X = pd.DataFrame({"email": emails, "plan": ["basic"] * 100 + ["plus"] * 100, "age": ages})
    model = fit_model(X, ["left"] * 100 + ["stayed"] * 100)
    content = pickle.dumps(model)
    if hasattr(model, "save"):
        model.save(path)
        content += path.read_bytes()
    assert b"@example.org" not in content
    assert ages[13].tobytes() not in content
    assert str(ages[13]).encode() not in content


def test_a_pickle_holds_no_ids():
    assert b"n1234" not in pickle.dumps(RuleClassifier().fit(*make_mixed_table()))


def summarize_model(model):
    """Return the output of a sample model on `SAMPLE_ROWS`, as JSON values."""
    if isinstance(model, PatternFeatures):
        features = model.transform(SAMPLE_ROWS).toarray().astype(int)
        return {"names": model.get_feature_names_out().tolist(), "features": features.tolist()}
    summary = {"text": str(getattr(model, "model_", model)), "predictions": model.predict(SAMPLE_ROWS).tolist()}
    if not isinstance(model, Tree):
        summary["probabilities"] = model.predict_proba(SAMPLE_ROWS).round(9).tolist()
    return summary


@pytest.mark.parametrize("name", SAMPLE_TYPES)
def test_the_samples_of_release_0_3_0_give_their_recorded_output(name):
    expected = json.loads((MODEL_SAMPLE_DIRECTORY / "answers.json").read_text(encoding="utf-8"))[name]
    assert summarize_model(ra.load(MODEL_SAMPLE_DIRECTORY / f"{name}.rulealg", SAMPLE_TYPES[name])) == expected


@pytest.mark.parametrize(
    "keys", [["colour"], ["parameters", "colour"], ["model", "colour"], ["model", "rules", "colour"]], ids=".".join
)
def test_an_unknown_key_at_any_level_is_from_a_newer_release(path, keys):
    def add_key(manifest, _):
        for key in keys:
            manifest = manifest.setdefault(key, {})

    with pytest.raises(ra.UnreadableFile, match="'colour', from a newer release"):
        ra.load(rewrite_file(MODEL_SAMPLE_DIRECTORY / "rule-classifier.rulealg", path, add_key))


def test_a_tree_with_a_cycle_is_rejected(path):
    def link_root_to_itself(manifest, arrays):
        no_indices = arrays[manifest["no"]["array"]]
        no_indices[-1] = len(manifest["predictions"]) + len(no_indices) - 1

    with pytest.raises(ra.UnreadableFile, match="order of the nodes"):
        ra.load(rewrite_file(MODEL_SAMPLE_DIRECTORY / "tree.rulealg", path, link_root_to_itself))


@pytest.mark.slow
@given(st.sampled_from(list(SAMPLE_TYPES)), st.randoms(use_true_random=False))
@settings(max_examples=200)
def test_a_corrupted_model_is_rejected_or_usable(path, name, random):
    rewrite_file(MODEL_SAMPLE_DIRECTORY / f"{name}.rulealg", path, partial(corrupt_content, random))
    try:
        model = ra.load(path)
    except ra.UnreadableFile:
        return
    try:
        output = model.transform(SAMPLE_ROWS) if name == "pattern-features" else model.predict(SAMPLE_ROWS)
    except ra.RulealgError:  # a valid model, for other columns
        return
    assert output.shape[0] == len(SAMPLE_ROWS)
    assert repr(model)
