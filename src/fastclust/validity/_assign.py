"""Labels new rows from the clusters of a tree's cut."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from fastclust import _labels
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric, Progress
from fastclust.density import _new_rows
from fastclust.distance import _metrics, _source
from fastclust.hierarchy import _cut, _linkage
from fastclust.partition import _nearest
from fastclust.validity._partition import Partition
from fastclust.validity._squares import SquaredDistances

_METHODS = ("single", "complete", "average", "centroid", "ward")
_BY_CENTROID = ("centroid", "ward")
_BLOCK = 1 << 21  # distances held at a time


@dataclass(frozen=True)
class _Reduction:
    """Turns distances to rows, which are sorted by cluster, into one for each cluster."""

    method: str
    sizes: Indices

    def __call__(self, distances: Floats) -> Floats:
        """For the centroid methods, return the root mean square."""
        starts = np.cumsum(self.sizes) - self.sizes
        if self.method == "single":
            return np.minimum.reduceat(distances, starts, axis=1)
        if self.method == "complete":
            return np.maximum.reduceat(distances, starts, axis=1)
        if self.method == "average":
            return np.add.reduceat(distances, starts, axis=1) / self.sizes
        return np.hypot.reduceat(distances, starts, axis=1) / np.sqrt(self.sizes)


@dataclass(frozen=True)
class _Members(_nearest.Encoded):
    """Measures new rows against whole clusters, a block at a time."""

    reduction: _Reduction

    def __call__(self, job: core.Job, table: Any) -> Floats:
        new, source = self.measure.encode(job, table), self.measure.over(self.rows)
        out = job.empty((new.shape[0], len(self.reduction.sizes)))
        step = max(16, _BLOCK // source.n)
        for first in range(0, len(out), step):
            block = job.empty((len(out[first : first + step]), source.n))
            core.cdist(job, new[first : first + step], source, block)
            out[first : first + step] = self.reduction(block)
        _metrics.propagate_nan(self.measure, table, out)
        return out


def _centroids(rows: Floats, sizes: Indices) -> Floats:
    starts = np.cumsum(sizes) - sizes
    # From a member of each cluster, so that a far origin costs no digits.
    offsets = rows - np.repeat(rows[starts], sizes, axis=0)
    return np.asarray(rows[starts] + np.add.reduceat(offsets, starts) / sizes[:, None])


def _radii(
    job: core.Job, source: core.Source, clusters: list[Indices], n_threads: int | None
) -> Floats:
    """Return each cluster's root mean square distance from its centroid, from its pairs."""
    radii = []
    for rows in clusters:
        squares = SquaredDistances(job, core.subset(job, source, rows), n_threads)
        total = squares.times(np.ones((1, len(rows)))).sum()
        radii.append(np.ldexp(np.sqrt(total / 2) / len(rows), squares.exponent))
    return np.array(radii)


def _reduced(job: core.Job, ruler: _nearest.Ruler, new: Data, reduction: _Reduction) -> Floats:
    if not isinstance(ruler, _nearest.BuiltInMetric):
        return reduction(ruler(job, new))
    members, for_gaps = (
        each and _Members(each.measure, each.rows, reduction)
        for each in (ruler.medoids, ruler.for_gaps)
    )
    assert members is not None
    return replace(ruler, medoids=members, for_gaps=for_gaps)(job, new)


def _has_centroids(ruler: _nearest.BuiltInMetric) -> bool:
    """With values omitted, distances are those of no points, and only their formula holds."""
    return ruler.nan_policy != "omit" and isinstance(ruler.medoids.rows, np.ndarray)


def _heights(
    job: core.Job,
    ruler: _nearest.Ruler,
    new: Data,
    reduction: _Reduction,
    radii: Callable[[], Floats],
) -> Floats:
    """Return the height at which each new row would merge with each cluster."""
    sizes = reduction.sizes
    if reduction.method not in _BY_CENTROID:
        return _reduced(job, ruler, new, reduction)
    if isinstance(ruler, _nearest.BuiltInMetric) and _has_centroids(ruler):
        centroids = replace(ruler.medoids, rows=_centroids(ruler.medoids.rows, sizes))
        heights = replace(ruler, medoids=centroids)(job, new)
    else:  # by Huygens' theorem
        means, spreads = _reduced(job, ruler, new, reduction), radii()
        heights = np.sqrt(np.maximum(means - spreads, 0)) * np.sqrt(means + spreads)
    if reduction.method == "ward":
        heights *= np.sqrt(2 * sizes / (sizes + 1))
    return heights


def _labelled(clusters: Indices, heights: Floats, limit: Any, partition: Partition) -> Array:
    is_near = (heights <= limit) & (heights < np.inf)
    return _labels.decoded(np.where(is_near, clusters, -1), partition.names)


def assign(
    new: Data,
    X: Data,
    labels: Any,
    method: Literal["single", "complete", "average", "centroid", "ward"] = "average",
    metric: Metric | None = None,
    *,
    height: float | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Array:
    """Label each new row with the cluster that a linkage would merge it with first.

    The metric is fitted to `X` alone, so a row's label does not depend on its batch. Under
    Gower, an unseen category is a mismatch, and no column's term exceeds 1.

    Parameters
    ----------
    new : array or frame of shape (m, d)
        If `X` holds distances: those from each new row to its rows, of shape (m, n).
    X : array or frame
        What was clustered: observations of shape (n, d), a condensed vector, or a square matrix
        with ``metric="precomputed"``.
    labels : sequence of length n
        Any hashable values. Rows labelled -1 are left out.
    method : {"single", "complete", "average", "centroid", "ward"}
        A row's distance to a cluster is the height at which this linkage would merge the two.
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    height : float, optional
        A row that is farther than this from every cluster gets -1.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    ndarray of shape (m,)
        Values of `labels`, the least on a tie.
    """
    if method not in _METHODS:
        advice = '. That linkage depends on the order of the merges, so pass method="average"'
        is_linkage = not isinstance(method, str) or method in ("weighted", "median")
        raise ValueError(
            f"method must be one of {_METHODS}, not {method!r}{advice * is_linkage}"
        )
    limit = np.inf if height is None else _cut.thresholds(float(height), "height")
    with core.Job(n_threads, progress, "Pass fewer rows at a time.") as job:
        switch = 'method="average" and ' if method in _BY_CENTROID else ""
        distances = _source.read(job, X, metric, metric_kw, switch=switch)
        if method in _BY_CENTROID and (distances.measure is not None or callable(metric)):
            _linkage.require_euclidean(method, metric)
        partition = Partition(labels, distances.source.n, X).require(1, "assign")
        sizes, rows = partition.sizes, partition.rows[partition.clusters.argsort(kind="stable")]
        ruler = _nearest.ruler(job, X, metric, metric_kw, distances, rows)
        if method == "single" and isinstance(ruler, _nearest.BuiltInMetric):
            with suppress(ValueError):  # the index refuses distances that are not finite
                members, gaps = _new_rows.nearest(job, ruler, new, 1)
                return _labelled(
                    partition.codes[rows[members[:, 0]]], gaps[:, 0], limit, partition
                )
        clusters = np.split(rows, np.cumsum(sizes)[:-1])
        radii = partial(_radii, job, distances.source, clusters, n_threads)
        with np.errstate(all="ignore"):
            heights = _heights(job, ruler, new, _Reduction(method, sizes), radii)
        if len(lost := np.argwhere(np.isnan(heights))):
            row, cluster = lost[0]
            raise ValueError(
                f"new row {row} has no distance to cluster {partition.names[cluster]!r}: it or "
                "a member has missing values, or the metric is undefined there; drop such rows "
                "or fill them in"
            )
    return _labelled(heights.argmin(axis=1), heights.min(axis=1), limit, partition)
