"""A table as colours, with its rows and columns in the order of their trees."""

from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fastclust import _calls, _containers, _input, _labels, _observations, _square
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, Metric
from fastclust.distance import squareform
from fastclust.hierarchy import LanceWilliams, _linkage, _tree
from fastclust.plot import _style, _text
from fastclust.plot._dendrogram import Drawing
from fastclust.validity._partition import Partition


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A drawn heat map.

    Attributes
    ----------
    figure : Figure
    panels : dict of Axes
        ``"heatmap"`` and ``"colorbar"``, and those of ``"row_dendrogram"``,
        ``"col_dendrogram"`` and ``"row_colors"`` that were drawn.
    row_order, col_order : ndarray
        The rows from top to bottom, and the columns from left to right.
    """

    figure: Figure
    panels: dict[str, Axes]
    row_order: Indices
    col_order: Indices


def _tree_of(rows: Floats, linkage: Any, name: str, metric: Metric) -> _tree.Tree | None:
    if linkage is False:
        return None
    if linkage is None or isinstance(linkage, str | LanceWilliams):
        method: Any = linkage or ("ward" if metric == "euclidean" else "average")
        keywords: dict[str, Any] = {} if metric == "precomputed" else {"nan_policy": "omit"}
        try:
            linkage = _linkage.linkage(rows, method, metric, **keywords)
        except ValueError as error:
            raise ValueError(
                f"{name} cannot be computed; pass a tree or False. {error}"
            ) from None
    tree = _tree.read(linkage, name)
    if tree.n != len(rows):
        raise ValueError(f"{name} has {tree.n} leaves, where X has {len(rows)}")
    return tree


def _is_colour(value: Any) -> bool:
    """matplotlib also reads "1" and "b" as colours, but they are likelier to be labels."""
    if isinstance(value, str) and not (
        len(value) > 1 and (value[0].isalpha() or value[0] == "#")
    ):
        return False
    return colors.is_color_like(value)


def _strip(row_colors: Any, X: Data, n: int) -> tuple[Floats, list[Any]]:
    """Return each row's colour, and legend entries if those stand for clusters."""
    row_colors = _labels.aligned(row_colors, X, "row_colors")
    values = _containers.as_list(_labels.one_column(row_colors, "row_colors"))
    if len(values) != n:
        raise ValueError(
            f"row_colors must have one entry for each of {n} rows, not {len(values)}"
        )
    if all(map(_is_colour, values)):
        return np.array([colors.to_rgba(value) for value in values]), []
    partition = Partition(values)
    return _style.colours(partition)[partition.codes], _style.cluster_keys(partition)


def _colouring(
    matrix: Floats, cmap: Any, center: float | None, vmin: float | None, vmax: float | None
) -> dict[str, Any]:
    for name, value in {"center": center, "vmin": vmin, "vmax": vmax}.items():
        if value is not None and not np.isfinite(value):
            raise ValueError(f"{name} must be finite, not {value}")
    least, most = _style.extent(matrix)
    low = min(least, np.inf if vmax is None else vmax) if vmin is None else vmin
    high = max(most, low) if vmax is None else vmax
    if not low <= high:
        raise ValueError(f"vmin must not exceed vmax, but they are {vmin} and {vmax}")
    shades = mpl.colormaps.get_cmap(cmap or ("viridis" if center is None else "RdBu_r"))
    if center is not None:  # equal steps to either side of the centre are equally strong
        reach = max(abs(low - center), abs(high - center)) or 1.0
        shades = colors.ListedColormap(
            shades(0.5 + (np.linspace(low, high, 256) - center) / reach / 2)
        )
    return {"cmap": shades.with_extremes(bad=_style.UNCLUSTERED), "vmin": low, "vmax": high}


def _row_names(X: Data) -> list[Any] | None:
    """Return a frame's index, unless it only counts the rows."""
    names = list(getattr(X, "index", ())) if _containers.is_frame(X) else []
    return None if all(str(name) == str(row) for row, name in enumerate(names)) else names


def _lay_out(figure: Figure, row_tree: bool, col_tree: bool, strip: bool) -> dict[str, Axes]:
    widths = {"row_dendrogram": 0.22 * row_tree, "row_colors": 0.035 * strip, "heatmap": 1}
    widths = {name: width for name, width in widths.items() if width}
    heights = [0.18] * col_tree + [1]
    grid = figure.add_gridspec(
        len(heights), len(widths), width_ratios=[*widths.values()], height_ratios=heights
    )
    panels = {name: figure.add_subplot(grid[-1, at]) for at, name in enumerate(widths)}
    if col_tree:
        panels["col_dendrogram"] = figure.add_subplot(grid[0, -1])
    for name, ax in panels.items():
        ax.spines[:].set_visible(False)
        if name != "heatmap":
            ax.set(xticks=[], yticks=[])
    return panels


@_calls.suggests_keywords
def heatmap(
    X: Data,
    *,
    metric: Metric | None = None,
    row_linkage: Any = None,
    col_linkage: Any = None,
    row_colors: Any = None,
    center: float | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    cmap: Any = None,
    figsize: tuple[float, float] = (8, 8),
) -> Heatmap:
    """Draw a table as colours, in the order of its trees, on a new figure.

    Parameters
    ----------
    X : array or frame of shape (n, d)
        Missing values are grey. A frame's column names and index label the axes.
    metric : str or callable, optional
        For the trees that are computed here; Euclidean by default. With ``"precomputed"``, `X`
        is a square matrix of distances.
    row_linkage, col_linkage : array, str, LanceWilliams or False, optional
        A linkage matrix; a method of `linkage`; or False to keep the order. By default Ward's
        method under the Euclidean metric, and average linkage under any other.
    row_colors : sequence of length n, optional
        Cluster labels, or matplotlib colours, for a strip beside the rows.
    center : float, optional
        The value at the middle of a diverging colour map.
    vmin, vmax : float, optional
        The ends of the colour scale; by default, those of the data.
    cmap : str or Colormap, optional
    figsize : (float, float)

    Returns
    -------
    Heatmap
    """
    needs_metric = any(
        tree is None or isinstance(tree, str | LanceWilliams)
        for tree in (row_linkage, col_linkage)
    )
    if metric is None and needs_metric:
        _square.refuse(X, _square.PRECOMPUTED)
    metric = "euclidean" if metric is None else metric
    names = _containers.column_names(X)
    row_names = _row_names(X)
    if metric == "precomputed":
        values = squareform(squareform(X, "tovector"))
        names = row_names = _square.point_names(X)
    else:
        values = _observations.numeric(X, metric)
    matrix = _input.native(core.Job(), values)
    if not matrix.size:
        raise ValueError(f"X has no values to draw: its shape is {matrix.shape}")
    trees = (
        _tree_of(matrix, row_linkage, "row_linkage", metric),
        _tree_of(matrix.T, col_linkage, "col_linkage", metric),
    )
    strip, keys = (None, []) if row_colors is None else _strip(row_colors, X, len(matrix))
    colouring = _colouring(matrix, cmap, center, vmin, vmax)

    figure = plt.figure(figsize=figsize)
    figure.set_layout_engine("constrained", w_pad=0.02, h_pad=0.02, wspace=0, hspace=0)
    panels = _lay_out(figure, trees[0] is not None, trees[1] is not None, strip is not None)
    orders = [np.arange(length) for length in matrix.shape]
    for axis, (name, root) in enumerate(
        (("row_dendrogram", "left"), ("col_dendrogram", "top"))
    ):
        if (tree := trees[axis]) is not None:
            drawing = Drawing(panels[name], tree, root)
            drawing.links()
            orders[axis] = drawing.order
    rows, columns = orders

    ax = panels["heatmap"]
    cells: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "origin": "upper"}
    image = ax.imshow(matrix[np.ix_(rows, columns)], **cells, **colouring)
    if strip is not None:
        panels["row_colors"].imshow(strip[rows, None], **cells)
    ax.yaxis.tick_right()
    _text.label_leaves(ax.yaxis, rows, row_names)
    _text.label_leaves(ax.xaxis, columns, names)
    bar = figure.colorbar(image, ax=ax, shrink=0.35, aspect=14, anchor=(0, 0), pad=0.03)
    panels["colorbar"] = bar.ax
    _style.legend(figure, keys)
    return Heatmap(figure, panels, rows, columns)
