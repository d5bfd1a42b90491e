from fastclust._types import Floats

from .distance import Source
from .job import Job

def magnitude(rows: Floats) -> float: ...
def as_few_points(array: object, formula: str, most: int) -> Source | None: ...
def linkage_vector(
    job: Job,
    rows: Floats,
    method: str,
    weights: Floats | None,
    strict: bool,
    route: str,
) -> Floats | None: ...
