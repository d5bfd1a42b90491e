import platform

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy as scipy
from scipy.spatial.distance import squareform
from sklearn import datasets

import fastclust as fc
from fastclust import pdist  # SciPy's bits on x86-64; on Arm, SciPy's own use FMA
from oracles.linkage import replay

METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
every_method = pytest.mark.parametrize("method", METHODS)


def assert_same_tree(Z, expected, rtol=1e-12):
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol)


def points(kind, n, d=4):
    rng = np.random.default_rng(n)
    match kind:
        case "real":
            return rng.standard_normal((n, d))
        case "integer":
            return rng.integers(0, 6, (n, d)).astype(float)
        case "binary":
            return rng.integers(0, 2, (n, 3 * d)).astype(float)
        case "duplicated":
            return rng.random((n // 3 + 1, d)).round(1)[rng.integers(n // 3 + 1, size=n)]
        case "gaps":
            return np.arange(n, 0.0, -1)[:, None] ** 2
        case "twins":  # every row pairs off before any pair merges again
            return np.repeat(rng.standard_normal((n // 2, d)), 2, axis=0)


@every_method
@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_real_data(name, method):
    X = getattr(datasets, f"load_{name}")().data
    expected = scipy.linkage(X if platform.machine() == "x86_64" else pdist(X), method)
    assert_same_tree(fc.linkage(X, method), expected)
    assert_array_equal(getattr(fc, method)(pdist(X)), expected)


@every_method
@pytest.mark.parametrize("kind", ["real", "integer", "binary", "duplicated", "gaps"])
def test_every_small_size(kind, method, isa):
    for n in (*range(2, 36), 47, 48, 97, 128, 701):
        X = points(kind, n)
        expected = scipy.linkage(pdist(X), method)
        assert_same_tree(fc.linkage(X, method, "euclidean"), expected)
        assert_same_tree(fc.linkage(pdist(X), method), expected)


@every_method
@pytest.mark.parametrize("kind", ["real", "binary", "duplicated", "gaps"])
def test_where_the_engines_change(kind, method, isa):
    for n in (1301, 1900, 1901):
        X = points(kind, n)
        y = pdist(X)
        expected = scipy.linkage(y, method)
        assert_same_tree(fc.linkage(X, method), expected)
        assert_same_tree(fc.linkage(y, method), expected)
        assert_same_tree(fc.linkage(y, method, preserve_input=False), expected)


@every_method
@pytest.mark.parametrize("kind", ["real", "integer", "gaps"])
def test_threads_change_no_bit(kind, method):
    X = points(kind, 4600 if method == "average" else 3100, 16)
    y = pdist(X)
    Z, from_rows = fc.linkage(y, method, n_threads=1), fc.linkage(X, method, n_threads=1)
    assert_same_tree(Z, scipy.linkage(y, method))
    assert_same_tree(from_rows, Z)
    assert_array_equal(fc.linkage(X, method, n_threads=3), from_rows)
    assert_array_equal(fc.linkage(y, method, n_threads=5), Z)
    assert_same_tree(fc.linkage(y, method, n_threads=8, preserve_input=False), Z)


@every_method
@pytest.mark.parametrize("n", [40, 2000])
def test_every_form_of_distances(n, method, tmp_path):
    narrow = pdist(points("integer", n)).astype(np.float32)
    y = narrow.astype(float)
    expected = scipy.linkage(y, method)
    y.tofile(tmp_path / "y")
    mapped = np.memmap(tmp_path / "y", float, "r")
    for vector in (narrow, mapped, y.astype(">f8"), y.tolist(), np.repeat(y, 2)[::2]):
        assert_same_tree(fc.linkage(vector, method, preserve_input=False), expected)
        assert_array_equal(vector, y)
    for square in (squareform(y), squareform(narrow), squareform(y).T):
        assert_same_tree(fc.linkage(square, method, "precomputed"), expected)
    assert_same_tree(fc.linkage(y, method), expected)
    assert_array_equal(y, narrow)


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize(
    "metric", ["cosine", "cityblock", "jaccard", "mahalanobis", "russellrao"]
)
def test_other_metrics_give_the_tree_of_pdist(metric, method):
    for n, d in ((60, 4), (2000, 4), (2000, 20)):
        X = points("binary", n, d) + np.eye(3 * d)[np.arange(n) % (3 * d)]
        assert_same_tree(
            fc.linkage(X, method, metric), scipy.linkage(fc.pdist(X, metric), method)
        )


@every_method
@given(
    arrays(float, st.tuples(st.integers(2, 8), st.integers(1, 3)), elements=st.integers(0, 4))
)
def test_each_merge_is_a_smallest_one(method, X):
    replay(fc.linkage(X, method, "euclidean"), X, method)


@every_method
@pytest.mark.parametrize("size", [1e-200, 1e200, 1e305])
def test_extreme_magnitudes(size, method):
    for n in (30, 1950):
        X = points("real", n)
        assert_same_tree(
            fc.linkage(X * size, method), scipy.linkage(X, method) * [1, 1, size, 1]
        )


@every_method
def test_kernels_equal_their_coefficients(method, isa):
    X, rule = points("real", 150), fc.LanceWilliams.named(method)
    for weights in (None, np.random.default_rng(0).uniform(0.5, 4, 150)):
        expected = fc.linkage(X, method, sample_weight=weights)
        assert_same_tree(fc.linkage(X, rule, sample_weight=weights), expected)


def test_a_users_rule():
    calls = []

    def half(n_i, n_j, n_k):
        calls.append(n_i + n_j + n_k.sum())
        return np.full(len(n_k), 0.5)

    X = points("real", 60)
    assert_same_tree(fc.linkage(X, fc.LanceWilliams(half, 0.5, 0, 0)), scipy.weighted(X))
    assert calls == [60] * 58
    Z = fc.linkage([[0], [2], [10]], fc.LanceWilliams.flexible(-0.25))
    assert_allclose(Z[:, 2], [2, 0.625 * 18 - 0.25 * 2])
    with pytest.raises(ZeroDivisionError):
        fc.linkage(X, fc.LanceWilliams(lambda *_: 1 / 0, 0.5, 0, 0))
    with pytest.raises(ValueError, match="finite distance"):
        fc.linkage(X, fc.LanceWilliams(np.nan, 0.5, 0, 0))


@every_method
@pytest.mark.parametrize("n", [25, 1950])
def test_weights_act_as_copies(n, method):
    X, weights = points("real", n), np.random.default_rng(1).integers(1, 4, n)
    copies = scipy.linkage(np.repeat(X, weights, axis=0), method)
    for y in (X, pdist(X)):
        Z = fc.linkage(y, method, sample_weight=weights)
        assert_allclose(Z[:, 2], copies[1 - n :, 2], 1e-10)
        assert Z[-1, 3] == n


@pytest.mark.parametrize("kind", ["binary", "gaps", "twins"])
def test_rows_that_are_repacked(kind):
    """So many unions are alive at once that the pool would pass half the triangle."""
    X = points(kind, 4400, 8).round(1)
    method = "median" if kind == "twins" else "complete"
    assert_same_tree(fc.linkage(X, method), scipy.linkage(pdist(X), method))


@pytest.mark.parametrize("method", METHODS[1:])
def test_rows_that_outgrow_the_workspace(method):
    """So many pairs form at once that the leaves' triangle must make room for their rows."""
    if method in ("centroid", "median"):
        X = np.random.default_rng(0).integers(0, 3, (3600, 50)).astype(float)
        X[1200::2] = X[1201::2]
    else:
        X = np.zeros((2100, 50))
        X[:, 0] = np.r_[-1, 1e6 + np.arange(1, 700), np.cumsum(np.linspace(1.2, 1, 1400))]
    assert_array_equal(fc.linkage(X, method), scipy.linkage(pdist(X), method))


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("n", [634, 1000, 2600])
def test_a_lent_workspace_is_repacked(n, method, isa):
    X = points("twins", n, 30) + np.random.default_rng(0).integers(0, 2, (n, 30)) / 64
    for weights in None, 1 + np.arange(n) % 3:
        expected = fc.linkage(pdist(X, dtype=np.float32), method, sample_weight=weights)
        y = pdist(X, dtype=np.float32).astype(float)
        if weights is None:
            assert_array_equal(expected, scipy.linkage(y, method))
        Z = fc.linkage(y, method, sample_weight=weights, preserve_input=False)
        assert_array_equal(Z, expected)


@pytest.mark.parametrize("method", METHODS[1:4])
def test_a_tie_found_after_the_workspace_is_spoilt(method):
    X = np.random.default_rng(0).integers(0, 2**20, (1000, 45)) / 2**20
    for rows in np.vstack([X, X + 8]), np.vstack([X, X**2 + 8]):
        assert_same_tree(fc.linkage(rows, method), scipy.linkage(pdist(rows), method))


@every_method
@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_extreme_weights(size, method):
    X = points("real", 20)
    expected = scipy.linkage(X, method) * [1, 1, size**0.5 if method == "ward" else 1, 1]
    assert_same_tree(fc.linkage(X, method, sample_weight=np.full(20, size)), expected)


@pytest.mark.parametrize("method", METHODS[1:5])
@pytest.mark.parametrize("nudge", [0, 1e-16, 1e-14])
def test_one_near_tie_among_clear_merges(nudge, method, isa):
    """Two far-apart copies tie in their heights alone; a midpoint ties in its neighbours."""
    X = np.random.default_rng(0).integers(0, 2**30, (700, 2)) / 2**30
    midpoint = [[-9, 0], [-9, 2e-3], [-9, 1e-3 * (1 + nudge)]]
    for rows in (
        np.vstack([X, X * (1 + nudge) + 8]),
        np.vstack([X, X[:, ::-1] ** 2, midpoint]),
    ):
        assert_same_tree(fc.linkage(pdist(rows), method), scipy.linkage(pdist(rows), method))
