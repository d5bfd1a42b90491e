"""What the textbooks say of hierarchies."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from oracles import tree as oracle

X = np.random.default_rng(0).standard_normal((40, 3))
Y = fc.pdist(X)
D = fc.squareform(Y)

BETWEEN_GROUPS = {
    "single": lambda a, b: D[np.ix_(a, b)].min(),
    "complete": lambda a, b: D[np.ix_(a, b)].max(),
    "average": lambda a, b: D[np.ix_(a, b)].mean(),
    "centroid": lambda a, b: np.linalg.norm(X[a].mean(axis=0) - X[b].mean(axis=0)),
}
MONOTONE = {m: fc.linkage(Y, m) for m in ("single", "complete", "average")} | {
    "diana": fc.diana(Y)
}


def blocks_at(Z, height):
    """Yield the distances inside each cluster of two or more rows."""
    for cluster in oracle.partition(fc.cut(Z, height=height)):
        if len(rows := sorted(cluster)) > 1:
            yield D[np.ix_(rows, rows)][~np.eye(len(rows), dtype=bool)].reshape(len(rows), -1)


@pytest.mark.parametrize("method", BETWEEN_GROUPS)
def test_each_merge_joins_the_closest_two_groups(method):
    Z, between = fc.linkage(X, method), BETWEEN_GROUPS[method]
    nodes, live = oracle.members(Z), set(range(len(X)))
    for node, (a, b, height, _) in enumerate(Z, len(X)):
        least = min(between(nodes[i], nodes[j]) for i, j in combinations(live, 2))
        assert_allclose([height, between(nodes[int(a)], nodes[int(b)])], least)
        live = live - {a, b} | {node}


@pytest.mark.parametrize("method", ["single", "complete", "average", "centroid"])
def test_only_single_and_complete_ignore_an_increasing_transform(method):
    same = np.array_equal(fc.linkage(Y, method)[:, :2], fc.linkage(np.sqrt(Y), method)[:, :2])
    assert same == (method in ("single", "complete"))


def test_what_a_cuts_height_bounds():
    for height in MONOTONE["single"][:, 2]:
        assert all(
            (b.min(axis=1) <= height).all() for b in blocks_at(MONOTONE["single"], height)
        )
    for Z in (MONOTONE["complete"], MONOTONE["diana"]):
        assert all(b.max() <= height for height in Z[:, 2] for b in blocks_at(Z, height))
    assert any(b.max() > 2 for b in blocks_at(MONOTONE["average"], 2))


def test_single_follows_long_shapes_and_complete_does_not():
    lines = np.array([(x, y) for y in (0, 2) for x in range(20)])
    assert_array_equal(fc.cut(fc.linkage(lines, "single"), 2), lines[:, 1] // 2)
    assert_array_equal(*fc.cut(fc.linkage(lines, "complete"), 2).reshape(2, 20))


def test_centroid_can_invert():
    assert_allclose(fc.linkage([[0, 0], [10, 0], [5, 9]], "centroid")[:, 2], [10, 9])


@pytest.mark.parametrize("Z", MONOTONE.values(), ids=MONOTONE)
def test_without_inversions_every_triangle_is_isosceles_on_its_shortest_side(Z):
    assert (np.diff(Z[:, 2]) >= 0).all()
    C = fc.squareform(fc.cophenet(Z))
    sides = np.sort(np.broadcast_arrays(C[:, :, None], C[:, None, :], C[None]), axis=0)
    assert_array_equal(sides[1], sides[2])


@pytest.mark.parametrize("Z", MONOTONE.values(), ids=MONOTONE)
def test_no_branches_cross_and_a_line_meets_one_for_each_cluster(Z):
    drawing = fc.dendrogram(Z, no_plot=True)
    places = np.argsort(drawing["leaves"])
    assert all(np.ptp(places[rows]) == len(rows) - 1 for rows in oracle.members(Z))
    heights = np.array(drawing["dcoord"])
    for line in (Z[1:, 2] + Z[:-1, 2]) / 2:
        crossed = (heights[:, [0, 3]] < line) & (line < heights[:, [1, 2]])
        assert crossed.sum() == fc.cut(Z, height=line).max() + 1
