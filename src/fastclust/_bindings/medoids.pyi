import numpy as np

from fastclust._types import Indices

from .distance import Source
from .job import Job

def draw_medoids(
    random: np.random.RandomState, rows: Indices, k: int
) -> tuple[Indices, Indices]: ...
def pam(
    job: Job,
    source: Source,
    candidates: Indices,
    k: int,
    start: Indices | None,
    ledger_size: int,
) -> tuple[Indices, Indices, float]: ...
