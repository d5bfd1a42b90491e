from fastclust._types import Floats, Indices

from .distance import Source
from .job import Job

def count_labels(labels: Indices) -> tuple[Indices, list[int]] | None: ...
def census(
    job: Job,
    source: Source,
    rows: Indices,
    cells: Indices,
    clusters: Indices,
    table_size: int,
    *,
    want_extremes: bool = False,
    allow_negative: bool = False,
    skip_nan: bool = False,
) -> tuple[Floats, Floats | None]: ...
def widths(within: Floats, neighbour: Floats, clusters: Indices, sizes: Indices) -> Floats: ...
def spread(
    job: Job, rows: Floats, clusters: Indices, anchors: Indices, sizes: Indices
) -> tuple[Floats, Floats, Floats]: ...
