"""The arguments that both density methods take."""

import operator
from typing import Any

import numpy as np

from fastclust import _plan, _square
from fastclust._bindings import core
from fastclust._types import Array, Data, Metric
from fastclust.distance import _source
from fastclust.hierarchy._linkage import require_rows


def count(value: Any, name: str, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return number


def require_samples(min_samples: int, n: int, note: str = "") -> None:
    if n == 0:
        raise ValueError("y is empty, so there is nothing to cluster")
    if min_samples > n:
        raise ValueError(
            f"min_samples is {min_samples}{note}, but there are only {n} rows, so none could "
            f"be dense; pass min_samples={n} or less"
        )


def refuse_negative(distances: Array) -> None:
    """Those that are only noise may stay: they act as 0."""
    least = distances.min(initial=0)
    if least < 0 and -least > _square.NOISE * distances.max(
        initial=0, where=distances < np.inf
    ):
        raise ValueError(
            f"distances must not be negative, but one is {least}; if these are similarities, "
            "subtract them from the greatest"
        )


def read(
    job: core.Job, y: Data, metric: Metric | None, keywords: dict[str, Any]
) -> _source.Distances:
    distances = _source.read(job, y, metric, keywords)
    require_rows(distances)
    if distances.source.is_stored:
        refuse_negative(distances.source.array)
    return distances


def index_request(source: core.Source, expected: int, queries: Any = None) -> core.IndexRequest:
    expected = min(max(expected, 1), source.n)
    return core.IndexRequest(source, queries, expected=expected, kind=_plan.forced_index)
