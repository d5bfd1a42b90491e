"""Narrow rows without copies, and models that only label new rows."""

import copy
import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

import fastclust as fc
from fastclust import _runtime
from fastclust._bindings import core
from fastclust.estimators import KMeans
from oracles import kmeans as oracle

DIGITS = load_digits().data
METRICS = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


@METRICS
@pytest.mark.parametrize("dtype", ["f4", "f2", "u1", "i1", "i2", "?"])
def test_narrow_rows_give_the_result_of_their_values(search, metric, dtype):
    X = DIGITS[:700].astype(dtype)
    fit = fc.kmeans(X, 40, metric=metric, max_iter=5, random_state=0)
    core.force_kmeans_kernel("exhaustive")
    wide = fc.kmeans(X.astype(float), 40, metric=metric, max_iter=5, random_state=0)
    core.force_kmeans_kernel(search)
    assert_array_equal(fit.centers, wide.centers)
    assert fit.inertia == wide.inertia
    assert_array_equal(fit.predict(X), wide.labels)


PEAK = """
import re, sys, pathlib, numpy as np, fastclust as fc
status = pathlib.Path("/proc/self/status")
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1])
X = np.load(sys.argv[1], mmap_mode="r")
X.max(), fc.kmeans(X[:99], 2)
before = peak()
for metric in ("euclidean", "cosine"):
    fc.kmeans(X, 33, metric=metric, max_iter=1, n_threads=1).predict(X, n_threads=1)
print((peak() - before) / X.size)
"""


@pytest.mark.unsanitized
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_memory_map_costs_about_a_byte_a_value(tmp_path):
    X = np.tile(DIGITS.astype(np.uint8), (30, 8))
    np.save(tmp_path / "rows.npy", X)
    output = subprocess.check_output([sys.executable, "-c", PEAK, tmp_path / "rows.npy"])
    assert float(output) < 2.5


def test_rows_whose_byte_copies_do_not_fit(monkeypatch):
    X = np.tile(DIGITS.astype(np.uint8), (8, 8))
    options = {"max_iter": 2, "random_state": 0, "n_threads": 1}
    expected = fc.kmeans(X, 33, **options)
    monkeypatch.setattr(_runtime, "available_memory", lambda: X.size // 2)
    previous = core.check_memory_above(0)
    try:
        assert_array_equal(fc.kmeans(X, 33, **options).centers, expected.centers)
    finally:
        core.check_memory_above(previous)


@pytest.mark.parametrize("search", ["floats", "bytes"], indirect=True)
def test_rows_whose_bounds_do_not_fit(monkeypatch, search):
    X = np.random.default_rng(0).integers(0, 256, (30_000, 32), dtype=np.uint8)
    options = {"init": X[:900], "max_iter": 2, "n_threads": 1}
    expected = fc.kmeans(X, 900, **options)
    memory = core.bounds_size(*X.shape, 900) // 2
    monkeypatch.setattr(_runtime, "available_memory", lambda: memory)
    previous = core.check_memory_above(0)
    try:
        assert_array_equal(fc.kmeans(X, 900, **options).centers, expected.centers)
    finally:
        core.check_memory_above(previous)


def test_groups_too_tight_for_bytes_get_the_same_labels():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2, 64))[rng.integers(2, size=3000)] + 1e-3 * rng.random((3000, 64))
    fit = fc.kmeans(X, 100, max_iter=3, random_state=0)
    assert_array_equal(fit.labels, fc.cdist(X, fit.centers, "sqeuclidean").argmin(axis=1))
    assert_array_equal(fit.predict(X), fit.labels)


@METRICS
def test_a_model_from_centres_is_the_fit_without_its_labels(metric):
    fit = fc.kmeans(DIGITS, 10, metric=metric, random_state=0)
    model = pickle.loads(pickle.dumps(fc.KMeansResult.from_centers(fit.centers, metric=metric)))
    assert_array_equal(model.centers, fit.centers)
    assert_array_equal(model.predict(DIGITS), fit.labels)
    assert_array_equal(model.distances(DIGITS), fc.cdist(DIGITS, fit.centers, metric))
    assert model.distances(DIGITS[:0]).shape == (0, 10)
    assert len(model.labels) == 0


def test_distances_of_more_rows_than_a_block():
    X = np.tile(DIGITS.astype(np.uint8), (10, 1))
    model = fc.KMeansResult.from_centers(DIGITS[:3])
    assert_array_equal(model.distances(X), fc.cdist(X, DIGITS[:3]))


def test_centres_are_directions_under_cosine_and_keep_their_names():
    model = fc.KMeansResult.from_centers(pd.DataFrame({"a": [9, 0], "b": [0, 0.5]}), "cosine")
    new = pd.DataFrame({"b": [3, 4], "a": [4, 3]})
    assert model.predict(new).tolist() == [0, 1]
    assert_allclose(model.distances(new), [[0.2, 0.4], [0.4, 0.2]])


@pytest.mark.parametrize(
    ("centres", "metric", "message"),
    [
        ([[0, np.nan]], "euclidean", "row 0, column 1 is missing"),
        ([[1, 1], [0, 0]], "cosine", "row 1 of centers is all zeros"),
        (np.empty((0, 2)), "euclidean", "needs a row and a column"),
        ([[1]], "cityblock", "metric must be"),
    ],
)
def test_bad_centres(centres, metric, message):
    with pytest.raises(ValueError, match=message):
        fc.KMeansResult.from_centers(centres, metric)


@pytest.mark.parametrize("unit", [1, 2.0**-90, 2.0**-560, 2.0**560])
def test_one_row_against_many_centres(isa, unit):
    centres = np.vstack([DIGITS[:300], DIGITS[:20]]) + 0.1
    new = np.vstack([DIGITS[10:30], DIGITS[900:920], (DIGITS[:20] + DIGITS[20:40]) / 2]) + 0.1
    served = fc.KMeansResult.from_centers(centres * unit)
    editable = dataclasses.replace(served, centers=centres * unit)
    for model in (served, editable):
        labels = [model.predict(row[None] * unit)[0] for row in new]
        assert_array_equal(labels, oracle.nearest(new, centres))
        with pytest.raises(ValueError, match="row 0, column 0 is missing"):
            model.predict(np.full((1, 64), np.nan))
    editable.centers[-1, -1] = np.nan
    with pytest.raises(ValueError, match="centres must be finite"):
        editable.predict(new[:1] * unit)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_served_centres_take_rows_of_any_number_and_size(search, dtype):
    centres = 1e6 + DIGITS[:70] / 3
    model = fc.KMeansResult.from_centers(centres)
    new = np.vstack([1e6 + DIGITS / 3, DIGITS[:2], 1e30 * DIGITS[:2]]).astype(dtype)
    for rows in (new[:1], new[:65], new[:-2], new):
        assert_array_equal(model.predict(rows), oracle.nearest(rows, centres))
    with pytest.raises(ValueError, match="expected 64 columns, got 3"):
        model.predict(new[:, :3])


def test_served_centres_are_a_copy_that_cannot_go_stale():
    centres = DIGITS[:70].copy()
    model = fc.KMeansResult.from_centers(centres)
    centres[:] = 0
    for served in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert served.predict(DIGITS[5:6]) == 5
        with pytest.raises(ValueError, match="read-only"):
            served.centers[0] = 0


def test_the_estimator_labels_one_row_by_its_unrounded_centres():
    X = (1e6 + DIGITS[:900]).astype(np.float32)
    model = KMeans(300, random_state=0).fit(X)
    new = (1e6 + DIGITS[900:1200]).astype(np.float32)
    assert_array_equal([model.predict(row[None])[0] for row in new], model.predict(new))


@pytest.mark.parametrize("d", [1, 31, 32, 100, 1000])
def test_one_row_sees_edits_and_near_ties_in_float32_centres(isa, d):
    random = np.random.default_rng(d)
    k = 4 + 20_000 // d
    model = KMeans(2, random_state=0).fit(random.random((9, d), dtype=np.float32))
    model.cluster_centers_ = centres = random.normal(size=(k, d)).astype(np.float32)
    shares = 0.5 + np.outer([-1, 1], np.logspace(-9, -1, 17)).reshape(-1, 1)
    new = shares * centres[1] + (1 - shares) * centres[-1]
    for _ in range(2):
        labels = [model.predict(row[None])[0] for row in new]
        assert_array_equal(labels, oracle.nearest(new, centres.astype(np.float64)))
        centres[:] = centres[::-1].copy()
    with core.Job() as job:
        assert core.label_few_rows(job, core.Dataset(centres[:2]), centres).tolist() == [0, 1]


def test_replaced_centres_are_directions_under_cosine():
    model = KMeans(2, metric="cosine", random_state=0).fit([[1, 0.1], [0.1, 1]])
    model.cluster_centers_ = np.array([[10, 0], [0.6, 0.8]])
    assert model.predict([[1, 0]]).tolist() == [0]
    assert model.score([[1, 0]]) == 0


def test_distances_number_a_bad_row_within_the_whole():
    X = np.tile(DIGITS.astype(np.float32), (10, 1))
    X[17_000, 3] = np.nan
    with pytest.raises(ValueError, match="row 17000, column 3 is missing"):
        fc.KMeansResult.from_centers(DIGITS[:3]).distances(X)


def test_the_estimator_under_cosine():
    fit = fc.kmeans(DIGITS, 10, metric="cosine", random_state=0)
    model = KMeans(10, metric="cosine", random_state=0).fit(DIGITS.astype(np.uint8))
    assert_array_equal(model.predict(3 * DIGITS), fit.labels)
    assert_array_equal(model.transform(DIGITS), fit.distances(DIGITS))
    assert model.score(DIGITS) == pytest.approx(-fit.inertia)
