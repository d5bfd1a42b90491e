"""Linkage of observations with no matrix of distances."""

import math
from typing import Any

import numpy as np

from fastclust import _square
from fastclust._bindings import core
from fastclust._types import Data, Floats, LinkageMethod, Metric, Progress
from fastclust.distance import _metrics, _pairwise, _source
from fastclust.distance._source import Distances
from fastclust.hierarchy import _vector_callable
from fastclust.hierarchy._rules import LanceWilliams

__all__ = ["linkage_vector"]

SCIPY_TIES_UP_TO = 32_768
_FEW_ROWS = 128
_ADVICE = "Use fewer rows or columns."
_ROUTE = "probe"  # or "tree" or "sweep", to test one search on data that suits the other

# Single linkage takes any metric.
_METRICS = {
    "complete": ("euclidean",),
    "average": ("sqeuclidean", "cosine", "correlation"),
    "weighted": (),
    "ward": ("euclidean",),
    "centroid": ("euclidean",),
    "median": ("euclidean",),
}
_EXTRA_ARGUMENTS = {"minkowski": "p", "seuclidean": "V", "mahalanobis": "VI"}


def _as_points(job: core.Job, distances: Distances, method: str, strict: bool) -> Floats | None:
    """Return points whose Euclidean distances determine the metric's, if the engines apply."""
    measure, rows = distances.measure, distances.source.array
    if distances.source.is_sparse:
        return None
    if measure is None or measure.omit or method == "weighted" or rows.size == 0:
        return None
    is_squared = measure.formula in ("sqeuclidean", "cosine")
    if not (is_squared or (measure.formula == "euclidean" and method != "average")):
        return None
    if measure.weights is None:
        return np.asarray(rows)
    if strict:  # scaling the columns rounds differently from weighting their squares
        return None
    points = job.empty(rows.shape)
    with np.errstate(all="ignore"):
        np.subtract(rows, np.median(rows[:: 1 + len(rows) // 64], axis=0), out=points)
        points *= np.sqrt(measure.weights)
    return points


def _has_close_cosines(heights: Floats, d: int) -> bool:
    """pdist takes most cosines from a dot product, whose absolute error grows with d."""
    margin = np.minimum(2.0**-50 * math.sqrt(max(d, 64)), 2.0**-37 * heights[1:])
    return bool((np.diff(heights) <= margin).any())


def _run_engine(
    job: core.Job,
    distances: Distances,
    method: str,
    weights: Floats | None = None,
    *,
    strict: bool = False,
) -> Floats | None:
    points = _as_points(job, distances, method, strict)
    if points is None or distances.measure is None:
        return None
    largest = core.magnitude(points)
    if not math.isfinite(largest):
        is_sound = np.asarray(np.isfinite(distances.source.array).all(axis=1))
        if len(is_sound) > 1 and not is_sound.all():  # the chain would try every pair first
            raise job.not_finite(0, max(1, int(is_sound.argmin())))
        return None
    if weights is not None and not 2.0**-30 <= weights.min() <= weights.max() <= 2.0**30:
        return None
    shift = 0 if 2.0**-100 < largest < 2.0**100 else 400 - math.frexp(largest)[1]
    if strict and not shift and points.shape[1] > 4 and _looks_tied(points):
        return None
    if shift:  # by a power of two, which is exact unless it underflows
        scaled = np.ldexp(points, shift, out=job.empty(points.shape))
        if shift < 0 and np.count_nonzero(np.abs(scaled) > 1e-300) < np.count_nonzero(points):
            return None
        points = scaled
    Z = core.linkage_vector(job, points, method, weights, strict, _ROUTE)
    if Z is None:
        return None

    heights, formula = Z[:, 2], distances.measure.formula
    if formula == "euclidean":
        np.sqrt(heights, out=heights)
    elif formula == "cosine":
        np.minimum(heights / 2, 2, out=heights)
    if shift:
        with np.errstate(all="ignore"):
            np.ldexp(heights, -shift if formula == "euclidean" else -2 * shift, out=heights)
        if np.isinf(heights).any() or (strict and heights.min() < 1e-300):
            return None
    if strict and formula == "cosine" and _has_close_cosines(heights, points.shape[1]):
        return None
    return Z


def _are_few(method: str, n: int, d: int) -> bool:
    """Whether the distances take less time to go through than an engine takes to start."""
    if method == "single" and d > 4:  # which stores none, so only speed counts
        return n <= _FEW_ROWS * min(20, max(1, 500 // d))
    return n <= _FEW_ROWS * (1 if d <= 2 else 2 if d <= 4 else 8)


def _beats_the_chain(method: str, n: int, d: int) -> bool:
    if method == "complete":  # whose boxes prune less with every feature
        return n >> min(d, 64) >= 150 or n > 25_000  # where the chain's rows pass a gigabyte
    return n >= (400 if d <= 4 else 3000) or (method == "single" and n * min(d, 128) >= 64_000)


def _looks_tied(points: Floats) -> bool:
    """Whether even a few rows have equal distances. Then an attempt is hardly worth making."""
    few = points[:: 1 + len(points) // 32]
    distances = _pairwise.pdist(few, "sqeuclidean", n_threads=1)
    distances.sort()
    typical = distances[len(distances) // 2]
    close = distances[distances < 0.99 * typical]  # sparse rows tie far off, to no effect
    return bool((close[1:] == close[:-1]).any())


def attempt(
    job: core.Job, distances: Distances, method: str, weights: Floats | None
) -> Floats | None:
    """Return the tree from a matrix-free engine, or None to leave it to the chain."""
    n, d = distances.source.array.shape
    if not _beats_the_chain(method, n, d):
        return None
    return _run_engine(job, distances, method, weights, strict=n <= SCIPY_TIES_UP_TO)


def _not_offered(what: str) -> ValueError:
    return ValueError(
        f"linkage_vector cannot do {what}; use linkage, which stores distances. Without them "
        "there is single linkage under any metric; Ward, complete, centroid and median under "
        "euclidean; and average under sqeuclidean, cosine or correlation"
    )


def linkage_vector(
    X: Data,
    method: LinkageMethod = "single",
    metric: Metric | None = None,
    extraarg: Any = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Floats:
    """Cluster observations exactly, in memory proportional to their size.

    Without ties the tree is that of `linkage`. With ties, every merge is still a smallest one,
    but the choice among equals may differ from SciPy's.

    Parameters
    ----------
    X : array or frame of shape (n, d)
        The observations.
    method : str
        single, complete, average, ward, centroid or median.
    metric : str or callable
        Any metric of `pdist` for single; sqeuclidean, cosine or correlation for average; and
        euclidean for the others.
    extraarg : optional
        As in fastcluster: ``p`` for minkowski, ``V`` for seuclidean, ``VI`` for mahalanobis.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        A linkage matrix, as from `linkage`.
    """
    if metric is None:
        _square.refuse(X)
        metric = "euclidean"
    if not isinstance(method, str):
        raise _not_offered("a rule of your own")
    rule = LanceWilliams.named(method)
    if callable(metric):
        metric = _metrics.prefer_name(metric, metric_kw)
    name = "a function" if callable(metric) else _metrics.look_up(metric).name
    if name not in _METRICS.get(method, (name,)):
        raise _not_offered(f"{method} linkage with {name} as the metric")
    if extraarg is not None:
        if name not in _EXTRA_ARGUMENTS or _EXTRA_ARGUMENTS[name] in metric_kw:
            raise TypeError(
                "extraarg stands for p under minkowski, V under seuclidean or VI under "
                f"mahalanobis; with {name} and these keywords it has no meaning"
            )
        metric_kw[_EXTRA_ARGUMENTS[name]] = extraarg

    with core.Job(n_threads, progress, _ADVICE) as job:
        if callable(metric) and len(rows := _pairwise.rows_for_callable(X)):
            return _vector_callable.single(
                job, rows, _pairwise.bind_keywords(metric, [rows], metric_kw)
            )
        switch = "" if method == "single" else 'method="single" and '
        distances = _source.from_observations(
            job, X, metric, metric_kw, switch=switch, can_omit=not switch
        )
        if distances.source.n == 0:
            raise ValueError("X has no rows, so there is nothing to cluster")
        if method != "single" and distances.measure is not None and distances.measure.omit:
            raise _not_offered(f"{method} linkage with missing values")
        are_few = _are_few(method, distances.source.n, distances.source.array.shape[-1])
        Z = None if are_few else _run_engine(job, distances, method)
        if Z is None:
            Z = core.linkage(job, distances.source, method, squared=rule.squared)[0]
        return Z
