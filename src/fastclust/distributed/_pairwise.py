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
    counting_from,
    fold,
    row_array,
    task,
)
from fastclust.validity._partition import Partition
from fastclust.validity._sums import ClusterSums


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
    XB = _containers.in_order_of(XA, XB)
    a, b = row_array(XA), row_array(XB)
    if isinstance(metric, str) and _metrics.look_up(metric).matches_names:
        # This raises an error if the names differ.
        _table.column_order(_containers.column_names(XB), _containers.column_names(XA))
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
    """Add up the distances from each labelled row of one block to each cluster in another."""
    sides = [own] if own[2] == other[2] else [own, other]
    queries = np.flatnonzero(own[1] >= 0)
    targets = np.flatnonzero(other[1] >= 0)
    if not len(queries) or not len(targets):
        return np.zeros((len(queries), k))
    blocks, _, spans = zip(*sides, strict=True)
    row_numbers = np.concatenate([np.arange(span.start, span.stop) for span in spans])
    rows = targets + len(row_numbers) - len(other[0])
    with core.Job(1, advice="Use smaller chunks.") as job:
        with counting_from(*spans):
            source = fitted.within(job, np.concatenate(blocks)).source
        return core.sum_by_group(
            job, source, queries, rows, other[1][targets], k, row_numbers=row_numbers
        )


def _widths(parts: list[Floats], codes: Indices, sizes: Indices) -> Floats:
    is_labelled = codes >= 0
    clusters = codes[is_labelled]
    sums = ClusterSums.from_means(sum(parts) / sizes, clusters, sizes)
    widths = np.full(len(codes), np.nan)
    widths[is_labelled] = sums.widths(clusters, sizes)
    return widths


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
