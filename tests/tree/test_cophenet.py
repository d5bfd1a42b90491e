import numpy as np
import pytest
import scipy.cluster.hierarchy as sch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from oracles import tree as oracle

Y = fc.pdist(np.random.default_rng(0).integers(0, 50, (70, 3)), "cityblock")
Z = fc.linkage(Y, "average")


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=20), st.integers(0, 99)
)
def test_equals_the_definition(heights, seed):
    tree = oracle.random_tree(np.random.default_rng(seed), len(heights) + 1, heights)
    assert_array_equal(fc.cophenet(tree), oracle.cophenetic(tree))


@pytest.mark.parametrize("n", [15, 16, 17, 33, 511, 513])
def test_sizes_around_whole_runs(n, isa):
    rng = np.random.default_rng(n)
    heights = rng.integers(-9, 9, n - 1)
    trees = [oracle.random_tree(rng, n, order) for order in (heights, np.sort(heights))]
    for tree in (oracle.chain(n), *trees):
        assert_array_equal(fc.cophenet(tree), oracle.cophenetic(tree))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16, ">f8"])
def test_equals_scipy(dtype):
    correlation, distances = fc.cophenet(Z, Y.astype(dtype))
    assert_array_equal(distances, sch.cophenet(Z))
    assert_allclose(correlation, sch.cophenet(Z, Y)[0], 1e-14)


@pytest.mark.parametrize(("scale", "shift"), [(1e200, 0), (1e-200, 0), (1, 1e12), (-1, 0)])
def test_the_correlation_ignores_scale_and_shift(scale, shift):
    tree = fc.linkage(Y, "complete")
    moved = tree * [1, 1, scale, 1] + [0, 0, shift, 0]
    assert_allclose(fc.cophenet(moved, Y * scale + shift)[0], sch.cophenet(tree, Y)[0], 1e-13)


def test_undefined_correlations_are_nan():
    flat = Z * [1, 1, 0, 1] + [0, 0, 0.1, 0]
    for tree, y in [(flat, Y), (Z, 0 * Y + 0.1), (Z, np.r_[Y[1:], np.nan]), (Z[:0], [])]:
        assert np.isnan(fc.cophenet(tree, y)[0])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_same_bits_on_any_threads(dtype, isa):
    y = fc.pdist(np.random.default_rng(0).random((2000, 2)), dtype=dtype)
    tree = fc.linkage(y)
    expected = sch.cophenet(tree, y.astype(float))
    results = [fc.cophenet(tree, y, n_threads=n_threads) for n_threads in (1, 2, 8)]
    for correlation, distances in results:
        assert correlation == results[0][0] == pytest.approx(expected[0], 1e-13)
        assert_array_equal(distances, expected[1])


def test_distances_that_do_not_fit_the_tree():
    for y, message in [([1, 2, 3], "70 leaves"), ([], "70 leaves"), (np.eye(70), "condensed")]:
        with pytest.raises(ValueError, match=message):
            fc.cophenet(Z, y)


def test_the_coefficient_of_a_flat_tree_is_nan():
    assert np.isnan(fc.structure_coefficient(fc.linkage([0, 0, 0])))


@pytest.mark.parametrize(
    ("heights", "expected"),
    [([-2, -1], np.nan), ([-1, 2], np.nan), ([-1e-16, 2], 2 / 3), ([0, 2], 2 / 3)],
)
def test_the_coefficient_is_undefined_for_negative_heights(heights, expected):
    tree = [[0, 1, heights[0], 2], [2, 3, heights[1], 3]]
    assert_allclose(fc.structure_coefficient(tree), expected, 1e-15)


@pytest.mark.parametrize("apart", [None, np.inf, 1e12])
@pytest.mark.parametrize("outlier", [1, 1e200])
def test_correlation_with_a_far_distance_and_infinite_heights(apart, outlier):
    y = fc.pdist(np.random.default_rng(0).random((200, 2)))
    is_within = fc.pdist(np.arange(200)[:, None] % (4 if apart else 1)) == 0
    Z = fc.linkage(np.where(is_within, y, np.inf), "average")
    y[7] = outlier
    found, z = fc.cophenet(Z, np.where(is_within, y, apart or 0))
    expected = np.corrcoef(y[is_within] / outlier, z[is_within])[0, 1]
    assert found == pytest.approx(expected, rel=1e-11)
