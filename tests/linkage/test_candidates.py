"""Average, weighted and complete linkage from candidate lists, in bounded memory."""

from unittest import mock

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial import distance

import fastclust as fc
from engines import forcing, watching
from fastclust import _plan, _runtime
from fastclust._bindings import core
from fastclust.hierarchy import _linkage

METHODS = ["average", "weighted", "complete"]


def link(X, method, metric="euclidean", **options):
    free_ties = mock.patch.object(_linkage, "SCIPY_TIES_UP_TO", 0)
    with free_ties, forcing("candidates"), watching() as finished:
        Z = fc.linkage(X, method, metric, **options)
    assert finished == ["candidates"]
    return Z


def replay(Z, condensed, method, sizes=None):
    """Check on a full matrix that each merge joins two clusters that have nothing nearer."""
    D = distance.squareform(condensed)
    np.fill_diagonal(D, np.inf)
    n = len(D)
    sizes = np.ones(n) if sizes is None else np.array(sizes, float)
    slots = list(range(n))
    assert (np.diff(Z[:, 2]) >= 0).all()
    for left, right, height, _ in Z:
        a, b = slots[int(left)], slots[int(right)]
        assert abs(D[a, b] - height) <= 1e-12 * height
        assert height <= min(D[a].min(), D[b].min()) * (1 + 1e-12)
        share = sizes[a] / (sizes[a] + sizes[b]) if method == "average" else 0.5
        mean = share * D[a] + (1 - share) * D[b]
        D[b] = D[:, b] = np.maximum(D[a], D[b]) if method == "complete" else mean
        D[a] = D[:, a] = np.inf
        sizes[b] += sizes[a]
        slots.append(b)


def make(kind, n, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "plane": lambda: rng.random((n, 2)),
        "gaussian": lambda: rng.normal(size=(n, 40)),
        # One central cluster takes in the rows one by one, which needs refills and dense rows.
        "heavy tails": lambda: rng.normal(size=(n, 24)) * rng.lognormal(size=(n, 1)),
        "two hubs": lambda: make("heavy tails", n, seed) + 9 * rng.integers(2, size=(n, 1)),
        "growing gaps": lambda: 1.01 ** rng.permutation(n)[:, None],
        "integers": lambda: rng.integers(5, size=(n, 5)).astype(float),
        "bits": lambda: (rng.random((n, 30)) < 0.1).astype(float),
        "few values": lambda: rng.integers(3, size=(n, 1)).astype(float),
        "simplex": lambda: np.eye(n // 4 + 2),
    }[kind]()


UNTIED = ["plane", "gaussian", "heavy tails", "two hubs", "growing gaps"]
TIED = ["integers", "bits", "few values", "simplex"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", UNTIED)
def test_scipys_tree_without_ties(kind, method):
    X = make(kind, 1100)
    np.testing.assert_allclose(link(X, method), hierarchy.linkage(X, method), rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", TIED)
def test_every_merge_is_a_smallest_under_ties(kind, method):
    X = make(kind, 700)
    replay(link(X, method), distance.pdist(X), method)


@pytest.mark.parametrize("method", METHODS)
def test_every_small_size(method, isa):
    for n in range(2, 42):
        for kind in ("plane", "integers"):
            X = make(kind, n, seed=n)
            replay(link(X, method), distance.pdist(X), method)


def test_the_replay_rejects_another_tree():
    X = make("plane", 50)
    with pytest.raises(AssertionError):
        replay(hierarchy.linkage(X, "weighted"), distance.pdist(X), "average")


@pytest.mark.parametrize(
    "metric", ["cityblock", "chebyshev", "canberra", "jaccard", "russellrao", "cosine", "gower"]
)
def test_other_metrics(metric):
    X = make("integers", 500)
    X[:, 0] += 1
    if metric == "gower":
        X[::7, 2] = np.nan
    for method in METHODS:
        replay(link(X, method, metric), fc.pdist(X, metric), method)


@pytest.mark.parametrize(("metric", "index"), [("euclidean", "kd-tree"), ("braycurtis", None)])
def test_the_plan_chooses_it(metric, index):
    with mock.patch.object(_plan, "report") as report:
        fc.linkage_vector(make("plane", 4400), "average", metric)
    report.assert_called_once_with("candidates", index)


def test_sparse_rows():
    X = make("bits", 600) * make("gaussian", 600)[:, :30]
    replay(link(sparse.csr_matrix(X), "average"), distance.pdist(X), "average")


@pytest.mark.parametrize("kind", ["heavy tails", "integers"])
def test_weights(kind):
    X = make(kind, 600)
    weights = np.random.default_rng(1).lognormal(size=len(X))
    replay(link(X, "average", sample_weight=weights), distance.pdist(X), "average", weights)


@pytest.mark.parametrize("kind", ["bits", "two hubs"])
def test_the_same_bits_on_any_threads(kind):
    X = make(kind, 2500)
    Z = link(X, "average", n_threads=1)
    np.testing.assert_array_equal(link(X, "average", n_threads=3), Z)

    # Each pair of rows is counted in just one merge.
    sizes = np.r_[np.ones(len(X)), Z[:, 3]][Z[:, :2].astype(int)]
    assert sizes.prod(axis=1) @ Z[:, 2] == pytest.approx(distance.pdist(X).sum(), rel=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_distances_that_are_not_finite_are_named(method):
    X = make("plane", 300)
    X[123, 1] = np.nan
    with pytest.raises(ValueError, match="123"):
        link(X, method, "cityblock")
    X[123, 1] = 1e200
    with pytest.raises(ValueError, match="123"):
        link(X, method, "sqeuclidean")
    X[123, 1], X[200, 1] = 1e308, -1e308
    with pytest.raises(ValueError, match="123 and 200"):
        link(X, method, "cityblock")


@pytest.mark.parametrize("kind", ["plane", "two hubs"])
def test_a_job_short_of_memory_fails_at_its_start_or_takes_more_passes(kind, monkeypatch):
    X = make(kind, 2000)
    expected = link(X, "average")
    before = core.check_memory_above(0)
    try:
        monkeypatch.setattr(
            _runtime, "available_memory", lambda: 4e6
        )  # a quarter of the matrix
        np.testing.assert_allclose(link(X, "average", n_threads=1), expected, rtol=1e-12)
        monkeypatch.setattr(_runtime, "available_memory", lambda: 2e6)
        done = []
        with pytest.raises(MemoryError):
            link(X, "average", progress=lambda count, _: done.append(count))
        assert not any(done)
    finally:
        core.check_memory_above(before)


@pytest.mark.parametrize("method", METHODS)
def test_near_ties_that_restart_a_search_of_the_kd_tree(method):
    grid = np.indices((11, 11, 11)).reshape(3, -1).T
    X = grid + 1e-8 * np.random.default_rng(0).normal(size=grid.shape)
    replay(link(X, method), distance.pdist(X), method)
