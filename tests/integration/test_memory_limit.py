"""Each miner raises `ResultTooLarge` before it exceeds its memory limit."""

import json
import sys
import tracemalloc

import pytest

import rulealg as ra
from tests.helpers.processes import run_python

if sys.platform != "linux":
    pytest.skip("sets Linux's limits on a process", allow_module_level=True)


from tests.helpers import workloads

pytestmark = pytest.mark.slow


MEMORY_LIMIT_BYTES = 40_000_000
WORKSPACE_BYTES = 50_000_000  # most pages of a thread's workspace are never written, so the budget omits them


@pytest.fixture(scope="module", autouse=True)
def compile_kernels():
    workloads.compile_kernels()


@pytest.mark.parametrize("name", workloads.JOBS)
def test_miner_respects_memory_limit(name):
    tracemalloc.start()
    try:
        with pytest.raises(ra.ResultTooLarge, match="limit of 40 MB"):
            workloads.JOBS[name](memory_limit=MEMORY_LIMIT_BYTES, threads=2)
        assert tracemalloc.get_traced_memory()[1] < MEMORY_LIMIT_BYTES + 2 * WORKSPACE_BYTES
    finally:
        tracemalloc.stop()


def test_miners_respect_address_space_limit():
    assert json.loads(run_python("-m", "tests.helpers.workloads").stdout) == dict.fromkeys(
        workloads.JOBS, "ResultTooLarge"
    )
