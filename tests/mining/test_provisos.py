"""HAVING, mining conditions and clusters in Python, against a reference that tries every choice of rows."""

import operator
import pickle
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from rulealg import agg, body_col, col, head_col
from rulealg.data.clusters import growth, pairing
from tests.helpers import reference
from tests.helpers.provisos import (
    BODY_PRICE,
    HEAD_ON_LATER_DAY,
    HEAD_PRICE,
    PURCHASE_ROWS,
    ReferenceProvisoMiner,
    get_rule_arguments,
    make_purchase_database,
    proviso_clauses,
    purchase_tables,
    transpose_rows,
)


def copy_by_pickle(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.slow
@settings(max_examples=150)
@given(purchase_tables, proviso_clauses, st.integers(1, 2), reference.confidences)
def test_mining_equals_the_reference(rows, clauses, min_count, min_confidence):
    db = make_purchase_database(rows)
    arguments = {"min_count": min_count, "min_confidence": min_confidence, **get_rule_arguments(clauses)}
    rules = db.rules(**arguments)
    assert reference.to_count_dict(rules) == ReferenceProvisoMiner(rows, clauses).mine_rules(min_count, min_confidence)
    assert rules.table.transaction_count == len(db)

    _, first_item, _, _ = rows[0]
    predicate = ra.body_contains(first_item) & (ra.confidence >= 0.5) & (ra.measures.size <= 3)
    constrained_rules = db.rules(**arguments, head_size=(2, None), where=predicate, top=3)
    assert list(constrained_rules) == list(rules.head_size((2, 9)).where(predicate).top(3))


@pytest.mark.slow
@settings(max_examples=80)
@given(purchase_tables, purchase_tables, proviso_clauses)
def test_rules_keep_their_conditions_on_other_data(rows, other_rows, clauses):
    rules = copy_by_pickle(make_purchase_database(rows).rules(0, **get_rule_arguments(clauses))[::3])
    other_db = make_purchase_database(other_rows)
    reference_miner = ReferenceProvisoMiner(other_rows, clauses)
    sides = [(rule.body.labels, rule.head.labels) for rule in rules]

    recounted_rules = rules.on(other_db)
    expected_counts = {(body, head): reference_miner.count_rule(body, head) for body, head in sides}
    assert (
        reference.to_count_dict(recounted_rules)
        == reference.to_count_dict(ra.Rules.of(rules, other_db))
        == expected_counts
    )

    matching_keys = [reference_miner.find_containing_keys(body) for body, _ in sides]
    satisfying_keys = [reference_miner.find_satisfying_keys(body, head) for body, head in sides]
    violating_keys = list(map(set.difference, matching_keys, satisfying_keys))
    for select, key_sets in [
        (rules.matched_by, matching_keys),
        (rules.satisfied_by, satisfying_keys),
        (rules.violated_by, violating_keys),
    ]:
        assert set(select(other_db).ids) == set().union(*key_sets)
        assert set(select(other_db, "all").ids) == set(other_db.ids).intersection(*key_sets)

    explained = {(key, item) for (body, _), keys in zip(sides, satisfying_keys) for key in keys for item in body}
    unexplained = rules.unexplained_in(other_db).to_pandas()
    expected_rows = [(key, item) for key, item, _, _ in other_rows if (key, item) not in explained]
    assert list(zip(unexplained["t"], unexplained["item"])) == expected_rows

    for rule, keys in zip(recounted_rules[:2], satisfying_keys):
        assert {key for key, bit in zip(other_db.ids, rule.cover) if bit} == keys
        assert set(copy_by_pickle(rule).satisfied_by(other_db).ids) == keys


@pytest.mark.slow
@settings(max_examples=40)
@given(purchase_tables, proviso_clauses)
def test_saving_keeps_the_conditions(tmp_path_factory, rows, clauses):
    rules = make_purchase_database(rows).rules(0, **get_rule_arguments(clauses))
    path = tmp_path_factory.getbasetemp() / "conditions.rulealg"
    rules.save(path)
    loaded = ra.load(path)
    assert loaded.proviso == rules.proviso
    assert (
        reference.to_count_dict(loaded | rules)
        == reference.to_count_dict(loaded.on(rules.database))
        == reference.to_count_dict(rules)
    )


def test_rules_under_different_conditions_cannot_be_combined():
    db = make_purchase_database(PURCHASE_ROWS)
    clustered_rules = db.rules(0, **HEAD_ON_LATER_DAY)
    plain_rules = db.rules(0)
    for combine in (operator.or_, operator.and_, operator.sub, operator.xor, operator.le):
        with pytest.raises(ra.InvalidValue, match="different conditions"):
            combine(clustered_rules, plain_rules)
    with pytest.raises(ra.InvalidValue, match="different conditions"):
        ra.Rules.of([clustered_rules[0], plain_rules[0]], db)
    assert clustered_rules != ra.Rules.of([rule.body >> rule.head for rule in clustered_rules], db)
    assert clustered_rules[0] not in plain_rules
    assert reference.make_letter_rule("a", "b") in clustered_rules

    union = plain_rules[:0] | clustered_rules[:2] | clustered_rules[2:]
    assert union.proviso == clustered_rules[0].proviso == db.rules(0, **HEAD_ON_LATER_DAY).proviso


def test_rules_print_their_conditions():
    rules = make_purchase_database(PURCHASE_ROWS).rules(0, **HEAD_ON_LATER_DAY)
    expected = "{item=a} => {item=b} with cluster_by='day', cluster_having=body_col('day') < head_col('day')"
    assert repr(rules[0]) == expected
    assert "cluster_by='day'" in repr(rules)


@pytest.mark.parametrize(
    "operation",
    [
        lambda rules: rules.itemsets(),
        lambda rules: rules.significant(),
        lambda rules: rules.to_mlxtend(),
        lambda rules: rules.measure("improvement"),
        lambda rules: rules.sort(ra.measures.odds_ratio.named("odds") * 2),
        lambda rules: rules.where(ra.measures.phi > 0),
        lambda rules: rules.to_pandas(["lift", "all_confidence"]),
        lambda rules: rules.recommend(rules.database),
        lambda rules: copy_by_pickle(rules[0]).yule_q,
    ],
)
def test_operations_that_need_plain_co_occurrence_raise(operation):
    with pytest.raises(ra.InvalidValue, match="cluster"):
        operation(make_purchase_database(PURCHASE_ROWS).rules(0, **HEAD_ON_LATER_DAY))


def test_having_alone_equals_plain_mining_with_emptied_transactions():
    rules = make_purchase_database(PURCHASE_ROWS).with_negations("c").rules(0, having=col("t") > 1)
    included_baskets = [["a", "b", "not c"], ["a", "b", "c"]]
    rules_with_empty_basket = ra.Database.from_baskets([[], *included_baskets]).rules(0)
    for measure in ("count", "support", "confidence"):
        assert sorted(rules.measure(measure)) == sorted(rules_with_empty_basket.measure(measure))
    rules_without_empty_basket = ra.Database.from_baskets(included_baskets).rules(0)
    for measure in ("lift", "improvement", "all_confidence", "fishers_exact_test"):
        assert sorted(rules.measure(measure)) == sorted(rules_without_empty_basket.measure(measure))
    assert rules.recommend(make_purchase_database([PURCHASE_ROWS[0], PURCHASE_ROWS[3]]), 1) == [[], ["b"]]


def test_weights_taxonomies_and_tuples():
    table = transpose_rows(PURCHASE_ROWS) | {"weight": [5, 5, 1, 1, 2, 2, 2]}
    db = ra.Database.from_table(table, "t", "item", weights="weight")
    assert reference.to_count_dict(db.rules(0.8, **HEAD_ON_LATER_DAY)) == {(frozenset("a"), frozenset("b")): (7, 8, 8)}

    group_rules = db.with_taxonomy({"b": "x", "c": "x"}).rules(0.8, cluster_by="day")
    spellings = {"".join(map(str, (*rule.body.labels, *rule.head.labels))) for rule in group_rules}
    assert spellings == {"ab", "ba", "ax", "xa"}

    (tuple_rule,) = make_purchase_database(PURCHASE_ROWS).rules(
        0.6, body="(item, price)", head="item", **HEAD_ON_LATER_DAY
    )
    assert tuple_rule.body.labels == {("a", 3)}
    assert tuple_rule.on(db).count == 7
    assert tuple_rule.violated_by(db).ids == [2]


@pytest.mark.parametrize("convert_date", [lambda day: day, date.isoformat])
@pytest.mark.parametrize("difference", [1, timedelta(hours=24)])
def test_dates_can_be_subtracted(convert_date, difference):
    start = date(2024, 2, 27)
    db = make_purchase_database(
        [(key, item, convert_date(start + timedelta(day)), price) for key, item, day, price in PURCHASE_ROWS]
    )
    rules = db.rules(0, condition=head_col("day") - body_col("day") == difference)
    assert [rule.cover.tolist() for rule in rules] == [[1, 0, 0], [0, 1, 0]]


def test_sums_of_prices_are_exact():
    db = make_purchase_database([(1, "a", 1, 0.1), (1, "b", 1, 0.2)])
    assert len(db.rules(0, having=agg.sum("price") == 0.3)) == 2


def test_batch_sizes_threads_and_the_memory_limit(monkeypatch):
    db = make_purchase_database(np.random.default_rng(1).integers(0, [300, 12, 6, 9], (5000, 4)).tolist())
    arguments = {"min_count": 4, "condition": BODY_PRICE != HEAD_PRICE, **HEAD_ON_LATER_DAY}
    expected = db.rules(**arguments, threads=1)
    with pytest.raises(ra.ResultTooLarge):
        db.rules(**arguments, memory_limit=100_000)

    monkeypatch.setattr(growth, "_BASKET_INDICES_PER_BATCH", 500)
    monkeypatch.setattr(pairing, "_INITIAL_PROJECTION_CAPACITY", 300)
    monkeypatch.setattr(pairing, "_SLOT_PAIRS_PER_TASK", 1000)
    uncached_db = db.sample(1.0)
    for rules in (uncached_db.rules(**arguments, threads=3), expected.on(db)):
        assert len(rules) > 500
        assert rules.to_pandas().equals(expected.to_pandas())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"having": "COUNT(*) > 1"}, "takes a condition"),
        ({"having": BODY_PRICE > 1}, "no body or head"),
        ({"having": col("price") > 1}, "varies within a transaction"),
        ({"having": agg.sum("item") > 1}, "Cannot compute"),
        ({"condition": col("price") > 1}, "which side"),
        ({"condition": agg.sum(BODY_PRICE) > 1}, "single rows"),
        ({"condition": body_col("prize") > 1}, "Did you mean 'price'"),
        ({"condition": body_col("item") < HEAD_PRICE}, "different types"),
        ({"cluster_having": BODY_PRICE < HEAD_PRICE}, "needs cluster_by"),
        ({"cluster_by": "t", "cluster_having": BODY_PRICE < HEAD_PRICE}, "varies within a cluster"),
        ({"cluster_by": "day", "algorithm": "apriori"}, "auto"),
    ],
)
def test_invalid_conditions_raise(arguments, message):
    with pytest.raises(ra.RulealgError, match=message):
        make_purchase_database(PURCHASE_ROWS).rules(0, **arguments)
