"""Tables in delimited text: separators, headers, encodings and invalid arguments."""

import gzip
from datetime import date

import polars as pl
import pytest

import rulealg as ra
from tests.helpers.files import ORDERS_COLUMNS, ORDERS_CSV, get_columns, get_notes, ignore_data_warnings
from tests.helpers.paths import ROOT

pytestmark = ignore_data_warnings

SALES = ROOT / "examples" / "sales.csv"


def test_sales_has_integer_ids_and_ages():
    db = ra.read_table(SALES, group_by="t_id")
    assert db.to_polars().equals(pl.read_csv(SALES))
    assert db.ids == sorted(set(pl.read_csv(SALES)["t_id"]))


@pytest.mark.parametrize(
    "content",
    [
        ORDERS_CSV,
        ORDERS_CSV.rstrip(),
        "\ufeff" + ORDERS_CSV.replace("\n", "\r\n"),
        ORDERS_CSV.replace("\n", "\r"),
        ORDERS_CSV.replace(",", "\t"),
        ORDERS_CSV.replace(",", "|"),
        ORDERS_CSV.replace(",", " , "),
        ORDERS_CSV.replace(",", ";").replace(".", ","),
        "sep=;\n" + ORDERS_CSV.replace(",", ";"),
        ORDERS_CSV.replace("\n", ",,\n"),
        ORDERS_CSV.replace("\n", "\n\n,,,\n"),
        "Sales report\nMade on, Monday\n\n" + ORDERS_CSV,
        "Sales report,,,\n" + ORDERS_CSV,
        "Order,,Details,\n" + ORDERS_CSV,
        ORDERS_CSV + "Total,,1206.25,\n",
        ORDERS_CSV.replace("2,milk", "Subtotal,,1203.25,\n2,milk") + "Subtotal,,3,\nGrand total,,1206.25,\n",
        ORDERS_CSV.replace("2,milk", "id,item,price,day\n2,milk"),
        ORDERS_CSV.replace("milk", ' " milk" '),
        ORDERS_CSV.replace("1200.75", '"1,200.75"'),
        ORDERS_CSV.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1/2/2024"),
        ORDERS_CSV.replace("2024-01-31", "1/31/24").replace("2024-02-01", "2/1/24"),
        ORDERS_CSV.replace("2024-01-31", "31.01.2024").replace("2024-02-01", "01.02.2024"),
        ORDERS_CSV.replace("2024-01-31", '"Jan 31, 2024"').replace("2024-02-01", '"Feb 1, 2024"'),
    ],
)
@pytest.mark.parametrize("group_by", [None, "id"])
def test_variants_of_a_csv_file_give_equal_columns(read_table, content, group_by):
    assert get_columns(read_table(content, group_by)) == ORDERS_COLUMNS


def test_gzip_and_encodings(read_table):
    assert get_columns(read_table(gzip.compress(ORDERS_CSV.encode()), name="t.csv.gz")) == ORDERS_COLUMNS
    assert get_columns(read_table(ORDERS_CSV.encode("utf-16"), encoding="utf-16")) == ORDERS_COLUMNS
    assert get_columns(read_table("a\nthé\n".encode("cp1252"), encoding="cp1252")) == {"a": ["thé"]}
    with pytest.raises(ra.UnreadableFile, match=r"t\.csv\.gz"):
        read_table(gzip.compress(ORDERS_CSV.encode())[:-20], name="t.csv.gz")


@pytest.mark.parametrize(
    ("content", "message", "option", "expected"),
    [
        ("a\nx\nthé\n".encode("cp1252"), "near.*th.*encoding=", {"encoding": "cp1252"}, ["x", "thé"]),
        ("a\n01/02/2024\n", "line 2, column 'a'.*dayfirst", {"dayfirst": True}, [date(2024, 2, 1)]),
        ("a;b\n1.234;x\n", "line 2, column 'a'.*decimal=", {"decimal": ","}, [1234]),
        ('a,b\n"1,234",x\n', "line 2, column 'a'.*text='a'", {"text": "a"}, ["1,234"]),
        ("a,b\n1,x\n2\n3,y\n", "line 3.*pad=True", {"pad": True}, [1, 2, 3]),
        ("a,b\n1,x\n2,y,z\n3,y\n", r"line 3.*skip_lines=\[3\]", {"skip_lines": [3]}, [1, 3]),
        ('a,b\n1,"x\n2,y\n', "line 2.*quotes=False", {"quotes": False}, [1, 2]),
        ('a,b\n1,"x\n2,"y\n', "line 2.*quotes=False", {"quotes": False}, [1, 2]),
        ("a,2024\n1,5\n", "line 1.*header=1", {"header": 1}, [1]),
        ("Made by,Ann,\na,b,c\nx,y,z\n", "line 1.*title.*header=2", {"header": 2}, ["x"]),
        ("a;b,c\n1;2,3\n", "sep=", {"sep": ";"}, [1]),
    ],
)  # fmt: skip
def test_an_ambiguity_names_the_option_that_resolves_it(read_table, content, message, option, expected):
    with pytest.raises(ra.UnreadableFile, match=message):
        read_table(content)
    assert get_columns(read_table(content, **option))["a"] == expected


def test_a_file_without_a_header_loses_no_row(read_table):
    with pytest.raises(ra.UnreadableFile, match="header=False"):
        read_table("1,milk\n2,tea\n")
    assert read_table("1,milk\n2,tea\n", "column1", header=False).ids == [1, 2]


def test_invalid_arguments(read_table, tmp_path):
    for content, options, message in [
        ("", {}, "empty"),
        ("a,a\nx,y\n", {}, "repeats 'a'"),
        (ORDERS_CSV, {"group_by": "iten"}, "Did you mean 'item'"),
        (ORDERS_CSV, {"sep": "::"}, "one ASCII character"),
        (ORDERS_CSV, {"header": 0}, "from 1"),
        (ORDERS_CSV, {"encoding": "klingon"}, "no text encoding"),
        (ORDERS_CSV, {"encoding": 8}, "no text encoding"),
        (ORDERS_CSV + "\n,tea,1,\n", {"group_by": "id"}, "line 6.*drop_unkeyed"),
    ]:
        with pytest.raises(ra.InvalidValue, match=message):
            read_table(content, **options)
    for name in "absent.csv", "absent.parquet", "absent.xlsx":
        with pytest.raises(ra.UnreadableFile, match=name):
            ra.read_table(tmp_path / name)


def test_skipped_lines_are_noted(read_table):
    notes = get_notes(read_table("Report\n" + ORDERS_CSV + ",,,\nend\n", skip_lines=[7]))
    assert all(part in notes for part in ["'Report'", "empty fields on line 6", "names on line 7"])


def test_named_columns_match_in_any_case(read_table):
    assert get_columns(read_table(ORDERS_CSV.replace("id,item", "ID,Item"), "id", "item")) == ORDERS_COLUMNS


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx"])
def test_a_file_of_another_format(read_table, name):
    with pytest.raises(ra.UnreadableFile, match="damaged"):
        read_table(ORDERS_CSV, name=name)
