from fastclust._types import Floats, Indices

from .distance import Source
from .job import Job

def sum_by_cluster(
    job: Job,
    source: Source,
    rows: Indices,
    groups: Indices,
    clusters: Indices,
    *,
    max_sums: int,
    want_extremes: bool = False,
    allow_negative: bool = False,
    skip_nan: bool = False,
) -> tuple[Floats, Floats | None]: ...
def sum_by_group(
    job: Job,
    source: Source,
    queries: Indices,
    rows: Indices,
    groups: Indices,
    n_groups: int,
    *,
    row_numbers: Indices | None = None,
) -> Floats: ...
def centroids(
    job: Job, matrix: Floats, clusters: Indices, origins: Indices, sizes: Indices
) -> tuple[Floats, Floats, Floats]: ...
