"""The rows that k-means clusters: checked, surveyed, and scaled so that squares fit."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats

SAFE_EXPONENT = 400  # magnitudes within 2 to this power, or its inverse, square and add safely
FAR = 2.0**480  # from here, all points of a safe magnitude are equally distant in float64
LIGHTEST = 2.0**-400  # a weight below this share of the greatest counts as 0


class Survey(NamedTuple):
    smallest: float  # magnitude, leaving out zeros
    largest: float
    means: Floats
    squares: float  # the sum of squared deviations from them


class Sample(NamedTuple):
    rows: Array  # the data times 2 ** exponent, in float32 or float64
    exponent: int
    survey: Survey


def is_spherical(metric: str | None) -> bool:
    if metric not in (None, "euclidean", "cosine"):
        raise ValueError(
            f'metric must be "euclidean" or "cosine", not {metric!r}; pam takes any metric'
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


def rows_of(job: core.Job, matrix: Array, data: Data, spherical: bool) -> Array:
    if matrix.shape[1] == 0:
        raise ValueError("k-means needs at least one column")
    if spherical:
        return directions(job, matrix, data)
    return _input.native(job, matrix, keep_float32=True)


def survey_of(job: core.Job, rows: Array, data: Data) -> Survey:
    survey = Survey(*core.sample_moments(job, rows))
    if not math.isfinite(survey.squares):
        _input.require_finite(rows, data)
    return survey


def read_sample(job: core.Job, matrix: Array, data: Data, spherical: bool) -> Sample:
    rows = rows_of(job, matrix, data, spherical)
    survey = survey_of(job, rows, data)
    if exponent := safe_exponent(survey.largest):
        job.require(8 * rows.size)
        rows = scaled(rows, exponent)
        survey = survey_of(job, rows, data)
    return Sample(rows, exponent, survey)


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
