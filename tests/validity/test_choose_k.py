import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import euclidean
from sklearn.datasets import load_wine, make_blobs

import fastclust as fc
from fastclust._bindings import core

X = make_blobs(200, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)[0]
NOISE = np.random.default_rng(0).normal(size=(700, 8))


def labels_by(method, data, k):
    if method == "kmeans":
        return fc.kmeans(data, k, n_init=10, random_state=0).labels
    if method in ("pam", "fasterpam"):
        return fc.pam(data, k, method=method, random_state=0).labels
    return fc.cut(fc.diana(data) if method == "diana" else fc.linkage(data, method), k)


@pytest.mark.parametrize("data", [X, NOISE], ids=["blobs", "noise"])
@pytest.mark.parametrize(
    "method",
    [
        "kmeans",
        "pam",
        "fasterpam",
        "diana",
        "ward",
        "centroid",
        fc.LanceWilliams.flexible(-0.25),
    ],
)
def test_scores_are_those_of_separate_fits(method, data):
    choice = fc.choose_k(data, method=method, random_state=0)
    assert choice.ks.tolist() == list(range(2, 11))
    fits = {k: labels_by(method, data, k) for k in choice.ks}
    for name, score in {
        "silhouette": lambda *given: fc.silhouette(*given).mean(),
        "calinski_harabasz": fc.calinski_harabasz,
        "davies_bouldin": fc.davies_bouldin,
        "inertia": lambda *given: fc.sum_of_squares(*given).within,
    }.items():
        assert_allclose(choice.scores[name], [score(data, fits[k]) for k in choice.ks], 1e-11)
    assert choice.best == (4 if data is X else 2 + choice.scores["silhouette"].argmax())
    assert_array_equal(choice.labels, fits[choice.best])
    for k, labels in fits.items():
        assert_array_equal(choice.partitions[k], labels)
        assert choice.smallest[k] == np.bincount(labels).min()


def test_restarts_find_the_three_cultivars_of_wine_from_any_seed():
    wine = fc.scale(load_wine().data)
    assert {fc.choose_k(wine, range(2, 6), random_state=seed).best for seed in range(8)} == {3}


def test_min_size_keeps_an_outlier_from_being_the_answer():
    data = np.r_[X, [[90, 90]]]
    assert fc.choose_k(data, method="average").smallest[2] == 1
    assert fc.choose_k(data, method="average").best == 2
    choice = fc.choose_k(data, method="average", min_size=40)
    assert (choice.ks.tolist(), choice.best, choice.labels[-1]) == ([2, 3, 4], 4, -1)
    assert repr(choice).split()[-2:] == ["50", "1"]
    widths = [np.nansum(fc.silhouette(data, cut)) / 201 for cut in choice.partitions.values()]
    assert_allclose(choice.scores["silhouette"], widths)
    assert fc.choose_k(X, method="pam", min_size=51).best == 2


def test_the_options_of_a_method_pass_through():
    mask = np.arange(200) < 9
    medoids = fc.choose_k(X, [4], "pam", candidates=mask).model.medoids
    assert_array_equal(medoids, fc.pam(X, 4, candidates=mask).medoids)
    assert fc.choose_k(NOISE, [4], max_iter=1).model.n_iter == 1
    with pytest.raises(TypeError, match="unexpected keyword argument 'candidates'"):
        fc.choose_k(X, [4], "ward", candidates=mask)


def test_the_model_is_the_best_fit_or_the_tree():
    for method in ("kmeans", "pam"):
        choice = pickle.loads(pickle.dumps(fc.choose_k(X, method=method, random_state=0)))
        assert_array_equal(choice.model.predict(X), choice.labels)
    assert choice.scores["loss"][2] == choice.model.loss
    assert repr(choice).startswith("Choice(best=4)\n k  silhouette")
    assert_array_equal(fc.choose_k(X, method="average").model, fc.linkage(X, "average"))


def test_all_cuts_of_a_tree_share_one_pass(monkeypatch):
    passes, run = [], core.sum_by_cluster
    monkeypatch.setattr(
        core, "sum_by_cluster", lambda *a, **k: passes.append(1) or run(*a, **k)
    )
    fc.choose_k(NOISE, range(2, 400, 20), "average")
    assert len(passes) == 1


@pytest.mark.parametrize("method", ["pam", "diana", "complete"])
def test_stored_distances_stay_unchanged_and_agree_with_observations(method):
    y = fc.pdist(X, "minkowski", p=3)
    stored = fc.choose_k(y, method=method)
    computed = fc.choose_k(X, method=method, metric="minkowski", p=3)
    assert_array_equal(y, fc.pdist(X, "minkowski", p=3))
    assert_array_equal(stored.scores["silhouette"], computed.scores["silhouette"])
    assert "inertia" not in stored.scores | computed.scores


def test_spherical_kmeans_is_scored_by_cosine():
    choice = fc.choose_k(X, [3], metric="cosine", random_state=0)
    assert_allclose(
        choice.scores["silhouette"], fc.silhouette(X, choice.labels, "cosine").mean()
    )


def test_scipys_function_counts_as_its_metric():
    assert "inertia" in fc.choose_k(X, [4], "average", euclidean).scores


def test_odd_lists_of_k():
    assert fc.choose_k(X[:5], method="single").ks.tolist() == [2, 3, 4]
    choice = fc.choose_k(X, (k for k in [4, 1, 200, 4]), "ward")
    assert (choice.ks.tolist(), choice.best) == ([1, 4, 200], 4)
    assert np.isnan(choice.scores["silhouette"][0])
    assert_allclose(choice.scores["inertia"][0], X.var(axis=0).sum() * len(X))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (X, {"ks": []}, "2 or more"),
        (X, {"ks": [1]}, "2 or more"),
        (X, {"ks": [201]}, "between 1 and the 200 rows"),
        (X, {"criterion": "elbow"}, "criterion must be"),
        (X, {"min_size": 101}, "lower min_size"),
        (X, {"min_size": 201, "method": "ward"}, "lower min_size"),
        (X, {"method": "dbscan"}, "method must be one of"),
        (X, {"metric": "cityblock"}, "k-means needs"),
        (X, {"w": [1, 2]}, "k-means needs"),
        ([1, 2, 3], {}, "k-means needs"),
    ],
)
def test_bad_arguments(y, options, message):
    with pytest.raises(ValueError, match=message):
        fc.choose_k(y, **options)


def test_ks_is_not_one_number():
    with pytest.raises(TypeError, match="ks must list"):
        fc.choose_k(np.eye(6), 5)
