"""scale, group_distances, mahalanobis_scores and check_dissimilarity."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import fastclust as fc

X = np.random.default_rng(0).standard_normal((60, 3)) @ [[3, 1, 0], [0, 2, 1], [1, 0, 90]] + 5


def test_scale_definitions():
    assert_allclose(fc.scale(X), (X - X.mean(0)) / X.std(0, ddof=1))
    assert_allclose(fc.scale(X * 1e200, ddof=0), (X - X.mean(0)) / X.std(0))
    assert_allclose(fc.scale(X, "range"), (X - X.min(0)) / np.ptp(X, axis=0))
    assert_allclose(fc.scale(X, "max"), X / np.abs(X).max(0))
    assert_allclose(np.cov(fc.scale(X, "whiten").T), np.eye(3), atol=1e-12)
    assert_array_equal(
        fc.scale([[0.1, 1], [0.1, None], [0.1, 3]], ddof=0), [[0, -1], [0, np.nan], [0, 1]]
    )


@pytest.mark.parametrize("by", ["std", "range", "max", "whiten"])
def test_scale_like_another_table(by):
    assert_array_equal(fc.scale(X[:1], by, like=X), fc.scale(X, by)[:1])
    frame = pd.DataFrame(X, columns=list("abc"))
    shuffled = fc.scale(frame[5:9][list("cab")], by, like=frame)
    pd.testing.assert_frame_equal(shuffled[list("abc")], fc.scale(frame, by)[5:9])


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_stays_a_frame(library):
    columns = {"age": [20, None, 40], "town": ["x", "y", "x"], "smoker": [True, False, True]}
    frame = library.DataFrame(columns)
    assert fc.scale(frame, "range").equals(
        library.DataFrame(columns | {"age": [0.0, None, 1.0]})
    )
    assert frame.equals(library.DataFrame(columns))


def test_scale_errors():
    assert_allclose(fc.scale([[1e308], [-1e308], [0]]), [[1], [-1], [0]])
    with pytest.raises(ValueError, match="ddof"):
        fc.pdist(X, "seuclidean", ddof=60)
    with pytest.raises(ValueError, match="by must be"):
        fc.scale(X, "mad")
    with pytest.raises(ValueError, match="row 1, column 'a' is inf"):
        fc.scale(pd.DataFrame({"a": [0, np.inf]}))


@pytest.mark.parametrize("ddof", [0, 1])
def test_mahalanobis_scores(ddof):
    gaps = X - X.mean(0)
    squares = np.einsum("ij,jk,ik->i", gaps, np.linalg.inv(np.cov(X.T, ddof=ddof)), gaps)
    assert_allclose(fc.mahalanobis_scores(X, ddof=ddof), np.sqrt(squares))
    assert fc.mahalanobis_scores(np.vstack([X, [5, 15, 5]])).argmax() == 60


def test_group_distances():
    labels = ["b", "a", "c", "a", -1] * 12
    groups = [X[[label == name for label in labels]] for name in "abc"]
    plain, pooled = [], []
    for a, b in combinations(groups, 2):
        gap = a.mean(0) - b.mean(0)
        S = ((len(a) - 1) * np.cov(a.T) + (len(b) - 1) * np.cov(b.T)) / (len(a) + len(b) - 2)
        plain.append(np.linalg.norm(gap))
        pooled.append(np.sqrt(gap @ np.linalg.solve(S, gap)))
    assert_allclose(fc.group_distances(X, labels), plain)
    assert_allclose(fc.group_distances(X, labels, "mahalanobis"), pooled)
    with pytest.raises(ValueError, match=r"groups 'a' and 'b'.*collinear"):
        fc.group_distances(np.c_[X, 2 * X[:, 0]], labels, "mahalanobis")


def test_kinds_of_dissimilarity():
    y = fc.pdist(X)
    euclidean = fc.check_dissimilarity(y)
    assert (euclidean.kind, euclidean.euclidean) == ("metric", True)
    assert fc.check_dissimilarity(y**2).kind == "dissimilarity"
    assert fc.check_dissimilarity([0, 1, 1]).witnesses == {"separable": (0, 1)}
    assert fc.check_dissimilarity([[0, 1], [2, 0]]).kind == "none"
    tree = fc.check_dissimilarity(hierarchy.cophenet(hierarchy.average(y)))
    assert (tree.kind, tree.triangle, tree.witnesses) == ("ultrametric", True, {})
    star = fc.check_dissimilarity([1, 1, 1, 2, 2, 2])  # a metric that no points realise
    assert (star.kind, star.euclidean) == ("metric", False)
    assert np.linalg.eigvalsh(fc.squareform(y))[0] < 0  # D itself is never semidefinite


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_breaks_no_axiom(dtype):
    on_a_line = np.random.default_rng(0).random((300, 1)) * [0.1, 0.7]
    result = fc.check_dissimilarity(fc.pdist(on_a_line, dtype=dtype))
    assert (result.kind, result.euclidean) == ("metric", True)


@given(st.integers(1, 5).flatmap(lambda n: arrays(int, (n, n), elements=st.integers(-1, 4))))
def test_axioms_by_brute_force(D):
    faults = {
        "nonnegative": lambda i, j, k=0: D[i, j] < 0,
        "separable": lambda i, j, k=0: (D[i, j] == 0) != (i == j),
        "symmetric": lambda i, j, k=0: D[i, j] != D[j, i],
        "triangle": lambda i, j, k: D[i, j] > D[i, k] + D[k, j],
        "ultrametric": lambda i, j, k: D[i, j] > max(D[i, k], D[k, j]),
    }
    result = fc.check_dissimilarity(D)
    for axiom, fails in faults.items():
        holds = not any(fails(*triple) for triple in product(range(len(D)), repeat=3))
        assert getattr(result, axiom) == holds
        assert holds or fails(*result.witnesses[axiom])


def test_labels_that_cannot_be_read_by_position():
    with pytest.raises(TypeError, match="one column"):
        fc.group_distances(X[:2], pd.DataFrame({"a": [0, 0], "b": [0, 0]}))
    with pytest.raises(ValueError, match="label of row 1 is missing"):
        fc.group_distances(X[:3], np.ma.masked_equal([0, 9, 1], 9))


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("names", ["abc", "aab", [2, 0, 1], [("a", 1), ("a", 2), ("b", 1)]])
def test_scale_keeps_all_of_a_pandas_frame_but_its_numbers(names, mixed):
    last = ["x", "y", "z"] if mixed else np.array([0, 5, 10], np.uint8)
    frame = pd.DataFrame({0: [1, 3, 5], 1: np.float32([8, 0, 4]), 2: last}, index=[7, 7, 1])
    frame.columns, frame.attrs = pd.Index(list(names)), {"source": "survey"}
    before = frame.copy()
    scaled = fc.scale(frame, "range")
    pd.testing.assert_frame_equal(frame, before)
    assert scaled.index.equals(frame.index)
    assert scaled.columns.equals(frame.columns)
    assert scaled.attrs == frame.attrs
    assert scaled.to_numpy().T.tolist() == [
        [0, 0.5, 1],
        [1, 0, 0.5],
        last if mixed else [0, 0.5, 1],
    ]


@pytest.mark.parametrize("by", ["std", "range", "max"])
def test_scale_leaves_its_input_alone_in_every_layout(by):
    X = np.random.default_rng(0).integers(-9, 9, (2100, 19)).astype(float)
    expected = {
        "std": (X - X.mean(0)) / X.std(0, ddof=1),
        "range": (X - X.min(0)) / np.ptp(X, 0),
        "max": X / np.abs(X).max(0),
    }[by]
    for rows in X.copy(), np.asfortranarray(X), X.astype("f4"), pd.DataFrame(X):
        for like in None, rows, X:
            np.testing.assert_allclose(fc.scale(rows, by, like=like), expected, atol=1e-13)
            np.testing.assert_array_equal(rows, X)
