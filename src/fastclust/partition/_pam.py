"""k-medoids."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastclust import _calls, _input, _labels, _table
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, MedoidMethod, Metric, Progress, Seed
from fastclust.distance import _metrics, _pairwise, _source, _storage
from fastclust.partition import _nearest

__all__ = ["PAMResult", "pam"]

_LEDGER_SIZE = 1 << 25  # sums kept between swaps: 256 MB
_CHEAP_COLUMNS = 40  # up to which computing a distance at each pass beats storing it
_MOST_PAIRS = 1 << 27  # to store for wider rows: 1 GB


@dataclass(frozen=True, eq=False)
class PAMResult:
    """A k-medoids fit.

    Attributes
    ----------
    medoids : ndarray of shape (k,)
        The row at the centre of each cluster, in ascending order.
    labels : ndarray of shape (n,)
        Each row's nearest medoid, as an index into `medoids`.
    loss : float
        The sum of the rows' distances from their medoids.
    """

    medoids: Indices
    labels: Indices
    loss: float
    _ruler: _nearest.Ruler = field(repr=False)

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
        if len(lost := np.flatnonzero(np.isinf(distances[np.arange(len(labels)), labels]))):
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
        gaps = np.vectorize(_table.is_missing, otypes=[bool])(_pairwise.rows_for_callable(y))
    if gaps is None or not np.count_nonzero(gaps):
        return np.arange(distances.source.n, dtype=np.int64)
    return np.flatnonzero(2 * gaps.sum(axis=1) <= gaps.shape[1]).astype(np.int64)


def _masked_rows(candidates: Any, y: Data, n: int) -> Indices:
    candidates = _labels.aligned(candidates, y, "candidates")
    mask = np.asarray(_labels.one_column(candidates, "candidates"))
    if mask.dtype != bool or mask.shape != (n,):
        raise ValueError(
            f"candidates must be a Boolean mask of shape ({n},), "
            f"not {mask.dtype} of shape {mask.shape}"
        )
    return np.flatnonzero(mask).astype(np.int64)


def source_for(job: core.Job, distances: _source.Distances) -> core.Source:
    return _storage.if_wide(job, distances.source, _CHEAP_COLUMNS, _MOST_PAIRS)


def fit(
    job: core.Job,
    y: Data,
    distances: _source.Distances,
    source: core.Source,
    n_clusters: int,
    metric: Metric | None,
    keywords: dict[str, Any],
    *,
    eager: bool = False,
    candidates: Any = None,
    random_state: Seed = None,
) -> PAMResult:
    n = source.n
    k = _input.cluster_count(n_clusters, n)
    if candidates is None:
        rows = default_candidates(y, metric, distances)
        reason = "have at least half of their values; name others with candidates="
    else:
        rows, reason = _masked_rows(candidates, y, n), "are candidates"
    if len(rows) < k:
        raise ValueError(f"n_clusters is {k}, but only {len(rows)} rows {reason}")
    start = None
    if eager and k > 1:
        with _input.borrowed_source(random_state) as random:
            start, rows = core.draw_medoids(random, rows, k)
    medoids, labels, loss = core.pam(job, source, rows, k, start, _LEDGER_SIZE)
    if not math.isfinite(loss):
        raise ValueError("the sum of the distances overflows; scale the data down")
    ruler = _nearest.ruler(job, y, metric, keywords, distances, medoids.copy())
    return PAMResult(medoids, labels, loss, ruler)


def pam(
    y: Data,
    n_clusters: int,
    metric: Metric | None = None,
    *,
    method: MedoidMethod = "pam",
    candidates: Any = None,
    random_state: Seed = None,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> PAMResult:
    """Choose k rows as medoids, so that no single swap lowers the total distance to them.

    Distances between observations are computed as they are needed. Only for more than 40
    columns are they stored, if that takes at most 1 GB.

    Parameters
    ----------
    y : array or frame
        A condensed vector, observations of shape (n, d), or a square matrix with
        ``metric="precomputed"``.
    n_clusters : int
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    method : {"pam", "fasterpam"}
        ``"pam"`` builds its start greedily and always makes the best swap, as R's ``pam`` does.
        ``"fasterpam"`` starts from random rows and makes each swap as soon as it finds it.
    candidates : Boolean array of shape (n,), optional
        The rows that may be medoids. By default, those with at least half of their values.
    random_state : int, RandomState or Generator, optional
        Picks the start of ``"fasterpam"``, and the order in which it tries rows.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    PAMResult
    """
    if method not in ("pam", "fasterpam"):
        raise ValueError(f'method must be "pam" or "fasterpam", not {method!r}')
    with core.Job(n_threads, progress) as job:
        distances = _source.read(job, y, metric, metric_kw)
        return fit(
            job,
            y,
            distances,
            source_for(job, distances),
            n_clusters,
            metric,
            metric_kw,
            eager=method == "fasterpam",
            candidates=candidates,
            random_state=random_state,
        )
