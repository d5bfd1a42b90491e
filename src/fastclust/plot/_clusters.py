"""A map of the rows, by cluster."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fastclust import _input, _sparse, _square
from fastclust._bindings import core
from fastclust._types import Data, Floats, Metric, Progress
from fastclust.distance import _source
from fastclust.plot import _style, _text
from fastclust.validity import _coordinates
from fastclust.validity._partition import Partition

_EXTREME = 250  # beyond this power of ten, matplotlib's own arithmetic may leave its range
_MAX_NAMED = 60  # clusters that can be named on the map


def _in_range(axes: _coordinates.Axes) -> tuple[Floats, str]:
    """Return the coordinates in a unit that can be drawn, and words for that."""
    largest = abs(axes.coordinates).max()
    power = math.floor(math.log10(largest) + axes.exponent * math.log10(2)) if largest else 0
    if abs(power) <= _EXTREME:
        return np.ldexp(axes.coordinates, axes.exponent), ""
    factor = float(Fraction(2) ** axes.exponent / Fraction(10) ** power)
    return axes.coordinates * factor, f", in units of 1e{power}"


def _read(
    job: core.Job, y: Data, metric: Metric | None, keywords: dict[str, Any]
) -> _source.Distances:
    """With no metric named, missing values are omitted."""
    if metric is None and not _sparse.is_sparse(y):
        _square.refuse(y, _square.PRECOMPUTED)
        if not _input.is_flat(y):
            keywords = {"nan_policy": "omit"} | keywords
    return _source.read(job, y, metric, keywords)


def _name_clusters(ax: Axes, scores: Floats, partition: Partition) -> None:
    names = [*map(_text.shorten, partition.names)]
    style = _text.literal(names)
    style.update(ha="center", va="center", fontsize="small")
    box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.75}
    for code, name in enumerate(names):
        x, y = np.median(scores[partition.codes == code], axis=0)
        ax.text(x, y, name, bbox=box, **style)


def clusters(
    X: Data,
    labels: Any,
    metric: Metric | None = None,
    *,
    ax: Axes | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Axes:
    """Draw the rows on their first two principal coordinates, by cluster.

    Parameters
    ----------
    X : array, frame or PrincipalCoordinates
        Observations or distances, as `fastclust.principal_coordinates` takes them, or its result.
    labels : sequence of length n
        Rows labelled -1 are grey crosses.
    metric : str or callable, optional
        The one that you clustered with. By default Euclidean, omitting missing values.
    ax : Axes, optional
    n_threads, progress, **metric_kw
        As in `fastclust.pdist`.

    Returns
    -------
    Axes
    """
    is_euclidean = False
    if isinstance(X, _coordinates.PrincipalCoordinates):
        if metric is not None or metric_kw:
            raise TypeError(
                "X holds coordinates already, so it takes no metric or its keywords"
            )
        partition = Partition(labels, len(X.coordinates))
        pair = np.eye(len(X.explained), 2)
        axes = _coordinates.Axes(X.coordinates @ pair, X.explained @ pair, 0)
    else:
        with core.Job(n_threads, progress) as job:
            distances = _read(job, X, metric, metric_kw)
            partition = Partition(labels, distances.source.n, X)
            axes = _coordinates.principal_axes(job, distances, 2, n_threads)
        is_euclidean = (
            distances.measure is not None and distances.measure.formula == "euclidean"
        )
    scores, unit = _in_range(axes)

    ax, colours, markers = _style.axes(ax), _style.colours(partition), _style.markers(partition)
    shapes = np.array(markers)[partition.codes]
    for marker in dict.fromkeys([markers[-1], *markers]):
        if (rows := shapes == marker).any():
            ax.scatter(
                scores[rows, 0],
                scores[rows, 1],
                s=np.clip(15000 / len(scores), 1, 24),
                c=colours[partition.codes[rows]],
                marker=marker,
                linewidths=0.8 if marker == markers[-1] else 0,
                rasterized=len(scores) > _style.MANY,
            )
    _style.legend(ax, _style.cluster_keys(partition, markers))
    if _style.LEGEND_ENTRIES < partition.k <= _MAX_NAMED:
        _name_clusters(ax, scores, partition)
    name = "axis" if is_euclidean else "coordinate"
    for at, axis in enumerate((ax.xaxis, ax.yaxis)):
        text = f"Principal {name} {at + 1} ({axes.explained[at]:.0%} of variance){unit}"
        axis.set_label_text(text, usetex=False)
    if abs(scores).max() > 1e-29:  # matplotlib would stretch a smaller span to 1e-30
        ax.set_aspect("equal", adjustable="datalim")
    return ax
