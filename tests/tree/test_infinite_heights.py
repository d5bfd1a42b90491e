"""Trees whose last merges are at infinity, because some rows must never join."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial.distance import squareform

import fastclust as fc
from fastclust.hierarchy import inconsistent

INF = np.inf
# The components are {0, 1, 2}, {3, 4} and {5}.
Z = np.array([[0, 1, 1, 2], [3, 4, 2, 2], [2, 6, 4, 3], [7, 8, INF, 5], [5, 9, INF, 6]])
COMPONENTS = [0, 0, 0, 1, 1, 2]
D = np.full((6, 6), INF)
D[:3, :3] = [[0, 1, 5], [1, 0, 3], [5, 3, 0]]
D[3:5, 3:5] = [[0, 2], [2, 0]]
D[5, 5] = 0
ONLY_INFINITE = np.array([[0, 1, INF, 2], [2, 3, INF, 3]])


def same_partition(labels, expected):
    return (
        len(set(zip(labels, expected, strict=True))) == len(set(labels)) == len(set(expected))
    )


@pytest.mark.parametrize("height", [5, 1e308, INF])
def test_a_cut_by_height_never_keeps_them(height):
    assert fc.cut(Z, height=height).tolist() == COMPONENTS
    assert fc.cut_tree(Z, height=height)[:, 0].tolist() == COMPONENTS
    assert same_partition(fc.fcluster(Z, height, "distance"), COMPONENTS)
    assert same_partition(fc.fcluster(Z, height, "inconsistent"), COMPONENTS)
    assert fc.cut(ONLY_INFINITE, height=height).tolist() == [0, 1, 2]


def test_a_cut_by_number_may_keep_them():
    assert fc.cut(Z, 3).tolist() == COMPONENTS
    assert fc.cut(Z, 2).tolist() == [0, 0, 0, 0, 0, 1]
    assert fc.cut(Z, 2, min_size=2).tolist() == [0, 0, 0, 1, 1, -1]
    assert [len(set(column)) for column in fc.cut_tree(Z).T] == [6, 5, 4, 3, 2, 1]
    assert same_partition(fc.fcluster(Z, 3, "maxclust"), COMPONENTS)
    assert set(fc.fcluster(Z, 2, "maxclust")) == {1}


def test_measures_leave_them_out():
    y = squareform(D)
    correlation, cophenetic = fc.cophenet(Z, y)
    assert_array_equal(cophenetic, np.where(np.isin(y, [3, 5]), 4, y))
    assert_array_equal(fc.cophenet(Z), cophenetic)
    assert correlation == pytest.approx(np.corrcoef([1, 5, 3, 2], [1, 4, 4, 2])[0, 1])
    assert np.isnan(fc.cophenet(ONLY_INFINITE, [INF] * 3)[0])
    assert fc.structure_coefficient(Z) == pytest.approx(1 - np.mean([1, 1, 4, 2, 2, 4]) / 4)
    assert np.isnan(fc.structure_coefficient(ONLY_INFINITE))
    R = inconsistent(Z)
    assert_array_equal(R[:3], scipy_hierarchy.inconsistent(np.minimum(Z, 99))[:3])
    assert R[3:].tolist() == [[INF, INF, 3, INF], [INF, INF, 2, INF]]


def test_exports():
    assert fc.is_valid_linkage(Z, throw=True)
    assert fc.to_tree(Z).dist == INF
    assert fc.to_tree(Z).pre_order() == fc.leaves_list(Z).tolist() == [5, 3, 4, 2, 0, 1]
    assert fc.to_newick(Z) == "(5:inf,((3:2.0,4:2.0):inf,(2:4.0,(0:1.0,1:1.0):3.0):inf):0.0);"


def test_the_ordering_is_the_best_within_each_component():
    def length(order):
        steps = D[order[:-1], order[1:]]
        return np.isinf(steps).sum(), steps[np.isfinite(steps)].sum()

    for y, options in (
        (squareform(D), {}),
        (squareform(D) * 1e307, {}),
        (D.astype(np.float32), {"metric": "precomputed"}),
    ):
        ordered = fc.optimal_leaf_ordering(Z, y, **options)
        assert_array_equal(ordered[:, 2:], Z[:, 2:])
        best = min(length(np.array(order)) for order in permutations(range(6)))
        assert length(fc.leaves_list(ordered)) == best
    spoilt = squareform(D)
    spoilt[-1] = np.nan
    with pytest.raises(ValueError, match="rows 4 and 5"):
        fc.optimal_leaf_ordering(Z, spoilt)


@pytest.mark.parametrize("tree", [Z, ONLY_INFINITE])
@pytest.mark.parametrize("threshold", [None, INF])
def test_the_dendrogram_draws_them_above_the_rest(tree, threshold):
    from matplotlib.figure import Figure

    ax = Figure().subplots()
    drawn = fc.dendrogram(tree, ax=ax, color_threshold=threshold, above_threshold_color="k")
    tops = np.array(drawn["dcoord"])[:, 1]
    highest = tops == tops.max()
    assert highest.sum() == 2
    assert tops[~highest].max(initial=0) < tops.max() < ax.get_ylim()[1] < INF
    assert set(np.array(drawn["color_list"])[highest]) == {"k"}
    assert "∞" in [text.get_text() for text in ax.get_yticklabels()]


def test_the_default_colour_threshold_follows_the_finite_heights():
    assert fc.dendrogram(Z, no_plot=True)["color_list"] == ["C1", "C2", "C0", "C0", "C0"]


def test_a_finite_merge_cannot_be_above_an_infinite_one():
    with pytest.raises(ValueError, match=r"row 1 .* finite height above"):
        fc.cut([[0, 1, INF, 2], [2, 3, 1, 3]], 2)
