"""k-means."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from fastclust import _calls, _containers, _input, _labels, _observations, _table
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, KMeansMetric, Progress, Seed
from fastclust.partition import _lloyd, _sample, _starts

__all__ = ["KMeansResult", "kmeans"]

_ADVICE = "Use fewer clusters, float32 data, or fastclust.distributed.kmeans."


@dataclass(frozen=True, eq=False, repr=False)
class KMeansResult:
    """A k-means fit.

    Attributes
    ----------
    centers : ndarray of shape (n_clusters, d)
    labels : ndarray of shape (n,)
        Each row's nearest centre; always equal to ``predict(X)``.
    inertia : float
        The weighted sum of squared, or cosine, distances from rows to their centres.
    n_iter : int
    converged : bool
        False if `max_iter` ended the run.
    metric : str
    """

    centers: Floats
    labels: Indices
    inertia: float
    n_iter: int
    converged: bool
    metric: str = "euclidean"
    _columns: list[Hashable] | None = field(default=None)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(n_clusters={len(self.centers)}, n_rows={len(self.labels)}, "
            f"inertia={self.inertia:.6g}, n_iter={self.n_iter}, converged={self.converged})"
        )

    @_calls.suggests_keywords
    def predict(
        self, X: Data, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """Return each row's nearest centre, the lowest on a tie.

        If both the fit and `X` had named columns, they are matched by name.
        """
        with core.Job(n_threads, progress, _ADVICE) as job:
            matrix = _input.real_matrix(X)
            order = _table.column_order(_containers.column_names(X), self._columns)
            if order is not None:
                _input.require_finite(matrix, X)
                matrix = matrix[:, order]
            return nearest_centres(job, matrix, X, self.centers, self.metric == "cosine")


def nearest_centres(
    job: core.Job,
    matrix: Array,
    data: Data,
    centres: Array,
    spherical: bool = False,
    gaps: Floats | None = None,
) -> Indices:
    """Return each row's nearest centre, and fill `gaps` with the squared distances."""
    if matrix.shape[1] != centres.shape[1]:
        raise ValueError(f"expected {centres.shape[1]} columns, got {matrix.shape[1]}")
    if len(matrix) == 0:
        return np.empty(0, dtype=np.int64)
    rows = _sample.rows_of(job, matrix, data, spherical)
    centres = _input.native(job, centres)
    if (labels := core.label_rows(job, rows, centres, math.nan, gaps)) is not None:
        return labels
    _input.require_finite(rows, data)
    if not math.isfinite(greatest := abs(centres).max()):
        raise ValueError("the centres must be finite")
    exponent = _sample.safe_exponent(greatest)  # so that other rows have no say
    job.require(16 * rows.size)
    near = _sample.within_reach(rows, exponent)
    largest = max(near.max(), -near.min())
    labels = core.label_rows(job, near, _sample.scaled(centres, exponent), largest)
    assert labels is not None
    if gaps is not None:
        with np.errstate(over="ignore", under="ignore"):
            np.square(np.subtract(rows, centres[labels], out=near), out=near).sum(1, out=gaps)
    return labels


def _same_clusters(labels: Indices, others: Indices, k: int) -> bool:
    renamed = np.empty(k, dtype=np.int64)
    renamed[labels] = others
    return np.array_equal(renamed[labels], others)


def true_inertia(inertia: float, exponent: int, spherical: bool) -> float:
    """Undo the scaling. Between unit vectors, the cosine distance is half the squared one."""
    try:
        return math.ldexp(inertia, -exponent - spherical)
    except OverflowError:
        return math.inf


def warn_of_empty(k: int, n_empty: int) -> None:
    if n_empty:
        _calls.warn(
            f"only {k - n_empty} points are distinct, so some of the {k} clusters are empty"
        )


@_calls.suggests_keywords
def kmeans(
    X: Data,
    n_clusters: int,
    *,
    init: Literal["k-means++", "random"] | Data | Callable[..., Data] = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: Any = None,
    metric: KMeansMetric | None = None,
    random_state: Seed = None,
    n_threads: int | None = None,
    progress: Progress = False,
) -> KMeansResult:
    """Split the rows into clusters with a small sum of squares about their means.

    The result is that of Lloyd's algorithm in float64, with ties to the lowest centre, and has
    the same bits on any number of threads. An empty cluster takes the row farthest from its
    centre.

    Parameters
    ----------
    X : array or frame of shape (n, d)
        float32 data is not copied, and gives the result of its float64 values.
    n_clusters : int
    init : {"k-means++", "random"}, array of shape (n_clusters, d), or callable
        How to start. A callable is called as ``init(X, n_clusters, random_state=...)``.
    n_init : int or "auto"
        How many starts to make; the lowest inertia wins. "auto" is 10 for "random" and for a
        callable, and otherwise 1.
    max_iter : int
    tol : float
        Stop once the centres' squared shifts sum to at most this times the columns' mean
        variance, unweighted. With 0, stop when no centre moves.
    sample_weight : array of shape (n,), optional
        Non-negative; used in seeding too.
    metric : {"euclidean", "cosine"}, optional
        With "cosine", rows and centres are scaled to length 1 (spherical k-means). By default
        Euclidean, and then an `X` that looks like a distance matrix is an error.
    random_state : int, RandomState or Generator, optional
        An integer picks the starting centres that scikit-learn picks on float64 data.
    n_threads, progress
        As in `pdist`.

    Returns
    -------
    KMeansResult

    Warns
    -----
    UserWarning
        If fewer than `n_clusters` rows are distinct.
    """
    spherical = _sample.is_spherical(metric)
    starts = _starts.count_starts(init, n_init, ("k-means++", "random"))
    max_iter, columns = _starts.check_limits(max_iter, tol), _containers.column_names(X)
    with (
        core.Job(n_threads, progress, _ADVICE) as job,
        _input.borrowed_source(random_state, callable(init)) as random,
    ):
        matrix = _observations.numeric(X, metric)
        n, d = matrix.shape
        k = _input.cluster_count(n_clusters, n)
        weights = _sample.read_weights(_labels.aligned(sample_weight, X, "sample_weight"), n)
        given = _starts.given_starts(job, init, matrix, columns, k, starts, random, spherical)
        rows, exponent, survey = _sample.read_sample(job, matrix, X, spherical)
        digits = 24 if rows.itemsize == 4 else 53
        grid = _lloyd.grid_for(n, survey.smallest, survey.largest, digits, weights.lightest)
        tolerance = tol * survey.squares / (n * d)

        job.expect(starts * max_iter)
        best: tuple[float, Indices, _lloyd.Run] | None = None
        for start in range(starts):
            if given is not None:
                centres = _sample.within_reach(given[start], exponent)
            elif init == "random":
                centres = rows[_starts.random_rows(n, weights.values, k, random)]
            else:
                centres = rows.take(
                    _starts.greedy_rows(job, rows, weights.values, k, random), axis=0
                )
            lloyd = core.Lloyd(job, rows, k, survey.largest, grid)
            local = _lloyd.Local(job, lloyd, rows, weights.values)
            centres = _input.native(job, centres)
            run = _lloyd.iterate(job, local, grid, centres, max_iter, tolerance, spherical)
            labels, inertia = local.measure(run.centres)
            del lloyd, local
            if best is None or (inertia < best[0] and not _same_clusters(labels, best[1], k)):
                best = inertia, labels, run
        assert best is not None
        inertia, labels, run = best
        centres = _sample.scaled(run.centres, -exponent)
        if exponent or _sample.safe_exponent(abs(centres).max()):  # squares may underflow
            labels = nearest_centres(job, matrix, X, centres, spherical)
    warn_of_empty(k, run.n_empty)
    return KMeansResult(
        centres,
        labels,
        true_inertia(inertia, 2 * exponent + weights.exponent, spherical),
        run.n_iter,
        run.converged,
        metric or "euclidean",
        columns,
    )
