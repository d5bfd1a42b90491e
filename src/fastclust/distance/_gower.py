"""Gower's coefficient (Gower 1971): turns mixed columns into numbers, once, for the core."""

import datetime as dt
import numbers
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fastclust import _containers, _input, _scaling, _table, _text
from fastclust._bindings import core
from fastclust._table import Column, Table
from fastclust._types import Array, Floats
from fastclust.distance._measure import Measure

_DEFAULT_KINDS = {
    "number": "numeric",
    "time": "numeric",
    "boolean": "nominal",
    "category": "nominal",
    "ordered": "ordinal",
}
_YES_AND_NO = (("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("present", "absent"))
_FLAGS: dict[Any, float] = {1: 1.0, 0: 0.0, "1": 1.0, "0": 0.0}
_FLAGS |= {
    word: flag for pair in _YES_AND_NO for word, flag in zip(pair, (1.0, 0.0), strict=True)
}


def _seconds_since(epoch: Any, times: Array) -> Floats:
    """Subtract whole seconds and fractions apart, since nanoseconds soon overflow."""
    second = np.timedelta64(1, "s")
    whole, start = (value.astype(f"{times.dtype.kind}8[s]") for value in (times, epoch))
    carry = np.clip(whole - start, -second, second)  # so that the two parts never cancel
    fraction = carry + (times - whole) - (epoch - start)
    return np.asarray((whole - start - carry) / second + fraction / second)


def _magnitudes(column: Column, epoch: Any) -> Floats:
    if column.is_empty:
        return np.full(len(column.values), np.nan)
    if column.values.dtype.kind != ("f" if epoch is None else epoch.dtype.kind):
        raise ValueError(
            f"column {column.name!r} holds different kinds of value in the two tables"
        )
    if column.kind == "time":
        return _seconds_since(epoch, column.values)
    if not all(isinstance(level, int | float) for level in column.levels):
        raise ValueError(
            _text.misreading(column)
            or f"column {column.name!r} holds text or objects, so it cannot be numeric"
        )
    values = _input.numbers_of(column)
    if np.count_nonzero(np.isinf(values)):
        raise ValueError(
            f"column {column.name!r} is infinite in row {np.isinf(values).argmax()}"
        )
    return values


@dataclass(frozen=True)
class Numeric:
    """Scores a value as its share of the range. It works in halves, which cannot overflow."""

    epoch: Any
    half_low: float
    half_span: float
    from_text: bool = False

    @classmethod
    def fit(cls, columns: list[Column], span: Any) -> Self:
        name = columns[0].name
        from_text = any(_text.has_text(column.levels) for column in columns)
        columns = [*map(_text.as_numbers, columns)]
        times = [c.values[~c.missing] for c in columns if c.kind == "time" and not c.is_empty]
        epoch = times[0].min() if times else None
        values = np.concatenate([_magnitudes(column, epoch) for column in columns])
        low, high = 0.0, 0.0
        if not all(column.is_empty for column in columns):
            low, high = np.fmin.reduce(values) / 2, np.fmax.reduce(values) / 2
        if span is None:
            return cls(epoch, low, high - low, from_text)
        is_time = any(column.kind == "time" for column in columns)
        accepted = (dt.timedelta, np.timedelta64) if is_time else (numbers.Real,)
        if not issubclass(type(span), accepted):
            wanted = "a timedelta" if is_time else "a number"
            raise ValueError(f"the range of column {name!r} must be {wanted}, not {span!r}")
        size = float(_table.as_time(span) / np.timedelta64(1, "s") if is_time else span)
        if not 0 <= size < np.inf:
            raise ValueError(f"the range of column {name!r} must be finite and not negative")
        return cls(epoch, low, size / 2, from_text)

    def __call__(self, column: Column) -> Floats:
        if self.from_text:
            column = _text.as_numbers(column)
        if not self.half_span and self.epoch is None and column.kind == "time":
            return np.where(column.missing, np.nan, 0.0)  # fitted to nothing but gaps
        above_low = _magnitudes(column, self.epoch) / 2 - self.half_low
        return above_low / self.half_span if self.half_span else 0 * above_low


def _require_comparable(name: Hashable, known: Sequence[Any], new: Sequence[Any]) -> None:
    before, now = _text.families(known), _text.families(new)
    if before and now and not before & now:
        raise ValueError(
            f"column {name!r} holds {min(before)} in one table and {min(now)} in the other, so "
            "no value could match; give it the same type in both"
        )


def _levels(columns: list[Column]) -> list[Any]:
    parts = [column.factorized()[1] for column in columns]
    _require_comparable(columns[0].name, parts[0], parts[-1])
    return list(dict.fromkeys(level for part in parts for level in part))


@dataclass(frozen=True)
class Nominal:
    """Gives each value a whole number. One never seen gets a number that no other has."""

    codes: dict[Any, int]

    @classmethod
    def fit(cls, columns: list[Column]) -> Self:
        return cls({level: code for code, level in enumerate(_levels(columns))})

    def __call__(self, column: Column) -> Floats:
        levels = column.factorized()[1]
        _require_comparable(column.name, [*self.codes], levels)
        numbered = enumerate(levels, len(self.codes))
        return column.look_up(self.codes.get(level, fresh) for fresh, level in numbered)


@dataclass(frozen=True)
class Ordinal:
    """Scores rank r of m as (r - 1) / (m - 1)."""

    scores: dict[Any, float]

    @classmethod
    def fit(cls, columns: list[Column], order: list[Any] | None = None) -> Self:
        name, levels = columns[0].name, _levels(columns)
        declared = [list(column.levels) for column in columns if column.kind == "ordered"]
        if order is not None:
            listed = set(order)
            if len(listed) < len(order):
                raise ValueError(f"kinds lists a level of column {name!r} twice")
            strays = [level for level in levels if level not in listed]
            if strays:
                raise ValueError(
                    f"column {name!r} holds {_text.shown(strays)}, which its levels in kinds "
                    "leave out; list every level, or make those values missing"
                )
        elif declared:
            order = max(declared, key=len)
            fits = all([v for v in order if v in set(other)] == other for other in declared)
            if not fits or len(order) != len(levels):
                raise ValueError(f"column {name!r} has different levels in the two tables")
        elif _text.has_text(levels):
            raise ValueError(
                f"column {name!r} holds text, which has no order of its own; list its levels "
                f"from lowest to highest, as in kinds={{{name!r}: [{_text.shown(levels)}]}}"
            )
        else:
            try:
                order = sorted(levels)
            except TypeError:
                raise ValueError(f"the values of column {name!r} have no order") from None
        return cls({level: rank / max(len(order) - 1, 1) for rank, level in enumerate(order)})

    def __call__(self, column: Column) -> Floats:
        levels = column.factorized()[1]
        _require_comparable(column.name, [*self.scores], levels)
        known = [*self.scores] or [0.0]
        are_numbers = column.kind == "number" and all(isinstance(v, float) for v in known)
        if are_numbers and known == sorted(known):  # a new one falls between its neighbours
            return column.look_up(np.interp(levels, known, [*self.scores.values()] or [0.0]))
        return column.look_up(self.scores.get(level, 2.0) for level in levels)  # 2: a mismatch


def _asymmetric(column: Column) -> Floats:
    levels = column.factorized()[1]
    keys = [level.strip().lower() if isinstance(level, str) else level for level in levels]
    if all(key in _FLAGS for key in keys):
        return column.look_up(_FLAGS[key] for key in keys)
    if column.kind == "ordered" and len(levels) == 2:
        return column.values
    raise ValueError(
        f"asymmetric column {column.name!r} must be binary (True and False, 1 and 0, or yes "
        f"and no), but it holds {list(levels[:5])}"
    )


def _as_table(table: Table | Array) -> Table:
    return table if isinstance(table, Table) else _table.read_table(table)


def _side_by_side(tables: Sequence[Table]) -> list[list[Column]]:
    """Return each column's parts, one from each table."""
    first = tables[0]
    names = first.names if first.is_named else None
    aligned = [table.matching(names, len(first.columns)) for table in tables]
    return [list(parts) for parts in zip(*aligned, strict=True)]


@dataclass(frozen=True)
class Encoder:
    names: list[Hashable] | None
    scorers: list[Any]

    @classmethod
    def nominal(cls, data: Sequence[Table | Array]) -> Self:
        tables = [*map(_as_table, data)]
        scorers = [*map(Nominal.fit, _side_by_side(tables))]
        return cls(tables[0].names if tables[0].is_named else None, scorers)

    def __call__(self, job: core.Job, data: Table | Array) -> Floats:
        table = _as_table(data)
        _input.reserve(table.n_rows * len(self.scorers), 2)
        pairs = zip(self.scorers, table.matching(self.names, len(self.scorers)), strict=True)
        return _input.stack([score(column) for score, column in pairs], table.n_rows)


def _default_kind(parts: list[Column]) -> str:
    filled = [part for part in parts if not part.is_empty] or parts
    found = {_DEFAULT_KINDS[part.kind] for part in filled}
    if "numeric" in found and any(isinstance(v, str) for part in filled for v in part.levels):
        raise ValueError(f"column {parts[0].name!r} holds text in only one of the two tables")
    if found == {"nominal"} and all(part.is_plain for part in filled):
        whole = replace(filled[0], levels=_levels(filled))
        misreading = _text.misreading(whole)
        if misreading:
            raise ValueError(
                f'{misreading}; or if they are codes, pass kinds={{{whole.name!r}: "nominal"}}'
            )
    return next(kind for kind in ("ordinal", "nominal", "numeric") if kind in found)


def _scorer(parts: list[Column], kind: str | list[Any] | None, span: Any) -> Any:
    name = parts[0].name
    kind = _default_kind(parts) if kind is None else kind
    if span is not None and kind != "numeric":
        raise ValueError(f"ranges has an entry for column {name!r}, which is {kind}")
    if isinstance(kind, list):
        return Ordinal.fit(parts, kind)
    if kind == "numeric":
        return Numeric.fit(parts, span)
    if kind == "nominal":
        return Nominal.fit(parts)
    if kind == "ordinal":
        return Ordinal.fit(parts)
    if kind == "asymmetric":
        return _asymmetric
    raise ValueError(
        f'the kind of column {name!r} must be "numeric", "nominal", "ordinal" or "asymmetric", '
        f"or a list of its levels in order, not {kind!r}"
    )


def read_kinds(kinds: Any, names: Sequence[Hashable]) -> list[Any]:
    """Return for each column None, the name of a kind, or a list of levels."""
    return [
        _containers.as_list(kind) if np.ndim(kind) else kind or None
        for kind in _input.by_column(kinds, names, None, "kinds")
    ]


def fit_scorers(tables: list[Table], kinds: Any, ranges: Any) -> list[Any]:
    names = tables[0].keys
    spans = _input.by_column(ranges, names, None, "ranges")
    spans = [None if _table.is_missing(span) else span for span in spans]
    return [*map(_scorer, _side_by_side(tables), read_kinds(kinds, names), spans)]


def fit(tables: list[Table], kinds: Any, w: Any, ranges: Any) -> Measure:
    names, scorers = tables[0].keys, fit_scorers(tables, kinds, ranges)
    weights = _input.column_weights(w, names)
    weights = weights / _scaling.unit_of(weights.max(initial=0))  # so sums stay finite
    caps = [np.inf if isinstance(scorer, Numeric) else 1.0 for scorer in scorers]
    least = [0.5 if scorer is _asymmetric else -np.inf for scorer in scorers]
    encoder = Encoder([*names] if tables[0].is_named else None, scorers)
    return Measure("gower", np.concatenate([weights, caps, least]), encoder)


def capped(measure: Measure) -> Measure:
    """Return Gower's measure with no term above 1, for rows beyond the ranges it was fitted to."""
    assert measure.weights is not None
    weights, caps, least = measure.weights.reshape(3, -1)
    return Measure(
        "gower", np.concatenate([weights, np.minimum(caps, 1), least]), measure.encode
    )
