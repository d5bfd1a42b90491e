"""Sparse rows give what the same rows give when dense."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import distance as scipy

import fastclust as fc
from fastclust import _sparse
from fastclust._bindings import core
from fastclust.distance import _metrics

METRICS = sorted({entry.name for entry in _metrics.BY_NAME.values() if entry.takes_sparse})
MAIN = ["euclidean", "cityblock", "cosine", "jaccard"]
FORMATS = ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]


def counts(n, d, seed=0, length=6):
    """Like words in texts: a few columns are common, values tie, and some rows repeat."""
    rng = np.random.default_rng(seed)
    X = np.zeros((n, d))
    columns = (d * rng.random((n, length)) ** 3).astype(int)
    X[np.arange(n)[:, None], columns] = rng.integers(1, 4, (n, length)) / 3
    X[n // 2 :: 7] = X[:1]
    return X


def assert_same_distances(X, metric, **keywords):
    S = sparse.csr_array(X)
    assert_array_equal(fc.pdist(S, metric, **keywords), fc.pdist(X, metric, **keywords))
    for rows in (slice(1), slice(5), slice(40)):
        expected = fc.cdist(X[rows], X, metric, **keywords)
        assert_array_equal(fc.cdist(S[rows], S, metric, **keywords), expected)
        assert_array_equal(fc.cdist(S, X[rows], metric, **keywords), expected.T)


@pytest.mark.parametrize("metric", METRICS)
def test_the_dense_bits_under_every_metric(metric, isa):
    for n, d in [(0, 3), (1, 1), (2, 1), (3, 0), (7, 5), (33, 9), (70, 300)]:
        X = counts(n, d, n) if d else np.zeros((n, 0))
        X[2::9] = 0
        X[3::5] *= -1
        assert_same_distances(X, metric)
    assert_same_distances(counts(70, 90) > 0, metric)


@pytest.mark.parametrize("metric", [*MAIN, "sqeuclidean", "chebyshev", "canberra", "hamming"])
def test_weights(metric, isa):
    w = np.random.default_rng(0).integers(0, 4, 50) / 7
    assert_same_distances(counts(60, 50), metric, w=w)


@pytest.mark.parametrize("p", [0.5, 1.5, 3])
def test_minkowski(p):
    assert_same_distances(counts(60, 50), "minkowski", p=p)


@pytest.mark.parametrize("metric", MAIN)
def test_many_blocks_and_threads(metric):
    X = counts(2300, 300)
    X[5] = 1  # far longer than the rest
    S, expected = sparse.csr_array(X), fc.pdist(X, metric)
    for n_threads in (1, 3):
        assert_array_equal(fc.pdist(S, metric, n_threads=n_threads), expected)
    assert_array_equal(fc.pdist(S, metric, dtype=np.float32), expected.astype(np.float32))
    assert_allclose(fc.cdist(S[:40], S, metric), scipy.cdist(X[:40], X, metric), 1e-12, 1e-15)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_close_rows_and_extreme_sizes_keep_their_digits(metric):
    X = counts(40, 30)
    X[1:9] = X[0] * (1 + 1e-9 * np.random.default_rng(0).random((8, 30)))
    for scale in (1, 1e200, 1e-200):
        expected = fc.pdist(X * scale, metric)
        assert_allclose(fc.pdist(sparse.csr_array(X * scale), metric), expected, 1e-13)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("metric", METRICS)
def test_values_that_are_not_finite(metric, value):
    X = counts(12, 9)
    X[4, 7] = value
    assert_same_distances(X, metric)


@pytest.mark.parametrize("metric", MAIN)
def test_every_algorithm_takes_them(metric):
    X = counts(300, 200)
    S, labels = sparse.csr_matrix(X), np.arange(300) % 5
    y = fc.pdist(X, metric)
    for method in ("single", "complete", "average", "weighted"):
        assert_allclose(fc.linkage(S, method, metric), fc.linkage(y, method), 1e-12)
    Z = fc.linkage(y)
    assert_array_equal(fc.linkage_vector(S, "single", metric)[:, 2], Z[:, 2])
    assert_array_equal(fc.optimal_leaf_ordering(Z, S, metric), fc.optimal_leaf_ordering(Z, y))
    assert_allclose(fc.diana(S, metric), fc.diana(y), 1e-12)
    assert_allclose(fc.silhouette(S, labels, metric), fc.silhouette(y, labels), 0, 1e-12)
    assert fc.dunn(S, labels, metric) == fc.dunn(y, labels)
    fit = pickle.loads(pickle.dumps(fc.pam(S, 4, metric)))
    assert_array_equal(fit.medoids, fc.pam(y, 4).medoids)
    nearest = fc.cdist(X, X[fit.medoids], metric).argmin(axis=1)
    assert_array_equal(fit.predict(S), nearest)
    assert_array_equal(fit.predict(X), nearest)


@pytest.mark.parametrize("method", ["single", "average", "ward", "centroid"])
def test_linkage_of_enough_rows_for_the_larger_engines(method):
    X = counts(1400, 100) * np.random.default_rng(0).random((1400, 100))
    expected = fc.linkage(fc.pdist(X), method)
    assert_allclose(fc.linkage(sparse.csr_array(X), method), expected, 1e-12)


@pytest.mark.parametrize("score", [fc.calinski_harabasz, fc.davies_bouldin])
def test_scores_from_centroids(score):
    X, labels = counts(90, 40), np.arange(90) % 5 - 1
    far = X + 1e9 * (np.arange(40) == 3)
    for rows in (X, far, X * 1e200, X * 1e-200, X[labels + 1] / 7, 0 * X):
        assert_allclose(score(sparse.csr_array(rows), labels), score(rows, labels), 1e-12)
    X[0, 0] = np.nan  # in no cluster
    found = fc.sum_of_squares(sparse.csr_array(X), labels)
    assert found.within == pytest.approx(fc.sum_of_squares(X, labels).within, rel=1e-12)
    with pytest.raises(ValueError, match="row 0, column 0 is missing"):
        score(sparse.csr_array(X), labels + 1)


@pytest.mark.parametrize("metric", MAIN)
def test_columns_cost_nothing(metric):
    narrow = sparse.csr_array(counts(200, 50))
    columns = narrow.indices.astype(np.int64) * 40_000_000
    wide = sparse.csr_array((narrow.data, columns, narrow.indptr), (200, 2**31 - 1))
    tracemalloc.start()
    try:
        y, Z = fc.pdist(wide, metric), fc.linkage(wide, "average", metric)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
    assert_allclose(y, fc.pdist(narrow, metric), 1e-12)
    assert_allclose(Z, fc.linkage(y, "average"), 1e-12)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("layout", FORMATS)
def test_every_format_and_dtype(layout, kind):
    for dtype in (bool, np.uint8, np.int64, np.float32, np.longdouble):
        X = (3 * counts(12, 8)).astype(dtype)
        assert_array_equal(fc.pdist(kind(X).asformat(layout)), fc.pdist(X))


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("metric", MAIN)
def test_unsorted_repeated_and_zero_entries_are_read_and_left_alone(metric, index_type):
    parts = [1.0, 2, 3, 0, 5, -5, 4, 1], [3, 0, 3, 1, 2, 2, 0, 1], [0, 4, 4, 7, 8]
    S = sparse.csr_array(parts, (4, 5))
    S.indices, S.indptr = S.indices.astype(index_type), S.indptr.astype(index_type)
    S.has_canonical_format = True  # as it stays when a user edits the indices
    X = [[2, 0, 0, 4, 0], [0, 0, 0, 0, 0], [4, 0, 0, 0, 0], [0, 1, 0, 0, 0]]
    assert_array_equal(fc.pdist(S, metric), fc.pdist(X, metric))
    assert (S.data.tolist(), S.indices.tolist(), S.indptr.tolist()) == parts


@pytest.mark.parametrize(
    ("layout", "part", "place", "value"),
    [
        *[(f, "indices", 1, value) for f in ("csr", "csc", "bsr") for value in (-1, 99)],
        *[(f, "indptr", 1, value) for f in ("csr", "csc", "bsr") for value in (-1, 99)],
        ("csr", "indptr", -1, 0),
        ("csr", "indptr", -1, 99),
        ("coo", "row", 1, 99),
        ("coo", "col", 1, -1),
        ("lil", "rows", 1, [99]),
    ],
)
def test_indices_out_of_range(layout, part, place, value):
    S = sparse.csr_array(np.eye(4)).asformat(layout)
    getattr(S, part)[place] = value
    for metric in ("euclidean", "precomputed"):
        with pytest.raises(ValueError, match="malformed"):
            fc.linkage(S, "single", metric)


@pytest.mark.parametrize(
    ("starts", "columns"),
    [([0, 2], [1, 1]), ([0, 2], [1, 0]), ([0, 2], [0, 3]), ([0, 3], [0, 1]), ([1, 2], [0, 1])],
)
def test_the_core_checks_the_structure_too(starts, columns):
    with pytest.raises(ValueError, match="malformed"):
        core.SparseRows(starts, columns, np.ones(2), 3)


def test_errors_name_the_cause():
    S = sparse.csr_array([[1, 0, 2], [0, 0, 0], [0, 3, 1], [0, 1, np.nan]])
    for call, message in [
        (lambda: fc.pdist(S, "correlation"), "Sparse rows take braycurtis, .*cosine"),
        (lambda: fc.pdist(S, "gower"), "gower needs dense rows"),
        (lambda: fc.pdist(S, lambda u, v: 0), "name a metric"),
        (lambda: fc.pdist(S, "dice", w=[1, 2, 3]), "jaccard and hamming do"),
        (lambda: fc.pdist(S, nan_policy="omit"), "row 3, column 2 is missing"),
        (lambda: fc.pdist(S, nan_policy="raise"), "row 3, column 2 is missing"),
        (lambda: fc.linkage(S), "row 3, column 2 is missing"),
        (lambda: fc.linkage(S, "single", "jaccard"), "row 3, column 2 is missing"),
        (lambda: fc.linkage(S[:3], "single", "cosine"), "row 1 is all zeros"),
        (lambda: fc.linkage(S[:3], "single", "hellinger"), "row 1 .* no positive"),
        (lambda: fc.cdist(S, S[:, :2]), "same number of columns"),
        (lambda: fc.pdist(S * 1j), "complex"),
        (lambda: fc.pdist(sparse.csr_array((2, 2**31))), "drop the empty ones"),
        (lambda: fc.pdist(sparse.csr_array([[2**60], [1]]), "hamming"), "renumber"),
        (lambda: _sparse.require_finite(_sparse.rows(S)), "row 3, column 2"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()


@pytest.mark.parametrize("metric", ["cosine", "correlation", "euclidean", "minkowski"])
@pytest.mark.parametrize(("ignored", "unit"), [(1e200, 1), (1e70, 1e19), (1, 1e-170)])
def test_a_column_of_no_weight_sets_no_scale(metric, ignored, unit):
    X = np.array([[1.0, 2, 4], [3, 1, 2], [-1, -5, -2]]) * unit
    padded = np.column_stack([[ignored, ignored, 0], X])
    options = {"p": 3} if metric == "minkowski" else {}
    for rows in [padded] if metric == "correlation" else [padded, sparse.csr_array(padded)]:
        found = fc.pdist(rows, metric, w=[0, 1, 1, 1], **options)
        np.testing.assert_allclose(found, fc.pdist(X, metric, **options), rtol=1e-13)
