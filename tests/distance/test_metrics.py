import platform
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance as scipy

import fastclust as fc
from fastclust._bindings import core
from oracles import distance as oracle

EXACT = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "hamming", "jaccard"]
BOOLEAN = ["jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
WEIGHTED = [
    *EXACT[:5],
    "minkowski",
    "canberra",
    "braycurtis",
    "cosine",
    "correlation",
    *BOOLEAN,
]
ALL = [*WEIGHTED, "seuclidean", "mahalanobis", "jensenshannon"]


def rows(metric, n, d, seed=0):
    X = np.random.default_rng(seed).random((n, d))
    return X < 0.4 if metric in BOOLEAN else (3 * X).round() if metric == "hamming" else X


@pytest.mark.parametrize("metric", EXACT)
def test_scipys_bits_at_every_small_size(metric, isa):
    # On Arm, SciPy is built with FMA.
    same = partial(
        assert_allclose, rtol=0 if platform.machine() in ("x86_64", "AMD64") else 1e-14
    )
    for n, d in [(n, 1 + n % 19) for n in range(70)] + [(300, 65), (40, 1100), (1100, 3)]:
        X, w = rows(metric, n, d, n), np.random.default_rng(n).random(d)
        same(fc.pdist(X, metric), scipy.pdist(X, metric))
        same(fc.pdist(X, metric, w=w), scipy.pdist(X, metric, w=w))
        same(fc.cdist(X[:5], X, metric), scipy.cdist(X[:5], X, metric))
        same(fc.cdist(X, X[:1], metric), scipy.cdist(X, X[:1], metric))


@pytest.mark.parametrize("metric", ALL)
def test_close_to_scipy(metric, isa):
    X, Y = rows(metric, 77, 21), rows(metric, 35, 21, 1)
    assert_allclose(fc.pdist(X, metric), scipy.pdist(X, metric), 1e-12, 1e-14)
    assert_allclose(fc.cdist(X, Y, metric), scipy.cdist(X, Y, metric), 1e-12, 1e-14)


@pytest.mark.parametrize("metric", ALL)
def test_same_bits_on_any_threads_and_instructions(metric, isa):
    X = rows(metric, 700, 24)
    results = [fc.pdist(X, metric, n_threads=t) for t in (1, 3, 8)]
    core.select_isa("baseline")
    for result in results:
        assert_array_equal(result, fc.pdist(X, metric))


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("metric", [*WEIGHTED, "mismatches"])
def test_definitions_with_weights_and_gaps(metric, weighted, gaps, isa):
    rng = np.random.default_rng(3)
    X = rng.integers(-2, 3, (14, 15)) * rng.random(15)
    X[rng.random(X.shape) < gaps] = np.nan
    X[0] = np.nan if gaps else X[0]
    keywords = {"w": rng.random(15) * (rng.random(15) < 0.9) if weighted else None}
    keywords |= {"p": 2.5} if metric == "minkowski" else {}
    expected = oracle.condensed(lambda u, v: oracle.distance(metric, u, v, **keywords), X)
    assert_allclose(fc.pdist(X, metric, nan_policy="omit", **keywords), expected, 1e-12, 1e-13)


@pytest.mark.parametrize("p", [0.3, 1, 1.5, 2, 3, 7, 40, np.inf])
def test_minkowski(p, isa):
    X = rows("", 40, 9) * 10.0 ** np.arange(-4, 5)
    assert_allclose(fc.pdist(X, "minkowski", p=p), scipy.pdist(X, "minkowski", p=p), 1e-13)


@pytest.mark.parametrize("metric", ALL)
def test_identical_rows_are_at_zero(metric):
    X = rows(metric, 90, 13)
    X[:, 0] = np.maximum(X[:, 0], ~X.any(axis=1))  # some metrics are undefined on zeros
    X[60:] = X[:30]
    twins = fc.squareform(fc.pdist(X, metric))[np.arange(30), np.arange(60, 90)]
    assert_array_equal(twins, (~X[:30]).mean(axis=1) if metric == "russellrao" else 0)


@pytest.mark.parametrize("metric", [m for m in ALL if m not in ("mahalanobis", "dice")])
def test_nan_always_propagates_and_inf_as_in_scipy(metric):
    X = rows("", 9, 4)
    X[1, 2], X[4, 0], X[5, 0], X[7] = np.nan, np.inf, np.inf, 0
    X = X[[0, 1, 2, 3, 6, 7]] if metric == "jensenshannon" else X
    with np.errstate(all="ignore"):
        expected = scipy.pdist(X, metric)
    expected[np.any(np.equal(np.triu_indices(len(X), 1), 1), axis=0)] = np.nan
    assert_allclose(fc.pdist(X, metric), expected, 1e-12)


@pytest.mark.parametrize("size", [1e-310, 1e-200, 1e-160, 1e160, 1e200, 1e307])
@pytest.mark.parametrize(
    ("metric", "degree", "keywords"),
    [
        ("euclidean", 1, {}),
        ("euclidean", 1, {"w": [1, 0, 2, 3, 1]}),
        ("minkowski", 1, {"p": 3}),
        ("minkowski", 1, {"p": 4.5}),
        ("cosine", 0, {}),
        ("correlation", 0, {}),
        ("mahalanobis", 0, {}),
        ("seuclidean", 0, {}),
    ],
)
def test_extreme_magnitudes(metric, degree, keywords, size, isa):
    X = rows("", 37, 5)
    expected = scipy.pdist(X, metric, **keywords) * size**degree
    assert_allclose(fc.pdist(X * size, metric, **keywords), expected, 1e-10)


def test_one_extreme_row_leaves_the_others_bits():
    X = rows("", 50, 6)
    D = fc.squareform(fc.pdist(np.vstack([X, np.full(6, 1e200)])))
    assert_array_equal(fc.squareform(D[:50, :50]), scipy.pdist(X))
    assert_allclose(D[50, :50], 1e200 * np.sqrt(6))


def test_nearly_parallel_rows_keep_their_digits():
    angles = np.array([0, 1e-7, 3e-7])
    X = np.c_[np.cos(angles), np.sin(angles)]
    assert_allclose(fc.pdist(X, "cosine"), np.array([1e-7, 3e-7, 2e-7]) ** 2 / 2, 1e-9)
    assert_array_equal(fc.pdist(np.diag([0.1, 0.7, 3]), "cosine"), 1)


@pytest.mark.parametrize(
    ("X", "keywords", "expected"),
    [
        ([[1e9], [1e9 + 1]], {}, [1]),
        (np.float32([[10000], [10001]]), {}, [1]),
        ([[0], [1e200], [3e200]], {}, [1e200, 3e200, 2e200]),
        ([[0], [1e-200]], {}, [1e-200]),
        ([[0, 0], [0, 0]], {"metric": "jaccard"}, [0]),
        ([[2, 0, 5], [3, 0, 5]], {"metric": "jaccard"}, [0]),
        ([[2, 0, 5], [3, 0, -5]], {"metric": "dice"}, [0]),
        ([[0, 0], [1, 1]], {"w": (4, 9)}, [13**0.5]),
        ([[0, 0], [1, 1]], {"w": None}, [2**0.5]),
        ([[0], [1], [2]], {"metric": "mahalanobis"}, [1, 2, 1]),
        ([[0], [1], [2]], {"metric": "seuclidean", "ddof": 0}, np.sqrt([1.5, 6, 1.5])),
        ([[0, np.nan], [3, 1]], {"nan_policy": "omit"}, [18**0.5]),
        ([[1e9, 1, 2, 3], [np.nan, 1, 3, 2]], {"metric": "co", "nan_policy": "omit"}, [0.5]),
        ([[0, 0], [1, np.inf], [1e-200, 0]], {"w": [1, 0]}, [np.nan, 1e-200, np.nan]),
        ([["a", "x", "p"], ["a", "y", "q"]], {"metric": "mismatches"}, [2]),
        ([["a", "x", "p"], ["a", "y", "q"]], {"metric": "matching"}, [2 / 3]),
        ([[1, 1, 0, 0, 0], [1, 0, 1, 0, 0]], {"metric": "jaccard"}, [1 - 1 / 3]),
        ([[1, 1, 0, 0, 0], [1, 0, 1, 0, 0]], {"metric": "matching"}, [1 - 3 / 5]),
    ],
)
def test_known_values(X, keywords, expected):
    assert_allclose(fc.pdist(X, **keywords), expected, 1e-15)


def test_cdist_estimates_from_both_tables():
    X = [[0], [1], [2]]
    assert fc.cdist(X, X, "mahalanobis")[0, 1] == pytest.approx(1.25**0.5)


def test_given_variances_and_inverse_covariances():
    X, rng = rows("", 30, 4), np.random.default_rng(1)
    V, A = rng.random(4), rng.random((4, 2))
    assert_allclose(fc.pdist(X, "seuclidean", V=V), scipy.pdist(X, "seuclidean", V=V), 1e-13)
    assert_allclose(fc.pdist(X, "mahalanobis", VI=A @ A.T), scipy.pdist(X @ A), 1e-9)
    assert_allclose(
        fc.pdist(X, "mahalanobis", VI=np.diag(1 / V)), fc.pdist(X, "se", V=V), 1e-13
    )


def test_invariances():
    X, rng = rows("", 40, 5), np.random.default_rng(2)
    A, w = rng.standard_normal((5, 5)), rng.random(5)
    assert_allclose(fc.pdist(X @ np.linalg.qr(A)[0] * [1, -1, 1, 1, 1] + 7), fc.pdist(X))
    assert_allclose(fc.pdist(X, w=w), fc.pdist(X * np.sqrt(w)))
    assert_allclose(fc.pdist(X, w=1 / X.var(axis=0, ddof=1)), fc.pdist(X, "seuclidean"))
    assert_allclose(fc.pdist(X @ A + 3, "mahalanobis"), fc.pdist(X, "mahalanobis"))
    assert_allclose(fc.pdist(fc.scale(X, "whiten")), fc.pdist(X, "mahalanobis"))


@pytest.mark.parametrize("metric", ["hamming", "mismatches", *BOOLEAN])
def test_packed_bits_equal_summed_flags(metric, isa):
    for d in (1, 63, 64, 65, 200):
        X = rows("jaccard", 150, d)
        assert_array_equal(fc.pdist(X, metric), fc.pdist(X, metric, w=np.ones(d)))


@pytest.mark.newest_peers
def test_aliases():
    X = rows("", 12, 3)
    for info in scipy._METRIC_INFOS:
        for alias in info.aka:
            assert_array_equal(fc.pdist(X, alias.upper()), fc.pdist(X, info.canonical_name))


@given(arrays(float, st.tuples(st.integers(0, 9), st.integers(0, 9))), st.sampled_from(ALL))
def test_any_floats_give_symmetric_distances_or_an_error(X, metric):
    try:
        D = fc.cdist(X, X, metric)
    except ValueError:
        assert metric in ("seuclidean", "mahalanobis")
        return
    assert not (D < 0).any()
    assert_allclose(D, D.T, 1e-15)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "jaccard"])
@pytest.mark.parametrize("d", [1, 3, 12, 13, 70])
def test_a_few_rows_against_many_give_the_bits_of_pdist(d, metric, isa):
    X = np.random.default_rng(d).standard_normal((1100, d)).round(1)
    X[5], X[6], X[7] = X[1000], 0, X[7] * 1e200
    square = fc.squareform(fc.pdist(X, metric))
    for few in (*range(9), 32, 33):
        expected = square[:few, 40:]
        np.testing.assert_array_equal(fc.cdist(X[:few], X[40:], metric), expected)
        np.testing.assert_array_equal(fc.cdist(X[40:], X[:few], metric), expected.T)
        if metric != "euclidean":  # whose distances near 1e200 are beyond float32
            narrow = fc.cdist(X[40:], X[:few], metric, dtype=np.float32)
            np.testing.assert_array_equal(narrow, expected.T.astype(np.float32))


def test_threads_share_one_query():
    X = np.random.default_rng(0).standard_normal((30_001, 40))
    expected = 1 - X @ X[:2].T / np.outer(*(np.linalg.norm(A, axis=1) for A in (X, X[:2])))
    np.testing.assert_allclose(fc.cdist(X, X[:2], "cosine", n_threads=3), expected, atol=1e-14)


@pytest.mark.parametrize("d", [30, 260, 2000])
def test_small_cosine_distances_keep_twelve_digits(d):
    X = np.random.default_rng(50217).standard_normal((1008, d)).cumsum(axis=0)
    units = X / np.linalg.norm(X, axis=1, keepdims=True)
    expected = fc.pdist(units, "sqeuclidean") / 2  # which does not cancel
    np.testing.assert_allclose(fc.pdist(X, "cosine"), expected, rtol=6e-13)


@pytest.mark.parametrize(
    ("rows", "metric", "keywords", "expected"),
    [
        ([0, 1.2345e-160], "euclidean", {"w": [1e190]}, 1.2345e-65),
        ([0, 1.2345e-106], "minkowski", {"w": [1e180], "p": 3}, 1.2345e-46),
        ([0, 1.2345e-160], "seuclidean", {"V": [1e-190]}, 1.2345e-65),
        ([0, 1.2345e-160, 1e-90], "seuclidean", {}, 1.2345e-70 * 3**0.5),
        ([-1e308, 1e308], "seuclidean", {"V": [1e190]}, 2e213),
    ],
)
def test_weights_bring_extreme_terms_into_range(rows, metric, keywords, expected, isa):
    distances = fc.pdist(np.reshape(rows, (-1, 1)), metric, **keywords)
    np.testing.assert_allclose(distances[0], expected, rtol=1e-12)
