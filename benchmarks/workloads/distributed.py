"""k-means on a LocalCluster of two one-thread workers, which already hold the data."""

import time
from functools import partial

import numpy as np

import fastclust as fc
from benchmarks.case import Case, Target, Timed
from benchmarks.data import points

COLUMNS, CLUSTERS, BLOCKS = 16, 64, 8


def block(kind, n, number):
    """Every block has the same blobs, with noise of its own."""
    rows = points(kind, n // BLOCKS, COLUMNS)
    return rows + 0.3 * np.random.default_rng(number + 1).standard_normal(rows.shape)


def start(kind, n):
    return block(kind, n, 0)[:CLUSTERS]


def timed(fit, X, centres, iterations):
    """The better of two fits, as the first pays for imports and for fresh memory."""
    runs = []
    for _ in range(2):
        began = time.perf_counter()
        result = fit(X, centres, iterations)
        runs.append(Timed(time.perf_counter() - began, result))
    return min(runs, key=lambda run: run.seconds)


def on_cluster(fit, kind, n, iterations):
    import dask
    import dask.array as da
    from distributed import Client, wait

    shape = n // BLOCKS, COLUMNS
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with Client(n_workers=2, threads_per_worker=1, **options):
        parts = [dask.delayed(block)(kind, n, number) for number in range(BLOCKS)]
        X = da.concatenate([da.from_delayed(part, shape, float) for part in parts]).persist()
        wait(X)
        return timed(fit, X, start(kind, n), iterations)


def in_memory(kind, n, iterations):
    X = np.concatenate([block(kind, n, number) for number in range(BLOCKS)])
    return timed(partial(our_fit, fc.kmeans), X, start(kind, n), iterations)


def our_fit(kmeans, X, centres, iterations):
    return kmeans(X, CLUSTERS, init=centres, max_iter=iterations, tol=0).centers


def distributed_fit(X, centres, iterations):
    from fastclust.distributed import kmeans

    return our_fit(kmeans, X, centres, iterations)


def dask_ml_fit(X, centres, iterations):
    from dask_ml.cluster import KMeans

    return KMeans(CLUSTERS, init=centres, max_iter=iterations, tol=0).fit(X).cluster_centers_


def case(peers, kind, n, iterations):
    name = f"{kind} {n}x{COLUMNS}, k={CLUSTERS}, {iterations} iterations"
    data = partial(tuple, (kind, n, iterations))
    return Case(name, data, partial(on_cluster, distributed_fit), peers)


TARGETS = [
    Target(
        "dask-overhead",
        "k-means on Dask, against the same fit in one process",
        1 / 1.5,
        [case({"local": in_memory}, "blobs", 20_000_000, 30)],
    ),
    Target(
        "dask-kmeans",
        "k-means on Dask",
        3,
        [case({"dask-ml": partial(on_cluster, dask_ml_fit)}, "blobs", 4_000_000, 10)],
    ),
]
