"""The k-means estimator."""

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
from sklearn.utils.validation import check_is_fitted, validate_data

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Data, Seed
from fastclust.distance import cdist
from fastclust.estimators._base import with_parameters_of
from fastclust.partition._kmeans import kmeans, nearest_centres


def _weights(sample_weight: Any, n: int) -> Any:
    """scikit-learn also takes one number for all rows."""
    if sample_weight is None:
        return None
    weights = np.asanyarray(sample_weight)
    return np.full(n, weights) if weights.ndim == 0 else weights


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
        algorithm: str = "lloyd",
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
        if not reset:
            check_is_fitted(self)
        if np.ma.is_masked(X):
            X = _input.real_array(X)
        # On small data scikit-learn's checks rival the fit, which makes its own.
        is_ready = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.char in "fd"
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_ready,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
        )

    def fit(self, X: Data, y: object = None, sample_weight: Any = None) -> Self:
        """Find the centres of X, of shape (n, d). `y` is ignored."""
        if self.algorithm not in ("lloyd", "elkan"):
            raise ValueError(f'algorithm must be "lloyd" or "elkan", not {self.algorithm!r}')
        X = self._validate(X, reset=True)
        if issparse(X):
            theirs = with_parameters_of(self, sklearn.cluster.KMeans())
            theirs.fit(X, sample_weight=sample_weight)
            fit = theirs.cluster_centers_, theirs.labels_, theirs.inertia_, theirs.n_iter_
        else:
            ours = kmeans(
                X,
                self.n_clusters,
                init=self.init,
                n_init=self.n_init,
                max_iter=self.max_iter,
                tol=self.tol,
                sample_weight=_weights(sample_weight, len(X)),
                random_state=self.random_state,
                n_threads=self.n_threads,
                progress=bool(self.verbose),
            )
            fit = ours.centers, ours.labels.astype(np.int32), ours.inertia, ours.n_iter
        self._unrounded, self.labels_, self.inertia_, self.n_iter_ = fit
        self.cluster_centers_ = self._unrounded.astype(X.dtype.char)
        self._n_features_out = len(self.cluster_centers_)
        return self

    def _centres(self) -> Array:
        """Rounding to float32 could change a label; but users do replace `cluster_centers_`."""
        public = np.asarray(self.cluster_centers_)
        is_ours = np.array_equal(public, self._unrounded.astype(public.dtype))
        return self._unrounded if is_ours else public

    def _nearest(self, X: Data) -> Array:
        if issparse(X):
            return np.asarray(euclidean_distances(X, self._centres()).argmin(axis=1))
        with core.Job(self.n_threads) as job:
            return nearest_centres(job, X, X, self._centres())

    def fit_predict(self, X: Data, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return np.asarray(self.fit(X, sample_weight=sample_weight).labels_)

    def predict(self, X: Data) -> Array:
        """Return each row's nearest centre."""
        return self._nearest(self._validate(X, reset=False)).astype(np.int32)

    def transform(self, X: Data) -> Array:
        """Return each row's distance from each centre."""
        X = self._validate(X, reset=False)
        if issparse(X):
            return np.asarray(euclidean_distances(X, self.cluster_centers_))
        _input.require_finite(X, X)
        return cdist(X, self._centres(), dtype=X.dtype.char, n_threads=self.n_threads)

    def score(self, X: Data, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the weighted sum of squared distances to the nearest centres."""
        X = self._validate(X, reset=False)
        if issparse(X):
            squares = euclidean_distances(X, self._centres(), squared=True).min(axis=1)
        else:
            gaps = self._centres()[self._nearest(X)].astype(np.float64, copy=False)
            gaps -= X
            squares = np.einsum("ij,ij->i", gaps, gaps)
        if sample_weight is not None:
            n = len(squares)
            squares = squares * _input.weight_vector(
                _weights(sample_weight, n), n, "sample_weight"
            )
        return -float(squares.sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
