"""A table with a planted subgroup, and a brute-force reference for subgroup discovery."""

import math
from fractions import Fraction
from itertools import combinations
from statistics import pstdev, stdev
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import strategies as st

import rulealg as ra
from rulealg import col, item, itemset

IS_BAD = col("y") == "bad"

_NOMINAL_COLUMNS = ("a", "b")
_NUMERIC_COLUMNS = ("x", "z")


@pytest.fixture(scope="module")
def planted_table():
    """Return 600 rows in which `a=p` with `x > 0` raises both the rate of `y=bad` and the mean of `pay`."""
    rng = np.random.default_rng(0)
    row_count = 600
    table = {name: rng.choice(list("pqrs"), row_count).tolist() for name in "abc"}
    table |= {name: rng.normal(size=row_count).round(2) for name in "xz"}
    is_planted = (np.array(table["a"]) == "p") & (table["x"] > 0)
    is_bad = rng.random(row_count) < 0.2 + 0.6 * is_planted
    table["y"] = np.where(is_bad, "bad", rng.choice(["good", "fair"], row_count))
    table["pay"] = (rng.lognormal(size=row_count) + 3 * is_planted).round(2)
    return table


@pytest.fixture(scope="module")
def planted_db(planted_table):
    """Return `planted_table` as a database."""
    return ra.Database.from_table(planted_table)


@st.composite
def small_tables(draw, target_values):
    """Draw the columns that `enumerate_subgroups` reads: a, b, x, z, the target y and the weights w."""
    row_count = draw(st.integers(2, 14))

    def draw_column(values):
        return draw(st.lists(st.sampled_from(values), min_size=row_count, max_size=row_count))

    return {
        "a": draw_column(["p", "q", "r", None]),
        "b": draw_column(["u", "v"]),
        "x": draw_column([1, 2, 3, 4]),
        "z": draw_column([0.5, 1.5, 2.5, None]),
        "y": [target_values[0], *draw_column(target_values)[1:]],
        "w": draw_column([1, 1, 2, 5]) if draw(st.booleans()) else [1] * row_count,
    }


def compute_custom_quality(counts):
    """Return a quality that is not built in."""
    return counts.positives**2 / (counts.count + counts.size)


class ReferenceSubgroup(NamedTuple):
    """The expected measures of one description."""

    quality: float
    covered_count: int


def enumerate_subgroups(table, quality, depth, min_count, direction, negations, redundant):
    """Return a `ReferenceSubgroup` for each description that `Database.subgroups` may report on a small table."""
    rows = {row for row, label in enumerate(table["y"]) if label is not None}
    target_values = [int(label == "bad") if isinstance(label, str) else label for label in table["y"]]
    cover_by_item = {}
    for column in (*_NOMINAL_COLUMNS, *_NUMERIC_COLUMNS):
        cover_by_item |= _compute_condition_covers(column, table[column], rows, negations)

    def compute_cover(items):
        return rows.intersection(*map(cover_by_item.get, items))

    def repeat_by_weight(cover):
        return [target_values[row] for row in cover for _ in range(table["w"][row])]

    subgroups = {}
    for size in range(1, depth + 1):
        for items in combinations(cover_by_item, size):
            cover = compute_cover(items)
            covered_values = repeat_by_weight(cover)
            columns = [condition.column for condition in items]
            has_two_intervals = any(columns.count(column) > 1 for column in _NUMERIC_COLUMNS)
            if has_two_intervals or len(covered_values) < min_count:
                continue
            if not redundant and cover in map(compute_cover, combinations(items, size - 1)):
                continue
            value = _compute_quality(quality, covered_values, repeat_by_weight(rows), size)
            if value is not None:
                directed_value = {"higher": value, "lower": -value, "both": abs(value)}[direction]
                subgroups[itemset(*items)] = ReferenceSubgroup(directed_value, len(covered_values))
    return subgroups


def _compute_condition_covers(column, values, rows, negations):
    """Return the subset of `rows` that each condition on `column` covers."""
    if column in _NOMINAL_COLUMNS:
        labels = sorted(set(values) - {None})
        covers = {item(column, label): {row for row in rows if values[row] == label} for label in labels}
        negatable_items = list(covers) if len(labels) != 2 else []
    else:
        present_rows = {row for row in rows if values[row] is not None}
        edges = [-math.inf, *sorted({values[row] for row in present_rows})[1:], math.inf]
        covers = {
            item(column, ra.Interval(low, high)): {row for row in present_rows if low <= values[row] < high}
            for low, high in combinations(edges, 2)
            if (low, high) != (-math.inf, math.inf)
        }
        negatable_items = [interval for interval in covers if math.isfinite(interval.value.low + interval.value.high)]
    if any(values[row] is None for row in rows):  # a missing value makes every negation a new condition
        negatable_items = list(covers)
    if negations:
        covers |= {~condition: rows - covers[condition] for condition in negatable_items}
    return covers


def _compute_quality(quality, covered_values, all_values, size):
    """Return `quality` from the target's values in the subgroup and in all the rows, or None if it is undefined."""
    count = len(covered_values)
    n = len(all_values)
    total = sum(covered_values)
    mean = Fraction(total, count)
    overall_mean = Fraction(sum(all_values), n)
    shift = mean - overall_mean
    formulas = {
        "wracc": lambda: shift * count / n,
        "lift": lambda: mean / overall_mean,
        "precision": lambda: mean,
        "binomial": lambda: math.sqrt(count) * shift,
        "chi_squared": lambda: shift * abs(shift) * count * n / ((n - count) * overall_mean * (1 - overall_mean)),
        "mean": lambda: math.sqrt(count) * shift,
        "z": lambda: math.sqrt(count) * float(shift) / pstdev(all_values),
        "t": lambda: math.sqrt(count) * float(shift) / (stdev(covered_values) if count > 1 else 0),
        "jaccard": lambda: Fraction(total, count + sum(all_values) - total),
        compute_custom_quality: lambda: Fraction(total**2, count + size),
    }
    try:
        return float(formulas[quality]())
    except ZeroDivisionError:
        return None
