"""Each row's distances to its own cluster and to the others, from one pass in the core."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastclust._bindings import core
from fastclust._types import Floats, Indices
from fastclust.distance import _storage
from fastclust.validity._partition import Partition

_TABLE_SIZE = 1 << 22  # sums that may be held whatever the size of the data: 32 MB
_CHEAP_COLUMNS = 512  # up to which a sheet's rows stay in the second-level cache
_MAX_CELLS = 256  # beyond this, partitions that are not nested gain little from sharing a pass


class Census(NamedTuple):
    """Each array has an entry for every row that is in a cluster."""

    within: Floats  # the sum of distances to its own cluster
    between: Floats  # and to all the others
    neighbour: Floats  # the least mean distance to another cluster


class Extremes(NamedTuple):
    farthest_mate: Floats
    nearest_stranger: Floats
    farthest: Floats


def _table_size(source: core.Source) -> int:
    return max(_TABLE_SIZE, source.n * (32 if source.is_stored else 32 + source.array.shape[1]))


def _source_for(job: core.Job, source: core.Source) -> core.Source:
    """Store the distances of very wide rows, if they take no more room than those."""
    return _storage.if_wide(job, source, _CHEAP_COLUMNS, source.array.size)


def _of_one(
    job: core.Job, source: core.Source, partition: Partition, **options: bool
) -> tuple[Census, Floats | None]:
    rows, cells, clusters = partition.rows, partition.clusters, np.arange(partition.k)[None]
    sums, extremes = core.census(
        job, _source_for(job, source), rows, cells, clusters, _table_size(source), **options
    )
    return Census(sums[0, 0], sums[1, 0], sums[2, 0]), extremes


def take(
    job: core.Job, source: core.Source, partition: Partition, *, allow_negative: bool = False
) -> Census:
    return _of_one(job, source, partition, allow_negative=allow_negative)[0]


def with_extremes(
    job: core.Job, source: core.Source, partition: Partition, *, skip_nan: bool = False
) -> tuple[Census, Extremes]:
    census, extremes = _of_one(job, source, partition, want_extremes=True, skip_nan=skip_nan)
    assert extremes is not None
    return census, Extremes(*extremes)


def _batches(partitions: Sequence[Partition]) -> Iterator[tuple[Indices, list[Partition]]]:
    """Group partitions that have few cells in common. Nested ones always go together."""
    cells, batch = partitions[0].clusters, [partitions[0]]
    for partition in partitions[1:]:
        pairs, finer = np.unique(cells * partition.k + partition.clusters, return_inverse=True)
        if len(pairs) > max(_MAX_CELLS, partition.k, cells.max() + 1):
            yield cells, batch
            finer, batch = partition.clusters, []
        cells = finer.astype(np.int64, copy=False)
        batch.append(partition)
    yield cells, batch


def of_several(
    job: core.Job, source: core.Source, partitions: Sequence[Partition]
) -> Iterator[Census]:
    """Take the census of partitions of the same rows, in as few passes as suits them."""
    source = _source_for(job, source)
    for cells, batch in _batches(partitions):
        clusters = np.empty((len(batch), cells.max() + 1), dtype=np.int64)
        for line, partition in zip(clusters, batch, strict=True):
            line[cells] = partition.clusters
        sums, _ = core.census(job, source, batch[0].rows, cells, clusters, _table_size(source))
        yield from (Census(*sums[:, p]) for p in range(len(batch)))
