"""Ctrl-C stops each long operation within a second."""

import itertools
import os
import signal
import sys
import threading
import time

import duckdb
import numpy as np
import pytest

import rulealg as ra
from rulealg import Database, body_col, head_col
from rulealg.data.labels import EncodedColumn
from rulealg.runtime import context

if sys.platform != "linux":
    pytest.skip("sets Linux's limits on a process", allow_module_level=True)


from tests.helpers import workloads

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def compile_kernels():
    workloads.compile_kernels()


def assert_interrupts(call, check_threads=True):
    """Send SIGINT during `call`, and assert that it and all its threads end within a second."""
    signal_times = []
    initial_thread_count = threading.active_count()

    def send_sigint():
        signal_times.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    original_hook = sys.unraisablehook
    timer = threading.Timer(0.3, send_sigint)
    # Python discards a KeyboardInterrupt that is raised in a finalizer, so send the signal again.
    sys.unraisablehook = lambda error: threading.Timer(0.01, send_sigint).start()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
        sys.unraisablehook = original_hook
    while check_threads and threading.active_count() > initial_thread_count and time.monotonic() < signal_times[0] + 1:
        time.sleep(0.01)
    assert time.monotonic() < signal_times[0] + 1


def compute_results(sales, table):
    is_head_later = body_col("day") < head_col("day")
    return (
        sales.rules(0.6).to_pandas().to_csv(),
        sales.rules(0.65, condition=is_head_later).to_pandas().to_csv(),
        repr(sales.high_utility(top=5, size=2)),
        repr(table.subgroups(workloads.TARGET, depth=2)),
    )


@pytest.mark.parametrize("name", workloads.JOBS)
def test_ctrl_c_stops_miner_and_leaves_database_usable(name):
    expected = compute_results(workloads.SALES, workloads.TABLE)
    assert_interrupts(lambda: workloads.JOBS[name](threads=2, memory_limit=2 * 10**9))
    assert compute_results(workloads.SALES, workloads.TABLE) == expected


def test_ctrl_c_takes_precedence_over_earlier_error_and_stops_nested_tasks():
    caller_id = threading.get_ident()
    barrier = threading.Barrier(3)
    helper_counter = itertools.count()

    def run_task(task):
        barrier.wait()
        if threading.get_ident() == caller_id:
            time.sleep(5)
        elif next(helper_counter):
            raise ra.ResultTooLarge("A search for the best rules would catch this, and go on.")
        yield from context.ExecutionContext().map_tasks(itertools.repeat, [None])

    assert_interrupts(lambda: context.ExecutionContext(3).map_tasks(run_task, range(3)))


def test_ctrl_c_stops_a_classifier():
    rng = np.random.default_rng(0)
    rows = rng.random((100_000, 30))
    classes = rng.integers(5, size=100_000)
    model = ra.learn.RuleClassifier(max_rules=5000).fit(rows[:20], classes[:20])
    assert_interrupts(lambda: model.fit(rows, classes))
    assert model.fit(rows[:200], rows[:200, 0] > 0.5).score(rows[:200], rows[:200, 0] > 0.5) > 0.9


@pytest.mark.parametrize(
    ("write", "name"),
    [(ra.write_baskets, "a.csv"), (ra.write_baskets, "a.csv.gz"), (ra.write_spmf, "a.spmf"), (ra.write_arff, "a.arff")],
)
def test_ctrl_c_stops_a_writer_and_leaves_the_old_file(write, name, tmp_path):
    path = tmp_path / name
    write(Database.from_baskets([[1]]), path)
    old_content = path.read_bytes()
    db = Database.from_baskets([range(1, 100)], weights=[10**9])
    if write is ra.write_arff:  # it writes a weight as a number, so it takes 200 million cells to keep it busy
        column = EncodedColumn.from_values(np.arange(1_000_000) % 3)
        db = Database.from_table({f"c{index}": column for index in range(200)})
    assert_interrupts(lambda: write(db, path))
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (old_content, [path])


def test_a_cluster_survives_a_result_too_large_and_ctrl_c(tmp_path):
    workloads.SALES.to_pandas().to_parquet(tmp_path / "sales.parquet")
    with ra.scan_table(tmp_path / "sales.parquet", "order", "item") as scanned:
        assert scanned.rules(0.6) == workloads.SALES.rules(0.6)
        with pytest.raises(ra.ResultTooLarge):
            scanned.itemsets(0.01, memory_limit=40_000_000)
        assert_interrupts(lambda: scanned.count_itemsets(0.01), check_threads=False)
        assert scanned.itemsets(0.6) == workloads.SALES.itemsets(0.6)


def test_ctrl_c_inside_a_database_engine():
    connection = duckdb.connect()
    connection.execute(
        'CREATE VIEW sales AS SELECT range AS "order", 1 AS item FROM range(1e10::BIGINT) WHERE random() < 0'
    )
    assert_interrupts(lambda: ra.mine_rule(workloads.STATEMENT, connection))
    assert connection.sql("SELECT 1").fetchall() == [(1,)]
