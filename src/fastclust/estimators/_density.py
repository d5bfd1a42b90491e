"""The DBSCAN and HDBSCAN estimators."""

import math
import numbers
from typing import Any, Literal, Self, get_args

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted, validate_data

from fastclust import _input, _labels
from fastclust._bindings import core
from fastclust._types import Data, EstimatorMetric, Floats, Indices, Selection
from fastclust.density import _arguments, _hdbscan, _hierarchy, _selection
from fastclust.density._dbscan import dbscan
from fastclust.distance import _source
from fastclust.estimators._base import MetricClusterer
from fastclust.hierarchy import cut
from fastclust.neighbors import _radius
from fastclust.partition._medoids import Problem

Algorithm = Literal["auto", "ball_tree", "kd_tree", "brute"]
Centers = Literal["centroid", "medoid", "both"]

_TREE_NAMES = {"p": "minkowski", "infinity": "chebyshev"}  # of scikit-learn's neighbour trees
_INFINITE, _MISSING = -2, -3  # its labels for rows with such values


class _DensityClusterer(MetricClusterer):
    algorithm: Algorithm
    n_jobs: int | None

    def _threads(self) -> int | None:
        is_named = self.n_jobs is not None and self.n_jobs > 0
        return self.n_jobs if self.n_threads is None and is_named else self.n_threads

    def _keywords(self) -> dict[str, Any]:
        keywords = super()._keywords()
        keywords["metric"] = _TREE_NAMES.get(keywords["metric"], keywords["metric"])
        return keywords | {"n_threads": self._threads()}

    def _validate(self, X: Data, *, reset: bool = True, min_rows: int = 1) -> Data:
        if self.algorithm not in get_args(Algorithm):
            raise ValueError(
                f"algorithm must be one of {get_args(Algorithm)}, not {self.algorithm!r}"
            )
        if not sparse.issparse(X):
            return super()._validate(X, reset=reset, min_rows=min_rows)
        # The format is kept, since it says whether a stored 0 is an edge or padding.
        checks = {"ensure_all_finite": False, "ensure_min_samples": min_rows}
        return validate_data(self, X, reset=reset, accept_sparse=True, **checks)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _take(X: Data, rows: Indices) -> Data:
    return X.tocsr()[rows] if sparse.issparse(X) else _safe_indexing(X, rows)


class DBSCAN(_DensityClusterer):
    """scikit-learn's estimator of this name, on `fastclust.dbscan`.

    Parameters
    ----------
    eps : float
    min_samples : int
        If there are fewer rows, all are noise.
    metric : str or callable
        As in `pdist`; also ``"l1"``, ``"l2"`` and ``"precomputed"``.
    metric_params : dict, optional
        The metric's keywords.
    algorithm, leaf_size
        Have no effect, since every search is exact.
    p : float, optional
        The power of ``"minkowski"``.
    n_jobs, n_threads : int, optional
        Either limits the threads. By default, all cores are used.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
    core_sample_indices_ : ndarray
    components_ : array or frame
        Those rows of X.
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: EstimatorMetric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.n_threads = n_threads

    def fit(self, X: Data, y: object = None, sample_weight: Any = None) -> Self:
        """Find the clusters of X. `y` is ignored."""
        sample_weight = _labels.aligned(sample_weight, X, "sample_weight")
        X = self._validate(X)
        n = X.shape[0]
        min_samples = _arguments.count(self.min_samples, "min_samples", least=1)
        if isinstance(sample_weight, numbers.Real):
            sample_weight = np.full(n, sample_weight)
        elif sample_weight is None and min_samples > n:
            # scikit-learn calls all rows noise. So does `dbscan`, but only if it has weights.
            sample_weight = np.ones(n)
        keywords = self._keywords()
        if keywords["metric"] == "minkowski" and self.p is not None:
            keywords.setdefault("p", self.p)
        fit = dbscan(
            X, self.eps, min_samples=min_samples, sample_weight=sample_weight, **keywords
        )
        self.labels_ = fit.labels
        self.core_sample_indices_ = np.flatnonzero(fit.core)
        self.components_ = _take(X, self.core_sample_indices_)
        return self

    def fit_predict(self, X: Data, y: object = None, sample_weight: Any = None) -> Indices:
        """Find the clusters of X, and return the labels."""
        return self.fit(X, sample_weight=sample_weight).labels_


def _spread(values: Indices, marks: Indices) -> Indices:
    """Put the labels of the rows that were clustered among the marks of the others."""
    labels = marks.copy()
    labels[marks == 0] = values
    return labels


class HDBSCAN(_DensityClusterer):
    """scikit-learn's estimator of this name, on `fastclust.hdbscan`, with `predict`.

    As there, a row with an infinite value gets the label -2, and one with a missing value -3,
    unless the metric can omit that.

    Parameters
    ----------
    min_cluster_size, min_samples, max_cluster_size, allow_single_cluster
        As in `fastclust.hdbscan`.
    cluster_selection_epsilon, cluster_selection_method
        Its `epsilon` and `selection`.
    metric : str or callable
        As in `pdist`; also ``"l1"``, ``"l2"`` and ``"precomputed"``.
    metric_params : dict, optional
        The metric's keywords.
    alpha : float
        Divides distances, but not core distances, in the mutual reachability.
    algorithm, leaf_size, copy
        Have no effect: every search is exact, and the input is never changed.
    store_centers : {"centroid", "medoid", "both"}, optional
        Which centres to compute. Rows are weighted by `probabilities_`.
    n_jobs, n_threads : int, optional
        Either limits the threads. By default, all cores are used.

    Attributes
    ----------
    labels_, probabilities_, outlier_scores_ : ndarray of shape (n,)
    centroids_, medoids_ : array of shape (n_clusters, d)
    result_ : HDBSCANResult
        Of the rows that were clustered, for `reselect` and `plot.condensed_tree`.
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: EstimatorMetric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: Algorithm = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: Selection = "eom",
        allow_single_cluster: bool = False,
        store_centers: Centers | None = None,
        copy: bool | Literal["warn"] = True,
        n_threads: int | None = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.n_threads = n_threads

    def _allows_nan(self) -> bool:
        return self.metric != "precomputed"

    def _set_aside(self, X: Data) -> tuple[Data, Indices]:
        """Return the rows to cluster, and a mark for every row: 0, or the label that it gets."""
        marks = np.zeros(X.shape[0], dtype=np.int64)
        is_left_to_metric = super()._allows_nan() or "nan_policy" in (self.metric_params or {})
        if is_left_to_metric or self.metric == "precomputed":
            return X, marks
        if sparse.issparse(X):
            entries = X.tocoo()
            marks[entries.row[np.isinf(entries.data)]] = _INFINITE
            marks[entries.row[np.isnan(entries.data)]] = _MISSING
        elif isinstance(X, np.ndarray) and X.dtype.kind == "f" and not np.isfinite(X).all():
            marks[np.isinf(X).any(axis=1)] = _INFINITE
            marks[np.isnan(X).any(axis=1)] = _MISSING
        return _take(X, np.flatnonzero(marks == 0)) if marks.any() else X, marks

    def _options(self) -> _selection.Options:
        if not 0 < _radius.read(self.alpha, "alpha") < math.inf:
            raise ValueError(f"alpha must be positive and finite, not {self.alpha}")
        if self.store_centers not in (None, *get_args(Centers)):
            raise ValueError(
                f"store_centers must be one of {get_args(Centers)}, not {self.store_centers!r}"
            )
        if self.store_centers and self.metric == "precomputed":
            raise ValueError("store_centers needs observations, not precomputed distances")
        return _selection.Options(
            min_cluster_size=self.min_cluster_size,
            selection=self.cluster_selection_method,
            epsilon=self.cluster_selection_epsilon,
            max_cluster_size=self.max_cluster_size,
            allow_single_cluster=self.allow_single_cluster,
        )

    def fit(self, X: Data, y: object = None) -> Self:
        """Find the clusters of X. `y` is ignored."""
        options = self._options()
        X, self._marks = self._set_aside(self._validate(X, min_rows=2))
        keywords = self._keywords()
        metric = keywords.pop("metric")
        with core.Job(keywords.pop("n_threads")) as job:
            hierarchy = _hierarchy.build_hierarchy(
                job,
                X,
                metric,
                keywords,
                min_samples=self.min_samples,
                min_cluster_size=self.min_cluster_size,
                alpha=self.alpha,
            )
            self.result_ = _hdbscan.select(job, hierarchy, options)
            if self.store_centers in ("medoid", "both"):
                source = _source.read(job, X, metric, keywords).source
                self.medoids_ = _take(X, self._medoids(job, source))
        if self.store_centers in ("centroid", "both"):
            self.centroids_ = self._centroids(X)

        is_clustered = self._marks == 0
        self.labels_ = _spread(self.result_.labels, self._marks)
        self.probabilities_ = np.where(self._marks == _MISSING, np.nan, 0)
        self.probabilities_[is_clustered] = self.result_.probabilities
        self.outlier_scores_ = np.where(self._marks == _MISSING, np.nan, 1)
        self.outlier_scores_[is_clustered] = self.result_.outlier_scores
        return self

    def _memberships(self) -> Any:
        """Return a sparse row of strengths for each cluster."""
        labels = self.result_.labels
        rows = np.flatnonzero(labels >= 0)
        entries = self.result_.probabilities[rows], (labels[rows], rows)
        return sparse.csr_array(entries, shape=(labels.max() + 1, len(labels)))

    def _centroids(self, X: Data) -> Floats:
        weights = self._memberships()
        is_sparse = sparse.issparse(X)
        sums = (weights @ X).toarray() if is_sparse else weights @ _input.real_matrix(X)
        return np.asarray(sums / weights.sum(axis=1)[:, None])

    def _medoids(self, job: core.Job, source: core.Source) -> Indices:
        weights = self._memberships()
        medoids = np.empty(weights.shape[0], dtype=np.int64)
        for label in range(len(medoids)):
            members = slice(*weights.indptr[label : label + 2])
            rows = weights.indices[members].astype(np.int64)
            part = core.subset(job, source, rows)
            problem = Problem(part, 1, np.arange(len(rows)), weights.data[members])
            medoids[label] = rows[problem.pam(job)[0]]
        return medoids

    def predict(self, X: Data) -> Indices:
        """Label new rows, as `fastclust.HDBSCANResult.predict` does."""
        check_is_fitted(self)
        X, marks = self._set_aside(self._validate(X, reset=False))
        return _spread(self.result_.predict(X, n_threads=self._threads()), marks)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Indices:
        """Return DBSCAN's clusters without their border rows, just under `cut_distance`."""
        check_is_fitted(self)
        height = math.nextafter(_radius.read(cut_distance, "cut_distance"), -math.inf)
        labels = cut(self.result_.linkage, height=height, min_size=min_cluster_size)
        return _spread(labels, self._marks)
