"""The default thread count and memory limit under control groups, on mock files."""

import os
from types import SimpleNamespace

import psutil
import pytest

from rulealg.runtime import resources
from rulealg.runtime.context import ExecutionContext

MB = 10**6
SYSTEM_MEMORY = 64_000 * MB
SYSTEM_CPU_COUNT = 16


@pytest.fixture
def mock_cgroups(tmp_path, monkeypatch):
    """Return a function that writes /proc/self/cgroup and files under /sys/fs/cgroup into a temporary directory."""

    def write_files(membership, files):
        (tmp_path / "membership").write_text(f"{membership}\n")
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "_CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=SYSTEM_MEMORY))
    monkeypatch.setattr(os, "process_cpu_count", lambda: SYSTEM_CPU_COUNT)
    resources._get_cpu_quotas.cache_clear()  # noqa: SLF001
    yield write_files
    resources._get_cpu_quotas.cache_clear()  # noqa: SLF001


MEMORY_CASES = {
    "v2, used by other processes": ("0::/", {"memory.max": 4000 * MB, "memory.current": 3900 * MB}, 100 * MB),
    "v2, page cache but not tmpfs is reclaimable": (
        "0::/",
        {
            "memory.max": 4000 * MB,
            "memory.current": 3900 * MB,
            "memory.stat": f"file {3500 * MB}\nshmem {500 * MB}\ninactive_file {2000 * MB}\nactive_file {1000 * MB}",
        },
        3100 * MB,
    ),
    "v2, an ancestor is tighter": (
        "0::/job/step",
        {
            "job/step/memory.max": 2000 * MB,
            "job/step/memory.current": 100 * MB,
            "job/memory.max": 4000 * MB,
            "job/memory.current": 3700 * MB,
        },
        300 * MB,
    ),
    "v2, throttled": ("0::/", {"memory.max": "max", "memory.high": 900 * MB, "memory.current": 100 * MB}, 800 * MB),
    "v2, unlimited": ("0::/", {"memory.max": "max", "memory.current": 3900 * MB}, SYSTEM_MEMORY),
    "v2, over the limit": ("0::/", {"memory.max": 4000 * MB, "memory.current": 4001 * MB}, 0),
    "v1, in a container": (
        "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/",
        {
            "memory/memory.limit_in_bytes": 4000 * MB,
            "memory/memory.usage_in_bytes": 3900 * MB,
            "memory/memory.stat": f"inactive_file {MB}\ntotal_inactive_file {300 * MB}\ntotal_active_file {200 * MB}",
        },
        600 * MB,
    ),
    "v1, limited by a hidden ancestor": (
        "4:memory:/task/container",
        {
            "memory/memory.limit_in_bytes": 9223372036854771712,
            "memory/memory.usage_in_bytes": 400 * MB,
            "memory/memory.stat": f"hierarchical_memory_limit {1000 * MB}",
        },
        600 * MB,
    ),
    "no files": ("0::/absent", {}, SYSTEM_MEMORY),
}


@pytest.mark.parametrize(("membership", "files", "expected"), MEMORY_CASES.values(), ids=MEMORY_CASES)
def test_available_memory(membership, files, expected, mock_cgroups):
    mock_cgroups(membership, files)
    assert resources.get_available_memory() == expected
    assert ExecutionContext().memory_limit == max(expected // 2, 1)


CPU_CASES = {
    "v2": ("0::/", {"cpu.max": "200000 100000"}, 2),
    "v2, fractional": ("0::/", {"cpu.max": "250000 100000"}, 2),
    "v2, under one CPU": ("0::/", {"cpu.max": "10000 100000"}, 1),
    "v2, unlimited": ("0::/", {"cpu.max": "max 100000"}, SYSTEM_CPU_COUNT),
    "v2, above the affinity mask": ("0::/", {"cpu.max": "6400000 100000"}, SYSTEM_CPU_COUNT),
    "v2, ancestor": ("0::/job/step", {"job/step/cpu.max": "max 100000", "job/cpu.max": "150000 50000"}, 3),
    "v1": ("3:cpu,cpuacct:/docker/abc", {"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000}, 4),
    "v1, unlimited": ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, SYSTEM_CPU_COUNT),
}


@pytest.mark.parametrize(("membership", "files", "expected"), CPU_CASES.values(), ids=CPU_CASES)
def test_default_thread_count(membership, files, expected, mock_cgroups):
    mock_cgroups(membership, files)
    assert ExecutionContext().threads == expected
    assert ExecutionContext(threads=5).threads == 5


def test_a_system_without_control_groups(mock_cgroups):
    assert (ExecutionContext().threads, ExecutionContext().memory_limit) == (SYSTEM_CPU_COUNT, SYSTEM_MEMORY // 2)
