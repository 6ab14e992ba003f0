"""JSON and JSON Lines as Arrow tables."""

import gzip
import json

import pandas as pd
import pytest

import rulealg as ra
from rulealg.io.formats.json_files import read_json_table

RECORDS = [{"id": "007", "items": ["tea", "jam"]}, {"id": "7", "items": ["tea"]}]

COLUMNS = {"id": ["007", "7"], "items": [["tea", "jam"], ["tea"]]}


@pytest.fixture
def read(tmp_path):
    def read_content(content, name="a.json", names=()):
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.lower().endswith(".gz") else data)
        return read_json_table(tmp_path / name, names).to_pydict()

    return read_content


@pytest.mark.parametrize("name", ["a.json", "[a]*.JSON.GZ"])
@pytest.mark.parametrize(
    "content",
    [
        RECORDS,
        "﻿" + json.dumps(RECORDS, indent=2),
        "\r\n\r\n".join(map(json.dumps, RECORDS)),
        {"count": 2, "orders": RECORDS},
        {"007": ["tea", "jam"], "7": ["tea"]},
        {"007": {"items": ["tea", "jam"]}, "7": {"items": ["tea"]}},
        COLUMNS,
        pd.DataFrame(COLUMNS).to_json(),
        pd.DataFrame(COLUMNS).to_json(orient="table", index=False),
    ],
)
def test_layouts_of_records(read, content, name):
    assert read(content, name) == COLUMNS


def test_one_array_in_a_json_lines_file(read):
    assert read(RECORDS, "a.jsonl") == COLUMNS


def test_bare_lists(read):
    assert read([[1, 2], [], [-3]]) == read("[1, 2]\n[]\n[-3]\n") == {"items": [[1, 2], [], [-3]]}
    assert read('["tea", 1]\n', "a.jsonl") == {"items": [["tea", "1"]]}


def test_lists_of_one_length_are_baskets_unless_named(read):
    content = {"ann": ["a", "b"], "bob": ["b", "c"]}
    assert read(content) == {"id": ["ann", "bob"], "items": [["a", "b"], ["b", "c"]]}
    assert read(content, names=["ann"]) == content


def test_nested_records_are_flattened(read):
    orders = [{"to": {"age": 30}, "lines": [{"sku": "a", "n": 2}, {"sku": "b"}]}, {"it's": True}]
    expected = {"to.age": [30, None], "lines.sku": [["a", "b"], []], "lines.n": [[2, None], []], "it's": [None, True]}
    assert read(orders) == expected


def test_an_object_with_many_keys_stays_sparse(read):
    columns = read([{"cart": {f"p{number}": 2}} for number in range(300)])
    assert columns == {"cart.key": [[f"p{number}"] for number in range(300)], "cart.value": [[2]] * 300}


def test_a_single_value_among_lists_is_a_list_of_one(read):
    records = [{"items": "a"}, {"items": ["a", 1]}, {"items": 2}, {"items": None}]
    assert read(records) == {"items": [["a"], ["a", "1"], ["2"], []]}


def test_types_fit_every_row(read):
    assert read([{"a": 1}] * 30_000 + [{"a": 1.5, "b": "x"}])["a"][-1] == 1.5
    long_ids = read([{"id": 10**25 + number, "price": 0.5} for number in range(2)])
    assert long_ids == {"id": [str(10**25), str(10**25 + 1)], "price": [0.5, 0.5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": ', "damaged"),
        ('{"a": 1}\n["a"]', "all be records"),
        ([{"a": 1}, {"A": 1}], "several cases"),
        ([{"a.b": 1, "a": {"b": 2}}], "same name"),
        (pd.DataFrame(COLUMNS).to_json(orient="split"), 'orient="records"'),
    ],
)
def test_invalid_files(read, content, message):
    with pytest.raises(ra.UnreadableFile, match=message):
        read(content)


@pytest.mark.parametrize("content", ["", "[]"])
def test_an_empty_file_has_no_rows(read, content):
    assert read(content) == {"items": []}


@pytest.mark.parametrize("text", ['[["a"],["b"],', '[["a"],["b"]'])
def test_truncated_json_is_an_error(tmp_path, text):
    path = tmp_path / "baskets.json"
    path.write_text(text)
    with pytest.raises(ra.UnreadableFile, match="damaged"):
        ra.read(path)
