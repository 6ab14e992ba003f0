"""ARFF values and declarations, as Weka's ArffLoader and Java's SimpleDateFormat read them."""

from datetime import date, datetime

import pytest

import rulealg as ra
from rulealg.io.formats import arff_syntax
from tests.helpers.files import ARFF_HEADER, ARFF_TEXT


@pytest.fixture
def read_values(tmp_path):
    """Return a function that reads rows of one attribute of a given type, and returns the values."""

    def read(attribute_type, *rows):
        lines = ["@relation r", f"@attribute a {attribute_type}", "@data", *rows]
        (tmp_path / "a.arff").write_text("\n".join(lines), encoding="utf-8")
        return ra.read_arff(tmp_path / "a.arff").to_polars()["a"].to_list()

    return read


@pytest.mark.parametrize("comment", ["", "% a comment, which takes the tokenizer's other path"])
@pytest.mark.parametrize("value", ["山田\u3000太郎", "New\u00a0York", "\u3000"])
def test_a_unicode_space_is_part_of_an_unquoted_value(read_values, value, comment):
    assert read_values(f"{{{value},b}}", value, "b", "{}", comment) == [value, "b", value]
    assert read_values("string", value, "?", comment) == [value, None]


@pytest.mark.parametrize(
    ("attribute_type", "row", "expected"),
    [
        ("numeric {0.5}", "1.5", 1.5),
        ("string {2}", "x", "x"),
        ("{x,y} {0.5}", "y", "y"),
        ("{1} {1e-1}", "1", "1"),
        ("{0.5}", "0.5", "0.5"),
        ("date {0.5}", "2024-01-31T08:00:00", datetime(2024, 1, 31, 8)),
        ("date yyyy-MM {0.5}", "2024-01", date(2024, 1, 1)),
    ],
)
def test_an_attribute_weight_is_ignored(read_values, attribute_type, row, expected):
    assert read_values(attribute_type, row) == [expected]


def test_an_attribute_weight_is_not_a_nominal_value(read_values):
    with pytest.raises(ra.UnreadableFile, match="not declared"):
        read_values("{x,y} {0.5}", "0.5")
    with pytest.raises(ra.UnreadableFile, match="line 2"):
        read_values("{x,y} {z}", "z")


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("dd/MM/yy", "01/02/55", date(1955, 2, 1)),
        ("dd/MM/yy", "01/02/46", date(2046, 2, 1)),
        ("dd/MM/yy", "01/01/47", date(2047, 1, 1)),
        ("dd/MM/yy", "01/02/47", date(1947, 2, 1)),
        ("dd/MM/yy", "29/02/00", date(2000, 2, 29)),
        ("dd/MM/yy", "01/02/1855", date(1855, 2, 1)),
        ("yMMdd", "550201", date(1955, 2, 1)),
        ("MM-dd", "02-03", date(1970, 2, 3)),
        ("HH:mm", "01:02", datetime(1970, 1, 1, 1, 2)),
    ],
)
def test_a_year_is_completed_as_java_does(read_values, monkeypatch, pattern, text, expected):
    class FrozenDate(date):
        @classmethod
        def today(cls):
            return date(2027, 1, 8)

    monkeypatch.setattr(arff_syntax, "date", FrozenDate)
    assert read_values(f'date "{pattern}"', text) == [expected]


def test_composed_and_decomposed_unicode_are_one_value(read_values):
    assert read_values("{cafe\u0301}", "caf\u00e9", "cafe\u0301") == ["caf\u00e9"] * 2


def test_dense_sparse_and_weighted_rows(write_text):
    db = ra.read_arff(write_text(ARFF_TEXT))
    assert db.to_polars().fill_nan(None).rows() == [
        ("?", -100, "it's {50%}\né", date(2024, 1, 31), datetime(2024, 1, 31, 8)),
        (None, None, "007", None, None),
        ("x,y", 2.5, "q", date(1970, 1, 1), datetime(1970, 1, 1)),
        ("x,y", 0, None, date(1970, 1, 1), datetime(1970, 1, 1)),
    ]
    assert (
        len(db),
        len(ra.read_arff(write_text(ARFF_TEXT), row_weights=False)),
        len(ra.read_arff(write_text(ARFF_HEADER))),
    ) == (7, 4, 0)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Z,1,s,?,?", "column 'the kind'.*Did you mean 'z'"),
        ("z,one,s,?,?", "column 'n'.*number"),
        ("z,1,s,2024-01-31,?", "column 'd'.*dd/MM/yy"),
        ("z,1,two words,?,?", "Expected 5 values"),
        ("z,1,',?,?", "quote"),
        ("z,1,s,?,?,{0.5}", "row_weights=False"),
        ("{5 z}", "from 0 to 4"),
        ("{1 1, 1 2}", "twice"),
        ("{1 1, 2}", "pairs"),
        ("{1 1", "Braces"),
    ],
)
def test_damaged_arff_rows(write_text, row, message):
    with pytest.raises(ra.UnreadableFile, match=f"line 10.*{message}"):
        ra.read_arff(write_text(ARFF_HEADER + row))
