from fastclust._types import Floats, Indices

from .distance import Source
from .job import Job

def edge_distances(job: Job, source: Source, first: Indices, second: Indices) -> Floats: ...
def constrained_linkage(
    job: Job, method: str, first: Indices, second: Indices, values: Floats, sizes: Floats
) -> Floats: ...
