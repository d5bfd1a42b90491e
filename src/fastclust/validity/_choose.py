"""Fits several numbers of clusters, and scores each."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from fastclust import _input, _square
from fastclust._bindings import core
from fastclust._types import (
    Data,
    Floats,
    Indices,
    KMeansMetric,
    LinkageMethod,
    MedoidMethod,
    Metric,
    Progress,
    Seed,
)
from fastclust.distance import _source
from fastclust.hierarchy import _cut, _diana, _linkage, _tree
from fastclust.hierarchy._rules import BUILT_IN, LanceWilliams
from fastclust.partition import _kmeans, _medoids, _nearest, _pam
from fastclust.validity import _angles, _pairs, _sums
from fastclust.validity._centroids import Centroids
from fastclust.validity._partition import Partition

_USUAL_KS = range(2, 11)
_MEDOID_METHODS = get_args(MedoidMethod)
_METHODS = ("kmeans", *_MEDOID_METHODS, "diana", *BUILT_IN)


@dataclass(frozen=True, eq=False)
class Choice:
    """The scores of several numbers of clusters, and the fit with the best silhouette.

    Attributes
    ----------
    ks : ndarray of shape (m,)
        The numbers of clusters tried, ascending.
    scores : dict of ndarray of shape (m,)
        Always ``"silhouette"``, the mean width. Under plain Euclidean distance,
        ``"calinski_harabasz"``, ``"davies_bouldin"`` and ``"inertia"``; for k-medoids,
        ``"loss"``. A score is NaN where it is undefined, as for one cluster.
    best : int
        The k of the highest mean silhouette; the smallest on a tie.
    labels : ndarray of shape (n,)
    model : KMeansResult, PAMResult or ndarray
        The fit at that k, or the linkage matrix.
    """

    ks: Indices
    scores: dict[str, Floats]
    best: int
    labels: Indices = field(repr=False)
    model: Any = field(repr=False)

    def __repr__(self) -> str:
        columns = [["k", *map(str, self.ks)]]
        columns += [[name, *(f"{v:.6g}" for v in line)] for name, line in self.scores.items()]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        table = "\n".join(map("  ".join, zip(*padded, strict=True)))
        return f"Choice(best={self.best})\n{table}"


def _read_ks(ks: Iterable[int], n: int) -> list[int]:
    if not isinstance(ks, Iterable):
        raise TypeError(f"ks must list the numbers to try, as range(2, 11) does, not be {ks!r}")
    if ks is _USUAL_KS:
        ks = [k for k in ks if k < n]
    counts = sorted({_input.cluster_count(k, n) for k in ks})
    if not counts or counts[-1] < 2:
        raise ValueError(f"ks needs a number of 2 or more, but for {n} rows it is {counts}")
    return counts


def _plain_metric(
    distances: _source.Distances, metric: Metric | None, keywords: dict[str, Any]
) -> str | None:
    """Return the metric's name, if it is a built-in on observations as they are."""
    measure = distances.measure
    if measure is None or measure.omit or any(keyword != "nan_policy" for keyword in keywords):
        return None
    return _nearest.definition_of(metric, keywords).name


def _kmeans_fits(
    job: core.Job, X: Data, ks: list[int], metric: str | None, seed: Seed, n_threads: int | None
) -> list[Any]:
    if metric not in ("euclidean", "cosine"):
        raise ValueError(
            "k-means needs complete observations under the plain Euclidean or cosine metric; "
            'for other distances, use method="pam" or a linkage'
        )
    name: KMeansMetric = "cosine" if metric == "cosine" else "euclidean"
    job.expect(len(ks))
    fits = []
    for k in ks:
        fits.append(_kmeans.kmeans(X, k, metric=name, random_state=seed, n_threads=n_threads))
        job.advance(1)
    return fits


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


def _mean_silhouettes(
    job: core.Job,
    distances: _source.Distances,
    source: core.Source,
    partitions: list[Partition],
) -> Floats:
    sums: Iterable[_sums.ClusterSums]
    if _angles.suits(distances, sum(partition.k for partition in partitions)):
        sums = (_angles.cluster_sums(job, distances.source.array, each) for each in partitions)
    else:
        sums = _sums.of_several(job, source, partitions)
    pairs = zip(partitions, sums, strict=True)
    return np.array(
        [_pairs.widths(*pair).mean() if pair[0].k > 1 else np.nan for pair in pairs]
    )


def choose_k(
    y: Data,
    ks: Iterable[int] = _USUAL_KS,
    method: Literal["kmeans", "diana"]
    | MedoidMethod
    | LinkageMethod
    | LanceWilliams = "kmeans",
    metric: Metric | None = None,
    *,
    random_state: Seed = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Choice:
    """Cluster for each number of clusters in `ks`, and pick the best mean silhouette.

    A tree is built once, and all its cuts are scored in one pass over the distances.

    Parameters
    ----------
    y : array or frame
        A condensed vector, observations of shape (n, d), or a square matrix with
        ``metric="precomputed"``. k-means needs observations.
    ks : iterable of int
        By default 2 to 10, or to n - 1 if that is less.
    method : str or LanceWilliams
        ``"kmeans"``, ``"diana"``, or any method of `pam` or `linkage`.
    metric : str or callable, optional
        As in `pdist`; Euclidean by default. k-means also takes ``"cosine"``.
    random_state : int, RandomState or Generator, optional
        Passed to each fit of k-means or k-medoids.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    Choice
    """
    if not isinstance(method, LanceWilliams) and method not in _METHODS:
        raise ValueError(f"method must be one of {_METHODS}, not {method!r}")
    switch = 'method="pam" and ' if method in ("kmeans", "ward", "centroid", "median") else ""
    if method == "kmeans" and metric is None:
        _square.refuse(y, f'pass {switch}metric="precomputed"')
    with core.Job(n_threads, progress) as job:
        distances = _source.read(job, y, metric, metric_kw, switch=switch)
        counts = _read_ks(ks, distances.source.n)
        plain, source = _plain_metric(distances, metric, metric_kw), distances.source
        if method == "kmeans":
            models = _kmeans_fits(job, y, counts, plain, random_state, n_threads)
            labels = [model.labels for model in models]
        elif method in _MEDOID_METHODS:
            fit = partial(_pam.fit, method=method, random_state=random_state)
            source = _medoids.source_for(job, source)
            models = [fit(job, y, distances, source, k, metric, metric_kw) for k in counts]
            labels = [model.labels for model in models]
        else:
            if method == "diana":
                Z = _diana.divide(job, distances)
            else:
                Z = _linkage.agglomerate(job, distances, method, metric)
            tree, models = _tree.read(Z), [Z] * len(counts)
            labels = [_cut.flatten(tree, _cut.kept_for_count(tree, k)) for k in counts]

        partitions = [*map(Partition, labels)]
        scores = {"silhouette": _mean_silhouettes(job, distances, source, partitions)}
        if plain == "euclidean":
            scores |= _centroid_scores(job, y, distances.source.array, partitions)
    if method in _MEDOID_METHODS:
        scores["loss"] = np.array([model.loss for model in models])
    if np.isnan(scores["silhouette"]).all():
        raise ValueError("all rows are alike, so no k gives more than one cluster")
    at = int(np.nanargmax(scores["silhouette"]))
    return Choice(np.array(counts), scores, counts[at], labels[at], models[at])
