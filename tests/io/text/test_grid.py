"""Quotes, separators and lists, where the readers work in blocks."""

import json
import re
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg.data.ingest import list_text
from rulealg.io.text import grid
from rulealg.io.text.grid import split_text
from rulealg.runtime import files
from tests.helpers.files import write_lines


@given(st.text('"a é\xa0\u3000😀', max_size=8))
def test_only_a_field_that_is_quoted_as_a_whole_is_unquoted(field):
    if field.lstrip(" ").startswith('"') and field.count('"') % 2:
        field += '"'
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', field.strip())
    expected = (quoted[1].replace('""', '"') if quoted else field).strip()
    assert split_text(Path("fields.csv"), [f"{field},b\n"], ",").get_row(0) == [expected, "b"]


@pytest.mark.parametrize("text", ["1 2 5\n2\n", "1\n" * 30_000 + "1 2 5\n2\n"], ids=["first", "last"])
def test_spaces_separate_integers_on_any_line(tmp_path, text):
    path = tmp_path / "baskets.txt"
    path.write_text(text)
    assert ra.read_baskets(path).count(ra.has(1, 2, 5)) == 1


@pytest.mark.parametrize(("format_list", "item_sep"), [("|".join, "|"), (json.dumps, None)])
def test_lists_are_equal_across_blocks(monkeypatch, format_list, item_sep):
    monkeypatch.setattr(list_text, "_BLOCK_TEXTS", 2)
    lists = [["a", "b"], ["c"], ["b", "d, e"], ["f", "a", "b"], ["g"]]
    db = ra.Database.from_table({"item": list(map(format_list, lists))}, items="item", item_sep=item_sep)
    assert [db.count(ra.has(label)) for label in ("a", "b", "c", "d, e", "f", "g")] == [2, 3, 1, 1, 1, 1]


def test_fields_span_blocks_and_the_intern_table_grows(read_table, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_CHARACTERS", 7)
    monkeypatch.setattr(grid, "_INITIAL_TABLE_CAPACITY", 2)
    frame = pl.DataFrame(
        {"a": [f'x{index}\n\n"y",\nz' for index in range(30)], "b": range(30), "c": ['"12" pizza'] * 30}
    )
    assert read_table(frame.write_csv()).to_polars().equals(frame)
    with pytest.raises(ra.UnreadableFile, match="line 122"):
        read_table(frame.write_csv() + "1,2,3,4\n")


def test_quoted_line_breaks_are_kept_unless_they_look_like_rows(tmp_path):
    assert len(ra.read_table(write_lines(tmp_path, 'order,item / 1,"big / mug" / 2,tea'))) == 2
    with pytest.raises(ra.AmbiguousFile, match=r"line 2.*quotes=False"):
        ra.read_baskets(write_lines(tmp_path, 'tea,jam / tea,"big mug / jam,tea,figs / pan 9" / tea'))


def test_a_stray_quote_in_an_unfinished_first_row_is_an_unreadable_file(tmp_path):
    path = tmp_path / "baskets.csv"
    path.write_text('"a\nb"c,"d\n')
    with pytest.raises(ra.UnreadableFile, match=r"line 1.*quote opens"):
        ra.read_baskets(path, sep=",")
