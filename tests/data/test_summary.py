"""The result of `describe`."""

from rulealg import Database, item
from tests.helpers.reference import make_letter_database


def test_statistics():
    summary = make_letter_database("ab*2, abc, a, ").describe()
    assert (summary.transactions, summary.rows, summary.items, summary.empty) == (5, 8, 3, 1)
    assert (summary.smallest, summary.median_size, summary.mean_size, summary.largest) == (0, 2, 1.6, 3)
    assert summary.most_frequent[0] == (item("a"), 4)


def test_report(sales):
    assert "payment: text, 2 distinct, 0 missing" in repr(sales.describe())
    assert "x: number, 1 distinct, 2 missing" in repr(Database.from_table({"x": [None, 1, None]}).describe())
    assert "0 transactions" in repr(Database.from_baskets([]).describe())
