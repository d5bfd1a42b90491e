"""Bringing columns to a common scale."""

from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np

from fastclust import _calls, _containers, _input, _observations, _table, _text
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats
from fastclust.distance import _moments


def _require_numbers(matrix: Floats, may_have_gaps: bool, names: Sequence[Hashable]) -> None:
    faults = np.isinf(matrix) if may_have_gaps else ~np.isfinite(matrix)
    if faults.any():
        row, column = np.argwhere(faults)[0]
        raise ValueError(f"row {row}, column {names[column]!r} is {matrix[row, column]}")


def _scaled(
    values: Array, model: Array, by: str, ddof: float, names: Sequence[Hashable]
) -> Floats:
    if by not in ("std", "range", "max", "whiten"):
        raise ValueError(f'by must be "std", "range", "max" or "whiten", not {by!r}')
    with core.Job() as job:
        rows = _input.native(job, values)
        model = rows if model is values else _input.native(job, model)
        if by == "whiten":
            _require_numbers(rows, False, names)
            _require_numbers(model, False, names)
            return _moments.whitening(job, model, ddof, names)(job, rows)
        if model is not rows:
            _require_numbers(rows, True, names)
        low, high, counts, *moments = core.column_statistics(
            job, model, ddof if by == "std" else None
        )
        if np.isinf([low, high]).any():
            _require_numbers(model, True, names)
        low[counts == 0] = high[counts == 0] = np.nan
        if by == "std":
            origin, unit = moments[0] / 2, moments[1] / 2
        elif by == "range":
            origin, unit = low / 2, high / 2 - low / 2
        else:
            origin, unit = np.zeros_like(low), np.maximum(-low, high) / 2
        out = job.empty(rows.shape) if rows is values else rows
        return core.rescale(job, rows, origin, np.where(unit > 0, unit, 0.5), out)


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
    like: Data = None,
) -> Data:
    """Bring numeric columns to a common scale.

    Missing values stay missing, and a constant column is shifted but not divided.

    Parameters
    ----------
    X : array or frame of shape (n, d)
    by : {"std", "range", "max", "whiten"}
        To mean 0 and standard deviation 1; onto [0, 1]; by the largest absolute value; or to the
        identity covariance, where Euclidean distance is Mahalanobis distance.
    ddof : int
        Variances are divided by n - ddof.
    like : array or frame, optional
        Take the statistics from this table, as when scaling new rows like the training rows.

    Returns
    -------
    array or frame
        A frame stays a frame, with its Boolean and non-numeric columns untouched.
    """
    _input.check_ddof(ddof)
    if _containers.column_names(X) is None:
        values = _input.real_matrix(X)
        model = values if like is None else _input.real_matrix(like)
        if model.shape[1] != values.shape[1]:
            raise ValueError(f"X has {values.shape[1]} columns, but like has {model.shape[1]}")
        if values.dtype == bool:
            return values.astype(np.float64)
        return _scaled(values, model, by, ddof, range(values.shape[1]))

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
    return _with_columns(X, places, _scaled(values, model, by, ddof, names))
