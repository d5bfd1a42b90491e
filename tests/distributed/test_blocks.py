"""Blockwise results against the local ones, on Dask's serial scheduler."""

import itertools
import pickle

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import fastclust as fc
from fastclust import distributed
from fastclust.distance import _metrics

X, TRUTH = make_blobs(240, 5, centers=6, cluster_std=0.4, random_state=0)
CHUNKS = [-1, (50, 2), ((1, 0, 200, 39), 5), 12]
METRICS = sorted({entry.name for entry in _metrics.BY_NAME.values()})


@pytest.fixture(autouse=True)
def serial():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same_fit(rows, chunks, start, **options):
    local = fc.kmeans(rows, len(start), init=start, **options)
    fit = distributed.kmeans(da.from_array(rows, chunks), len(start), init=start, **options)
    assert_array_equal(fit.centers, local.centers)
    assert_array_equal(fit.labels.compute(), local.labels)
    assert (fit.n_iter, fit.converged) == (local.n_iter, local.converged)
    assert fit.inertia == pytest.approx(local.inertia, rel=1e-12)
    assert_allclose(fit.sizes, np.bincount(local.labels, options.get("sample_weight")))


@pytest.mark.parametrize("chunks", CHUNKS)
def test_kmeans_has_the_local_bits(chunks):
    assert_same_fit(X, chunks, X[:9])
    assert_same_fit(X.astype("f4"), chunks, np.vstack([X[:3], X[:2] + 99]), tol=0.01)


def test_kmeans_options():
    assert_same_fit(X, 70, X[:9], sample_weight=np.arange(240) % 5 / 3)
    assert_same_fit(X, 70, X[:4], metric="cosine")
    assert distributed.kmeans(X, 2, sample_weight=2, random_state=0).sizes.sum() == 480
    assert_same_fit(X + 1e9, 70, X[:9] + 1e9, tol=0.01)
    assert_same_fit(X * 1e200, 70, X[:4] * 1e200)
    assert_same_fit(X.astype(int), 70, X[:4], max_iter=1)


@pytest.mark.parametrize("order", [1, -1])
def test_the_same_start_wins_locally_and_on_dask(order):
    rows = np.c_[[0.0, 1, 2, 10, 11, 12, 13, 14]]
    for pair in itertools.combinations(range(8), 2):
        fits = []
        for kmeans in (fc.kmeans, distributed.kmeans):
            starts = iter([rows[list(pair)], rows[[4, 1]]][::order])
            init = lambda *_, starts=starts, **_k: next(starts)  # noqa: E731
            fits.append(kmeans(rows, 2, init=init, n_init=2, max_iter=1))
        assert_array_equal(fits[0].centers, fits[1].centers)


def test_seeding_finds_every_blob_whatever_the_chunks():
    a, b = (distributed.kmeans(da.from_array(X, c), 6, random_state=0) for c in (-1, 13))
    assert_array_equal(a.centers, b.centers)
    assert adjusted_rand_score(a.labels.compute(), TRUTH) == 1


@pytest.mark.parametrize("init", ["k-means||", "random"])
def test_seeding_ignores_rows_without_weight(init):
    weights = da.from_array(np.arange(240) % 80 == 0, 100)
    fit = distributed.kmeans(
        da.from_array(X, 70), 3, init=init, n_init=2, sample_weight=weights, random_state=0
    )
    assert sorted(fit.centers.tolist()) == sorted(X[::80].tolist())
    assert fit.n_iter == 1


def test_too_few_distinct_points():
    rows = da.from_array(np.c_[[1, 1, 1, 8, 8]], 2)
    with pytest.warns(UserWarning, match="only 2 points are distinct"):
        tree = distributed.prototype_linkage(rows, 3, random_state=0)
    assert_array_equal(tree.prototypes[tree.labels.compute()], rows)
    assert_allclose(tree.linkage[:, 2], fc.linkage(rows.compute(), "ward")[-1:, 2])


def test_predict_and_unknown_chunks():
    rows = da.from_array(X, 70)
    fit = distributed.kmeans(rows[rows[:, 0] > 0], 3, random_state=0)
    fit = pickle.loads(pickle.dumps(fit))
    assert_array_equal(fit.predict(rows).compute(), fit.predict(X))
    assert_array_equal(fit.labels, fit.predict(X[X[:, 0] > 0]))
    assert repr(fit).startswith("DistributedKMeansResult(n_clusters=3")


@pytest.mark.parametrize("metric", METRICS)
def test_cdist(metric):
    a, b = np.abs(X[:30].round()), np.abs(X[30:70].round())
    if metric == "haversine":
        a, b = np.radians(a[:, :2]), np.radians(b[:, :2])
    found = distributed.cdist(da.from_array(a, (13, 2)), da.from_array(b, 25), metric)
    assert found.chunks == ((13, 13, 4), (25, 15))
    assert_allclose(found, fc.cdist(a, b, metric), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("minkowski", {"p": 1.5, "w": [1, 2, 3, 4, 5], "dtype": "f4"}),
        ("euclidean", {"nan_policy": "omit"}),
        ("seuclidean", {"nan_policy": "omit", "ddof": 0}),
        ("seuclidean", {}),
        ("mahalanobis", {}),
        ("mahalanobis", {"VI": np.eye(5)}),
        ("gower", {"kinds": {0: "ordinal", 1: "nominal"}, "ranges": {2: 50}}),
    ],
)
def test_cdist_keywords_and_missing_values(metric, options):
    rows = X[:40].round()
    rows[33, 1] = np.nan
    found = distributed.cdist(da.from_array(rows, 9), rows[:7], metric, **options)
    expected = fc.cdist(rows, rows[:7], metric, **options)
    assert found.dtype == expected.dtype
    assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize("unit", [1e200, 1e-20, 1e-200])
@pytest.mark.parametrize(
    ("metric", "options"),
    [("mahalanobis", {}), ("seuclidean", {}), ("seuclidean", {"nan_policy": "omit"})],
)
def test_spreads_at_any_magnitude(unit, metric, options):
    rows = X[:40].copy()
    rows[0, 1] = np.nan if options else 0
    found = distributed.cdist(da.from_array(rows * unit, 9), rows[:7] * unit, metric, **options)
    assert_allclose(found, fc.cdist(rows, rows[:7], metric, **options), rtol=1e-12)


def test_given_variances_keep_the_digits_of_small_values():
    rows, options = X[:20] * 1e-20, {"V": np.full(5, 1e-40), "nan_policy": "omit"}
    found = distributed.cdist(da.from_array(rows, 9), rows, "seuclidean", **options)
    assert_allclose(found, fc.cdist(X[:20], X[:20]), rtol=1e-12)


def test_masked_entries_are_missing():
    rows = np.ma.masked_array(X[:40], np.arange(200).reshape(40, 5) % 23 == 0)
    blocks, options = da.from_array(rows, 9), {"metric": "seuclidean", "nan_policy": "omit"}
    assert_allclose(
        distributed.cdist(blocks, blocks, **options), fc.cdist(rows, rows, **options)
    )
    with pytest.raises(ValueError, match="not finite"):
        distributed.single_linkage(blocks)


def test_columns_are_known_by_name():
    frame = pd.DataFrame(X, columns=list("abcde"))
    fit = distributed.kmeans(frame, 6, random_state=0)
    assert_array_equal(fit.predict(frame[list("edabc")]), fit.labels)
    options = {"metric": "gower", "w": {"b": 3}, "kinds": {"c": "nominal"}, "ranges": {"e": 50}}
    assert_allclose(
        distributed.cdist(frame, frame, **options), fc.cdist(frame, frame, **options)
    )


def test_a_users_own_metric():
    def powered(u, v, power):
        return np.abs(u - v).sum() ** power

    rows, options = X[:30], {"metric": powered, "power": 0.5}
    blocks = da.from_array(rows, 13)
    assert_array_equal(
        distributed.cdist(blocks, rows[:4], dtype="f4", **options),
        fc.cdist(rows, rows[:4], dtype="f4", **options),
    )
    assert_allclose(
        distributed.silhouette(blocks, TRUTH[:30], **options),
        fc.silhouette(rows, TRUTH[:30], **options),
    )
    assert_array_equal(
        distributed.single_linkage(blocks, **options), fc.linkage(rows, **options)
    )


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis", "russellrao"])
def test_silhouette(metric):
    labels = np.where(np.arange(240) < 55, -1, TRUTH)
    labels[-1] = 99
    rows = X > 0 if metric == "russellrao" else X
    found = distributed.silhouette(da.from_array(rows, 50), da.from_array(labels, 7), metric)
    assert_allclose(found, fc.silhouette(rows, labels, metric), atol=1e-12)


def test_silhouette_of_many_blocks_and_of_many_tiles():
    rows, labels = make_blobs(2500, 2, random_state=0)
    for n, chunks in [(2500, 1300), (90, 5)]:
        found = distributed.silhouette(da.from_array(rows[:n] + 1e9, chunks), labels[:n])
        assert_allclose(found, fc.silhouette(rows[:n] + 1e9, labels[:n]), atol=1e-12)


@pytest.mark.parametrize("chunks", CHUNKS)
def test_single_linkage(chunks):
    assert_array_equal(distributed.single_linkage(da.from_array(X, chunks)), fc.linkage(X))


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "seuclidean", "gower", "hamming"])
def test_single_linkage_with_ties(metric):
    Z = distributed.single_linkage(da.from_array(X.round(), 35), metric)
    assert fc.is_valid_linkage(Z)
    assert_allclose(
        fc.cophenet(Z), fc.cophenet(fc.linkage(X.round(), metric=metric)), atol=1e-14
    )


def test_single_linkage_of_one_row():
    assert distributed.single_linkage(da.ones((1, 3))).shape == (0, 4)


def test_prototypes_keep_the_top_of_wards_tree():
    tree = distributed.prototype_linkage(da.from_array(X, 70), 30, tol=0, random_state=0)
    assert tree.sizes.sum() == 240
    assert_allclose(tree.linkage[-5:, 2], fc.linkage(X, "ward")[-5:, 2])
    assert adjusted_rand_score(tree.cut(6).compute(), TRUTH) == 1
    assert repr(tree) == "PrototypeTree(n_prototypes=30, n_rows=240)"


def test_errors_locate_the_row():
    rows = X.copy()
    rows[107, 2] = np.nan
    spoilt, sound = da.from_array(rows, 100), da.from_array(X, 100)
    collinear = da.concatenate([sound, sound[:, :1] * 0.1], axis=1)
    infinite = da.where(da.isnan(spoilt), np.inf, spoilt)
    fit = distributed.kmeans(sound, 2, random_state=0)
    for call, message in [
        (lambda: fit.predict(spoilt).compute(), r"X\[100:200\]: row 7, column 2 is missing"),
        (lambda: distributed.cdist(infinite, X, "gower"), r"X\[100:200\]: row 7, column 2"),
        (lambda: distributed.cdist(X[:2], X[2:4], "mahalanobis"), r"\(4\) is too small"),
        (lambda: distributed.cdist(sound, X, "seuclidean", ddof=480), "ddof must be below"),
        (lambda: distributed.kmeans(spoilt, 2), r"X\[100:200\]: row 7, column 2 is missing"),
        (lambda: distributed.single_linkage(spoilt), r"X\[100:200\].*not finite"),
        (lambda: distributed.silhouette(spoilt, TRUTH).compute(), r"\b107\b.* not finite"),
        (lambda: distributed.cdist(spoilt, X, nan_policy="raise").compute(), "is missing"),
        (lambda: distributed.cdist(collinear, collinear, "mahalanobis"), "collinear"),
        (lambda: distributed.cdist(sound, collinear), "same number of columns"),
        (lambda: distributed.kmeans(sound, 241), "the 240 rows"),
        (lambda: distributed.kmeans(sound[:, 0], 2), "2-dimensional"),
        (lambda: distributed.kmeans(sound.astype(str), 2), "numbers or Booleans"),
        (lambda: distributed.kmeans(sound, 2, sample_weight=-TRUTH), "non-negative"),
        (lambda: distributed.kmeans(sound, 2, sample_weight=[1]), r"shape \(240,\)"),
        (lambda: distributed.silhouette(sound, np.zeros(240)), "at least 2 clusters"),
        (lambda: distributed.single_linkage(sound[:0]), "empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
