"""The k-means estimator."""

import math
from typing import Any, Literal, Self

import numpy as np
import sklearn.cluster
from scipy.sparse import issparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from fastclust import _containers, _input, _labels
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Seed
from fastclust.distance import cdist
from fastclust.estimators._base import validated, with_parameters_of
from fastclust.partition._kmeans import kmeans, nearest_centres
from fastclust.partition._sample import weight_vector


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's estimator of this name, on `fastclust.kmeans`.

    Sparse input is handed to scikit-learn.

    Parameters
    ----------
    n_clusters, init, n_init, max_iter, tol, random_state, n_threads
        As in `fastclust.kmeans`.
    verbose : int
        If not 0, show a progress bar.
    copy_x, algorithm
        Matter only for sparse input. Dense input is never changed, and "lloyd" and "elkan" have
        the same result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, d)
        float32 if X is.
    labels_ : int32 ndarray of shape (n,)
    inertia_ : float
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: Literal["lloyd", "elkan"] = "lloyd",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.n_threads = n_threads

    def _validate(self, X: Data, *, reset: bool) -> Data:
        # On small data scikit-learn's checks rival the work. A plain array needs none of them.
        is_ready = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.char in "fd"
        if is_ready and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if reset or (hasattr(self, "labels_") and self.n_features_in_ == X.shape[1]):
                return X
        if not reset:
            check_is_fitted(self, "cluster_centers_")
        return validated(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,  # which is checked on the way through the rows
        )

    def fit(self, X: Data, y: object = None, sample_weight: Any = None) -> Self:
        """Find the centres of X, of shape (n, d). `y` is ignored."""
        if self.algorithm not in ("lloyd", "elkan"):
            raise ValueError(f'algorithm must be "lloyd" or "elkan", not {self.algorithm!r}')
        sample_weight = _labels.aligned(sample_weight, X, "sample_weight")
        init = _containers.in_order_of(X, self.init)
        X = self._validate(X, reset=True)
        if issparse(X):
            theirs = with_parameters_of(self, sklearn.cluster.KMeans())
            theirs.fit(X, sample_weight=sample_weight)
            fit = theirs.cluster_centers_, theirs.labels_, theirs.inertia_, theirs.n_iter_
        else:
            ours = kmeans(
                X,
                self.n_clusters,
                init=init,
                n_init=self.n_init,
                max_iter=self.max_iter,
                tol=self.tol,
                sample_weight=sample_weight,
                metric="euclidean",
                random_state=self.random_state,
                n_threads=self.n_threads,
                progress=bool(self.verbose),
            )
            fit = ours.centers, ours.labels.astype(np.int32), ours.inertia, ours.n_iter
        centres, self.labels_, self.inertia_, self.n_iter_ = fit
        self.cluster_centers_ = centres.astype(X.dtype.char, copy=False)
        is_rounded = self.cluster_centers_ is not centres
        self._rounding = (centres, self.cluster_centers_.copy()) if is_rounded else None
        self._n_features_out = len(centres)
        return self

    def _centres(self) -> Array:
        """Rounding to float32 could change a label; but users do replace `cluster_centers_`."""
        if self._rounding and np.array_equal(self._rounding[1], self.cluster_centers_):
            return np.asarray(self._rounding[0])
        return _input.real_matrix(self.cluster_centers_)

    def _nearest(self, X: Data, gaps: Floats | None = None) -> Array:
        with core.Job(self.n_threads) as job:
            return nearest_centres(job, X, X, self._centres(), gaps=gaps)

    def fit_predict(self, X: Data, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return np.asarray(self.fit(X, sample_weight=sample_weight).labels_)

    def predict(self, X: Data) -> Array:
        """Return each row's nearest centre."""
        X = self._validate(X, reset=False)
        if issparse(X):
            labels: Array = euclidean_distances(X, self._centres()).argmin(axis=1)
        else:
            labels = self._nearest(X)
        return labels.astype(np.int32)

    def transform(self, X: Data) -> Array:
        """Return each row's distance from each centre."""
        X = self._validate(X, reset=False)
        if issparse(X):
            return np.asarray(euclidean_distances(X, self.cluster_centers_))
        distances = cdist(X, self._centres(), dtype=X.dtype.char, n_threads=self.n_threads)
        if not math.isfinite(distances[:, 0].max()):
            _input.require_finite(X, X)
        return distances

    def score(self, X: Data, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the weighted sum of squared distances to the nearest centres."""
        sample_weight = _labels.aligned(sample_weight, X, "sample_weight")
        X = self._validate(X, reset=False)
        if issparse(X):
            squares = euclidean_distances(X, self._centres(), squared=True).min(axis=1)
        else:
            self._nearest(X, squares := np.empty(len(X)))
        if sample_weight is not None:
            weights = weight_vector(sample_weight, len(squares))
            squares = np.where(weights > 0, squares, 0) * weights
        return -float(squares.sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
