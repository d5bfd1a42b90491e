"""The k-medoids estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from fastclust import _labels
from fastclust._types import Data, EstimatorMetric, Floats, Indices, MedoidMethod, Seed
from fastclust.estimators._base import MetricClusterer
from fastclust.partition._pam import pam, read_weights


class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MetricClusterer):  # type: ignore[misc]
    """k-medoids by `fastclust.pam`.

    Parameters
    ----------
    n_clusters : int
    metric : str or callable
        As in `pdist`; also ``"l1"``, ``"l2"`` and ``"manhattan"``. With ``"precomputed"``, new
        rows are given by their distances to the training rows.
    method : {"pam", "fasterpam", "clara"}
    random_state : int, RandomState or Generator, optional
        Picks the start of ``"fasterpam"``, and the samples of ``"clara"``.
    metric_params : dict, optional
        The metric's keywords.
    n_threads : int, optional

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
    cluster_centers_ : array or frame of shape (n_clusters, d)
        Those rows of X; None with ``"precomputed"``.
    labels_ : ndarray of shape (n,)
    inertia_ : float
        The weighted sum of the rows' distances from their medoids.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: EstimatorMetric = "euclidean",
        method: MedoidMethod = "pam",
        random_state: Seed = None,
        metric_params: dict[str, Any] | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.method = method
        self.random_state = random_state
        self.metric_params = metric_params
        self.n_threads = n_threads

    def fit(self, X: Data, y: object = None, sample_weight: Any = None) -> Self:
        """Choose the medoids among the rows of X. `y` is ignored."""
        sample_weight = _labels.aligned(sample_weight, X, "sample_weight")
        X = self._validate(X)
        self._result = result = pam(
            X,
            self.n_clusters,
            method=self.method,
            sample_weight=sample_weight,
            random_state=self.random_state,
            **self._keywords(),
        )
        self.medoid_indices_, self.labels_ = result.medoids, result.labels
        self.inertia_ = result.loss
        has_rows = self.metric != "precomputed"
        self.cluster_centers_ = _safe_indexing(X, result.medoids) if has_rows else None
        self._n_features_out = len(result.medoids)
        return self

    def _new_rows(self, X: Data) -> Data:
        check_is_fitted(self)
        return self._validate(X, reset=False)

    def predict(self, X: Data) -> Indices:
        """Return each row's nearest medoid."""
        rows = self._new_rows(X)
        return self._result.predict(rows, n_threads=self.n_threads)

    def _distances(self, X: Data) -> Floats:
        rows = self._new_rows(X)
        return self._result.distances(rows, n_threads=self.n_threads)

    def transform(self, X: Data) -> Floats:
        """Return each row's distance from each medoid."""
        return self._distances(X)

    def score(self, X: Data, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the weighted sum of the rows' distances from their nearest medoids."""
        nearest = np.fmin.reduce(self._distances(X), axis=1)
        weights = read_weights(sample_weight, X, len(nearest))
        if weights is not None:
            nearest = np.where(weights > 0, nearest, 0) * weights
        return -float(nearest.sum())
