"""k-medoids."""

import math
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from fastclust import _calls, _input, _labels, _scaling, _table
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, MedoidMethod, Metric, Progress, Seed
from fastclust.distance import _metrics, _pairwise, _source
from fastclust.partition import _clara, _dataset, _medoids, _nearest

__all__ = ["PAMResult", "pam"]


@dataclass(frozen=True, eq=False, repr=False)
class PAMResult:
    """A k-medoids fit.

    Attributes
    ----------
    medoids : ndarray of shape (k,)
        The row at the centre of each cluster, in ascending order.
    labels : ndarray of shape (n,)
        Each row's nearest medoid, as an index into `medoids`.
    loss : float
        The sum of the rows' distances from their medoids, each times its weight.
    """

    medoids: Indices
    labels: Indices
    loss: float
    _ruler: _nearest.Ruler

    def __repr__(self) -> str:
        return (
            f"PAMResult(n_clusters={len(self.medoids)}, n_rows={len(self.labels)}, "
            f"loss={self.loss:.6g})"
        )

    @_calls.suggests_keywords
    def distances(
        self, new: Data, *, n_threads: int | None = None, progress: Progress = False
    ) -> Floats:
        """Return the distances, of shape (m, k), that `predict` compares."""
        with core.Job(n_threads, progress, "Pass fewer rows at a time.") as job:
            return self._ruler(job, new)

    @_calls.suggests_keywords
    def predict(
        self, new: Data, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """Label each new row with its nearest medoid, the first on a tie.

        Ranges, levels and covariances are those of the training rows, so a row's label does
        not depend on its batch. Under Gower, an unseen category is a mismatch, and no column's
        term exceeds 1.

        Parameters
        ----------
        new : array or frame of shape (m, d)
            If the fit was given distances: those to the training rows, of shape (m, n).

        Returns
        -------
        ndarray of shape (m,)
        """
        distances = self.distances(new, n_threads=n_threads, progress=progress)
        distances = np.where(np.isfinite(distances), distances, np.inf)
        labels: Indices = distances.argmin(axis=1)
        lost = np.flatnonzero(np.isinf(distances[np.arange(len(labels)), labels]))
        if len(lost):
            raise ValueError(
                f"row {lost[0]} has no finite distance to any medoid: its values are missing "
                "or infinite, or the metric is undefined for it"
            )
        return labels


def default_candidates(y: Data, metric: Metric | None, distances: _source.Distances) -> Indices:
    """Return the rows that have at least half of their values."""
    gaps = None
    if distances.table is not None:
        gaps = _metrics.missing_cells(distances.table)
    elif callable(metric) and not _input.is_flat(y):
        gaps = _table.missing_in(_pairwise.rows_for_callable(y))
    if gaps is None or not np.count_nonzero(gaps):
        return np.arange(distances.source.n, dtype=np.int64)
    return np.flatnonzero(2 * gaps.sum(axis=1) <= gaps.shape[1]).astype(np.int64)


def masked_rows(candidates: Any, y: Data, n: int) -> Indices:
    candidates = _labels.aligned(candidates, y, "candidates")
    mask = np.asarray(_labels.one_column(candidates, "candidates"))
    if mask.dtype != bool or mask.shape != (n,):
        raise ValueError(
            f"candidates must be a Boolean mask of shape ({n},), "
            f"not {mask.dtype} of shape {mask.shape}"
        )
    return np.flatnonzero(mask).astype(np.int64)


def read_weights(sample_weight: Any, y: Data, n: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = _dataset.weight_vector(_labels.aligned(sample_weight, y, "sample_weight"), n)
    if not weights.any():
        raise ValueError("sample_weight is all zero; at least one row needs a positive weight")
    return weights


def _require_candidates(rows: Indices, k: int, reason: str) -> Indices:
    if len(rows) < k:
        raise ValueError(f"n_clusters is {k}, but only {len(rows)} rows {reason}")
    return rows


def solve(
    job: core.Job, problem: _medoids.Problem, method: str, random_state: Seed
) -> _medoids.Solution:
    if method == "pam":
        return problem.solution(job, problem.pam(job))
    with _input.borrowed_source(random_state) as random:
        if method == "clara":
            return _clara.clara(job, problem, random)
        return problem.solution(job, problem.fasterpam(job, random))


def fit(
    job: core.Job,
    y: Data,
    distances: _source.Distances,
    source: core.Source,
    n_clusters: int,
    metric: Metric | None,
    keywords: dict[str, Any],
    *,
    method: str = "pam",
    sample_weight: Any = None,
    candidates: Any = None,
    random_state: Seed = None,
) -> PAMResult:
    """`source` holds the same distances as `distances`, but may have stored them."""
    k = _input.cluster_count(n_clusters, source.n)
    weights = read_weights(sample_weight, y, source.n)
    if candidates is not None:
        rows = _require_candidates(masked_rows(candidates, y, source.n), k, "are candidates")
    else:
        advice = "; name others with candidates="
        rows = default_candidates(y, metric, distances)
        _require_candidates(rows, k, "have at least half of their values" + advice)
        if weights is not None:
            rows = rows[weights[rows] > 0]
            _require_candidates(rows, k, "have a positive weight and enough values" + advice)
    unit = 1.0
    if weights is not None:  # if all are tiny or all huge, so would their products be
        unit = float(_scaling.unit_of(np.clip(1, weights[weights > 0].min(), weights.max())))
        weights = weights / unit
    found = solve(job, _medoids.Problem(source, k, rows, weights), method, random_state)
    if math.isinf(found.loss * unit):
        raise ValueError("the weighted loss overflows; scale sample_weight or the data down")
    ruler = _nearest.ruler(job, y, metric, keywords, distances, found.medoids.copy())
    return PAMResult(found.medoids, found.labels, found.loss * unit, ruler)


def pam(
    y: Data,
    n_clusters: int,
    metric: Metric | None = None,
    *,
    method: MedoidMethod = "pam",
    sample_weight: Any = None,
    candidates: Any = None,
    random_state: Seed = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> PAMResult:
    """Choose k rows as medoids, so that no single swap lowers the total distance to them.

    Distances between observations are computed as they are needed. Only if the metric is slow
    are they stored, in at most 1 GB.

    Parameters
    ----------
    y : array or frame
        A condensed vector, observations of shape (n, d), or a square matrix with
        ``metric="precomputed"``.
    n_clusters : int
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    method : {"pam", "fasterpam", "clara"}
        ``"pam"`` builds its start greedily and always makes the best swap, as R's ``pam`` does.
        ``"fasterpam"`` starts from random rows and makes each swap as soon as it finds it.
        ``"clara"`` runs that on five samples, and keeps the medoids that suit all rows best. It
        is approximate, and its time grows as n, where that of the others grows as n squared.
    sample_weight : array of shape (n,), optional
        Multiplies each row's distance from its medoid.
    candidates : Boolean array of shape (n,), optional
        The rows that may be medoids. By default, those with at least half of their values,
        and a weight above 0.
    random_state : int, RandomState or Generator, optional
        Picks the start of ``"fasterpam"``, the order in which it tries rows, and the samples
        of ``"clara"``.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    PAMResult
    """
    if method not in get_args(MedoidMethod):
        raise ValueError(f'method must be "pam", "fasterpam" or "clara", not {method!r}')
    with core.Job(n_threads, progress) as job:
        distances = _source.read(job, y, metric, metric_kw)
        source = distances.source
        if method != "clara":  # which reads few of the distances
            source = _medoids.source_for(job, source)
        return fit(
            job,
            y,
            distances,
            source,
            n_clusters,
            metric,
            metric_kw,
            method=method,
            sample_weight=sample_weight,
            candidates=candidates,
            random_state=random_state,
        )
