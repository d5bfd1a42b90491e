"""Flat clusters from a tree, by their number or by a height."""

import operator

import numpy as np
from numpy.typing import ArrayLike

from fastclust import _calls, _input
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices
from fastclust.hierarchy import _layout, _tree
from fastclust.hierarchy._tree import Tree


def leaders(tree: Tree, kept: Array) -> Indices:
    """Return each leaf's highest kept merge, as a node, or the leaf itself if it has none."""
    n = tree.n
    nodes = np.arange(2 * n - 1)
    return tree.down("max", nodes[:n], nodes[n:] * kept)[:n].astype(np.int64)


def flatten(tree: Tree, kept: Array, min_size: int = 1) -> Indices:
    """Label the clusters that the kept merges form, in order of their first rows."""
    rows = np.arange(tree.n)
    top = leaders(tree, kept)
    first = tree.up("min", rows, np.inf)[top].astype(np.int64)
    is_large = tree.sizes[top] >= min_size
    numbers = np.cumsum((first == rows) & is_large) - 1
    return np.where(is_large, numbers[first], -1)


def kept_for_count(tree: Tree, n_clusters: int, min_size: int = 1) -> Array:
    """Undo merges from the top until that many clusters have at least `min_size` rows."""
    k = _input.cluster_count(n_clusters, tree.n)
    undone = np.argsort(_tree.ceilings(tree), kind="stable")[::-1]
    steps = k - 1
    if min_size > 1:
        is_large = (tree.sizes >= min_size).astype(np.int64)
        gains = is_large[tree.children].sum(axis=1) - is_large[tree.n :]
        counts = np.cumsum(np.concatenate([is_large[-1:], gains[undone]]))
        steps = int(np.argmax(counts == k))
        if counts[steps] != k:
            raise ValueError(
                f"no cut gives {k} clusters of {min_size} or more rows; the most is "
                f"{counts.max()}, so lower n_clusters or min_size"
            )
    kept = np.ones(tree.n - 1, dtype=bool)
    kept[undone[:steps]] = False
    return kept


def thresholds(values: ArrayLike, name: str) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if np.isnan(array).any():
        raise ValueError(f"{name} must not be NaN")
    return array


def kept_for(tree: Tree, n_clusters: int | None, height: float | None, min_size: int) -> Array:
    if operator.index(min_size) < 1:
        raise ValueError(f"min_size must be at least 1, not {min_size}")
    if isinstance(n_clusters, float | np.floating):
        raise TypeError(
            f"n_clusters must be an integer, not {n_clusters}; to cut at that height, pass "
            f"height={n_clusters}"
        )
    if n_clusters is not None and height is None:
        return kept_for_count(tree, n_clusters, min_size)
    if height is not None and n_clusters is None:
        is_low = _tree.ceilings(tree) <= thresholds(float(height), "height")
        return np.asarray(is_low & np.isfinite(tree.heights))
    raise ValueError("pass either n_clusters or height, and not both")


@_calls.suggests_keywords
def cut(
    Z: Data, n_clusters: int | None = None, *, height: float | None = None, min_size: int = 1
) -> Indices:
    """Cut a tree into flat clusters, given either their number or a height.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    n_clusters : int, optional
        Exactly this many, also under ties and inversions. Of tied merges, the later row of `Z`
        is undone first.
    height : float, optional
        Keep a merge if it and all merges below it are at or under this height. A merge at an
        infinite height is never kept.
    min_size : int
        Rows in smaller clusters get the label -1, and `n_clusters` counts only the others. The
        cut is the highest one that has that many.

    Returns
    -------
    ndarray of shape (n,)
        Labels from 0, in order of each cluster's first row.
    """
    tree = _tree.read(Z)
    return flatten(tree, kept_for(tree, n_clusters, height, min_size), min_size)


def _scipys_ranks(tree: Tree, ceilings: Floats) -> Indices:
    """Rank merges by height; among ties, the deepest comes first, and then the leftmost."""
    if (ceilings[1:] > ceilings[:-1]).all():
        return np.arange(tree.n - 1)
    ties = tree.starts() - tree.n * _tree.depths(tree).astype(np.int64)
    return _layout.inverse(np.lexsort((ties[tree.n :], ceilings)))


def _rows_joined(tree: Tree) -> Indices:
    """Return the first row of each merge's two sides, in ascending order."""
    return np.sort(tree.up("min", np.arange(tree.n), np.inf)[tree.children]).astype(np.int64)


def _merge_once(labels: Indices, rows: Indices, out: Indices) -> None:
    low, high = labels[rows[0]], labels[rows[1]]
    np.subtract(labels, labels > high, out=out)
    out[labels == high] = low


@_calls.suggests_keywords
def cut_tree(
    Z: Data, n_clusters: ArrayLike | None = None, height: ArrayLike | None = None
) -> Indices:
    """Cut a tree at several places, as SciPy's function does.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    n_clusters : int or sequence of int, optional
        By default, every number from n down to 1.
    height : float or sequence of float, optional
        Keep the merges strictly under each height.

    Returns
    -------
    ndarray of shape (n, number of cuts)
        Labels from 0, in order of each cluster's first row.
    """
    tree = _tree.read(Z)
    n, ceilings = tree.n, _tree.ceilings(tree)
    if n_clusters is not None and height is not None:
        raise ValueError("pass either n_clusters or height, and not both")
    if height is not None:
        steps = np.searchsorted(np.sort(ceilings), thresholds(height, "height").ravel())
    elif n_clusters is not None:
        steps = n - np.ceil(thresholds(n_clusters, "n_clusters").ravel())
    else:
        steps = np.arange(n)
    ranks = _scipys_ranks(tree, ceilings)
    joined = _rows_joined(tree)[_layout.inverse(ranks)] if len(steps) > 1 else ranks[:0]
    labels = core.Job(advice="Name the cuts that you need.").empty((len(steps), n), np.int64)
    for at, count in enumerate(steps):
        if at and 0 < count < n and count == steps[at - 1] + 1:
            _merge_once(labels[at - 1], joined[int(count) - 1], labels[at])
        else:
            labels[at] = flatten(tree, ranks < count)
    return labels.T
