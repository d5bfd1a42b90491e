"""Linkage in which only clusters that touch in a graph may merge."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclust import _graph, _input, _labels
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, Metric
from fastclust.distance import _metrics, _pairwise, _source
from fastclust.hierarchy import _of_graph, _ordering

_METHODS = ("single", "complete", "average", "ward")
_FAR_FROM_ORIGIN = 1024  # times a column's range


class Pairs(NamedTuple):
    """A way to measure chosen pairs of n rows."""

    n: int
    measure: Callable[[Indices, Indices], Floats]
    distances: _source.Distances | None  # None if the metric is a function


def _pairs_by_function(
    X: Data, metric: Callable[..., float], keywords: dict[str, Any]
) -> Pairs:
    rows = _pairwise.rows_for_callable(X)
    function = _pairwise.bind_keywords(metric, [rows], keywords)

    def measure(first: Indices, second: Indices) -> Floats:
        values = (function(rows[i], rows[j]) for i, j in zip(first, second, strict=True))
        return np.fromiter(values, np.float64, len(first))

    return Pairs(len(rows), measure, None)


def read_pairs(
    job: core.Job, y: Data, metric: Metric | None, keywords: dict[str, Any]
) -> Pairs:
    if callable(metric):
        metric = None if _input.is_flat(y) else _metrics.prefer_name(metric, keywords)
    if callable(metric):
        return _pairs_by_function(y, metric, keywords)
    distances = _source.read(job, y, metric, keywords)
    source = distances.source
    return Pairs(source.n, lambda a, b: core.edge_distances(job, source, a, b), distances)


def _measured(job: core.Job, pairs: Pairs, first: Indices, second: Indices) -> _graph.Graph:
    """An infinite distance is "never join" if it was given, and an overflow if computed."""
    values = pairs.measure(first, second)
    are_given = pairs.distances is None or pairs.distances.source.is_stored
    are_sound = values > -np.inf if are_given else np.isfinite(values)
    if not are_sound.all():
        at = are_sound.argmin()
        raise job.not_finite(int(first[at]), int(second[at]))
    return _graph.Graph(first, second, values, pairs.n)


def _euclidean_rows(job: core.Job, distances: _source.Distances | None) -> tuple[Floats, int]:
    """Return a copy of the rows, divided by a power of two, and that power."""
    measure = distances.measure if distances else None
    if (
        distances is None
        or measure is None
        or distances.source.geometry != "euclidean"
        or distances.source.is_sparse
    ):
        raise ValueError(
            'with connectivity, method="ward" needs centroids, so dense observations with no '
            'gaps, under the Euclidean metric; for other input, use method="average"'
        )
    rows = job.empty(distances.source.array.shape)
    rows[:] = distances.source.array
    largest = float(np.maximum(rows.max(initial=0), -rows.min(initial=0)))
    if not math.isfinite(largest):
        raise job.not_finite(0, max(1, int(np.isfinite(rows).all(axis=1).argmin())))
    power = math.frexp(largest)[1] - 200  # squares then neither overflow nor underflow
    np.ldexp(rows, -power, out=rows)

    # Sums far from the origin would lose the digits in which rows differ. Other columns stay as
    # they are, so that they round, and so tie, as in scikit-learn.
    first_row = rows[0].copy()
    may_be_far = np.abs(first_row) > _FAR_FROM_ORIGIN * np.ptp(
        rows[:: 1 + len(rows) // 64], axis=0
    )
    for column in np.flatnonzero(may_be_far):
        if abs(first_row[column]) > _FAR_FROM_ORIGIN * np.ptp(rows[:, column]):
            rows[:, column] -= first_row[column]
    if measure.weights is not None:
        scales = np.sqrt(measure.weights)
        scale_power = math.frexp(scales.max(initial=0))[1]
        rows *= np.ldexp(scales, -scale_power)
        power += scale_power
    return rows, power


def _ward(
    job: core.Job, pairs: Pairs, first: Indices, second: Indices, sizes: Floats
) -> Floats:
    rows, power = _euclidean_rows(job, pairs.distances)
    size_power = math.frexp(sizes.max())[1] // 2
    Z = core.constrained_linkage(
        job, "ward", first, second, rows, np.ldexp(sizes, -2 * size_power)
    )
    are_joined = Z[:, 2] < np.inf
    with np.errstate(over="ignore", under="ignore"):
        Z[:, 2] = np.ldexp(Z[:, 2], power + size_power)
    if np.isinf(Z[are_joined, 2]).any():
        raise ValueError("a distance between clusters overflows; scale the data down")
    return Z


def link(
    job: core.Job,
    y: Data,
    method: object,
    metric: Metric | None,
    keywords: dict[str, Any],
    *,
    connectivity: Data,
    sample_weight: Any,
    optimal_ordering: bool,
) -> Floats:
    if not isinstance(method, str) or method not in _METHODS:
        raise ValueError(f"with connectivity, method must be one of {_METHODS}, not {method!r}")
    job.advice = "Use fewer rows, or a graph with fewer edges."
    pairs = read_pairs(job, y, metric, dict(keywords))
    if pairs.n == 0:
        raise ValueError("y is empty, so there is nothing to cluster")
    first, second = _graph.connectivity(connectivity, pairs.n)
    sizes = np.ones(pairs.n)
    if sample_weight is not None:
        sample_weight = _labels.aligned(sample_weight, y, "sample_weight")
        sizes[:] = _input.weight_vector(sample_weight, pairs.n, "sample_weight", positive=True)

    if pairs.n == 1:
        return np.empty((0, 4))
    if method == "ward":
        Z = _ward(job, pairs, first, second, sizes)
    elif method == "single":
        Z = _of_graph.single_linkage(job, _measured(job, pairs, first, second))
    else:
        values = _measured(job, pairs, first, second).distances
        Z = core.constrained_linkage(job, method, first, second, values, sizes / sizes.max())
    if optimal_ordering:
        distances = pairs.distances or _source.read(job, y, metric, keywords)
        return _ordering.reorder(job, Z, distances.source)
    return Z
