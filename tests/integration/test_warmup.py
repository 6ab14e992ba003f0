"""`rulealg warmup` leaves nothing to compile."""

import pytest

from tests.helpers.processes import COMPILATION_NOTICE, run_python

pytestmark = pytest.mark.slow

# Runs the command, and then lists the kernels that it did not compile exactly once.
WARM_UP = """
import importlib, pkgutil, rulealg_kernels
from rulealg.cli.main import program
from rulealg_kernels.jit import KERNELS

program.main(["warmup", "--quiet"], standalone_mode=False)
for module in pkgutil.walk_packages(rulealg_kernels.__path__, "rulealg_kernels."):
    importlib.import_module(module.name)
print([f"{kernel.__module__}.{kernel.__name__}" for kernel in KERNELS if len(kernel.signatures) != 1])
"""


def test_every_kernel_is_compiled_once_and_cached():
    assert run_python("-c", WARM_UP).stdout == "[]\n"
    second_run = run_python("-m", "rulealg", "warmup")
    assert COMPILATION_NOTICE not in second_run.stderr
    assert second_run.stdout.startswith("reading ")


def test_one_feature_compiles_only_its_kernels(tmp_path):
    assert run_python("-m", "rulealg", "warmup", "reading", NUMBA_CACHE_DIR=tmp_path).stdout.count("\n") == 1
    cached = {path.name.partition(".")[0] for path in tmp_path.rglob("*.nbc")}
    assert "fields" in cached
    assert "search" not in cached
