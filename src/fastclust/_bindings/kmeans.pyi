from collections.abc import Sequence
from typing import TypeAlias

from fastclust._types import Array, Floats, Indices

from .distance import SparseRows
from .job import Job

_Grid: TypeAlias = tuple[float, int, int]

KMEANS_KERNELS: tuple[str, ...]

def force_kmeans_kernel(name: str) -> None: ...

class Dataset:
    def __init__(
        self,
        rows: Array | SparseRows,
        weights: Floats | None = None,
        spherical: bool = False,
        largest: float = ...,
    ) -> None: ...
    @property
    def rows(self) -> Array | SparseRows: ...
    @property
    def weights(self) -> Floats | None: ...
    def take(self, job: Job, numbers: Array | Sequence[int]) -> Floats: ...

def column_moments(job: Job, data: Dataset) -> tuple[float, float, Floats, float]: ...
def seed_centres(job: Job, data: Dataset, k: int, trials: int, draws: Floats) -> Indices: ...
def optimal_cuts(job: Job, values: Floats, weights: Floats, k: int) -> Indices: ...
def label_rows(
    job: Job, data: Dataset, centres: Floats, distances: Floats | None = None
) -> Indices | None: ...
def centre_distances(
    job: Job, data: Dataset, centres: Floats, labels: Indices | None = None
) -> Floats: ...
def bounds_size(n: int, d: int, k: int) -> int: ...

class Lloyd:
    def __init__(
        self, job: Job, data: Dataset, k: int, grid: _Grid, *, keep_copies: bool
    ) -> None: ...
    @property
    def totals(self) -> Floats: ...
    def step(self, job: Job, data: Dataset, centres: Floats) -> None: ...
    def measure(
        self, job: Job, data: Dataset, centres: Floats, distances: Floats | None = None
    ) -> tuple[Indices, float]: ...

def cluster_means(
    job: Job, grid: _Grid, totals: Floats, old: Floats, spherical: bool = False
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
