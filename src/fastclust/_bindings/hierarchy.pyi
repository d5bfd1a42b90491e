from collections.abc import Callable

import numpy as np

from fastclust._types import Array, Floats

from .distance import Source
from .job import Job

EDGE: np.dtype[np.void]

def plan_rows() -> list[str]: ...
def linkage(
    job: Job,
    source: Source,
    method: str | Callable[..., Floats],
    *,
    squared: bool,
    weights: Floats | None = None,
    ward_start: bool = False,
    overwrite: bool = False,
    scipy_ties: bool = True,
    forced: str | None = None,
    index: str | None = None,
) -> tuple[Floats, str, str | None]: ...
def spanning_forest(job: Job, edges: Array, n: int) -> Array: ...
def linkage_of_edges(job: Job, edges: Array, n: int) -> Floats: ...
