"""Optimal leaf ordering."""

import math
from typing import Any

import numpy as np

from fastclust._bindings import core
from fastclust._types import Data, Floats, Metric, Progress
from fastclust.distance import _source
from fastclust.hierarchy import _layout, _tree


def _with_finite_distances(job: core.Job, source: core.Source) -> core.Source:
    """Replace infinite distances by one that is longer than any path of finite steps."""
    distances = job.empty(source.array.shape)
    np.abs(source.array, out=distances)
    longest = float(distances.max(initial=0, where=np.isfinite(distances)))
    with np.errstate(under="ignore"):  # a power of two brings the finite distances under 1
        np.ldexp(source.array, -math.frexp(longest)[1], out=distances, dtype=np.float64)
    np.minimum(distances, 2 * source.n, out=distances)
    return core.stored(distances, source.n)


def reorder(job: core.Job, Z: Data, source: core.Source) -> Floats:
    tree = _tree.read(Z)
    job.advice = (
        "Optimal leaf ordering stores a cost for every pair; keep the tree's own order."
    )
    try:
        flipped = core.order_leaves(job, tree, source)
    except ValueError:  # looking for infinities beforehand would slow every call
        if not source.is_stored or not np.isposinf(source.array).any():
            raise
        flipped = core.order_leaves(job, tree, _with_finite_distances(job, source))
    left, right = _layout.sides(tree, flipped)
    return np.column_stack([left, right, tree.heights, tree.sizes[tree.n :]])


def optimal_leaf_ordering(
    Z: Data,
    y: Data,
    metric: Metric | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> Floats:
    """Flip branches so that the distances between neighbouring leaves have the least sum.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    y : array or frame
        A condensed vector, observations of shape (n, d), or a square matrix with
        ``metric="precomputed"``.
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    ndarray of shape (n - 1, 4)
        A copy of `Z` with the first two columns swapped in some rows, but never in the last.
    """
    with core.Job(n_threads, progress) as job:
        return reorder(job, Z, _source.read(job, y, metric, metric_kw).source)
