"""`PatternFeatures`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import rulealg as ra
from rulealg.learn import PatternFeatures, RuleClassifier
from tests.helpers.class_rules import make_mixed_table


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=4), min_size=1, max_size=12), st.booleans())
def test_features_of_baskets(baskets, use_rules):
    db = ra.Database.from_baskets([*baskets, ["a", "b"]])
    patterns = db.rules(0) if use_rules else db.itemsets(0)
    itemsets = [pattern.body if use_rules else pattern for pattern in patterns]
    new_baskets = [*baskets, ["f", "a"], []]
    expected = [[itemset.labels <= set(basket) for itemset in itemsets] for basket in new_baskets]
    onehot = pd.DataFrame([{label: label in basket for label in "abcdef"} for basket in new_baskets])
    for X in (new_baskets, pd.Series(new_baskets), ra.Database.from_baskets(new_baskets), onehot):
        matrix = PatternFeatures(patterns).fit(X).transform(X)
        assert matrix.format == "csr"
        assert matrix.toarray().tolist() == expected


def test_a_one_hot_matrix_must_keep_its_width():
    features = PatternFeatures(baskets=True, sparse_output=False).fit(np.eye(3))
    assert features.transform(np.eye(3, dtype=int).tolist()).tolist() == features.transform(np.eye(3)).tolist()
    with pytest.raises(ra.InvalidValue, match="3 columns"):
        features.transform(np.eye(4))


def test_a_matrix_that_exceeds_the_memory_is_rejected(monkeypatch):
    X = np.zeros((5000, 30))
    features = PatternFeatures().fit(X)
    monkeypatch.setattr("rulealg.runtime.memory.get_available_memory", lambda: 10**7)
    with pytest.raises(ra.ResultTooLarge, match="2,325,000 matches"):
        features.transform(X)


def test_features_of_mined_itemsets():
    X, _ = make_mixed_table(300)
    features = PatternFeatures(top=50).fit(X)
    assert features.transform(X).sum(axis=0).tolist() == [features.patterns_.measure("count").tolist()]
    assert features.get_feature_names_out().tolist() == list(map(str, features.patterns_))
    assert (pickle.loads(pickle.dumps(features)).transform(X) != features.transform(X)).nnz == 0
    assert PatternFeatures(min_support=1).fit_transform(X).shape == (300, 0)


def test_features_in_a_pipeline():
    baskets = [["tea", "milk"], ["tea"], ["beer"]] * 5
    basket_pipeline = make_pipeline(PatternFeatures(baskets=True), LogisticRegression(alpha=0.01))
    assert cross_val_score(basket_pipeline, baskets, [0, 1, 2] * 5).mean() == 1
    rules = RuleClassifier().fit(*make_mixed_table(300)).rules_
    rule_pipeline = make_pipeline(PatternFeatures(rules), LogisticRegression())
    assert cross_val_score(rule_pipeline, *make_mixed_table(300, seed=1)).mean() > 0.95


def test_features_of_subgroups():
    X, y = make_mixed_table(300)
    subgroups = PatternFeatures(lambda db: db.subgroups("class", top=3, depth=2)).fit(X.drop(columns="id"), y).patterns_
    assert isinstance(subgroups, ra.Subgroups)
    sizes = [len(subgroup.matched_by(ra.Database.from_table(X))) for subgroup in subgroups]
    assert PatternFeatures(subgroups).fit_transform(X).sum(axis=0).tolist() == [sizes]


def test_features_of_subgroups_with_concepts():
    table = pd.DataFrame({"class": [1, 1, 0, 0] * 5, "pet": ["cat", "dog", "carp", "pike"] * 5})
    ontology = ra.Ontology({"cat": "mammal", "dog": "mammal", "carp": "fish", "pike": "fish"})
    subgroups = ra.hedwig(ra.Database.from_table(table), ontology=ontology)
    expected = [[row in subgroup.matched_by(subgroups.database).ids for subgroup in subgroups] for row in range(20)]
    assert "mammal" in str(subgroups)
    assert PatternFeatures(subgroups, sparse_output=False).fit_transform(table[["pet"]]).tolist() == expected


def test_invalid_patterns_and_data_are_rejected():
    X, y = make_mixed_table(60)
    rules = RuleClassifier().fit(X, y).rules_
    for call, message in [
        (lambda: PatternFeatures("all").fit(X), "patterns must be"),
        (lambda: PatternFeatures(len).fit(X), "must return"),
        (lambda: PatternFeatures(lambda db: db.itemsets(0.1, items=["town", "class"])).fit(X, y), "which is y"),
        (lambda: PatternFeatures(lambda db: db.itemsets(0.1)).fit(X.assign(**{"class": 1}), y), "already has one"),
        (lambda: PatternFeatures(rules).fit(X.drop(columns="age")), "no column 'age'"),
        (lambda: PatternFeatures().fit(sparse.eye(3)), "baskets=True"),
    ]:
        with pytest.raises(ra.RulealgError, match=message):
            call()
