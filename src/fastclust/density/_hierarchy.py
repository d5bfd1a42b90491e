"""HDBSCAN's hierarchy: single linkage under the mutual reachability distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust import _graph, _plan
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, Metric
from fastclust.density import _arguments, _new_rows
from fastclust.hierarchy import _of_graph
from fastclust.partition import _nearest


def _reachability(distances: Floats, cores: Floats, alpha: float) -> Floats:
    """Return max(distances / alpha, cores), rounded as in the core."""
    with np.errstate(over="ignore", under="ignore"):
        return np.maximum(distances, cores * alpha) / alpha


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The arrays are private, since the core trusts them."""

    linkage: Floats
    core_distances: Floats
    min_samples: int
    alpha: float  # divides distances, but not core distances
    ruler: _nearest.Ruler

    def attach(self, job: core.Job, new: Data) -> tuple[Indices, Floats]:
        """Return the training row that each new row joins, and the height at which it does.

        That is the first of its nearest rows to have the least mutual reachability. A training
        row would join itself, at its core distance.
        """
        rows, distances = _new_rows.nearest(job, self.ruler, new, self.min_samples)
        cores = np.maximum(self.core_distances[rows], distances[:, -1:])
        heights = _reachability(distances, cores, self.alpha)
        best = np.arange(len(rows)), heights.argmin(axis=1)
        return rows[best], heights[best]


def _core_distances(job: core.Job, graph: _graph.Graph, min_samples: int) -> Floats:
    """A row with too few edges is never dense."""
    job.require(64.0 * (len(graph.first) + graph.n))
    own = np.arange(graph.n)
    rows = np.concatenate([own, graph.first, graph.second])
    distances = np.concatenate([np.zeros(graph.n), graph.distances, graph.distances])
    order, starts = core.list_edges(job, rows, distances, graph.n)
    has_enough = np.diff(starts) >= min_samples
    cores = np.full(graph.n, np.inf)
    cores[has_enough] = distances[order[starts[:-1][has_enough] + min_samples - 1]]
    return cores


def _link_graph(
    job: core.Job, graph: _graph.Graph, min_samples: int, alpha: float
) -> tuple[Floats, Floats]:
    cores = _core_distances(job, graph, min_samples)
    ends = np.maximum(cores[graph.first], cores[graph.second])
    reachabilities = _reachability(graph.distances, ends, alpha)
    return cores, _of_graph.single_linkage(job, graph._replace(distances=reachabilities))


def build_hierarchy(
    job: core.Job,
    y: Data,
    metric: Metric | None,
    keywords: dict[str, Any],
    *,
    min_samples: int | None,
    min_cluster_size: int,
    alpha: float = 1.0,
) -> Hierarchy:
    note = " (by default it equals min_cluster_size)" if min_samples is None else ""
    if min_samples is None:
        min_samples = min_cluster_size
    min_samples = _arguments.count(min_samples, "min_samples", least=1)
    if _graph.is_graph(y, metric):
        graph = _graph.read(y, keywords)
        _arguments.require_samples(min_samples, graph.n, note)
        cores, Z = _link_graph(job, graph, min_samples, alpha)
        ruler: _nearest.Ruler = _nearest.Precomputed(np.arange(graph.n), graph.n)
    else:
        distances = _arguments.read(job, y, metric, keywords)
        n = distances.source.n
        _arguments.require_samples(min_samples, n, note)
        request = _arguments.index_request(distances.source, expected=min_samples - 1)
        cores, Z = core.reachability_linkage(job, request, min_samples, alpha)
        _plan.report("hdbscan", request.kind)
        ruler = _nearest.ruler(job, y, metric, keywords, distances, np.arange(n))
    return Hierarchy(Z, cores, min_samples, alpha, ruler)
