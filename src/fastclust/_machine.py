"""The memory and cores that the operating system grants this process."""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

# A cgroup's limit, its usage, and the prefix of the fields of memory.stat, in versions 2 and 1.
_CGROUP_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def _read_words(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").split()
    except OSError:
        return []


def _field(words: list[str], name: str) -> int:
    return int(words[words.index(name) + 1]) if name in words else 0


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the cgroup directories that bind this process, under either version."""
    for line in _read_words(Path("/proc/self/cgroup")):
        controllers, _, name = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            for level in (group, *group.parents):
                yield Path("/sys/fs/cgroup", controllers, level)


def _left_in_cgroups() -> Iterator[int]:
    """The kernel drops cached files, even those in active use, before it kills a process."""
    for group in _control_groups("memory"):
        for limit_file, usage_file, prefix in _CGROUP_FILES:
            limit = "".join(_read_words(group / limit_file))
            if limit.isdigit() and int(limit) < 2**60:
                used = int("".join(_read_words(group / usage_file)) or 0)
                stat = _read_words(group / "memory.stat")
                cache = _field(stat, f"{prefix}active_file")
                cache += _field(stat, f"{prefix}inactive_file")
                yield int(limit) - used + cache


def _left_under_ulimits() -> Iterator[int]:
    """Yield what `ulimit -v` and `ulimit -d` leave, if they are set."""
    import resource  # which Windows lacks

    for kind, usage in ((resource.RLIMIT_AS, "VmSize:"), (resource.RLIMIT_DATA, "VmData:")):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            yield limit - 1024 * _field(_read_words(Path("/proc/self/status")), usage)


class _MemoryStatus(ctypes.Structure):
    """Windows' MEMORYSTATUSEX."""

    _fields_ = (
        ("dwLength", ctypes.c_uint32),
        ("dwMemoryLoad", ctypes.c_uint32),
        ("ullTotalPhys", ctypes.c_uint64),
        ("ullAvailPhys", ctypes.c_uint64),
        ("ullTotalPageFile", ctypes.c_uint64),
        ("ullAvailPageFile", ctypes.c_uint64),
        ("ullTotalVirtual", ctypes.c_uint64),
        ("ullAvailVirtual", ctypes.c_uint64),
        ("ullAvailExtendedVirtual", ctypes.c_uint64),
    )


def free_memory() -> int:
    """Return the bytes that this process can take without being refused, swapped or killed."""
    if sys.platform == "win32":
        status = _MemoryStatus(dwLength=ctypes.sizeof(_MemoryStatus))
        ctypes.windll.kernel32.GlobalMemoryStatusEx(ctypes.pointer(status))
        return int(min(status.ullAvailPhys, status.ullAvailPageFile))
    free = 1024 * _field(_read_words(Path("/proc/meminfo")), "MemAvailable:")
    free = free or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([free, *_left_in_cgroups(), *_left_under_ulimits()])


def _cpu_quota() -> int:
    quotas = [sys.maxsize]
    for group in _control_groups("cpu"):
        words = _read_words(group / "cpu.max") or (
            _read_words(group / "cpu.cfs_quota_us") + _read_words(group / "cpu.cfs_period_us")
        )
        if len(words) == 2 and words[0].isdigit():
            quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min(quotas)


_CPU_QUOTA = _cpu_quota()


def usable_cores() -> int:
    """Return the number of cores within this process's affinity and its cgroup's quota."""
    if sys.platform == "linux":
        return min(len(os.sched_getaffinity(0)), _CPU_QUOTA)
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        allowed, present = ctypes.c_size_t(), ctypes.c_size_t()
        ctypes.windll.kernel32.GetProcessAffinityMask(
            this_process, ctypes.pointer(allowed), ctypes.pointer(present)
        )
        if allowed.value != present.value:  # the masks show only one group of 64 cores
            return allowed.value.bit_count()
    return os.cpu_count() or 1
