"""Labels as a partition, and what the scores of one have in common."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust._bindings import core
from fastclust._labels import read_labels
from fastclust._types import Array, Data, Floats, Indices


class Partition:
    """`codes` has an entry for every row; `rows` and `clusters` leave out those labelled -1."""

    def __init__(self, labels: Any, n: int | None = None, data: Data = None) -> None:
        self.codes, self.names = read_labels(labels, n, data)
        self.k = len(self.names)
        self.rows = (self.codes >= 0).nonzero()[0].astype(np.int64, copy=False)
        self.clusters = (
            self.codes if len(self.rows) == len(self.codes) else self.codes[self.rows]
        )
        self.sizes = np.bincount(self.clusters, minlength=self.k).astype(np.int64, copy=False)

    def require(self, least: int, score: str) -> "Partition":
        if self.k < least:
            wanted = "a cluster" if least == 1 else f"at least {least} clusters"
            raise ValueError(
                f"{score} needs {wanted}, but apart from -1 the labels are {self.names}"
            )
        return self

    def totals(self, values: Floats) -> Floats:
        """Add up, by cluster, a value for each of `rows`."""
        return np.asarray(np.bincount(self.clusters, values, self.k), dtype=np.float64)

    def least(self, values: Array) -> Array:
        lows = np.full(self.k, values.max())
        np.minimum.at(lows, self.clusters, values)
        return lows


@dataclass(frozen=True, eq=False)
class Decomposition:
    """A total that does not depend on the partition, and its two parts, which do.

    Attributes
    ----------
    total, within, between : float
    within_by_cluster : ndarray of shape (k,)
        In the order of the sorted labels.
    """

    total: float
    within: float
    between: float
    within_by_cluster: Floats

    @classmethod
    def of(cls, within_by_cluster: Floats, between: float) -> "Decomposition":
        within = float(within_by_cluster.sum())
        return cls(within + between, within, between, within_by_cluster)


def ratio(numerator: Any, denominator: Any) -> Any:
    """Divide, giving infinity for x / 0 and NaN for 0 / 0."""
    with np.errstate(all="ignore"):
        return np.divide(numerator, denominator)


def partition_matrix(labels: Any) -> Indices:
    """Build the matrix that has a 1 where a row belongs to a cluster, and 0 elsewhere.

    Parameters
    ----------
    labels : sequence of length n
        Any hashable values. A row labelled -1 is all zeros.

    Returns
    -------
    ndarray of shape (n, k)
        Its columns are in the order of the sorted labels, and add up to the clusters' sizes.
    """
    partition = Partition(labels)
    job = core.Job(advice="Use the labels themselves, or a sparse matrix.")
    job.require(8.0 * len(partition.codes) * partition.k)
    matrix = np.zeros((len(partition.codes), partition.k), dtype=np.int64)
    matrix[partition.rows, partition.clusters] = 1
    return matrix
