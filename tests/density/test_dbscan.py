"""DBSCAN against its definition and against scikit-learn."""

import numpy as np
import pytest
import sklearn.cluster
from density_data import KINDS, METRICS, rows
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, load_sample_image

import fastclust as fc
from engines import INDEXES, forcing, watching_indexes
from oracles import density as oracle


def assert_fit(fit, labels, core):
    assert_array_equal(fit.core, core)
    assert_array_equal(fit.labels, labels)


def assert_equals_scikit_learn(y, eps, metric="euclidean", min_samples=5, sample_weight=None):
    theirs = sklearn.cluster.DBSCAN(eps, min_samples=min_samples, metric=metric)
    theirs.fit(y, sample_weight=sample_weight)
    ours = fc.dbscan(y, eps, metric, min_samples=min_samples, sample_weight=sample_weight)
    assert_array_equal(ours.labels, theirs.labels_, strict=True)
    assert_array_equal(np.flatnonzero(ours.core), theirs.core_sample_indices_)
    assert ours.labels.max() > 1
    assert (ours.labels[~ours.core] >= 0).any()


def typical_radius(D, k):
    """One of the distances, so that some pair is exactly on the boundary."""
    return np.sort(np.sort(D, axis=1)[:, k])[len(D) // 2]


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_index_follows_the_definition(isa, kind, index):
    X = rows(kind, 300)
    D = fc.cdist(X, X)
    for min_samples, k in [(1, 1), (4, 3), (5, 40), (70, 69)]:
        eps = typical_radius(D, k)
        with forcing(index=index), watching_indexes() as used:
            fit = fc.dbscan(X, eps, min_samples=min_samples)
        assert used == [index]
        assert_fit(fit, *oracle.dbscan(D, eps, min_samples))


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("metric", METRICS)
def test_metrics(metric, index):
    X = rows("rounded", 250, metric)
    D = fc.squareform(fc.pdist(X, metric))
    eps = typical_radius(D, 4)
    with forcing(index=index):
        assert_fit(fc.dbscan(X, eps, metric), *oracle.dbscan(D, eps, 5))


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("least", [0, -1])
def test_weights(index, least):
    X = rows("duplicates", 300)
    weights = np.random.default_rng(0).integers(4 * least, 12, 300) / 4
    D = fc.cdist(X, X)
    eps = typical_radius(D, 8)
    with forcing(index=index):
        fit = fc.dbscan(X, eps, min_samples=10, sample_weight=weights)
    assert_fit(fit, *oracle.dbscan(D, eps, 10, weights))


@pytest.mark.parametrize(("weight", "n", "total"), [(0.1, 50, 5), (1 / 3, 3, 1), (0.3, 10, 3)])
def test_rounding_does_not_leave_weights_short(weight, n, total):
    X = np.arange(n)[:, None] / n
    assert fc.dbscan(X, 1, min_samples=total, sample_weight=np.full(n, weight)).core.all()
    less = np.full(n, weight - 1e-12)
    assert not fc.dbscan(X, 1, min_samples=total, sample_weight=less).core.any()


def test_a_huge_weight_does_not_drown_the_others():
    fit = fc.dbscan([[0], [9], [10], [20]], 1, min_samples=2, sample_weight=[1e300, 1, 1, 1.9])
    assert_array_equal(fit.labels, [0, 1, 1, -1])


def test_every_small_size():
    random = np.random.default_rng(0)
    for n in range(1, 70):
        X = random.integers(0, 7, (n, 2))
        eps, min_samples = random.integers(3), random.integers(1, min(n, 5) + 1)
        with forcing(index=INDEXES[n % 4]):
            fit = fc.dbscan(X, eps, "euclidean", min_samples=min_samples)
        assert_fit(fit, *oracle.dbscan(fc.cdist(X, X), eps, min_samples))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_real_data_has_scikit_learns_labels(is_weighted):
    pixels = load_sample_image("china.jpg").reshape(-1, 3)[::41].astype(float)
    for X, eps in [(pixels, 4), (load_digits().data[:900], 20.01)]:
        weights = np.random.default_rng(0).uniform(0, 2, len(X)) if is_weighted else None
        assert_equals_scikit_learn(X, eps, sample_weight=weights)


@pytest.mark.parametrize("eps", [0.004, 0.01, 0.02])
def test_threads_agree_with_the_graph_of_pairs(eps):
    X = rows("blobs", 12_000)[:, :2] / 10
    expected = fc.dbscan(fc.pairs_within(X, eps).to_sparse(), eps, "precomputed")
    for n_threads in (1, 4):
        assert_fit(fc.dbscan(X, eps, n_threads=n_threads), expected.labels, expected.core)


def test_all_pairs_within_eps():
    """Listing the neighbourhoods would take 320 GB."""
    fit = fc.dbscan(np.random.default_rng(0).random((200_000, 2)), 2)
    assert fit.core.all()
    assert not fit.labels.any()


@pytest.mark.parametrize("index", INDEXES)
def test_dense_groups_that_one_pair_joins(index):
    group = np.random.default_rng(0).random((400, 2)) / 100
    X = np.concatenate([group + np.array([x, 0]) for x in (0, 1, 3)])
    gap = fc.cdist(X[:400], X[400:800]).min()
    with forcing(index=index):
        assert_array_equal(fc.dbscan(X, gap).labels, np.repeat([0, 0, 1], 400))
        assert_array_equal(fc.dbscan(X, np.nextafter(gap, 0)).labels, np.repeat([0, 1, 2], 400))


def test_stored_distances_may_be_infinite():
    D = fc.squareform(fc.pdist(rows("blobs", 60)))
    D[:25, 25:] = D[25:, :25] = np.inf
    for eps in (1, np.inf):
        expected = oracle.dbscan(D, eps, 3)
        assert_fit(fc.dbscan(D, eps, "precomputed", min_samples=3), *expected)
        assert_fit(fc.dbscan(fc.squareform(D), eps, min_samples=3), *expected)
    assert expected[0].max() == 1


def test_sparse_rows():
    X = load_digits().data[:500]
    expected = fc.dbscan(X, 0.06, "cosine")
    assert expected.labels.max() > 3
    assert_fit(fc.dbscan(sparse.csr_array(X), 0.06, "cosine"), expected.labels, expected.core)


def test_graphs():
    X = rows("duplicates", 400)
    eps = typical_radius(fc.cdist(X, X), 5)
    weights = np.arange(400) % 3
    expected = fc.dbscan(X, eps, sample_weight=weights)
    pairs = fc.pairs_within(X, 2 * eps)
    upper = sparse.coo_array((pairs.distances, (pairs.first, pairs.second)), shape=pairs.shape)
    for graph in (pairs, pairs.to_sparse(), upper, upper.T):
        fit = fc.dbscan(graph, eps, "precomputed", sample_weight=weights)
        assert_fit(fit, expected.labels, expected.core)


@pytest.mark.newest_peers
def test_a_graph_of_nearest_neighbours_is_directed_as_in_scikit_learn():
    graph = fc.nearest_neighbors(rows("blobs", 500), 4).to_sparse()
    assert_equals_scikit_learn(graph, np.quantile(graph.data, 0.8), "precomputed")
