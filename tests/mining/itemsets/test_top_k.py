"""The most frequent k itemsets, against sorting all of them."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from tests.helpers import reference
from tests.helpers.strategies import itemset_predicates, kinds, make_database_with_full_vocabulary


@given(reference.baskets, st.none() | reference.min_counts, kinds, st.integers(0, 12), st.none() | itemset_predicates)
def test_top_equals_sorting(baskets, min_count, kind, k, where):
    db = make_database_with_full_vocabulary(baskets)
    expected = db.itemsets(min_count=min_count or 1, kind=kind, where=where).sort()[:k]
    assert list(db.itemsets(min_count=min_count, kind=kind, where=where, top=k)) == list(expected)


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("arguments", [{}, {"size": (2, 3)}, {"where": ra.contains(1)}], ids=str)
def test_large_k_equals_sorting(kind, arguments):
    """For k in the thousands, a first search finds only the k-th count."""
    db = ra.generate_baskets(3000, 60, 8)
    all_itemsets = db.itemsets(min_count=2, kind=kind, **arguments)
    for k in (1500, 4000, 10**6, 10**30):
        assert db.itemsets(min_count=2, kind=kind, top=k, **arguments) == all_itemsets.top(k)


@pytest.mark.parametrize("k", [1, 40, 700, 3000, 10**5])
@pytest.mark.parametrize("arguments", [{}, {"size": (2, 3)}, {"where": ra.contains(5)}, {"min_count": 3}], ids=str)
def test_top_closed_among_many_items_equals_sorting(k, arguments):
    """With hundreds of items, the search first guesses its threshold from their counts."""
    db = ra.Database.from_baskets((2000 ** np.random.default_rng(0).random((600, 8))).astype(int).tolist())
    all_itemsets = db.itemsets(kind="closed", **({"min_count": 1} | arguments))
    assert list(db.itemsets(top=k, kind="closed", **arguments)) == list(all_itemsets.top(k))
