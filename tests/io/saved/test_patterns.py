"""A saved collection keeps its patterns and their counts, and holds no other data."""

import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from tests.helpers.saved_files import assert_same_patterns_and_counts, letter_baskets, save_and_load


@given(letter_baskets, st.sampled_from([0, 0.25, 1 / 3, 0.5, 0.6, 2 / 3, 0.8, 1]), st.slices(20))
@settings(max_examples=15)
def test_a_loaded_collection_equals_the_original(path, baskets, min_confidence, selection):
    db = ra.Database.from_baskets(baskets)
    for patterns in (db.itemsets(0)[selection], db.rules(0, min_confidence, body_size=(1, 2), head_size=1)[selection]):
        loaded = save_and_load(patterns, path)
        assert type(loaded) is type(patterns)
        assert_same_patterns_and_counts(loaded, patterns)
        assert_same_patterns_and_counts(loaded.on(db), patterns)
        assert repr(loaded.sort()) == repr(patterns.sort())


def test_a_collection_writes_only_its_own_items(path):
    db = ra.Database.from_baskets([["milk", "tea"], ["milk", "secret"]])
    db.rules(0).where(~ra.contains("secret")).save(path)
    assert b"secret" not in path.read_bytes()


@pytest.fixture(scope="module")
def rules():
    return ra.Database.from_baskets([["a", "b"], ["a", "b"], ["a", "c"], ["d"]]).rules(0)


def test_a_loaded_collection_has_no_database(path, rules):
    loaded = save_and_load(rules.where(~ra.contains("c")), path)
    assert loaded.where(ra.body_within("a", "c", "never")) == loaded.where(ra.body_within(ra.item("item", "a")))
    assert list(loaded.where(ra.body_within("a", "c"))) == [ra.itemset("a") >> ra.itemset("b")]
    with pytest.raises(ra.UnknownLabel, match=r"label 'aa'\. Did you mean 'a'\?.*\.on\(db\)"):
        loaded.where(ra.head_contains("aa"))
    assert len(loaded.on(rules.database).where(ra.contains("c"))) == 0
    with pytest.raises(ra.NoData, match=r"\.on\(db\)"):
        _ = loaded[0].cover


def test_a_loaded_collection_combines_only_with_those_of_the_same_database(path, rules):
    loaded = save_and_load(rules.where(~ra.contains("c")), path)
    complement = save_and_load(rules.where(ra.contains("c")), path)
    assert_same_patterns_and_counts((loaded | complement).sort(), rules.sort())
    assert_same_patterns_and_counts((loaded | rules).sort(), rules.sort())
    with pytest.raises(ra.InvalidValue, match="different data"):
        loaded | ra.Database.from_baskets([["a", "b"]]).rules(0)
