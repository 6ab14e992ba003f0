"""The default correction of `significant` counts every rule that the search could have returned."""

import pickle
import sqlite3
from contextlib import closing
from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from rulealg.algebra.search_space import RuleSearch
from tests.helpers.paths import ROOT


def make_noise(seed, shape=(1000, 30)):
    return np.random.default_rng(seed).random(shape) < 0.2


@pytest.fixture(scope="module")
def matrix():
    """Random baskets in which item 0 leads to item 1."""
    matrix = make_noise(0, (2000, 12))
    matrix[:500, 1] = matrix[:500, 0]
    return matrix


@pytest.fixture(scope="module")
def db(matrix):
    return ra.Database.from_onehot(matrix)


def get_test_counts(rules):
    """Return the factor of each rule's Bonferroni correction, by a test whose p-values are all tiny."""
    return rules.p_values("bonferroni", test=ra.measure(lambda counts: 2.0**-200)) * 2.0**200


def test_independent_items_are_rarely_significant():
    mined = [ra.Database.from_onehot(make_noise(seed)).rules(min_count=10, min_confidence=0.4) for seed in range(100)]
    assert sum(len(rules.significant()) > 0 for rules in mined) <= 5
    assert all(len(rules.significant(tests=len(rules))) > 0 for rules in mined)


def test_groceries_keep_their_significant_rules(data):
    rules = ra.read_baskets(data / "shops" / "groceries.csv").rules(0.001, 0.5, head_size=1)
    assert len(rules) == 5668
    assert len(rules.significant()) >= 300


size_ranges = st.tuples(st.integers(1, 3), st.integers(0, 3)).map(lambda pair: (pair[0], pair[0] + pair[1]))


@given(st.lists(st.sampled_from(["body", "head", "both", "neither"]), max_size=6), size_ranges, size_ranges)
@settings(max_examples=60)
def test_the_shares_of_all_possible_rules_add_up_to_at_most_one(sides, body_sizes, head_sizes):
    body_mask, head_mask = (np.array([side in (name, "both") for side in sides], bool) for name in ("body", "head"))
    search = RuleSearch.from_masks(body_mask, head_mask, body_sizes, head_sizes, "")
    total_share = 0
    for body_size in range(body_sizes[0], body_sizes[1] + 1):
        for head_size in range(head_sizes[0], head_sizes[1] + 1):
            expected_count = sum(
                set(body).isdisjoint(head)
                for body in combinations(np.flatnonzero(body_mask), body_size)
                for head in combinations(np.flatnonzero(head_mask), head_size)
            )
            assert search.count_rules(body_size, head_size) == expected_count
            if expected_count:
                total_share += expected_count / search.count_tests(body_size, head_size)
    assert total_share <= 1 + 1e-12


def test_alpha_is_divided_among_the_sizes(db):
    rules = db.rules(min_count=1, body_size=(1, 2), head_size=1)
    expected = np.where(rules.measure("body_size") == 1, 12 * 11 * 3 / 2, 12 * comb(11, 2) * 3)
    np.testing.assert_allclose(get_test_counts(rules), expected)


@pytest.mark.parametrize("correction", ["bonferroni", "holm", "bh"])
def test_one_size_is_corrected_as_for_its_number_of_rules(db, correction):
    rules = db.rules(min_count=1, min_confidence=0.21, body_size=1, head_size=1)
    np.testing.assert_allclose(rules.p_values(correction), rules.p_values(correction, tests=12 * 11), rtol=1e-14)


def test_rules_keep_their_search_space(db, matrix, tmp_path):
    rules = db.rules(min_count=20, min_confidence=0.25)
    best = rules.top(5, "lift")
    best.save(tmp_path / "best.rulealg")
    with closing(sqlite3.connect(":memory:")) as connection:
        best.to_sql(connection, "best")
        from_sql = ra.read_sql(connection, "best")
    expected = get_test_counts(rules)[[list(rules).index(rule) for rule in best]]
    assert expected.min() > 1000
    for same_rules in (
        best,
        best[:2] | best[2:],
        db.rules(min_count=20, min_confidence=0.25, top=5, by="lift"),
        db.rules(min_count=20, min_confidence=0.25, where=ra.lift > 1, algorithm="fpgrowth").top(5, "lift"),
        db.itemsets(min_count=20).rules(0.25).top(5, "lift"),
        ra.load(tmp_path / "best.rulealg"),
        ra.load(tmp_path / "best.rulealg").on(ra.Database.from_onehot(matrix)),
        from_sql,
        pickle.loads(pickle.dumps(best)),
        ra.Rules.of(best, db),
        ra.Rules.of(pickle.loads(pickle.dumps(list(best))), db),
        best.on(db),
        best.on(db.sample(0.5, seed=0)),
    ):
        np.testing.assert_array_equal(get_test_counts(same_rules), expected)


def test_on_other_data_only_the_candidates_count(db):
    train, test = db.split(0.5, seed=0)
    candidates = train.rules(min_count=10).top(20, "fishers_exact_test")
    for recounted in (candidates.on(test), candidates.on(test).top(3), ra.Rules.of(candidates, test)):
        assert set(get_test_counts(recounted)) == {20}
    assert get_test_counts(candidates.on(db)).min() > 100
    assert ra.itemset(0) >> ra.itemset(1) in candidates.on(test).significant()


def test_the_parts_of_a_union_share_alpha(db):
    pairs = db.rules(min_count=1, body_size=1, head_size=1)
    triples = db.rules(min_count=1, body_size=2, head_size=1)
    expected = 2 * np.concatenate([get_test_counts(pairs), get_test_counts(triples)])
    np.testing.assert_array_equal(get_test_counts(pairs | triples), expected)
    first, second = (ra.Rules.of([ra.itemset(0) >> ra.itemset(head)], db) for head in (1, 2))
    assert get_test_counts(first).tolist() == [1]
    assert get_test_counts(first | second).tolist() == [2, 2]


def test_an_unknown_search_needs_the_number_of_tests():
    rules = ra.load(ROOT / "tests" / "samples" / "0.2.0" / "rules-with-bins.rulealg")
    with pytest.raises(ra.InvalidValue, match=r"search that chose these rules is not known.*tests="):
        rules.significant()
    assert len(rules.significant(tests=len(rules))) == 4


def test_a_search_space_too_large_for_a_float_rejects_nothing():
    db = ra.Database.from_baskets([range(1200), []], weights=[3000, 3000])
    rule = ra.itemset(range(600)) >> ra.itemset(range(600, 1200))
    search_space = db.rules(0.1, top=0).table.provenance.search_space
    rules = ra.Rules(ra.Rules.of([rule], db).table.with_provenance(search_space=search_space))
    assert rules.p_values().tolist() == rules.p_values("bh").tolist() == [1]
