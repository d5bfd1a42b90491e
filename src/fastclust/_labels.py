"""Users' cluster labels, as codes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastclust import _table
from fastclust._types import Array, Indices


def read_labels(labels: Any, n: int | None = None) -> tuple[Indices, list[Any]]:
    """Return codes from 0, with -1 for "in no cluster", and the sorted labels they stand for."""
    if _table.is_frame(labels) or isinstance(labels, Mapping):
        raise TypeError("labels must be one column or a sequence, not a table or a dict")
    if np.ma.is_masked(labels):
        labels = labels.tolist()  # with None for what is missing
    values = np.asarray(labels) if hasattr(labels, "dtype") else _label_list(labels)
    if values.ndim != 1 or (n is not None and len(values) != n):
        raise ValueError(f"labels must have one entry for each of {n} rows, not {values.shape}")
    if values.dtype.kind in "iu" and len(values):
        low, high = int(values.min()), int(values.max())
        if low >= -1 and high <= 2 * len(values):  # counting beats sorting
            shifted = values.astype(np.int64) + 1
            used = np.flatnonzero(np.bincount(shifted)[1:])
            ranks = np.full(high + 2, -1, dtype=np.int64)
            ranks[used + 1] = np.arange(len(used))
            return ranks[shifted], used.tolist()
    items = values.tolist()
    distinct = dict.fromkeys(items)
    if any(map(_table.is_missing, distinct)):
        row = next(i for i, label in enumerate(items) if _table.is_missing(label))
        raise ValueError(f"the label of row {row} is missing; use -1 for rows in no cluster")
    distinct.pop(-1, None)
    try:
        names = sorted(distinct)
    except TypeError:
        names = list(distinct)
    codes = {name: code for code, name in enumerate(names)}
    return np.array([codes.get(label, -1) for label in items], dtype=np.int64), names


def _label_list(labels: Any) -> Array:
    items = list(labels)  # NumPy would turn tuples into rows, and -1 among text into "-1"
    return np.fromiter(items, dtype=object, count=len(items))
