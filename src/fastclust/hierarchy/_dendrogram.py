"""SciPy's dendrogram: its arguments, its dict and its picture, for a tree of any depth."""

import numbers
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from fastclust import _calls
from fastclust._types import Array, Data, Floats, Orientation
from fastclust.hierarchy import _cut, _dendrogram_axes, _layout, _tree
from fastclust.hierarchy._tree import Tree

_PALETTE = tuple(f"C{k}" for k in range(1, 10))


def _flips(tree: Tree, count_sort: bool | str, distance_sort: bool | str) -> Array | None:
    for rule, keys in ((count_sort, tree.sizes), (distance_sort, _tree.node_heights(tree))):
        if rule is True or rule in ("ascending", "descending"):
            left, right = keys[tree.children].T
            return np.asarray(left <= right if rule == "descending" else left > right)
    return None


def _contracted(tree: Tree, mode: str | None, p: int) -> Array:
    """Mark the merges that are drawn as leaves, or lie under one that is."""
    merges = np.arange(tree.n - 1)
    if mode not in ("lastp", "level", "mtica", "none", None):
        raise ValueError(f"truncate_mode must be 'lastp', 'level' or None, not {mode!r}")
    if mode == "lastp" and p != 0:
        return merges < tree.n - p
    if mode in ("level", "mtica") and p > 0:
        too_deep = (_tree.depths(tree)[tree.n :] > p) & (merges > 0)  # as SciPy spares row 0
        return tree.down("max", 0, too_deep)[tree.n :] > 0
    return np.zeros(tree.n - 1, dtype=bool)


def _colours(heights: Floats, threshold: float, above: str) -> list[str]:
    """Colour links from left to right, taking the next colour after each run of low ones."""
    # set_link_color_palette is SciPy's own, so that one palette serves both libraries.
    palette = _PALETTE
    scipys = sys.modules.get("scipy.cluster.hierarchy")
    if scipys:
        home = sys.modules[scipys.set_link_color_palette.__module__]
        palette = getattr(home, "_link_line_colors", None) or _PALETTE
    is_low = (heights < threshold) & (threshold > 0)
    runs = np.cumsum(np.diff(is_low, prepend=False) & is_low) - 1
    choices = [*palette, above]
    return [choices[k] for k in np.where(is_low, runs % len(palette), -1).tolist()]


def _link_colour(function: Callable[[int], str], node: int) -> str:
    colour = function(node)
    if not isinstance(colour, str):
        raise TypeError(
            f"link_color_func must return a matplotlib color string, not {colour!r}"
        )
    return colour


@_calls.suggests_keywords
def dendrogram(
    Z: Data,
    p: int = 30,
    truncate_mode: Literal["lastp", "level", "mtica", "none"] | None = None,
    color_threshold: float | Literal["default"] | None = None,
    get_leaves: bool = True,
    orientation: Orientation = "top",
    labels: Sequence[Any] | None = None,
    count_sort: bool | Literal["ascending", "descending"] = False,
    distance_sort: bool | Literal["ascending", "descending"] = False,
    show_leaf_counts: bool = True,
    no_plot: bool = False,
    no_labels: bool = False,
    leaf_font_size: float | None = None,
    leaf_rotation: float | None = None,
    leaf_label_func: Callable[[int], Any] | None = None,
    show_contracted: bool = False,
    link_color_func: Callable[[int], str] | None = None,
    ax: Any = None,
    above_threshold_color: str = "C0",
) -> dict[str, Any]:
    """Lay out a tree, and draw it, as SciPy's function does. See also `fastclust.plot`.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    p, truncate_mode
        ``"lastp"`` shows the last `p` clusters as leaves; ``"level"`` shows the merges within
        `p` levels of the root.
    color_threshold : float, optional
        Each subtree under this height gets its own colour. By default, 0.7 of the greatest
        finite one.
    get_leaves : bool
        If False, ``"leaves"`` is None.
    orientation : {"top", "bottom", "left", "right"}
        Where the root is.
    labels : sequence of length n, optional
        The leaves' names, which are drawn as plain text.
    count_sort, distance_sort : bool, "ascending" or "descending"
        Order each merge's two sides by size, or else by height.
    show_leaf_counts, show_contracted : bool
        Label a truncated subtree with its size; mark the heights of the merges inside it.
    no_plot, no_labels : bool
        Draw nothing; draw no labels.
    leaf_font_size, leaf_rotation : float, optional
        By default, chosen from the number of leaves.
    leaf_label_func, link_color_func : callable, optional
        From a node's id to its label, and to its link's colour.
    ax : matplotlib Axes, optional
    above_threshold_color : str

    Returns
    -------
    dict
        For each link, its four corners (``"icoord"``, ``"dcoord"``) and its ``"color_list"``.
        For each leaf from left to right, at 5, 15, 25, ..., its id (``"leaves"``), label
        (``"ivl"``) and ``"leaves_color_list"``.
    """
    tree = _tree.read(Z)
    n = tree.n
    side, names = _layout.leaf_side(orientation), _layout.leaf_names(labels, n)
    if not isinstance(p, numbers.Real):
        raise TypeError(f"p must be a number, not {p!r}")
    if color_threshold is None or color_threshold == "default":
        color_threshold = 0.7 * tree.heights.max(initial=0, where=np.isfinite(tree.heights))

    flipped = _flips(tree, count_sort, distance_sort)
    contracted = _contracted(tree, truncate_mode, int(p))
    starts = tree.starts(flipped)
    shown_as = _cut.leaders(tree, contracted)[_layout.inverse(starts[:n])]
    is_first = np.diff(shown_as, prepend=-1) != 0
    leaves = shown_as[is_first].tolist()
    x = tree.up("midpoint", 10 * np.cumsum(is_first)[starts[:n]] - 5, 0)
    heights = _tree.drawn_heights(tree)
    y = np.concatenate([np.zeros(n), np.where(contracted, 0, heights)])

    links = np.flatnonzero(~contracted)
    links = links[np.argsort((starts + tree.sizes)[n + links], kind="stable")]  # post-order
    left, right = (nodes[links] for nodes in _layout.sides(tree, flipped))
    if link_color_func is None:
        across = np.argsort(starts[right])
        by_place = _colours(
            tree.heights[links[across]], float(color_threshold), above_threshold_color
        )
        colours = [by_place[place] for place in _layout.inverse(across).tolist()]
    else:
        colours = [_link_colour(link_color_func, node) for node in (n + links).tolist()]
    colour_of = dict(zip(left.tolist() + right.tolist(), 2 * colours, strict=True))

    def label(node: int) -> Any:
        if leaf_label_func:
            return leaf_label_func(node)
        if node >= n:
            return f"({tree.sizes[node]})" if show_leaf_counts else ""
        return str(node) if names is None else names[node]

    texts = [label(node) for node in leaves]
    icoord = x[np.column_stack([left, left, right, right])]
    dcoord = y[np.column_stack([left, n + links, n + links, right])]
    if not no_plot:
        marks = np.column_stack([x[n:], heights])
        is_marked = contracted & bool(show_contracted)
        is_marked[[node - n for node in leaves if node >= n]] = False
        axes = _dendrogram_axes.Frame(ax, orientation, len(leaves), heights)
        if np.isinf(tree.heights).any():
            _dendrogram_axes.mark_infinity(axes.height_axis, heights.max())
        axes.draw_links(np.stack([icoord, dcoord], axis=2), colours, above_threshold_color)
        axes.draw_marks(marks[is_marked])
        axes.draw_labels([] if no_labels else texts, side, leaf_font_size, leaf_rotation)
    return {
        "icoord": icoord.tolist(),
        "dcoord": dcoord.tolist(),
        "ivl": texts,
        "leaves": leaves if get_leaves else None,
        "color_list": colours,
        "leaves_color_list": [colour_of.get(node) for node in leaves],
    }
