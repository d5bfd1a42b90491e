"""Answers the core's questions about the machine: instructions, threads, memory, progress."""

import operator
import os
import sys
from collections.abc import Callable
from typing import Any

import threadpoolctl

from fastclust import _machine
from fastclust._bindings import core
from fastclust._types import Progress


def available_memory() -> float:
    """Return the budget of a job, in bytes."""
    # Page tables and Python need some too.
    return max(0.0, 0.97 * _machine.free_memory() - 16e6)


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.1f} MB"


def memory_error(wanted: float, available: float | None, advice: str) -> MemoryError:
    limit = "the system refused" if available is None else f"{_size(available)} is available"
    return MemoryError(f"this needs at least {_size(wanted)} of memory, and {limit}. {advice}")


def _omp_num_threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (asked.isdecimal() and int(asked)) or sys.maxsize


# Read once, as OpenMP does. Dask sets it in this process when it starts a local cluster, but
# means it for the workers.
_OMP_NUM_THREADS = _omp_num_threads()


def _unlimited_threads() -> int:
    return min(_machine.usable_cores(), _OMP_NUM_THREADS)


class _ThreadLimit(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "fastclust"
    filename_prefixes = ("_fastclust_core",)
    limit: int | None = None

    def get_num_threads(self) -> int:
        return default_threads()

    def set_num_threads(self, num_threads: int) -> None:
        # Restoring the default must not freeze it, since affinity can change later.
        is_default = num_threads < 1 or num_threads == _unlimited_threads()
        _ThreadLimit.limit = None if is_default else num_threads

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
    return count if count <= 16 else min(count, max(16, 2 * _machine.usable_cores()))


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
