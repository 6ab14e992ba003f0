"""A damaged file in the kernel cache costs one compilation, which repairs the file."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers.paths import ROOT
from tests.helpers.processes import COMPILATION_NOTICE, run_python

pytestmark = pytest.mark.slow

PROGRAM = """
import numpy as np
from rulealg_kernels.learn.cuts import ClassHistogram, find_cuts

histogram = ClassHistogram(np.arange(4), np.array([0, 0, 0, 1]), np.ones(4))
cuts = np.zeros(1, np.int64)
find_cuts(histogram, np.zeros((2, 2)), np.zeros(4), np.zeros((2, 3), np.int64), np.zeros(2), cuts, np.zeros(1))
print(cuts)
"""


def overwrite_machine_code(content):
    """Leave the pickle valid, so that only a checksum can detect the damage."""
    start = len(content) // 10
    return content[:start] + b"\xff" * 64 + content[start + 64 :]


CORRUPTIONS = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "overwritten": overwrite_machine_code,
}


def assert_compiles(cache_directory, expected, **variables):
    process = run_python("-c", PROGRAM, NUMBA_CACHE_DIR=cache_directory, **variables)
    assert (process.stdout, COMPILATION_NOTICE in process.stderr) == ("[3]\n", expected)


@pytest.fixture(scope="module")
def warm_cache(tmp_path_factory):
    cache_directory = tmp_path_factory.mktemp("kernels")
    assert_compiles(cache_directory, True, NUMBA_BOUNDSCHECK=0)
    return cache_directory


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_a_damaged_file_is_compiled_again_and_repaired(corruption, warm_cache, tmp_path):
    shutil.copytree(warm_cache, tmp_path, dirs_exist_ok=True)
    (path,) = tmp_path.glob("*/*")
    path.write_bytes(CORRUPTIONS[corruption](path.read_bytes()))
    assert_compiles(tmp_path, True, NUMBA_BOUNDSCHECK=0)
    assert_compiles(tmp_path, False, NUMBA_BOUNDSCHECK=0)
    assert list(tmp_path.glob("*/*")) == [path]


@pytest.mark.parametrize("variables", [{"NUMBA_BOUNDSCHECK": 1}, {"NUMBA_CPU_NAME": "generic"}], ids=str)
def test_other_compiler_settings_have_their_own_file(variables, warm_cache, tmp_path):
    shutil.copytree(warm_cache, tmp_path, dirs_exist_ok=True)
    assert_compiles(tmp_path, True, **{"NUMBA_BOUNDSCHECK": 0} | variables)
    assert_compiles(tmp_path, False, NUMBA_BOUNDSCHECK=0)
    assert len(list(tmp_path.glob("*/*.nbc"))) == 2


def test_the_bounds_check_pass_detects_an_overrun_and_each_kernel_that_never_ran(tmp_path):
    """The test calls one kernel, with a work array that is too short."""
    (tmp_path / "conftest.py").write_text((ROOT / "conftest.py").read_text())
    (tmp_path / "test_overrun.py").write_text(
        f"def test_overrun():\n    exec({PROGRAM.replace('zeros(4)', 'zeros(3)')!r})"
    )
    search_path = os.pathsep.join([str(ROOT), *sys.path])
    command = [sys.executable, "-m", "pytest", "--check-bounds"]
    environment = os.environ | {"PYTHONPATH": search_path}
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert process.returncode == 1
    assert "IndexError: index is out of bounds" in process.stdout
    assert "no test ran the kernel rulealg_kernels.learn.weights." in process.stdout
    assert "rulealg_kernels.learn.cuts.find_cuts" not in process.stdout
