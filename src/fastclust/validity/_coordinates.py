"""Principal coordinates, or classical scaling (Gower 1966).

They are the leading eigenvectors of B = -J D² J / 2, where J centres. Block Lanczos finds those
from about ten products with B, each one pass over the pairs, so B is never stored. Under
Euclidean distance they are the principal components, and need no distances at all.

Products are the core's and not BLAS's, so that the bits do not depend on the threads.
"""

import math
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastclust._bindings import core
from fastclust._types import Data, Floats, Metric, Progress
from fastclust.distance import _source
from fastclust.distance._moments import eigh, products
from fastclust.validity._squares import SquaredDistances

_MAX_DIRECT = 1000  # rows or columns, up to which Euclidean points are decomposed directly
_EXTRA_VECTORS = 14  # in a block, beyond those wanted; they cost less than more passes would
_MAX_BLOCKS, _KEPT_BLOCKS = 12, 4  # in the basis before and after a restart
_MAX_PASSES = 1000
_TOLERANCE = 1e-9  # of a residual, relative to the largest eigenvalue
_NEGLIGIBLE = 1e-13  # an eigenvalue under this share of the largest is rounding
_MAX_STORED_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class PrincipalCoordinates:
    """Points whose Euclidean distances approximate the given ones.

    Attributes
    ----------
    coordinates : ndarray of shape (n, n_components)
        Centred, and signed so that the first row is not positive. An axis whose eigenvalue is
        not positive is all zeros.
    explained : ndarray of shape (n_components,)
        Each axis's eigenvalue over the sum of all n. Distances that are not Euclidean have
        negative eigenvalues too, so the shares can then add up to more than 1.
    """

    coordinates: Floats
    explained: Floats


class Axes(NamedTuple):
    coordinates: Floats  # in units of 2**exponent
    explained: Floats
    exponent: int


def euclidean_points(distances: _source.Distances) -> Floats | None:
    """Return dense points whose plain Euclidean distances are these, if the metric has them."""
    measure, rows = distances.measure, distances.source.array
    if measure is None or measure.formula != "euclidean" or measure.omit:
        return None
    if not isinstance(rows, np.ndarray) or not rows.size:
        return None
    if measure.weights is not None:
        with np.errstate(all="ignore"):
            rows = (rows - rows[0]) * np.sqrt(measure.weights)
    return rows if math.isfinite(rows.min()) and math.isfinite(rows.max()) else None


def _axes(scores: Floats, values: Floats, trace: float, count: int, exponent: int) -> Axes:
    """Pad to `count` axes, and clear those that are only rounding."""
    real = int(np.count_nonzero(values > _NEGLIGIBLE * values.max(initial=0)))
    coordinates, explained = np.zeros((len(scores), count)), np.zeros(count)
    coordinates[:, :real] = scores[:, :real] * np.where(scores[0, :real] > 0, -1, 1)
    explained[:real] = values[:real] / trace
    return Axes(coordinates, explained, exponent)


def principal_components(job: core.Job, points: Floats, count: int) -> Axes:
    n, d = points.shape
    job.require(8.0 * (2 * n * d + 3 * min(n, d) ** 2 + 2 * n * count))
    with np.errstate(under="ignore"):
        centred = points / 2 - points[0] / 2  # halves cannot overflow
        exponent = math.frexp(max(centred.max(), -centred.min()))[1]
        np.ldexp(centred, -exponent, out=centred)
    centred -= centred.mean(axis=0)
    lines = np.ascontiguousarray(centred.T if n >= d else centred)
    gram = products(job, lines, lines)
    values, vectors = eigh(gram)
    values, vectors = np.maximum(values[::-1][:count], 0), vectors[:, ::-1][:, :count]
    scores = products(job, centred, vectors.T) if n >= d else vectors * np.sqrt(values)
    return _axes(scores, values, gram.trace(), count, exponent + 1)


def _combine(job: core.Job, coefficients: Floats, vectors: Floats) -> Floats:
    return products(job, coefficients, vectors.T)


def _new_directions(job: core.Job, block: Floats, basis: Floats) -> Floats:
    """Return orthonormal rows that span what the block adds to an orthonormal basis."""
    for _ in range(2):  # the second round removes the rounding errors of the first
        block = block - _combine(job, products(job, block, basis), basis)
        values, vectors = eigh(products(job, block, block))
        kept = values > 1e-12 * values.max(initial=0)
        block = _combine(job, (vectors[:, kept] / np.sqrt(values[kept])).T, block)
    return block


def _lanczos(job: core.Job, squares: SquaredDistances, count: int) -> Axes:
    """Vectors are rows. The basis starts with the constant one, which B maps to zero."""
    n, size = squares.source.n, count + _EXTRA_VECTORS
    job.require(8.0 * 4 * n * min(n, _MAX_BLOCKS * size))
    constant = np.full((1, n), n**-0.5)
    start = np.random.RandomState(0).standard_normal((size, n))
    if n <= 2 * _MAX_BLOCKS * size:  # then one pass can take the whole space
        start = np.eye(n)[1:]
    block = _new_directions(job, start, constant)
    images = squares.times(np.vstack([constant, block]))
    trace = images[0].sum() * n**-0.5 / 2
    images = (images.mean(axis=1, keepdims=True) - images)[1:] / 2
    basis = block
    for _ in range(_MAX_PASSES):
        projected = products(job, basis, images)
        values, vectors = eigh((projected + projected.T) / 2)
        values, vectors = values[::-1], vectors.T[::-1]
        ritz = _combine(job, vectors[:size], basis)
        residuals = _combine(job, vectors[:size], images) - values[:size, None] * ritz
        norms = np.sqrt(np.square(residuals).sum(axis=1))
        is_open = norms > _TOLERANCE * abs(values).max()
        if not is_open[:count].any():
            scores = ritz[:count].T * np.sqrt(np.maximum(values[:count], 0))
            return _axes(scores, values[:count], trace, count, squares.exponent)
        if len(basis) >= _MAX_BLOCKS * size:
            best = vectors[: _KEPT_BLOCKS * size]
            basis, images = _combine(job, best, basis), _combine(job, best, images)
        directions = residuals[is_open] / norms[is_open, None]
        block = _new_directions(job, directions, np.vstack([constant, basis]))
        image = squares.times(block)
        image = (image.mean(axis=1, keepdims=True) - image) / 2
        # B is symmetric, so this can fail only if the two passes saw different distances.
        skew = products(job, image, ritz) - products(job, block, residuals)
        if abs(skew).max(initial=0) > _TOLERANCE * abs(values).max():
            raise ValueError("the input changed during the call; pass a copy")
        basis, images = np.vstack([basis, block]), np.vstack([images, image])
    raise ValueError(f"the first {count} axes are too nearly tied with the next to be found")


def principal_axes(
    job: core.Job, distances: _source.Distances, count: int, n_threads: int | None
) -> Axes:
    source = distances.source
    if source.n == 0:
        raise ValueError("there are no rows to place")
    points = euclidean_points(distances)
    if points is not None and min(points.shape) <= _MAX_DIRECT:
        return principal_components(job, points, count)
    if source.n == 1:
        return Axes(np.zeros((1, count)), np.zeros(count), 0)
    source = core.stored_if_cheaper(job, source, reads=2, budget=_MAX_STORED_BYTES)
    return _lanczos(job, SquaredDistances(job, source, n_threads), count)


def principal_coordinates(
    y: Data,
    n_components: int = 2,
    metric: Metric | None = None,
    *,
    n_threads: int | None = None,
    progress: Progress = False,
    **metric_kw: Any,
) -> PrincipalCoordinates:
    """Place the rows in a few dimensions, so as to keep their distances, as R's ``cmdscale`` does.

    Under Euclidean distance these are the principal components. Under any other it takes about
    ten passes over the pairs, and no square matrix.

    Parameters
    ----------
    y : array or frame
        A condensed vector, observations of shape (n, d), or a square matrix with
        ``metric="precomputed"``.
    n_components : int
    metric : str or callable, optional
        As in `pdist`; Euclidean by default.
    n_threads, progress, **metric_kw
        As in `pdist`.

    Returns
    -------
    PrincipalCoordinates
    """
    if isinstance(n_components, str):
        raise TypeError(f"n_components must be an integer; pass metric={n_components!r}")
    count = operator.index(n_components)
    with core.Job(n_threads, progress) as job:
        distances = _source.read(job, y, metric, metric_kw)
        if not 1 <= count <= distances.source.n:
            raise ValueError(
                f"n_components must be between 1 and the {distances.source.n} rows, not {count}"
            )
        axes = principal_axes(job, distances, count, n_threads)
    with np.errstate(over="ignore", under="ignore"):
        coordinates = np.ldexp(axes.coordinates, axes.exponent)
    if not np.isfinite(coordinates).all():
        raise ValueError("the coordinates overflow; scale the data down")
    return PrincipalCoordinates(coordinates, axes.explained)
