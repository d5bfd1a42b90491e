from collections.abc import Callable

import numpy as np

from fastclust._types import Array, Floats

from .distance import Source
from .job import Job

EDGE: np.dtype[np.void]

def linkage(
    job: Job,
    source: Source,
    method: str | Callable[[Floats, Floats, float, float, float, Floats], Floats],
    squared: bool,
    weights: Floats | None,
    ward_start: bool,
    overwrite: bool,
) -> Floats: ...
def spanning_forest(job: Job, edges: Array, n: int) -> Array: ...
def linkage_of_edges(job: Job, edges: Array, n: int) -> Floats: ...
