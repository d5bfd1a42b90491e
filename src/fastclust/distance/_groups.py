"""Distances between groups' centroids, and from the grand mean."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from fastclust import _calls, _containers, _input, _observations, _sparse, _square
from fastclust._bindings import core
from fastclust._labels import read_labels
from fastclust._types import Data, Floats, Indices, Metric
from fastclust.distance import _encoders, _fits, _metrics, _moments, _pairwise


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


def _read_groups(labels: Any, n: int, X: Data) -> tuple[Indices, list[Any]]:
    codes, names = read_labels(labels, n, X)
    if not names:
        raise ValueError("no row is in a group")
    return codes, names


def _sparse_centroids(X: Data, labels: Any) -> core.SparseRows:
    table = _sparse.rows(X)
    codes, names = _read_groups(labels, len(table), X)
    _input.reserve(table.size, 8)
    groups, width = codes[_sparse.row_numbers(table.starts)], table.shape[1]
    is_kept = groups >= 0
    _sparse.require_finite(table.with_values(np.where(is_kept, table.values, 0)))
    values = table.values[is_kept]
    cells, firsts, cell_of, counts = np.unique(
        (groups * width + table.columns)[is_kept],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    sizes = np.bincount(codes + 1)[1:][cells // width]
    # From one of its values, the mean of a constant column is exact.
    origins = np.where(counts == sizes, values[firsts], 0)
    means = origins + np.bincount(cell_of, values - origins[cell_of], len(cells)) / sizes
    cells, means = cells[means != 0], means[means != 0]
    starts = np.searchsorted(cells, np.arange(len(names) + 1) * width)
    return core.SparseRows(starts, cells % max(width, 1), means, width)


def _spherical_centroids(job: core.Job, groups: list[Floats]) -> Floats:
    """Average directions, as longitudes on either side of the date line would cancel."""
    x, y, z = np.transpose(
        [_encoders.on_sphere(job, group)[:, :3].sum(axis=0) for group in groups]
    )
    return np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])


def _order_by_column(keywords: dict[str, Any], columns: Sequence[Hashable]) -> None:
    """The centroids have no column names, so keywords that use those are put in order."""
    if keywords.get("w") is not None:
        keywords["w"] = _input.column_weights(keywords["w"], columns)
    if _containers.is_pandas(keywords.get("V")):
        keywords["V"] = _input.by_column(keywords["V"], columns, np.nan, "V")
    if "VI" in keywords:
        keywords["VI"] = _input.square_by_column(keywords["VI"], columns)


def group_distances(
    X: Data, labels: Any, metric: Metric | None = None, **metric_kw: Any
) -> Floats:
    """Compute the distances between the centroids of groups.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n, d)
    labels : sequence of length n
        Any hashable values. Rows labelled -1 are left out.
    metric : str or callable, optional
        As in `pdist`. Without ``VI``, ``"mahalanobis"`` uses the within-group covariance pooled
        over the two groups compared. Under ``"haversine"``, a centroid is the mean direction.

    Returns
    -------
    ndarray
        A condensed vector over the groups, in the order of their sorted labels.
    """
    if metric is None:
        _square.refuse(X)
        metric = "euclidean"
    definition = None if callable(metric) else _metrics.look_up(metric)
    with core.Job() as job:
        if _sparse.is_sparse(X):
            return _pairwise.condensed(job, _sparse_centroids(X, labels), metric, metric_kw)
        matrix = _input.native(job, _observations.numeric(X, metric))
        codes, names = _read_groups(labels, len(matrix), X)
        _input.reserve(matrix.size, 4)
        _input.require_finite(np.where(codes[:, None] < 0, 0, matrix), X)
        ends = np.cumsum(np.bincount(codes + 1))[:-1]
        groups = np.split(matrix[np.argsort(codes, kind="stable")], ends)[1:]
        if definition and "VI" in definition.keywords and "VI" not in metric_kw:
            if metric_kw:
                definition.check_keywords(metric_kw)
                raise TypeError(f"the pooled covariance takes no keywords; got {[*metric_kw]}")
            return _pooled_mahalanobis(job, groups, names, X)
        if _metrics.is_called(metric, "haversine"):
            _fits.haversine(_fits.Sample(job, X, [matrix], omit=False))  # checks the columns
            return _pairwise.condensed(
                job, _spherical_centroids(job, groups), metric, metric_kw
            )
        # Under a metric that ignores shifts, a far-off origin would only cost digits.
        origin = groups[0][0] if definition and definition.ignores_shifts else 0.0
        centroids = [_moments.centre_and_spread(job, group - origin, 0)[0] for group in groups]
        _order_by_column(metric_kw, _containers.column_names(X) or range(matrix.shape[1]))
        return _pairwise.condensed(job, np.array(centroids), metric, metric_kw)
