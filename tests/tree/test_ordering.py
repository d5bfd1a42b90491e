import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from oracles import tree as oracle


def length_after_ordering(Z, y, **options):
    ordered = fc.optimal_leaf_ordering(Z, y, **options)
    assert_array_equal(np.sort(ordered[:, :2]), np.sort(Z[:, :2]))
    assert_array_equal(ordered[:, 2:], Z[:, 2:])
    assert_array_equal(ordered[-1], Z[-1])
    return oracle.path_length(fc.leaves_list(ordered), fc.squareform(y))


@given(st.integers(2, 10), st.integers(0, 9999), st.sampled_from([1, 2.0**-1060, 2.0**900]))
def test_equals_brute_force(n, seed, scale):
    rng = np.random.default_rng(seed)
    Z = oracle.random_tree(rng, n, rng.standard_normal(n - 1))
    y = rng.integers(-5, 20, n * (n - 1) // 2) * float(scale)
    assert length_after_ordering(Z, y) == oracle.shortest_order_by_trial(Z, fc.squareform(y))


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_equals_the_plain_recurrence(method, isa):
    for n in (11, 37, 150):
        y = fc.pdist(np.random.default_rng(n).standard_normal((n, 3)))
        Z = fc.linkage(y, method)
        expected = oracle.shortest_order_by_table(Z, fc.squareform(y))
        assert_allclose(length_after_ordering(Z, y), expected, 1e-13)


def test_a_line_is_put_back_in_order(isa):
    """Large enough for many blocks, slices and workers."""
    x = np.random.default_rng(0).random((2600, 1))
    for method in ("ward", "single"):
        order = fc.leaves_list(fc.linkage(x, method, optimal_ordering=True, n_threads=3))
        assert abs(np.sign(np.diff(x[order, 0])).sum()) == len(x) - 1


def test_the_same_order_on_any_threads_and_from_any_form():
    X = np.random.default_rng(0).integers(0, 5, (2200, 4))
    y = fc.pdist(X, "cityblock")
    Z = fc.linkage(y, "complete")
    expected = fc.optimal_leaf_ordering(Z, y, n_threads=1)
    for n_threads, arguments in [
        (2, (X, "cityblock")),
        (3, (y.astype(np.float32),)),
        (8, (fc.squareform(y), "precomputed")),
    ]:
        assert_array_equal(
            fc.optimal_leaf_ordering(Z, *arguments, n_threads=n_threads), expected
        )


def test_a_case_that_scipy_misses():
    X = [[8, 4], [2, 8], [2, 4], [6, 5], [0, 0]]
    order = fc.leaves_list(fc.linkage(X, "average", "cityblock", optimal_ordering=True))
    assert oracle.path_length(order, fc.cdist(X, X, "cityblock")) == 20


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, np.nan, 2], "rows 0 and 2"),
        ([1e308] * 3, "overflows"),
        ([1] * 6, "3 leaves, but the distances are between 4 rows"),
    ],
)
def test_bad_distances(y, message):
    with pytest.raises(ValueError, match=message):
        fc.optimal_leaf_ordering(oracle.chain(3), y)
