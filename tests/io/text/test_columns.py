"""Type inference: values in text files keep their meaning."""

from datetime import date, datetime, time

import pandas as pd
import polars as pl
import pytest

import rulealg as ra
from tests.helpers.files import create_workbook, get_column, get_columns, get_notes, ignore_data_warnings, write_lines

pytestmark = ignore_data_warnings


def write_column(directory, values, name="data.csv"):
    sep = "\t" if name.endswith(".tsv") else ","
    return write_lines(directory, " / ".join([f"who{sep}value", *(f"Ann{sep}{value}" for value in values)]), name)


@pytest.mark.parametrize(
    ("texts", "options", "expected"),
    [
        (["01.02.2024"], {"dayfirst": False}, [date(2024, 1, 2)]),
        (["01.02.2024"], {}, [date(2024, 2, 1)]),
        (["24/01/15", "23/12/31"], {"yearfirst": True}, [date(2024, 1, 15), date(2023, 12, 31)]),
        (["24/01/15", "23/12/31"], {"dayfirst": True}, [date(2015, 1, 24), date(2031, 12, 23)]),
        (["31/01/24", "01/02/24"], {}, [date(2024, 1, 31), date(2024, 2, 1)]),
        (["3.10", "3.1", "3.9"], {"decimal": "."}, [3.1, 3.1, 3.9]),
        (["\uff13\uff11", "2"], {}, [31, 2]),
        (["+1", "-1"], {}, [1, -1]),
        (["100.200.300"], {"decimal": ","}, [100200300]),
    ],
)
def test_values_with_options(tmp_path, texts, options, expected):
    assert get_column(ra.read_table(write_column(tmp_path, texts), **options), "value") == expected


@pytest.mark.parametrize(
    ("texts", "name", "message"),
    [
        (["24/01/15", "23/12/31"], "data.csv", "dayfirst=True.*yearfirst=True"),
        (["1.234", "950"], "data.tsv", "decimal="),
    ],
)
def test_ambiguous_values(tmp_path, texts, name, message):
    with pytest.raises(ra.AmbiguousFile, match=f"line 2, column 'value'.*{message}"):
        ra.read_table(write_column(tmp_path, texts, name))


@pytest.mark.parametrize("name", ["data.csv", "data.tsv"])
@pytest.mark.parametrize(
    "texts",
    [["3.10", "3.1", "3.9"], ["+44", "44"], ["+44", "+33"], ["1-", "2", "2-"], ["100.200.300", "100.200.301"]],
)
def test_codes_stay_as_written(tmp_path, texts, name):
    path = write_column(tmp_path, texts, name)
    assert get_column(ra.read_table(path), "value") == get_column(ra.read_table(path, "who"), "value") == texts


def test_amounts_are_numbers_and_a_merge_is_reported(tmp_path):
    path = write_lines(tmp_path, "order,item,price / 1,tea,2.5 / 1,jam,2.50 / 2,tea,3-")
    with pytest.warns(ra.DataWarning, match="'2.5', '2.50' as one number"):
        db = ra.read_table(path, "order", "item", utility="price")
    assert get_column(db, "price") == [2.5, 2.5, -3]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_unicode_forms_are_one_item_and_cases_are_two(tmp_path, suffix):
    frame = pl.DataFrame({"order": [1, 2, 3, 4], "item": ["th\xe9", "the\u0301", "Bread", "bread"]})
    path = tmp_path / f"data.{suffix}"
    if suffix == "xlsx":
        create_workbook(frame.columns, *frame.rows()).save(path)
    else:
        getattr(frame, f"write_{suffix.replace('jsonl', 'ndjson')}")(path)
    with pytest.warns(ra.DataWarning, match="1 of the labels.*merge_case=True"):
        db = ra.read_table(path, "order")
    assert [item.value for item in db.items] == ["Bread", "bread", "th\xe9"]
    assert len(ra.read_table(path, "order", merge_case=True).items) == 2


@pytest.mark.parametrize("irregular_id", ["007", "85123A", "NA", "1.0", "12E3", "+44123", "1" * 25, "nan"])
def test_one_late_irregular_id_keeps_the_column_as_text(read_table, irregular_id):
    db = read_table(
        "id,item\n" + "".join(f"{index},{index}\n" for index in range(3000)) + f"{irregular_id},{irregular_id}\n", "id"
    )
    assert len(db) == len(db.items) == 3001
    assert {irregular_id, "7"} <= set(db.ids) & {item.value for item in db.items}


def test_a_typographic_minus(read_table):
    assert get_columns(read_table("a;b\n\u22123;\u22121,5\n2;2\n")) == {"a": [-3, 2], "b": [-1.5, 2]}


def test_keys_with_decimal_points(read_table):
    assert read_table("id,item\n1.10,a\n1.2,b\n", "id").ids == ["1.10", "1.2"]
    assert read_table("id,item\n17850.0,a\n", "id").ids == [17850]


def test_types_of_columns(read_table):
    db = read_table("a,b,c,d,e\nTRUE,09:58:11,2024-01-31 08:00,1.5,1\nfalse,,2024-02-01,NA,?\n")
    assert get_columns(db) == {
        "a": [True, False],
        "b": [time(9, 58, 11), None],
        "c": [datetime(2024, 1, 31, 8), datetime(2024, 2, 1)],
        "d": [1.5, None],
        "e": ["1", "?"],
    }
    assert "'NA' as missing" in get_notes(db)
    assert "'e' is text" in get_notes(db)
    assert get_columns(read_table("a,b\n1,NONE\n?,x\n", missing=["?", "NONE"])) == {"a": [1, None], "b": [None, "x"]}


def test_case_variants_are_noted_and_merged_on_request(read_table):
    content = "id,item\n1,Milk\n2,milk\n3,milk\n4,MILK\n"
    assert len(read_table(content, "id").items) == 3
    assert "merge_case=True" in get_notes(read_table(content, "id"))
    assert get_columns(read_table(content, "id", merge_case=True))["item"] == ["milk"] * 4


def test_unicode_forms_count_as_case(read_table):
    content = "item\nth\xe9 vert\nth\xe9 vert\nthe\u0301 vert\nth\xe9\xa0vert\n"
    assert get_columns(read_table(content, merge_case=True))["item"] == ["thé vert"] * 4


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["$9", "$1,000.50", "($3)", "-$2"], [9, 1000.5, -3, -2]),
        (["9,5 €", "10 €"], [9.5, 10]),
        (["4.5", "(3)", "2-"], [4.5, -3, -2]),
        (["(1)", "(2)"], ["(1)", "(2)"]),
        (["$1", "£1"], ["$1", "£1"]),
        (["1.5", "#DIV/0!"], [1.5, None]),
        (["green\xa0tea", "green tea"], ["green tea"] * 2),
        (["2024-01-05", "5 Jan 2024", "13/01/2024"], [date(2024, 1, 5)] * 2 + [date(2024, 1, 13)]),
    ],
)
def test_currency_missing_markers_and_mixed_date_formats(tmp_path, texts, expected):
    path = tmp_path / "t.tsv"
    path.write_text("who\tvalue\n" + "".join(f"a\t{text}\n" for text in texts), "utf-8")
    assert [value if value == value else None for value in ra.read_table(path).to_polars()["value"]] == expected


def test_keys_are_neither_split_by_spelling_nor_merged_by_rounding(tmp_path):
    (tmp_path / "t.csv").write_text("day,sku\n2024-01-05,a\n5 Jan 2024,b\n")
    assert ra.read_table(tmp_path / "t.csv", "day").ids == [date(2024, 1, 5)]
    pd.DataFrame({"at": pd.to_datetime([1, 2]), "sku": ["a", "b"]}, index=[7, 3]).to_parquet(tmp_path / "t.parquet")
    assert len(ra.read_table(tmp_path / "t.parquet", "at").itemsets(0)) == 2
