"""Users' cluster labels, as codes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastclust import _table
from fastclust._bindings import core
from fastclust._types import Array, Indices

_FEW = 200  # labels, up to which a dict is quicker than sorting


def read_labels(labels: Any, n: int | None = None) -> tuple[Indices, list[Any]]:
    """Return codes from 0, with -1 for "in no cluster", and the sorted labels they stand for."""
    values = labels if type(labels) is np.ndarray else _label_array(labels)
    if values.ndim != 1 or (n is not None and len(values) != n):
        raise ValueError(f"labels must have one entry for each of {n} rows, not {values.shape}")
    kind = values.dtype.kind
    if kind == "i" or (kind == "u" and values.itemsize < 8):
        counted = core.count_labels(values.astype(np.int64))
        if counted is not None:
            return counted
    if kind in "biufSU" and len(values) > _FEW and not (kind == "f" and np.isnan(values).any()):
        levels = np.unique(values)
        ranks, names = _coded(levels.tolist())
        return ranks[np.searchsorted(levels, values)], names
    return _coded(values.tolist())


def _coded(items: list[Any]) -> tuple[Indices, list[Any]]:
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


def _label_array(labels: Any) -> Array:
    if _table.is_frame(labels) or isinstance(labels, Mapping):
        raise TypeError("labels must be one column or a sequence, not a table or a dict")
    if np.ma.is_masked(labels):
        labels = labels.tolist()  # with None for what is missing
    if hasattr(labels, "dtype"):
        return np.asarray(labels)
    items = list(labels)  # NumPy would turn tuples into rows, and -1 among text into "-1"
    return np.fromiter(items, dtype=object, count=len(items))
