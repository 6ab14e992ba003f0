"""A distributed search finds the frequent and high-utility itemsets of the search in memory, in the same order."""

import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings, strategies as st

import rulealg as ra
from rulealg import col, contains, within
from rulealg.distributed import itemsets
from rulealg.distributed.planning import ItemGroup, plan_search
from rulealg.mining.requests import ItemsetRequest
from rulealg.runtime.context import ExecutionContext
from tests.helpers import reference
from tests.helpers.clusters import (
    assert_identical_patterns,
    assert_same_result,
    make_database_pair,
    make_long_table,
    make_sales_table,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:Do not use the `random` module"),  # Dask does, in its own threads
]

KINDS = ["all", "closed", "maximal", "generators"]
FEW_EXAMPLES = settings(max_examples=int(os.environ.get("RULEALG_EXAMPLES", 100)) // 10 + 1, phases=[Phase.generate])


def limit_group_cells(monkeypatch, max_cells):
    monkeypatch.setattr(itemsets, "MAX_GROUP_CELLS", max_cells)
    monkeypatch.setattr(itemsets, "MAX_GROUPS_SENT_PER_PARTITION", 100)  # fewer shuffles


@FEW_EXAMPLES
@given(
    reference.baskets, reference.min_counts, st.sampled_from(KINDS), st.sampled_from([8, 30, 1000]), st.integers(0, 99)
)
def test_itemsets_equal_brute_force(client, tmp_path_factory, baskets, min_count, kind, max_cells, seed):
    scanned, in_memory = make_database_pair(
        make_long_table(baskets), tmp_path_factory.mktemp("baskets"), client, "t", seed=seed
    )
    with pytest.MonkeyPatch.context() as monkeypatch:
        limit_group_cells(monkeypatch, max_cells)
        actual = scanned.itemsets(min_count=min_count, kind=kind)
    assert reference.to_count_dict(actual) == reference.enumerate_itemsets(baskets, min_count, kind)
    assert_identical_patterns(actual, in_memory.itemsets(min_count=min_count, kind=kind))


@FEW_EXAMPLES
@given(st.data())
def test_random_queries_under_random_partitioning(client, tmp_path_factory, data):
    draw = data.draw
    transaction_count = draw(st.integers(20, 60))
    seed = draw(st.integers(0, 999))
    frame = make_sales_table(transaction_count, 9, seed)
    frame["weight"] = frame["t"] % 5 + 1
    options = {"utility": "price", "weights": draw(st.sampled_from([None, "weight"]))}
    scanned, in_memory = make_database_pair(
        frame, tmp_path_factory.mktemp("sales"), client, "t", "item", seed=seed, **options
    )

    labels = st.sampled_from(sorted(set(frame["item"])))
    predicates = (
        labels.map(contains)
        | labels.map(lambda label: ~contains(label))
        | st.sampled_from([ra.count > 9, ra.count < 20])
    )
    query = {
        "size": draw(st.sampled_from([None, 2, (2, None), (1, 3), (3, 5)])),
        "where": draw(st.none() | predicates | st.builds(lambda left, right: left & right, predicates, predicates)),
        "top": draw(st.sampled_from([None, None, 5])),
    }
    frequent_query = query | {"min_count": draw(st.integers(1, 12)), "kind": draw(st.sampled_from(KINDS))}
    utility_query = query | {"min_utility": draw(st.integers(-20, 200)), "kind": draw(st.sampled_from(KINDS[:2]))}
    with pytest.MonkeyPatch.context() as monkeypatch:
        limit_group_cells(monkeypatch, draw(st.sampled_from([100, 200, 5000])))
        assert_identical_patterns(scanned.itemsets(**frequent_query), in_memory.itemsets(**frequent_query))
        assert scanned.count_itemsets(**frequent_query) == in_memory.count_itemsets(**frequent_query)
        assert_identical_patterns(scanned.high_utility(**utility_query), in_memory.high_utility(**utility_query))


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_with_an_item_in_every_transaction(databases, kind, group_size):
    assert_same_result(databases, lambda db: db.itemsets(0.03, kind=kind))
    scanned_count, expected_count = (db.count_itemsets(0.03, kind=kind, size=(2, 4)) for db in databases)
    assert scanned_count == expected_count


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_an_oversized_projection_is_split(client, tmp_path, monkeypatch, kind):
    scanned, in_memory = make_database_pair(make_sales_table(500, 9), tmp_path, client, "t", "item")
    steps = []

    def record_plan(*arguments):
        steps[:] = plan_search(*arguments)
        return steps

    limit_group_cells(monkeypatch, 500)
    monkeypatch.setattr(itemsets, "plan_search", record_plan)
    assert_identical_patterns(scanned.itemsets(0.05, kind=kind), in_memory.itemsets(0.05, kind=kind))
    assert max(len(step.branch.projection.prefix) for step in steps if isinstance(step, ItemGroup)) >= 2

    with scanned:
        job = scanned.backend.create_itemset_job(
            scanned, ItemsetRequest(min_support=0.05, kind=kind), ExecutionContext()
        )
        cell_counts = job.create_miner().map_groups(
            lambda miner: len(miner.problem.index.layout.cells) - 1, int, lambda planner_itemsets: None
        )
    for cell_count, step in zip(cell_counts, steps, strict=True):
        assert cell_count is None or cell_count <= step.max_cells <= 500


def test_count_exceeds_64_bits(client, tmp_path):
    scanned, _ = make_database_pair(make_long_table([[str(item) for item in range(70)]] * 2), tmp_path, client, "t")
    assert scanned.count_itemsets(min_count=2) == 2**70 - 1


def test_top_needs_no_threshold(databases):
    assert_same_result(databases, lambda db: db.itemsets(top=20, size=(3, None)))
    assert_same_result(databases, lambda db: db.itemsets(top=0))


def test_filters_and_unions_that_need_the_data_use_the_cluster(databases):
    assert_same_result(databases, lambda db: db.itemsets(0.2, where=ra.utility > 900))
    assert_same_result(databases, lambda db: db.itemsets(0.2, where=ra.measures.all_confidence > 0.4))
    assert_same_result(databases, lambda db: db.itemsets(0.2, where=~contains("i02") | within("i01")))
    assert_same_result(databases, lambda db: db.itemsets(0.4) | db.itemsets(0.2, size=3))


def test_progress_reaches_one(databases):
    fractions = []
    databases.scanned.itemsets(0.1, progress=fractions.append)
    assert fractions[-1] == 1


@pytest.mark.parametrize(
    "query",
    [
        {"min_utility": 2500},
        {"min_utility": 1500, "kind": "closed"},
        {"top": 15},
        {"top": 15, "kind": "closed", "ties": True, "strategy": "bisect"},
        {"min_utility": 800, "size": (2, 3), "where": contains("i05")},
    ],
    ids=repr,
)
def test_high_utility(databases, query, group_size):
    actual, expected = (db.high_utility(**query) for db in databases)
    assert len(expected)
    assert_identical_patterns(actual, expected)
    assert_identical_patterns(expected.on(databases.scanned), expected)


@pytest.mark.parametrize("utility", ["odd", "third", col("quantity") / 7, col("odd") * col("quantity")], ids=repr)
def test_partitions_share_their_decimal_places(client, tmp_path, utility):
    frame = make_sales_table(60)
    frame["third"] = frame["quantity"] / 3
    frame["odd"] = frame["quantity"] * 1.0
    frame.loc[0, "odd"] = 0.125
    databases = make_database_pair(frame, tmp_path, client, "t", "item", utility=utility)
    assert_same_result(databases, lambda db: db.high_utility(top=30))


@pytest.mark.parametrize("utilities", [[2, 3e9], [1e6] * 300], ids=["uneven", "even"])
def test_a_large_total_is_rounded_as_in_memory(client, utilities):
    transactions = np.arange(len(utilities))
    frame = pd.DataFrame({"t": transactions, "item": transactions % 4, "u": np.array(utilities) / 3})
    scanned = ra.scan_table(dd.from_pandas(frame, 4), "t", "item", "u", client)
    assert_identical_patterns(scanned.high_utility(0), ra.Database.from_table(frame, "t", "item", "u").high_utility(0))
