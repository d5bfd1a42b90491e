import io
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_rgba
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn.decomposition import PCA

import fastclust as fc
from fastclust import plot

X = np.random.default_rng(0).normal(size=(30, 4)) + 5 * np.eye(4)[np.arange(30) % 3]
Z = fc.linkage(X, "ward")
LABELS = fc.cut(Z, 3)
AWKWARD = ["$5 and $6", r"$\frac{", "_hidden", "<b>&amp;", "Ελλάδα", "Москва", "𝒜"]  # noqa: RUF001


def collection(ax, gid):
    return next(drawn for drawn in ax.collections if drawn.get_gid() == gid)


def texts_of(figure):
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.BytesIO(), format="svg")
    return {node.text for node in ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")}


def legend_colours(owner):
    box = owner.get_legend()
    pairs = zip(box.get_texts(), box.legend_handles, strict=True)
    return {text.get_text().split(" (n")[0]: to_rgba(key.get_color()) for text, key in pairs}


@pytest.mark.parametrize("method", ["ward", "centroid"])
@pytest.mark.parametrize("orientation", ["top", "bottom", "left", "right"])
def test_links_are_where_scipy_draws_them(method, orientation):
    tree = fc.linkage(X, method)
    ax = plot.dendrogram(tree, 3, orientation=orientation)
    links = np.array(collection(ax, "links").get_segments())
    x, y = links.T if orientation in ("top", "bottom") else links.T[::-1]
    theirs = hierarchy.dendrogram(tree, no_plot=True)
    expected = np.c_[(np.array(theirs["icoord"]) - 5) / 10, theirs["dcoord"]]
    assert_allclose(sorted(np.r_[x, y].T.tolist()), sorted(expected.tolist()))
    axis = ax.xaxis if orientation in ("top", "bottom") else ax.yaxis
    assert [label.get_text() for label in axis.get_ticklabels()] == theirs["ivl"]


@pytest.mark.parametrize("k", [2, 3, 11, 30])
def test_the_cut_line_crosses_one_branch_for_each_cluster(k):
    ax = plot.dendrogram(Z, k)
    level = ax.lines[0].get_ydata()[0]
    y = np.array(collection(ax, "links").get_segments())[..., 1]
    assert ((y[:, [0, 3]] < level) & (y[:, [1, 2]] > level)).sum() == k
    assert len(collection(ax, "stems").get_segments()) == k


def test_a_cluster_has_one_colour_in_every_plot():
    tree = plot.dendrogram(Z, 3)
    colours = [legend_colours(tree)[str(label)] for label in range(3)]
    assert len(set(colours)) == 3
    by_row = np.array(colours)[LABELS]
    of_leaves = Z[:, 0] < len(X)
    drawn = collection(tree, "links").get_colors()
    assert_array_equal(drawn[of_leaves], by_row[Z[of_leaves, 0].astype(int)])
    assert [step.get_facecolor() for step in plot.silhouette(X, LABELS).patches] == colours
    dots = plot.clusters(X[LABELS > 0], LABELS[LABELS > 0]).collections
    assert [tuple(group.get_facecolor()[0]) for group in dots] == colours[1:]
    heat = plot.heatmap(X, row_colors=LABELS)
    strip = heat.panels["row_colors"].images[0].get_array()
    assert_array_equal(strip[:, 0], by_row[heat.row_order])


def test_rows_in_no_cluster_are_grey():
    for ax in (
        plot.dendrogram(Z, height=1.5, min_size=3),
        plot.clusters(X, LABELS - 1),
        plot.silhouette(X, LABELS - 1),
    ):
        assert len(set(legend_colours(ax)["no cluster"][:3])) == 1


def test_inversions_are_marked_and_in_view():
    tree = fc.linkage([[0, 0], [10, 0], [5, 9]], "centroid")
    ax = plot.dendrogram(tree, 2)
    assert ax.lines[-1].get_ydata().tolist() == [9]
    assert ax.get_ylim()[1] > 10
    assert "inversions (1)" in texts_of(ax.figure)


@pytest.mark.parametrize(
    "tree", [np.empty((0, 4)), [[0, 1, 0, 2]], [[0, 1, -0.9, 2], [2, 3, -0.3, 3]]]
)
@pytest.mark.parametrize("cut", [{}, {"n_clusters": 1}, {"height": 5}, {"height": -np.inf}])
def test_odd_trees_are_in_view(tree, cut):
    ax = plot.dendrogram(tree, **cut)
    ax.figure.canvas.draw()
    low, high = ax.get_ylim()
    assert all(low <= row[2] < high for row in tree)


def test_a_deep_tree_makes_a_small_file_with_few_names():
    n = 20_000
    tree = np.c_[np.arange(1, n), np.r_[0, n : 2 * n - 2], np.arange(1, n), np.arange(2, n + 1)]
    ax = plot.dendrogram(tree, 3, labels=map(str, range(n)))
    ax.figure.savefig(svg := io.BytesIO(), format="svg")
    assert len(svg.getvalue()) < 300_000
    assert 10 < len(ax.get_xticks()) < 100


def test_labels_stay_text():
    n = len(AWKWARD)
    assert set(AWKWARD) <= texts_of(plot.dendrogram(fc.linkage(X[:n]), labels=AWKWARD).figure)
    keys = {f"{label} (n = 2)" for label in AWKWARD}
    assert keys <= texts_of(plot.clusters(X[: 2 * n], 2 * AWKWARD).figure)
    assert {*keys, *AWKWARD} <= texts_of(plot.silhouette(X[: 2 * n], 2 * AWKWARD).figure)
    frame = pd.DataFrame(X[:n, :2], AWKWARD, ["$a$", "b$"])
    assert {*AWKWARD, "$a$", "b$"} <= texts_of(plot.heatmap(frame, row_colors=AWKWARD).figure)


def test_silhouettes_from_widths_or_distances():
    widths = fc.silhouette(X, LABELS)
    for y in (widths, X, fc.pdist(X)):
        ax = plot.silhouette(y, LABELS, n_threads=1)
        for label, steps in enumerate(ax.patches):
            assert_array_equal(steps.get_data().values, np.sort(widths[label == LABELS])[::-1])
        assert_allclose(ax.lines[0].get_xdata(), widths.mean())


def test_choose_k_draws_a_panel_for_each_score_and_marks_the_best():
    choice = fc.choose_k(X, range(1, 7), "pam", criterion="gap", n_resamples=5, random_state=0)
    panels = plot.choose_k(choice).figure.axes
    names = "gap", "silhouette", "calinski_harabasz", "davies_bouldin", "inertia", "loss"
    curves = [*(choice.scores[name] for name in names), [*choice.smallest.values()]]
    for ax, curve in zip(panels, curves, strict=True):
        assert_array_equal(ax.lines[0].get_ydata(), curve)
        assert ax.lines[1].get_xdata()[0] == 3
    bars = np.array(panels[0].collections[0].get_segments())[..., 1]
    assert_allclose(np.ptp(bars, axis=1), 2 * choice.scores["gap_se"])
    given = plt.subplots()[1]
    assert plot.choose_k(choice, ax=given) is given
    assert_array_equal(given.lines[0].get_ydata(), choice.scores["gap"])
    assert_array_equal(plot.choose_k(choice, "loss").lines[0].get_ydata(), curves[5])


@pytest.mark.parametrize("data", [X, X.T, X + 1e9, X * 1e200])
def test_clusters_are_on_their_principal_axes(data):
    ax = plot.clusters(data, np.zeros(len(data), int))
    unit = np.ptp(data)
    pca = PCA(2, svd_solver="full")
    expected = pca.fit_transform((data - data[0]) / unit)
    assert_allclose(abs(ax.collections[0].get_offsets()) / unit, abs(expected), atol=1e-9)
    assert f"{pca.explained_variance_ratio_[0]:.0%}" in ax.get_xlabel()


@pytest.mark.parametrize("data", [X[:, :1], X[:1], X[:2], np.ones((3, 2))])
def test_flat_data(data):
    ax = plot.clusters(data, np.zeros(len(data), int))
    assert_allclose(ax.collections[0].get_offsets()[:, 1], 0, atol=1e-6)
    heat = plot.heatmap(data, center=0)
    heat.figure.canvas.draw()
    assert sorted(heat.row_order) == list(range(len(data)))


@pytest.mark.parametrize("make", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_the_heat_map_is_in_tree_order(make):
    data = X.copy()
    data[3, 1] = np.nan
    heat = plot.heatmap(make(data), row_linkage=Z, col_linkage="average")
    columns = fc.linkage(data.T, "average", nan_policy="omit")
    assert_array_equal(heat.row_order, hierarchy.leaves_list(Z))
    assert_array_equal(heat.col_order, hierarchy.leaves_list(columns))
    cells = heat.panels["heatmap"]
    assert_array_equal(
        cells.images[0].get_array().data, data[heat.row_order][:, heat.col_order]
    )
    assert heat.panels["row_dendrogram"].get_ylim() == cells.get_ylim()
    assert heat.panels["col_dendrogram"].get_xlim() == cells.get_xlim()


def test_the_colour_scale_and_given_colours():
    options = {"row_linkage": False, "col_linkage": False, "row_colors": ["red", "#00f"] * 15}
    heat = plot.heatmap(X, center=1, vmin=0, vmax=5, **options)
    assert set(heat.panels) == {"heatmap", "colorbar", "row_colors"}
    image = heat.panels["heatmap"].images[0]
    assert image.get_clim() == (0, 5)
    expected = mpl.colormaps["RdBu_r"]([0.375, 0.5, 1.0])
    assert_allclose(image.to_rgba(np.array([0, 1, 5])), expected, atol=0.02)
    assert heat.panels["row_colors"].images[0].get_array()[1, 0].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.dendrogram(Z, 2, height=1), "not both"),
        (lambda: plot.dendrogram(Z, labels="ab"), "each of the 30 leaves"),
        (lambda: plot.dendrogram(Z, orientation="up"), "orientation"),
        (lambda: plot.silhouette(X[:, 0], LABELS), "between -1 and 1"),
        (lambda: plot.choose_k(fc.choose_k(X, method="ward"), "gap"), "score must be"),
        (lambda: plot.clusters(X * np.inf, LABELS), "row 0, column 0"),
        (lambda: plot.heatmap(X, col_linkage=Z), "col_linkage has 30 leaves"),
        (lambda: plot.heatmap(X, row_colors=[0]), "each of 30 rows"),
        (lambda: plot.heatmap(X, vmin=1, vmax=0), "vmin must not exceed"),
    ],
)
def test_bad_arguments_leave_no_figure_behind(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
    assert not plt.get_fignums()


def test_a_heat_map_takes_a_multiindex_and_a_users_rule():
    index = pd.MultiIndex.from_product([range(10), ["a", "b", "c"]])
    rule = fc.LanceWilliams.flexible(-0.25)
    heat = plot.heatmap(pd.DataFrame(X, index), row_linkage=rule)
    assert_array_equal(heat.row_order, fc.leaves_list(fc.linkage(X, rule)))
    names = [text.get_text() for text in heat.panels["heatmap"].get_yticklabels()]
    assert names == [str(list(index)[row]) for row in heat.row_order]


@pytest.mark.parametrize("name", ["center", "vmin", "vmax"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_colour_scale_is_finite(name, value):
    with pytest.raises(ValueError, match=f"{name} must be finite"):
        plot.heatmap(X, **{name: value})


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_clusters_fill_the_axes_at_any_scale(unit):
    ax = plot.clusters(X * unit, LABELS)
    ax.figure.canvas.draw()
    assert np.ptp([ax.get_xlim(), ax.get_ylim()]) < 30 * unit


@pytest.mark.parametrize(("size", "power"), [(1.7e308, 308), (3e290, 290), (3e-300, -300)])
def test_extreme_clusters_are_drawn_in_a_named_unit(size, power):
    ax = plot.clusters(np.array([[-1, -1], [1, 1], [0, 0]]) * size, [0, 0, 0])
    ax.figure.canvas.draw()
    expected = np.array([-1, 1, 0]) * 2**0.5 * (size / 10.0**power)
    assert_allclose(ax.collections[0].get_offsets()[:, 0], expected, atol=1e-12)
    assert ax.get_xlabel().endswith(f"in units of 1e{power}")
