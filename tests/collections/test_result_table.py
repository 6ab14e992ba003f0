"""`ResultTable`, its exports, and the Arrow streams of tables and collections."""

import json
import pickle
from datetime import date

import duckdb
import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulealg as ra
from rulealg.arrays.ragged import RaggedArray
from rulealg.io.export.cells import SetColumn

EXPECTED_ROWS = [
    {"set": ("=a", "b"), "label": "=1+1", "n": 1200, "share": 0.5, "flag": True, "day": date(2024, 1, 2)},
    {"set": (), "label": None, "n": 2, "share": 0.25, "flag": False, "day": None},
    {"set": ("=a", "b"), "label": "<i>\x1b", "n": 3, "share": 1.0, "flag": True, "day": date(2024, 1, 1)},
]
EXPECTED_LIST_ROWS = [row | {"set": list(row["set"])} for row in EXPECTED_ROWS]


@pytest.fixture
def table():
    return ra.ResultTable(
        {
            "set": SetColumn(["=a", "b"], RaggedArray.from_lists([[], [0, 1]]), np.array([1, 0, 1])),
            "label": ["=1+1", None, "<i>\x1b"],
            "n": np.array([1200, 2, 3]),
            "share": np.array([0.5, 0.25, 1]),
            "flag": np.array([True, False, True]),
            "day": [date(2024, 1, 2), None, date(2024, 1, 1)],
        }
    )


def test_columns_are_read_only_arrays(table):
    assert len(table) == 3
    assert table.columns == list(EXPECTED_ROWS[0])
    assert "n" in table
    assert table.to_dicts() == pickle.loads(pickle.dumps(table)).to_dicts() == EXPECTED_ROWS
    with pytest.raises(ValueError, match="read-only"):
        table["n"][0] = 0


def test_editing_a_frame_leaves_the_table_unchanged(table):
    pandas_frame = table.to_pandas()
    assert pandas_frame["set"].tolist() == [("=a", "b"), (), ("=a", "b")]
    pandas_frame.loc[0, "n"] = 0
    assert table.to_dicts() == EXPECTED_ROWS


def test_row_selection_and_sorting(table):
    assert table[1:].to_dicts() == EXPECTED_ROWS[1:]
    assert table[table["n"] > 2]["n"].tolist() == [1200, 3]
    assert table[[-1, 0, 0]]["n"].tolist() == [3, 1200, 1200]
    assert len(table[[]]) == 0
    assert table.sort("set")["n"].tolist() == [2, 1200, 3]
    assert table.sort("day")["n"].tolist() == [3, 1200, 2]
    assert table.sort("day", descending=True)["n"].tolist() == [1200, 3, 2]


def test_printing_escapes_labels(table):
    assert repr(table).splitlines() == [
        "3 rows",
        "set        label        n  share  flag   day",
        "{'=a', b}  =1+1     1,200  0.500  True   2024-01-02",
        "{}         null         2  0.250  False  null",
        r"{'=a', b}  <i>\x1b      3  1.000  True   2024-01-01",
    ]
    assert "&lt;i&gt;" in table._repr_html_()
    assert repr(table[:0]) == "0 rows\nset  label  n  share  flag  day"
    assert repr(table[[0] * 12]).endswith("... and 2 more")


@pytest.mark.parametrize("row_count", [3, 0])
def test_arrow_consumers_read_a_table(table, row_count, tmp_path):
    selected = table[:row_count]
    expected = EXPECTED_LIST_ROWS[:row_count]
    selected.to_parquet(tmp_path / "table.parquet")
    assert pq.read_table(tmp_path / "table.parquet").to_pylist() == expected
    assert pa.table(selected).to_pylist() == expected
    assert pl.DataFrame(selected).to_dicts() == selected.to_polars().to_dicts() == expected
    assert duckdb.connect().sql("SELECT n FROM selected").fetchall() == [(row["n"],) for row in expected]
    assert selected.to_pandas().shape == (row_count, 6)


def test_arrow_consumers_read_collections(sales):
    rules = sales.rules(0.15, 0.5, items="item")
    for patterns in (rules, sales.itemsets(0.3, items="item"), sales.subgroups(ra.has("ski_pants"), top=3)):
        assert len(patterns)
        assert pl.DataFrame(patterns).equals(patterns.to_polars())
    assert pa.table(rules[:0]).column_names == list(rules.to_pandas())
    assert duckdb.connect().sql("SELECT max(lift) FROM rules").fetchall() == [(rules.measure("lift").max(),)]


def test_text_stays_text_in_files(table, tmp_path):
    table.to_csv(tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text().splitlines()[1] == """"{'=a', b}"," =1+1",1200,0.5,True,2024-01-02"""
    table.to_excel(tmp_path / "table.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "table.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    table.to_json(tmp_path / "table.json")
    assert json.loads((tmp_path / "table.json").read_text())[1] == EXPECTED_LIST_ROWS[1]


def test_invalid_arguments_raise_errors(table):
    with pytest.raises(ra.UnknownColumn, match="Did you mean 'share'"):
        table["shares"]
    with pytest.raises(ra.InvalidType, match="to_dicts"):
        table[0]
    with pytest.raises(ra.InvalidValue, match="equal lengths"):
        ra.ResultTable({"a": [1], "b": [1, 2]})
    for columns in ({}, {1: [1]}, {"a": "text"}, {"a": np.eye(2)}):
        with pytest.raises(ra.InvalidType):
            ra.ResultTable(columns)


def test_pickle_stores_no_labels_of_excluded_rows():
    sales = {"order": ["a", "a", "b", "EXCLUDED"], "item": ["tea", "jam", "tea", "EXCLUDED"]}
    db = ra.Database.from_table(sales, group_by="order")
    selection = db.where(ra.col("order") != "EXCLUDED")
    rules = selection.rules(min_count=1)
    all_groups = db.itemsets(min_count=1).on_groups(db, "order", sides=True)
    is_selected = (all_groups["count"] > 0) & (all_groups["order"] != "EXCLUDED")
    for table in (rules.on_groups(selection, "order"), rules.violations(selection), all_groups[is_selected]):
        pickled = pickle.dumps(table)
        assert b"EXCLUDED" not in pickled
        assert pickle.loads(pickled).to_polars().equals(table.to_polars())
