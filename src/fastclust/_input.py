"""Coercion of numeric arguments, and the errors that go with it."""

import math
import numbers
import operator
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from fastclust import _containers, _table, _text
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Seed

FLOAT64 = np.dtype(np.float64)
FLOAT32 = np.dtype(np.float32)
_WIDENED_BY_CORE = tuple(map(np.dtype, ("float32", "float16", "uint8", "int8")))
_IDLE: list[np.random.RandomState] = []


class NotNumbersError(ValueError):
    """A column holds something else. Callers that take a metric add Gower to the advice."""

    suits_gower = False


def reserve(size: int, copies: int) -> None:
    """Raise MemoryError unless this many float64 temporaries fit."""
    core.Job().require(8.0 * size * copies)


def numbers_of(column: _table.Column) -> Floats:
    if column.kind in ("number", "boolean"):
        return column.values
    if column.kind != "time" and all(isinstance(v, int | float) for v in column.levels):
        return column.look_up(column.levels)
    if misreading := _text.misreading(column):
        raise NotNumbersError(f"{misreading}, or drop it")
    raise not_numbers(column.name, is_time=column.kind == "time")


def not_numbers(name: Hashable, *, is_time: bool) -> NotNumbersError:
    what = "dates or durations" if is_time else "text or categories"
    error = NotNumbersError(
        f"column {name!r} holds {what}, not numbers; drop it, or encode it as numbers"
    )
    error.suits_gower = True
    return error


def stack(columns: Sequence[Array], n_rows: int) -> Floats:
    reserve(n_rows * len(columns), 1)
    matrix = np.empty((n_rows, len(columns)))
    # One column at a time would use an eighth of each cache line.
    for first in range(0, len(columns), 16):
        matrix[:, first : first + 16] = np.array(columns[first : first + 16]).T
    return matrix


def stack_numbers(columns: Sequence[_table.Column], n_rows: int) -> Floats:
    # A misread file is the likelier cause, so it is reported before any honest text.
    for column in filter(_text.misreading, columns):
        numbers_of(column)
    return stack([*map(numbers_of, columns)], n_rows)


def _is_numeric_frame(frame: Data) -> bool:
    """polars would quietly turn dates into numbers."""
    dtypes = {type(t): t for t in getattr(frame, "dtypes", ())}.values()
    if not dtypes or any(map(_containers.is_too_wide, dtypes)):
        return False
    return all(t.is_numeric() or t.to_python() is bool for t in dtypes)


def plain_array(data: Data) -> Array | None:
    """Return real or Boolean data in its own dtype, or None if its columns need a closer look."""
    if type(data) is not np.ndarray or data.dtype.kind == "O":
        _containers.require_readable(data)
        if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
            reserve(data.size, 2)
            is_real = data.dtype.kind in "biuf"
            return np.ma.filled(data.astype(np.float64), np.nan) if is_real else None
        if not _containers.is_frame(data) or (
            data.shape[1] == 1 and _containers.column_names(data) is None
        ):
            data = _containers.as_array(data)
        elif _containers.is_pandas(data):
            data = data.to_numpy()  # far quicker than np.asarray
        elif not _is_numeric_frame(data):
            return None
        data = np.asarray(data)
    if data.dtype.kind == "V" and np.can_cast(data.dtype, FLOAT32):  # such as bfloat16
        reserve(data.size, 1)
        data = data.astype(FLOAT32)
    if data.dtype.kind == "c":
        raise _table.complex_error("the input")
    return data if data.dtype.kind in "biuf" else None


def is_flat(data: Data) -> bool:
    """Whether this is one sequence of single values."""
    if _containers.is_frame(data) or _containers.has_fields(data):
        return False
    return _containers.as_array(data).ndim == 1


def real_array(data: Data) -> Array:
    """Return an array of any shape, in a real or Boolean dtype, with NaN for what is missing."""
    array = plain_array(data)
    if array is not None:
        return array
    if is_flat(data):
        return real_array(_containers.as_array(data).reshape(-1, 1)).ravel()
    table = _table.read_table(data)
    return stack_numbers(table.columns, table.n_rows)


def real_matrix(data: Data) -> Array:
    array: Array = data if core.is_ready(data) else real_array(data)
    if array.ndim != 2:
        _containers.require_two_axes(array, data)
    return array


def native(job: core.Job, array: Array, *, keep_float32: bool = False) -> Floats:
    """Return the array as the core reads it, copying only if it must."""
    if core.is_ready(array) and (keep_float32 or array.itemsize == 8):
        return array
    dtype = FLOAT32 if keep_float32 and array.dtype.char == "f" else FLOAT64
    return contiguous(job, array, dtype)


def contiguous(job: core.Job, array: Array, dtype: np.dtype[Any]) -> Array:
    flags = array.flags
    if array.dtype == dtype and flags.c_contiguous and flags.aligned:
        return array
    copy = job.empty(array.shape, dtype)
    if array.size <= 1 << 20:
        copy[...] = array
        return copy
    is_matrix = array.ndim == 2 and flags.c_contiguous and flags.aligned
    if is_matrix and array.dtype in _WIDENED_BY_CORE and dtype in (FLOAT32, FLOAT64):
        core.widen(job, array, copy)
        return copy
    step = max(1, (1 << 22) * len(array) // array.size)  # in pieces, for Ctrl-C
    for first in range(0, len(array), step):
        copy[first : first + step] = array[first : first + step]
    return copy


def has_nan(array: Array) -> bool:
    if array.dtype.kind != "f" or not array.size:
        return False
    flat = array.ravel("K")
    return math.isnan(flat[flat.argmax()])  # which stops at a NaN, and needs no temporary


def describe_cell(data: Data, row: int, column: int) -> str:
    names = _containers.column_names(data)
    return f"row {row}, column {column if names is None else names[column]!r}"


def not_finite(data: Data, row: int, column: int, value: float) -> ValueError:
    what = "missing (NaN)" if math.isnan(value) else "infinite"
    cell = describe_cell(data, row, column)
    return ValueError(f"{cell} is {what}; drop or fill in such values first")


def require_finite(matrix: Array, data: Data) -> None:
    if matrix.size and not (math.isfinite(matrix.min()) and math.isfinite(matrix.max())):
        row, column = map(int, np.argwhere(~np.isfinite(matrix))[0])
        raise not_finite(data, row, column, matrix[row, column])


def finite_matrix(job: core.Job, data: Data) -> Floats:
    matrix = native(job, real_matrix(data))
    require_finite(matrix, data)
    return matrix


@lru_cache
def points_in(length: int) -> int:
    """Return the n of a condensed vector."""
    n = (1 + math.isqrt(1 + 8 * length)) // 2
    if n * (n - 1) != 2 * length:
        raise ValueError(
            f"a condensed vector has length n(n-1)/2, such as {n * (n - 1) // 2} or "
            f"{n * (n + 1) // 2}, but this has length {length}; "
            "for observations in one column, pass np.reshape(X, (-1, 1))"
        )
    return n


def weight_vector(values: Any, length: int, name: str, *, positive: bool = False) -> Floats:
    weights = np.array(real_array(values), dtype=np.float64)
    if weights.shape == (length, 1):
        weights = weights[:, 0]
    if weights.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},), not {weights.shape}")
    fit = (weights > 0 if positive else weights >= 0) & (weights < np.inf)
    if not fit.all():
        at = int(fit.argmin())
        bound = "positive" if positive else "non-negative"
        raise ValueError(
            f"{name} must be {bound} and finite, but {name}[{at}] is {weights[at]}"
        )
    return weights


def _is_labelled(series: Any, names: Sequence[Hashable]) -> bool:
    return not isinstance(names, range) and (
        set(series.index) == set(names) or any(isinstance(label, str) for label in series.index)
    )


def column_weights(w: Any, names: Sequence[Hashable]) -> Floats:
    is_mapping = w is None or isinstance(w, Mapping) or _containers.is_pandas(w)
    return weight_vector(by_column(w, names, 1.0, "w") if is_mapping else w, len(names), "w")


def by_column(values: Any, names: Sequence[Hashable], default: Any, what: str) -> list[Any]:
    """Spread a sequence, or a mapping from column names, over the columns."""
    if values is None:
        return [default] * len(names)
    if _containers.is_pandas(values) and _is_labelled(values, names):
        values = values.to_dict()
    if isinstance(values, Mapping):
        for name in values:
            if name not in names:
                raise ValueError(f"{what} names column {name!r}, but the columns are {names}")
        return [values.get(name, default) for name in names]
    is_sequence = isinstance(values, list | tuple) or np.ndim(values) == 1
    if not is_sequence or len(values) != len(names):
        raise ValueError(f"{what} must be a dict by column, or have {len(names)} entries")
    return _containers.as_list(values)


def square_by_column(square: Any, names: Sequence[Hashable]) -> Any:
    """Put a frame whose rows and columns both have these names in their order. Leave all else."""
    is_labelled = _containers.is_pandas(square) and all(
        len(axis) == len(names) == len(set(names)) and set(axis) == set(names)
        for axis in square.axes
    )
    return square.loc[names, names] if is_labelled and square.ndim == 2 else square


def check_ddof(ddof: Any) -> None:
    if not (isinstance(ddof, numbers.Real) and math.isfinite(ddof)):
        raise ValueError(f"ddof must be a finite number, such as 0 or 1, not {ddof!r}")


def cluster_count(n_clusters: int, n: int) -> int:
    try:
        k = operator.index(n_clusters)
    except TypeError:
        raise TypeError(f"n_clusters must be an integer, not {n_clusters!r}") from None
    if not 1 <= k <= n:
        raise ValueError(f"n_clusters must be between 1 and the {n} rows, not {k}")
    return k


def random_source(seed: Seed) -> np.random.RandomState:
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    if seed is None:  # NumPy's global state, as in scikit-learn
        return np.random.mtrand._rand
    return seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)


@contextmanager
def borrowed_source(seed: Seed, may_be_kept: bool = False) -> Iterator[np.random.RandomState]:
    """Seed a used generator, as making a new one takes longer than a small fit."""
    if not isinstance(seed, int) or may_be_kept:
        yield random_source(seed)
        return
    try:
        random = _IDLE.pop()
    except IndexError:
        random = np.random.RandomState()
    random.seed(seed)
    yield random
    _IDLE.append(random)
