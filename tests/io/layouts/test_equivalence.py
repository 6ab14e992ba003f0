"""The same baskets give the same itemsets in every layout and format."""

import csv
import gzip
import io
import json
from collections import Counter
from itertools import combinations

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra

LABELS = ["tea", "green tea", "jam", "figs", "thé", "V8", "o'hara", "rye bread"]
BASKETS = st.lists(st.lists(st.sampled_from(LABELS), min_size=1, max_size=5, unique=True), min_size=2, max_size=12)


def create_padded_columns(baskets):
    width = max(2, *map(len, baskets))
    return {f"Item {index + 1}": [(basket + [None] * width)[index] for basket in baskets] for index in range(width)}


def create_long_columns(baskets):
    orders = [index for index, basket in enumerate(baskets) for _ in basket]
    return {"order": orders, "item": [label for basket in baskets for label in basket]}


def create_matrix_columns(baskets, unset, set_value):
    cells = {label: [set_value if label in basket else unset for basket in baskets] for label in LABELS}
    return {"id": list(range(len(baskets))), **cells}


def create_list_columns(baskets, format_list):
    return {"invoice": list(range(len(baskets))), "goods": list(map(format_list, baskets))}


# For each shape: its columns, and the options that name it.
SHAPES = {
    "padded": (create_padded_columns, {"layout": "baskets"}),
    "long": (create_long_columns, {"group_by": "order"}),
    "integers": (lambda baskets: create_matrix_columns(baskets, 0, 1), {"layout": "matrix"}),
    "booleans": (lambda baskets: create_matrix_columns(baskets, False, True), {"layout": "matrix"}),
    "quantities": (lambda baskets: create_matrix_columns(baskets, 0, 3), {"layout": "matrix"}),
    "list text": (lambda baskets: create_list_columns(baskets, repr), {"layout": "lists"}),
    "joined": (lambda baskets: create_list_columns(baskets, ", ".join), {"layout": "lists", "item_sep": ","}),
    "lists": (lambda baskets: create_list_columns(baskets, list), {"layout": "lists"}),
}
SUFFIXES = [".csv", ".tsv", ".csv.gz", ".xlsx", ".json", ".jsonl", ".parquet", ".arff"]


def write_rows(path, rows):
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(path)
        return
    text = io.StringIO()
    csv.writer(text, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(rows)
    content = text.getvalue().encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def write_arff(path, columns):
    def format_value(value):
        return "?" if value is None else json.dumps(value if type(value) is int else str(value), ensure_ascii=False)

    types = {name: "numeric" if type(values[0]) is int else "string" for name, values in columns.items()}
    attributes = [f"@attribute {format_value(name)} {types[name]}" for name in columns]
    rows = [",".join(map(format_value, row)) for row in zip(*columns.values())]
    path.write_text("\n".join(["@relation baskets", *attributes, "@data", *rows]), "utf-8")


def write_columns(path, columns):
    table = pa.table(columns)
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    elif path.suffix == ".json":
        path.write_text(json.dumps(table.to_pylist()))
    elif path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, table.to_pylist())))
    elif path.suffix == ".arff":
        write_arff(path, columns)
    else:
        write_rows(path, [list(columns), *zip(*columns.values())])


def count_subsets(baskets):
    sizes = range(1, len(LABELS))
    return Counter(frozenset(subset) for basket in baskets for size in sizes for subset in combinations(basket, size))


def assert_holds_baskets(db, baskets):
    itemsets = db.itemsets(min_count=1)
    labels = (frozenset(item.value for item in itemset) for itemset in itemsets)
    assert len(db) == len(baskets)
    assert dict(zip(labels, itemsets.measure("count").tolist())) == count_subsets(baskets)


def read_with_offered_option(path, layout):
    """Read without options or, if the file is ambiguous, with the first reading offered, which must be `layout`."""
    try:
        return ra.read(path)
    except ra.AmbiguousFile as ambiguity:
        options = ambiguity.readings[0].options
    assert options["layout"] == layout
    return ra.read(path, **options)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("layouts")


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=5)
@given(baskets=BASKETS)
def test_columns_in_every_format(directory, shape, baskets):
    create_columns, options = SHAPES[shape]
    for suffix in [".json", ".jsonl", ".parquet"] if shape == "lists" else SUFFIXES:
        path = directory / f"data{suffix}"
        write_columns(path, create_columns(baskets))
        assert_holds_baskets(ra.read(path, **options), baskets)
        assert_holds_baskets(ra.read_baskets(path, **options), baskets)
        if max(map(len, baskets)) > 1:  # otherwise no cell is a list, and no key repeats
            assert_holds_baskets(read_with_offered_option(path, options.get("layout", "long")), baskets)


@settings(max_examples=10)
@given(baskets=BASKETS)
def test_a_basket_on_each_line_in_every_format(directory, baskets):
    for suffix in SUFFIXES[:4]:
        path = directory / f"data{suffix}"
        write_rows(path, baskets)
        sep = {".xlsx": None, ".tsv": "\t"}.get(suffix, ",")
        assert_holds_baskets(ra.read(path, layout="baskets", header=False, ids=False, sep=sep), baskets)
    (directory / "data.json").write_text(json.dumps(baskets))
    (directory / "data.jsonl").write_text("\n".join(map(json.dumps, baskets)))
    db = ra.Database.from_baskets(baskets)
    ra.write_spmf(db, directory / "data.spmf")
    ra.write_spmf(db, directory / "data.txt")
    ra.write_arff(db, directory / "data.arff")
    for suffix in (".json", ".jsonl", ".spmf", ".txt"):
        assert_holds_baskets(ra.read(directory / f"data{suffix}"), baskets)
    assert_holds_baskets(ra.read(directory / "data.arff", layout=None if len(db.items) > 1 else "matrix"), baskets)
