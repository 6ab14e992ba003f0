"""Progress reporting, to a callback or on a progress bar."""

import sys
import threading
from collections.abc import Callable
from time import monotonic
from typing import Never

lazy from tqdm.auto import tqdm

type Progress = bool | Callable[[float], object] | None
"""True for a bar, False for none, a callback for the completed fraction, or None for a bar if a call is slow."""

_AUTOMATIC_BAR_DELAY_SECONDS = 2
_BAR_FORMAT = "rulealg {percentage:3.0f}%|{bar}| {elapsed}"


class ProgressReporter:
    """A thread-safe reporter of the fraction of some tasks that is complete.

    Parameters
    ----------
    progress : bool, callable or None
        The user's `progress` argument.
    start_time : float
        The `time.monotonic` at which the user's call began.
    task_count : int
        The total number of tasks.
    """

    def __init__(self, progress: Progress, start_time: float, task_count: int) -> None:
        self._progress = progress
        self._task_count = task_count
        self._completed_count = 0
        self._first_report_time = start_time + (_AUTOMATIC_BAR_DELAY_SECONDS if progress is None else 0)
        self._bar: tqdm[Never] | None = None
        self._lock = threading.Lock()

    def advance(self, completed_count: int) -> None:
        """Record that `completed_count` more tasks are complete, and report. With 0, only refresh the report."""
        with self._lock:
            self._completed_count += completed_count
            if self._progress is False or monotonic() < self._first_report_time:
                return
            if callable(self._progress):
                self._progress(self._completed_count / self._task_count)
            elif self._bar is not None:
                self._bar.update(self._completed_count - self._bar.n)
            elif self._progress or _is_interactive():
                self._bar = tqdm(
                    total=self._task_count,
                    initial=self._completed_count,
                    leave=False,
                    miniters=0,
                    bar_format=_BAR_FORMAT,
                )

    def close(self) -> None:
        """Remove the bar, and ignore later calls of `advance` from threads that have yet to stop."""
        with self._lock:
            self._progress = False
            if self._bar is not None:
                self._bar.close()


def _is_interactive() -> bool:
    """Return whether this is a notebook, or stderr is a terminal."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
