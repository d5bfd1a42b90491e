"""Draws `dendrogram`'s result with the artists that programs written for SciPy look for."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastclust._extras import require
from fastclust._types import Floats


def mark_infinity(axis: Any, level: float) -> None:
    """Put a tick marked ∞ where infinite heights are drawn, and none close to it or beyond."""
    low = min(axis.get_view_interval())
    ticks = [tick for tick in axis.get_ticklocs() if low <= tick < level - 0.05 * (level - low)]
    axis.set_ticks([*ticks, level], [*(f"{tick:g}" for tick in ticks), "∞"])


class Frame:
    """An Axes set up for a tree. Points are given as (place along the leaves, height)."""

    def __init__(self, ax: Any, orientation: str, n_leaves: int, heights: Floats) -> None:
        self.ax = require("matplotlib.pyplot", "plot").gca() if ax is None else ax
        self.is_upright = orientation in ("top", "bottom")
        self.height_axis = self.ax.yaxis if self.is_upright else self.ax.xaxis
        low, high = (h + 0.05 * h for h in (heights.min(initial=0), heights.max(initial=0)))
        self.span = (high - low) or 1.0
        limits = (low, low + self.span)[:: 1 if orientation in ("top", "right") else -1]
        xlim, ylim = self._turned(np.transpose([(0, 10 * n_leaves), limits])).T
        self.ax.set(xlim=xlim, ylim=ylim)

    def _turned(self, points: Floats) -> Floats:
        return points if self.is_upright else points[..., ::-1]

    def draw_links(self, corners: Floats, colours: Sequence[str], on_top: str) -> None:
        from matplotlib.collections import LineCollection

        links: dict[str, list[Floats]] = {}
        for link, colour in zip(self._turned(corners), colours, strict=True):
            links.setdefault(colour, []).append(link)
        for colour in sorted(links, key=lambda colour: colour == on_top):
            self.ax.add_collection(LineCollection(links[colour], colors=[colour]))

    def draw_marks(self, points: Floats) -> None:
        from matplotlib.patches import Ellipse

        width, height = self._turned(np.array([1, self.span / 100]))
        for x, y in self._turned(points):
            self.ax.add_artist(Ellipse((x, y), width, height, facecolor="k", alpha=0.5))

    def draw_labels(
        self, texts: Sequence[Any], side: str, size: float | None, angle: float | None
    ) -> None:
        if size is None:
            size = (12, 10, 8, 6, 5)[bisect_left((20, 30, 50, 85), len(texts))]
        if angle is None:
            angle = 45 * bisect_left((20, 40), len(texts)) if self.is_upright else 0
        axis = self.ax.xaxis if self.is_upright else self.ax.yaxis
        if texts:
            axis.set_ticks_position(side)
        axis.set_ticks(5 + 10 * np.arange(len(texts)))
        axis.set_ticklabels(texts, size=size, rotation=angle, parse_math=False)
        for line in axis.get_ticklines():
            line.set_visible(False)
