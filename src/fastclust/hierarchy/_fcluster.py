"""SciPy's flat clusters, with its criteria and its numbering."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastclust import _calls, _containers, _input, _sparse
from fastclust._bindings import core
from fastclust._types import Criterion, Data, Floats, LinkageMethod, Metric
from fastclust.hierarchy import _cut, _layout, _tree
from fastclust.hierarchy._linkage import linkage
from fastclust.hierarchy._rules import LanceWilliams
from fastclust.hierarchy._tree import Tree


def _inconsistency(tree: Tree, depth: int) -> Floats:
    if not (depth >= 0 and depth % 1 == 0):
        raise ValueError(f"the depth must be a non-negative integer, not {depth}")
    with core.Job() as job:
        return core.inconsistency(job, tree, min(int(depth), tree.n))


@_calls.suggests_keywords
def inconsistent(Z: Data, d: int = 2) -> Floats:
    """Compare each merge's height with those of the merges within `d` levels, itself included.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        Those heights' mean, standard deviation and count, and the merge's standard score.
    """
    return _inconsistency(_tree.read(Z), d)


def _per_merge(values: ArrayLike | None, name: str, *shape: int) -> Floats:
    if values is None or np.shape(values) != shape:
        raise ValueError(f"{name} must be an array of shape {shape}, with a row for each merge")
    return _cut.thresholds(values, name)


def _scores(
    tree: Tree, criterion: str, depth: int, R: ArrayLike | None, monocrit: ArrayLike | None
) -> Floats:
    if criterion in ("distance", "maxclust"):
        return _tree.ceilings(tree)
    if criterion in ("monocrit", "maxclust_monocrit"):
        return _per_merge(monocrit, "monocrit", tree.n - 1)
    if criterion == "inconsistent":
        table = _inconsistency(tree, depth) if R is None else _per_merge(R, "R", tree.n - 1, 4)
        return _tree.ceilings(tree, table[:, 3])
    raise ValueError(
        f"Invalid cluster formation criterion: {criterion!r}; choose inconsistent, distance, "
        "maxclust, monocrit or maxclust_monocrit"
    )


def _threshold_for(tree: Tree, scores: Floats, most: int) -> float:
    """Find a score that leaves at most so many clusters, by SciPy's bisection of the rows."""
    kept_from = tree.down("min", 0, scores)[tree.n :]  # the least threshold that keeps each
    needed = np.partition(kept_from, -most)[-most]
    low, high = -1, len(scores)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if scores[middle] >= needed else (middle, high)
    return float(scores[high])


@_calls.suggests_keywords
def fcluster(
    Z: Data,
    t: float,
    criterion: Criterion = "inconsistent",
    depth: int = 2,
    R: ArrayLike | None = None,
    monocrit: ArrayLike | None = None,
) -> NDArray[np.int32]:
    """Form flat clusters, with SciPy's labels. For an exact number of clusters, see `cut`.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    t : float
        The threshold; under the two ``maxclust`` criteria, the most clusters allowed.
    criterion : str
        A subtree is a cluster if none of its merges has an inconsistency (``"inconsistent"``)
        or a height (``"distance"``) above `t`, or if its top merge has no `monocrit` above `t`
        (``"monocrit"``). ``"maxclust"`` and ``"maxclust_monocrit"`` search for the threshold
        of the last two, and may give fewer than `t` clusters under ties.
    depth : int
        Passed to `inconsistent`, unless `R` is given.
    R : array of shape (n - 1, 4), optional
        The result of `inconsistent`.
    monocrit : array of shape (n - 1,), optional
        A score for each merge, no lower than those of the merges below it.

    Returns
    -------
    int32 ndarray of shape (n,)
        Labels from 1.
    """
    tree = _tree.read(Z)
    scores = _scores(tree, criterion, depth, R, monocrit)
    threshold = float(_cut.thresholds(float(t), "t"))
    if criterion.startswith("maxclust"):
        if threshold < 1:
            raise ValueError(
                f"t is the most clusters allowed, so it must be 1 or more, not {t}"
            )
        if threshold >= tree.n:
            return np.arange(1, tree.n + 1, dtype=np.int32)
        threshold = _threshold_for(tree, scores, int(threshold))
    kept = scores <= threshold
    if criterion in ("distance", "inconsistent"):
        kept &= np.isfinite(tree.heights)

    # SciPy numbers clusters as it meets them, and enters a subtree before a sibling leaf.
    is_leaf = tree.children < tree.n
    order = _layout.leaf_order(tree, is_leaf[:, 0] > is_leaf[:, 1])
    tops = _cut.leaders(tree, kept)[order]
    labels = np.ones(tree.n, dtype=np.int32)
    labels[order[1:]] += np.cumsum(tops[1:] != tops[:-1], dtype=np.int32)
    return labels


def fclusterdata(
    X: Data,
    t: float,
    criterion: Criterion = "inconsistent",
    metric: Metric | None = None,
    depth: int = 2,
    method: LinkageMethod | LanceWilliams = "single",
    R: ArrayLike | None = None,
    **kwargs: Any,
) -> NDArray[np.int32]:
    """Cluster the observations `X` with `linkage`, and cut the tree with `fcluster`.

    Other keywords (the metric's, ``n_threads``, ``progress``) go to `linkage`.
    """
    if not _sparse.is_sparse(X):
        _containers.require_readable(X)
    if not _sparse.is_sparse(X) and _input.is_flat(X):
        raise TypeError(
            "X must be an n by m array of observations; for one column, pass "
            + _containers.as_column(X)
        )
    return fcluster(linkage(X, method, metric, **kwargs), t, criterion, depth, R)
