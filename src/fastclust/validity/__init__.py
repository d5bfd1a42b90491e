"""How good a partition is, how many clusters to ask for, and what each one is like."""

from fastclust.validity._assign import assign
from fastclust.validity._centroids import calinski_harabasz, davies_bouldin, sum_of_squares
from fastclust.validity._choose import Choice, choose_k
from fastclust.validity._compare import Comparison, compare
from fastclust.validity._coordinates import PrincipalCoordinates, principal_coordinates
from fastclust.validity._pairs import dunn, scatter, silhouette
from fastclust.validity._partition import Decomposition, partition_matrix
from fastclust.validity._profile import profile
from fastclust.validity._stability import Stability, stability

__all__ = [
    "Choice",
    "Comparison",
    "Decomposition",
    "PrincipalCoordinates",
    "Stability",
    "assign",
    "calinski_harabasz",
    "choose_k",
    "compare",
    "davies_bouldin",
    "dunn",
    "partition_matrix",
    "principal_coordinates",
    "profile",
    "scatter",
    "silhouette",
    "stability",
    "sum_of_squares",
]
