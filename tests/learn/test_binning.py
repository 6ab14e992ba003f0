"""The supervised bins and the column selection of `RuleClassifier`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import sparse
from scipy.special import xlogy

import rulealg as ra
from rulealg.data.labels import EncodedColumn
from rulealg.learn import RuleClassifier, binning


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2), st.integers(1, 3)), min_size=2, max_size=40))
def test_one_cut_has_the_highest_information_gain(rows):
    values, classes, weights = np.array(rows).T

    def compute_entropy(threshold):
        sides = [np.bincount(classes[mask], weights[mask]) for mask in (values < threshold, values >= threshold)]
        return sum(xlogy(counts.sum(), counts.sum()) - xlogy(counts, counts).sum() for counts in sides)

    target = binning.ClassTarget(classes.copy(), weights.astype(np.float64), class_count=3)
    edges = binning.bin_numeric_column("x", EncodedColumn.from_values(values), target, max_bins=2).edges_or_values
    assert len(edges) <= 1
    min_entropy = min(map(compute_entropy, range(13)))
    assert compute_entropy(edges[0] if edges else 0) == pytest.approx(min_entropy, abs=1e-6)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
def test_a_wide_table_retains_its_relevant_columns(convert, monkeypatch):
    monkeypatch.setattr(binning, "MAX_COLUMNS", 100)
    matrix = (np.random.default_rng(0).random((400, 700)) < 0.3).astype(float)
    y = matrix[:, 3] * matrix[:, 650]
    X = convert(matrix)
    model = RuleClassifier().fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) == 1
    assert len(model.rules_.database.to_pandas().columns) == 101


def test_codes_are_nominal_on_request():
    X = pd.DataFrame({"zip": list(range(8)) * 30})
    y = [0, 1, 0, 0, 0, 0, 0, 0] * 30
    for nominal in (["zip"], [0]):
        model = RuleClassifier(nominal=nominal).fit(X, y)
        assert ra.item("zip", 1) in model.rules_.where(ra.head_contains(ra.item("class", 1)))[0].body
    assert RuleClassifier().fit(X.astype("category"), y).rules_ == model.rules_


def test_numbers_mixed_with_text_are_rejected():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=400), "b": rng.choice(list("xyz"), 400)})
    y = (X.a > 0) & (X.b != "x")
    for frame in (X.assign(a=X.a.astype(object).mask(X.index == 3, "?")), X.astype(str)):
        with pytest.raises(ra.InvalidType, match="to_numeric"):
            RuleClassifier().fit(frame, y)
        assert RuleClassifier(nominal="a").fit(frame, y).score(frame, y) > 0.5


def test_integers_that_floats_would_merge():
    X = pd.DataFrame({"nanoseconds": 17 * 10**17 + np.arange(400)})
    y = np.arange(400) > 200
    assert RuleClassifier().fit(X, y).score(X, y) == 1
