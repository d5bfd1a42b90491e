"""What the estimators share."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_array, validate_data

from fastclust import _calls, _containers, _input, _observations, _sparse, _square
from fastclust._types import Data, EstimatorMetric, Metric

_SKLEARN_NAMES: dict[EstimatorMetric, Metric] = {
    "l1": "cityblock",
    "manhattan": "cityblock",
    "l2": "euclidean",
}
_FOR_MIXED_COLUMNS = ("gower", "hamming", "matching", "mismatches")


def validated(estimator: Any, X: Data, *, reset: bool, **checks: Any) -> Data:
    """Read containers by our rules, which name the column at fault, and then check as usual."""
    if np.ma.is_masked(X) and X.dtype.kind in "biuf":
        X = _input.real_array(X)
    if checks.get("accept_sparse") and issparse(X):
        return validate_data(estimator, X, reset=reset, **checks)
    _containers.require_readable(X)
    if _containers.column_names(X) is None:
        array = _containers.as_array(X)
        if _containers.is_series(X):  # which has no `reshape` to follow scikit-learn's advice
            _containers.require_two_axes(array, X)
        return validate_data(estimator, array, reset=reset, **checks)
    rows = _observations.numeric(X, "euclidean") if reset else _input.real_matrix(X)
    validate_data(estimator, named(X), reset=reset, skip_check_array=True)
    return check_array(rows, estimator=estimator, input_name="X", **checks)


def named(frame: Data) -> Data:
    """Return a frame in a form whose column names scikit-learn can find."""
    is_batch = type(frame).__name__ == "RecordBatch"
    return _containers.as_frame(frame).to_native() if is_batch else frame


class MetricClusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    metric: EstimatorMetric
    metric_params: dict[str, Any] | None
    n_threads: int | None

    def _keywords(self) -> dict[str, Any]:
        """Return the arguments for fastclust's functions."""
        metric = _SKLEARN_NAMES.get(self.metric, self.metric)
        return {"metric": metric, "n_threads": self.n_threads, **(self.metric_params or {})}

    def _allows_nan(self) -> bool:
        keywords = self.metric_params if isinstance(self.metric_params, dict) else {}
        return self.metric == "gower" or keywords.get("nan_policy") == "omit"

    def _validate(self, X: Data, *, reset: bool = True, min_rows: int = 1) -> Data:
        """Check X as scikit-learn does, but leave a table of mixed columns its types."""
        is_mixed, is_stored = self.metric in _FOR_MIXED_COLUMNS, self.metric == "precomputed"
        if issparse(X):  # whose values the functions check
            validate_data(self, X, reset=reset, skip_check_array=True)
            return _sparse.canonical(X)
        _containers.require_readable(X, is_graph=is_stored)
        if reset and self.metric in ("euclidean", "l2") and _square.looks_like_distances(X):
            _calls.warn(
                "X looks like a square distance matrix, but its rows are read as observations; "
                'if it is one, set metric="precomputed"'
            )
        if is_mixed and _containers.column_names(X) is not None:
            return validate_data(self, named(X), reset=reset, skip_check_array=True)
        if is_mixed and isinstance(X, list | tuple):
            X = np.array(X, dtype=object)
        if is_stored and reset and _containers.is_frame(X):
            matrix = _square.as_matrix(X)
            validate_data(
                self, named(X) if X.shape == matrix.shape else matrix, skip_check_array=True
            )
            return check_array(matrix, ensure_all_finite=False, ensure_min_samples=min_rows)
        # A missing distance is found by the functions, with no extra pass over the matrix.
        is_checked_later = self._allows_nan() or is_stored
        return validated(
            self,
            X,
            reset=reset,
            dtype=None if is_mixed else "numeric",
            ensure_all_finite=not is_checked_later,
            ensure_min_samples=min_rows,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric not in ("precomputed", *_FOR_MIXED_COLUMNS)
        tags.input_tags.allow_nan = self._allows_nan()
        tags.input_tags.string = self.metric in _FOR_MIXED_COLUMNS
        return tags
