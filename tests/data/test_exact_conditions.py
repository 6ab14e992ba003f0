"""Python conditions on dates, decimals and large integers."""

import operator
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import agg, body_col, col, head_col
from rulealg.data import arithmetic
from tests.helpers.clusters import scatter_to_files, start_test_cluster

PARIS = ZoneInfo("Europe/Paris")
DAY = date(2024, 10, 27)  # 25 hours long in Paris
LOCAL_TIMES = [
    datetime(2024, 10, 26, 23, 59, 59, 999999),
    datetime(2024, 10, 27),
    datetime(2024, 10, 27, 2, 30, fold=1),
    datetime(2024, 10, 27, 23, 59, 59, 999999),
    datetime(2024, 10, 28),
]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def make_database(**columns):
    """Return a database whose row i is transaction i, with the first of `columns` as its item column."""
    row_count = len(next(iter(columns.values())))
    return ra.Database.from_table({"id": list(range(row_count)), **columns}, "id", next(iter(columns)))


def make_baskets(**columns):
    """Return a database whose row i becomes transaction i, with the items a and b."""
    row_count = len(next(iter(columns.values())))
    table = {name: values * 2 for name, values in columns.items()}
    table |= {"id": list(range(row_count)) * 2, "item": ["a"] * row_count + ["b"] * row_count}
    return ra.Database.from_table(table, "id", "item")


def get_satisfying_ids(db, **conditions):
    return db.rules(0, **conditions).satisfied_by(db).ids


@pytest.mark.parametrize("zone", [None, PARIS, ZoneInfo("Asia/Tokyo")])
@pytest.mark.parametrize("day", [DAY, DAY.isoformat()])
@pytest.mark.parametrize("compare", COMPARISONS)
def test_a_date_stands_for_its_entire_day(zone, day, compare):
    db = make_baskets(time=[time.replace(tzinfo=zone) for time in LOCAL_TIMES] + [None], day=[DAY] * 6)
    expected = [index for index, time in enumerate(LOCAL_TIMES) if compare(time.date(), DAY)]
    assert db.where(compare(col("time"), day)).ids == expected
    assert db.where(compare(col("time"), col("day"))).ids == expected
    assert db.where(compare(col("time") + timedelta(0), day)).ids == expected
    assert get_satisfying_ids(db, having=compare(agg.max("time"), day)) == expected
    assert get_satisfying_ids(db, condition=compare(body_col("time"), day)) == expected
    assert get_satisfying_ids(db, cluster_by="time", cluster_having=compare(head_col("time"), day)) == expected


def test_between_and_is_in_include_entire_days():
    db = make_database(time=LOCAL_TIMES)
    assert db.where(col("time").between("2024-10-26", "2024-10-27")).ids == [0, 1, 2, 3]
    assert db.where(col("time").is_in(date(2024, 10, 26), "2024-10-28", "2024-10-27 02:30")).ids == [0, 2, 4]
    assert db.where(col("time") == "2020-01-01").ids == []


def test_a_timestamp_stays_an_instant():
    db = make_database(time=[time.replace(tzinfo=PARIS) for time in LOCAL_TIMES], day=[DAY] * 5)
    assert db.where(col("time") == "2024-10-27 00:00").ids == [1]
    assert db.where(col("time") <= datetime(2024, 10, 27)).ids == [0, 1]
    assert db.where(col("time") == datetime(2024, 10, 27, 1, 30, tzinfo=UTC)).ids == [2]
    assert db.count(col("day") == datetime(2024, 10, 27)) == db.count(col("day") < "2024-10-27 12:00") == 5
    assert db.count(col("day") == datetime(2024, 10, 27, 12)) == 0


@pytest.mark.slow
def test_the_command_line_selects_entire_days(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("id,item,time\n1,a,2011-11-30 09:00\n1,b,2011-11-30 09:00\n2,c,2011-12-01 00:00\n")
    arguments = ["itemsets", str(path), "--group-by", "id", "--items", "item", "--min-count", "1", "--format", "csv"]
    command = [sys.executable, "-m", "rulealg", *arguments, "--rows", 'time == "2011-11-30"']
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert len(result.stdout.splitlines()) == 1 + 3  # the header, {a}, {b} and {a, b}


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris"])
def test_a_scanned_table_selects_the_same_rows(tmp_path, zone):
    prices = [Decimal(text) for text in ("0.30", "0.29", "0.30", "1.10", "0.20")]
    times = pd.to_datetime([time.replace(tzinfo=ZoneInfo(zone)) for time in LOCAL_TIMES], utc=True).tz_convert(zone)
    frame = pd.DataFrame({"id": range(5), "item": "a", "time": times, "price": prices})
    with start_test_cluster() as client:
        db = ra.scan_table(scatter_to_files(frame, tmp_path / "rows"), "id", "item", client=client)
        assert db.count(col("time") == "2024-10-27") == db.count(col("time").is_in(DAY)) == 3
        assert db.count(col("time") != "2024-10-27") == 2
        assert db.count(col("time").between("2024-10-26", DAY)) == 4
        assert db.count(col("price") - 0.2 >= 0.1) == 3


@pytest.mark.parametrize("number_type", [Decimal, float])
def test_prices_are_decimals(number_type):
    a = list(map(number_type, ["0.30", "0.29", "1.10"]))
    b = list(map(number_type, ["0.20", "0.20", "1.00"]))
    db = make_baskets(a=a, b=b)
    assert db.where(col("a") - col("b") >= 0.1).ids == db.where(col("a") - col("b") == Decimal("0.1")).ids == [0, 2]
    assert db.where(col("a") / 0.1 == 3).ids == db.where(col("a") == Decimal("0.3")).ids == [0]
    assert get_satisfying_ids(db, condition=body_col("a") - head_col("b") >= 0.1) == [0, 2]
    assert get_satisfying_ids(db, having=agg.sum(col("a") * 3) == 6.6) == [2]
    assert get_satisfying_ids(db, having=agg.mean("a") - agg.min("b") == 0.1) == [0, 2]


def test_a_decimal_column_equals_a_float_column():
    assert make_database(a=[Decimal("0.1"), Decimal("0.2")], b=[0.1, 0.3]).where(col("a") == col("b")).ids == [0]


@pytest.mark.parametrize("base", [2**53, 2**62, 2**63, 10**30])
def test_large_integers_are_exact(base):
    db = make_baskets(a=[base, base + 1], b=[base, base])
    assert db.where(col("a") - col("b") == 1).ids == db.where(col("a") * 2 > 2 * base).ids == [1]
    assert db.where(col("a") > Decimal(base)).ids == [1]
    assert get_satisfying_ids(db, having=agg.sum("a") == 2 * base + 2) == [1]
    assert get_satisfying_ids(db, having=agg.mean("a") > base) == [1]
    assert get_satisfying_ids(db, condition=body_col("a") > head_col("b") + 0) == [1]


def test_integers_compare_exactly_with_floats():
    db = make_database(a=[2**60, 2**60 + 1], b=[2.0**60] * 2)
    assert db.where(col("a") > col("b")).ids == db.where(col("a") > 2.0**60).ids == [1]


def test_other_floats_use_floating_point():
    db = make_database(a=[1, 0.1, 2, None], b=[3, 0.2, 0, 1], c=[1 / 3, 0.1 + 0.2, float("inf"), 1])
    assert db.where(col("a") / col("b") == col("c")).ids == [0, 2]
    assert db.where(col("a") + col("b") == col("c")).ids == [1]
    assert db.where(col("a") ** 2 != 4).ids == [0, 1]


def test_durations_are_exact_to_the_microsecond():
    start = datetime(2024, 1, 1)
    db = make_baskets(start=[start] * 2, end=[start + timedelta(hours=1), start + timedelta(hours=1, microseconds=1)])
    assert db.where(col("end") - col("start") > timedelta(hours=1)).ids == [1]
    assert get_satisfying_ids(db, having=agg.max(col("end") - col("start")) > timedelta(hours=1)) == [1]


exact_numbers = st.one_of(
    st.integers(-5, 5),
    st.integers(-(2**70), 2**70),
    st.decimals(-10, 10, places=2),
    st.decimals(-10, 10, places=20),
    st.integers(-999, 999).map(lambda cents: cents / 100),
)
arithmetic_operators = st.sampled_from([operator.add, operator.sub, operator.mul, operator.truediv])


@given(
    st.lists(st.tuples(exact_numbers, exact_numbers.filter(bool), exact_numbers.filter(bool)), min_size=1, max_size=6),
    arithmetic_operators,
    arithmetic_operators,
    st.sampled_from(COMPARISONS),
)
def test_arithmetic_equals_that_of_fractions(rows, first_operator, second_operator, compare):
    def evaluate_test(a, b, c):
        return compare(first_operator(a, b), second_operator(a, c))

    db = make_database(**dict(zip("abc", map(list, zip(*rows)))))
    expected = [index for index, row in enumerate(rows) if evaluate_test(*(Fraction(str(value)) for value in row))]
    assert db.where(evaluate_test(col("a"), col("b"), col("c"))).ids == expected


def test_batches_of_rows_give_the_same_result(monkeypatch):
    monkeypatch.setattr(arithmetic, "_ROWS_PER_BATCH", 2)
    columns = {"p": [0.3, 0.6, 0.3, -0.3, None, 1 / 3, 0.2], "q": [0.1, 0.2, 0.0, -0.1, 0.1, 0.1, 0.1]}
    assert ra.Database.from_table(columns).where(col("p") / col("q") >= 3).ids == [0, 1, 2, 3, 5]
