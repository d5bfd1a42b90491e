"""Cluster-wise stability under the bootstrap (Hennig 2007)."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric, Progress, Seed
from fastclust.validity import _tasks
from fastclust.validity._compare import overlaps
from fastclust.validity._methods import Clustering, Method, draw_seeds, positive
from fastclust.validity._partition import ratio
from fastclust.validity._report import as_table

_SHARE_DRAWN = 0.632  # of the rows, in a bootstrap sample: 1 - 1/e
_READINGS = {0.85: "highly stable", 0.75: "stable", 0.6: "doubtful", 0: "unstable"}


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """How well each cluster comes back when the rows are resampled.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        The clusters of all the rows.
    jaccard : ndarray of shape (k,)
        Each cluster's Jaccard index with its best match in a resample, averaged over resamples.
        From 0.75 a cluster counts as stable, and under 0.6 it should not be trusted.
    agreement : ndarray of shape (n,)
        Of the resamples that drew the row, the share that put it in its cluster's best match.
        NaN if none drew it, or if it is in no cluster.
    """

    labels: Indices
    jaccard: Floats
    agreement: Floats

    def __repr__(self) -> str:
        k = len(self.jaccard)
        readings = (next(v for at, v in _READINGS.items() if x >= at) for x in self.jaccard)
        columns: dict[str, Any] = {
            "cluster": range(k),
            "size": np.bincount(self.labels + 1, minlength=k + 1)[1:],
            "jaccard": (f"{x:.3f}" for x in self.jaccard),
            "reading": readings,
        }
        return (
            f"Stability(n_clusters={k})\n{as_table(columns.items())}\n"
            "jaccard is a cluster's mean overlap with its best match in a resample. Trust one\n"
            "from 0.75, and none under 0.6. Rows of low .agreement lie between clusters."
        )


class _Outcome(NamedTuple):
    rows: Indices
    jaccard: Floats  # by cluster
    agrees: Array  # by drawn row


def _best_matches(original: Indices, found: Indices, k: int) -> tuple[Floats, Array]:
    """Return each cluster's best Jaccard index, and whether each row is in that match."""
    first, second, shared = overlaps(original, found)
    sizes = np.bincount(original + 1)[first + 1] + np.bincount(found + 1)[second + 1]
    indices = shared / (sizes - shared)
    order = np.lexsort((-indices, first))
    best = order[np.diff(first[order], prepend=-1) > 0]
    jaccard = np.zeros(k)
    jaccard[first[best]] = indices[best]
    matches = np.full(k + 1, -2)  # which no row has; the last is for rows in no cluster
    matches[first[best]] = second[best]
    return jaccard, matches[original] == found


def _resample(
    clustering: Clustering, labels: Indices, k: int, worker: _tasks.Worker, seed: int
) -> _Outcome:
    random = np.random.RandomState(seed)
    drawn = np.bincount(random.randint(len(labels), size=len(labels))).nonzero()[0]
    # In their own order, the rows would break ties the same way in every resample.
    rows = random.permutation(drawn)
    min_size = max(1, round(clustering.min_size * len(rows) / len(labels)))
    found = np.full(len(rows), -1)
    for count in range(min(k, len(rows)), 0, -1):  # as many clusters as the rows allow
        sample = clustering.resample(worker, rows)
        fits = clustering.refit(worker, sample, [count], random, min_size)
        if fits:
            found = fits[count]
            break
    return _Outcome(rows, *_best_matches(labels[rows], found, k))


def stability(
    y: Data,
    n_clusters: int,
    method: Method = "kmeans",
    metric: Metric | None = None,
    *,
    n_resamples: int = 100,
    n_init: int = 10,
    min_size: int = 1,
    random_state: Seed = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Stability:
    """Cluster the rows, then bootstrap samples of them, and see which clusters come back.

    As in R's ``fpc::clusterboot``, a row that is drawn twice counts once, and a cluster of which
    no row is drawn scores 0. A resample that cannot hold `n_clusters` gets as many as it can.
    The metric is fitted once, to all the rows.

    Parameters
    ----------
    y, method, metric
        As in `choose_k`.
    n_clusters : int
    n_resamples : int
    n_init : int
        Starts of k-means, for the data and for each resample.
    min_size : int
        For a tree, as in `cut`. In a resample it shrinks with the number of rows.
    random_state : int, RandomState or Generator, optional
        With an integer, the labels are those that `choose_k` gives with it.
    n_threads, progress, **metric_kw
        As in `choose_k`. Resamples run side by side.

    Returns
    -------
    Stability
    """
    n_resamples = positive(n_resamples, "n_resamples")
    with core.Job(n_threads, progress) as job:
        clustering = Clustering(
            job, y, method, metric, metric_kw, n_init=n_init, min_size=min_size
        )
        n = clustering.source.n
        k = _input.cluster_count(n_clusters, n)
        if min_size > 1 and not clustering.is_tree:
            raise ValueError(f"min_size is for cutting a tree; leave it out with {method=}")
        fits = clustering.fit(job, [k], random_state, n_threads)
        if not fits:
            raise ValueError(
                f"no cut gives {k} clusters of {min_size} or more rows; lower n_clusters or "
                "min_size"
            )
        labels = fits[k].labels
        clustering.share_distances(job)

        task = partial(_resample, clustering, labels, k)
        seeds = draw_seeds(random_state, n_resamples)
        bytes_each = clustering.bytes_to_refit(_SHARE_DRAWN * n)
        jaccard, n_agreed, n_drawn = np.zeros(k), np.zeros(n), np.zeros(n)
        with _tasks.results(job, task, seeds, n_threads, bytes_each) as outcomes:
            for outcome in outcomes:
                jaccard += outcome.jaccard
                n_agreed[outcome.rows] += outcome.agrees
                n_drawn[outcome.rows] += 1
    agreement = np.where(labels < 0, np.nan, ratio(n_agreed, n_drawn))
    return Stability(labels, jaccard / n_resamples, agreement)
