import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform
from sklearn import datasets, metrics

import fastclust as fc
from fastclust.validity import _centroids, _sums
from oracles import validity as oracle

FROM_PAIRS = [fc.silhouette, fc.scatter, fc.dunn]
FROM_CENTROIDS = [fc.sum_of_squares, fc.calinski_harabasz, fc.davies_bouldin]


def sample(n, k, low=0):
    rng = np.random.default_rng(n)
    labels = rng.permutation(np.arange(n) % (k - low) + low)
    return rng.normal(size=(n, 4)) + labels[:, None] % 5, labels


def numbers(result):
    if isinstance(result, fc.Decomposition):
        return np.array(
            [result.total, result.within, result.between, *result.within_by_cluster]
        )
    return np.asarray(result)


def decomposition(within, between):
    return np.array([sum(within) + between, sum(within), between, *within], dtype=float)


def check_pairs(y, D, labels, metric=None):
    assert_allclose(fc.silhouette(y, labels, metric), oracle.silhouette(D, labels), atol=1e-12)
    expected = decomposition(*oracle.scatter(D, labels))
    assert_allclose(numbers(fc.scatter(y, labels, metric)), expected, rtol=1e-12)
    assert_allclose(fc.dunn(y, labels, metric), oracle.dunn(D, labels), rtol=1e-12)


@pytest.mark.parametrize(("n", "k"), [(3, 2), (63, 3), (64, 2), (65, 40), (128, 5), (201, 7)])
def test_pairwise_scores_follow_their_definitions(isa, n, k):
    X, labels = sample(n, k, low=-1 if n % 2 else 0)
    check_pairs(X, squareform(pdist(X)), labels)


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "mahalanobis", "russellrao"])
def test_other_metrics(metric):
    X, labels = sample(90, 3)
    X = X > 1 if metric == "russellrao" else X
    check_pairs(X, squareform(pdist(X, metric)), labels, metric)


@given(st.data(), st.integers(2, 10), st.sampled_from([1, 1e200, 1e-200]))
def test_any_dissimilarities_and_labels(data, n, unit):
    y = unit * data.draw(hnp.arrays(float, n * (n - 1) // 2, elements=st.integers(0, 4)))
    labels = data.draw(hnp.arrays(int, n, elements=st.integers(-1, 4)))
    assume(len(set(labels) - {-1}) > 1)
    check_pairs(y, squareform(y), labels)


@pytest.mark.parametrize("score", FROM_PAIRS)
def test_the_same_bits_whatever_the_threads_storage_and_memory(isa, score, monkeypatch):
    X, labels = sample(2300, 6, low=-1)
    y, expected = fc.pdist(X), numbers(score(X, labels, n_threads=1))
    for n_threads in (2, 5):
        assert_array_equal(numbers(score(X, labels, n_threads=n_threads)), expected)
    assert_array_equal(numbers(score(y, labels)), expected)
    assert_array_equal(numbers(score(squareform(y), labels, "precomputed")), expected)
    assert_allclose(numbers(score(y.astype(np.float32), labels)), expected, 1e-6, 1e-6)
    monkeypatch.setattr(_sums, "_max_sums", lambda source: 0)
    assert_array_equal(numbers(score(X, labels, n_threads=3)), expected)


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
def test_equals_scikit_learn(load):
    X, labels = load(return_X_y=True)
    assert_allclose(fc.silhouette(X, labels), metrics.silhouette_samples(X, labels), atol=1e-7)
    assert_allclose(fc.calinski_harabasz(X, labels), metrics.calinski_harabasz_score(X, labels))
    assert_allclose(fc.davies_bouldin(X, labels), metrics.davies_bouldin_score(X, labels))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_silhouettes_far_from_the_origin(offset):
    assert fc.silhouette(np.array([[0], [2], [10]]) + offset, [0, 0, 1]).tolist() == [
        0.8,
        0.75,
        0,
    ]


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1, 1e13), (1e200, 0), (1e-200, 0)])
def test_centroid_scores_follow_their_definitions(unit, offset, monkeypatch):
    monkeypatch.setattr(_centroids, "_BLOCK_SIZE", 10)
    X, labels = sample(70, 7, low=-1)
    X = X * unit + offset
    assert_allclose(fc.calinski_harabasz(X, labels), oracle.calinski_harabasz(X, labels), 1e-12)
    assert_allclose(fc.davies_bouldin(X, labels), oracle.davies_bouldin(X, labels), 1e-12)
    if unit == 1:
        expected = decomposition(*oracle.sum_of_squares(X, labels))
        assert_allclose(numbers(fc.sum_of_squares(X, labels)), expected, rtol=1e-12)


@pytest.mark.parametrize("score", FROM_CENTROIDS)
def test_centroid_scores_on_any_thread_count(score):
    X, labels = sample(100_000, 5)
    one, three = (numbers(score(X, labels, n_threads=count)) for count in (1, 3))
    assert_array_equal(one, three)


def test_degenerate_partitions():
    X, halves = np.array([[0.1], [0.1], [0.1], [0.7], [0.7], [0.7]]), [0, 0, 0, 1, 1, 1]
    assert fc.calinski_harabasz(X, halves) == fc.dunn(X, halves) == np.inf
    assert fc.davies_bouldin(X, halves) == 0
    assert fc.davies_bouldin([[-1], [1], [-2], [2]], [0, 0, 1, 1]) == np.inf
    assert not fc.silhouette(0 * X, halves).any()
    assert not fc.silhouette(X, range(6)).any()
    for score in (fc.calinski_harabasz, fc.davies_bouldin, fc.dunn):
        assert np.isnan(score(0 * X, halves))
    with pytest.raises(ValueError, match="two or more rows"):
        fc.calinski_harabasz(X, range(6))
    assert fc.scatter(X, [0] * 6).between == fc.sum_of_squares(X, [0] * 6).between == 0


@pytest.mark.parametrize("score", FROM_PAIRS + FROM_CENTROIDS)
def test_labels_of_any_kind_and_rows_in_no_cluster(score):
    X, labels = sample(40, 3, low=-1)
    expected = numbers(score(X[labels >= 0], labels[labels >= 0]))
    X[labels < 0] = np.nan
    named = [{-1: -1, 0: "a", 1: "b", 2: "c"}[label] for label in labels]
    for data in (X, np.asfortranarray(X), X.astype(">f8"), pd.DataFrame(X), X.tolist()):
        found = numbers(pickle.loads(pickle.dumps(score(data, named))))
        assert_allclose(found[~np.isnan(found)], expected, rtol=1e-13)


@pytest.mark.parametrize("score", FROM_PAIRS + FROM_CENTROIDS)
def test_errors_name_their_cause(score):
    X, labels = sample(100, 3)
    with pytest.raises(ValueError, match="one entry for each of 100 rows"):
        score(X, labels[1:])
    with pytest.raises(ValueError, match="apart from -1"):
        score(X, [-1] * 100)
    with pytest.raises(ValueError, match="overflow"):
        score(np.sign(X) * 1e308 if score in FROM_CENTROIDS else np.full(4950, 1e308), labels)
    for value, word in ((np.nan, "missing"), (np.inf, "infinite")):
        X[77, 2] = value
        with pytest.raises(ValueError, match=f"row 77, column 2 is {word}"):
            score(X, labels)


def test_negative_distances():
    assert fc.scatter([-1, -2, -4], [0, 0, 1]).between == -6
    assert fc.silhouette([-2e-16, 1, 1], [0, 0, 1]).tolist() == [1, 1, 0]
    for score in (fc.silhouette, fc.dunn):
        with pytest.raises(ValueError, match="rows 1 and 2 is negative"):
            score([1, 2, -4], [0, 0, 1])


def test_progress_rises_to_its_total():
    calls = []
    fc.silhouette(*sample(500, 3), progress=lambda *call: calls.append(call))
    assert calls[-1][0] == calls[-1][1] > 0


@pytest.mark.parametrize("labels", [[0, 1, 1, 2, 2], [2, 0, 0, 1, 1]])
@pytest.mark.parametrize(("far", "unit"), [(1e20, 1), (-1e200, 1), (1, 2.0**-500)])
def test_a_far_cluster_costs_the_others_no_digits(far, unit, labels):
    X = np.array([[far], [0], [unit], [10 * unit], [11 * unit]])
    assert fc.sum_of_squares(X, labels).within == unit**2
    assert_allclose(fc.davies_bouldin(X, labels), 0.2 / 3)


def test_a_wide_cluster_leaves_the_others_their_sums():
    parts = fc.sum_of_squares([[-1e200], [1e200], [0], [1]], [0, 0, 1, 1])
    assert parts.within_by_cluster.tolist() == [np.inf, 0.5]


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("noise", [1, 1e-4, 0])
def test_angles_from_centroids_equal_those_from_pairs(metric, noise):
    rng = np.random.default_rng(0)
    labels = np.r_[9, rng.integers(-1, 5, 599)]
    X = rng.normal(size=(10, 20))[labels] + noise * rng.normal(size=(600, 20))
    y = fc.pdist(X, metric)
    assert_allclose(fc.silhouette(X, labels, metric), fc.silhouette(y, labels), atol=1e-12)
    assert_allclose(
        numbers(fc.scatter(X, labels, metric)), numbers(fc.scatter(y, labels)), 1e-10
    )
    found, expected = (
        fc.choose_k(X, [2, 4], "average", metric),
        fc.choose_k(y, [2, 4], "average"),
    )
    assert_allclose(found.scores["silhouette"], expected.scores["silhouette"], 1e-12)
    X[7] = 0
    with pytest.raises(ValueError, match="row 7 is"):
        fc.silhouette(X, np.maximum(labels, 0), metric)


def test_very_wide_rows():
    X, labels = np.random.default_rng(0).normal(size=(500, 1100)), np.arange(500) % 3 - 1
    assert_array_equal(fc.silhouette(X, labels), fc.silhouette(fc.pdist(X), labels))
    kept = X[labels >= 0], labels[labels >= 0]
    assert_allclose(fc.calinski_harabasz(X, labels), metrics.calinski_harabasz_score(*kept))
    for score in FROM_CENTROIDS:
        calls = []
        found = score(X, labels, n_threads=3, progress=lambda *c, calls=calls: calls.append(c))
        assert_array_equal(numbers(found), numbers(score(X, labels, n_threads=1)))
        assert calls[-1][0] == calls[-1][1] >= X.size
