"""Removal of scratch directories and worker processes if the client process is terminated.

A signal handler would change the application that imports rulealg, and could not catch SIGKILL. Instead a small
watchdog process waits for the client to exit. It runs this file as a script, so the file imports only the standard
library.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

_POLL_SECONDS = 0.05
_REMOVAL_ATTEMPTS = 10


@contextmanager
def clean_up_on_termination(directories: Sequence[str | os.PathLike[str]], process_group: int = 0) -> Iterator[None]:
    """If this process exits inside the block, kill `process_group`, unless it is 0, and remove `directories`."""
    arguments = [str(os.getpid()), str(process_group), *map(os.path.abspath, directories)]
    with subprocess.Popen(
        [sys.executable, "-I", "-S", __file__, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def remove_directory(directory: str | os.PathLike[str]) -> None:
    """Remove a directory, if it exists, in which workers may still be creating files."""
    for _ in range(_REMOVAL_ATTEMPTS):
        shutil.rmtree(directory, ignore_errors=True)
        if not os.path.exists(directory):
            return
        time.sleep(_POLL_SECONDS)


def _wait_for_exit(parent_id: int) -> None:
    """Return when the parent's pipe closes or, since a fork of the parent may hold that, when the parent changes."""
    reader = threading.Thread(target=os.read, args=(0, 1), daemon=True)
    reader.start()
    while reader.is_alive() and (os.name != "posix" or os.getppid() == parent_id):
        reader.join(_POLL_SECONDS)


def _run_watchdog(parent_id: str, process_group: str, *directories: str) -> None:
    """Wait for the parent to exit, then terminate `process_group`, unless it is "0", and remove `directories`."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a service manager sends it to every process of the service
    _wait_for_exit(int(parent_id))
    if int(process_group):
        with suppress(OSError):
            # multiprocessing's resource tracker ignores SIGTERM: it unlinks the workers' semaphores, and then exits.
            getattr(os, "killpg", os.kill)(int(process_group), signal.SIGTERM)
    for directory in directories:
        remove_directory(directory)


if __name__ == "__main__":
    _run_watchdog(*sys.argv[1:])
