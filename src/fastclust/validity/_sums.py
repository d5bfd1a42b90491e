"""Each row's distances to its own cluster and to the others, from one pass in the core."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from fastclust._bindings import core
from fastclust._types import Floats, Indices
from fastclust.validity._partition import Partition

_FREE_SUMS = 1 << 22  # sums that may be held whatever the size of the data: 32 MB
_MAX_GROUPS = 256  # beyond this, partitions that are not nested gain little from sharing a pass
_READS = 1.4  # one pass, but tiles of very wide rows miss the cache, which `pdist` avoids


class ClusterSums(NamedTuple):
    """Each array has an entry for every row that is in a cluster."""

    within: Floats  # the sum of distances to its own cluster
    between: Floats  # and to all the others
    neighbour: Floats  # the least mean distance to another cluster

    @classmethod
    def from_means(cls, means: Floats, clusters: Indices, sizes: Indices) -> Self:
        """Reduce each row's mean distance to each cluster. Overwrites `means`."""
        own = np.arange(len(clusters)), clusters
        within = means[own] * sizes[clusters]
        means[own] = 0
        between = (means * sizes).sum(axis=1)
        means[own] = np.inf
        return cls(within, between, means.min(axis=1))

    def widths(self, clusters: Indices, sizes: Indices) -> Floats:
        """Return the silhouette widths, in Rousseeuw's notation."""
        others = (sizes - 1.0)[clusters]
        with np.errstate(all="ignore"):
            a = np.maximum(self.within, 0) / others  # rounding may leave a negative
            b = np.maximum(self.neighbour, 0)
            widths: Floats = (b - a) / np.maximum(a, b)
        widths[np.isnan(widths)] = 0  # the row is alone in its cluster, or a = b = 0
        return widths


class Extremes(NamedTuple):
    """Each row's greatest or least distance to its own cluster, to the others, and to all."""

    max_within: Floats
    min_between: Floats
    max_overall: Floats


def _max_sums(source: core.Source) -> int:
    values = 0 if source.is_stored else source.array.size
    return max(_FREE_SUMS, 32 * source.n + int(values))


def _source_for(job: core.Job, source: core.Source) -> core.Source:
    """Store the distances of very wide rows, if they take no more room than those."""
    return core.stored_if_cheaper(job, source, reads=_READS, budget=source.array.nbytes)


def _of_one(
    job: core.Job, source: core.Source, partition: Partition, **options: bool
) -> tuple[ClusterSums, Floats | None]:
    sums, extremes = core.sum_by_cluster(
        job,
        _source_for(job, source),
        partition.rows,
        groups=partition.clusters,
        clusters=np.arange(partition.k)[None],
        max_sums=_max_sums(source),
        **options,
    )
    return ClusterSums(sums[0, 0], sums[1, 0], sums[2, 0]), extremes


def of_one(
    job: core.Job, source: core.Source, partition: Partition, *, allow_negative: bool = False
) -> ClusterSums:
    return _of_one(job, source, partition, allow_negative=allow_negative)[0]


def with_extremes(
    job: core.Job, source: core.Source, partition: Partition, *, skip_nan: bool = False
) -> tuple[ClusterSums, Extremes]:
    sums, extremes = _of_one(job, source, partition, want_extremes=True, skip_nan=skip_nan)
    assert extremes is not None
    return sums, Extremes(*extremes)


def _batches(partitions: Sequence[Partition]) -> Iterator[tuple[Indices, list[Partition]]]:
    """Yield partitions that can share a pass, with the groups of rows that none of them splits.

    Nested partitions always go together.
    """
    groups = partitions[0].clusters
    batch = [partitions[0]]
    for partition in partitions[1:]:
        pairs, finer = np.unique(groups * partition.k + partition.clusters, return_inverse=True)
        if len(pairs) > max(_MAX_GROUPS, partition.k, groups.max() + 1):
            yield groups, batch
            finer = partition.clusters
            batch = []
        groups = finer.astype(np.int64, copy=False)
        batch.append(partition)
    yield groups, batch


def of_several(
    job: core.Job, source: core.Source, partitions: Sequence[Partition]
) -> Iterator[ClusterSums]:
    """Sum for several partitions of the same rows, in as few passes as suits them."""
    source = _source_for(job, source)
    for groups, batch in _batches(partitions):
        clusters = np.empty((len(batch), groups.max() + 1), dtype=np.int64)
        for line, partition in zip(clusters, batch, strict=True):
            line[groups] = partition.clusters
        sums, _ = core.sum_by_cluster(
            job, source, batch[0].rows, groups, clusters, max_sums=_max_sums(source)
        )
        yield from (ClusterSums(*sums[:, p]) for p in range(len(batch)))
