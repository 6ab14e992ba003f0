"""The default miner of frequent itemsets, against the reference implementation."""

import random

import numpy as np
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database
from rulealg.mining.itemsets import frequent, search
from tests.helpers import reference
from tests.helpers.reference import LETTERS, to_count_dict
from tests.helpers.strategies import KINDS, generate_skewed_baskets, is_within_size, kinds, sizes


@given(reference.baskets, reference.min_counts, kinds, sizes)
def test_itemsets_match_reference(baskets, min_count, kind, size):
    db = Database.from_baskets(baskets)
    all_sizes = reference.enumerate_itemsets(baskets, min_count, kind)
    expected = {items: count for items, count in all_sizes.items() if is_within_size(size, items)}
    assert to_count_dict(db.itemsets(min_count=min_count, kind=kind, size=size)) == expected
    assert db.count_itemsets(min_count=min_count, kind=kind, size=size) == len(expected)


@given(st.lists(st.tuples(st.sets(st.sampled_from(LETTERS)), st.integers(1, 9))), st.integers(1, 12), kinds)
def test_weights_equal_repeated_baskets(rows, min_count, kind):
    db = Database.from_baskets([basket for basket, _ in rows], weights=[weight for _, weight in rows])
    repeated_baskets = [basket for basket, weight in rows for _ in range(weight)]
    itemsets = db.itemsets(min_count=min_count, kind=kind)
    assert len(db) == len(repeated_baskets)
    expected = reference.enumerate_itemsets(repeated_baskets, min_count, kind)
    assert to_count_dict(itemsets) == to_count_dict(itemsets.on(db)) == expected


def filter_by_immediate_subsets(counts, kind, transaction_count):
    """Return the itemsets of `kind` in linear time. `counts` must have all frequent itemsets."""
    pairs = [(items - {item}, items) for items in counts for item in items]
    equal_pairs = [(subset, items) for subset, items in pairs if counts.get(subset, transaction_count) == counts[items]]
    excluded_by_kind = {
        "all": set(),
        "closed": {subset for subset, _ in equal_pairs},
        "maximal": {subset for subset, _ in pairs},
        "generators": {items for _, items in equal_pairs},
    }
    return {items: counts[items] for items in counts.keys() - excluded_by_kind[kind]}


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param((3000, 900, 7), id="sparse", marks=pytest.mark.slow),
        pytest.param((1500, 14, 9), id="dense"),
        pytest.param((200, 3000, 9), id="wide"),
    ],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_search_resumes_after_pauses_and_buffer_growth(shape, is_weighted, monkeypatch):
    """Cover occurrence lists, bitsets of many words, several tasks, a full log, and a stack that has to grow."""
    monkeypatch.setattr(search, "LOG_CAPACITY", 50)
    monkeypatch.setattr(search, "_MIN_CELLS_PER_TASK", 100)
    monkeypatch.setattr(search, "_INITIAL_EXTENSION_CAPACITY", 1)
    monkeypatch.setattr(search, "_INITIAL_CELL_CAPACITY", 1)
    monkeypatch.setattr(search, "_INITIAL_WORD_CAPACITY", 1)
    monkeypatch.setattr(frequent, "MAX_OPTIONAL_ITEMS", 2)
    baskets = generate_skewed_baskets(1, *shape)
    weights = [1 + index % 3 if is_weighted else 1 for index in range(len(baskets))]
    db = Database.from_baskets(baskets, weights=weights if is_weighted else None)
    counts = reference.enumerate_itemsets(
        [basket for basket, weight in zip(baskets, weights) for _ in range(weight)], 2
    )
    for kind in KINDS:
        itemsets = db.itemsets(min_count=2, kind=kind, threads=3)
        assert to_count_dict(itemsets) == filter_by_immediate_subsets(counts, kind, len(db))
        assert np.array_equal(itemsets.on(db).measure("count"), itemsets.measure("count"))
        for where in (ra.contains(0) & ~ra.contains(2), ra.contains(1) | (ra.count == 3)):
            expected = to_count_dict(itemsets.where(where))
            assert to_count_dict(db.itemsets(min_count=2, kind=kind, where=where)) == expected
        assert list(db.itemsets(min_count=2, kind=kind, top=1500)) == list(itemsets.top(1500))


@pytest.mark.parametrize("kind", KINDS)
def test_order_is_independent_of_threads_and_row_order(kind):
    baskets = generate_skewed_baskets(3, 4000, 200, 9)
    shuffled_baskets = [basket[::-1] for basket in random.Random(0).sample(baskets, len(baskets))]
    expected = Database.from_baskets(baskets).itemsets(min_count=4, kind=kind, threads=1)
    assert list(Database.from_baskets(shuffled_baskets).itemsets(min_count=4, kind=kind, threads=5)) == list(expected)
