"""The k nearest neighbours."""

import operator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastclust import _plan
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, Metric, Progress
from fastclust.neighbors import _search

__all__ = ["Neighbors", "nearest_neighbors"]

_BLOCK = 1 << 20  # distances that are sorted at once, so that Ctrl-C need not wait


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Each query's nearest rows, by distance and then by index.

    Attributes
    ----------
    indices : ndarray of shape (m, k)
    distances : ndarray of shape (m, k)
    n_rows : int
        How many rows were searched.
    """

    indices: Indices
    distances: Floats
    n_rows: int = field(repr=False)

    def to_sparse(self) -> Any:
        """Return scikit-learn's ``kneighbors_graph(mode="distance")``, of shape (m, n_rows)."""
        m, k = self.indices.shape
        starts = np.arange(0, m * k + 1, k)
        return _search.as_sparse(
            starts, self.indices.ravel(), self.distances.ravel(), self.n_rows
        )


def _checked_k(k: Any, search: _search.Search) -> int:
    try:
        count = operator.index(k)
    except TypeError:
        raise TypeError(f"k must be an integer, not {k!r}") from None
    n = search.shape[1]
    most = n - search.is_among_own_rows
    if most < 1:
        raise ValueError(f"with {n} rows in y, there are no neighbours to find")
    if not 1 <= count <= most:
        note = ", since a row is not its own neighbour" * search.is_among_own_rows
        raise ValueError(f"k is {count}, but with {n} rows it must be from 1 to {most}{note}")
    return count


def least_of_rows(job: core.Job, matrix: Floats, k: int) -> tuple[Indices, Floats]:
    """Return the columns and the values of each row's k least, by value and then by column."""
    columns = job.empty((len(matrix), k), np.int64)
    step = 1 + _BLOCK // matrix.shape[1]
    for first in range(0, len(matrix), step):
        block = slice(first, first + step)
        columns[block] = np.argsort(matrix[block], axis=1, kind="stable")[:, :k]
    return columns, np.take_along_axis(matrix, columns, axis=1)


def nearest_neighbors(
    y: Data,
    k: int,
    metric: Metric | None = None,
    *,
    queries: Data | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Neighbors:
    """Find each row's k nearest rows, exactly.

    The result is that of a stable sort of each row of ``cdist(queries, y)``, to the bit.

    Parameters
    ----------
    y : array or frame
        Observations, a condensed vector, or a square matrix with ``metric="precomputed"``.
    k : int
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    queries : array or frame, optional
        Other observations, whose neighbours in `y` are wanted. If `y` holds distances: those
        from each query to the rows of `y`. Without queries, each row of `y` is one, and is not
        its own neighbour.
    n_threads, progress, **metric_kw
        As in `pdist`.
    """
    with core.Job(
        n_threads, progress, "Ask for fewer neighbours, or pass fewer queries."
    ) as job:
        search = _search.read(job, y, queries, metric, metric_kw)
        k = _checked_k(k, search)
        if search.matrix is not None:
            indices, distances = least_of_rows(job, search.matrix, k)
        else:
            request = search.request(expected=k)
            indices, distances = core.nearest_neighbors(job, request, k)
            _plan.report("nearest neighbours", request.kind)
        return Neighbors(indices, distances, search.shape[1])
