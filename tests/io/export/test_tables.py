"""Flat files, read back by other programs."""

import ast
import csv
import gzip
import json
import re
import subprocess
import sys
from datetime import date
from math import inf, isnan
from textwrap import dedent
from zipfile import ZipFile

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from python_calamine import CalamineWorkbook

import rulealg as ra
from rulealg.data.labels import EncodedColumn
from rulealg.io.export import excel, tables
from tests.helpers import reference

MEMBER = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,]+)(?:, |\Z)""")


def parse_members(cell):
    assert cell[0] + cell[-1] == "{}"
    return {ast.literal_eval(token) if token[0] in "'\"" else token for token in MEMBER.findall(cell[1:-1])}


def parse_text_rows(header, *rows):
    return [
        {
            name: parse_members(value) if str(value)[0] == "{" else float(value)
            for name, value in zip(header, row, strict=True)
        }
        for row in rows
    ]


def parse_records(records):
    return [
        {name: set(value) if isinstance(value, list) else float(value) for name, value in record.items()}
        for record in records
    ]


def read_csv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return parse_text_rows(*csv.reader(file))


READERS = {
    "csv": read_csv,
    "excel": lambda path: parse_text_rows(
        *CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    ),
    "json": lambda path: parse_records(json.loads(path.read_bytes(), parse_constant=pytest.fail)),
    "parquet": lambda path: parse_records(pl.read_parquet(path).to_dicts()),
}


def export_patterns(patterns, file_format, directory, *measures):
    path = directory / f"out.{file_format.replace('excel', 'xlsx')}"
    getattr(patterns, f"to_{file_format}")(path, *measures)
    return path


@pytest.mark.parametrize("file_format", READERS)
@given(st.lists(st.text(" ,;'\"\\{}[]<&=\n\r\0\x1b\x9bé_x04😀", max_size=4) | st.just("_x0041_"), max_size=4))
@settings(max_examples=15)
def test_rules_round_trip(tmp_path_factory, file_format, labels):
    rules = ra.Database.from_baskets([[*labels, "u"], [*labels[1:], "u"], ["u"]]).rules(0, head_size=1)
    names = ["count", "support", "confidence", "lift", "leverage", "conviction"]
    expected = [
        {"body": set(rule.body.labels), "head": set(rule.head.labels), **{name: getattr(rule, name) for name in names}}
        for rule in rules
    ]
    np.testing.assert_equal(
        READERS[file_format](export_patterns(rules, file_format, tmp_path_factory.mktemp("flat"))), expected
    )


@pytest.mark.parametrize("file_format", READERS)
def test_infinite_and_nan_measures(tmp_path, file_format):
    rules = ra.Rules.of(
        [reference.make_letter_rule("a", "b"), reference.make_letter_rule("a", "u")],
        reference.make_letter_database("abu, abu, bu, u"),
    )
    negated = (-ra.conviction).named('it\'s "negated"')
    first, second = READERS[file_format](export_patterns(rules, file_format, tmp_path, ["conviction", negated]))
    assert first == {"body": {"a"}, "head": {"b"}, "conviction": inf, negated.name: -inf}
    assert isnan(second["conviction"])


def test_text_is_never_a_formula(tmp_path):
    itemsets = ra.Database.from_baskets([["=1+1"], ["@x"]]).itemsets(0).sort()
    measure = ra.count.named("=2+2")
    text = export_patterns(itemsets, "csv", tmp_path, measure).read_text()
    assert text == 'itemset," =2+2"\n"{\'=1+1\'}",1\n"{@x}",1\n'
    sheet = openpyxl.load_workbook(export_patterns(itemsets, "excel", tmp_path, measure)).active
    assert [[(cell.value, cell.data_type) for cell in row] for row in sheet][:2] == [
        [("itemset", "s"), ("=2+2", "s")],
        [("{'=1+1'}", "s"), (1, "n")],
    ]


def test_labels_keep_their_type_where_the_format_allows(tmp_path):
    def export_labels(file_format, *labels):
        path = export_patterns(
            ra.Database.from_baskets([labels]).itemsets(0, kind="maximal"), file_format, tmp_path, []
        )
        return pl.read_parquet(path)["itemset"].to_list()[0] if file_format == "parquet" else path.read_text()

    for labels in ([1, 2**60], [0.5, 1, inf], [date(2024, 1, 2)], [False, True]):
        assert export_labels("parquet", *labels) == labels
    assert export_labels("parquet", 2**70) == [str(2**70)]
    assert export_labels("parquet", 7, "7") == ["7", "'7'"]
    assert export_labels("csv", 7, "7") == "itemset\n\"{7, '7'}\"\n"
    assert json.loads(export_labels("json", 7, "7", date(2024, 1, 2))) == [{"itemset": [7, "7", "2024-01-02"]}]


def test_items_of_several_columns_in_gzipped_json_lines(tmp_path, sales):
    rules = sales.rules(0.3, 0.9, body="item", head="customer_age").sort()[:1]
    rules.to_json(tmp_path / "rules.jsonl.gz", "count", lines=True)
    line = '{"body":["item=hiking_boots"],"head":["20 <= customer_age < 30"],"count":5}\n'
    assert gzip.decompress((tmp_path / "rules.jsonl.gz").read_bytes()).decode() == line


def test_exceeding_a_limit_of_excel_is_an_error_and_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "old.xlsx"
    path.write_text("old")
    with pytest.raises(ra.InvalidValue, match="32,767 characters"):
        ra.Database.from_baskets([["x" * 40_000]]).itemsets(0).to_excel(path)
    monkeypatch.setattr(excel, "MAX_SHEET_ROWS", 2)
    with pytest.raises(ra.InvalidValue, match="holds 2 rows, not 3"):
        reference.make_letter_database("ab").itemsets(0).to_excel(path)
    with pytest.raises(ra.InvalidValue, match="Cannot write"):
        reference.make_letter_database("ab").itemsets(0).to_csv(tmp_path / "absent" / "out.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.slow
def test_no_frame_library_is_needed(tmp_path):
    script = """
        import sys

        class BlockingFinder:
            def find_spec(name, *_):
                if name in ("pandas", "polars", "openpyxl"):
                    raise ModuleNotFoundError(name)

        sys.meta_path.insert(0, BlockingFinder)
        import rulealg as ra

        rules = ra.Database.from_baskets([["a", "b"]]).rules(0)
        rules.to_csv("csv")
        rules.to_excel("excel.xlsx")
        rules.to_json("json")
        rules.to_parquet("parquet")
    """
    subprocess.run([sys.executable, "-c", dedent(script)], cwd=tmp_path, check=True)
    assert [len(READERS[path.stem](path)) for path in tmp_path.iterdir()] == [2] * 4


def write_label_columns(path, **columns):
    """Write columns of labels, as the command line does for a database."""
    tables.write_table(path, {name: EncodedColumn.from_values(labels) for name, labels in columns.items()}, path.suffix)
    return path


def test_csv_quotes_what_a_spreadsheet_would_split_or_evaluate(tmp_path):
    path = write_label_columns(
        tmp_path / "out.csv", a=[None, "x;=1+1", "@x"], b=[-1, None, 2.5], c=["tea", "a,b", None]
    )
    assert path.read_text() == 'a,b,c\n,-1,tea\n"x;=1+1",,"a,b"\n" @x",2.5,\n'


def test_a_csv_column_may_have_only_missing_labels(tmp_path):
    assert write_label_columns(tmp_path / "out.csv", a=[None, None], b=["x", "y"]).read_text() == "a,b\n,x\n,y\n"


def test_json_keeps_every_column_name_and_escapes_control_characters(tmp_path):
    columns = {"item": ["\x9b", "\u2028"], "Item": [10**30, inf], "": [True, None], "it's\0": [None, None]}
    text = write_label_columns(tmp_path / "out.json", **columns).read_text()
    assert text.isascii()
    assert json.loads(text) == [
        {"item": "\x9b", "Item": 10**30, "": True, "it's\0": None},
        {"item": "\u2028", "Item": "Infinity", "": None, "it's\0": None},
    ]


def test_json_keeps_lone_surrogates(tmp_path):
    texts = ["\ud800", "\\ud800", "\U000f0000", "a\udcff"]
    columns = {"text": texts, "\udc80": [1, *texts[:3]]}
    records = json.loads(write_label_columns(tmp_path / "out.json", **columns).read_text(encoding="utf-8"))
    assert records == [dict(zip(columns, row)) for row in zip(*columns.values())]


def test_excel_keeps_text_that_looks_like_character_codes(tmp_path):
    labels = ["_x0041_", "_x0041_x0042_", " <b>_x0041_x0042_x0043_ & _x005F_ "]
    path = write_label_columns(tmp_path / "out.xlsx", label=labels)
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1:] == [[label] for label in labels]
    with pytest.raises(ra.InvalidValue, match="32,767 characters"):
        write_label_columns(path, label=["_x0041_x0042_" + "x" * 40_000])


def test_excel_files_have_every_digit_of_a_number(tmp_path):
    columns = {"integer": np.array([2**62 + 1, -(2**53) - 1, 7]), "float": np.array([0.0, -0.0, 0.1 + 0.2])}
    tables.write_table(tmp_path / "out.xlsx", columns, ".xlsx")
    with ZipFile(tmp_path / "out.xlsx") as archive:
        sheet_xml = archive.read("xl/worksheets/sheet1.xml").decode()
    expected = [repr(number.item()) for row in zip(*columns.values()) for number in row]
    assert re.findall("<v>(.*?)</v>", sheet_xml) == expected


def test_excel_cells_keep_their_type(tmp_path):
    labels = ["=1+1", "007", "https://example.org", "<r>x</r>", "{=A1}", 10**15, 0.1 + 0.2, 7, None]
    path = write_label_columns(tmp_path / "out.xlsx", label=labels, row=list(range(len(labels))))
    sheet = openpyxl.load_workbook(path).active
    _, *cells = sheet["A"]
    assert [cell.value for cell in cells] == [*labels[:5], str(10**15), 0.1 + 0.2, 7, None]
    assert [cell.data_type for cell in cells[:6]] == ["s"] * 6
    assert not any(cell.hyperlink for cell in cells)
    assert sheet.freeze_panes == "A2"


@pytest.mark.parametrize("file_format", READERS)
def test_an_empty_collection_gives_a_valid_file(tmp_path, file_format):
    rules = reference.make_letter_database("a, b").rules(1)
    assert READERS[file_format](export_patterns(rules, file_format, tmp_path)) == []


def test_ctrl_c_during_an_excel_export_leaves_no_file(tmp_path, monkeypatch):
    def interrupt_after_the_header(columns, batch_values):
        raise KeyboardInterrupt

    monkeypatch.setattr(excel, "iter_batches", interrupt_after_the_header)
    with pytest.raises(KeyboardInterrupt):
        reference.make_letter_database("ab").itemsets(0).to_excel(tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == []
