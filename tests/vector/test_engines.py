"""Every strategy on every search, against SciPy and against the definitions."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import fastclust as fc
from fastclust._bindings import core
from oracles.vector import assert_merges_are_smallest

METHODS = ["single", "complete", "average", "ward", "centroid", "median"]


def metric_for(method):
    return "sqeuclidean" if method == "average" else "euclidean"


def engine(X, method, route, n_threads=None):
    """The engine's own tree, with no other to fall back on."""
    with core.Job(n_threads) as job:
        Z = core.linkage_vector(job, np.array(X, float), method, None, False, route)
    if method != "average":
        Z[:, 2] **= 0.5
    return Z


def assert_same_tree(Z, expected):
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-12)


def awkward(kind, n, d):
    rng = np.random.default_rng(n + d)
    X = rng.standard_normal((n, d))
    match kind:
        case "duplicates":
            return X[rng.integers(n // 2, size=n)]
        case "grid":
            return rng.integers(0, 2 + int(n ** (1 / d)), (n, d)).astype(float)
        case "line":
            return np.arange(n)[:, None] * np.ones(d)
        case "gaps":
            return np.arange(n, 0, -1.0)[:, None] ** 2 * rng.random(d)
        case "doubling":
            return 2.0 ** (np.arange(n) * 200 / n - 100)[:, None] * rng.random(d)
        case "outlier":
            X[n // 3] *= 1e25
        case "offset":
            X += 1e9
        case "far blobs":
            X += 1e6 * rng.integers(3, size=(n, 1))
        case "far groups":
            X += 1e7 * rng.standard_normal((7, d))[rng.integers(7, size=n)]
        case "years":
            X[:, 0] = 1e4 * rng.integers(5, size=n)
        case "near duplicates":
            X = X[rng.integers(n // 20, size=n)] + 1e-6 * rng.standard_normal((n, d))
        case "densities":
            X *= 10.0 ** -rng.integers(0, 9, (n, 1))
        case "hub":
            X /= np.linalg.norm(X, axis=1, keepdims=True)
            X[0] = 0
        case "sphere":
            X = X / np.linalg.norm(X, axis=1, keepdims=True) + 100
        case "polygon":
            angles = np.arange(n) * 2 * np.pi / n
            return np.column_stack([np.cos(angles), np.sin(angles)])
        case "heavy tails":
            X *= np.exp(2 * rng.standard_normal((n, 1)))
        case "simplex":
            return np.eye(min(n, 200))
    return X


KINDS = [
    *("duplicates", "grid", "line", "gaps", "doubling", "outlier"),
    *("offset", "far blobs", "densities", "hub", "simplex"),
    *("sphere", "polygon", "heavy tails"),
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("n", "d"), [(500, 1), (2100, 2), (900, 3), (700, 6), (450, 37), (220, 259)]
)
def test_is_scipys_tree_without_ties(method, n, d, route, isa):
    X = np.random.default_rng(n).standard_normal((n, d))
    assert_same_tree(engine(X, method, route), hierarchy.linkage(X, method, metric_for(method)))


@pytest.mark.parametrize("method", METHODS)
def test_every_small_size(method, route):
    for n in [*range(2, 70), 191, 192, 193, 255, 256, 257]:
        X = np.random.default_rng(n).random((n, 1 + n % 5))
        expected = hierarchy.linkage(X, method, metric_for(method))
        assert_same_tree(engine(X, method, route), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [2, 20])
def test_every_merge_is_a_smallest_one(method, kind, d, route):
    X = awkward(kind, 110, d)
    assert_merges_are_smallest(X, engine(X, method, route), method)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    npst.arrays(
        np.float64,
        st.tuples(st.integers(2, 40), st.integers(1, 6)),
        elements=st.integers(-3, 3).map(float) | st.integers(-999, 999).map(lambda k: k / 10),
    ),
    st.sampled_from(METHODS),
)
def test_any_small_table(route, X, method):
    assert_merges_are_smallest(X, engine(X, method, route), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("kind", "d"), [("grid", 2), ("grid", 12), ("far blobs", 9), ("years", 7)]
)
def test_same_bits_on_any_threads_and_instruction_set(method, kind, d, route):
    X = awkward(kind, 9000 if (route, d) == ("tree", 2) else 900, d)
    expected, widest = engine(X, method, route, 1), core.active_isa()
    try:
        for n_threads, isa in zip((2, 3, 8), core.ISAS, strict=True):
            core.select_isa(isa)
            assert_array_equal(engine(X, method, route, n_threads), expected)
    finally:
        core.select_isa(widest)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "kind",
    ["outlier", "offset", "far blobs", "densities", "hub", "far groups", "near duplicates"],
)
def test_float32_never_decides(method, kind):
    X = awkward(kind, 1200, 8) * (1 + np.random.default_rng(0).random((1200, 1)) / 1e9)
    heights = [np.sort(engine(X, method, route)[:, 2]) for route in ("tree", "sweep")]
    assert_allclose(*heights, rtol=1e-12)


@pytest.mark.parametrize("method", ["single", "ward"])
@pytest.mark.parametrize("kind", ["far groups", "years"])
@pytest.mark.parametrize("d", [5, 67])
def test_far_groups_are_screened_in_frames_of_their_own(method, kind, d, isa):
    X = awkward(kind, 1500, d)
    X[17] *= 3
    assert_same_tree(engine(X, method, "sweep"), hierarchy.linkage(X, method))


@pytest.mark.parametrize("kind", ["sphere", "heavy tails"])
@pytest.mark.parametrize("d", [2, 3, 7])
def test_bounds_on_the_farthest_pair_lose_none(kind, d, route):
    X = awkward(kind, 2000, d)
    assert_same_tree(engine(X, "complete", route), hierarchy.linkage(X, "complete"))


@pytest.mark.parametrize("kind", ["plain", "duplicates", "grid", "gaps", "offset", "densities"])
def test_wards_heights_account_for_the_sum_of_squares(kind):
    X = awkward(kind, 100_000, 2)
    shifted = X - X[0]
    total = ((shifted - shifted.mean(axis=0)) ** 2).sum()
    assert_allclose((fc.linkage_vector(X, "ward")[:, 2] ** 2).sum(), 2 * total, rtol=1e-11)


def test_single_linkage_of_a_long_line():
    Z = fc.linkage(np.arange(100_000.0)[:, None], "single")
    assert (Z[:, 2] == 1).all()
    assert Z[-1, 3] == 100_000
