"""An infinite distance says that two rows must not join."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial import distance

import fastclust as fc

METHODS = ["complete", "average", "weighted"]
HUGE = 2.0**900  # stands in for infinity: a mean with it in is over 1e200


def with_forbidden_pairs(n, share, seed=0):
    rng = np.random.default_rng(seed)
    y = distance.pdist(rng.random((n, 2)))
    y[rng.random(len(y)) < share] = np.inf
    return y


def check(Z, y, method):
    expected = hierarchy.linkage(np.minimum(y, HUGE), method)
    count = np.count_nonzero(expected[:, 2] < 1e100)
    assert_array_equal(Z[:count], expected[:count])
    assert np.isposinf(Z[count:, 2]).all()
    assert fc.is_valid_linkage(Z)


@pytest.mark.parametrize("method", METHODS)
def test_what_is_left_joins_last(method, isa):
    for n in [*range(2, 20), 150]:
        for share in (0.02, 0.5, 1):
            y = with_forbidden_pairs(n, share, seed=n)
            check(fc.linkage(y, method), y, method)


@pytest.mark.parametrize("method", METHODS)
def test_every_form_of_stored_distances(method):
    y = with_forbidden_pairs(1400, 0.001)
    Z = fc.linkage(y, method)
    check(Z, y, method)
    assert_array_equal(fc.linkage(y.copy(), method, preserve_input=False), Z)
    assert_array_equal(fc.linkage(distance.squareform(y), method, "precomputed"), Z)
    narrow = y.astype(np.float32)
    assert_array_equal(fc.linkage(narrow, method), fc.linkage(narrow.astype(float), method))


def test_a_cut_by_height_keeps_forbidden_pairs_apart():
    X = np.arange(12.0)[:, None]
    Z = fc.linkage(X, "average", lambda u, v: np.inf if (u - v)[0] % 2 else abs(u - v)[0])
    labels = fc.cut(Z, height=1e300)
    assert_array_equal(labels == labels[0], X[:, 0] % 2 == 0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("fault", [np.nan, -np.inf])
def test_other_faults_are_still_named(method, fault):
    y = with_forbidden_pairs(30, 0.2)
    y[-1] = fault
    with pytest.raises(ValueError, match="28 and 29"):
        fc.linkage(y, method)


@pytest.mark.parametrize("method", ["ward", "centroid", "median"])
def test_methods_with_centroids_refuse_it(method):
    with pytest.raises(ValueError, match="0 and 2"):
        fc.linkage([1, np.inf, 2], method)
