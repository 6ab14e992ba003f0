"""The `.str` and `.dt` expressions, wherever `col` is accepted."""

import pickle
import re
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import agg, body_col, col, head_col
from rulealg.expressions.conditions import DATE_PARTS

TIMESTAMPS = st.lists(st.none() | st.datetimes(datetime(2019, 12, 25), datetime(2021, 1, 10)), min_size=1, max_size=8)
TEXTS = st.text("ab.", max_size=3)
VISITS = {
    "customer": [1, 1, 1, 2, 2, 3, 3],
    "product": ["tent", "tent peg", "stove", "tent", "stove", "stove", "tent"],
    "time": [
        *("2024-01-05 09:00", "2024-01-05 10:00", "2024-01-20 11:00"),
        *("2024-02-03 09:00", "2024-02-03 18:00", "2024-03-01 08:00", "2024-03-02 08:00"),
    ],
}


@pytest.fixture(scope="module")
def visits():
    return ra.Database.from_table(VISITS, group_by="customer", items="product")


def get_counts(rules):
    return {(rule.body, rule.head): (rule.count, rule.body_count) for rule in rules}


@given(TIMESTAMPS, st.sampled_from(DATE_PARTS), st.booleans())
def test_date_parts_equal_those_of_polars(timestamps, part, is_text):
    expected = getattr(pl.Series(timestamps, dtype=pl.Datetime).dt, part)().to_list()
    values = [value.isoformat() if value and is_text else value for value in timestamps]
    db = ra.Database.from_table({"time": values})
    expression = getattr(col("time").dt, part)
    assert db.with_columns(part=expression).to_polars()["part"].to_list() == expected
    assert db.where(expression.is_null()).ids == [row for row, value in enumerate(expected) if value is None]
    for pivot in set(expected) - {None}:
        present = [(row, value) for row, value in enumerate(expected) if value is not None]
        assert db.where(expression.is_in(pivot)).ids == [row for row, value in present if value == pivot]
        assert db.where(expression != pivot).ids == [row for row, value in present if value != pivot]
        assert db.where(expression < pivot).ids == [row for row, value in present if value < pivot]


@given(st.lists(st.none() | TEXTS, max_size=8), TEXTS)
def test_text_tests_equal_those_of_python(texts, pattern):
    db = ra.Database.from_table({"text": texts})
    references = {
        "contains": lambda text: pattern in text,
        "starts_with": lambda text: text.startswith(pattern),
        "ends_with": lambda text: text.endswith(pattern),
        "matches": lambda text: re.search(pattern, text),
    }
    for method, reference in references.items():
        condition = getattr(col("text").str, method)(pattern)
        expected = [row for row, text in enumerate(texts) if text is not None and reference(text)]
        assert db.where(condition).ids == expected
        assert db.count(~condition) == len(texts) - len(expected)


def test_parts_compose(visits):
    parts = col("time").dt
    assert visits.where(parts.year * 100 + parts.month == 202402).ids == [2]
    assert visits.where(parts.date == "2024-03-02").ids == [3]
    assert visits.where(parts.date == "2030-01-01").ids == []
    assert visits.where(parts.date - date(2024, 1, 1) > 40).ids == [3]
    assert visits.where(parts.date.dt.day == parts.month).ids == []
    assert visits.where(ra.has(col("product").str.ends_with("peg"))).ids == [1]


def test_a_zoned_timestamp_gives_its_local_parts():
    instant = datetime(2024, 3, 31, 23, 30, tzinfo=UTC).astimezone(ZoneInfo("Europe/Oslo"))
    db = ra.Database.from_table({"at": [instant], "clock": [time(7, 15)]})
    assert db.count((col("at").dt.month == 4) & (col("at").dt.hour == 1) & (col("clock").dt.minute == 15)) == 1


@pytest.mark.parametrize(
    ("arguments", "plain_arguments"),
    [
        ({"having": col("time").dt.month <= 2}, {"having": col("month") <= 2}),
        ({"having": agg.n_unique(col("time").dt.date) > 1}, {"having": agg.n_unique("date") > 1}),
        ({"having": agg.max("time").dt.hour > 10}, {"having": agg.max("hour") > 10}),
        ({"having": agg.min("product").str.starts_with("s")}, {"having": agg.count() > 0}),
        (
            {"condition": body_col("time").dt.date < head_col("time").dt.date},
            {"condition": body_col("date") < head_col("date")},
        ),
        (
            {"condition": head_col("time").dt.hour - body_col("time").dt.hour > 1},
            {"condition": head_col("hour") - body_col("hour") > 1},
        ),
        (
            {"condition": body_col("product").str.contains("tent") | head_col("time").dt.hour.is_in(8)},
            {"condition": body_col("product").is_in("tent", "tent peg") | (head_col("hour") == 8)},
        ),
        (
            {"cluster_by": "time", "cluster_having": body_col("time").dt.date == head_col("time").dt.date},
            {"cluster_by": "time", "cluster_having": body_col("date") == head_col("date")},
        ),
    ],
    ids=str,
)
def test_provisos_equal_those_on_plain_columns(visits, arguments, plain_arguments, tmp_path):
    parts = col("time").dt
    plain = visits.with_columns(month=parts.month, date=parts.date, hour=parts.hour)
    expected = get_counts(plain.rules(min_count=1, **plain_arguments))
    rules = visits.rules(min_count=1, **arguments)
    assert expected
    assert get_counts(rules) == expected
    rules.save(tmp_path / "rules.rulealg")
    for restored in (ra.load(tmp_path / "rules.rulealg"), pickle.loads(pickle.dumps(rules))):
        assert get_counts(restored.on(visits)) == expected


def test_a_target_excludes_its_column():
    db = ra.Database.from_table({"day": ["2024-01-06", "2024-01-07", "2024-01-08", None], "shop": list("aabb")})
    (best,) = db.subgroups(col("day").dt.weekday >= 6, top=1)
    assert str(best) == "{shop=a} => col('day').dt.weekday >= 6"
    assert best.positives == 2
    assert len(db.subgroups(col("day").dt.month.is_null(), top=1)) == 1


def test_a_utility_may_have_a_date_part():
    db = ra.Database.from_table(VISITS, "customer", "product", utility=col("time").dt.month * 2)
    assert db.high_utility(top=1)[0].utility == 24


def test_labels_outside_the_selection_are_ignored():
    db = ra.Database.from_table({"day": ["2024-01-06", "unknown"]})
    assert db.where(col("day") != "unknown").count(col("day").dt.year == 2024) == 1


def test_expressions_print_as_written():
    condition = (col("a").dt.week + 1 > 3) & ~col("b").str.matches("x+") & agg.min("a").dt.year.is_in(2024)
    assert repr(condition) == (
        "(col('a').dt.week + 1 > 3) & ~col('b').str.matches('x+') & agg.min(col('a')).dt.year.is_in([2024])"
    )
    assert condition.to_itemset() is None


@pytest.mark.parametrize(
    ("create_condition", "message"),
    [
        (lambda: col("customer").str.contains("1"), "tests text, but .* holds 1"),
        (lambda: col("product").dt.year == 1, "needs a date or a timestamp, but .* holds 'tent'"),
        (lambda: col("time").dt.date.dt.hour == 1, "needs a timestamp or a time"),
        (lambda: col("time").dt.month == "March", "text"),
        (lambda: col("product").str.contains(1), "takes text"),
        (lambda: col("product").str.matches("("), "not a regular expression"),
        (lambda: (col("time") + 1).dt.year == 1, "plain column"),
        (lambda: head_col("time").dt.year == 1, "condition="),
        (lambda: col("product").str, r"got col\('product'\)\.str"),
        (lambda: agg.count() > 1, "with_columns"),
    ],
)
def test_misuse_is_explained(visits, create_condition, message):
    with pytest.raises(ra.RulealgError, match=message):
        visits.where(create_condition())


def test_groceries_have_rules_with_milk_in_the_body(data):
    rules = ra.read_baskets(data / "shops/groceries.csv").rules(min_count=10, min_confidence=0.5)
    assert len(rules.where(ra.body.any(col("item").str.contains("milk")))) == 1173
