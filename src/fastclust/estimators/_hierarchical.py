"""Estimators that build a tree and cut it."""

import heapq
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_memory

from fastclust import _input, hierarchy
from fastclust._types import (
    Data,
    EstimatorMetric,
    Floats,
    Indices,
    LinkageMethod,
)
from fastclust.estimators import _connectivity
from fastclust.estimators._base import MetricClusterer
from fastclust.hierarchy import _cut, _tree


def _sklearn_labels(tree: _tree.Tree, k: int) -> Indices:
    """Undo the last k - 1 merges. scikit-learn numbers clusters by their places in a heap."""
    heap = [-(2 * tree.n - 2)]
    for left, right in tree.children[tree.n - k :][::-1].tolist():
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)
    numbers = np.empty(2 * tree.n - 1, dtype=np.int64)
    numbers[np.negative(heap)] = np.arange(k)
    return numbers[_cut.leaders(tree, np.arange(tree.n - 1) < tree.n - k)]


class _TreeClusterer(MetricClusterer):
    n_clusters: int | None
    distance_threshold: float | None
    linkage_matrix_: Floats

    def _read(self, X: Data) -> Data:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "set one of n_clusters and distance_threshold, and the other to None"
            )
        X = self._validate(X, min_rows=2)
        if self.n_clusters is not None:
            self.n_clusters_ = _input.cluster_count(self.n_clusters, X.shape[0])
        return X

    def _keep_cut(self, tree: _tree.Tree, heights: Floats) -> None:
        """`heights` are those that the threshold is compared with."""
        if self.distance_threshold is not None:
            threshold = _cut.thresholds(self.distance_threshold, "distance_threshold")
            self.n_clusters_ = 1 + int(np.count_nonzero(heights >= threshold))
        self.labels_ = _sklearn_labels(tree, self.n_clusters_)
        self.children_, self.distances_ = tree.children.copy(), tree.heights.copy()
        self.n_leaves_ = tree.n

    def _fit_tree(self, X: Data, build: Callable[..., Floats], **options: Any) -> Self:
        X = self._read(X)
        keywords = self._keywords() | options
        if callable(self.metric):
            X = self.metric(X, **(self.metric_params or {}))
            keywords = {"metric": "precomputed", "n_threads": self.n_threads, **options}
        self.linkage_matrix_ = build(X, **keywords)
        tree = _tree.read(self.linkage_matrix_)
        self._keep_cut(tree, _tree.ceilings(tree))
        self.n_connected_components_ = 1
        return self


class AgglomerativeClustering(_TreeClusterer):
    """scikit-learn's estimator of this name, on `fastclust.linkage`.

    Parameters
    ----------
    n_clusters : int or None
    metric : str or callable
        Any name that `pdist` takes, ``"gower"`` included; ``"l1"``, ``"l2"``, ``"manhattan"``;
        ``"precomputed"``, with any linkage; or a function from X to its square distance matrix.
    memory : str or joblib.Memory, optional
        Caches the tree.
    connectivity : array, sparse matrix or callable, optional
        Only clusters that touch in this graph merge; see `fastclust.linkage`. Its components
        are first joined at their closest rows. A function as the metric then takes two rows.
    compute_full_tree : "auto" or bool
        With `connectivity`, whether `children_` and `distances_` go on past the cut.
    linkage : str or LanceWilliams
        Any method of `fastclust.linkage`.
    distance_threshold : float, optional
        In place of `n_clusters`: make only the merges strictly under this height.
    compute_distances : bool
        Has no effect, since `distances_` is always set.
    metric_params : dict, optional
        The metric's keywords.
    n_threads : int, optional

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
    linkage_matrix_ : ndarray of shape (n - 1, 4)
    children_ : ndarray of shape (n - 1, 2)
    distances_ : ndarray of shape (n - 1,)
    n_clusters_, n_leaves_, n_connected_components_ : int
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: EstimatorMetric = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: Literal["auto"] | bool = "auto",
        linkage: LinkageMethod | hierarchy.LanceWilliams = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        metric_params: dict[str, Any] | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.metric_params = metric_params
        self.n_threads = n_threads

    def fit(self, X: Data, y: object = None) -> Self:
        """Build the tree of X, of shape (n, d) or (n, n), and cut it. `y` is ignored."""
        if self.compute_full_tree not in ("auto", True, False):
            raise ValueError('compute_full_tree must be "auto", True or False')
        build = check_memory(self.memory).cache(hierarchy.linkage, ignore=["n_threads"])
        if self.connectivity is None:
            return self._fit_tree(X, build, method=self.linkage)

        X = self._read(X)
        graph = self.connectivity(X) if callable(self.connectivity) else self.connectivity
        graph, self.n_connected_components_ = _connectivity.completed(
            graph, X, **self._keywords()
        )
        self.linkage_matrix_ = build(X, self.linkage, connectivity=graph, **self._keywords())
        tree = _tree.read(self.linkage_matrix_)
        self._keep_cut(tree, tree.heights)
        if self._stops_early(tree.n):
            n_merges = tree.n - self.n_clusters_
            roots = _cut.leaders(tree, np.arange(tree.n - 1) < n_merges)
            self.labels_ = np.unique(roots, return_inverse=True)[1]
            if self.linkage != "single":
                self.children_ = self.children_[:n_merges]
                self.distances_ = self.distances_[:n_merges]
        return self

    def _stops_early(self, n: int) -> bool:
        """Whether scikit-learn would, which changes how it numbers the clusters."""
        if self.n_clusters is None:
            return False
        if self.compute_full_tree == "auto":
            return self.n_clusters >= max(100, 0.02 * n)
        return not self.compute_full_tree


class DivisiveClustering(_TreeClusterer):
    """Divisive clustering by `fastclust.diana`.

    Its parameters and attributes mean what those of `AgglomerativeClustering` mean. Heights are
    diameters, so every cluster's diameter is under `distance_threshold`.
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: EstimatorMetric = "euclidean",
        distance_threshold: float | None = None,
        metric_params: dict[str, Any] | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.distance_threshold = distance_threshold
        self.metric_params = metric_params
        self.n_threads = n_threads

    def fit(self, X: Data, y: object = None) -> Self:
        """Build the tree of X, of shape (n, d) or (n, n), and cut it. `y` is ignored."""
        return self._fit_tree(X, hierarchy.diana)
