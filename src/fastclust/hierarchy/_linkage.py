"""Agglomerative clustering."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust import _graph, _input, _labels, _plan
from fastclust._bindings import core
from fastclust._types import Data, Floats, LinkageMethod, Metric, Progress
from fastclust.distance import _metrics, _source
from fastclust.hierarchy import _constrained, _of_graph, _ordering
from fastclust.hierarchy._rules import BUILT_IN, LanceWilliams

# Observations. With more, SciPy's running mean over duplicates could drift by over 1e-12.
SCIPY_TIES_UP_TO = 32_768
ADVICE = (
    "linkage_vector needs no distance matrix, given observations and a built-in method and "
    "metric."
)


def require_euclidean(method: str, metric: Metric | None) -> None:
    if metric is not None and (
        callable(metric) or _metrics.look_up(metric).name != "euclidean"
    ):
        raise ValueError(
            f"`method={method}` requires the distance metric to be Euclidean; to apply it to "
            "other distances all the same, pass pdist(X, metric)"
        )


def switch_for(method: object) -> str:
    """Return what else must change for the method to take another metric, for advice."""
    return 'method="average" and ' if method in ("ward", "centroid", "median") else ""


def require_rows(distances: _source.Distances) -> None:
    source = distances.source
    if source.n == 0 or (source.array.shape == (0,) and not distances.is_private):
        raise ValueError("y is empty, so there is nothing to cluster")


def _moderate(weights: Floats, method: str) -> tuple[Floats, int]:
    """Return the weights over a power of 4 that keeps their products in range, and that power."""
    lowest, highest = np.frexp([weights.min(), weights.max()])[1].tolist()
    if method == "centroid" and highest - lowest > 200:
        raise ValueError(
            "centroid linkage multiplies weights, so the greatest sample_weight may be at most "
            "1e60 times the least; raise the least, or drop its rows"
        )
    power = (lowest + highest) // 4 if max(-lowest, highest) > 100 else 0
    return np.ldexp(weights, -2 * power), power


def agglomerate(
    job: core.Job,
    distances: _source.Distances,
    method: str | LanceWilliams,
    metric: Metric | None,
    sample_weight: Any = None,
    overwrite: bool = False,
    *,
    free_ties: bool = False,
) -> Floats:
    source = distances.source
    rule = method if isinstance(method, LanceWilliams) else LanceWilliams.named(method)
    if source.n < 2:
        require_rows(distances)
    if metric is not None and rule.squared and isinstance(method, str):
        is_of_observations = not source.is_stored or (callable(metric) and distances.is_private)
        if is_of_observations:
            require_euclidean(method, metric)
    weights, power = None, 0
    if sample_weight is not None:
        weights = _input.weight_vector(sample_weight, source.n, "sample_weight", positive=True)
        if isinstance(method, str):
            weights, power = _moderate(weights, method)
    Z, engine, index = core.linkage(
        job,
        source,
        method if isinstance(method, str) else rule._unite,
        squared=rule.squared,
        weights=weights,
        ward_start=weights is not None and rule == BUILT_IN["ward"],
        overwrite=overwrite,
        scipy_ties=source.is_stored or not (free_ties or source.n > SCIPY_TIES_UP_TO),
        forced=_plan.forced_engine,
        index=_plan.forced_index,
    )
    _plan.report(engine, index)
    if power and method == "ward":
        Z[:, 2] = np.ldexp(Z[:, 2], power)
    return Z


def linkage(
    y: Data,
    method: LinkageMethod | LanceWilliams = "single",
    metric: Metric | None = None,
    optimal_ordering: bool = False,
    *,
    connectivity: Data | None = None,
    preserve_input: bool = True,
    sample_weight: Any = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Floats:
    """Cluster by merging the two closest clusters until one is left.

    For a condensed vector, and for up to 32,768 observations, the merges are SciPy's, in its
    order, ties included.

    Parameters
    ----------
    y : array or frame
        A condensed vector, observations of shape (n, d), or a square matrix with
        ``metric="precomputed"``. Observations may be sparse. A sparse square is a graph, for
        single linkage: an absent entry is no edge, and what no edge joins is joined at inf.
    method : str or LanceWilliams
        single, complete, average, weighted, ward, centroid or median, or a rule of your own.
    metric : str or callable, optional
        As in `pdist`; Euclidean by default. Ward, centroid and median take no other.
    optimal_ordering : bool
        Flip branches so that neighbouring leaves are as close as they can be.
    connectivity : sparse matrix or array of shape (n, n), optional
        Only clusters with a non-zero entry between them merge, under single, complete, average
        or Ward linkage as scikit-learn defines them. Separate components join last, at inf.
    preserve_input : bool
        If False, a writable float64 condensed vector may be overwritten, to save memory.
    sample_weight : array of shape (n,), optional
        Positive starting sizes: a weight of 3 acts as three copies of the row.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        Row k merges two clusters, at a height, into cluster n + k of that many rows.
    """
    with core.Job(n_threads, progress, ADVICE) as job:
        if connectivity is not None:
            return _constrained.link(
                job,
                y,
                method,
                metric,
                metric_kw,
                connectivity=connectivity,
                sample_weight=sample_weight,
                optimal_ordering=optimal_ordering,
            )
        if _graph.is_graph(y, metric):
            _of_graph.check_options(method, optimal_ordering)
            graph = _graph.read(y, metric_kw)
            if sample_weight is not None:  # which changes no single linkage
                _input.weight_vector(sample_weight, graph.n, "sample_weight", positive=True)
            return _of_graph.single_linkage(job, graph)
        if callable(metric):
            metric = None if _input.is_flat(y) else _metrics.prefer_name(metric, metric_kw)
        distances = _source.read(job, y, metric, metric_kw, switch=switch_for(method))
        if sample_weight is not None:
            sample_weight = _labels.aligned(sample_weight, y, "sample_weight")
        overwrite = distances.is_private
        if not preserve_input:
            array = distances.source.array
            overwrite = (
                array.ndim == 1 and array.flags.writeable and array.dtype == _input.FLOAT64
            )
        overwrite = overwrite and not optimal_ordering
        Z = agglomerate(job, distances, method, metric, sample_weight, overwrite)
        return _ordering.reorder(job, Z, distances.source) if optimal_ordering else Z


def _shortcut(method: LinkageMethod) -> Callable[..., Floats]:
    def shortcut(y: Data, **kwargs: Any) -> Floats:
        return linkage(y, method, **kwargs)

    shortcut.__name__ = shortcut.__qualname__ = method
    shortcut.__doc__ = f'Return ``linkage(y, "{method}", **kwargs)``.'
    return shortcut


single = _shortcut("single")
complete = _shortcut("complete")
average = _shortcut("average")
weighted = _shortcut("weighted")
ward = _shortcut("ward")
centroid = _shortcut("centroid")
median = _shortcut("median")
