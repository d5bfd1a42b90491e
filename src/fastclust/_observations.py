"""Reads rows that must be numbers, and warns of the columns and rows that would mislead."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from fastclust import _calls, _containers, _input, _sparse, _square
from fastclust._bindings import core
from fastclust._types import Array, Data

FEWEST_IDS = 8  # rows; fewer may well all differ, or count up, by chance
_ID_NAME = re.compile(r"(?i:|unnamed: 0|index|(.*[ _.])?id)|.*[a-z]I[Dd]")


def is_counter(values: Array, name: Hashable) -> bool:
    """Whether the numbers count the rows, or never repeat under a name that says ID."""
    n = len(values)
    if n < FEWEST_IDS or not float(values[0]).is_integer():
        return False
    with np.errstate(all="ignore"):
        if _ID_NAME.fullmatch(str(name)):
            return bool((values % 1 == 0).all() and len(np.unique(values)) == n)
        return bool(values[-1] - values[0] == n - 1 and (np.diff(values) == 1).all())


def warn_of_id(name: Hashable, if_meant: str = "") -> None:
    _calls.warn(
        f"column {name!r} looks like an ID or a row number, and would count as a measurement; "
        f"drop it{if_meant}"
    )


def warn_of_counters(
    matrix: Array, data: Data, names: Sequence[Hashable] | None = None
) -> None:
    """`matrix` holds the first rows, or all, of `data`, or of its columns `names`."""
    n, d = matrix.shape
    if n < FEWEST_IDS or d < 2 or matrix.dtype == bool or not _containers.is_frame(data):
        return
    ends = enumerate(zip(matrix[0].tolist(), matrix[-1].tolist(), strict=True))
    suspects = [
        k for k, (first, last) in ends if last - first == n - 1 or (k == 0 and first % 1 == 0)
    ]
    if suspects and names is None:
        names = _containers.column_names(data)
    for k in suspects:
        if names and is_counter(matrix[:, k], names[k]):
            warn_of_id(names[k], ", or if it is meant, pass np.asarray(X)")
            return


def numeric(X: Data, metric: object) -> Array:
    """Return the rows in their own dtype. `metric` is None unless the user has named one."""
    if metric is None:
        _square.refuse(X)
    matrix = _input.real_matrix(X)
    if matrix is not X:
        warn_of_counters(matrix, X)
    return matrix


def _require_euclidean(metric: object) -> None:
    if metric not in (None, "euclidean"):
        raise ValueError(
            f'this needs observations under metric="euclidean", not {metric!r}; '
            "silhouette takes any metric"
        )


def euclidean(X: Data, metric: object) -> Array:
    """As `numeric`, for a function that has no other metric."""
    _require_euclidean(metric)
    return numeric(X, metric)


def euclidean_rows(X: Data, metric: object) -> Array | core.SparseRows:
    """As `euclidean`, for a function that takes sparse rows too."""
    if not _sparse.is_sparse(X):
        return euclidean(X, metric)
    _require_euclidean(metric)
    if metric is None:
        _square.refuse(X)
    return _sparse.rows(X)
