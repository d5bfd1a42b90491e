"""Silhouettes, the scores of each k, and clusters on their principal axes."""

import math
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fastclust import _calls, _containers, _input, _observations, _sparse, validity
from fastclust._bindings import core
from fastclust._types import Data, Floats, Metric
from fastclust.plot import _style, _text
from fastclust.validity._partition import Partition

_STEPS = 500  # in the outline of a cluster's silhouette
_EXTREME = 250  # beyond this power of ten, matplotlib's own arithmetic may leave its range
_SCORES = {
    "silhouette": "Mean silhouette width",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
    "inertia": "Within sum of squares",
    "loss": "Distance to medoids",
}


def silhouette(
    y: Data,
    labels: Any,
    metric: Metric | None = None,
    *,
    ax: Axes | None = None,
    **metric_kw: Any,
) -> Axes:
    """Draw the silhouette widths of each cluster, widest first, and their overall mean.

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
    _style.legend(ax, [*_style.cluster_keys(partition), line])
    shown = np.flatnonzero(partition.sizes + gap >= 0.04 * len(widths))
    middles = (starts + partition.sizes / 2)[shown]
    _text.label_ticks(ax.yaxis, middles, [partition.names[code] for code in shown])
    ax.set_xlim(min(widths.min(), 0) - 0.03, 1)
    ax.set_ylim(starts[-1] + partition.sizes[-1] + gap, -gap)
    ax.set(xlabel="Silhouette width", ylabel="Cluster")
    ax.spines["left"].set_visible(False)
    return ax


@_calls.suggests_keywords
def choose_k(
    choice: validity.Choice, score: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the scores of each number of clusters, and mark the best.

    Parameters
    ----------
    choice : Choice
        From `fastclust.choose_k`.
    score : str, optional
        One key of ``choice.scores``, to draw alone. By default the silhouette is drawn to
        scale, and the other scores are stretched to its range, to compare their shapes.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    main = "silhouette" if score is None else score
    if main not in choice.scores:
        raise ValueError(f"score must be one of {[*choice.scores]}, not {score!r}")
    ax, values = _style.axes(ax), choice.scores[main]
    keys = ax.plot(choice.ks, values, "o-", color="black", zorder=3, label=_SCORES[main])
    others = [name for name in choice.scores if name != main and score is None]
    for name, colour, dashes in zip(others, _style.HUES, ("--", "-.", ":", "-"), strict=False):
        curve = choice.scores[name]
        curve = np.where(
            np.isfinite(curve),
            np.interp(curve, _style.extent(curve), _style.extent(values)),
            np.nan,
        )
        sense = "higher" if name == "calinski_harabasz" else "lower"
        label = f"{_SCORES[name]}\n(rescaled; {sense} is better)"
        keys += ax.plot(choice.ks, curve, color=colour, ls=dashes, lw=1.2, label=label)
    label = f"Best silhouette: k = {choice.best}"
    keys.append(ax.axvline(choice.best, color=_style.UNCLUSTERED, lw=4, zorder=1, label=label))
    _style.legend(ax, keys)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Number of clusters", ylabel=_SCORES[main])
    return ax


def _in_range(matrix: Floats) -> tuple[Floats, str]:
    """Return the rows about the first one, in a unit that can be drawn, and words for that."""
    with np.errstate(under="ignore"):
        reach = abs(matrix / 2 - matrix[0] / 2).max(initial=0)
        power = max(math.floor(math.log10(reach or 1)), -307)
        if abs(power) <= _EXTREME:
            return matrix - matrix[0], ""
        return (matrix / 2 - matrix[0] / 2) / 10.0**power * 2, f", in units of 1e{power}"


def _principal_axes(matrix: Floats) -> tuple[Floats, Floats]:
    """Return the rows' first two scores, and the share of the variance on each."""
    centred = matrix - matrix.mean(axis=0)
    unit = abs(centred).max(initial=0) or 1.0
    centred /= unit
    is_tall = len(centred) >= centred.shape[1]
    values, vectors = np.linalg.eigh(centred.T @ centred if is_tall else centred @ centred.T)
    values, vectors = np.maximum(values[::-1], 0), vectors[:, :-3:-1]
    scores, shares = np.zeros((len(matrix), 2)), np.zeros(2)
    scores[:, : len(values)] = centred @ vectors if is_tall else vectors * np.sqrt(values[:2])
    shares[: len(values)] = values[:2] / (values.sum() or 1)
    return scores * unit * np.where(scores[0] > 0, -1, 1), shares  # row 0 fixes the signs


@_calls.suggests_keywords
def clusters(
    X: Data, labels: Any, metric: Literal["euclidean"] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the rows on their first two principal axes, by cluster.

    Parameters
    ----------
    X : array or frame of shape (n, d)
        Numbers, scaled as they were for clustering.
    labels : sequence of length n
        Rows labelled -1 are grey crosses.
    metric : "euclidean", optional
        Name it if `X` looks like a distance matrix, and its rows are observations all the same.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    matrix = _input.native(core.Job(), _observations.euclidean(X, metric))
    _input.require_finite(matrix, X)
    partition = Partition(labels, len(matrix), X)
    if not len(matrix):
        raise ValueError("X has no rows to draw")
    matrix, unit = _in_range(matrix)
    scores, shares = _principal_axes(matrix)
    ax, colours, markers = _style.axes(ax), _style.colours(partition), _style.markers(partition)
    shapes = np.array(markers)[partition.codes]
    for marker in dict.fromkeys([markers[-1], *markers]):
        if (rows := shapes == marker).any():
            ax.scatter(
                scores[rows, 0],
                scores[rows, 1],
                s=np.clip(6000 / len(matrix), 1, 24),
                c=colours[partition.codes[rows]],
                marker=marker,
                linewidths=0.8 if marker == markers[-1] else 0,
                rasterized=len(matrix) > _style.MANY,
            )
    _style.legend(ax, _style.cluster_keys(partition, markers))
    for number, (axis, share) in enumerate(zip((ax.xaxis, ax.yaxis), shares, strict=True), 1):
        text = f"Principal axis {number} ({share:.0%} of variance){unit}"
        axis.set_label_text(text, usetex=False)
    if abs(scores).max() > 1e-29:  # matplotlib would stretch a smaller span to 1e-30
        ax.set_aspect("equal", adjustable="datalim")
    return ax
