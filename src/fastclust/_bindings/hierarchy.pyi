from collections.abc import Callable

from fastclust._types import Floats

from .distance import Source
from .job import Job

def linkage(
    job: Job,
    source: Source,
    method: str | Callable[[Floats, Floats, float, float, float, Floats], Floats],
    squared: bool,
    weights: Floats | None,
    ward_start: bool,
    overwrite: bool,
) -> Floats: ...
