"""Reads a sparse matrix as a graph: an absent entry is no edge, and a stored 0 is an edge."""

from typing import Any, NamedTuple

import numpy as np

from fastclust import _input, _sparse, _square
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices
from fastclust.distance import _metrics
from fastclust.neighbors._nearest import Neighbors
from fastclust.neighbors._within import Pairs

_SEARCH_RESULTS = (Neighbors, Pairs)
_BLOCK = 1 << 20  # edges that are gathered at a time, so that Ctrl-C need not wait


class Graph(NamedTuple):
    """Edges between n rows, sorted by `first` and then by `second`."""

    first: Indices
    second: Indices
    distances: Floats
    n: int


def is_graph(y: Data, metric: object) -> bool:
    if isinstance(y, _SEARCH_RESULTS):
        return metric in (None, "precomputed")
    return metric == "precomputed" and _sparse.is_sparse(y)


def entries(data: Data) -> Graph:
    """Return what a matrix of any shape stores, unchecked. `n` counts its rows."""
    matrix = _sparse.canonical(data)
    if data.format == "bsr" and data.blocksize != (1, 1):
        matrix.eliminate_zeros()  # they pad the blocks
    first, second = _sparse.row_numbers(matrix.indptr), matrix.indices.astype(np.int64)
    return Graph(first, second, matrix.data.astype(np.float64), data.shape[0])


def _only(graph: Graph, kept: Array) -> Graph:
    if kept.all():
        return graph
    return Graph._make([*(values.compress(kept) for values in graph[:3]), graph.n])


def _undirected(graph: Graph) -> Graph:
    """Keep each pair once, with first < second, at the lesser of its two distances."""
    _input.reserve(len(graph.first), 7)
    low, high = np.minimum(graph.first, graph.second), np.maximum(graph.first, graph.second)
    with core.Job() as job:
        order, starts = core.list_edges(job, low, high.astype(np.float64), graph.n)
    parts = []
    cuts = starts[np.searchsorted(starts, range(_BLOCK, len(order), _BLOCK))]
    for block in np.split(order, cuts):  # each of whole rows
        first, second = low[block], high[block]
        new = np.flatnonzero(np.diff(first * graph.n + second, prepend=-1))
        parts.append(
            (first[new], second[new], np.minimum.reduceat(graph.distances[block], new))
        )
    del low, high, order, block
    first, second, distances = (np.concatenate(each) for each in zip(*parts, strict=True))
    return Graph(first, second, distances, graph.n)


def _refuse(graph: Graph, faults: Array, rule: str, remedy: str) -> None:
    if faults.any():
        at = faults.argmax()
        entry = int(graph.first[at]), int(graph.second[at])
        raise ValueError(f"{rule}, but entry {entry} is {graph.distances[at]}; {remedy}")


def read(y: Data, keywords: dict[str, Any], *, directed: bool = False) -> Graph:
    """Return the finite edges off the diagonal. If `directed`, each stored entry is one."""
    _metrics.reject_keywords(keywords)
    if isinstance(y, Neighbors | Pairs):
        y = y.to_sparse()
    if len(y.shape) != 2 or y.shape[0] != y.shape[1]:
        raise ValueError(
            f"a graph of distances must be square, not of shape {y.shape}; if its rows are "
            'observations, name a metric in place of "precomputed"'
        )
    graph = entries(y)
    distances, is_loop = graph.distances, graph.first == graph.second
    _refuse(graph, np.isnan(distances), "a graph's distances must be numbers", "remove it")
    noise = _square.NOISE * distances.max(initial=0, where=distances < np.inf)
    if_similar = "if these are similarities, make distances of them: G.data = 1 - G.data"
    _refuse(graph, is_loop & (distances > noise), "the diagonal must be zero", if_similar)
    _refuse(graph, distances < -noise, "distances must not be negative", if_similar)
    np.maximum(distances, 0, out=distances)
    graph = _only(graph, ~is_loop & (distances < np.inf))
    return graph if directed else _undirected(graph)


def connectivity(matrix: Data, n: int) -> tuple[Indices, Indices]:
    """Return the pairs first < second for which either entry is not zero."""
    table = _sparse.rows(matrix)
    if table.shape != (n, n):
        raise ValueError(
            f"connectivity must have shape {(n, n)}, to match the rows, not {table.shape}"
        )
    first, second = _sparse.row_numbers(table.starts), table.columns.astype(np.int64)
    graph = Graph(first, second, table.values, n)
    _refuse(graph, np.isnan(table.values), "connectivity must hold numbers", "make it 0 or 1")
    graph = _undirected(_only(graph, first != second))
    return graph.first, graph.second
