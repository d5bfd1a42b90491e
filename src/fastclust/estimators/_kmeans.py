"""The k-means estimator."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from fastclust import _containers, _input, _labels
from fastclust._bindings import core
from fastclust._types import Array, Data, KMeansMetric, Seed
from fastclust.estimators._base import validated
from fastclust.partition import _dataset, _predict
from fastclust.partition._kmeans import kmeans


def _result_dtype(X: Data) -> str:
    return "f" if X.dtype.char == "f" else "d"


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's estimator of this name, on `fastclust.kmeans`.

    Parameters
    ----------
    n_clusters, init, n_init, max_iter, tol, metric, random_state, n_threads
        As in `fastclust.kmeans`.
    verbose : int
        If not 0, show a progress bar.
    copy_x, algorithm
        Have no effect: the input is never changed, and "lloyd" and "elkan" have the same result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, d)
        float32 if X is.
    labels_ : int32 ndarray of shape (n,)
    inertia_ : float
    n_iter_ : int
    """

    metric: KMeansMetric = "euclidean"  # for pickles that have none
    _rounding: tuple[Array, Array] | None = None  # float64 centres, and their float32 form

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
        metric: KMeansMetric = "euclidean",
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
        self.metric = metric
        self.n_threads = n_threads

    def _validate(self, X: Data, *, reset: bool) -> Data:
        # On small data scikit-learn's checks rival the work. A plain array needs none of them.
        is_ready = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.char in "fdeBb"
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
            accept_sparse=True,
            dtype=[np.dtype(char) for char in "dfeBbHh?"],  # narrow ones are kept; else float64
            ensure_all_finite=False,  # which is checked on the way through the rows
        )

    def fit(self, X: Data, y: object = None, sample_weight: Any = None) -> Self:
        """Find the centres of X, of shape (n, d). `y` is ignored."""
        if self.algorithm not in ("lloyd", "elkan"):
            raise ValueError(f'algorithm must be "lloyd" or "elkan", not {self.algorithm!r}')
        sample_weight = _labels.aligned(sample_weight, X, "sample_weight")
        init = _containers.in_order_of(X, self.init)
        X = self._validate(X, reset=True)
        fit = kmeans(
            X,
            self.n_clusters,
            init=init,
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            sample_weight=sample_weight,
            metric=self.metric or "euclidean",
            random_state=self.random_state,
            n_threads=self.n_threads,
            progress=bool(self.verbose),
        )
        centres = fit.centers
        self.labels_ = fit.labels.astype(np.int32)
        self.inertia_ = fit.inertia
        self.n_iter_ = fit.n_iter
        self.cluster_centers_ = centres.astype(_result_dtype(X), copy=False)
        is_rounded = self.cluster_centers_ is not centres
        self._rounding = (centres, self.cluster_centers_.copy()) if is_rounded else None
        self._n_features_out = len(centres)
        return self

    def _centres(self) -> Array:
        """Rounding to float32 could change a label; but users do replace `cluster_centers_`."""
        if self._rounding and np.array_equal(self._rounding[1], self.cluster_centers_):
            return np.asarray(self._rounding[0])
        return _input.real_matrix(self.cluster_centers_)

    def fit_predict(self, X: Data, y: object = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return np.asarray(self.fit(X, sample_weight=sample_weight).labels_)

    def predict(self, X: Data) -> Array:
        """Return each row's nearest centre."""
        X = self._validate(X, reset=False)
        matrix, spherical = _dataset.matrix_of(X), self.metric == "cosine"
        with core.Job(self.n_threads) as job:
            # To check the unrounded centres would take longer than to label a few rows.
            rounded = _input.real_matrix(self.cluster_centers_)
            labels = (
                None if spherical else _predict.clear_labels(job, matrix, rounded, spherical)
            )
            if labels is None:
                labels = _predict.nearest_centres(job, matrix, X, self._centres(), spherical)
        return labels.astype(np.int32)

    def transform(self, X: Data) -> Array:
        """Return each row's distance from each centre."""
        X = self._validate(X, reset=False)
        matrix, spherical = _dataset.matrix_of(X), self.metric == "cosine"
        with core.Job(self.n_threads) as job:
            return _predict.all_distances(
                job,
                matrix,
                X,
                self._centres(),
                spherical,
                dtype=_result_dtype(X),
                n_threads=self.n_threads,
            )

    def score(self, X: Data, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the inertia of X about the nearest centres."""
        sample_weight = _labels.aligned(sample_weight, X, "sample_weight")
        X = self._validate(X, reset=False)
        matrix, spherical = _dataset.matrix_of(X), self.metric == "cosine"
        with core.Job(self.n_threads) as job:
            squares = job.empty((len(matrix),))
            _predict.nearest_centres(job, matrix, X, self._centres(), spherical, squares)
        if sample_weight is not None:
            weights = _dataset.weight_vector(sample_weight, len(squares))
            squares = np.where(weights > 0, squares, 0) * weights
        return -float(squares.sum()) / (2 if spherical else 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
