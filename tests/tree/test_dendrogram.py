import numpy as np
import pandas as pd
import pytest
import scipy.cluster.hierarchy as sch
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import fastclust as fc
from oracles import tree as oracle

OPTIONS = [
    {},
    *({"truncate_mode": m, "p": p} for m in ("lastp", "level") for p in (-1, 0, 1, 2, 5, 99)),
    *({by: to} for by in ("count_sort", "distance_sort") for to in (True, "descending")),
    *({"color_threshold": t} for t in (-np.inf, 0, 0.2, "default", np.inf)),
    {"truncate_mode": "mtica", "p": 2, "show_leaf_counts": False, "count_sort": "ascending"},
    {"leaf_label_func": hex, "link_color_func": oct, "truncate_mode": "lastp", "p": 6},
    {"above_threshold_color": "k"},
]


def tree_of(n, method="ward"):
    return fc.linkage(np.random.default_rng(n).random((n, 3)), method)


def picture(function, Z, **options):
    canvas = FigureCanvasAgg(Figure(figsize=(3, 3), dpi=60))
    function(Z, ax=canvas.figure.add_subplot(), **options)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: ",".join(options))
def test_the_dict_equals_scipys(options):
    trees = [tree_of(n, method) for n in (2, 3, 7, 60) for method in ("single", "centroid")]
    for Z in (
        *trees,
        oracle.chain(150),
        oracle.random_tree(np.random.default_rng(0), 9, [1] * 8),
    ):
        for labels in (None, [f"row {i}" for i in range(len(Z) + 1)]):
            arguments = {"no_plot": True, "labels": labels, **options}
            assert fc.dendrogram(Z, **arguments) == sch.dendrogram(Z, **arguments)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"orientation": "left", "leaf_rotation": 20, "leaf_font_size": 7},
        {"orientation": "bottom", "no_labels": True},
        {"orientation": "right", "truncate_mode": "lastp", "p": 5, "show_contracted": True},
    ],
)
def test_the_picture_equals_scipys(options):
    Z = tree_of(25)
    assert_array_equal(
        picture(fc.dendrogram, Z, **options), picture(sch.dendrogram, Z, **options)
    )


def test_the_palette_is_scipys():
    fc.hierarchy.set_link_color_palette(["r", "g"])
    try:
        assert set(fc.dendrogram(tree_of(30), no_plot=True)["color_list"]) == {"r", "g", "C0"}
    finally:
        fc.hierarchy.set_link_color_palette(None)


def test_labels_are_plain_text_taken_by_position():
    labels = pd.Series(["$\\not{math$", "b", "c"], index=[2, 1, 0])
    Z = oracle.chain(3)
    assert fc.dendrogram(Z, labels=labels, no_plot=True)["ivl"] == ["c", labels.iloc[0], "b"]
    assert (picture(fc.dendrogram, Z, labels=labels) != picture(fc.dendrogram, Z)).any()


@pytest.mark.parametrize("factor", [-1, 0])
def test_negative_and_zero_heights_are_in_view(factor):
    Z, ax = oracle.chain(4) * [1, 1, factor, 1], Figure().add_subplot()
    fc.dendrogram(Z, ax=ax)
    low, high = ax.get_ylim()
    assert low <= Z[:, 2].min() <= Z[:, 2].max() < high


def test_leaves_can_be_left_out():
    assert fc.dendrogram(tree_of(5), get_leaves=False, no_plot=True)["leaves"] is None


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"orientation": "up"}, ValueError),
        ({"truncate_mode": "first"}, ValueError),
        ({"labels": "ab"}, ValueError),
        ({"p": "3"}, TypeError),
        ({"link_color_func": float}, TypeError),
    ],
)
def test_bad_arguments(options, error):
    with pytest.raises(error, match=next(iter(options))):
        fc.dendrogram(tree_of(5), no_plot=True, **options)
