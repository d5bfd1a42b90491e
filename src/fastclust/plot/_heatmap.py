"""A table as colours, with its rows and columns in the order of their trees."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fastclust import _calls, _containers, _input, _observations, _square, distance
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric
from fastclust.distance import _metrics
from fastclust.hierarchy import LanceWilliams, _cut, _layout, _linkage, _tree
from fastclust.plot import _strips, _style, _text
from fastclust.plot._drawing import Drawing

_GAP, _ALL_GAPS = 0.012, 0.2  # between two clusters, and at most in all, as shares of the cells
_STRIP = 0.028  # as a share of the cells too


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A drawn heat map.

    Attributes
    ----------
    figure : Figure
    panels : dict of Axes
        ``"heatmap"`` and ``"colorbar"``, and those of ``"row_dendrogram"``,
        ``"col_dendrogram"``, ``"row_colors"``, ``"col_colors"`` and ``"keys"`` that were drawn.
    row_order, col_order : ndarray
        The rows from top to bottom, and the columns from left to right.
    """

    figure: Figure
    panels: dict[str, Axes]
    row_order: Indices
    col_order: Indices


class _Side:
    """The rows or the columns: their order, and their places, with gaps between clusters."""

    def __init__(
        self, n: int, tree: _tree.Tree | None, n_clusters: int | None, prefix: str
    ) -> None:
        self.tree = tree
        self.order = np.arange(n) if tree is None else _layout.leaf_order(tree)
        is_first = np.zeros(n, dtype=bool)
        if n_clusters is not None:
            if tree is None:
                raise ValueError(
                    f"{prefix}_clusters cuts a tree, so {prefix}_linkage cannot be False"
                )
            tops = _cut.leaders(tree, _cut.kept_for_count(tree, n_clusters))
            is_first[1:] = np.diff(tops[self.order]) != 0
        gap = n * min(_GAP, _ALL_GAPS / max(1, is_first.sum()))
        self.places = np.arange(n) + gap * np.cumsum(is_first)
        self.limits = (-0.5, self.places[-1] + 0.5)
        runs = np.split(np.arange(n), np.flatnonzero(is_first))
        self.blocks = [
            (self.order[run], (self.places[run[0]] - 0.5, self.places[run[-1]] + 0.5))
            for run in runs
        ]

    def draw_tree(self, ax: Axes, root: str) -> None:
        assert self.tree is not None
        Drawing(ax, self.tree, self.places[_layout.inverse(self.order)], root).links()

    def label(self, axis: Any, names: list[Any] | None) -> None:
        texts = self.order.tolist() if names is None else [names[at] for at in self.order]
        _text.label_leaves(axis, self.places, texts, if_all_fit=names is None)


def _draw_cells(ax: Axes, values: Array, rows: _Side, columns: _Side, **style: Any) -> None:
    style |= {"aspect": "auto", "interpolation": "nearest", "origin": "upper"}
    for (down, y), (across, x) in product(rows.blocks, columns.blocks):
        ax.imshow(values[np.ix_(down, across)], extent=(*x, y[1], y[0]), **style)
    ax.set(xlim=columns.limits, ylim=rows.limits[::-1])


def _draw_strips(ax: Axes, strips: list[_strips.Strip], side: _Side, *, of_rows: bool) -> None:
    values = np.stack([strip.colours for strip in strips], axis=1)
    across = _Side(len(strips), None, None, "")
    if of_rows:
        _draw_cells(ax, values, side, across)
    else:
        _draw_cells(ax, values.swapaxes(0, 1), across, side)
        ax.yaxis.tick_right()
    for place in across.places[1:]:
        (ax.axvline if of_rows else ax.axhline)(place - 0.5, color="white", lw=1.2)
    axis = ax.xaxis if of_rows else ax.yaxis
    _text.label_ticks(axis, across.places, [strip.name for strip in strips])
    axis.set_tick_params(labelsize="small", labelrotation=90 if of_rows else 0)


def _tree_of(rows: Floats, linkage: Any, name: str, metric: Metric) -> _tree.Tree | None:
    if linkage is False:
        return None
    if linkage is None or isinstance(linkage, str | LanceWilliams):
        is_euclidean = _metrics.is_called(metric, "euclidean")
        method: Any = linkage or ("ward" if is_euclidean else "average")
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


def _colouring(
    matrix: Floats,
    cmap: Any,
    center: float | None,
    vmin: float | None,
    vmax: float | None,
    robust: bool,
) -> tuple[dict[str, Any], str]:
    """Return the style of the cells, and the ends of the colour bar that some lie beyond."""
    for name, value in {"center": center, "vmin": vmin, "vmax": vmax}.items():
        if value is not None and not np.isfinite(value):
            raise ValueError(f"{name} must be finite, not {value}")
    least, most = extremes = _style.extent(matrix)
    if robust and least < most:
        inner = np.percentile(matrix[np.isfinite(matrix)], [2, 98])
        least, most = inner if inner[0] < inner[1] else extremes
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
    beyond = ("neither", "min", "max", "both")[
        int(extremes[0] < low) + 2 * int(extremes[1] > high)
    ]
    shades = shades.with_extremes(bad=_style.UNCLUSTERED)
    return {"cmap": shades, "norm": colors.Normalize(low, high)}, beyond


def _scaled(matrix: Floats, scale: str | None, metric: Metric) -> Floats:
    if scale is None:
        return matrix
    if scale not in ("rows", "columns"):
        raise ValueError(f'scale must be "rows", "columns" or None, not {scale!r}')
    if metric == "precomputed":
        raise ValueError("scale is for observations; leave it out with distances")
    if np.isinf(matrix).any():
        row, column = np.argwhere(np.isinf(matrix))[0]
        raise ValueError(f"row {row}, column {column} is infinite, so it cannot be scaled")
    scaled: Floats = distance.scale(matrix.T).T if scale == "rows" else distance.scale(matrix)
    return scaled


def _row_names(X: Data) -> list[Any] | None:
    """Return a frame's index, unless it only counts the rows."""
    names = list(getattr(X, "index", ())) if _containers.is_frame(X) else []
    return None if all(str(name) == str(row) for row, name in enumerate(names)) else names


def _lay_out(
    figure: Figure, rows: _Side, columns: _Side, n_row_strips: int, n_col_strips: int
) -> dict[str, Axes]:
    widths = {
        "row_dendrogram": 0.22 * (rows.tree is not None),
        "row_colors": 1.25 * _STRIP * n_row_strips,
        "heatmap": 1,
    }
    heights = {
        "col_dendrogram": 0.18 * (columns.tree is not None),
        "col_colors": _STRIP * n_col_strips,
        "heatmap": 1,
    }
    widths, heights = ({k: v for k, v in each.items() if v} for each in (widths, heights))
    grid = figure.add_gridspec(
        len(heights),
        len(widths) + 1,
        width_ratios=[*widths.values(), 0.06],
        height_ratios=[*heights.values()],
        wspace=0,
        hspace=0,
    )
    panels = {name: figure.add_subplot(grid[-1, at]) for at, name in enumerate(widths)}
    for at, name in enumerate([*heights][:-1]):
        panels[name] = figure.add_subplot(grid[at, -2])
    panels["keys"] = figure.add_subplot(grid[:, -1])
    for ax in panels.values():
        ax.spines[:].set_visible(False)
        ax.set(xticks=[], yticks=[])
    panels["colorbar"] = panels["keys"].inset_axes((0.5, 0, 0.5, 0.22))
    return panels


@_calls.suggests_keywords
def heatmap(
    X: Data,
    *,
    metric: Metric | None = None,
    scale: Literal["rows", "columns"] | None = None,
    row_linkage: Any = None,
    col_linkage: Any = None,
    row_clusters: int | None = None,
    col_clusters: int | None = None,
    row_colors: Any = None,
    col_colors: Any = None,
    center: float | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    robust: bool = False,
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
    scale : {"rows", "columns"}, optional
        Turn each row, or each column, into z-scores before clustering and drawing.
    row_linkage, col_linkage : array, str, LanceWilliams or False, optional
        A linkage matrix; a method of `linkage`; or False to keep the order. By default Ward's
        method under the Euclidean metric, and average linkage under any other.
    row_clusters, col_clusters : int, optional
        Cut the tree into this many clusters, and leave gaps between them.
    row_colors, col_colors : sequence, or dict or frame of sequences, optional
        Labels, numbers or matplotlib colours, for strips beside the rows or above the columns.
        Missing values are white.
    center : float, optional
        The value at the middle of a diverging colour map; with `scale`, 0.
    vmin, vmax : float, optional
        The ends of the colour scale; by default, those of the data.
    robust : bool
        Take the 2nd and 98th percentiles for the ends that are not given.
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
        values = distance.squareform(distance.squareform(X, "tovector"))
        names = row_names = _square.point_names(X)
    else:
        values = _observations.numeric(X, metric)
    if not values.size:
        raise ValueError(f"X has no values to draw: its shape is {values.shape}")
    matrix = _scaled(_input.native(core.Job(), values), scale, metric)
    n, d = matrix.shape
    rows = _Side(n, _tree_of(matrix, row_linkage, "row_linkage", metric), row_clusters, "row")
    columns = _Side(
        d, _tree_of(matrix.T, col_linkage, "col_linkage", metric), col_clusters, "col"
    )
    reader = _strips.Reader()
    row_strips = reader.several(row_colors, X, n, "row_colors")
    header = _strips.indexed_by(names, col_colors)
    if metric == "precomputed" and _containers.is_pandas(X):  # whose columns follow its rows
        header = X
    col_strips = reader.several(col_colors, header, d, "col_colors")
    center = 0 if center is None and scale else center
    colouring, beyond = _colouring(matrix, cmap, center, vmin, vmax, robust)

    figure = plt.figure(figsize=figsize)
    figure.set_layout_engine("constrained", w_pad=0.02, h_pad=0.02, wspace=0, hspace=0)
    panels = _lay_out(figure, rows, columns, len(row_strips), len(col_strips))
    for side, strips, prefix in ((rows, row_strips, "row"), (columns, col_strips, "col")):
        if side.tree is not None:
            side.draw_tree(panels[f"{prefix}_dendrogram"], "left" if side is rows else "top")
        if strips:
            _draw_strips(panels[f"{prefix}_colors"], strips, side, of_rows=side is rows)
    ax = panels["heatmap"]
    _draw_cells(ax, matrix, rows, columns, **colouring)
    ax.yaxis.tick_right()
    rows.label(ax.yaxis, row_names)
    columns.label(ax.xaxis, names)
    label = f"z-score within {scale}" if scale else ""
    figure.colorbar(ax.images[0], cax=panels["colorbar"], extend=beyond, label=label)
    keys = _strips.legend_keys(row_strips + col_strips)
    _style.legend(panels["keys"], keys, room=0.88, bbox_to_anchor=(0, 1), handlelength=1)
    if not keys:
        del panels["keys"]
    return Heatmap(figure, panels, rows.order, columns.order)
