"""The cluster that `scan_table` starts by itself is private, and leaves no process or file behind."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import rulealg as ra
from tests.helpers.clusters import make_intractable_table, make_sales_table, scatter_to_files, wait_until

pytestmark = pytest.mark.slow

# It has no guard on `__main__`, so "once" would be repeated if the workers imported it.
INSPECTION_SCRIPT = """
import psutil, rulealg as ra
from distributed import Client

print("once")
parent = psutil.Process()
with ra.scan_table("*.parquet", "t", "item") as scanned:
    itemsets = scanned.itemsets(0.3, kind="closed")
    processes = [parent, *parent.children(recursive=True)]
    sockets = [connection for process in processes for connection in process.net_connections()]
    print({socket.laddr.ip for socket in sockets if socket.status == "LISTEN"}, len(processes) > 2)
    try:
        Client(scanned.backend.connect().client.scheduler.address.replace("tls", "tcp"), timeout=0.3)
    except OSError:
        print("needs the key")
print(parent.children(recursive=True), len(scanned.where(ra.has("i01"))), parent.children(recursive=True))
print([process for process in processes[1:] if process.is_running() and process.status() != "zombie"], len(itemsets))
"""

ENDLESS_WRITE_SCRIPT = """
import signal, rulealg as ra
with ra.scan_table("in", "t") as scanned:
    len(scanned)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    scanned.write_itemsets("results/out", 0)
"""


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_the_cluster_is_on_loopback_and_is_closed(tmp_path):
    scatter_to_files(make_sales_table(), tmp_path)
    (tmp_path / "script.py").write_text(INSPECTION_SCRIPT)
    scratch_directory = tmp_path / "scratch"
    scratch_directory.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch_directory)}
    process = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    in_memory = ra.Database.from_table(make_sales_table(), "t", "item")
    expected_lines = [
        "once",
        "{'127.0.0.1'} True",
        "needs the key",
        f"[] {in_memory.count(ra.has('i01'))} []",
        f"[] {in_memory.count_itemsets(0.3, kind='closed')}",
    ]
    assert (process.stdout.splitlines(), process.stderr) == (expected_lines, "")
    assert list(scratch_directory.glob("rulealg*")) == []


def test_sigterm_leaves_no_worker_and_no_file(tmp_path):
    scatter_to_files(make_intractable_table(), tmp_path / "in")
    scratch_directory = tmp_path / "scratch"
    results_directory = tmp_path / "results"
    scratch_directory.mkdir()
    results_directory.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch_directory)}
    with subprocess.Popen([sys.executable, "-c", ENDLESS_WRITE_SCRIPT], cwd=tmp_path, env=environment) as process:
        try:
            wait_until(lambda: list(results_directory.glob("*/[!.]*")) or process.poll() is not None, timeout=180)
            descendants = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert len(descendants) > 2
    wait_until(lambda: not any(map(is_running, descendants)), timeout=5)  # a fraction of a second on an idle machine
    assert [*scratch_directory.iterdir(), *results_directory.iterdir()] == []
