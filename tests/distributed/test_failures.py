"""Workers that die, and operations that are interrupted or fail."""

import os
import signal
import subprocess
import sys

import dask
import pyarrow.parquet as pq
import pytest
from distributed import WorkerPlugin

import rulealg as ra
from rulealg import col
from rulealg.distributed import itemsets
from rulealg.distributed.local import start_local_cluster
from tests.helpers.clusters import (
    assert_same_result,
    make_database_pair,
    make_intractable_table,
    make_sales_table,
    scatter_to_files,
    start_test_cluster,
    wait_until,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    """A cluster of this module's own, whose workers may be killed.

    LocalCluster closes a worker for good if it is absent at this timeout after any of its earlier deaths.
    """
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}), start_test_cluster() as client:
        yield client


@pytest.fixture
def databases(client, tmp_path, monkeypatch):
    client.wait_for_workers(2, timeout=60)
    monkeypatch.setattr(itemsets, "MAX_GROUP_CELLS", 4000)
    return make_database_pair(make_sales_table(600), tmp_path / "in", client, "t", "item", utility="quantity")


class WorkerKillerPlugin(WorkerPlugin):
    """Kills its own worker when a task whose name starts with `task_prefix` has finished.

    Creating the file `marker_path` ensures that this happens only once in the whole cluster.
    """

    def __init__(self, task_prefix, marker_path):
        self.task_prefix = task_prefix
        self.marker_path = marker_path

    def transition(self, key, start, finish, **details):
        if start == "executing" and finish == "memory" and str(key).lstrip("('").startswith(self.task_prefix):
            try:
                self.marker_path.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def kill_worker_after(client, tmp_path):
    """A function that takes a task prefix. The test fails unless a worker is then killed."""
    marker_path = tmp_path / "killed"
    yield lambda task_prefix: client.register_plugin(WorkerKillerPlugin(task_prefix, marker_path), "killer")
    client.wait_for_workers(2, timeout=60)
    client.unregister_worker_plugin("killer")
    assert marker_path.exists()


def is_idle(client):
    return not any(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())


@pytest.mark.parametrize("task_prefix", ["shuffle-transfer", "join_rows", "process_partition", "search_group"])
def test_a_worker_killed_during_a_search(databases, kill_worker_after, task_prefix):
    kill_worker_after(task_prefix)
    assert_same_result(databases, lambda db: db.rules(0.1, 0.5))


def test_a_worker_killed_with_partitions_from_an_earlier_operation(databases, kill_worker_after):
    len(databases.scanned)
    kill_worker_after("search_group")
    assert_same_result(databases, lambda db: db.high_utility(1500))


def test_a_worker_killed_after_it_wrote_patterns(databases, kill_worker_after, tmp_path):
    kill_worker_after("search_group")
    databases.in_memory.itemsets(0.05).to_parquet(tmp_path / "expected.parquet")
    databases.scanned.write_itemsets(tmp_path / "out", 0.05)
    assert pq.read_table(tmp_path / "out").equals(pq.read_table(tmp_path / "expected.parquet"))


def test_a_worker_killed_after_it_wrote_rows(databases, kill_worker_after, tmp_path):
    kill_worker_after("write_partition")
    selection, expected = (db.where(col("price") > 1) for db in databases)
    selection.to_parquet(tmp_path / "out")
    written_rows = pq.read_table(tmp_path / "out").to_pandas().to_numpy().tolist()
    assert sorted(written_rows) == sorted(expected.to_pandas().to_numpy().tolist())


def test_the_local_cluster_restarts_a_worker(tmp_path):
    with start_local_cluster() as client:
        databases = make_database_pair(make_sales_table(600), tmp_path / "in", client, "t", "item")
        client.register_plugin(WorkerKillerPlugin("search_group", tmp_path / "killed"), "killer")
        assert_same_result(databases, lambda db: db.rules(0.1, 0.5))
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_write_leaves_nothing_that_looks_complete(client, tmp_path, signal_number):
    directory = tmp_path / "results"
    directory.mkdir()
    files = scatter_to_files(make_intractable_table(), tmp_path / "in")
    script = (  # a background job inherits an ignored SIGINT
        "import rulealg, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"rulealg.scan_table({files!r}, 't', client={client.scheduler.address!r}).write_itemsets('out', 0)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=directory, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: list(directory.glob("*/[!.]*")) or process.poll())
        process.send_signal(signal_number)
    assert process.returncode == -signal_number
    wait_until(lambda: is_idle(client))
    assert [path for path in directory.rglob("*") if "parquet" in path.name or path.name == "out"] == []
    wait_until(lambda: not any(directory.iterdir()))
    with pytest.raises(ra.UnreadableFile):
        ra.scan_table(directory)


def test_a_failed_write_leaves_nothing(databases, tmp_path):
    directory = tmp_path / "results"
    directory.mkdir()
    with pytest.raises(ra.InvalidType):
        databases.scanned.where(col("payment") > 1).to_parquet(directory / "out")
    with pytest.raises(ra.InvalidValue, match="Cannot write"):
        databases.scanned.write_rules(directory / "absent" / "out", 0.1)
    assert list(directory.iterdir()) == []


def test_ctrl_c_stops_the_workers_too(client, tmp_path):
    def interrupt_search(fraction_done):
        if any("search_group" in key for keys in client.processing().values() for key in keys):
            raise KeyboardInterrupt

    scanned = ra.scan_table(scatter_to_files(make_intractable_table(), tmp_path), "t", client=client)
    with pytest.raises(KeyboardInterrupt):
        scanned.count_itemsets(0, progress=interrupt_search)
    wait_until(lambda: is_idle(client))
    assert scanned.count_itemsets(0, size=1) == 60
