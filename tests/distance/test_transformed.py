"""The metrics that are Euclidean after a transform: haversine, spearman and hellinger."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.cluster import hierarchy
from sklearn.metrics.pairwise import haversine_distances

import fastclust as fc
from fastclust._bindings import core
from fastclust.distance import _source
from oracles import distance as oracle

RNG = np.random.default_rng(0)
PLACES = np.column_stack([np.arcsin(RNG.uniform(-1, 1, 200)), RNG.uniform(-np.pi, np.pi, 200)])
COUNTS = RNG.poisson(2, (200, 13))
DATA = {"haversine": PLACES, "spearman": COUNTS, "hellinger": COUNTS}


def test_haversine_is_scikit_learns(isa):
    assert_allclose(fc.cdist(PLACES, PLACES, "haversine"), haversine_distances(PLACES), 1e-12)


@pytest.mark.parametrize("size", [1e-14, 1e-9, 1e-5, 1e-3, 3e-3, 1])
def test_haversine_keeps_its_digits_for_close_places(size, isa):
    X = np.array([0.4, 2]) + size * np.random.default_rng(1).uniform(-1, 1, (40, 2))
    assert_allclose(fc.pdist(X, "haversine"), oracle.condensed(oracle.haversine, X), 1e-12)


def test_haversine_at_the_date_line_the_poles_and_the_antipodes(isa):
    def angle(a, b):
        return fc.pdist([a, b], "haversine")[0]

    step, rounding_of_pi = 2.0**-30, math.sin(math.pi)
    across = angle((0, math.pi - step), (0, step - math.pi))
    assert across == pytest.approx(2 * (step + rounding_of_pi), rel=1e-14, abs=0)
    assert angle((0, 0), (0, math.pi - step)) == pytest.approx(math.pi - step, abs=1e-15)
    assert angle((math.pi / 2, 0), (-math.pi / 2, 1)) == pytest.approx(math.pi, abs=1e-15)
    assert angle((math.pi / 2, 0), (math.pi / 2, 3)) < 1e-15
    assert angle((0.3, 5), (0.3, 5)) == 0
    assert angle(*np.radians(np.float32([[90, 360], [90, 0]]))) < 1e-7


def test_haversine_refuses_degrees_and_other_widths():
    with pytest.raises(ValueError, match=r"latitude is 59\.9.*np\.radians"):
        fc.pdist([[59.9, 10.7], [0, 0]], "haversine")
    with pytest.raises(ValueError, match=r"longitude is 36\.8.*np\.radians"):
        fc.pam(PLACES, 2, "haversine").predict([[-1.3, 36.8]])
    with pytest.raises(ValueError, match=r"2 columns.*not 13"):
        fc.pdist(COUNTS, "haversine")


@pytest.mark.parametrize("d", [2, 3, 13, 3000])
def test_spearman_gives_tied_values_their_mean_rank(d):
    X = np.random.default_rng(d).integers(0, 4, (100, d)).astype(float)
    X[:, :2] = -np.inf, 2
    expected = 1 - stats.spearmanr(X, axis=1).statistic
    assert_allclose(fc.squareform(fc.pdist(X, "spearman")), expected, 0, 1e-13)


def test_spearman_ranks_integers_that_floats_would_tie():
    assert fc.pdist(2**60 + np.array([[0, 1, 2], [2, 1, 0]]), "spearman") == pytest.approx(2)


def test_hellinger():
    X = COUNTS[:30]
    assert_allclose(fc.pdist(X, "hellinger"), oracle.condensed(oracle.hellinger, X), 1e-12)
    assert_allclose(
        fc.pdist([[1, 2, 0], [3, 6, 0], [0, 0, 5]], "hellinger"), [0, 2**0.5, 2**0.5]
    )


@pytest.mark.parametrize(
    ("metric", "row", "cause"),
    [
        ("hellinger", [0, 0], "no positive one"),
        ("hellinger", [-1, -2], "negative value"),
        ("hellinger", [1, np.nan], "is missing"),
        ("spearman", [1, 1], "is constant"),
        ("spearman", [1, np.nan], "is missing"),
        ("haversine", [1, np.nan], "is missing"),
        ("haversine", [np.nan, 1], "is missing"),
    ],
)
def test_an_undefined_row_is_nan_or_named(metric, row, cause):
    X = np.array([[0.1, 0.2], [0.5, 0.3], row])
    assert np.isnan(fc.pdist(X, metric)).tolist() == [False, True, True]
    with pytest.raises(ValueError, match=f"row 2.*{cause}") as error:
        fc.linkage(X, "average", metric)
    assert "omit" not in str(error.value)


@pytest.mark.parametrize("metric", DATA)
def test_every_function_takes_them(metric, isa):
    X = DATA[metric]
    y = fc.pdist(X, metric)
    assert_array_equal(fc.cdist(X, X, metric), fc.squareform(y))
    for method in ("single", "complete", "average"):
        Z = fc.linkage(X, method, metric)
        assert_allclose(Z, hierarchy.linkage(y, method), 1e-12)
    fit = pickle.loads(pickle.dumps(fc.pam(X, 3, metric)))
    assert_array_equal(fit.medoids, fc.pam(y, 3).medoids)
    assert_array_equal(fit.predict(X), fit.labels)
    assert_allclose(
        fc.silhouette(X, fit.labels, metric), fc.silhouette(y, fit.labels), 0, 1e-12
    )
    core.select_isa("baseline")
    assert_array_equal(fc.pdist(X, metric, n_threads=1), y)


@pytest.mark.parametrize(
    ("alias", "name"), [("pearson", "correlation"), ("tanimoto", "jaccard")]
)
def test_aliases(alias, name):
    assert_array_equal(fc.pdist(COUNTS, alias), fc.pdist(COUNTS, name))


@pytest.mark.parametrize(
    ("metric", "geometry", "of_euclidean"),
    [
        ("haversine", "great_circle", lambda e: 2 * np.arcsin(e / 2)),
        ("spearman", "half_squared", lambda e: e * e / 2),
        ("hellinger", "euclidean", lambda e: e),
    ],
)
def test_the_geometry_holds_between_encoded_rows(metric, geometry, of_euclidean):
    source = _source.read(core.Job(), DATA[metric], metric, {}).source
    points = source.array[:, :3] if geometry == "great_circle" else source.array
    assert source.geometry == geometry
    assert_allclose(of_euclidean(fc.pdist(points)), fc.pdist(DATA[metric], metric), 1e-11)


def test_an_indefinite_form_has_no_geometry():
    keywords = {"VI": np.diag([1, -1])}
    assert _source.read(core.Job(), PLACES, "mahalanobis", keywords).source.geometry is None
