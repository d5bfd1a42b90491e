"""Estimators that build a tree and cut it."""

import heapq
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
import sklearn.cluster
from sklearn.utils.validation import check_memory

from fastclust import _input, hierarchy
from fastclust._types import (
    Array,
    Data,
    EstimatorMetric,
    Floats,
    Indices,
    LinkageMethod,
)
from fastclust.estimators._base import MetricClusterer, with_parameters_of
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


def _linkage_matrix(children: Array, heights: Floats) -> Floats:
    n = len(children) + 1
    sizes = [1] * n
    for left, right in children.tolist():
        sizes.append(sizes[left] + sizes[right])
    return np.column_stack([children, heights, sizes[n:]])


class _TreeClusterer(MetricClusterer):
    n_clusters: int | None
    distance_threshold: float | None
    linkage_matrix_: Floats | None

    def _fit_tree(self, X: Data, build: Callable[..., Floats], **options: Any) -> Self:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "set one of n_clusters and distance_threshold, and the other to None"
            )
        X = self._validate(X, min_rows=2)
        keywords = self._keywords() | options
        if callable(self.metric):
            X = self.metric(X, **(self.metric_params or {}))
            keywords = {"metric": "precomputed", "n_threads": self.n_threads, **options}
        if self.n_clusters is not None:
            self.n_clusters_ = _input.cluster_count(self.n_clusters, len(X))
        self.linkage_matrix_ = build(X, **keywords)
        tree = _tree.read(self.linkage_matrix_)
        if self.distance_threshold is not None:
            threshold = _cut.thresholds(self.distance_threshold, "distance_threshold")
            self.n_clusters_ = 1 + int(np.count_nonzero(_tree.ceilings(tree) >= threshold))
        self.labels_ = _sklearn_labels(tree, self.n_clusters_)
        self.children_, self.distances_ = tree.children.copy(), tree.heights.copy()
        self.n_leaves_, self.n_connected_components_ = tree.n, 1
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
        If given, scikit-learn does the fit, with its own metrics and linkages.
    compute_full_tree : "auto" or bool
        Matters only with `connectivity`.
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
        None if `connectivity` was given and the tree was stopped early.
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
        if self.connectivity is not None:
            return self._fit_with_connectivity(X)
        build = check_memory(self.memory).cache(hierarchy.linkage, ignore=["n_threads"])
        return self._fit_tree(X, build, method=self.linkage)

    def _fit_with_connectivity(self, X: Data) -> Self:
        if self.metric_params:
            raise ValueError('with connectivity, use metric="precomputed", not metric_params')
        theirs = with_parameters_of(self, sklearn.cluster.AgglomerativeClustering())
        theirs.set_params(compute_distances=True).fit(self._validate(X, min_rows=2))
        for name in filter(lambda name: name.endswith("_"), vars(theirs)):
            setattr(self, name, getattr(theirs, name))
        is_whole = len(self.children_) == self.n_leaves_ - 1
        self.linkage_matrix_ = (
            _linkage_matrix(self.children_, self.distances_) if is_whole else None
        )
        return self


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
