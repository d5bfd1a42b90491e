"""Tables of mixed columns, read from frames and arrays into one form."""

import datetime as dt
import numbers
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np

from fastclust import _containers
from fastclust._bindings import core
from fastclust._types import Array, Data, Floats, Indices

Kind = Literal["number", "boolean", "time", "category", "ordered"]


@dataclass(frozen=True)
class Column:
    """Numbers and Booleans as floats, times as datetime64 or timedelta64, the rest as codes."""

    name: Hashable
    kind: Kind
    values: Array  # NaN or NaT where missing
    levels: Sequence[Any] = ()
    codes: Floats | None = None  # with levels, for integers that floats would run together
    is_plain: bool = False  # text or objects, which no dtype has declared to be categories

    @property
    def missing(self) -> Array:
        return np.isnan(self.values)

    @cached_property
    def is_empty(self) -> bool:
        return bool(self.missing.all())

    def __getitem__(self, rows: Indices) -> "Column":
        codes = None if self.codes is None else self.codes[rows]
        return replace(self, values=self.values[rows], codes=codes)

    def factorized(self) -> tuple[Floats, Sequence[Any]]:
        """Return codes, and the values that they stand for."""
        if self.kind in ("category", "ordered"):
            return self.values, self.levels
        if self.codes is not None:
            return self.codes, self.levels
        present = ~self.missing
        levels, inverse = np.unique(self.values[present], return_inverse=True)
        codes = np.full(len(present), np.nan)
        codes[present] = inverse
        return codes, list(levels) if self.kind == "time" else levels.tolist()

    def look_up(self, by_level: Iterable[float]) -> Floats:
        """Replace each code with its level's entry."""
        codes = self.factorized()[0]
        entries = np.array([*by_level, np.nan], dtype=np.float64)
        return entries[np.nan_to_num(codes, nan=-1).astype(np.intp)]


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    n_rows: int
    is_named: bool

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: Indices) -> "Table":
        return Table([column[rows] for column in self.columns], len(rows), self.is_named)

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]

    @property
    def keys(self) -> Sequence[Hashable]:
        """What `w`, `kinds` and `ranges` may call the columns."""
        return self.names if self.is_named else range(len(self.columns))

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.columns)

    def matching(self, names: Sequence[Hashable] | None, width: int) -> list[Column]:
        """Return the columns in the order of `names`, or as they are if either has no names."""
        order = column_order(self.names if self.is_named else None, names)
        if order is None and len(self.columns) != width:
            raise ValueError(f"expected {width} columns, got {len(self.columns)}")
        return self.columns if order is None else [self.columns[k] for k in order]


def column_order(
    have: Sequence[Hashable] | None, want: Sequence[Hashable] | None
) -> list[int] | None:
    if have is None or want is None or list(have) == list(want):
        return None
    if set(have) != set(want) or not len(have) == len(want) == len(set(have)):
        lacking = [name for name in want if name not in have]
        extra = [name for name in have if name not in want]
        raise ValueError(
            f"columns must match by name, once each: missing {lacking}, unexpected {extra}"
        )
    places = {name: k for k, name in enumerate(have)}
    return [places[name] for name in want]


def is_missing(value: Any) -> bool:
    if value is None or value is np.ma.masked:
        return True
    same = value == value  # NaN and NaT give False, and pandas' NA gives itself
    return not (isinstance(same, bool | np.bool_) and same)


def missing_in(array: Array) -> Array:
    """Return a mask of the missing values in an array of any dtype."""
    if array.dtype == object:
        return np.asarray(np.vectorize(is_missing, otypes=[bool])(array))
    return np.asarray(array != array)


def as_time(value: Any) -> Any:
    """A period stands for its start, and a time of day for the time since midnight."""
    if hasattr(value, "to_timestamp"):
        value = value.to_timestamp()
    if isinstance(value, dt.time):
        midnight = dt.datetime(2000, 1, 1, tzinfo=value.tzinfo and dt.UTC)
        value = dt.datetime.combine(midnight, value) - midnight
    if isinstance(value, dt.datetime) and value.tzinfo is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    if hasattr(value, "to_numpy"):  # keeps nanoseconds
        return value.to_numpy()
    is_duration = isinstance(value, dt.timedelta | np.timedelta64)
    return np.timedelta64(value) if is_duration else np.datetime64(value)


def _from_objects(name: Hashable, objects: list[Any], declared: Kind | None = None) -> Column:
    seen: dict[Any, int] = {}
    try:
        codes = np.array(
            [seen.setdefault(value, len(seen)) for value in objects], dtype=np.intp
        )
    except TypeError:
        raise ValueError(
            f"column {name!r} holds lists or other unhashable values; drop it, or if they are "
            f"the vectors to compare, pass X[{name!r}] alone"
        ) from None
    present = np.array([not is_missing(value) for value in seen], dtype=bool)
    levels = [value for value, kept in zip(seen, present, strict=True) if kept]
    types = set(map(type, levels))

    def all_are(kinds: Any) -> bool:
        return declared is None and all(issubclass(kind, kinds) for kind in types)

    are_periods = declared is None and all(hasattr(kind, "to_timestamp") for kind in types)
    clocks = (dt.date | np.datetime64, dt.timedelta | np.timedelta64, dt.time)
    if types and (are_periods or any(map(all_are, clocks))):
        times = np.array([as_time(value) for value in levels])
        by_code = np.full(len(seen), "NaT", dtype=times.dtype)
        by_code[present] = times
        return Column(name, "time", by_code[codes])
    if any(issubclass(kind, complex | np.complexfloating) for kind in types):
        raise complex_error(f"column {name!r}")
    ranks = np.full(len(seen), np.nan)
    ranks[present] = np.arange(len(levels))
    if all_are(numbers.Real | Decimal | np.bool_):
        by_code = ranks.copy()
        by_code[present] = [float(value) for value in levels]
        if all_are(numbers.Integral) and _is_inexact(by_code):
            return Column(name, "number", by_code[codes], levels, ranks[codes])
        is_boolean = types and all_are(bool | np.bool_)
        return Column(name, "boolean" if is_boolean else "number", by_code[codes])
    return Column(name, "category", ranks[codes], levels, is_plain=declared is None)


def _is_inexact(integers: Floats) -> bool:
    return bool((np.abs(integers) >= 2**53).any())


def complex_error(where: str) -> TypeError:
    return TypeError(
        f"{where} holds complex numbers; pass the real and imaginary parts as separate columns"
    )


def _from_array(name: Hashable, array: Array) -> Column:
    kind = array.dtype.kind
    if kind == "c":
        raise complex_error(f"column {name!r}")
    if kind in "biuf":
        values = np.ma.filled(array.astype(np.float64, copy=False), np.nan)
        if kind == "f" or not _is_inexact(values):
            return Column(name, "boolean" if kind == "b" else "number", values)
    if kind in "mM":
        return Column(name, "time", np.ma.filled(array, array.dtype.type("NaT", "s")))
    return _from_objects(name, array.tolist())


def _from_series(name: Hashable, series: Any) -> Column:
    import narwhals as nw

    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        is_wide = _containers.is_too_wide(dtype)
        values = np.empty(0, dtype=object) if is_wide else series.to_numpy()
        if values.dtype.kind == "O":  # nullable, or too wide for NumPy
            values = series.cast(nw.Float64).to_numpy()
        values = np.asarray(values, dtype=np.float64)
        if not (dtype.is_integer() and _is_inexact(values)):
            return Column(name, "number" if dtype.is_numeric() else "boolean", values)
    if dtype in (nw.Datetime, nw.Duration, nw.Date):
        return _from_array(name, series.to_numpy())
    if dtype not in (nw.Categorical, nw.Enum):
        return _from_objects(name, series.to_list())
    native = series.to_native()
    arrow_type = getattr(native, "type", None) or getattr(native.dtype, "pyarrow_dtype", None)
    column = _from_objects(name, series.to_list(), "category")
    if dtype == nw.Enum:
        declared = list(dtype.categories)
    elif arrow_type is not None and arrow_type.ordered:
        chunks = native if hasattr(native, "chunks") else native.array.__arrow_array__()
        declared = chunks.combine_chunks().dictionary.to_pylist()
    elif getattr(getattr(native, "dtype", None), "ordered", False):
        declared = list(native.dtype.categories)
    else:
        return column
    ranks = {level: rank for rank, level in enumerate(declared)}
    return Column(name, "ordered", column.look_up(ranks[v] for v in column.levels), declared)


def _plain_columns(data: Data) -> dict[int, Array]:
    """Take NumPy's own numbers out of a pandas frame in bulk, since a Series is slow to make."""
    places: dict[np.dtype[Any], list[int]] = {}
    for place, dtype in enumerate(data.dtypes if hasattr(data, "iloc") else ()):
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            places.setdefault(dtype, []).append(place)
    columns: dict[int, Array] = {}
    for alike in places.values():
        part = data if len(alike) == data.shape[1] else data.take(alike, axis=1)
        columns.update(zip(alike, part.to_numpy().T, strict=True))
    return columns


def read_table(data: Data) -> Table:
    _containers.require_readable(data)
    if (names := _containers.column_names(data)) is not None:
        frame = _containers.as_frame(data)
        core.Job().require(8.0 * len(frame) * len(names))
        plain, keys = _plain_columns(data), frame.columns
        columns = [
            _from_array(name, plain[k])
            if k in plain
            else _from_series(name, frame.get_column(keys[k]))
            for k, name in enumerate(names)
        ]
        return Table(columns, len(frame), is_named=True)
    is_nested = isinstance(data, list | tuple)
    array = _containers.as_array(np.array(data, dtype=object) if is_nested else data)
    if array.dtype.names and array.ndim == 1:
        fields = [_from_array(name, array[name]) for name in array.dtype.names]
        return Table(fields, len(array), is_named=True)
    _containers.require_two_axes(array, data)
    core.Job().require(8.0 * array.size)
    by_position = [_from_array(k, array[:, k]) for k in range(array.shape[1])]
    return Table(by_position, len(array), is_named=False)
