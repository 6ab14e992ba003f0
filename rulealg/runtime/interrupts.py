"""Ctrl-C during long native calls.

Python runs a signal handler only between bytecodes of the main thread, so one NumPy sort of 50 million keys delays
Ctrl-C by seconds. Such work runs on a worker thread while the main thread waits.
"""

import contextvars
import threading
from collections.abc import Callable, Sized
from functools import partial, wraps
from typing import Concatenate
lazy import ctypes

MIN_OFFLOADED_LENGTH = 1 << 18  # below it, an array operation takes milliseconds and a thread is only overhead
POLL_INTERVAL_SECONDS = 0.1  # a wait without a timeout misses Ctrl-C once Polars has set its signal handler


def call_interruptibly[Result](function: Callable[[], Result]) -> Result:
    """Call `function` so that Ctrl-C raises at once, even inside a native call that has released the GIL.

    After an interrupt the worker thread finishes its current native call and then unwinds with `SystemExit`. It does
    not delay the exit of the process, so cleanup that must happen belongs in the caller.

    Parameters
    ----------
    function : callable
        Takes no arguments. It runs with a copy of the caller's context variables.

    Returns
    -------
    object
        The result of `function`. Its exceptions propagate.
    """
    if threading.current_thread() is not threading.main_thread():
        return function()
    results: list[Result] = []
    errors: list[BaseException] = []

    def store_outcome() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error.with_traceback(None) if isinstance(error, SystemExit) else error)

    worker = threading.Thread(target=store_outcome, daemon=True, context=contextvars.copy_context())
    try:
        worker.start()
        while worker.is_alive():
            worker.join(POLL_INTERVAL_SECONDS)
    finally:
        if worker.is_alive():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker.ident or 0), ctypes.py_object(SystemExit))
    if errors:
        raise errors.pop()
    return results.pop()


def offload_if_large[First: Sized, **Parameters, Result](
    function: Callable[Concatenate[First, Parameters], Result],
) -> Callable[Concatenate[First, Parameters], Result]:
    """Decorate a function to run through `call_interruptibly` when its first argument is long.

    Parameters
    ----------
    function : callable
        Its first argument has a length, which is compared with `MIN_OFFLOADED_LENGTH`.

    Returns
    -------
    callable
        A function with the same signature.
    """

    @wraps(function)
    def call_maybe_offloaded(first: First, /, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        if len(first) < MIN_OFFLOADED_LENGTH:
            return function(first, *arguments, **keywords)
        return call_interruptibly(partial(function, first, *arguments, **keywords))

    return call_maybe_offloaded
