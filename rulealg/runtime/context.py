"""The execution context that all heavy work shares: threads, the memory budget, progress and Ctrl-C.

A task is a generator that yields after each short kernel call, which is where it can be cancelled. Threads live only
as long as one `map_tasks`, so a forked child inherits no pool and concurrent callers share nothing.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from numbers import Real
from time import monotonic
from typing import cast

from rulealg.runtime.interrupts import POLL_INTERVAL_SECONDS
from rulealg.runtime.memory import MemoryBudget, Reservation
from rulealg.runtime.progress import Progress, ProgressReporter
from rulealg.runtime.resources import get_cpu_count
from rulealg.validation import create_argument_error, validate_integer


class _ThreadState(threading.local):
    """The error lists of all the calls of `map_tasks` that the current thread is working for, outermost first."""

    error_lists: tuple[list[BaseException], ...] = ()


_thread_state = _ThreadState()
_enclosing_context: ContextVar[ExecutionContext] = ContextVar("enclosing_context")  # of the innermost such call


class _TaskCancelled(BaseException):
    """Unwinds a nested `map_tasks` once a task of an enclosing one has failed."""


class ExecutionContext:
    """The resources of one call by the user.

    Parameters
    ----------
    threads : int, optional
        The maximum number of threads. By default, one for each available CPU.
    memory_limit : int, optional
        The budget in bytes. By default, half of the available memory.
    progress : bool or callable, optional
        True shows a bar, False shows none, and a callable receives the completed fraction. By default, a bar appears
        in a terminal or a notebook after two seconds.

    Raises
    ------
    InvalidValue
        If `threads` or `memory_limit` is not positive.
    """

    def __init__(self, threads: int | None = None, memory_limit: int | None = None, progress: Progress = None) -> None:
        if memory_limit is not None and not (isinstance(memory_limit, Real) and memory_limit > 0):
            raise create_argument_error(memory_limit, "memory_limit", "a positive number of bytes")
        self.threads = get_cpu_count() if threads is None else validate_integer(threads, "threads", 1)
        self._budget = MemoryBudget(memory_limit)
        self._progress = progress
        self._start_time = monotonic()

    @property
    def memory_limit(self) -> int:
        """The memory limit in bytes."""
        return self._budget.limit

    @property
    def reserved_bytes(self) -> int:
        """The total size in bytes of all reservations."""
        return self._budget.reserved_bytes

    def reserve(self, byte_count: int = 0) -> Reservation:
        """Reserve memory before allocating it.

        Parameters
        ----------
        byte_count : int, default 0
            The initial size of the reservation.

        Returns
        -------
        Reservation
            A context manager that releases the bytes. If it is discarded, they stay reserved as long as this context
            lives, which suits memory that becomes part of the result.

        Raises
        ------
        ResultTooLarge
            If the total would exceed the memory limit.
        """
        reservation = Reservation(self._budget)
        reservation.resize(byte_count)
        return reservation

    def check_memory(self, byte_count: int) -> None:
        """Raise `ResultTooLarge` if `byte_count` more bytes would exceed the memory limit. Reserve nothing."""
        self._budget.check_capacity(byte_count)

    def create_serial_context(self) -> ExecutionContext:
        """Return a context for work inside a task: one thread, no progress, and the memory that is not reserved."""
        return ExecutionContext(1, max(self.memory_limit - self.reserved_bytes, 1), progress=False)

    def with_memory_limit(self, max_bytes: int) -> ExecutionContext:
        """Return a context with the same threads and progress, and a separate budget of at most `max_bytes`."""
        return ExecutionContext(self.threads, min(self.memory_limit, max_bytes), self._progress)

    def map_tasks[Task, Result](
        self, work: Callable[[Task], Iterable[Result | None]], tasks: Sequence[Task]
    ) -> list[Result]:
        """Run tasks on up to `threads` threads, one of which is the caller's.

        Parameters
        ----------
        work : callable
            Takes a task and returns an iterable, usually a generator. It yields results, and None wherever it only
            offers to be cancelled.
        tasks : sequence
            The tasks, which are started in order.

        Returns
        -------
        list
            All the yielded values other than None, in the order of the tasks.

        Raises
        ------
        BaseException
            `KeyboardInterrupt` if there was one, and otherwise the first error of any task. The other tasks stop at
            their next yield.
        """
        reporter = ProgressReporter(self._progress, self._start_time, len(tasks))
        return _TaskGroup(self, work, tasks, reporter).run_tasks()


class _TaskGroup[Task, Result]:
    """The shared state of the threads of one `map_tasks`."""

    def __init__(
        self,
        context: ExecutionContext,
        work: Callable[[Task], Iterable[Result | None]],
        tasks: Sequence[Task],
        reporter: ProgressReporter,
    ) -> None:
        self._context = context
        self._work = work
        self._reporter = reporter
        self._results_by_task: list[list[Result]] = [[] for _ in tasks]
        self._queue = iter(list(zip(tasks, self._results_by_task)))  # `next` on a list iterator is atomic
        self._errors: list[BaseException] = []
        self._enclosing_error_lists = _thread_state.error_lists

    def run_tasks(self) -> list[Result]:
        """Start the worker threads, work in this thread too, and return the results or raise the first error."""
        thread_count = min(self._context.threads, len(self._results_by_task))
        workers = [threading.Thread(target=self._drain_queue) for _ in range(thread_count - 1)]
        try:
            for worker in workers:
                worker.start()
            self._drain_queue()
            was_interrupted = bool(self._errors) and isinstance(self._errors[0], KeyboardInterrupt)
            if not was_interrupted:  # Ctrl-C does not wait for the workers, since one may be compiling a kernel
                for worker in workers:
                    while worker.is_alive():
                        worker.join(POLL_INTERVAL_SECONDS)
            if self._errors:
                raise self._errors[0]
            return list(chain.from_iterable(self._results_by_task))
        finally:
            # Stop any worker that is still running, and drop the tracebacks, whose frames reference large arrays.
            self._errors[:] = [_TaskCancelled()]
            self._reporter.close()

    def _drain_queue(self) -> None:
        """Run tasks until none is left or any has failed. Record an error in place of raising it."""
        token = _enclosing_context.set(self._context)
        try:
            _thread_state.error_lists = (*self._enclosing_error_lists, self._errors)
            for task, task_results in self._queue:
                for result in self._work(task):
                    if self._errors:
                        return
                    if any(self._enclosing_error_lists):
                        raise _TaskCancelled
                    if result is not None:
                        task_results.append(result)
                    self._reporter.advance(0)
                self._reporter.advance(1)
        except KeyboardInterrupt as interrupt:
            self._errors.insert(0, interrupt)
        except BaseException as error:
            self._errors.append(error)
        finally:
            _thread_state.error_lists = self._enclosing_error_lists
            _enclosing_context.reset(token)


def create_nested_context(progress: Progress = False) -> ExecutionContext:
    """Return a serial context with the remaining budget of the `map_tasks` that this thread works for, or a default."""
    enclosing_context = _enclosing_context.get(None)
    if enclosing_context is None:
        return ExecutionContext(progress=progress)
    return enclosing_context.create_serial_context()


@contextmanager
def translate_duckdb_interrupt() -> Iterator[None]:
    """Within the block, raise `KeyboardInterrupt` in place of the `RuntimeError` that DuckDB turns Ctrl-C into."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def cache_per_thread[Result](factory: Callable[[], Result]) -> Callable[[], Result]:
    """Return a function that calls `factory` once in each thread, for buffers that the tasks of a thread reuse."""
    storage = threading.local()

    def get_thread_value() -> Result:
        if not hasattr(storage, "value"):
            storage.value = factory()
        return cast(Result, storage.value)

    return get_thread_value
