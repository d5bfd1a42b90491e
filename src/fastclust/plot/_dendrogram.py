"""A tree, its cut, and the clusters below that."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from fastclust import _calls
from fastclust._types import Array, Data, Floats, Indices, Orientation
from fastclust.hierarchy import _cut, _layout, _tree
from fastclust.plot import _style, _text
from fastclust.validity._partition import Partition


class Drawing:
    """A tree on an Axes. Points are given as (place along the leaves, height)."""

    def __init__(self, ax: Axes, tree: _tree.Tree, orientation: str, margin: float = 0) -> None:
        self.ax, self.tree, self.pad = ax, tree, 0.5 + margin * tree.n
        self.order, self.x = _layout.layout(tree)
        self.is_upright = orientation in ("top", "bottom")
        self.leaf_axis = ax.xaxis if self.is_upright else ax.yaxis
        self.height_axis = ax.yaxis if self.is_upright else ax.xaxis
        self.grows_backwards = orientation in ("bottom", "left")
        low, high = tree.heights.min(initial=0), tree.heights.max(initial=0)
        self.floor = low - 0.1 * (high - low) if low < 0 else 0.0
        self.y = np.concatenate([np.full(tree.n, self.floor), tree.heights])
        self.frame(self.y.max())

    def frame(self, top: float) -> None:
        span = top - self.floor or 1.0
        leaves = (-self.pad, self.tree.n - 1 + self.pad)
        heights = (self.floor, self.floor + 1.04 * span)
        heights = heights[::-1] if self.grows_backwards else heights
        xlim, ylim = (leaves, heights) if self.is_upright else (heights, leaves[::-1])
        self.ax.set(xlim=xlim, ylim=ylim)

    def _turned(self, x: Any, y: Any) -> tuple[Any, Any]:
        return (x, y) if self.is_upright else (y, x)

    def _lines(self, x: Floats, y: Floats, nodes: Indices, colours: Any, gid: str) -> None:
        # In a crowd, small branches fade to hairlines so that the large ones stand out.
        share = np.sqrt(self.tree.sizes[nodes] / self.tree.n)
        widths = np.clip(np.maximum(100 / self.tree.n, 4 * share), 0.25, 1.3)
        lines = LineCollection(
            list(np.stack(self._turned(x, y), axis=-1)),
            colors=colours,
            linewidths=widths,
            joinstyle="miter",
            rasterized=len(nodes) > _style.MANY,
            gid=gid,
        )
        self.ax.add_collection(lines, autolim=False)

    def links(self, colours: Any = _style.INK) -> None:
        left, right = self.tree.children.T
        own = np.arange(self.tree.n, 2 * self.tree.n - 1)
        x, y = self.x[np.c_[left, left, right, right]], self.y[np.c_[left, own, own, right]]
        self._lines(x, y, own, colours, "links")

    def stems(self, nodes: Indices, level: float, colours: Floats) -> None:
        """Colour the branch above each of the nodes, as far as the cut."""
        above = self.y.copy()
        above[self.tree.children] = self.tree.heights[:, None]
        ends = np.minimum(above[nodes], level)
        x = self.x[np.c_[nodes, nodes]]
        self._lines(x, np.c_[self.y[nodes], ends], nodes, colours, "stems")

    def cut_line(self, level: float) -> Line2D:
        self.frame(max(level, self.y.max()))
        rule = self.ax.axhline if self.is_upright else self.ax.axvline
        return rule(level, color=_style.INK, ls="--", lw=0.9, label=f"cut at {level:.3g}")

    def mark_inversions(self) -> list[Line2D]:
        """Ring the merges that are lower than one of their parts."""
        tree = self.tree
        nodes = tree.n + np.flatnonzero(tree.heights < self.y[tree.children].max(axis=1))
        if not len(nodes):
            return []
        label = f"inversions ({len(nodes):,})"
        # More than these would hide the tree.
        nodes = nodes[np.argsort(self.y[nodes], kind="stable")[-25:]]
        style: dict[str, Any] = {
            "color": _style.INK,
            "markerfacecolor": "white",
            "markersize": 4,
        }
        return self.ax.plot(
            *self._turned(self.x[nodes], self.y[nodes]), "o", label=label, **style
        )


def _level(drawing: Drawing, kept: Array) -> float:
    """Return a height midway between the merges kept and those undone, if any are."""
    ceilings = _tree.ceilings(drawing.tree)
    below, above = (
        ceilings[kept].max(initial=drawing.floor),
        ceilings[~kept].min(initial=np.inf),
    )
    return float(below / 2 + above / 2)


def _draw_cut(
    drawing: Drawing, kept: Array, height: float | None, min_size: int
) -> list[Line2D]:
    tree, level = drawing.tree, _level(drawing, kept) if height is None else float(height)
    partition = Partition(_cut.flatten(tree, kept, min_size))
    first_leaves = drawing.order[tree.starts()]
    by_node = _style.colours(partition)[partition.codes[first_leaves]]
    drawing.links(np.where(kept[:, None], by_node[tree.n :], to_rgba(_style.INK)))
    tops = np.unique(_cut.leaders(tree, kept))
    drawing.stems(tops, max(level, drawing.floor), by_node[tops])
    line = [drawing.cut_line(level)] if np.isfinite(level) else []
    return _style.cluster_keys(partition) + line


@_calls.suggests_keywords
def dendrogram(
    Z: Data,
    n_clusters: int | None = None,
    *,
    height: float | None = None,
    min_size: int = 1,
    labels: Iterable[Any] | None = None,
    orientation: Orientation = "top",
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree and, given a cut, its line and the clusters that `fastclust.cut` makes.

    Leaf `i` of `leaves_list` is at position `i`. The highest 25 inversions are ringed.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    n_clusters, height, min_size
        As in `fastclust.cut`. With neither of the first two, the tree is not cut.
    labels : sequence of length n, optional
        The leaves' names. If there is no room for all, evenly spaced ones are shown.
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

    drawing = Drawing(ax := _style.axes(ax), tree, orientation, margin=0.015)
    keys = [] if kept is None else _draw_cut(drawing, kept, height, min_size)
    if kept is None:
        drawing.links()
    _style.legend(ax, keys + drawing.mark_inversions())

    drawing.leaf_axis.set_ticks_position(side)
    ax.spines["bottom" if drawing.is_upright else "left"].set_visible(False)
    _text.label_leaves(drawing.leaf_axis, drawing.order, names)
    drawing.height_axis.set_label_text("Height")
    if orientation == "left" and (box := ax.get_legend()):  # the leaves' names are in its way
        box.set_bbox_to_anchor((0, 1))
        box.set_loc("upper right")
    return ax
