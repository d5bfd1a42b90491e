"""Fits several numbers of clusters, and scores each."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, Metric, Progress, Seed
from fastclust.validity import _gap, _pairs
from fastclust.validity._centroids import Centroids
from fastclust.validity._methods import MEDOID_METHODS, Clustering, Fit, Method, positive
from fastclust.validity._partition import Partition
from fastclust.validity._report import as_table

_USUAL_KS = {"silhouette": range(2, 11), "gap": range(1, 11)}


@dataclass(frozen=True, eq=False)
class Choice:
    """The scores of several numbers of clusters, and the fit with the best.

    Attributes
    ----------
    ks : ndarray of shape (m,)
        The numbers of clusters tried, ascending.
    scores : dict of ndarray of shape (m,)
        Always ``"silhouette"``, the mean width, with 0 for rows in no cluster. Under plain
        Euclidean distance,
        ``"calinski_harabasz"``, ``"davies_bouldin"`` and ``"inertia"``; for k-medoids,
        ``"loss"``; by that criterion, ``"gap"`` and its standard error ``"gap_se"``. A score is
        NaN where it is undefined, as for one cluster.
    best : int
        The k that the criterion picks; the smallest on a tie.
    labels : ndarray of shape (n,)
    model : KMeansResult, PAMResult or ndarray
        The fit at that k, or the linkage matrix.
    partitions : dict of ndarray of shape (n,)
        The labels at each k.
    """

    ks: Indices
    scores: dict[str, Floats]
    best: int
    labels: Indices = field(repr=False)
    model: Any = field(repr=False)
    partitions: dict[int, Indices] = field(default_factory=dict, repr=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1.0 kept only the best partition."""
        vars(self).update({"partitions": {state["best"]: state["labels"]}} | state)

    @property
    def criterion(self) -> str:
        """The name of the score that picked `best`."""
        return "gap" if "gap" in self.scores else "silhouette"

    @property
    def smallest(self) -> dict[int, int]:
        """The size of the smallest cluster at each k."""
        return {k: _smallest(labels, k) for k, labels in self.partitions.items()}

    def __repr__(self) -> str:
        scores = [(name, [f"{v:.6g}" for v in line]) for name, line in self.scores.items()]
        smallest = self.smallest
        sizes = [smallest.get(k, "") for k in self.ks]
        columns: list[tuple[str, Any]] = [("k", self.ks), *scores, ("smallest", sizes)]
        loose = [np.count_nonzero(labels < 0) for labels in self.partitions.values()]
        if any(loose):
            columns.append(("no_cluster", loose))
        return f"Choice(best={self.best})\n{as_table(columns)}"


def _smallest(labels: Indices, k: int) -> int:
    return int(np.bincount(labels + 1, minlength=k + 1)[1:].min())


def _read_ks(ks: Iterable[int] | None, n: int, criterion: str) -> list[int]:
    if ks is None:
        ks = [k for k in _USUAL_KS[criterion] if k < n]
    if isinstance(ks, str):
        raise TypeError(f'the second argument is ks, the numbers to try; pass method="{ks}"')
    if not isinstance(ks, Iterable):
        raise TypeError(f"ks must list the numbers to try, as range(2, 11) does, not be {ks!r}")
    counts = sorted({_input.cluster_count(k, n) for k in ks})
    if not counts or counts[-1] < 2:
        raise ValueError(f"ks needs a number of 2 or more, but for {n} rows it is {counts}")
    return counts


def _centroid_scores(
    job: core.Job, y: Data, matrix: Floats, partitions: list[Partition]
) -> dict[str, Floats]:
    scores = np.full((3, len(partitions)), np.nan)
    for column, partition in zip(scores.T, partitions, strict=True):
        centroids = Centroids(job, y, matrix, partition)
        column[2] = centroids.sum_of_squares().within
        if partition.k > 1:
            column[:2] = centroids.calinski_harabasz(), centroids.davies_bouldin(job)
    return dict(zip(("calinski_harabasz", "davies_bouldin", "inertia"), scores, strict=True))


def _scores(job: core.Job, clustering: Clustering, fits: dict[int, Fit]) -> dict[str, Floats]:
    distances = clustering.distances
    partitions = [Partition(fit.labels) for fit in fits.values()]
    sums = _pairs.sums_of_several(job, distances, clustering.source, partitions)
    # Rows in no cluster count as 0, or a cut would gain by setting aside all that fit badly.
    means = [
        np.nan_to_num(_pairs.widths(partition, each)).mean() if partition.k > 1 else np.nan
        for partition, each in zip(partitions, sums, strict=True)
    ]
    scores = {"silhouette": np.array(means)}
    if clustering.plain_metric == "euclidean":
        scores |= _centroid_scores(job, clustering.y, distances.source.array, partitions)
    if clustering.method in MEDOID_METHODS:
        scores["loss"] = np.array([fit.model.loss for fit in fits.values()])
    return scores


def _best_place(scores: dict[str, Floats], is_allowed: Any, criterion: str) -> int:
    places = np.flatnonzero(is_allowed & ~np.isnan(scores[criterion]))
    if not len(places):
        raise ValueError("all rows are alike, so no k gives more than one cluster")
    values = scores[criterion][places]
    if criterion == "gap":
        return int(places[_gap.best_place(values, scores["gap_se"][places])])
    return int(places[values.argmax()])


def choose_k(
    y: Data,
    ks: Iterable[int] | None = None,
    method: Method = "kmeans",
    metric: Metric | None = None,
    *,
    criterion: Literal["silhouette", "gap"] = "silhouette",
    n_init: int = 10,
    min_size: int = 1,
    n_resamples: int = 50,
    random_state: Seed = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Choice:
    """Cluster for each number of clusters in `ks`, and pick the best.

    A tree is built once, and all its cuts are scored in one pass over the distances.

    Parameters
    ----------
    y : array or frame
        A condensed vector, observations of shape (n, d), or a square matrix with
        ``metric="precomputed"``. k-means and the gap need observations.
    ks : iterable of int, optional
        By default 2 to 10, or to n - 1 if that is less; for the gap, from 1.
    method : str or LanceWilliams
        ``"kmeans"``, ``"diana"``, or any method of `pam` or `linkage`.
    metric : str or callable, optional
        As in `pdist`; Euclidean by default. k-means also takes ``"cosine"``.
    criterion : {"silhouette", "gap"}
        The highest mean silhouette; or the gap statistic, which can answer 1. That compares the
        clusters with those of uniform points in the box of the principal components. For sparse
        rows, or a metric outside Minkowski's family, the columns are shuffled one by one.
    n_init : int
        Starts of k-means at each k.
    min_size : int
        A tree is cut as by `cut`, which labels smaller clusters -1, and a k that no cut gives
        is left out. With other methods, a k with a smaller cluster is not picked.
    n_resamples : int
        Reference tables for the gap. They run side by side.
    random_state : int, RandomState or Generator, optional
        Passed to each fit of k-means or k-medoids, and seeds the reference tables.
    n_threads, progress, **metric_kw
        As in `pdist`. The method's own options go here too: ``init``, ``max_iter`` and ``tol``
        of `kmeans`, and ``candidates`` of `pam`.

    Returns
    -------
    Choice
    """
    if criterion not in _USUAL_KS:
        raise ValueError(f'criterion must be "silhouette" or "gap", not {criterion!r}')
    if positive(n_resamples, "n_resamples") < 2:
        raise ValueError("n_resamples must be at least 2, to give a standard error")
    with core.Job(n_threads, progress) as job:
        clustering = Clustering(
            job, y, method, metric, metric_kw, n_init=n_init, min_size=min_size
        )
        if criterion == "gap":
            _gap.require_observations(clustering)
        counts = _read_ks(ks, clustering.source.n, criterion)
        fits = clustering.fit(job, counts, random_state, n_threads)
        is_allowed = [Partition(fit.labels).sizes.min() >= min_size for fit in fits.values()]
        least = _USUAL_KS[criterion].start
        if not any(allowed and k >= least for k, allowed in zip(fits, is_allowed, strict=True)):
            raise ValueError(
                f"no k of {counts} gives clusters of {min_size} or more rows; lower min_size"
            )
        scores = _scores(job, clustering, fits)
        if criterion == "gap":
            scores["gap"], scores["gap_se"] = _gap.gaps(
                job, clustering, fits, n_resamples, random_state, n_threads
            )
    partitions = {k: fit.labels for k, fit in fits.items()}
    best = [*fits][_best_place(scores, np.array(is_allowed), criterion)]
    return Choice(
        np.array([*fits]), scores, best, fits[best].labels, fits[best].model, partitions
    )
