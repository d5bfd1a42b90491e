"""New rows, other selections, and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from density_data import METRICS, rows
from numpy.testing import assert_array_equal
from scipy import sparse

import fastclust as fc
from engines import INDEXES, forcing

X = rows("blobs", 200)
NEW = X + np.random.default_rng(1).normal(size=X.shape)
LINE = np.array([[0, 1, 2, 3, 10, 11, 12, 13, 50, 51, 52, 53]], dtype=float).T


def dbscan(y, **options):
    return fc.dbscan(y, options.pop("eps", 1), **options)


def test_a_new_row_is_in_a_cluster_until_that_joins_another():
    fit = fc.hdbscan(LINE, 3, min_samples=2)
    assert_array_equal(fit.labels, np.repeat([0, 1, 2], 4))
    new = [[1.5], [-5.9], [-6], [18.9], [19], [88.9], [89]]
    assert_array_equal(fit.predict(new), [0, 0, -1, 1, -1, 2, -1])
    assert_array_equal(fit.reselect(epsilon=8).predict(new), [0, 0, 0, 0, 0, 1, -1])


@pytest.mark.parametrize("metric", METRICS)
def test_training_rows_get_their_own_labels_in_any_batch(metric):
    Y = rows("rounded", 200, metric)
    fit = fc.hdbscan(Y, 5, metric)
    assert fit.labels.max() > 0
    assert_array_equal(fit.predict(Y), fit.labels)
    assert_array_equal(fit.predict(Y[7:9]), fit.labels[7:9])
    assert fit.predict(Y[:0]).shape == (0,)


@pytest.mark.parametrize("index", INDEXES)
def test_every_form_of_new_rows_agrees(index):
    given = fc.hdbscan(fc.pdist(X))
    expected = given.predict(fc.cdist(NEW, X))
    assert {-1, 0, 1} <= set(expected)
    graph = fc.nearest_neighbors(X, 5, queries=NEW).to_sparse()
    assert_array_equal(given.predict(graph), expected)
    with forcing(index=index):
        assert_array_equal(fc.hdbscan(X).predict(NEW), expected)


def test_a_function_as_the_metric():
    def metric(u, v):
        return abs(u - v).sum()

    fit, expected = fc.hdbscan(X[:50], 4, metric), fc.hdbscan(X[:50], 4, "cityblock")
    assert_array_equal(fit.labels, expected.labels)
    assert_array_equal(fit.predict(NEW[:50]), expected.predict(NEW[:50]))


def test_mixed_columns_with_gaps():
    table = pd.DataFrame({"x": LINE[:, 0], "kind": [*"aaaabbbbcccc"]})
    table.loc[1, "x"] = np.nan
    fit = fc.hdbscan(table, 3, "gower")
    assert_array_equal(fit.labels, np.repeat([0, 1, 2], 4))
    assert_array_equal(dbscan(table, eps=0.1, metric="gower", min_samples=3).labels, fit.labels)
    new = pd.DataFrame({"kind": [*"cbz"], "x": [np.nan, 12, 900]})
    assert_array_equal(fit.predict(new), [2, 1, -1])


def test_only_the_new_rows_have_gaps():
    fit = fc.hdbscan(np.tile(LINE, 2), 3, nan_policy="omit")
    assert_array_equal(fit.predict([[1, 1], [np.nan, 51], [11, 11]]), [0, 2, 1])
    with pytest.raises(ValueError, match="new row 2 "):
        fit.predict([[1, 1], [np.nan, 51], [np.nan, np.nan]])


def test_a_fit_keeps_its_own_copies_and_pickles():
    Y = X.copy()
    fit = fc.hdbscan(Y)
    expected = fit.predict(NEW), fit.reselect(20).labels
    for array in (Y, fit.labels, fit.core_distances, fit.linkage):
        array[:] = 10**9
    for kept in (fit, pickle.loads(pickle.dumps(fit))):
        assert_array_equal((kept.predict(NEW), kept.reselect(20).labels), expected)


def test_reselect_keeps_what_it_is_not_told():
    fit = fc.hdbscan(X, 4, selection="leaf").reselect(7).reselect(epsilon=1.2)
    expected = fc.hdbscan(X, 7, min_samples=4, selection="leaf", epsilon=1.2)
    assert_array_equal(fit.labels, expected.labels)
    assert_array_equal(fit.reselect(10**30).labels, -1)
    with pytest.raises(TypeError, match="call hdbscan again"):
        fit.reselect(min_samples=3)
    with pytest.raises(TypeError, match=r"reselect.*Did you mean 'epsilon'"):
        fit.reselect(epsilom=3)


def test_the_scores_take_noise():
    labels = fc.hdbscan(X, 10).labels
    kept = labels >= 0
    assert not kept.all()
    assert_array_equal(fc.silhouette(X, labels)[kept], fc.silhouette(X[kept], labels[kept]))
    sizes = [*np.bincount(labels[kept]), np.count_nonzero(~kept), len(X)]
    assert_array_equal(fc.profile(X, labels)["size"], sizes)


@pytest.mark.parametrize(
    ("function", "options", "error", "words"),
    [
        (dbscan, {"eps": -1}, ValueError, "eps must be 0 or more"),
        (dbscan, {"eps": np.nan}, ValueError, "eps must be 0 or more"),
        (dbscan, {"eps": "1"}, TypeError, "eps must be a number"),
        (dbscan, {"min_samples": 201}, ValueError, "min_samples is 201.*200 rows"),
        (dbscan, {"min_samples": 0}, ValueError, "min_samples must be at least 1"),
        (dbscan, {"sample_weight": [1, 2]}, ValueError, "sample_weight must have shape"),
        (dbscan, {"sample_weight": X[:, 0] * np.nan}, ValueError, r"sample_weight\[0\] is nan"),
        (dbscan, {"min_sample": 2}, TypeError, "Did you mean 'min_samples'"),
        (fc.hdbscan, {"min_samples": 201}, ValueError, "min_samples is 201.*200 rows"),
        (fc.hdbscan, {"min_samples": 2.5}, TypeError, "min_samples must be an integer"),
        (fc.hdbscan, {"min_cluster_size": 201}, ValueError, "equals min_cluster_size"),
        (
            fc.hdbscan,
            {"min_cluster_size": 1},
            ValueError,
            "min_cluster_size must be at least 2",
        ),
        (fc.hdbscan, {"max_cluster_size": 0}, ValueError, "max_cluster_size must be at least"),
        (fc.hdbscan, {"epsilon": -1}, ValueError, "epsilon must be 0 or more"),
        (fc.hdbscan, {"selection": "mass"}, ValueError, "selection must be"),
        (fc.hdbscan, {"allow_single_cluster": "no"}, TypeError, "True or False"),
    ],
)
def test_bad_arguments(function, options, error, words):
    with pytest.raises(error, match=words):
        function(X, **options)


@pytest.mark.parametrize("min_samples", [1, 5])
@pytest.mark.parametrize("function", [dbscan, fc.hdbscan])
def test_bad_data(function, min_samples):
    def refuses(y, words, **options):
        with pytest.raises(ValueError, match=words):
            function(y, min_samples=min_samples, **options)

    for value, words in [(np.nan, "row 150, column 1.* missing"), (np.inf, "is infinite")]:
        spoilt = X.copy()
        spoilt[150, 1] = value
        refuses(spoilt, words)
        refuses(sparse.csr_array(spoilt), words)
    y = fc.pdist(X)
    refuses(np.where(np.arange(len(y)) == 2, np.nan, y), "rows 0 and 3")
    refuses(y - 1, "must not be negative")
    refuses(X[:0], "empty")
    refuses(sparse.csr_array((0, 0)), "empty", metric="precomputed")


def test_negative_noise_is_zero():
    y = fc.pdist(rows("duplicates", 100))
    noisy = fc.hdbscan(np.where(y == 0, -1e-9, y), 2)
    assert_array_equal(noisy.linkage[:, 2], fc.hdbscan(y, 2).linkage[:, 2])


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_bad_new_rows(metric):
    fit = fc.hdbscan(X, 5, metric)
    with pytest.raises(ValueError, match="expected 3 columns"):
        fit.predict(NEW[:, :2])
    with pytest.raises(ValueError, match="new row 60 "):
        fit.predict(np.where(np.arange(200)[:, None] == 60, np.nan, NEW))
    with pytest.raises(ValueError, match="200 training rows"):
        fc.hdbscan(fc.pdist(X)).predict(sparse.csr_array(NEW))


def test_a_graph_of_too_few_neighbours_for_new_rows():
    graph = fc.nearest_neighbors(X, 4).to_sparse()
    fit = fc.hdbscan(graph, 5, "precomputed")
    with pytest.warns(UserWarning, match="its 5 nearest"):
        assert_array_equal(fit.predict(graph), -1)


def test_a_fit_prints_a_summary():
    rows = [[0], [1], [2], [10], [11], [12], [50]]
    counts = "(n_clusters=2, n_rows=7, n_noise=1)"
    assert repr(fc.dbscan(rows, 1, min_samples=2)) == f"DBSCANResult{counts}"
    assert repr(fc.hdbscan(rows, 3)) == f"HDBSCANResult{counts}"
