"""Strategies for small tables and provisos, and a reference that evaluates a proviso on every choice of rows."""

import operator
from collections.abc import Callable
from itertools import product
from statistics import mean
from typing import NamedTuple

from hypothesis import strategies as st

import rulealg as ra
from rulealg import agg, body_col, col, has, head_col
from tests.helpers import reference


class Purchase(NamedTuple):
    """A row of the test tables. `t` is the key of its transaction."""

    t: int
    item: str
    day: int
    price: int | None


class ProvisoClause(NamedTuple):
    """One clause as an argument of `rules`, as MINE RULE text, and as a plain Python predicate."""

    argument: object
    sql: str
    predicate: Callable | None


COLUMNS = Purchase._fields
BODY_PRICE = body_col("price")
HEAD_PRICE = head_col("price")

# Two of the three transactions buy "a" on an earlier day than "b".
PURCHASE_ROWS = [
    (1, "a", 1, 3),
    (1, "b", 2, 1),
    (2, "b", 1, 1),
    (2, "a", 2, 3),
    (3, "a", 1, 3),
    (3, "b", 3, 1),
    (3, "c", 3, 2),
]
HEAD_ON_LATER_DAY = {"cluster_by": "day", "cluster_having": body_col("day") < head_col("day")}


def _list_prices(rows):
    return [row.price for row in rows if row.price is not None]


def _compare_prices(compare):
    """Return a predicate on a body row and a head row that is false if either price is missing."""
    return lambda body, head: None not in (body.price, head.price) and compare(body.price, head.price)


def _has_max_price_reaching_mean(body_rows, head_rows):
    body_prices = _list_prices(body_rows)
    head_prices = _list_prices(head_rows)
    return bool(body_prices and head_prices) and max(body_prices) >= mean(head_prices)


# The predicates take the rows of a transaction.
_HAVING_CLAUSES = [
    ProvisoClause(None, "", lambda rows: True),
    ProvisoClause(agg.count() <= 5, "HAVING COUNT(*) <= 5", lambda rows: len(rows) <= 5),
    ProvisoClause(agg.sum("price") > 6, "HAVING NOT SUM(price) <= 6", lambda rows: sum(_list_prices(rows)) > 6),
    ProvisoClause(
        (agg.n_unique("day") > 1) & (col("t") != 2),
        "HAVING COUNT(DISTINCT day) > 1 AND t <> 2",
        lambda rows: len({row.day for row in rows}) > 1 and rows[0].t != 2,
    ),
    ProvisoClause(
        has("a"),
        "HAVING MAX(CASE WHEN item = 'a' THEN 1 ELSE 0 END) = 1",
        lambda rows: any(row.item == "a" for row in rows),
    ),
]

# The predicates take a body row and a head row.
_CONDITION_CLAUSES = [
    ProvisoClause(None, "", lambda body, head: True),
    ProvisoClause(BODY_PRICE > HEAD_PRICE, "WHERE BODY.price > HEAD.price", _compare_prices(operator.gt)),
    ProvisoClause(BODY_PRICE == HEAD_PRICE, "WHERE NOT (BODY.price <> HEAD.price)", _compare_prices(operator.eq)),
    ProvisoClause(BODY_PRICE != HEAD_PRICE, "WHERE BODY.price <> HEAD.price", _compare_prices(operator.ne)),
    ProvisoClause(
        (BODY_PRICE >= 2) & (HEAD_PRICE < 4),
        "WHERE BODY.price >= 2 AND HEAD.price NOT IN (4, 5)",
        _compare_prices(lambda body_price, head_price: body_price >= 2 and head_price < 4),
    ),
    ProvisoClause(
        (BODY_PRICE - HEAD_PRICE).between(-1, 1),
        "WHERE ABS(BODY.price - HEAD.price) BETWEEN 0 AND 1",
        _compare_prices(lambda body_price, head_price: abs(body_price - head_price) <= 1),
    ),
    ProvisoClause(
        BODY_PRICE.is_null() | (body_col("day") < HEAD_PRICE),
        "WHERE BODY.price IS NULL OR BODY.day < HEAD.price",
        lambda body, head: body.price is None or body.day < (head.price or 0),
    ),
    ProvisoClause(
        (head_col("item") != "d") & ~BODY_PRICE.is_null(),
        "WHERE HEAD.item NOT LIKE 'd%' AND BODY.price IS NOT NULL",
        lambda body, head: head.item != "d" and body.price is not None,
    ),
]

# The arguments are dicts of keywords. The predicates take the rows of a body cluster and of a head cluster.
_CLUSTER_CLAUSES = [
    ProvisoClause({}, "", None),
    ProvisoClause({"cluster_by": "day"}, "CLUSTER BY day", lambda body_rows, head_rows: True),
    ProvisoClause(
        HEAD_ON_LATER_DAY,
        "CLUSTER BY day HAVING BODY.day < HEAD.day",
        lambda body_rows, head_rows: body_rows[0].day < head_rows[0].day,
    ),
    ProvisoClause(
        {"cluster_by": "day", "cluster_having": agg.max(BODY_PRICE) >= agg.mean(HEAD_PRICE)},
        "CLUSTER BY day HAVING MAX(BODY.price) >= AVG(HEAD.price)",
        _has_max_price_reaching_mean,
    ),
]

purchase_tables = st.lists(
    st.tuples(st.integers(1, 3), st.sampled_from("abcd"), st.integers(1, 3), st.sampled_from([1, 2, 3, 4, None])),
    min_size=4,
    max_size=18,
)
proviso_clauses = st.tuples(*map(st.sampled_from, (_HAVING_CLAUSES, _CONDITION_CLAUSES, _CLUSTER_CLAUSES)))


def get_rule_arguments(clauses):
    """Return the keywords of `rules` for three clauses that `proviso_clauses` drew."""
    having, condition, clusters = clauses
    return {"having": having.argument, "condition": condition.argument, **clusters.argument}


def transpose_rows(rows):
    """Return (t, item, day, price) tuples as a dict of columns."""
    return dict(zip(COLUMNS, map(list, zip(*rows))))


def make_purchase_database(rows):
    """Return the database of (t, item, day, price) tuples, grouped by t."""
    return ra.Database.from_table(transpose_rows(rows), "t", "item")


def _iter_row_choices(items, cluster):
    """Yield each way to choose a row of `cluster` for each of `items`."""
    return product(*([row for row in cluster if row.item == item] for item in items))


class ReferenceProvisoMiner:
    """Evaluates rules under three clauses that `proviso_clauses` drew, by exhaustive search."""

    def __init__(self, rows, clauses):
        having, condition, clusters = clauses
        self._is_row_pair_allowed = condition.predicate
        self._is_cluster_pair_allowed = clusters.predicate
        purchases = list(map(Purchase._make, rows))
        self._clusters_by_key = {}
        for key in {row.t for row in purchases}:
            transaction = [row for row in purchases if row.t == key]
            if not having.predicate(transaction):
                continue
            if clusters.predicate is None:
                self._clusters_by_key[key] = [transaction]
            else:
                days = {row.day for row in transaction}
                self._clusters_by_key[key] = [[row for row in transaction if row.day == day] for day in days]

    def find_containing_keys(self, items):
        """Return the keys of the transactions with a cluster that contains all `items`."""
        return {
            key
            for key, clusters in self._clusters_by_key.items()
            if any(items <= {row.item for row in cluster} for cluster in clusters)
        }

    def find_satisfying_keys(self, body, head):
        """Return the keys of the transactions in which the rule holds."""
        return {
            key
            for key, clusters in self._clusters_by_key.items()
            if any(self._is_satisfied(body, head, *cluster_pair) for cluster_pair in product(clusters, repeat=2))
        }

    def _is_satisfied(self, body, head, body_cluster, head_cluster):
        """Return whether the clusters may be paired, and have rows for the items that satisfy the condition."""
        if self._is_cluster_pair_allowed and not self._is_cluster_pair_allowed(body_cluster, head_cluster):
            return False
        return any(
            all(self._is_row_pair_allowed(*row_pair) for row_pair in product(body_rows, head_rows))
            for body_rows in _iter_row_choices(body, body_cluster)
            for head_rows in _iter_row_choices(head, head_cluster)
        )

    def count_rule(self, body, head):
        """Return the counts of the rule, of its body and of its head."""
        rule_count = len(self.find_satisfying_keys(body, head))
        return rule_count, len(self.find_containing_keys(body)), len(self.find_containing_keys(head))

    def mine_rules(self, min_count=1, min_confidence=0):
        """Return {(body, head): (count, body count, head count)} for the rules that reach the thresholds."""
        counts_by_rule = {}
        for body, head in product(reference.list_subsets("abcd"), repeat=2):
            if body & head:
                continue
            count, body_count, head_count = self.count_rule(body, head)
            if count >= min_count and count / body_count >= min_confidence:
                counts_by_rule[body, head] = count, body_count, head_count
        return counts_by_rule
