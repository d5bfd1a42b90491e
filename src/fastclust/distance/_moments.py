"""Means, spreads and whitening, with the same bits on any number of threads."""

import threading
from collections.abc import Hashable, Sequence

import numpy as np
import threadpoolctl

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Floats
from fastclust.distance import _encoders
from fastclust.distance._measure import Measure

_BLAS_LIMIT = threading.Lock()


def products(job: core.Job, rows: Array, columns: Array) -> Floats:
    """Return rows @ columns.T. Unlike under BLAS, equal rows give equal results."""
    out = job.empty((len(rows), len(columns)))
    source = Measure("dot").over(_input.native(job, columns))
    core.cdist(job, _input.native(job, rows), source, out)
    return out


def _eigh_on_one_thread(matrix: Floats) -> tuple[Floats, Floats]:
    with _BLAS_LIMIT, threadpoolctl.threadpool_limits(1, "blas"):
        return np.linalg.eigh(matrix)


def eigh(matrix: Floats) -> tuple[Floats, Floats]:
    if len(matrix) <= 48:  # too small for LAPACK to start threads
        return np.linalg.eigh(matrix)
    if len(matrix) <= 600:
        return _eigh_on_one_thread(matrix)
    # LAPACK cannot be interrupted, but waiting for it can. It then finishes unobserved.
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(1)
    future = executor.submit(_eigh_on_one_thread, matrix)
    executor.shutdown(wait=False)
    return future.result()


def centre_and_spread(job: core.Job, matrix: Array, ddof: float) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, ignoring NaN, at any magnitude."""
    statistics = core.column_statistics(job, _input.native(job, matrix), ddof)
    return statistics[3], statistics[4]


def _named(names: Sequence[Hashable] | None, columns: Array) -> list[Hashable]:
    return [k if names is None else names[k] for k in np.flatnonzero(columns).tolist()]


def require_spread(spread: Floats, names: Sequence[Hashable] | None) -> None:
    if np.count_nonzero(spread) < len(spread):
        raise ValueError(
            f"columns {_named(names, spread == 0)} are constant, so the covariance is singular; "
            "drop them"
        )


def inverse_root(covariance: Floats, names: Sequence[Hashable] | None) -> Floats:
    """Return W with W S W' = I: standardise, then apply the correlations' inverse root."""
    spread = np.sqrt(covariance.diagonal())
    require_spread(spread, names)
    values, vectors = eigh(covariance / spread / spread[:, None])
    null = values <= 1e-14 * values.sum()
    if null.any():
        involved = _named(names, np.abs(vectors[:, null]).max(axis=1) > 1e-6)
        raise ValueError(
            f"columns {involved} are collinear, so the covariance is singular; drop one of them"
        )
    scaled, root = vectors / np.sqrt(values), np.empty_like(covariance)
    for first in range(0, len(root), 16):  # in pieces, for Ctrl-C
        root[first : first + 16] = np.einsum("ik,jk->ij", scaled[first : first + 16], vectors)
    return root / spread


class Projection:
    """Maps x to W ((x - centre) / unit)."""

    def __init__(self, centre: Floats, unit: Floats | float, matrix: Floats) -> None:
        self.centre = centre
        self.unit = unit
        self.matrix = matrix

    def __call__(self, job: core.Job, rows: Array) -> Floats:
        return products(
            job, _encoders.standardised(self.centre, self.unit, job, rows), self.matrix
        )


def whitening(
    job: core.Job, matrix: Floats, ddof: float, names: Sequence[Hashable] | None
) -> Projection:
    n, d = matrix.shape
    if n <= max(d, ddof):
        raise ValueError(
            f"the number of observations ({n}) is too small, so the covariance is singular; "
            f"{d} columns need at least {int(max(d, ddof)) + 1}"
        )
    _input.reserve(matrix.size, 3)
    centre, spread = centre_and_spread(job, matrix, ddof)
    require_spread(spread, names)
    standard = np.ascontiguousarray(((matrix - centre) / spread).T)
    standard -= standard.mean(axis=1, keepdims=True)  # what rounding left of a far-off centre
    correlation = products(job, standard, standard) / (n - ddof)
    return Projection(centre, spread, inverse_root(correlation, names))
