from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import fastclust as fc
from fastclust import _sparse
from fastclust.validity import _gap

rng = np.random.default_rng(0)
BLOBS = 9 * np.eye(3)[np.arange(90) % 3] + rng.normal(size=(90, 3))


def by_gap(y, method="ward", metric=None, ks=range(1, 6), **options):
    options = {"n_resamples": 15, "random_state": 0} | options
    return fc.choose_k(y, ks, method, metric, criterion="gap", **options)


def mixed(random, kinds):
    """Columns that follow each row's kind nine times in ten."""
    n = len(kinds)
    noisy = np.where(random.random((2, n)) < 0.9, kinds, random.integers(3, size=(2, n)))
    table = pd.DataFrame(
        {name: np.take([*"abc"], c) for name, c in zip("uv", noisy, strict=True)}
    )
    table["x"] = np.where(random.random(n) < 0.1, np.nan, kinds + random.normal(0, 0.2, n))
    return table.assign(z=kinds % 2 + random.normal(0, 0.1, n))


@pytest.mark.parametrize("case", range(3))
def test_agrees_with_clusgap_within_sampling_error(from_r, case):
    r = from_r["clusGap"][case]
    scores = by_gap(from_r["tables"][r["data"]], r["method"], n_resamples=150).scores
    error = np.array(r["se"]) * np.sqrt(1 / 150 + 1 / 1000)
    assert (abs(scores["gap"] - r["gap"]) < 3.5 * error).all()
    assert_allclose(scores["gap_se"], r["se"], rtol=0.2)


def log_dispersions(rows, metric):
    cuts = hierarchy.cut_tree(hierarchy.average(pdist(rows, metric)), range(1, 6)).T
    parts = [[rows[cut == label] for label in set(cut)] for cut in cuts]
    return np.log([sum(pdist(c, metric).sum() / len(c) for c in p) for p in parts])


def randoms():
    seeds = np.random.RandomState(0).randint(2**32, size=15, dtype=np.int64)
    return map(np.random.RandomState, seeds)


def test_the_shuffled_gap_equals_its_definition():
    X, logs = abs(BLOBS[:30]), partial(log_dispersions, metric="canberra")
    null = np.array([logs(np.transpose([r.permutation(x) for x in X.T])) for r in randoms()])
    for metric in ("canberra", lambda u, v: (abs(u - v) / (abs(u) + abs(v))).sum()):
        scores = by_gap(X, "average", metric).scores
        assert_allclose(scores["gap"], null.mean(axis=0) - logs(X), atol=1e-12)
        assert_allclose(
            scores["gap_se"], null.std(axis=0, ddof=1) * (16 / 15) ** 0.5, atol=1e-12
        )


def test_the_gap_of_a_norm_equals_its_definition():
    X = BLOBS[:30]
    U, S, Vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    edges = (np.ptp(U * S, axis=0) * -np.sign(U[0]))[:, None] * Vt
    null = [log_dispersions(r.random_sample(X.shape) @ edges, "cityblock") for r in randoms()]
    expected = np.mean(null, axis=0) - log_dispersions(X, "cityblock")
    assert_allclose(by_gap(X, "average", "cityblock").scores["gap"], expected, atol=1e-10)
    weighted = by_gap(X / [1, 2, 4] * 1e100, "average", "cityblock", w=[1, 2, 4])
    assert_allclose(weighted.scores["gap"], expected, atol=1e-10)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("cityblock", {}),
        ("chebyshev", {"w": [1, 2, 3]}),
        ("sqeuclidean", {}),
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 1.5}),
        ("euclidean", {"nan_policy": "omit"}),
    ],
)
def test_under_a_norm_correlation_is_no_cluster_and_one_column_can_hold_two(metric, options):
    noise = np.random.default_rng(3).normal(size=(100, 4))
    if "nan_policy" in options:
        noise[::10, 1] = np.nan
    cloud = noise[:, :3] + 2 * noise[:, 3:]
    groups = noise[:, :3] + np.outer(np.arange(100) % 2, [9, 0, 0])
    assert [by_gap(X, "pam", metric, **options).best for X in (cloud, groups)] == [1, 2]


def test_independent_flags_are_no_clusters_under_a_norm():
    flags = np.random.default_rng(0).random((150, 8)) < 0.3
    cityblock, hamming = (by_gap(flags, "pam", metric) for metric in ("cityblock", "hamming"))
    assert_allclose(cityblock.scores["gap"], hamming.scores["gap"], atol=1e-12)
    assert cityblock.best == 1


@pytest.mark.parametrize("method", ["kmeans", "pam", "diana", "ward", "average"])
def test_finds_planted_clusters_with_the_same_bits_on_any_threads(method):
    serial, threaded = (by_gap(BLOBS, method, n_threads=count) for count in (1, 3))
    assert serial.best == 3
    assert serial.criterion == "gap"
    assert_array_equal(serial.scores["gap"], threaded.scores["gap"])


def test_a_dip_does_not_hide_clusters_on_a_grid():
    X = 9 * np.mgrid[:3, :3].reshape(2, -1).T.repeat(20, axis=0) + rng.normal(size=(180, 2))
    choice = by_gap(X, ks=None)
    assert choice.ks.tolist() == list(range(1, 11))
    assert choice.scores["gap"][0] > choice.scores["gap"][1] - choice.scores["gap_se"][1]
    assert choice.best == 9


@pytest.mark.parametrize(
    ("gap", "place"),
    [
        ([0, 0.9, 2.5], 0),
        ([0, 1.1, 2], 1),
        ([0, -1, 3.1], 2),
        ([0, 2, 4], 2),
        ([0, np.inf, np.inf], 1),
    ],
)
def test_the_rule(gap, place):
    assert _gap.best_place(np.array(gap), np.ones(3)) == place


def test_data_without_clusters_typically_has_one():
    random = np.random.default_rng(1)
    uniform = [by_gap(random.random((100, 2))) for _ in range(10)]
    tables = (mixed(random, np.arange(90) % 3) for _ in range(10))
    apart = (table.apply(lambda column: random.permutation(column)) for table in tables)
    independent = [by_gap(table.infer_objects(), "pam", "gower") for table in apart]
    for choices in (uniform, independent):
        assert sum(choice.best == 1 for choice in choices) >= 7
    assert not min(uniform, key=lambda choice: choice.best).labels.any()
    assert by_gap(BLOBS[:, :1], "average", "canberra").best == 1  # shuffling changes nothing


def test_planted_clusters_in_mixed_columns_with_gaps():
    table = mixed(np.random.default_rng(2), np.arange(150) % 3)
    assert by_gap(table, "pam", "gower").best == 3


@pytest.mark.parametrize("metric", ["braycurtis", "cosine", "dice"])
def test_a_shuffle_may_leave_rows_of_zeros(metric):
    counts = np.eye(4).repeat(2, axis=1)[np.arange(60) % 4] * rng.uniform(5, 6, (60, 8))
    choice = by_gap(counts, "average", metric, ks=[1, 2, 3, 4])
    assert not np.isnan(choice.scores["gap"]).any()
    assert choice.best == 4


def test_sparse_rows_are_shuffled_as_they_are():
    values = rng.uniform(1, 2, (90, 60)) * (
        rng.random((90, 60)) < np.linspace(0.03, 1, 60) ** 2
    )
    rows = _gap._shuffled_sparse(_sparse.rows(values), np.random.RandomState(0))
    shuffled = sparse.csr_array((rows.values, rows.columns, rows.starts), rows.shape).toarray()
    assert_array_equal(np.sort(shuffled, axis=0), np.sort(values, axis=0))
    assert (shuffled == values)[values > 0].mean() < 0.05
    topics = sparse.csr_array(values * (np.arange(90)[:, None] % 3 == np.arange(60) % 3))
    assert by_gap(topics, "average", "cosine").best == 3
    assert by_gap(topics, "ward").best >= 3


def test_the_box_follows_the_metric_and_any_scale():
    expected = by_gap(BLOBS).scores["gap"]
    for X, options in [(BLOBS * 1e100, {}), (BLOBS / [1, 2, 4], {"w": [1, 4, 16]})]:
        assert_allclose(by_gap(X, **options).scores["gap"], expected, atol=1e-9)


def test_rows_set_aside_and_exact_fits():
    assert by_gap(np.r_[BLOBS, [[25, 25, 25]]], "average", min_size=5).best == 3
    assert by_gap([[0], [5], [9]] * 10).best == 3


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (fc.pdist(BLOBS), {}, 'pass criterion="silhouette"'),
        ([[1.0, 2.0]] * 10, {}, "all rows are alike"),
        (BLOBS, {"n_resamples": 1}, "at least 2"),
    ],
)
def test_bad_arguments(y, options, message):
    with pytest.raises(ValueError, match=message):
        by_gap(y, **options)
