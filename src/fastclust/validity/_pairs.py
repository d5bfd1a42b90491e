"""Scores from the distances between pairs of rows, under any metric."""

from collections.abc import Iterable
from itertools import chain, groupby
from typing import Any

import numpy as np

from fastclust._bindings import core
from fastclust._types import Data, Floats, Metric, Progress
from fastclust.distance import _source
from fastclust.validity import _angles, _sums
from fastclust.validity._partition import Decomposition, Partition, ratio


def _cluster_sums(
    job: core.Job,
    distances: _source.Distances,
    partition: Partition,
    *,
    allow_negative: bool = False,
) -> _sums.ClusterSums:
    if _angles.suits(distances, partition.k):
        return _angles.cluster_sums(job, distances.source.array, partition)
    return _sums.of_one(job, distances.source, partition, allow_negative=allow_negative)


def sums_of_several(
    job: core.Job,
    distances: _source.Distances,
    source: core.Source,
    partitions: list[Partition],
) -> Iterable[_sums.ClusterSums]:
    """`source` holds the same distances as `distances`, but may have stored them."""
    if _angles.suits(distances, sum(partition.k for partition in partitions)):
        return (_angles.cluster_sums(job, distances.source.array, each) for each in partitions)
    runs = groupby(partitions, lambda partition: partition.rows.tobytes())  # of the same rows
    return chain.from_iterable(_sums.of_several(job, source, [*run]) for _, run in runs)


def widths(partition: Partition, sums: _sums.ClusterSums) -> Floats:
    result = np.full(len(partition.codes), np.nan)
    result[partition.rows] = sums.widths(partition.clusters, partition.sizes)
    return result


def silhouette(
    y: Data,
    labels: Any,
    metric: Metric | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Floats:
    """Measure how much better each row fits its own cluster than the next best.

    The width is (b - a) / max(a, b), where a is the row's mean distance to the rest of its
    cluster and b is its least mean distance to another. Memory grows as nd.

    Parameters
    ----------
    y : array or frame
        A condensed vector, observations of shape (n, d), or a square matrix with
        ``metric="precomputed"``.
    labels : sequence of length n
        Any hashable values. Rows labelled -1 are left out.
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    ndarray of shape (n,)
        From -1 to 1. A row alone in its cluster gets 0, and one labelled -1 gets NaN.
    """
    with core.Job(n_threads, progress) as job:
        distances = _source.read(job, y, metric, metric_kw)
        partition = Partition(labels, distances.source.n, y).require(2, "the silhouette")
        return widths(partition, _cluster_sums(job, distances, partition))


def scatter(
    y: Data,
    labels: Any,
    metric: Metric | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Decomposition:
    """Split the sum of the distances over all pairs i < j into within and between clusters.

    Arguments are those of `silhouette`.

    Returns
    -------
    Decomposition
    """
    with core.Job(n_threads, progress) as job:
        distances = _source.read(job, y, metric, metric_kw)
        partition = Partition(labels, distances.source.n, y).require(1, "the scatter")
        sums = _cluster_sums(job, distances, partition, allow_negative=True)
    with np.errstate(over="ignore"):
        between = float((sums.between / 2).sum())
        return Decomposition.of(partition.totals(sums.within / 2), between)


def dunn(
    y: Data,
    labels: Any,
    metric: Metric | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> float:
    """Divide the least distance between clusters by the greatest within one. Higher is better.

    Arguments are those of `silhouette`.

    Returns
    -------
    float
        Infinity if every cluster is a single point, or NaN if two of those coincide.
    """
    with core.Job(n_threads, progress) as job:
        source = _source.read(job, y, metric, metric_kw).source
        partition = Partition(labels, source.n, y).require(2, "Dunn's index")
        extremes = _sums.with_extremes(job, source, partition)[1]
    separation = max(extremes.min_between.min(), 0.0)
    return float(ratio(separation, abs(extremes.max_within.max())))
