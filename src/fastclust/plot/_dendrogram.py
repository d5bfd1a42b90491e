"""A tree, its cut, and the clusters below that."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from fastclust import _calls, _containers
from fastclust._types import Array, Data, Indices, Orientation
from fastclust.hierarchy import _cut, _dendrogram_axes, _layout, _tree
from fastclust.plot import _strips, _style, _text
from fastclust.plot._drawing import Drawing
from fastclust.validity._partition import Partition


def _level(drawing: Drawing, kept: Array, height: float | None) -> tuple[float, str]:
    """Return where to draw the cut, and its label. By count, it is midway between merges."""
    ceilings = _tree.ceilings(drawing.tree, drawing.heights)
    below = ceilings[kept].max(initial=drawing.floor)
    above = ceilings[~kept].min(initial=np.inf)
    middle = float(below / 2 + above / 2)
    # Above the finite merges the axis is not to scale.
    is_to_scale = np.isfinite(drawing.tree.heights[~kept]).any() or kept.all()
    if height is None:
        return middle, f"cut at {middle:.3g}" if is_to_scale else "cut below ∞"
    return height if is_to_scale else min(height, middle), f"cut at {height:.3g}"


def _draw_cut(
    drawing: Drawing, order: Indices, kept: Array, height: float | None, min_size: int
) -> list[Line2D]:
    tree = drawing.tree
    level, label = _level(drawing, kept, None if height is None else float(height))
    partition = Partition(_cut.flatten(tree, kept, min_size))
    by_node = _style.colours(partition)[partition.codes[order[tree.starts()]]]
    drawing.links(np.where(kept[:, None], by_node[tree.n :], to_rgba(_style.INK)))
    tops = np.unique(_cut.leaders(tree, kept))
    drawing.stems(tops, level, by_node[tops])
    line = [drawing.cut_line(level, label)] if np.isfinite(level) else []
    return _style.cluster_keys(partition) + line


def _collapsed(tree: _tree.Tree, max_leaves: int | None) -> Array:
    if max_leaves is None:
        return np.zeros(tree.n - 1, dtype=bool)
    if operator.index(max_leaves) < 1:
        raise ValueError(f"max_leaves must be at least 1, not {max_leaves}")
    return _cut.kept_for_count(tree, min(max_leaves, tree.n))


def _rows(labels: Any, names: list[Any] | None, leaf_colors: Any) -> Data:
    """Return what a Series of colours is matched to: the leaves' names, if its index has them."""
    if names is None or not _containers.is_pandas(leaf_colors):
        return labels
    if _containers.is_pandas(labels) and labels.index.equals(leaf_colors.index):
        return labels
    is_named = leaf_colors.index.isin(names).all()
    return _strips.indexed_by(names, leaf_colors) if is_named else labels


@_calls.suggests_keywords
def dendrogram(
    Z: Data,
    n_clusters: int | None = None,
    *,
    height: float | None = None,
    min_size: int = 1,
    labels: Iterable[Any] | None = None,
    leaf_colors: Any = None,
    max_leaves: int | None = None,
    orientation: Orientation = "top",
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree and, given a cut, its line and the clusters that `fastclust.cut` makes.

    Leaf `i` of `leaves_list` is at position `i`. The highest 25 inversions are ringed. Merges at
    an infinite height are dotted, above all others.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    n_clusters, height, min_size
        As in `fastclust.cut`. With neither of the first two, the tree is not cut.
    labels : sequence of length n, optional
        The leaves' names. If there is no room for all, evenly spaced ones are shown.
    leaf_colors : sequence of length n, optional
        A known class, a number or a colour for each row, for a strip under the leaves. A
        Series is matched to `labels`, if its index holds those names or is theirs.
    max_leaves : int, optional
        Draw only the top of the tree, down to this many clusters. Each shows its size, and its
        share of each of `leaf_colors`.
    orientation : {"top", "bottom", "left", "right"}
        Where the root is.
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes
    """
    tree = _tree.read(Z)
    names, side = _layout.leaf_names(labels, tree.n), _layout.leaf_side(orientation)
    is_cut = n_clusters is not None or height is not None
    kept = _cut.kept_for(tree, n_clusters, height, min_size) if is_cut else None
    strip = None
    if leaf_colors is not None:
        reader = _strips.Reader(shows_clusters=is_cut)
        strip = reader.one(
            leaf_colors, _rows(labels, names, leaf_colors), tree.n, "leaf_colors"
        )
    collapsed, order = _collapsed(tree, max_leaves), _layout.leaf_order(tree)
    nodes = _cut.leaders(tree, collapsed)[order]
    is_first = np.diff(nodes, prepend=-1) != 0
    places = (np.cumsum(is_first) - 1)[_layout.inverse(order)]

    ax = _style.axes(ax)
    drawing = Drawing(ax, tree, places, orientation, margin=0.015, collapsed=collapsed)
    keys = [] if kept is None else _draw_cut(drawing, order, kept, height, min_size)
    if kept is None:
        drawing.links()
    keys += drawing.mark_inversions()
    if strip is not None:
        drawing.strip(strip)
        if strip.keys and (keys or strip.name):
            keys.append(_style.heading(strip.name or "Leaves"))
        keys += strip.keys
    if np.isinf(tree.heights[~collapsed]).any():
        _dendrogram_axes.mark_infinity(drawing.height_axis, drawing.heights.max())
    if orientation == "left":  # the leaves' names are on the right
        _style.legend(ax, keys, loc="upper right", bbox_to_anchor=(0, 1))
    else:
        _style.legend(ax, keys)

    drawing.leaf_axis.set_ticks_position(side)
    ax.spines["bottom" if drawing.is_upright else "left"].set_visible(False)
    texts = [
        f"({tree.sizes[node]:,})" if node >= tree.n else node if names is None else names[node]
        for node in nodes[is_first].tolist()
    ]
    are_numbers = names is None and not collapsed.any()
    _text.label_leaves(drawing.leaf_axis, np.arange(len(texts)), texts, if_all_fit=are_numbers)
    drawing.height_axis.set_label_text("Height")
    return ax
