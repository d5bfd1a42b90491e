"""Pictures of trees and partitions, on matplotlib. A cluster has one colour in all of them."""

from fastclust._extras import require

require("matplotlib", "plot")

from fastclust.plot._choose import choose_k  # noqa: E402
from fastclust.plot._clusters import clusters  # noqa: E402
from fastclust.plot._condensed_tree import condensed_tree  # noqa: E402
from fastclust.plot._dendrogram import dendrogram  # noqa: E402
from fastclust.plot._heatmap import Heatmap, heatmap  # noqa: E402
from fastclust.plot._profile import profile  # noqa: E402
from fastclust.plot._silhouette import silhouette  # noqa: E402

__all__ = [
    "Heatmap",
    "choose_k",
    "clusters",
    "condensed_tree",
    "dendrogram",
    "heatmap",
    "profile",
    "silhouette",
]
