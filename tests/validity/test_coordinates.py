import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

import fastclust as fc
from fastclust.validity import _coordinates

rng = np.random.default_rng(0)
X = rng.random((500, 6)) * np.arange(1, 7)


def by_definition(y, count):
    squares = squareform(y) ** 2
    means = squares.mean(axis=0)
    values, vectors = np.linalg.eigh((means + means[:, None] - means.mean() - squares) / 2)
    top = np.maximum(values[::-1][:count], 0)
    return vectors[:, ::-1][:, :count] * np.sqrt(top), top / values.sum()


def assert_same(found, coordinates, explained):
    signs = np.where((found.coordinates * coordinates).sum(axis=0) < 0, -1, 1)
    assert_allclose(
        found.coordinates * signs, coordinates, atol=2e-7 * np.abs(coordinates).max()
    )
    assert_allclose(found.explained, explained, atol=1e-10)
    assert (found.coordinates[0] <= 0).all()


@pytest.mark.parametrize("case", range(2))
def test_equal_cmdscale_up_to_sign(from_r, case):
    r = from_r["cmdscale"][case]
    found = fc.principal_coordinates(from_r["tables"]["savings"], 3, r["metric"])
    assert_same(found, np.array(r["points"]), r["explained"])


@pytest.mark.parametrize("metric", ["euclidean", "seuclidean", "braycurtis", "cosine"])
def test_equal_the_definition_in_every_form(metric):
    y = pdist(X, metric)
    expected = by_definition(y, 3)
    for given, name in ((X, metric), (y, None), (squareform(y), "precomputed")):
        assert_same(fc.principal_coordinates(given, 3, name), *expected)


def test_every_instruction_set_and_thread_count(isa):
    serial, threaded = (
        fc.principal_coordinates(X, 2, "cityblock", n_threads=t) for t in (1, 3)
    )
    assert_array_equal(serial.coordinates, threaded.coordinates)
    assert_same(serial, *by_definition(pdist(X, "cityblock"), 2))


def test_a_flat_spectrum_converges_through_restarts(monkeypatch):
    monkeypatch.setattr(_coordinates, "_EXTRA_VECTORS", 2)
    y = rng.random(400 * 399 // 2).astype(
        np.float32
    )  # as many negative eigenvalues as positive
    assert_same(fc.principal_coordinates(y), *by_definition(y.astype(float), 2))


def test_mixed_columns_with_gaps():
    table = pd.DataFrame({"x": X[:500, 0], "c": rng.choice([*"abc"], 500), "z": X[:500, 1]})
    table.loc[::7, "x"] = np.nan
    expected = by_definition(fc.pdist(table, "gower"), 4)
    assert_same(fc.principal_coordinates(table, 4, "gower"), *expected)


@pytest.mark.parametrize("n", [*range(1, 7), 385, 500])
def test_points_are_recovered_and_further_axes_are_zero(n):
    rows = X[:n, :2]
    for given in (rows, np.pad(rows, [(0, 0), (0, 9)]), squareform(pdist(rows))):
        metric = "precomputed" if given.shape == (n, n) and given is not rows else "euclidean"
        found = fc.principal_coordinates(given, min(n, 4), metric)
        assert_allclose(pdist(found.coordinates), pdist(rows), atol=1e-8)
        assert not found.coordinates[:, 2:].any()
        assert_allclose(found.explained.sum(), n > 1)


def test_tied_axes_and_equal_rows():
    simplex = fc.principal_coordinates(np.ones(500 * 499 // 2), 3)
    assert_allclose(simplex.coordinates.T @ simplex.coordinates, np.eye(3) / 2, atol=1e-9)
    for metric in ("euclidean", "cityblock"):
        found = fc.principal_coordinates(np.ones((500, 2)), 2, metric)
        assert not found.coordinates.any()
        assert not found.explained.any()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_any_scale(unit, metric):
    plain, scaled = (fc.principal_coordinates(X[:50] * u, 2, metric) for u in (1, unit))
    assert_allclose(scaled.coordinates / unit, plain.coordinates, atol=1e-10)


def test_no_square_is_held():
    rows = rng.random((4000, 2))
    tracemalloc.start()
    fc.principal_coordinates(rows, 2, "sqeuclidean", n_threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000**2 / 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, 0), "between 1 and the 500 rows"),
        ((X, "gower"), "pass metric='gower'"),
        (([1, -1, 1],), "negative"),
        (([1, np.inf, 1],), "rows 0 and 2 is not finite"),
        ((np.r_[X, [[np.nan] * 6]],), "row 500, column 0 is missing"),
        ((np.r_[X, [[0] * 6]], 2, "cosine"), "row 500 is all zeros"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fc.principal_coordinates(*arguments)
