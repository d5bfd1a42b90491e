import numpy as np
import pytest
import scipy.cluster.hierarchy as sch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastclust as fc
from oracles import tree as oracle
from oracles.tree import partition


def pts(*values):
    return np.array(values, dtype=float)[:, None]


def trees(*methods):
    for n in (*range(2, 10), 25, 40):
        rng = np.random.default_rng(n)
        for X in (rng.random((n, 3)), rng.integers(0, 4, (n, 2))):
            for method in methods:
                yield sch.linkage(fc.pdist(X), method)


@st.composite
def edited_trees(draw):
    heights = draw(st.lists(st.sampled_from([-1e300, -1, 0, 1, 2, 3, 1e300]), max_size=12))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    return oracle.random_tree(rng, len(heights) + 1, heights)


@given(edited_trees(), st.sampled_from([-np.inf, -1, 0, 1.5, 2, np.inf]))
def test_a_height_keeps_whole_subtrees_at_or_under_it(Z, height):
    expected = oracle.cut_at(Z, height)
    assert partition(fc.cut(Z, height=height)) == expected
    assert partition(fc.fcluster(Z, height, "distance")) == expected
    if np.isfinite(height):
        assert partition(fc.cut_tree(Z, height=np.nextafter(height, 9))[:, 0]) == expected


@given(edited_trees())
def test_counts_are_exact_and_cuts_are_nested_subtrees(Z):
    n, subtrees = len(Z) + 1, set(map(frozenset, oracle.members(Z)))
    for cuts in ([fc.cut(Z, k) for k in range(1, n + 1)], fc.cut_tree(Z).T[::-1]):
        above = {frozenset(range(n))}
        for k, labels in enumerate(cuts, 1):
            assert list(dict.fromkeys(labels)) == list(range(k))
            assert partition(labels) <= subtrees
            assert len(above - partition(labels)) == (k > 1)
            above = partition(labels)


@given(edited_trees(), st.integers(2, 4), st.integers(1, 3))
def test_min_size_takes_the_highest_cut_with_enough_large_clusters(Z, min_size, k):
    for count in range(1, len(Z) + 2):
        large = {c for c in partition(fc.cut(Z, count)) if len(c) >= min_size}
        if len(large) == k:
            labels = fc.cut(Z, k, min_size=min_size)
            assert {frozenset(np.flatnonzero(labels == c)) for c in range(k)} == large
            assert np.sum(labels == -1) == len(labels) - sum(map(len, large))
            return
    with pytest.raises(ValueError, match=r"no cut gives|n_clusters must be"):
        fc.cut(Z, k, min_size=min_size)


def test_min_size_sets_an_outlier_apart():
    Z = fc.linkage(pts(100, 0, 1, 10, 11))
    assert_array_equal(fc.cut(Z, 2, min_size=2), [-1, 0, 0, 1, 1])
    assert_array_equal(fc.cut(Z, height=20, min_size=2), [-1, 0, 0, 0, 0])


def test_fcluster_has_scipys_labels():
    for Z in trees("single", "centroid", "ward"):
        R = sch.inconsistent(Z, 3)
        scores = sch.maxinconsts(Z, R)
        calls = [(t, c, {}) for t in (0, 0.8, *Z[-2:, 2]) for c in ("inconsistent", "distance")]
        calls += [(R[-1, 3], "inconsistent", extra) for extra in ({"depth": 3}, {"R": R})]
        calls += [(0.8, "monocrit", {"monocrit": scores})]
        for k in (1, 2, 3, 7, len(Z), len(Z) + 1):
            calls += [(k, "maxclust", {}), (k, "maxclust_monocrit", {"monocrit": scores})]
        for t, criterion, extra in calls:
            expected = sch.fcluster(Z, t, criterion, **extra)
            assert_array_equal(fc.fcluster(Z, t, criterion, **extra), expected, strict=True)


@pytest.mark.parametrize("depth", [0, 1, 2, 5, 1000])
def test_inconsistent_has_scipys_bits_at_any_scale(depth):
    for Z in trees("average"):
        R = sch.inconsistent(Z, depth)
        for scale in (1, 2.0**700, 2.0**-700):
            scaled = fc.hierarchy.inconsistent(Z * [1, 1, scale, 1], depth)
            assert_array_equal(scaled, R * [scale, scale, 1, 1])


def test_cut_tree_has_scipys_labels_under_ties():
    for Z in trees("single", "complete"):
        for options in ({}, {"n_clusters": [len(Z), 1]}, {"height": Z[-1, 2]}):
            assert_array_equal(
                fc.cut_tree(Z, **options), sch.cut_tree(Z, **options), strict=True
            )


def test_cut_tree_puts_singletons_in_their_own_column():
    labels = fc.cut_tree(fc.linkage(pts(0, 1, 5)), [2, 3])
    assert_array_equal(labels.T, [[0, 0, 1], [0, 1, 2]])


def test_fclusterdata():
    X = np.random.default_rng(0).random((40, 3))
    for arguments in [(1.0,), (4, "maxclust", "cityblock", 2, "average")]:
        assert_array_equal(fc.fclusterdata(X, *arguments), sch.fclusterdata(X, *arguments))
    with pytest.raises(TypeError, match="n by m"):
        fc.fclusterdata(X[0], 1.0)


def test_an_inversion():
    Z = fc.linkage([[0, 0], [10, 0], [5, 9]], "centroid")
    assert_array_equal(fc.cut(Z, 2), [0, 0, 1])
    assert_array_equal(fc.cut_tree(Z, 2), [[0], [0], [1]])


def test_a_tie():
    Z = fc.linkage(pts(0, 1, 10, 11))
    assert_array_equal(fc.cut(Z, 3), [0, 0, 1, 2])
    assert fc.fcluster(Z, 3, "maxclust").max() == 2


def test_a_cut_exactly_at_a_merge():
    Z = fc.linkage(pts(0, 2, 7, 15))
    assert len(set(fc.cut(Z, height=5))) == len(set(fc.fcluster(Z, 5, "distance"))) == 2
    assert len(set(fc.cut_tree(Z, height=5).flat)) == 3


@pytest.mark.parametrize("method", ["average", "ward"])
def test_a_negative_rounding_error(method):
    assert_array_equal(fc.cut(fc.linkage([-2e-16, 1, 1], method), height=0.5), [0, 0, 1])


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (fc.cut, {}, "either"),
        (fc.cut, {"n_clusters": 2, "height": 1}, "either"),
        (fc.cut, {"n_clusters": 4}, "between 1 and the 3 rows"),
        (fc.cut, {"height": np.nan}, "NaN"),
        (fc.cut, {"n_clusters": 1, "min_size": 0}, "min_size"),
        (fc.cut_tree, {"n_clusters": 2, "height": 1}, "either"),
        (fc.fcluster, {"t": 0, "criterion": "maxclust"}, "1 or more"),
        (fc.fcluster, {"t": 1, "criterion": "height"}, "criterion"),
        (fc.fcluster, {"t": 1, "criterion": "monocrit"}, r"shape \(2,\)"),
        (fc.fcluster, {"t": 1, "R": np.zeros((1, 4))}, r"shape \(2, 4\)"),
        (fc.fcluster, {"t": 1, "depth": -1}, "depth"),
    ],
)
def test_bad_arguments(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(fc.linkage(pts(0, 1, 5)), **options)


@pytest.mark.parametrize("counts", [range(25, -4, -1), [9, 8, 8, 7, 3, 2, 5, 4], range(1, 21)])
def test_several_cuts_equal_single_ones(counts):
    rng = np.random.default_rng(0)
    Z = oracle.random_tree(rng, 20, rng.integers(0, 5, 19))
    assert_array_equal(fc.cut_tree(Z, counts), np.hstack([fc.cut_tree(Z, k) for k in counts]))
