import numpy as np

from fastclust._types import Floats, Indices

from .distance import Source
from .job import Job

def random_start(
    job: Job, random: np.random.RandomState, candidates: Indices, k: int
) -> tuple[Indices, Indices]: ...
def pam(
    job: Job,
    source: Source,
    k: int,
    candidates: Indices,
    *,
    weights: Floats | None,
    start: Indices | None,
    max_sums: int,
    row_numbers: Indices | None = None,
) -> Indices | None: ...
def label_by_medoids(job: Job, source: Source, medoids: Indices) -> tuple[Indices, Floats]: ...
