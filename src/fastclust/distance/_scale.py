"""Bringing columns to a common scale."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from fastclust import _calls, _containers, _input, _observations, _sparse, _table, _text
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats
from fastclust.distance import _moments, _sparse_moments
from fastclust.distance._measure import Rows, as_floats


def _require_numbers(rows: Rows, may_have_gaps: bool, names: Sequence[Hashable]) -> None:
    values = rows if isinstance(rows, np.ndarray) else rows.values
    faults = np.isinf(values) if may_have_gaps else ~np.isfinite(values)
    if not faults.any():
        return
    if isinstance(rows, np.ndarray):
        row, column = np.argwhere(faults)[0]
    else:
        row, column = _sparse.first_cell(rows, faults)
    raise ValueError(f"row {row}, column {names[column]!r} is {values[faults][0]}")


class _Rule(NamedTuple):
    by: str
    ddof: float
    center: bool


def _halves(
    job: core.Job, model: Rows, rule: _Rule, names: Sequence[Hashable]
) -> tuple[Array, Array]:
    """Return half of each column's origin and unit, since halves cannot overflow."""
    statistics: Sequence[Array] | Floats
    if isinstance(model, core.SparseRows):
        statistics = _sparse_moments.overall(model, rule.ddof)
    else:
        statistics = core.column_statistics(job, model, rule.ddof if rule.by == "std" else None)
    low, high, counts, *moments = statistics
    if np.isinf([low, high]).any():
        _require_numbers(model, True, names)
    low[counts == 0] = high[counts == 0] = np.nan
    if rule.by == "std":
        origin, unit = moments[0] / 2, moments[1] / 2
    elif rule.by == "range":
        origin, unit = low / 2, high / 2 - low / 2
    else:
        origin, unit = np.zeros_like(low), np.maximum(-low, high) / 2
    return origin if rule.center else np.zeros_like(low), np.where(unit > 0, unit, 0.5)


def _scaled(values: Array, model: Rows, rule: _Rule, names: Sequence[Hashable]) -> Floats:
    with core.Job() as job:
        rows = _input.native(job, values)
        model = rows if model is values else as_floats(job, model)
        if rule.by == "whiten":
            assert isinstance(model, np.ndarray)
            _require_numbers(rows, False, names)
            _require_numbers(model, False, names)
            whiten = _moments.whitening(job, model, rule.ddof, names)
            if not rule.center:
                whiten.centre = np.zeros(len(names))
            return whiten(job, rows)
        if model is not rows:
            _require_numbers(rows, True, names)
        origin, unit = _halves(job, model, rule, names)
        out = job.empty(rows.shape) if rows is values else rows
        return core.rescale(job, rows, origin, unit, out)


def _scaled_sparse(X: Data, rows: core.SparseRows, model: Rows, rule: _Rule) -> Any:
    names = range(rows.shape[1])
    _require_numbers(rows, True, names)
    with core.Job() as job:
        origin, unit = _halves(job, as_floats(job, model), rule, names)
    if origin.any():
        raise ValueError(
            f'by="{rule.by}" shifts the columns, which would make sparse rows dense; to divide '
            "only, which gives the same Euclidean and city-block distances, pass center=False"
        )
    matrix = _sparse.canonical(X).astype(np.float64, copy=False)
    with np.errstate(over="ignore", under="ignore"):
        matrix.data = matrix.data / 2 / unit[matrix.indices]
    return matrix


def _read(data: Data, rule: _Rule, name: str) -> Rows:
    if not _sparse.is_sparse(data):
        return _input.real_matrix(data)
    if rule.by == "whiten":
        raise ValueError(
            f"whitening mixes the columns, so it takes no sparse rows; pass {name}.toarray()"
        )
    return _sparse.rows(data)


def _with_columns(frame: Data, places: list[int], values: Floats) -> Data:
    if hasattr(frame, "isetitem"):  # pandas, whose names may repeat
        if len(places) == frame.shape[1]:  # far quicker than a column at a time
            whole = type(frame)(values, index=frame.index, columns=frame.columns, copy=False)
            return whole.__finalize__(frame)
        frame = frame.copy()
        for place, column in zip(places, values.T, strict=True):
            frame.isetitem(place, column)
        return frame
    import narwhals as nw

    wrapped = _containers.as_frame(frame)
    series = (
        nw.new_series(wrapped.columns[place], column, backend=wrapped.implementation)
        for place, column in zip(places, np.ascontiguousarray(values.T), strict=True)
    )
    return wrapped.with_columns(*(s.fill_nan(None) for s in series)).to_native()


@_calls.suggests_keywords
def scale(
    X: Data,
    by: Literal["std", "range", "max", "whiten"] = "std",
    *,
    ddof: float = 1,
    center: bool = True,
    like: Data = None,
) -> Data:
    """Bring numeric columns to a common scale.

    Missing values stay missing, and a constant column is shifted but not divided.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n, d)
    by : {"std", "range", "max", "whiten"}
        To mean 0 and standard deviation 1; onto [0, 1]; by the largest absolute value; or to the
        identity covariance, where Euclidean distance is Mahalanobis distance.
    ddof : int
        Variances are divided by n - ddof.
    center : bool
        False only divides, so that zeros stay zeros. Sparse rows need that, unless no column
        would be shifted.
    like : array, frame or sparse matrix, optional
        Take the statistics from this table, as when scaling new rows like the training rows.

    Returns
    -------
    array, frame or sparse matrix
        A frame stays a frame, with its Boolean and non-numeric columns untouched. Sparse rows
        come back in CSR format.
    """
    _input.check_ddof(ddof)
    if by not in ("std", "range", "max", "whiten"):
        raise ValueError(f'by must be "std", "range", "max" or "whiten", not {by!r}')
    rule = _Rule(by, ddof, center)
    if _containers.column_names(X) is None:
        values = _read(X, rule, "X")
        model = values if like is None else _read(like, rule, "like")
        if model.shape[1] != values.shape[1]:
            raise ValueError(f"X has {values.shape[1]} columns, but like has {model.shape[1]}")
        if isinstance(values, core.SparseRows):
            if X.dtype == bool:
                return _sparse.canonical(X).astype(np.float64)
            return _scaled_sparse(X, values, model, rule)
        if values.dtype == bool:
            return values.astype(np.float64)
        return _scaled(values, model, rule, range(values.shape[1]))

    table = _table.read_table(X)
    other = table if like is None else _table.read_table(like)
    models = other.matching(table.names, len(table.columns))
    for misreading in filter(None, map(_text.misreading, table.columns)):
        _calls.warn(f"{misreading}. It is left unscaled")
    places = [
        k
        for k, (column, model) in enumerate(zip(table.columns, models, strict=True))
        if model.kind == "number" and column.kind != "boolean"
    ]
    values = model = _input.stack(
        [_input.numbers_of(table.columns[k]) for k in places], table.n_rows
    )
    if like is not None:
        model = _input.stack([models[k].values for k in places], other.n_rows)
    names = [table.columns[k].name for k in places]
    _observations.warn_of_counters(values, X, names)  # which cannot be told once scaled
    return _with_columns(X, places, _scaled(values, model, rule, names))
