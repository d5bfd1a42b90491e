"""The two engines that keep a matrix, each forced."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial import distance

import fastclust as fc
from engines import forcing, watching
from long_calls import CALLS

REDUCIBLE = ["complete", "average", "weighted", "ward"]


def link(engine, y, method, **options):
    with forcing(engine), watching() as finished:
        Z = fc.linkage(y, method, **options)
    assert finished == [engine]
    return Z


@pytest.mark.parametrize("method", REDUCIBLE)
def test_rounds_give_scipys_tree(method, isa):
    for n in [*range(2, 35), 500]:
        X = np.random.default_rng(n).random((n, 2))
        y = distance.pdist(X)
        expected = hierarchy.linkage(y, method)
        assert_allclose(link("matrix rounds", y, method), expected, rtol=1e-12)
        assert_array_equal(y, distance.pdist(X))


@pytest.mark.parametrize("rows", [[0, 1, 2, 9], [0, 1, 5, 6]], ids=["neighbours", "heights"])
def test_rounds_give_up_at_a_tie(rows):
    with pytest.raises(ValueError, match="cannot do"):
        link("matrix rounds", distance.pdist(np.c_[rows]), "average")


@pytest.mark.parametrize("method", [*REDUCIBLE, "centroid", "median"])
@pytest.mark.parametrize("n", [60, 2100], ids=["square", "rows"])
def test_the_matrix_gives_scipys_bits_under_ties(method, n):
    X = np.random.default_rng(n).integers(9, size=(n, 4))
    y = distance.pdist(X)
    expected = hierarchy.linkage(y, method)
    assert_array_equal(link("matrix", X, method), expected)
    assert_array_equal(link("matrix", y, method, preserve_input=False), expected)


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        ("matrix, wide", "matrix"),
        ("matrix, tied", "matrix"),
        ("in place", "matrix"),
        ("median", "matrix"),
        ("rule", "matrix"),
    ],
)
def test_the_plan_chooses_them_for_the_long_calls(name, engine):
    with watching() as finished:
        CALLS[name](np.random.default_rng(0).normal(size=(2200, 24)))
    assert finished == [engine]
