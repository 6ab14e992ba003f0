"""Only rows that are not data are dropped."""

import pytest

import rulealg as ra
from tests.helpers.files import ORDERS_COLUMNS, ORDERS_CSV, get_columns, ignore_data_warnings, write_lines

pytestmark = ignore_data_warnings


@pytest.mark.parametrize(
    ("content", "row_count"),
    [
        ("brand,litres,discount / Shell,40,1 / Total,35, / BP,20,2 / Total,41,", 4),
        ("brand,litres / Shell,40 / Total,40 / BP,20 / Total,41", 4),
        ("plan,n,bill / basic,1,2.5 / plus,2,3.5 / Total,3,6", 2),
        ("plan;bill / basic;1,25 / plus;2,5 / Summe;3,75", 2),
        ("city,n / Rome,1 / Rome,2 / Rome Total,3 / Oslo,4 / Oslo Total,4 / Grand Total,7", 3),
    ],
)
def test_total_is_the_sum_of_the_rows_above(tmp_path, content, row_count):
    assert len(ra.read_table(write_lines(tmp_path, content))) == row_count


@pytest.mark.parametrize("group_by", [None, "who"])
@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("who,item,weight / ,,kg / Ann,tea,1 / Bob,jam,2 / Cy,tea,4", 2),
        ("who,item,weight / name,text,kg / Ann,tea,1 / Bob,jam,2 / Cy,tea,4", 2),
        ("who,item,weight / Ann,tea,1 / Bob,jam,2 / Cy,tea,4 / * Prices include tax,,", 5),
        ("who,item / Ann,tea / Bob,jam / Cy,tea / Source: the shop,", 5),
        ("who,item,weight / Ann,tea,1 / Bob,jam,2 / Cy,tea,4 / Total,,8", 5),
        ("who,item,weight / Ann,tea,1 / Bob,jam,2 / Cy,tea,4 / Yhteensä,,7", 5),
    ],
)
def test_units_and_footnotes_are_rejected(tmp_path, content, line, group_by):
    path = write_lines(tmp_path, content)
    with pytest.raises(ra.AmbiguousFile, match=rf"line {line}.*skip_lines=\[{line}\].*keep_lines=\[{line}\]"):
        ra.read_table(path, group_by)
    assert len(ra.read_table(path, group_by, skip_lines=[line])) == 3
    assert len(ra.read_table(path, keep_lines=[line])) == 4


def test_unkeyed_row_is_dropped_on_request(tmp_path):
    path = write_lines(tmp_path, "order,item,n / 1,007,1 / 1,NA,1 / 2,007,1 / ,x,0")
    assert ra.read_table(path, "order", "item", drop_unkeyed=True).ids == [1, 2]


@pytest.mark.parametrize("row", ["-,,EUR,", "1 Total,,1200,", "Exported today,,,"])
def test_a_row_that_is_not_data_creates_no_transaction(read_table, row):
    content = ORDERS_CSV.replace("2,milk", f"{row}\n2,milk")
    with pytest.raises(ra.UnreadableFile, match=r"line 4.*skip_lines=\[4\]"):
        read_table(content, "id")
    assert get_columns(read_table(content, "id", skip_lines=[4])) == ORDERS_COLUMNS
    assert len(read_table(content, "id", text="id")) == 3


def test_a_product_called_total_and_a_code_among_numbers_stay(read_table):
    assert read_table(ORDERS_CSV + "C3,milk,,\n", "id").ids == ["1", "2", "C3"]
    assert read_table("item,id,note\nmilk,1,x\nTotal,2,\n", "id").ids == [1, 2]
