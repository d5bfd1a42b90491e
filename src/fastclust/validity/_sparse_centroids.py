"""What `core.centroids` finds for dense rows, from the non-zeros alone."""

import numpy as np

from fastclust import _input, _scaling, _sparse
from fastclust._bindings import core
from fastclust._types import Array, Floats
from fastclust.validity._partition import Partition


def _used_columns(columns: Array, d: int) -> tuple[Array, Array]:
    """Return the distinct columns, and each entry's place among them."""
    if d > len(columns):
        return np.unique(columns, return_inverse=True)
    is_used = np.bincount(columns, minlength=d) > 0  # far quicker than a sort
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[columns]


def find(table: core.SparseRows, partition: Partition) -> tuple[Floats, Floats, Floats, Floats]:
    """Return origins, units, offsets and squares, over the columns that are not all zero.

    A centroid is its origin plus its offset in its unit. `squares` has each clustered row's
    squared distance from its centroid, in that unit.
    """
    _input.reserve(table.size, 10)
    numbers = _sparse.row_numbers(table.starts)
    is_clustered = partition.codes[numbers] >= 0
    _sparse.require_finite(table.with_values(np.where(is_clustered, table.values, 0)))
    numbers, values = numbers[is_clustered], table.values[is_clustered]
    used, columns = _used_columns(table.columns[is_clustered], table.shape[1])
    clusters, sizes = partition.codes[numbers], partition.sizes[:, None]
    shape = partition.k, len(used)
    _input.reserve(partition.k * len(used), 6)
    cells = clusters * len(used) + columns

    def by_cell(terms: Floats | None) -> Array:
        return np.bincount(cells, terms, partition.k * len(used)).reshape(shape)

    # A column that all of a cluster's rows have may lie far from 0, so it gets an origin.
    is_full = by_cell(None) == sizes
    origins = np.full(shape, np.inf)
    np.minimum.at(origins.reshape(-1), cells, values)
    origins[~is_full] = 0
    differences = values - origins.take(cells)
    largest = np.full(partition.k, 2.0**-1000)
    np.maximum.at(largest, clusters, np.abs(differences))
    units = _scaling.unit_of(largest)
    differences /= units[clusters]
    offsets = by_cell(differences) / sizes

    # Where a row is zero it adds the centroid's square: all of those, less the ones it has.
    if_zero = np.where(is_full, 0, offsets**2)
    all_zero = np.cumsum(if_zero, axis=1)[:, -1:].sum(axis=1)  # summed in bincount's order
    not_zero = np.bincount(numbers, if_zero.take(cells), len(table))
    entries = np.bincount(numbers, (differences - offsets.take(cells)) ** 2, len(table))
    return origins, units, offsets, entries + (all_zero[partition.codes] - not_zero)
