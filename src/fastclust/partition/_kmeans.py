"""k-means."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from fastclust import _calls, _containers, _input, _labels, _observations, _table
from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices, KMeansMetric, Progress, Seed
from fastclust.partition import _dataset, _lloyd, _local, _predict, _starts

__all__ = ["KMeansResult", "kmeans"]

_ADVICE = "Use fewer clusters, or fastclust.distributed.kmeans."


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
    _fixed: _predict.FixedCentres | None = field(default=None, kw_only=True)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(n_clusters={len(self.centers)}, n_rows={len(self.labels)}, "
            f"inertia={self.inertia:.6g}, n_iter={self.n_iter}, converged={self.converged})"
        )

    @staticmethod
    def from_centers(centers: Data, metric: KMeansMetric = "euclidean") -> "KMeansResult":
        """Return a model that has only centres, for `predict` and `distances`.

        It keeps them read-only and prepared, so that it labels a few rows much faster than a
        fit does. Its `labels` are empty and its `inertia` is NaN. Under "cosine", the centres
        are scaled to length 1. A frame's column names are kept.
        """
        spherical = _dataset.is_spherical(metric)
        centres = np.array(_input.real_matrix(centers), dtype=np.float64, order="C")
        if centres.size == 0:
            raise ValueError(f"centers needs a row and a column, but has shape {centres.shape}")
        _input.require_finite(centres, centers)
        if spherical:
            with core.Job() as job:
                centres = _dataset.unit_centres(job, centres, "centers")
        return KMeansResult(
            centres,
            labels=np.empty(0, dtype=np.int64),
            inertia=math.nan,
            n_iter=0,
            converged=False,
            metric=metric or "euclidean",
            _columns=_containers.column_names(centers),
            _fixed=_predict.FixedCentres(centres),
        )

    def _matrix(self, X: Data) -> _dataset.Matrix:
        matrix = _dataset.matrix_of(X)
        order = _table.column_order(_containers.column_names(X), self._columns)
        if order is None or isinstance(matrix, core.SparseRows):
            return matrix
        _input.require_finite(matrix, X)
        return matrix[:, order]

    @_calls.suggests_keywords
    def predict(
        self, X: Data, *, n_threads: int | None = None, progress: Progress = False
    ) -> Indices:
        """Return each row's nearest centre, the lowest on a tie.

        If both the fit and `X` had named columns, they are matched by name.
        """
        with core.Job(n_threads, progress, _ADVICE) as job:
            matrix, spherical = self._matrix(X), self.metric == "cosine"
            labels = (
                self._fixed.labels(job, matrix, self.centers, spherical)
                if self._fixed
                else None
            )
            if labels is None:
                labels = _predict.nearest_centres(job, matrix, X, self.centers, spherical)
            return labels

    @_calls.suggests_keywords
    def distances(
        self, X: Data, *, n_threads: int | None = None, progress: Progress = False
    ) -> Floats:
        """Return each row's distance to each centre: ``cdist(X, centers, metric)``.

        Columns are matched as in `predict`.
        """
        with core.Job(n_threads, progress, "Pass fewer rows at a time.") as job:
            spherical = self.metric == "cosine"
            return _predict.all_distances(
                job, self._matrix(X), X, self.centers, spherical, n_threads=n_threads
            )


@_calls.suggests_keywords
def kmeans(
    X: Data,
    n_clusters: int,
    *,
    init: Literal["k-means++", "random", "optimal"] | Data | Callable[..., Data] = "k-means++",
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
    X : array, frame or sparse matrix of shape (n, d)
        Rows of float32, float16, uint8 or int8 are not copied, and give the result of their
        float64 values. Sparse rows stay sparse.
    n_clusters : int
    init : {"k-means++", "random", "optimal"}, array of shape (n_clusters, d), or callable
        How to start. "optimal" finds the global optimum of one column. A callable is called as
        ``init(X, n_clusters, random_state=...)``.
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
    spherical = _dataset.is_spherical(metric)
    count = _starts.count_starts(init, n_init, ("k-means++", "random", "optimal"))
    max_iter, columns = _starts.check_limits(max_iter, tol), _containers.column_names(X)
    with (
        core.Job(n_threads, progress, _ADVICE) as job,
        _input.borrowed_source(random_state, callable(init)) as random,
    ):
        matrix = _observations.euclidean_rows(X, "euclidean" if spherical else metric)
        is_sparse = isinstance(matrix, core.SparseRows)
        n, d = matrix.shape
        k = _input.cluster_count(n_clusters, n)
        if isinstance(init, str) and init == "optimal":
            _starts.require_one_column(d)
        weights = _dataset.read_weights(_labels.aligned(sample_weight, X, "sample_weight"), n)
        given = _starts.given_starts(
            job, init, X if is_sparse else matrix, columns, k, count, random, spherical
        )
        problem = _local.LocalProblem(job, matrix, X, weights, given, spherical)
        starts = problem.starts(job, init, k, count, random)
        run = _lloyd.best_run(job, problem, starts, count, max_iter, tol)
        centres, labels = problem.with_all_columns(job, run.centres), run.members
        if problem.scale.exponent or _dataset.safe_exponent(_dataset.magnitude(run.centres)):
            # Squares may underflow, and predict scales by the centres, so they could disagree.
            labels = _predict.nearest_centres(job, matrix, X, centres, spherical)
    return KMeansResult(
        centres, labels, run.inertia, run.n_iter, run.converged, metric or "euclidean", columns
    )
