"""The miner of high-utility itemsets, against the reference implementation."""

import math
import random

import numpy as np
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg.mining.utility import efim, job
from rulealg_kernels.utility.projection import ABSORB, DROP, KEEP
from rulealg_kernels.utility.search import classify_items
from tests.helpers import taxonomies
from tests.helpers.reference import LETTERS
from tests.helpers.strategies import (
    ITEMSET_MEASURE_VALUES,
    build_predicate_strategy,
    generate_skewed_baskets,
    is_within_size,
    sizes,
)
from tests.helpers.utilities import enumerate_high_utility, make_utility_database, to_utility_dict, utility_transactions

STRATEGIES = ["heap", "bisect"]

kinds = st.sampled_from(["all", "closed"])
min_utilities = st.integers(-5, 30)
optional_predicates = st.none() | build_predicate_strategy(
    [ra.contains, ra.within], [*ITEMSET_MEASURE_VALUES, (ra.utility, [0, 6]), (ra.measures.average_utility, [2])]
)


def make_database_with_all_letters(transactions):
    """Return a database of `transactions` whose vocabulary has all `LETTERS`, so that a predicate may name any."""
    return make_utility_database([*transactions, [(label, 1) for label in LETTERS + "z"]]).where(~ra.has("z"))


@given(utility_transactions, min_utilities, kinds, sizes)
def test_itemsets_match_reference(transactions, min_utility, kind, size):
    all_sizes = enumerate_high_utility(transactions, min_utility, kind)
    expected = {items: measures for items, measures in all_sizes.items() if is_within_size(size, items)}
    itemsets = make_utility_database(transactions).high_utility(min_utility, kind=kind, size=size)
    assert to_utility_dict(itemsets) == expected


@given(utility_transactions, min_utilities, kinds, sizes, optional_predicates)
def test_where_equals_filtering(transactions, min_utility, kind, size, where):
    db = make_database_with_all_letters(transactions)
    expected = db.high_utility(min_utility, kind=kind, size=size).where(ra.contains() if where is None else where)
    assert to_utility_dict(db.high_utility(min_utility, kind=kind, size=size, where=where)) == to_utility_dict(expected)


@given(
    utility_transactions,
    st.integers(0, 12),
    st.none() | min_utilities,
    kinds,
    sizes,
    optional_predicates,
    st.sampled_from(STRATEGIES),
)
def test_top_equals_sorting(transactions, k, min_utility, kind, size, where, strategy):
    db = make_database_with_all_letters(transactions)
    arguments = {"kind": kind, "size": size, "where": where}
    measures = to_utility_dict(db.high_utility(-math.inf if min_utility is None else min_utility, **arguments))
    utilities = {items: utility for items, (utility, _) in measures.items()}

    def get_sort_key(items):
        utility, count = measures[items]
        return -utility, -count, len(items), sorted(items)

    ranking = sorted(measures, key=get_sort_key)
    expected = ranking[:k]
    expected_with_ties = [items for items in ranking if expected and utilities[items] >= utilities[expected[-1]]]
    arguments |= {"top": k, "strategy": strategy}
    assert list(to_utility_dict(db.high_utility(min_utility, **arguments))) == expected
    assert list(to_utility_dict(db.high_utility(min_utility, ties=True, **arguments))) == expected_with_ties


@given(utility_transactions, st.lists(st.integers(1, 3), min_size=10, max_size=10))
def test_weights_equal_repeated_transactions(transactions, weights):
    db = make_utility_database(transactions, weights=weights[: len(transactions)])
    repeated_transactions = [transaction for transaction, weight in zip(transactions, weights) for _ in range(weight)]
    expected = enumerate_high_utility(repeated_transactions)
    assert to_utility_dict(db.high_utility(-math.inf)) == to_utility_dict(db.itemsets(0)) == expected
    for rule in db.rules(0)[::17]:
        utility, _ = expected[rule.body.labels | rule.head.labels]
        assert (rule.utility, rule.average_utility) == (utility, utility / rule.size)


@given(utility_transactions, taxonomies.taxonomy_links, min_utilities)
def test_ancestor_has_the_utility_of_its_descendants(transactions, links, min_utility):
    transactions = [
        [(label, utility) for label, utility in transaction if label in taxonomies.TAXONOMY_NAMES]
        for transaction in [*transactions[:6], [("a", 1)]]
    ]
    ancestors = {name: taxonomies.find_ancestors(name, links) for name in taxonomies.TAXONOMY_NAMES}
    extended_transactions = [
        [(name, utility) for label, utility in transaction for name in {label} | ancestors[label]]
        for transaction in transactions
    ]
    expected = {
        items: measures
        for items, measures in enumerate_high_utility(extended_transactions, min_utility).items()
        if not any(ancestors[name] & items for name in items)
    }
    db = make_utility_database(transactions).with_taxonomy(links)
    itemsets = db.high_utility(min_utility)
    assert {taxonomies.format_labels(itemset): (itemset.utility, itemset.count) for itemset in itemsets} == expected
    where = ra.contains("X")
    assert to_utility_dict(db.high_utility(min_utility, where=where)) == to_utility_dict(itemsets.where(where).on(db))


@pytest.mark.parametrize("shape", [(2500, 600, 7), (1500, 12, 9)], ids=["sparse", "dense"])
@pytest.mark.parametrize("kind", ["all", "closed"])
def test_search_resumes_after_pauses_and_buffer_growth(shape, kind, monkeypatch):
    monkeypatch.setattr(efim, "LOG_CAPACITY", 40)
    monkeypatch.setattr(efim, "_INITIAL_CELL_CAPACITY", 1)
    monkeypatch.setattr(efim, "_INITIAL_ROW_CAPACITY", 1)
    monkeypatch.setattr(job, "_MIN_TRANSACTION_SIZE_FOR_ESTIMATE", 5)
    rng = random.Random(0)
    transactions = [[(label, rng.randint(-5, 20)) for label in basket] for basket in generate_skewed_baskets(4, *shape)]
    db = make_utility_database(transactions)
    itemsets = db.high_utility(120, kind=kind, threads=3)
    expected = enumerate_high_utility(transactions, 120, kind)
    assert to_utility_dict(itemsets) == to_utility_dict(itemsets.on(db)) == expected
    assert list(itemsets) == list(make_utility_database(transactions[::-1]).high_utility(120, kind=kind, threads=1))
    assert db.high_utility(120, kind=kind, size=(2, 3)) == itemsets.size((2, 3))
    for strategy in STRATEGIES:
        assert list(db.high_utility(top=200, kind=kind, strategy=strategy, threads=3)) == list(itemsets.top(200))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_negative_utilities_and_ties_do_not_make_the_search_exponential(strategy):
    def mine_one_basket(utilities, min_utility=None, top=None):
        db = make_utility_database([list(enumerate(utilities))])
        return db.high_utility(min_utility, top=top, strategy=strategy)

    assert len(mine_one_basket([-1] * 60, min_utility=0)) == 0
    assert [itemset.utility for itemset in mine_one_basket([5] + [-9] * 60, top=2)] == [5, -4]
    assert [len(itemset) for itemset in mine_one_basket([5] + [0] * 60, top=3)] == [1, 2, 2]
    assert len(mine_one_basket([1, 2], min_utility=-(10**400), top=10**30)) == 3


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_top_as_a_narrow_numpy_integer_does_not_overflow(strategy):
    db = ra.generate_utilities(400, 25, 5)
    assert list(db.high_utility(top=np.int8(100), strategy=strategy)) == list(db.high_utility(top=100))


def test_top_of_one_long_transaction():
    itemsets = make_utility_database([[(label, 1000 + label) for label in range(500)]]).high_utility(top=3)
    assert [set(range(500)) - itemset.labels for itemset in itemsets] == [set(), {0}, {1}]


def test_memory_limit_is_enforced():
    db = make_utility_database([[(label, 1) for label in range(40)]])
    with pytest.raises(ra.ResultTooLarge, match="min_utility"):
        db.high_utility(1, memory_limit=20_000_000)


def test_items_are_classified_from_totals():
    local_bounds = np.array([0, 10, 9, 10], np.int64)
    is_banned = np.array([False, False, False, True])
    roles = np.empty(4, np.int64)
    assert classify_items(local_bounds, np.array([True, False, False, False]), is_banned, 10, roles)
    assert roles.tolist() == [ABSORB, KEEP, DROP, DROP]
    assert not classify_items(local_bounds, np.array([True, False, False, True]), is_banned, 10, roles)
