"""The k-means driver, for rows that are in memory or spread over a cluster of machines."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from fastclust import _calls
from fastclust._bindings import core
from fastclust._types import Array, Floats, Indices
from fastclust.partition import _dataset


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


class Scale(NamedTuple):
    """How the rows are read: times 2 ** `exponent`, with weights times 2 ** `weight_exponent`."""

    exponent: int
    weight_exponent: int
    spherical: bool
    grid: Grid
    variance: float  # the mean of the columns'


class FarRows(NamedTuple):
    """Rows with weight that are away from their centres: the farthest first, then by row."""

    distances: Floats  # squared
    rows: Floats
    weights: Floats
    labels: Indices


NO_FAR_ROWS = FarRows(np.empty(0), np.empty(0), np.empty(0), np.empty(0, np.int64))


class Assigner(Protocol):
    """Assigns all rows to their nearest centres."""

    def totals(self, centres: Floats) -> Floats:
        """Return the clusters' totals, which hold until the next call."""

    def far_rows(self, centres: Floats, count: int) -> FarRows:
        """Return up to `count` rows, for the centres last given to `totals`."""

    def measure(self, centres: Floats) -> tuple[Array, float]:
        """Return the labels or the clusters' sizes, and the inertia, for those centres."""


class Problem(Protocol):
    scale: Scale

    def assigner(self, job: core.Job, k: int) -> Assigner: ...


class LocalAssigner(NamedTuple):
    job: core.Job
    lloyd: core.Lloyd
    data: core.Dataset

    def totals(self, centres: Floats) -> Floats:
        self.lloyd.step(self.job, self.data, centres)
        return self.lloyd.totals

    def measure(self, centres: Floats) -> tuple[Indices, float]:
        return self.lloyd.measure(self.job, self.data, centres)

    def far_rows(self, centres: Floats, count: int) -> FarRows:
        distances, weights = self.job.empty((len(self.data.rows),)), self.data.weights
        labels, _ = self.lloyd.measure(self.job, self.data, centres, distances)
        if weights is not None:
            distances[weights == 0] = 0
        count = min(count, len(distances))
        threshold = np.partition(distances, -count)[-count]
        far = np.flatnonzero((distances >= threshold) & (distances > 0))
        far = far[np.argsort(-distances[far], kind="stable")[:count]]
        weights = np.ones(len(far)) if weights is None else weights[far]
        return FarRows(distances[far], self.data.take(self.job, far), weights, labels[far])


class Run(NamedTuple):
    centres: Floats
    members: Array  # the labels, or the clusters' sizes
    inertia: float
    n_iter: int
    converged: bool
    n_empty: int


def _refilled_means(
    job: core.Job, scale: Scale, totals: Floats, centres: Floats, far: FarRows, empty: list[int]
) -> Floats:
    """Return the means after moving each far row into an empty cluster."""
    totals, origins = np.require(totals, requirements="W"), far.labels.tolist()
    core.transfer_rows(scale.grid, far.rows, far.weights, origins, empty, totals)
    means = core.cluster_means(job, scale.grid, totals, centres, scale.spherical)[0]
    # The assigner needs its totals back. Sums are exact, so this restores them.
    core.transfer_rows(scale.grid, far.rows, far.weights, empty, origins, totals)
    means[empty] = far.rows
    return means


def _iterate(
    job: core.Job, assigner: Assigner, scale: Scale, centres: Floats, max_iter: int, tol: float
) -> tuple[Run, Floats]:
    """Run Lloyd's algorithm from one start. Return the run, and its clusters' totals."""
    tolerance = tol * scale.variance
    if scale.spherical:  # scaling to length 1 rounds, which could keep parallel rows moving
        tolerance = max(tolerance, len(centres) * 2.0**-100)
    n_iter, late_refills, converged = 0, 0, False
    while True:
        totals = assigner.totals(centres)
        means, shift, empty = core.cluster_means(
            job, scale.grid, totals, centres, scale.spherical
        )
        far = assigner.far_rows(centres, len(empty)) if empty else NO_FAR_ROWS
        refilled = empty[: len(far.rows)]
        if not refilled and (converged or n_iter == max_iter):
            break
        if n_iter == max_iter:  # no more means, but no cluster may be left empty
            late_refills += 1
            if late_refills > len(centres):  # each pins a centre to a row, so K must suffice
                raise ValueError("the input changed during the call; pass a copy")
            centres, converged = centres.copy(), False
            centres[refilled] = far.rows
            continue
        n_iter += 1
        job.advance(1)
        if refilled:
            means = _refilled_means(job, scale, totals, centres, far, refilled)
        elif empty:  # every row is on its centre, so the spare centres repeat the first in use
            means = centres.copy()
            means[empty] = centres[min(set(range(len(empty) + 1)).difference(empty))]
        if empty:
            shift = float(np.square(means - centres).sum())
        converged = shift <= tolerance or bool(empty and not refilled)
        if shift == 0 and not refilled and (means == centres).all():
            break
        centres = means
    job.advance(max_iter - n_iter)
    return Run(centres, *assigner.measure(centres), n_iter, converged, len(empty)), totals


def _true_inertia(inertia: float, scale: Scale) -> float:
    """Undo the scaling. Between unit vectors, the cosine distance is half the squared one."""
    try:
        return math.ldexp(
            inertia, -2 * scale.exponent - scale.weight_exponent - scale.spherical
        )
    except OverflowError:
        return math.inf


def best_run(
    job: core.Job,
    problem: Problem,
    starts: Iterable[Floats],
    count: int,
    max_iter: int,
    tol: float,
) -> Run:
    """Run from each of `count` scaled starts, and return the best, in the data's own units.

    As in scikit-learn, a run that finds the best one's clusters again does not replace it. The
    totals are exact, so the same clusters have the same totals, whatever their order.
    """
    job.expect(count * max_iter)
    best, best_clusters, scale = None, None, problem.scale
    for centres in starts:
        assigner = problem.assigner(job, len(centres))
        run, totals = _iterate(job, assigner, scale, centres, max_iter, tol)
        if best is None or run.inertia < best.inertia:
            clusters = sorted(hash(total.tobytes()) for total in totals) if count > 1 else []
            if clusters != best_clusters:
                best, best_clusters = run, clusters
        del assigner, run, totals  # before the next start takes its memory
    assert best is not None
    if best.n_empty:
        k = len(best.centres)
        _calls.warn(
            f"only {k - best.n_empty} points are distinct, so some of the {k} clusters are empty"
        )
    centres = _dataset.scaled(best.centres, -scale.exponent)
    return Run(centres, best.members, _true_inertia(best.inertia, scale), *best[3:])
