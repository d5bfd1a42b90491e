"""Clustering of Dask arrays, on whichever Dask scheduler is active."""

from fastclust import _extras

_extras.require("dask.array", "dask")

from fastclust.distributed._kmeans import DistributedKMeansResult, kmeans  # noqa: E402
from fastclust.distributed._linkage import (  # noqa: E402
    PrototypeTree,
    prototype_linkage,
    single_linkage,
)
from fastclust.distributed._pairwise import cdist, silhouette  # noqa: E402

__all__ = [
    "DistributedKMeansResult",
    "PrototypeTree",
    "cdist",
    "kmeans",
    "prototype_linkage",
    "silhouette",
    "single_linkage",
]
