"""Reads SciPy's sparse matrices as rows of observations, without importing SciPy."""

from typing import Any

import numpy as np

from fastclust import _containers, _input, _table
from fastclust._bindings import core
from fastclust._types import Array, Data, Indices

_MOST_COLUMNS = 2**31 - 1


def is_sparse(data: Data) -> bool:
    return type(data) is not np.ndarray and _containers.defines(type(data), "tocsr")


def _checked_copy(data: Data) -> Any:
    """SciPy's conversions trust the indices, so those are checked first."""
    if data.format == "coo":
        return data.copy()  # whose constructor checks
    matrix = data.copy() if hasattr(data, "indptr") else data.tocsr()
    matrix.check_format(full_check=True)
    if (np.diff(matrix.indptr) < 0).any():  # SciPy skips this if there are no entries
        raise ValueError("indptr must be a non-decreasing sequence")
    return matrix


def canonical(data: Data) -> Any:
    """Return a private CSR matrix with sorted indices. Repeats are summed, and zeros kept."""
    if len(data.shape) != 2:
        raise ValueError(f"a sparse matrix must be 2-dimensional, not of shape {data.shape}")
    if data.dtype.kind == "c":
        raise _table.complex_error("the input")
    _input.reserve(data.nnz + data.shape[0], 5)
    try:
        matrix = _checked_copy(data).tocsr()
    except ValueError as error:
        raise ValueError(
            f"the sparse matrix of shape {data.shape} is malformed: {error}"
        ) from None
    matrix.sum_duplicates()
    return matrix


def _from_dense(matrix: Array) -> core.SparseRows:
    _input.reserve(int(np.count_nonzero(matrix)), 5)
    numbers, columns = np.nonzero(matrix)
    starts = np.searchsorted(numbers, np.arange(len(matrix) + 1))
    values = matrix[numbers, columns].astype(np.float64)
    return core.SparseRows(starts, columns, values, matrix.shape[1])


def rows(data: Data) -> core.SparseRows:
    """Return the non-zeros of sparse or dense observations."""
    if isinstance(data, core.SparseRows):
        return data
    if not is_sparse(data):
        return _from_dense(_input.real_matrix(data))
    if data.shape[-1] > _MOST_COLUMNS:
        raise ValueError(
            f"sparse rows may have up to {_MOST_COLUMNS:,} columns, not {data.shape[-1]:,}; "
            "drop the empty ones"
        )
    matrix = canonical(data)
    matrix.eliminate_zeros()
    values = np.ascontiguousarray(matrix.data, dtype=np.float64)
    return core.SparseRows(matrix.indptr, matrix.indices, values, matrix.shape[1])


def row_numbers(starts: Array) -> Indices:
    """Return the row of each entry, given where the rows start."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int64), np.diff(starts))


def rows_with(table: core.SparseRows, marked: Array) -> Array:
    """Turn a mask of entries into a mask of the rows that hold any."""
    found = np.zeros(len(table), dtype=bool)
    found[np.searchsorted(table.starts, np.flatnonzero(marked), "right") - 1] = True
    return found


def first_cell(table: core.SparseRows, marked: Array) -> tuple[int, int]:
    """Return the row and column of the first entry in a mask."""
    entry = int(marked.argmax())
    return int(np.searchsorted(table.starts, entry, "right")) - 1, int(table.columns[entry])


def require_finite(table: core.SparseRows) -> None:
    faults = ~np.isfinite(table.values)
    if faults.any():
        raise _input.not_finite(None, *first_cell(table, faults), table.values[faults.argmax()])
