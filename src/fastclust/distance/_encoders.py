"""Turns a table into the rows that a formula of the core reads, each row by itself."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust import _input, _scaling, _sparse, _table
from fastclust._bindings import core
from fastclust._types import Array, Floats
from fastclust.distance._measure import Rows, as_floats

_BLOCK_SIZE = 1 << 18  # values to encode at once


def _by_blocks(job: core.Job, matrix: Array, encode: Callable[[Array], Array]) -> Floats:
    """Encode a few rows at a time, so that temporaries stay small and Ctrl-C lands."""
    out = job.empty(matrix.shape)
    step = 1 + _BLOCK_SIZE // max(matrix.shape[1], 1)
    with np.errstate(all="ignore"):
        for first in range(0, len(matrix), step):
            out[first : first + step] = encode(matrix[first : first + step])
    return out


def unit_rows(weights: Floats | None, centre: bool, job: core.Job, matrix: Rows) -> Rows:
    return core.unit_rows(job, as_floats(job, matrix, keep_float32=True), weights, centre)


def plain_unit_rows(job: core.Job, matrix: Rows) -> Rows:
    return unit_rows(None, False, job, matrix)


def moderate_rows(job: core.Job, matrix: Array) -> Floats:
    """Scale each row exactly, so that the core's moments cannot overflow."""

    def encode(block: Array) -> Floats:
        rows = _input.native(job, block)
        largest = np.fmax.reduce(np.abs(rows), axis=1, keepdims=True, initial=0)
        return rows / _scaling.unit_of(largest)

    return _by_blocks(job, matrix, encode)


def standardised(
    centre: Floats | float, unit: Floats | float, job: core.Job, matrix: Array
) -> Floats:
    return _by_blocks(job, matrix, lambda block: (block - centre) / unit)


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


def unit_ranks(job: core.Job, matrix: Array) -> Floats:
    return _by_blocks(
        job, matrix, lambda block: core.unit_rows(job, _mean_ranks(block), None, True)
    )


def as_shares(job: core.Job, matrix: Array) -> Floats:
    def encode(block: Array) -> Floats:
        rows = _input.native(job, block)
        totals = rows.sum(axis=1, keepdims=True)
        improper = (totals == 0) | (rows < 0).any(axis=1, keepdims=True)
        return np.where(improper, -1.0, rows / totals)  # which the core puts at infinity

    return _by_blocks(job, matrix, encode)


def _sparse_root_shares(table: core.SparseRows) -> core.SparseRows:
    _input.reserve(table.size + len(table), 6)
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

    def encode(block: Array) -> Array:
        rows = _input.native(job, block)
        totals = np.cumsum(rows, axis=1)[:, -1:]
        totals[(totals == np.inf) | (rows < 0).any(axis=1, keepdims=True)] = np.nan
        return np.sqrt(rows / totals)

    if isinstance(matrix, core.SparseRows):
        return _sparse_root_shares(matrix)
    return _by_blocks(job, matrix, encode)


def _require_radians(places: Floats) -> None:
    slack = 1 + 2.0**-10  # narrow floats round the limits upwards
    limits = np.array([math.pi / 2, 2 * math.pi]) * slack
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
