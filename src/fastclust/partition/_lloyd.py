"""Lloyd's iterations, over rows that are in memory or spread over a cluster of machines."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from fastclust._bindings import core
from fastclust._types import Array, Floats, Indices


class Grid(NamedTuple):
    """How the core splits values so that their sums are exact."""

    top: float
    bits: int
    levels: int


def grid_for(n: int, smallest: float, largest: float, digits: int, lightest: float) -> Grid:
    """Cover every bit of n values of these magnitudes, times weights from `lightest` to 1.

    `lightest` is 0 if there are no weights.
    """
    top = math.frexp(largest)[1]
    bottom = math.frexp(min(smallest, largest))[1] - digits
    if lightest:
        bottom += math.frexp(lightest)[1] - 53
    bits = 51 - n.bit_length()
    return Grid(math.ldexp(1, top), bits, -((max(bottom, -1074) - top) // bits))


class Strays(NamedTuple):
    """Rows with weight that are away from their centres: the farthest first, then by row."""

    gaps: Floats
    rows: Floats
    weights: Floats
    labels: Indices


NO_STRAYS = Strays(np.empty(0), np.empty(0), np.empty(0), np.empty(0, np.int64))


class Assigner(Protocol):
    """Assigns all rows to their nearest centres."""

    def totals(self, centres: Floats) -> Floats:
        """Return the clusters' totals, which hold until the next call."""

    def strays(self, centres: Floats, count: int) -> Strays:
        """Return up to `count` rows, for the centres last given to `totals`."""


class Local:
    """An Assigner of rows in memory."""

    __slots__ = ("job", "lloyd", "rows", "weights")

    def __init__(
        self, job: core.Job, lloyd: core.Lloyd, rows: Array, weights: Floats | None
    ) -> None:
        self.job, self.lloyd, self.rows, self.weights = job, lloyd, rows, weights

    def totals(self, centres: Floats) -> Floats:
        self.lloyd.step(self.job, self.rows, self.weights, centres)
        return self.lloyd.totals

    def measure(self, centres: Floats, gaps: Floats | None = None) -> tuple[Indices, float]:
        return self.lloyd.measure(self.job, self.rows, self.weights, centres, gaps)

    def strays(self, centres: Floats, count: int) -> Strays:
        gaps = self.job.empty((len(self.rows),))
        labels, _ = self.measure(centres, gaps)
        if self.weights is not None:
            gaps[self.weights == 0] = 0
        count = min(count, len(gaps))
        far = np.flatnonzero((gaps >= np.partition(gaps, -count)[-count]) & (gaps > 0))
        far = far[np.argsort(-gaps[far], kind="stable")[:count]]
        weights = np.ones(len(far)) if self.weights is None else self.weights[far]
        return Strays(gaps[far], self.rows[far].astype(np.float64), weights, labels[far])


class Run(NamedTuple):
    centres: Floats
    n_iter: int
    converged: bool
    n_empty: int


def _onto_sphere(job: core.Job, means: Floats, old: Floats) -> Floats:
    """A cluster whose rows cancel has no direction, and keeps its centre."""
    directions = core.unit_rows(job, means, None, False)
    stays = np.isnan(directions[:, 0]) | (means == old).all(axis=1)
    return np.where(stays[:, None], old, directions)


def iterate(
    job: core.Job,
    assigner: Assigner,
    grid: Grid,
    centres: Floats,
    max_iter: int,
    tolerance: float,
    spherical: bool,
) -> Run:
    """Assign and re-centre until the squared shift of the centres is within the tolerance.

    The assigner's last step is with the centres returned.
    """
    if spherical:  # scaling to length 1 rounds, which could keep parallel rows astir for ever
        tolerance = max(tolerance, len(centres) * 2.0**-100)
    n_iter, settled = 0, False
    while True:
        totals = assigner.totals(centres)
        means, shift, empty = core.cluster_means(job, grid, totals, centres)
        strays = assigner.strays(centres, len(empty)) if empty else NO_STRAYS
        refilled = empty[: len(strays.rows)]
        if not refilled and (settled or n_iter == max_iter):
            break
        if n_iter == max_iter:  # no more means, but no cluster may be left empty
            centres, settled = centres.copy(), False
            centres[refilled] = strays.rows
            continue
        n_iter += 1
        job.advance(1)
        if refilled:
            totals, origins = totals.copy(), strays.labels.tolist()
            core.transfer_rows(grid, strays.rows, strays.weights, origins, refilled, totals)
            means = core.cluster_means(job, grid, totals, centres)[0]
        if spherical:
            means = _onto_sphere(job, means, centres)
        if refilled:
            means[refilled] = strays.rows
        elif empty:  # every row is on its centre
            means = centres.copy()
            means[empty] = centres[min(set(range(len(empty) + 1)).difference(empty))]
        if spherical or empty:
            shift = float(np.square(means - centres).sum())
        settled = shift <= tolerance or bool(empty and not refilled)
        if shift == 0 and not refilled and (means == centres).all():
            break
        centres = means
    job.advance(max_iter - n_iter)
    return Run(centres, n_iter, settled, len(empty))
