"""scikit-learn's way with a connectivity graph that falls into several components."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fastclust import _calls, _graph, _input
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, Metric
from fastclust.hierarchy import _constrained

_PAIRS_AT_ONCE = 1 << 20


def _as_matrix(first: Indices, second: Indices, n: int) -> Any:
    return coo_array((np.ones(len(first), bool), (first, second)), shape=(n, n)).tocsr()


def _nearest_among(
    job: core.Job, pairs: _constrained.Pairs, own: Indices, others: Indices
) -> tuple[Indices, Floats]:
    """Return for each of the others the nearest of `own`, the first on a tie, and its distance."""
    if pairs.distances and pairs.distances.measure:
        rows, measure = pairs.distances.source.array, pairs.distances.measure
        with suppress(ValueError):  # the index refuses distances that are not finite
            request = core.IndexRequest(measure.over(rows[own]), rows[others], expected=1)
            places, distances = core.nearest_neighbors(job, request, 1)
            return own[places[:, 0]], distances[:, 0]
    least = np.full(len(others), np.inf)
    nearest = np.full(len(others), own[0])
    height = 1 + _PAIRS_AT_ONCE // len(others)
    for start in range(0, len(own), height):
        rows = own[start : start + height, None]
        first, second = np.broadcast_arrays(rows, others)
        block = pairs.measure(first.flatten(), second.flatten()).reshape(first.shape)
        lowest = block.min(axis=0)
        are_nearer = lowest < least
        least[are_nearer] = lowest[are_nearer]
        nearest[are_nearer] = rows[block.argmin(axis=0)[are_nearer], 0]
    return nearest, least


def _closest_pairs(
    job: core.Job, pairs: _constrained.Pairs, labels: Indices, component: int
) -> tuple[Indices, Indices]:
    """Return the closest pair of rows between a component and each earlier one."""
    others = np.flatnonzero(labels < component)
    nearest, least = _nearest_among(job, pairs, np.flatnonzero(labels == component), others)
    closest = np.full(component, np.inf)
    np.minimum.at(closest, labels[others], least)
    contend = least == closest[labels[others]]
    nearest, others = nearest[contend], others[contend]
    order = np.lexsort((nearest, labels[others]))
    best = order[np.searchsorted(labels[others][order], np.arange(component))]
    return nearest[best], others[best]


def completed(
    connectivity: Data, X: Data, metric: Metric, n_threads: int | None, **metric_kw: Any
) -> tuple[Any, int]:
    """Return the graph with every two components joined at their closest rows, and their number."""
    n = X.shape[0]
    edges = [_graph.connectivity(connectivity, n)]
    count, labels = connected_components(_as_matrix(*edges[0], n), directed=False)
    if count == 1:
        return connectivity, 1
    _calls.warn(
        f"the connectivity graph has {count} connected components, so it is completed with an "
        "edge between each two; fastclust.linkage would join them at infinity instead"
    )
    _input.reserve(count * (count - 1) // 2, 12)
    with core.Job(n_threads) as job:
        pairs = _constrained.read_pairs(job, X, metric, metric_kw)
        edges += [
            _closest_pairs(job, pairs, labels, component) for component in range(1, count)
        ]
    first, second = np.concatenate(edges, axis=1)
    return _as_matrix(first, second, n), count
