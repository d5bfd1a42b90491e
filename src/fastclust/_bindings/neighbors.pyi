from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust._types import Array, Floats, Indices

from .distance import Source
from .job import Job

PAIR: np.dtype[Any]

class IndexRequest:
    n_queries: int
    kind: str | None
    def __init__(
        self, source: Source, queries: Any = None, *, expected: int = 0, kind: str | None = None
    ) -> None: ...

def nearest_neighbors(job: Job, request: IndexRequest, k: int) -> tuple[Indices, Floats]: ...
def pairs_within(
    job: Job, request: IndexRequest, radius: float, make_room: Callable[[int], Array]
) -> tuple[Indices, Array]: ...
