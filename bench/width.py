"""Time every public operation at three sizes on awkward shapes of data, and flag slow or superlinear ones."""

import argparse
import gc
import pickle
import re
import signal
import sqlite3
import sys
import threading
import warnings
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import duckdb
import matplotlib

import rulealg as ra
from harness import format_duration, print_heading, print_row
from operations import OPERATIONS, list_untimed_names
from rulealg.cli.commands.warmup import FEATURES
from shapes import SHAPES, Case, render_figure, run_command
from startup import run_python

SMALL_CELL_COUNT, TYPICAL_CELL_COUNT = 2000, 200_000  # cells; the large size is ten times the usual
GROWTH_TOLERANCE = 2.5  # times the growth that the job needs, for caches and logarithms
MIN_FLAGGED_SECONDS, SLOW_SECONDS = 0.1, 3  # seconds at the large size
MAX_LINE_EXECUTIONS = 10_000  # runs of one line at the usual size, which has 20,000 patterns
NAMES = {
    "ra": ra,
    "pickle": pickle,
    "duckdb": duckdb,
    "sqlite3": sqlite3,
    "run_command": run_command,
    "render_figure": render_figure,
}
PACKAGE_DIRECTORY = str(Path(ra.__file__).parent)


class OperationTimeout(Exception):
    """An operation was stopped."""


@contextmanager
def enforce_timeout(timeout, message_prefix=""):
    """Stop an operation as Ctrl-C would."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(timeout)
    try:
        yield
    except KeyboardInterrupt, ra.RulealgError:  # a command answers Ctrl-C by failing
        if signal.alarm(0):  # time was left
            raise
        raise OperationTimeout(f"{message_prefix}over {timeout} s") from None
    finally:
        signal.alarm(0)


def prepare_operation(operation, case):
    used_names = set(re.findall(r"(?<![.\w])\w+", operation)) & set(dir(case))
    names = NAMES | {name: getattr(case, name) for name in used_names}
    return lambda: eval(operation, names)


def time_operation(operation, case, timeout):
    """Return the minimum time of up to three runs."""
    times = []
    while len(times) < 3 and sum(times) < MIN_FLAGGED_SECONDS:
        with enforce_timeout(3 * timeout, "its inputs take "):
            call = prepare_operation(operation, case)
        gc.freeze()  # or the collector would walk the inputs of all sizes in the timed section
        with enforce_timeout(timeout):
            start = perf_counter()
            call()
            times.append(perf_counter() - start)
    return min(times)


def find_hottest_line(call):
    """Return the library's line of Python that runs most often, and how often."""
    execution_counts = Counter({("", 0): 0})

    def trace_lines(frame, event, argument):
        if not frame.f_code.co_filename.startswith(PACKAGE_DIRECTORY):
            return None
        execution_counts[frame.f_code.co_filename, frame.f_lineno] += event == "line"
        return trace_lines

    threading.settrace(trace_lines)
    sys.settrace(trace_lines)
    try:
        call()
    finally:
        sys.settrace(None)
        threading.settrace(None)
    (((file, line), count),) = execution_counts.most_common(1)
    return f"{file.removeprefix(PACKAGE_DIRECTORY + '/')}:{line}", count


def analyze_operation(operation, cases, timeout):
    """Return the times at each size that was reached, and the flags."""
    times = []
    flags = []
    try:
        time_operation(operation, cases[0], 3 * timeout)  # loads or compiles its kernels
        for case in cases:
            times.append(time_operation(operation, case, timeout))
    except OperationTimeout as error:
        return times, [str(error)]
    except ra.RulealgError as error:
        return times, [f"refused: {error!s:.80}"]
    if times[2] > max(MIN_FLAGGED_SECONDS, GROWTH_TOLERANCE * OPERATIONS[operation] * times[1]):
        flags.append(f"grows {times[2] / times[1]:,.0f}x")
    if times[2] > SLOW_SECONDS:
        flags.append("slow")
    if (
        times[2] > MIN_FLAGGED_SECONDS
        and (hottest := find_hottest_line(prepare_operation(operation, cases[1])))[1] > MAX_LINE_EXECUTIONS
    ):
        flags.append("Python loop at {}, {:,} times".format(*hottest))
    return times, flags


def time_compilation(features):
    """Time each feature in a new process with an empty kernel cache, and again with the filled cache."""

    def warm_up(cache_directory, *names):
        start = perf_counter()
        run_python("-m", "rulealg", "warmup", *names, NUMBA_CACHE_DIR=cache_directory)
        return f"{perf_counter() - start:.1f} s"

    print_heading("Compiling", "Feature", "Empty cache", "Full cache")
    for name in features:
        with TemporaryDirectory() as cache_directory:
            names = [] if name == "all" else [name]
            print_row(name, warm_up(cache_directory, *names), warm_up(cache_directory, *names))


def main(shapes=SHAPES, pattern="", timeout=20, flagged_only=False):
    matplotlib.use("agg")
    if missing := list_untimed_names():
        print(f"Not timed: {', '.join(missing)}")
    for shape in shapes:
        print_heading(
            f"Width: {shape}",
            "Operation",
            *(f"{cells:,} cells" for cells in (SMALL_CELL_COUNT, TYPICAL_CELL_COUNT, 10 * TYPICAL_CELL_COUNT)),
            "Flags",
        )
        with TemporaryDirectory() as directory:
            cases = [
                Case(shape, cells, directory)
                for cells in (SMALL_CELL_COUNT, TYPICAL_CELL_COUNT, 10 * TYPICAL_CELL_COUNT)
            ]
            for operation in filter(re.compile(pattern).search, OPERATIONS):
                times, flags = analyze_operation(operation, cases, timeout)
                if flags or not flagged_only:
                    print_row(
                        f"`{operation.replace('|', '&#124;')}`",
                        *map(format_duration, times),
                        *[""] * (3 - len(times)),
                        "; ".join(flags),
                    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES, help="only this shape; may be repeated")
    parser.add_argument("-k", default="", metavar="REGEX", help="only the operations that match")
    parser.add_argument("--timeout", type=int, default=20, metavar="SECONDS", help="stop an operation after so long")
    parser.add_argument("--flagged", action="store_true", help="print only the rows with a flag")
    parser.add_argument("--compile", nargs="*", metavar="FEATURE", help="time the compilation of features instead")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.compile is None:
        main(arguments.shape or SHAPES, arguments.k, arguments.timeout, arguments.flagged)
    else:
        time_compilation(arguments.compile or [*FEATURES, "all"])
