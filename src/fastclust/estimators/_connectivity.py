"""scikit-learn's way with a connectivity graph that falls into several components."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fastclust import _calls, _graph, _input
from fastclust._bindings import core
from fastclust._types import Data, Indices, Metric
from fastclust.hierarchy import _constrained

_PAIRS_AT_ONCE = 1 << 20


def _as_matrix(first: Indices, second: Indices, n: int) -> Any:
    return coo_array((np.ones(len(first), bool), (first, second)), shape=(n, n)).tocsr()


def _closest_pairs(
    pairs: _constrained.Pairs, labels: Indices, component: int
) -> tuple[Indices, Indices]:
    """Return the closest pair of rows between a component and each earlier one."""
    own = np.flatnonzero(labels == component)
    others = np.flatnonzero(labels < component)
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
    order = np.lexsort((nearest, least, labels[others]))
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
        edges += [_closest_pairs(pairs, labels, component) for component in range(1, count)]
    first, second = np.concatenate(edges, axis=1)
    return _as_matrix(first, second, n), count
