"""Where each node of a tree lies along the leaf axis of its dendrogram."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastclust import _containers, _labels
from fastclust._types import Array, Data, Floats, Indices
from fastclust.hierarchy import _tree
from fastclust.hierarchy._tree import Tree

_OPPOSITES = {"top": "bottom", "bottom": "top", "left": "right", "right": "left"}


class Layout(NamedTuple):
    order: Indices  # the leaves, from left to right
    x: Floats  # of all 2n - 1 nodes: leaves at 0 to n - 1, and a merge midway between its two


def leaf_side(orientation: str) -> Any:
    """Return the side of the picture that is opposite the root."""
    if orientation not in tuple(_OPPOSITES):
        raise ValueError(f"orientation must be one of {tuple(_OPPOSITES)}, not {orientation!r}")
    return _OPPOSITES[orientation]


def leaf_names(labels: Iterable[Any] | None, n: int) -> list[Any] | None:
    """List the labels by position. The error opens as SciPy's does."""
    if isinstance(labels, Mapping):
        raise TypeError("labels must be a sequence in the order of the rows, not a mapping")
    names = (
        None if labels is None else _containers.as_list(_labels.one_column(labels, "labels"))
    )
    if names is not None and len(names) != n:
        raise ValueError(
            "Dimensions of Z and labels must be consistent. The labels must name each of the "
            f"{n} leaves, but there are {len(names)}"
        )
    return names


def sides(tree: Tree, flipped: Array | None = None) -> tuple[Indices, Indices]:
    """Return each merge's left and right child, which trade places where `flipped`."""
    left, right = tree.children.T
    if flipped is None:
        return left, right
    return np.where(flipped, right, left), np.where(flipped, left, right)


def inverse(permutation: Indices) -> Indices:
    places = np.empty_like(permutation)
    places[permutation] = np.arange(len(permutation))
    return places


def leaf_order(tree: Tree, flipped: Array | None = None) -> Indices:
    return inverse(tree.starts(flipped)[: tree.n])


def layout(tree: Tree) -> Layout:
    positions = tree.starts()[: tree.n]
    return Layout(inverse(positions), tree.up("midpoint", positions, 0))


def leaves_list(Z: Data) -> NDArray[np.int32]:
    """List the leaves from left to right, an order in which no branches cross.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)

    Returns
    -------
    int32 ndarray of shape (n,)
    """
    return leaf_order(_tree.read(Z)).astype(np.int32)
