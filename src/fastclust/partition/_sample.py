"""The rows that k-means clusters: checked, surveyed, and scaled so that squares fit."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats

SAFE_EXPONENT = 400  # magnitudes within 2 to this power, or its inverse, square and add safely


class Survey(NamedTuple):
    smallest: float  # magnitude, leaving out zeros
    largest: float
    means: Floats
    squares: Floats  # each column's sum of squared deviations


class Sample(NamedTuple):
    rows: Array  # the data times 2 ** exponent, in float32 or float64
    exponent: int
    survey: Survey


def is_spherical(metric: str) -> bool:
    if metric not in ("euclidean", "cosine"):
        raise ValueError(
            f'k-means takes metric="euclidean" or "cosine", not {metric!r}; pam takes any metric'
        )
    return metric == "cosine"


def directions(job: core.Job, matrix: Array, data: Data, name: str = "X") -> Floats:
    rows = core.unit_rows(job, _input.native(job, matrix), None, False)
    if (undefined := np.isnan(rows[:, 0])).any() or not np.isfinite(rows.sum()):
        _input.require_finite(matrix, data)
        raise ValueError(
            f"row {undefined.argmax()} of {name} is all zeros, so it has no direction under "
            'metric="cosine"'
        )
    return rows


def safe_exponent(largest: float) -> int:
    """Return the power of two to scale by. That changes no result unless a square underflows."""
    exponent = math.frexp(largest)[1]
    return 0 if abs(exponent) <= SAFE_EXPONENT else SAFE_EXPONENT - exponent


def scaled(values: Array, exponent: int) -> Array:
    if exponent == 0:
        return values
    with np.errstate(under="ignore"):
        return np.asarray(np.ldexp(values, exponent, dtype=np.float64))


def read_sample(
    job: core.Job, matrix: Array, data: Data, spherical: bool, centres: Floats | None = None
) -> Sample:
    if matrix.shape[1] == 0:
        raise ValueError("k-means needs at least one column")
    if spherical:
        rows = directions(job, matrix, data)
    else:
        rows = _input.native(job, matrix, keep_float32=True)
    survey = Survey(*core.sample_moments(job, rows))
    if not math.isfinite(sum(survey.squares.tolist())):
        _input.require_finite(matrix, data)
    largest = survey.largest if centres is None else max(survey.largest, np.abs(centres).max())
    if exponent := safe_exponent(largest):
        job.require(8 * rows.size)
        rows = scaled(rows, exponent)
        survey = Survey(*core.sample_moments(job, rows))
    return Sample(rows, exponent, survey)


class Weights(NamedTuple):
    values: Floats | None = None  # times 2 ** exponent, so that none exceeds 1
    exponent: int = 0
    lightest: float = 0  # leaving out zeros


def read_weights(sample_weight: Any, n: int) -> Weights:
    if sample_weight is None:
        return Weights()
    if np.ndim(sample_weight) == 0:
        sample_weight = np.full(n, sample_weight)
    values = _input.weight_vector(sample_weight, n, "sample_weight")
    if not values.any():
        raise ValueError("sample_weight must contain at least one non-zero weight")
    exponent = -math.frexp(values.max())[1]
    values = scaled(values, exponent)
    values[values < 2.0**-500] = 0  # their products with the data could underflow
    return Weights(values, exponent, float(values.min(where=values > 0, initial=1)))
