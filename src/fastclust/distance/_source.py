"""Reads an argument `y`: a condensed vector, a square matrix, or observations and a metric."""

from functools import partial
from typing import Any

import numpy as np

from fastclust import _input, _table
from fastclust._bindings import core
from fastclust._types import Array, Data, Metric
from fastclust.distance import _metrics, _pairwise
from fastclust.distance._measure import Measure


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


def _explain(data: Data, table: Any, measure: Measure, i: int, j: int) -> str:
    if measure.formula == "gower" or (measure.omit and _share_nothing(table, i, j)):
        return "they have no column in which they can be compared"
    if isinstance(table, _table.Table):
        return ""
    for rows in ([i], [j], range(len(table))):  # any row can spoil an estimated variance
        faults = np.isinf(table[rows]) if measure.omit else ~np.isfinite(table[rows])
        if len(cells := np.argwhere(faults)):
            row, column = rows[cells[0, 0]], int(cells[0, 1])
            cell = _input.describe_cell(data, row, column)
            if np.isinf(table[row, column]):
                return f"{cell} is infinite"
            return f'{cell} is missing (NaN); fill it in, or pass nan_policy="omit"'
        can_be_undefined = len(rows) == 1 and measure.undefined
        if can_be_undefined and np.isnan(measure.encode(core.Job(), table[rows])).all():
            return f"row {rows[0]} {measure.undefined}"
    if not table[[i, j]].any():
        return "both rows are all zeros"
    return "the metric is undefined there, or overflows"


def looks_like_distances(job: core.Job, matrix: Array) -> bool:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        return False
    if not np.abs(matrix.diagonal().astype(float)).max() <= 1e-6 * matrix[:2].max():
        return False
    return bool(
        matrix.min() >= 0 and matrix.any() and _pairwise.find_asymmetry(job, matrix) is None
    )


def _is_transposed_square(array: Array) -> bool:
    return (
        array.ndim == 2
        and array.flags.f_contiguous
        and array.flags.aligned
        and array.shape[0] == array.shape[1] > 1
        and array.dtype in (_input.FLOAT64, _input.FLOAT32)
    )


def _stored(job: core.Job, array: Array, keywords: dict[str, Any]) -> Distances:
    if keywords:
        raise TypeError(f"{[*keywords]} apply to observations, but y holds distances already")
    if _is_transposed_square(array):  # which need not be copied if it is exactly symmetric
        source = core.stored(array.T, len(array))
        if core.find_asymmetry(job, source, 0) is None:
            return Distances(source)
    ready = _input.native(job, array, keep_float32=True)
    if array.ndim == 1:
        source = core.stored(ready, _input.points_in(len(array)))
        return Distances(source, ready is not array and ready.dtype == _input.FLOAT64)
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise ValueError(f"precomputed distances must be square, not of shape {array.shape}")
    _pairwise.require_symmetry(job, ready)
    return Distances(core.stored(ready, len(ready)))


def from_observations(
    job: core.Job, X: Data, metric: Metric, keywords: dict[str, Any]
) -> Distances:
    if callable(metric) and callable(metric := _metrics.prefer_name(metric, keywords)):
        vector = _pairwise.condensed(job, X, metric, keywords)
        return Distances(core.stored(vector, len(X)), is_private=True)
    measure, (table,) = _metrics.fit(job, metric, (X,), keywords)
    job.explain = partial(_explain, X, table, measure)
    return Distances(measure.over(measure.encode(job, table)), False, measure, table)


def read(job: core.Job, y: Data, metric: Metric | None, keywords: dict[str, Any]) -> Distances:
    if metric == "precomputed":
        return _stored(job, _input.real_array(y), keywords)
    is_frame = type(y) is not np.ndarray and _table.is_frame(y)
    array = None if is_frame else _input.plain_array(y)
    if array is None and not _input.has_fields(y):
        shape = y.shape if is_frame else np.shape(y)
        if len(shape) == 1 or (metric is None and shape == shape[::-1]):
            array = _input.real_array(y)
    if array is not None and array.ndim == 1:
        return _stored(job, array, keywords)
    if metric is None and array is not None and looks_like_distances(job, array):
        raise ValueError(
            'y looks like a square distance matrix. If it is one, pass metric="precomputed"; '
            'if its rows are observations, pass metric="euclidean"'
        )
    data = y if is_frame or array is None else array
    return from_observations(job, data, "euclidean" if metric is None else metric, keywords)
