"""The statistics of sparse columns within groups of rows, from the non-zeros alone."""

from typing import NamedTuple

import numpy as np

from fastclust import _input, _scaling, _sparse
from fastclust._bindings import core
from fastclust._types import Floats, Indices


class Moments(NamedTuple):
    """Each has a row for each group and a column for each column. NaN is left out."""

    low: Floats
    high: Floats
    counts: Indices
    mean: Floats
    sd: Floats
    zeros: Indices  # counts


def cells_of(table: core.SparseRows, groups: Indices) -> Indices:
    """Return the place of each entry in a flattened array by group and column."""
    return groups[_sparse.row_numbers(table.starts)] * table.shape[1] + table.columns


def by_group(table: core.SparseRows, groups: Indices, k: int, ddof: float) -> Moments:
    d = table.shape[1]
    _input.reserve(table.size + 2 * k * d, 6)
    cells, is_present = cells_of(table, groups), ~np.isnan(table.values)
    zeros = np.bincount(groups, minlength=k).repeat(d) - np.bincount(cells, minlength=k * d)
    cells, values = cells[is_present], table.values[is_present]
    counts = zeros + np.bincount(cells, minlength=k * d)
    low, high = np.where(zeros > 0, 0, np.inf), np.where(zeros > 0, 0, -np.inf)
    np.minimum.at(low, cells, values)
    np.maximum.at(high, cells, values)
    with np.errstate(all="ignore"):
        # In units of the largest value, squares stay finite. A column with no zeros may lie
        # far from 0, so it is measured from its least value.
        unit = _scaling.unit_of(np.maximum(-low, high))
        origin = np.where((zeros == 0) & np.isfinite(low), low / unit, 0)
        values = values / unit[cells] - origin[cells]
        offset = np.bincount(cells, values, k * d) / counts
        squares = np.bincount(cells, np.square(values - offset[cells]), k * d)
        sd = np.sqrt((squares + zeros * offset**2) / np.maximum(counts - ddof, 0)) * unit
        mean = (origin + offset) * unit
    return Moments._make(each.reshape(k, d) for each in (low, high, counts, mean, sd, zeros))


def overall(table: core.SparseRows, ddof: float) -> Moments:
    """As for one group, but each statistic is a vector."""
    found = by_group(table, np.zeros(len(table), dtype=np.int64), 1, ddof)
    return Moments._make(each[0] for each in found)
