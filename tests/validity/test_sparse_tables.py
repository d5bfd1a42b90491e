"""Functions that describe or label sparse rows give the dense rows' results, in little memory."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastclust as fc
from fastclust.partition import _nearest

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 12)) * (rng.random((60, 12)) < np.linspace(0, 1.1, 12))
X[:, 10] = 0.1
X[:, 11] += 1000
LABELS = np.append(np.arange(59) % 4 - 1, 7)
GAPS = np.where(rng.random(X.shape) < 0.1, np.nan, X)
GAPS[LABELS == 0, 3] = GAPS[:, 4] = np.nan


def assert_same_table(found, expected):
    assert found.dtype.names == expected.dtype.names
    for name in found.dtype.names:
        if found[name].dtype.kind == "f":
            assert_allclose(found[name], expected[name], rtol=1e-9, err_msg=name)
        else:
            assert_array_equal(found[name], expected[name], err_msg=name)


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize(
    ("table", "options"),
    [
        (X, {}),
        (X * 1e200, {"metric": "cityblock"}),
        (X > 0.5, {"metric": "jaccard"}),
        (GAPS, {"distances": False}),
        (X.round().astype(int), {"metric": "euclidean", "kinds": {6: "nominal"}}),
    ],
)
def test_profile(table, options, layout):
    tables = (sparse.coo_array(table), table)
    assert_same_table(*(fc.profile(each, LABELS, layout=layout, **options) for each in tables))


@pytest.mark.parametrize("by", ["std", "range", "max"])
@pytest.mark.parametrize("table", [X, GAPS, X * 1e300, X > 0, X.round().astype(int)])
def test_scale(table, by):
    rows = sparse.csc_matrix(table)
    for like in (None, sparse.csr_array(X[:30]), X[:30]):
        expected = fc.scale(table, by, center=False, like=None if like is None else X[:30])
        found = fc.scale(rows, by, center=False, like=like)
        assert (found.format, found.nnz) == ("csr", rows.nnz)
        assert_allclose(np.nan_to_num(found.toarray()), np.nan_to_num(expected), rtol=1e-12)
    assert_array_equal(rows.toarray(), table)
    assert_allclose(fc.scale(X, by, like=sparse.csr_array(X)), fc.scale(X, by), atol=1e-11)


def test_scale_shifts_no_sparse_column():
    rows = sparse.csr_array(X)
    for by in ("std", "range"):
        with pytest.raises(ValueError, match="pass center=False"):
            fc.scale(rows, by)
        assert_allclose(fc.pdist(fc.scale(rows, by, center=False)), fc.pdist(fc.scale(X, by)))
    counts = sparse.csr_array([[0, 4], [2, 0], [1, 1]])
    assert fc.scale(counts, "range").toarray().tolist() == [[0, 1], [1, 0], [0.5, 0.25]]
    with pytest.raises(ValueError, match=r"X.toarray\(\)"):
        fc.scale(rows, "whiten")
    with pytest.raises(ValueError, match="row 1, column 0 is inf"):
        fc.scale(sparse.csr_array([[0, 1], [np.inf, 0]]), "max")
    full = X[:, 5:10]
    white = fc.scale(full, "whiten", center=False)
    assert_allclose(white - white.mean(axis=0), fc.scale(full, "whiten"), atol=1e-12)
    assert not fc.scale(np.zeros((1, 5)), "whiten", center=False, like=full).any()


def labellers(rows, **options):
    labels = np.arange(len(rows)) % 3
    return [
        fc.pam(rows, 3, **options).predict,
        fc.hdbscan(rows, 3, **options).predict,
        lambda new: fc.assign(new, rows, labels, "single", **options),
        lambda new: fc.assign(new, rows, labels, "average", **options),
    ]


@pytest.mark.parametrize("metric", ["euclidean", "correlation", lambda u, v: abs(u - v).sum()])
def test_new_rows_in_blocks(monkeypatch, metric):
    monkeypatch.setattr(_nearest, "_BLOCK", 1)
    for label in labellers(X[:12], metric=metric):
        assert_array_equal(label(sparse.csc_array(X)), label(X))
        assert label(sparse.csr_array((0, 12))).shape == (0,)


@pytest.mark.parametrize("policy", ["propagate", "raise"])
def test_a_bad_new_row_is_numbered_within_the_whole(monkeypatch, policy):
    monkeypatch.setattr(_nearest, "_BLOCK", 1)
    new = X.copy()
    new[50, 2] = np.nan
    for label in labellers(X[:12], nan_policy=policy):
        with pytest.raises(ValueError, match="row 50"):
            label(sparse.csr_array(new))


def test_memory_follows_the_non_zeros():
    n, d = 10_000, 1000
    rows = sparse.csr_array((rng.random(n), (np.arange(n), rng.integers(d, size=n))), (n, d))
    calls = [
        lambda new: fc.scale(new, center=False),
        lambda new: fc.profile(new, np.arange(n) % 3, distances=False),
        *labellers(rows[:12].toarray()),
    ]
    for call in calls:
        tracemalloc.start()
        call(rows)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 8 * n * d / 3
