"""What Gower's coefficient makes of each column, and the warnings that go with that."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastclust import _calls, _containers, _input, _observations, _table, _text
from fastclust._table import Column, Table
from fastclust._types import Data, Floats, Kinds
from fastclust.distance import _gower

_LISTED = 8  # levels that `column_kinds` shows


def _if_meant(column: Column) -> str:
    kind = "numeric" if column.kind == "number" else "nominal"
    return f', or if it is meant, pass kinds={{{column.name!r}: "{kind}"}}'


def _warn_of_text(column: Column) -> None:
    if_meant = _if_meant(column)
    n_present = np.count_nonzero(~column.missing)
    marks = _text.gap_marks(column)
    if marks:
        _calls.warn(
            f"column {column.name!r} holds {_text.shown(marks)}, which would count as a "
            f"category; read it as missing (na_values= in pandas, null_values= in polars)"
            f"{if_meant}"
        )
    elif len(column.levels) == n_present >= _observations.FEWEST_IDS:
        _observations.warn_of_id(column.name, if_meant)
    elif twins := _text.respelling(column):
        _calls.warn(
            f"column {column.name!r} holds {_text.shown(twins)}, which would count as two "
            f"categories; give them the same letters and blanks{if_meant}"
        )


def _is_total(values: Floats) -> bool:
    """Whether the last value is the sum of the others, and is not just one of them again."""
    others = values[:-1]
    with np.errstate(all="ignore"):
        is_outlier = values[-1] > np.fmax.reduce(others)
        return bool(is_outlier and math.isclose(values[-1], np.nansum(others), rel_tol=1e-4))


def _warn_of_totals(columns: Sequence[Column], n_rows: int) -> None:
    if n_rows < _observations.FEWEST_IDS:
        return
    for column in columns:
        if column.kind == "number" and _is_total(column.values):
            _calls.warn(
                f"the last row holds the total of column {column.name!r}, which would shrink "
                f"every difference in it; drop that row{_if_meant(column)}"
            )
            return


def _warn_of_gaps(columns: Sequence[Column]) -> None:
    filled = [column for column in columns if not column.is_empty]
    gaps = sum((column.missing for column in filled), np.zeros(1, dtype=np.int32))
    rows = np.flatnonzero(2 * gaps > len(filled)).tolist()
    if rows:
        _calls.warn(
            f"rows {_text.shown(rows)} ({len(rows)} in all) lack most of their values, so they "
            "can seem close to any row and join clusters that are apart; drop them"
        )


def warn_of_suspects(table: Table, kinds: Any = None, w: Any = None) -> None:
    """A column that is named in `kinds`, or has no weight, is as the user means it."""
    kinds = _gower.read_kinds(kinds, table.keys)
    weights = _input.column_weights(w, table.keys)
    used = [k for k, weight in enumerate(weights) if weight > 0]
    inferred = [table.columns[k] for k in used if kinds[k] is None]
    may_have_ids = table.is_named and len(used) > 1
    for column in inferred:
        name, is_number = column.name, column.kind == "number"
        if column.is_plain and _text.has_text(column.levels):
            _warn_of_text(column)
        elif is_number and may_have_ids and _observations.is_counter(column.values, name):
            _observations.warn_of_id(name, _if_meant(column))
    _warn_of_totals(inferred, table.n_rows)
    _warn_of_gaps([table.columns[k] for k in used])


def _describe(column: Column, scorer: Any) -> tuple[str, float, float, str]:
    """Return the kind, the range, the number of levels, and the values in words."""
    if isinstance(scorer, _gower.Numeric):
        column = _text.as_numbers(column)
        values = column.values if column.kind == "time" else _input.numbers_of(column)
        values = values[~column.missing]
        extent = f"{values.min()} to {values.max()}" if len(values) else ""
        return "numeric", 2 * scorer.half_span, np.nan, extent
    kind, joint, levels = "asymmetric", ", ", list(column.factorized()[1])
    if isinstance(scorer, _gower.Ordinal):
        kind, joint, levels = "ordinal", " < ", list(scorer.scores)
    elif isinstance(scorer, _gower.Nominal):
        kind = "nominal"
    if column.kind == "boolean":
        levels = [*map(bool, levels)]
    words = [*map(str, levels[:_LISTED]), *["..."] * (len(levels) > _LISTED)]
    return kind, np.nan, len(levels), joint.join(words)


@_calls.suggests_keywords
def column_kinds(table: Data, kinds: Kinds = None) -> Data:
    """Show how ``metric="gower"`` reads each column, with the errors and warnings it gives.

    Parameters
    ----------
    table : frame or array of shape (n, d)
    kinds : dict or sequence, optional
        As under ``metric="gower"``.

    Returns
    -------
    A frame of the library of `table`, or a structured array
        A row for each column of `table`, with:

        - ``column``: its name, as text.
        - ``kind``: numeric, nominal, ordinal or asymmetric.
        - ``range``: what a numeric column's differences are divided by; in seconds for times.
        - ``n_levels``: the number of levels of any other column.
        - ``values``: the extremes, or the first levels, as text.
        - ``missing``: the share of values that are missing.
    """
    read = _table.read_table(table)
    scorers = _gower.fit_scorers([read], kinds, None)
    warn_of_suspects(read, kinds)
    rows = [*map(_describe, read.columns, scorers)]
    columns = {"column": np.array([*map(str, read.names)], dtype=str)}
    fields = {"kind": str, "range": float, "n_levels": float, "values": str}
    for place, (field, dtype) in enumerate(fields.items()):
        columns[field] = np.array([row[place] for row in rows], dtype=dtype)
    scored = (score(column) for score, column in zip(scorers, read.columns, strict=True))
    columns["missing"] = np.array([np.isnan(s).sum() / max(read.n_rows, 1) for s in scored])
    return _containers.table_like(table, columns)
