"""The storage of pairs."""

import pickle

import rulealg as ra
from rulealg import items, other


def test_pickled_pairs_omit_unmatched_patterns_and_keep_their_indices():
    attributes = {"item": ["b", "c", "a_unmatched"], "name": ["B", "C", "name_unmatched"]}
    db = ra.Database.from_baskets([["a_unmatched"], ["b", "c"]]).with_attributes(attributes, on="item", label="name")
    itemsets = db.itemsets(min_count=1).sort()
    pairs = itemsets.join(itemsets, on=items < other.items)

    for selection in (slice(None), slice(1, None), slice(0)):
        expected = pairs[selection]
        payload = pickle.dumps(pickle.loads(pickle.dumps(pairs))[selection])
        restored = pickle.loads(payload)
        assert list(restored) == list(expected)
        assert [rows.tolist() for rows in restored.indices] == [rows.tolist() for rows in expected.indices]
    assert len(pairs) == 2
    assert b"unmatched" not in pickle.dumps(pairs)
