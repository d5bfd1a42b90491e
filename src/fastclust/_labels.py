"""Values that come one to a row: matching them to the rows, and labels as codes."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastclust import _containers, _table, _text
from fastclust._types import Array, Data, Indices

_FEW = 200  # labels, up to which a dict is quicker than sorting


def _index_of(data: Data) -> Any:
    """Return the labels of the rows of a pandas, Dask or xarray object, or None."""
    if _containers.is_pandas(data) or _containers.defines(type(data), "to_dask_array"):
        return data.index
    if _containers.defines(type(data), "dims") and data.dims:
        return data.indexes.get(data.dims[0])
    return None


def _is_default(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def aligned(values: Any, data: Data, name: str, data_name: str = "X") -> Any:
    """Put a labelled Series in the order of the rows of a labelled frame. Leave all else."""
    if values is None:
        return None
    ours = _index_of(values)
    theirs = None if ours is None else _index_of(data)
    if theirs is None:
        return values
    if _containers.is_dask(values):
        values = values.compute()
        ours = values.index
    if _containers.is_dask(theirs):
        theirs = theirs.compute()
    if ours.equals(theirs):
        return values
    is_comparable = ours.is_unique and ours.nlevels == theirs.nlevels
    places = ours.get_indexer(theirs) if is_comparable else np.full(len(theirs), -1)
    has_all = bool((places >= 0).all())
    is_reordered = has_all and len(ours) == len(theirs) and theirs.is_unique
    whose = "the table" if data_name == "X" else data_name
    by_position = f"to go by position, pass np.asarray({name})"
    by_index = f"to go by index, pass {name}.loc[{data_name}.index]"
    if _is_default(ours) or _is_default(theirs):
        if not is_reordered:
            return values
        raise ValueError(
            f"{name} and {whose} have the same row numbers in different orders, so either "
            f"could be meant: {by_position}; {by_index}"
        )
    if is_reordered:
        return values.iloc[places] if _containers.is_pandas(values) else values[places]
    if has_all:
        raise ValueError(f"{name} and {whose} have different indexes; {by_index}")
    cause = "its labels repeat, or have other levels"
    if is_comparable:
        cause = f"it lacks {_text.shown(theirs[places < 0].tolist())}"
    raise ValueError(f"the index of {name} is not {whose}'s: {cause}; {by_position}")


def one_column(values: Any, name: str) -> Any:
    """Take the column out of a frame or an array of shape (n, 1)."""
    if _containers.is_dask(values):
        values = values.compute()
    names = _containers.column_names(values)
    if names is not None and len(names) == 1:
        return _containers.as_frame(values)[:, 0].to_native()
    if _containers.is_frame(values) or isinstance(values, Mapping):
        raise TypeError(f"{name} must be one column or a sequence, not a table or a dict")
    for attribute in ("labels", "labels_"):
        if attribute in getattr(values, "__dict__", ()) and not hasattr(values, "__len__"):
            raise TypeError(
                f"{name} must be a sequence, not a {type(values).__name__}; pass its .{attribute}"
            )
    if dataclasses.is_dataclass(values) and hasattr(values, "labels"):
        raise TypeError(
            f"{name} must be a sequence, not a {type(values).__name__}; pass its .labels"
        )
    if isinstance(values, list) and values and isinstance(values[0], list):
        values = np.array(values, dtype=object)
    if getattr(values, "shape", ())[1:] == (1,):
        return _containers.as_array(values)[:, 0]
    return values


def read_labels(
    labels: Any, n: int | None = None, data: Data = None
) -> tuple[Indices, list[Any]]:
    """Return codes from 0, with -1 for "in no cluster", and the sorted labels they stand for.

    `data` is the table whose rows they label, if there is one.
    """
    values = labels
    if type(labels) is not np.ndarray or labels.ndim != 1:
        values = _label_array(one_column(aligned(labels, data, "labels"), "labels"))
    if values.ndim != 1 or (n is not None and len(values) != n):
        raise ValueError(f"labels must have one entry for each of {n} rows, not {values.shape}")
    kind = values.dtype.kind
    if kind == "i" or (kind == "u" and values.itemsize < 8):
        numbers = values.astype(np.int64)  # a copy, which no other thread can change
        if len(numbers) and numbers.min() >= -1 and numbers.max() <= 2 * len(numbers):
            return _counted(numbers)
    if kind in "biufSU" and len(values) > _FEW and not (kind == "f" and np.isnan(values).any()):
        levels = np.unique(values)
        ranks, names = _coded(levels.tolist())
        return ranks[np.searchsorted(levels, values)], names
    return _coded(values.tolist())


def _counted(numbers: Indices) -> tuple[Indices, list[Any]]:
    """Code small integers from -1 up, without sorting them."""
    places = numbers + 1
    is_used = np.bincount(places) > 0
    is_used[0] = False
    codes = np.cumsum(is_used, dtype=np.int64) - 1
    return codes[places], np.flatnonzero(is_used[1:]).tolist()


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
    if np.ma.is_masked(labels):
        labels = labels.tolist()  # with None for what is missing
    if hasattr(labels, "dtype") and not _containers.is_too_wide(labels.dtype):
        return np.asarray(labels)
    # NumPy would turn tuples into rows, and -1 among text into "-1".
    items = _containers.as_list(labels)
    return np.fromiter(items, dtype=object, count=len(items))


def _is_int64(name: Any) -> bool:
    is_integer = isinstance(name, int | np.integer) and not isinstance(name, bool)
    return is_integer and abs(int(name)) < 2**63


def decoded(codes: Indices, names: list[Any]) -> Array:
    """Return the labels that the codes stand for: integers if all are, and else objects."""
    are_integers = all(_is_int64(name) for name in names)
    labels = np.fromiter([*names, -1], np.int64 if are_integers else object)
    return np.asarray(labels[codes])
