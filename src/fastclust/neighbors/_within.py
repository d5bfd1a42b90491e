"""The pairs within a radius."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastclust import _plan
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric, Progress
from fastclust.neighbors import _radius, _search

__all__ = ["Pairs", "pairs_within"]

_BYTES_PER_PAIR = 40  # the core's list, and the three arrays of the result


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of rows, sorted by `first` and then by `second`.

    Attributes
    ----------
    first : ndarray of shape (p,)
        The query, or without queries the lower of the two rows.
    second : ndarray of shape (p,)
    distances : ndarray of shape (p,)
    shape : tuple of int
        How many queries and rows there were.
    """

    first: Indices
    second: Indices
    distances: Floats
    shape: tuple[int, int] = field(repr=False)
    _is_symmetric: bool = field(repr=False)

    def to_sparse(self) -> Any:
        """Return the graph of distances, in which a distance of 0 is a stored entry.

        Without queries it is symmetric, and has no diagonal.
        """
        rows, columns, distances = self.first, self.second, self.distances
        if self._is_symmetric:  # the mirror images first, so that each row's columns ascend
            rows, columns = np.append(columns, rows), np.append(rows, columns)
            order = np.argsort(rows, kind="stable")
            rows, columns, distances = rows[order], columns[order], np.tile(distances, 2)[order]
        starts = np.searchsorted(rows, np.arange(self.shape[0] + 1))
        return _search.as_sparse(starts, columns, distances, self.shape[1])


def _by_index(job: core.Job, search: _search.Search, radius: float) -> tuple[Array, ...]:
    def make_room(count: int) -> Array:
        job.advice = f"There are {count:,} pairs within the radius; choose a smaller one."
        job.require(count * _BYTES_PER_PAIR)
        return job.empty((count,), core.PAIR)

    request = search.request()
    starts, pairs = core.pairs_within(job, request, radius, make_room)
    _plan.report("pairs within", request.kind)
    first = np.repeat(np.arange(search.shape[0]), np.diff(starts))
    return first, pairs["second"].copy(), pairs["distance"].copy()


def pairs_within(
    y: Data,
    radius: float,
    metric: Metric | None = None,
    *,
    queries: Data | None = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Pairs:
    """Find every pair of rows whose distance is at most `radius`, exactly.

    Parameters
    ----------
    y : array or frame
        Observations, a condensed vector, or a square matrix with ``metric="precomputed"``.
    radius : float
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    queries : array or frame, optional
        As in `nearest_neighbors`. Each pair is then a query and a row of `y`.
    n_threads, progress, **metric_kw
        As in `pdist`.
    """
    radius = _radius.read(radius, "radius")
    with core.Job(n_threads, progress) as job:
        search = _search.read(job, y, queries, metric, metric_kw)
        _radius.warn_of_kilometres(radius, "radius", search.source)
        if search.matrix is None and min(search.shape) > 0:
            first, second, distances = _by_index(job, search, radius)
        else:
            matrix = np.empty(search.shape) if search.matrix is None else search.matrix
            first, second = np.nonzero(matrix <= radius)
            distances = matrix[first, second]
        return Pairs(first, second, distances, search.shape, search.is_among_own_rows)
