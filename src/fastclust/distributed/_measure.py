"""Fits a metric once to whole Dask arrays, so that no block estimates anything by itself."""

from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np

from fastclust import _input
from fastclust._bindings import core
from fastclust._types import Array, Floats
from fastclust.distance import _metrics, _moments
from fastclust.distance._measure import Measure
from fastclust.distributed._blocks import Blocks, DaskArray, gather, task


@dataclass(frozen=True)
class BlockMeasure:
    measure: Measure
    nan_policy: str

    def over(self, rows: Floats) -> core.Source:
        if self.measure.weights is not None:  # arrays off the network may be unaligned
            self.measure.weights = np.require(self.measure.weights, requirements="A")
        return self.measure.over(rows)

    def encode(self, job: core.Job, block: Array) -> Floats:
        matrix = _input.real_matrix(block)
        if self.nan_policy == "raise":
            _metrics.apply_nan_policy("raise", [matrix], [matrix])
        return self.measure.encode(job, matrix)


def _distinct(columns: list[Array]) -> list[Array]:
    return [np.unique(column) for column in columns]


def _landmarks_of(block: Array, is_numeric: list[bool]) -> list[Array]:
    columns = _input.real_matrix(block).T.astype(np.float64)
    return _distinct(
        [
            np.array([np.fmin.reduce(column), np.fmax.reduce(column)]) if numeric else column
            for column, numeric in zip(columns, is_numeric, strict=True)
        ]
    )


def _joined(parts: list[list[Array]]) -> list[Array]:
    return _distinct([np.concatenate(column) for column in zip(*parts, strict=True)])


def _landmarks(X: DaskArray, kinds: Any) -> Array:
    """Return a few rows with the same ranges and levels as all of them."""
    kinds = _input.by_column(kinds, range(X.shape[1]), None, "kinds")
    is_numeric = [kind in (None, "numeric") for kind in kinds]
    columns = gather(_joined, [task(_landmarks_of, part, is_numeric) for part, _ in Blocks(X)])
    return np.stack([np.resize(column, max(map(len, columns))) for column in columns], axis=1)


def _centred(X: DaskArray, skip_nan: bool) -> tuple[Floats, DaskArray]:
    """Measuring from the least values first keeps far-off data's digits, and a constant's 0."""
    X = X.astype(np.float64)
    low = (da.nanmin if skip_nan else da.min)(X, axis=0).compute()
    if not np.isfinite(low).all():
        return low, X
    offset = (da.nanmean if skip_nan else da.mean)(X - low, axis=0).compute()
    return low + offset, X - low - offset


def _undefined(X: DaskArray) -> Measure:
    """With no estimate of the spread, every distance is NaN."""
    return Measure("euclidean", np.full(X.shape[1], np.nan))


def _whitening(X: DaskArray, ddof: float) -> Measure:
    centre, deviations = _centred(X, skip_nan=False)
    if not np.isfinite(centre).all():
        return _undefined(X)
    covariance = (deviations.T @ deviations).compute() / max(len(X) - ddof, 1)
    root = _moments.inverse_root(covariance, None)
    return Measure("euclidean", None, _moments.Projection(centre, 1.0, root))


def _variances(X: DaskArray, ddof: float, skip_nan: bool) -> Floats:
    centre, deviations = _centred(X, skip_nan)
    if not np.isfinite(centre).all():
        return centre
    squares, counts = dask.compute(da.nansum(deviations**2, 0), (~da.isnan(X)).sum(0))
    _moments.require_spread(squares, None)
    return np.asarray(squares / (counts - ddof))


def fit(metric: str, arrays: list[DaskArray], keywords: dict[str, Any]) -> BlockMeasure:
    if callable(metric):
        raise TypeError("on Dask arrays, metric must be the name of a built-in metric")
    name, keywords = _metrics.look_up(metric).name, dict(keywords)
    _metrics.require_same_width(arrays[0], arrays[-1])
    X, policy = da.concatenate(arrays), keywords.get("nan_policy", "propagate")
    stand_in = np.full((1, X.shape[1]), 0.5)
    if len(X) and name == "gower":
        stand_in = _landmarks(X, keywords.get("kinds"))
    elif len(X) and name == "seuclidean" and keywords.get("V") is None:
        keywords["V"] = _variances(X, keywords.get("ddof", 1), policy == "omit")
        if not np.isfinite(keywords["V"]).all():
            return BlockMeasure(_undefined(X), policy)
    elif len(X) and name == "mahalanobis":
        stand_in = np.nan_to_num(X[:1].compute().astype(np.float64))  # the origin to work from
        if keywords.get("VI") is None:
            _metrics.look_up(name).check_keywords(
                dict.fromkeys(keywords.keys() - {"nan_policy"})
            )
            if policy in ("propagate", "raise"):
                return BlockMeasure(_whitening(X, keywords.get("ddof", 1)), policy)
    if policy == "omit":
        stand_in = np.concatenate([stand_in, np.full_like(stand_in[:1], np.nan)])
    with core.Job(1) as job:
        return BlockMeasure(_metrics.fit(job, name, (stand_in,), keywords)[0], policy)
