"""A Dask array as blocks of whole rows, and tasks over them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import dask
import dask.array as da
import numpy as np

from fastclust import _containers, _input, _observations, _square, _table
from fastclust._types import Data

DaskArray: TypeAlias = Any
Task: TypeAlias = Any  # a dask.delayed value

FAN_IN = 16
_CORNER = 256  # rows and columns, which are enough to tell distances from observations


def task(function: Callable[..., Any], *arguments: Any) -> Task:
    return dask.delayed(function, pure=False)(*arguments)


def constant(value: Any) -> Task:
    """Put a value in the graph once, however many tasks use it."""
    return dask.delayed(value, traverse=False, pure=False)


def fold(combine: Callable[[list[Any]], Any], parts: Sequence[Task]) -> list[Task]:
    """Combine neighbours on the workers until few parts are left."""
    parts = list(parts)
    while len(parts) > FAN_IN:
        parts = [task(combine, parts[at : at + FAN_IN]) for at in range(0, len(parts), FAN_IN)]
    return parts


def gather(combine: Callable[[list[Any]], Any], parts: Sequence[Task]) -> Any:
    return combine(list(dask.compute(*fold(combine, parts), optimize_graph=False)))


def _from_frame(frame: Data) -> DaskArray:
    dtypes = dict(frame.dtypes) if frame.ndim == 2 else {frame.name: frame.dtype}
    for name, dtype in dtypes.items():
        if dtype.kind not in "biufc":
            raise _input.not_numbers(name, is_time=dtype.kind in "mM")
    # pandas would make objects of nullable columns, and of Booleans beside numbers.
    are_flags = {dtype.kind == "b" for dtype in dtypes.values()}
    if len(are_flags) > 1 or not all(isinstance(dtype, np.dtype) for dtype in dtypes.values()):
        frame = frame.astype(np.float64)
    return frame.to_dask_array(lengths=True)


def as_dask(data: Data) -> DaskArray:
    if hasattr(type(data), "to_dask_array"):
        return _from_frame(data)
    if not isinstance(data, da.Array):
        return da.from_array(_input.real_array(data), name=False)
    return data if all(size == size for size in data.shape) else data[:].compute_chunk_sizes()


def row_array(data: Data) -> DaskArray:
    """Return a real array whose blocks hold whole rows, and at least one if there are any."""
    array = as_dask(data)
    _containers.require_two_axes(array, data)
    if array.dtype.kind == "c":
        raise _table.complex_error("the input")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"a Dask array must hold numbers or Booleans, not {array.dtype}")
    if isinstance(da.utils.meta_from_array(array), np.ma.MaskedArray):
        array = da.ma.filled(array.astype(np.float64), np.nan)
    return array.rechunk((tuple(filter(None, array.chunks[0])) or (0,), -1))


class Blocks:
    def __init__(self, data: Data) -> None:
        self.array = row_array(data)
        self.n, self.d = self.array.shape
        self.parts: list[Task] = self.array.to_delayed().ravel().tolist()
        edges = accumulate(self.array.chunks[0], initial=0)
        self.spans = [slice(*pair) for pair in pairwise(edges)]

    @classmethod
    def of_observations(cls, data: Data, metric: object) -> "Blocks":
        """Apply the rules of `_observations.numeric` to the first rows."""
        is_local = not _containers.is_dask(data)
        if metric is None and is_local:
            _square.refuse(data)
        blocks = cls(data)
        if metric is None and not is_local and blocks.n == blocks.d:
            _square.refuse(blocks.array[:_CORNER, :_CORNER].compute())
        if _containers.is_frame(data):
            _observations.warn_of_counters(blocks.array.blocks[0][:_CORNER].compute(), data)
        return blocks

    def __iter__(self) -> Iterator[tuple[Task, slice]]:
        return zip(self.parts, self.spans, strict=True)


@contextmanager
def counting_from(*spans: slice) -> Iterator[None]:
    """Say which rows of the whole array an error's row numbers refer to."""
    try:
        yield
    except ValueError as error:
        where = " and then ".join(f"X[{span.start}:{span.stop}]" for span in spans)
        raise ValueError(f"counting rows within {where}: {error}") from None
