"""The CPUs and memory that this process may use, within the limits of its control groups (cgroup v1 and v2)."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

lazy import psutil

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")

# Keys of memory.stat that the kernel frees before it kills a process. Shared memory and tmpfs are in none of them.
_RECLAIMABLE_V1 = ("total_active_file", "total_inactive_file")
_RECLAIMABLE_V2 = ("active_file", "inactive_file", "slab_reclaimable")


def get_cpu_count() -> int:
    """Return the number of CPUs in the affinity mask, capped by the CPU quota."""
    return min([os.process_cpu_count() or 1, *_get_cpu_quotas()])


def get_available_memory() -> int:
    """Return the bytes left under the tightest of system memory, `ulimit -v` and each control group's limit."""
    process = psutil.Process()
    available = [int(psutil.virtual_memory().available)]
    if hasattr(psutil, "RLIMIT_AS"):
        address_space_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space_limit != psutil.RLIM_INFINITY:
            available.append(address_space_limit - process.memory_info().vms)
    for directory in _find_cgroup_directories("memory"):
        available.extend(_get_memory_headroom(directory))
    return max(min(available), 0)


@cache  # every call into the library asks for the thread count
def _get_cpu_quotas() -> tuple[int, ...]:
    """Return the quota of each control group that has one, rounded down to whole CPUs, and at least 1."""
    quotas = []
    for directory in _find_cgroup_directories("cpu"):
        match _read_integers(directory, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                quotas.append(max(quota // period, 1))
    return tuple(quotas)


def _get_memory_headroom(directory: Path) -> list[int]:
    """Return each memory limit of one control group less the unreclaimable usage of all its processes."""
    fields = _read_text(directory / "memory.stat").split()
    statistics = dict(zip(fields[::2], map(int, fields[1::2])))
    limits = _read_integers(directory, "memory.max", "memory.high", "memory.limit_in_bytes")
    if "hierarchical_memory_limit" in statistics:  # v1: includes ancestors that a container cannot see
        limits.append(statistics["hierarchical_memory_limit"])
    usage = sum(_read_integers(directory, "memory.current", "memory.usage_in_bytes"))
    reclaimable_keys = _RECLAIMABLE_V1 if "total_inactive_file" in statistics else _RECLAIMABLE_V2
    reclaimable = sum(statistics.get(key, 0) for key in reclaimable_keys)
    return [limit - max(usage - reclaimable, 0) for limit in limits]


def _find_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield the directory of this process's control group and of each ancestor. In a container some do not exist."""
    for line in _read_text(_CGROUP_MEMBERSHIP).splitlines():
        _, controllers, group_path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        mount_point = _CGROUP_ROOT / controller if controllers else _CGROUP_ROOT  # v2 lists no controllers
        group = Path(group_path.lstrip("/"))
        for ancestor in (group, *group.parents):
            yield mount_point / ancestor


def _read_integers(directory: Path, *filenames: str) -> list[int]:
    """Return the integers in those files that exist, without "max" and -1, which both mean unlimited."""
    return [int(field) for name in filenames for field in _read_text(directory / name).split() if field.isdecimal()]


def _read_text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
