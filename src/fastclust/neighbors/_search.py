"""Reads the rows to search and the queries, for both kinds of search."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust import _containers, _extras, _input, _plan, _sparse, _square
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, Metric
from fastclust.distance import _metrics, _pairwise, _source
from fastclust.distance._measure import Measure


@dataclass(frozen=True)
class Search:
    """Either a source, with encoded `queries` unless its own rows ask, or a whole `matrix`."""

    shape: tuple[int, int]  # queries, and rows to search
    source: core.Source | None = None
    queries: Any = None
    matrix: Floats | None = None

    @property
    def is_among_own_rows(self) -> bool:
        return self.queries is None and self.matrix is None

    def request(self, expected: int = 0) -> core.IndexRequest:
        assert self.source is not None
        return core.IndexRequest(
            self.source, self.queries, expected=expected, kind=_plan.forced_index
        )


def _undefined(query: int, row: int, cause: str = "") -> ValueError:
    return ValueError(
        f"the distance from query {query} to row {row} is not finite{cause and ': '}{cause}"
    )


def _of_matrix(matrix: Floats) -> Search:
    if len(faults := np.argwhere(~(matrix > -np.inf))):
        raise _undefined(*faults[0].tolist())
    return Search((matrix.shape[0], matrix.shape[1]), matrix=matrix)


def _of_observations(
    job: core.Job, y: Data, queries: Data, metric: Metric, keywords: dict[str, Any]
) -> Search:
    measure, (asking, table) = _metrics.fit(job, metric, (queries, y), keywords)
    can_omit = not _metrics.look_up(metric).needs_whole_rows
    source = measure.source_of(job, table, to_search=True)
    encoded = measure.encode(job, asking)

    def explain(row: int, query: int) -> str:
        """The core numbers the queries after the rows."""
        query -= source.n
        name, data, read, culprit = "y", y, table, row
        if np.isnan(_distance(measure, encoded[[query]], encoded[[query]])):
            name, data, read, culprit = "queries", queries, asking, query
        cause = _source.explain(data, read, measure, can_omit, culprit, culprit)
        raise _undefined(query, row, f"in {name}, {cause}")

    job.explain = explain
    for name, data, read in (("y", y, table), ("queries", queries, asking)):
        if (gaps := _metrics.overlooked_rows(measure, read)) is not None:
            row = int(gaps.argmax())
            cause = _source.explain(data, read, measure, can_omit, row, row)
            raise ValueError(f"distances must be finite, but in {name}, {cause}")
    return Search((len(encoded), source.n), source, encoded)


def _distance(measure: Measure, first: Any, second: Any) -> float:
    out = np.empty((1, 1))
    with core.Job() as job:
        core.cdist(job, first, measure.over(second), out)
    return float(out[0, 0])


def read(
    job: core.Job,
    y: Data,
    queries: Data | None,
    metric: Metric | None,
    keywords: dict[str, Any],
) -> Search:
    if queries is None:
        source = _source.read(job, y, metric, keywords, to_search=True).source
        return Search((source.n, source.n), source)
    if metric == "precomputed" or (not _sparse.is_sparse(y) and _input.is_flat(y)):
        n = _source.read(job, y, metric, keywords).source.n
        matrix = _square.to_points(queries, n, _square.point_names(y))
        return _of_matrix(_input.native(job, matrix))
    queries = _containers.in_order_of(y, queries)
    if metric is None:
        _square.refuse(y, _square.PRECOMPUTED)
        metric = "euclidean"
    if callable(metric) and callable(metric := _metrics.prefer_name(metric, keywords)):
        asking, rows = _pairwise.rows_for_callable(queries), _pairwise.rows_for_callable(y)
        _metrics.require_same_width(asking, rows)
        function = _pairwise.bind_keywords(metric, [asking, rows], keywords)
        matrix = job.empty((len(asking), len(rows)))
        return _of_matrix(_pairwise.call_on_pairs(job, function, asking, rows, matrix))
    return _of_observations(job, y, queries, metric, keywords)


def as_sparse(starts: Indices, columns: Indices, distances: Floats, n_columns: int) -> Any:
    """Return compressed sparse rows that keep their order and their zeros, as a copy."""
    sparse = _extras.require("scipy.sparse", "scipy")
    shape = (len(starts) - 1, n_columns)
    return sparse.csr_matrix((distances, columns, starts), shape=shape, copy=True)
