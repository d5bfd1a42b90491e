"""Turns a table into the rows that a formula of the core reads, each row by itself."""

import math
from typing import Any

import numpy as np

from fastclust import _input, _sparse, _table
from fastclust._bindings import core
from fastclust._types import Array, Floats
from fastclust.distance._measure import Rows, as_floats

_RANKED_AT_ONCE = 1 << 18  # values, so that temporaries stay small and Ctrl-C lands


def unit_rows(weights: Floats | None, centre: bool, job: core.Job, matrix: Rows) -> Rows:
    return core.unit_rows(job, as_floats(job, matrix), weights, centre)


def plain_unit_rows(job: core.Job, matrix: Rows) -> Rows:
    return unit_rows(None, False, job, matrix)


def at_most_one(job: core.Job, matrix: Array) -> Floats:
    """Scale each row exactly, so that the core's moments cannot overflow."""
    _input.reserve(matrix.size, 3)
    rows = _input.native(job, matrix)
    largest = np.fmax.reduce(np.abs(rows), axis=1, keepdims=True, initial=0)
    return np.asarray(np.ldexp(rows, -np.frexp(largest)[1]))


def standardised(centre: Floats | float, unit: Floats, job: core.Job, matrix: Array) -> Floats:
    with np.errstate(all="ignore"):
        return _input.native(job, (matrix - centre) / unit)


def _mean_ranks(matrix: Array) -> Floats:
    order = np.argsort(matrix, axis=1)
    ascending = np.take_along_axis(matrix, order, axis=1)
    begins_run = np.ones(matrix.shape, dtype=bool)
    begins_run[:, 1:] = ascending[:, 1:] != ascending[:, :-1]
    starts = np.flatnonzero(begins_run)
    lengths = np.diff(starts, append=matrix.size)
    means = starts % matrix.shape[1] + (lengths + 1) / 2
    ranks = np.empty(matrix.shape)
    np.put_along_axis(ranks, order, np.repeat(means, lengths).reshape(matrix.shape), axis=1)
    ranks[np.isnan(ascending[:, -1])] = np.nan  # which sorts last
    return ranks


def unit_ranks(job: core.Job, matrix: Array) -> Rows:
    out, step = job.empty(matrix.shape), 1 + _RANKED_AT_ONCE // matrix.shape[1]
    for first in range(0, len(matrix), step):
        ranks = _mean_ranks(matrix[first : first + step])
        out[first : first + step] = core.unit_rows(job, ranks, None, True)
    return out


def as_shares(job: core.Job, matrix: Array) -> Floats:
    _input.reserve(matrix.size, 3)
    rows = _input.native(job, matrix)
    with np.errstate(all="ignore"):
        totals = rows.sum(axis=1, keepdims=True)
        improper = (totals == 0) | (rows < 0).any(axis=1, keepdims=True)
        return np.where(improper, -1.0, rows / totals)  # which the core puts at infinity


def _sparse_root_shares(table: core.SparseRows) -> core.SparseRows:
    # An empty row has no shares, and needs an entry in which to say so.
    is_empty = np.diff(table.starts) == 0
    places = table.starts[:-1][is_empty]
    columns = np.insert(table.columns, places, 0)
    values = np.insert(table.values, places, np.nan)
    starts = table.starts + np.concatenate([[0], np.cumsum(is_empty)])
    numbers = _sparse.row_numbers(starts)
    values[values < 0] = np.nan
    totals = np.bincount(numbers, values, len(table)).astype(np.float64)
    totals[totals == np.inf] = np.nan
    return core.SparseRows(starts, columns, np.sqrt(values / totals[numbers]), table.shape[1])


def root_shares(job: core.Job, matrix: Rows) -> Rows:
    """Totals are summed from left to right, so that dense and sparse rows get the same bits."""
    _input.reserve(matrix.size, 3)
    with np.errstate(all="ignore"):
        if isinstance(matrix, core.SparseRows):
            return _sparse_root_shares(matrix)
        rows = _input.native(job, matrix)
        shares = np.cumsum(rows, axis=1)
        totals = shares[:, -1:].copy()
        totals[(totals == np.inf) | (rows < 0).any(axis=1, keepdims=True)] = np.nan
        np.divide(rows, totals, out=shares)
        return np.sqrt(shares, out=shares)


def _require_radians(places: Floats) -> None:
    limits = np.array([math.pi / 2, 2 * math.pi]) * (
        1 + 2.0**-10
    )  # as narrow floats round them
    beyond = np.abs(places) > limits
    if beyond.any():
        row, column = np.argwhere(beyond)[0]
        name = ("latitude", "longitude")[column]
        raise ValueError(
            f"haversine needs latitude and then longitude, in radians, but a {name} is "
            f"{places[row, column]}; if these are degrees, pass np.radians(X)"
        )


def on_sphere(job: core.Job, matrix: Array) -> Floats:
    """See kernels/haversine.h for the columns."""
    places = _input.native(job, matrix)
    _require_radians(places)
    latitude, longitude = places.T
    out = job.empty((len(places), 6))
    out[:, 3:5] = places
    out[:, 5] = np.cos(latitude)
    out[:, 0] = out[:, 5] * np.cos(longitude)
    out[:, 1] = out[:, 5] * np.sin(longitude)
    out[:, 2] = np.sin(latitude)
    return out


def as_bits(job: core.Job, matrix: Rows) -> Rows:
    if isinstance(matrix, core.SparseRows):
        return matrix.with_values(np.ones(matrix.size))
    n, d = matrix.shape
    words = np.zeros((n, -(-d // 64) * 8), dtype=np.uint8)
    words[:, : -(-d // 8)] = np.packbits(matrix.astype(bool, copy=False), axis=1)
    return words.view(np.float64)


def as_flags(keep_gaps: bool, job: core.Job, matrix: Rows) -> Rows:
    if isinstance(matrix, core.SparseRows):
        return as_bits(job, matrix)
    flags = _input.native(job, matrix != 0)
    if keep_gaps:
        flags[np.isnan(matrix)] = np.nan
    return flags


def is_binary(matrix: Rows) -> bool:
    if isinstance(matrix, core.SparseRows):
        return bool((matrix.values == 1).all())
    return matrix.dtype == bool or all(
        ((part == 0) | (part == 1)).all() for part in (matrix[:1], matrix)
    )


def strictly_as_bits(job: core.Job, matrix: Any) -> Rows:
    if isinstance(matrix, _table.Table) or not is_binary(matrix):
        raise ValueError("the metric was fitted to 0s and 1s, but these rows hold other values")
    return as_bits(job, matrix)
