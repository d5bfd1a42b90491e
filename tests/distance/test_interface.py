import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance as scipy

import fastclust as fc
from fastclust import _input
from fastclust._bindings import core

X = np.random.default_rng(0).integers(0, 9, (45, 4))
EXPECTED = scipy.pdist(X)


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda a, t=t: a.astype(t) for t in ("u1", "i2", ">f8", "f2", "f4", "g", object)),
        np.asfortranarray,
        np.ma.masked_array,
        np.ndarray.tolist,
        lambda a: np.repeat(a, 2, axis=1).astype(float)[:, ::2],
        lambda a: unaligned(a.astype(float)),
        pd.DataFrame,
        lambda a: pd.DataFrame(a, columns=list("aabb")).astype("Int64"),
        lambda a: pl.DataFrame(a),
        lambda a: pa.table(dict(zip("abcd", a.T, strict=True))),
    ],
)
def test_every_form_of_observations(convert):
    assert_array_equal(fc.pdist(convert(X)), EXPECTED)
    assert_array_equal(fc.linkage(convert(X), "ward"), fc.linkage(EXPECTED, "ward"))


@pytest.mark.parametrize(
    "table",
    [
        np.ma.masked_equal([[0, -1], [3, 1]], -1),
        [[0, None], [3, 1]],
        pd.DataFrame({"a": [0, 3], "b": pd.array([None, True], "boolean")}),
        pl.DataFrame({"a": [0, 3], "b": [None, 1]}),
        pl.DataFrame({"a": [0, 3], "b": [None, True]}),
    ],
)
def test_every_form_of_missing(table):
    assert np.isnan(fc.pdist(table)).all()
    assert_allclose(fc.pdist(table, nan_policy="omit"), [18**0.5])
    with pytest.raises(ValueError, match=r"row 0, column (1|'b') is missing"):
        fc.pdist(table, nan_policy="raise")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_writes_to_a_memory_map(dtype, tmp_path, isa):
    rows = np.random.default_rng(0).random((1300, 3))
    out = np.memmap(tmp_path / "y", dtype, "w+", shape=1300 * 1299 // 2)
    assert fc.pdist(rows, out=out, dtype=dtype, n_threads=3) is out
    assert_array_equal(out, scipy.pdist(rows).astype(dtype))
    assert_array_equal(fc.cdist(rows, rows, dtype=dtype), scipy.cdist(rows, rows).astype(dtype))


def test_out_may_overlap_the_input():
    square = np.random.default_rng(0).random((70, 70))
    expected = scipy.cdist(square, square)
    assert_array_equal(fc.cdist(square, square, out=square), expected)


def test_callables():
    assert_allclose(fc.pdist(X, scipy.minkowski, p=3), fc.pdist(X, "minkowski", p=3))
    assert_allclose(fc.pdist(X, scipy.mahalanobis), fc.pdist(X, "mahalanobis"))
    assert_array_equal(fc.pdist(X.astype("u1"), scipy.euclidean), EXPECTED)
    assert_allclose(
        fc.pdist(X, scipy.correlation, centered=False), fc.pdist(X, "cosine"), 0, 1e-14
    )
    words = [["a"], ["bcd"], ["ef"]]
    assert_array_equal(
        fc.cdist(words[:1], words, lambda u, v: len(v[0]) - len(u[0])), [[0, 2, 1]]
    )


COLLINEAR = pd.DataFrame({"x": [1, 2, 4, 7.0], "z": [5, 1, 0, 3], "y": [0.1, 0.2, 0.4, 0.7]})


@pytest.mark.parametrize(
    ("data", "keywords", "error", "message"),
    [
        (X, {"w": (4, -9, 1, 1)}, ValueError, r"w\[1\] is -9"),
        (X, {"w": (1, 1)}, ValueError, r"shape \(4,\)"),
        (X, {"p": 3}, TypeError, "keyword argument 'p'.*euclidean takes w"),
        (X, {"metric": "minkowski", "p": 0}, ValueError, "greater than 0"),
        (X, {"metric": "euclidian"}, ValueError, "Unknown Distance Metric"),
        (X, {"metric": 3}, TypeError, "a name or a function"),
        (X, {"nan_policy": "skip"}, ValueError, "nan_policy"),
        (X, {"out": np.empty(3)}, ValueError, "incorrect shape"),
        (X, {"out": np.empty(990, "f4")}, ValueError, "type float64"),
        (X, {"out": np.empty(1980)[::2]}, ValueError, "contiguous"),
        (X, {"dtype": int}, ValueError, "float64 or float32"),
        (X, {"n_threads": 0}, ValueError, "n_threads"),
        (X, {"progress": "yes"}, TypeError, "progress"),
        (X[0], {}, ValueError, "reshape"),
        (X * 1j, {}, TypeError, "complex"),
        (pd.DataFrame({"a": [1, 2], "town": ["x", "y"]}), {}, ValueError, "'town'.*gower"),
        (pl.DataFrame({"a": [1, 2], "town": ["1", "2"]}), {}, ValueError, "'town'.*as text"),
        (COLLINEAR, {"metric": "mahalanobis"}, ValueError, r"\['x', 'y'\] are collinear"),
        (COLLINEAR.assign(y=0.1), {"metric": "mahal"}, ValueError, r"\['y'\] are constant"),
        (COLLINEAR.assign(y=0.1), {"metric": "se"}, ValueError, r"\['y'\] are constant"),
        (COLLINEAR[:3], {"metric": "mahalanobis"}, ValueError, "too small"),
    ],
)
def test_errors(data, keywords, error, message):
    with pytest.raises(error, match=message):
        fc.pdist(data, **keywords)


@pytest.mark.parametrize("dtype", [bool, "i2", "f4", "f8", "g"])
def test_squareform_round_trip(dtype):
    for n in (*range(1, 36), 129, 900):
        y = np.random.default_rng(n).integers(0, 99, n * (n - 1) // 2).astype(dtype)
        square = fc.squareform(y)
        assert_array_equal(square, scipy.squareform(y), strict=True)
        assert_array_equal(fc.squareform(square), y, strict=True)


def test_squareform_checks():
    assert_array_equal(fc.squareform([[0, 0.3], [0.1 + 0.2, 0]]), [0.3])
    assert_array_equal(fc.squareform([[5, 1], [2, 5]], checks=False), [1])
    square = scipy.squareform(scipy.pdist(np.arange(200.0)[:, None]))
    square[170, 90] += 1e-6
    with pytest.raises(ValueError, match=r"symmetric.*\(90, 170\)"):
        fc.squareform(square)
    with pytest.raises(ValueError, match="diagonal"):
        fc.squareform([[1, 2], [2, 0]])
    for bad, force in (
        ([1, 2], "no"),
        ([1], "tovector"),
        ([[0]], "tomatrix"),
        ([[0, 1]], "no"),
    ):
        with pytest.raises(ValueError, match="condensed vector"):
            fc.squareform(bad, force)


@pytest.mark.parametrize("n", [46_342, 65_537, 92_683])
def test_indexes_are_64_bit(n):
    assert core.condensed_index(n, n - 2, n - 1) == n * (n - 1) // 2 - 1


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_a_series_of_weights_goes_by_its_labels(metric):
    frame = pd.DataFrame({"nnz": [0, 1, 5.0], "column_names": [0, 10, 30.0]})
    w = pd.Series({"column_names": 0.0, "nnz": 1.0})
    assert_array_equal(fc.pdist(frame, metric, w=w), fc.pdist(frame[["nnz"]], metric))


@pytest.mark.parametrize("dtype", [float, "Int64", str])
def test_mismatches_go_by_column_name(dtype):
    frame = pd.DataFrame(X, columns=list("abcd")).astype(dtype)
    assert_array_equal(
        fc.cdist(frame, frame[list("dcab")], "hamming"), fc.cdist(X, X, "hamming")
    )


def test_squareform_accepts_the_rounding_of_one_minus_a_similarity():
    D = 1 - np.corrcoef(np.random.default_rng(7).random((6, 50)) + 2 * np.arange(50))
    assert_array_equal(fc.squareform(D), D[np.triu_indices(6, 1)])


@pytest.mark.parametrize(
    "call",
    [
        *(lambda A, m=m: fc.cdist(A, A[:2], m) for m in ("se", "mahal", "js", "gower", "co")),
        lambda A: fc.cdist(np.ma.masked_less(A, 0.1), A[:2]),
        lambda A: fc.squareform(A.reshape(2200, 2200).T, checks=False),
        fc.scale,
        fc.mahalanobis_scores,
    ],
)
def test_temporaries_are_checked_against_memory(call, monkeypatch):
    monkeypatch.setattr(fc._runtime, "available_memory", lambda: 35e6)
    with pytest.raises(MemoryError, match="MB of memory"):
        call(np.random.default_rng(0).random((121_000, 40)))


def test_bfloat16_is_read_as_one_array():
    narrow = X.astype(pytest.importorskip("ml_dtypes").bfloat16)
    assert _input.plain_array(narrow).dtype == np.float32  # and not value by value
    assert_array_equal(fc.pdist(narrow), fc.pdist(narrow.astype(float)))


def test_whitening_so_wide_that_lapack_runs_on_its_own_thread():
    white = fc.scale(np.random.default_rng(0).normal(size=(700, 610)), "whiten")
    np.testing.assert_allclose(np.cov(white.T), np.eye(610), 0, 1e-10)
