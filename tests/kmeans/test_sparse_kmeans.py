"""Sparse rows give the clusters of the same rows when dense."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.feature_extraction.text import TfidfVectorizer

import fastclust as fc
from fastclust.estimators import KMeans
from oracles import kmeans as oracle

WORDS = sorted(
    {*f"{load_iris().DESCR} {load_wine().DESCR} {load_digits().DESCR}".lower().split()}
)
TRIPLES = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(WORDS)


def random_rows(n, d, density, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((n, d)) * (rng.random((n, d)) < density)
    rows[np.arange(n), rng.integers(d, size=n)] = 1 + rng.random(n)
    return rows


def assert_like_dense(X, k, **options):
    sparse, dense = (fc.kmeans(rows, k, **options) for rows in (X, X.toarray()))
    assert_array_equal(sparse.labels, dense.labels)
    assert_array_equal(sparse.centers, dense.centers)
    assert sparse.inertia == pytest.approx(dense.inertia, rel=1e-12)
    assert sparse.n_iter == dense.n_iter
    assert_array_equal(sparse.predict(X), dense.labels)
    return sparse


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("k", [1, 5, 16, 37])
def test_tf_idf_whose_rows_tie_with_every_centre(isa, metric, k):
    fit = assert_like_dense(TRIPLES, k, init=TRIPLES[::9][:k], metric=metric)
    expected = fc.cdist(TRIPLES.toarray(), fit.centers, metric)
    assert_allclose(fit.distances(TRIPLES), expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_seeds_weights_and_threads(isa, metric, init):
    X = sp.csr_array(random_rows(5000, 40, 0.2))
    weights = np.random.default_rng(1).random(5000) * (np.arange(5000) % 7 > 0)
    options = {"init": init, "n_init": 2, "max_iter": 4, "metric": metric, "random_state": 0}
    assert_like_dense(X, 19, sample_weight=weights, n_threads=3, **options)


def test_every_small_size_with_empty_rows_and_ties(isa):
    rng = np.random.default_rng(2)
    for size in range(1, 36):
        for n, d, k in [(size, 3, 1), (40, size, 3), (60, 9, size)]:
            X = rng.integers(-2, 3, (n, d)) * (rng.random((n, d)) < 0.4) / 10
            model = fc.KMeansResult.from_centers(X[:k])
            assert_array_equal(model.predict(sp.csr_array(X)), oracle.nearest(X, X[:k]))


@pytest.mark.parametrize(
    "change",
    [lambda X: X * 1e200, lambda X: X * 1e-200, lambda X: X + 1e9 * (np.arange(12) == 3)],
)
def test_magnitudes_and_offsets(change):
    assert_like_dense(sp.csr_array(change(random_rows(300, 12, 0.3))), 6, random_state=0)


def test_empty_clusters_and_repeated_rows():
    X = random_rows(200, 12, 0.3)
    assert_like_dense(sp.csr_array(X), 4, init=X[[0, 0, 1, 0]])
    with pytest.warns(UserWarning, match="only 3 points are distinct"):
        assert fc.kmeans(sp.csr_array(np.tile(X[:3], (9, 1))), 5, random_state=0).inertia == 0
    assert fc.kmeans(sp.csr_array((4, 9)), 1).centers.tolist() == [[0] * 9]


@pytest.mark.parametrize("form", ["csc", "coo", "lil", "dok", "bsr"])
def test_every_format(form):
    X = sp.csr_matrix(random_rows(60, 7, 0.3)).asformat(form)
    assert_like_dense(X, 3, random_state=0)


def test_a_million_columns_cost_little_more_than_the_centres():
    narrow = sp.csr_array(random_rows(2000, 50, 0.1))
    X = sp.csr_array((narrow.data, 20_000 * narrow.indices, narrow.indptr), (2000, 10**6))
    tracemalloc.start()
    fit = fc.kmeans(X, 4, tol=0, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * fit.centers.nbytes
    expected = fc.kmeans(narrow.toarray(), 4, tol=0, random_state=0)
    assert_array_equal(fit.centers[:, ::20_000], expected.centers)
    assert_array_equal(fit.predict(X), expected.labels)


def test_a_start_may_use_columns_that_no_row_does():
    X = np.zeros((50, 40))
    X[:, 5:8] = random_rows(50, 3, 1)
    start = X[:3].copy()
    start[1, 30] = 2
    assert_like_dense(sp.csr_array(X), 3, init=start)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_the_estimator_keeps_scikit_learns_results(dtype):
    X = sp.csr_matrix(random_rows(400, 30, 0.2).astype(dtype))
    ours = KMeans(5, random_state=0).fit(X)
    theirs = sklearn.cluster.KMeans(5, random_state=0).fit(X.astype(float))
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(X), theirs.labels_)
    assert ours.cluster_centers_.dtype == ours.transform(X).dtype == dtype
    assert_allclose(ours.transform(X), theirs.transform(X.astype(float)), rtol=1e-6)
    assert ours.score(X) == pytest.approx(-theirs.inertia_)


def test_errors_name_the_row():
    model = fc.KMeansResult.from_centers(np.eye(3)[:2], "cosine")
    for call in (lambda X: fc.kmeans(X, 1, metric="cosine"), model.predict, model.distances):
        with pytest.raises(ValueError, match="row 1 of X is all zeros"):
            call(sp.csr_array([[1.0, 0, 0], [0, 0, 0]]))
    model = fc.KMeansResult.from_centers(np.eye(3)[:2])
    for call in (lambda X: fc.kmeans(X, 1), model.predict, model.distances):
        with pytest.raises(ValueError, match="row 1, column 2 is missing"):
            call(sp.csr_array([[1.0, 0, 0], [0, 0, np.nan]]))
