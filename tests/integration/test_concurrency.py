"""Threads share one database, and processes share one kernel cache."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import rulealg as ra
from rulealg import Database, body_col, col, has, head_col
from tests.helpers.processes import COMPILATION_NOTICE, run_python

if sys.platform != "linux":
    pytest.skip("sets Linux's limits on a process", allow_module_level=True)


from tests.helpers import workloads

pytestmark = pytest.mark.slow


def test_eight_threads_use_every_feature_on_one_database(tmp_path):
    def mine_new_rules():
        db = Database.from_table(workloads.SALES_COLUMNS, "order", "item", utility="price").where(col("order") < 150)
        return db, db.rules(0.68)

    def run_task(thread_index, db, rules):
        page = ra.explore(rules, tmp_path / f"{thread_index}.html", samples=1)
        jobs = [
            lambda: list(db.itemsets(0.68, kind="closed", algorithm="fpgrowth")),
            lambda: list(db.high_utility(top=20, size=(1, 2))),
            lambda: list(db.rules(0.7, cluster_by="day")),
            lambda: list(db.rules(0.7, condition=body_col("price") < head_col("price"))),
            lambda: list(db.subgroups(has(0), depth=2)),
            lambda: list(ra.hedwig(db, has(0), depth=2, beam=3)),
            lambda: [
                db.rules(0.7, items=name).to_pandas().to_csv() for name in ("item", "day", "price", ["day", "price"])
            ],
            lambda: (rules.recommend(db, 2), rules.unexplained_in(db).ids, [rule.cover for rule in rules[:50]]),
            lambda: (list(rules.non_redundant()[:50]), rules.measure("improvement").tolist(), page.read_text()),
        ]
        start = thread_index % len(jobs)
        return {index % len(jobs): jobs[index % len(jobs)]() for index in range(start, start + len(jobs))}

    expected = run_task(8, *mine_new_rules())
    shared_inputs = mine_new_rules()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            for results in pool.map(lambda thread_index: run_task(thread_index, *shared_inputs), range(8)):
                assert [job for job in results if results[job] != expected[job]] == []
    finally:
        sys.setswitchinterval(interval)


def test_two_processes_start_on_a_cold_cache(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: run_python("examples/sales.py", NUMBA_CACHE_DIR=tmp_path), range(2))
    assert COMPILATION_NOTICE in first.stderr
    assert COMPILATION_NOTICE in second.stderr
    third = run_python("examples/sales.py", NUMBA_CACHE_DIR=tmp_path)
    assert (second.stdout, third.stdout, third.stderr) == (first.stdout, first.stdout, "")
