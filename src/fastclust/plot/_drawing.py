"""A tree on an Axes, for the dendrogram and the heat map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D

from fastclust._types import Array, Floats, Indices
from fastclust.hierarchy import _tree
from fastclust.plot import _style
from fastclust.plot._strips import Strip

_MAX_RINGS = 25  # more would hide the tree
_STRIP_DEPTH = 0.05  # as a share of the tree's height


class Drawing:
    """Points are given as (place along the leaves, height)."""

    def __init__(
        self,
        ax: Axes,
        tree: _tree.Tree,
        places: Array,
        orientation: str,
        *,
        margin: float = 0,
        collapsed: Array | None = None,
    ) -> None:
        """`places` has each leaf's. The leaves under a `collapsed` merge share one."""
        self.ax, self.tree = ax, tree
        self.is_upright = orientation in ("top", "bottom")
        self.leaf_axis = ax.xaxis if self.is_upright else ax.yaxis
        self.height_axis = ax.yaxis if self.is_upright else ax.xaxis
        self.grows_backwards = orientation in ("bottom", "left")
        self.is_shown = np.ones(tree.n - 1, dtype=bool) if collapsed is None else ~collapsed
        self.heights = _tree.drawn_heights(tree)
        low, high = self.heights.min(initial=0), self.heights.max(initial=0)
        self.floor = low - 0.1 * (high - low) if low < 0 else 0.0
        self.x = tree.up("midpoint", places, 0)
        self.y = np.full(2 * tree.n - 1, self.floor)
        self.y[tree.n :][self.is_shown] = self.heights[self.is_shown]
        self.width = float(self.x.max()) + 1
        self.pad = 0.5 + margin * self.width
        self.bottom, self.top = self.floor, float(self.y.max())
        self._frame()

    @property
    def span(self) -> float:
        return self.top - self.floor or 1.0

    def _frame(self) -> None:
        leaves = (-self.pad, self.width - 1 + self.pad)
        heights = (self.bottom, self.floor + 1.04 * self.span)
        heights = heights[::-1] if self.grows_backwards else heights
        xlim, ylim = (leaves, heights) if self.is_upright else (heights, leaves[::-1])
        self.ax.set(xlim=xlim, ylim=ylim)

    def _turned(self, x: Any, y: Any) -> tuple[Any, Any]:
        return (x, y) if self.is_upright else (y, x)

    def _lines(self, x: Floats, y: Floats, nodes: Indices, colours: Any, **style: Any) -> None:
        # In a crowd, small branches fade to hairlines so that the large ones stand out.
        share = np.sqrt(self.tree.sizes[nodes] / self.tree.n)
        widths = np.clip(np.maximum(100 / self.width, 4 * share), 0.25, 1.3)
        lines = LineCollection(
            list(np.stack(self._turned(x, y), axis=-1)),
            colors=colours,
            linewidths=widths,
            joinstyle="miter",
            rasterized=len(nodes) > _style.MANY,
            **style,
        )
        self.ax.add_collection(lines, autolim=False)

    def links(self, colours: Floats | None = None) -> None:
        """Draw the merges, given each one's colour. Those at an infinite height are dotted."""
        is_finite = np.isfinite(self.tree.heights)
        for gid, dashes, is_wanted in (
            ("links", "-", is_finite),
            ("infinite", ":", ~is_finite),
        ):
            merges = np.flatnonzero(is_wanted & self.is_shown)
            if len(merges) or gid == "links":
                (left, right), own = self.tree.children[merges].T, self.tree.n + merges
                x = self.x[np.c_[left, left, right, right]]
                y = self.y[np.c_[left, own, own, right]]
                tones = _style.INK if colours is None else colours[merges]
                self._lines(x, y, own, tones, gid=gid, linestyles=dashes)

    def stems(self, nodes: Indices, level: float, colours: Floats) -> None:
        """Colour the branch above each of the nodes, as far as the cut."""
        above = self.y.copy()
        above[self.tree.children] = self.y[self.tree.n :, None]
        ends = np.minimum(above[nodes], max(level, self.floor))
        x = self.x[np.c_[nodes, nodes]]
        self._lines(x, np.c_[self.y[nodes], ends], nodes, colours, gid="stems")

    def cut_line(self, level: float, label: str) -> Line2D:
        self.top = max(level, self.top)
        self._frame()
        rule = self.ax.axhline if self.is_upright else self.ax.axvline
        return rule(level, color=_style.INK, ls="--", lw=0.9, label=label)

    def mark_inversions(self) -> list[Line2D]:
        """Ring the merges that are lower than one of their parts."""
        tree = self.tree
        is_inverted = self.is_shown & (self.heights < self.y[tree.children].max(axis=1))
        nodes = tree.n + np.flatnonzero(is_inverted)
        if not len(nodes):
            return []
        label = f"inversions ({len(nodes):,})"
        nodes = nodes[np.argsort(self.y[nodes], kind="stable")[-_MAX_RINGS:]]
        style: dict[str, Any] = {
            "color": _style.INK,
            "markerfacecolor": "white",
            "markersize": 4,
        }
        return self.ax.plot(
            *self._turned(self.x[nodes], self.y[nodes]), "o", label=label, **style
        )

    def strip(self, strip: Strip) -> None:
        """Colour a box under each leaf. A leaf of several rows shows the share of each colour."""
        width = len(strip.palette)
        leaves = self.x[: self.tree.n].astype(np.int64)
        cells, counts = np.unique(leaves * width + strip.codes % width, return_counts=True)
        places, codes = np.divmod(cells, width)
        sizes = np.bincount(leaves)
        ends = (np.cumsum(counts) - (np.cumsum(sizes) - sizes)[places]) / sizes[places]
        starts = ends - counts / sizes[places]
        is_truncated = not self.is_shown.all()
        depth = _STRIP_DEPTH * self.span * (2 if is_truncated else 1)
        top = self.floor - 0.01 * self.span
        x = places[:, None] + np.array([-1, 1, 1, -1]) * (0.4 if is_truncated else 0.5)
        y = top - depth * np.c_[starts, starts, ends, ends]
        boxes = PolyCollection(
            list(np.stack(self._turned(x, y), axis=-1)),
            facecolors=strip.palette[codes],
            linewidths=0,
            antialiaseds=False,
            rasterized=len(cells) > _style.MANY,
            gid="leaf_colors",
        )
        self.ax.add_collection(boxes, autolim=False)
        ticks = self.height_axis.get_ticklocs()
        self.height_axis.set_ticks(ticks[ticks >= self.floor])
        self.bottom = top - depth
        self._frame()
