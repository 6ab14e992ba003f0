"""A `ScannedDatabase` selects rows and reports errors as a `Database` does, and says what it does not support."""

import pytest

import rulealg as ra
from rulealg import col, contains, has, lift
from rulealg.distributed import scan
from tests.helpers.clusters import (
    assert_identical_patterns,
    assert_same_result,
    get_sorted_rows,
    make_database_pair,
    make_sales_table,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "condition",
    [
        col("price") > 3,
        col("payment") == "voucher",
        col("payment") != "voucher",
        col("payment").is_in("voucher", "gold") | (col("t") < 50_000),
        has("voucher", "i01") | ~has("i02"),
        has(~ra.item("payment", "voucher")) & has(col("price") > 8),
        col("price") > 1000,
    ],
    ids=repr,
)
def test_where(databases, condition):
    actual, expected = (db.where(condition) for db in databases)
    assert len(actual) == databases.scanned.count(condition) == len(expected)
    assert actual.ids == expected.ids
    assert_identical_patterns(actual.itemsets(0.3), expected.itemsets(0.3))


def test_selections_combine(databases):
    def combine_selections(db):
        cheap_rows = db.where(col("price") < 2)
        cash_rows = db.where(has("cash"))
        return (cheap_rows - cash_rows) | (cash_rows & db.where(col("day") == 1))

    scanned, in_memory = databases
    assert get_sorted_rows(combine_selections(scanned)) == get_sorted_rows(combine_selections(in_memory))
    assert combine_selections(scanned) == combine_selections(scanned) != scanned


def test_a_scan_does_not_combine_with_memory(databases):
    scanned, in_memory = databases
    assert scanned != in_memory
    with pytest.raises(ra.InvalidType, match="same scan"):
        scanned | in_memory
    with pytest.raises(ra.InvalidValue, match=r"\.collect\(\)"):
        in_memory | scanned


def test_selecting_submits_no_task(databases, monkeypatch):
    scanned = databases.scanned
    rules = scanned.rules(0.3)
    monkeypatch.setattr(scanned.backend.view.scan.cluster, "submit_tasks", None)
    assert "on a cluster" in repr(rules.violated_by(scanned.where(has("i01") & (col("price") > 1))))


def test_the_client_holds_only_a_sample_of_other_labels(client, tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "MAX_SAMPLED_LABELS", 4)
    frame = make_sales_table()
    frame["customer"] = "c" + frame["age"].astype(str)
    databases = make_database_pair(frame, tmp_path, client, "t", "item")
    scanned, in_memory = databases
    assert scanned.count(col("customer") == "c40") == in_memory.count(col("customer") == "c40") > 0
    assert len(scanned.backend.view.get_item_values("customer")) == 5
    assert scanned.count(has("c41")) == in_memory.count(has("c41")) > 0
    assert_same_result(databases, lambda db: db.rules(0.005, having=has("c42"), body_size=1, head_size=1))
    assert ra.Itemsets.of([ra.itemset("c43")], scanned)[0].count == in_memory.count(has("c43"))
    for condition in (col("customer") != "c4O", has("c4O")):
        with pytest.raises(ra.UnknownLabel):
            scanned.where(condition)
    assert_same_result(databases, lambda db: db.discretize("age", edges=[20, 40, 68]).itemsets(0.01, items="age"))
    assert_same_result(databases, lambda db: db.itemsets(0, items="customer"))


@pytest.mark.parametrize(
    ("operation", "error", "message"),
    [
        (lambda db: db.where(has("i0x")), ra.UnknownLabel, "Did you mean"),
        (lambda db: db.where(col("payment") == "csah"), ra.UnknownLabel, "'cash'"),
        (lambda db: db.where(col("prize") > 1), ra.UnknownColumn, "'price'"),
        (lambda db: db.where(lift > 1), ra.InvalidType, "Expected a condition"),
        (lambda db: len(db.where(col("payment") > 1)), ra.InvalidType, "different types"),
        (lambda db: db.itemsets(), ra.InvalidValue, "Give min_support"),
        (lambda db: db.itemsets(0.1, max_len=2), ra.InvalidType, "size="),
        (lambda db: db.itemsets(0.1, items="price"), ra.InvalidValue, "discretize"),
        (lambda db: db.itemsets(0.1, where=contains("i0x")), ra.UnknownLabel, "i0x"),
        (lambda db: db.rules(0.1, algorithm="magic"), ra.InvalidValue, "no algorithm"),
        (lambda db: db.high_utility(), ra.InvalidValue, "Give min_utility"),
    ],
)
def test_both_databases_raise_the_same_errors(databases, operation, error, message):
    for db in databases:
        with pytest.raises(error, match=message):
            operation(db)


@pytest.mark.parametrize(
    "operation",
    [
        lambda db: db.itemsets(0.5)[0].cover,
        lambda db: db.rules(0.5).recommend(db),
        lambda db: db.sample(0.1),
        lambda db: db.rules(0.5, body="item", head="(payment, day)"),
    ],
)
def test_an_operation_that_needs_the_rows_suggests_collect(databases, operation):
    with pytest.raises(ra.RulealgError, match=r"\.collect\(\)|no column"):
        operation(databases.scanned)
