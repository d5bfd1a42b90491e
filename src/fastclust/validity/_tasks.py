"""Runs independent tasks, such as resamples, side by side.

A task spends its time in the core, which releases the GIL. Results come in the order of the
tasks, so whatever is summed from them has the same bits on any number of threads.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple, TypeVar

from fastclust import _calls, _runtime
from fastclust._bindings import core
from fastclust._types import Progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_POLL_SECONDS = 0.1  # on Windows, Ctrl-C does not end a wait


class Worker(NamedTuple):
    """The keywords that a task passes to whatever it calls."""

    n_threads: int | None
    progress: Progress = False

    def job(self) -> core.Job:
        return core.Job(self.n_threads, self.progress)


def _share_threads(n_threads: int | None, n_tasks: int, bytes_each: float) -> tuple[int, int]:
    """Return the number of workers, and the threads of each."""
    threads = _runtime.thread_count(-1 if n_threads is None else n_threads)
    fitting = int(_runtime.available_memory() / (2 * bytes_each)) if bytes_each else threads
    workers = max(1, min(threads, n_tasks, fitting))
    return workers, threads // workers


@contextmanager
def results(
    job: core.Job,
    task: Callable[[Worker, _Item], _Result],
    items: Sequence[_Item],
    n_threads: int | None,
    bytes_each: float = 0,
) -> Iterator[Iterator[_Result]]:
    """Give an iterator of `task(worker, item)`. Leaving the block stops the tasks that remain.

    Fewer run at once, with more threads each, if memory is short for `bytes_each` a task.
    """
    workers, threads_each = _share_threads(n_threads, len(items), bytes_each)
    is_over = threading.Event()

    def stop_if_over(done: int, total: int) -> None:
        if is_over.is_set():
            raise CancelledError

    def run(item: _Item) -> _Result:
        with _calls.no_warnings():  # the user's own data has had them already
            return task(Worker(threads_each, stop_if_over), item)

    def in_order() -> Iterator[_Result]:
        started = (pool.submit(run, item) for item in items)
        pending: deque[Future[_Result]] = deque(islice(started, 2 * workers))
        while pending:
            while wait([pending[0]], _POLL_SECONDS).not_done:
                job.advance(0)
            pending.extend(islice(started, 1))
            yield pending.popleft().result()
            job.advance(1)

    job.expect(len(items))
    pool = ThreadPoolExecutor(workers, "fastclust")
    try:
        yield in_order()
    finally:
        is_over.set()
        pool.shutdown(cancel_futures=True)
