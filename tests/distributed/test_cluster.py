"""On worker processes of a LocalCluster, which listens on loopback only."""

import logging

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, wait
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust import distributed

pytestmark = pytest.mark.unsanitized

MEMORY_LIMIT = 400 * 2**20
SETTINGS = {
    "distributed.comm.timeouts.connect": "5s",  # for so long, Dask keeps calling a dead worker
    "distributed.worker.profile.enabled": False,
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        dask.config.set(SETTINGS, temporary_directory=str(tmp_path_factory.mktemp("dask"))),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_every_function(client):
    X = np.random.default_rng(0).standard_normal((1500, 4))
    rows = da.from_array(X, (400, 4)).persist()
    fit = distributed.kmeans(rows, 5, max_iter=4, random_state=0)
    labels = fit.labels.compute()
    assert_array_equal(labels, fc.cdist(X, fit.centers, "sqeuclidean").argmin(axis=1))
    assert_allclose(
        distributed.silhouette(rows, fit.labels), fc.silhouette(X, labels), atol=1e-12
    )
    assert_array_equal(distributed.cdist(rows, rows[:9], "gower"), fc.cdist(X, X[:9], "gower"))
    assert_array_equal(distributed.single_linkage(rows), fc.linkage(X))
    tree = distributed.prototype_linkage(rows, 20, init=X[:20], max_iter=2)
    assert set(tree.cut(3).compute()) == {0, 1, 2}


def test_data_larger_than_all_the_workers_memory(client):
    tile = np.random.default_rng(0).standard_normal((500, 64))
    copies, blocks = 64, 56
    block = [dask.delayed(np.tile, pure=False)(tile, (copies, 1)) for _ in range(blocks)]
    X = da.concatenate([da.from_delayed(part, (500 * copies, 64), float) for part in block])
    assert X.nbytes > 2 * MEMORY_LIMIT
    workers = set(client.nthreads())
    fit = distributed.kmeans(X, 6, init=tile[:6], max_iter=2)
    local = fc.kmeans(
        tile, 6, init=tile[:6], max_iter=2
    )  # copies leave exact means as they are
    assert_array_equal(fit.centers, local.centers)
    assert_array_equal(fit.sizes, np.bincount(local.labels) * copies * blocks)
    assert set(client.nthreads()) == workers


def test_losing_a_worker(client):
    X = da.random.default_rng(0).standard_normal((40_000, 6), chunks=(5000, 6)).persist()
    wait(X)
    rows = X.compute()
    lost = []

    def kill_a_worker(done, _total):
        if done == 3 and not lost:
            lost.append(max(client.has_what().items(), key=lambda pair: len(pair[1]))[0])
            (nanny,) = (
                w for w in client.cluster.workers.values() if w.worker_address == lost[0]
            )
            client.sync(nanny.process.process.kill)

    fit = distributed.kmeans(X, 10, init=rows[:10], max_iter=8, progress=kill_a_worker)
    local = fc.kmeans(rows, 10, init=rows[:10], max_iter=8)
    assert lost[0] not in client.nthreads()
    assert_array_equal(fit.centers, local.centers)
    assert_array_equal(fit.labels, local.labels)
