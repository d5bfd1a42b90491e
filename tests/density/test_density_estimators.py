import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from density_data import rows
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastclust as fc
from engines import INDEXES, forcing
from fastclust.estimators import DBSCAN, HDBSCAN
from oracles import density as oracle

X = rows("blobs", 200)


@pytest.mark.unsanitized
@parametrize_with_checks([DBSCAN(), HDBSCAN()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.newest_peers
@pytest.mark.parametrize("ours", [DBSCAN, HDBSCAN])
def test_the_defaults_are_scikit_learns(ours):
    theirs = getattr(sklearn.cluster, ours.__name__)
    defaults = theirs().get_params()
    if defaults.get("copy") == "warn":  # scikit-learn 1.9 warns that it will become True
        defaults["copy"] = True
    assert defaults.items() <= ours().get_params().items()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "minkowski", "p": 3, "n_jobs": 1},
        {"metric": "chebyshev", "algorithm": "kd_tree", "n_jobs": -1},
        {"metric": "l1", "p": 3},
        {"min_samples": 201},
    ],
    ids=str,
)
def test_dbscan_has_scikit_learns_attributes(options):
    frame = pd.DataFrame(X, columns=[*"abc"])
    ours, theirs = DBSCAN(1, **options), sklearn.cluster.DBSCAN(1, **options)
    for weights in (None, 2.0):
        ours.fit(frame, sample_weight=weights)
        for name, value in vars(theirs.fit(frame, sample_weight=weights)).items():
            if name.endswith("_"):
                assert_array_equal(getattr(ours, name), value, strict=True)


def test_hdbscan_has_scikit_learns_attributes():
    Y = X.copy()
    Y[3, 0], Y[8, 1] = np.nan, -np.inf
    options = {"min_samples": 2, "copy": True}  # which leaves no ties
    ours = HDBSCAN(8, store_centers="both", **options).fit(Y)
    theirs = sklearn.cluster.HDBSCAN(8, **options).fit(Y)
    assert_array_equal(ours.labels_[[3, 8]], theirs.labels_[[3, 8]])
    assert_array_equal(oracle.by_first_row(ours.labels_), oracle.by_first_row(theirs.labels_))
    assert_allclose(ours.probabilities_, theirs.probabilities_)
    assert_array_equal(ours.predict(Y), ours.labels_)
    assert_array_equal(ours.predict(Y[[3, 8]]), [-3, -2])
    assert_array_equal(
        oracle.by_first_row(ours.dbscan_clustering(1, 4)),
        oracle.by_first_row(theirs.dbscan_clustering(1, 4)),
    )

    theirs.set_params(store_centers="both").fit(np.delete(Y, [3, 8], axis=0))
    order = pd.unique(theirs.labels_[theirs.labels_ >= 0])
    assert_allclose(ours.centroids_, theirs.centroids_[order])
    assert_array_equal(ours.medoids_, theirs.medoids_[order])

    on_sparse = HDBSCAN(8, store_centers="both", **options).fit(sparse.coo_array(Y))
    assert_array_equal(on_sparse.labels_, ours.labels_)
    assert_allclose(on_sparse.centroids_, ours.centroids_)
    assert_array_equal(on_sparse.medoids_.toarray(), ours.medoids_)


def test_a_metric_named_as_in_scikit_learns_trees():
    labels = HDBSCAN(metric="infinity").fit_predict(X)
    assert_array_equal(labels, fc.hdbscan(X, 5, "chebyshev").labels)


def test_centres_of_no_clusters():
    model = HDBSCAN(150, 3, store_centers="both").fit(X)
    assert model.centroids_.shape == model.medoids_.shape == (0, 3)


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("alpha", [0.7, 1.3])
def test_alpha(alpha, index):
    with forcing(index=index):
        ours = HDBSCAN(alpha=alpha).fit(X)
    theirs = sklearn.cluster.HDBSCAN(alpha=alpha, algorithm="kd_tree", copy=True).fit(X)
    assert_allclose(ours.result_.linkage[:, 2], theirs._single_linkage_tree_["value"])
    U = oracle.minimax(oracle.mutual_reachability(fc.cdist(X, X), 5, alpha)[1])
    assert_array_equal(ours.labels_, oracle.hdbscan(U, 5)[0])


def test_alpha_rounds_alike_in_a_fit_a_graph_and_new_rows():
    for seed in range(40):
        Y = np.random.default_rng(seed).normal(size=(20, 2))
        model = HDBSCAN(8, alpha=1.3, allow_single_cluster=True).fit(Y)
        assert_array_equal(model.predict(Y), model.labels_)
        heights = model.result_.linkage[:, 2]
        model.set_params(metric="precomputed").fit(fc.pairs_within(Y, 99).to_sparse())
        assert_array_equal(model.result_.linkage[:, 2], heights)


def test_mixed_columns_and_graphs():
    table = pd.DataFrame({"x": [0, 1, None, 2, 50, 51, 52, 53], "kind": [*"aaaabbbb"]})
    model = HDBSCAN(3, metric="gower", store_centers="medoid").fit(table)
    assert_array_equal(model.labels_, np.repeat([0, 1], 4))
    assert model.medoids_["kind"].tolist() == ["a", "b"]
    assert_array_equal(
        DBSCAN(0.1, min_samples=3, metric="gower").fit_predict(table), model.labels_
    )

    graph = fc.pairs_within(X, 99).to_sparse()
    for make in (DBSCAN, HDBSCAN):
        assert_array_equal(make(metric="precomputed").fit_predict(graph), make().fit_predict(X))


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0},
        {"algorithm": "fast"},
        {"store_centers": "all"},
        {"store_centers": "both", "metric": "precomputed"},
    ],
    ids=str,
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        HDBSCAN(**options).fit(X)
