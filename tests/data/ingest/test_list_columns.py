"""Item columns of lists, of list text and of joined text."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from rulealg import Database, col
from rulealg.data.ingest.list_columns import has_list_text
from rulealg.data.labels import EncodedColumn

ORDERS = {"order": [71, 98, 99, 100], "goods": [["tea", "jam"], ["tea"], [], None], "shop": ["a", "b", "a", "b"]}
TABLE_FACTORIES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "pandas of arrays": lambda columns: pa.table(columns).to_pandas(),
    "pandas of Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "dict of Arrow": lambda columns: {name: pa.array(values) for name, values in columns.items()},
    "dict of series": lambda columns: pl.DataFrame(columns).to_dict(),
}
all_tables = pytest.mark.parametrize("create_table", TABLE_FACTORIES.values(), ids=TABLE_FACTORIES)


def count_labels(db):
    return {next(iter(itemset.labels)): itemset.count for itemset in db.itemsets(min_count=1, size=1)}


@all_tables
def test_each_element_is_a_row(create_table, tmp_path):
    db = Database.from_table(create_table(ORDERS), "order", "goods")
    assert (len(db), count_labels(db)) == (4, {"tea": 2, "jam": 1})
    expected = [(71, "tea", "a"), (71, "jam", "a"), (98, "tea", "b"), (99, None, "a"), (100, None, "b")]
    db.save(tmp_path / "saved")
    for db_copy in (db, ra.load(tmp_path / "saved"), pickle.loads(pickle.dumps(db))):
        assert db_copy.to_polars().rows() == expected
        assert db_copy.where(col("shop") == "a").ids == [71, 99]


@all_tables
def test_without_a_key_each_list_is_a_transaction(create_table):
    db = Database.from_table(create_table(ORDERS | {"n": [2, 3, 1, 1]}), items="goods", weights="n")
    assert (len(db), db.ids, count_labels(db)) == (7, [0, 1, 2, 3], {"tea": 5, "jam": 2})
    assert db.to_pandas()["transaction"].tolist() == [0, 0, 1, 2, 3]


@all_tables
def test_rows_with_one_key_concatenate_their_lists(create_table):
    table = create_table({"order": [1, None, 1], "goods": [["tea"], ["oats"], ["jam", "-"]]})
    db = Database.from_table(table, "order", drop_unkeyed=True, missing="-")
    assert (len(db), count_labels(db)) == (1, {"tea": 1, "jam": 1})


def test_two_list_columns_do_not_multiply():
    db = Database.from_table({"a": [["x", "y"], []], "b": [["p"], ["p", "q"]]}, items=["a", "b"])
    assert db.to_polars().rows() == [(0, "x", "p"), (0, "y", None), (1, None, "p"), (1, None, "q")]


@pytest.mark.parametrize("quantities", [[[2, 1], [], [3]], ["[2, 1]", "[]", "[3.0]"]])
def test_utilities_come_from_parallel_lists(quantities):
    table = pl.DataFrame({"goods": [["tea", "jam"], [], ["tea"]], "quantity": quantities, "rate": [0.5, None, 2]})
    db = Database.from_table(table, items="goods", utility=col("quantity") * col("rate"))
    assert {tuple(itemset.labels): itemset.utility for itemset in db.high_utility(0, size=1)} == {
        ("tea",): 7,
        ("jam",): 0.5,
    }


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"goods": [["a", "b"]], "total": [3]}, {"utility": "total"}, "a number for each item"),
        ({"goods": [["a"], ["a", "b"]], "n": [[3], [3]]}, {"utility": "n"}, "differ in length in data row 2"),
        ({"goods": [["a"], "b"]}, {}, "holds lists, but also 'b'"),
        ({"goods": [[["a"]]]}, {}, "hold lists or records"),
        ({"goods": ["['a']", "['a', 'b']", "['a', 'c"]}, {}, "is not a list of labels"),
        ({"goods": ["a"]}, {"item_sep": ""}, "non-empty string"),
        ({"id": [1], "goods": ["a,b"]}, {"items": None, "item_sep": ","}, "needs items="),
        ({"id": [1], "goods": [["a"]]}, {"items": None}, "items='goods'"),
    ],
)
def test_invalid_lists(columns, options, message):
    with pytest.raises(ra.RulealgError, match=message):
        Database.from_table(columns, **{"items": "goods"} | options)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("['tea', 'jam']", ["tea", "jam"]),
        ('["tea","jam"]', ["tea", "jam"]),
        ("['tea' 'jam'\n 'figs']", ["tea", "jam", "figs"]),
        ("[green tea, jam]", ["green tea", "jam"]),
        ("('tea', 'jam')", ["tea", "jam"]),
        ("{tea,jam}", ["tea", "jam"]),
        ("frozenset({'tea', 'jam'})", ["tea", "jam"]),
        ("""['salt, fine', "Ann's", 'a]', None]""", ["salt, fine", "Ann's", "a]", None]),
        (r'["café 🍵"]', ["café 🍵"]),
        ("[1, 20, 3]", [1, 20, 3]),
        ("[ 1 20  3]", [1, 20, 3]),
        ("[007, 7]", ["007", "7"]),
        ("['1', '2']", ["1", "2"]),
    ],
)
def test_list_text(text, labels):
    db = Database.from_table({"goods": [text, "[]", None]})
    assert db.to_polars()["goods"].to_list() == [*labels, None, None]


@pytest.mark.parametrize("labels", [["[deleted]", "[removed]"], ["[0, 10]", "[11, 20]"], ["[1,3)", "[3,5]"], [1], []])
def test_labels_in_brackets_are_not_lists(labels):
    assert not has_list_text(EncodedColumn.from_values(labels))


def test_joined_text():
    table = {"goods": ["tea, jam,", " tea", None, "['x']"], "codes": ["1|2", "1", "3", "3"]}
    assert count_labels(Database.from_table(table, items="goods", item_sep=",")) == {"tea": 2, "jam": 1, "['x']": 1}
    assert count_labels(Database.from_table(table, items="codes", item_sep="|")) == {1: 2, 2: 1, 3: 2}
    assert count_labels(Database.from_table({"goods": ["['a', 'b']"]}, item_sep=False)) == {"['a', 'b']": 1}


text_labels = st.text("ab,'\"\\[]{} é\n", min_size=1, max_size=4).filter(lambda label: label == label.strip())


@settings(max_examples=60)
@given(
    st.lists(st.lists(text_labels, max_size=3), min_size=1, max_size=5), st.sampled_from([repr, json.dumps, np.array])
)
def test_list_text_equals_real_lists(baskets, format_list):
    texts = [str(format_list(basket)) for basket in baskets]
    assert Database.from_table({"x": texts}).to_polars().equals(Database.from_table({"x": baskets}).to_polars())
