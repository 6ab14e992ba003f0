"""Hypothesis strategies for class rules, a row-by-row reference for applying them, and seeded training tables."""

from functools import partial
from math import inf

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import rulealg as ra
from rulealg import Interval, Missing, Not, Term, item, itemset

CLASSES = ["p", "q", "r"]
_NUMBERS = [0, 0.1, 1, 2.5, inf, None]
ALL_ROWS = [
    {"u": u, "v": v, "w": w} for u in [*_NUMBERS, -inf, 0.5, 2] for v in [*_NUMBERS, 1.5] for w in ["a", "b", "c", None]
]

_TREE_MODELS = {
    "tree": DecisionTreeClassifier,
    "random tree": ExtraTreeClassifier,
    "forest": partial(RandomForestClassifier, 5),
    "extra trees": partial(ExtraTreesClassifier, 5),
}
parametrize_tree_model = pytest.mark.parametrize("create_model", _TREE_MODELS.values(), ids=_TREE_MODELS)


@st.composite
def _draw_intervals(draw):
    low, high = sorted([draw(st.sampled_from([-inf, 0, 0.1, 1])), draw(st.sampled_from([0.1, 1, 2, inf]))])
    return Interval(low, high, draw(st.booleans()), draw(st.booleans()), or_missing=draw(st.booleans()))


_positive_items = st.one_of(
    st.builds(item, st.sampled_from("uv"), _draw_intervals() | st.sampled_from([Missing(), 1, 0.1])),
    st.builds(item, st.just("w"), st.sampled_from(["a", "b", "z", Missing(), Term("ac", frozenset("ac"))])),
)
_items = _positive_items | _positive_items.map(lambda positive_item: ~positive_item)
_bodies = st.lists(_items, min_size=1, max_size=3).map(itemset)
_heads = st.sampled_from(CLASSES).map(lambda label: itemset(item("y", label)))


@st.composite
def draw_rules_and_rows(draw):
    """Generate rules for the column "y" that are counted on some of `ALL_ROWS`, and those rows with their classes."""
    rows = [ALL_ROWS[0], *draw(st.lists(st.sampled_from(ALL_ROWS), min_size=2, max_size=25))]
    extra_count = len(rows) - len(CLASSES)
    labels = CLASSES + draw(st.lists(st.sampled_from(CLASSES), min_size=extra_count, max_size=extra_count))
    rows = [row | {"y": label} for row, label in zip(rows, labels)]
    rules = draw(st.lists(st.builds(ra.Rule, _bodies, _heads), min_size=1, max_size=7))
    return ra.Rules.of(rules, ra.Database.from_table(pd.DataFrame(rows)), strict=False), rows


class_rules = draw_rules_and_rows().map(lambda rules_and_rows: rules_and_rows[0])


def is_passing(test, value):
    """Return whether `value`, which is None if it is missing, passes the value of an item."""
    if isinstance(test, Not):
        return not is_passing(test.value, value)
    if value is None:
        return test == Missing() or getattr(test, "or_missing", False)
    if isinstance(test, Interval):
        is_above_low = test.low < value or (test.closed_low and test.low == value)
        return is_above_low and (value < test.high or (test.closed_high and test.high == value))
    return value in test.members if isinstance(test, Term) else test == value


def list_fired_rules(rules, row):
    """Return the rules whose body holds in `row`, a dict of values by column."""
    return [rule for rule in rules if all(is_passing(test.value, row[test.column]) for test in rule.body)]


def get_head_label(rule):
    """Return the class of a rule."""
    (head_item,) = rule.head
    return head_item.value


def make_weather_rules():
    """Return two overlapping rules that leave rows 2 and 8 uncovered, and their table."""
    table = {"sky": list("sssrrrooo"), "wind": [1, 5, 9, 1, 5, 9, 1, 5, 9], "play": list("yynnnnyyy")}
    rules = [
        itemset(item("sky", "r")) >> itemset(item("play", "n")),
        itemset(item("wind", Interval(high=6))) >> itemset(item("play", "y")),
    ]
    return ra.Rules.of(rules, ra.Database.from_table(table)), pd.DataFrame(table)


def make_mixed_table(row_count=1500, seed=0):
    """Return a frame and three classes, which depend on text, on a number and on whether that number is missing."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(row_count) < 0.1, np.nan, rng.integers(18, 80, row_count)),
            "town": rng.choice(["Ayr", "Bath", "Cork", None], row_count),
            "member": rng.random(row_count) < 0.5,
            "noise": rng.normal(size=row_count),
            "id": [f"n{index}" for index in range(row_count)],
        }
    )
    y = np.select([X.age.isna(), (X.age >= 50) & (X.town != "Bath")], ["unknown", "senior"], "other")
    return X, pd.Series(y, name="group")
