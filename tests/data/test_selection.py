"""Selection of rows by conditions, against plain Python predicates."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from hypothesis import given, strategies as st

import rulealg as ra
from rulealg import Database, col, has


class Row(NamedTuple):
    t: int
    x: int | None
    y: int | None


class ConditionCase(NamedTuple):
    """A condition, and the equivalent predicate on a row and the rows of its transaction."""

    condition: ra.Condition
    predicate: Callable[[Row, list[Row]], bool]


def create_comparison(compare, value):
    return ConditionCase(compare(col("x"), value), lambda row, rows: row.x is not None and compare(row.x, value))


def negate_case(case):
    return ConditionCase(~case.condition, lambda row, rows: not case.predicate(row, rows))


def wrap_in_has(case):
    return ConditionCase(has(case.condition), lambda row, rows: any(case.predicate(other, rows) for other in rows))


def join_cases(join, left, right):
    return ConditionCase(
        join(left.condition, right.condition),
        lambda row, rows: join(left.predicate(row, rows), right.predicate(row, rows)),
    )


def select_rows(rows, predicate):
    return [row for row in rows if predicate(row, [other for other in rows if other.t == row.t])]


comparisons = st.sampled_from([operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt])
simple_cases = st.builds(create_comparison, comparisons, st.integers(0, 3)) | st.sampled_from(
    [
        ConditionCase(col("x").is_null(), lambda row, rows: row.x is None),
        ConditionCase(col("y").is_in(1, 2, 99), lambda row, rows: row.y in (1, 2)),
        ConditionCase(col("x") != col("y"), lambda row, rows: None not in row and row.x != row.y),
        ConditionCase(col("x") * 2 - col("y") != 1, lambda row, rows: None not in row and row.x * 2 - row.y != 1),
    ]
)
condition_cases = st.recursive(
    simple_cases,
    lambda cases: (
        cases.map(negate_case)
        | cases.map(wrap_in_has)
        | st.builds(join_cases, st.sampled_from([operator.and_, operator.or_]), cases, cases)
    ),
    max_leaves=3,
)
optional_numbers = st.none() | st.integers(0, 3)
row_lists = st.lists(st.builds(Row, st.integers(0, 4), optional_numbers, optional_numbers), min_size=1)


@given(row_lists, condition_cases, condition_cases)
def test_selection_equals_the_reference(rows, first, second):
    db = Database.from_table(dict(zip(Row._fields, zip(*rows))), group_by="t")
    selection = db.where(first.condition)
    expected_rows = select_rows(rows, first.predicate)
    assert selection.to_polars().rows() == expected_rows
    assert selection.where(second.condition).to_polars().rows() == select_rows(expected_rows, second.predicate)

    covered_ids = [db.ids[index] for index in db.cover(first.condition).search(1)]
    assert selection.ids == covered_ids == sorted({row.t for row in expected_rows})
    assert db.count(first.condition) == len(selection)

    assert selection | db.where(~first.condition) == db
    assert selection & db.where(second.condition) == db.where(first.condition & second.condition)
    assert selection - db.where(second.condition) == db.where(first.condition & ~second.condition)


def test_has_and_col_in_baskets():
    db = Database.from_baskets([["a", "b"], [], ["b"]])
    assert db.where(~has("a")).ids == [1, 2]
    assert db.where(has("a") & (col("item") != "a")).to_polars().rows() == [(0, "b")]
    assert db.where(~has("a")).count(has("a")) == 0
    assert db.count(ra.itemset("a", "b")) == 1
    assert db.where(has("a")).items == db.items
