"""The interface to Dask, which runs tasks, shuffles blocks of bytes, and repeats the work of a worker that died."""

import operator
import threading
from collections.abc import Buffer, Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import partial, reduce
from typing import NamedTuple, Self
from uuid import uuid4

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed
from distributed import Client, Future, KilledWorker, get_worker, wait

from rulealg.arrays.ragged import compute_offsets, split_range
from rulealg.distributed.errors import ClusterError
from rulealg.distributed.local import start_local_cluster
from rulealg.errors import InvalidType
from rulealg.runtime.context import ExecutionContext

type Task = Delayed | Future
"""A value that a worker holds or will compute."""

type ShuffleBlocks = Iterable[tuple[int, bytes | pa.Buffer]]
"""Pairs of a receiver's index and the bytes to send to it."""

_DEFAULT_TASK_MEMORY_BYTES = 4 * 10**9  # on a worker that has no memory limit
_REDUCTION_FAN_IN = 8
_WORKER_TIMEOUT_SECONDS = 60
_POLL_SECONDS = 0.25


class ClusterCapacity(NamedTuple):
    """The total number of worker threads, and the memory for one task on the smallest worker."""

    thread_count: int
    task_memory_bytes: int


class PersistedPartitions(NamedTuple):
    """Tables of whole transactions that the workers keep in memory, and the names of their columns."""

    column_names: set[str]
    tables: list[Future]


class ClusterConnection:
    """A reference-counted Dask client: it connects on first use, and stays open while any `with` block is active.

    Parameters
    ----------
    client : distributed.Client, Dask cluster, str or None
        The user's client, which is never closed; or a cluster or a scheduler's address to connect to; or None to start
        a cluster on this machine.

    Attributes
    ----------
    partitions : PersistedPartitions or None
        The data that the workers keep between operations. It is dropped when the client is closed.
    """

    def __init__(self, client: Client | str | None) -> None:
        if not (client is None or isinstance(client, Client | str) or hasattr(client, "scheduler_address")):
            raise InvalidType(
                f"client must be a Dask client or a scheduler's address; got {client!r:.80}.", parameter="client"
            )
        self.partitions: PersistedPartitions | None = None
        self._client_argument = client
        self._connected_client: Client | None = None
        self._reference_count = 0
        self._lock = threading.RLock()
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        with self._lock:
            self._reference_count += 1
        return self

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._reference_count -= 1
            if self._reference_count:
                return
            if not isinstance(self._client_argument, Client):
                self.partitions = None
            self._connected_client = None
            self._exit_stack.close()

    @property
    def client(self) -> Client:
        """The connected client. It may be read only inside a `with` block."""
        with self._lock:
            assert self._reference_count
            if self._connected_client is None:
                self._connected_client = self._connect()
            return self._connected_client

    def _connect(self) -> Client:
        argument = self._client_argument
        if argument is None:
            return self._exit_stack.enter_context(start_local_cluster())
        if isinstance(argument, Client):
            if argument.status in ("closing", "closed"):
                raise ClusterError(
                    "The Dask client of this database is closed.", hint="Call scan_table again with an open client."
                )
            return argument
        try:
            return self._exit_stack.enter_context(Client(argument, set_as_default=False))
        except (OSError, ValueError) as error:
            raise ClusterError(f"Cannot reach a Dask scheduler at {argument}: {error}") from None

    def get_capacity(self) -> ClusterCapacity:
        """Return the threads and memory of the current workers. Raise ClusterError if none connects in time."""
        with suppress(TimeoutError):
            self.client.wait_for_workers(1, _WORKER_TIMEOUT_SECONDS)
        scheduler = self.client.scheduler
        workers = self.client.sync(scheduler.identity, n_workers=-1)["workers"].values()
        if not workers:
            raise ClusterError(
                f"The scheduler at {scheduler.address} has had no worker for {_WORKER_TIMEOUT_SECONDS} seconds."
            )
        task_memory_bytes = min(
            worker["memory_limit"] // worker["nthreads"] if worker["memory_limit"] else _DEFAULT_TASK_MEMORY_BYTES
            for worker in workers
        )
        return ClusterCapacity(sum(worker["nthreads"] for worker in workers), int(task_memory_bytes))

    def submit_tasks(self, tasks: Sequence[Task]) -> list[Future]:
        """Start `tasks`. The workers keep each value for as long as its future is referenced."""
        return list(self.client.compute(list(tasks)))

    def gather_results[Result](
        self,
        tasks: Sequence[Task],
        context: ExecutionContext | None = None,
        convert: Callable[..., Result] = lambda value: value,
    ) -> list[Result]:
        """Run `tasks`, fetch their values one at a time in order, and return `convert` of each.

        Parameters
        ----------
        tasks : sequence of Task
            The tasks.
        context : ExecutionContext, optional
            It reports the fraction of the values that have been fetched.
        convert : callable, optional
            Called on each value before the next is fetched, so that it can reduce the value or raise an error.

        Raises
        ------
        ClusterError
            If workers die repeatedly, or the cluster is closed.
        """
        serial_context = (
            ExecutionContext(progress=False) if context is None else context.with_memory_limit(context.memory_limit)
        )
        serial_context.threads = 1
        futures = self.submit_tasks(tasks)
        results: list[Result] = []

        def fetch_result(future: Future) -> Iterator[None]:
            while not future.done():
                with suppress(TimeoutError), self.client.as_current():
                    wait(future, _POLL_SECONDS)
                yield  # to report progress
            results.append(convert(future.result()))
            yield

        try:
            serial_context.map_tasks(fetch_result, futures)
        except KilledWorker as error:
            raise ClusterError(f"Workers died repeatedly, most likely for lack of memory. {error}") from error
        except CancelledError as error:
            raise ClusterError(f"The cluster was closed or restarted during the operation. {error}") from error
        finally:
            for future in futures:  # a traceback would keep them alive, and the workers would continue
                future.release()
        return results

    def reduce_results[Value](self, tasks: Sequence[Task], combine: Callable[[Value, Value], Value]) -> Value:
        """Return the values of `tasks` reduced with `combine`, in a tree whose lower levels run on the workers."""
        reduce_values = partial(_reduce_values, combine)
        while len(tasks) > _REDUCTION_FAN_IN:
            tasks = [delay_call(reduce_values, *tasks[span]) for span in split_range(len(tasks), _REDUCTION_FAN_IN)]
        values: list[Value] = self.gather_results(tasks)
        return reduce(combine, values)


def delay_call(function: Callable[..., object], *tasks: Task) -> Task:
    """Return the task that calls `function` on a worker with the values of `tasks`. Its key starts with its name.

    Bind any other arguments with `functools.partial`, so that Dask does not search them for tasks.
    """
    name = (function.func if isinstance(function, partial) else function).__name__.strip("_")
    delayed_function = dask.delayed(partial(_run_task, function), name=name, pure=False)
    return delayed_function(*tasks, dask_key_name=f"{name}-{uuid4().hex}")


def broadcast(value: object) -> Task:
    """Return a task for a `value` that many tasks need. Unlike scattered data, it survives a worker's death."""
    return delay_call(partial(return_value, value))


def return_value[Value](value: Value) -> Value:
    """Return `value`: the identity function, as the body of a task."""
    return value


def shuffle_blocks(senders: Sequence[Task], receiver_count: int) -> list[Task]:
    """Return a task for the frame of each receiver's blocks, given tasks for frames that `pack_blocks` built."""
    blocks = dd.from_delayed(list(senders), meta=pack_blocks([]), verify_meta=False)
    divisions = [*range(receiver_count), receiver_count - 1]
    return list(blocks.set_index("receiver", divisions=divisions, shuffle_method="p2p").to_delayed())


def pack_blocks(blocks: ShuffleBlocks) -> pd.DataFrame:
    """Return a frame with one row for each block, which spares Dask the work of routing each row of data."""
    blocks = list(blocks)
    receivers = [receiver for receiver, _ in blocks]
    buffers = [buffer for _, buffer in blocks]
    # The array is assembled from its buffers because `pa.array` never frees a value that it receives as a memoryview.
    offsets = pa.py_buffer(compute_offsets(np.fromiter(map(len, buffers), np.int64)))
    data = pa.py_buffer(b"".join(buffers))
    contents = pa.Array.from_buffers(pa.large_binary(), len(buffers), [None, offsets, data])
    return pd.DataFrame({"receiver": pd.array(receivers, "int64"), "block": pd.arrays.ArrowExtensionArray(contents)})


def unpack_blocks(frame: pd.DataFrame) -> list[Buffer]:
    """Return the blocks of a frame that `pack_blocks` or `shuffle_blocks` gave, without copying them."""
    return [block.as_buffer() for block in pa.chunked_array(pa.array(frame["block"]))]


def create_task_context(memory_limit: int) -> ExecutionContext:
    """Return the execution context for a search inside the current task.

    Dask cannot stop a task that has started, so the context's progress callback raises once the task is cancelled.
    """
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def raise_if_cancelled(fraction_done: float) -> None:
        if task.state == "cancelled":
            raise CancelledError

    return ExecutionContext(threads=1, memory_limit=memory_limit, progress=raise_if_cancelled)


def add_elementwise[Value](first: Sequence[Value], second: Sequence[Value]) -> list[Value]:
    """Return the sum of each pair of elements: the `combine` of `reduce_results` for tasks that return sequences."""
    return list(map(operator.add, first, second))


def _run_task(function: Callable[..., object], *values: object) -> object:
    """Call `function` after releasing Arrow's free memory, which Dask would count against the worker but not spill."""
    pa.default_memory_pool().release_unused()
    return function(*values)


def _reduce_values[Value](combine: Callable[[Value, Value], Value], *values: Value) -> Value:
    return reduce(combine, values)
