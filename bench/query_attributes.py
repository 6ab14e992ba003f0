"""Constraints on item attributes inside `where=`, beside mining everything and filtering afterwards."""

from functools import partial

import numpy as np

import rulealg as ra
from harness import check_answer, format_duration, format_ratio, load_baskets, print_heading, print_row, time_call
from rulealg import body, col, head, items

DEPARTMENT_COUNT = 300
MAX_PRICE = 100

WORKLOADS = [  # data, the mining method, its arguments, and constraints that keep about 1% of the result
    (
        "T10I4D100K",
        "rules",
        {"min_count": 20, "min_confidence": 0.8},
        [
            items.all(col("price") < 55),
            items.max("price") <= 55,
            items.any(col("department") == 1),
            body.any(col("department") == 1),
            head.any(col("department") == 1),
            head.all(col("department") < 12),
            body.all(col("price") < 15),
            items.sum("price") <= 140,
        ],
    ),
    (
        "retail",
        "rules",
        {"min_count": 10, "min_confidence": 0.5},
        [items.all(col("price") < 55), body.any(col("department") == 1), items.sum("price") <= 90],
    ),
    (
        "mushroom",
        "rules",
        {"min_count": 1700, "min_confidence": 0.8},
        [
            items.all(col("price") < 78),
            head.all(col("department") < 30),
            body.all(col("price") < 30),
            items.sum("price") <= 235,
        ],
    ),
    (
        "retail",
        "itemsets",
        {"min_count": 5},
        [items.all(col("price") < 25), items.any(col("department") == 1), items.sum("price") <= 40],
    ),
]


def load_database(name):
    """Return a data set in which each item has a random department and price."""
    db = ra.Database.from_baskets(load_baskets(name))
    labels = [item.value for item in db.items]
    rng = np.random.default_rng(0)
    table = {
        "item": labels,
        "department": rng.integers(DEPARTMENT_COUNT, size=len(labels)),
        "price": rng.integers(1, 100 * MAX_PRICE, size=len(labels)) / 100,
    }
    return db.with_attributes(table, on="item")


def filter_afterwards(mine, predicate):
    return mine().where(predicate)


def main():
    print_heading("Constraints on attributes", "Patterns", "where=", "Kept", "Filtering", "Pruning", "Ratio")
    for name, method, arguments, predicates in WORKLOADS:
        mine = partial(getattr(load_database(name), method), **arguments)
        pattern_count = len(mine())
        for predicate in predicates:
            filter_time, expected = time_call(partial(filter_afterwards, mine, predicate), duration=0.5)
            prune_time, actual = time_call(partial(mine, where=predicate), duration=0.2)
            check_answer(actual == expected, True, repr(predicate))
            print_row(
                f"{pattern_count:,} {method} of {name}",
                f"`{predicate}`",
                f"{len(actual) / pattern_count:.1%}",
                format_duration(filter_time),
                format_duration(prune_time),
                format_ratio(filter_time / prune_time),
            )
