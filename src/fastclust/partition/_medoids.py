"""The k-medoids problem on a source of distances, and the core's two searches."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastclust._bindings import core
from fastclust._types import Floats, Indices

_MAX_SUMS = 1 << 25  # swap costs that PAM keeps from one swap to the next: 256 MB
_MAX_STORED_BYTES = 1 << 30
_READS = 15  # of each distance, counting what a search reads again after its moves


def source_for(job: core.Job, source: core.Source) -> core.Source:
    """Store the distances, if a search is quicker that way."""
    return core.stored_if_cheaper(job, source, reads=_READS, budget=_MAX_STORED_BYTES)


def overflow_error() -> ValueError:
    return ValueError("the sum of the distances overflows; scale the data down")


class Solution(NamedTuple):
    medoids: Indices
    labels: Indices
    distances: Floats  # of each row from its medoid
    loss: float


@dataclass(frozen=True)
class Problem:
    source: core.Source
    k: int
    candidates: Indices  # at least k rows, ascending
    weights: Floats | None = None
    row_numbers: Indices | None = None  # for errors, if the source is a sample of the user's

    def pam(self, job: core.Job) -> Indices:
        return self._search(job, self.candidates, start=None)

    def fasterpam(
        self, job: core.Job, random: np.random.RandomState, start: Indices | None = None
    ) -> Indices:
        """Swap eagerly, from the given medoids or else from random ones."""
        if self.k == 1:  # which BUILD solves exactly
            return self.pam(job)
        drawn, order = core.random_start(job, random, self.candidates, self.k)
        return self._search(job, order, drawn if start is None else start)

    def _search(self, job: core.Job, order: Indices, start: Indices | None) -> Indices:
        medoids = core.pam(
            job,
            self.source,
            self.k,
            order,
            weights=self.weights,
            start=start,
            max_sums=_MAX_SUMS,
            row_numbers=self.row_numbers,
        )
        if medoids is None:
            raise overflow_error()
        return medoids

    def solution(self, job: core.Job, medoids: Indices) -> Solution:
        labels, distances = core.label_by_medoids(job, self.source, medoids)
        with np.errstate(over="ignore", under="ignore"):
            terms = distances if self.weights is None else self.weights * distances
            loss = float(terms.cumsum()[-1])  # in row order, as the search adds them
        if not math.isfinite(loss):
            raise overflow_error()
        return Solution(medoids, labels, distances, loss)
