"""Single linkage at sizes where distances are filtered in one pass."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy as scipy

import fastclust as fc


def points(kind, n, d):
    rng = np.random.default_rng(n)
    X = rng.standard_normal((n, d))
    match kind:
        case "integer":
            return rng.integers(0, 5, (n, d)).astype(float)
        case "duplicated":
            return X[rng.integers(n // 3, size=n)]
        case "few distinct":
            return X[rng.integers(9, size=n)]
        case "sorted groups":
            return X + 30 * rng.standard_normal((7, d))[np.arange(n) * 7 // n]
        case "many scales":
            return (X * 10.0 ** rng.integers(-6, 6, (n, 1))).round(7)
        case "hubs":
            X[::500] *= 1e-3
    return X


KINDS = [
    "real",
    "integer",
    "duplicated",
    "few distinct",
    "sorted groups",
    "many scales",
    "hubs",
]


@pytest.mark.parametrize("kind", KINDS)
def test_stored_distances(kind, isa):
    y = fc.pdist(points(kind, 3001, 7))
    assert_array_equal(fc.single(y), scipy.single(y))


@pytest.mark.parametrize("kind", KINDS)
def test_computed_distances(kind, isa):
    X = points(kind, 1203, 90)
    for metric in "cityblock", "chebyshev":
        expected = scipy.single(fc.pdist(X, metric))
        for n_threads in 1, 4:
            assert_array_equal(fc.single(X, metric=metric, n_threads=n_threads), expected)


@pytest.mark.parametrize("levels", [3, 3000, 10**6])
def test_distances_that_are_no_metric(levels):
    y = np.random.default_rng(0).integers(-2, levels, 3100 * 3099 // 2).astype(float)
    expected = scipy.single(y + 2) - [0, 0, 2, 0]
    assert_array_equal(fc.single(y), expected)
    assert_array_equal(fc.single(fc.squareform(y), metric="precomputed"), expected)


def test_float32():
    y = fc.pdist(points("real", 5000, 3), dtype=np.float32)
    assert_array_equal(fc.single(y), scipy.single(y.astype(float)))


@pytest.mark.parametrize("fault", [np.nan, -np.inf])
@pytest.mark.parametrize(("i", "j"), [(0, 1), (7, 2999), (1499, 1500), (2998, 2999)])
def test_a_fault_is_found_wherever_it_lies(i, j, fault):
    y = fc.pdist(points("real", 3000, 2))
    y[i * (2 * 3000 - i - 3) // 2 - 1 + j] = fault
    with pytest.raises(ValueError, match=f"rows {i} and {j} "):
        fc.single(y)


@pytest.mark.parametrize("n", [9, 3000])
def test_rows_that_nothing_finite_joins(n):
    y = fc.pdist(points("integer", n, 2) + 100 * (np.arange(n)[:, None] % 3))
    expected = scipy.single(np.minimum(y, 50))
    expected[-2:, 2] = np.inf
    assert_array_equal(fc.single(np.where(y < 50, y, np.inf)), expected)
