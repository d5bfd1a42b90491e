"""Searches among sparse rows, against a stable sort of all the distances."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import fastclust as fc
from engines import forcing, watching_indexes
from searches import check_searches

METRICS = ["cosine", "euclidean", "sqeuclidean", "jaccard"]
INVERTED = "inverted index"


def texts(n, d, length=5, seed=0):
    """A few columns are common, values tie, rows repeat, and one shares no column."""
    rng = np.random.default_rng(seed)
    X = np.zeros((n, d))
    columns = ((d - 1) * rng.random((n, length)) ** 3).astype(int)
    X[np.arange(n)[:, None], columns] = rng.integers(1, 4, (n, length)) / 3
    X[n // 2 :: 17] = X[0]
    X[1] = np.arange(d) == d - 1
    return X


def check(X, metric, ks, queries=None, index=INVERTED, **keywords):
    """Return the kinds of index that ran."""
    D = fc.cdist(X if queries is None else queries, X, metric, **keywords)
    return check_searches(
        sparse.csr_array(X), D, ks, metric, index, queries, n_threads=3, **keywords
    )


@pytest.mark.parametrize("metric", METRICS)
def test_ties_signs_and_rows_that_share_nothing(metric, isa):
    X = texts(150, 200)
    signed = X * np.random.default_rng(0).choice([-1, 1], X.shape)
    for rows in (X, signed, X[:3], np.eye(9)):
        assert check(rows, metric, {1, min(7, len(rows) - 1), len(rows) - 1}) == {INVERTED}
    assert check(X, metric, [1, 150], queries=signed[:20]) == {INVERTED}


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("d", "length"), [(300, 4), (12, 30)])
def test_many_points_choose_it(metric, d, length):
    X = texts(9000, d, length)
    assert check(X, metric, [3, 100], queries=X[:50], index=None) == {INVERTED}


@pytest.mark.parametrize("metric", METRICS[:3])
def test_close_rows_far_from_the_origin(metric):
    X = texts(150, 40)
    X[:, 5] += 1e8
    assert check(X, metric, [4]) == {INVERTED}


def test_empty_rows_and_flags():
    X = texts(300, 90, 30) > 0
    X[3:9] = False
    for metric in ("euclidean", "jaccard", "mismatches"):
        assert check(X, metric, [4, 20]) == {INVERTED}


def test_brute_force_takes_the_rest():
    X = texts(150, 40)
    assert check(X, "cityblock", [4]) == {"brute force"}
    assert check(X, "euclidean", [4], w=np.arange(40)) == {"brute force"}
    assert check(X * 1e-200, "euclidean", [4]) == {"brute force"}
    X[7] = 0
    with pytest.raises(ValueError, match="row 7 is all zeros"):
        fc.nearest_neighbors(sparse.csr_array(X), 2, "cosine")
    with pytest.raises(ValueError, match="in queries, row 7 is all zeros"):
        fc.nearest_neighbors(X[8:], 2, "cosine", queries=sparse.csr_array(X))


@pytest.mark.parametrize("metric", METRICS)
def test_single_linkage(metric):
    S = sparse.csr_array(texts(300, 200))
    expected = fc.linkage(fc.pdist(S, metric))
    with forcing("boruvka", INVERTED), watching_indexes() as used:
        assert_array_equal(fc.linkage(S, "single", metric), expected)
        assert_array_equal(fc.linkage_vector(S, "single", metric)[:, 2], expected[:, 2])
    assert used == [INVERTED, INVERTED]


@pytest.mark.parametrize("metric", METRICS)
def test_density(metric):
    S = sparse.csr_array(texts(400, 60))
    y = fc.pdist(S, metric)
    eps = np.quantile(y, 0.01, method="lower")
    with watching_indexes() as used:
        flat, tree = fc.dbscan(S, eps, metric), fc.hdbscan(S, 5, metric)
    assert used == [INVERTED, INVERTED]
    assert_array_equal(flat.labels, fc.dbscan(y, eps).labels)
    assert_array_equal(tree.labels, fc.hdbscan(y, 5).labels)
    assert_array_equal(tree.linkage[:, 2], fc.hdbscan(y, 5).linkage[:, 2])
