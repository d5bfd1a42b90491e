"""Linkage in which only clusters that touch in a graph may merge."""

from functools import partial

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.neighbors import kneighbors_graph

import fastclust as fc
from fastclust.estimators import AgglomerativeClustering

METHODS = ["ward", "single", "complete", "average"]


def graph_of(first, second, n):
    return sparse.coo_array((np.ones(len(first)), (first, second)), shape=(n, n)).tocsr()


def star(n, centre=0):
    return graph_of(np.full(n, centre), np.arange(n), n)


def path(n):
    return graph_of(np.arange(n - 1), np.arange(1, n), n)


def hubs(n, rng):
    """Three hubs in a row, with legs of one row or more, and a few edges between legs."""
    rows = np.arange(3, n)
    parents = np.where(rng.random(n - 3) < 0.8, rng.integers(3, size=n - 3), rows - 1)
    extra = rng.integers(n, size=(2, 5))
    names = rng.permutation(n)
    return graph_of(
        names[np.r_[0, 1, rows, extra[0]]], names[np.r_[1, 2, parents, extra[1]]], n
    )


def scikit_learns(X, method, graph, **options):
    return sklearn.cluster.AgglomerativeClustering(
        connectivity=graph, linkage=method, compute_distances=True, **options
    ).fit(X)


def assert_scikit_learns(X, method, graph, metric="euclidean"):
    Z = fc.linkage(X, method, metric, connectivity=graph)
    theirs = scikit_learns(X, method, graph, metric=metric)
    assert_array_equal(Z[:, :2], np.sort(theirs.children_))
    assert_allclose(Z[:, 2], theirs.distances_, rtol=1e-11)


def replay(Z, X, method, graph, weights=None):
    """Check on a full matrix, with NaN for no edge, that each merge is a smallest allowed one."""
    n = len(X)
    sizes = np.ones(n) if weights is None else weights.copy()
    centroids = X.astype(float)

    def ward(a):
        factor = 2 * sizes[a] * sizes / (sizes[a] + sizes)
        return np.sqrt(factor) * np.linalg.norm(centroids - centroids[a], axis=1)

    D = np.linalg.norm(X[:, None] - X, axis=2)
    if method == "ward":
        D = np.array([ward(a) for a in range(n)])
    D[((graph + graph.T).toarray() == 0) | np.eye(n, dtype=bool)] = np.nan
    slots = list(range(n))
    for left, right, height, _ in Z:
        a, b = slots[int(left)], slots[int(right)]
        least = np.fmin.reduce(D, axis=None, initial=np.inf)
        assert np.isclose(height, least, rtol=1e-10, atol=1e-12)
        assert height == np.inf or np.isclose(D[a, b], height, rtol=1e-10, atol=1e-12)
        share = sizes[a] / (sizes[a] + sizes[b])
        centroids[b] += share * (centroids[a] - centroids[b])
        sizes[b] += sizes[a]
        row = (np.fmax if method == "complete" else np.fmin)(D[a], D[b])
        if method == "average":
            row = np.where(np.isnan(D[a] + D[b]), row, share * D[a] + (1 - share) * D[b])
        if method == "ward":
            row = np.where(np.isnan(row), np.nan, ward(b))
        D[b] = D[:, b] = row
        D[a] = D[:, a] = D[b, b] = np.nan
        slots.append(b)


@pytest.fixture(scope="module")
def image():
    return load_sample_image("china.jpg")[100:130, 300:340].reshape(-1, 3).astype(float)


def test_ward_of_an_image_has_scikit_learns_ties(image):
    assert_scikit_learns(image, "ward", grid_to_graph(30, 40))


@pytest.mark.parametrize("method", METHODS)
def test_scikit_learns_tree_without_ties(method, image):
    rng = np.random.default_rng(0)
    assert_scikit_learns(image + rng.random(image.shape), method, grid_to_graph(30, 40))
    X = rng.normal(size=(400, 5))
    assert_scikit_learns(X, method, kneighbors_graph(X, 6))
    if method != "ward":
        assert_scikit_learns(X, method, kneighbors_graph(X, 6), "cityblock")


@pytest.mark.parametrize("seed", range(8))
def test_ward_around_hubs_has_scikit_learns_ties(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 1 + seed % 3))
    X = X.round() if seed % 2 else X
    assert_scikit_learns(X, "ward", hubs(400, rng))
    assert_scikit_learns(X, "ward", star(400, centre=57 * seed))


@pytest.mark.parametrize("method", METHODS)
def test_each_merge_is_a_smallest_allowed_one(method):
    rng = np.random.default_rng(1)
    for n in [*range(2, 14), 40, 300]:
        X = rng.integers(4, size=(n, 2)).astype(float)
        scattered = graph_of(*rng.integers(n, size=(2, n)), n)
        for graph in (scattered, hubs(n, rng) if n > 3 else path(n)):
            weights = rng.lognormal(size=n) if n % 4 == 0 else None
            Z = fc.linkage(X, method, connectivity=graph, sample_weight=weights)
            replay(Z, X, method, graph, weights)


def test_the_replay_rejects_an_unconstrained_tree():
    X = np.random.default_rng(0).random((20, 2))
    with pytest.raises(AssertionError):
        replay(fc.linkage(X, "ward"), X, "ward", path(20))


@pytest.mark.parametrize("method", METHODS)
def test_a_complete_graph_is_no_constraint(method):
    X = np.random.default_rng(2).normal(size=(60, 3))
    options = {"sample_weight": np.arange(1, 61), "w": [1, 2, 3], "optimal_ordering": True}
    Z = fc.linkage(X, method, "euclidean", connectivity=np.ones((60, 60)), **options)
    assert_allclose(Z, fc.linkage(X, method, "euclidean", **options), rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_components_join_at_infinity(method):
    Z = fc.linkage([[0], [9], [1], [5], [7]], method, connectivity=graph_of([0, 1], [2, 4], 5))
    assert_array_equal(Z, [[0, 2, 1, 2], [1, 4, 2, 2], [5, 6, np.inf, 4], [3, 7, np.inf, 5]])
    assert fc.linkage([[1.0]], method, connectivity=[[0]]).shape == (0, 4)


@pytest.mark.parametrize("method", METHODS[1:])
def test_every_form_of_distances(method):
    X = np.random.default_rng(3).normal(size=(50, 4))
    expected = fc.linkage(X, method, "cityblock", connectivity=path(50))
    calls = []
    for y, metric in [
        (fc.pdist(X, "cityblock"), None),
        (fc.cdist(X, X, "cityblock"), "precomputed"),
        (sparse.csr_array(X), "cityblock"),
        (X, lambda u, v: calls.append(1) or np.abs(u - v).sum()),
    ]:
        assert_allclose(fc.linkage(y, method, metric, connectivity=path(50)), expected)
    assert len(calls) == 49


def test_ward_at_any_scale_and_origin():
    X = np.random.default_rng(4).integers(1000, size=(80, 2)) / 8
    expected = fc.linkage(X, "ward", connectivity=path(80))
    for scale, shift in [(2.0**900, 0), (2.0**-900, 0), (1, 2.0**45)]:
        Z = fc.linkage(X * scale + shift, "ward", connectivity=path(80))
        assert_allclose(Z, expected * [1, 1, scale, 1], rtol=1e-12)
    Z = fc.linkage(X, "ward", "euclidean", connectivity=path(80), w=[2.0**700] * 2)
    assert_allclose(Z, expected * [1, 1, 2.0**350, 1], rtol=1e-12)


@pytest.mark.parametrize("method", ["ward", "average"])
@pytest.mark.parametrize("levels", [2, 10**9])
def test_a_large_star_is_not_quadratic(method, levels):
    """Quadratic time would be minutes."""
    X = np.random.default_rng(5).integers(levels, size=(150_000, 1))
    Z = fc.linkage(X, method, connectivity=star(len(X)))
    assert_array_equal(Z[:, 3], np.arange(2, len(X) + 1))


def test_bad_input():
    X = np.arange(12.0).reshape(6, 2)
    with pytest.raises(ValueError, match="shape"):
        fc.linkage(X, "ward", connectivity=path(5))
    with pytest.raises(ValueError, match="must be one of"):
        fc.linkage(X, "median", connectivity=path(6))
    for y, metric in [(fc.pdist(X), None), (X, "cityblock"), (sparse.csr_array(X), None)]:
        with pytest.raises(ValueError, match='method="average"'):
            fc.linkage(y, "ward", metric, connectivity=path(6))
    X[4, 1] = np.nan
    for method in METHODS:
        with pytest.raises(ValueError, match="row 4"):
            fc.linkage(X, method, connectivity=path(6))


@pytest.mark.filterwarnings("ignore:the number of connected components")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 5},
        {"n_clusters": 120},
        {"n_clusters": 5, "compute_full_tree": False},
        {"n_clusters": None, "distance_threshold": 1.0},
    ],
)
def test_the_estimator_completes_the_graph_as_scikit_learns_does(method, options):
    X = np.random.default_rng(6).normal(size=(200, 2))
    theirs = scikit_learns(X, method, kneighbors_graph(X, 2), **options)
    ours = AgglomerativeClustering(
        connectivity=lambda X: kneighbors_graph(X, 2), linkage=method, **options
    )
    with pytest.warns(UserWarning, match="connected components"):
        ours.fit(X)
    assert ours.n_connected_components_ == theirs.n_connected_components_ > 1
    assert ours.n_clusters_ == theirs.n_clusters_
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.children_, np.sort(theirs.children_))
    assert_allclose(ours.distances_, theirs.distances_)


@pytest.mark.filterwarnings("ignore:the connectivity graph has")
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "jaccard"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_components_join_by_the_index_as_by_all_distances(metric, container):
    X = np.random.default_rng(5).integers(9, size=(900, 3)).astype(float)
    graph = sparse.eye_array(900, k=4)
    fit = partial(fc.estimators.AgglomerativeClustering, linkage="average", connectivity=graph)
    found = fit(metric=metric).fit(container(X))
    expected = fit(metric="precomputed").fit(fc.cdist(X, X, metric))
    assert found.n_connected_components_ == 4
    assert_array_equal(found.linkage_matrix_, expected.linkage_matrix_)


def test_compute_full_tree_is_checked_before_the_fit():
    with pytest.raises(ValueError, match="compute_full_tree"):
        fc.estimators.AgglomerativeClustering(compute_full_tree="yes").fit(None)
