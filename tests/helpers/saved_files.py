"""Save and load objects, compare the results, and alter saved files without breaking their checksums."""

import io
import json
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import inf
from uuid import UUID

import numpy as np
from hypothesis import strategies as st

import rulealg as ra
from tests.helpers.paths import ROOT

SAMPLE_DIRECTORY = ROOT / "tests" / "samples"

letter_baskets = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=8), max_size=14)


def make_shop_database(*, with_negation=True):
    """Return the database of the sample files, which has every feature and every kind of item."""
    table = {
        "order": ["A", "A", "B", "B", "C", "C", "D"],
        "day": [date(2024, 1, day) for day in (1, 1, 2, 2, 3, 3, 4)],
        "item": ["milk", "a,b", "milk", "tea", "a,b", "milk", "caviar"],
        "size": ["S", "L", "S", None, "L", "S", "XL"],
        "price": [1.5, 2, 1.5, 4, 2.5, 1.5, 90],
        "code": [7, "007", b"\0", (1, "x"), Decimal("2.00"), 10**30, "NA"],
        "other": [timedelta(9), timedelta(10), time(8), datetime(2024, 1, 1, tzinfo=UTC), UUID(int=1), True, -inf],
        "times": [2, 2, 1, 1, 3, 3, 1],
    }
    db = ra.Database.from_table(
        table,
        group_by=["order", "day"],
        items=["item", "size", "price", "code"],
        weights="times",
        missing_as_item="size",
        ordered={"size": ["S", "M", "L", "XL"]},
    )
    groups = {"milk": "drinks", "tea": "drinks", "drinks": "goods", "a,b": "goods", "caviar": "luxury"}
    db = db.discretize("price", edges=[2, 3], labels=["low", "mid", "high"]).with_taxonomy(groups, "item")
    return db.with_negations("tea") if with_negation else db


def assert_same_patterns_and_counts(actual, expected):
    """Assert that two collections have the same patterns in the same order, with the same counts."""
    assert list(actual) == list(expected)
    side_measures = ["body_count", "head_count"] if isinstance(expected, ra.Rules) else []
    for name in ["count", "support", *side_measures]:
        assert actual.measure(name).tolist() == expected.measure(name).tolist()


def assert_same_itemsets(actual_db, expected_db):
    """Assert that two databases have the same ids, and the same itemsets of up to three items."""
    assert actual_db.ids == expected_db.ids
    actual, expected = (db.itemsets(0, size=(1, 3)).sort() for db in (actual_db, expected_db))
    assert_same_patterns_and_counts(actual, expected)


def assert_same_database(actual, expected):
    """Assert that two databases have the same size, rows, ids and itemsets."""
    assert len(actual) == len(expected)
    assert actual.to_polars().rows() == expected.to_polars().rows()
    assert_same_itemsets(actual, expected)


def save_and_load(original, path):
    """Return the object that `ra.load` reads from the saved file of `original`."""
    original.save(path)
    return ra.load(path, type(original))


def rewrite_file(source_path, output_path, modify):
    """Copy a saved file, after `modify(manifest, arrays)` has changed its content in place. Return `output_path`."""
    with zipfile.ZipFile(source_path) as archive:
        manifest = json.loads(archive.read("rulealg.json"))
        arrays = {name: np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[1:]}
    modify(manifest, arrays)
    with zipfile.ZipFile(output_path, "w") as archive:
        archive.writestr("rulealg.json", json.dumps(manifest))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array)
    return output_path


def corrupt_content(random, manifest, arrays):
    """Replace one element of an array, or one value anywhere in the manifest, as `random` chooses."""
    if random.random() < 0.6:
        name = random.choice(sorted(arrays))
        array = arrays[name].astype(np.int64)
        array[random.randrange(len(array))] = random.choice([-2, -1, 0, 1, 3, 100, 2**32 + 1])
        arrays[name] = random.choice([array, array, array, array[1:], array[None], array / 2])
        return
    parent = manifest
    key = random.choice(list(manifest))
    while isinstance(parent[key], dict | list) and parent[key] and random.random() < 0.8:
        parent = parent[key]
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    parent[key] = random.choice([None, -1, "x", [], {}, [[1]], {"array": "1.npy"}, {"rulealg.Missing": []}])
