"""SciPy's very tree from observations that tie, on every index and with no matrix."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn import datasets

import fastclust as fc
from awkward import KINDS, awkward, small_tables
from engines import METHODS_ON_INDEXES, PRUNING_INDEXES, forcing, watching

ROWS = {
    "single": "boruvka",
    "complete": "centroid chain",
    "average": "centroid chain",
    "ward": "centroid chain",
    "centroid": "centroid generic",
    "median": "centroid generic",
}
every_engine = pytest.mark.parametrize(("method", "index"), METHODS_ON_INDEXES)


def check(X, method, index, metric=None, sample_weight=None, n_threads=None, **keywords):
    metric = metric or ("sqeuclidean" if method == "average" else "euclidean")
    y = fc.pdist(X, metric, **keywords)
    if sample_weight is None:
        expected = hierarchy.linkage(y, method)
    else:
        expected = fc.linkage(y, method, sample_weight=sample_weight)
    with forcing(ROWS[method], index):
        Z = fc.linkage(
            X, method, metric, sample_weight=sample_weight, n_threads=n_threads, **keywords
        )
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-12)


@cache
def table(name):
    rng = np.random.default_rng(0)
    match name:
        case "pixels":
            return datasets.load_sample_image("china.jpg")[::17, ::17].reshape(-1, 3)
        case "digits":
            return datasets.load_digits().data[rng.integers(500, size=600)].astype(np.float32)
        case "iris":
            return datasets.load_iris().data
        case "lattice":
            return 0.1 * np.argwhere(np.ones((32, 30)))
        case "ratings":
            return rng.integers(1, 4, (900, 3))
        case "decimals":
            return rng.standard_normal((900, 2)).round(1) + 1000


@every_engine
@pytest.mark.parametrize("name", ["pixels", "digits", "iris", "lattice", "ratings", "decimals"])
def test_tables(name, method, index):
    check(table(name), method, index, n_threads=3)


@pytest.mark.parametrize("method", ["single", "average", "ward"])
@pytest.mark.parametrize("kind", ["thread", "far groups", "heavy tails"])
def test_enough_rows_to_wear_out_the_candidate_lists(kind, method):
    check(awkward(kind, 1500, 12), method, "int8 filter", n_threads=3)


@every_engine
def test_every_instruction_set(method, index, isa):
    check(table("pixels")[::2], method, index)


@every_engine
@pytest.mark.parametrize("d", [2, 20])
def test_awkward_points(method, index, d):
    for kind in KINDS:
        if (kind, method) != ("simplex", "single"):  # in which every edge ties: see below
            check(awkward(kind, 110, d), method, index)


@pytest.mark.parametrize("index", PRUNING_INDEXES[1:])
@pytest.mark.parametrize("gap", [1e3, 1e7, 1e12])
def test_single_linkage_of_far_groups(gap, index, isa):
    rng = np.random.default_rng(0)
    X = gap * rng.standard_normal((3, 40))[rng.integers(3, size=700)]
    check(X + rng.integers(0, 3, X.shape), "single", index)


def test_single_linkage_with_too_many_ties_goes_to_prim():
    X = np.tile(np.eye(400), (5, 1))
    with forcing(index="float32 filter"), watching() as engines:
        Z = fc.linkage(X, "single")
    assert engines == ["prim"]
    assert_array_equal(Z, hierarchy.linkage(fc.pdist(X)))


@every_engine
def test_small_tables(method, index):
    for X in small_tables(60):
        check(X, method, index)


@every_engine
@pytest.mark.parametrize("name", ["ratings", "decimals"])
def test_sample_weights(name, method, index):
    X = table(name)[:500]
    rng = np.random.default_rng(1)
    check(X, method, index, sample_weight=rng.integers(1, 4, len(X)))
    check(X, method, index, sample_weight=rng.uniform(0.1, 30, len(X)))


@every_engine
def test_column_weights(method, index):
    check(table("pixels")[:500] + 1e6, method, index, w=[4.0, 0.1, 0.3])


@pytest.mark.parametrize(
    ("method", "metric"),
    [
        *(("average", metric) for metric in ("cosine", "correlation")),
        *(("complete", metric) for metric in ("cosine", "sqeuclidean", "seuclidean")),
        *(("single", metric) for metric in ("cosine", "cityblock", "chebyshev", "mahalanobis")),
    ],
)
def test_other_metrics(method, metric):
    for index in PRUNING_INDEXES[: 1 if method == "complete" else None]:
        check(table("digits")[:400, 18:23] + np.arange(5), method, index, metric)


@pytest.mark.parametrize("method", ["single", "complete"])
@pytest.mark.parametrize("step", [7, 1e-5])
def test_haversine(method, step):
    degrees = step * np.random.default_rng(0).integers(-12, 13, (700, 2)) + [0, 90]
    check(np.radians(degrees), method, "kd-tree", "haversine")


@pytest.mark.parametrize("method", ROWS)
def test_the_plan_chooses_these_engines(method):
    with watching() as engines:
        fc.linkage(table("pixels"), method, "sqeuclidean" if method == "average" else None)
    assert engines == [ROWS[method]]
