"""Pictures of trees and partitions, on matplotlib. A cluster has one colour in all of them."""

from fastclust._extras import require

require("matplotlib", "plot")

from fastclust.plot._dendrogram import dendrogram  # noqa: E402
from fastclust.plot._heatmap import Heatmap, heatmap  # noqa: E402
from fastclust.plot._partitions import choose_k, clusters, silhouette  # noqa: E402

__all__ = ["Heatmap", "choose_k", "clusters", "dendrogram", "heatmap", "silhouette"]
