"""Reads a linkage matrix as a checked tree, on which any walk is safe."""

from typing import Any, TypeAlias

import numpy as np

from fastclust import _calls, _input
from fastclust._bindings import core
from fastclust._types import Data, Floats

Tree: TypeAlias = core.Tree


def read(Z: Data, name: str = "the linkage matrix") -> Tree:
    """Heights may be negative, or inf at the top. A matrix of no rows is a tree of one leaf."""
    matrix = _input.real_array(Z)
    if matrix.ndim != 2 or matrix.shape[1] != 4:
        raise ValueError(f"{name} must have shape (n - 1, 4), not {matrix.shape}")
    return Tree(_input.native(core.Job(), matrix), name)


def ceilings(tree: Tree, values: Floats | None = None) -> Floats:
    """Return the greatest height, or other value, at or below each merge."""
    return tree.up("max", -np.inf, tree.heights if values is None else values)[tree.n :]


def drawn_heights(tree: Tree) -> Floats:
    """Return the heights, with the infinite ones put a little above all the others."""
    is_finite = np.isfinite(tree.heights)
    low = float(tree.heights.min(initial=0))
    high = float(tree.heights.max(initial=0, where=is_finite))
    return np.where(is_finite, tree.heights, high + (0.1 * (high - low) or 1.0))


def node_heights(tree: Tree) -> Floats:
    return np.concatenate([np.zeros(tree.n), tree.heights])


def depths(tree: Tree) -> Floats:
    return tree.down("sum", 1, 1) - 1


def _require_scipys_form(Z: Any, name: str) -> None:
    if Z.dtype.char != "d":
        raise TypeError(f"{name} must contain doubles, not {Z.dtype}")
    heights = read(Z, name).heights
    if not len(heights):
        raise ValueError(f"{name} must be computed on at least two observations")
    if heights.min() < 0:
        raise ValueError(f"{name} contains negative distances, as in row {heights.argmin()}")


@_calls.suggests_keywords
def is_valid_linkage(
    Z: Data, warning: bool = False, throw: bool = False, name: str | None = None
) -> bool:
    """Tell whether `Z` is a float64 linkage matrix with a merge and no negative height.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    warning, throw : bool
        Report the first flaw as a warning, or raise it as a ValueError or TypeError.
    name : str, optional
        What to call the matrix in that message.
    """
    try:
        _require_scipys_form(
            np.asarray(Z), "the linkage matrix" + (f" {name!r}" if name else "")
        )
    except (TypeError, ValueError) as error:
        if throw:
            raise
        if warning:
            _calls.warn(str(error))
        return False
    return True
