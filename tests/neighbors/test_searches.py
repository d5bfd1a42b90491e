"""Both searches on every index, against a stable sort of all the distances."""

from functools import cache

import numpy as np
import pytest
from sklearn import datasets

import fastclust as fc
from awkward import KINDS, awkward, small_tables
from engines import INDEXES, watching_indexes
from fastclust.distance import _metrics
from searches import check_searches

every_index = pytest.mark.parametrize("index", INDEXES)


def check(X, ks, index=None, metric="euclidean", queries=None, n_threads=None, **keywords):
    """Return the kinds of index that ran."""
    if queries is None:
        D = fc.squareform(fc.pdist(X, metric, **keywords))
    else:
        D = fc.cdist(queries, X, metric, **keywords)
    return check_searches(X, D, ks, metric, index, queries, n_threads=n_threads, **keywords)


@cache
def pixels():
    return datasets.load_sample_image("china.jpg")[::15, ::15].reshape(-1, 3)


@every_index
def test_pixels(index, isa):
    assert check(pixels(), [1, 10, 30, 70, 300], index, n_threads=3) == {index}


@every_index
@pytest.mark.parametrize("offset", [0, 1000, 1e9])
def test_digits_far_from_the_origin(index, offset):
    X = datasets.load_digits().data / 10 + offset
    assert check(X[:500], [5], index) == {index}
    assert check(X[:500], [5], index, queries=X[450:600]) == {index}


@every_index
@pytest.mark.parametrize("d", [2, 20])
@pytest.mark.parametrize("kind", [*KINDS, "far groups", "near duplicates"])
def test_awkward_points(kind, d, index):
    X = awkward(kind, 300, d)
    check(X, [7], index)
    check(X[::2], [3], index, queries=X[:100])


@pytest.mark.parametrize("kind", ["thread", "far groups"])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_filter_skips_only_the_groups_that_are_too_far(kind, n_threads):
    X = awkward(kind, 1500, 12)
    check(X, [1, 12, 250], "int8 filter", n_threads=n_threads)
    check(X[:1200], [5], "int8 filter", queries=np.sort(X[1200:], axis=0), n_threads=n_threads)


@every_index
@pytest.mark.parametrize("d", [1, 7, 37, 130])
def test_float32_rows_give_the_answers_of_their_float64_values(d, index, isa):
    X = awkward("far groups" if d == 37 else "duplicates", 400, d).astype(np.float32)
    X[::50] *= -0.0
    assert check(X, [1, 40], index, n_threads=3) == {index}
    assert check(X, [4], index, queries=X[:70] + np.float64(0.1)) == {index}
    check(X, [4], index, w=np.arange(1, d + 1))


@pytest.mark.parametrize("scale", [1e-42, 1, 1e37])
@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock", "canberra", "correlation"])
def test_float32_rows_under_other_metrics(metric, scale):
    X = (scale * awkward("plain", 1100, 9)).astype(np.float32)
    D = fc.squareform(fc.pdist(X.astype(float), metric))
    check_searches(X, D, [3], metric, None, None)


@every_index
def test_every_small_size_and_k(index):
    for n in [*range(2, 36), 64, 65, 193]:
        X = np.random.default_rng(n).random((n, 1 + n % 4)).round(1)
        check(X, sorted({1, n // 2, n - 1}), index)
        check(X, [n], index, queries=X[:3] + 0.1)


@every_index
def test_small_tables(index):
    for X in small_tables(60):
        check(X, [1, len(X) // 2], index)
        X[-1] *= 1e150
        check(X, [len(X) // 2], index)


@pytest.mark.parametrize("metric", sorted(_metrics.BY_NAME))
def test_every_metric(metric):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (260, 5)) / 4 + [0, 0, 0, 0, 1]
    X = X[:, :2] if metric == "haversine" else X
    for index in INDEXES:
        check(X[:200], [6], index, metric)
        check(X[:200], [6], index, metric, queries=X[190:])


@every_index
@pytest.mark.parametrize(
    ("metric", "keywords"),
    [
        ("euclidean", {"w": [3, 0, 0.01]}),
        ("sqeuclidean", {"w": [1e9, 2, 3]}),
        ("cosine", {"w": [1, 2, 3]}),
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 0.5}),
        ("cityblock", {"w": [1, 2, 3]}),
    ],
)
def test_metric_keywords(metric, keywords, index):
    check(pixels()[:400] + 1.0, [8], index, metric, **keywords)


@every_index
@pytest.mark.parametrize("exponent", [-1060, -700, -300, 450, 900])
def test_extreme_magnitudes(exponent, index):
    assert check(np.ldexp(pixels()[:300].astype(float), exponent), [4], index) == {index}


@every_index
@pytest.mark.parametrize("step", [7, 1e-7])
def test_haversine(index, step):
    degrees = step * np.random.default_rng(0).integers(-12, 13, (400, 2)) + [0, 90]
    assert check(np.radians(degrees), [9, 390], index, "haversine") == {index}


@pytest.mark.parametrize(
    ("X", "metric", "index"),
    [
        (awkward("plain", 700, 3), "euclidean", "kd-tree"),
        (awkward("plain", 700, 2), "cityblock", "kd-tree"),
        (awkward("plain", 1100, 30), "cosine", "float32 filter"),
        (awkward("plain", 1100, 200), "euclidean", "int8 filter"),
        (awkward("plain", 700, 200), "euclidean", "brute force"),
        (awkward("plain", 600, 200).repeat(2, axis=0), "euclidean", "int8 filter"),
        (awkward("grid", 50, 6).repeat(20, axis=0), "cityblock", "kd-tree"),
        (np.eye(1100, 1101), "euclidean", "brute force"),
        (awkward("plain", 700, 3), "canberra", "brute force"),
        (awkward("plain", 100, 3), "euclidean", "brute force"),
    ],
)
def test_the_choice_of_index(X, metric, index):
    with watching_indexes() as used:
        fc.nearest_neighbors(X, 5, metric)
    assert used == [index]
