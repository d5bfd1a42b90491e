"""Times each library in a process of its own, since peers bundle clashing OpenMP runtimes."""

import contextlib
import multiprocessing
import os
import time
import warnings
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
import psutil
import threadpoolctl

from benchmarks.case import Case, Timed, load
from benchmarks.jobs import all_cases
from benchmarks.peak import peak_memory

OURS = "fastclust"
SLOW = 0.5  # seconds, beyond which a call is made no third time
SLOW_WHEN_COLD = 3.0  # and no second; the first may load libraries, and touches new pages

# Each peer's distribution, and what to import before the clock starts. Other sides are
# yardsticks, which compute something else or are our own.
PEERS = {
    "SciPy": ("scipy", "scipy.spatial", "scipy.cluster.hierarchy", "scipy.cluster.vq"),
    "scikit-learn": ("scikit-learn", "sklearn.cluster", "sklearn.neighbors"),
    "intelex": ("scikit-learn-intelex", "sklearnex.cluster", "sklearnex.neighbors"),
    "faiss": ("faiss-cpu", "faiss"),
    "SuperKMeans": ("superkmeans", "superkmeans"),
    "fastcluster": ("fastcluster", "fastcluster", "scipy.spatial"),
    "fastcluster vector": ("fastcluster", "fastcluster"),
    "quitefastmst": ("quitefastmst", "quitefastmst"),
    "pykdtree": ("pykdtree", "pykdtree.kdtree"),
    "hdbscan-rs": ("hdbscan-rs", "hdbscan_rs"),
    "fast_hdbscan": ("fast-hdbscan", "fast_hdbscan"),
    "dbscan": ("dbscan", "dbscan"),
    "higra": ("higra", "higra"),
    "kmedoids": ("kmedoids", "kmedoids", "scipy.spatial"),
    "ckmeans": ("ckmeans", "ckmeans"),
    "kmeans1d": ("kmeans1d", "kmeans1d"),
    "sparse_dot_topn": ("sparse-dot-topn", "sparse_dot_topn"),
    "gower": ("gower", "gower"),
    "dask-ml": ("dask-ml", "dask_ml.cluster"),
    "R": (None,),
    "R cluster": (None,),
    "R fpc": (None,),
}


class Request(NamedTuple):
    key: str
    index: int
    threads: int | None = None
    with_memory: bool = False


class Run(NamedTuple):
    """`figures` has "seconds", or else "stopped after" or "failed"."""

    figures: dict[str, Any]
    result: Any = None


def free_the_blas() -> None:
    """Let the processes that are started from now on choose their own BLAS kernels."""
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(name, None)


def _prepare(side: str) -> None:
    if side == "faiss":  # its old OpenBLAS does not know new CPUs, so it is told NumPy's choice
        for pool in threadpoolctl.ThreadpoolController().select(internal_api="openblas").info():
            os.environ["OPENBLAS_CORETYPE"] = pool["architecture"]
    for module in PEERS.get(side, ())[1:]:
        load(module)
    if side == "fast_hdbscan":  # Numba compiles on the first call
        load(side).HDBSCAN().fit(np.random.default_rng(0).random((3000, 2)))


def _thread_pools() -> list[str]:
    fields = "prefix", "version", "architecture"
    return sorted(
        " ".join(filter(None, map(pool.get, fields))) + f", {pool['num_threads']} threads"
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] != OURS
    )


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _time(function: Any, data: tuple[Any, ...], loops: int = 1) -> Timed:
    start = time.perf_counter()
    for _ in range(loops):
        result = function(*data)
    seconds = (time.perf_counter() - start) / loops
    return result if isinstance(result, Timed) else Timed(seconds, result)


def _measure(pipe: Connection, side: str, case: Case, with_memory: bool) -> Run:
    function = case.ours if side == OURS else case.peers[side]
    data = case.data()
    pipe.send(None)  # the first call begins
    with peak_memory() if with_memory else contextlib.nullcontext({}) as figures:
        start, cpu = time.perf_counter(), _cpu_seconds()
        seconds, result = _time(function, data)
    pipe.send(None)  # and ends
    times = [seconds]
    budgets = {1: SLOW_WHEN_COLD, 2: SLOW}  # by the calls made so far
    while (spent := time.perf_counter() - start) < budgets.get(len(times), 0.1):
        del result
        seconds, result = _time(function, data, max(1, int(0.005 / min(times))))
        times.append(seconds)
    cores = round((_cpu_seconds() - cpu) / spent, 1)
    figures |= {"seconds": float(min(times)), "cores": cores}
    return Run(figures, case.digest(result) if case.agree else None)


def _serve(pipe: Connection, side: str) -> None:
    warnings.simplefilter("ignore")
    cases = all_cases()
    _prepare(side)
    while True:
        request = pipe.recv()
        case = cases[request.key][request.index]
        limit = threadpoolctl.threadpool_limits(request.threads) if request.threads else None
        with limit or contextlib.nullcontext():
            run = _measure(pipe, side, case, request.with_memory)
        pipe.send((run, _thread_pools()))


class Sides:
    """The processes, each started on first use. `pools` has each one's BLAS and OpenMP."""

    def __init__(self) -> None:
        self.workers: dict[str, tuple[Connection, Any]] = {}
        self.pools: dict[str, list[str]] = {}

    def _pipe(self, side: str) -> Connection:
        if side not in self.workers:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, side))
            process.start()
            theirs.close()
            self.workers[side] = ours, process
        return self.workers[side][0]

    def run(self, side: str, request: Request, patience: float) -> Run:
        """Time one side, unless its first call takes over `patience` seconds."""
        pipe = self._pipe(side)
        try:
            pipe.send(request)
            pipe.recv()
            if not pipe.poll(patience):
                self._stop(side)
                return Run({"stopped after": patience})
            pipe.recv()
            run, self.pools[side] = pipe.recv()
        except (EOFError, ConnectionError):  # the process has printed its traceback
            self._stop(side)
            return Run({"failed": True})
        return run

    def _stop(self, side: str) -> None:
        _, process = self.workers.pop(side)
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.join()

    def close(self) -> None:
        for side in [*self.workers]:
            self._stop(side)
