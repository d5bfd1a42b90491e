"""Distances and silhouettes, a pair of blocks to a task."""

from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from fastclust import _containers, _input, _table
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric
from fastclust.distance import _metrics
from fastclust.distributed import _measure
from fastclust.distributed._blocks import (
    Blocks,
    DaskArray,
    constant,
    fold,
    row_array,
    task,
)
from fastclust.validity._partition import Partition

_TILE_ROWS, _TILE_COLUMNS = 256, 1024  # distances that are summed while they are in cache


def _between(a: Array, b: Array, fitted: _measure.BlockMeasure, kind: DTypeLike) -> Array:
    with core.Job(1, advice="Use smaller chunks.") as job:
        out = job.empty((len(a), len(b)), kind)
        fitted.between(job, fitted.encode(job, a), fitted.encode(job, b), out)
        fitted.propagate_nan(a, out)
        fitted.propagate_nan(b, out.T)
        return out


def cdist(
    XA: Data,
    XB: Data,
    metric: Metric = "euclidean",
    *,
    dtype: DTypeLike = np.float64,
    **metric_kw: Any,
) -> DaskArray:
    """Compute the distance from every row of `XA` to every row of `XB`, lazily.

    Parameters
    ----------
    XA, XB : Dask arrays of shapes (n, d) and (m, d)
    metric, dtype, **metric_kw
        As in `fastclust.cdist`. Variances, covariances, ranges and levels are estimated at once,
        from both arrays together.

    Returns
    -------
    Dask array of shape (n, m)
        With a block for each pair of blocks of rows.
    """
    if np.dtype(dtype) not in (_input.FLOAT64, _input.FLOAT32):
        raise ValueError(f"dtype must be float64 or float32, not {np.dtype(dtype)}")
    a, b = row_array(XA), row_array(XB)
    if isinstance(metric, str) and _metrics.look_up(metric).matches_names:
        order = _table.column_order(_containers.column_names(XB), _containers.column_names(XA))
        b = b if order is None else b[:, order]
    fitted = _measure.fit(metric, XA, [a, b], metric_kw)
    return da.blockwise(
        *(_between, "ij", a, "ik", b, "jk"),
        fitted=constant(fitted),
        kind=dtype,
        concatenate=True,
        meta=np.empty((0, 0), dtype),
    )


def _sums_by_cluster(
    fitted: _measure.BlockMeasure,
    k: int,
    own: tuple[Array, Indices, slice],
    other: tuple[Array, Indices, slice],
) -> Floats:
    """Add up the distances from each row of one block to each cluster's rows in another."""
    (block, codes, span), (other_block, other_codes, other_span) = own, other
    with core.Job(1, advice="Use smaller chunks.") as job:
        sums = job.empty((len(block), k))
        sums.fill(0)
        listed = np.flatnonzero(codes >= 0)
        rows, others = fitted.encode(job, block), fitted.encode(job, other_block)
        order = np.argsort(other_codes, kind="stable")[np.count_nonzero(other_codes < 0) :]
        for columns in np.split(order, range(_TILE_COLUMNS, len(order), _TILE_COLUMNS)):
            targets = others[columns]
            clusters, starts = np.unique(other_codes[columns], return_index=True)
            for first in range(0, len(listed), _TILE_ROWS):
                these = listed[first : first + _TILE_ROWS]
                tile = np.empty((len(these), len(columns)))
                fitted.between(job, rows[these], targets, tile)
                fitted.propagate_nan(block, tile, these)
                fitted.propagate_nan(other_block, tile.T, columns)
                if span == other_span:
                    tile[these[:, None] == columns] = 0
                part = np.add.reduceat(tile, starts, axis=1)
                if not np.isfinite(part).all():
                    i, j = np.unravel_index(np.abs(tile).argmax(), tile.shape)
                    raise ValueError(
                        f"the distance between rows {span.start + these[i]} and "
                        f"{other_span.start + columns[j]} is not finite, or too large to add"
                    )
                sums[these[:, None], clusters] += part
        return sums


def _widths(parts: list[Floats], codes: Indices, sizes: Indices) -> Floats:
    sums = np.asarray(sum(parts))
    clusters = np.maximum(codes, 0)
    own = np.arange(len(codes)), clusters
    within = sums[own]
    sums[own] = np.inf
    sizes = sizes.copy()  # an array that has come over the wire may be unaligned
    widths = core.widths(within, (sums / sizes).min(axis=1), clusters, sizes)
    return np.where(codes < 0, np.nan, widths)


def silhouette(
    X: Data, labels: Any, metric: Metric | None = None, **metric_kw: Any
) -> DaskArray:
    """Compute each row's silhouette width, lazily.

    Parameters
    ----------
    X : Dask array of shape (n, d)
    labels : Dask array or sequence of length n
        Any hashable values; they are read at once. Rows labelled -1 are left out.
    metric, **metric_kw
        As in `cdist`.

    Returns
    -------
    Dask array of shape (n,)
        As from `fastclust.silhouette`.
    """
    blocks = Blocks.of_observations(X, metric)
    partition = Partition(labels, blocks.n, X).require(2, "the silhouette")
    fitted = constant(_measure.fit(metric, X, [blocks.array], metric_kw))
    sizes = constant(partition.sizes)
    sides = [(part, constant(partition.codes[span]), span) for part, span in blocks]
    pieces = []
    for own in sides:
        sums = [task(_sums_by_cluster, fitted, partition.k, own, other) for other in sides]
        _, codes, span = own
        widths = task(_widths, fold(sum, sums), codes, sizes)
        pieces.append(da.from_delayed(widths, (span.stop - span.start,), np.float64))
    return da.concatenate(pieces)
