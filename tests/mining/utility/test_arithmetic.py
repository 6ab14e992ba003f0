"""Utilities are summed and compared in fixed point, so results are exact or an error is raised."""

import math
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, col
from tests.helpers.utilities import make_utility_database

money_amounts = st.integers(-(10**6), 10**6).map(lambda cents: Decimal(cents) / 100)


@given(st.lists(st.tuples(st.integers(-9, 999), money_amounts, money_amounts), min_size=1))
def test_money_is_exact_at_the_threshold(rows):
    table = {
        "invoice": range(len(rows)),
        "sku": ["a"] * len(rows),
        "quantity": [quantity for quantity, _, _ in rows],
        "price": [float(price) for _, price, _ in rows],
        "cost": [cost for _, _, cost in rows],
        "revenue": [quantity * float(price) for quantity, price, _ in rows],
        "margin": [float(price) - float(cost) for _, price, cost in rows],
    }
    total_profit = sum((price - cost) * quantity for quantity, price, cost in rows)
    total_revenue = sum(price * quantity for quantity, price, _ in rows)
    total_margin = sum(price - cost for _, price, cost in rows)
    for utility, total in (
        ((col("price") - col("cost")) * col("quantity") * 0.5, total_profit / 2),
        (col("price") * col("quantity") / 100, total_revenue / 100),
        ("margin", total_margin),
        ("revenue", total_revenue),
    ):
        db = Database.from_table(table, "invoice", "sku", utility=utility)
        assert [itemset.utility for itemset in db.high_utility(float(total))] == [float(total)]
        assert len(db.high_utility(total)) == 1
        assert len(db.high_utility(math.nextafter(float(total), math.inf))) == 0


def test_nonterminating_decimals_are_rounded_precisely():
    (itemset,) = make_utility_database([[("a", 1 / 3)], [("a", math.pi * 1e6)]]).high_utility(top=1)
    assert itemset.utility == pytest.approx(float(Fraction(1, 3) + Fraction(math.pi * 1e6)), rel=1e-14)


def test_weighted_nonterminating_decimal_does_not_overflow():
    (itemset,) = make_utility_database([[("a", 1 / 3)]], weights=[3000]).high_utility(1)
    assert itemset.utility == pytest.approx(1000, rel=1e-11)


def test_large_totals_are_exact():
    db = make_utility_database([[("a", 2**60), ("b", 1)], [("c", 2**60 + 2)]])
    assert [itemset.utility for itemset in db.high_utility(top=3)] == [2**60 + 2, 2**60 + 1, 2**60]
    assert len(db.high_utility(2**60 + 1)) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: make_utility_database([[("a", 2**61)]] * 4).high_utility(1),
        lambda: make_utility_database([[("a", 10**400)]]),
        lambda: make_utility_database([[("a", 0.000001), ("b", 1e10)]]),
        lambda: make_utility_database([[("a", 1e15 + 0.25)]] * 99),
        lambda: make_utility_database([[("a", 2**40)]], weights=[2**40]).high_utility(1),
        lambda: Database.from_table({"sku": ["a"], "x": [2**40]}, utility=col("x") * col("x")),
    ],
)
def test_overflow_is_an_error(call):
    with pytest.raises(ra.InvalidValue, match="overflow"):
        call()
