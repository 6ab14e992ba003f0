"""Matching, ordering and printing of the kinds of item values."""

from decimal import Decimal

import pytest

import rulealg as ra
from rulealg import Concept, Interval, Missing, Not, Term
from rulealg.model.items import get_label_sort_key, matches_label, matches_transaction, parse_printed_item

DRINKS = Term("drinks", frozenset({"milk", "tea"}))


@pytest.mark.parametrize(
    ("value", "matching_labels"),
    [
        ("milk", ["milk"]),
        (Interval(1, 3), [1, 2]),
        (Interval(1, 3, closed_low=False, closed_high=True, or_missing=True), [2, 3, None]),
        (DRINKS, ["milk"]),
        (Term("unknown", frozenset({Missing(), "jam"})), ["jam", None]),
        (Missing(), [None]),
        (Not(Interval(1, 3)), [3, "milk", "jam", None]),
    ],
    ids=str,
)
def test_a_value_matches_labels(value, matching_labels):
    assert [label for label in (1, 2, 3, "milk", "jam", None) if matches_label(value, label)] == matching_labels


@pytest.mark.parametrize("labels", [[0.1, 0.2, 0.3], [Decimal("0.1"), Decimal("0.2"), Decimal("0.3")]])
@pytest.mark.parametrize("closed_low", [False, True])
@pytest.mark.parametrize("closed_high", [False, True])
def test_an_interval_matches_the_labels_that_a_database_selects(labels, closed_low, closed_high):
    interval = Interval(0.1, 0.3, closed_low, closed_high)
    selected_ids = ra.Database.from_table({"x": labels}).where(ra.has(ra.item("x", interval))).ids
    assert selected_ids == [index for index, label in enumerate(labels) if interval.matches(label)]


def test_a_negation_holds_in_a_transaction_where_no_label_matches():
    transactions = [["tea", "jam"], ["jam"], []]
    assert [matches_transaction(DRINKS, labels) for labels in transactions] == [True, False, False]
    assert [matches_transaction(Not(DRINKS), labels) for labels in transactions] == [False, True, True]
    assert [matches_transaction(Missing(), labels) for labels in transactions] == [False, False, True]


def test_values_sort_by_kind_and_then_by_content():
    expected = [-1, 2.5, "a", ("a", 1), b"z", Interval(0, 1), Interval(0, 2), DRINKS, Missing(), Not(1), Not("a")]
    assert sorted(set(expected), key=get_label_sort_key) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Interval(1, 2, name="low"), "x=low"),
        (DRINKS, "x=drinks"),
        (Concept("GO:1", frozenset(), title="growth"), "x: growth"),
        (Not(Missing()), "not x is missing"),
    ],
    ids=str,
)
def test_a_value_formats_its_item(value, expected):
    assert value.format("x") == repr(ra.item("x", value)) == expected


@pytest.mark.parametrize("text", ["1 < x <= 2", "x >= 0.5 or missing", "not x < 3", "x is missing"])
def test_a_printed_item_is_parsed_back(text):
    assert repr(parse_printed_item(text)) == text
