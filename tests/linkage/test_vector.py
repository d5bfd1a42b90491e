"""linkage_vector's arguments and errors."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial import distance

import fastclust as fc
from engines import PRUNING_INDEXES, forcing
from fastclust.distance import _metrics
from fastclust.hierarchy import _linkage
from oracles.vector import assert_merges_are_smallest

EUCLIDEAN = ["single", "complete", "ward", "centroid", "median"]
OFFERED = [(method, "euclidean") for method in EUCLIDEAN] + [
    ("average", metric) for metric in ("sqeuclidean", "cosine", "correlation")
]


@pytest.fixture(params=PRUNING_INDEXES)
def index(request):
    """Run the test once on each index, whether or not it suits the data."""
    with forcing(index=request.param):
        yield request.param


def points(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def assert_same_tree(Z, expected, atol=0):
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-12, atol=atol)


@pytest.mark.parametrize(("method", "metric"), OFFERED)
@pytest.mark.parametrize("d", [4, 70])
def test_offered_methods(method, metric, d):
    X = points(1100, d)
    expected = hierarchy.linkage(fc.pdist(X, metric), method)
    assert_same_tree(fc.linkage_vector(X, method, metric), expected)
    assert_same_tree(fc.linkage(X, method, metric), expected)


@pytest.mark.parametrize(
    "metric",
    [
        "cityblock",
        "chebyshev",
        "canberra",
        "cosine",
        "sqeuclidean",
        "seuclidean",
        "mahalanobis",
    ],
)
def test_single_under_any_metric(metric):
    X = points(300, 4) + 3
    expected = hierarchy.linkage(X, "single", metric)
    assert_same_tree(fc.linkage_vector(X, "single", metric), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("metric", "keyword", "value"),
    [
        ("minkowski", "p", 3),
        ("seuclidean", "V", [1.0, 4, 9]),
        ("mahalanobis", "VI", [[2.0, 1, 0], [1, 2, 0], [0, 0, 5]]),
    ],
)
def test_extraarg(metric, keyword, value):
    X = points(300, 3)
    expected = hierarchy.linkage(distance.pdist(X, metric, **{keyword: value}))
    assert_same_tree(fc.linkage_vector(X, "single", metric, value), expected)
    assert_same_tree(fc.linkage_vector(X, "single", metric, **{keyword: value}), expected)
    with pytest.raises(TypeError, match="extraarg"):
        fc.linkage_vector(X, "single", metric, value, **{keyword: value})


def test_column_weights():
    X, w = points(500, 3) + 1e6, [4.0, 0, 0.3]
    expected = hierarchy.linkage(distance.pdist(X, w=w), "ward")
    assert_same_tree(fc.linkage_vector(X, "ward", w=w), expected, atol=1e-14)
    assert_same_tree(fc.linkage(X, "ward", w=w), expected)


@pytest.mark.unsanitized
def test_a_function_as_the_metric_needs_no_matrix():
    def metric(u, v, power):
        return abs(u[0] - v[0]) ** power

    X = points(400, 1)
    expected = hierarchy.linkage(distance.pdist(X, metric, power=0.5))
    tracemalloc.start()
    Z = fc.linkage_vector(X, "single", metric, power=0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(Z, expected)
    assert peak < 400 * 399 * 4 / 3
    with pytest.raises(ValueError, match="rows 0 and 1 is not finite"):
        fc.linkage_vector(X, "single", lambda u, v: np.nan)


@pytest.mark.parametrize("n", [20, 300])
def test_tables_of_any_layout(n):
    X = np.random.default_rng(0).integers(0, 50_000, (n, 3))
    expected = fc.linkage_vector(X.astype(float), "ward")
    frozen = X.astype(float)
    frozen.flags.writeable = False
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for form in (
        X,
        X.tolist(),
        X.astype(">f4"),
        X.astype(">f8"),
        X.T.copy().T,
        strided,
        frozen,
        pd.DataFrame(X),
    ):
        assert_array_equal(fc.linkage_vector(form, "ward"), expected)


def test_gower_on_a_frame():
    table = pd.DataFrame({"age": points(50, 1)[:, 0], "kind": ["a", "b"] * 25})
    expected = hierarchy.linkage(fc.pdist(table, "gower"))
    assert_same_tree(fc.linkage_vector(table, "single", "gower"), expected)


@pytest.mark.parametrize(
    ("method", "metric"),
    OFFERED + [("single", name) for name in sorted(set(_metrics.BY_NAME) - {"euclidean"})],
)
def test_few_rows_under_every_metric(method, metric):
    for n in 6, 128, 129:
        X = np.abs(points(n, 3)) if metric != "haversine" else np.tanh(points(n, 2))
        expected = hierarchy.linkage(fc.pdist(X, metric), method)
        assert_allclose(fc.linkage_vector(X, method, metric)[:, 2], expected[:, 2], 1e-12)


@pytest.mark.parametrize("method", EUCLIDEAN)
def test_few_rows_have_scipys_ties(method):
    X = points(128, 2).round()
    assert_same_tree(fc.linkage_vector(X, method), hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", EUCLIDEAN)
def test_degenerate_shapes(method, index):
    assert fc.linkage_vector([[1.0, 2.0]], method).shape == (0, 4)
    for X in (np.ones((250, 3)), np.zeros((2500, 9)), np.zeros((300, 0)), [[0.0], [-0.0]]):
        Z = fc.linkage_vector(X, method)
        assert hierarchy.is_valid_linkage(Z)
        assert not Z[:, 2].any()
    with pytest.raises(ValueError, match="no rows"):
        fc.linkage_vector(np.zeros((0, 2)), method)


@pytest.mark.parametrize("method", EUCLIDEAN)
@pytest.mark.parametrize("exponent", [-1000, -600, -99, 95, 600, 1000])
def test_extreme_magnitudes(method, exponent, index):
    X = points(250, 3)
    expected = fc.linkage_vector(X, method)
    expected[:, 2] *= 2.0**exponent
    assert_same_tree(fc.linkage_vector(X * 2.0**exponent, method), expected)


@pytest.mark.parametrize("method", EUCLIDEAN)
@pytest.mark.parametrize(("near", "far"), [(1e-200, 1e200), (1e-200, 1), (1e-30, 1e30)])
def test_extreme_ranges(method, near, far, index):
    Z = fc.linkage_vector([[0], [far], [near]], method)
    assert_allclose(Z[:, 2], [near, far * (4 / 3) ** 0.5 if method == "ward" else far])
    X = np.vstack([near * points(250, 2), [far, 0]])
    assert_same_tree(fc.linkage_vector(X, method), fc.linkage(fc.pdist(X), method))
    assert_same_tree(fc.linkage(X, method), fc.linkage(fc.pdist(X), method))


@pytest.mark.parametrize("call", [fc.linkage, fc.linkage_vector])
def test_errors_name_the_row(call):
    X = points(1_000_000, 3)
    X[999_990] = 0
    with pytest.raises(ValueError, match="row 999990 is all zeros"):
        call(X, "average", "cosine")
    X[77, 1] = np.nan
    with pytest.raises(ValueError, match="row 77, column 1 is missing"):
        call(X, "ward")
    with pytest.raises(ValueError, match=r"finite|overflows"):
        call(points(600, 2) * 1e200, "single", "sqeuclidean")


@pytest.mark.parametrize("method", EUCLIDEAN)
def test_a_few_rows_are_checked_like_many(method):
    X = points(10, 2)
    assert_array_equal(fc.linkage_vector(X, method), fc.linkage_vector(X.tolist(), method))
    with pytest.raises(TypeError, match="keyword"):
        fc.linkage_vector(X, method, p=3)
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="row 7, column 1 is missing"):
        fc.linkage_vector(X, method)


def test_missing_values():
    X = points(60, 3)
    X[7, 1] = np.nan
    expected = hierarchy.linkage(fc.pdist(X, nan_policy="omit"))
    assert_same_tree(fc.linkage_vector(X, nan_policy="omit"), expected)
    expected = fc.linkage(X, "ward", nan_policy="omit")
    assert_same_tree(fc.linkage_vector(X, "ward", nan_policy="omit"), expected)


@pytest.mark.parametrize(("method", "metric"), OFFERED[:6])
def test_duplicates_pool_their_weights(method, metric, index, monkeypatch):
    monkeypatch.setattr(_linkage, "SCIPY_TIES_UP_TO", 0)
    rng = np.random.default_rng(2)
    X, weights = points(60, 2)[rng.integers(60, size=210)], rng.uniform(0.1, 30, 210)
    Z = fc.linkage(X, method, metric, sample_weight=weights)
    assert_merges_are_smallest(X, Z, method, weights)


@pytest.mark.parametrize("method", EUCLIDEAN)
def test_progress_rises_to_its_total(method, index):
    calls = []
    fc.linkage_vector(points(2000, 3), method, progress=lambda *call: calls.append(call))
    done = [call[0] for call in calls]
    assert done == sorted(done)
    assert calls[-1][0] == calls[-1][1] >= 1999


@pytest.mark.parametrize("method", EUCLIDEAN)
def test_an_interrupt_stops_the_engine(method, index):
    calls = []

    def interrupt(done, total):
        calls.append(done < total)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fc.linkage_vector(points(60_000, 24), method, progress=interrupt)
    assert calls == [True]


@pytest.mark.parametrize(
    ("method", "metric"),
    [
        ("average", "euclidean"),
        ("weighted", "cityblock"),
        ("complete", "cosine"),
        ("average", lambda u, v: abs(u - v).max()),
        (fc.LanceWilliams.flexible(-0.25), "euclidean"),
    ],
)
def test_takes_whatever_linkage_takes(method, metric):
    X = points(220, 3)
    assert_same_tree(fc.linkage_vector(X, method, metric), fc.linkage(X, method, metric))


@pytest.mark.parametrize("metric", ["cityblock", np.dot])
def test_ward_needs_euclidean_distances(metric):
    with pytest.raises(ValueError, match="Euclidean"):
        fc.linkage_vector(points(5, 2), "ward", metric)


@pytest.mark.parametrize("method", ["single", "complete"])
def test_a_function_gets_doubles(method):
    X = np.array([[0], [10], [200]], np.uint8)
    Z = fc.linkage_vector(X, method, lambda u, v: abs(u - v).sum())
    assert Z[:, 2].tolist() == [10, 190 if method == "single" else 200]


def test_centroid_linkage_with_weights_far_apart():
    X = [[0, 0], [2, 0], [1, 5]]
    assert_allclose(fc.linkage(X, "centroid", sample_weight=[1e-200, 1e-200, 1e-150])[1, 2], 5)
    with pytest.raises(ValueError, match="at most 1e60 times"):
        fc.linkage(X, "centroid", sample_weight=[1e-170, 1e-170, 1])


def test_a_function_beside_a_condensed_vector_serves_only_the_ordering():
    y = fc.pdist(points(9, 2))
    expected = fc.linkage(y, "ward", optimal_ordering=True)
    for condensed in y, y.tolist():
        assert_array_equal(
            fc.linkage(condensed, "ward", np.dot, optimal_ordering=True), expected
        )
