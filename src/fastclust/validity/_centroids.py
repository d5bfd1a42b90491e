"""Scores from Euclidean distances to the clusters' centroids."""

from typing import Any, Literal

import numpy as np

from fastclust import _calls, _input, _observations, _scaling
from fastclust._bindings import core
from fastclust._types import Data, Floats, Progress
from fastclust.distance._measure import Measure, Rows, as_floats
from fastclust.validity import _sparse_centroids
from fastclust.validity._partition import Decomposition, Partition, ratio

_BLOCK_SIZE = 1 << 20  # distances between centroids to hold at a time


class Centroids:
    """Centroids, about a new origin, and each row's squared distance from its own.

    The squares are in their clusters' `units`, which keep them in range.
    """

    def __init__(self, job: core.Job, X: Data, matrix: Rows, partition: Partition) -> None:
        self.partition = partition
        if isinstance(matrix, core.SparseRows):
            with np.errstate(all="ignore"):
                firsts, self.units, offsets, squares = _sparse_centroids.find(matrix, partition)
        else:
            origins = partition.least(partition.rows)
            firsts = matrix[origins]
            self.units, offsets, squares = core.centroids(
                job, matrix, partition.codes, origins, partition.sizes
            )
        # The values nearest 0 remove a common offset, and cost no cluster its digits.
        shift = np.take_along_axis(firsts, abs(firsts).argmin(axis=0)[None], axis=0)
        with np.errstate(all="ignore"):
            self.points = firsts - shift + offsets * self.units[:, None]
            is_in_range = np.isfinite(np.ptp(self.points, axis=0)).all()
        if not is_in_range:
            if isinstance(matrix, np.ndarray):
                _input.require_finite(np.where(partition.codes[:, None] < 0, 0, matrix), X)
            raise ValueError("the differences between rows overflow; scale the data down")
        self.squares = squares[partition.rows]

    @classmethod
    def read(
        cls, job: core.Job, X: Data, labels: Any, metric: object, least: int, score: str
    ) -> "Centroids":
        matrix = as_floats(job, _observations.euclidean_rows(X, metric))
        return cls(job, X, matrix, Partition(labels, len(matrix), X).require(least, score))

    def _between(self) -> tuple[float, float]:
        """Return the sum of squares between clusters, and the unit of its lengths."""
        sizes = self.partition.sizes[:, None]
        gaps = self.points - self.points[0]
        unit = float(_scaling.unit_of(abs(gaps).max(initial=0)))
        gaps /= unit
        gaps -= (sizes * gaps).sum(axis=0) / sizes.sum()
        return float((sizes * gaps**2).sum()), unit

    def _within(self, unit: float) -> Floats:
        factors = self.units / unit
        return self.partition.totals(self.squares) * factors * factors

    def sum_of_squares(self) -> Decomposition:
        with np.errstate(over="ignore", under="ignore"):
            between, unit = self._between()
            return Decomposition.of(self._within(1), between * unit * unit)

    def calinski_harabasz(self) -> float:
        n, k = len(self.squares), self.partition.k
        own = self.units.max()
        with np.errstate(over="ignore", under="ignore"):
            between, unit = self._between()
            within = self._within(own).sum()
            return float(
                ratio(between * (n - k), within * (k - 1)) * (unit / own) * (unit / own)
            )

    def davies_bouldin(self, job: core.Job) -> float:
        k = self.partition.k
        source = Measure("euclidean").over(self.points)
        radii = self.partition.totals(np.sqrt(self.squares)) / self.partition.sizes * self.units
        worst = np.empty(k)
        step = 1 + _BLOCK_SIZE // k
        for first in range(0, k, step):
            block = slice(first, first + step)
            gaps = np.empty((len(worst[block]), k))
            core.cdist(job, self.points[block], source, gaps)
            np.fill_diagonal(gaps[:, first:], np.inf)
            worst[block] = ratio(radii[block, None] + radii, gaps).max(axis=1)
        return float(worst.mean())


@_calls.suggests_keywords
def sum_of_squares(
    X: Data,
    labels: Any,
    metric: Literal["euclidean"] | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
) -> Decomposition:
    """Split the sum of squares about the grand mean into within and between clusters.

    The part within clusters is the inertia that k-means lowers.

    Parameters
    ----------
    X : array or frame of shape (n, d)
    labels : sequence of length n
        Any hashable values. Rows labelled -1 are left out.
    metric : "euclidean", optional
        Name it if `X` looks like a distance matrix, and its rows are observations all the same.
    n_threads, progress
        As in `pdist`.

    Returns
    -------
    Decomposition
    """
    with core.Job(n_threads, progress) as job:
        return Centroids.read(job, X, labels, metric, 1, "the sum of squares").sum_of_squares()


@_calls.suggests_keywords
def calinski_harabasz(
    X: Data,
    labels: Any,
    metric: Literal["euclidean"] | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
) -> float:
    """Compute (between / (k - 1)) / (within / (n - k)), in sums of squares. Higher is better.

    Arguments are those of `sum_of_squares`.

    Returns
    -------
    float
        Infinity if no cluster has any spread, or NaN if all rows are equal.
    """
    with core.Job(n_threads, progress) as job:
        centroids = Centroids.read(job, X, labels, metric, 2, "the Calinski-Harabasz index")
    if centroids.partition.sizes.max() == 1:
        raise ValueError("the Calinski-Harabasz index needs a cluster of two or more rows")
    return centroids.calinski_harabasz()


@_calls.suggests_keywords
def davies_bouldin(
    X: Data,
    labels: Any,
    metric: Literal["euclidean"] | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
) -> float:
    """Average each cluster's likeness to the one most like it. Lower is better.

    Likeness is the sum of two clusters' mean distances from their centroids, over the distance
    between the centroids. Arguments are those of `sum_of_squares`.

    Returns
    -------
    float
        Infinity if two centroids coincide, or NaN if those clusters also have no spread.
    """
    with core.Job(n_threads, progress) as job:
        return Centroids.read(
            job, X, labels, metric, 2, "the Davies-Bouldin index"
        ).davies_bouldin(job)
