import dataclasses
import multiprocessing
import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine, make_blobs

import fastclust as fc
from fastclust._bindings import core
from oracles import kmeans as oracle

DATA = {
    "iris": (load_iris().data, 3),
    "wine": (load_wine().data, 5),
    "blobs": (make_blobs(3000, 20, centers=12, random_state=0)[0], 40),
    "uniform": (np.random.default_rng(0).random((4000, 3)), 17),
}
BLOBS = DATA["blobs"][0][:500, :4]


def pts(*values):
    return np.array(values, dtype=float)[:, None]


def assert_same(a, b):
    assert_array_equal(a.centers, b.centers)
    assert_array_equal(a.labels, b.labels)
    assert (a.inertia, a.n_iter, a.converged) == (b.inertia, b.n_iter, b.converged)


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"init": "random", "n_init": 2},
        {"n_init": 3},
        {"tol": 0},
        {"tol": 0.05},
        {"max_iter": 2},
    ],
)
def test_a_seed_gives_the_clusters_of_scikit_learn(name, options):
    X, k = DATA[name]
    for seed, weights in [(0, None), (1, None), (2, np.random.default_rng(0).random(len(X)))]:
        ours = fc.kmeans(X, k, random_state=seed, sample_weight=weights, **options)
        theirs = KMeans(k, random_state=seed, **options).fit(X, sample_weight=weights)
        assert_array_equal(ours.labels, theirs.labels_)
        assert_allclose(ours.centers, theirs.cluster_centers_, rtol=1e-9, atol=1e-12)
        assert ours.inertia == pytest.approx(theirs.inertia_, rel=1e-9)
        assert ours.n_iter == theirs.n_iter_


def test_a_generator_is_left_where_scikit_learn_leaves_it():
    ours, theirs = np.random.RandomState(3), np.random.RandomState(3)
    fc.kmeans(BLOBS, 7, random_state=ours)
    KMeans(7, random_state=theirs).fit(BLOBS)
    assert ours.random() == theirs.random()


def test_a_fit_within_a_fit_disturbs_no_seed():
    def meddle(_done, _total):
        fc.kmeans(BLOBS[:9], 2, random_state=1)

    options = {"n_init": 4, "max_iter": 2, "random_state": 0}
    assert_same(fc.kmeans(BLOBS, 9, progress=meddle, **options), fc.kmeans(BLOBS, 9, **options))


def test_a_callable_gives_ten_starts():
    starts = []

    def init(X, k, random_state):
        starts.append(X[random_state.choice(len(X), k, replace=False)])
        return starts[-1]

    best = fc.kmeans(BLOBS, 6, init=init, random_state=0)
    assert len(starts) == 10
    assert best.inertia == min(fc.kmeans(BLOBS, 6, init=start).inertia for start in starts)
    with pytest.warns(RuntimeWarning, match="runs once"):
        fc.kmeans(BLOBS, 6, init=starts[0], n_init=2)


def test_inertia_never_rises():
    fits = [fc.kmeans(BLOBS, 20, init=BLOBS[:20], max_iter=m, tol=0) for m in range(1, 30)]
    assert (np.diff([fit.inertia for fit in fits]) <= 0).all()
    assert (fits[0].converged, fits[0].n_iter, fits[-1].converged) == (False, 1, True)


@pytest.mark.parametrize("options", [{}, {"tol": 1e9}, {"max_iter": 1}])
def test_repeated_and_distant_starts_leave_no_cluster_empty(options):
    X = pts(0, 0, 4, 1, 4)
    fit = fc.kmeans(X, 3, init=pts(6, 12, 6), **options)
    assert sorted(set(fit.labels)) == [0, 1, 2]
    assert_array_equal(fit.labels, fit.predict(X))
    if not options:
        assert (sorted(fit.centers[:, 0]), fit.inertia) == ([0, 1, 4], 0)


@pytest.mark.parametrize("weights", [None, [0.3, 0.7, 0.1, 0.9, 1.3]])
@pytest.mark.parametrize("X", [pts(1, 1, 1, 8, 8), pts(0.1, 0.1, 0.1, 0.7, 0.7)])
def test_too_few_distinct_points(X, weights):
    for init in ("k-means++", np.array([[99], X[0], X[4]])):
        with pytest.warns(UserWarning, match="only 2 points are distinct"):
            fit = fc.kmeans(X, 3, init=init, sample_weight=weights, tol=0, random_state=0)
        assert (fit.n_iter, fit.converged, fit.inertia) == (1, True, 0)
        assert set(fit.centers[:, 0]) == set(X[:, 0])
        assert_array_equal(fit.labels, fit.predict(X))


def test_it_minimises_squares_about_the_means():
    labels = fc.kmeans(pts(0, 1, 2, 3, 4, 9), 2, n_init=10, random_state=0).labels
    assert_array_equal(labels == labels[-1], [0, 0, 0, 0, 0, 1])


def test_the_same_bits_on_any_thread_count():
    corners = np.tile([[0, 0], [0, 0.1], [0.1, 0], [0.1, 0.1]], (5000, 1))
    rng = np.random.default_rng(0)
    for X, k, options in [
        (corners, 2, {"n_init": 10}),
        (
            rng.standard_normal((60_000, 9)),
            70,
            {"max_iter": 9, "sample_weight": rng.random(60_000)},
        ),
        (
            rng.standard_normal((4000, 300)).astype("f4"),
            40,
            {"max_iter": 5, "metric": "cosine"},
        ),
    ]:
        one, *others = (
            fc.kmeans(X, k, random_state=0, n_threads=t, **options) for t in (1, 2, 3, 8)
        )
        for other in others:
            assert_same(one, other)
        assert_array_equal(one.predict(X, n_threads=3), one.labels)


def test_the_same_bits_on_any_instruction_set(isa):
    X, weights = DATA["blobs"][0], np.random.default_rng(0).random(3000)
    fit = fc.kmeans(X, 450, random_state=0, sample_weight=weights)
    core.select_isa("baseline")
    assert_same(fit, fc.kmeans(X, 450, random_state=0, sample_weight=weights))


def threaded_fit():
    X = np.random.default_rng(0).random((50_000, 4))
    return fc.kmeans(X, 20, max_iter=5, random_state=0, n_threads=2)


@pytest.mark.unsanitized
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_fork():
    before = threaded_fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same(before, pool.apply_async(threaded_fit).get(60))


def test_the_order_of_rows_changes_no_bit():
    order = np.random.default_rng(0).permutation(len(BLOBS))
    a, b = (fc.kmeans(X, 9, init=BLOBS[:9], tol=0) for X in (BLOBS, BLOBS[order]))
    assert_array_equal(a.centers, b.centers)


def test_weights_act_as_copies():
    copies = np.random.default_rng(0).integers(0, 4, len(BLOBS))
    start = BLOBS[copies > 0][:8]
    repeated = fc.kmeans(BLOBS.repeat(copies, axis=0), 8, init=start, tol=0)
    for unit in (1, 2.0**900, 2.0**-900):
        weighted = fc.kmeans(BLOBS, 8, init=start, tol=0, sample_weight=copies * unit)
        assert_array_equal(weighted.centers, repeated.centers)
        assert weighted.inertia == pytest.approx(repeated.inertia * unit, rel=1e-12, abs=0)


def test_rows_without_weight_never_hold_a_centre():
    fit = fc.kmeans(pts(0, 1, 2, 99), 3, init=pts(0, 50, 70), sample_weight=[1, 1, 1, 0])
    assert sorted(fit.centers[:, 0]) == [0, 1, 2]


def test_far_from_the_origin():
    X = np.round(BLOBS * 1024) / 1024
    near, far = (fc.kmeans(X + offset, 12, random_state=0) for offset in (0, 2.0**40))
    assert_array_equal(far.labels, near.labels)
    assert_allclose(far.centers - 2.0**40, near.centers, atol=2.0**-13)


@pytest.mark.parametrize("power", [-1000, -660, -390, 390, 500, 660, 1015])
def test_any_magnitude(power):
    plain = fc.kmeans(BLOBS, 6, random_state=0)
    X = np.ldexp(BLOBS, power)
    fit = fc.kmeans(X, 6, random_state=0)
    assert_array_equal(fit.labels, plain.labels)
    assert_array_equal(fit.predict(X), plain.labels)
    assert_array_equal(fit.centers, np.ldexp(plain.centers, power))
    assert fit.inertia == plain.inertia * 2.0**power * 2.0**power


def test_a_sentinel_costs_the_other_rows_nothing():
    fit = fc.kmeans(pts(0.1, 0.2, 5.1, 5.2, 1e200), 3, init=pts(0, 5, 6), tol=0)
    assert sorted(fit.centers[:, 0]) == [(0.1 + 0.2) / 2, (5.1 + 5.2) / 2, 1e200]


def test_a_start_far_outside_the_data():
    near, far = (fc.kmeans(BLOBS, 3, init=[*BLOBS[:2], [x] * 4]) for x in (1e3, 1e308))
    assert_same(near, far)


@pytest.mark.parametrize("unit", [1e-200, 1e-100, 1])
@pytest.mark.parametrize("huge", [1e9, 1e30, 1e150, -1e308])
def test_huge_rows_change_no_other_prediction(search, unit, huge):
    X = BLOBS * unit
    fit = fc.kmeans(X, 6, random_state=0)
    for count in (1, 2000):
        labels = fit.predict(np.vstack([X, np.full((count, 4), huge)]))
        assert_array_equal(labels[: len(X)], fit.labels)
        assert_array_equal(labels[len(X) :], fit.predict([[huge] * 4])[0])


@pytest.mark.parametrize(
    ("unit", "huge", "n_huge"), [(1, 1e160, 2000), (1, 1e160, 3), (1e160, 1e250, 3)]
)
@pytest.mark.parametrize("has_huge_centre", [False, True])
def test_centres_whose_squared_distance_from_most_rows_overflows(
    isa, search, unit, huge, n_huge, has_huge_centre
):
    centres, huge_rows = BLOBS[:40], np.full((n_huge, 4), huge)
    expected = np.square(BLOBS[:, None] - centres).sum(axis=2).argmin(axis=1)
    fit = fc.kmeans(BLOBS, 40 + has_huge_centre, max_iter=1, random_state=0)
    fit.centers[:] = np.vstack([centres * unit, huge_rows[:has_huge_centre]])
    labels = fit.predict(np.vstack([BLOBS * unit, huge_rows]))
    assert_array_equal(labels[: len(BLOBS)], expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("n", "d"), [(1, 3), (9, 1), (700, 5), (300, 130)])
def test_predict_finds_any_value_that_is_not_finite(isa, search, dtype, n, d):
    X = np.random.default_rng(0).random((n + 2, d)).astype(dtype)
    fit = fc.kmeans(X, 3, max_iter=1, random_state=0)
    for row, column, value in [
        (0, 0, np.nan),
        (n // 2, d // 2, np.inf),
        (n - 1, d - 1, np.nan),
    ]:
        spoilt = X[:n].copy()
        spoilt[row, column] = value
        with pytest.raises(ValueError, match=f"row {row}, column {column} is"):
            fit.predict(spoilt)
    fit.centers[2, -1] = np.nan
    with pytest.raises(ValueError, match="centres must be finite"):
        fit.predict(X[:n])


@given(
    arrays(
        st.sampled_from(["f8", "f4", ">f8", "f2", "i8", "u1", "?"]),
        st.tuples(st.integers(1, 20), st.integers(1, 9)),
        elements={"allow_nan": False, "allow_infinity": False},
    ),
    st.integers(1, 6),
    st.sampled_from(["k-means++", "random"]),
)
def test_any_finite_input(X, k, init):
    k, before = min(k, len(X)), X.copy()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        fit = fc.kmeans(X, k, init=init, n_init=1, random_state=0)
        assert_same(fit, fc.kmeans(X.astype(float), k, init=init, n_init=1, random_state=0))
    assert_array_equal(X, before)
    assert_array_equal(fit.predict(X), fit.labels)
    assert np.isfinite(fit.centers).all()
    assert bool(caught) == (len(set(fit.labels)) < k)


def test_spherical():
    X = BLOBS * np.random.default_rng(0).uniform(0.1, 10, (len(BLOBS), 1))
    fit = fc.kmeans(X, 7, metric="cosine", tol=0, random_state=0)
    distances = fc.cdist(X, fit.centers, "cosine")
    assert fit.converged
    assert_array_equal(fit.labels, distances.argmin(axis=1))
    assert_array_equal(fit.predict(BLOBS), fit.labels)
    assert fit.inertia == pytest.approx(distances.min(axis=1).sum())
    directions = X / np.linalg.norm(X, axis=1, keepdims=True)
    sums = np.array([directions[fit.labels == c].sum(axis=0) for c in range(7)])
    assert_allclose(fit.centers, sums / np.linalg.norm(sums, axis=1, keepdims=True))


def test_opposite_directions_keep_their_centre():
    fit = fc.kmeans([[1, 0], [-1, 0]], 1, init=[[0, 5]], metric="cosine")
    assert fit.centers.tolist() == [[0, 1]]
    assert fit.inertia == 2


@pytest.mark.parametrize("k", [1, 2, 3])
def test_parallel_rows_settle_in_spite_of_rounding(k):
    X = np.outer(np.arange(1, 50), [0.1, 0.7, 0.3])
    fit = fc.kmeans(X, k, metric="cosine", tol=0, random_state=0)
    assert (fit.n_iter, fit.converged) == (1, True)


def test_no_limit_on_iterations():
    assert fc.kmeans(BLOBS, 3, max_iter=sys.maxsize, n_init=2, random_state=0).converged


def test_starting_centres_are_matched_by_column_name():
    frame = pd.DataFrame(BLOBS, columns=list("abcd"))
    assert_same(
        fc.kmeans(frame, 5, init=frame[list("dacb")][:5]), fc.kmeans(BLOBS, 5, init=BLOBS[:5])
    )


@pytest.mark.parametrize("d", [1, 3, 8, 31, 32])
def test_tol_is_relative_to_the_mean_variance(d):
    X = 1e6 + np.random.default_rng(0).random((2500 + d, d))
    shift = np.square(fc.kmeans(X, 3, init=X[:3], max_iter=1).centers - X[:3]).sum()
    for factor in (1 - 1e-6, 1 + 1e-6):
        tol = factor * shift / X.var(axis=0).mean()
        assert fc.kmeans(X, 3, init=X[:3], max_iter=1, tol=tol).converged == (factor > 1)


def test_layouts_and_frames():
    expected = fc.kmeans(BLOBS, 5, random_state=0)
    frame = pd.DataFrame(BLOBS, columns=list("abcd"))
    strided = BLOBS.repeat(2, axis=1)[:, ::2]
    for X in (np.asfortranarray(BLOBS), strided, BLOBS.tolist(), frame, pl.from_pandas(frame)):
        assert_same(fc.kmeans(X, 5, random_state=0), expected)
    fit = fc.kmeans(frame, 5, random_state=0)
    assert_array_equal(fit.predict(frame[list("dacb")]), expected.labels)
    with pytest.raises(ValueError, match=r"missing \['d'\]"):
        fit.predict(frame[list("abc")])
    with pytest.raises(ValueError, match="row 0, column 'a' is missing"):
        fit.predict(frame[list("dacb")].assign(a=np.nan))


def test_predict():
    fit = fc.kmeans(BLOBS, 40, random_state=0)
    new = np.random.default_rng(0).uniform(-99, 99, (300, 4))
    assert_array_equal(fit.predict(new), oracle.nearest(new, fit.centers))
    assert [fit.predict([row])[0] for row in new] == fit.predict(new).tolist()
    assert fit.predict(new[:0]).shape == (0,)
    with pytest.raises(ValueError, match="expected 4 columns, got 3"):
        fit.predict(new[:, :3])
    fit.centers[3, 1] = np.nan
    with pytest.raises(ValueError, match="centres must be finite"):
        fit.predict(new)


def test_the_result():
    fit = fc.kmeans(pts(0, 2, 10), 2, init=pts(0, 10))
    assert (
        repr(fit) == "KMeansResult(n_clusters=2, n_rows=3, inertia=2, n_iter=2, converged=True)"
    )
    assert_same(pickle.loads(pickle.dumps(fit)), fit)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.inertia = 0


def test_progress_rises_to_its_total():
    seen = []
    fc.kmeans(BLOBS, 9, n_init=2, random_state=0, progress=lambda *pair: seen.append(pair))
    done = [done for done, _ in seen]
    assert len(set(done)) > 4
    assert done == sorted(done)
    assert done[-1] == seen[-1][1]


@pytest.mark.parametrize(
    ("X", "k", "options", "message"),
    [
        ([[0, 1], [2, np.nan]], 1, {}, "row 1, column 1 is missing"),
        ([[0, -np.inf], [2, 3]], 1, {}, "row 0, column 1 is infinite"),
        ([[1, 1], [np.inf, 3]], 1, {"metric": "cosine"}, "row 1, column 0 is infinite"),
        ([[1, 1], [0, 0]], 1, {"metric": "cosine"}, "row 1 of X is all zeros"),
        (pts(0, 1), 3, {}, "between 1 and the 2 rows, not 3"),
        (pts(0, 1), 0, {}, "between 1 and the 2 rows, not 0"),
        (np.empty((0, 2)), 1, {}, "the 0 rows"),
        (np.empty((2, 0)), 1, {}, "at least one column"),
        ([0, 1], 1, {}, "reshape"),
        (pts(0, 1), 1, {"metric": "cityblock"}, "pam takes any metric"),
        (pts(0, 1), 1, {"init": "best"}, "init must be one of"),
        (pts(0, 1), 1, {"init": [[0, 0]]}, r"shape \(1, 1\), not \(1, 2\)"),
        (pts(0, 1), 2, {"init": pts(0, np.nan)}, "its row 1"),
        (pts(0, 1), 1, {"n_init": 0}, "n_init must be at least 1"),
        (pts(0, 1), 1, {"max_iter": 0}, "max_iter must be at least 1"),
        (pts(0, 1), 1, {"tol": np.nan}, "tol must be"),
        (pts(0, 1), 1, {"sample_weight": [1, -1]}, r"sample_weight\[1\] is -1"),
        (pts(0, 1), 1, {"sample_weight": [0, 0]}, "non-zero weight"),
        (pts(0, 1), 2, {"sample_weight": [0, 1], "init": "random"}, "only 1 have any"),
    ],
)
def test_errors_name_the_cause(X, k, options, message):
    with pytest.raises(ValueError, match=message):
        fc.kmeans(X, k, **options)
