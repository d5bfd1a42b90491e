"""Estimators for scikit-learn's pipelines and searches. They need the `sklearn` extra."""

from fastclust._extras import require

require("sklearn", "sklearn")

from fastclust.estimators._density import DBSCAN, HDBSCAN  # noqa: E402
from fastclust.estimators._hierarchical import (  # noqa: E402
    AgglomerativeClustering,
    DivisiveClustering,
)
from fastclust.estimators._kmeans import KMeans  # noqa: E402
from fastclust.estimators._kmedoids import KMedoids  # noqa: E402

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "AgglomerativeClustering",
    "DivisiveClustering",
    "KMeans",
    "KMedoids",
]
