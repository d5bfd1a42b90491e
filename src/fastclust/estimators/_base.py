"""What the estimators share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import validate_data

from fastclust import _input, _table
from fastclust._types import Data, Metric

_SKLEARN_NAMES: dict[Metric, str] = {
    "l1": "cityblock",
    "manhattan": "cityblock",
    "l2": "euclidean",
}
_FOR_MIXED_COLUMNS = ("gower", "hamming", "matching", "mismatches")


def with_parameters_of(ours: Any, theirs: Any) -> Any:
    """Set up the scikit-learn estimator to which a fit is handed."""
    return theirs.set_params(**{name: getattr(ours, name) for name in theirs.get_params()})


class MetricClusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    metric: Metric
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
        is_mixed = self.metric in _FOR_MIXED_COLUMNS
        if is_mixed and isinstance(X, list | tuple):
            X = np.array(X, dtype=object)
        if np.ma.is_masked(X) and X.dtype.kind in "biuf":
            X = _input.real_array(X)
        # A missing distance is found by the functions, with no extra pass over the matrix.
        is_checked_later = self._allows_nan() or self.metric == "precomputed"
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_mixed and _table.is_frame(X),
            dtype=None if is_mixed else "numeric",
            ensure_all_finite=not is_checked_later,
            ensure_min_samples=min_rows,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.allow_nan = self._allows_nan()
        tags.input_tags.string = self.metric in _FOR_MIXED_COLUMNS
        return tags
