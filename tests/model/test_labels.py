"""Labels that Python's own equality or order would get wrong."""

import pickle
from datetime import UTC, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

import rulealg as ra
from rulealg import body_col, col, has, head_col

PARIS = ZoneInfo("Europe/Paris")
TOKYO_OFFSET = timezone(timedelta(hours=9))
REPEATED_HOUR = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (0, 1)]


@pytest.mark.parametrize("convert", [lambda value: value, pd.Timestamp, lambda value: ("store", value)])
def test_the_instants_of_a_repeated_local_time_are_different_keys(convert, tmp_path):
    keys = [convert(instant.astimezone(PARIS)) for instant in REPEATED_HOUR]
    db = ra.Database.from_table({"key": [keys[1], keys[0], keys[1]], "item": list("abc")}, "key")
    db.save(tmp_path / "db.rulealg")
    for database in (db, ra.load(tmp_path / "db.rulealg")):
        assert database.ids == list(map(convert, REPEATED_HOUR))
        assert database.where(col("key") == keys[1]).to_pandas()["item"].tolist() == ["a", "c"]


def test_one_instant_in_two_zones_is_one_label():
    db = ra.Database.from_baskets([[REPEATED_HOUR[0]], [REPEATED_HOUR[0].astimezone(PARIS)]])
    assert [itemset.count for itemset in db.itemsets(0)] == [2]


def test_a_time_without_a_zone_is_read_in_the_zone_of_the_column():
    times = [REPEATED_HOUR[0].astimezone(PARIS), datetime(2024, 12, 1, 12, tzinfo=PARIS)]
    assert ra.Database.from_table({"time": times}).where(col("time") == "2024-12-01 12:00").ids == [1]


@pytest.mark.parametrize(
    "times",
    [
        [datetime(2024, 1, 1, 10, tzinfo=TOKYO_OFFSET), datetime(2024, 1, 1, 8, tzinfo=UTC)],
        [time(10, tzinfo=TOKYO_OFFSET), time(8, tzinfo=UTC)],
    ],
)
def test_zoned_times_are_ordered_by_instant(times):
    db = ra.Database.from_table({"key": [1, 1], "time": times, "item": ["first", "second"]}, "key", "item")
    (rule,) = db.rules(min_count=1, condition=body_col("time") < head_col("time"))
    assert (rule.body.labels, rule.head.labels) == ({"first"}, {"second"})


def test_tuples_with_nan_are_one_label(tmp_path):
    db = ra.Database.from_baskets([[("tea", float("nan")), ("tea", 1)], [("tea", float("nan"))], [("tea", None)]])
    db.save(tmp_path / "db.rulealg")
    for database in (db, ra.load(tmp_path / "db.rulealg"), pickle.loads(pickle.dumps(db))):
        assert database.count(has(("tea", float("nan")))) == 3


def test_integers_on_both_sides_of_the_signed_range_stay_integers():
    labels = [0, 13839148291199860736]
    assert [repr(item) for item in ra.Database.from_baskets([labels]).items] == list(map(str, labels))


def test_edges_may_be_decimals():
    db = ra.Database.from_table({"price": [Decimal("1.05"), Decimal("1.10"), Decimal(2)]})
    binned = db.discretize("price", edges=[Decimal("1.10")])
    assert binned == db.discretize("price", edges=[1.1])
    assert binned.count(has("price < 1.10")) == 1
