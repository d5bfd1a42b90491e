"""Bounds, the filters and running totals against plain float64 Lloyd."""

import itertools

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust._bindings import core
from fastclust.partition import _dataset, _local, _predict, _starts
from oracles import kmeans as oracle

KINDS = {
    "gaussian": lambda rng, n, d: rng.standard_normal((n, d)),
    "blobs": lambda rng, n, d: (
        rng.uniform(-30, 30, (9, d))[rng.integers(9, size=n)] + rng.standard_normal((n, d))
    ),
    "lattice": lambda rng, n, d: rng.integers(0, 4, (n, d)).astype(float),
    "decimals": lambda rng, n, d: rng.integers(0, 6, (n, d)) / 10,
    "duplicates": lambda rng, n, d: rng.random((n // 5, d))[rng.integers(n // 5, size=n)],
    "offset": lambda rng, n, d: 1e9 + rng.random((n, d)),
    "far blobs": lambda rng, n, d: 1e7 * rng.integers(0, 2, (n, 1)) + rng.random((n, d)),
    "near ties": lambda rng, n, d: rng.integers(0, 3, (n, d)) + 1e-7 * rng.random((n, d)),
    "outliers": lambda rng, n, d: (
        rng.random((n, d)) * np.where(rng.random((n, 1)) < 0.02, 1e30, 1)
    ),
    "tiny": lambda rng, n, d: 1e-36 * rng.standard_normal((n, d)),
    "spread": lambda rng, n, d: 10.0 ** rng.uniform(-30, 30, (n, d)),
}
SHAPES = [
    (1300, 1, 5),
    (1100, 3, 16),
    (900, 2, 600),
    (700, 16, 512),
    (700, 17, 70),
    (300, 131, 35),
    (200, 256, 3),
    (300, 101, 7),
    (150, 421, 18),
]


def stepper(job, X, k):
    problem = _local.LocalProblem(job, X, X, _dataset.Weights(), None, spherical=False)
    return problem.assigner(job, k), problem.scale.grid


def check_every_step(X, centres, steps=8):
    with core.Job() as job:
        local, grid = stepper(job, X, len(centres))
        previous = np.inf
        for _ in range(steps):
            totals = local.totals(centres)
            labels, inertia = local.measure(centres)
            assert_array_equal(labels, oracle.nearest(X, centres))
            assert inertia <= previous * (1 + 1e-13)
            afresh = stepper(job, X, len(centres))[0].totals(centres)
            assert_array_equal(totals, afresh)
            centres, previous = core.cluster_means(job, grid, totals, centres)[0], inertia


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_step_has_the_plain_labels(isa, search, kind, dtype):
    rng = np.random.default_rng(0)
    for n, d, k in SHAPES:
        X = KINDS[kind](rng, n, d).astype(dtype)
        check_every_step(X, X[:k].astype(np.float64))


def test_every_small_size(isa, search):
    rng = np.random.default_rng(1)
    for size in range(1, 70):
        for n, d, k in [(size, 2, min(size, 3)), (70, size, 4), (70, 3, size)]:
            X = rng.integers(0, 9, (n, d)).astype("f8" if size % 3 else "f4")
            check_every_step(X, X[:k].astype(np.float64), steps=3)


@pytest.mark.parametrize("search", ["exhaustive", "floats"], indirect=True)
def test_every_small_size_of_long_rows(isa, search):
    rng = np.random.default_rng(7)
    for size in range(1, 36):
        for n, d, k in [(size, 300, min(size, 3)), (21, 64 + size, 3), (37, 999, size)]:
            X = rng.integers(0, 3, (n, d)).astype("f8" if size % 2 else "f4")
            check_every_step(X, X[:k].astype(np.float64), steps=2)


@pytest.mark.parametrize("kind", KINDS)
def test_labels_and_distances_in_one_pass(isa, search, kind):
    rng = np.random.default_rng(8)
    for (n, d, k), dtype in zip(SHAPES, itertools.cycle(["f4", "f8", "f8"])):
        X = KINDS[kind](rng, n, d).astype(dtype)
        centres = X[:k].astype(np.float64)
        squares = oracle.squared_distances(X, centres)
        for rows in (slice(None), slice(-1, None), slice(-3, None)):
            with core.Job() as job:
                found = np.empty(len(X[rows]))
                labels = _predict.nearest_centres(job, X[rows], X, centres, distances=found)
            assert_array_equal(labels, squares[rows].argmin(axis=1))
            assert_allclose(found, squares[rows].min(axis=1), rtol=1e-13)


def test_centres_may_jump_anywhere(isa, search):
    rng = np.random.default_rng(2)
    X = KINDS["blobs"](rng, 2000, 5)
    centres = X[:40].copy()
    with core.Job() as job:
        local, _ = stepper(job, X, 40)
        for jump in [0, 1e-9, 1, 0, 30, 1e-3, 1e50, 0, 5]:
            centres[rng.integers(40)] = X[rng.integers(len(X))] + jump
            local.totals(centres)
            assert_array_equal(local.measure(centres)[0], oracle.nearest(X, centres))


def test_rows_a_rounding_error_from_the_border(isa, search):
    rng = np.random.default_rng(3)
    for d in (2, 9, 16, 64, 700):
        centres = 100 + rng.standard_normal((2, d))
        along = rng.standard_normal((600, 1)) * 10.0 ** rng.integers(-17, -3, (600, 1))
        X = centres.mean(axis=0) + along * (centres[1] - centres[0])
        X[::40] = 0  # which is where the filter puts its origin
        check_every_step(X, centres, steps=1)


finite = st.floats(-1e100, 1e100).map(lambda x: x if abs(x) > 1e-100 else 0.0)
values = st.one_of(finite, st.integers(-3, 3).map(float), st.floats(1e9, 1e9 + 1))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 10)), elements=values), st.data()
)
def test_any_values(search, X, data):
    check_every_step(X, X[: data.draw(st.integers(1, len(X)))], steps=4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("weighted", [False, True])
def test_centres_are_exact_means_rounded_once(isa, kind, weighted):
    rng = np.random.default_rng(4)
    for d, dtype in [(3, "f8"), (9, "f4")]:
        X = KINDS[kind](rng, 60, d).astype(dtype)
        weights = 10.0 ** rng.uniform(-9, 9, 60) * (rng.random(60) < 0.9) if weighted else None
        start = np.unique(X if weights is None else X[weights > 0], axis=0)[:4].astype(float)
        fit = fc.kmeans(X, len(start), init=start, max_iter=1, sample_weight=weights)
        expected = oracle.recentre(X, start, weights)
        kept = np.bincount(oracle.nearest(X, expected), weights, len(start)) > 0
        assert_array_equal(fit.centers[kept], expected[kept])


def test_empty_clusters_take_the_farthest_rows():
    X = np.random.default_rng(5).standard_normal((80, 2))
    start = np.array([[0, 0], [50, 50], [1, 0], [-60, 0], [0, 0.0]])
    assert_array_equal(
        fc.kmeans(X, 5, init=start, max_iter=1).centers, oracle.recentre(X, start)
    )


@pytest.mark.parametrize("kind", ["gaussian", "blobs", "offset", "far blobs"])
@pytest.mark.parametrize("search", ["floats", "bytes"], indirect=True)
def test_pruned_seeding_picks_the_plain_rows(isa, search, kind):
    rng = np.random.default_rng(6)
    for n, d, k, dtype in [
        (5001, 2, 25, "f8"),
        (4203, 9, 20, "f8"),
        (99, 3, 9, "f4"),
        (700, 45, 9, "f8"),
        (900, 37, 12, "f4"),
    ]:
        if dtype == "f4" and kind in ("offset", "far blobs"):
            continue
        X = KINDS[kind](rng, n, d).astype(dtype)
        for weights in (None, rng.random(n) * (rng.random(n) < 0.7)):
            with core.Job() as job:
                data = core.Dataset(X, weights, largest=abs(X).max())
                rows = _starts.greedy_rows(job, data, k, np.random.RandomState(7))
            weights = np.ones(n) if weights is None else weights
            assert_array_equal(
                rows, oracle.greedy_rows(X, k, weights, np.random.RandomState(7))
            )


def test_the_binding_refuses_what_it_could_not_index():
    X, job, grid = np.zeros((4, 2)), core.Job(), (1.0, 40, 2)
    data = core.Dataset(X, largest=1.0)
    lloyd = core.Lloyd(job, data, 2, grid, keep_copies=True)
    for call in [
        lambda: lloyd.measure(job, data, X[:2]),
        lambda: core.label_rows(job, data, X[:2, :1].copy()),
        lambda: lloyd.step(job, core.Dataset(X[:3]), X[:2]),
        lambda: lloyd.step(job, data, X[:3]),
        lambda: core.Lloyd(job, data, 0, grid, keep_copies=True),
        lambda: core.seed_centres(job, data, 2, 99, np.zeros(100)),
        lambda: core.centre_distances(job, data, X[:2], [0, 1, 2, 0]),
        lambda: core.optimal_cuts(job, np.zeros(2), np.ones(2), 3),
        lambda: data.take(job, [4]),
        lambda: core.transfer_rows(grid, X[:1], None, [0], [2], lloyd.totals),
        lambda: core.spanning_forest(job, np.array([(0, 4, 1.0)], core.EDGE), 4),
        lambda: core.linkage_of_edges(job, np.array([(0, 1, 1.0)], core.EDGE), 4),
    ]:
        with pytest.raises(ValueError, match=r"core|step|centres"):
            call()


@pytest.mark.parametrize(("d", "k"), [(3, 70), (40, 7), (64, 40)])
@pytest.mark.parametrize(("fill", "dtype"), [(9.97e36, "f4"), (-3.4e38, "f8"), (1e100, "f8")])
@pytest.mark.parametrize("search", ["floats", "bytes"], indirect=True)
def test_fill_values_change_no_result(isa, search, fill, dtype, d, k):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(700, d)).astype(dtype)
    X[rng.integers(700, size=9), rng.integers(3, size=9)] = fill
    X[:2, 0] = 2.0**21, 2.0**19  # just out of the filter's range, and just within it
    X[640:, 1] = fill  # a whole batch

    def fits():
        starts = ("k-means++", "random", X[5 : 5 + k])
        return [fc.kmeans(X, k, init=s, n_init=1, tol=0, random_state=0) for s in starts]

    filtered = fits()
    for fit in filtered:
        assert_array_equal(fit.predict(X), oracle.nearest(X, fit.centers))
    core.force_kmeans_kernel("exhaustive")
    for fit, plain in zip(filtered, fits(), strict=True):
        assert_array_equal(fit.labels, plain.labels)
        assert_array_equal(fit.centers, plain.centers)
        assert fit.n_iter == plain.n_iter
