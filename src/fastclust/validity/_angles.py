"""Sums of cosine distances from centroids, in O(nkd) time.

Between unit rows the distance is half the squared gap. So a row's mean distance to a cluster is
half of its squared gap from the centroid plus half of the cluster's variance. Nothing cancels.
"""

import math

import numpy as np

from fastclust._bindings import core
from fastclust._types import Floats
from fastclust.distance._measure import Measure
from fastclust.distance._source import Distances
from fastclust.validity._partition import Partition
from fastclust.validity._sums import ClusterSums

_BLOCK_SIZE = 1 << 18  # means to hold at a time
_LEAST_WORK = 1 << 22  # n * n * (d + 16), below which reading every pair is quicker


def suits(distances: Distances, k: int) -> bool:
    """Undefined rows are left to the pass over pairs, which names them."""
    if distances.source.is_sparse:
        return False
    if distances.measure is None or distances.measure.formula != "cosine":
        return False
    rows = distances.source.array
    n, d = rows.shape
    return n * n * (d + 16) >= _LEAST_WORK and 16 * k <= n and math.isfinite(rows.sum())


def cluster_sums(job: core.Job, rows: Floats, partition: Partition) -> ClusterSums:
    origins = partition.least(partition.rows)
    sizes = partition.sizes
    units, offsets, squares = core.centroids(job, rows, partition.codes, origins, sizes)
    with np.errstate(under="ignore"):
        centroids = Measure("sqeuclidean").over(rows[origins] + offsets * units[:, None])
        variances = partition.totals(squares[partition.rows]) / sizes * units * units
    sums = job.empty((3, len(rows)))
    step = 1 + _BLOCK_SIZE // partition.k
    for first in range(0, len(rows), step):
        block = slice(first, first + step)
        means = np.empty((len(rows[block]), partition.k))
        core.cdist(job, rows[block], centroids, means)
        means += variances
        means /= 2
        sums[:, block] = ClusterSums.from_means(means, partition.codes[block], sizes)
    return ClusterSums(*sums.take(partition.rows, axis=1))
