"""Distances between groups' centroids, and from the grand mean."""

from itertools import combinations
from typing import Any

import numpy as np

from fastclust import _calls, _containers, _input, _observations
from fastclust._bindings import core
from fastclust._labels import read_labels
from fastclust._types import Data, Floats, Metric
from fastclust.distance import _metrics, _moments, _pairwise


@_calls.suggests_keywords
def mahalanobis_scores(X: Data, *, ddof: float = 1) -> Floats:
    """Compute each row's Mahalanobis distance from the mean. Large scores flag outliers.

    Parameters
    ----------
    X : array or frame of shape (n, d)
    ddof : int
        The covariance is divided by n - ddof.

    Returns
    -------
    ndarray of shape (n,)
    """
    _input.check_ddof(ddof)
    with core.Job() as job:
        matrix = _input.native(job, _observations.numeric(X, "mahalanobis"))
        _input.require_finite(matrix, X)
        white = _moments.whitening(job, matrix, ddof, _containers.column_names(X))(job, matrix)
    return np.asarray(np.linalg.norm(white - white.mean(axis=0), axis=1))


def _pooled_mahalanobis(
    job: core.Job, groups: list[Floats], labels: list[Any], X: Data
) -> Floats:
    unit = np.abs(np.concatenate(groups) - groups[0][0]).max(axis=0)
    groups = [(group - groups[0][0]) / np.where(unit > 0, unit, 1) for group in groups]
    means = [_moments.centre_and_spread(job, group, 0)[0] for group in groups]
    deviations = [(group - mean).T for group, mean in zip(groups, means, strict=True)]
    scatters = [_moments.products(job, rows, rows) for rows in deviations]
    distances = []
    for a, b in combinations(range(len(groups)), 2):
        freedom = len(groups[a]) + len(groups[b]) - 2
        try:
            if freedom < len(unit):
                raise ValueError(f"{len(unit)} columns need at least {len(unit) + 2} rows")
            pooled = (scatters[a] + scatters[b]) / freedom
            whiten = _moments.inverse_root(pooled, _containers.column_names(X))
        except ValueError as error:
            raise ValueError(f"in groups {labels[a]!r} and {labels[b]!r}, {error}") from None
        distances.append(np.linalg.norm((whiten * (means[a] - means[b])).sum(axis=1)))
    return np.array(distances, dtype=np.float64)


def group_distances(
    X: Data, labels: Any, metric: Metric | None = None, **metric_kw: Any
) -> Floats:
    """Compute the distances between the centroids of groups.

    Parameters
    ----------
    X : array or frame of shape (n, d)
    labels : sequence of length n
        Any hashable values. Rows labelled -1 are left out.
    metric : str or callable, optional
        As in `pdist`. Without ``VI``, ``"mahalanobis"`` uses the within-group covariance pooled
        over the two groups compared.

    Returns
    -------
    ndarray
        A condensed vector over the groups, in the order of their sorted labels.
    """
    with core.Job() as job:
        matrix = _input.native(job, _observations.numeric(X, metric))
        metric = "euclidean" if metric is None else metric
        codes, names = read_labels(labels, len(matrix), X)
        _input.reserve(matrix.size, 4)
        _input.require_finite(np.where(codes[:, None] < 0, 0, matrix), X)
        if not names:
            raise ValueError("no row is in a group")
        ends = np.cumsum(np.bincount(codes + 1))[:-1]
        groups = np.split(matrix[np.argsort(codes, kind="stable")], ends)[1:]
        definition = None if callable(metric) else _metrics.look_up(metric)
        if definition and "VI" in definition.keywords and "VI" not in metric_kw:
            if metric_kw:
                definition.check_keywords(metric_kw)
                raise TypeError(f"the pooled covariance takes no keywords; got {[*metric_kw]}")
            return _pooled_mahalanobis(job, groups, names, X)
        # Under a metric that ignores shifts, a far-off origin would only cost digits.
        origin = groups[0][0] if definition and definition.ignores_shifts else 0.0
        centroids = [_moments.centre_and_spread(job, group - origin, 0)[0] for group in groups]
        if metric_kw.get("w") is not None:
            columns = _containers.column_names(X) or range(matrix.shape[1])
            metric_kw["w"] = _input.column_weights(metric_kw["w"], columns)
        return _pairwise.condensed(job, np.array(centroids), metric, metric_kw)
