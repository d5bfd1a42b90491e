from collections.abc import Sequence
from typing import TypeAlias

from fastclust._types import Array, Floats, Indices

from .job import Job

_Grid: TypeAlias = tuple[float, int, int]

def sample_moments(job: Job, rows: Array) -> tuple[float, float, Floats, float]: ...
def seed_centres(
    job: Job, rows: Array, weights: Floats | None, k: int, trials: int, draws: Floats
) -> Indices: ...
def handicap_exhaustive(factor: float) -> None: ...
def label_rows(
    job: Job, rows: Array, centres: Floats, largest: float, gaps: Floats | None = None
) -> Indices | None: ...
def bounds_size(n: int, d: int, k: int) -> int: ...

class Lloyd:
    def __init__(self, job: Job, rows: Array, k: int, largest: float, grid: _Grid) -> None: ...
    @property
    def totals(self) -> Floats: ...
    def step(self, job: Job, rows: Array, weights: Floats | None, centres: Floats) -> None: ...
    def measure(
        self,
        job: Job,
        rows: Array,
        weights: Floats | None,
        centres: Floats,
        gaps: Floats | None = None,
    ) -> tuple[Indices, float]: ...

def cluster_means(
    job: Job, grid: _Grid, totals: Floats, old: Floats
) -> tuple[Floats, float, list[int]]: ...
def transfer_rows(
    grid: _Grid,
    rows: Array,
    weights: Floats | None,
    origins: Sequence[int],
    targets: Sequence[int],
    totals: Floats,
) -> None: ...
def filter_bounds(rows: Floats, origin: Floats, scale: float, in_bytes: bool) -> Array: ...
