"""Finds the nearest training rows of new rows, under the metric as it was fitted."""

from typing import Any

import numpy as np

from fastclust import _calls, _graph, _sparse
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices
from fastclust.density import _arguments
from fastclust.distance import _metrics
from fastclust.neighbors._nearest import least_of_rows
from fastclust.partition import _nearest


def _undefined(row: int) -> ValueError:
    return ValueError(
        f"new row {row} has a distance that is not finite: its values are missing or infinite, "
        "or the metric is undefined for it"
    )


def _in_graph(job: core.Job, new: Data, n: int, k: int) -> tuple[Indices, Floats]:
    if len(new.shape) != 2 or new.shape[1] != n:
        raise ValueError(
            f"the fit was given distances, so predict needs each new row's distances to the "
            f"{n} training rows, but got shape {new.shape}"
        )
    edges = _graph.entries(new)
    if (faults := np.isnan(edges.distances)).any():
        raise _undefined(edges.first[faults.argmax()])
    _arguments.refuse_negative(edges.distances)
    job.require(48.0 * edges.n * k)
    order, starts = core.list_edges(job, edges.first, edges.distances, edges.n)
    counts = np.diff(starts)
    if edges.n > 1 and 0 < counts.min() == counts.max() < k:
        _calls.warn(
            f"each new row has only {counts[0]} distances, so all are noise; pass those to its "
            f"{k} nearest training rows, since min_samples is {k}"
        )
    places = starts[:-1, None] + np.arange(k)
    places[places >= starts[1:, None]] = -1  # a last edge, which stands for the absent ones
    rows = np.append(edges.second[order], 0)
    distances = np.append(edges.distances[order], np.inf)
    return rows[places], distances[places]


def _in_matrix(job: core.Job, matrix: Floats, k: int) -> tuple[Indices, Floats]:
    if (faults := np.isnan(matrix).any(axis=1)).any():
        raise _undefined(int(faults.argmax()))
    _arguments.refuse_negative(matrix)
    return least_of_rows(job, matrix, k)


def _by_index(
    job: core.Job, training: _nearest.Encoded, table: Any, k: int, numbers: Indices
) -> tuple[Indices, Floats]:
    """`numbers` are those of the table's rows among all the new ones."""

    def refuse(row: int) -> str:
        raise _undefined(numbers[row])

    measure = training.measure
    if (gaps := _metrics.overlooked_rows(measure, table)) is not None:
        refuse(int(gaps.argmax()))
    job.explain = lambda _, query: refuse(query - len(training.rows))
    queries = measure.encode(job, table)
    request = _arguments.index_request(measure.over(training.rows), k, queries)
    return core.nearest_neighbors(job, request, k)


def _in_table(
    job: core.Job, ruler: _nearest.BuiltInMetric, table: Any, k: int, first: int
) -> tuple[Indices, Floats]:
    if ruler.for_gaps is None:
        return _by_index(job, ruler.medoids, table, k, first + np.arange(len(table)))
    has_gaps = _metrics.missing_cells(table).any(axis=1)
    rows = job.empty((len(table), k), np.int64)
    distances = job.empty((len(table), k))
    for training, mask in ((ruler.medoids, ~has_gaps), (ruler.for_gaps, has_gaps)):
        part = np.flatnonzero(mask)
        rows[part], distances[part] = _by_index(job, training, table[part], k, first + part)
    return rows, distances


def nearest(job: core.Job, ruler: _nearest.Ruler, new: Data, k: int) -> tuple[Indices, Floats]:
    """Return the rows and the distances, each of shape (m, k), nearest first."""
    if isinstance(ruler, _nearest.Precomputed) and _sparse.is_sparse(new):
        return _in_graph(job, new, ruler.n, k)
    if not isinstance(ruler, _nearest.BuiltInMetric):
        return _in_matrix(job, ruler(job, new), k)
    found = [_in_table(job, ruler, table, k, first) for first, table in ruler.read(new)]
    rows, distances = zip(*found, strict=True)
    return _nearest.stacked(job, rows), _nearest.stacked(job, distances)
