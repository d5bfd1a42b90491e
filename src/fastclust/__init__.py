"""Cluster analysis with the answers of SciPy, scikit-learn and R, many times faster."""

import importlib
from typing import TYPE_CHECKING

from fastclust import _bindings, _runtime
from fastclust._patch import FallbackWarning, patch_scipy, unpatch_scipy
from fastclust._runtime import show_config
from fastclust.density._dbscan import DBSCANResult, dbscan
from fastclust.density._hdbscan import HDBSCANResult, hdbscan
from fastclust.distance import (
    cdist,
    check_dissimilarity,
    column_kinds,
    group_distances,
    mahalanobis_scores,
    pdist,
    scale,
    squareform,
)
from fastclust.distance._axioms import Axioms
from fastclust.hierarchy import (
    ClusterNode,
    LanceWilliams,
    average,
    centroid,
    complete,
    cophenet,
    cut,
    cut_tree,
    dendrogram,
    diana,
    fcluster,
    fclusterdata,
    inconsistent,
    is_valid_linkage,
    leaves_list,
    linkage,
    linkage_vector,
    median,
    optimal_leaf_ordering,
    single,
    structure_coefficient,
    to_newick,
    to_tree,
    ward,
    weighted,
)
from fastclust.neighbors._nearest import Neighbors, nearest_neighbors
from fastclust.neighbors._within import Pairs, pairs_within
from fastclust.partition._kmeans import KMeansResult, kmeans
from fastclust.partition._pam import PAMResult, pam
from fastclust.validity import (
    Choice,
    Comparison,
    Decomposition,
    PrincipalCoordinates,
    Stability,
    assign,
    calinski_harabasz,
    choose_k,
    compare,
    davies_bouldin,
    dunn,
    partition_matrix,
    principal_coordinates,
    profile,
    scatter,
    silhouette,
    stability,
    sum_of_squares,
)

__version__ = _bindings.core.__version__
__all__ = [
    "Axioms",
    "Choice",
    "ClusterNode",
    "Comparison",
    "DBSCANResult",
    "Decomposition",
    "FallbackWarning",
    "HDBSCANResult",
    "KMeansResult",
    "LanceWilliams",
    "Neighbors",
    "PAMResult",
    "Pairs",
    "PrincipalCoordinates",
    "Stability",
    "assign",
    "average",
    "calinski_harabasz",
    "cdist",
    "centroid",
    "check_dissimilarity",
    "choose_k",
    "column_kinds",
    "compare",
    "complete",
    "cophenet",
    "cut",
    "cut_tree",
    "davies_bouldin",
    "dbscan",
    "dendrogram",
    "diana",
    "dunn",
    "fcluster",
    "fclusterdata",
    "group_distances",
    "hdbscan",
    "inconsistent",
    "is_valid_linkage",
    "kmeans",
    "leaves_list",
    "linkage",
    "linkage_vector",
    "mahalanobis_scores",
    "median",
    "nearest_neighbors",
    "optimal_leaf_ordering",
    "pairs_within",
    "pam",
    "partition_matrix",
    "patch_scipy",
    "pdist",
    "principal_coordinates",
    "profile",
    "scale",
    "scatter",
    "show_config",
    "silhouette",
    "single",
    "squareform",
    "stability",
    "structure_coefficient",
    "sum_of_squares",
    "to_newick",
    "to_tree",
    "unpatch_scipy",
    "ward",
    "weighted",
]

if TYPE_CHECKING:
    from fastclust import distributed as distributed
    from fastclust import estimators as estimators
    from fastclust import plot as plot
else:

    def __getattr__(name: str) -> object:
        """Import the subpackages that need other libraries on their first use."""
        if name in ("distributed", "estimators", "plot"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


_runtime.start()
