"""Distances between rows, and a stand-in for `scipy.spatial.distance`."""

from fastclust._extras import forward_to_scipy
from fastclust.distance._axioms import check_dissimilarity
from fastclust.distance._groups import group_distances, mahalanobis_scores
from fastclust.distance._kinds import column_kinds
from fastclust.distance._pairwise import cdist, pdist, squareform
from fastclust.distance._scale import scale

__all__ = [
    "cdist",
    "check_dissimilarity",
    "column_kinds",
    "group_distances",
    "mahalanobis_scores",
    "pdist",
    "scale",
    "squareform",
]

__getattr__, __dir__ = forward_to_scipy(
    __name__,
    "scipy.spatial.distance",
    """
    braycurtis canberra chebyshev cityblock correlation cosine dice directed_hausdorff euclidean
    hamming is_valid_dm is_valid_y jaccard jensenshannon mahalanobis minkowski num_obs_dm
    num_obs_y rogerstanimoto russellrao seuclidean sokalsneath sqeuclidean yule
    """,
)
