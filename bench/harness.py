"""Data sets, timers and Markdown tables for the benchmarks."""

import gc
import multiprocessing
import os
import sys
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

ROOT = Path(__file__).parent.parent
MAX_RUN_COUNT = 100
MAX_REPEATED_SECONDS = 15

ALL_ITEMSETS = [  # data, minimum count, itemsets, sum of their counts
    ("retail", 5, 1_506_775, 12_957_044),
    ("T10I4D100K", 10, 411_365, 14_180_121),
    ("chess", 1438, 2_846_040, 4_655_499_700),
    ("mushroom", 406, 3_755_705, 2_111_225_256),
    ("bms1", 36, 461_521, 17_524_930),
]
RULES = [  # data, minimum count, minimum confidence, rules with one-item heads, with any head
    ("retail", 10, 0.5, 241_246, 1_052_430),
    ("T10I4D100K", 20, 0.8, 221_994, 1_680_399),
    ("chess", 2237, 0.95, 240_195, 1_070_131),
    ("groceries", 10, 0.8, 410, 413),
]


def get_data_path(name):
    """Return the path of `name` in the directory that RULEALG_DATA names."""
    if "RULEALG_DATA" not in os.environ:
        sys.exit("Set RULEALG_DATA to the directory of data sets; docs/performance.md lists them.")
    return Path(os.environ["RULEALG_DATA"], name)


@cache
def load_baskets(name):
    """Return a data set as Python lists."""
    if name == "groceries":
        lines = get_data_path("shops/groceries.csv").read_text().splitlines()
        return [[label.strip() for label in line.split(",")] for line in lines]
    lines = get_data_path(f"baskets/{name}.dat").read_text().splitlines()
    return [list(map(int, line.split())) for line in lines if line]


def load_onehot(name):
    """Return a data set as a sparse one-hot frame."""
    import pandas as pd
    from mlxtend.preprocessing import TransactionEncoder

    encoder = TransactionEncoder()
    matrix = encoder.fit_transform(load_baskets(name), sparse=True)
    return pd.DataFrame.sparse.from_spmatrix(matrix, columns=list(map(str, encoder.columns_)))


def time_call(call, prepare=tuple, duration=2.0):
    """Return the minimum time of `call` in seconds, and its result.

    After one warm-up run, the call repeats for at least half of `duration` seconds, unless the first run took longer
    than `MAX_REPEATED_SECONDS`. `prepare` returns new arguments for each run, and is not timed.
    """
    times = []
    while len(times) < MAX_RUN_COUNT and sum(times[1:]) < duration / 2 and sum(times[:1]) < MAX_REPEATED_SECONDS:
        result = None  # frees the previous result outside the timed section
        arguments = prepare()
        gc.collect(0)
        start = perf_counter()
        result = call(*arguments)
        times.append(perf_counter() - start)
    return min(times), result


def measure_peak_memory(prepare, *arguments):
    """Run the call that `prepare` returns in a new process. Return the bytes that it adds, and the process's peak."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measure_in_process, (prepare, arguments))


def _measure_in_process(prepare, arguments):
    call = prepare(*arguments)
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    initial_bytes = read_memory_status("self", "VmRSS")
    call()
    peak_bytes = read_memory_status("self", "VmHWM")
    return peak_bytes - initial_bytes, peak_bytes


def read_memory_status(process_id, field):
    """Return a field of a process's status in bytes: "VmRSS" is its resident memory, and "VmHWM" the peak of that."""
    status = Path(f"/proc/{process_id}/status").read_text()
    return 1024 * int(status.partition(f"{field}:")[2].split()[0])


def check_answer(actual, expected, description):
    if actual != expected:
        sys.exit(f"Wrong answer for {description}: expected {expected}; got {actual}.")


def format_duration(seconds):
    decimal_places = 0 if seconds >= 0.02 else 1 if seconds >= 0.002 else 3
    return f"{seconds * 1e3:,.{decimal_places}f} ms"


def format_ratio(ratio):
    decimal_places = 0 if ratio >= 20 else 1
    return f"{ratio:,.{decimal_places}f}x"


def format_megabytes(byte_count):
    return f"{byte_count / 1e6:,.0f} MB"


def print_heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_summary(title, ratios):
    mean = format_ratio(geometric_mean(ratios))
    print(f"\n{title}: geometric mean {mean}, minimum {format_ratio(min(ratios))}.", flush=True)
