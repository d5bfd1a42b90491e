"""Hierarchical clustering, and a stand-in for `scipy.cluster.hierarchy`."""

from fastclust._extras import forward_to_scipy
from fastclust.hierarchy._cut import cut, cut_tree
from fastclust.hierarchy._dendrogram import dendrogram
from fastclust.hierarchy._diana import diana
from fastclust.hierarchy._export import ClusterNode, to_newick, to_tree
from fastclust.hierarchy._fcluster import fcluster, fclusterdata, inconsistent
from fastclust.hierarchy._layout import leaves_list
from fastclust.hierarchy._linkage import (
    average,
    centroid,
    complete,
    linkage,
    median,
    single,
    ward,
    weighted,
)
from fastclust.hierarchy._measures import cophenet, structure_coefficient
from fastclust.hierarchy._ordering import optimal_leaf_ordering
from fastclust.hierarchy._rules import LanceWilliams
from fastclust.hierarchy._tree import is_valid_linkage
from fastclust.hierarchy._vector import linkage_vector

__all__ = [
    "ClusterNode",
    "LanceWilliams",
    "average",
    "centroid",
    "complete",
    "cophenet",
    "cut",
    "cut_tree",
    "dendrogram",
    "diana",
    "fcluster",
    "fclusterdata",
    "inconsistent",
    "is_valid_linkage",
    "leaves_list",
    "linkage",
    "linkage_vector",
    "median",
    "optimal_leaf_ordering",
    "single",
    "structure_coefficient",
    "to_newick",
    "to_tree",
    "ward",
    "weighted",
]

__getattr__, __dir__ = forward_to_scipy(
    __name__,
    "scipy.cluster.hierarchy",
    """
    ClusterWarning DisjointSet correspond from_mlab_linkage is_isomorphic is_monotonic
    is_valid_im leaders maxRstat maxdists maxinconsts num_obs_linkage set_link_color_palette
    to_mlab_linkage
    """,
)
