"""SciPy's very tree from candidate lists: average, weighted and complete, under any metric."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn import datasets

import fastclust as fc
from awkward import small_tables
from engines import forcing, watching
from fastclust import _runtime
from fastclust._bindings import core

every_method = pytest.mark.parametrize("method", ["average", "weighted", "complete"])


def link(X, method, metric="euclidean", **options):
    with forcing("candidate chain"), watching() as finished:
        Z = fc.linkage(X, method, metric, **options)
    assert finished == ["candidate chain"]
    return Z


def assert_same_tree(Z, expected):
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-12)


def check(X, method, metric="euclidean"):
    assert_same_tree(link(X, method, metric), hierarchy.linkage(fc.pdist(X, metric), method))


def make(kind, n=1000):
    rng = np.random.default_rng(0)
    grid = np.indices((10, 10, n // 100)).reshape(3, -1).T
    return {
        "pixels": lambda: datasets.load_sample_image("china.jpg")[::17, ::17].reshape(-1, 3),
        "digits": lambda: datasets.load_digits().data[rng.integers(800, size=n)],
        "lattice": lambda: 0.1 * grid,
        "shuffled lattice": lambda: rng.permutation(grid),
        "jittered lattice": lambda: grid + 1e-14 * rng.normal(size=grid.shape),
        "decimals": lambda: rng.normal(size=(n, 2)).round(1) + 1000,
        "ratings": lambda: rng.integers(1, 5, (n, 5)),
        "bits": lambda: rng.random((n, 24)) < 0.15,
        # Unions exhaust their lists at once, and there are more of them than dense rows.
        "gaussian": lambda: rng.normal(size=(n, 20)),
        # Roots are refilled in batches, and single points keep dense rows.
        "wide": lambda: rng.normal(size=(n, 360)).round(),
        "heavy tails": lambda: rng.normal(size=(n, 100)) * rng.lognormal(size=(n, 1)),
        "growing gaps": lambda: 1.01 ** rng.permutation(n)[:, None],
        "more ties than a list holds": lambda: np.eye(60)[rng.integers(60, size=150)],
    }[kind]().astype(float)


@every_method
@pytest.mark.parametrize(
    "kind",
    [
        *("pixels", "digits", "lattice", "shuffled lattice", "jittered lattice", "decimals"),
        *("ratings", "bits", "gaussian", "wide", "heavy tails", "growing gaps"),
        "more ties than a list holds",
    ],
)
def test_tables(kind, method):
    check(make(kind), method)


@every_method
def test_small_tables(method, isa):
    for X in [np.zeros((2, 1)), np.ones((9, 2)), *small_tables(40)]:
        check(X, method)


@every_method
@pytest.mark.parametrize(
    "metric",
    ["cityblock", "chebyshev", "canberra", "cosine", "hamming", "jaccard", "russellrao"],
)
def test_other_metrics(metric, method):
    X = make("ratings", 150 if metric == "russellrao" else 400) - 1
    X[:, 0] += 1
    check(X, method, metric)


@every_method
def test_duplicates_that_are_at_zero_from_other_rows(method):
    X = make("ratings", 500)[:, :4]
    X[::7, 2] = np.nan
    check(X, method, "gower")


@every_method
def test_sparse_rows(method):
    check(sparse.csr_matrix(make("bits", 500) * make("ratings", 500)[:, :1]), method)


@pytest.mark.parametrize("kind", ["ratings", "decimals", "gaussian"])
def test_weights(kind):
    X = make(kind, 600)
    rng = np.random.default_rng(1)
    for weights in rng.integers(1, 4, len(X)), rng.lognormal(sigma=5, size=len(X)):
        expected = fc.linkage(fc.pdist(X), "average", sample_weight=weights)
        assert_same_tree(link(X, "average", sample_weight=weights), expected)


@pytest.mark.parametrize("kind", ["bits", "heavy tails"])
def test_the_same_bits_on_any_threads(kind):
    X = make(kind, 2500)
    assert_array_equal(link(X, "average", n_threads=3), link(X, "average", n_threads=1))


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        pytest.param(np.eye(1200, dtype=bool), "hamming", id="everything ties"),
        pytest.param(1e-310 * make("ratings", 200), "cityblock", id="subnormal"),
        pytest.param(
            5e-162 * np.random.default_rng(0).random((50, 2)),
            "sqeuclidean",
            id="subnormal beside zeros",
        ),
        pytest.param(np.tile([[0, 0], [0, np.nan], [1, 1]], (99, 1)), "gower", id="zeros"),
    ],
)
def test_it_gives_up(X, metric):
    with pytest.raises(ValueError, match="cannot do"):
        link(X, "average", metric)


def test_distances_that_are_not_finite_are_named():
    X = np.tile(make("ratings", 100), (61, 1))
    X[5123, 1], X[6000, 1] = 1e308, -1e308
    with pytest.raises(ValueError, match="5123 and 6000"):
        fc.linkage(X, "average", "cityblock")


@pytest.mark.parametrize(
    ("X", "engine"),
    [
        (make("decimals", 6000), "candidate chain"),
        (make("gaussian", 6000)[:, :3].round(), "candidate chain"),  # with -0 and 0
        (make("gaussian", 16_000)[:, :2], "candidate chain"),
        (np.sort(make("gaussian", 16_000)[:, :1], axis=0), "matrix"),
    ],
)
def test_the_plan_chooses_it_unless_the_matrix_stays_small(X, engine):
    with watching() as finished:
        fc.linkage(X, "average")
    assert finished == [engine]


@pytest.mark.parametrize(
    ("X", "method", "metric"),
    [
        (make("gaussian", 3000), "average", "euclidean"),
        (np.random.default_rng(0).integers(4, size=(3000, 12)), "complete", "hamming"),
    ],
)
def test_it_runs_where_the_matrix_would_not_fit(monkeypatch, X, method, metric):
    expected = fc.linkage(X, method, metric)
    before = core.check_memory_above(0)
    try:
        monkeypatch.setattr(_runtime, "available_memory", lambda: 8e6)
        with watching() as finished:
            assert_same_tree(fc.linkage(X, method, metric, n_threads=1), expected)
        assert finished == ["candidate chain"]
    finally:
        core.check_memory_above(before)
