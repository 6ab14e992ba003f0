"""Subgroups beside pysubgroup and pysubdisc. RULEALG_PYSUBGROUP is a Python that has both."""

import json
import os
import subprocess
from functools import cache
from tempfile import NamedTemporaryFile

import numpy as np
import pandas as pd

import rulealg as ra
from harness import (
    ROOT,
    check_answer,
    format_duration,
    format_ratio,
    get_data_path,
    measure_peak_memory,
    print_heading,
    print_row,
    print_summary,
    time_call,
)

PEER_TIMEOUT_SECONDS = 20  # after which a peer is stopped and counts as having taken that long

TABLES = [  # file, target, class
    ("credit-g-nominal", "class", "bad"),
    ("adult-nominal", "class", ">50K"),
    ("credit-g-nominal-numtarget", "credit_amount", None),
    ("adult-nominal-numtarget", "hours-per-week", None),
]
SEARCHES = [(3, 10, 0), (4, 10, 0), (4, 10, 20), (4, 10, 100), (5, 1000, 0)]  # depth, top, beam
WITH_INTERVALS = [
    (("credit-g", "class", "bad"), (3, 10, 0)),
    (("credit-g", "credit_amount", None), (3, 10, 0)),
    (("adult", "class", ">50K"), (3, 10, 0)),
    (("adult", "class", ">50K"), (4, 10, 20)),
]


@cache
def load_table(name):
    if name == "credit-g":
        return ra.read_arff(get_data_path("tables/credit-g.arff")).to_pandas()
    if name == "adult":
        names = load_table("adult-nominal").columns
        return pd.read_csv(get_data_path("tables/adult.data"), names=names, header=0, skipinitialspace=True)
    return pd.read_csv(get_data_path(f"tables/{name}.csv"))


def run_peer(name, frame, job):
    """Return a peer's time, and the qualities of its results, or None if it timed out."""
    with NamedTemporaryFile(suffix=".csv") as file:
        frame.to_csv(file.name, index=False)
        command = [os.environ["RULEALG_PYSUBGROUP"], ROOT / "bench/peers/run_subgroups.py"]
        job_json = json.dumps(job | {"peer": name, "file": file.name}).encode()
        try:
            output = subprocess.check_output(
                command, input=job_json, timeout=PEER_TIMEOUT_SECONDS + 3, stderr=subprocess.DEVNULL
            )
        except subprocess.TimeoutExpired:
            return PEER_TIMEOUT_SECONDS, None
        return json.loads(output.splitlines()[-1])


def compare_search(name, target, label, depth, top, beam):
    """Return the speed-up. All get the same frame, with nominal columns as integer codes, and the same conditions."""
    raw = load_table(name)
    nominal = [column for column in raw if not pd.api.types.is_numeric_dtype(raw[column])]
    frame = raw.assign(**{column: pd.factorize(raw[column])[0] for column in nominal})
    label = label and int(frame[target][raw[target] == label].iloc[0])
    numeric = [column for column in frame if column not in (*nominal, target)]
    check_answer(bool(numeric), "nominal" not in name, f"whether {name} has numeric columns")
    options = {"depth": depth, "top": top, "redundant": True, "bins": None} | (
        {"search": "beam", "beam": beam} if beam else {}
    )

    def search_with_rulealg(**overrides):
        db = ra.Database.from_table(frame)
        db = db.discretize(numeric, bins=10) if numeric else db
        return db.subgroups(target if label is None else ra.col(target) == label, **options | overrides)

    our_time, result = time_call(search_with_rulealg, duration=0.6)
    conditions = [
        item for subgroup in search_with_rulealg(depth=1, top=None, search="exact") for item in subgroup.description
    ]
    intervals = [(item.column, item.value.low, item.value.high) for item in conditions if item.column in numeric]
    job = {"target": target, "label": label, "depth": depth, "top": top, "beam": beam, "intervals": intervals}
    job["nominal"] = [column for column in nominal if column != target]
    # pysubdisc cuts its own intervals, and its exhaustive search has no bound: it is 10 to 400 times the slower there.
    peers = ["pysubgroup", "pysubdisc"] if beam and not numeric else ["pysubgroup"]
    results = {peer: run_peer(peer, frame, job) for peer in peers}
    if not beam and (qualities := results["pysubgroup"][1]):
        compared = slice(1 if numeric else None)  # it also joins two intervals of one column
        check_answer(bool(np.allclose(result.measure("quality")[compared], qualities[compared])), True, name)
    fastest_peer = min(results, key=lambda peer: results[peer][0])
    peer_time, peer_qualities = results[fastest_peer]
    prefix = "over " if peer_qualities is None else ""
    search = f"{f'beam {beam}' if beam else 'exact'}, depth {depth}"
    if top != 10:
        search += f", top {top:,}"
    print_row(
        f"{name}, {target}",
        search,
        format_duration(our_time),
        f"{prefix}{format_duration(peer_time)} ({fastest_peer})",
        prefix + format_ratio(peer_time / our_time),
    )
    return peer_time / our_time


def generate_mixed_table(rows, signal):
    """Return 15 numeric and 15 nominal columns, and a class whose probability two of them raise by `signal`."""
    random = np.random.default_rng(0)
    columns = {f"x{i}": random.normal(size=rows) for i in range(15)}
    columns |= {
        f"c{i}": pd.Categorical.from_codes(random.integers(0, 2 + i, rows), list("abcdefghijklmnop")) for i in range(15)
    }
    planted = (columns["x3"] > 0.5) & (columns["c1"] == "a")
    return pd.DataFrame(columns | {"y": random.random(rows) < 0.2 + signal * planted}, copy=False)


def prepare_large_search(rows, signal):
    frame = generate_mixed_table(rows, signal)
    ra.Database.from_table(frame[:999]).subgroups("y")
    return lambda: ra.Database.from_table(frame).subgroups(ra.col("y") == True)  # noqa: E712


def compare_with_peers(workloads):
    print_heading("Subgroups", "Data, target", "Search", "rulealg", "Faster peer", "Times faster")
    print_summary("Subgroups", [compare_search(*data, *search) for data, search in workloads])


def measure_scaling():
    print_heading("30 mixed columns at depth 3", "Rows", "Class", "Time", "Peak memory of the process")
    for signal, kind in ((0.6, "planted"), (0, "pure noise")):
        for rows in (100_000, 1_000_000):
            our_time, _ = time_call(prepare_large_search(rows, signal), duration=0.1)
            print_row(
                f"{rows:,}",
                kind,
                format_duration(our_time),
                f"{measure_peak_memory(prepare_large_search, rows, signal)[1] / 1e6:,.0f} MB",
            )


def main():
    compare_with_peers([(data, search) for data in TABLES for search in SEARCHES] + WITH_INTERVALS)
    measure_scaling()
