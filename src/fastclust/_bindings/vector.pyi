from fastclust._types import Floats

from .job import Job

def magnitude(rows: Floats) -> float: ...
def linkage_vector(
    job: Job,
    rows: Floats,
    method: str,
    weights: Floats | None,
    strict: bool,
    route: str,
) -> Floats | None: ...
