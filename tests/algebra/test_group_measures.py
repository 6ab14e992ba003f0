"""`on_groups`: each row equals the pattern counted on the transactions of its group."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, agg, body_col, col, head_col, itemset, measures as m
from rulealg.measures.base import BUILT_IN_MEASURES
from rulealg.runtime import memory
from tests.helpers import reference
from tests.helpers.clusters import make_long_table, make_sales_table
from tests.helpers.collections import sample_patterns, seeds

relative_count = ra.measure(lambda counts: counts.count / counts.count.max() / float(counts.n), "relative_count")


@pytest.fixture(scope="module")
def db():
    table = make_sales_table(200).assign(weight=lambda rows: rows["age"] % 5 + 1)
    return Database.from_table(table, "t", "item", weights="weight", utility="quantity")


def assert_equal_to_recounts(patterns, db, key_name, measures=None):
    result = patterns.on_groups(db, key_name, measures)
    keys = sorted(set(db.to_pandas()[key_name]))
    assert result["pattern"].tolist() == np.repeat(range(len(patterns)), len(keys)).tolist()
    assert result[key_name].tolist() == keys * len(patterns)
    for key in keys:
        group_db = db.where(col(key_name) == key)
        rows = result[result[key_name] == key]
        recounted = patterns.on(group_db)
        assert set(rows["n"]) == {len(group_db)}
        for name, measure in zip(
            result.columns[3:], ["count", *measures] if measures else result.columns[3:], strict=True
        ):
            np.testing.assert_array_equal(rows[name], recounted.measure(measure), name)


@given(reference.baskets, reference.baskets, seeds, st.booleans())
def test_counts_against_sets(baskets, other_baskets, seed, is_weighted):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 4, len(other_baskets))
    weights = rng.integers(1, 9 if is_weighted else 2, len(other_baskets))
    table = make_long_table(other_baskets).assign(
        group=lambda rows: groups[rows["t"]], w=lambda rows: weights[rows["t"]]
    )
    db = Database.from_table(table, "t", "item", weights="w" if is_weighted and other_baskets else None)
    rules = sample_patterns(Database.from_table(make_long_table(baskets), "t", "item").rules(0), seed)

    def count_baskets(labels, group):
        return sum(weights[index] for index in np.flatnonzero(groups == group) if labels <= set(other_baskets[index]))

    assert [list(row.values()) for row in rules.on_groups(db, "group", ["body_count", "head_count"]).to_dicts()] == [
        [position, group, *(count_baskets(labels, group) for labels in (set(), body | head, body, head))]
        for position, (body, head) in enumerate(reference.to_count_dict(rules))
        for group in sorted(set(groups))
    ]


@pytest.mark.parametrize("weights", [None, "age"])
@pytest.mark.parametrize("group_count", [1, 7, 3000])
def test_several_blocks_of_transactions(weights, group_count):
    table = make_sales_table(9000, 9).assign(group=lambda rows: rows["t"] % group_count)
    db = Database.from_table(table, "t", "item", weights=weights)
    itemsets = db.itemsets(0.02, size=(1, 3))
    transactions = table.groupby("t").first()
    weighted_covers = itemsets.cover_matrix(db).toarray() * (transactions[[weights]].to_numpy() if weights else 1)
    expected = pd.DataFrame(weighted_covers).groupby(transactions["group"].to_numpy()).sum()
    assert np.array_equal(itemsets.on_groups(db, "group")["count"], expected.to_numpy().T.ravel())


@pytest.mark.parametrize("proviso", [{}, {"having": agg.count() > 5}], ids=repr)
def test_every_measure_of_rules(db, proviso):
    rules = sample_patterns(db.rules(0.2, **proviso), 0)[:30]
    measures = [relative_count, m.lift * m.size + 1, (m.lift + 1).named("shifted_lift")]
    for name in BUILT_IN_MEASURES.keys() - {"count"}:
        try:
            rules.measure(name)
        except ra.InvalidType:  # a measure of subgroups
            continue
        if BUILT_IN_MEASURES[name].name == name:
            measures.append(name)
    assert len(measures) > 40
    assert_equal_to_recounts(rules, db, "payment", measures)


def test_measures_of_items_and_covers(db):
    measures = [ra.cover.mean("age"), (m.lift * ra.body.size).named("scaled_lift"), relative_count.named("relative")]
    assert_equal_to_recounts(db.rules(0.4), db, "payment", measures)


def test_conditions_on_rows_and_clusters(db):
    rules = db.rules(0.1, body_size=1, head_size=1, condition=body_col("price") > head_col("price"))
    assert_equal_to_recounts(rules, db, "payment")
    with pytest.raises(ra.InvalidValue, match="not defined where conditions test"):
        rules.on_groups(db, "payment", ["lift"])
    with pytest.raises(ra.InvalidValue, match="assumes that a rule holds"):
        rules.on_groups(db, "payment", ["phi"])
    rules = db.rules(0.05, body_size=(1, 2), cluster_by="day", cluster_having=body_col("day") < head_col("day"))
    assert "lift" in rules.on_groups(db, "payment")
    assert_equal_to_recounts(rules, db, "payment")


def test_itemsets(db):
    itemsets = pickle.loads(pickle.dumps(db.with_negations("i01").itemsets(0.3)))
    assert_equal_to_recounts(itemsets, db.where(col("price") > 0), "payment", ["size", "all_confidence", "support"])
    assert db.high_utility(top=5).on_groups(db, "payment").columns[3:] == ["count", "utility", "support"]
    assert_equal_to_recounts(db.high_utility(top=5), db, "payment")
    with pytest.raises(ra.InvalidType, match="An itemset has no body"):
        itemsets.on_groups(db, "payment", ["confidence"])


@pytest.mark.parametrize("target", [col("age") > 40, "age"], ids=repr)
def test_subgroups(db, target):
    subgroups = db.subgroups(target, top=6)
    assert_equal_to_recounts(subgroups, db, "payment")
    assert_equal_to_recounts(subgroups, db, "payment", ["p_value", "improvement"])


def test_n_of_a_subgroup_excludes_missing_targets():
    db = Database.from_table({"plan": list("ffpf"), "spend": [1.0, None, 3.0, 4.0], "year": [1, 1, 1, 2]})
    result = ra.Subgroups.of([ra.Subgroup(itemset("f"), "spend")], db).on_groups(db, "year", ["target_mean"])
    assert [list(row.values()) for row in result.to_dicts()] == [[0, 1, 2, 1, 1.0], [0, 2, 1, 1, 4.0]]


def test_a_group_in_which_every_target_is_missing():
    db = Database.from_table({"plan": list("ffp"), "left": ["yes", None, "no"], "year": [1, 2, 1]})
    result = ra.Subgroups.of([ra.Subgroup(itemset("f"), col("left") == "yes")], db).on_groups(db, "year")
    assert (result["n"].tolist(), result["count"].tolist()) == ([2, 0], [1, 0])
    np.testing.assert_array_equal(result["precision"], [1, np.nan])


def test_keys_and_sides(tmp_path):
    days = pd.to_datetime(["2024-01-05", "2024-01-05", "2024-02-01", "2024-01-09", None])
    db = Database.from_table({"t": [1, 1, 2, 3, 4], "item": list("xyxxy"), "day": days}, "t", "item")
    rules = ra.Rules.of([itemset("x") >> itemset("y")], db)
    keys = {"month": col("day").dt.month, "rows": agg.count()}
    rules.on_groups(db, keys, ["body_count"], sides=True).to_csv(tmp_path / "months.csv")
    assert (tmp_path / "months.csv").read_text().splitlines() == [
        "pattern,body,head,month,rows,n,count,body_count",
        '0,"{x}","{y}",,1,1,0,0',
        '0,"{x}","{y}",1,1,1,0,1',
        '0,"{x}","{y}",1,2,1,1,1',
        '0,"{x}","{y}",2,1,1,0,1',
    ]
    assert rules.on_groups(db, list(keys.values()), []).columns[1:3] == list(map(repr, keys.values()))


def test_empty_inputs(db):
    for patterns in (db.rules(0.5), db.itemsets(0.5), db.subgroups("age", top=2)):
        for result in (
            patterns[:0].on_groups(db, "payment", ["size", "support"], sides=True),
            patterns.on_groups(db.where(col("age") < 0), "payment", ["size", "support"], sides=True),
        ):
            assert len(result.to_pandas()) == 0
            assert result.columns[-5:] == ["payment", "n", "count", "size", "support"]


def test_invalid_arguments(db):
    rules = db.rules(0.5)
    with pytest.raises(ra.InvalidValue, match="one value for each transaction"):
        rules.on_groups(db, "day")
    with pytest.raises(ra.UnknownColumn):
        rules.on_groups(db, "paymnet")
    with pytest.raises(ra.InvalidValue, match=r"would be called 'n'. Rename the key"):
        rules.on_groups(db, {"n": "payment"})
    with pytest.raises(ra.InvalidValue, match=r"would be called 'payment'. Rename the measure"):
        rules.on_groups(db, "payment", [m.lift.named("payment")])
    with pytest.raises(ra.InvalidValue, match="at least one name"):
        rules.on_groups(db, {})
    with pytest.raises(ra.InvalidType, match="Expected a Database"):
        rules.on_groups("payment", "payment")


def test_the_memory_limit(db, monkeypatch):
    rules = db.rules(0.1)
    monkeypatch.setattr(memory, "_UNCHECKED_MEMORY_BYTES", 0)
    monkeypatch.setattr(memory, "get_available_memory", lambda: 1_000_000)
    with pytest.raises(ra.ResultTooLarge, match="fewer patterns, groups or measures"):
        rules.on_groups(db, "t")
