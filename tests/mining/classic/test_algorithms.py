"""Apriori, AprioriTid and FP-growth, against the reference implementation and against the default algorithm."""

import random
import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from rulealg import Apriori, Database
from rulealg.mining.classic import apriori_tid, fpgrowth, levels, workspace
from rulealg.mining.itemsets import search
from tests.helpers import reference, taxonomies
from tests.helpers.interrupts import INTRACTABLE_DATABASE
from tests.helpers.processes import run_python
from tests.helpers.reference import to_count_dict
from tests.helpers.strategies import (
    generate_skewed_baskets,
    is_within_size,
    itemset_predicates,
    kinds,
    make_database_with_full_vocabulary,
    rule_predicates,
    sizes,
)

ALGORITHM_NAMES = ["apriori", "apriori_tid", "fpgrowth", "fpgrowth_projected"]

parametrize_algorithm = pytest.mark.parametrize("algorithm", ALGORITHM_NAMES)
halve_examples = settings(max_examples=settings().max_examples // 2)


@given(reference.baskets, reference.min_counts, kinds, sizes)
def test_itemsets_match_reference(baskets, min_count, kind, size):
    db = Database.from_baskets(baskets)
    arguments = {"min_count": min_count, "kind": kind, "size": size}
    all_sizes = reference.enumerate_itemsets(baskets, min_count, kind)
    expected = {items: count for items, count in all_sizes.items() if is_within_size(size, items)}
    for algorithm in ALGORITHM_NAMES:
        assert to_count_dict(db.itemsets(**arguments, algorithm=algorithm)) == expected
        assert db.count_itemsets(**arguments, algorithm=algorithm) == len(expected)


@halve_examples
@given(reference.baskets, st.integers(1, 4) | st.just(10**30), st.integers(2, 8) | st.just(10**30))
def test_hash_tree_shape_does_not_change_result(baskets, leaf_size, fan_out):
    itemsets = Database.from_baskets(baskets).itemsets(0, algorithm=Apriori(leaf_size, fan_out))
    assert to_count_dict(itemsets) == reference.enumerate_itemsets(baskets)


@given(reference.baskets, reference.min_counts, kinds, sizes, itemset_predicates)
def test_where_equals_filtering(baskets, min_count, kind, size, where):
    db = make_database_with_full_vocabulary(baskets)
    arguments = {"min_count": min_count, "kind": kind, "size": size}
    expected = to_count_dict(db.itemsets(**arguments).where(where))
    for algorithm in ALGORITHM_NAMES:
        assert to_count_dict(db.itemsets(**arguments, where=where, algorithm=algorithm)) == expected
        assert db.count_itemsets(**arguments, where=where, algorithm=algorithm) == len(expected)


@halve_examples
@given(reference.baskets, st.none() | reference.min_counts, kinds, st.integers(0, 12), st.none() | itemset_predicates)
def test_top_matches_default_algorithm(baskets, min_count, kind, k, where):
    db = make_database_with_full_vocabulary(baskets)
    arguments = {"min_count": min_count, "kind": kind, "where": where, "top": k}
    expected = list(db.itemsets(**arguments))
    for algorithm in ALGORITHM_NAMES:
        assert list(db.itemsets(**arguments, algorithm=algorithm)) == expected


@parametrize_algorithm
def test_top_needs_no_threshold_on_dense_data(algorithm):
    db = Database.from_onehot(np.random.default_rng(0).random((500, 40)) < 0.7)
    assert list(db.itemsets(top=200, algorithm=algorithm, memory_limit=50_000_000)) == list(db.itemsets(top=200))


@halve_examples
@given(
    taxonomies.basket_lists,
    taxonomies.taxonomy_links,
    reference.min_counts,
    kinds,
    st.sampled_from([None, ra.contains("X")]),
)
def test_taxonomy_matches_default_algorithm(baskets, links, min_count, kind, where):
    db = Database.from_baskets(baskets).with_taxonomy(links)
    arguments = {"min_count": min_count, "kind": kind, "where": where}
    expected = to_count_dict(db.itemsets(**arguments))
    for algorithm in ALGORITHM_NAMES:
        assert to_count_dict(db.itemsets(**arguments, algorithm=algorithm)) == expected


@halve_examples
@given(
    reference.baskets,
    reference.min_counts,
    reference.confidences,
    sizes,
    st.none() | rule_predicates,
    st.none() | st.just(3),
)
def test_rules_match_default_algorithm(baskets, min_count, min_confidence, body_size, where, top):
    db = make_database_with_full_vocabulary(baskets)
    arguments = {"min_count": min_count, "body_size": body_size, "where": where, "top": top}
    expected = to_count_dict(db.rules(min_confidence=min_confidence, **arguments))
    for algorithm in ALGORITHM_NAMES:
        assert to_count_dict(db.rules(min_confidence=min_confidence, **arguments, algorithm=algorithm)) == expected


@pytest.mark.parametrize("shape", [(1500, 500, 6), (700, 12, 9)], ids=["sparse", "dense"])
@pytest.mark.parametrize("weight_cycle", [(1,), (1, 2, 5)], ids=["unweighted", "weighted"])
def test_small_batches_give_deterministic_order(shape, weight_cycle, monkeypatch):
    """Cover many blocks and tasks, and kernels whose output buffers often fill up."""
    monkeypatch.setattr(search, "_MIN_CELLS_PER_TASK", 100)
    monkeypatch.setattr(workspace, "_LOG_CAPACITY", 20)
    monkeypatch.setattr(levels, "_ITEMSETS_PER_BATCH", 20)
    monkeypatch.setattr(apriori_tid, "_ENTRIES_PER_BATCH", 20)
    monkeypatch.setattr(fpgrowth, "MAX_OPTIONAL_ITEMS", 2)

    def make_weighted_database(rows):
        baskets, weights = zip(*rows)
        return Database.from_baskets(baskets, weights=weights if len(weight_cycle) > 1 else None)

    rows = [
        (basket, weight_cycle[index % len(weight_cycle)])
        for index, basket in enumerate(generate_skewed_baskets(1, *shape))
    ]
    expected = reference.enumerate_itemsets([basket for basket, weight in rows for _ in range(weight)], 3)
    db = make_weighted_database(rows)
    shuffled_db = make_weighted_database(random.Random(0).sample(rows, len(rows)))
    for algorithm in [*ALGORITHM_NAMES, Apriori(leaf_size=1, fan_out=3)]:
        itemsets = db.itemsets(min_count=3, algorithm=algorithm, threads=1)
        assert to_count_dict(itemsets) == expected
        assert list(shuffled_db.itemsets(min_count=3, algorithm=algorithm, threads=3)) == list(itemsets)


@parametrize_algorithm
def test_known_result_on_bms1(algorithm, data):
    itemsets = ra.read_spmf(data / "baskets" / "bms1.dat").itemsets(min_count=36, algorithm=algorithm)
    assert len(itemsets) == 461_521
    assert itemsets.measure("count").sum() == 17_524_930


@parametrize_algorithm
def test_peak_memory_stays_below_limit(algorithm):
    # Build the index and load the kernels before measuring.
    INTRACTABLE_DATABASE.itemsets(0.7, algorithm=algorithm)
    reference.make_letter_database("abc").itemsets(0, algorithm=algorithm)
    tracemalloc.start()
    try:
        with pytest.raises(ra.ResultTooLarge):
            INTRACTABLE_DATABASE.itemsets(0.01, algorithm=algorithm, memory_limit=30_000_000, threads=2)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 30_000_000


def test_projected_fpgrowth_fits_where_global_tree_does_not():
    db = Database.from_baskets(np.random.default_rng(0).integers(0, 500, (20_000, 10)).tolist())
    arguments = {"min_count": 12, "memory_limit": 2_000_000, "threads": 1}
    assert db.count_itemsets(**arguments, algorithm="fpgrowth_projected") == db.count_itemsets(min_count=12)
    with pytest.raises(ra.ResultTooLarge):
        db.count_itemsets(**arguments, algorithm="fpgrowth")


@parametrize_algorithm
def test_long_search_can_be_interrupted(algorithm):
    """Ctrl-C is handled wherever progress is reported, so an interrupt from the callback stands in for it."""
    reference.make_letter_database("abc").itemsets(0, algorithm=algorithm)  # loads the kernels
    start_time = time.monotonic()

    def raise_interrupt(fraction_done):
        if time.monotonic() > start_time + 0.1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        INTRACTABLE_DATABASE.count_itemsets(0.01, algorithm=algorithm, progress=raise_interrupt)
    assert time.monotonic() < start_time + 1.1


@pytest.mark.slow
def test_default_algorithm_does_not_import_classic_kernels():
    script = (
        "import sys, rulealg; rulealg.Database.from_baskets([[1, 2]]).itemsets(0);"
        "print('rulealg_kernels.classic' in sys.modules)"
    )
    assert run_python("-c", script).stdout.strip() == "False"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda db: db.itemsets(0, algorithm="fp-growth"), "Did you mean 'fpgrowth'"),
        (lambda db: db.count_itemsets(0, algorithm=["eclat"]), "'auto', 'apriori'"),
        (lambda db: db.rules(0, algorithm=None), "no algorithm None"),
        (lambda db: Apriori(leaf_size=0), "leaf_size must be an integer >= 1"),
        (lambda db: Apriori(fan_out=1), "fan_out must be an integer >= 2"),
        (lambda db: Apriori(fan_out=2.5), "got 2.5"),
    ],
)
def test_invalid_algorithm_is_rejected(call, message):
    with pytest.raises(ra.InvalidValue, match=message):
        call(reference.make_letter_database("ab"))
