"""The engines with free ties, on every index, against SciPy and against the definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import fastclust as fc
from awkward import KINDS, awkward, small_tables
from engines import METHODS_ON_INDEXES, PRUNING_INDEXES, forcing, watching_indexes
from fastclust._bindings import core
from oracles.vector import assert_merges_are_smallest

ROWS = {
    "single": "boruvka",
    "complete": "centroid rounds",
    "average": "centroid rounds",
    "ward": "centroid rounds",
    "centroid": "centroid pairs",
    "median": "centroid pairs",
}
every_engine = pytest.mark.parametrize(("method", "index"), METHODS_ON_INDEXES)


def metric_for(method):
    return "sqeuclidean" if method == "average" else "euclidean"


def engine(X, method, index, n_threads=None):
    """The engine's own tree, with no other to fall back on."""
    with forcing(ROWS[method], index):
        return fc.linkage_vector(X, method, metric_for(method), n_threads=n_threads)


def assert_same_tree(Z, expected):
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-12)


@every_engine
@pytest.mark.parametrize(("n", "d"), [(300, 1), (1100, 2), (400, 3), (300, 37), (150, 259)])
def test_is_scipys_tree_without_ties(method, n, d, index, isa):
    X = np.random.default_rng(n).standard_normal((n, d))
    assert_same_tree(engine(X, method, index), hierarchy.linkage(X, method, metric_for(method)))


@every_engine
def test_every_small_size(method, index):
    for n in [*range(2, 70), 191, 192, 193, 255, 256, 257]:
        X = np.random.default_rng(n).random((n, 1 + n % 5))
        expected = hierarchy.linkage(X, method, metric_for(method))
        assert_same_tree(engine(X, method, index), expected)


@every_engine
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [2, 20])
def test_every_merge_is_a_smallest_one(method, kind, d, index):
    X = awkward(kind, 110 if d == 2 else 50, d)
    assert_merges_are_smallest(X, engine(X, method, index), method)


@every_engine
def test_small_tables(method, index):
    for X in small_tables(15):
        assert_merges_are_smallest(X, engine(X, method, index), method)


@every_engine
@pytest.mark.parametrize(
    ("kind", "d"), [("grid", 2), ("grid", 12), ("far blobs", 9), ("years", 7)]
)
def test_same_bits_on_any_threads_and_instruction_set(method, kind, d, index):
    X = awkward(kind, 9000 if (index, d) == ("kd-tree", 2) else 900, d)
    expected, widest = engine(X, method, index, 1), core.active_isa()
    try:
        for n_threads, isa in zip((2, 3, 8), core.ISAS, strict=True):
            core.select_isa(isa)
            assert_array_equal(engine(X, method, index, n_threads), expected)
    finally:
        core.select_isa(widest)


@pytest.mark.parametrize("method", ["single", "average", "ward", "centroid"])
@pytest.mark.parametrize(
    "kind",
    ["outlier", "offset", "far blobs", "densities", "hub", "far groups", "near duplicates"],
)
def test_the_copies_never_decide(method, kind):
    X = awkward(kind, 1200, 8) * (1 + np.random.default_rng(0).random((1200, 1)) / 1e9)
    heights = [np.sort(engine(X, method, index)[:, 2]) for index in PRUNING_INDEXES]
    assert_allclose(heights[1], heights[0], rtol=1e-12)
    assert_allclose(heights[2], heights[0], rtol=1e-12)


@pytest.mark.parametrize("method", ["single", "ward"])
@pytest.mark.parametrize("kind", ["far groups", "years"])
@pytest.mark.parametrize("d", [5, 67])
def test_far_groups_have_origins_of_their_own(method, kind, d, isa):
    X = awkward(kind, 1500, d)
    X[17] *= 3
    assert_same_tree(engine(X, method, "float32 filter"), hierarchy.linkage(X, method))


@pytest.mark.parametrize("kind", ["sphere", "heavy tails"])
@pytest.mark.parametrize("d", [2, 3, 7])
def test_bounds_on_the_farthest_pair_lose_none(kind, d):
    X = awkward(kind, 2000, d)
    assert_same_tree(engine(X, "complete", "kd-tree"), hierarchy.linkage(X, "complete"))


@pytest.mark.parametrize("kind", ["plain", "duplicates", "grid", "gaps", "offset", "densities"])
def test_wards_heights_account_for_the_sum_of_squares(kind):
    X = awkward(kind, 40_000, 2)
    shifted = X - X[0]
    total = ((shifted - shifted.mean(axis=0)) ** 2).sum()
    assert_allclose((fc.linkage_vector(X, "ward")[:, 2] ** 2).sum(), 2 * total, rtol=1e-11)


def test_single_linkage_of_a_long_line():
    Z = fc.linkage(np.arange(100_000.0)[:, None], "single")
    assert (Z[:, 2] == 1).all()
    assert Z[-1, 3] == 100_000


@pytest.mark.parametrize("method", ROWS)
@pytest.mark.parametrize("fault", ["order", "height", "size"])
def test_the_oracle_rejects_a_corrupt_tree(method, fault):
    X = awkward("plain", 12, 2)
    Z = hierarchy.linkage(X, method, metric_for(method))
    if fault == "order":
        Z = hierarchy.linkage(X * [1, 9], method, metric_for(method))
    else:
        Z[5, 2 if fault == "height" else 3] *= 1 + 1e-9
    with pytest.raises(AssertionError):
        assert_merges_are_smallest(X, Z, method)


@pytest.mark.parametrize("index", PRUNING_INDEXES[1:])
@pytest.mark.parametrize("method", ["single", "ward"])
def test_clumps_whose_costs_underflow_a_float(method, index, isa):
    X = awkward("plain", 400, 300)
    X[:120] = 1e-40 * (X[np.arange(120) % 12] + 1e-3 * X[:120])
    assert_allclose(
        engine(X, method, index)[:, 2], fc.linkage(fc.pdist(X), method)[:, 2], 1e-12
    )


def test_tight_groups_do_not_pass_for_few_dimensions():
    X = awkward("plain", 6000, 128)
    with watching_indexes() as used:
        fc.linkage_vector(X[np.arange(6000) % 400] + 1e-5 * X)
    assert used != ["kd-tree"]
