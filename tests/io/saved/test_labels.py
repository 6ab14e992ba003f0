"""A saved label keeps its type and its value."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from math import inf
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg.io.saved.labels import pack_label, unpack_label
from tests.helpers.saved_files import assert_same_patterns_and_counts, save_and_load

time_zones = st.sampled_from([None, UTC, ZoneInfo("Europe/Paris")])
scalar_labels = st.one_of(
    st.text(st.characters(exclude_categories=()), max_size=4),
    st.integers(),
    st.floats(allow_nan=False),
    st.booleans(),
    st.binary(max_size=3),
    st.decimals(allow_nan=False),
    st.dates(),
    st.timedeltas(),
    st.uuids(),
    st.times(),
    st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1), timezones=time_zones),
)
labels = st.recursive(
    scalar_labels,
    lambda elements: st.tuples(elements, elements) | st.frozensets(st.integers(), max_size=2),
    max_leaves=3,
)


def list_typed_labels(db):
    return [(type(item.value), item.value) for item in db.items]


@given(st.lists(labels, min_size=1, max_size=5))
def test_labels_keep_their_types(path, basket):
    db = ra.Database.from_baskets([basket])
    assert list_typed_labels(save_and_load(db, path)) == list_typed_labels(db)
    itemsets = db.itemsets(0, size=1)
    assert list(save_and_load(itemsets, path)) == list(itemsets)


def test_labels_that_text_formats_would_change(path):
    basket = ["a,b", "it's", "007", "NA", 7, "7", -inf, "\ud83d\ude00", "\U0001f600", (None, np.int8(3))]
    rules = ra.Database.from_baskets([basket, ["other"]]).rules(0, body_size=1, head_size=1)
    loaded = save_and_load(rules, path)
    assert_same_patterns_and_counts(loaded, rules)
    assert loaded[0].conviction == inf
    assert save_and_load(ra.Database.from_baskets([[-(10**5000)]]), path).items[0].value == -(10**5000)


def test_pandas_labels(path):
    timestamps = pd.date_range("2024-03-30", periods=3, tz="Europe/Paris")
    frame = pd.DataFrame(
        {
            "zoned": timestamps,
            "naive": timestamps.tz_localize(None),
            "duration": timestamps - timestamps[0],
            "interval": pd.cut([1, 5, 9], 2),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
        }
    )
    db = ra.Database.from_table(frame)
    assert list(map(repr, save_and_load(db, path).items)) == list(map(repr, db.items))
    assert_same_patterns_and_counts(save_and_load(db.itemsets(0), path).on(db), db.itemsets(0))


MEMBERS = {"builtins.frozenset": ["cod"]}


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (ra.Interval(1, 2, False, True, "low"), {"rulealg.Interval": [1, 2, False, True, "low"]}),
        (ra.Interval(1, 2, or_missing=True), {"rulealg.Interval": [1, 2, True, False, None, True]}),
        (ra.Term("fish", frozenset(["cod"]), "aisle"), {"rulealg.Term": ["fish", MEMBERS, "aisle"]}),
        (ra.Concept("fish", frozenset(["cod"]), None, "Fish"), {"rulealg.Concept": ["fish", MEMBERS, None, "Fish"]}),
        (
            ra.Related("eats", frozenset(["cod"]), None, "Eats", frozenset([ra.item("food", "kelp")])),
            {
                "rulealg.Related": [
                    "eats",
                    MEMBERS,
                    None,
                    "Eats",
                    {"builtins.frozenset": [{"rulealg.Item": ["food", "kelp"]}]},
                ]
            },
        ),
        (ra.Not(ra.Missing()), {"rulealg.Not": [{"rulealg.Missing": []}]}),
    ],
    ids=["Interval", "Interval or missing", "Term", "Concept", "Related", "Not and Missing"],
)
def test_the_type_names_and_part_orders_of_the_format(label, expected):
    assert pack_label(label) == expected
    assert unpack_label(expected) == label
    assert repr(unpack_label(expected)) == repr(label)


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (2**60, {"builtins.int": ["0x1000000000000000"]}),
        (-inf, {"builtins.float": ["-inf"]}),
        (b"\0a", {"builtins.bytes": ["0061"]}),
        ((1, "a"), {"builtins.tuple": [1, "a"]}),
        (Decimal("1.50"), {"decimal.Decimal": ["1.50"]}),
        (date(2024, 1, 2), {"datetime.date": ["2024-01-02"]}),
        (datetime(2024, 1, 2, 3, 4), {"datetime.datetime": ["2024-01-02T03:04:00", None, 0]}),
        (time(3, 4), {"datetime.time": ["03:04:00", None, 0]}),
        (timedelta(days=1, seconds=2, microseconds=3), {"datetime.timedelta": [1, 2, 3]}),
        (UUID(int=1), {"uuid.UUID": ["00000000-0000-0000-0000-000000000001"]}),
        (pd.Timestamp("2024-01-02"), {"pandas.Timestamp": ["2024-01-02T00:00:00", None]}),
        (pd.Timedelta(5), {"pandas.Timedelta": [5]}),
        (pd.Period("1970-03", "M"), {"pandas.Period": [2, "M"]}),
        (pd.Interval(1, 2, "left"), {"pandas.Interval": [1, 2, "left"]}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_parts_of_standard_library_and_pandas_labels(label, expected):
    assert pack_label(label) == expected
    assert repr(unpack_label(expected)) == repr(label)


def test_an_unsupported_label_is_rejected_before_writing(tmp_path):
    db = ra.Database.from_baskets([[("in a tuple", Enum("Colour", "RED").RED)]])
    existing_path = tmp_path / "old"
    existing_path.write_text("old")
    for original in (db, db.itemsets(0)):
        with pytest.raises(ra.InvalidType, match="Colour"):
            original.save(existing_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
