"""Strips, gaps, truncation, infinite heights, maps under any metric, and profiles."""

import io
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore

import fastclust as fc
from fastclust import plot

X = np.random.default_rng(0).normal(size=(30, 4)) + 5 * np.eye(4)[np.arange(30) % 3]
Z = fc.linkage(X, "ward")
LABELS = fc.cut(Z, 3)
APART = np.array([[0, 1, 1, 2], [2, 3, 2, 2], [4, 5, np.inf, 4]])


def collection(ax, gid):
    return next(drawn for drawn in ax.collections if drawn.get_gid() == gid)


def keys_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def names_of(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


@pytest.mark.parametrize(
    "cut", [{}, {"n_clusters": 1}, {"n_clusters": 2}, {"height": 50}, {"height": np.inf}]
)
def test_infinite_merges_are_dotted_above_the_rest_and_above_any_cut(cut):
    ax = plot.dendrogram(APART, leaf_colors=[*"aabb"], **cut)
    ax.figure.canvas.draw()
    level = collection(ax, "infinite").get_segments()[0][1, 1]
    assert 2 < level < ax.get_ylim()[1]
    assert (ax.get_yticks()[-1], names_of(ax.yaxis)[-1]) == (level, "∞")
    assert len(collection(ax, "links").get_segments()) == 2
    if cut and cut.get("n_clusters") != 1:
        assert 2 < ax.lines[0].get_ydata()[0] < level
        assert keys_of(ax)[:2] == ["0 (n = 2)", "1 (n = 2)"]


def test_a_heat_map_takes_infinite_heights():
    heat = plot.heatmap(X[:4], row_linkage=APART, col_linkage=APART, row_clusters=2)
    heat.figure.canvas.draw()
    assert np.isfinite(
        collection(heat.panels["row_dendrogram"], "infinite").get_segments()
    ).all()
    assert len(heat.panels["heatmap"].images) == 2
    square = fc.squareform([1, np.inf, np.inf, np.inf, np.inf, 2])
    cells = plot.heatmap(square, metric="precomputed").panels["heatmap"].images[0]
    assert cells.get_clim() == (0, 2)
    assert cells.get_array().mask.sum() == 8


def test_a_truncated_tree_shows_sizes_and_the_share_of_each_class():
    classes = np.arange(30) % 2
    ax = plot.dendrogram(Z, 2, max_leaves=3, leaf_colors=classes)
    heights = np.array(collection(ax, "links").get_segments())[:, 1, 1]
    assert_array_equal(heights, Z[-2:, 2])
    assert names_of(ax.xaxis) == ["(10)"] * 3
    boxes = np.array([path.vertices[:4] for path in collection(ax, "leaf_colors").get_paths()])
    depths = np.ptp(boxes[..., 1], axis=1).reshape(3, 2)
    shown = LABELS[fc.leaves_list(Z)[::10]]
    assert_allclose(depths[:, 1] / depths.sum(1), [classes[c == LABELS].mean() for c in shown])
    assert boxes[..., 1].min() >= ax.get_ylim()[0]
    assert names_of(plot.dendrogram(Z, max_leaves=1).xaxis) == ["(30)"]


def test_leaves_take_the_colour_of_their_class_and_names_get_ticks():
    given = np.array(["red", "blue", "green"])[LABELS]
    ax = plot.dendrogram(Z, leaf_colors=given, labels=[f"row {i}" for i in range(30)])
    expected = mpl.colors.to_rgba_array(given[fc.leaves_list(Z)])
    assert_array_equal(collection(ax, "leaf_colors").get_facecolor(), expected)
    assert all(tick.tick1line.get_markersize() > 0 for tick in ax.xaxis.get_major_ticks())


def test_named_strips_on_both_axes_are_matched_by_index_and_have_keys():
    frame = pd.DataFrame(X, [f"r{i}" for i in range(30)], [*"wxyz"])
    rows = pd.DataFrame({"cluster": LABELS - 1, "age": np.arange(30) + 20}, frame.index)
    columns = pd.DataFrame({"arm": ["a", None, "b", "a"]}, frame.columns)
    heat = plot.heatmap(frame, row_colors=rows[::-1], col_colors=columns[::-1])
    strips = heat.panels["row_colors"].images[0].get_array()[np.argsort(heat.row_order)]
    assert (np.diff(strips[:, 1, :3].sum(axis=1)) < 0).all()  # darker with age
    assert (np.ptp(strips[LABELS == 0, 0, :3], axis=1) == 0).all()  # grey
    arms = heat.panels["col_colors"].images[0].get_array()[0, np.argsort(heat.col_order)]
    assert arms[0].tolist() == arms[3].tolist() != arms[2].tolist()
    assert arms[1].tolist() == [1, 1, 1, 1]
    assert not {*map(tuple, arms)} & {*map(tuple, strips[:, 0])}
    assert names_of(heat.panels["row_colors"].xaxis) == ["cluster", "age"]
    keys = keys_of(heat.panels["keys"])
    assert keys[:5] == ["cluster", "0 (n = 10)", "1 (n = 10)", "no cluster (n = 10)", "age"]
    assert keys[-4:] == ["arm", "a (n = 2)", "b (n = 1)", "missing (n = 1)"]
    for same in (pl.from_pandas(rows), rows.to_dict("list")):
        drawn = plot.heatmap(X, row_colors=same).panels["row_colors"].images[0].get_array()
        assert_array_equal(drawn, strips[heat.row_order])


def test_a_strip_of_many_classes_has_a_colour_and_a_key_for_each():
    heat = plot.heatmap(X, row_colors={"a": LABELS, "b": [f"c{i % 25}" for i in range(30)]})
    strips = heat.panels["row_colors"].images[0].get_array()
    assert len({*map(tuple, strips[:, 1])}) == 25
    assert len(keys_of(heat.panels["keys"])) == 2 + 3 + 25


def test_gaps_part_the_clusters_and_hide_no_cell():
    heat = plot.heatmap(X, row_clusters=3, col_linkage=False, row_colors=LABELS)
    blocks = heat.panels["heatmap"].images
    assert_array_equal(np.vstack([block.get_array() for block in blocks]), X[heat.row_order])
    bottoms, tops = np.array([block.get_extent()[2:] for block in blocks]).T
    assert_allclose(bottoms - tops, 10)
    assert (tops[1:] > bottoms[:-1]).all()
    links = np.array(collection(heat.panels["row_dendrogram"], "links").get_segments())
    leaves = np.sort(links[links[..., 0] == 0][:, 1])
    assert_allclose(leaves, (tops[:, None] + np.arange(10) + 0.5).ravel())
    assert heat.panels["row_colors"].get_ylim() == heat.panels["heatmap"].get_ylim()


@pytest.mark.parametrize(("scale", "axis"), [("rows", 1), ("columns", 0)])
def test_scaling_comes_before_the_trees(scale, axis):
    heat, expected = plot.heatmap(X, scale=scale), zscore(X, axis, ddof=1)
    assert_array_equal(heat.row_order, fc.leaves_list(fc.linkage(expected, "ward")))
    drawn = heat.panels["heatmap"].images[0].get_array()
    assert_allclose(drawn, expected[heat.row_order][:, heat.col_order])


def test_robust_limits_ignore_an_outlier():
    data = np.r_[X, [[1e6, 0, 0, np.nan]]]
    image = plot.heatmap(data, robust=True).panels["heatmap"].images[0]
    assert_allclose(image.get_clim(), np.nanpercentile(data, [2, 98]))
    assert image.colorbar.extend == "both"


def test_a_map_under_any_metric_with_missing_values():
    table = pd.DataFrame(X).assign(town=[*"ab"] * 15)
    table.iloc[0, 0] = np.nan
    one, found = np.zeros(30, int), fc.principal_coordinates(table, 2, "gower")
    for given, metric in ((table, "gower"), (fc.pdist(table, "gower"), None), (found, None)):
        ax = plot.clusters(given, one, metric)
        assert_allclose(ax.collections[0].get_offsets(), found.coordinates, atol=1e-12)
        assert f"coordinate 2 ({found.explained[1]:.0%}" in ax.get_ylabel()
    numbers = table.drop(columns="town")
    omitting = fc.principal_coordinates(numbers, nan_policy="omit").coordinates
    assert_allclose(plot.clusters(numbers, one).collections[0].get_offsets(), omitting)
    assert len(plot.clusters(X, np.arange(30) // 2).texts) == 15  # in place of a legend


def test_the_silhouette_plot_shows_each_mean():
    labels = LABELS - 1
    widths, ax = fc.silhouette(X, labels), plot.silhouette(X, labels)
    means = [widths[labels == label].mean() for label in range(2)]
    assert_allclose(np.array(collection(ax, "means").get_segments())[:, 0, 0], means)
    assert [text.get_text() for text in ax.texts] == [f"{mean:.2f}" for mean in means]


def test_a_profile_shows_the_effects_and_the_values():
    table = pd.DataFrame({"x": [1, 3, 10, 30], "flat": 2, "c": [*"aabb"]})
    ax = plot.profile(table, [0, 0, 1, -1], max_rows=2)
    assert names_of(ax.yaxis) == ["x", "c: b"]
    assert names_of(ax.xaxis) == ["0\n(2)", "1\n(1)", "none\n(1)", "all\n(4)"]
    texts = [text.get_text() for text in ax.texts]
    assert texts == ["2", "10", "30", "11", "0%", "100%", "100%", "50%"]
    expected = [np.array([-9, -1, 19, 0]) / table["x"].std(ddof=0), [-1, 1, 1, 0]]
    assert_allclose(ax.collections[0].get_array(), expected)


def test_names_of_strips_classes_and_levels_stay_text():
    odd = ["$a$", r"$\frac{", "_b"]
    values = np.take(odd, LABELS)
    figures = {
        plot.heatmap(X, row_colors={"$n$": values}).figure: ["$n$", "$a$ (n = 10)"],
        plot.dendrogram(Z, leaf_colors=pd.Series(values, name="$n$")).figure: ["$n$"],
        plot.profile(pd.DataFrame({"$v": values}), values).figure: [*odd, "$v: $a$"],
        plot.clusters(X, [f"${i // 2}$" for i in range(30)]).figure: ["$7$"],
    }
    for figure, texts in figures.items():
        with mpl.rc_context({"svg.fonttype": "none"}):
            figure.savefig(svg := io.BytesIO(), format="svg")
        nodes = ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")
        assert set(texts) <= {node.text for node in nodes}


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.dendrogram(Z, max_leaves=0), "at least 1"),
        (lambda: plot.dendrogram(Z, leaf_colors=[0]), "each of 30 rows"),
        (lambda: plot.heatmap(X, col_colors={"a": [0]}), "each of 4 columns"),
        (lambda: plot.heatmap(X, scale="row"), "scale must be"),
        (lambda: plot.heatmap(X, row_linkage=False, row_clusters=2), "cannot be False"),
        (lambda: plot.heatmap(X, col_clusters=5), "between 1 and"),
        (lambda: plot.profile(X, [-1] * 30), "needs a cluster"),
    ],
)
def test_bad_arguments_leave_no_figure_behind(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
    assert not plt.get_fignums()
