import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial import distance

import fastclust as fc

RNG = np.random.default_rng(0)
TRAIN, NEW = RNG.normal(size=(60, 3)) * [1, 5, 25], RNG.normal(size=(40, 3)) * 9
VARIANCES = {"V": TRAIN.var(axis=0, ddof=1)}


def largest_gap(u, v):
    return abs(u - v).max()


@pytest.mark.parametrize(
    ("metric", "estimates"),
    [
        ("euclidean", {}),
        ("cosine", {}),
        ("seuclidean", VARIANCES),
        ("mahalanobis", {"VI": np.linalg.inv(np.cov(TRAIN.T))}),
        (distance.seuclidean, VARIANCES),
        (largest_gap, {}),
    ],
)
def test_new_rows_are_measured_with_the_training_estimates(metric, estimates):
    fit = pickle.loads(pickle.dumps(fc.pam(TRAIN, 4, metric)))
    expected = distance.cdist(NEW, TRAIN[fit.medoids], metric, **estimates)
    np.testing.assert_allclose(fit.distances(NEW), expected, rtol=1e-9)
    np.testing.assert_array_equal(fit.predict(NEW), expected.argmin(axis=1))
    np.testing.assert_array_equal(fit.predict(TRAIN), fit.labels)


def test_a_fit_to_distances_takes_distances():
    fit = fc.pam(distance.pdist(TRAIN), 4)
    expected = fc.pam(TRAIN, 4).predict(NEW)
    np.testing.assert_array_equal(fit.predict(distance.cdist(NEW, TRAIN)), expected)
    with pytest.raises(ValueError, match="distances to the 60 training rows"):
        fit.predict(NEW)


@pytest.mark.parametrize("library", [pd, pl])
def test_gower_caps_terms_and_counts_unseen_categories_as_mismatches(library):
    fit = fc.pam(library.DataFrame({"x": [0, 10], "c": ["a", "b"]}), 2, "gower")
    new = library.DataFrame({"c": ["a", "z", None], "x": [1000, 2, 9]})
    np.testing.assert_allclose(fit.distances(new), [[0.5, 1], [0.6, 0.9], [0.9, 0.1]])
    assert fit.predict(new).tolist() == [0, 0, 1]


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "gower", largest_gap])
def test_columns_match_by_name(metric):
    frame = pd.DataFrame(TRAIN.round(-1), columns=list("abc"))
    fit = fc.pam(frame, 3, metric)
    np.testing.assert_array_equal(fit.predict(frame[list("cab")]), fit.labels)
    with pytest.raises(ValueError, match="missing"):
        fit.predict(frame[list("ab")])
    with pytest.raises(ValueError, match="expected 3 columns"):
        fit.predict(TRAIN[:, :2])


def test_missing_values_follow_the_policy_of_the_fit():
    train, new = [[0, 0], [9, 9]], [[1, 1], [np.nan, 8]]
    assert fc.pam(train, 2, nan_policy="omit").predict(new).tolist() == [0, 1]
    with pytest.raises(ValueError, match="row 1 has no finite distance"):
        fc.pam(train, 2).predict(new)
    with pytest.raises(ValueError, match="row 1, column 0 is missing"):
        fc.pam(train, 2, "gower", nan_policy="raise").predict(new)


def test_the_fit_does_not_follow_later_edits_to_the_data():
    X = TRAIN.copy()
    fit = fc.pam(X, 3)
    X[:] = 0
    np.testing.assert_array_equal(fit.predict(TRAIN), fit.labels)
    assert fit.predict(np.empty((0, 3))).shape == (0,)


@pytest.mark.parametrize("metric", ["hamming", "mismatches"])
def test_a_fit_to_binary_rows_takes_any_new_values(metric):
    train = np.random.default_rng(0).random((600, 10)) < 0.4  # enough to be packed as bits
    fit = fc.pam(train, 3, metric, nan_policy="omit")
    new = np.r_[2.0 * train[:3], np.where(np.eye(10)[:3], np.nan, train[:3])]
    expected = fc.cdist(new, train[fit.medoids], metric, nan_policy="omit")
    np.testing.assert_allclose(fit.distances(new), expected)


def test_a_fit_prints_a_summary():
    fit = fc.pam([[0], [1], [2], [10]], 2)
    assert repr(fit) == "PAMResult(n_clusters=2, n_rows=4, loss=2)"
