from typing import Literal

from numpy.typing import ArrayLike

from fastclust._types import Array, Floats, Indices

from .distance import Source
from .job import Job

class Tree:
    n: int
    children: Indices  # (n - 1, 2)
    sizes: Indices  # (2n - 1,)
    heights: Floats  # (n - 1,)
    def __init__(self, Z: Floats, name: str) -> None: ...
    def up(
        self,
        fold: Literal["sum", "min", "max", "midpoint"],
        leaves: ArrayLike,
        merges: ArrayLike,
    ) -> Floats:
        """Give each node a value, and return their fold over every node's subtree."""
    def down(
        self, fold: Literal["sum", "min", "max"], leaves: ArrayLike, merges: ArrayLike
    ) -> Floats:
        """Give each node a value, and return their fold over every node's path to the root."""
    def starts(self, flipped: Array | None = None) -> Indices:
        """Return the position of each node's leftmost leaf, after flipping those merges."""
    def require_leaves(self, source: Source) -> None: ...

def inconsistency(job: Job, tree: Tree, depth: int) -> Floats: ...
def cophenet(job: Job, tree: Tree) -> Floats: ...
def cophenet_with_moments(
    job: Job, tree: Tree, y: Source, *, for_y: tuple[float, float], for_z: tuple[float, float]
) -> tuple[Floats, Floats]: ...
def diana(job: Job, source: Source) -> Floats: ...
def order_leaves(job: Job, tree: Tree, source: Source) -> Array: ...
