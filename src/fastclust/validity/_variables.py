"""The columns of a dense or sparse table, each described within groups of rows."""

from collections.abc import Hashable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from fastclust import _sparse, _table, _text
from fastclust._table import Column
from fastclust._types import Array, Data, Floats, Indices
from fastclust.distance import _gower, _sparse_moments
from fastclust.validity import _contrasts, _summaries
from fastclust.validity._contrasts import Contrast


class Variable(NamedTuple):
    name: Hashable
    kind: Literal["levels", "number", "date", "duration"]
    contrast: Contrast
    missing: Floats  # each group's share


def _typed(column: Column, kind: Any) -> tuple[Column, bool]:
    """Pair a column with whether it is to be summarised as numbers."""
    is_numeric = kind == "numeric" if kind else column.kind in ("number", "time")
    return _text.as_numbers(column) if is_numeric else column, is_numeric


def _variable(column: Column, is_numeric: bool, groups: Indices, k: int) -> Variable:
    kinds: dict[str, Literal["date", "duration"]] = {"M": "date", "m": "duration"}
    return Variable(
        column.name,
        kinds.get(column.values.dtype.kind, "number") if is_numeric else "levels",
        _contrasts.contrast(column, is_numeric, groups, k),
        np.bincount(groups, column.missing, k) / np.bincount(groups),
    )


class DenseVariables:
    def __init__(self, data: Data, kinds: Any) -> None:
        table = _table.read_table(data)
        self.n_rows, self.names = table.n_rows, table.names
        self.are_numbers = all(column.kind in ("number", "boolean") for column in table.columns)
        self._typed = [*map(_typed, table.columns, _gower.read_kinds(kinds, table.names))]

    def summaries(self, groups: Indices, k: int) -> Iterator[dict[str, Array]]:
        return (_summaries.summarise(*typed, groups, k) for typed in self._typed)

    def contrasts(self, groups: Indices, k: int) -> Iterator[Variable]:
        return (_variable(*typed, groups, k) for typed in self._typed)


class SparseVariables:
    """Numbers are described all at once. A column of levels is made dense when its turn comes."""

    are_numbers = True

    def __init__(self, data: Data, kinds: Any) -> None:
        self._rows = _sparse.rows(data)
        self.n_rows, self.names = len(self._rows), range(self._rows.shape[1])
        self._kind: _table.Kind = "boolean" if data.dtype == bool else "number"
        self._have_levels = [
            kind != "numeric" if kind else self._kind == "boolean"
            for kind in _gower.read_kinds(kinds, self.names)
        ]
        self._by_column = _sparse.canonical(data).tocsc() if any(self._have_levels) else None

    def _dense(self, place: int) -> Column:
        assert self._by_column is not None
        values = self._by_column[:, place : place + 1].toarray().ravel()
        return Column(place, self._kind, values.astype(np.float64))

    def _medians(self, groups: Indices, moments: _sparse_moments.Moments) -> Floats:
        """Where most values are 0, so is the median. Elsewhere the zeros are few enough to list."""
        counts, zeros = moments.counts.ravel(), moments.zeros.ravel()
        is_filled = 2 * zeros <= counts
        cells = _sparse_moments.cells_of(self._rows, groups)
        is_needed = is_filled[cells] & ~np.isnan(self._rows.values)
        of_zeros = np.repeat(np.flatnonzero(is_filled), zeros[is_filled])
        medians = _summaries.medians(
            np.append(self._rows.values[is_needed], np.zeros(len(of_zeros))),
            np.append(cells[is_needed], of_zeros),
            np.where(is_filled, counts, 0),
        )
        return np.where(is_filled, medians, 0).reshape(moments.counts.shape)

    def _moments(self, groups: Indices, k: int) -> tuple[_sparse_moments.Moments, Floats]:
        """Also return the shares that are missing."""
        moments = _sparse_moments.by_group(self._rows, groups, k, ddof=1)
        sizes = np.bincount(groups)[:, None]
        return moments, (sizes - moments.counts) / sizes

    def summaries(self, groups: Indices, k: int) -> Iterator[dict[str, Array]]:
        moments, missing = self._moments(groups, k)
        fields = {"mean": moments.mean, "median": self._medians(groups, moments)}
        fields["missing"] = missing
        for place, has_levels in enumerate(self._have_levels):
            if has_levels:
                yield _summaries.summarise(self._dense(place), False, groups, k)
            else:
                yield {name: values[:, place] for name, values in fields.items()}

    def contrasts(self, groups: Indices, k: int) -> Iterator[Variable]:
        moments, missing = self._moments(groups, k)
        whole = _sparse_moments.overall(self._rows, ddof=0)
        with np.errstate(all="ignore"):
            effect = (moments.mean - whole.mean) / np.where(whole.sd == 0, 1, whole.sd)
        fields = np.broadcast_arrays("", moments.mean, moments.sd, np.nan, whole.mean, effect)
        for place, has_levels in enumerate(self._have_levels):
            if has_levels:
                yield _variable(self._dense(place), False, groups, k)
            else:
                contrast = Contrast._make(field[:, place, None] for field in fields)
                yield Variable(place, "number", contrast, missing[:, place])


Variables = DenseVariables | SparseVariables


def read(data: Data, kinds: Any = None) -> Variables:
    return (SparseVariables if _sparse.is_sparse(data) else DenseVariables)(data, kinds)
