"""Answers the core's questions about the machine: instructions, threads, memory, progress."""

import math
import operator
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import threadpoolctl

from fastclust._bindings import core
from fastclust._types import Progress


def _read_words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the cgroup directories that bind this process, under either version."""
    for line in _read_words(Path("/proc/self/cgroup")):
        controllers, _, name = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            for level in (group, *group.parents):
                yield Path("/sys/fs/cgroup", controllers, level)


def _field(words: list[str], name: str) -> int:
    return int(words[words.index(name) + 1]) if name in words else 0


def available_memory() -> float:
    """Return the bytes that this process can take before the kernel would kill it."""
    if sys.platform == "win32":  # never overcommits, so allocations simply fail
        return math.inf
    free = 1024 * _field(_read_words(Path("/proc/meminfo")), "MemAvailable:")
    free = free or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for group in _control_groups("memory"):
        for limit_file, usage_file, cache_field in (
            ("memory.max", "memory.current", "inactive_file"),
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ):
            limit = "".join(_read_words(group / limit_file))
            if limit.isdigit() and int(limit) < 2**60:
                used = int("".join(_read_words(group / usage_file)) or 0)
                cache = _field(_read_words(group / "memory.stat"), cache_field)
                free = min(free, int(limit) - used + cache)
    return max(0.0, 0.97 * free - 16e6)  # page tables and Python need some too


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.1f} MB"


def memory_error(wanted: float, available: float | None, advice: str) -> MemoryError:
    limit = "the system refused" if available is None else f"{_size(available)} is available"
    return MemoryError(f"this needs at least {_size(wanted)} of memory, and {limit}. {advice}")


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


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _CPU_QUOTA)


def _unlimited_threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(_usable_cores(), (asked.isdecimal() and int(asked)) or sys.maxsize)


class _ThreadLimit(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "fastclust"
    filename_prefixes = ("_fastclust_core",)
    limit: int | None = None

    def get_num_threads(self) -> int:
        return default_threads()

    def set_num_threads(self, num_threads: int) -> None:
        # Restoring the default must not freeze it, since affinity can change later.
        _ThreadLimit.limit = None if num_threads == _unlimited_threads() else num_threads

    def get_version(self) -> str:
        return core.__version__


def default_threads() -> int:
    return thread_count(_ThreadLimit.limit or _unlimited_threads())


def thread_count(n_threads: int) -> int:
    count = operator.index(n_threads)
    if count == -1:
        return default_threads()
    if count < 1:
        raise ValueError(f"n_threads must be at least 1, or None for all cores; got {count}")
    return count if count <= 16 else min(count, max(16, 2 * _usable_cores()))


class _Reporter:
    def __init__(self, callback: Callable[[int, int], object] | None) -> None:
        self.callback = callback
        self.bar: Any = None

    def __call__(self, done: int, total: int) -> None:
        if self.callback is not None:
            self.callback(done, total)
            return
        if self.bar is None:
            from tqdm.auto import tqdm

            self.bar = tqdm(total=total, bar_format="{l_bar}{bar}| {elapsed}<{remaining}")
        self.bar.total = total
        self.bar.update(done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


def progress_reporter(progress: Progress) -> _Reporter | None:
    if callable(progress):
        return _Reporter(progress)
    if progress not in (True, False, None):
        raise TypeError(f"progress must be True, False or a callable; got {progress!r}")
    return _Reporter(None) if progress else None


def show_config() -> None:
    """Print the version, the compiler, and the instruction set and threads in use.

    The environment variable ``FASTCLUST_ISA`` (``baseline``, ``avx2`` or ``avx512``) caps the
    instruction set at import. ``baseline`` is SSE2 or NEON.
    """
    print(f"fastclust {core.__version__}")
    print(f"compiler: {core.COMPILER}")
    print(f"instruction set: {core.active_isa()}")
    print(f"threads: {default_threads()}")


def start() -> None:
    ceiling = os.environ.get("FASTCLUST_ISA", "").lower() or core.ISAS[-1]
    if ceiling not in core.ISAS:
        raise ValueError(f"FASTCLUST_ISA must be one of {core.ISAS}; got {ceiling!r}")
    core.select_isa(ceiling)
    core.connect(sys.modules[__name__])
    threadpoolctl.register(_ThreadLimit)
