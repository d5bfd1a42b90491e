import numpy as np
import pytest
from matplotlib.colors import to_rgba
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc

LINE = np.array([[0, 1, 3, 7, 8, 9, 20]], dtype=float).T


def area(path):
    x, y = path.vertices.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def test_widths_are_sizes_and_areas_are_stabilities():
    ax = fc.plot.condensed_tree(fc.hdbscan(LINE, 2, min_samples=1))
    root, *children = ax.collections[0].get_paths()
    assert_allclose(area(root), 1 / 11 + 6 / 4)
    assert_allclose(sorted(map(area, children)), [2 * 3 / 4 + 1 / 4, 3 * 3 / 4])
    spans = sorted(tuple(path.get_extents().intervalx) for path in (root, *children))
    assert spans == [(-3.5, 3.5), (-3, 0), (0, 3)]
    assert ax.yaxis_inverted()


def test_selected_clusters_have_the_colours_of_their_labels():
    X = np.concatenate([LINE[:6], LINE[:6] + 100])
    model = fc.estimators.HDBSCAN(2, 1, cluster_selection_epsilon=5).fit(X)
    ax = fc.plot.condensed_tree(model)
    keys = [to_rgba(key.get_color()) for key in ax.get_legend().legend_handles]
    icicles = ax.collections[0]
    widths = [path.get_extents().width for path in icicles.get_paths()]
    is_marked = [tuple(fill) in keys for fill in icicles.get_facecolor()]
    assert len(keys) == 2
    assert_array_equal(is_marked, np.equal(widths, 6))


@pytest.mark.parametrize(
    "y", [np.ones((9, 2)), LINE.repeat(3, axis=0), np.full(10, np.inf), LINE[:1]]
)
def test_degenerate_trees_are_drawn(y):
    ax = fc.plot.condensed_tree(fc.hdbscan(y, 2, min_samples=1))
    ax.figure.canvas.draw()
    assert all(np.isfinite(path.vertices).all() for path in ax.collections[0].get_paths())


def test_other_fits_are_refused():
    with pytest.raises(TypeError, match="not DBSCANResult"):
        fc.plot.condensed_tree(fc.dbscan(LINE, 1))
