"""The rows of a Dask array as k-means reads them."""

import math
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats
from fastclust.distributed._blocks import Blocks, Task, as_dask, counting_from, task
from fastclust.partition import _dataset, _lloyd


@dataclass(frozen=True)
class Reader:
    """Turns any block into the core's rows and weights, all scaled alike."""

    spherical: bool
    exponent: int = 0
    weight_exponent: int = 0
    largest: float = math.nan  # over all blocks, once they are checked

    def rows(self, job: core.Job, block: Array) -> _dataset.Matrix:
        rows = _dataset.readable(job, _input.real_matrix(block), self.spherical)
        return _dataset.scaled_rows(job, rows, self.exponent)

    def __call__(self, job: core.Job, block: Array, weights: Array | None) -> core.Dataset:
        return core.Dataset(
            self.rows(job, block), self.weights(weights), self.spherical, self.largest
        )

    def weights(self, given: Array | None) -> Floats | None:
        return None if given is None else _dataset.scaled_weights(given, self.weight_exponent)


def _moments(reader: Reader, block: Array, span: slice) -> _dataset.Moments:
    with core.Job(1) as job, counting_from(span):
        return _dataset.moments_of(job, reader.rows(job, block), block, reader.spherical)


def _weight_range(weights: Array, span: slice) -> tuple[float, float]:
    with counting_from(span):
        values = _input.weight_vector(weights, len(weights), "sample_weight")
    return values.min(where=values > 0, initial=np.inf), values.max()


class Dataset:
    """Checks the blocks, in one pass unless their magnitude needs scaling."""

    def __init__(self, blocks: Blocks, sample_weight: Data, spherical: bool) -> None:
        self.blocks = blocks
        self.weights: list[Task | None] = [None] * len(blocks.parts)
        weight_exponent, lightest = self._weigh(sample_weight)
        by_block = self._moments(Reader(spherical))
        exponent = _dataset.safe_exponent(max(moments.largest for moments in by_block))
        if exponent:
            by_block = self._moments(Reader(spherical, exponent))
        smallest, largest, means, squares = map(np.array, zip(*by_block, strict=True))
        self.reader = Reader(spherical, exponent, weight_exponent, float(largest.max()))
        grid = _lloyd.grid_for(blocks.n, smallest.min(), self.reader.largest, 53, lightest)
        shares = np.array(blocks.array.chunks[0]) / blocks.n
        between = shares @ (means - means[0] - shares @ (means - means[0])) ** 2
        variance = float(squares.sum() / blocks.n + between.sum()) / blocks.d
        self.scale = _lloyd.Scale(exponent, weight_exponent, spherical, grid, variance)

    def _moments(self, reader: Reader) -> Any:
        return dask.compute(*(task(_moments, reader, *side) for side in self.blocks))

    def _weigh(self, sample_weight: Data) -> tuple[int, float]:
        if sample_weight is None:
            return 0, 0
        weights, n = as_dask(sample_weight), self.blocks.n
        if weights.ndim == 0:
            weights = da.broadcast_to(weights, (n,), self.blocks.array.chunks[:1])
        if weights.shape == (n, 1):
            weights = weights[:, 0]
        if weights.shape != (n,):
            raise ValueError(f"sample_weight must have shape ({n},), not {weights.shape}")
        self.weights = weights.rechunk(self.blocks.array.chunks[:1]).to_delayed().tolist()
        sides = zip(self.weights, self.blocks.spans, strict=True)
        lows, highs = zip(*dask.compute(*(task(_weight_range, *s) for s in sides)), strict=True)
        exponent = _dataset.weight_exponent(max(highs))
        return exponent, max(math.ldexp(min(lows), exponent), _dataset.LIGHTEST)
