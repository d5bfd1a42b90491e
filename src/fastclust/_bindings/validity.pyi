from fastclust._types import Floats, Indices

from .distance import Source
from .job import Job

def census(
    job: Job,
    source: Source,
    rows: Indices,
    cells: Indices,
    clusters: Indices,
    want_extremes: bool,
    allow_negative: bool,
    table_size: int,
) -> tuple[Floats, Floats | None]: ...
def spread(
    job: Job, rows: Floats, clusters: Indices, anchors: Indices, sizes: Indices
) -> tuple[float, Floats, Floats]: ...
