"""Bringing columns to a common scale."""

from collections.abc import Hashable, Sequence

import numpy as np

from fastclust import _input, _table
from fastclust._bindings import core
from fastclust._types import Data, Floats
from fastclust.distance import _moments


def _scaled(
    values: Floats, model: Floats, by: str, ddof: float, names: Sequence[Hashable]
) -> Floats:
    _input.reserve(values.size + model.size, 2)
    for matrix in (values, model):
        if len(
            cells := np.argwhere(~np.isfinite(matrix) if by == "whiten" else np.isinf(matrix))
        ):
            row, column = cells[0]
            raise ValueError(f"row {row}, column {names[column]!r} is {matrix[row, column]}")
    if by == "whiten":
        with core.Job() as job:
            return _moments.whitening(job, model, ddof, names)(job, values)
    if by == "std":
        with core.Job() as job:
            origin, unit = _moments.centre_and_spread(job, model, ddof)
        origin, unit = origin / 2, unit / 2
    elif by == "range":
        origin = np.fmin.reduce(model, axis=0, initial=np.nan) / 2
        unit = np.fmax.reduce(model, axis=0, initial=np.nan) / 2 - origin
    elif by == "max":
        origin = np.zeros(model.shape[1])
        unit = np.fmax.reduce(np.abs(model), axis=0, initial=np.nan) / 2
    else:
        raise ValueError(f'by must be "std", "range", "max" or "whiten", not {by!r}')
    return np.asarray(
        (values / 2 - origin) / np.where(unit > 0, unit, 0.5)
    )  # halves cannot overflow


def _with_columns(frame: Data, places: list[int], values: Floats) -> Data:
    if hasattr(frame, "isetitem"):  # pandas, whose names may repeat
        frame = frame.copy()
        for place, column in zip(places, values.T, strict=True):
            frame.isetitem(place, column)
        return frame
    import narwhals as nw

    wrapped = _table.as_frame(frame)
    series = (
        nw.new_series(wrapped.columns[place], column, backend=wrapped.implementation)
        for place, column in zip(places, np.ascontiguousarray(values.T), strict=True)
    )
    return wrapped.with_columns(*(s.fill_nan(None) for s in series)).to_native()


def scale(X: Data, by: str = "std", *, ddof: float = 1, like: Data = None) -> Data:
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
    if not _table.is_frame(X):
        values = _input.real_matrix(X)
        model = values if like is None else _input.real_matrix(like)
        if model.shape[1] != values.shape[1]:
            raise ValueError(f"X has {values.shape[1]} columns, but like has {model.shape[1]}")
        if values.dtype == bool:
            return values.astype(np.float64)
        values, model = np.asarray(values, np.float64), np.asarray(model, np.float64)
        return _scaled(values, model, by, ddof, range(values.shape[1]))

    table = _table.read_table(X)
    other = table if like is None else _table.read_table(like)
    models = other.matching(table.names, len(table.columns))
    places = [
        k
        for k, (column, model) in enumerate(zip(table.columns, models, strict=True))
        if model.kind == "number" and column.kind != "boolean"
    ]
    scaled = _scaled(
        _input.stack([_input.numbers_of(table.columns[k]) for k in places], table.n_rows),
        _input.stack([models[k].values for k in places], other.n_rows),
        by,
        ddof,
        [table.columns[k].name for k in places],
    )
    return _with_columns(X, places, scaled)
