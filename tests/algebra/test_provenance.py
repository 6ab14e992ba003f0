"""A database is held out only if it had no part in choosing the patterns, however often they were counted since."""

import pickle

import numpy as np
import pytest

import rulealg as ra


@pytest.fixture(scope="module")
def db():
    return ra.Database.from_onehot(np.random.default_rng(0).random((900, 10)) < 0.3)


@pytest.fixture(params=["rules", "subgroups"])
def mine_patterns(request):
    if request.param == "rules":
        return lambda db: db.rules(min_count=10, head_size=1).top(8, "lift")
    return lambda db: db.subgroups(ra.has(0), top=8)


@pytest.fixture(params=["memory", "file", "pickle"])
def reload_patterns(request, tmp_path):
    def round_trip(patterns):
        if request.param == "file":
            patterns.save(tmp_path / "saved.rulealg")
            return ra.load(tmp_path / "saved.rulealg")
        return patterns if request.param == "memory" else pickle.loads(pickle.dumps(patterns))

    return round_trip


def get_test_count(patterns):
    """Return the smallest factor of Bonferroni's correction."""
    if isinstance(patterns, ra.Subgroups):
        return patterns.tests
    return patterns.p_values("bonferroni", test=ra.measure(lambda counts: 2.0**-200)).min() * 2.0**200


def test_the_search_counts_again_on_the_training_data(db, mine_patterns, reload_patterns):
    train, test = db.split(0.5, seed=0)
    mined = mine_patterns(train)
    validated = reload_patterns(mined.on(test))
    assert get_test_count(validated) == get_test_count(validated.on(test)) == 8
    assert get_test_count(mined) > 100
    for recounted in (
        validated.on(train),
        (validated[:3] | validated[3:]).on(train),
        type(mined).of(validated, train),
        type(mined).of(pickle.loads(pickle.dumps(list(validated))), train),
        reload_patterns(type(mined).of(mined, test)).on(train),
    ):
        assert get_test_count(recounted) == get_test_count(mined)
    assert get_test_count(validated[:2].on(train).on(test)) == 8


def test_the_whole_source_is_not_held_out(db, mine_patterns, reload_patterns):
    train, test = db.split(0.5, seed=0)
    mined = mine_patterns(train)
    assert get_test_count(reload_patterns(mined).on(db)) == get_test_count(mined)
    assert get_test_count(reload_patterns(mined.on(test)).on(db)) > get_test_count(mined)


def test_a_third_part_is_held_out_and_a_sample_of_the_first_is_not(db, mine_patterns):
    train, remainder = db.split(1 / 3, seed=0)
    validation, test = remainder.split(0.5, seed=0)
    mined = mine_patterns(train)
    selected = mined.on(validation)[:3]
    assert get_test_count(selected.on(test)) == 3
    assert get_test_count(selected.on(test).on(validation)) == 8
    assert get_test_count(selected.on(test).on(train.sample(0.5, seed=0))) == get_test_count(mined[:3])


def test_the_rules_of_validated_subgroups_keep_the_search(db):
    train, test = db.split(0.5, seed=0)
    subgroups = train.subgroups(ra.has(0), top=8)
    assert get_test_count(subgroups.on(test).rules().on(train)) == subgroups.tests
