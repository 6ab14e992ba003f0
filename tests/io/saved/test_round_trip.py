"""A saved or pickled database or collection gives the results of the original, and holds nothing of other rows."""

import copy
import pickle
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import rulealg as ra
from rulealg import agg, body_col, col, has, head_col
from tests.helpers.saved_files import save_and_load

SIZES = ["S", "M", "L"]
PRODUCTS = ["milk", "tea", "jam", "cod"]
TAXONOMY = {"milk": "drinks", "tea": "drinks", "drinks": "food", "jam": "food"}
REPEATED_HOUR = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC).astimezone(ZoneInfo("Europe/Paris")) for hour in (0, 1)]
UNUSUAL_LABELS = [("tea", float("nan")), Decimal(2), date(2024, 1, 1), 7, "7", b"x", None, *REPEATED_HOUR]
CONDITIONS = [
    col("size") >= "M",
    col("size") == "L",
    col("price") < 2,
    col("day") > 1,
    col("other").is_null(),
    ~col("size").is_null(),
    has(col("price") > 2),
    col("key") > 99,
]
MEASURES = ["count", "support", "size", "lift", "confidence", "leverage", "conviction", "quality", "p_value", "utility"]

table_rows = st.tuples(
    st.integers(0, 5),
    st.sampled_from(PRODUCTS),
    st.sampled_from([*SIZES, None]),
    st.sampled_from([0.5, 1.25, 3.0]),
    st.integers(1, 3),
    st.sampled_from(UNUSUAL_LABELS),
)


@st.composite
def draw_databases(draw):
    """Generate a long or wide table with any of the features of a database, and select some of its rows."""
    all_rows = [(0, product, "S", 0.5, 1, None) for product in PRODUCTS] + draw(st.lists(table_rows, max_size=12))
    columns = dict(zip(["key", "product", "size", "price", "day", "other"], map(list, zip(*all_rows))))
    columns["weight"] = [key % 2 + 1 for key in columns["key"]]
    item_columns = ["product", *draw(st.sets(st.sampled_from(["size", "price", "other"]), max_size=2).map(sorted))]
    db = ra.Database.from_table(
        draw(st.sampled_from([dict, pd.DataFrame]))(columns),
        draw(st.sampled_from([None, "key"])),
        item_columns,
        utility="price" if len(item_columns) == 1 else None,
        weights=draw(st.sampled_from([None, "weight"])),
        missing_as_item=draw(st.sampled_from([False, "size"])),
        ordered={"size": SIZES},
    ).discretize("price", edges=[1, 2])
    if draw(st.booleans()):
        db = db.with_taxonomy(TAXONOMY, "product")
        db = db.roll_up(1) if draw(st.booleans()) else db
    if draw(st.booleans()):
        db = db.with_negations(*draw(st.sampled_from([[], ["milk"], ["cod", "tea"]])))
    for condition in draw(st.lists(st.sampled_from([*CONDITIONS, ~has("milk"), col("product") != "cod"]), max_size=2)):
        db = db.where(condition)
    return db


@st.composite
def draw_collections(draw):
    """Generate a database, and a slice of the result of any miner on it."""
    db = draw(draw_databases())
    has_negations = any(isinstance(item.value, ra.Not) for item in db.items)
    pair_options = {"min_count": 1, "body_size": 1, "head_size": 1}
    miners = [
        lambda: db.itemsets(0, size=(1, 2)),
        lambda: db.rules(**pair_options),
        lambda: db.rules(**pair_options, having=agg.sum("price") > 1),
        lambda: db.subgroups(has(col("day") > 1), depth=2, top=5),
    ]
    if not has_negations:
        miners += [
            lambda: db.rules(**pair_options, condition=body_col("price") > head_col("price")),
            lambda: db.rules(**pair_options, cluster_by="day", cluster_having=body_col("day") < head_col("day")),
        ]
    if db.backend.view.source.utilities is not None:
        miners.append(lambda: db.high_utility(top=4))
    return db, draw(st.sampled_from(miners))()[draw(st.slices(30))]


@pytest.fixture(scope="module", params=["file", "pickle"])
def round_trip(request, tmp_path_factory):
    """A function that copies an object through a saved file or through a pickle."""
    path = tmp_path_factory.mktemp("round_trip") / "saved.rulealg"

    if request.param == "file":
        return partial(save_and_load, path=path)
    return lambda original: pickle.loads(pickle.dumps(original))


def get_result_or_error(function, *arguments):
    """Return the result of a call, or the class of the error that it raises."""
    try:
        return function(*arguments)
    except ra.RulealgError as error:
        return type(error)


def list_counts(patterns):
    return [(pattern, pattern.count) for pattern in patterns.sort("count")]


@pytest.mark.slow
@given(draw_databases())
@settings(max_examples=60)
def test_a_database_gives_the_same_results(round_trip, db):
    restored = round_trip(db)
    assert (len(restored), restored.ids) == (len(db), db.ids)
    assert restored.describe().most_frequent == db.describe().most_frequent
    assert list_counts(restored.itemsets(0, size=(1, 3))) == list_counts(db.itemsets(0, size=(1, 3)))
    for condition in CONDITIONS:
        assert restored.cover(condition) == db.cover(condition)
    for item in db.items:
        if isinstance(item.value, ra.Not):
            assert restored.cover(has(~item)) == db.cover(has(~item))
    rules = db.rules(0, body_size=1, head_size=1)
    assert rules.violated_by(restored).ids == rules.violated_by(db).ids
    restored_rules = restored.rules(0, body_size=1, head_size=1)
    np.testing.assert_array_equal(restored_rules.sort().p_values(), rules.sort().p_values())


@pytest.mark.slow
@given(draw_collections())
@settings(max_examples=60)
def test_a_collection_gives_the_same_results(round_trip, db_and_patterns):
    db, patterns = db_and_patterns
    restored = round_trip(patterns)
    assert list(restored) == list(patterns)
    assert repr(restored) == repr(patterns)
    assert restored | patterns == patterns
    for name in MEASURES:
        values = get_result_or_error(restored.measure, name)
        if values is ra.NoData:
            assert name == "utility" or (name, type(patterns)) == ("lift", ra.Itemsets)
            values = get_result_or_error(restored.on(db).measure, name)
        np.testing.assert_array_equal(values, get_result_or_error(patterns.measure, name))
    assert restored.matched_by(db).ids == patterns.matched_by(db).ids
    assert list_counts(restored.on(db)) == list_counts(patterns)
    if not isinstance(patterns, ra.Itemsets):
        np.testing.assert_array_equal(get_result_or_error(restored.p_values), get_result_or_error(patterns.p_values))


def test_a_view_keeps_a_negation_that_all_its_transactions_hold(round_trip):
    db = ra.Database.from_baskets([["milk", "tea"], ["tea", "jam"], ["jam"]])
    restored = round_trip(db.with_negations("milk").where(~has("milk")))
    assert len(restored.itemsets(0)) == 7
    assert restored.count(has("milk")) == 0


def test_a_view_keeps_the_order_of_categories_that_it_lacks(round_trip):
    db = ra.Database.from_table({"size": SIZES}, ordered={"size": SIZES})
    assert round_trip(db.where(col("size") != "M")).where(col("size") >= "M").ids == [2]


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, lambda columns: pd.DataFrame(columns).astype("category")])
def test_a_pickle_holds_no_other_labels_or_rows(convert):
    columns = {"email": ["ann@example.org", "bob@example.org", "eve@example.org"], "plan": ["basic", "basic", "secret"]}
    db = ra.Database.from_table(convert(columns | {"status": ["left", "left", "stayed"]}))
    rules = db.rules(min_count=2)
    subgroups = db.subgroups(col("status") == "left", top=1)
    for stored in (rules, rules[0], db.itemsets(min_count=2), subgroups, subgroups[0], rules.compare(db, db)):
        assert b"example.org" not in pickle.dumps(stored)
        assert b"secret" not in pickle.dumps(stored)
    view = db.where(col("plan") == "basic")
    assert b"eve@" not in pickle.dumps(view)
    assert b"secret" not in pickle.dumps(view.with_negations())


def test_a_copy_of_a_view_is_still_a_view_of_its_source():
    db = ra.Database.from_baskets([["milk"], ["tea"]])
    assert copy.deepcopy(db.where(has("milk"))) | copy.copy(db.where(has("tea"))) == db


def test_a_column_that_cannot_be_stored_is_rejected_and_not_dropped(round_trip):
    db = ra.Database.from_table(pd.DataFrame({"plan": ["basic", "pro"], "tags": [["a"], ["b"]]}), items="plan")
    with pytest.raises(ra.InvalidType, match="lists or records in 'tags' cannot be stored"):
        round_trip(db.where(col("plan") == "pro"))
