"""The rows and weights that k-means clusters: read, checked, and scaled so that squares fit."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastclust import _input, _sparse
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats

Matrix: TypeAlias = Array | core.SparseRows

SAFE_EXPONENT = 400  # magnitudes within 2 to this power, or its inverse, square and add safely
FAR = 2.0**480  # from here, all points of a safe magnitude are equally distant in float64
LIGHTEST = 2.0**-400  # a weight below this share of the greatest counts as 0
BLOCK_VALUES = 1 << 20  # of rows that Python widens at a time

# The dtypes that the core reads as they are, by character, and the bits in their significands.
_DIGITS = {"d": 53, "f": 24, "e": 11, "B": 8, "b": 8}


class Moments(NamedTuple):
    smallest: float  # magnitude, leaving out zeros
    largest: float
    means: Floats
    squares: float  # the sum of squared deviations from them


def is_spherical(metric: str | None) -> bool:
    if metric not in (None, "euclidean", "cosine"):
        raise ValueError(
            f'metric must be "euclidean" or "cosine", not {metric!r}; pam takes any metric'
        )
    return metric == "cosine"


def matrix_of(X: Data) -> Matrix:
    return _sparse.rows(X) if _sparse.is_sparse(X) else _input.real_matrix(X)


def row_blocks(rows: Matrix) -> Iterator[slice]:
    step = max(1, BLOCK_VALUES * len(rows) // max(rows.size, 1))
    return (slice(first, first + step) for first in range(0, len(rows), step))


def require_usable(rows: Matrix, data: Data, spherical: bool, name: str = "X") -> None:
    """Raise an error if a value is not finite, or if a row needs a direction and has none."""
    if isinstance(rows, core.SparseRows):
        _sparse.require_finite(rows)
    else:
        _input.require_finite(rows, data)
    if not spherical:
        return
    filled = np.diff(rows.starts) if isinstance(rows, core.SparseRows) else rows.any(axis=1)
    if not filled.all():
        raise ValueError(
            f"row {filled.argmin()} of {name} is all zeros, so it has no direction under "
            'metric="cosine"'
        )


def directions(job: core.Job, matrix: Array, name: str) -> Floats:
    require_usable(matrix, matrix, True, name)
    return core.unit_rows(job, _input.native(job, matrix), None, False)


def unit_centres(job: core.Job, centres: Array, name: str) -> Floats:
    """Scale centres to length 1, unless they are so already: a fit's must keep their bits."""
    centres = _input.native(job, centres)
    with np.errstate(all="ignore"):
        is_scaled = (abs(np.einsum("ij,ij->i", centres, centres) - 1) < 1e-13).all()
    return centres if is_scaled else directions(job, centres, name)


def readable(job: core.Job, matrix: Matrix, spherical: bool) -> Matrix:
    """Return the rows in a form that the core reads; if they need a copy, a narrow one."""
    if matrix.shape[1] == 0:
        raise ValueError("k-means needs at least one column")
    if isinstance(matrix, core.SparseRows):
        if not spherical:
            return matrix
        require_usable(matrix, None, spherical)
        return core.unit_rows(job, matrix, None, False)
    if matrix.dtype.char in _DIGITS:
        return _input.contiguous(job, matrix, np.dtype(matrix.dtype.char))
    if matrix.dtype == bool:
        return _input.contiguous(job, matrix, np.dtype(np.uint8))
    dtype = _input.FLOAT32 if matrix.itemsize <= 2 else _input.FLOAT64
    return _input.contiguous(job, matrix, dtype)


def digits(rows: Matrix, spherical: bool) -> int:
    """Return how many significant bits a value can have as the core reads it."""
    return 53 if spherical or isinstance(rows, core.SparseRows) else _DIGITS[rows.dtype.char]


def magnitude(values: Array) -> float:
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def safe_exponent(largest: float) -> int:
    """Return a power of two to scale by, which changes no bit unless a square underflows."""
    exponent = math.frexp(largest)[1]
    return 0 if abs(exponent) <= SAFE_EXPONENT else SAFE_EXPONENT - exponent


def scaled(values: Array, exponent: int) -> Array:
    if exponent == 0:
        return values
    with np.errstate(under="ignore", over="ignore"):
        return np.asarray(np.ldexp(values, exponent, dtype=np.float64))


def within_reach(values: Array, exponent: int) -> Floats:
    """Scale values that had no say in the exponent."""
    return np.asarray(np.clip(scaled(values, exponent), -FAR, FAR, dtype=np.float64))


def scaled_rows(job: core.Job, rows: Matrix, exponent: int) -> Matrix:
    if exponent == 0:
        return rows
    job.require(8 * rows.size)
    if isinstance(rows, core.SparseRows):
        return rows.with_values(scaled(rows.values, exponent))
    return scaled(rows, exponent)


def moments_of(job: core.Job, rows: Matrix, data: Data, spherical: bool) -> Moments:
    moments = Moments(*core.column_moments(job, core.Dataset(rows, spherical=spherical)))
    if not math.isfinite(moments.squares):
        require_usable(rows, data, spherical)
    return moments


def weight_exponent(greatest: float) -> int:
    if greatest == 0:
        raise ValueError("sample_weight must contain at least one non-zero weight")
    return -math.frexp(greatest)[1]


def scaled_weights(weights: Array, exponent: int) -> Floats:
    values = scaled(np.ascontiguousarray(weights, np.float64), exponent)
    return np.where(values < LIGHTEST, 0, values)


class Weights(NamedTuple):
    values: Floats | None = None  # times 2 ** exponent, so that none exceeds 1
    exponent: int = 0
    lightest: float = 0  # leaving out zeros


def weight_vector(sample_weight: Any, n: int) -> Floats:
    """As in scikit-learn, one number may stand for all."""
    if np.asanyarray(sample_weight).ndim == 0:
        sample_weight = np.full(n, sample_weight)
    return _input.weight_vector(sample_weight, n, "sample_weight")


def read_weights(sample_weight: Any, n: int) -> Weights:
    if sample_weight is None:
        return Weights()
    values = weight_vector(sample_weight, n)
    exponent = weight_exponent(values.max())
    values = scaled_weights(values, exponent)
    return Weights(values, exponent, float(values.min(where=values > 0, initial=1)))
