"""Tells apart the containers that users pass, and takes the values out of them."""

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from fastclust._types import Array, Data

_VECTORS = (list, tuple, np.ndarray)
_COLLECTORS = ("collect", "read_all", "fetchdf")  # of polars, Arrow and DuckDB

# Asks the class, since an instance answers with its columns too. A miss is slow, so remember it.
defines: Callable[[type, str], bool] = functools.lru_cache(maxsize=1024)(hasattr)


def is_frame(data: Data) -> bool:
    return not isinstance(data, np.ndarray) and defines(type(data), "columns")


def is_pandas(data: Data) -> bool:
    return defines(type(data), "iloc")


def is_dask(data: Data) -> bool:
    return defines(type(data), "__dask_graph__") and not defines(type(data), "dims")


def is_series(data: Data) -> bool:
    """Whether this is one column of a pandas, polars or Arrow table."""
    kind = type(data)
    return (defines(kind, "to_frame") or defines(kind, "num_chunks")) and not is_frame(data)


def has_fields(data: Data) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.names is not None


def reject_sparse(data: Data, *, is_graph: bool = False) -> None:
    if not defines(type(data), "nnz"):
        return
    if is_graph:
        raise ValueError(
            "this needs every distance, and a sparse graph leaves some out, which are not 0. "
            "Pass the observations, or all the distances; only single linkage, dbscan and "
            "hdbscan take a graph"
        )
    if data.shape == data.shape[::-1]:
        raise ValueError(
            "this needs dense observations, and a sparse square may be a graph, whose absent "
            "distances are not 0; pass the observations as a dense array"
        )
    raise ValueError("this needs dense rows, not a sparse matrix; pass X.toarray()")


def _reject_lazy(data: Data) -> None:
    for method in _COLLECTORS:
        if defines(type(data), method):
            raise TypeError(
                f"a {type(data).__name__} is lazy; collect it first, with X.{method}()"
            )


def require_readable(data: Data, *, is_graph: bool = False) -> None:
    """Refuse the containers that do not hold their values in rows, in memory."""
    if type(data) in (np.ndarray, list):
        return
    reject_sparse(data, is_graph=is_graph)
    _reject_lazy(data)
    if is_dask(data) and defines(type(data), "to_dask_array"):
        raise TypeError(
            "a Dask frame is lazy; collect it first, with X.compute(), or use "
            "fastclust.distributed"
        )
    if isinstance(data, Mapping | Set | Iterator | str):
        raise TypeError(
            f"expected an array, a list of rows or a frame, not a {type(data).__name__}"
        )


def as_frame(data: Data) -> Any:
    """Wrap a frame in narwhals, which needs unique column names, and no Arrow batch."""
    import narwhals as nw

    if hasattr(data, "set_axis") and not data.columns.is_unique:
        data = data.set_axis(range(data.shape[1]), axis=1)
    elif type(data).__name__ == "RecordBatch":
        from pyarrow import table  # type: ignore[import-untyped, unused-ignore]

        data = table(data)
    return nw.from_native(data, eager_only=True)


def _only_column(frame: Data) -> Data:
    return as_frame(frame)[:, 0].to_native()


def _require_split(header: str, first_line: Any) -> None:
    for separator in ";\t|":
        if separator in header and separator in str(first_line):
            raise ValueError(
                f"the only column is {header!r}, so the file was not split at {separator!r}; "
                "read it with that as sep= in pandas, or separator= in polars"
            )


def column_names(data: Data) -> list[Hashable] | None:
    """Return a frame's names, unless it is one column of vectors, which stands for a matrix."""
    if not is_frame(data):
        return None
    _reject_lazy(data)
    names = list(data.column_names if defines(type(data), "column_names") else data.columns)
    if len(names) == 1 and not is_dask(data) and len(data):
        first = as_list(_only_column(data.head(1) if is_pandas(data) else data[:1]))[0]
        if isinstance(first, _VECTORS):
            return None
        # pandas takes the surplus fields of a line for its index.
        _require_split(str(names[0]), f"{data.index[0]}{first}" if is_pandas(data) else first)
    return names


def are_reordered(first: Data, second: Data) -> bool:
    """Whether these are frames that have the same columns, in different orders."""
    if not (is_frame(first) and is_frame(second)):
        return False
    a, b = column_names(first) or [], column_names(second) or []
    return a != b and set(a) == set(b) and len(a) == len(b) == len(set(a))


def in_order_of(model: Data, data: Data) -> Data:
    """Put a frame's columns in the order that they have in `model`. Leave all else."""
    if not are_reordered(model, data):
        return data
    names = column_names(model)
    return data[names] if is_pandas(data) or is_dask(data) else data.select(names)


def as_list(values: Any) -> list[Any]:
    """List a sequence's values as Python's own objects, with None for what is null."""
    if is_dask(values):
        values = values.compute()
    if isinstance(values, np.ndarray):  # whose `tolist` would turn times into integers
        return list(values)
    for method in ("to_pylist", "tolist", "to_list"):  # of Arrow, pandas and polars
        if defines(type(values), method):
            return list(getattr(values, method)())
    if defines(type(values), "dims"):  # xarray's items are arrays themselves
        return list(values.to_index() if values.dtype.kind in "mM" else values.values.tolist())
    return list(values)


def _stacked(vectors: Array) -> Array:
    lengths = [len(vector) if isinstance(vector, _VECTORS) else None for vector in vectors]
    for row, length in enumerate(lengths):
        if length != lengths[0]:
            found = "none" if length is None else f"one of length {length}"
            raise ValueError(
                f"the vectors in a column must have one length, but row 0 has one of length "
                f"{lengths[0]}, and row {row} has {found}; drop such rows"
            )
    matrix = np.array(vectors.tolist())
    return np.array(vectors.tolist(), dtype=object) if matrix.dtype.kind in "SU" else matrix


def is_too_wide(dtype: Any) -> bool:
    """polars cannot hand its 128-bit integers to NumPy."""
    return "Int128" in type(dtype).__name__


def as_array(data: Data) -> Array:
    """Return the values of anything but a table of named columns."""
    if is_frame(data):
        data = _only_column(data)
    if is_pandas(data):
        array = data.to_numpy()  # far quicker than np.asarray
    elif is_too_wide(getattr(data, "dtype", None)):
        array = np.array(data.to_list(), dtype=object)
    else:
        array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    if array.dtype.kind in "SU" and isinstance(data, list | tuple):
        array = np.array(data, dtype=object)  # so that numbers beside text stay numbers
    is_nested = array.dtype.kind == "O" and array.ndim == 1 and len(array) > 0
    if is_nested and isinstance(array[0], Mapping):
        raise TypeError("the rows are dicts; make a frame of them, with pd.DataFrame(X)")
    return _stacked(array) if is_nested and isinstance(array[0], _VECTORS) else array


def as_column(data: Data) -> str:
    """Return the expression that makes a table of one column out of the flat sequence X."""
    return "X.to_frame()" if defines(type(data), "to_frame") else "np.reshape(X, (-1, 1))"


def require_two_axes(array: Array, data: Data = None) -> None:
    """`data` is what the array was read from, to word the advice for it."""
    if array.ndim == 2:
        return
    message = f"observations must be a 2-dimensional array, not of shape {array.shape}"
    if array.ndim == 1:
        as_row = "X.to_frame().T" if is_pandas(data) else "[X]"
        message += f"; for one row, pass {as_row}; for one column, pass {as_column(data)}"
    raise ValueError(message)


def table_like(data: Data, columns: dict[str, Array]) -> Data:
    """Return the columns as a frame of the library of `data`, or else as a structured array."""
    if not is_frame(data):
        n_rows = len(next(iter(columns.values())))
        records = np.empty(n_rows, [(name, values.dtype) for name, values in columns.items()])
        for name, values in columns.items():
            records[name] = values
        return records
    import narwhals as nw

    typed = {k: v.tolist() if v.dtype.kind in "OU" else v for k, v in columns.items()}
    frame = nw.from_dict(typed, backend=as_frame(data).implementation)
    floats = [name for name, dtype in frame.schema.items() if dtype == nw.Float64]
    return frame.with_columns(nw.col(floats).fill_nan(None)).to_native()
