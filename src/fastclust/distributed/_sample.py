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
from fastclust.partition import _lloyd, _sample


@dataclass(frozen=True)
class Reader:
    """Turns any block into the core's rows and weights, all scaled alike."""

    spherical: bool
    exponent: int = 0
    weight_exponent: int = 0

    def __call__(
        self, job: core.Job, block: Array, weights: Array | None
    ) -> tuple[Array, Floats | None]:
        rows = _sample.rows_of(job, _input.real_matrix(block), block, self.spherical)
        return _sample.scaled(rows, self.exponent), self.weights(weights)

    def weights(self, given: Array | None) -> Floats | None:
        return None if given is None else _sample.scaled_weights(given, self.weight_exponent)


def _survey(reader: Reader, block: Array, span: slice) -> _sample.Survey:
    with core.Job(1) as job, counting_from(span):
        return _sample.survey_of(job, reader(job, block, None)[0], block)


def _weight_range(weights: Array, span: slice) -> tuple[float, float]:
    with counting_from(span):
        values = _input.weight_vector(weights, len(weights), "sample_weight")
    return values.min(where=values > 0, initial=np.inf), values.max()


class Sample:
    """Surveys the blocks, in one pass unless their magnitude needs scaling."""

    def __init__(self, blocks: Blocks, sample_weight: Data, spherical: bool) -> None:
        self.blocks = blocks
        self.weights: list[Task | None] = [None] * len(blocks.parts)
        weight_exponent, lightest = self._weigh(sample_weight)
        self.reader = Reader(spherical, 0, weight_exponent)
        surveys = self._survey()
        largest = max(survey.largest for survey in surveys)
        if exponent := _sample.safe_exponent(largest):
            self.reader = Reader(spherical, exponent, weight_exponent)
            surveys = self._survey()
        smallest, largest, means, squares = map(np.array, zip(*surveys, strict=True))
        self.largest = float(largest.max())
        self.grid = _lloyd.grid_for(blocks.n, smallest.min(), self.largest, 53, lightest)
        shares = np.array(blocks.array.chunks[0]) / blocks.n
        between = shares @ (means - means[0] - shares @ (means - means[0])) ** 2
        self.variance = float(squares.sum() / blocks.n + between.sum()) / blocks.d

    def _survey(self) -> Any:
        return dask.compute(*(task(_survey, self.reader, *side) for side in self.blocks))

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
        exponent = _sample.weight_exponent(max(highs))
        return exponent, max(math.ldexp(min(lows), exponent), _sample.LIGHTEST)
