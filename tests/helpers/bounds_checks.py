"""`pytest --check-bounds`: compile every kernel with bounds checks, and fail unless the tests ran each one.

Child processes and Dask workers inherit the settings. A kernel is compiled on its first call, so its file in the
initially empty cache directory shows that some process called it.
"""

import importlib
import os
import pkgutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import rulealg_kernels
from tests.helpers.paths import ROOT

# These test compilation and the life cycle of processes, not what kernels compute. `rulealg warmup` also calls every
# kernel, and so would hide one that has no tests.
EXCLUDED_PATHS = {
    ROOT / "tests/distributed/test_failures.py",
    ROOT / "tests/integration/test_kernel_cache.py",
    ROOT / "tests/integration/test_processes.py",
    ROOT / "tests/integration/test_warmup.py",
}


class BoundsCheckPlugin:
    def __init__(self, config):
        if "numba" in sys.modules:
            raise pytest.UsageError("--check-bounds must set NUMBA_BOUNDSCHECK before Numba is imported.")
        cache_directory = TemporaryDirectory(prefix="rulealg-kernels-")
        config.add_cleanup(cache_directory.cleanup)
        os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=cache_directory.name)
        self.unused_kernels = []

    def pytest_ignore_collect(self, collection_path):
        return collection_path in EXCLUDED_PATHS or None

    def pytest_sessionfinish(self, session):
        config = session.config
        is_full_suite = config.args_source is not pytest.Config.ArgsSource.ARGS and not config.option.keyword
        if is_full_suite and session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            self.unused_kernels = find_uncached_kernels()
        if self.unused_kernels:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        for name in self.unused_kernels:
            terminalreporter.write_line(f"FAILED --check-bounds: no test ran the kernel {name}", red=True)


def find_uncached_kernels():
    """Return the qualified name of each kernel that has no file in the cache."""
    from rulealg_kernels.jit import KERNELS

    for module in pkgutil.walk_packages(rulealg_kernels.__path__, "rulealg_kernels."):
        importlib.import_module(module.name)
    return [f"{kernel.__module__}.{kernel.__name__}" for kernel in KERNELS if not is_cached(kernel)]


def is_cached(kernel):
    module_name = kernel.__module__.rpartition(".")[2]
    return any(Path(kernel.stats.cache_path).glob(f"{module_name}.{kernel.py_func.__qualname__}-*.nbc"))
