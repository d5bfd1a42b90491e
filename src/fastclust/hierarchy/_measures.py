"""How faithful a tree is to its distances, and how much structure it shows."""

import math
from functools import partial
from typing import overload

import numpy as np

from fastclust import _calls, _input
from fastclust._bindings import core
from fastclust._types import Data, Floats, Progress
from fastclust.hierarchy import _tree
from fastclust.hierarchy._tree import Tree


def _standardizer(values: Floats, weights: Floats | None = None) -> tuple[float, float]:
    """Return a power of two that brings the values near 1, and their mean on that scale."""
    exponent = math.frexp(np.abs(values).max())[1]
    scale = math.ldexp(1, -max(exponent, -1000))
    scaled = values * scale
    # About the first value, so that equal values have exactly their own mean.
    return scale, float(scaled[0] + np.average(scaled - scaled[0], weights=weights))


def _joined_by_merges(tree: Tree, given: Floats) -> Floats:
    """Return the given distance of one pair that each merge joins."""
    leaves = tree.up("min", np.arange(tree.n), np.inf).astype(np.int64)
    i, j = np.sort(leaves[tree.children], axis=1).T
    return np.asarray(given[i * (2 * tree.n - i - 3) // 2 + j - 1])


def _compare(job: core.Job, tree: Tree, Y: Data) -> tuple[float, Floats]:
    given = _input.native(job, _input.real_array(Y), keep_float32=True)
    if given.ndim != 1:
        raise ValueError(
            f"Y must be a condensed vector, not of shape {given.shape}; "
            "for observations, pass pdist(X); for a square matrix, pass squareform(D)"
        )
    source = core.stored(given, _input.points_in(len(given)))
    tree.require_leaves(source)
    is_finite = np.isfinite(tree.heights)  # pairs that join at infinity are left out
    if not is_finite.any():
        return math.nan, core.cophenet(job, tree)

    # The core sums over the given distances y. The cophenetic ones, z, are the heights, each
    # repeated for every pair that its merge joins.
    pairs = tree.sizes[tree.children[is_finite]].prod(axis=1, dtype=np.float64)
    count = pairs.sum()
    sample = given[:: 1 + len(given) // 1024]
    if not is_finite.all():
        sample = _joined_by_merges(tree, given)[is_finite]
    scale, centre = _standardizer(tree.heights[is_finite], pairs)
    with_moments = partial(core.cophenet_with_moments, job, tree, source, for_z=(scale, centre))
    cophenetic, moments = with_moments(for_y=_standardizer(sample.astype(np.float64)))
    if not np.abs(moments).sum() < 1e150:  # the sample missed a far greater distance
        job.require(len(given))
        is_joined = np.isfinite(cophenetic)
        ends = [extreme(given, where=is_joined, initial=0) for extreme in (np.min, np.max)]
        del cophenetic, is_joined
        cophenetic, moments = with_moments(for_y=(_standardizer(np.array(ends))[0], 0.0))
    y, yy, yz = moments.sum(axis=0)
    heights = tree.heights[is_finite] * scale - centre
    z = np.sum(pairs * heights)
    zz = np.sum(pairs * heights**2)
    deviations = np.sqrt((yy - y * y / count) * (zz - z * z / count))
    return np.clip((yz - y * z / count) / deviations, -1, 1), cophenetic


@overload
def cophenet(
    Z: Data, Y: None = None, *, n_threads: int | None = None, progress: Progress = False
) -> Floats: ...
@overload
def cophenet(
    Z: Data, Y: Data, *, n_threads: int | None = None, progress: Progress = False
) -> tuple[float, Floats]: ...
@_calls.suggests_keywords
def cophenet(
    Z: Data, Y: Data | None = None, *, n_threads: int | None = None, progress: Progress = False
) -> Floats | tuple[float, Floats]:
    """Compute, for every two rows, the height of the merge that first joins them.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    Y : array of shape (n * (n - 1) // 2,), optional
        The condensed distances that the tree stands for.
    n_threads, progress
        As in `pdist`.

    Returns
    -------
    c : float
        Only if `Y` is given: its correlation with `d`, or NaN if either is constant. Pairs
        that join at an infinite height are left out.
    d : ndarray of shape (n * (n - 1) // 2,)
        The cophenetic distances, as a condensed vector.
    """
    tree = _tree.read(Z)
    with core.Job(n_threads, progress) as job:
        if Y is None:
            return core.cophenet(job, tree)
        with np.errstate(all="ignore"):  # an undefined correlation is NaN
            return _compare(job, tree, Y)


def structure_coefficient(Z: Data) -> float:
    """Compute the agglomerative or divisive coefficient of a tree, as R's cluster package does.

    It is the mean over the rows of 1 - h / H, where h is the height at which the row first
    merges, and H is the greatest finite height. A row that first merges at infinity adds 0.
    Near 1, rows join long before their clusters do.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)

    Returns
    -------
    float
        NaN if H is 0, if a height is negative by more than rounding, or if there is one row.
    """
    tree = _tree.read(Z)
    top = tree.heights.max(initial=0, where=np.isfinite(tree.heights))
    if top == 0 or tree.heights.min() < -1e-12 * top:
        return math.nan
    leaves = (tree.children < tree.n).sum(axis=1)
    return float(1 - np.average(np.clip(tree.heights, 0, top) / top, weights=leaves))
