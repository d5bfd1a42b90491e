import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from oracles import tree as oracle

FROM_R = json.loads((Path(__file__).parents[1] / "fixtures" / "diana.json").read_text())


def distances(kind, n, seed=0):
    rng = np.random.default_rng(seed)
    pairs = n * (n - 1) // 2
    match kind:
        case "gaussian":
            return fc.pdist(rng.standard_normal((n, 3)))
        case "duplicates":
            return fc.pdist(rng.integers(0, 4, (n, 2)) / 10)
        case "hamming":
            return fc.pdist(rng.integers(0, 2, (n, 7)), "hamming")
        case "sparse":
            return fc.pdist(rng.random((n, 150)) < 0.01, "jaccard")
        case "equal":
            return np.full(pairs, 0.1)
        case "false twins":
            return rng.integers(0, 3, pairs) / 10
        case "negative":
            return -rng.integers(1, 9, pairs) / 10
        case "scales":
            return fc.pdist(rng.random((n, 2)) * 1e6 ** rng.integers(-8, 8, (n, 1)))
        case "counts":
            return fc.pdist(np.c_[np.arange(n), np.arange(n) % 3], "mismatches")
        case "counts but one":
            return np.r_[distances("counts", n)[:-1], 2 - 2.0**-52]
        case "thirds":
            return distances("counts", n) / 3
        case "subnormal":
            return rng.integers(0, 9, pairs) * 5e-324


KINDS = [
    "gaussian",
    "duplicates",
    "hamming",
    "sparse",
    "equal",
    "false twins",
    "negative",
    "scales",
    "counts",
    "counts but one",
    "thirds",
    "subnormal",
]


@pytest.mark.parametrize("kind", KINDS)
def test_equals_the_definition(kind, isa):
    for n in (*range(2, 20), 33, 70, 150):
        y = distances(kind, n, seed=n)
        assert_array_equal(fc.diana(y), oracle.diana(fc.squareform(y)))


@given(
    st.lists(st.sampled_from([0, 0.1, 0.2, 0.3, 1, 1e-200, 1e200]), min_size=28, max_size=28)
)
def test_any_dissimilarity(y):
    assert_array_equal(fc.diana(y), oracle.diana(fc.squareform(y)))


@pytest.mark.parametrize(
    "case", FROM_R, ids=lambda case: f"{case['metric']}{len(case['order'])}"
)
def test_equals_r(case):
    X = np.reshape(case["tenths"], (-1, case["columns"])) / 10
    metric = case["metric"].replace("manhattan", "cityblock")
    Z = fc.diana(X, metric)
    ours = fc.squareform(fc.cophenet(Z))[np.ix_(case["order"], case["order"])]
    for i in range(len(X)):
        assert_allclose(ours[i, i + 1 :], np.maximum.accumulate(case["height"][i:]), 1e-14)
    assert_allclose(fc.structure_coefficient(Z), case["dc"], atol=1e-14)
    assert_allclose(
        fc.structure_coefficient(fc.linkage(X, metric=metric)), case["ac"], atol=1e-14
    )


def test_four_points():
    Z = fc.diana([[0], [2], [10], [13]])
    assert_array_equal(Z, [[0, 1, 2, 2], [2, 3, 3, 2], [4, 5, 13, 4]])
    assert round(fc.structure_coefficient(Z), 4) == 0.8077


def test_heights_are_diameters():
    y = distances("gaussian", 80)
    Z, D = fc.diana(y), fc.squareform(y)
    assert_array_equal(
        Z[:, 2], [D[np.ix_(rows, rows)].max() for rows in oracle.members(Z)[80:]]
    )


@pytest.mark.parametrize("d", [3, 40])
def test_every_form_of_input_gives_one_tree(d):
    X = np.random.default_rng(d).integers(0, 4, (120, d))
    y = fc.pdist(X, "cityblock")
    Z = oracle.diana(fc.squareform(y))
    assert_array_equal(fc.diana(X, "minkowski", p=1), Z)
    assert_array_equal(fc.diana(y.astype(np.float32)), Z)
    assert_array_equal(fc.diana(fc.squareform(y), "precomputed"), Z)
    assert_array_equal(fc.diana(X, lambda u, v: np.abs(u - v).sum()), Z)


def test_the_same_bits_on_any_threads():
    X = np.random.default_rng(0).integers(0, 12, (5000, 3)) / 10
    Z, y = fc.diana(X, n_threads=1), fc.pdist(X)
    for n_threads in (2, 3, 8):
        assert_array_equal(fc.diana(X, n_threads=n_threads), Z)
        assert_array_equal(fc.diana(y, n_threads=n_threads), Z)


def test_one_row_and_none():
    assert fc.diana([[1.0, 2.0]]).shape == (0, 4)
    with pytest.raises(ValueError, match="empty"):
        fc.diana(np.empty((0, 2)))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, np.nan, 2], "rows 0 and 2"),
        ([1, 2, -np.inf], "rows 1 and 2"),
        ([np.nan], "rows 0 and 1"),
        ([[0, 1], [2, np.nan], [3, 3]], "row 1, column 1 is missing"),
        ([1e308, 1e308, 1.5e308], "overflows"),
        ([1, 2], "length 2"),
    ],
)
def test_bad_distances(y, message):
    with pytest.raises(ValueError, match=message):
        fc.diana(y)
