"""DBSCAN."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust import _graph, _input, _labels, _plan
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric, Progress
from fastclust.density import _arguments
from fastclust.density._summary import summary
from fastclust.neighbors import _radius

__all__ = ["DBSCANResult", "dbscan"]


@dataclass(frozen=True, eq=False, repr=False)
class DBSCANResult:
    """A DBSCAN fit.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Clusters are numbered by their first core rows. Noise is -1.
    core : Boolean ndarray of shape (n,)
        The rows with at least `min_samples` within `eps`.
    """

    labels: Indices
    core: Array

    def __repr__(self) -> str:
        return summary(self, self.labels)


def _summable(weights: Floats, min_samples: int) -> Floats:
    """Round the weights up to a grid on which every sum is exact, and so has no order."""
    with np.errstate(over="ignore", under="ignore"):
        enough = min_samples - weights.sum(where=weights < 0)  # more would change nothing
        weights = np.minimum(weights, 2 * enough)
        total = float(np.abs(weights).sum()) + min_samples
        if not math.isfinite(total):
            raise ValueError("the sum of sample_weight overflows; scale it down")
        step = 2 * math.ulp(total)
        rounded: Floats = np.ceil(weights / step) * step
        return rounded


def _read_weights(sample_weight: Any, y: Data, n: int, min_samples: int) -> Floats | None:
    _arguments.require_samples(min_samples if sample_weight is None else 1, n)
    if sample_weight is None:
        return None
    values = _input.real_array(_labels.aligned(sample_weight, y, "sample_weight"))
    faults = np.flatnonzero(~np.isfinite(values))
    if len(faults):
        at = faults[0]
        raise ValueError(
            f"sample_weight must be finite, but sample_weight[{at}] is {values.flat[at]}"
        )
    values = values.astype(np.float64)
    sizes = _input.weight_vector(np.abs(values), n, "sample_weight")
    if not sizes.any():
        raise ValueError("sample_weight is all zero; at least one row needs a positive weight")
    return _summable(np.copysign(sizes, values.ravel()), min_samples)


def _neighborhoods(job: core.Job, graph: _graph.Graph, eps: float) -> tuple[Indices, Indices]:
    """Return each row, in order, with each of its neighbours. A lone triangle is mirrored."""
    is_near = graph.distances <= eps
    rows, neighbors = graph.first[is_near], graph.second[is_near]
    is_upper = graph.first < graph.second
    if is_upper.any() and not is_upper.all():
        return rows, neighbors
    rows, neighbors = np.append(rows, neighbors), np.append(neighbors, rows)
    order, _ = core.list_edges(job, rows, np.tile(graph.distances[is_near], 2), graph.n)
    return rows[order], neighbors[order]


def _of_graph(
    job: core.Job, graph: _graph.Graph, eps: float, min_samples: int, weights: Floats | None
) -> DBSCANResult:
    rows, neighbors = _neighborhoods(job, graph, eps)
    weights = np.ones(graph.n) if weights is None else weights
    is_core = weights + np.bincount(rows, weights[neighbors], graph.n) >= min_samples
    starts = np.searchsorted(rows, np.arange(graph.n + 1))
    return DBSCANResult(core.expand_clusters(job, starts, neighbors, is_core), is_core)


def dbscan(
    y: Data,
    eps: float,
    metric: Metric | None = None,
    *,
    min_samples: int = 5,
    sample_weight: Any = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> DBSCANResult:
    """Find the regions in which each row has `min_samples` rows within `eps`.

    Such core rows share a cluster if they are within `eps` of each other. Any other row goes to
    the lowest cluster that has a core row within `eps` of it, or is noise. The labels are
    scikit-learn's, and the memory does not depend on `eps`.

    Parameters
    ----------
    y : array or frame
        Observations, dense or sparse, a condensed vector, or a square matrix with
        ``metric="precomputed"``. A sparse square is a graph, in which row i holds the distances
        to i's neighbours.
    eps : float
        A distance equal to it is within it.
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    min_samples : int
        It counts the row itself.
    sample_weight : array of shape (n,), optional
        What each row counts for. It may be 0 or negative.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    DBSCANResult
    """
    eps = min(_radius.read(eps, "eps"), sys.float_info.max)  # infinity means "never"
    min_samples = _arguments.count(min_samples, "min_samples", least=1)
    with core.Job(n_threads, progress) as job:
        if _graph.is_graph(y, metric):
            graph = _graph.read(y, metric_kw, directed=True)
            weights = _read_weights(sample_weight, y, graph.n, min_samples)
            return _of_graph(job, graph, eps, min_samples, weights)
        source = _arguments.read(job, y, metric, metric_kw).source
        _radius.warn_of_kilometres(eps, "eps", source)
        weights = _read_weights(sample_weight, y, source.n, min_samples)
        request = _arguments.index_request(source, expected=min_samples)
        labels, is_core = core.dbscan(job, request, eps, min_samples, weights)
        _plan.report("dbscan", request.kind)
        return DBSCANResult(labels, is_core)
