"""The silhouette widths of each cluster."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fastclust import _containers, _input, _sparse, validity
from fastclust._types import Data, Metric
from fastclust.plot import _style, _text
from fastclust.validity._partition import Partition

_STEPS = 500  # in the outline of a cluster's silhouette


def silhouette(
    y: Data,
    labels: Any,
    metric: Metric | None = None,
    *,
    ax: Axes | None = None,
    **metric_kw: Any,
) -> Axes:
    """Draw the silhouette widths of each cluster, widest first, their mean, and that of all.

    Parameters
    ----------
    y : array or frame
        The widths, of shape (n,). Or else observations or distances, as `fastclust.silhouette`
        takes them; the three distances of three rows need ``metric="precomputed"``.
    labels : sequence of length n
    metric, **metric_kw
        As in `fastclust.silhouette`.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    partition = Partition(labels, None, y).require(1, "a plot of silhouettes")
    names_metric = metric is not None or metric_kw.keys() - {"n_threads", "progress"}
    may_be_widths = not names_metric and not _sparse.is_sparse(y)
    if may_be_widths:
        _containers.require_readable(y)
    if may_be_widths and _input.is_flat(y) and len(y) == len(partition.codes):
        widths = _input.real_array(y)[partition.rows]
    else:
        widths = validity.silhouette(y, partition.codes, metric, **metric_kw)[partition.rows]
    if not (abs(widths) <= 1).all():
        row = partition.rows[np.argmin(abs(widths) <= 1)]
        raise ValueError(
            f"silhouette widths lie between -1 and 1, but that of row {row} does not"
        )

    ax, colours = _style.axes(ax), _style.colours(partition)
    ends = np.cumsum(partition.sizes)
    gap = len(widths) * min(0.02, 0.2 / partition.k)
    starts = ends - partition.sizes + gap * np.arange(partition.k)
    ordered = np.split(widths[np.lexsort((-widths, partition.clusters))], ends[:-1])
    for start, values, colour in zip(starts, ordered, colours[:-1], strict=True):
        rows = np.linspace(0, len(values) - 1, min(len(values), _STEPS)).round().astype(int)
        edges = start + np.append(rows, len(values))
        ax.stairs(values[rows], edges, orientation="horizontal", fill=True, color=colour)

    mean = float(widths.mean())
    line = ax.axvline(mean, color=_style.INK, ls="--", lw=0.9, label=f"mean {mean:.2f}")
    means = partition.totals(widths) / partition.sizes
    ax.vlines(means, starts, starts + partition.sizes, color="black", lw=1.2, gid="means")
    own = _style.key("black", "cluster's mean", marker="|")
    _style.legend(ax, [*_style.cluster_keys(partition), own, line])
    shown = np.flatnonzero(partition.sizes + gap >= 0.04 * len(widths))
    middles = (starts + partition.sizes / 2)[shown]
    _text.label_ticks(ax.yaxis, middles, [partition.names[code] for code in shown])
    box = {"fc": "white", "ec": "none", "pad": 1}
    for end, value in zip((starts + partition.sizes)[shown], means[shown], strict=True):
        # The narrowest bars end short of the mean, so there is room beside them.
        place: dict[str, Any] = {
            "xytext": (4, 1),
            "textcoords": "offset points",
            "va": "bottom",
        }
        ax.annotate(f"{value:.2f}", (value, end), fontsize="small", bbox=box, **place)
    ax.set_xlim(min(widths.min(), 0) - 0.03, 1)
    ax.set_ylim(starts[-1] + partition.sizes[-1] + gap, -gap)
    ax.set(xlabel="Silhouette width", ylabel="Cluster")
    ax.spines["left"].set_visible(False)
    return ax
