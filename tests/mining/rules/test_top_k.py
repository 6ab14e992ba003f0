"""The best k rules, against sorting all of them."""

import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database
from rulealg.mining.rules import top_k
from rulealg.mining.top_k import TopKCollector
from tests.helpers import reference
from tests.helpers.reference import to_count_dict
from tests.helpers.strategies import generate_skewed_baskets, make_database_with_full_vocabulary, rule_predicates


@given(
    reference.baskets,
    st.none() | reference.min_counts,
    reference.confidences,
    st.integers(0, 12),
    st.sampled_from(["count", "support", "confidence", "lift", "conviction", ra.support * ra.lift]),
    st.none() | rule_predicates,
)
def test_top_equals_sorting(baskets, min_count, min_confidence, k, by, where):
    db = make_database_with_full_vocabulary(baskets)
    expected = db.rules(min_count=min_count or 1, min_confidence=min_confidence, where=where).sort(by)[:k]
    rules = db.rules(min_count=min_count, min_confidence=min_confidence, where=where, top=k, by=by)
    assert list(to_count_dict(rules).items()) == list(to_count_dict(expected).items())


@pytest.mark.parametrize("by", ["lift", "count", "confidence"])
@pytest.mark.parametrize("buffer_bytes", [1, 5000, 10**8])
def test_itemsets_are_streamed_when_they_exceed_the_buffer(by, buffer_bytes, monkeypatch):
    db = Database.from_baskets(generate_skewed_baskets(2, 2000, 30, 8))
    expected = db.rules(min_count=3, min_confidence=0.4).top(400, by)
    monkeypatch.setattr(top_k, "_ITEMSET_BUFFER_BYTES", buffer_bytes)
    assert list(db.rules(min_count=3, min_confidence=0.4, top=400, by=by)) == list(expected)


@pytest.mark.parametrize("by", ["lift", "confidence"])
def test_fallback_to_streaming_returns_no_rule_twice(by, monkeypatch):
    """The memory limit can be reached after some rules were collected from the itemsets that were held at once."""
    db = Database.from_baskets(generate_skewed_baskets(2, 200, 10, 6))
    expected = db.rules(min_count=3).top(20, by)
    add_batch = TopKCollector.add_batch

    def add_batch_and_fail_once(collector, batch):
        add_batch(collector, batch)
        monkeypatch.undo()
        raise ra.ResultTooLarge("The next batch exceeds the limit.")

    monkeypatch.setattr(TopKCollector, "add_batch", add_batch_and_fail_once)
    assert list(db.rules(min_count=3, top=20, by=by, threads=1)) == list(expected)


def test_top_by_lift_requires_a_threshold_on_long_transactions():
    with pytest.raises(ra.InvalidValue, match="min_count"):
        Database.from_baskets([range(40)]).rules(top=5, by="lift")
