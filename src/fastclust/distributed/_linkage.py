"""Hierarchies of Dask arrays."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import dask
import numpy as np

from fastclust import _labels
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices, Metric
from fastclust.distributed import _measure
from fastclust.distributed._blocks import (
    Blocks,
    DaskArray,
    constant,
    counting_from,
    fold,
    task,
)
from fastclust.distributed._kmeans import kmeans
from fastclust.hierarchy import _cut, _linkage


def _spanning_tree(fitted: _measure.BlockMeasure, *sides: tuple[Array, slice]) -> Array:
    """Return edges that join the blocks' rows at the heights at which single linkage does."""
    blocks, spans = zip(*sides, strict=True)
    with core.Job(1, advice="Use smaller chunks.") as job, counting_from(*spans):
        distances = fitted.within(job, np.concatenate(blocks))
        Z = _linkage.agglomerate(job, distances, "single", None)
    edges = np.empty(len(Z), core.EDGE)
    if len(Z):
        tree = core.Tree(Z, "Z")
        numbers = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        lowest_row = tree.up("min", numbers, np.inf)
        edges["a"], edges["b"] = lowest_row[tree.children.T]
        edges["height"] = tree.heights
    return edges


def _forest(parts: list[Array]) -> Array:
    edges = np.concatenate(parts)
    with core.Job(1) as job:
        return core.spanning_forest(
            job, edges, int(np.maximum(edges["a"], edges["b"]).max()) + 1
        )


def single_linkage(X: Data, metric: Metric | None = None, **metric_kw: Any) -> Floats:
    """Compute the exact single linkage, from a spanning tree of each pair of blocks.

    An edge that the tree of its own two blocks leaves out is the longest on a cycle, so the
    whole tree has no need of it.

    Parameters
    ----------
    X : Dask array of shape (n, d)
    metric, **metric_kw
        As in `cdist`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        The heights and cophenetic distances of `fastclust.linkage`. Merges of equal height may
        come in another order.
    """
    blocks = Blocks.of_observations(X, metric)
    if blocks.n == 0:
        raise ValueError("X is empty, so there is nothing to cluster")
    fitted = constant(_measure.fit(metric, X, [blocks.array], metric_kw))
    pairs = combinations(blocks, min(2, len(blocks.parts)))
    trees = [task(_spanning_tree, fitted, *pair) for pair in pairs]
    edges = np.concatenate(dask.compute(*fold(_forest, trees)))
    with core.Job() as job:
        return core.linkage_of_edges(job, edges, blocks.n)


@dataclass(frozen=True, eq=False, repr=False)
class PrototypeTree:
    """Ward's tree over k-means prototypes.

    Attributes
    ----------
    linkage : ndarray of shape (m - 1, 4)
        Its leaves are the prototypes.
    prototypes : ndarray of shape (m, d)
    sizes : ndarray of shape (m,)
        The rows, or the weight, that each stands for.
    labels : Dask array of shape (n,)
        Each row's prototype.
    """

    linkage: Floats
    prototypes: Floats
    sizes: Floats
    labels: DaskArray

    def __repr__(self) -> str:
        return f"PrototypeTree(n_prototypes={len(self.sizes)}, n_rows={len(self.labels)})"

    def cut(self, n_clusters: int | None = None, *, height: float | None = None) -> DaskArray:
        """Return each row's cluster, lazily, with the tree cut as by `fastclust.cut`."""
        return _relabelled(self.labels, _cut.cut(self.linkage, n_clusters, height=height))


def _relabelled(labels: DaskArray, names: Indices) -> DaskArray:
    return labels.map_blocks(names.take, meta=np.empty(0, np.int64))


def prototype_linkage(X: Data, n_prototypes: int = 1000, **kmeans_kw: Any) -> PrototypeTree:
    """Approximate Ward's linkage: k-means, then weighted Ward on the centres.

    Rows that share a prototype are never parted.

    Parameters
    ----------
    X : Dask array of shape (n, d)
    n_prototypes : int
        There are fewer if `X` has fewer distinct rows.
    **kmeans_kw
        Passed to `kmeans`, such as ``random_state``, ``max_iter`` or ``sample_weight``.
    """
    array = Blocks.of_observations(X, kmeans_kw.get("metric")).array
    if "sample_weight" in kmeans_kw:
        kmeans_kw["sample_weight"] = _labels.aligned(
            kmeans_kw["sample_weight"], X, "sample_weight"
        )
    fit = kmeans(array, min(n_prototypes, len(array)), **kmeans_kw)
    used = fit.sizes > 0
    Z = _linkage.linkage(fit.centers[used], "ward", "euclidean", sample_weight=fit.sizes[used])
    labels = _relabelled(fit.labels, np.maximum(np.cumsum(used) - 1, 0))
    return PrototypeTree(Z, fit.centers[used], fit.sizes[used], labels)
