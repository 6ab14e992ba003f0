"""Importing, compiling, and the time of a tiny query."""

import os
import subprocess
import sys
from compileall import compile_dir
from functools import partial
from tempfile import TemporaryDirectory
from time import perf_counter

import rulealg as ra
from harness import ROOT, check_answer, format_duration, print_heading, print_row, time_call


def run_python(*arguments, **variables):
    subprocess.run([sys.executable, *arguments], env=os.environ | variables, check=True, capture_output=True)


def main():
    print_heading("Start-up", "What", "Time")
    interpreter_time = time_call(partial(run_python, "-c", "pass"))[0]
    compile_dir(ROOT / "rulealg", quiet=1)  # as an install does
    for code in ("import numpy", "import rulealg", "from rulealg import Database", "from rulealg import *"):
        print_row(
            f"`{code}`", format_duration(time_call(partial(run_python, "-c", code), duration=4)[0] - interpreter_time)
        )
    with TemporaryDirectory() as cache_directory:
        run_example = partial(run_python, ROOT / "examples" / "sales.py", NUMBA_CACHE_DIR=cache_directory)
        start = perf_counter()
        run_example()
        print_row("examples/sales.py, first run", format_duration(perf_counter() - start))
        print_row("examples/sales.py, later runs", format_duration(time_call(run_example)[0]))

    db = ra.read_table(ROOT / "examples" / "sales.csv", "t_id").discretize("customer_age", edges=[20, 30, 40, 50])
    mining_time, rules = time_call(
        lambda: db.where(ra.col("payment") == "credit_card").rules(0.25, 0.5, body="item", head="customer_age")
    )
    check_answer(len(rules), 7, "the sales rules")
    print_row("Select and mine rules on 23 rows", format_duration(mining_time))
    print_row(
        "Filter them and select the violations",
        format_duration(time_call(lambda: rules.where(ra.body_contains("ski_pants")).violated_by(db))[0]),
    )
