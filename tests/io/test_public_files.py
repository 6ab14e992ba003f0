"""The public files, unmodified."""

import pytest

import rulealg as ra
from tests.helpers.files import ignore_data_warnings

MARKET = (7501, 119, 10, 4845, 143174)
# For each file, the key and item columns if it is a table, and the expected summary: the number of transactions and
# of items, a minimum count, the number of itemsets that reach it, and the sum of their counts.
SHOPS = {
    "groceries.csv": (None, (9835, 169, 10, 13492, 339547)),
    "Market_Basket_Optimisation.csv": (None, MARKET),
    "Market_Basket_Optimisation_padded.csv": (None, MARKET),
    "BreadBasket_DMS.csv": (("Transaction", "Item"), (9531, 95, 10, 537, 38581)),
    "Groceries_dataset.csv": ((["Member_number", "Date"], "itemDescription"), (14963, 167, 10, 1149, 62056)),
    "online_retail_2010-12.csv": (("InvoiceNo", "StockCode"), (2025, 2822, 30, 982, 42474)),
}


@pytest.mark.parametrize("name", SHOPS)
@ignore_data_warnings
def test_shops(data, name):
    columns, expected = SHOPS[name]
    db = ra.read_baskets(data / "shops" / name) if columns is None else ra.read_table(data / "shops" / name, *columns)
    itemsets = db.itemsets(min_count=expected[2])
    assert (len(db), len(db.items), expected[2], len(itemsets), itemsets.measure("count").sum()) == expected


@pytest.mark.parametrize(
    ("name", "transaction_count", "keys"),
    [
        ("shops/groceries.csv", 9835, ()),
        ("shops/BreadBasket_DMS.csv", 9531, ("Transaction",)),
        ("shops/online_retail_2010-12.csv", 2025, ("InvoiceNo",)),
        ("tables/titanic.csv", 891, ()),
        ("baskets/chess.dat", 3196, ()),
    ],
)
@ignore_data_warnings
def test_layout_is_detected(data, name, transaction_count, keys):
    db = ra.read(data / name)
    assert (len(db), db.backend.view.source.keys) == (transaction_count, keys)


def test_fimi(data):
    path = data / "baskets" / "chess.dat"
    expected = ra.Database.from_baskets([list(map(int, line.split())) for line in path.read_text().splitlines()])
    for db in ra.read_spmf(path), ra.read_baskets(path):
        assert db.to_polars().equals(expected.to_polars())


@pytest.mark.parametrize(
    ("name", "row_count", "column", "label", "count"),
    [
        ("weather.nominal.arff", 14, "play", "yes", 9),
        ("iris.arff", 150, "class", "Iris-setosa", 50),
        ("vote.arff", 435, "Class", "democrat", 267),
        ("credit-g.arff", 1000, "class", "bad", 300),
        ("soybean.arff", 683, "class", "brown-spot", 92),
        ("supermarket.arff", 4627, "bread and cake", "t", 3330),
        ("ReutersCorn-test.arff", 604, "class-att", "1", 24),
        ("airline.arff", 144, "Date", "1949-01-01", 1),
        ("titanic.csv", 891, "Survived", 1, 342),
        ("adult.data", 32561, "Salary", ">50K", 7841),
    ],
)
def test_tables(data, name, row_count, column, label, count):
    db = (ra.read_arff if name.endswith(".arff") else ra.read_table)(data / "tables" / name)
    assert (len(db), db.count(ra.col(column) == label)) == (row_count, count)


def test_relational_attributes_are_rejected(data):
    with pytest.raises(ra.UnreadableFile, match=r"line 12.*relational"):
        ra.read_arff(data / "tables" / "SimpleTimeSeries.arff")
