"""Subqueries and joins: beside the built-in prunings, DuckDB and Polars."""

from functools import partial

import duckdb
import polars as pl

import rulealg as ra
from harness import (
    RULES,
    check_answer,
    format_duration,
    format_ratio,
    load_baskets,
    print_heading,
    print_row,
    time_call,
)
from rulealg import body, exists, head, other

SAME_HEAD = other.head == head
PRUNINGS = {
    "maximal_body": SAME_HEAD & (other.body > body),
    "minimal_body": SAME_HEAD & (other.body < body),
    "non_redundant": SAME_HEAD & (other.body < body) & (other.confidence >= ra.confidence),
}

# The pairs with one head in which the second body is a proper subset of the first. The rarest item of the subset is
# part of the key; with only the head as the key, the query takes minutes.
CONTAINMENT_QUERY = """
    SELECT count(*) FROM (SELECT head, size, items, unnest(items) AS item FROM rules) r JOIN rules o
    ON o.head = r.head AND o.items[1] = r.item AND o.size < r.size WHERE list_has_all(r.items, o.items)
"""


def mine_rules(name, min_count, min_confidence):
    return ra.Database.from_baskets(load_baskets(name)).rules(min_count=min_count, min_confidence=min_confidence)


def compare_with_prunings(rules_by_name):
    print_heading("A hand-written exists", "Rules", "Pruning", "Built in", "exists", "Ratio")
    for name, rules in rules_by_name.items():
        for method, predicate in PRUNINGS.items():
            built_in_time, expected = time_call(getattr(rules, method), duration=0.1)
            our_time, result = time_call(partial(rules.where, ~exists(rules, predicate)), duration=0.1)
            check_answer(len(result), len(expected), method)
            times = map(format_duration, (built_in_time, our_time))
            print_row(f"{name} ({len(rules):,})", method, *times, format_ratio(our_time / built_in_time))


def load_into_duckdb(rules):
    """Return a connection with integer heads, and bodies as lists of integers with the rarest item first."""
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.register("frame", rules.to_polars([]).with_row_index("id"))
    connection.execute("""
        CREATE TABLE labels AS SELECT id, dense_rank() OVER (ORDER BY head)::INT AS head, len(body)::INT AS size,
            unnest(body) AS label FROM frame;
        CREATE TABLE members AS SELECT id, head, size, item FROM labels JOIN (
            SELECT label, row_number() OVER (ORDER BY count(*))::INT AS item FROM labels GROUP BY label) USING (label);
        CREATE TABLE rules AS SELECT id, head, size, list(item ORDER BY item) AS items FROM members GROUP BY ALL;
    """)
    return connection


def compare_with_duckdb():
    rules = mine_rules("groceries", 5, 0.3)
    title = f"A containment join of {len(rules):,} rules, a size that SQL finishes in seconds"
    print_heading(title, "SQL", "DuckDB", "rulealg", "Ratio")
    our_time, pairs = time_call(partial(rules.join, rules, PRUNINGS["minimal_body"]), duration=0.4)
    connection = load_into_duckdb(rules)
    peer_time, [(expected,)] = time_call(lambda: connection.execute(CONTAINMENT_QUERY).fetchall(), duration=1e-9)
    check_answer((len(pairs), expected), (373_412, 373_412), "the containment join")
    times = map(format_duration, (peer_time, our_time))
    print_row("rarest item, then list_has_all", *times, format_ratio(peer_time / our_time))


def join_in_polars(frame, left_on, right_on, how, encode):
    keys = frame.select("id", encode(pl.col("body")), encode(pl.col("head"))).lazy()
    return keys.join(keys, left_on=left_on, right_on=right_on, how=how).select(pl.selectors.starts_with("id")).collect()


def compare_with_polars(name, rules):
    print_heading(f"Equality joins of {len(rules):,} rules of {name}", "Join", "Polars", "rulealg", "Ratio")
    frame = rules.to_polars([]).with_row_index("id")
    encodings = {"lists": lambda column: column, "hashes of lists": lambda column: column.hash()}
    cases = {
        "exists, body and head swapped": (
            partial(rules.where, exists(rules, (other.body == head) & (other.head == body))),
            partial(join_in_polars, frame, ["head", "body"], ["body", "head"], "semi"),
        ),
        "exists, other.body == head": (
            partial(rules.where, exists(rules, other.body == head)),
            partial(join_in_polars, frame, "head", "body", "semi"),
        ),
        "join, body and head swapped": (
            partial(rules.join, rules, (other.body == head) & (other.head == body)),
            partial(join_in_polars, frame, ["head", "body"], ["body", "head"], "inner"),
        ),
    }
    for title, (our_call, peer_call) in cases.items():
        our_time, result = time_call(our_call, duration=0.2)
        peer_times = {}
        for encoding, encode in encodings.items():
            peer_times[encoding], expected = time_call(partial(peer_call, encode), duration=1e-9)
            check_answer(len(result), len(expected), title)
        encoding = min(peer_times, key=peer_times.get)
        peer_text = f"{format_duration(peer_times[encoding])} ({encoding})"
        print_row(title, peer_text, format_duration(our_time), format_ratio(peer_times[encoding] / our_time))


def main():
    rules_by_name = {workload[0]: mine_rules(*workload[:3]) for workload in RULES if workload[-1] > 1e6}
    compare_with_prunings(rules_by_name)
    compare_with_duckdb()
    compare_with_polars("retail", rules_by_name["retail"])
