"""How good a partition is, how many clusters to ask for, and what each one is like."""

from fastclust.validity._centroids import calinski_harabasz, davies_bouldin, sum_of_squares
from fastclust.validity._choose import Choice, choose_k
from fastclust.validity._pairs import dunn, scatter, silhouette
from fastclust.validity._partition import Decomposition, partition_matrix
from fastclust.validity._profile import profile

__all__ = [
    "Choice",
    "Decomposition",
    "calinski_harabasz",
    "choose_k",
    "davies_bouldin",
    "dunn",
    "partition_matrix",
    "profile",
    "scatter",
    "silhouette",
    "sum_of_squares",
]
