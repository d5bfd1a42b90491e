import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastclust as fc
from fastclust.estimators import AgglomerativeClustering, DivisiveClustering, KMeans, KMedoids
from oracles.tree import partition

X, TRUTH = make_blobs(150, 4, centers=3, random_state=0)
MIXED = {
    "age": [20.0, 22, 21, 60, None, 65],
    "town": ["a", "a", "a", "b", "b", "b"],
    "smoker": [True, True, False, False, False, False],
}


def exemptions(estimator):
    """The ones that scikit-learn's own KMeans has."""
    reason = (
        "the check shuffles the rows, whose order decides the seeds and the labels' numbers"
    )
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if isinstance(estimator, KMeans | KMedoids) else {}


@pytest.mark.unsanitized
@parametrize_with_checks(
    [
        KMeans(2, n_init=2),
        AgglomerativeClustering(),
        DivisiveClustering(),
        KMedoids(2),
        KMedoids(2, method="fasterpam", metric="manhattan"),
    ],
    expected_failed_checks=exemptions,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("ours", [KMeans, AgglomerativeClustering])
def test_parameters_and_attributes_include_scikit_learns(ours):
    theirs = getattr(sklearn.cluster, ours.__name__)
    assert theirs().get_params().items() <= ours().get_params().items()
    frame = pd.DataFrame(X, columns=list("abcd"))
    assert {name for name in vars(theirs().fit(frame)) if name.endswith("_")} <= set(
        vars(ours().fit(frame))
    )


@pytest.mark.parametrize("weights", [None, 2.5, np.arange(1.0, 151)], ids=["no", "one", "many"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_kmeans_equals_scikit_learns(form, weights):
    ours = KMeans(5, random_state=1).fit(form(X), sample_weight=weights)
    theirs = sklearn.cluster.KMeans(5, random_state=1).fit(form(X), sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_, strict=True)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_allclose(ours.inertia_, theirs.inertia_)
    new = form(X + 0.3)
    assert_array_equal(ours.predict(new), theirs.predict(new), strict=True)
    assert_allclose(ours.transform(new), theirs.transform(new))
    assert_allclose(ours.score(new, None, weights), theirs.score(new, None, weights))


def test_kmeans_predicts_from_unrounded_or_replaced_centres():
    # The centres, at 0.6 and 5.2, round to 1 and 5, which would put the row at 3 in a tie.
    rows = np.float32(2**23 + np.array([[0, 0, 1, 1, 1, 3, 5, 6, 6, 6]]).T)
    model = KMeans(2, init=rows[[0, 5]]).fit(rows)
    assert model.cluster_centers_.dtype == np.float32
    assert_array_equal(model.predict(rows), model.labels_)
    model.cluster_centers_ = rows[[9, 0]]
    assert_array_equal(model.predict(rows[[0, 9]]), [1, 0])


@pytest.mark.parametrize("model", [KMeans(2), KMedoids(2), AgglomerativeClustering()], ids=repr)
def test_masked_entries_are_missing(model):
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.ma.masked_greater(X, 9))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_clusters": 1},
        {"n_clusters": 150},
        {"n_clusters": 17, "linkage": "average", "metric": "cosine"},
        {"n_clusters": 9, "linkage": "complete", "metric": "manhattan"},
        {"n_clusters": 9, "linkage": "average", "metric": pairwise_distances},
        {"n_clusters": None, "distance_threshold": 4.0},
        {"n_clusters": 7, "connectivity": kneighbors_graph(X, 60)},
    ],
    ids=lambda options: ",".join(options),
)
def test_agglomerative_equals_scikit_learns(options):
    ours = AgglomerativeClustering(**options).fit(X)
    theirs = sklearn.cluster.AgglomerativeClustering(**options, compute_distances=True).fit(X)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.children_, theirs.children_)
    assert_allclose(ours.distances_, theirs.distances_, atol=1e-12)
    assert ours.n_clusters_ == theirs.n_clusters_
    assert fc.is_valid_linkage(ours.linkage_matrix_)


def test_single_linkage_has_scikit_learns_clusters():
    ours = AgglomerativeClustering(6, linkage="single").fit_predict(X)
    theirs = sklearn.cluster.AgglomerativeClustering(6, linkage="single").fit_predict(X)
    assert partition(ours) == partition(theirs)


def test_a_tree_stopped_early_keeps_its_whole_linkage_matrix():
    graph = kneighbors_graph(X, 60)
    model = AgglomerativeClustering(7, connectivity=graph, compute_full_tree=False).fit(X)
    assert len(model.children_) == len(X) - 7
    assert len(model.linkage_matrix_) == len(X) - 1
    assert len(set(model.labels_)) == 7


def test_a_merge_at_the_threshold_is_not_made():
    model = AgglomerativeClustering(None, linkage="single", distance_threshold=5)
    assert model.fit([[0], [2], [7], [15]]).n_clusters_ == 3


@pytest.mark.parametrize("model", [AgglomerativeClustering, DivisiveClustering, KMedoids])
def test_precomputed_distances_give_the_same_labels(model):
    D = fc.squareform(fc.pdist(X))
    assert_array_equal(model(5, metric="precomputed").fit_predict(D), model(5).fit_predict(X))


def test_estimators_equal_their_functions():
    options = {"metric": "minkowski", "metric_params": {"p": 3}}
    divisive = DivisiveClustering(4, **options).fit(X)
    assert_array_equal(divisive.linkage_matrix_, fc.diana(X, "minkowski", p=3))
    assert partition(divisive.labels_) == partition(fc.cut(divisive.linkage_matrix_, 4))
    medoids, fit = KMedoids(4, **options).fit(X), fc.pam(X, 4, "minkowski", p=3)
    assert_array_equal(medoids.cluster_centers_, X[fit.medoids])
    assert_allclose(medoids.score(X), -fit.loss)


@pytest.mark.parametrize(
    "table",
    [pd.DataFrame(MIXED), pl.DataFrame(MIXED), list(zip(*MIXED.values(), strict=True))],
    ids=["pandas", "polars", "rows"],
)
@pytest.mark.parametrize(
    "model",
    [AgglomerativeClustering(linkage="average"), DivisiveClustering(), KMedoids(2)],
    ids=repr,
)
def test_mixed_tables(model, table):
    model = pickle.loads(pickle.dumps(clone(model).set_params(metric="gower").fit(table)))
    assert partition(model.labels_) == {frozenset({0, 1, 2}), frozenset({3, 4, 5})}
    assert model.n_features_in_ == 3
    if hasattr(model, "predict"):
        assert_array_equal(model.predict(table[3:]), model.labels_[3:])


@pytest.mark.parametrize("model", [KMeans(random_state=0), KMedoids()], ids=repr)
def test_a_search_over_a_pipeline_finds_the_blobs(model):
    key = f"{type(model).__name__.lower()}__n_clusters"
    pipeline = make_pipeline(StandardScaler(), model)
    search = GridSearchCV(pipeline, {key: [2, 3, 6]}, scoring="adjusted_rand_score", cv=3)
    assert search.fit(X, TRUTH).best_params_ == {key: 3}


def test_memory_caches_the_tree(tmp_path):
    model = AgglomerativeClustering(memory=str(tmp_path))
    for k in (2, 5):
        labels = model.set_params(n_clusters=k).fit_predict(X)
        assert_array_equal(labels, AgglomerativeClustering(k).fit_predict(X))
    assert len(list(tmp_path.rglob("output.pkl"))) == 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AgglomerativeClustering(2, distance_threshold=1), "the other to None"),
        (DivisiveClustering(None), "the other to None"),
        (DivisiveClustering(151), "between 1 and the 150 rows"),
        (AgglomerativeClustering(metric="l1"), "Euclidean"),
        (AgglomerativeClustering(connectivity=np.eye(3)), "shape"),
        (KMeans(algorithm="full"), "lloyd"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)


@pytest.mark.parametrize("model", [AgglomerativeClustering, DivisiveClustering, KMedoids])
def test_sparse_rows_give_the_labels_of_dense_ones(model):
    rows = np.where(X.min(axis=1, keepdims=True) < X, X, 0)
    assert_array_equal(model(4).fit_predict(sparse.coo_array(rows)), model(4).fit_predict(rows))
