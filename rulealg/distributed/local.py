"""A Dask cluster on this machine. It listens on loopback only, and accepts only TLS connections with its own key."""

import asyncio
import logging
import os
import pickle
import ssl
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import dask
import psutil
from distributed import Client, LocalCluster, Nanny, Security

from rulealg.distributed.cleanup import clean_up_on_termination
from rulealg.distributed.errors import ClusterError
from rulealg.runtime.context import ExecutionContext

_LOOPBACK_ADDRESS = "127.0.0.1"
_MIN_WORKER_MEMORY_BYTES = 10**9  # there are fewer workers than cores if each would get less
_SCHEDULER_TIMEOUT_SECONDS = 30  # after which a worker without a scheduler exits
_POLL_SECONDS = 0.02
_LOG_TAIL_BYTES = 1000
_WORKER_ENVIRONMENT_DEFAULTS = {
    "DASK_DISTRIBUTED__P2P__COMM__BUFFER": "100MiB",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
}

type _ConnectionArguments = dict[str, Any]


class _TlsSecurity(Security):  # type: ignore[misc]
    """TLS settings that accept a connection closed without `close_notify`, as Dask closes them.

    Otherwise OpenSSL's error for it would surface on another connection. Truncation is still detected, because Dask's
    messages state their own length.
    """

    def get_connection_args(self, role: str) -> _ConnectionArguments:
        """Return the arguments for an outgoing connection."""
        return _ignore_unexpected_eof(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> _ConnectionArguments:
        """Return the arguments for a listener."""
        return _ignore_unexpected_eof(super().get_listen_args(role))


def _ignore_unexpected_eof(arguments: _ConnectionArguments) -> _ConnectionArguments:
    arguments["ssl_context"].options |= ssl.OP_IGNORE_UNEXPECTED_EOF
    return arguments


@contextmanager
def start_local_cluster() -> Iterator[Client]:
    """Start a cluster with one worker for each core, yield its client, and stop it afterwards.

    The workers share half of the available memory.

    Raises
    ------
    ClusterError
        If the workers do not start.
    """
    resources = ExecutionContext()
    worker_count = max(min(resources.threads, resources.memory_limit // _MIN_WORKER_MEMORY_BYTES), 1)
    security = _TlsSecurity.temporary()  # Dask runs any code that it is sent, and every local user can reach loopback
    with (
        TemporaryDirectory(prefix="rulealg-") as scratch_directory,
        clean_up_on_termination([scratch_directory]),
        TemporaryFile() as log,
        _start_scheduler(security, scratch_directory) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        nanny_options = {
            "scheduler_ip": cluster.scheduler_address,
            "security": security,
            "host": _LOOPBACK_ADDRESS,
            "protocol": "tls",
            "nthreads": 1,
            "memory_limit": max(resources.memory_limit // worker_count, _MIN_WORKER_MEMORY_BYTES),
            "local_directory": scratch_directory,
            "dashboard_address": f"{_LOOPBACK_ADDRESS}:0",
            "dashboard": False,
            "death_timeout": _SCHEDULER_TIMEOUT_SECONDS,
        }
        process = _start_worker_process(scratch_directory, log)
        try:
            with clean_up_on_termination([scratch_directory], process.pid):
                with process.stdin:
                    pickle.dump((worker_count, nanny_options), process.stdin)
                _wait_for_workers(client, worker_count, process, log)
                yield client
        finally:
            _kill_process_tree(process)


def _start_scheduler(security: Security, scratch_directory: str) -> LocalCluster:
    """Return a cluster with no workers, and no web pages, which would show logs and errors to users without the key."""
    with dask.config.set({"distributed.scheduler.http.routes": [], "temporary-directory": scratch_directory}):
        return LocalCluster(
            n_workers=0,
            host=_LOOPBACK_ADDRESS,
            dashboard_address=f"{_LOOPBACK_ADDRESS}:0",
            silence_logs=logging.CRITICAL,
            scheduler_kwargs={"dashboard": False},
            security=security,
        )


def _start_worker_process(working_directory: str, log: IO[bytes]) -> psutil.Popen:
    """Start the process that calls `run_workers`.

    It is a new interpreter, since `multiprocessing` would run the caller's script again in each worker. It has its own
    session, so that Ctrl-C reaches only the caller.
    """
    python_path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = _WORKER_ENVIRONMENT_DEFAULTS | os.environ | {"PYTHONPATH": python_path}
    if cache_directory := os.environ.get("NUMBA_CACHE_DIR"):
        environment["NUMBA_CACHE_DIR"] = os.path.abspath(cache_directory)  # the working directory differs
    return psutil.Popen(
        [sys.executable, "-c", f"from {__name__} import run_workers; run_workers()"],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        cwd=working_directory,
        env=environment,
        start_new_session=True,
    )


def _wait_for_workers(client: Client, worker_count: int, process: psutil.Popen, log: IO[bytes]) -> None:
    """Return when all workers have connected. Raise ClusterError, with the end of `log`, if `process` exits."""
    while len(client.nthreads()) < worker_count:
        try:
            process.wait(_POLL_SECONDS)
        except psutil.TimeoutExpired:
            continue
        log.seek(0)
        log_tail = log.read()[-_LOG_TAIL_BYTES:].decode(errors="replace")
        raise ClusterError(f"The workers did not start: {log_tail}")


def run_workers() -> None:
    """Read the worker count and options from stdin, and run each worker under a nanny, which restarts it if it dies."""
    worker_count, nanny_options = pickle.load(sys.stdin.buffer)

    async def run_nanny() -> None:
        async with Nanny(**nanny_options) as nanny:
            await nanny.finished()

    async def run_nannies() -> None:
        await asyncio.gather(*(run_nanny() for _ in range(worker_count)))

    asyncio.run(run_nannies())


def _kill_process_tree(process: psutil.Popen) -> None:
    """Kill `process` and its descendants. Workers hold no state that needs an orderly shutdown."""
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
