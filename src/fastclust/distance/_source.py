"""Reads an argument `y`: a condensed vector, a square matrix, or observations and a metric."""

from functools import partial
from typing import Any

import numpy as np

from fastclust import _containers, _input, _sparse, _square, _table, _text
from fastclust._bindings import core
from fastclust._types import Data, Metric
from fastclust.distance import _metrics, _pairwise
from fastclust.distance._measure import Measure

_BOTH_ZERO = "both rows are all zeros"
_NO_KNOWN_CAUSE = "the metric is undefined there, or overflows"


class Distances:
    """The core's source and, if that is computed, the fitted metric and the table as read."""

    __slots__ = ("is_private", "measure", "source", "table")

    def __init__(
        self,
        source: core.Source,
        is_private: bool = False,
        measure: Measure | None = None,
        table: Any = None,
    ) -> None:
        self.source = source
        self.is_private = is_private  # a condensed vector that nobody else holds
        self.measure = measure
        self.table = table


def _share_nothing(table: Any, i: int, j: int) -> bool:
    return bool(_metrics.missing_cells(table)[[i, j]].any(axis=0).all())


def _explain_sparse(table: core.SparseRows, measure: Measure, i: int, j: int) -> str:
    for number in (i, j):
        row = table[[number]]
        faults = ~np.isfinite(row.values)
        if faults.any():
            cell = _input.describe_cell(None, number, _sparse.first_cell(row, faults)[1])
            if np.isinf(row.values[faults.argmax()]):
                return f"{cell} is infinite"
            return f"{cell} is missing (NaN); drop the row or fill it in"
        if measure.undefined and np.isnan(measure.encode(core.Job(), row).values).all():
            return f"row {number} {measure.undefined}"
    return _BOTH_ZERO if table[[i, j]].size == 0 else _NO_KNOWN_CAUSE


def explain(data: Data, table: Any, measure: Measure, can_omit: bool, i: int, j: int) -> str:
    if isinstance(table, core.SparseRows):
        return _explain_sparse(table, measure, i, j)
    remedy = "drop the row or fill it in" + ', or pass nan_policy="omit"' * can_omit
    if measure.formula == "gower" or (measure.omit and _share_nothing(table, i, j)):
        gaps = _metrics.missing_cells(table)
        empty = "".join(
            f"; row {row} is empty, so drop it" for row in (i, j) if gaps[row].all()
        )
        return f"they have no column in which they can be compared{empty}"
    if isinstance(table, _table.Table):
        table = np.where(_metrics.missing_cells(table), np.nan, 1.0)
    for rows in ([i], [j], range(len(table))):  # any row can spoil an estimated variance
        faults = np.isinf(table[rows]) if measure.omit else ~np.isfinite(table[rows])
        cells = np.argwhere(faults)
        if len(cells):
            row, column = rows[cells[0, 0]], int(cells[0, 1])
            cell = _input.describe_cell(data, row, column)
            if np.isinf(table[row, column]):
                return f"{cell} is infinite"
            return f"{cell} is missing (NaN); {remedy}"
        can_be_undefined = len(rows) == 1 and measure.undefined
        if can_be_undefined and np.isnan(measure.encode(core.Job(), table[rows])).all():
            return f"row {rows[0]} {measure.undefined}"
    return _NO_KNOWN_CAUSE if table[[i, j]].any() else _BOTH_ZERO


def _stored(job: core.Job, y: Data, keywords: dict[str, Any]) -> Distances:
    if keywords:
        _metrics.reject_keywords(keywords)
    array, is_copy = _square.read(job, y)
    if array.ndim == 2:
        return Distances(core.stored(array, len(array)))
    source = core.stored(array, _input.points_in(len(array)))
    return Distances(source, is_copy and array.dtype == _input.FLOAT64)


def from_observations(
    job: core.Job,
    X: Data,
    metric: Metric,
    keywords: dict[str, Any],
    *,
    switch: str = "",
    can_omit: bool = True,
    to_search: bool = False,
) -> Distances:
    metric = _metrics.prefer_name(metric, keywords)
    if callable(metric):
        vector = _pairwise.condensed(job, X, metric, keywords)
        return Distances(core.stored(vector, len(X)), is_private=True)
    measure, (table,) = _metrics.fit(job, metric, (X,), keywords, switch=switch)
    can_omit = can_omit and not _metrics.look_up(metric).needs_whole_rows
    job.explain = partial(explain, X, table, measure, can_omit)
    gaps = _metrics.overlooked_rows(measure, table)
    if gaps is not None and len(gaps) > 1:
        raise job.not_finite(0, max(1, int(gaps.argmax())))
    return Distances(measure.source_of(job, table, to_search), False, measure, table)


def _converted(y: Data, metric: Metric | None) -> Data:
    """Convert a list once, unless the metric may need the types of its values."""
    _containers.require_readable(y, is_graph=metric == "precomputed")
    array = None if _containers.is_frame(y) else _input.plain_array(y)
    return array if array is not None and (array.ndim == 1 or metric is None) else y


def _is_condensed(y: Data, values: Data) -> bool:
    """`values` is `y`, or the array that it has been converted to."""
    if not _input.is_flat(values) or _text.has_text(_containers.as_array(values)[:1].tolist()):
        return False
    if _containers.is_series(y):
        raise ValueError(
            f"the input is one column of a table; if it holds observations, pass "
            f"{_containers.as_column(y)}; if it is a condensed vector, pass np.asarray(X)"
        )
    return True


def read(
    job: core.Job,
    y: Data,
    metric: Metric | None,
    keywords: dict[str, Any],
    *,
    switch: str = "",
    to_search: bool = False,
) -> Distances:
    """`switch` is as in `_metrics.fit`, and `to_search` as in `Measure.source_of`."""
    if type(y) is np.ndarray and y.dtype.kind in "biuf":
        values, is_condensed = y, y.ndim == 1
    elif _sparse.is_sparse(y) and metric != "precomputed":
        if metric is None:
            _square.refuse(y)
            metric = "euclidean"
        return from_observations(job, y, metric, keywords, switch=switch, to_search=to_search)
    else:
        values = y if type(y) is np.ndarray else _converted(y, metric)
        is_condensed = _is_condensed(y, values)
    if is_condensed or metric == "precomputed":
        return _stored(job, values, keywords)
    if metric is None:
        _square.refuse(values, _square.PRECOMPUTED)
        metric = "euclidean"
    return from_observations(job, values, metric, keywords, switch=switch, to_search=to_search)
