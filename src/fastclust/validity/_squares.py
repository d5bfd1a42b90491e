"""Multiplies vectors by the matrix of squared distances, a tile at a time."""

import math

import numpy as np

from fastclust._bindings import core
from fastclust._types import Floats, Indices
from fastclust.distance._moments import products
from fastclust.validity import _tasks

_TILE = 384  # rows and columns: about what the second-level cache holds


class SquaredDistances:
    """The matrix of (d / 2**exponent)², whose entries neither overflow nor vanish."""

    def __init__(self, job: core.Job, source: core.Source, n_threads: int | None) -> None:
        self.job, self.source, self.n_threads = job, source, n_threads
        self.blocks = np.split(np.arange(source.n), range(_TILE, source.n, _TILE))
        if source.is_stored:
            core.validate(job, source, squared=True)
        first = np.zeros(1, dtype=np.int64)
        largest = max(self._tile(job, first, block).max() for block in self.blocks)
        exponent = math.frexp(largest)[1]
        self.exponent = exponent if abs(exponent) > 100 else 0

    def _tile(self, job: core.Job, rows: Indices, columns: Indices) -> Floats:
        """Return the distances between two runs of rows, with zeros up to the diagonal."""
        source, n = self.source, self.source.n
        if n == 1:
            return np.zeros((1, 1))
        if not source.is_stored:
            listed = rows if source.row_list is None else source.row_list[rows]
            tile = job.empty((len(rows), len(columns)))
            core.cdist(job, source.array[listed], core.subset(job, source, columns), tile)
        elif source.array.ndim == 2:
            part = source.array[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            tile = part.astype(np.float64, order="C")
        else:
            starts = rows * (2 * n - rows - 3) // 2 - 1
            part = source.array.take(starts[:, None] + columns, mode="clip")
            tile = part.astype(np.float64, copy=False)
        return np.triu(tile, 1) if rows[0] == columns[0] else tile

    def times(self, vectors: Floats) -> Floats:
        """Multiply each row of `vectors`, which has shape (m, n)."""
        parts = [np.ascontiguousarray(vectors[:, block]) for block in self.blocks]

        def multiply_row_block(worker: _tasks.Worker, at: int) -> Floats:
            """Each tile above the diagonal serves for its mirror image too."""
            rows, sums = self.blocks[at], []
            own = np.zeros_like(parts[at])
            with worker.job() as job, np.errstate(all="ignore"):
                for columns, part in zip(self.blocks[at:], parts[at:], strict=True):
                    tile = self._tile(job, rows, columns)
                    if self.exponent:
                        np.ldexp(tile, -self.exponent, out=tile)
                    np.square(tile, out=tile)
                    own += products(job, part, tile)
                    sums.append(products(job, parts[at], tile.T))
                    job.advance(0)
                sums[0] += own
            return np.hstack(sums)

        total = np.zeros_like(vectors)
        places = range(len(self.blocks))
        with (
            _tasks.results(self.job, multiply_row_block, places, self.n_threads) as found,
            np.errstate(all="ignore"),
        ):
            for rows, sums in zip(self.blocks, found, strict=True):
                total[:, rows[0] :] += sums
        if not np.isfinite(total).all():
            core.validate(self.job, self.source)  # which names the pair
            raise ValueError("the squared distances overflow; scale the data down")
        return total
