"""Fits a metric once to whole Dask arrays, so that no block estimates anything by itself."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import dask
import dask.array as da
import numpy as np

from fastclust import _containers, _input, _scaling
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Metric
from fastclust.distance import _gower, _metrics, _moments, _pairwise, _source
from fastclust.distance._measure import Measure
from fastclust.distributed._blocks import Blocks, DaskArray, counting_from, gather, task

_SPREADS = {"seuclidean": "V", "mahalanobis": "VI"}  # keywords that are otherwise estimated


@dataclass(frozen=True)
class BuiltIn:
    measure: Measure
    nan_policy: str
    unit: Floats | None = None  # powers of two that divide the columns first

    def _over(self, rows: Floats) -> core.Source:
        if self.measure.weights is not None:  # arrays off the network may be unaligned
            self.measure.weights = np.require(self.measure.weights, requirements="A")
        return self.measure.over(rows)

    def encode(self, job: core.Job, block: Array) -> Array:
        block = _input.real_matrix(block)
        if self.nan_policy == "raise":
            _metrics.apply_nan_policy("raise", [block], [block])
        rows: Array = self.measure.encode(
            job, block if self.unit is None else block / self.unit
        )
        return rows

    def between(self, job: core.Job, rows: Array, others: Array, out: Array) -> None:
        core.cdist(job, rows, self._over(others), out)

    def propagate_nan(self, block: Array, out: Array, rows: Any = slice(None)) -> None:
        if self.measure.is_blind_to_nan:
            _metrics.propagate_nan(self.measure, _input.real_matrix(block[rows]), out)

    def within(self, job: core.Job, block: Array) -> _source.Distances:
        if _metrics.overlooked_rows(self.measure, block) is not None:
            _input.require_finite(np.where(np.isnan(block), np.nan, 0), block)
        return _source.Distances(
            self._over(self.encode(job, block)), False, self.measure, block
        )


@dataclass(frozen=True)
class UsersOwn:
    function: Callable[..., float]
    keywords: dict[str, Any]

    def encode(self, _job: core.Job, block: Array) -> Array:
        return block

    def between(self, _job: core.Job, rows: Array, others: Array, out: Array) -> None:
        _pairwise.cdist(rows, others, self.function, out=out, dtype=out.dtype, **self.keywords)

    def propagate_nan(self, block: Array, out: Array, rows: Any = None) -> None:
        """The function itself says what a missing value means."""

    def within(self, job: core.Job, block: Array) -> _source.Distances:
        return _source.from_observations(job, block, self.function, self.keywords)


# `between` takes encoded rows.
BlockMeasure: TypeAlias = BuiltIn | UsersOwn


def _distinct(columns: list[Array]) -> list[Array]:
    return [np.unique(column) for column in columns]


def _landmarks_of(block: Array, span: slice, is_numeric: list[bool]) -> list[Array]:
    columns = _input.real_matrix(block).T
    if columns.dtype.kind not in "iu":  # integers keep all their bits
        columns = columns.astype(np.float64)
    if np.isinf(columns[is_numeric]).any():
        with counting_from(span):
            _input.require_finite(np.where(np.isinf(block) & is_numeric, block, 0), block)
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
    kinds = _gower.read_kinds(kinds, range(X.shape[1]))
    is_numeric = [kind in (None, "numeric") for kind in kinds]
    columns = gather(_joined, [task(_landmarks_of, *side, is_numeric) for side in Blocks(X)])
    return np.stack([np.resize(column, max(map(len, columns))) for column in columns], axis=1)


def _has_huge_integers(X: DaskArray) -> bool:
    """Whether floats might run some of them together."""
    is_wide = X.dtype.kind in "iu" and X.dtype.itemsize == 8
    return is_wide and bool((abs(X.astype(np.float64)) >= 2**53).any().compute())


def _least(X: DaskArray) -> Floats:
    """A point to measure from, which keeps far-off data's digits, and a constant's 0."""
    return np.asarray(da.where(da.isfinite(X), X, np.inf).min(axis=0).compute(), np.float64)


def _deviations(X: DaskArray, skip_nan: bool) -> tuple[Floats, Floats, DaskArray] | None:
    """Return units in which squares fit, and in those the means and the deviations from them.

    None if a value is not finite, so that there is no spread.
    """
    X = X.astype(np.float64)
    low, high = dask.compute(
        *((da.nanmin(X, 0), da.nanmax(X, 0)) if skip_nan else (X.min(0), X.max(0)))
    )
    if not np.isfinite([low, high]).all():
        return None
    unit = _scaling.unit_of(np.maximum(-low, high))
    shifted = X / unit - low / unit
    offset = da.nanmean(shifted, axis=0).compute()
    return unit, low / unit + offset, shifted - offset


def _estimate(name: str, X: DaskArray, keywords: dict[str, Any]) -> BuiltIn:
    """Fit seuclidean or mahalanobis to the spread of all the rows."""
    policy, ddof = keywords.get("nan_policy", "propagate"), keywords.get("ddof", 1)
    if (moments := _deviations(X, policy == "omit")) is None:
        return BuiltIn(Measure("euclidean", np.full(X.shape[1], np.nan)), policy)
    unit, centre, deviations = moments
    if name == "mahalanobis":
        root = _moments.inverse_root(
            (deviations.T @ deviations).compute() / (len(X) - ddof), None
        )
        return BuiltIn(
            Measure("euclidean", None, _moments.Projection(centre, 1.0, root)), policy, unit
        )
    squares, counts = dask.compute(da.nansum(deviations**2, 0), (~da.isnan(X)).sum(0))
    _moments.require_spread(squares, None)
    variances = squares / (counts - ddof)
    return BuiltIn(_fit_to(name, centre[None], {**keywords, "V": variances}), policy, unit)


def _fit_to(name: str, rows: Array, keywords: dict[str, Any]) -> Measure:
    """Fit the metric to a few rows that stand in for all."""
    if keywords.get("nan_policy") == "omit":
        rows = rows.astype(object) if rows.dtype.kind in "iu" else rows
        rows = np.concatenate([rows, np.full((1, rows.shape[1]), np.nan)])
    with core.Job(1) as job:
        return _metrics.fit(job, name, (rows,), keywords, warn=False)[0]


def _by_position(keywords: dict[str, Any], names: list[Hashable] | None) -> dict[str, Any]:
    """Blocks have no column names."""
    if not names:
        return keywords
    defaults = {"w": 1.0, "V": np.nan, "kinds": None, "ranges": None}
    ordered = dict(keywords)
    for key, value in keywords.items():
        if key == "VI":
            ordered[key] = _input.square_by_column(value, names)
        elif key in defaults and (isinstance(value, Mapping) or _containers.is_pandas(value)):
            ordered[key] = _input.by_column(value, names, defaults[key], key)
    return ordered


def fit(
    metric: Metric | None, data: Data, arrays: list[DaskArray], keywords: dict[str, Any]
) -> BlockMeasure:
    """Fit the metric to the arrays together. The first was made from `data`."""
    _metrics.require_same_width(arrays[0], arrays[-1])
    metric = "euclidean" if metric is None else metric
    if callable(metric) and callable(metric := _metrics.prefer_name(metric, keywords)):
        return UsersOwn(metric, keywords)
    name, keywords = (
        _metrics.look_up(metric).name,
        _by_position(keywords, _containers.column_names(data)),
    )
    X, policy = da.concatenate(arrays), keywords.get("nan_policy", "propagate")
    _input.check_ddof(keywords.get("ddof", 1))
    n, d = X.shape
    stand_in = np.full((1, d), 0.5)
    if name in _SPREADS and keywords.get(_SPREADS[name]) is None:
        if n <= max(d + 1, keywords.get("ddof", 1)):  # few, and maybe too few
            with core.Job(1) as job:
                return BuiltIn(_metrics.fit(job, name, (X.compute(),), keywords)[0], policy)
        spread = np.eye(d) if name == "mahalanobis" else np.ones(d)
        _fit_to(name, stand_in, {**keywords, _SPREADS[name]: spread})  # to check the keywords
        return _estimate(name, X, keywords)
    if n and name in _SPREADS:
        stand_in = np.nan_to_num(_least(X), posinf=0)[None]
    elif n and name == "gower":
        stand_in = _landmarks(X, keywords.get("kinds"))
    elif n and _metrics.look_up(name).matches_names and _has_huge_integers(X):
        stand_in = _landmarks(X, ["nominal"] * d)
    return BuiltIn(_fit_to(name, stand_in, keywords), policy)
