"""Ordinary files are read without an ambiguity or a warning, although parts of them resemble another layout."""

import pytest

import rulealg as ra
from tests.helpers.files import get_baskets, write_lines

pytestmark = pytest.mark.filterwarnings("error::rulealg.errors.DataWarning")


@pytest.mark.parametrize(
    "content",
    [
        "book,pen / tea,jam / tea",
        "date,fig / tea,jam / tea",
        "tea,jam / tea / dim sum",
        "tea,jam / tea / Total cereal",
        "oat milk,rye / tea / tea",
        "f / f,y / n,t / a / a,n,x,y / n,x / f / a,x,y / y / f,t,x",
        "a,b,t / n / a,n,x",
        "4 / 0,4 / 0,1 / 0 / 0",
        "8 / 18 / 17 / 10,11 / 3",
    ],
)
def test_each_row_is_a_basket(tmp_path, content):
    expected = [sorted(line.split(",")) for line in content.split(" / ")]
    assert get_baskets(ra.read_baskets(write_lines(tmp_path, content))) == expected


@pytest.mark.parametrize("stem", ["Producto ", "Artikel", "Товар_"])
def test_numbered_header_in_any_language(tmp_path, stem):
    path = write_lines(tmp_path, f"{stem}1,{stem}2 / tea,jam / jam, / figs,tea")
    assert get_baskets(ra.read(path)) == [["jam", "tea"], ["jam"], ["figs", "tea"]]


def test_baskets_given_to_read_table_are_not_offered_a_header(tmp_path):
    with pytest.raises(ra.UnreadableFile, match=r"Expected 2 fields.*read_baskets"):
        ra.read_table(write_lines(tmp_path, "tea,jam / tea / jam,figs,tea / figs,jam"))


@pytest.mark.parametrize(
    ("header", "format_row"),
    [
        ("sex,smoker,diabetic", lambda index: f"{'mf'[index % 2]},{index // 2 % 2},{index // 4 % 2}"),
        ("age,product,purchase", lambda index: f"{index % 7},{'abc'[index % 3]},{['yes', 'no'][index % 2]}"),
        ("Ticket,fare,age", lambda index: f"A{index % 80},{index % 9}.5,{index % 7}"),
        ("Alter,Stadt", lambda index: f"{20 + index % 7},{['Bonn', 'Ulm', 'Kiel'][index % 3]}"),
    ],
)
def test_wide_table_keeps_its_rows_and_columns(tmp_path, header, format_row):
    db = ra.read(write_lines(tmp_path, " / ".join([header, *map(format_row, range(90))])))
    assert len(db) == 90
    assert db.to_polars().columns == header.split(",")


@pytest.mark.parametrize("items", ["sex", ["sex", "class"]])
def test_items_do_not_group_passengers_by_ticket(tmp_path, items):
    rows = [f"{index},{index % 3},{'mf'[index % 2]},{index % 7},A{index % 81}" for index in range(90)]
    assert len(ra.read(write_lines(tmp_path, " / ".join(["passenger,class,sex,age,ticket", *rows])), items=items)) == 90


def test_items_of_a_wide_table_keep_their_zeros(tmp_path):
    path = write_lines(tmp_path, "age,city,job,actual,predicted / 31,Rome,cook,1,0 / 45,Oslo,nurse,0,0")
    itemsets = ra.read(path, items=["actual", "predicted"]).itemsets(1)
    assert list(itemsets) == list(ra.read_table(path, items=["actual", "predicted"]).itemsets(1))
    assert len(itemsets) == 1
