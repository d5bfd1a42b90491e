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
from fastclust.validity._census import Census
from fastclust.validity._partition import Partition

_BLOCK_SIZE = 1 << 18  # means to hold at a time
_LEAST_WORK = 1 << 22  # n * n * (d + 16), below which reading every pair is quicker


def suits(distances: Distances, k: int) -> bool:
    """Undefined rows are left to the pass over pairs, which names them."""
    if distances.measure is None or distances.measure.formula != "cosine":
        return False
    n, d = (rows := distances.source.array).shape
    return n * n * (d + 16) >= _LEAST_WORK and 16 * k <= n and math.isfinite(rows.sum())


def census(job: core.Job, rows: Floats, partition: Partition) -> Census:
    anchors, sizes = partition.least(partition.rows), partition.sizes
    units, offsets, squares = core.spread(job, rows, partition.codes, anchors, sizes)
    with np.errstate(under="ignore"):
        centroids = Measure("sqeuclidean").over(rows[anchors] + offsets * units[:, None])
        variances = partition.totals(squares[partition.rows]) / sizes * units * units
    sums, step = job.empty((3, len(rows))), 1 + _BLOCK_SIZE // partition.k
    for first in range(0, len(rows), step):
        block, codes = slice(first, first + step), partition.codes[first : first + step]
        means, own = np.empty((len(codes), partition.k)), (np.arange(len(codes)), codes)
        core.cdist(job, rows[block], centroids, means)
        means += variances
        means /= 2
        sums[0, block] = means[own] * sizes[codes]
        means[own] = 0
        sums[1, block] = (means * sizes).sum(axis=1)
        means[own] = np.inf
        sums[2, block] = means.min(axis=1)
    return Census(*sums.take(partition.rows, axis=1))
