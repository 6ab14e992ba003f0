"""The combinators: beside nested SQL and pandas, and on a million rules."""

from functools import partial

import duckdb
import pandas as pd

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
from itemsets import prepare_pyfim

MAXIMAL_BODIES = """
    SELECT count(*) FROM rules r WHERE NOT EXISTS (
        SELECT 1 FROM rules o WHERE o.head = r.head AND o.body <> r.body AND NOT EXISTS (
            SELECT 1 FROM bodies a WHERE a.body = r.body AND NOT EXISTS (
                SELECT 1 FROM bodies b WHERE b.body = o.body AND b.item = a.item)))
"""

OPERATIONS = {
    "where(body_contains(x))": lambda rules, db: rules.where(ra.body_contains(db.describe().most_frequent[0][0])),
    "where(lift > 1.01)": lambda rules, db: rules.where(ra.lift > 1.01),
    "body_size(2)": lambda rules, db: rules.body_size(2),
    "sort(lift)": lambda rules, db: rules.sort("lift"),
    "top(10)": lambda rules, db: rules.top(10),
    "maximal_body()": lambda rules, db: rules.maximal_body(),
    "minimal_body()": lambda rules, db: rules.minimal_body(),
    "non_redundant()": lambda rules, db: rules.non_redundant(),
    "significant()": lambda rules, db: rules.significant(),
    "one_per_itemset()": lambda rules, db: rules.one_per_itemset(),
    "a & b": lambda rules, db: rules & rules[::2],
    "a - b": lambda rules, db: rules - rules[::2],
    "union": lambda rules, db: rules[::2] | rules,
    "a ^ b": lambda rules, db: rules[::2] ^ rules,
    "on(db)": lambda rules, db: rules.on(db),
    "matched_by(db)": lambda rules, db: rules.matched_by(db),
    "satisfied_by(db)": lambda rules, db: rules.satisfied_by(db),
    "violated_by(db)": lambda rules, db: rules.violated_by(db),
    "violated_by(db, all)": lambda rules, db: rules.violated_by(db, "all"),
    "unexplained_in(db)": lambda rules, db: rules.unexplained_in(db),
    "to_pandas()": lambda rules, db: rules.to_pandas(),
    "to_polars()": lambda rules, db: rules.to_polars(),
}


def load_into_duckdb(frame):
    """Return a connection that holds the rules of `frame` as normalised tables."""
    bodies, distinct_bodies = pd.factorize(frame["body"])
    heads, _ = pd.factorize(frame["head"])
    items = pd.DataFrame({"body": range(len(distinct_bodies)), "item": distinct_bodies}).explode("item")
    connection = duckdb.connect()
    connection.from_df(pd.DataFrame({"body": bodies, "head": heads})).create("rules")
    connection.from_df(items.assign(item=pd.factorize(items["item"])[0])).create("bodies")
    return connection


def compare_with_sql_and_pandas():
    print_heading("Algebra on groceries", "Rules", "Operation", "Peer", "rulealg", "Ratio")
    db = ra.Database.from_baskets(load_baskets("groceries"))
    for min_count, min_confidence, yogurt_rule_count in ((10, 0.5, 1264), (5, 0.3, 22_160)):
        rules = db.rules(min_count=min_count, min_confidence=min_confidence)
        frame = rules.to_pandas()
        if len(rules) < 10_000:  # the query takes minutes on more
            sql = load_into_duckdb(frame)
            peer_time, [(expected,)] = time_call(lambda sql=sql: sql.execute(MAXIMAL_BODIES).fetchall())
            our_time, result = time_call(rules.maximal_body)
            check_answer((len(result), expected), (3989, 3989), "maximal_body")
            print_row(
                f"{len(rules):,}",
                "maximal_body()",
                f"{format_duration(peer_time)} (nested SQL, DuckDB)",
                format_duration(our_time),
                format_ratio(peer_time / our_time),
            )
        frame["body"] = frame["body"].map(frozenset)
        peer_time, expected = time_call(lambda frame=frame: frame[frame["body"].apply(lambda body: "yogurt" in body)])
        our_time, result = time_call(lambda rules=rules: rules.where(ra.body_contains("yogurt")))
        check_answer((len(result), len(expected)), (yogurt_rule_count, yogurt_rule_count), "body_contains")
        print_row(
            f"{len(rules):,}",
            "where(body_contains(x))",
            f"{format_duration(peer_time)} (pandas lambda)",
            format_duration(our_time),
            format_ratio(peer_time / our_time),
        )


def time_operations():
    """Each run gets newly mined rules, and the same transactions as a new database, so that nothing is cached."""

    def mine_new_rules(name, min_count, min_confidence):
        rules = ra.Database.from_baskets(load_baskets(name)).rules(min_count=min_count, min_confidence=min_confidence)
        return rules, ra.Database.from_baskets(load_baskets(name))

    pyfim_time = min(time_call(prepare_pyfim(algorithm, "retail", 5))[0] for algorithm in ("eclat", "fpgrowth"))
    workloads = [workload for workload in RULES if workload[-1] > 1e6]
    titles = (f"{workload[0]} ({workload[-1]:,})" for workload in workloads)
    print_heading(
        f"A million rules, where PyFIM mines retail in {format_duration(pyfim_time)}",
        "Operation",
        *titles,
        "Worst share of that",
    )
    for title, operation in OPERATIONS.items():
        times = [
            time_call(operation, partial(mine_new_rules, *workload[:3]), duration=0.002)[0] for workload in workloads
        ]
        print_row(title, *map(format_duration, times), f"{max(times) / pyfim_time:.0%}")


def main():
    compare_with_sql_and_pandas()
    time_operations()
