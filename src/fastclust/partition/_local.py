"""k-means on rows in memory: what the driver needs to know of them, and the starts."""

from collections.abc import Iterator

import numpy as np

from fastclust._bindings import core
from fastclust._types import Data, Floats, Indices
from fastclust.partition import _dataset, _lloyd, _starts


def _used_columns(rows: _dataset.Matrix, given: list[Floats]) -> Indices | None:
    """Return the columns in which a centre can have a value, if most are not among them."""
    if not isinstance(rows, core.SparseRows):
        return None
    used = np.zeros(rows.shape[1], dtype=bool)
    used[0] = True  # so that there is one
    used[rows.columns] = True
    for centres in given:
        used |= centres.any(axis=0)
    return np.flatnonzero(used) if 2 * np.count_nonzero(used) < len(used) else None


class LocalProblem:
    """Reads and checks the rows. Sparse ones may lose their empty columns."""

    def __init__(
        self,
        job: core.Job,
        matrix: _dataset.Matrix,
        X: Data,
        weights: _dataset.Weights,
        given: list[Floats] | None,
        spherical: bool,
    ) -> None:
        n, self.width = matrix.shape
        rows = _dataset.readable(job, matrix, spherical)
        moments = _dataset.moments_of(job, rows, X, spherical)
        exponent = _dataset.safe_exponent(moments.largest)
        if exponent:
            rows = _dataset.scaled_rows(job, rows, exponent)
            moments = _dataset.moments_of(job, rows, X, spherical)
        self.given = given
        self.columns = _used_columns(rows, given or [])
        if self.columns is not None and isinstance(rows, core.SparseRows):
            renumbered = np.zeros(self.width, dtype=np.int32)
            renumbered[self.columns] = np.arange(len(self.columns))
            rows = core.SparseRows(
                rows.starts, renumbered[rows.columns], rows.values, len(self.columns)
            )
            self.given = given and [centres.take(self.columns, axis=1) for centres in given]
        digits = _dataset.digits(rows, spherical)
        grid = _lloyd.grid_for(n, moments.smallest, moments.largest, digits, weights.lightest)
        variance = moments.squares / (n * self.width)
        self.scale = _lloyd.Scale(exponent, weights.exponent, spherical, grid, variance)
        self.data = core.Dataset(rows, weights.values, spherical, moments.largest)

    def starts(
        self, job: core.Job, init: object, k: int, count: int, random: np.random.RandomState
    ) -> Iterator[Floats]:
        data = self.data
        for start in range(count):
            if self.given is not None:
                yield _dataset.within_reach(self.given[start], self.scale.exponent)
            elif init == "optimal":
                yield _starts.optimal_centres(job, data, k, self.scale.spherical)
            elif init == "random":
                yield data.take(
                    job, _starts.random_rows(len(data.rows), data.weights, k, random)
                )
            else:
                yield data.take(job, _starts.greedy_rows(job, data, k, random))

    def assigner(self, job: core.Job, k: int) -> _lloyd.LocalAssigner:
        lloyd = core.Lloyd(job, self.data, k, self.scale.grid, keep_copies=True)
        return _lloyd.LocalAssigner(job, lloyd, self.data)

    def with_all_columns(self, job: core.Job, centres: Floats) -> Floats:
        if self.columns is None:
            return centres
        job.require(8 * len(centres) * self.width)
        full = np.zeros((len(centres), self.width))
        full[:, self.columns] = centres
        return full
