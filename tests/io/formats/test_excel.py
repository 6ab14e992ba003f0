"""Workbooks: typed cells, formulas, merged cells and sheets."""

import tracemalloc

import openpyxl
import pandas as pd
import pytest

import rulealg as ra
from rulealg.io.formats.excel import read_sheet
from tests.helpers.files import ORDERS_COLUMNS, create_workbook, get_column, get_columns, ignore_data_warnings

pytestmark = ignore_data_warnings


def test_title_merged_cells_and_sheet_selection(tmp_path):
    workbook = openpyxl.Workbook()
    path = tmp_path / "t.xlsx"
    for row in [
        ["Sales"],
        [],
        [None, *ORDERS_COLUMNS, "code"],
        *zip([None] * 3, *ORDERS_COLUMNS.values(), [71053, "007", " 85123A"]),
    ]:
        workbook.active.append(row)
    workbook.active.merge_cells("B4:B5")
    other_sheet = workbook.create_sheet("other")
    workbook.save(path)
    assert get_columns(ra.read_table(path, "id")) == ORDERS_COLUMNS | {"code": ["71053", "007", "85123A"]}
    other_sheet.append(["milk", "tea"])
    workbook.save(path)
    with pytest.raises(ra.UnreadableFile, match=r"sheet=.*'other'"):
        ra.read_table(path)
    assert len(ra.read_baskets(path, sheet="other").items) == len(ra.read_baskets(path, sheet=1).items) == 2


def test_a_decimal_comma_does_not_change_numeric_cells(tmp_path):
    pd.DataFrame({"a": [1.234, 2.125], "b": ["1,234", 2.5]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert get_columns(ra.read_table(tmp_path / "t.xlsx", decimal=",")) == {"a": [1.234, 2.125], "b": [1.234, 2.5]}


@pytest.mark.parametrize("decimal", [None, ","])
def test_typed_cell_keeps_its_value(tmp_path, decimal):
    create_workbook(["value"], [1.234], [2.375], [3], ["2,5"]).save(tmp_path / "data.xlsx")
    assert get_column(ra.read_table(tmp_path / "data.xlsx", decimal=decimal), "value") == [1.234, 2.375, 3, 2.5]


def test_formula_without_a_result_is_an_error(tmp_path):
    create_workbook(["a", "b"], [1, 2], [2, "=A3*2"]).save(tmp_path / "data.xlsx")
    with pytest.raises(ra.UnreadableFile, match="Cell B3 of sheet 'Sheet' has a formula"):
        ra.read_table(tmp_path / "data.xlsx")


def test_distant_cell_adds_no_rows(tmp_path):
    workbook = create_workbook(["order", "item"], [1, "tea"], [None, "jam"])
    workbook.active.merge_cells("A2:A3")
    workbook.active["Z1048576"] = " "
    workbook.save(tmp_path / "data.xlsx")
    assert read_sheet(tmp_path / "data.xlsx", None).lines.tolist() == [1, 2, 3, 1048576]
    tracemalloc.start()
    db = ra.read_table(tmp_path / "data.xlsx")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert db.to_polars().rows() == [(1, "tea"), (1, "jam")]
    assert peak_bytes < 100e6


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheet_is_read_only_by_name(tmp_path, state):
    workbook = create_workbook(["a"], [1])
    hidden = workbook.create_sheet("settings")
    hidden.append(["b"])
    hidden.append([2])
    hidden.sheet_state = state
    workbook.save(tmp_path / "data.xlsx")
    assert get_column(ra.read_table(tmp_path / "data.xlsx"), "a") == [1]
    assert get_column(ra.read_table(tmp_path / "data.xlsx", sheet="settings"), "b") == [2]
