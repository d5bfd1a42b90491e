"""A tree in other forms: linked nodes, and Newick text."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, overload
from weakref import WeakValueDictionary

import numpy as np

from fastclust import _calls
from fastclust._types import Data
from fastclust.hierarchy import _layout, _tree


class _Queue:
    """Nodes to pickle or copy, children first. It lives as long as the pickler's memo."""

    def __init__(self) -> None:
        self.nodes: list[ClusterNode] = []


_queues: WeakValueDictionary[int, _Queue] = WeakValueDictionary()  # by the id() of each node


class ClusterNode:
    """A node of `to_tree`'s result, with the interface of SciPy's. Nodes compare by height.

    Attributes
    ----------
    id : int
        A row of the data, or n + k for the merge in row k of the linkage matrix.
    left, right : ClusterNode or None
        None in a leaf.
    dist : float
        The height, which may be negative.
    count : int
        The number of leaves.
    """

    def __init__(
        self,
        id: int,
        left: "ClusterNode | None" = None,
        right: "ClusterNode | None" = None,
        dist: float = 0.0,
        count: int = 1,
    ) -> None:
        if id < 0 or count < 1:
            raise ValueError(f"id must be 0 or more and count 1 or more, not {id} and {count}")
        if (left is None) != (right is None):
            raise ValueError("a node has two children or none")
        self.id, self.left, self.right, self.dist = id, left, right, dist
        self.count: int = count if left is None or right is None else left.count + right.count

    def __repr__(self) -> str:
        return f"ClusterNode(id={self.id}, dist={self.dist}, count={self.count})"

    def __getstate__(self) -> tuple[_Queue, dict[str, Any]]:
        """Put the descendants before the links to them, so that pickle need not recurse."""
        queue, pending = _queues.get(id(self), _Queue()), [self]
        found = []
        while pending:
            node = pending.pop()
            if id(node) not in _queues:
                _queues[id(node)] = queue
                found.append(node)
                pending += [child for child in (node.left, node.right) if child is not None]
        queue.nodes += reversed(found)
        return queue, vars(self)

    def __setstate__(self, state: tuple[_Queue, dict[str, Any]]) -> None:
        vars(self).update(state[1])

    def __lt__(self, node: "ClusterNode") -> bool:
        return self.dist < _height_of(node)

    def __gt__(self, node: "ClusterNode") -> bool:
        return self.dist > _height_of(node)

    def __eq__(self, node: object) -> bool:
        return self.dist == _height_of(node)

    def get_id(self) -> int:
        return self.id

    def get_count(self) -> int:
        return self.count

    def get_left(self) -> "ClusterNode | None":
        return self.left

    def get_right(self) -> "ClusterNode | None":
        return self.right

    def is_leaf(self) -> bool:
        return self.left is None

    def pre_order(self, func: Callable[["ClusterNode"], Any] = get_id) -> list[Any]:
        """Return `func` of each leaf, by default its id, from left to right."""
        results, pending = [], [self]
        while pending:
            node = pending.pop()
            if node.left is None or node.right is None:
                results.append(func(node))
            else:
                pending += node.right, node.left
        return results


def _height_of(node: object) -> float:
    if not isinstance(node, ClusterNode):
        raise ValueError(f"a ClusterNode cannot be compared with a {type(node).__name__}")
    return node.dist


@overload
def to_tree(Z: Data, rd: Literal[False] = False) -> ClusterNode: ...
@overload
def to_tree(Z: Data, rd: Literal[True]) -> tuple[ClusterNode, list[ClusterNode]]: ...
@_calls.suggests_keywords
def to_tree(Z: Data, rd: bool = False) -> ClusterNode | tuple[ClusterNode, list[ClusterNode]]:
    """Turn a linkage matrix into linked nodes, and return the root.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    rd : bool
        Also return a list of all 2n - 1 nodes, by id.
    """
    tree = _tree.read(Z)
    nodes = [ClusterNode(i) for i in range(tree.n)]
    for (left, right), height in zip(tree.children.tolist(), tree.heights, strict=True):
        nodes.append(ClusterNode(len(nodes), nodes[left], nodes[right], height))
    return (nodes[-1], nodes) if rd else nodes[-1]


def _quoted(name: str) -> str:
    """Quote all but plain names: readers take a bare underscore for a blank."""
    if re.fullmatch(r"[A-Za-z0-9.+-]+", name):
        return name
    if "\n" in name or "\r" in name:
        raise ValueError(f"Newick allows no line break in a label; replace that in {name!r}")
    return "'" + name.replace("'", "''") + "'"


@_calls.suggests_keywords
def to_newick(Z: Data, labels: Iterable[Any] | None = None) -> str:
    """Write a tree as Newick text. A branch's length is the difference of its ends' heights.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
    labels : sequence of length n, optional
        The leaves' names, by default their row numbers. They are quoted where they need it.
    """
    tree = _tree.read(Z)
    n = tree.n
    names = [_quoted(str(name)) for name in _layout.leaf_names(labels, n) or range(n)]
    tops = tree.heights[:, None]
    bottoms = _tree.node_heights(tree)[tree.children]
    with np.errstate(over="ignore", invalid="ignore"):
        spans = np.where(np.isinf(bottoms), 0, tops - bottoms)
    if (np.isinf(spans) & np.isfinite(tops)).any():
        raise ValueError("a branch's length overflows; scale the heights down")
    children, lengths = tree.children.tolist(), spans.tolist()
    parts: list[str] = []
    pending: list[int | str] = [";", 2 * n - 2]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            parts.append(item)
        elif item < n:
            parts.append(names[item])
        else:
            (left, right), (to_left, to_right) = children[item - n], lengths[item - n]
            pending += f":{to_right!r})", right, f":{to_left!r},", left, "("
    return "".join(parts)
