"""The best k rules of each group, and aggregates, on a million rules: beside Polars."""

from functools import partial

import polars as pl

import rulealg as ra
from harness import check_answer, format_duration, format_ratio, load_baskets, print_heading, print_row, time_call
from rulealg import agg, head, lift

K = 3
DURATION_SECONDS = 0.5
WORKLOADS = [("retail", 10, 0.5), ("chess", 2237, 0.95)]  # data, minimum count, minimum confidence


def select_top_by_group(frame, key):
    """`top_k_by` is faster than a window over `rank`, or `sort` before `head`. It breaks ties arbitrarily."""
    rows = frame.lazy().select(key, "lift").with_row_index().group_by(key).agg(pl.col("index").top_k_by("lift", K))
    return frame[rows.select(pl.col("index").explode()).collect().to_series()]


def aggregate_by_group(frame, key):
    return frame.group_by(key).agg(n=pl.len(), best=pl.col("lift").max())


def time_best(call, *arguments):
    return time_call(partial(call, *arguments), duration=DURATION_SECONDS)


def compare_with_polars(name, rules):
    """Polars gets the lift computed in advance, and each side both as lists and as an integer id."""
    frame = rules.to_polars(["lift"])
    for side_name, side in zip(("body", "head"), rules.table.sides):
        frame = frame.with_columns(pl.Series(f"{side_name}_id", side))
    operations = {
        f"top({K}, lift)": (
            lambda side: rules.group_by(side).top(K, lift),
            select_top_by_group,
            lambda ours, peer: (sorted(ours.measure(lift)), sorted(peer["lift"])),
        ),
        "agg(count, max)": (
            lambda side: rules.group_by(side).agg(n=agg.count(), best=agg.max(lift)),
            aggregate_by_group,
            lambda ours, peer: (sorted(zip(ours["n"], ours["best"])), sorted(zip(peer["n"], peer["best"]))),
        ),
    }
    for side in (head, ra.body):
        for title, (run_ours, run_peer, get_answers) in operations.items():
            our_time, result = time_best(run_ours, side)
            cells = []
            for key in (f"{side}", f"{side}_id"):
                peer_time, expected = time_best(run_peer, frame, key)
                actual_answer, expected_answer = get_answers(result, expected)
                check_answer(actual_answer == expected_answer, True, f"{title} by {key}")
                cells.append(f"{format_duration(peer_time)} ({format_ratio(peer_time / our_time)})")
            group_count = len(rules.group_by(side))
            print_row(name, f"group_by({side}).{title}", f"{group_count:,}", format_duration(our_time), *cells)


def time_evaluation():
    print_heading("evaluate_recommendations on retail", "Rules", "Baskets", "Time", "Hit rate", "Of best-sellers")
    train, test = ra.Database.from_baskets(load_baskets("retail")).split(0.5, seed=0)
    rules = train.rules(min_count=5, min_confidence=0.05, head_size=1)
    duration, scores = time_best(rules.evaluate_recommendations, test)
    hit_rates = (f"{hit_rate:.3f}" for hit_rate in scores["hit_rate"])
    print_row(f"{len(rules):,}", f"{scores['baskets'][0]:,}", format_duration(duration), *hit_rates)


def main():
    print_heading("Groups of a million rules", "Data", "Operation", "Groups", "rulealg", "Polars", "Polars on ids")
    for name, min_count, min_confidence in WORKLOADS:
        db = ra.Database.from_baskets(load_baskets(name))
        compare_with_polars(name, db.rules(min_count=min_count, min_confidence=min_confidence))
    time_evaluation()
