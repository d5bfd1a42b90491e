from fastclust._types import Array, Floats, Indices

from .job import Job
from .neighbors import IndexRequest

def dbscan(
    job: Job, request: IndexRequest, eps: float, min_samples: float, weights: Floats | None
) -> tuple[Indices, Array]: ...
def list_edges(
    job: Job, rows: Indices, distances: Floats, n: int
) -> tuple[Indices, Indices]: ...
def expand_clusters(
    job: Job, starts: Indices, neighbors: Indices, is_core: Array
) -> Indices: ...
def reachability_linkage(
    job: Job, request: IndexRequest, min_samples: int, alpha: float
) -> tuple[Floats, Floats]: ...
def extract_clusters(
    job: Job,
    Z: Floats,
    min_size: int,
    *,
    takes_leaves: bool,
    allows_root: bool,
    epsilon: float,
    max_size: int,
) -> dict[str, Array]: ...
