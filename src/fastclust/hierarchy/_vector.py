from fastclust._bindings import core
from fastclust._types import Floats
from fastclust.distance._source import Distances


def attempt(
    job: core.Job, distances: Distances, method: str, weights: Floats | None
) -> Floats | None:
    """Return the tree from a matrix-free engine, or None to leave it to the chain."""
    return None
