"""Threads, child processes, progress and Ctrl-C."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import rulealg as ra
from rulealg import Database
from rulealg.runtime.context import ExecutionContext, create_nested_context
from tests.helpers.interrupts import INTRACTABLE_DATABASE
from tests.helpers.strategies import generate_skewed_baskets

BASKETS = generate_skewed_baskets(5, 5000, 100, 10)
UTILITY_DATABASE = Database.from_baskets([range(90)], utilities=[range(90)])


def run_workload(db):
    rules = db.rules(0.002, 0.3, threads=2)
    return len(rules), len(rules.maximal_body()), rules.violated_by(db).ids


def test_python_threads_share_a_database():
    expected = run_workload(Database.from_baskets(BASKETS))
    shared_db = Database.from_baskets(BASKETS)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run_workload, [shared_db] * 16)) == [expected] * 16


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start_method", multiprocessing.get_all_start_methods()[:2])
def test_child_processes_work_after_the_parent_has_mined(start_method):
    db = Database.from_baskets(BASKETS)
    expected = run_workload(db)
    with multiprocessing.get_context(start_method).Pool(1) as pool:
        assert pool.apply_async(run_workload, [db]).get(120) == expected


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "mine_unbounded",
    [
        lambda **options: INTRACTABLE_DATABASE.count_itemsets(0.01, **options),
        lambda **options: INTRACTABLE_DATABASE.itemsets(0.01, kind="maximal", size=(60, None), **options),
        lambda **options: (
            Database.from_baskets([range(32)]).itemsets(0, kind="closed").rules(where=ra.lift > 1, **options)
        ),
        lambda **options: UTILITY_DATABASE.high_utility(top=10, where=ra.count == 0, **options),
    ],
    ids=["counting", "no results", "rules", "utility"],
)
def test_ctrl_c_stops_within_a_second_and_leaves_the_library_usable(mine_unbounded, threads):
    UTILITY_DATABASE.high_utility(top=1)  # compiles the kernels
    expected = run_workload(Database.from_baskets(BASKETS))
    initial_thread_count = threading.active_count()
    signal_times = []

    def send_interrupt():
        signal_times.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    threading.Timer(0.3, send_interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        mine_unbounded(threads=threads)
    deadline = signal_times[0] + 1
    while threading.active_count() > initial_thread_count and time.monotonic() < deadline:
        time.sleep(0.01)
    assert time.monotonic() < deadline
    assert run_workload(Database.from_baskets(BASKETS)) == expected


def test_results_are_in_task_order_without_none():
    assert ExecutionContext(3).map_tasks(lambda task: [task, None, -task], range(1, 50)) == [
        value for task in range(1, 50) for value in (task, -task)
    ]


def test_a_nested_context_is_serial_and_has_the_remaining_budget():
    context = ExecutionContext(2, memory_limit=1000)
    context.reserve(400)
    nested_contexts: list[ExecutionContext] = context.map_tasks(lambda task: [create_nested_context()], range(4))
    assert {(nested.threads, nested.memory_limit) for nested in nested_contexts} == {(1, 600)}
    assert create_nested_context().memory_limit > 1000


def test_progress_goes_to_a_callback_or_a_requested_bar(capsys):
    db = Database.from_baskets(BASKETS)
    fractions = []
    db.count_itemsets(0.002, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    capsys.readouterr()
    db.itemsets(0.002)
    assert capsys.readouterr().err == ""
    db.itemsets(0.002, progress=True)
    assert "%|" in capsys.readouterr().err


def test_an_error_in_a_worker_reaches_the_caller():
    def raise_unless_empty(counts):
        return 1 // (len(counts.count) == 0)

    with pytest.raises(ZeroDivisionError):
        Database.from_baskets(BASKETS).itemsets(0.002, where=ra.measure(raise_unless_empty) > 0, threads=3)
