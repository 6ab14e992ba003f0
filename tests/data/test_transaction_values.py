"""Columns, expressions and aggregates give one value for each transaction."""

from datetime import date, datetime

import pytest

import rulealg as ra
from rulealg import agg, col, has
from rulealg.data.transaction_values import compute_transaction_values, group_transactions, mark_transactions
from rulealg.expressions.transaction_values import as_key_nodes, as_value_node

ORDERS = {
    "order": ["b", "a", "b", "c", "a"],
    "item": ["tea", "tea", "jam", "ham", "jam"],
    "price": [2, 3, 5, None, 1],
    "store": ["north", "south", "north", None, "south"],
    "time": [datetime(2024, month, 1, hour) for month, hour in [(2, 9), (1, 9), (2, 10), (2, 9), (1, 9)]],
}


@pytest.fixture(scope="module")
def db():
    return ra.Database.from_table(ORDERS, "order", "item")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("store", ["south", "north", None]),
        (agg.sum("price"), [4, 7, None]),
        (agg.sum("price") / agg.count(), [2, 3.5, None]),
        (col("time").dt.date, [date(2024, 1, 1), date(2024, 2, 1), date(2024, 2, 1)]),
        (agg.max("time").dt.hour, [9, 10, 9]),
        (has("ham"), [False, False, True]),
        (col("store") == "north", [False, True, None]),
        (~(col("store") == "north"), [True, False, None]),
        (col("store").str.starts_with("n"), [False, True, None]),
        ((col("store") == "north") | col("store").is_null(), [False, True, True]),
        ((col("store") == "north") & has("tea"), [False, True, False]),
        (agg.sum("price") > 5, [False, True, None]),
    ],
    ids=repr,
)
def test_values(db, value, expected):
    column = compute_transaction_values(db.backend.view, as_value_node(value, "x"))
    values = [None if code < 0 else column.labels.values[code] for code in column.codes]
    assert dict(zip(db.ids, values)) == dict(zip("abc", expected))


def test_an_empty_basket_has_no_rows():
    view = ra.Database.from_baskets([["tea", "jam"], [], ["tea"]]).backend.view
    assert compute_transaction_values(view, agg.count().node).decode_rows(slice(None)).tolist() == [2, 0, 1]


def test_a_condition_needs_one_matching_row(db):
    for condition, expected in [
        (col("price") > 2, {"a", "b"}),
        ((col("price") == agg.max("price")) & (col("item") == "tea"), {"a"}),
        (~has(col("price") > agg.mean("price")) | (agg.sum("price") > 5), {"b", "c"}),
    ]:
        mask = mark_transactions(db.backend.view, condition.node)
        assert {order for order, is_marked in zip(db.ids, mask) if is_marked} == expected


def test_groups_are_sorted_with_missing_keys_first(db):
    groups = group_transactions(db.backend.view, as_key_nodes(["store", agg.count()], "by"))
    assert list(groups.keys) == ["store", "agg.count()"]
    assert groups.list_keys() == [(None, 1), ("north", 2), ("south", 2)]
    assert dict(zip(db.ids, groups.indices)) == {"a": 2, "b": 1, "c": 0}
    assert len(group_transactions(db.where(col("price") > 9).backend.view, as_key_nodes("store", "by"))) == 0


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("price", r"transaction 'b' has 2 and 5\. .*agg\.sum\('price'\)"),
        ("item", r"transaction 'b' has 'tea' and 'jam'\. .*agg\.n_unique\('item'\)"),
        (col("price") > 2, r"has\(col\('price'\) > 2\)"),
        (col("price") / agg.sum("price"), "inside an aggregate"),
    ],
    ids=repr,
)
def test_a_varying_value_shows_a_transaction(db, value, message):
    with pytest.raises(ra.InvalidValue, match=message):
        compute_transaction_values(db.where(col("order") != "a").backend.view, as_value_node(value, "x"))


@pytest.mark.parametrize("keys", [ra.lift, 3, None, [], ra.body_col("price"), ["store", ra.lift > 1]], ids=repr)
def test_invalid_keys_name_the_parameter(keys):
    with pytest.raises(ra.RulealgError) as raised:
        as_key_nodes(keys, "by")
    assert raised.value.parameter == "by"
